//! The mean over a classifier's classes of their F1, each against the rest.

use std::borrow::Cow;

use stats::segmentation::dice;
use stats::survey::Expansion;

use crate::metric::{Definition, Metric, Score, Scorer, of_rows};
use crate::task::{Query, Task};

pub(super) struct MeanF1 {
    definition: Definition,
    classes: Vec<usize>,
    /// They are in the order of their rows.
    trials: Vec<Trial>,
}

/// An image that has a class, or is said to.
#[derive(Clone, Copy)]
struct Trial {
    row: usize,
    class: usize,
    has_class: bool,
    is_hit: bool,
}

/// The weights of one class's trials.
#[derive(Clone, Copy, Default)]
struct Totals {
    positives: f64,
    hits: f64,
    trials: f64,
    squares: f64,
}

impl Totals {
    fn jaccard(self) -> Option<f64> {
        (self.positives > 0.0).then(|| self.hits / self.trials)
    }
}

impl MeanF1 {
    /// A constant answer has none, as it is never near a model's.
    pub(super) fn new(definition: Definition, task: &dyn Task, query: Query) -> Option<Self> {
        let classes = task.classes_of(query);
        (classes.len() > 1 && query.constant.is_none()).then_some(())?;
        let mut trials = Vec::new();
        for &class in &classes {
            let hits = task.hits(Query { class: Some(class), ..query })?;
            trials.extend(hits.map(|(row, tally)| Trial {
                row,
                class,
                has_class: tally.objects > 0.0,
                is_hit: tally.found > 0.0,
            }));
        }
        trials.sort_by_key(|trial| trial.row);
        Some(Self { definition, classes, trials })
    }

    fn within(&self, rows: &[usize]) -> Cow<'_, [Trial]> {
        of_rows(&self.trials, |trial| trial.row, rows)
    }

    fn totals(&self, trials: &[Trial], weights: &[f64]) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); self.classes[self.classes.len() - 1] + 1];
        for trial in trials {
            let (class, weight) = (&mut totals[trial.class], weights[trial.row]);
            class.positives += weight * f64::from(trial.has_class);
            class.hits += weight * f64::from(trial.is_hit);
            class.trials += weight;
            class.squares += weight * weight;
        }
        totals
    }

    /// Rows that lack one of the classes have no score, as it could be anything there.
    fn expand(&self, rows: &[usize], weights: &[f64]) -> Option<Expansion> {
        let (trials, share) = (self.within(rows), 1.0 / self.classes.len() as f64);
        let (totals, mut mean) = (self.totals(&trials, weights), Expansion::new(rows.len()));
        for class in self.classes.iter().map(|&class| totals[class]) {
            let jaccard = class.jaccard()?;
            mean.value += share * dice(jaccard);
            // F1 is concave in Jaccard's index, so the index's variance lowers it.
            let variance = jaccard * (1.0 - jaccard) * class.squares / class.trials.powi(2);
            mean.bias -= share * 2.0 * variance / (1.0 + jaccard).powi(3);
        }
        let mut place = 0;
        for &Trial { row, class, has_class, is_hit } in &*trials {
            place += rows[place..].iter().take_while(|&&other| other < row).count();
            let (class, jaccard) = (totals[class], totals[class].jaccard()?);
            let slope = 2.0 / (1.0 + jaccard).powi(2) / class.trials;
            mean.derivatives[place] += share * slope * (f64::from(is_hit) - jaccard);
            mean.stakes[place][1] += share * f64::from(has_class) * weights[row] / class.positives;
        }
        Some(mean)
    }
}

impl Metric for MeanF1 {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        let scores = Vec::from_iter(self.by_class(weights).into_iter().flatten());
        (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let expansion = self.expand(rows, scorer.weights)?;
        let weights = Vec::from_iter(rows.iter().map(|&row| scorer.weights[row]));
        Some(Score::Linearised(expansion.linearised(scorer.design, rows, &weights)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        Some(self.expand(&Vec::from_iter(0..weights.len()), weights)?.derivatives)
    }

    /// Further errors count most in the rarest class.
    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        let totals = self.totals(&self.within(rows), scorer.weights);
        self.classes.iter().map(|&class| totals[class].trials).fold(f64::MAX, f64::min)
    }

    fn by_class(&self, weights: &[f64]) -> Vec<Option<f64>> {
        let totals = self.totals(&self.trials, weights);
        totals.into_iter().map(|class| class.jaccard().map(dice)).collect()
    }
}
