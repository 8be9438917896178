//! What a report says about each dataset as it was read.

use std::collections::{BTreeMap, BTreeSet};

use data::Dataset;
use report::{DatasetSummary, SkippedFile};

use super::Corpus;
use crate::features::ImageId;

/// What an earlier report says of a dataset's labels.
#[derive(Clone)]
pub struct BaselineLabels {
    pub has_boxes: bool,
    pub has_classes: bool,
    pub splits: BTreeSet<String>,
    /// How many images had no label file.
    pub without_label_file: usize,
    /// Which they were, if the report lists them.
    pub paths_without_label_file: Option<BTreeSet<String>>,
}

impl Corpus {
    pub fn summaries(&self) -> Vec<DatasetSummary> {
        self.datasets
            .iter()
            .zip(&self.members)
            .map(|(dataset, members)| self.summary(dataset, members))
            .collect()
    }

    fn summary(&self, dataset: &Dataset, members: &[ImageId]) -> DatasetSummary {
        let crops: Vec<ImageId> = members.iter().flat_map(|&image| self.crops(image)).collect();
        let labelled = if dataset.has_boxes { &crops } else { members };
        let skipped = dataset.skipped.iter().cloned();
        DatasetSummary {
            name: dataset.name.clone(),
            format: dataset.format.to_string(),
            images: members.len(),
            unit: None,
            boxes: if dataset.has_derived_boxes() { 0 } else { crops.len() },
            masks: members
                .iter()
                .map(|&image| self.image(image))
                .filter(|image| image.is_outlined || !image.masks.is_empty())
                .count(),
            classes: tally_names(
                labelled
                    .iter()
                    .flat_map(|&image| self.labels(image))
                    .map(|&class| &dataset.classes[class]),
            ),
            splits: tally_names(
                members.iter().filter_map(|&image| self.image(image).split.as_ref()),
            ),
            attributes: dataset.attribute_names.clone(),
            notes: dataset.notes.clone(),
            skipped: skipped
                .map(|file| SkippedFile { path: file.path, reason: file.reason })
                .collect(),
            left_out: None,
            inventory: dataset.inventory.counts(),
            readings: dataset.readings.clone(),
        }
    }
}

/// How often each key comes.
pub fn tally<Key: Ord>(keys: impl Iterator<Item = Key>) -> BTreeMap<Key, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn tally_names(names: impl Iterator<Item = impl Ord + ToString>) -> BTreeMap<String, usize> {
    tally(names).into_iter().map(|(name, count)| (name.to_string(), count)).collect()
}
