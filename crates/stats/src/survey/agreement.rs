//! Bland and Altman's limits of agreement between two measurements of the same things.

use super::{AmountKind, Amounts, Design};
use crate::Estimate;

/// Of normal differences, 95% lie within this many standard deviations of their mean.
const DEVIATIONS: f64 = 1.96;

impl Design {
    /// Returns the lower and the upper limit for these `differences`, with `tail` beyond each end
    /// of their intervals. Those combine the intervals of the mean and the standard deviation, as
    /// Zou (2013) does, and allow for their correlation where the differences are skewed.
    pub fn limits_of_agreement(
        &self,
        differences: &[f64],
        unit: f64,
        tail: f64,
    ) -> Option<[Estimate; 2]> {
        let mean = |amount: &dyn Fn(usize) -> f64| self.mean(self.rows(), amount);
        let bias = mean(&|row| differences[row])?;
        let square = |row: usize| (differences[row] - bias.value).powi(2);
        let squares = mean(&square).filter(|squares| squares.clusters >= 2.0)?;
        let together = mean(&|row| differences[row] + square(row))?.variance;
        let spread = 2.0 * (bias.variance * squares.variance).sqrt();
        let correlation = match spread > 0.0 {
            true => ((together - bias.variance - squares.variance) / spread).clamp(-1.0, 1.0),
            false => 0.0,
        };
        // This is Bessel's correction for rows of any weight.
        let rows = crate::effective_size(self.weights().iter().copied());
        let reach = squares
            .of_amounts(Amounts { kind: AmountKind::Squares, unit: unit * unit })
            .bounds(tail)
            .map(|square| DEVIATIONS * (square * rows / (rows - 1.0)).sqrt());
        let bias = bias.of_amounts(Amounts { kind: AmountKind::Signed, unit }).bounds(tail);
        // A correlation that would narrow an interval is itself too unsure to go by.
        let limit = |side: f64| {
            bias.minus_correlated(reach.map(|end| -side * end), (-side * correlation).min(0.0))
        };
        Some([limit(-1.0), limit(1.0)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_the_mean_and_196_standard_deviations() {
        let differences = [-2.0, 0.5, 1.0, 3.0, -1.0, 4.5];
        let [lower, upper] =
            Design::simple(6).limits_of_agreement(&differences, 0.5, 0.025).unwrap();
        // NumPy: d.mean() + np.array([-1.96, 1.96]) * d.std(ddof=1)
        assert!((lower.value + 3.760823).abs() < 1e-5, "{lower:?}");
        assert!((upper.value - 5.760823).abs() < 1e-5, "{upper:?}");
    }
}
