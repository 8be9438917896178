//! The other model that `--versus` names.

use std::path::Path;

use corpus::loading::Loader;
use corpus::{Corpus, Error, Result};
use data::Levels;
use data::detections::Detections;
use data::predictions::{Columns, ready_outcomes};

use super::{Predicted, TestSetReader, boxes, masks};
use crate::input::ComparisonModel;
use crate::metric::{MeanLoss, Metric};
use crate::task::{Classification, Task};

pub(super) fn read(
    reader: &mut TestSetReader,
    task: &mut dyn Task,
    corpus: Option<&Corpus>,
    loader: &Loader,
) -> Result<Option<ComparisonModel>> {
    let Some(path) = &reader.options.versus else { return Ok(None) };
    let name = path.to_string_lossy().into_owned();
    let (first_note, metric) = (reader.counts.notes.len(), task.set_metric().map(Metric::name));
    let first_reading = reader.counts.readings.len();
    if let Some(task) = task.downcast_mut::<Classification>() {
        let loss = MeanLoss { losses: losses(reader, task, path, &name)?, ..task.loss };
        return Ok(Some(ComparisonModel { name, loss, task: None }));
    }
    let (dataset, _) =
        reader.dataset.as_mut().expect("detections and masks are read against a dataset");
    let theirs: Box<dyn Task> = match reader.predicted {
        Predicted::Objects => {
            let detections = Detections::read(path, dataset)?;
            let theirs = boxes::match_detections(reader, path, detections, corpus)?;
            if theirs.scoring.map.name() != metric.unwrap_or_default() {
                return Err(Error::about(
                    path,
                    "only one of the two models has masks; compare two with masks, or two without",
                ));
            }
            Box::new(theirs)
        }
        _ => {
            let mut bare = dataset.bare_images(0..dataset.images.len());
            let (files, _) = data::masks::predicted(&mut bare, path)?;
            if files.len() != dataset.images.len() {
                return Err(Error::about(
                    path,
                    "lies among the dataset's images; move it beside them",
                ));
            }
            Box::new(masks::compare(reader, path, &files, loader)?)
        }
    };
    reader.counts.notes[first_note..].iter_mut().for_each(|note| *note = format!("{name}: {note}"));
    for reading in &mut reader.counts.readings[first_reading..] {
        reading.question = format!("{name}: {}", reading.question);
    }
    Ok(Some(ComparisonModel { name, loss: theirs.loss().clone(), task: Some(theirs) }))
}

/// Of another classifier on each test row, from its file or its column.
fn losses(
    reader: &mut TestSetReader,
    task: &mut Classification,
    path: &Path,
    name: &str,
) -> Result<Vec<f64>> {
    let TestSetReader { table, columns, counts, .. } = reader;
    let is_file = path.exists() || data::is_table(path);
    let mut other = is_file.then(|| columns.read_table(path, &[])).transpose()?;
    counts.notes.extend(other.as_mut().and_then(|other| columns.read_as_submission(other)));
    let places = match &other {
        Some(other) if table.key_column().is_ok() && other.key_column().is_ok() => {
            table.places_in(other)?
        }
        Some(other) if other.len() != table.len() || !counts.skipped.is_empty() => {
            return Err(Error::about(
                path,
                "cannot be matched to the predictions row by row; give both a column `file` or \
                 `id`",
            ));
        }
        _ => {
            counts.notes.extend(
                is_file
                    .then(|| format!("Matched {name} row by row, as no column names the images.")),
            );
            (0..table.len()).map(Some).collect()
        }
    };
    let column = (!is_file).then(|| table.required(&[name])).transpose()?;
    let other = other.as_ref().unwrap_or(table);
    let in_order = |values: Vec<f64>| {
        places.iter().map(|place| place.map_or(f64::NAN, |place| values[place])).collect()
    };
    let outcomes = if let (Some(ceiling), Some(loss)) = (task.loss.ceiling, &columns.loss) {
        let column = column.map_or_else(|| other.required(&[loss]), Ok)?;
        in_order(
            other
                .numbers(column, "a loss of 0 or more", |loss| loss >= 0.0)?
                .iter()
                .map(|loss| loss / ceiling)
                .collect(),
        )
    } else {
        let columns = Columns {
            prediction: column.map(|_| name.to_owned()).or(columns.prediction.clone()),
            ..columns.clone()
        };
        let predictions = (!task.predictions.classes.is_empty())
            .then(|| columns.further_predictions(other, &mut task.classes, task.predictions.cut))
            .transpose()?;
        match predictions.filter(|predictions| !predictions.classes.is_empty()) {
            None => in_order(ready_outcomes(other, column)?),
            Some(predictions) => {
                let said: Vec<u32> = places
                    .iter()
                    .map(|place| place.map_or(Levels::MISSING, |place| predictions.classes[place]))
                    .collect();
                let doubt = columns.check_classes(other, &task.labels, &said, &task.classes)?;
                counts.notes.extend(doubt.map(|doubt| format!("{name}: {doubt}")));
                let outcome = |row: usize| {
                    places[row].map_or(f64::NAN, |_| f64::from(said[row] != task.labels[row]))
                };
                (0..table.len()).map(outcome).collect()
            }
        }
    };
    Ok(outcomes)
}
