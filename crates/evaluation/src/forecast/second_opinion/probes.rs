//! The second model: three probes whose scores are added up, and calibrated on the test set.

use std::collections::HashSet;

use corpus::features::ImageId;
use corpus::probes::probabilities;
use corpus::{Corpus, Pool};
use learn::{Matrix, Probe, argmax, assign_parts};
use rayon::prelude::*;

use crate::input::Evaluation;
use crate::task::Classification;

const FOLDS: usize = 5;
const NEIGHBOURS: usize = 3;
/// Of a logistic regression's logits, and of the cosines to a class's mean and nearest images.
const WEIGHTS: [f32; 3] = [0.3, 7.0, 7.0];
const ROWS_AT_ONCE: usize = 256;

/// Class probabilities for the test images, each held out, and for the field's.
pub(super) struct SecondModel {
    pub(super) test: Matrix,
    pub(super) field: Matrix,
    /// The share of the field on which its answer is not the nearest image's class.
    pub(super) quarrels: f64,
    pub(super) training_images: usize,
}

impl SecondModel {
    pub(super) fn learn(
        evaluation: &Evaluation,
        task: &Classification,
        corpus: &Corpus,
        [tested, seen]: [&[ImageId]; 2],
    ) -> Self {
        let of_test = tested.iter().map(|&row| (row, task.labels[row] as usize));
        let (images, labels): (Vec<_>, Vec<_>) =
            of_test.chain(training(evaluation, task, corpus, tested)).unzip();
        let matrix = |images| corpus.features.matrix(&corpus.settings.features.parts, images);
        let [known, asked] = [&images, seen].map(matrix);
        let (classes, own_labels) = (task.classes.names.len(), &labels[..tested.len()]);
        let shares = [1.0 / FOLDS as f64; FOLDS];
        let folds = assign_parts(
            own_labels,
            &corpus.clusters(tested),
            &shares,
            &mut corpus.random("folds"),
        );
        let without = |fold: usize| {
            let (held, learnt): (Vec<usize>, Vec<usize>) =
                (0..images.len()).partition(|&row| folds.get(row) == Some(&fold));
            let asked = if fold < FOLDS { known.select(&held) } else { asked.clone() };
            let labels = Vec::from_iter(learnt.iter().map(|&row| labels[row]));
            let is_usable = asked.row_count() > 0 && !learnt.is_empty();
            is_usable.then(|| (held, scores(known.select(&learnt), &labels, asked, classes)))
        };
        let [mut test, mut field] =
            [tested, seen].map(|own| Matrix::filled(own.len(), classes, 0.0));
        for (held, scores) in (0..=FOLDS).into_par_iter().filter_map(without).collect::<Vec<_>>() {
            held.iter()
                .zip(scores.rows())
                .for_each(|(&row, own)| test.row_mut(row).copy_from_slice(own));
            if held.is_empty() {
                field = scores;
            }
        }
        let factor = calibration(&test, own_labels);
        test.rows_mut().chain(field.rows_mut()).for_each(|row| softmax(row, factor));
        let nearest = Probe::Nearest.fit(known, &labels, 1.0).predict(&asked);
        let quarrels =
            field.rows().zip(nearest).filter(|&(row, class)| argmax(row) != class).count() as f64
                / seen.len() as f64;
        Self { test, field, quarrels, training_images: images.len() - tested.len() }
    }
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

fn scores(mut known: Matrix, labels: &[usize], mut asked: Matrix, classes: usize) -> Matrix {
    let mut scores = probabilities(known.clone(), labels, &asked, classes, 1.0);
    let centre = learn::Scaler::standardising(&known).means;
    for row in known.rows_mut().chain(asked.rows_mut()) {
        row.iter_mut().zip(&centre).for_each(|(value, mean)| *value -= mean);
        normalise(row);
    }
    let mut means = Matrix::filled(classes, centre.len(), 0.0);
    for (row, &label) in known.rows().zip(labels) {
        means.row_mut(label).iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
    means.rows_mut().for_each(normalise);
    let references = Vec::from_iter(means.rows().chain(known.rows()).flatten().copied());
    for rows in Vec::from_iter(0..asked.row_count()).chunks(ROWS_AT_ONCE) {
        for (&row, cosines) in rows.iter().zip(asked.select(rows).dots(&references).rows()) {
            let mut nearest = vec![[f32::MIN; NEIGHBOURS]; classes];
            for (&cosine, &label) in cosines[classes..].iter().zip(labels) {
                if cosine > nearest[label][0] {
                    nearest[label][0] = cosine;
                    nearest[label].sort_by(f32::total_cmp);
                }
            }
            for (class, score) in scores.row_mut(row).iter_mut().enumerate() {
                let found = nearest[class].iter().filter(|&&cosine| cosine > f32::MIN);
                let near = found.clone().sum::<f32>() / found.count().max(1) as f32;
                *score = WEIGHTS[0] * score.max(1e-30).ln()
                    + WEIGHTS[1] * cosines[class]
                    + WEIGHTS[2] * near;
            }
        }
    }
    scores
}

fn normalise(row: &mut [f32]) {
    let length = row.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    row.iter_mut().for_each(|value| *value /= length);
}

fn softmax(row: &mut [f32], factor: f32) {
    let largest = row[argmax(row)];
    row.iter_mut().for_each(|score| *score = (factor * (*score - largest)).exp());
    let total: f32 = row.iter().sum();
    row.iter_mut().for_each(|score| *score /= total);
}

/// Temperature scaling. One more image counts as an error, so that a faultless test leaves some doubt.
fn calibration(scores: &Matrix, labels: &[usize]) -> f32 {
    let loss = |factor: f32| {
        let of_row = |(row, &label): (&[f32], &usize)| {
            let mut chances = row.to_vec();
            softmax(&mut chances, factor);
            let doubt = (1.0 - chances[argmax(&chances)]).max(1e-12);
            -(chances[label] + 1e-3).ln() - doubt.ln() / labels.len() as f32
        };
        (factor, scores.rows().zip(labels).map(of_row).sum::<f32>())
    };
    let tried = (-48..=32).map(|step| loss((step as f32 / 16.0).exp()));
    tried.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(1.0, |best| best.0)
}
