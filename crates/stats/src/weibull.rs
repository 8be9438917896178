//! A Weibull fit to lives that are only known to lie between two levels.

use crate::{Confidence, Estimate};

const MOST_STEPS: usize = 200;

/// The share `exp(-(level / scale)^shape)` survives a level.
#[derive(Clone, Copy, Debug)]
pub struct Weibull {
    /// `shape ln(scale)` and the shape, in which the likelihood is concave.
    point: [f64; 2],
    covariance: [[f64; 2]; 2],
    pub log_likelihood: f64,
}

impl Weibull {
    /// Each life runs from a level it survived, or 0, to one where it had failed, or infinity.
    /// `None` where they do not pin both parameters down.
    pub fn fit(lives: &[[f64; 2]]) -> Option<Self> {
        let latest_start = lives.iter().map(|life| life[0]).fold(0.0, f64::max);
        lives.iter().any(|life| life[1] < latest_start).then_some(())?;
        let mut point = [latest_start.ln(), 1.0];
        for _ in 0..MOST_STEPS {
            let (log_likelihood, slope, [[a, b], [_, d]]) = likelihood(lives, point);
            let covariance = [[-d, b], [b, -a]].map(|row| row.map(|entry| entry / (a * d - b * b)));
            let step = covariance.map(|row| row[0] * slope[0] + row[1] * slope[1]);
            if step[0].abs() + step[1].abs() < 1e-8 {
                return (covariance[1][1] > 0.0).then_some(Self {
                    point,
                    covariance,
                    log_likelihood,
                });
            }
            point = (0..40)
                .map(|halvings| [0, 1].map(|i| point[i] + step[i] / 2f64.powi(halvings)))
                .find(|&next| {
                    next[1] > 0.0 && likelihood(lives, next).0 >= log_likelihood - 1e-8
                })?;
        }
        None
    }

    pub fn shape(self, confidence: Confidence) -> Estimate {
        self.on_log_scale(self.point[1].ln(), [0.0, self.point[1].recip()], confidence)
    }

    pub fn scale(self, confidence: Confidence) -> Estimate {
        self.level_at(1.0 - (-1f64).exp(), confidence)
    }

    /// The level by which this share has failed.
    pub fn level_at(self, share: f64, confidence: Confidence) -> Estimate {
        let [offset, shape] = self.point;
        let logarithm = ((-(1.0 - share).ln()).ln() + offset) / shape;
        self.on_log_scale(logarithm, [1.0 / shape, -logarithm / shape], confidence)
    }

    pub fn survival(self, level: f64) -> f64 {
        (-(self.point[1] * level.ln() - self.point[0]).exp()).exp()
    }

    fn on_log_scale(self, value: f64, [x, y]: [f64; 2], confidence: Confidence) -> Estimate {
        let [[a, b], [_, d]] = self.covariance;
        let margin = confidence.z() * (a * x * x + 2.0 * b * x * y + d * y * y).sqrt();
        Estimate::around(value, margin).map(f64::exp)
    }
}

/// Returns the log likelihood, with its first and second derivatives.
fn likelihood(lives: &[[f64; 2]], [offset, shape]: [f64; 2]) -> (f64, [f64; 2], [[f64; 2]; 2]) {
    let survival = |level: f64| {
        let hazard = (shape * level.ln() - offset).exp();
        let value = (-hazard).exp();
        match hazard {
            0.0 | f64::INFINITY => (value, 0.0, 0.0, [0.0; 2]),
            _ => (value, -hazard * value, (hazard - 1.0) * hazard * value, [-1.0, level.ln()]),
        }
    };
    let (mut total, mut slope, mut bend) = (0.0, [0.0; 2], [[0.0; 2]; 2]);
    for life in lives {
        let [(from, first, second, x), (to, other_first, other_second, y)] = life.map(survival);
        let gradient = [0, 1].map(|i| (first * x[i] - other_first * y[i]) / (from - to));
        total += (from - to).ln();
        for i in 0..2 {
            slope[i] += gradient[i];
            for j in 0..2 {
                bend[i][j] += (second * x[i] * x[j] - other_second * y[i] * y[j]) / (from - to)
                    - gradient[i] * gradient[j];
            }
        }
    }
    (total, slope, bend)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_inspections_give_the_curve_through_both() {
        let lives = [vec![[0.0, 1.0]; 10], vec![[1.0, 4.0]; 40], vec![[4.0, f64::INFINITY]; 50]];
        let fit = Weibull::fit(&lives.concat()).unwrap();
        assert!((fit.survival(1.0) - 0.9).abs() < 1e-8 && (fit.survival(4.0) - 0.5).abs() < 1e-8);
        assert!((fit.level_at(0.1, Confidence::default()).value - 1.0).abs() < 1e-7);
    }

    #[test]
    fn lives_that_one_level_could_end_have_no_fit() {
        assert!(Weibull::fit(&[[4.0, f64::INFINITY]; 9]).is_none());
        assert!(Weibull::fit(&[[1.0, 2.0], [2.0, 4.0], [1.0, 2.0]]).is_none());
    }
}
