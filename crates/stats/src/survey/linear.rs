//! Bounds on a score from 0 to 1 that is no mean, from its derivative by each row's weight.
//!
//! For the area under the ROC curve, this variance is DeLong's, and with clusters Obuchowski's.

use super::{Design, Mean, Observation};
use crate::Estimate;
use crate::quantiles::t_quantile;

/// The interval that reports show needs no guard if each side is worth so many equal clusters.
const MANY_CLUSTERS: f64 = 20.0;
/// The variance must then come from at least so many of them, too.
const FEWEST_VARYING: f64 = 6.0;

/// A score of some rows with its first derivatives, or the sum of such scores over classes.
pub struct Expansion {
    pub value: f64,
    /// How much higher than the truth a sample of this size tends to score.
    pub bias: f64,
    pub derivatives: Vec<f64>,
    /// The share of the score that rests on each row, as a negative and as a positive.
    pub stakes: Vec<[f64; 2]>,
}

impl Expansion {
    pub fn new(rows: usize) -> Self {
        Self { value: 0.0, bias: 0.0, derivatives: vec![0.0; rows], stakes: vec![[0.0; 2]; rows] }
    }

    /// Adds another score of the same rows, times a factor.
    pub fn add(&mut self, other: &Self, factor: f64) {
        self.value += factor * other.value;
        self.bias += factor * other.bias;
        for row in 0..self.derivatives.len() {
            self.derivatives[row] += factor * other.derivatives[row];
            (0..2).for_each(|side| self.stakes[row][side] += factor * other.stakes[row][side]);
        }
    }

    /// `rows` are its rows' places in the design, and `weights` those that it was computed with.
    pub fn linearised(&self, design: &Design, rows: &[usize], weights: &[f64]) -> Linearised {
        let mut by_cluster = Vec::from_iter((0..rows.len()).filter(|&place| weights[place] > 0.0));
        let cluster = |&place: &usize| design.clusters()[rows[place]];
        by_cluster.sort_by_key(cluster);
        let (mut heaviest, mut stake_squares) = (0.0_f64, [0.0; 2]);
        let (mut squares, mut fourth_powers) = (0.0, 0.0);
        let influences = by_cluster.chunk_by(|a, b| cluster(a) == cluster(b)).map(|members| {
            let influence: f64 =
                members.iter().map(|&place| weights[place] * self.derivatives[place]).sum();
            squares += influence.powi(2);
            fourth_powers += influence.powi(4);
            for (side, squares) in stake_squares.iter_mut().enumerate() {
                let stake: f64 = members.iter().map(|&place| self.stakes[place][side]).sum();
                heaviest = heaviest.max(stake);
                *squares += stake * stake;
            }
            Observation::new(rows[members[0]], 1.0, influence)
        });
        let influence = design.mean_of(influences);
        let rarer = usize::from(stake_squares[1] > stake_squares[0]);
        let clusters = stake_squares[rarer].recip();
        let stake = |&place: &usize| Observation::new(rows[place], self.stakes[place][rarer], 0.0);
        let variance = influence.map_or(0.0, |mean| {
            // The rarer side loses a degree of freedom, where the design takes one from all.
            let correction = (1.0 - mean.rows.recip()) / (1.0 - clusters.recip()).max(0.5);
            mean.variance * mean.rows.powi(2) * correction.max(1.0)
        });
        Linearised {
            value: self.value.clamp(0.0, 1.0),
            bias: self.bias,
            variance,
            clusters,
            heaviest,
            rarer_side: design.adjusted_mean_of(by_cluster.iter().map(stake)).unwrap_or_default(),
            is_regular: clusters >= MANY_CLUSTERS
                && squares * squares > FEWEST_VARYING * fourth_powers,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Linearised {
    pub value: f64,
    pub variance: f64,
    bias: f64,
    /// The equal clusters that the rarer side is worth (Kish).
    clusters: f64,
    /// The largest share of a side that one cluster has.
    heaviest: f64,
    /// Its clusters' sizes tell how heavy those of a larger sample are.
    rarer_side: Mean,
    is_regular: bool,
}

impl Linearised {
    /// Returns the interval that reports show, which many similar clusters leave without a guard.
    pub fn bounds(self, tail: f64) -> Estimate {
        if self.is_regular { self.on_logit_scale(tail) } else { self.guarded_bounds(tail) }
    }

    /// Returns the bounds that a verdict rests on. A perfect score has no variance, so each end also
    /// allows for a share of the clusters, too small to show in a sample, at the worst or best score.
    pub fn guarded_bounds(self, tail: f64) -> Estimate {
        let Estimate { value, low, high } = self.on_logit_scale(tail);
        let unseen = 1.0 - tail.powf(self.heaviest);
        Estimate {
            value,
            low: low.min(value * (1.0 - unseen)),
            high: high.max(value + (1.0 - value) * unseen),
        }
    }

    /// Whether the guard, and not the variance, sets the lower bound.
    pub fn rests_on_guard(self, tail: f64) -> bool {
        self.guarded_bounds(tail).low < self.on_logit_scale(tail).low
    }

    /// Returns the score of `growth` times as many like clusters, whose true score is `value` and
    /// which came out `luck` standard errors too low. Bad luck also brings fewer of the rarer side.
    pub(crate) fn drawn(self, growth: f64, value: f64, luck: f64) -> Self {
        let variance_at = |value: f64| {
            let ratio = value * (1.0 - value) / (self.value * (1.0 - self.value));
            if ratio.is_finite() { self.variance * ratio / growth } else { 0.0 }
        };
        let value = (value - luck * variance_at(value).sqrt()).clamp(0.0, 1.0);
        let clusters = self.clusters * growth;
        let grown = self.rarer_side.with_rows(growth * self.rarer_side.rows, 0.0);
        let heaviest = grown.heaviest.max(self.heaviest / growth);
        Self {
            value,
            variance: variance_at(value),
            bias: self.bias / growth,
            clusters,
            heaviest: (heaviest * (luck / clusters.sqrt()).exp()).min(1.0),
            ..self
        }
    }

    fn on_logit_scale(self, tail: f64) -> Estimate {
        let Self { value, variance, bias, clusters, .. } = self;
        let spread = value * (1.0 - value);
        if clusters < 1.5 {
            return Estimate { value, low: 0.0, high: 1.0 };
        } else if spread < 1e-12 {
            return Estimate::around(value, 0.0);
        }
        let margin = t_quantile(tail, (clusters - 1.0).max(1.0)) * variance.sqrt();
        let moved = |by: f64| 1.0 / (1.0 + (1.0 - value) / value * (-by / spread).exp());
        Estimate {
            value,
            low: moved(-margin - bias.max(0.0)).min(value),
            high: moved(margin - bias.min(0.0)).max(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Area, Ranking};

    fn auc(is_positive: &[bool], scores: &[f64]) -> Linearised {
        let design = Design::simple(scores.len());
        let mut expansion = Expansion::new(scores.len());
        Ranking::new(is_positive, scores).expand(Area::Roc, design.weights(), &mut expansion);
        expansion.linearised(&design, &Vec::from_iter(design.rows()), design.weights())
    }

    #[test]
    fn the_variance_of_an_auc_is_delongs() {
        // The placement values are 1, 1, 3/4 and 1/2 on each side, whose variance is 11/192.
        let is_positive = [true, true, false, true, false, true, false, false];
        let found = auc(&is_positive, &[8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]);
        assert_eq!(found.value, 13.0 / 16.0);
        assert!((found.variance - 2.0 * 11.0 / 192.0 / 4.0).abs() < 1e-12);
    }

    #[test]
    fn a_perfect_auc_is_as_sure_as_a_perfect_sensitivity() {
        let is_positive = Vec::from_iter((0..1000).map(|row| row < 30));
        let scores = Vec::from_iter((0..1000).map(|row| -f64::from(row)));
        let exact = 1.0 - crate::clopper_pearson(0.0, 30.0, 0.025).high;
        assert!((auc(&is_positive, &scores).bounds(0.025).low - exact).abs() < 1e-9);
    }
}
