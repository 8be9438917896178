//! Out-of-distribution scores. A higher one is less typical.

use std::collections::HashSet;

use evaluation::inference::{Activations, Uncertainty, Viewed};
use learn::{Matrix, mahalanobis, nearest_distances};

/// With fewer reference images a class on average, all classes share one mean.
const FEWEST_PER_CLASS: usize = 3;

pub(super) struct Score {
    pub(super) name: &'static str,
    /// The test images come first, and then the field.
    pub(super) values: Vec<f32>,
}

/// Returns the scores that the model allows.
pub(super) fn all(uncertainties: &[Uncertainty], activations: &Activations) -> Vec<Score> {
    let images = || activations.test.iter().chain(&activations.field);
    let of_outputs = |&Uncertainty { name, of }: &Uncertainty| {
        Some(Score { name, values: images().map(|image| of(&image.case)).collect::<Option<_>>()? })
    };
    let mut scores = Vec::from_iter(uncertainties.iter().filter_map(of_outputs));
    if !activations.reference.is_empty() {
        let features = |image: &Viewed| image.layers.last().cloned().unwrap_or_default();
        let reference = Matrix::from_rows(activations.reference.iter().map(features));
        let rows = Matrix::from_rows(images().map(features));
        let distances = mahalanobis(&reference, &classes(&activations.reference), &rows);
        scores.extend(distances.map(|values| Score { name: "mahalanobis", values }));
        scores.push(Score { name: "nearest", values: nearest_distances(&reference, &rows) });
    }
    scores
}

fn classes(reference: &[Viewed]) -> Vec<usize> {
    let mut classes: Vec<usize> =
        reference.iter().map(|image| image.case.label.unwrap_or(0)).collect();
    if FEWEST_PER_CLASS * classes.iter().collect::<HashSet<_>>().len() > classes.len() {
        classes.fill(0);
    }
    classes
}
