//! The expected calibration error: how far the stated probabilities lie, on average, from the rates
//! at which they come true.

use stats::calibration::Calibration;
use stats::survey::Design;

use super::Recipe;
use crate::metric::{Definition, Direction, Metric, Score, Scorer, Tipping};
use crate::task::{Query, Task};

pub const ECE: Recipe = Recipe {
    is_listed: |task, class| class.is_none() || task.class_names().len() > 2,
    ..Recipe::new(
        Definition::rate("ece", "calibration error", Direction::LowerIsBetter),
        "probabilities, logits or a column `confidence`",
        |_, task, query| Some(Box::new(Ece(calibration(task, query)?))),
    )
};

/// Returns the probabilities of the class in question. Without one, it returns those that the
/// answers are right.
pub fn calibration(task: &dyn Task, query: Query) -> Option<Calibration> {
    let of_class = task.scores(query.class).filter(|scores| scores.are_probabilities);
    let stated = of_class.or_else(|| task.confidences().filter(|_| query.class.is_none()))?;
    Some(Calibration::new(stated.scores, stated.has_class))
}

struct Ece(Calibration);

impl Metric for Ece {
    fn definition(&self) -> Definition {
        ECE.definition
    }

    /// Weights alone do not tell the clusters, so this takes the rows to be independent.
    fn value(&self, weights: &[f64]) -> Option<f64> {
        let design = Design::simple(weights.len());
        Some(self.0.error(&design, weights, &Vec::from_iter(design.rows()))?.value())
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let error = self.0.error(scorer.design, scorer.weights, rows)?;
        Some(Score::bounded(move |tail| error.bounds(tail)))
    }

    /// Hidden bias moves at most a share (√Γ - 1) / (√Γ + 1) of the weight, and each bin's gap is a
    /// mean of terms from -1 to 1. So even a calibrated model tips at a finite Γ.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        let moved = (tipping.limit - tipping.bound) / 2.0;
        ((1.0 + moved) / (1.0 - moved)).powi(2)
    }
}
