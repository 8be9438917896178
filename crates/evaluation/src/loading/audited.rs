//! A model's predictions, for the audit of the dataset that they are about.

use std::collections::{BTreeMap, HashMap};

use corpus::images::{ModelPredictions, Prediction, tally};
use corpus::loading::Loader;
use corpus::{Corpus, Error, ImageId, Result};
use data::detections::is_detections;
use data::predictions::{Counts, keep_scored_rows};
use data::{ClassMap, Dataset, Levels, Split, Table};
use words::{count, list};

use super::reader::{Outputs, TestSetReader, join_dataset};
use super::{boxes, masks};
use crate::config::TrustConfig;
use crate::task::Task;

/// A detector's or a segmenter's results on the held-out images of a corpus.
pub struct AuditedTask {
    pub task: Box<dyn Task>,
    /// Each row of the task is one of these images.
    pub images: Vec<ImageId>,
}

/// Gives the corpus a classifier's answers, or returns the task of another model. The corpus also
/// gains the readings of the predictions, and notes on what was read and left out.
pub fn read_audited(
    options: &TrustConfig,
    loader: &Loader,
    corpus: &mut Corpus,
) -> Result<Option<AuditedTask>> {
    let (path, dataset) = (&options.predictions, &mut corpus.datasets[0]);
    let (audited, counts) = if data::masks::is_folder_of_masks(path) || is_detections(path) {
        let (audited, counts) = read_task(options, loader, dataset)?;
        (Some(audited), counts)
    } else {
        let (answers, counts) = read_answers(options, dataset)?;
        corpus.predictions = Some(answers);
        (None, counts)
    };
    for reading in counts.readings {
        if dataset.readings.iter().all(|known| known.question != reading.question) {
            dataset.readings.push(reading);
        }
    }
    let skipped = counts.skipped.iter().map(|row| format!("{} ({})", row.path, row.reason));
    let left_out = (!counts.skipped.is_empty()).then(|| {
        format!("Left out {}: {}.", count(counts.skipped.len(), "prediction"), list(skipped, 2))
    });
    let notes = counts.notes.into_iter().filter(|note| !dataset.notes.contains(note));
    corpus.notes.extend(notes.chain(left_out));
    Ok(audited)
}

/// Reads the truth anew as `trust` does, since an audit derives boxes and masks that no score uses.
fn read_task(
    options: &TrustConfig,
    loader: &Loader,
    audited: &Dataset,
) -> Result<(AuditedTask, Counts)> {
    let (path, (mut reader, outputs)) =
        (&options.predictions, TestSetReader::new(options, loader)?);
    let task: Box<dyn Task> = match outputs {
        Outputs::Detections(found) => {
            Box::new(boxes::match_detections(&mut reader, path, found, None)?)
        }
        Outputs::Masks(files) => Box::new(masks::compare(&mut reader, path, &files, loader)?),
        Outputs::Table => unreachable!("a table is read as a classifier's answers"),
    };
    let (mut counts, (truth, places)) =
        (reader.counts, reader.dataset.expect("the audited dataset is the truth"));
    let by_path: HashMap<_, _> = audited.images.iter().map(|image| &image.path).zip(0..).collect();
    let audited_image = |&place: &usize| {
        let file = &truth.images[place].path;
        by_path.get(file).copied().ok_or_else(|| {
            let shown = truth.shown(file);
            Error::about(path, format!("is about {shown}, which the audit does not read; `secondpoll inspect` shows how the dataset is read"))
        })
    };
    let images: Vec<ImageId> = places.iter().map(audited_image).collect::<Result<_>>()?;
    let has_held_out =
        audited.images.iter().any(|image| image.split.as_ref().is_some_and(Split::is_held_out));
    let is_training = |&image: &ImageId| audited.images[image].split == Some(Split::Train);
    if has_held_out && images.iter().any(is_training) {
        return Err(Error::about(
            path,
            "would be scored on training images, which the model has seen; give its predictions for a held-out split",
        ));
    }
    counts.readings.extend(truth.readings);
    counts.notes.extend((counts.missing > 0).then(|| {
        format!(
            "No prediction is about {}. {}.",
            count(counts.missing, "scored image"),
            task.terms().fate_of_missing
        )
    }));
    counts.notes.extend((counts.unmatched > 0).then(|| {
        format!(
            "Left out {} about images that the dataset lacks.",
            count(counts.unmatched, "prediction")
        )
    }));
    counts.notes.extend(
        (!task.left_out().is_empty())
            .then(|| format!("Left out {}.", list(task.left_out(), usize::MAX))),
    );
    counts
        .notes
        .extend(task.findings().iter().map(|doubt| format!("{} {}", doubt.summary, doubt.action)));
    Ok((AuditedTask { task, images }, counts))
}

fn read_answers(options: &TrustConfig, dataset: &Dataset) -> Result<(ModelPredictions, Counts)> {
    let (path, columns) = (&options.predictions, &options.stated_columns());
    if dataset.has_boxes {
        return Err(Error::about(
            path,
            "is a classifier's table, and this dataset has boxes or masks; give a detector's results, or a folder of predicted masks",
        ));
    }
    if !options.box_format.is_empty() || options.join.is_some() || options.max_detections.is_some()
    {
        return Err(Error::about(
            path,
            "holds no detections; leave out --box-format, --join and --max-detections",
        ));
    }
    let mut counts = Counts::default();
    let mut table = columns.read_table(path, &[])?;
    join_dataset(&mut table, dataset, columns, &mut counts)?;
    if let Some(split) = &options.split {
        counts.notes.extend(table.keep_split(Some(split))?);
    }
    keep_scored_rows(&mut table, columns, &mut counts)?;
    let map = options.input.map.as_deref();
    let mut levels =
        Levels::with_synonyms(map.map(ClassMap::read).transpose()?.unwrap_or_default());
    let scored = columns.score(&table, &mut levels)?;
    let images = Vec::from_iter(
        table.places_in(&Table::of_dataset(dataset, &dataset.root)?)?.into_iter().flatten(),
    );
    let classes = classes_of_levels(dataset, &levels, &images, &scored.labels);

    let mut predictions = ModelPredictions::new();
    for (row, &image) in table.rows().zip(&images) {
        let class =
            scored.predictions.classes.get(row.place).and_then(|level| classes.get(level)).copied();
        let mut probabilities = Vec::new();
        if let Some(all) = &scored.predictions.probabilities {
            let chances = all.chances(row).map_or_else(|| all.scores(row).map(softmax), Ok)?;
            probabilities.resize(if chances.is_empty() { 0 } else { dataset.classes.len() }, 0.0);
            for (level, chance) in all.classes.iter().zip(chances) {
                classes.get(level).inspect(|&&class| probabilities[class] += chance as f32);
            }
        }
        // The dataset's label counts, where the table has one of its own.
        let is_right = match (class, &dataset.images[image].labels[..]) {
            (Some(class), &[label]) => class == label,
            _ => scored.outcomes[row.place] == 0.0,
        };
        predictions.entry(image).or_insert(Prediction { is_right, class, probabilities });
    }
    counts.readings.extend(scored.reading);
    counts.notes.extend(scored.notes);
    Ok((predictions, counts))
}

/// Finds each class by name, or where the table numbers its labels, by the images that have them.
fn classes_of_levels(
    dataset: &Dataset,
    levels: &Levels,
    images: &[usize],
    labels: &[u32],
) -> BTreeMap<u32, usize> {
    let pairs = images.iter().zip(labels).filter_map(|(&image, &level)| {
        match dataset.images[image].labels[..] {
            [class] => Some((level, class)),
            _ => None,
        }
    });
    let mut pairs = Vec::from_iter(tally(pairs));
    pairs.sort_by_key(|&(_, images)| images);
    let named = dataset
        .classes
        .iter()
        .zip(0..)
        .filter_map(|(name, class)| Some((levels.find(name)?, class)));
    pairs.into_iter().map(|(pair, _)| pair).chain(named).collect()
}

/// Scores from 0 to 1 are taken as they are, and others as logits.
fn softmax(scores: Vec<f64>) -> Vec<f64> {
    let are_logits = scores.iter().any(|score| !(0.0..=1.0).contains(score));
    let largest = scores.iter().copied().fold(f64::MIN, f64::max);
    let odds = scores.iter().map(|&score| if are_logits { (score - largest).exp() } else { score });
    let total = odds.clone().sum::<f64>().max(f64::MIN_POSITIVE);
    odds.map(|odds| odds / total).collect()
}
