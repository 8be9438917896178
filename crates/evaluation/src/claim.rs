//! What is claimed of a model: a list of requirements, each a limit on one metric.

use stats::survey::Mean;
use stats::{Estimate, poisson_rate};

use crate::metric::{Definition, Direction, Metric};
use crate::registry::Recipe;
use crate::stated::StatedRequirement;
use crate::target::Standard;
use crate::task::{Query, Task};

#[derive(Default)]
pub struct Claim {
    /// What a verdict calls it, such as "the 5% target". It is `None` where no verdict is asked
    /// for, and the requirements only choose a threshold.
    pub name: Option<String>,
    pub requirements: Vec<Requirement>,
    pub min_gamma: Option<f64>,
    /// The requirements are judged at `--threshold`, and not at a chosen one.
    pub has_fixed_threshold: bool,
    /// Some requirement is about every class, so no declared class may be absent.
    pub is_for_each_class: bool,
}

pub struct Requirement {
    pub recipe: Recipe,
    pub class: Option<usize>,
    /// The recipe's metric of that class, at `--threshold`.
    pub metric: Box<dyn Metric>,
    /// The side of its limit on which the score must lie.
    pub direction: Direction,
    /// The most that the score may lie from the best one: an error of 5%, or one less an mAP.
    pub limit: f64,
    /// The claim's name states this requirement, so a sentence need not.
    pub is_in_name: bool,
    pub standard: Option<Standard>,
    /// The images of an hour, for a limit per hour.
    pub demand_rate: Option<f64>,
    /// The rows are all that happened in a stated time, so their number is itself by chance.
    pub is_timed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConditionStatus {
    Holds,
    Open,
    Fails,
}

impl Claim {
    /// Returns the requirements that depend on a threshold on the scores.
    pub fn at_threshold(&self) -> impl Iterator<Item = &Requirement> + Clone {
        self.requirements.iter().filter(|wanted| wanted.recipe.best_threshold.is_some())
    }

    /// Returns the limit on the mean loss, if there is one.
    pub fn most_loss(&self) -> Option<f64> {
        Some(self.requirements.iter().find(|wanted| wanted.metric.as_mean().is_some())?.limit)
    }
}

impl Requirement {
    /// Returns `None` if the task has no such metric.
    pub fn new(task: &dyn Task, stated: &StatedRequirement, class: Option<usize>) -> Option<Self> {
        let &StatedRequirement { recipe, direction, value, .. } = stated;
        let metric = recipe.build(task, Query { class, ..Query::default() })?;
        Some(Self {
            recipe,
            class,
            direction,
            limit: Definition { direction, ..recipe.definition }
                .oriented(value / metric.unscaled(1.0)),
            metric,
            is_in_name: false,
            standard: None,
            demand_rate: None,
            is_timed: false,
        })
    }

    /// Returns the metric's definition, whose direction is that of the requirement.
    pub fn definition(&self) -> Definition {
        Definition { direction: self.direction, ..self.metric.definition() }
    }

    /// Returns the bounds on a mean distance from the best score, with `tail` beyond each end.
    pub fn bounds(&self, mean: Mean, tail: f64) -> Estimate {
        let bounds = mean.guarded_bounds(tail);
        if !self.is_timed {
            return bounds;
        }
        let trials = mean.effective_size(tail);
        let Estimate { low, high, .. } = poisson_rate(mean.value * trials, trials, tail);
        Estimate { low: low.min(bounds.low), high: high.max(bounds.high), ..bounds }
    }

    pub fn is_met_by(&self, distance: f64) -> bool {
        distance <= self.limit + 1e-12 * self.limit.abs()
    }

    /// That all of several `tests` hold needs no correction; that one of them fails does.
    pub fn standing(
        &self,
        bounds: impl Fn(f64) -> Estimate,
        tail: f64,
        tests: usize,
    ) -> ConditionStatus {
        if self.is_met_by(bounds(tail).high) {
            ConditionStatus::Holds
        } else if bounds(tail / tests as f64).low > self.limit {
            ConditionStatus::Fails
        } else {
            ConditionStatus::Open
        }
    }

    /// Whether a forecast for the field gives this metric.
    pub fn can_be_forecast(&self, task: &dyn Task) -> bool {
        let is_of_set = task.set_metric().is_some_and(|metric| metric.name() == self.metric.name());
        self.class.is_none() && (is_of_set || self.metric.as_mean().is_some())
    }
}
