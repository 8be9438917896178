//! The mean over a classifier's classes of their recall.

use stats::survey::Observation;

use super::Recipe;
use crate::metric::{Definition, Direction, Metric, Score, Scorer};
use crate::task::{Query, Task};

pub(super) const RECIPE: Recipe = Recipe {
    ignores_mix: true,
    ..Recipe::new(
        Definition::rate("balanced_accuracy", "balanced accuracy", Direction::HigherIsBetter),
        "a classifier's labels, and is about all classes together",
        build,
    )
};

fn build(_: Definition, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
    let task = task.classification().filter(|_| task.is_binary() && query.class.is_none())?;
    let classes = *task.labels.iter().max()? as usize + 1;
    Some(Box::new(BalancedAccuracy {
        labels: task.labels.clone(),
        errors: task.loss.losses.clone(),
        classes,
    }))
}

struct BalancedAccuracy {
    labels: Vec<u32>,
    errors: Vec<f64>,
    classes: usize,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    images: f64,
    errors: f64,
}

impl BalancedAccuracy {
    fn totals(&self, weights: &[f64], rows: impl IntoIterator<Item = usize>) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); self.classes];
        for row in rows {
            let class = &mut totals[self.labels[row] as usize];
            class.images += weights[row];
            class.errors += weights[row] * self.errors[row];
        }
        totals
    }
}

impl Metric for BalancedAccuracy {
    fn definition(&self) -> Definition {
        RECIPE.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        let recalls = Vec::from_iter(self.by_class(weights).into_iter().flatten());
        (!recalls.is_empty()).then(|| recalls.iter().sum::<f64>() / recalls.len() as f64)
    }

    /// Rows that lack one of the test set's classes have none, as it could be anything there.
    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let classes = |totals: &[Totals]| totals.iter().filter(|class| class.images > 0.0).count();
        let totals = self.totals(scorer.weights, rows.iter().copied());
        let has_all = classes(&totals) == self.classes
            || classes(&totals) == classes(&self.totals(scorer.weights, 0..self.labels.len()));
        has_all.then_some(())?;
        // It is a mean in which each class weighs the same, and varies only within classes.
        let observe = |&row: &usize| {
            let Totals { images, errors } = totals[self.labels[row] as usize];
            Observation::new(row, scorer.weights[row] / images, self.errors[row])
                .around(errors / images)
        };
        Some(Score::Mean(scorer.design.adjusted_mean_of(rows.iter().map(observe))?))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let totals = self.totals(weights, 0..weights.len());
        let classes = totals.iter().filter(|class| class.images > 0.0).count() as f64;
        let of_row = |(&label, error): (&u32, &f64)| match totals[label as usize] {
            Totals { images: 0.0, .. } => 0.0,
            Totals { images, errors } => (errors / images - error) / images / classes,
        };
        Some(self.labels.iter().zip(&self.errors).map(of_row).collect())
    }

    /// Further errors count most in the rarest class.
    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        let totals = self.totals(scorer.weights, rows.iter().copied());
        totals
            .iter()
            .map(|class| class.images)
            .filter(|&images| images > 0.0)
            .reduce(f64::min)
            .unwrap_or(0.0)
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let recall = |Totals { images, errors }| (images > 0.0).then(|| 1.0 - errors / images);
        self.totals(weights, 0..weights.len()).into_iter().map(recall).collect()
    }
}
