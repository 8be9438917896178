//! The mean of each image's loss: an error rate, a graded loss, or a detector's miss rate.

use stats::Estimate;
use stats::detection::Tally;
use stats::selection::{Losses, under_gamma};
use stats::survey::{Design, Mean};

use super::{Definition, Direction, Metric, Score, Scorer};

#[derive(Clone)]
pub struct MeanLoss {
    pub(crate) name: &'static str,
    /// For each image, from 0 to 1. Not a number where a model has no answer.
    pub losses: Vec<f64>,
    /// The largest that a graded loss can be, by which it was divided.
    pub ceiling: Option<f64>,
}

impl MeanLoss {
    /// The share of each image's objects, or pixels, that was not found.
    pub(crate) fn of_misses(name: &'static str, tallies: &[Tally]) -> Self {
        let missed = |tally: &Tally| (tally.objects - tally.found) / tally.objects.max(1.0);
        Self { name, losses: tallies.iter().map(missed).collect(), ceiling: None }
    }

    pub fn mean(&self, design: &Design, rows: impl IntoIterator<Item = usize>) -> Option<Mean> {
        Some(self.graded(design.mean(rows, |row| self.losses[row])?))
    }

    pub fn graded(&self, mean: Mean) -> Mean {
        mean.graded(self.ceiling.is_some())
    }

    pub(crate) fn distribution(&self, design: &Design) -> Option<Losses> {
        let weighted = design.weights().iter().copied().zip(self.losses.iter().copied());
        self.ceiling.map(|_| Losses::new(weighted.collect()))
    }

    /// The estimate if good outcomes were `gamma` times as likely to be collected as bad ones.
    pub fn under_gamma(&self, design: &Design, estimate: Estimate, gamma: f64) -> Estimate {
        match self.distribution(design) {
            Some(losses) => {
                let rise = losses.under_gamma(gamma) - losses.under_gamma(1.0);
                estimate.map(|end| (end + rise).min(1.0))
            }
            None => estimate.map(|rate| under_gamma(rate, gamma)),
        }
    }
}

impl Metric for MeanLoss {
    fn definition(&self) -> Definition {
        let of_rate = Definition::rate("error", self.name, Direction::LowerIsBetter);
        Definition { is_rate: self.ceiling.is_none(), ..of_rate }
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        let total: f64 = weights.iter().sum();
        let sum: f64 = weights.iter().zip(&self.losses).map(|(weight, loss)| weight * loss).sum();
        (total > 0.0).then(|| sum / total)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.mean(scorer.design, rows.iter().copied()).map(Score::Mean)
    }

    fn as_mean(&self) -> Option<&MeanLoss> {
        Some(self)
    }

    fn unscaled(&self, value: f64) -> f64 {
        value * self.ceiling.unwrap_or(1.0)
    }
}
