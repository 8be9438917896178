//! A sample's mean, with what its interval needs.

use super::{Amounts, Strata};
use crate::quantiles::{beta_quantile, gamma_quantile, t_quantile};
use crate::{Confidence, Estimate, clopper_pearson, normal_quantile};

/// The design-based interval needs no guard from this many clusters on, given the limits below.
const MANY_CLUSTERS: f64 = 30.0;
/// So many of them must hold errors, and so many must hold right answers.
const FEWEST_OF_EACH_KIND: f64 = 10.0;
/// They are similar if they are worth this many equal ones, and none has more of the weight.
const FEWEST_EQUAL_CLUSTERS: f64 = 20.0;
const LARGEST_SHARE: f64 = 0.1;
/// Losses that are all alike would be worth endless trials.
const MOST_TRIALS: f64 = 1e12;

/// A mean of outcomes from 0 to 1, or of `amounts`. Shares are of the total weight, and a lone row
/// is a cluster.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    pub value: f64,
    pub variance: f64,
    pub rows: f64,
    pub clusters: f64,
    /// The share of the heaviest cluster.
    pub heaviest: f64,
    /// Independent trials of equal weight, each a failure or not.
    pub is_simple: bool,
    /// Of a whole guided sample, whose bounds these give.
    pub strata: Option<Strata>,
    /// It is present where the outcomes have no ceiling.
    pub amounts: Option<Amounts>,
    /// The least and the most that one cluster moves the mean by.
    pub(super) extremes: [f64; 2],
    /// That of the mean itself, which lies from -1 to 1.
    pub(super) skewness: f64,
    /// Each row is a failure or not.
    pub(super) is_binary: bool,
    pub(super) is_loss: bool,
    pub(super) freedom: f64,
    pub(super) weight_squares: f64,
    pub(super) outcome_squares: f64,
    /// The clusters with any error or those with any right answer, whichever are fewer.
    pub(super) rarer_kind: f64,
    /// The clusters that are as heavy as the heaviest.
    pub(super) tied_heaviest: f64,
    /// The sums of the logarithms of the clusters' shares, and of their squares.
    pub(super) log_shares: [f64; 2],
}

impl Mean {
    pub fn of_trials(failures: f64, trials: f64) -> Self {
        let value = failures / trials;
        Self {
            value,
            variance: value * (1.0 - value) / (trials - 1.0).max(1.0),
            rows: trials,
            clusters: trials,
            heaviest: 1.0 / trials,
            is_simple: true,
            strata: None,
            amounts: None,
            extremes: [0.0; 2],
            skewness: 0.0,
            is_binary: true,
            is_loss: false,
            freedom: trials - 1.0,
            weight_squares: 1.0 / trials,
            outcome_squares: value / trials,
            rarer_kind: failures.min(trials - failures),
            tied_heaviest: trials,
            log_shares: [-trials * trials.ln(), trials * trials.ln().powi(2)],
        }
    }

    /// Marks the outcome as a graded loss, as a share of its ceiling.
    pub fn graded(self, is_loss: bool) -> Self {
        let (is_simple, is_binary) = (self.is_simple && !is_loss, self.is_binary && !is_loss);
        Self { is_loss, is_simple, is_binary, strata: self.strata.filter(|_| !is_loss), ..self }
    }

    /// Marks the outcomes as amounts that have no ceiling.
    pub fn of_amounts(self, amounts: Amounts) -> Self {
        Self { amounts: Some(amounts), ..self.graded(true) }
    }

    /// Lets its guard allow for one more row with this share of the weight, which the sample lacks.
    pub fn allowing_for(self, share: f64) -> Self {
        match share > self.heaviest * (1.0 + 1e-9) {
            true => Self { heaviest: share, is_simple: false, strata: None, ..self },
            false => self,
        }
    }

    /// Moves the value, and adds variance from another source.
    pub fn moved_to(self, value: f64, variance: f64) -> Self {
        Self {
            value: value.clamp(0.0, 1.0),
            variance: self.variance + variance,
            outcome_squares: self.outcome_squares + variance,
            is_simple: self.is_simple && variance == 0.0 && value == self.value,
            strata: None,
            ..self
        }
    }

    /// Kish's number of equal clusters that these are worth.
    pub fn kish(self) -> f64 {
        self.weight_squares.recip()
    }

    /// Korn and Graubard's number of independent trials. Without failures, only clusters count.
    pub fn effective_size(self, tail: f64) -> f64 {
        if self.is_loss { self.kish() } else { self.trials(tail).min(self.rows) }
    }

    /// The same, but a row that is more than right or wrong may be worth several trials.
    pub(crate) fn trials(self, tail: f64) -> f64 {
        let spread = self.value * (1.0 - self.value);
        if self.is_simple {
            return self.rows;
        } else if spread <= 0.0 || self.clusters < 2.0 {
            return self.kish();
        }
        let t = |freedom: f64| t_quantile(tail, freedom.max(1.0));
        let (usual, most) = match self.is_binary {
            true => (t(self.rows - 1.0), self.rows),
            false => (normal_quantile(tail), MOST_TRIALS),
        };
        most.min(spread / self.variance * (usual / t(self.freedom)).powi(2))
    }

    pub fn interval(self, confidence: Confidence) -> Estimate {
        self.bounds(confidence.tail())
    }

    /// The interval that reports show, with `tail` beyond each end. It is Korn and Graubard's for
    /// many similar clusters, where a guard would multiply its width, and otherwise guarded.
    pub fn bounds(self, tail: f64) -> Estimate {
        let is_regular = self.clusters >= MANY_CLUSTERS
            && self.rarer_kind >= FEWEST_OF_EACH_KIND
            && self.kish() >= FEWEST_EQUAL_CLUSTERS
            && self.heaviest <= LARGEST_SHARE
            && self.variance > 0.0;
        if self.is_simple || self.strata.is_some() || self.amounts.is_some() || !is_regular {
            return self.guarded_bounds(tail);
        }
        let usual = self.design_bounds(tail);
        // A share of an image's objects stands for a cluster of them.
        let has_clusters = self.clusters < self.rows || !(self.is_binary || self.is_loss);
        if has_clusters {
            usual
        } else {
            Estimate { high: usual.high.max(self.upper_guard(tail)), ..usual }
        }
    }

    /// The bounds that a verdict rests on. A sample often lacks the rare cluster that fares far
    /// worse than the rest, or far better, and its variance then says nothing of it. So each end
    /// allows for one more such cluster. A simple sample's exact bounds do that already.
    pub fn guarded_bounds(self, tail: f64) -> Estimate {
        let value = self.value;
        if let Some(amounts) = self.amounts {
            return amounts.bounds(self, tail);
        } else if let Some(strata) = self.strata {
            return Estimate { value, ..strata.bounds(tail) };
        } else if self.is_simple {
            return self.design_bounds(tail);
        } else if self.clusters < 2.0 {
            return Estimate { value, low: 0.0, high: 1.0 };
        }
        let lower_guard = 1.0 - Self { value: 1.0 - value, ..self }.with_failed_cluster(tail);
        let Estimate { low, high, .. } = self.design_bounds(tail);
        Estimate { value, low: low.min(lower_guard), high: high.max(self.upper_guard(tail)) }
    }

    /// Korn and Graubard's, which for a simple sample are Clopper and Pearson's.
    fn design_bounds(self, tail: f64) -> Estimate {
        let (value, trials) = (self.value, self.trials(tail));
        let Estimate { low, high, .. } = clopper_pearson(value * trials, trials, tail);
        Estimate { value, low: low.min(value), high: high.max(value) }
    }

    /// Fay and Feuer's gamma takes errors to come all or none, and to be rare. That suits single
    /// rows, but can treble the width where errors are common or spread within clusters.
    fn upper_guard(self, tail: f64) -> f64 {
        if self.clusters < self.rows || !self.is_binary || self.value > 0.5 {
            return self.with_failed_cluster(tail);
        }
        let (mean, variance) =
            (self.value + self.heaviest, self.outcome_squares + self.heaviest.powi(2));
        (gamma_quantile(1.0 - tail, mean * mean / variance) * variance / mean).min(1.0)
    }

    /// The upper end of a beta with the mean and variance that one more cluster, the heaviest, would
    /// give by failing whole.
    fn with_failed_cluster(self, tail: f64) -> f64 {
        let Self { value, variance, heaviest, weight_squares, .. } = self;
        if value >= 1.0 {
            return 1.0;
        }
        let rise = heaviest * (1.0 - value) / (1.0 + heaviest);
        let mean = value + rise;
        // The new cluster lies as far from the new mean, by its weight, as the mean has risen.
        let spread = (variance + (1.0 + weight_squares) * rise * rise) / (1.0 + heaviest).powi(2);
        let trials = mean * (1.0 - mean) / spread;
        // Where clusters hardly vary, the beta is too symmetric, and this bound is the exact one.
        let unseen_share = -(heaviest * tail.ln()).exp_m1();
        beta_quantile(1.0 - tail, mean * trials, (1.0 - mean) * trials)
            .max(value + (1.0 - value) * unseen_share)
    }
}
