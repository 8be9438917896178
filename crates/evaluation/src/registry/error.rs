//! The mean of the task's loss.

use super::Recipe;
use super::recall_and_precision::share;
use crate::metric::{Counts, Definition, Direction, Metric};
use crate::task::{Query, Task};

pub const ERROR: Recipe =
    Recipe::new(Definition::rate("error", "error", Direction::LowerIsBetter), error);

/// That of one class is the share of its images, objects or pixels that was missed.
fn error(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    if query.class.is_none() {
        return Some(Box::new(task.loss().clone()));
    }
    share(Definition { name: task.loss().name(), ..definition }, task, query, Counts::misses)
}
