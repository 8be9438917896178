//! Generalised linear models on a few categories and numbers, by Newton's method in full precision.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

const MOST_STEPS: usize = 100;
const LONGEST_STEP: f64 = 3.0;
/// The tolerance is on the gradient, for weights that sum to one.
const TOLERANCE: f64 = 1e-11;

pub enum Variable {
    /// Each row's level, from 0, and the number of levels.
    Category(Vec<u32>, usize),
    /// The numbers are best standardised, which keeps the steps even.
    Number(Vec<f64>),
    /// Each row's piece of a linear spline and how far along it lies, and the number of pieces.
    Spline(Vec<(u32, f64)>, usize),
}

/// The columns are a constant, each level but the first of each category, each number, and
/// each knot but the first of each spline.
pub struct Covariates(pub Vec<Variable>);

impl Variable {
    fn width(&self) -> usize {
        match self {
            Self::Category(_, levels) => levels - 1,
            Self::Number(_) => 1,
            Self::Spline(_, pieces) => *pieces,
        }
    }
}

impl Covariates {
    fn width(&self) -> usize {
        1 + self.0.iter().map(Variable::width).sum::<usize>()
    }

    /// A row's columns that are not zero, with their values.
    fn terms(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let terms = self.0.iter().scan(1, move |next, variable| {
            let first = std::mem::replace(next, *next + variable.width());
            let term = |level: u32, value| Some((first + level.checked_sub(1)? as usize, value));
            Some(match variable {
                Variable::Category(levels, _) => [term(levels[row], 1.0), None],
                Variable::Number(values) => [Some((first, values[row])), None],
                Variable::Spline(places, _) => {
                    let (piece, along) = places[row];
                    [term(piece, 1.0 - along), term(piece + 1, along)]
                }
            })
        });
        std::iter::once((0, 1.0)).chain(terms.flatten().flatten())
    }

    pub(super) fn predictor(&self, coefficients: &[f64], row: usize) -> f64 {
        weighted_sum(coefficients, self.terms(row))
    }

    /// The weighted total of each column.
    pub(super) fn totals(&self, weighted: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut totals = vec![0.0; self.width()];
        for (row, weight) in weighted {
            self.terms(row).for_each(|(column, value)| totals[column] += weight * value);
        }
        totals
    }

    /// The coefficients at which the columns, weighted by each row's `response` to its predictor,
    /// add up to `totals`. A response comes with its slope. Returns the last try if none does.
    pub(super) fn solve(
        &self,
        rows: &[usize],
        totals: &[f64],
        response: impl Fn(usize, f64) -> [f64; 2],
    ) -> Result<Vec<f64>, Vec<f64>> {
        let width = self.width();
        let (mut coefficients, mut all_terms, mut starts) = (vec![0.0; width], Vec::new(), vec![0]);
        for &row in rows {
            self.terms(row).for_each(|term| all_terms.push(term));
            starts.push(all_terms.len());
        }
        for _ in 0..MOST_STEPS {
            let mut gap = Col::from_fn(width, |column| totals[column]);
            // The small ridge lets columns repeat each other.
            let mut slopes = Mat::from_fn(width, width, |a, b| if a == b { 1e-13 } else { 0.0 });
            for (&row, ends) in rows.iter().zip(starts.windows(2)) {
                let terms = &all_terms[ends[0]..ends[1]];
                let [value, slope] =
                    response(row, weighted_sum(&coefficients, terms.iter().copied()));
                for &(a, x) in terms {
                    gap[a] -= value * x;
                    terms.iter().for_each(|&(b, y)| slopes[(b, a)] += slope * x * y);
                }
            }
            if gap.norm_max() < TOLERANCE {
                return Ok(coefficients);
            }
            let step = slopes.partial_piv_lu().solve(&gap);
            if !step.is_all_finite() {
                break;
            }
            let scale = (LONGEST_STEP / step.norm_max()).min(1.0);
            coefficients
                .iter_mut()
                .zip(step.iter())
                .for_each(|(coefficient, step)| *coefficient += scale * step);
        }
        Err(coefficients)
    }

    /// Logistic regression without a penalty. Where classes separate, chances end near 0 and 1.
    pub(super) fn logistic(
        &self,
        rows: &[usize],
        weight: impl Fn(usize) -> f64,
        outcome: impl Fn(usize) -> f64,
    ) -> Vec<f64> {
        let all: f64 = rows.iter().map(|&row| weight(row)).sum();
        let totals = self.totals(rows.iter().map(|&row| (row, weight(row) / all * outcome(row))));
        let fit = self.solve(rows, &totals, |row, predictor| {
            let chance = expit(predictor);
            [chance, chance * (1.0 - chance)].map(|part| part * weight(row) / all)
        });
        fit.unwrap_or_else(|nearest| nearest)
    }

    /// Solves the normal equations with these weights and right-hand side.
    pub(super) fn linear(
        &self,
        rows: &[usize],
        weight: impl Fn(usize) -> f64,
        totals: &[f64],
    ) -> Vec<f64> {
        let fit = self.solve(rows, totals, |row, fitted| [weight(row) * fitted, weight(row)]);
        fit.unwrap_or_else(|nearest| nearest)
    }
}

fn weighted_sum(coefficients: &[f64], terms: impl Iterator<Item = (usize, f64)>) -> f64 {
    terms.map(|(column, value)| coefficients[column] * value).sum()
}

pub(super) fn expit(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}
