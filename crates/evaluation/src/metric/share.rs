//! A share of trials that went wrong or right, where an image may hold any number of trials.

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
}

impl Share {
    pub fn new(definition: Definition, rows: impl IntoIterator<Item = (usize, Counts)>) -> Self {
        let rows = rows.into_iter().filter(|(_, counts)| counts.trials > 0.0).collect();
        Self { definition, rows }
    }

    /// Walks the shorter of the two lists, so that a rare class and a small group are both cheap.
    fn within(&self, rows: &[usize]) -> Vec<(usize, Counts)> {
        let find = |row: &usize| self.rows.binary_search_by_key(row, |&(row, _)| row).ok();
        match rows.last() {
            Some(&last) if last + 1 == rows.len() => {
                self.rows[..self.rows.partition_point(|&(row, _)| row <= last)].into()
            }
            _ if rows.len() < self.rows.len() => {
                rows.iter().filter_map(find).map(|place| self.rows[place]).collect()
            }
            _ => self
                .rows
                .iter()
                .copied()
                .filter(|(row, _)| rows.binary_search(row).is_ok())
                .collect(),
        }
    }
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
        let observe = |(row, Counts { trials, errors })| {
            stats::survey::Observation::new(row, scorer.weights[row] * trials, errors / trials)
        };
        scorer.design.mean_of(self.within(rows).into_iter().map(observe)).map(Score::Mean)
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

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.within(rows).iter().map(|&(row, counts)| scorer.weights[row] * counts.trials).sum()
    }
}
