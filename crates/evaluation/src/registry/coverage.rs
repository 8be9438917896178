//! The share of the images that a classifier answers, where it may abstain.

use super::{BestThreshold, Cost, Recipe};
use crate::metric::{Counts, Definition, Direction, Metric, Score, Scorer, Share};
use crate::task::{Query, Task};

pub const COVERAGE: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Lowest),
    cost: Cost::AllRows,
    is_listed: |task, _| task.abstentions().is_some(),
    ..Recipe::new(
        Definition::rate("coverage", "coverage", Direction::HigherIsBetter),
        "a classifier's predicted classes",
        build,
    )
};

fn build(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    task.classification()?.predictions.classes.first()?;
    // A constant answer never abstains.
    let abstentions = task.abstentions().filter(|_| query.constant.is_none());
    let answers = query.class.and_then(|_| task.answers(query));
    let has_class = |&row: &usize| answers.as_ref().is_none_or(|all| all[row].has_class);
    let trial = |row: usize| {
        let errors = f64::from(abstentions.is_some_and(|all| all.abstains[row]));
        (row, Counts { trials: 1.0, errors })
    };
    let share = Share::new(definition, (0..task.loss().losses.len()).filter(has_class).map(trial));
    Some(match abstentions {
        Some(abstentions) => Box::new(Coverage { share, weights: abstentions.weights.clone() }),
        None => Box::new(share),
    })
}

/// Abstentions weigh nothing in an evaluation, so this goes by the weights that they had.
struct Coverage {
    share: Share,
    weights: Vec<f64>,
}

impl Metric for Coverage {
    fn definition(&self) -> Definition {
        COVERAGE.definition
    }

    /// No reweighting of the answers tells how many there are.
    fn value(&self, _: &[f64]) -> Option<f64> {
        None
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.share.score(Scorer { weights: &self.weights, ..scorer }, rows)
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.share.weight(Scorer { weights: &self.weights, ..scorer }, rows)
    }
}
