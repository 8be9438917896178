//! The mean of the predicted number less the true one.

use stats::survey::{AmountKind, Amounts};

use super::Recipe;
use super::mae::NEEDS;
use crate::metric::{Definition, Direction, MeanAmount};
use crate::task::Regression;

pub(super) const RECIPE: Recipe = Recipe::new(
    Definition::amount("bias", "bias", Direction::NearZeroIsBetter),
    NEEDS,
    |definition, task, _| {
        let task = task.downcast::<Regression>()?;
        let amounts = Amounts { kind: AmountKind::Signed, unit: task.unit };
        Some(Box::new(MeanAmount { definition, values: task.errors().collect(), amounts }))
    },
);
