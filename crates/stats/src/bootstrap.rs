//! Bounds from a score's values on resampled clusters.

use crate::detection::Sparsity;
use crate::quantiles::t_quantile;
use crate::{Estimate, clopper_pearson};

/// A score from 0 to 1, or a difference of two, with its spread over bootstrap rounds.
#[derive(Clone, Copy)]
pub struct Resampled {
    pub value: f64,
    pub variance: f64,
    /// The rounds' mean less the value.
    bias: f64,
    clusters: f64,
    /// For a mean over classes.
    sparsity: Option<Sparsity>,
    /// How much higher the score may be for a reason other than sampling.
    headroom: f64,
}

impl Resampled {
    pub fn new(value: f64, rounds: impl IntoIterator<Item = f64>, clusters: usize) -> Self {
        let offsets: Vec<f64> = rounds.into_iter().map(|round| round - value).collect();
        let (count, clusters) = (offsets.len().max(1) as f64, clusters as f64);
        let bias = offsets.iter().sum::<f64>() / count;
        let variance = offsets.iter().map(|offset| (offset - bias).powi(2)).sum::<f64>() / count;
        let variance = variance * clusters / (clusters - 1.0).max(1.0);
        Self { value, variance, bias, clusters, sparsity: None, headroom: 0.0 }
    }

    /// As a mean over classes, whose bounds allow for what its rare classes hide from a bootstrap.
    pub fn with_sparsity(self, sparsity: Sparsity) -> Self {
        Self { sparsity: Some(sparsity), ..self }
    }

    /// Lets the bounds of a mean over classes allow any score for at least so many further classes.
    pub fn with_absent_classes(self, absent: usize) -> Self {
        Self { sparsity: self.sparsity.map(|sparsity| sparsity.with_unseen(absent)), ..self }
    }

    /// Marks it as resting on so few of the clusters, as the score of one class does.
    pub fn among(self, clusters: usize) -> Self {
        Self { clusters: clusters as f64, ..self }
    }

    /// Raises the upper bound, for a score that its input may understate by this much.
    pub fn with_headroom(self, headroom: f64) -> Self {
        Self { headroom: headroom.max(0.0), ..self }
    }

    /// The interval to show for a score from 0 to 1. From 30 similar clusters on it is the
    /// bootstrap's, without the guard that `bounds` keeps for a verdict.
    pub fn interval(self, tail: f64) -> Estimate {
        let sparsity = self.sparsity.map(Sparsity::for_display);
        Self { sparsity, ..self }.bounds(tail, [0.0, 1.0])
    }

    /// For a small loss that a few errors make up. With fewer of them its variance falls too, so each
    /// end also reaches Korn and Graubard's.
    pub fn interval_of_loss(self, tail: f64) -> Estimate {
        let (usual, trials) =
            (self.interval(tail), self.value * (1.0 - self.value) / self.variance);
        if !(trials.is_finite() && trials > 0.0) {
            return usual;
        }
        let Estimate { low, high, .. } = clopper_pearson(self.value * trials, trials, tail);
        Estimate {
            low: usual.low.min(low),
            high: usual.high.max(high - self.bias.min(0.0)),
            ..usual
        }
    }

    /// Returns the interval with `tail` beyond each end, and within the score's range.
    pub fn bounds(self, tail: f64, [least, most]: [f64; 2]) -> Estimate {
        let bounds = match self.sparsity.filter(|_| self.clusters >= 2.0) {
            Some(sparsity) => sparsity.bounds(self.value, self.variance, tail),
            None => self.student(tail, [least, most]),
        };
        Estimate {
            low: bounds.low.max(least),
            high: (bounds.high + self.headroom).min(most),
            ..bounds
        }
    }

    /// Student's bounds, stretched by the bias: small samples flatter an average precision. Even
    /// when all rounds agree, a share of the clusters that no draw would show could be at `range`'s ends.
    fn student(self, tail: f64, [least, most]: [f64; 2]) -> Estimate {
        let Self { value, bias, clusters, .. } = self;
        let margin = match clusters {
            ..2.0 => f64::INFINITY,
            _ => t_quantile(tail, clusters - 1.0) * self.variance.sqrt(),
        };
        let unseen = 1.0 - tail.powf(1.0 / clusters);
        let reach = |room: f64| if room.is_finite() { unseen * room } else { 0.0 };
        Estimate {
            value,
            low: value - (margin + bias.max(0.0)).max(reach(value - least)),
            high: value + (margin - bias.min(0.0)).max(reach(most - value)),
        }
    }
}
