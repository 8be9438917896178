//! The mean over cases of a segmenter's Dice, in which a small lesion counts as much as a large one.
//!
//! A case whose truth lacks the class has no Dice, so that empty slices cannot flatter the mean.

use super::{Cost, Recipe};
use crate::metric::{Counts, Definition, Direction, Metric, Score, Scorer, Share};
use crate::task::{Query, Segmentation, Task};

pub(super) const RECIPE: Recipe = Recipe {
    cost: Cost::ClassRows,
    is_listed: |task, class| {
        task.downcast::<Segmentation>()
            .is_some_and(|task| class.is_none() || class != task.background)
    },
    ..Recipe::new(
        Definition::rate("dice", "Dice per case", Direction::HigherIsBetter),
        "a folder of masks",
        build,
    )
};

fn build(definition: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    let task = task.downcast::<Segmentation>()?;
    let classes = query.class.map_or_else(|| task.foreground(), |class| vec![class]);
    let cases = task.dice_by_image(&classes).into_iter().enumerate();
    let trials =
        cases.filter_map(|(row, dice)| Some((row, Counts { trials: 1.0, errors: 1.0 - dice? })));
    Some(Box::new(CaseDice(Share::new(definition, trials))))
}

struct CaseDice(Share);

impl Metric for CaseDice {
    fn definition(&self) -> Definition {
        RECIPE.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.0.value(weights)
    }

    /// A few cases that are missed wholly skew it, so even the interval that reports show is the guarded one.
    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let Score::Mean(mean) = self.0.score(scorer, rows)? else { return None };
        Some(Score::bounded(move |tail| mean.graded(true).guarded_bounds(tail).complement()))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        self.0.derivatives(weights)
    }

    /// Unscored images weigh by their pixels, so these cases must too.
    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.0.within(rows).iter().map(|&(row, _)| scorer.design.weights()[row]).sum()
    }

    fn as_share(&self) -> Option<&Share> {
        Some(&self.0)
    }
}
