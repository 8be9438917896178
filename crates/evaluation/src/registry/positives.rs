//! The share of a class that is found, and the share of what is said to be that class that is. Each
//! has one name among classifiers, and another among detectors and segmenters.

use stats::detection::Tally;

use super::predictive::at_prevalence;
use super::{BestThreshold, Cost, Recipe};
use crate::metric::{Counts, Definition, Direction, Metric, Share};
use crate::task::{Query, Task};

pub(super) const NEEDS: &str = "predicted classes, and one class to be about";

pub const RECALL: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Lowest),
    cost: Cost::ClassRows,
    ignores_mix: true,
    is_listed: |task, _| task.terms().trials != "images",
    ..Recipe::new(named("recall", "recall"), NEEDS, |definition, task, query| {
        share(definition, task, query, Counts::misses)
    })
};

pub const PRECISION: Recipe = Recipe {
    definition: named("precision", "precision"),
    best_threshold: Some(BestThreshold::Highest),
    ignores_mix: false,
    build: |definition, task, query| {
        at_prevalence(definition, task, query, true).or_else(|| {
            let share = counted(definition, task, query, Counts::false_answers)?;
            Some(Box::new(share.of_answers(task.terms().trials == "images")))
        })
    },
    ..RECALL
};

pub const SENSITIVITY: Recipe = Recipe {
    definition: named("sensitivity", "sensitivity"),
    is_listed: |task, _| task.terms().trials == "images",
    ..RECALL
};

pub(super) const PPV: Recipe = Recipe {
    definition: named("ppv", "positive predictive value"),
    is_listed: SENSITIVITY.is_listed,
    ..PRECISION
};

const fn named(key: &'static str, name: &'static str) -> Definition {
    Definition::rate(key, name, Direction::HigherIsBetter)
}

pub(super) fn share(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    count: fn(&Tally) -> Counts,
) -> Option<Box<dyn Metric>> {
    Some(Box::new(counted(definition, task, query, count)?))
}

fn counted(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    count: fn(&Tally) -> Counts,
) -> Option<Share> {
    let rows = task.hits(query)?.map(|(row, tally)| (row, count(&tally)));
    Some(Share::new(definition, rows))
}
