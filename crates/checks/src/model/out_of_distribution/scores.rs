//! Out-of-distribution scores. A higher one is less typical.

use std::collections::HashSet;

use evaluation::inference::{Activations, Viewed, log_sum_exp};
use learn::{Matrix, argmax, mahalanobis, nearest_distances};
use serde::Serialize;

/// With fewer reference images a class on average, all classes share one mean.
const FEWEST_PER_CLASS: usize = 3;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Score {
    Softmax,
    Energy,
    /// A detector's highest score, or a segmenter's mean margin.
    Confidence,
    Mahalanobis,
    Nearest,
}

/// Those that the model allows. Each has a value for the test images and then for the field.
pub(super) fn all(activations: &Activations) -> Vec<(Score, Vec<f32>)> {
    let images = || activations.test.iter().chain(&activations.field);
    let of_logits =
        |score: fn(&[f32]) -> f32| images().map(|image| score(&image.case.logits)).collect();
    let doubt = |image: &Viewed| Some(-image.case.scene.as_ref()?.confidence?);
    let mut scores = match images().any(|image| image.case.scene.is_some()) {
        true => Vec::from_iter(
            images().map(doubt).collect::<Option<_>>().map(|own| (Score::Confidence, own)),
        ),
        false => vec![
            (Score::Softmax, of_logits(log_odds_against_top)),
            (Score::Energy, of_logits(|logits| -log_sum_exp(logits))),
        ],
    };
    if !activations.reference.is_empty() {
        let features = |image: &Viewed| image.layers.last().cloned().unwrap_or_default();
        let reference = Matrix::from_rows(activations.reference.iter().map(features));
        let rows = Matrix::from_rows(images().map(features));
        let distances = mahalanobis(&reference, &classes(&activations.reference), &rows);
        scores.extend(distances.map(|distances| (Score::Mahalanobis, distances)));
        scores.push((Score::Nearest, nearest_distances(&reference, &rows)));
    }
    scores
}

/// It ranks images as the maximum softmax probability does, which would round to one.
fn log_odds_against_top(logits: &[f32]) -> f32 {
    let (top, mut rest) = (argmax(logits), logits.to_vec());
    rest.remove(top);
    log_sum_exp(&rest) - logits[top]
}

fn classes(reference: &[Viewed]) -> Vec<usize> {
    let mut classes: Vec<usize> =
        reference.iter().map(|image| image.case.label.unwrap_or(0)).collect();
    if FEWEST_PER_CLASS * classes.iter().collect::<HashSet<_>>().len() > classes.len() {
        classes.fill(0);
    }
    classes
}
