//! One metric of both sides. As a metric itself, it is how much worse ours is.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stats::survey::ClassPart;

use crate::metric::{
    Bootstrap, Definition, Direction, Metric, Paired, Score, Scorer, Tipping, drop_between, gaps,
    only,
};

pub(crate) struct Pair {
    /// Ours, and then theirs.
    pub(super) scores: [Box<dyn Metric>; 2],
    /// Where each class is, for a mean over classes.
    pub(super) parts: Vec<ClassPart>,
    pub(super) is_shared: Arc<[bool]>,
}

impl Pair {
    pub(crate) fn both(&self) -> [&dyn Metric; 2] {
        [&*self.scores[0], &*self.scores[1]]
    }

    fn shared(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| self.is_shared[row]).collect()
    }

    fn of_shared(&self, weights: &[f64]) -> Vec<f64> {
        weights
            .iter()
            .zip(&*self.is_shared)
            .map(|(weight, &is_shared)| weight * f64::from(is_shared))
            .collect()
    }

    /// Returns for each class the clusters with any weight that hold it.
    pub(super) fn clusters_by_class(
        &self,
        scorer: Scorer,
        weights: &[f64],
    ) -> BTreeMap<usize, f64> {
        let mut clusters = BTreeMap::<usize, BTreeSet<u32>>::new();
        for part in self.parts.iter().filter(|part| weights[part.row] > 0.0) {
            clusters.entry(part.class).or_default().insert(scorer.design.clusters()[part.row]);
        }
        clusters.into_iter().map(|(class, clusters)| (class, clusters.len() as f64)).collect()
    }

    /// A cluster of a rare class moves a mean over classes most, so that mean rests on Kish's number of them.
    pub(super) fn resampled(&self, scorer: Scorer, bootstrap: &Bootstrap) -> Option<Paired> {
        let clusters = self.clusters_by_class(scorer, bootstrap.weights());
        let worth = (clusters.len() as f64).powi(2)
            / clusters.values().map(|count| count.recip()).sum::<f64>();
        Some(bootstrap.paired(self.both())?.among(if clusters.is_empty() {
            f64::MAX
        } else {
            worth
        }))
    }
}

impl Metric for Pair {
    fn definition(&self) -> Definition {
        let ours = self.scores[0].definition();
        let width = self.scores[0].unscaled(ours.range[1] - ours.range[0]);
        Definition { direction: Direction::LowerIsBetter, range: [-width, width], ..ours }
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        drop_between(self.both(), &self.of_shared(weights))
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let rows = self.shared(rows);
        let resampled = || self.resampled(scorer, &scorer.bootstrap(rows.iter().copied()));
        let paired = scorer.paired(self.both(), &rows).or_else(resampled)?;
        Some(Score::bounded(move |tail| paired.guarded_drop(tail)))
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.scores[0].weight(scorer, &self.shared(rows))
    }

    fn trials(&self, rows: &[usize]) -> Option<usize> {
        self.scores[0].trials(&self.shared(rows))
    }

    /// Hidden bias keeps out the trials that we lose. Where those cannot be told, any of our errors may be one.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        let ([ours, theirs], rows) = (self.both(), self.shared(tipping.rows));
        let scale = ours.unscaled(1.0);
        let gained = match gaps([ours, theirs], &rows, [tipping.weights; 2]) {
            Some(gaps) => {
                let total: f64 = gaps.iter().map(|gap| gap.weight).sum();
                gaps.iter().map(|gap| gap.weight * (-gap.drop).max(0.0)).sum::<f64>() / total
            }
            None => {
                let score = theirs.value(&only(tipping.weights, &rows));
                score.map_or(0.0, |score| theirs.definition().oriented(score))
            }
        };
        let [bound, limit] =
            [tipping.bound, tipping.limit].map(|drop| (drop / scale + gained).max(f64::EPSILON));
        if !ours.definition().is_bounded() {
            return limit / bound;
        }
        // More lost trials also leave a smaller share for the gained ones.
        let thinning = gained / (1.0 - bound).max(f64::EPSILON);
        let limit = ((tipping.limit / scale + thinning) / (1.0 + thinning)).min(1.0 - f64::EPSILON);
        ours.tipping_gamma(Tipping { bound: bound.min(1.0 - f64::EPSILON), limit, ..tipping })
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let ([ours, theirs], weights) = (self.both(), self.of_shared(weights));
        let pairs = ours.by_class(&weights).into_iter().zip(theirs.by_class(&weights));
        pairs
            .map(|(our_score, their_score)| {
                Some(ours.definition().sign() * (our_score? - their_score?))
            })
            .collect()
    }
}
