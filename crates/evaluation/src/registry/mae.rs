//! The mean absolute error, which is the loss of a task that predicts numbers.

use super::Recipe;
use crate::metric::{Definition, Direction};
use crate::task::Regression;

pub(super) const NEEDS: &str =
    "true and predicted numbers (for whole ones, give --task regression or --task counting)";

pub(super) const RECIPE: Recipe = Recipe::new(
    Definition::amount("mae", Regression::LOSS, Direction::LowerIsBetter),
    NEEDS,
    |_, task, _| Some(Box::new(task.downcast::<Regression>()?.loss.clone())),
);
