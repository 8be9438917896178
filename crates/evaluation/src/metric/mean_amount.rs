//! The mean of an amount that each image has, and that has no ceiling.

use stats::survey::{Amounts, Observation};

use super::{Definition, Metric, Score, Scorer};

pub struct MeanAmount {
    pub(crate) definition: Definition,
    /// It has one for each image, which is not a number where a model has no answer.
    pub(crate) values: Vec<f64>,
    pub(crate) amounts: Amounts,
}

/// Returns the total weight of the `values` that are numbers, and their mean.
fn weighted_mean(values: &[f64], weights: &[f64]) -> Option<[f64; 2]> {
    let (mut total, mut sum) = (0.0, 0.0);
    for (value, weight) in values.iter().zip(weights).filter(|(value, _)| !value.is_nan()) {
        (total, sum) = (total + weight, sum + weight * value);
    }
    (total > 0.0).then(|| [total, sum / total])
}

/// Returns the derivative of the mean of the `values` by each one's weight.
pub(super) fn derivatives_of_mean(values: &[f64], weights: &[f64]) -> Option<Vec<f64>> {
    let [total, mean] = weighted_mean(values, weights)?;
    let derivative = |value: &f64| if value.is_nan() { 0.0 } else { (value - mean) / total };
    Some(values.iter().map(derivative).collect())
}

impl Metric for MeanAmount {
    fn definition(&self) -> Definition {
        self.definition
    }

    fn value(&self, weights: &[f64]) -> Option<f64> {
        weighted_mean(&self.values, weights).map(|[_, mean]| mean)
    }

    fn score(&self, scorer: Scorer, rows: &[usize]) -> Option<Score> {
        let answered = rows.iter().filter(|&&row| !self.values[row].is_nan());
        let observe = |&row: &usize| Observation::new(row, scorer.weights[row], self.values[row]);
        let mean = scorer.design.mean_of(answered.map(observe))?.of_amounts(self.amounts);
        Some(Score::bounded(move |tail| mean.bounds(tail)))
    }

    fn derivatives(&self, weights: &[f64]) -> Option<Vec<f64>> {
        derivatives_of_mean(&self.values, weights)
    }
}
