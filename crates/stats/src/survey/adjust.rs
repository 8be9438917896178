//! Estimates for a field from a test set that differs from it in known ways.
//!
//! All of them assume that the adjusted variables explain which images were tested.

use super::regression::expit;
use super::{Covariates, Design, Mean};
use crate::effective_size;

/// A fold that holds all of a rare level would otherwise give it a weight without end.
const MOST_GAIN_FROM_FOLDS: f64 = 5.0;

#[derive(Clone)]
pub struct Adjusted {
    pub mean: Mean,
    /// The weights of the test rows.
    pub weights: Vec<f64>,
}

impl Adjusted {
    fn new(
        test: &Design,
        weights: Vec<f64>,
        outcomes: &[f64],
        fitted: impl Fn(usize) -> f64,
    ) -> Option<Self> {
        let design = test.reweighted(weights.clone());
        let mean =
            design.mean_around(test.rows(), |r| outcomes[r], |r| outcomes[r] - fitted(r), None)?;
        Some(Self { mean, weights })
    }

    fn moved_to(self, value: f64, variance: f64) -> Self {
        Self { mean: self.mean.moved_to(value, variance), ..self }
    }

    /// Adds the variance from knowing the field by a sample, given each field row's fitted outcome.
    pub fn in_field(self, field: &Design, fitted: impl Fn(usize) -> f64) -> Self {
        let value = self.mean.value;
        self.moved_to(value, field.mean(field.rows(), fitted).map_or(0.0, |mean| mean.variance))
    }

    /// Kish's number of equal rows that the weights are worth.
    pub fn kish(&self) -> f64 {
        effective_size(self.weights.iter().copied())
    }

    pub fn heaviest_row(&self) -> f64 {
        self.weights.iter().copied().fold(0.0, f64::max) / self.weights.iter().sum::<f64>()
    }
}

/// Gives each of the `cells` its share. Also returns each cell's own mean.
pub fn post_stratify(
    test: &Design,
    outcomes: &[f64],
    cells: &[u32],
    shares: &[f64],
) -> Option<(Adjusted, Vec<f64>)> {
    let (mut totals, mut means) = (vec![0.0; shares.len()], vec![0.0; shares.len()]);
    let cell = |row: usize| cells[row] as usize;
    for (row, weight) in test.weights().iter().enumerate() {
        totals[cell(row)] += weight;
        means[cell(row)] += weight * outcomes[row];
    }
    totals.iter_mut().for_each(|total| *total = f64::max(*total, f64::MIN_POSITIVE));
    means.iter_mut().zip(&totals).for_each(|(mean, total)| *mean /= total);
    let weight = |row: usize| test.weights()[row] / totals[cell(row)] * shares[cell(row)];
    let weights = test.rows().map(weight).collect();
    Some((Adjusted::new(test, weights, outcomes, |row| means[cell(row)])?, means))
}

/// Scales the weights until each column has its stated mean. `None` if no weights do.
///
/// Also returns the coefficients of the outcome's regression on the columns.
pub fn rake(
    test: &Design,
    outcomes: &[f64],
    covariates: &Covariates,
    means: &[f64],
) -> Option<(Adjusted, Vec<f64>)> {
    let (rows, all): (Vec<usize>, f64) = (test.rows().collect(), test.total());
    let start = |row: usize| test.weights()[row] / all;
    let tilt = covariates.solve(&rows, means, |row, log| [start(row) * log.exp(); 2]).ok()?;
    let weights = test.rows().map(|row| start(row) * covariates.predictor(&tilt, row).exp());
    let totals = covariates.totals(test.rows().map(|row| (row, start(row) * outcomes[row])));
    let line = covariates.linear(&rows, start, &totals);
    let (weights, residual): (Vec<f64>, _) =
        (weights.collect(), |row: usize| outcomes[row] - covariates.predictor(&line, row));
    let mean = test.reweighted(weights.clone()).mean_around(
        test.rows(),
        |row| outcomes[row],
        residual,
        Some(0.0),
    )?;
    Some((Adjusted { mean, weights }, line))
}

fn weighted_rows(design: &Design) -> f64 {
    design.weights().iter().filter(|&&weight| weight > 0.0).count() as f64
}

/// A test set with outcomes from 0 to 1, and a sample of the field without any.
pub struct Shift<'a> {
    pub test: &'a Design,
    pub outcomes: &'a [f64],
    pub field: &'a Design,
    /// The test rows, then the field's.
    pub covariates: &'a Covariates,
}

impl Shift<'_> {
    fn tested(&self) -> usize {
        self.outcomes.len()
    }

    fn all_rows(&self) -> std::ops::Range<usize> {
        0..self.tested() + self.field.weights().len()
    }

    /// Returns each field row's number among the covariates, and its share.
    fn field_shares(&self) -> impl Iterator<Item = (usize, f64)> {
        let all = self.field.total();
        (self.tested()..).zip(self.field.weights().iter().map(move |weight| weight / all))
    }

    /// The log-odds of being a test row, learnt from the rows that are `known`.
    fn membership(&self, known: impl Fn(usize) -> bool) -> Vec<f64> {
        let average = |design: &Design| design.total() / weighted_rows(design);
        let (of_test, of_field) = (average(self.test), average(self.field));
        let weight = |row: usize| match row.checked_sub(self.tested()) {
            None => self.test.weights()[row] / of_test,
            Some(row) => self.field.weights()[row] / of_field,
        };
        let rows: Vec<usize> = self.all_rows().filter(|&row| known(row)).collect();
        self.covariates.logistic(&rows, weight, |row| f64::from(row < self.tested()))
    }

    fn risk(&self, known: impl Fn(usize) -> bool) -> Vec<f64> {
        let rows: Vec<usize> = self.test.rows().filter(|&row| known(row)).collect();
        self.covariates.logistic(&rows, |row| self.test.weights()[row], |row| self.outcomes[row])
    }

    fn weight(&self, membership: &[f64], row: usize) -> f64 {
        self.test.weights()[row] * (-self.covariates.predictor(membership, row)).exp()
    }

    fn chance(&self, risk: &[f64], row: usize) -> f64 {
        expit(self.covariates.predictor(risk, row))
    }

    pub fn raked(&self) -> Option<Adjusted> {
        let means = self.covariates.totals(self.field_shares());
        let (raked, line) = rake(self.test, self.outcomes, self.covariates, &means)?;
        Some(
            raked.in_field(self.field, |row| self.covariates.predictor(&line, self.tested() + row)),
        )
    }

    pub fn propensity(&self) -> Option<Adjusted> {
        let (membership, risk) = (self.membership(|_| true), self.risk(|_| true));
        let weights = self.test.rows().map(|row| self.weight(&membership, row)).collect();
        let weighted = Adjusted::new(self.test, weights, self.outcomes, |_| 0.0)?;
        Some(weighted.in_field(self.field, |row| self.chance(&risk, self.tested() + row)))
    }

    /// The field's mean of a fitted chance of error. Its variance is the first-order one of a
    /// bootstrap that refits, and its weights say how far each test row sways it.
    pub fn model_based(&self) -> Option<Adjusted> {
        let (risk, all) = (self.risk(|_| true), self.test.total());
        let chance = |row| self.chance(&risk, row);
        let slope = |row| chance(row) * (1.0 - chance(row));
        let pull =
            self.covariates.totals(self.field_shares().map(|(r, share)| (r, share * slope(r))));
        let (rows, share): (Vec<usize>, _) =
            (self.test.rows().collect(), |row: usize| self.test.weights()[row] / all);
        let sway = self.covariates.linear(&rows, |row| share(row) * slope(row), &pull);
        let influence =
            |row| self.covariates.predictor(&sway, row) * (self.outcomes[row] - chance(row));
        let variance = self.test.mean(self.test.rows(), influence)?.variance;
        let field = self.field.mean(self.field.rows(), |row| chance(self.tested() + row))?;
        let mut adjusted = self.propensity()?;
        adjusted.mean.variance = variance + field.variance;
        Some(adjusted.moved_to(field.value, 0.0))
    }

    /// For a random test set: its mean, corrected by how far its mean `risk` is from the field's
    /// (Angelopoulos, Duchi and Zrnic 2023). The risks run over the test rows and then the field's.
    pub fn prediction_powered(&self, risks: &[f64]) -> Option<Adjusted> {
        let of_test =
            |term: &dyn Fn(usize) -> f64| Some(self.test.mean(self.test.rows(), term)?.value);
        let (error, risk) = (of_test(&|row| self.outcomes[row])?, of_test(&|row| risks[row])?);
        let covariance = of_test(&|row| (self.outcomes[row] - error) * (risks[row] - risk))?;
        let field = self.field.mean(self.field.rows(), |row| risks[self.tested() + row])?;
        let weights = self.test.weights().iter().chain(self.field.weights());
        let counted = (0..).zip(weights).filter(|&(_, &weight)| weight > 0.0).map(|(row, _)| row);
        let all = Design::simple(risks.len()).mean(counted, |row| risks[row])?;
        let slope =
            covariance / ((1.0 + weighted_rows(self.test) / field.rows) * all.variance * all.rows);
        let weights = self.test.weights().to_vec();
        let adjusted = Adjusted::new(self.test, weights, self.outcomes, |row| slope * risks[row])?;
        Some(
            adjusted.moved_to(error + slope * (field.value - risk), slope * slope * field.variance),
        )
    }

    /// Cross-fitted: each row's weight and chance of error come from the other `folds`, which
    /// number the test rows and then the field's. With a single fold they come from all rows.
    pub fn doubly_robust(&self, folds: &[usize]) -> Option<Adjusted> {
        let count = folds.iter().max()? + 1;
        let fit = |fold: usize| {
            let known = |row: usize| count == 1 || folds[row] != fold;
            (self.membership(known), self.risk(known))
        };
        let (fits, whole): (Vec<_>, _) = ((0..count).map(fit).collect(), self.membership(|_| true));
        let chance = |row: usize| self.chance(&fits[folds[row]].1, row);
        let weight = |row: usize| {
            self.weight(&fits[folds[row]].0, row)
                .min(MOST_GAIN_FROM_FOLDS * self.weight(&whole, row))
        };
        let adjusted = Adjusted::new(
            self.test,
            self.test.rows().map(weight).collect(),
            self.outcomes,
            chance,
        )?;
        let missed = self.test.reweighted(adjusted.weights.clone());
        let missed = missed.mean(self.test.rows(), |row| self.outcomes[row] - chance(row))?;
        let field = self.field.mean(self.field.rows(), |row| chance(self.tested() + row))?;
        Some(adjusted.moved_to(field.value + missed.value, field.variance))
    }
}
