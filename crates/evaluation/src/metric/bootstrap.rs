//! Figures of some test images, with their spread when the clusters are drawn again.

use std::collections::HashSet;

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
    clusters: usize,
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
        let design = self.scorer.design.reweighted(self.weights.clone());
        corpus::bootstrap::spreads(&design, self.scorer.seed, self.rounds, self.clusters, figures)
    }
}
