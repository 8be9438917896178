//! Bounds from a score's values on resampled clusters.

use crate::Estimate;
use crate::quantiles::t_quantile;

/// A score from 0 to 1, or a difference of two, with its spread over bootstrap rounds.
#[derive(Clone, Copy)]
pub struct Resampled {
    pub value: f64,
    pub variance: f64,
    /// The rounds' mean less the value.
    bias: f64,
    clusters: f64,
}

impl Resampled {
    pub fn new(value: f64, rounds: impl IntoIterator<Item = f64>, clusters: usize) -> Self {
        let offsets: Vec<f64> = rounds.into_iter().map(|round| round - value).collect();
        let (count, clusters) = (offsets.len().max(1) as f64, clusters as f64);
        let bias = offsets.iter().sum::<f64>() / count;
        let variance = offsets.iter().map(|offset| (offset - bias).powi(2)).sum::<f64>() / count;
        Self { value, variance: variance * clusters / (clusters - 1.0).max(1.0), bias, clusters }
    }

    /// Student's bounds, stretched by the bias: small samples flatter an average precision. Even
    /// when all rounds agree, a share of the clusters that no draw would show could be at `range`'s ends.
    pub fn bounds(self, tail: f64, [least, most]: [f64; 2]) -> Estimate {
        let Self { value, bias, clusters, .. } = self;
        let margin = match clusters {
            ..2.0 => f64::INFINITY,
            _ => t_quantile(tail, clusters - 1.0) * self.variance.sqrt(),
        };
        let unseen = 1.0 - tail.powf(1.0 / clusters);
        Estimate {
            value,
            low: (value - (margin + bias.max(0.0)).max(unseen * (value - least))).max(least),
            high: (value + (margin - bias.min(0.0)).max(unseen * (most - value))).min(most),
        }
    }
}
