//! Which datasets and images are recognised, and how that grows with training.

use std::collections::BTreeMap;

use corpus::probes::{DomainClassifier, DomainPredictions};
use corpus::{Corpus, ImageId};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use super::ABLATION_REPEATS;
use crate::engine::outcome::ROW_LENGTH;
use crate::transfer::unordered_pairs;

/// The learning curve divides the training set by these.
const CURVE_DIVISORS: [usize; 4] = [16, 8, 4, 2];
/// Each source needs this many, as with one image there is nothing to tune the probe on.
const FEWEST_TRAINING_IMAGES: usize = 2;

/// How well two datasets are told apart. Chance is a half.
#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Pair {
    pub(super) datasets: [String; 2],
    pub(super) accuracy: Estimate,
}

impl Pair {
    pub(super) fn new(corpus: &Corpus, sources: [usize; 2], accuracy: Estimate) -> Self {
        Self { datasets: sources.map(|source| corpus.pools.sources[source].clone()), accuracy }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CurvePoint {
    pub(super) train_per_dataset: usize,
    pub(super) accuracy: Estimate,
}

pub(super) fn confusion(predictions: &DomainPredictions) -> Vec<Vec<Estimate>> {
    let cell = |side, predicted| {
        predictions.share(
            |prediction| prediction.side == side,
            |prediction| prediction.answer() == predicted,
        )
    };
    (0..predictions.sides)
        .map(|side| (0..predictions.sides).map(|predicted| cell(side, predicted)).collect())
        .collect()
}

/// Makes the same probe choose between two datasets alone.
pub(super) fn pairs(corpus: &Corpus, predictions: &DomainPredictions) -> Vec<Pair> {
    let pair = |[a, b]: [usize; 2]| {
        let accuracy = predictions.share(
            |row| row.side == a || row.side == b,
            |row| (row.scores[a] >= row.scores[b]) == (row.side == a),
        );
        Pair::new(corpus, [a, b], accuracy)
    };
    let mut pairs: Vec<Pair> = unordered_pairs(predictions.sides).map(pair).collect();
    pairs.sort_by(|a, b| a.accuracy.value.total_cmp(&b.accuracy.value));
    pairs
}

pub(super) fn learning_curve(
    corpus: &Corpus,
    classifier: &DomainClassifier,
    predictions: &DomainPredictions,
) -> Vec<CurvePoint> {
    let (full, features) = (classifier.sizes().0, &corpus.settings.features.parts);
    let smaller = CURVE_DIVISORS
        .map(|divisor| full / divisor)
        .into_par_iter()
        .filter(|&size| size >= FEWEST_TRAINING_IMAGES);
    let point = |size, predictions: &DomainPredictions| CurvePoint {
        train_per_dataset: size,
        accuracy: predictions.accuracy(),
    };
    let points = smaller
        .map(|size| point(size, &classifier.predict_within(features, ABLATION_REPEATS, size)));
    points.chain([point(full, predictions)]).collect()
}

/// For each dataset, the test images that were named with the widest mean margin.
pub(super) fn most_recognisable(
    corpus: &Corpus,
    predictions: &DomainPredictions,
) -> Vec<Vec<ImageId>> {
    let mut margins: BTreeMap<(usize, ImageId), (f32, f32)> = BTreeMap::new();
    for prediction in &predictions.rows {
        let (sum, times) = margins.entry((prediction.side, prediction.image)).or_default();
        (*sum, *times) = (*sum + prediction.margin(), *times + 1.0);
    }
    let mut ranked: Vec<_> =
        margins.into_iter().map(|(key, (sum, times))| (sum / times, key)).collect();
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let mut shown = vec![Vec::new(); predictions.sides];
    for (_, (side, image)) in ranked.into_iter().take_while(|&(margin, _)| margin > 0.0) {
        let is_copy = shown[side]
            .iter()
            .any(|&other: &ImageId| corpus.cluster(other) == corpus.cluster(image));
        if shown[side].len() < ROW_LENGTH && !is_copy {
            shown[side].push(image);
        }
    }
    shown
}
