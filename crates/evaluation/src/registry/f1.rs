//! The harmonic mean of precision and recall.
//!
//! It follows from the share of hits among hits, misses and false answers (Jaccard's index), whose
//! bounds are exact for independent images. So its own bounds are those, transformed.

use stats::segmentation::dice;

use super::positives::{NEEDS, share};
use super::{BestThreshold, Cost, Recipe};
use crate::metric::{Counts, Definition, Direction, Metric, Score, Scorer};
use crate::task::{Query, Task};

pub(super) const RECIPE: Recipe = Recipe {
    best_threshold: Some(BestThreshold::Between),
    cost: Cost::ClassRows,
    ..Recipe::new(Definition::rate("f1", "F1", Direction::HigherIsBetter), NEEDS, build)
};

fn build(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    let jaccard = share(definition, task, query, |tally| {
        let trials = tally.objects + tally.false_alarms;
        Counts { trials, errors: trials - tally.found }
    })?;
    Some(Box::new(F1 { jaccard }))
}

struct F1 {
    jaccard: Box<dyn Metric>,
}

impl Metric for F1 {
    fn definition(&self) -> Definition {
        RECIPE.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.jaccard.value(weights).map(dice)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let jaccard = self.jaccard.score(scorer, rows)?;
        Some(Score::bounded(move |tail| jaccard.bounds(RECIPE.definition, tail).map(dice)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let slope = 2.0 / (1.0 + self.jaccard.value(weights)?).powi(2);
        Some(self.jaccard.derivatives(weights)?.into_iter().map(|part| slope * part).collect())
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.jaccard.weight(scorer, rows)
    }
}
