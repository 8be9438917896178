//! Quantiles that keep eight digits from one trial to ten billion, and far into the tails.

use statrs::function::beta::beta_reg;
use statrs::function::gamma::gamma_lr;

use crate::normal_quantile;

/// Beyond this shape the continued fractions lose digits, and the expansions have them all.
const LARGE_SHAPE: f64 = 1e4;

/// The least number from 0 to `most` at which `holds` is true, given that it stays true above.
pub fn least(most: f64, holds: impl Fn(f64) -> bool) -> f64 {
    // Positive floats are ordered as their bits are, so this is as exact near zero as elsewhere.
    let (mut low, mut high) = (0, most.to_bits());
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *if holds(f64::from_bits(middle)) { &mut high } else { &mut low } = middle;
    }
    f64::from_bits(high)
}

/// Cornish and Fisher's quantile, in standard deviations from the mean.
fn nearly_normal(probability: f64, skew: f64, kurtosis: f64) -> f64 {
    let z = normal_quantile(probability);
    z + skew * (z * z - 1.0) / 6.0 + kurtosis * (z.powi(3) - 3.0 * z) / 24.0
        - skew * skew * (2.0 * z.powi(3) - 5.0 * z) / 36.0
}

/// Returns the quantile of a gamma distribution with a scale of one.
pub(crate) fn gamma_quantile(probability: f64, shape: f64) -> f64 {
    match shape {
        ..=0.0 => 0.0,
        ..=LARGE_SHAPE => least(2.0 * shape + 1e3, |x| gamma_lr(shape, x) >= probability),
        _ => shape + shape.sqrt() * nearly_normal(probability, 2.0 / shape.sqrt(), 6.0 / shape),
    }
}

pub(crate) fn beta_quantile(probability: f64, a: f64, b: f64) -> f64 {
    let sum = a + b;
    if a > b {
        1.0 - beta_quantile(1.0 - probability, b, a)
    } else if a <= 0.0 {
        0.0
    } else if a > LARGE_SHAPE {
        let skew = 2.0 * (b - a) * (sum + 1.0).sqrt() / ((sum + 2.0) * (a * b).sqrt());
        let kurtosis = 6.0 * ((a - b).powi(2) * (sum + 1.0) / (a * b) - (sum + 2.0))
            / ((sum + 2.0) * (sum + 3.0));
        (a + (a * b / (sum + 1.0)).sqrt() * nearly_normal(probability, skew, kurtosis)) / sum
    } else if b > LARGE_SHAPE * (a + 1.0) {
        -(-gamma_quantile(probability, a) / (b + (a - 1.0) / 2.0)).exp_m1()
    } else {
        least(1.0, |x| beta_reg(a, b, x) >= probability)
    }
}

/// Student's t with `tail` above it.
pub(crate) fn t_quantile(tail: f64, freedom: f64) -> f64 {
    let share = beta_quantile(1.0 - 2.0 * tail, 0.5, freedom / 2.0);
    (freedom * share / (1.0 - share)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_matches_scipy() {
        for (freedom, expected) in [(1.0, 12.706204736), (39.0, 2.022690920), (1e6, 1.959966357)] {
            assert!((t_quantile(0.025, freedom) / expected - 1.0).abs() < 1e-8, "{freedom}");
        }
    }
}
