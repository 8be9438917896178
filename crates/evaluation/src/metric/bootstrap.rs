//! Figures of some test images, with their spread when the clusters are drawn again.

use std::collections::HashSet;

use rayon::prelude::*;
use stats::Resampled;

use super::Scorer;

pub const ROUNDS: usize = 1000;
/// For a breakdown that no verdict rests on. Its standard errors are within about 5%.
const FEWER_ROUNDS: usize = 200;

pub struct Bootstrap<'a> {
    scorer: Scorer<'a>,
    /// Zero for the other images.
    weights: Vec<f64>,
    /// Those that have anything to score.
    pub(super) clusters: usize,
    rounds: usize,
}

impl<'a> Scorer<'a> {
    pub fn bootstrap(self, rows: impl IntoIterator<Item = usize>) -> Bootstrap<'a> {
        let (mut weights, mut clusters) = (vec![0.0; self.weights.len()], HashSet::new());
        for row in rows {
            weights[row] = self.weights[row];
            clusters
                .extend((self.design.weights()[row] > 0.0).then(|| self.design.clusters()[row]));
        }
        Bootstrap { scorer: self, weights, clusters: clusters.len(), rounds: ROUNDS }
    }
}

impl Bootstrap<'_> {
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn with_fewer_rounds(self) -> Self {
        Self { rounds: FEWER_ROUNDS, ..self }
    }

    pub fn resample<const N: usize>(
        &self,
        figures: impl Fn(&[f64]) -> Option<[f64; N]> + Sync,
    ) -> Option<[Resampled; N]> {
        let each = |weights: &[f64]| figures(weights).map_or([None; N], |all| all.map(Some)).into();
        self.resample_each(each).into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// For figures of which some may be absent from a round, as a rare class's is.
    pub fn resample_each(
        &self,
        figures: impl Fn(&[f64]) -> Vec<Option<f64>> + Sync,
    ) -> Vec<Option<Resampled>> {
        let (Scorer { design, seed, .. }, values) = (self.scorer, figures(&self.weights));
        let round = |round: usize| {
            let mut drawn = design.resampled(&mut learn::random(seed, &format!("round {round}")));
            drawn.iter_mut().zip(&self.weights).for_each(|(draws, weight)| *draws *= weight);
            figures(&drawn)
        };
        let count = if values.iter().any(Option::is_some) { self.rounds } else { 0 };
        let rounds: Vec<_> = (0..count).into_par_iter().map(round).collect();
        let resampled = |(figure, value): (usize, Option<f64>)| {
            let rounds = rounds.iter().filter_map(|round| round[figure]);
            Some(Resampled::new(value?, rounds, self.clusters))
        };
        values.into_iter().enumerate().map(resampled).collect()
    }
}
