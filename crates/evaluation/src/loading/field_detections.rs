//! A detector's results on the field, whose images have no annotations.

use std::collections::HashMap;
use std::path::Path;

use corpus::Result;
use data::detections::{Detection, Detections, places_in};
use data::{Dataset, Table};

use super::{TestSetReader, design};
use crate::input::{Field, FieldDetections};

const UNSEEN: &str = "Its images are those that it names. If some have no detection, name their folder with \
                      --field-images DIR, or for `plan` with --images DIR.";

/// `tested` are the same detector's results on the `dataset`, whose images at `scored` are the test rows.
pub(super) fn read(
    path: &Path,
    reader: &TestSetReader,
    tested: &Detections,
    (dataset, scored): &(Dataset, Vec<usize>),
) -> Result<Field> {
    let (mut table, mut found) = tested.further(path, dataset)?;
    let mut note = UNSEEN.into();
    if let Some(folder) = &reader.options.deployment.field_images {
        let options = data::ReadOptions { fps: reader.options.input.fps, ..Default::default() };
        let all = data::read("field", folder, &options)?;
        let places = places_in(&table, &all)?;
        found = found
            .into_iter()
            .filter_map(|detection: Detection| Some(detection.on_image(places[detection.image]?)))
            .collect();
        note = format!(
            "{} of its {} are in {}.",
            places.iter().flatten().count(),
            words::count(places.len(), "image"),
            folder.display()
        );
        table = Table::of_dataset(&all, path)?;
        reader.columns.remove_truth(&mut table, None);
    }
    let mut sample = design::of_further(table, reader.options)?;
    sample.notes.push(note);
    let rows: HashMap<usize, usize> = scored.iter().copied().zip(0..).collect();
    let on_row = |found: &Detection| Some(found.on_image(*rows.get(&found.image)?));
    let detections = FieldDetections {
        in_field: found,
        in_test: tested.found.iter().filter_map(on_row).collect(),
        lists_every_image: reader.options.deployment.field_images.is_some(),
    };
    Ok(Field {
        sample,
        predictions: Default::default(),
        shared: Vec::new(),
        conditions: Vec::new(),
        agreement: Vec::new(),
        detections: Some(detections),
        pictured: Vec::new(),
    })
}
