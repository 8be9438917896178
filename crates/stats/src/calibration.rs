//! How far stated probabilities lie from the rates at which they come true.

use crate::Estimate;
use crate::quantiles::t_quantile;
use crate::survey::{Design, Mean, Observation};

/// The bins are equally wide.
pub const BINS: usize = 10;
/// Noise adds next to nothing to the size of a gap of so many standard errors.
const CLEAR_GAP: f64 = 3.0;

/// Each row's stated probability, and whether it came true.
pub struct Calibration {
    chances: Vec<f64>,
    outcomes: Vec<bool>,
}

/// The rows whose probabilities are alike.
pub struct Bin {
    /// Their share of the weight.
    pub share: f64,
    /// The mean of their probabilities.
    pub stated: f64,
    /// The rate at which these came true.
    pub observed: Mean,
    /// The variance of `gap`.
    variance: f64,
}

impl Bin {
    fn gap(&self) -> f64 {
        self.observed.value - self.stated
    }
}

/// The expected calibration error of a sample, with what its interval needs.
#[derive(Clone, Copy)]
pub struct CalibrationError {
    /// Each bin's squared gap is lessened by its variance, so that noise hardly counts.
    debiased: f64,
    /// The usual figure, which noise raises.
    plain: f64,
    /// The most by which noise raises it on average.
    noise: f64,
    variance: f64,
    clusters: f64,
    heaviest: f64,
}

impl Calibration {
    /// A row whose probability is not a number counts as sure and wrong.
    pub fn new(mut chances: Vec<f64>, outcomes: Vec<bool>) -> Self {
        for (chance, &outcome) in chances.iter_mut().zip(&outcomes) {
            *chance = if chance.is_nan() { f64::from(!outcome) } else { chance.clamp(0.0, 1.0) };
        }
        Self { chances, outcomes }
    }

    /// A bin holds its upper edge, as in scikit-learn's `calibration_curve`.
    fn bin(&self, row: usize) -> usize {
        ((self.chances[row] * BINS as f64 - 1e-9) as usize).min(BINS - 1)
    }

    fn residual(&self, row: usize) -> f64 {
        f64::from(self.outcomes[row]) - self.chances[row]
    }

    /// Returns the mean distance of the rows' probabilities from their outcomes.
    pub fn mean_distance(&self, weights: &[f64], rows: &[usize]) -> f64 {
        let total: f64 = rows.iter().map(|&row| weights[row]).sum();
        rows.iter().map(|&row| weights[row] * self.residual(row).abs()).sum::<f64>() / total
    }

    /// Returns the bins from the lowest up, with `None` for an empty one.
    pub fn bins(&self, design: &Design, weights: &[f64], rows: &[usize]) -> Vec<Option<Bin>> {
        let mut members = vec![Vec::new(); BINS];
        rows.iter().for_each(|&row| members[self.bin(row)].push(row));
        let total: f64 = rows.iter().map(|&row| weights[row]).sum();
        let bin = |rows: &Vec<usize>| {
            let mean = |outcome: &dyn Fn(usize) -> f64| {
                let observe = |&row: &usize| Observation::new(row, weights[row], outcome(row));
                design.mean_of(rows.iter().map(observe))
            };
            let observed = mean(&|row| f64::from(self.outcomes[row]))?;
            let gap = mean(&|row| self.residual(row))?;
            let sum = |term: &dyn Fn(usize) -> f64| rows.iter().map(|&row| term(row)).sum::<f64>();
            let weight = sum(&|row| weights[row]);
            // A few rows may happen to agree. They vary at least as their probabilities say.
            let stated_variance =
                sum(&|row| weights[row].powi(2) * self.chances[row] * (1.0 - self.chances[row]));
            Some(Bin {
                share: weight / total,
                stated: observed.value - gap.value,
                observed,
                variance: gap.variance.max(stated_variance / weight.powi(2)),
            })
        };
        members.iter().map(bin).collect()
    }

    /// Returns `None` if the rows weigh nothing.
    pub fn error(
        &self,
        design: &Design,
        weights: &[f64],
        rows: &[usize],
    ) -> Option<CalibrationError> {
        let bins = self.bins(design, weights, rows);
        let signed = |&row: &usize| {
            let sign = bins[self.bin(row)].as_ref().map_or(0.0, |bin| bin.gap().signum());
            Observation::new(row, weights[row], sign * self.residual(row))
        };
        let plain = design.mean_of(rows.iter().map(signed))?;
        let mean = |term: fn(&Bin) -> f64| -> f64 {
            bins.iter().flatten().map(|bin| bin.share * term(bin)).sum()
        };
        Some(CalibrationError {
            debiased: mean(|bin| (bin.gap().powi(2) - bin.variance).max(0.0).sqrt()),
            plain: plain.value,
            noise: mean(|bin| match bin.gap().abs() < CLEAR_GAP * bin.variance.sqrt() {
                true => (std::f64::consts::FRAC_2_PI * bin.variance).sqrt(),
                false => 0.0,
            }),
            variance: plain.variance.max(mean(|bin| bin.share * bin.variance)),
            clusters: plain.kish(),
            heaviest: plain.heaviest,
        })
    }
}

impl CalibrationError {
    pub fn value(self) -> f64 {
        self.debiased
    }

    /// The plain figure errs upwards, so the upper end starts from it. That end also allows for a
    /// share of the clusters, too small to show in a sample, that is sure and wrong.
    pub fn bounds(self, tail: f64) -> Estimate {
        let Self { debiased: value, plain, noise, variance, clusters, heaviest } = self;
        if clusters < 1.5 {
            return Estimate { value, low: 0.0, high: 1.0 };
        }
        let margin = t_quantile(tail, (clusters - 1.0).max(1.0)) * variance.sqrt();
        let unseen = (1.0 - tail.powf(heaviest)) * (1.0 - plain);
        Estimate {
            value,
            low: (plain - noise - margin).clamp(0.0, value),
            high: (plain + margin.hypot(unseen)).clamp(value, 1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_is_taken_from_each_bins_gap() {
        // Of 100 rows at 0.9, 60 come true. Of 100 at 0.2, 22 do, which is within the noise.
        let chances = [[0.9; 100], [0.2; 100]].concat();
        let outcomes = Vec::from_iter((0..200).map(|row| row < 60 || row >= 178));
        let design = Design::simple(200);
        let rows = Vec::from_iter(design.rows());
        let found = Calibration::new(chances, outcomes).error(&design, design.weights(), &rows);
        let CalibrationError { plain, debiased, .. } = found.unwrap();
        assert!((plain - 0.16).abs() < 1e-12);
        assert!((debiased - (0.09_f64 - 0.0024).sqrt() / 2.0).abs() < 1e-4);
    }
}
