//! The root of the mean squared error. Its bounds are the roots of that mean's.

use stats::survey::{AmountKind, Amounts};

use super::Recipe;
use super::mae::NEEDS;
use crate::metric::{Definition, Direction, MeanAmount, Metric, Score, Scorer};
use crate::task::Regression;

pub(super) const RECIPE: Recipe = Recipe::new(
    Definition::amount("rmse", "RMSE", Direction::LowerIsBetter),
    NEEDS,
    |definition, task, _| {
        let task = task.downcast::<Regression>()?;
        let values = task.errors().map(|error| error * error).collect();
        let amounts = Amounts { kind: AmountKind::Squares, unit: task.unit.powi(2) };
        Some(Box::new(Root { squares: MeanAmount { definition, values, amounts } }))
    },
);

struct Root {
    squares: MeanAmount,
}

impl Metric for Root {
    fn definition(&self) -> Definition {
        RECIPE.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.squares.value(weights).map(f64::sqrt)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let squares = self.squares.score(scorer, rows)?;
        Some(Score::bounded(move |tail| squares.bounds(RECIPE.definition, tail).map(f64::sqrt)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let twice = (2.0 * self.value(weights)?).max(f64::MIN_POSITIVE);
        Some(self.squares.derivatives(weights)?.into_iter().map(|part| part / twice).collect())
    }
}
