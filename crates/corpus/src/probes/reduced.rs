//! A pool's features in few dimensions, and the probes and neighbours that an audit asks of them.

use learn::{Matrix, Probe, Reduction, assign_parts};
use rayon::prelude::*;

use super::ProbedCorpus;
use crate::features::ImageId;
use crate::images::{Corpus, Pool};

const DIMENSIONS: usize = 128;
const FOLDS: usize = 5;
const ROWS_SEARCHED_AT_ONCE: usize = 256;

pub type Neighbours = Vec<(usize, f32)>;

pub struct ReducedFeatures {
    pub images: Vec<ImageId>,
    pub points: Matrix,
    /// The squared length of what each point lost with the other dimensions.
    pub remainders: Vec<f32>,
    /// For each point, the places and squared distances of the nearest from other groups.
    pub neighbours: Vec<Neighbours>,
    reduction: Reduction,
}

impl ReducedFeatures {
    pub const NEIGHBOURS: usize = 10;

    /// The reduction sees no labels, so it may see every fold.
    pub fn of(corpus: &ProbedCorpus, pool: Pool) -> &Self {
        let images = corpus.pools.only(pool);
        corpus.reduced[usize::from(images != corpus.pools.only(Pool::Task))].get_or_init(|| {
            let (reduction, points, remainders) = Reduction::fit(
                corpus.features.matrix(&corpus.settings.features.parts, images),
                DIMENSIONS,
            );
            let (rows, groups): (Vec<usize>, _) =
                ((0..images.len()).collect(), corpus.clusters(images));
            let search = |rows: &[usize]| {
                let row_groups = Vec::from_iter(rows.iter().map(|&row| groups[row]));
                learn::neighbours(
                    (&points.select(rows), &row_groups),
                    (&points, &groups),
                    Self::NEIGHBOURS,
                )
            };
            let neighbours = rows.par_chunks(ROWS_SEARCHED_AT_ONCE).flat_map_iter(search).collect();
            Self { images: images.into(), points, remainders, neighbours, reduction }
        })
    }

    /// The points of further images, and their neighbours among these.
    pub fn place(&self, corpus: &Corpus, images: &[ImageId]) -> Vec<(Vec<f32>, Neighbours)> {
        let groups = corpus.clusters(&self.images);
        let place = |images: &[ImageId]| {
            let points = self
                .reduction
                .apply(corpus.features.matrix(&corpus.settings.features.parts, images));
            let neighbours = learn::neighbours(
                (&points, &corpus.clusters(images)),
                (&self.points, &groups),
                Self::NEIGHBOURS,
            );
            Vec::from_iter(points.rows().map(Vec::from).zip(neighbours))
        };
        images.par_chunks(ROWS_SEARCHED_AT_ONCE).flat_map_iter(place).collect()
    }
}

/// Each image's class probabilities from a logistic regression that saw none of its group.
///
/// They are those for classes of equal size, so that a common class is not the answer to everything.
pub fn out_of_fold(
    corpus: &Corpus,
    images: &[ImageId],
    features: &Matrix,
    labels: &[usize],
    cost: f32,
) -> Matrix {
    out_of_fold_from(corpus, images, features, labels, cost, |_| true)
}

/// Predicts out of fold with probes that learn from some rows only.
pub fn out_of_fold_from(
    corpus: &Corpus,
    images: &[ImageId],
    features: &Matrix,
    labels: &[usize],
    cost: f32,
    is_learnt: impl Fn(usize) -> bool + Sync,
) -> Matrix {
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
        train.retain(|&row| is_learnt(row));
        let known: Vec<usize> = train.iter().map(|&row| labels[row]).collect();
        let usable = !test.is_empty() && !train.is_empty();
        usable.then(|| {
            (
                probabilities(
                    features.select(&train),
                    &known,
                    &features.select(&test),
                    classes,
                    cost,
                ),
                test,
            )
        })
    };
    let fit_all = || {
        let mut all = vec![1.0 / classes as f32; images.len() * classes];
        for (of_fold, rows) in (0..FOLDS).into_par_iter().filter_map(fit).collect::<Vec<_>>() {
            for (row, values) in rows.into_iter().zip(of_fold.rows()) {
                all[row * classes..][..classes].copy_from_slice(values);
            }
        }
        all
    };
    let mut rows = xxhash_rust::xxh3::Xxh3::new();
    features.rows().for_each(|row| rows.update(bytemuck::cast_slice(row)));
    let learnt = Vec::from_iter((0..images.len()).map(&is_learnt));
    let inputs = ("out of fold", rows.digest128(), labels, &folds, learnt, cost);
    Matrix::new(
        images.len(),
        classes,
        corpus.results.get_or_compute(images.len(), &inputs, fit_all),
    )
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
