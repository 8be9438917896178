//! Reweights the test set to the field's mix of classes, which its predictions give away.

use std::collections::BTreeSet;

use corpus::bootstrap;
use stats::Resampled;
use stats::survey::{post_stratify, shares_by_confusion, shares_by_likelihood};
use words::{list, percent};

use super::parts::cluster_count;
use super::{Forecast, Uncovered};
use crate::input::{Evaluation, Field};
use crate::method::Method;
use crate::task::Classification;

const ROUNDS: usize = 200;
/// Each round solves a system of this size.
const MOST_CLASSES: usize = 120;
/// Shares that go further below zero, or whose sum is further from one, are no noise: the classes
/// look different in the field.
const MOST_UNEXPLAINED: f64 = 0.1;
const ALIKE: &str =
    "The model's answers do not tell the classes apart well enough to infer their mix.";

/// What the confusion table makes of the field's predictions.
struct Mix {
    /// Each class's share of the field. Some may be negative.
    shares: Vec<f64>,
    /// Each class's weight in the test, and that of its errors.
    tested: Vec<f64>,
    wrong: Vec<f64>,
}

impl Mix {
    /// With these weights on the rows of the test and of the field. The `classes` are the tested
    /// ones, in order.
    fn infer(
        task: &Classification,
        field: &Field,
        classes: &[u32],
        [of_test, of_field]: [&[f64]; 2],
    ) -> Option<Self> {
        // Predictions that name no tested class share the last column.
        let count = classes.len();
        let place = |class: u32| classes.binary_search(&class).unwrap_or(count);
        let mut confusion = vec![vec![0.0; count + 1]; count];
        let mut predicted = vec![0.0; count + 1];
        let (mut tested, mut wrong) = (vec![0.0; count], vec![0.0; count]);
        for (row, weight) in of_test.iter().enumerate().filter(|&(_, &weight)| weight > 0.0) {
            let label = place(task.labels[row]);
            confusion[label][place(task.predictions.classes[row])] += weight;
            tested[label] += weight;
            wrong[label] += weight * task.loss.losses[row];
        }
        for (&class, weight) in field.predictions.classes.iter().zip(of_field) {
            predicted[place(class)] += weight;
        }
        let shares = shares_by_confusion(&confusion, &predicted)?;
        shares.iter().all(|share| share.is_finite()).then_some(Self { shares, tested, wrong })
    }

    fn error(&self) -> f64 {
        let errors = self.wrong.iter().zip(&self.tested).map(|(wrong, all)| wrong / all);
        clipped(&self.shares).iter().zip(errors).map(|(share, error)| share * error).sum()
    }
}

/// The field's error when both samples are drawn again. `None` if that often leaves no solution.
fn redrawn_errors(evaluation: &Evaluation, field: &Field, classes: &[u32]) -> Option<Vec<f64>> {
    let task = evaluation.task.classification()?;
    let designs = [&evaluation.test.design, &field.sample.design];
    let rounds = bootstrap::rounds(designs, evaluation.seed, ROUNDS, |[of_test, of_field]| {
        Some(Mix::infer(task, field, classes, [of_test, of_field])?.error())
    });
    (rounds.len() >= ROUNDS * 9 / 10).then_some(rounds)
}

pub(super) fn forecast(
    evaluation: &Evaluation,
    field: &Field,
    method: Method,
) -> Result<Forecast, String> {
    let (test, task) = (&evaluation.test.design, super::classification(evaluation)?);
    let labels = test.rows().filter(|&row| test.weights()[row] > 0.0).map(|row| task.labels[row]);
    let classes = &Vec::from_iter(BTreeSet::from_iter(labels))[..];
    let name = |place: usize| &task.classes.names[classes[place] as usize];
    if classes.len() > MOST_CLASSES {
        return Err(format!(
            "A mix of more than {MOST_CLASSES} classes cannot be inferred from predictions."
        ));
    }
    let weights = [test.weights(), field.sample.design.weights()];
    let Mix { shares: raw, tested, .. } = Mix::infer(task, field, classes, weights).ok_or(ALIKE)?;
    let negative = || (0..classes.len()).filter(|&class| raw[class] < 0.0);
    let negative_names = list(negative().map(name), 4);
    if negative().map(|class| -raw[class]).sum::<f64>() > MOST_UNEXPLAINED {
        return Err(format!(
            "No mix of classes explains the field's predictions: {negative_names} would need a \
             share below zero."
        ));
    }
    if (raw.iter().sum::<f64>() - 1.0).abs() > MOST_UNEXPLAINED {
        return Err("No mix of classes explains how often the model names no tested class in the \
                    field."
            .into());
    }
    let rounds = redrawn_errors(evaluation, field, classes).ok_or(ALIKE)?;
    let shares = match method {
        Method::LabelShift => clipped(&raw),
        _ => by_likelihood(field, classes, &clipped(&tested))
            .ok_or("The field's scores are not probabilities of the tested classes.")?,
    };
    let mut of_all_classes = vec![0.0; task.classes.names.len()];
    classes.iter().zip(&shares).for_each(|(&class, &share)| of_all_classes[class as usize] = share);
    let (mut adjusted, _) =
        post_stratify(test, &task.loss.losses, &task.labels, &of_all_classes).ok_or(ALIKE)?;
    let mean = adjusted.mean;
    let spread = Resampled::new(mean.value, rounds, cluster_count(test));
    adjusted.mean = mean.moved_to(mean.value, (spread.variance - mean.variance).max(0.0));
    let least = negative().map(|class| raw[class]).reduce(f64::min);
    let note = least.filter(|_| method == Method::LabelShift).map(|least| {
        format!(
            "The share of {negative_names} came out below zero, down to {}, and was set to zero.",
            percent(least)
        )
    });
    Ok(Forecast {
        class_shares: (0..classes.len()).map(name).cloned().zip(shares).collect(),
        notes: note.into_iter().collect(),
        ..Forecast::reweighted(evaluation, &adjusted, Uncovered::default())
    })
}

/// Removes negative shares, and makes the rest add up to one.
fn clipped(shares: &[f64]) -> Vec<f64> {
    let total: f64 = shares.iter().map(|share| share.max(0.0)).sum();
    shares.iter().map(|share| share.max(0.0) / total).collect()
}

fn by_likelihood(field: &Field, classes: &[u32], tested: &[f64]) -> Option<Vec<f64>> {
    let all = field.predictions.probabilities.as_ref()?;
    let places = classes.iter().map(|&class| all.classes.iter().position(|&other| other == class));
    let places: Vec<usize> = places.collect::<Option<_>>()?;
    let row = |(row, &weight)| {
        all.chances(row)
            .map(|chances| (weight, places.iter().map(|&place| chances[place]).collect()))
    };
    let rows: Vec<(f64, Vec<f64>)> = field
        .sample
        .table
        .rows()
        .zip(field.sample.design.weights())
        .map(row)
        .collect::<Option<_>>()?;
    Some(shares_by_likelihood(tested, &rows))
}
