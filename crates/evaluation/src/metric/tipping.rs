//! How much hidden bias carries a score from its bound to its limit.

use stats::selection::{Losses, implied_gamma};

use super::{Metric, only};

/// The bound and the limit are distances from the best score.
#[derive(Clone, Copy)]
pub struct Tipping<'a> {
    pub weights: &'a [f64],
    /// The images that the score is about.
    pub rows: &'a [usize],
    pub bound: f64,
    pub limit: f64,
    /// It is 1 where a higher score is worse, and -1 otherwise.
    pub sign: f64,
}

impl Tipping<'_> {
    /// The worst case for a rate multiplies its odds by Γ.
    pub fn of_rate(self) -> f64 {
        match self.limit >= 1.0 {
            true => self.limit / self.bound,
            false => implied_gamma(self.bound.min(1.0), self.limit),
        }
    }

    /// The worst case for a mean multiplies by Γ the weights of the images that harm it most.
    /// A score that misses its limit already gets a Γ below 1.
    pub fn of_mean(self, metric: &(impl Metric + ?Sized)) -> f64 {
        let weights = only(self.weights, self.rows);
        let Some(derivatives) = metric.derivatives(&weights).filter(|_| self.bound <= self.limit)
        else {
            return self.limit.abs() / (self.limit.abs() + (self.bound - self.limit).max(0.0));
        };
        let weights = self.rows.iter().map(|&row| weights[row]);
        let total: f64 = weights.clone().sum();
        let harms = self.rows.iter().map(|&row| self.sign * total * derivatives[row]);
        let least = harms.clone().fold(0.0, f64::min);
        let losses = Losses::new(weights.zip(harms.map(|harm| harm - least)).collect());
        losses.tipping_gamma(self.limit - self.bound + losses.under_gamma(1.0))
    }
}
