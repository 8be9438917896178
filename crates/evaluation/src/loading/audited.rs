//! A classifier's table of predictions, for the audit of the dataset that they are about.

use std::collections::BTreeMap;
use std::path::Path;

use corpus::images::{ModelPredictions, Prediction, tally};
use corpus::{Error, Result};
use data::detections::is_detections;
use data::predictions::{Columns, Counts, keep_scored_rows};
use data::{ClassMap, Dataset, Levels, Table};
use words::{count, list};

use super::reader::join_dataset;

/// Also gives notes on what was read and left out, and adds its readings to the dataset's.
pub fn read_audited(
    path: &Path,
    dataset: &mut Dataset,
    map: Option<&Path>,
    columns: &Columns,
) -> Result<(ModelPredictions, Vec<String>)> {
    if dataset.has_boxes || is_detections(path) {
        return Err(Error::about(
            path,
            "an audit takes a classifier's predictions; price a detector's leaks with `secondpoll \
             trust DETECTIONS --data DATA`",
        ));
    }
    let mut counts = Counts::default();
    let mut table = columns.read_table(path, &[])?;
    join_dataset(&mut table, dataset, columns, &mut counts)?;
    keep_scored_rows(&mut table, columns, &mut counts)?;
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
    dataset.readings.extend(counts.readings.into_iter().chain(scored.reading));
    let skipped = counts.skipped.iter().map(|row| format!("{} ({})", row.path, row.reason));
    let left_out = (!counts.skipped.is_empty()).then(|| {
        format!("Left out {}: {}.", count(counts.skipped.len(), "prediction"), list(skipped, 2))
    });
    Ok((predictions, counts.notes.into_iter().chain(scored.notes).chain(left_out).collect()))
}

/// By name, or where the table numbers its labels, by the images that have them.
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
    odds.map(|own| own / total).collect()
}
