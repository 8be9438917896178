//! The mean of the task's loss, and the accuracy that is one less that.

use super::Recipe;
use super::positives::share;
use crate::metric::{Counts, Definition, Direction, MeanLoss, Metric, Score, Scorer};
use crate::task::{Query, Task};

pub const ERROR: Recipe = Recipe {
    is_listed: |_, class| class.is_none(),
    ..Recipe::new(
        Definition::rate("error", "error", Direction::LowerIsBetter),
        "predicted classes",
        error,
    )
};

pub(super) const ACCURACY: Recipe = Recipe {
    definition: Definition::rate("accuracy", "accuracy", Direction::HigherIsBetter),
    needs: "a classifier's or a segmenter's answers, without --loss",
    build: accuracy,
    ..ERROR
};

/// That of one class is the share of its images, objects or pixels that was missed.
fn error(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    match query.class {
        Some(_) => share(
            Definition { name: task.loss().name(), ..definition },
            task,
            query,
            Counts::misses,
        ),
        None => Some(Box::new(task.loss().clone())),
    }
}

/// It would be misleading where the loss leaves some errors out, as a detector's miss rate does.
fn accuracy(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    (task.loss().ceiling.is_none() && task.terms().all_errors.is_none()).then_some(())?;
    match query.class {
        Some(_) => share(definition, task, query, Counts::misses),
        None => Some(Box::new(Accuracy(task.loss().clone()))),
    }
}

struct Accuracy(MeanLoss);

impl Metric for Accuracy {
    fn definition(&self) -> Definition {
        ACCURACY.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        Some(1.0 - self.0.value(weights)?)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.0.score(scorer, rows)
    }

    fn as_mean(&self) -> Option<&MeanLoss> {
        Some(&self.0)
    }
}
