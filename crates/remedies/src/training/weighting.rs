//! How much each image counts in training: by the dataset's weights, and by its class and group.

use std::collections::{BTreeMap, HashMap};

use corpus::probes::WEIGHT_COLUMNS;
use corpus::{Corpus, Error, ImageId, Result};

use super::groups::Groups;

/// A smaller cell weighs as if it had this many images, so that no single one decides the fit.
pub(super) const FEWEST_IN_CELL: usize = 5;

/// The weights that the datasets state. An image without one has the weight 1.
pub(super) struct StatedWeights(HashMap<ImageId, f64>);

#[derive(Clone, Copy)]
pub(super) struct Weighting<'a> {
    pub(super) stated: &'a StatedWeights,
    /// With these, every class weighs alike, and so does every group within a class.
    pub(super) groups: Option<&'a Groups>,
}

impl StatedWeights {
    pub(super) fn read(corpus: &Corpus, images: &[ImageId]) -> Result<Self> {
        let column = |dataset: &data::Dataset| {
            WEIGHT_COLUMNS.iter().find_map(|name| dataset.attribute(name))
        };
        let (columns, mut weights) =
            (Vec::from_iter(corpus.datasets.iter().map(column)), HashMap::new());
        for &image in images {
            let Some(cell) = corpus.cell(image, columns[corpus.dataset_of(image)]) else {
                continue;
            };
            let weight =
                data::rate(cell).filter(|weight| (0.0..f64::from(f32::MAX)).contains(weight));
            let refusal = || {
                Error::new(format!(
                    "the weight of {} is `{cell}`, and no number of 0 or more; correct it, or rename \
                     the column if it holds no training weights",
                    corpus.path(image)
                ))
            };
            weights.insert(image, weight.ok_or_else(refusal)?);
        }
        let mut all = images.iter().map(|image| weights.get(image).copied().unwrap_or(1.0));
        // Equal weights are no weights.
        if all.next().is_some_and(|first| first > 0.0 && all.all(|weight| weight == first)) {
            weights.clear();
        }
        Ok(Self(weights))
    }

    pub(super) fn of(&self, image: ImageId) -> f64 {
        self.0.get(&image).copied().unwrap_or(1.0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Weighting<'_> {
    /// Returns the images' weights, which have a mean of 1.
    pub(super) fn of(&self, corpus: &Corpus, images: &[ImageId]) -> Vec<f32> {
        let mut weights = Vec::from_iter(images.iter().map(|&image| self.stated.of(image)));
        let mut classes = BTreeMap::<_, BTreeMap<Option<usize>, Vec<usize>>>::new();
        for (row, &image) in images.iter().enumerate() {
            let Some(groups) = self.groups else { break };
            classes
                .entry(corpus.main_class(image))
                .or_default()
                .entry(groups.of(image))
                .or_default()
                .push(row);
        }
        for cells in classes.values_mut() {
            // An image of an unknown group most likely belongs to the largest one of its class.
            let unknown = cells.remove(&None).unwrap_or_default();
            let largest =
                cells.iter().max_by_key(|(_, rows)| rows.len()).and_then(|(&group, _)| group);
            cells.entry(largest).or_default().extend(unknown);
            let share = |rows: &Vec<usize>| (rows.len() as f64 / FEWEST_IN_CELL as f64).min(1.0);
            let shares: f64 = cells.values().map(share).sum();
            for rows in cells.values() {
                let total: f64 = rows.iter().map(|&row| weights[row]).sum();
                rows.iter().for_each(|&row| weights[row] *= share(rows) / shares / total);
            }
        }
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        weights.into_iter().map(|weight| (weight / mean) as f32).collect()
    }
}
