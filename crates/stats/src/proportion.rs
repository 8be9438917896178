//! Intervals for a share of trials.

use crate::{Confidence, Estimate};

/// Wilson's interval for a `rate` seen in `trials` independent trials, which may be fractional.
pub fn wilson(rate: f64, trials: f64, confidence: Confidence) -> Estimate {
    let z = confidence.z();
    let pull = z * z / trials;
    let centre = (rate + pull / 2.0) / (1.0 + pull);
    let half = z * (rate * (1.0 - rate) / trials + pull / (4.0 * trials)).sqrt() / (1.0 + pull);
    Estimate {
        value: rate,
        low: (centre - half).clamp(0.0, rate),
        high: (centre + half).clamp(rate, 1.0),
    }
}

/// Kish's number of independent trials that units of these weights are worth.
pub fn effective_size(weights: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, squares) = weights.into_iter().fold((0.0, 0.0), |(s, q), w| (s + w, q + w * w));
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_matches_scipy() {
        // scipy.stats.binomtest(k, n).proportion_ci(level, method="wilson")
        for (hits, trials, level, low, high) in [
            (0.0, 20.0, 0.95, 0.0, 0.161125),
            (81.0, 263.0, 0.95, 0.255289, 0.366210),
            (10.0, 10.0, 0.99, 0.601146, 1.0),
        ] {
            let estimate = wilson(hits / trials, trials, Confidence(level));
            assert!((estimate.low - low).abs() < 1e-6, "{estimate:?}");
            assert!((estimate.high - high).abs() < 1e-6, "{estimate:?}");
        }
    }

    #[test]
    fn uneven_weights_are_worth_fewer_trials() {
        assert_eq!(effective_size([3.0; 5]), 5.0);
        assert_eq!(effective_size([3.0, 1.0]), 1.6);
        assert_eq!(effective_size([]), 0.0);
    }
}
