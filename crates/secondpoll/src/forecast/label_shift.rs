//! Reweights the test set to the field's mix of classes, which its predictions give away.

use rayon::prelude::*;
use stats::survey::{post_stratify, shares_by_confusion, shares_by_likelihood};
use words::{list, percent};

use super::{Forecast, Method, Uncovered};
use crate::trial::{Field, Trial};

const ROUNDS: usize = 200;
/// Each round solves a system of this size.
const MOST_CLASSES: usize = 120;
/// Shares that go further below zero between them are no noise: the classes look different in the field.
const MOST_NEGATIVE: f64 = 0.1;
const ALIKE: &str =
    "The model's answers do not tell the classes apart well enough to infer their mix.";

pub(super) fn forecast(trial: &Trial, field: &Field, method: Method) -> Result<Forecast, String> {
    let (test, answers) = (&trial.test.design, &trial.answers);
    // The classes of labels were numbered first.
    let classes = answers.labels.iter().max().map_or(0, |last| *last as usize + 1);
    if classes > MOST_CLASSES {
        return Err(format!(
            "A mix of more than {MOST_CLASSES} classes cannot be inferred from predictions."
        ));
    }
    // The class shares by the confusion table, and each class's error, with the rows weighted so.
    let solve = |of_test: &[f64], of_field: &[f64]| {
        let (mut confusion, mut predicted) =
            (vec![vec![0.0; classes]; classes], vec![0.0; classes]);
        let mut totals = vec![[0.0; 2]; classes];
        for (row, weight) in of_test.iter().enumerate() {
            let (label, reply) =
                (answers.labels[row] as usize, answers.replies.classes[row] as usize);
            confusion[label].get_mut(reply).into_iter().for_each(|cell| *cell += weight);
            totals[label] =
                [totals[label][0] + weight, totals[label][1] + weight * answers.outcomes[row]];
        }
        for (&reply, weight) in field.replies.classes.iter().zip(of_field) {
            predicted.get_mut(reply as usize).into_iter().for_each(|cell| *cell += weight);
        }
        Some((
            shares_by_confusion(&confusion, &predicted)
                .filter(|all| all.iter().all(|s| s.is_finite()))?,
            totals,
        ))
    };
    let (raw, totals) = solve(test.weights(), field.sample.design.weights()).ok_or(ALIKE)?;
    let negative = || (0..classes).filter(|&class| raw[class] < 0.0);
    let negative_names = list(negative().map(|class| &trial.classes.names[class]), 4);
    if negative().map(|class| -raw[class]).sum::<f64>() > MOST_NEGATIVE {
        return Err(format!(
            "No mix of classes explains the field's predictions: {negative_names} would need a share below zero."
        ));
    }
    let round = |round: usize| {
        let mut random = learn::random(trial.seed, &format!("round {round}"));
        let [of_test, of_field] = [test, &field.sample.design].map(|design| {
            design
                .resampled(&mut random)
                .iter()
                .zip(design.weights())
                .map(|(a, b)| a * b)
                .collect::<Vec<_>>()
        });
        let (shares, totals) = solve(&of_test, &of_field)?;
        Some(
            clipped(&shares)
                .iter()
                .zip(totals)
                .map(|(share, [all, wrong])| share * wrong / all)
                .sum(),
        )
    };
    let rounds: Vec<f64> = (0..ROUNDS).into_par_iter().filter_map(round).collect();
    if rounds.len() < ROUNDS * 9 / 10 {
        return Err(ALIKE.into());
    }
    let shares = match method {
        Method::LabelShift => clipped(&raw),
        _ => by_likelihood(field, &clipped(&totals.iter().map(|own| own[0]).collect::<Vec<_>>()))
            .ok_or("The field's scores are not probabilities of the tested classes.")?,
    };
    let (mut adjusted, _) =
        post_stratify(test, &answers.outcomes, &answers.labels, &shares).ok_or(ALIKE)?;
    let (mean, spread) =
        (adjusted.mean, stats::Resampled::new(adjusted.mean.value, rounds, test.cluster_count()));
    adjusted.mean = mean.moved_to(mean.value, (spread.variance - mean.variance).max(0.0));
    let note = negative().map(|class| raw[class]).reduce(f64::min).filter(|_| method == Method::LabelShift).map(|least| {
        format!("The share of {negative_names} came out below zero, down to {}, and was set to zero.", percent(least))
    });
    Ok(Forecast {
        class_shares: trial.classes.names.iter().cloned().zip(shares).collect(),
        notes: note.into_iter().collect(),
        ..Forecast::reweighted(trial, &adjusted, Uncovered::default())
    })
}

/// Without negative shares, and adding up to one.
fn clipped(shares: &[f64]) -> Vec<f64> {
    let total: f64 = shares.iter().map(|share| share.max(0.0)).sum();
    shares.iter().map(|share| share.max(0.0) / total).collect()
}

fn by_likelihood(field: &Field, tested: &[f64]) -> Option<Vec<f64>> {
    let all = field.replies.probabilities.as_ref()?;
    let places =
        (0..tested.len() as u32).map(|class| all.classes.iter().position(|&own| own == class));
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
