//! The areas under the ROC curve and under the precision-recall curve. Without a class, each is the
//! mean over the classes, one against the rest.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use stats::survey::Expansion;
use stats::{Area, Ranking, Step};

use super::Recipe;
use crate::metric::{Definition, Direction, Metric, Score, Scorer, Tipping};
use crate::task::{Query, Task};

const NEEDS: &str = "a score for the class, or a probability for each class";
/// Classes are added up in batches of a fixed size, so that the sum does not depend on the threads.
const BATCH: usize = 32;

pub const AUC: Recipe = Recipe {
    ignores_mix: true,
    ..Recipe::new(
        Definition { is_rate: false, ..Definition::rate("auc", "AUC", Direction::HigherIsBetter) },
        NEEDS,
        |definition, task, query| build(definition, task, query, Area::Roc),
    )
};

pub(super) const AVERAGE_PRECISION: Recipe = Recipe::new(
    Definition::rate("average_precision", "average precision", Direction::HigherIsBetter),
    NEEDS,
    |definition, task, query| build(definition, task, query, Area::PrecisionRecall),
);

fn build(
    definition: Definition,
    task: &dyn Task,
    query: Query,
    area: Area,
) -> Option<Box<dyn Metric>> {
    let classes = task.classes_of(query);
    let rankings: Option<Vec<_>> =
        classes.par_iter().map(|&class| task.ranking(Some(class))).collect();
    let rankings = rankings.filter(|rankings| !rankings.is_empty())?;
    let known_rows =
        classes.iter().map(|&class| task.known_rows(class).filter(|_| classes.len() > 1)).collect();
    Some(Box::new(MeanArea { definition, area, classes, rankings, known_rows }))
}

struct MeanArea {
    definition: Definition,
    area: Area,
    classes: Vec<usize>,
    /// There is one for each of the `classes`.
    rankings: Vec<Arc<Ranking>>,
    /// For each of the `classes` of a mean, it tells the rows that count, unless all do.
    known_rows: Vec<Option<Vec<bool>>>,
}

impl MeanArea {
    /// Returns these `values` of some `rows`, or of all, with zero where the class at this `place` is unknown.
    fn known<'a>(&self, place: usize, rows: Option<&[usize]>, values: &'a [f64]) -> Cow<'a, [f64]> {
        let Some(is_known) = &self.known_rows[place] else { return values.into() };
        let counts = |index: usize| f64::from(is_known[rows.map_or(index, |rows| rows[index])]);
        values.iter().enumerate().map(|(index, value)| value * counts(index)).collect()
    }

    fn area_of(&self, place: usize, weights: &[f64]) -> Option<f64> {
        self.rankings[place].area(self.area, &self.known(place, None, weights))
    }

    /// Expands the score of some `rows`, which have these `weights`, or else that of all rows.
    /// Rows that lack one of the classes have no score, as it could be anything there.
    fn expand(&self, rows: Option<&[usize]>, weights: &[f64]) -> Option<Expansion> {
        let of_batch = |(batch, rankings): (usize, &[Arc<Ranking>])| {
            let mut sum = Expansion::new(weights.len());
            for (place, ranking) in (batch * BATCH..).zip(rankings) {
                let part = rows.map(|rows| ranking.among(rows));
                let ranking = part.as_ref().unwrap_or(ranking);
                if self.known_rows[place].is_none() {
                    ranking.expand(self.area, weights, &mut sum)?;
                    continue;
                }
                let mut of_class = Expansion::new(weights.len());
                ranking.expand(self.area, &self.known(place, rows, weights), &mut of_class)?;
                of_class.derivatives = self.known(place, rows, &of_class.derivatives).into_owned();
                sum.add(&of_class, 1.0);
            }
            Some(sum)
        };
        let sums: Vec<_> =
            self.rankings.par_chunks(BATCH).enumerate().map(of_batch).collect::<Option<_>>()?;
        if self.rankings.len() == 1 {
            return sums.into_iter().next();
        }
        let mut mean = Expansion::new(weights.len());
        sums.iter().for_each(|sum| mean.add(sum, 1.0 / self.rankings.len() as f64));
        Some(mean)
    }

    /// Returns the `rows` unless they are all rows, and their weights.
    fn select<'a>(
        &self,
        scorer: Scorer<'a>,
        rows: &'a [usize],
    ) -> (Option<&'a [usize]>, Cow<'a, [f64]>) {
        match rows.len() == self.rankings[0].row_count() {
            true => (None, scorer.weights.into()),
            false => (Some(rows), rows.iter().map(|&row| scorer.weights[row]).collect()),
        }
    }
}

impl Metric for MeanArea {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        let areas = (0..self.rankings.len()).map(|place| self.area_of(place, weights));
        Some(areas.sum::<Option<f64>>()? / self.rankings.len() as f64)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let (part, weights) = self.select(scorer, rows);
        let expansion = self.expand(part, &weights)?;
        Some(Score::Linearised(expansion.linearised(scorer.design, rows, &weights)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        Some(self.expand(None, weights)?.derivatives)
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        let (part, weights) = self.select(scorer, rows);
        let of_class = |ranking: &Arc<Ranking>| {
            let part = part.map(|rows| ranking.among(rows));
            let all = part.as_ref().unwrap_or(ranking).curve(&weights).pop().unwrap_or_default();
            let Step { negatives, positives } = all;
            match self.area {
                // Further rows may join either side.
                Area::Roc => negatives * all.precision(),
                // A negative at the top costs the positive of rank k a kth of its precision.
                Area::PrecisionRecall => {
                    let lightest = weights.iter().filter(|&&weight| weight > 0.0);
                    let lightest = lightest.fold(f64::MAX, |least, &weight| least.min(weight));
                    positives / (2.0 + (positives / lightest).ln_1p())
                }
            }
        };
        self.rankings.par_iter().map(of_class).reduce(|| f64::MAX, f64::min)
    }

    /// Both areas are made of pairs of images, and hidden bias can weigh a pair by Γ squared.
    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        tipping.of_rate().sqrt()
    }

    fn baseline(&self, weights: &[f64]) -> Option<f64> {
        let of_class = |ranking: &Arc<Ranking>| match self.area {
            Area::Roc => Some(0.5),
            Area::PrecisionRecall => Some(ranking.curve(weights).last()?.precision()),
        };
        Some(self.rankings.iter().map(of_class).sum::<Option<f64>>()? / self.rankings.len() as f64)
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let [_, .., last] = self.classes[..] else { return Vec::new() };
        let mut areas = vec![None; last + 1];
        for (place, &class) in self.classes.iter().enumerate() {
            areas[class] = self.area_of(place, weights);
        }
        areas
    }
}
