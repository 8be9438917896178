//! `plan --test`: each field image's risk of an error, as far as the test set tells it.

use std::path::Path;

use corpus::images::Input;
use corpus::loading::{Loader, read_label_pixels};
use corpus::workers::map_with_progress;
use corpus::{Error, Result};
use data::Table;
use data::masks::is_folder_of_masks;

use crate::config::TrustConfig;
use crate::forecast::{Risks, risks};
use crate::input::Evaluation;
use crate::task::Segmentation;

pub struct Guide {
    pub test: Evaluation,
    /// By each image's place among the field's rows, as they were read.
    pub risks: Option<Risks>,
    /// The field's images, where its predictions are no table with a row for each.
    pub images: Option<Table>,
    pub notes: Vec<String>,
}

/// Without a field in the options, it only reads the test set.
pub fn read_guide(mut options: TrustConfig, loader: &Loader) -> Result<Guide> {
    let masks = options.deployment.field.take_if(|_| is_folder_of_masks(&options.predictions));
    let (test, _) = super::read(&options, &[Input::FieldFeatures], loader)?;
    if let Some((folder, task)) = masks.zip(test.task.downcast()) {
        let (images, risks) = of_masks(&folder, task, loader)?;
        return Ok(Guide { test, risks: Some(risks), images: Some(images), notes: Vec::new() });
    }
    let Some(field) = &test.deployment.field else {
        return Ok(Guide { test, risks: None, images: None, notes: Vec::new() });
    };
    let risks = risks(&test, field).ok_or_else(|| {
        let advice = "--test guides by the model's answers on the field, which this lacks; add them, or leave out --test";
        Error::about(&field.sample.table.path, advice)
    })?;
    let listed = Some(&field.sample).filter(|_| field.detections.is_some());
    let (images, notes) =
        listed.map(|sample| (Table::clone(&sample.table), sample.notes.clone())).unzip();
    Ok(Guide { test, risks: Some(risks), images, notes: notes.unwrap_or_default() })
}

/// A mask's risk is the test set's error of each predicted class, by that class's area in it.
fn of_masks(folder: &Path, task: &Segmentation, loader: &Loader) -> Result<(Table, Risks)> {
    let advice =
        "for a segmenter it must hold the field's predicted masks, written as the test's are";
    if !is_folder_of_masks(folder) {
        return Err(Error::about(folder, advice));
    }
    let mut totals = vec![[0.0; 2]; task.classes.len()];
    for (cell, class) in task.cells.iter().filter_map(|cell| Some((cell, cell.predicted?))) {
        totals[class] = [
            totals[class][0] + cell.pixels * f64::from(cell.truth != class),
            totals[class][1] + cell.pixels,
        ];
    }
    let error = |value: u32| {
        totals
            .get(usize::from(*task.values.get(&value)?))
            .map(|[wrong, all]| (wrong + 1.0) / (all + 2.0))
    };
    let files = Vec::from_iter(
        data::files_under(folder)?.into_iter().filter(|file| data::is_image(&folder.join(file))),
    );
    let of_mask = |file: &std::path::PathBuf| {
        let values = read_label_pixels(&folder.join(file))?.values;
        let (mut wrong, mut unknown) = (0.0, 0.0);
        for run in values.chunk_by(u32::eq) {
            let share = run.len() as f64 / values.len() as f64;
            (wrong, unknown) = (
                wrong + share * error(run[0]).unwrap_or(1.0),
                unknown + share * f64::from(error(run[0]).is_none()),
            );
        }
        Ok([wrong, unknown])
    };
    let masks = map_with_progress("Reading masks", &loader.context.cancel, &files, of_mask)?;
    if masks.iter().map(|mask| mask[1]).sum::<f64>() > masks.len() as f64 / 2.0 {
        return Err(Error::about(folder, advice));
    }
    let images = Table::of_files(
        folder,
        files.iter().map(|file| file.with_extension("").to_string_lossy().replace('\\', "/")),
    )?;
    let basis = "the test set's error for the classes in each mask".into();
    Ok((images, Risks { of_rows: masks.iter().map(|mask| mask[0]).enumerate().collect(), basis }))
}
