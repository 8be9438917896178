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

    /// Hidden bias does most harm by adding weight to the rows that widen their bin's gap. Those hold
    /// half of the rows' distances from their outcomes, and half of the gaps. So even a calibrated
    /// model tips at a finite Γ.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        let Tipping { weights, rows, bound, limit, .. } = tipping;
        let harmful = self.0.mean_distance(weights, rows).max(bound).midpoint(bound);
        if bound > limit { limit / bound } else { 1.0 + (limit - bound) / harmful }
    }
}
