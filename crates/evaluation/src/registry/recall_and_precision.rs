//! The share of a class that is found, and the share of what is said to be that class that is.

use stats::detection::Tally;

use super::{BestThreshold, Recipe};
use crate::metric::{Counts, Definition, Direction, Metric, Share};
use crate::task::{Query, Task};

pub const RECALL: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Lowest),
    ..Recipe::new(
        Definition::rate("recall", "recall", Direction::HigherIsBetter),
        |definition, task, query| share(definition, task, query, Counts::misses),
    )
};

pub const PRECISION: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Highest),
    ..Recipe::new(
        Definition::rate("precision", "precision", Direction::HigherIsBetter),
        |definition, task, query| share(definition, task, query, Counts::false_answers),
    )
};

pub(super) fn share(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    count: fn(&Tally) -> Counts,
) -> Option<Box<dyn Metric>> {
    let rows = task.hits(query)?.into_iter().map(|(row, tally)| (row, count(&tally)));
    Some(Box::new(Share::new(definition, rows)))
}
