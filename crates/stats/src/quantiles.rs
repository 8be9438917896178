//! Quantiles that keep eight digits from one trial to ten billion, and far into the tails.

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::gamma::{gamma_lr, ln_gamma};

use crate::normal_quantile;

/// Beyond this shape the continued fractions lose digits, and the expansions have them all.
const LARGE_SHAPE: f64 = 1e4;

/// Newton's method takes about five steps where it works, and bisection takes over after so many.
const NEWTON_STEPS: usize = 16;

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

/// Returns the number from 0 to `most` at which a rising `excess` with this `slope` is zero.
fn root(guess: f64, most: f64, excess: impl Fn(f64) -> f64, slope: impl Fn(f64) -> f64) -> f64 {
    // Unlike `clamp`, this also replaces a guess that is not a number.
    let mut x = (1e-6 * most).max(guess).min(0.999 * most);
    for _ in 0..NEWTON_STEPS {
        let step = excess(x) / slope(x);
        if step.abs() <= 1e-10 * x.min(most - x) {
            return x - step;
        } else if !step.is_finite() {
            break;
        }
        x = (x - step).clamp(x / 8.0, x.midpoint(most).min(8.0 * x));
    }
    least(most, |x| excess(x) >= 0.0)
}

/// Cornish and Fisher's quantile, in standard deviations from the mean.
fn nearly_normal(probability: f64, skew: f64, kurtosis: f64) -> f64 {
    let z = normal_quantile(probability);
    z + skew * (z * z - 1.0) / 6.0 + kurtosis * (z.powi(3) - 3.0 * z) / 24.0
        - skew * skew * (2.0 * z.powi(3) - 5.0 * z) / 36.0
}

/// Returns the quantile of a gamma distribution with a scale of one.
pub(crate) fn gamma_quantile(probability: f64, shape: f64) -> f64 {
    let nearly = shape + shape.sqrt() * nearly_normal(probability, 2.0 / shape.sqrt(), 6.0 / shape);
    match shape {
        ..=0.0 => 0.0,
        ..=LARGE_SHAPE => {
            let scale = ln_gamma(shape);
            let density = |x: f64| ((shape - 1.0) * x.ln() - x - scale).exp();
            root(nearly, 2.0 * shape + 1e3, |x| gamma_lr(shape, x) - probability, density)
        }
        _ => nearly,
    }
}

pub(crate) fn beta_quantile(probability: f64, a: f64, b: f64) -> f64 {
    let sum = a + b;
    let nearly = || {
        let skew = 2.0 * (b - a) * (sum + 1.0).sqrt() / ((sum + 2.0) * (a * b).sqrt());
        let kurtosis = 6.0 * ((a - b).powi(2) * (sum + 1.0) / (a * b) - (sum + 2.0))
            / ((sum + 2.0) * (sum + 3.0));
        (a + (a * b / (sum + 1.0)).sqrt() * nearly_normal(probability, skew, kurtosis)) / sum
    };
    if a > b {
        1.0 - beta_quantile(1.0 - probability, b, a)
    } else if a <= 0.0 {
        0.0
    } else if a > LARGE_SHAPE {
        nearly()
    } else if b > LARGE_SHAPE * (a + 1.0) {
        -(-gamma_quantile(probability, a) / (b + (a - 1.0) / 2.0)).exp_m1()
    } else {
        let scale = ln_beta(a, b);
        let density = |x: f64| ((a - 1.0) * x.ln() + (b - 1.0) * (-x).ln_1p() - scale).exp();
        root(nearly(), 1.0, |x| beta_reg(a, b, x) - probability, density)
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
    fn newtons_method_agrees_with_bisection() {
        let shapes = [0.01, 0.5, 1.0, 2.5, 30.0, 900.0];
        for (a, b) in shapes.into_iter().flat_map(|a| shapes.map(|b| (a, a + b))) {
            for probability in [0.0, 1e-9, 0.025, 0.5, 0.975, 1.0 - 1e-6] {
                let beta = least(1.0, |x| beta_reg(a, b, x) >= probability);
                let gamma = least(2.0 * a + 1e3, |x| gamma_lr(a, x) >= probability);
                let is_near =
                    |found: f64, exact: f64| (found - exact).abs() <= 1e-8 * exact + 1e-12;
                assert!(is_near(beta_quantile(probability, a, b), beta), "{probability} {a} {b}");
                assert!(is_near(gamma_quantile(probability, a), gamma), "{probability} {a}");
            }
        }
    }

    #[test]
    fn t_matches_scipy() {
        for (freedom, expected) in [(1.0, 12.706204736), (39.0, 2.022690920), (1e6, 1.959966357)] {
            assert!((t_quantile(0.025, freedom) / expected - 1.0).abs() < 1e-8, "{freedom}");
        }
    }
}
