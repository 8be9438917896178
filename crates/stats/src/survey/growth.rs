//! How much larger a sample must be for its upper bound to meet a limit.
//!
//! A size at which the present estimate would just pass is enough only half of the time. These
//! allow for the luck of the next draw, and for some luck in this one.

use super::Mean;
use crate::{Estimate, normal_quantile};

/// The chance that a test of the advised size passes.
pub const POWER: f64 = 0.8;
/// The true rate is taken to lie this far along the way from the estimate to the limit.
const ALLOWANCE: f64 = 0.2;
/// The chance that further clusters hold a heavier one than is allowed for.
const HEAVIER_CHANCE: f64 = 0.1;
const MOST_STEPS: f64 = 1e18;

/// Returns the score that a larger sample is sized for, which allows for some luck in the `estimate`.
pub fn assumed_rate(estimate: f64, limit: f64) -> f64 {
    estimate + ALLOWANCE * (limit - estimate)
}

/// The factor by which a sample must grow, given its one-sided `bounds` with `tail` beyond each, if
/// their margin shrinks with the root of its size. `None` unless the estimate is below the limit.
pub fn growth_needed(bounds: Estimate, limit: f64, tail: f64) -> Option<f64> {
    let margin =
        (bounds.high - bounds.value) * (1.0 + normal_quantile(POWER) / normal_quantile(1.0 - tail));
    (bounds.value < limit).then(|| (margin / ((1.0 - ALLOWANCE) * (limit - bounds.value))).powi(2))
}

impl Mean {
    /// The further rows, in whole clusters like these, with which `upper_bound` is likely to come
    /// down to `limit`. A sample without a failure is taken to stay so. `None` unless the estimate
    /// is below the limit, as no number of rows is then likely to be enough.
    pub fn more_needed(self, limit: f64, upper_bound: impl Fn(Self) -> f64) -> Option<f64> {
        (self.value < limit).then_some(())?;
        let rate = if self.value > 0.0 { assumed_rate(self.value, limit.min(1.0)) } else { 0.0 };
        let passes = |clusters: f64| {
            let luck = normal_quantile(POWER) * self.grown(clusters, rate).variance.sqrt();
            upper_bound(self.grown(clusters, (rate + luck).min(1.0))) <= limit * (1.0 + 1e-12)
        };
        Some((least_whole(passes)? * self.rows / self.clusters).ceil())
    }

    /// Returns a sample of like clusters that has about so many `rows`, and another mean.
    pub(crate) fn with_rows(self, rows: f64, value: f64) -> Self {
        self.grown((rows / self.rows * self.clusters).max(1.0) - self.clusters, value)
    }

    /// With `more` clusters and another mean, at the same design effect.
    fn grown(self, more: f64, value: f64) -> Self {
        let growth = 1.0 + more / self.clusters;
        let ratio = |new: f64, old: f64| if old > 0.0 { new / old } else { 1.0 };
        let spread = match self.amounts {
            Some(_) => ratio(value, self.value).powi(2),
            None => ratio(value * (1.0 - value), self.value * (1.0 - self.value)),
        };
        Self {
            value,
            variance: self.variance * spread / growth,
            rows: self.rows / self.clusters * (self.clusters + more),
            clusters: self.clusters + more,
            heaviest: self.heaviest_with(more) / growth,
            freedom: self.freedom + more,
            weight_squares: self.weight_squares / growth,
            outcome_squares: self.outcome_squares * ratio(value, self.value) / growth,
            rarer_kind: self.rarer_kind * growth,
            strata: None,
            // The largest of more amounts is larger, as in a tail of the fourth power.
            extremes: self.extremes.map(|extreme| extreme * growth.powf(-0.75)),
            skewness: self.skewness / growth.sqrt(),
            ..self
        }
    }

    /// The heaviest cluster to fear among `more` new ones, as a share of the present total. Where
    /// sizes vary, a larger sample holds larger clusters, unless several already share the top size.
    fn heaviest_with(self, more: f64) -> f64 {
        if self.is_simple || self.tied_heaviest > 1.0 || more < 1.0 {
            return self.heaviest;
        }
        // A lognormal overstates the tail of bounded sizes, and a power of the growth that of
        // sizes with one outlier. So the lesser is taken.
        let [centre, square] = self.log_shares.map(|sum| sum / self.clusters);
        let deviations = -normal_quantile(HEAVIER_CHANCE / more);
        let lognormal = (centre + deviations * (square - centre * centre).max(0.0).sqrt()).exp();
        let variation = (self.clusters * self.weight_squares - 1.0).max(0.0).sqrt();
        let power = (1.0 + more / self.clusters).min(100.0).powf((0.6 * variation).min(0.75));
        lognormal.clamp(self.heaviest, self.heaviest * power)
    }
}

/// The least whole number from 1 at which `holds` is true, given that it stays true above.
fn least_whole(holds: impl Fn(f64) -> bool) -> Option<f64> {
    let powers = std::iter::successors(Some(1.0), |power| Some(4.0 * power));
    let enough = powers.take_while(|&power| power <= MOST_STEPS).find(|&power| holds(power))?;
    let (mut low, mut high) = ((enough / 4.0) as u64, enough as u64);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *if holds(middle as f64) { &mut high } else { &mut low } = middle;
    }
    Some(high as f64)
}
