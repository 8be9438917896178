//! Bounds on the mean of amounts that have no ceiling, such as errors in years or false detections.
//!
//! No sample can bound such a mean outright, as it may lack a value of any size. These bounds allow
//! for one more cluster beyond the most extreme one, and the further beyond it the more skewed the
//! sample is. With one amount of 0 or 1 for each row, that is Fay and Feuer's allowance.

use super::Mean;
use crate::quantiles::{gamma_quantile, t_quantile};
use crate::{Estimate, normal_quantile};

/// The unseen cluster lies further out than the most extreme one by this factor on the skewness of
/// the mean. Both are the least whole numbers that cover lognormal errors at 30 rows.
const REACH: f64 = 2.0;
const REACH_OF_SQUARES: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amounts {
    pub kind: AmountKind,
    /// The least size that an amount other than zero has. It gives a sample of zeros its bound.
    pub unit: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AmountKind {
    /// They are never below zero.
    Sizes,
    /// They are the squares of sizes, and so have a far heavier tail.
    Squares,
    Signed,
}

impl Amounts {
    pub(super) fn bounds(self, mean: Mean, tail: f64) -> Estimate {
        let (value, is_signed) = (mean.value, self.kind == AmountKind::Signed);
        let least = if is_signed { f64::NEG_INFINITY } else { 0.0 };
        if mean.clusters < 2.0 || self.unit.is_infinite() {
            return Estimate { value, low: least, high: f64::INFINITY };
        }
        // Clusters of uneven weight say less about the variance than their number suggests.
        let freedom = mean.freedom.min(mean.kish() - 1.0).max(1.0);
        let z = normal_quantile(1.0 - tail);
        let variance = mean.variance * (t_quantile(tail, freedom) / z).powi(2);
        let smallest = mean.heaviest * self.unit;
        let rise = (self.reach(mean.skewness) * mean.extremes[1]).max(smallest);
        let margin = |shift: f64| shift + z * (variance + shift * shift).sqrt();
        if is_signed {
            let fall = (self.reach(-mean.skewness) * -mean.extremes[0]).max(smallest);
            return Estimate { value, low: value - margin(fall), high: value + margin(rise) };
        }
        let gamma = |probability: f64, shift: f64| {
            let (centre, spread) = (value + shift, variance + shift * shift);
            match centre > 0.0 && spread > 0.0 {
                true => gamma_quantile(probability, centre * centre / spread) * spread / centre,
                false => centre.max(0.0),
            }
        };
        Estimate {
            value,
            low: gamma(tail, mean.extremes[0].min(-mean.heaviest * value)).min(value),
            // With very few clusters, the gamma's mass gathers at zero.
            high: gamma(1.0 - tail, rise).max(value + margin(rise)),
        }
    }

    fn reach(self, skewness: f64) -> f64 {
        match self.kind {
            AmountKind::Squares => (1.0 + REACH_OF_SQUARES * skewness.max(0.0)).powi(2),
            _ => 1.0 + REACH * skewness.max(0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::survey::Design;

    fn bounds(kind: AmountKind, amounts: &[f64]) -> Estimate {
        let design = Design::simple(amounts.len());
        let mean = design.mean(design.rows(), |row| amounts[row]).unwrap();
        mean.of_amounts(Amounts { kind, unit: 1.0 }).bounds(0.025)
    }

    #[test]
    fn no_event_has_the_exact_bound_of_a_poisson_rate() {
        // SciPy: chi2.ppf(0.975, 2) / 2 / 200
        let Estimate { low, high, .. } = bounds(AmountKind::Sizes, &[0.0; 200]);
        assert!(low == 0.0 && (high - 0.018444397).abs() < 1e-8, "{high}");
    }

    #[test]
    fn a_large_symmetric_sample_has_nearly_students_interval() {
        let amounts = Vec::from_iter((0..10_000).map(|row| f64::from(row % 11 - 5)));
        let Estimate { low, high, .. } = bounds(AmountKind::Signed, &amounts);
        // SciPy: t.interval(0.95, 9999, amounts.mean(), sem(amounts)) is -0.0625 to 0.0615.
        assert!((low + 0.0625).abs() < 1e-3 && (high - 0.0615).abs() < 1e-3, "{low} {high}");
    }

    #[test]
    fn one_row_bounds_nothing() {
        assert_eq!(bounds(AmountKind::Sizes, &[3.0]).high, f64::INFINITY);
    }
}
