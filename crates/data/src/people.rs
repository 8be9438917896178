//! The images in which a user's detector found someone.

use std::collections::BTreeSet;
use std::path::Path;

use crate::names::Names;
use crate::readers::manifest::{FILE, LABEL};
use crate::{Dataset, Error, KEY, Result, Table, text};

const LEAST_SCORE: f64 = 0.5;

/// From COCO results or a table, with how it was read. `is_person` judges a class's name.
pub fn images_with_people(
    dataset: &Dataset,
    path: &Path,
    is_person: fn(&str) -> bool,
) -> Result<(BTreeSet<usize>, String)> {
    let keys = [FILE, KEY].concat();
    let table = Table::read(path, &keys)?;
    let (file, class) = (
        table.required(&keys)?,
        table.column(&[LABEL, &["category_id", "class_id", "category_name"]].concat())?,
    );
    let score = table.column(&["score", "confidence", "people", "persons", "faces", "count"])?;
    let scores = score
        .map(|column| table.numbers(column, "a score or a count", |own| own >= 0.0))
        .transpose()?;
    // Both of COCO's numberings begin with `person`, as a face detector's does with its only class.
    let first = class
        .and_then(|column| table.cells(column).filter_map(text::number).reduce(f64::min))
        .filter(|&own| own <= 1.0);
    let names = Names::new(
        dataset
            .images
            .iter()
            .enumerate()
            .map(|(place, own)| (place, dataset.shown(&own.path).into())),
    );
    let ids: std::collections::HashMap<&str, usize> = dataset
        .images
        .iter()
        .enumerate()
        .filter_map(|(place, own)| Some((own.id.as_deref()?, place)))
        .collect();
    let (mut found, mut unmatched) = (BTreeSet::new(), 0);
    for row in table.rows() {
        let images = ids
            .get(row.cell(file))
            .map_or_else(|| names.matching(row.cell(file)), std::slice::from_ref);
        let is_someone = class
            .map(|own| row.cell(own))
            .is_none_or(|own| is_person(own) || first.is_some() && text::number(own) == first);
        unmatched += usize::from(images.len() != 1);
        found.extend(images.iter().filter(|_| {
            images.len() == 1
                && is_someone
                && scores.as_ref().is_none_or(|all| all[row.place] >= LEAST_SCORE)
        }));
    }
    if unmatched == table.len() && unmatched > 0 {
        return Err(Error::new(path, "names none of the dataset's images; check --people"));
    }
    let class = first.map_or(String::new(), |own| format!(" of class {own}"));
    Ok((
        found,
        format!(
            "detections{class} that score {LEAST_SCORE} or more; {} named no single image",
            words::count(unmatched, "row")
        ),
    ))
}
