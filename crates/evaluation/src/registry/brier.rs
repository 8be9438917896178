//! The Brier score: the mean squared distance of the stated probabilities from what came true.

use super::Recipe;
use crate::metric::{Definition, Direction, MeanLoss, Metric, Score, Scorer};
use crate::task::{Query, Task};

pub(super) const RECIPE: Recipe = Recipe::new(
    Definition {
        is_rate: false,
        ..Definition::rate("brier", "Brier score", Direction::LowerIsBetter)
    },
    "a probability for the class, or one for each class",
    build,
);

/// As in scikit-learn, it is the sum over three or more classes that exclude each other, which
/// reaches 2. Otherwise it is the mean over the classes.
fn build(_: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    let is_of_all = query.class.or(task.positive()).is_none();
    let are_exclusive = is_of_all && task.classification().is_some();
    // A class that no image has may still be given a probability.
    let classes = match are_exclusive {
        true => Vec::from_iter(0..task.class_names().len()),
        false => task.classes_of(query),
    };
    // The labels of a mean would each have images of their own.
    (classes.len() == 1
        || are_exclusive
        || classes.iter().all(|&class| task.known_rows(class).is_none()))
    .then_some(())?;
    let mut squares = vec![0.0; task.loss().losses.len()];
    let mut members = Vec::new();
    for &class in &classes {
        let stated = task.scores(Some(class)).filter(|stated| stated.are_probabilities)?;
        members.push(Vec::from_iter((0..squares.len()).filter(|&row| stated.has_class[row])));
        for ((sum, chance), has_class) in
            squares.iter_mut().zip(stated.scores).zip(stated.has_class)
        {
            *sum += if chance.is_nan() { 1.0 } else { (chance - f64::from(has_class)).powi(2) };
        }
    }
    classes.first()?;
    let most = if are_exclusive { 2.0 } else { classes.len() as f64 };
    let losses = squares.into_iter().map(|sum| (sum / most).min(1.0)).collect();
    let ceiling = Some(if are_exclusive && classes.len() > 2 { 2.0 } else { 1.0 });
    let loss = MeanLoss { name: RECIPE.definition.name, losses, ceiling, amounts: None };
    Some(Box::new(Brier { loss, members, most }))
}

struct Brier {
    loss: MeanLoss,
    /// The rows of each class.
    members: Vec<Vec<usize>>,
    /// The largest sum over the classes, by which it is divided.
    most: f64,
}

impl Metric for Brier {
    fn definition(&self) -> Definition {
        RECIPE.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.loss.value(weights)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let observe = |&row: &usize| {
            stats::survey::Observation::new(row, scorer.weights[row], self.loss.losses[row])
        };
        Some(Score::Mean(self.loss.graded(scorer.design.mean_of(rows.iter().map(observe))?)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let (mean, total) = (self.value(weights)?, weights.iter().sum::<f64>());
        Some(self.loss.losses.iter().map(|loss| (loss - mean) / total).collect())
    }

    /// The best constant probability of a class is its share.
    fn baseline(&self, weights: &[f64]) -> Option<f64> {
        let total: f64 = weights.iter().sum();
        let share = |rows: &Vec<usize>| rows.iter().map(|&row| weights[row]).sum::<f64>() / total;
        let spread: f64 = self.members.iter().map(share).map(|share| share * (1.0 - share)).sum();
        Some(self.unscaled(spread / self.most))
    }

    fn unscaled(&self, value: f64) -> f64 {
        self.loss.unscaled(value)
    }
}
