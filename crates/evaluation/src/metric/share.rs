//! A share of trials that went wrong or right, where an image may hold any number of trials.

use std::borrow::Cow;
use std::cmp::Ordering;

use stats::detection::Tally;

use super::{Definition, Metric, Score, Scorer};

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub trials: f64,
    pub errors: f64,
}

impl Counts {
    pub fn misses(tally: &Tally) -> Self {
        Self { trials: tally.objects, errors: tally.objects - tally.found }
    }

    /// Counts the false ones among the detections, or among the answers that name a class.
    pub fn false_answers(tally: &Tally) -> Self {
        Self { trials: tally.found + tally.false_alarms, errors: tally.false_alarms }
    }
}

/// It is the share of errors where lower is better, and one less that where higher is.
pub struct Share {
    definition: Definition,
    /// The rows that have any trial, in rising order.
    rows: Vec<(usize, Counts)>,
    /// The model's answers decide which images are trials, so any other could have been one.
    is_of_answers: bool,
}

impl Share {
    pub fn new(definition: Definition, rows: impl IntoIterator<Item = (usize, Counts)>) -> Self {
        let rows = rows.into_iter().filter(|(_, counts)| counts.trials > 0.0).collect();
        Self { definition, rows, is_of_answers: false }
    }

    /// Marks it as a share of the images that got some answer, as a predictive value is.
    pub(crate) fn of_answers(self, is_of_answers: bool) -> Self {
        Self { is_of_answers, ..self }
    }

    pub(crate) fn within(&self, rows: &[usize]) -> Cow<'_, [(usize, Counts)]> {
        of_rows(&self.rows, |&(row, _)| row, rows)
    }
}

/// Returns the `items` of some `rows`. Both are in the rising order of their rows, and a rare class
/// and a small group are both cheap.
pub(crate) fn of_rows<'a, T: Clone>(
    mut items: &'a [T],
    row_of: impl Fn(&T) -> usize,
    mut rows: &[usize],
) -> Cow<'a, [T]> {
    if rows.last().is_some_and(|&last| last + 1 == rows.len()) {
        return items[..items.partition_point(|item| row_of(item) < rows.len())].into();
    }
    let mut found = Vec::new();
    while let Some((item, &row)) = items.first().zip(rows.first()) {
        match row_of(item).cmp(&row) {
            Ordering::Less => items = skip(items, |item| row_of(item) < row),
            Ordering::Greater => rows = skip(rows, |&row| row < row_of(item)),
            Ordering::Equal => {
                found.push(item.clone());
                items = &items[1..];
            }
        }
    }
    found.into()
}

/// Drops the leading items that are `passed`, in steps that double.
fn skip<T>(items: &[T], passed: impl Fn(&T) -> bool) -> &[T] {
    let mut end = 8;
    while items.get(end).is_some_and(&passed) {
        end *= 2;
    }
    &items[items[..end.min(items.len())].partition_point(passed)..]
}

impl Metric for Share {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        let (mut trials, mut errors) = (0.0, 0.0);
        for &(row, counts) in &self.rows {
            trials += weights[row] * counts.trials;
            errors += weights[row] * counts.errors;
        }
        (trials > 0.0).then(|| self.definition.oriented(errors / trials))
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let observe = |&(row, Counts { trials, errors })| {
            stats::survey::Observation::new(row, scorer.weights[row] * trials, errors / trials)
        };
        let mean = scorer.design.mean_of(self.within(rows).iter().map(observe))?;
        if !self.is_of_answers {
            return Some(Score::Mean(mean));
        }
        // No weight is negative, so their bits are in the same order, and are compared much faster.
        let heaviest = f64::from_bits(rows.iter().map(|&row| scorer.weights[row].to_bits()).max()?);
        Some(Score::Mean(mean.allowing_for(heaviest / self.weight(scorer, rows))))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let share = self.definition.oriented(self.value(weights)?);
        let total: f64 = self.rows.iter().map(|&(row, counts)| weights[row] * counts.trials).sum();
        let mut derivatives = vec![0.0; weights.len()];
        for &(row, Counts { trials, errors }) in &self.rows {
            derivatives[row] = self.definition.sign() * (errors - share * trials) / total;
        }
        Some(derivatives)
    }

    fn as_share(&self) -> Option<&Share> {
        Some(self)
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.within(rows).iter().map(|&(row, counts)| scorer.weights[row] * counts.trials).sum()
    }
}
