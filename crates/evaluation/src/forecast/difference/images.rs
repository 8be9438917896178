//! Tells the field's images from the test set's by their features.

use corpus::Corpus;
use learn::{Matrix, Reduction, Scaler, TwoSamples, assign_parts, neighbours};
use rayon::prelude::*;
use stats::auc;

use super::CROSS_FITTED_CHANCE;
use super::gap::{Gap, Values};
use crate::forecast::parts::Pictured;
use crate::input::{Evaluation, Field};

const FOLDS: usize = 5;
/// The neighbours that vote on each image, and the main directions in which they are sought.
const NEIGHBOURS: usize = 20;
const DIMENSIONS: usize = 32;
/// The AUC from which the field has moved as a whole. Chance alone seldom gives it to 100 images a side.
const MOVED: f64 = 0.65;
/// Bounds the table of distances.
const ROWS_AT_ONCE: usize = 256;

/// Everything here runs over the pictured test rows and then the field's.
pub(in crate::forecast) struct Images<'a> {
    pub(in crate::forecast) corpus: &'a Corpus,
    pub(in crate::forecast) sides: [Pictured; 2],
    /// The model's answers, where both sides have them. One class stands for a missing answer.
    pub(in crate::forecast) answers: Option<Vec<usize>>,
    /// The standardised features.
    points: Matrix,
    clusters: Vec<usize>,
    folds: Vec<usize>,
}

impl<'a> Images<'a> {
    pub(super) fn new(evaluation: &'a Evaluation, field: &Field) -> Result<Self, String> {
        let (corpus, sides) = Pictured::both(evaluation, field)?;
        let [test, seen] = &sides;
        let images = [&test.images[..], &seen.images[..]].concat();
        let features = corpus.features.matrix(&corpus.settings.features.parts, &images);
        let (mut strata, mut clusters) = (Vec::new(), Vec::new());
        for (side, pictured) in sides.iter().enumerate() {
            strata.extend(pictured.rows.iter().map(|_| side));
            clusters.extend(
                pictured.design.clusters().iter().map(|&cluster| 2 * cluster as usize + side),
            );
        }
        let shares = [1.0 / FOLDS as f64; FOLDS];
        let folds = assign_parts(&strata, &clusters, &shares, &mut corpus.random("two samples"));
        let answers = super::answers(evaluation, field).map(|answers| {
            let (of_test, of_field) = answers.split_at(evaluation.size());
            let pictured = [test.select(of_test), seen.select(of_field)].concat();
            pictured.into_iter().map(|answer| answer as usize).collect()
        });
        let points = Scaler::standardising(&features).apply(features);
        Ok(Self { corpus, sides, answers, points, clusters, folds })
    }

    pub(in crate::forecast) fn samples<'b>(&'b self, weights: &'b [f64]) -> TwoSamples<'b> {
        let source_rows = self.sides[0].rows.len();
        TwoSamples { points: &self.points, source_rows, weights, folds: &self.folds }
    }

    /// Whether the mean image has moved far, which need not be significant for a few clusters.
    pub(in crate::forecast) fn has_moved(&self) -> bool {
        let weights = self.sides.each_ref().map(|side| side.design.weights()).concat();
        let samples = self.samples(&weights);
        let scored = (0..)
            .zip(by_mean(&samples))
            .map(|(row, score)| (score as f32, row >= samples.source_rows));
        auc(&Vec::from_iter(scored)).is_some_and(|auc| auc >= MOVED)
    }

    /// A difference under the `weights` of both whole tables. When a cue's tie to the class breaks, the
    /// mean image stays, but the images that get one answer change, and so do an image's neighbours.
    pub(super) fn gap(&self, weights: [&[f64]; 2]) -> Option<Gap> {
        let by_answer = || {
            let answers = self.answers.as_ref()?;
            self.gap_by(weights, |samples| samples.witness(answers))
        };
        let by_neighbours = || self.gap_by(weights, |samples| self.votes(samples));
        self.gap_by(weights, by_mean).or_else(by_answer).or_else(by_neighbours)
    }

    fn gap_by(
        &self,
        weights: [&[f64]; 2],
        witness: impl Fn(&TwoSamples) -> Vec<f64>,
    ) -> Option<Gap> {
        let [test, field] = [0, 1].map(|side| {
            let pictured = &self.sides[side];
            pictured.design.reweighted(pictured.select(weights[side]))
        });
        let shares = [&test, &field].map(|design| {
            let total = design.total().max(f64::MIN_POSITIVE);
            Vec::from_iter(design.weights().iter().map(|weight| weight / total))
        });
        let scores = witness(&self.samples(&shares.concat()));
        Gap::find(Values::Witness(&scores), [&test, &field], CROSS_FITTED_CHANCE)
    }

    /// Gives each image the field's weight among its neighbours in other clusters, less the test's.
    fn votes(&self, samples: &TwoSamples) -> Vec<f64> {
        let (_, points, _) = Reduction::fit(self.points.clone(), DIMENSIONS);
        let vote = |&(row, _): &(usize, f32)| {
            if row < samples.source_rows { -samples.weights[row] } else { samples.weights[row] }
        };
        let of_rows = |rows: &[usize]| {
            let clusters = &self.clusters[rows[0]..][..rows.len()];
            neighbours((&points.select(rows), clusters), (&points, &self.clusters), NEIGHBOURS)
        };
        let rows = Vec::from_iter(0..points.row_count());
        let nearest = rows.par_chunks(ROWS_AT_ONCE).flat_map_iter(of_rows);
        nearest.map(|nearest| nearest.iter().map(vote).sum()).collect()
    }
}

/// How far each image lies towards the field's mean, and away from the test set's.
fn by_mean(samples: &TwoSamples) -> Vec<f64> {
    samples.witness(&vec![0; samples.folds.len()])
}
