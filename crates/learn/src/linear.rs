//! Logistic regression and the linear SVM, with scikit-learn's objectives.

use rayon::prelude::*;

use crate::matrix::{add_weighted_rows, dots};
use crate::vectors::{add_combination, add_scaled, cross_entropy, dot};
use crate::{Matrix, lbfgs, span};

/// scikit-learn's default, on the gradient of the mean loss.
const TOLERANCE: f32 = 1e-4;
/// Rows are taken in blocks that are still in the processor's cache when the gradient needs them.
const BLOCK_VALUES: usize = 32_768;
/// A thread takes rows that need this many multiplications, which dwarfs the cost of waking it.
const PART_PRODUCTS: usize = 1 << 22;
/// The loss of one output takes about as long as this many multiplications.
const PRODUCTS_AN_OUTPUT: usize = 64;
/// Each part has a gradient of its own, which must be small beside its rows.
const FEWEST_PART_ROWS: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Loss {
    /// `LogisticRegression`: multinomial, with a free intercept.
    Logistic,
    /// `LinearSVC`: one class against the rest, with a penalised intercept.
    SquaredHinge,
}

impl Loss {
    /// Returns the rows' total loss, and replaces their `outputs` by the loss's slope along each.
    fn differentiate(self, outputs: &mut Matrix, labels: &[usize]) -> f64 {
        if self != Self::Logistic || outputs.column_count() == 1 {
            let rows = outputs.rows_mut().zip(labels);
            return rows.map(|(row, &label)| f64::from(self.of_row(row, label))).sum();
        }
        cross_entropy(outputs.values_mut(), labels)
    }

    /// The same for outputs that each stand alone.
    fn of_row(self, outputs: &mut [f32], label: usize) -> f32 {
        match (self, outputs) {
            (Self::Logistic, [output]) => {
                let sign = if label == 1 { 1.0 } else { -1.0 };
                let margin = sign * *output;
                *output = -sign / (1.0 + margin.exp());
                (-margin).max(0.0) + (-margin.abs()).exp().ln_1p()
            }
            (Self::Logistic, _) => unreachable!("several outputs share one softmax"),
            (Self::SquaredHinge, outputs) => {
                let first_class = usize::from(outputs.len() == 1);
                let mut loss = 0.0;
                for (class, output) in (first_class..).zip(outputs) {
                    let sign = if class == label { 1.0 } else { -1.0 };
                    let shortfall = (1.0 - sign * *output).max(0.0);
                    *output = -2.0 * sign * shortfall;
                    loss += shortfall * shortfall;
                }
                loss
            }
        }
    }
}

pub(crate) struct Linear {
    /// One weight vector per output, then one intercept per output.
    parameters: Vec<f32>,
    /// One per class, but two classes share a single output.
    outputs: usize,
}

impl Linear {
    pub(crate) fn fit(x: &Matrix, labels: &[usize], classes: usize, loss: Loss, cost: f32) -> Self {
        let outputs = if classes == 2 { 1 } else { classes };
        if x.column_count() > 2 * x.row_count()
            && let Some(coordinates) = span::coordinates(x)
        {
            let mut parameters = Self::fit(&coordinates, labels, classes, loss, cost).parameters;
            let (weights, intercepts) = parameters.split_at_mut(outputs * x.row_count());
            return Self {
                parameters: [&span::lift(weights, &coordinates, x)[..], intercepts].concat(),
                outputs,
            };
        }
        let (rows, columns) = (x.row_count(), x.column_count());
        let (share, weight_count) = (1.0 / rows as f32, outputs * columns);
        let penalty = share / cost;
        let penalised = if loss == Loss::Logistic { weight_count } else { weight_count + outputs };
        let block_rows = (BLOCK_VALUES / (columns + outputs)).max(1).next_multiple_of(4);
        let part_rows = (PART_PRODUCTS / (outputs * (columns + PRODUCTS_AN_OUTPUT)))
            .max(FEWEST_PART_ROWS)
            .next_multiple_of(block_rows);
        let parameters = lbfgs::minimise(weight_count + outputs, TOLERANCE, |point, gradient| {
            let of_part = |(part, labels): (&[f32], &[usize])| {
                let (mut total, mut sums) = (0.0, vec![0.0; point.len()]);
                let (weight_slopes, intercept_slopes) = sums.split_at_mut(weight_count);
                for (block, labels) in
                    part.chunks(block_rows * columns).zip(labels.chunks(block_rows))
                {
                    let mut slopes = evaluate(block, point, outputs);
                    total += loss.differentiate(&mut slopes, labels);
                    add_combination(intercept_slopes, &vec![1.0; labels.len()], slopes.values());
                    add_weighted_rows(weight_slopes, &slopes, block);
                }
                (total, sums)
            };
            let parts = x.values().par_chunks(part_rows * columns);
            let parts: Vec<_> = parts.zip(labels.par_chunks(part_rows)).map(of_part).collect();
            gradient.fill(0.0);
            parts.iter().for_each(|(_, sums)| add_scaled(gradient, share, sums));
            let total: f64 = parts.iter().map(|(total, _)| total).sum();
            let shrunk = &point[..penalised];
            add_scaled(gradient, penalty, shrunk);
            total * f64::from(share) + 0.5 * f64::from(penalty * dot(shrunk, shrunk))
        });
        Self { parameters, outputs }
    }

    pub(crate) fn scores(&self, x: &Matrix) -> Matrix {
        let scores = evaluate(x.values(), &self.parameters, self.outputs);
        if self.outputs > 1 {
            return scores;
        }
        Matrix::from_rows(scores.rows().map(|row| [-row[0] / 2.0, row[0] / 2.0]))
    }
}

fn evaluate(rows: &[f32], parameters: &[f32], outputs: usize) -> Matrix {
    let (weights, intercepts) = parameters.split_at(parameters.len() - outputs);
    let mut values = dots(rows, weights, weights.len() / outputs);
    for row in values.rows_mut() {
        row.iter_mut().zip(intercepts).for_each(|(value, intercept)| *value += intercept);
    }
    values
}
