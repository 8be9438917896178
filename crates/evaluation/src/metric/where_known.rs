//! A metric of one label, on only the images for which that label is known.

use super::{Definition, Metric, Score, Scorer, Tipping};

pub(crate) struct WhereKnown {
    pub(crate) metric: Box<dyn Metric>,
    pub(crate) is_known: Vec<bool>,
}

impl WhereKnown {
    fn weights(&self, weights: &[f64]) -> Vec<f64> {
        weights
            .iter()
            .zip(&self.is_known)
            .map(|(weight, &known)| weight * f64::from(known))
            .collect()
    }

    fn rows(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().copied().filter(|&row| self.is_known[row]).collect()
    }
}

impl Metric for WhereKnown {
    fn definition(&self) -> Definition {
        self.metric.definition()
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        self.metric.value(&self.weights(weights))
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        self.metric.score(scorer, &self.rows(rows))
    }

    fn weight(&self, scorer: Scorer, rows: &[usize]) -> f64 {
        self.metric.weight(scorer, &self.rows(rows))
    }

    fn tipping_gamma(&self, tipping: Tipping) -> f64 {
        self.metric.tipping_gamma(Tipping { rows: &self.rows(tipping.rows), ..tipping })
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        Some(self.weights(&self.metric.derivatives(&self.weights(weights))?))
    }
}
