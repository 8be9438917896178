//! The other model, or the human reader, that `--versus` names.

use std::borrow::Cow;
use std::path::Path;

use corpus::loading::Loader;
use corpus::{Corpus, Error, Result};
use data::detections::Detections;
use data::predictions::{Columns, Predictions, Scores, ready_outcomes};
use data::{Levels, Table, is_missing};

use super::classification::answerable;
use super::other_model::{Answers, OtherRows};
use super::{Predicted, TestSetReader, boxes, labels, masks, numbers};
use crate::comparison::ComparisonModel;
use crate::metric::Metric;
use crate::task::{Classification, Query, Task};

pub(super) fn read(
    reader: &mut TestSetReader,
    task: &mut dyn Task,
    corpus: Option<&Corpus>,
    loader: &Loader,
) -> Result<Option<ComparisonModel>> {
    let Some(path) = &reader.options.versus else { return Ok(None) };
    let name = path.to_string_lossy().into_owned();
    let (first_note, first_reading) = (reader.counts.notes.len(), reader.counts.readings.len());
    let Answers { task: theirs, is_shared } = match (task.downcast_mut(), reader.predicted) {
        (Some(task), _) => of_classifier(reader, task, path)?,
        (_, Predicted::Objects) => of_detector(reader, task, path, corpus)?,
        (_, Predicted::Pixels) => of_segmenter(reader, path, loader)?,
        (_, Predicted::Classes) => {
            let other = OtherRows::read(reader, path)?;
            match task.downcast() {
                Some(ours) => numbers::read_other(reader, ours, &other)?,
                None => labels::read_other(
                    reader,
                    task.downcast().expect("a table has no further task"),
                    &other,
                )?,
            }
        }
    };
    if !is_shared.contains(&true) {
        return Err(Error::new(format!(
            "--versus {name}: it has an answer for none of the scored images; check its name"
        )));
    }
    reader.counts.notes[first_note..].iter_mut().for_each(|note| *note = format!("{name}: {note}"));
    for reading in &mut reader.counts.readings[first_reading..] {
        reading.question = format!("{name}: {}", reading.question);
    }
    let undetected = task.detection().and_then(|_| undetected(task, &*theirs));
    Ok(Some(ComparisonModel {
        name,
        task: theirs,
        is_shared: is_shared.into(),
        abstentions: 0,
        undetected,
    }))
}

/// A results file cannot tell an image that was not run from one without a detection, so all are shared.
fn of_detector(
    reader: &mut TestSetReader,
    ours: &dyn Task,
    path: &Path,
    corpus: Option<&Corpus>,
) -> Result<Answers> {
    let (dataset, _) = reader.dataset.as_mut().expect("detections are read against a dataset");
    let detections = Detections::read(path, dataset)?;
    let theirs = boxes::match_detections(reader, path, detections, corpus)?;
    if theirs.scoring.map.name() != ours.primary().name() {
        let problem =
            "only one of the two models has masks; compare two with masks, or two without";
        return Err(Error::about(path, problem));
    }
    Ok(Answers { task: Box::new(theirs), is_shared: vec![true; reader.table.len()] })
}

/// Returns the images with objects in which only we detect anything, if the other detector lacks
/// far more such images than we do.
fn undetected(ours: &dyn Task, theirs: &dyn Task) -> Option<usize> {
    let [our_rows, their_rows] = [ours, theirs].map(|task| {
        let hits = task.hits(Query { threshold: Some(f64::NEG_INFINITY), ..Query::default() });
        let of_objects = hits.into_iter().flatten().filter(|(_, tally)| tally.objects > 0.0);
        Vec::from_iter(of_objects.map(|(_, tally)| tally.found + tally.false_alarms > 0.0))
    });
    let only = |has: &[bool], lacks: &[bool]| {
        has.iter().zip(lacks).filter(|(has, lacks)| has > lacks).count()
    };
    let (only_ours, only_theirs) = (only(&our_rows, &their_rows), only(&their_rows, &our_rows));
    let tolerated = ours.terms().usual_missing_share * our_rows.len() as f64;
    (only_ours as f64 > only_theirs as f64 + tolerated).then_some(only_ours)
}

fn of_segmenter(reader: &mut TestSetReader, path: &Path, loader: &Loader) -> Result<Answers> {
    let (dataset, places) = reader.dataset.as_ref().expect("masks are read against a dataset");
    let mut bare = dataset.bare_images(0..dataset.images.len());
    let (files, _) = data::masks::predicted(&mut bare, path)?;
    if files.len() != dataset.images.len() {
        return Err(Error::about(path, "lies among the dataset's images; move it beside them"));
    }
    let is_shared = places.iter().map(|&place| !files[place].is_empty()).collect();
    Ok(Answers { task: Box::new(masks::compare(reader, path, &files, loader)?), is_shared })
}

/// Reads a file like the predictions, or a column of theirs. A blank is an image that it has not read.
fn of_classifier(
    reader: &mut TestSetReader,
    task: &mut Classification,
    path: &Path,
) -> Result<Answers> {
    let (table, name) = (reader.table.clone(), path.to_string_lossy());
    let OtherRows { file, mut places, .. } = OtherRows::read(reader, path)?;
    let (is_file, mut other) = (file.is_some(), file.map_or(Cow::Borrowed(&*table), Cow::Owned));
    let column = (!is_file).then(|| table.required(&[&name])).transpose()?;
    let (columns, counts) = (&reader.columns, &mut reader.counts);
    let stated = Columns {
        prediction: column.map(|_| name.to_string()).or(columns.prediction.clone()),
        ..columns.clone()
    };
    if let Some(label) = &reader.options.columns.abstain {
        stated.take_abstentions(other.to_mut(), label)?;
    }
    let graded = task.loss.ceiling.zip(columns.loss.as_ref());
    let predictions =
        match graded.is_some() || task.predictions.classes.is_empty() && !task.only_ranks() {
            true => Predictions::default(),
            false => predictions(columns, &other, column, task)?,
        };
    // The other scores of our own table are ours.
    let scores = match is_file || predictions.cut.is_some() {
        true => Scores::read(
            &other,
            &predictions,
            answerable(&task.classes, &task.defects),
            &mut counts.notes,
        )?,
        false => Scores::default(),
    };
    let rows = Vec::from_iter(places.iter().map(|&place| Vec::from_iter(place)));
    if task.only_ranks() {
        let theirs =
            task.with(task.labels.clone(), predictions, Vec::new()).with_scores(&scores, &rows);
        let stated = theirs.scores(None).filter(|_| theirs.only_ranks()).ok_or_else(|| {
            Error::new(format!("--versus {name}: it has answers, and our scores have no threshold; give --threshold"))
        })?;
        let is_shared = stated.scores.iter().map(|score| !score.is_nan()).collect();
        return Ok(Answers { task: Box::new(theirs), is_shared });
    }
    if predictions.classes.is_empty() {
        let of_loss =
            graded.filter(|_| is_file).map(|(_, loss)| other.required(&[loss])).transpose()?;
        let column = column.or(of_loss);
        if let Some(column) = column {
            places = keep_filled(other.to_mut(), column, &places);
        }
        let outcomes = match graded.zip(column) {
            Some(((ceiling, _), column)) => {
                let losses = other.numbers(column, "a loss of 0 or more", |loss| loss >= 0.0)?;
                losses.iter().map(|loss| loss / ceiling).collect()
            }
            None => ready_outcomes(&other, column)?,
        };
        let losses =
            places.iter().map(|place| place.map_or(f64::NAN, |place| outcomes[place])).collect();
        let task = Box::new(task.with(task.labels.clone(), predictions, losses));
        return Ok(Answers { task, is_shared: places.iter().map(Option::is_some).collect() });
    }
    let classes = Vec::from_iter(
        places
            .iter()
            .map(|place| place.map_or(Levels::MISSING, |place| predictions.classes[place])),
    );
    counts.notes.extend(stated.check_classes(&other, &task.labels, &classes, &task.classes)?);
    let losses =
        task.labels.iter().zip(&classes).map(|(label, class)| f64::from(label != class)).collect();
    let is_shared = classes.iter().map(|&class| class != Levels::MISSING).collect();
    let predictions = Predictions { classes, probabilities: None, cut: predictions.cut };
    let theirs = task.with(task.labels.clone(), predictions, losses).with_scores(&scores, &rows);
    Ok(Answers { task: Box::new(theirs), is_shared })
}

/// Removes the rows that are blank in a column, and returns the `places` among those that are left.
fn keep_filled(table: &mut Table, column: usize, places: &[Option<usize>]) -> Vec<Option<usize>> {
    let filled = Vec::from_iter(
        table.rows().filter(|row| !is_missing(row.cell(column))).map(|row| row.place),
    );
    table.retain(|row| !is_missing(row.cell(column)));
    places.iter().map(|place| filled.binary_search(place.as_ref()?).ok()).collect()
}

/// A reader names classes where the model gives scores, so no threshold applies to such a column.
fn predictions(
    columns: &Columns,
    other: &Table,
    column: Option<usize>,
    task: &mut Classification,
) -> Result<Predictions> {
    let mut columns = columns.clone();
    if let Some(column) = column {
        columns.prediction = Some(other.columns[column].clone());
    }
    let is_label = |cell: &str| {
        is_missing(cell) || task.classes.find(cell).is_some() || data::rate(cell).is_none()
    };
    let named = columns.prediction.as_ref().and_then(|name| other.column(&[name]).ok()?);
    if named.is_some_and(|column| other.cells(column).all(is_label)) {
        (columns.threshold, columns.false_match_rate) = (None, None);
    }
    Ok(columns.further_predictions(other, &mut task.classes, task.predictions.cut)?)
}
