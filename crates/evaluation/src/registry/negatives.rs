//! The share of the images without a class that are said to lack it, and the share of those said to
//! lack it that do.

use super::predictive::at_prevalence;
use super::{BestThreshold, Recipe};
use crate::metric::{Counts, Definition, Direction, Share};
use crate::task::{Answer, Query, Task};

const NEEDS: &str = "a classifier's predicted classes, and one class to be about";

/// An image without an answer counts against it, as it counts against the sensitivity.
pub const SPECIFICITY: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Highest),
    ignores_mix: true,
    ..Recipe::new(
        Definition::rate("specificity", "specificity", Direction::HigherIsBetter),
        NEEDS,
        |definition, task, query| {
            let share = share(definition, task, query, |answer| {
                (!answer.has_class).then_some(answer.names_class != Some(false))
            })?;
            Some(Box::new(share))
        },
    )
};

pub(super) const NPV: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Lowest),
    ..Recipe::new(
        Definition::rate("npv", "negative predictive value", Direction::HigherIsBetter),
        NEEDS,
        |definition, task, query| {
            at_prevalence(definition, task, query, false).or_else(|| {
                let share = share(definition, task, query, |answer| {
                    (answer.names_class == Some(false)).then_some(answer.has_class)
                })?;
                Some(Box::new(share.of_answers(true)))
            })
        },
    )
};

/// `is_wrong` returns `None` for an image that is no trial.
fn share(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    is_wrong: fn(Answer) -> Option<bool>,
) -> Option<Share> {
    let trial =
        |(row, answer)| Some((row, Counts { trials: 1.0, errors: is_wrong(answer)?.into() }));
    let trials = task.answers(query)?.into_iter().enumerate().filter_map(trial);
    Some(Share::new(definition, trials))
}
