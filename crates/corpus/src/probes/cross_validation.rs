//! Class probabilities from logistic regressions that saw nothing of an image's cluster.

use learn::{Matrix, Probe, assign_parts};
use rayon::prelude::*;

use crate::features::ImageId;
use crate::images::Corpus;

pub const FOLDS: usize = 5;

/// Returns each image's probabilities. They are those for classes of equal size, so that a common
/// class is not the answer to everything.
pub fn out_of_fold(
    corpus: &Corpus,
    images: &[ImageId],
    features: &Matrix,
    labels: &[usize],
    cost: f32,
) -> Matrix {
    let is_learnt = vec![true; images.len()];
    in_first_folds(FOLDS, corpus, images, features, labels, cost, &is_learnt).1
}

/// Returns the rows of the first `count` folds in their order, and their probabilities. The probes
/// learn only from the rows that are marked.
pub fn in_first_folds(
    count: usize,
    corpus: &Corpus,
    images: &[ImageId],
    features: &Matrix,
    labels: &[usize],
    cost: f32,
    is_learnt: &[bool],
) -> (Vec<usize>, Matrix) {
    let classes = labels.iter().max().map_or(0, |last| last + 1);
    let folds = assign_parts(
        labels,
        &corpus.clusters(images),
        &[1.0 / FOLDS as f64; FOLDS],
        &mut corpus.random("folds"),
    );
    let fit = |fold: usize| {
        let (test, mut train): (Vec<usize>, Vec<usize>) =
            (0..images.len()).partition(|&row| folds[row] == fold);
        train.retain(|&row| is_learnt[row]);
        if test.is_empty() || train.is_empty() {
            return Matrix::filled(test.len(), classes, 1.0 / classes as f32);
        }
        let known: Vec<usize> = train.iter().map(|&row| labels[row]).collect();
        probabilities(features.select(&train), &known, &features.select(&test), classes, cost)
    };
    let tested = Vec::from_iter((0..images.len()).filter(|&row| folds[row] < count));
    let fit_all = || {
        let of_folds: Vec<Matrix> = (0..count).into_par_iter().map(fit).collect();
        let mut rows = Vec::from_iter(of_folds.iter().map(Matrix::rows));
        Vec::from_iter(tested.iter().filter_map(|&row| rows[folds[row]].next())).concat()
    };
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    features.rows().for_each(|row| hash.update(bytemuck::cast_slice(row)));
    let inputs = ("out of fold", count, hash.digest128(), labels, &folds, is_learnt, cost);
    let values = corpus.results.get_or_compute(images.len(), &inputs, fit_all);
    let probabilities = Matrix::new(tested.len(), classes, values);
    (tested, probabilities)
}

/// Predicts from a logistic regression on `train`, for classes of equal size.
pub fn probabilities(
    train: Matrix,
    labels: &[usize],
    test: &Matrix,
    classes: usize,
    cost: f32,
) -> Matrix {
    let mut counts = vec![0.0f32; classes];
    labels.iter().for_each(|&label| counts[label] += 1.0);
    let mut scores = Probe::Logistic.fit(train, labels, cost).scores(test, classes);
    for row in scores.rows_mut() {
        let largest = row.iter().copied().fold(f32::MIN, f32::max);
        row.iter_mut()
            .zip(&counts)
            .for_each(|(score, count)| *score = (*score - largest).exp() / count.max(1.0));
        let total: f32 = row.iter().sum();
        row.iter_mut().for_each(|score| *score /= total);
    }
    scores
}
