//! Every metric that can be asked for by name. A new one is a file here, and a line in the list.

use crate::metric::{Definition, Metric, WhereKnown};
use crate::task::{Query, Task};

mod areas;
mod balanced_accuracy;
mod bias;
mod brier;
mod coverage;
mod dice;
mod ece;
mod error;
mod f1;
mod false_alarms;
mod mae;
mod map;
mod mean_f1;
mod miou;
mod negatives;
mod positives;
mod predictive;
mod rmse;
#[cfg(test)]
mod tests;

pub use areas::AUC;
pub use coverage::COVERAGE;
pub use ece::{ECE, calibration};
pub use error::ERROR;
pub use map::{MAP, MASK_MAP};
pub use miou::MIOU;
pub use negatives::SPECIFICITY;
pub use positives::{PRECISION, RECALL, SENSITIVITY};

/// Reports list the metrics in this order.
pub const RECIPES: &[Recipe] = &[
    ERROR,
    error::ACCURACY,
    balanced_accuracy::RECIPE,
    SENSITIVITY,
    RECALL,
    SPECIFICITY,
    positives::PPV,
    PRECISION,
    negatives::NPV,
    f1::RECIPE,
    AUC,
    areas::AVERAGE_PRECISION,
    ECE,
    brier::RECIPE,
    COVERAGE,
    mae::RECIPE,
    rmse::RECIPE,
    bias::RECIPE,
    MAP,
    map::MAP50,
    MASK_MAP,
    map::MASK_MAP50,
    false_alarms::RECIPE,
    MIOU,
    dice::RECIPE,
];

/// Builds a metric, or returns `None` if the task lacks what it is made from.
type Builder = fn(Definition, &dyn Task, Query) -> Option<Box<dyn Metric>>;

/// How a metric is made from a task.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub definition: Definition,
    /// What the input must have, to follow the words "it needs".
    pub needs: &'static str,
    /// It is present where the metric is counted from answers, which a threshold on scores changes.
    pub best_threshold: Option<BestThreshold>,
    pub cost: Cost,
    /// Whether it stays the same however common each class is.
    pub ignores_mix: bool,
    /// Whether reports give it unasked, for the whole task or for one class.
    pub is_listed: fn(&dyn Task, Option<usize>) -> bool,
    build: Builder,
}

/// Where a threshold on the scores makes a metric best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BestThreshold {
    Lowest,
    Between,
    Highest,
}

/// What one interval takes, which decides for how many classes and groups it is given unasked.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Cost {
    /// It takes a pass over the rows that have the class, or are said to.
    ClassRows,
    AllRows,
    Bootstrap,
}

impl Recipe {
    const fn new(definition: Definition, needs: &'static str, build: Builder) -> Self {
        Self {
            definition,
            needs,
            best_threshold: None,
            cost: Cost::AllRows,
            ignores_mix: false,
            is_listed: |_, _| true,
            build,
        }
    }

    /// Finds it however its letters are cased or separated.
    pub fn named(name: &str) -> Option<Self> {
        let is_named =
            |recipe: &&Self| data::column_key(recipe.definition.key) == data::column_key(name);
        RECIPES.iter().find(is_named).copied()
    }

    pub fn key(&self) -> &'static str {
        self.definition.key
    }

    pub fn build(&self, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
        let metric = (self.build)(self.definition, task, query)?;
        Some(match query.class.and_then(|class| task.known_rows(class)) {
            Some(is_known) => Box::new(WhereKnown { metric, is_known }),
            None => metric,
        })
    }
}

/// Returns the recipe of the metric by which a task is usually judged.
pub fn primary_recipe(task: &dyn Task) -> Recipe {
    let has_masks = task.detection().is_some_and(|task| task.of_boxes.is_some());
    let usual = Recipe::named(task.primary().definition().key).unwrap_or(ERROR);
    match () {
        () if has_masks => MASK_MAP,
        () if task.only_ranks() => AUC,
        () => usual,
    }
}
