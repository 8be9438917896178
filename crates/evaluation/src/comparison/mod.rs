//! The model beside another, or beside a human reader, on the images that both have answered.

mod breakdown;
mod pair;
#[cfg(test)]
mod simulation;

pub use breakdown::{Breakdown, Difference, Part, PartKind, Regression};
pub(crate) use pair::Pair;

pub use crate::input::ComparisonModel;
use crate::registry::{COVERAGE, Cost, Recipe};
use crate::task::{Query, Task};

/// Where nothing is counted, an image is lost or gained if its score moves by this share of its range.
const SMALLEST_CHANGE: f64 = 0.1;

/// The shared rows on which one side does clearly better, the largest change first.
pub struct Changes {
    pub lost: Vec<usize>,
    pub gained: Vec<usize>,
}

impl ComparisonModel {
    pub fn shared(&self, rows: impl IntoIterator<Item = usize>) -> Vec<usize> {
        rows.into_iter().filter(|&row| self.is_shared[row]).collect()
    }

    /// Returns how many of the rows that we answer it has no answer for.
    pub fn unanswered(&self) -> usize {
        self.is_shared.iter().filter(|&&is_shared| !is_shared).count() - self.abstentions
    }

    /// Leaves out the rows on which we abstain, so that both sides are scored among our answers.
    pub(crate) fn leave_out(&mut self, abstains: &[bool]) {
        let rows = self.is_shared.iter().zip(abstains);
        self.is_shared = rows.map(|(&is_shared, &abstains)| is_shared && !abstains).collect();
        self.abstentions = abstains.iter().filter(|&&abstains| abstains).count();
    }

    /// Returns `None` unless both sides have the metric. Shared rows have no coverage to compare.
    pub(crate) fn pair(&self, ours: &dyn Task, recipe: Recipe, query: Query) -> Option<Pair> {
        (recipe.key() != COVERAGE.key()).then_some(())?;
        let scores = [recipe.build(ours, query)?, recipe.build(&*self.task, query)?];
        let is_of_set = recipe.cost == Cost::Bootstrap && ours.set_metric().is_some();
        let mut parts = if is_of_set { ours.class_parts() } else { Vec::new() };
        parts.retain(|part| query.class.is_none_or(|class| part.class == class));
        Some(Pair { scores, parts, is_shared: self.is_shared.clone() })
    }

    pub fn changes(&self, ours: &dyn Task) -> Changes {
        let (our_losses, their_losses) = (ours.shortfalls(), self.task.shortfalls());
        let scale = ours.loss().ceiling.unwrap_or(1.0);
        let least = match ours.counts(0) {
            Some(_) => f64::MIN_POSITIVE,
            // A loss without a ceiling has no range, so the change must be as large as its mean.
            None if ours.loss().is_unbounded() => {
                (our_losses.iter().sum::<f64>() / our_losses.len() as f64).max(f64::MIN_POSITIVE)
            }
            None => SMALLEST_CHANGE * scale,
        };
        let changed = |sign: f64| {
            let change = |row: usize| sign * (our_losses[row] - their_losses[row]);
            let mut rows = self.shared((0..our_losses.len()).filter(|&row| change(row) >= least));
            rows.sort_by(|&a, &b| change(b).total_cmp(&change(a)));
            rows
        };
        Changes { lost: changed(1.0), gained: changed(-1.0) }
    }
}
