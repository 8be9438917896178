//! A detector's false detections an image, at its threshold.

use stats::survey::{AmountKind, Amounts};

use super::{BestThreshold, Recipe};
use crate::metric::{Definition, Direction, MeanAmount, Metric};
use crate::task::{Query, Task};

pub(super) const RECIPE: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Highest),
    ..Recipe::new(
        Definition::amount(
            "false_alarms",
            "number of false alarms an image",
            Direction::LowerIsBetter,
        ),
        "a detector's results",
        build,
    )
};

fn build(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    let mut values = vec![0.0; task.detection()?.tallies.len()];
    task.hits(query)?.for_each(|(row, tally)| values[row] = tally.false_alarms);
    let amounts = Amounts { kind: AmountKind::Sizes, unit: 1.0 };
    Some(Box::new(MeanAmount { definition, values, amounts }))
}
