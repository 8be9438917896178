//! What a sample that was not drawn at random can hide: Meng's identity, and the odds factor Γ.
//!
//! At a given Γ, one image may be up to Γ times as likely to have been collected as another.

use crate::quantiles::least;

fn odds(rate: f64) -> f64 {
    rate / (1.0 - rate)
}

/// The Γ that turns the `seen` error rate into the `true` one.
pub fn implied_gamma(seen: f64, truth: f64) -> f64 {
    odds(truth) / odds(seen)
}

/// The true error rate if right answers were `gamma` times as likely to be collected as errors.
pub fn under_gamma(seen: f64, gamma: f64) -> f64 {
    gamma * seen / (gamma * seen + 1.0 - seen)
}

/// Graded losses with their weights, for the same questions.
pub struct Losses {
    /// The running totals of weight and of weighted loss, from the largest loss down.
    running: Vec<[f64; 2]>,
}

impl Losses {
    pub fn new(mut weighted: Vec<(f64, f64)>) -> Self {
        weighted.sort_by(|a, b| b.1.total_cmp(&a.1));
        let add = |sum: &mut [f64; 2], (weight, loss): (f64, f64)| {
            *sum = [sum[0] + weight, sum[1] + weight * loss];
            Some(*sum)
        };
        Self { running: weighted.into_iter().scan([0.0; 2], add).collect() }
    }

    /// The worst mean, which multiplies the weights of all losses above some cut by `gamma`.
    pub fn under_gamma(&self, gamma: f64) -> f64 {
        let [weight, loss] = self.running.last().copied().unwrap_or_default();
        let at_cut =
            |top: &[f64; 2]| (loss + (gamma - 1.0) * top[1]) / (weight + (gamma - 1.0) * top[0]);
        self.running.iter().map(at_cut).fold(0.0, f64::max)
    }

    /// The Γ at which the worst mean reaches `limit`, from 1 up to a million.
    pub fn tipping_gamma(&self, limit: f64) -> f64 {
        least(1e6, |gamma| gamma >= 1.0 && self.under_gamma(gamma) >= limit)
    }
}

/// A sample's error rate beside the truth.
#[derive(Clone, Copy)]
pub struct Bias {
    pub seen: f64,
    pub truth: f64,
}

impl Bias {
    /// Meng's correlation between being sampled and being an error, at a sampled `share`.
    pub fn data_defect(self, share: f64) -> f64 {
        (self.seen - self.truth) / (self.truth * (1.0 - self.truth) / odds(share)).sqrt()
    }

    pub fn squared_error(self) -> f64 {
        (self.seen - self.truth).powi(2)
    }

    /// The size of the random sample that errs as much.
    pub fn equivalent_size(self) -> f64 {
        self.truth * (1.0 - self.truth) / self.squared_error()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bradleys_survey_matches_the_published_figures() {
        let bias = Bias { seen: 0.645341428, truth: 0.488303930729557 };
        assert!((bias.equivalent_size() - 10.13200908736683).abs() < 1e-7);
        assert!((bias.data_defect(227358.0 / 255200373.0) - 0.009381239534306321).abs() < 1e-10);
    }

    #[test]
    fn losses_of_zero_and_one_follow_the_odds() {
        let losses = Losses::new(vec![(9.0, 0.0), (1.0, 1.0)]);
        assert!((losses.under_gamma(3.0) - 0.25).abs() < 1e-12);
        assert!((under_gamma(0.1, 3.0) - 0.25).abs() < 1e-12);
        assert!((losses.tipping_gamma(0.25) - 3.0).abs() < 1e-9);
        assert!((implied_gamma(0.1, 0.25) - 3.0).abs() < 1e-12);
    }
}
