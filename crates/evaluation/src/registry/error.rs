//! The mean of the task's loss, and the accuracy that is one less that.

use super::Recipe;
use super::positives::share;
use crate::metric::{Counts, Definition, Direction, MeanLoss, Metric, Score, Scorer, Share};
use crate::task::{Answer, Query, Task};

pub const ERROR: Recipe = Recipe {
    is_listed: |task, class| class.is_none() && !task.only_ranks(),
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

fn error(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    match query.class {
        Some(_) => of_class(Definition { name: task.loss().name(), ..definition }, task, query),
        None if task.loss().is_unbounded() => None,
        None => Some(Box::new(task.loss().clone())),
    }
}

/// It would be misleading where the loss leaves some errors out, as a detector's miss rate does.
fn accuracy(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    (task.loss().ceiling.is_none() && task.terms().all_errors.is_none()).then_some(())?;
    match query.class {
        Some(_) => of_class(definition, task, query),
        None => Some(Box::new(Accuracy(task.loss().clone()))),
    }
}

/// One of several labels is a question of its own, which every image answers rightly or wrongly. Any
/// other class errs by the share of its images, objects or pixels that was missed.
fn of_class(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    if task.label_sizes().is_none() {
        return share(definition, task, query, Counts::misses);
    }
    let trial = |answer: Answer| Counts {
        trials: 1.0,
        errors: f64::from(answer.names_class != Some(answer.has_class)),
    };
    Some(Box::new(Share::new(definition, task.answers(query)?.into_iter().map(trial).enumerate())))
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
