//! A share of trials that went wrong or right, where an image may hold any number of trials.

use std::borrow::Cow;

use stats::detection::Tally;

use super::{Definition, Metric, Score, Scorer};

/// A search passes over more rows than this faster than single steps do.
const LEAP: usize = 24;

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
    items: &'a [T],
    row_of: impl Fn(&T) -> usize,
    mut rows: &[usize],
) -> Cow<'a, [T]> {
    if rows.last().is_some_and(|&last| last + 1 == rows.len()) {
        return items[..items.partition_point(|item| row_of(item) < rows.len())].into();
    }
    let (mut places, mut found, mut next) = (vec![0_u32; LEAP], 0, 0);
    while let Some((item, &row)) = items.get(next).map(&row_of).zip(rows.first()) {
        if items.get(next + LEAP).is_some_and(|far| row_of(far) < row) {
            next += leading(&items[next..], |item| row_of(item) < row);
        } else if rows.get(LEAP).is_some_and(|&far| far < item) {
            rows = &rows[leading(rows, |&row| row < item)..];
        } else {
            if found == places.len() {
                places.resize(2 * found, 0);
            }
            // Which of the two comes first cannot be foreseen, so this step does not branch on it.
            places[found] = next as u32;
            found += usize::from(item == row);
            next += usize::from(item <= row);
            rows = &rows[usize::from(row < item)..];
        }
    }
    places[..found].iter().map(|&place| items[place as usize].clone()).collect()
}

/// Counts the leading items that are `passed`, in steps that double.
fn leading<T>(items: &[T], passed: impl Fn(&T) -> bool) -> usize {
    let mut end = 2 * LEAP;
    while items.get(end).is_some_and(&passed) {
        end *= 2;
    }
    items[..end.min(items.len())].partition_point(passed)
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
        let within = self.within(rows);
        let mean = scorer.design.mean_of(within.iter().map(observe))?;
        if !self.is_of_answers {
            return Some(Score::Mean(mean));
        }
        // Without a sign, the bits of weights are in their order, and are compared much faster.
        let bits = rows.iter().map(|&row| scorer.weights[row].abs().to_bits());
        let heaviest = f64::from_bits(bits.max()?);
        Some(Score::Mean(mean.allowing_for(heaviest / weight_of(&within, scorer))))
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
        weight_of(&self.within(rows), scorer)
    }
}

fn weight_of(rows: &[(usize, Counts)], scorer: Scorer) -> f64 {
    rows.iter().map(|&(row, counts)| scorer.weights[row] * counts.trials).sum()
}
