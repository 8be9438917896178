//! The second model: two probes whose scores are added up, and calibrated on the test set.

use std::collections::HashSet;

use corpus::features::ImageId;
use corpus::probes::probabilities;
use corpus::{Corpus, FEWEST_CLUSTERS, Pool};
use learn::{Matrix, Scaler, argmax, assign_parts, unit};
use rayon::prelude::*;
use words::count;

use crate::forecast::parts::Pictured;
use crate::input::Evaluation;
use crate::task::Classification;

const FOLDS: usize = 5;
/// The weights of a logistic regression's logits, and of the cosine to each class's mean. On the
/// benchmark's design half, either probe alone misses by a fifth to a third more than their sum.
const LOGIT_WEIGHT: f32 = 0.3;
const COSINE_WEIGHT: f32 = 7.0;

pub(super) struct SecondModel {
    /// Class probabilities for the test images, each held out, and for the field's.
    pub(super) chances: [Matrix; 2],
    pub(super) training_images: usize,
}

impl SecondModel {
    pub(super) fn learn(
        evaluation: &Evaluation,
        task: &Classification,
        corpus: &Corpus,
        [test, field]: &[Pictured; 2],
    ) -> Result<Self, String> {
        let test_labels = Vec::from_iter(test.rows.iter().map(|&row| task.labels[row] as usize));
        let clusters =
            Vec::from_iter(test.design.clusters().iter().map(|&cluster| cluster as usize));
        let cluster_count = test.design.cluster_count();
        if cluster_count < FEWEST_CLUSTERS
            || test_labels.iter().all(|&label| label == test_labels[0])
        {
            return Err(too_few(cluster_count));
        }
        let of_test = test.images.iter().copied().zip(test_labels.iter().copied());
        let (images, labels): (Vec<_>, Vec<_>) =
            of_test.chain(training(evaluation, task, corpus, &test.images)).unzip();
        let matrix = |images| corpus.features.matrix(&corpus.settings.features.parts, images);
        let (known, classes) = (matrix(&images), task.classes.names.len());
        let shares = [1.0 / FOLDS as f64; FOLDS];
        let folds = assign_parts(&test_labels, &clusters, &shares, &mut corpus.random("folds"));
        let without = |fold: usize| {
            let (held, learnt): (Vec<usize>, Vec<usize>) =
                (0..images.len()).partition(|&row| folds.get(row) == Some(&fold));
            let labels = Vec::from_iter(learnt.iter().map(|&row| labels[row]));
            let is_usable = !held.is_empty() && !learnt.is_empty();
            is_usable.then(|| {
                (scores(known.select(&learnt), &labels, &known.select(&held), classes), held)
            })
        };
        let (held_out, mut in_field): (Vec<_>, _) = rayon::join(
            || (0..FOLDS).into_par_iter().filter_map(without).collect(),
            || scores(known.clone(), &labels, &matrix(&field.images), classes),
        );
        let mut in_test = Matrix::filled(test.rows.len(), classes, 0.0);
        for (scores, held) in held_out {
            for (row, scores) in held.into_iter().zip(scores.rows()) {
                in_test.row_mut(row).copy_from_slice(scores);
            }
        }
        let factor = calibration(&in_test, &test_labels);
        in_test.rows_mut().chain(in_field.rows_mut()).for_each(|row| softmax(row, factor));
        Ok(Self { chances: [in_test, in_field], training_images: images.len() - test.rows.len() })
    }
}

pub(super) fn too_few(clusters: usize) -> String {
    format!(
        "A second model cannot be learnt from {}; label more, of every class.",
        count(clusters, "independent test image")
    )
}

/// The sampled training images with their classes, without any that would give a test image away.
fn training(
    evaluation: &Evaluation,
    task: &Classification,
    corpus: &Corpus,
    tested: &[ImageId],
) -> Vec<(ImageId, usize)> {
    let Some((dataset, _)) = &evaluation.training else { return Vec::new() };
    let clusters = HashSet::<usize>::from_iter(corpus.clusters(tested));
    let labelled = |&image: &ImageId| {
        let [label] = dataset.images[image - evaluation.size()].labels[..] else { return None };
        let class = task.classes.find(&dataset.classes[label])?;
        (!clusters.contains(&corpus.cluster(image))).then_some((image, class as usize))
    };
    corpus.pools.only(Pool::Training).iter().filter_map(labelled).collect()
}

fn scores(known: Matrix, labels: &[usize], asked: &Matrix, classes: usize) -> Matrix {
    let centre = Scaler::standardising(&known).means;
    let direction = |row: &[f32]| unit(row.iter().zip(&centre).map(|(a, b)| a - b).collect());
    let mut sums = vec![vec![0.0; centre.len()]; classes];
    for (row, &label) in known.rows().zip(labels) {
        sums[label].iter_mut().zip(direction(row)).for_each(|(sum, value)| *sum += value);
    }
    let means = Vec::from_iter(sums.into_iter().flat_map(unit));
    let cosines = Matrix::from_rows(asked.rows().map(direction)).dots(&means);
    let mut scores = probabilities(known, labels, asked, classes, 1.0);
    for (score, cosine) in scores.rows_mut().flatten().zip(cosines.rows().flatten()) {
        *score = LOGIT_WEIGHT * score.max(1e-30).ln() + COSINE_WEIGHT * cosine;
    }
    scores
}

fn softmax(row: &mut [f32], factor: f32) {
    let largest = row[argmax(row)];
    row.iter_mut().for_each(|score| *score = (factor * (*score - largest)).exp());
    let total: f32 = row.iter().sum();
    row.iter_mut().for_each(|score| *score /= total);
}

/// Temperature scaling. One more image counts as an error, so that a faultless test leaves some uncertainty.
fn calibration(scores: &Matrix, labels: &[usize]) -> f32 {
    let loss = |factor: f32| {
        let of_row = |(row, &label): (&[f32], &usize)| {
            let mut chances = row.to_vec();
            softmax(&mut chances, factor);
            let uncertainty = (1.0 - chances[argmax(&chances)]).max(1e-12);
            -(chances[label] + 1e-3).ln() - uncertainty.ln() / labels.len() as f32
        };
        (factor, scores.rows().zip(labels).map(of_row).sum::<f32>())
    };
    let tried = (-48..=32).map(|step| loss((step as f32 / 16.0).exp()));
    tried.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |best| best.0)
}
