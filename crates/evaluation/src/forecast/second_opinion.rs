//! Asks a second model, learnt from the test images, whether it agrees with this one in the field.
//!
//! The field's error is the disagreement there, corrected by how far disagreement is off on the test
//! set. The correction need not carry over, but the second model's own errors bound it: those on
//! which the two agree hide errors, and the others invent some.

use std::collections::BTreeSet;

use corpus::probes::{out_of_fold, probabilities};
use corpus::{Corpus, FEWEST_CLUSTERS, Pool};
use data::predictions::number_distinct;
use learn::{Probe, argmax};
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::{Design, Mean};
use stats::{Estimate, clopper_pearson};
use words::{count, percent};

use super::{Forecast, Uncovered};
use crate::input::{Evaluation, Field};

const COST: f32 = 1.0;
/// A second model that errs more often in the field leaves an interval too wide to be of use.
const WEAKEST: f64 = 1.0 / 3.0;
const TOO_ALIKE: &str = "The two disagree less often than the second model errs, so they share \
                         mistakes: the forecast is probably optimistic, and its interval is \
                         widened upwards.";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Opinion {
    pub features: String,
    pub test_images: usize,
    pub field_images: usize,
    /// The second model's own error on test images that it has not seen.
    pub probe_error: Estimate,
    /// Its likely error in the field, from its doubt and its quarrels with nearest neighbours.
    pub probe_field_error: f64,
    pub field_disagreement: Estimate,
    /// The share of the second model's doubt in the field on which the model sides with it.
    pub likeness: f64,
    /// The two must share mistakes.
    too_alike: bool,
}

pub(super) fn forecast(evaluation: &Evaluation, field: &Field) -> Result<Forecast, String> {
    let (corpus, task) = (
        evaluation.corpus.as_ref().ok_or("The images were not read.")?,
        super::classification(evaluation)?,
    );
    let [tested, seen] = corpus.pools.get(Pool::Sample) else {
        return Err("The field's images were not read.".into());
    };
    if !corpus.features.has(&corpus.settings.features.parts) {
        return Err("No selected check asked for the images' features.".into());
    }
    let labels: Vec<usize> = tested.iter().map(|&row| task.labels[row] as usize).collect();
    let (classes, groups) =
        (task.classes.names.len(), corpus.count_clusters(tested.iter().copied()));
    let too_few = || {
        format!(
            "A second model cannot be learnt from {}; label more, of every class.",
            count(groups, "independent test image")
        )
    };
    if groups < FEWEST_CLUSTERS || labels.iter().all(|&label| label == labels[0]) {
        return Err(too_few());
    }
    let [of_test, of_field] = [tested, seen]
        .map(|images| corpus.features.matrix(&corpus.settings.features.parts, images));
    let held_out: Vec<usize> =
        out_of_fold(corpus, tested, &of_test, &labels, COST).rows().map(argmax).collect();
    let nearest = Probe::Nearest.fit(of_test.clone(), &labels, COST).predict(&of_field);
    let chances = probabilities(of_test, &labels, &of_field, classes, COST);
    let opinions: Vec<usize> = chances.rows().map(argmax).collect();

    let rows: Vec<usize> =
        seen.iter().map(|image| field.pictured[image - corpus.datasets[0].images.len()]).collect();
    let test = learnable(&part(&evaluation.test.design, tested, tested, corpus), &labels, classes);
    let in_field = part(&field.sample.design, &rows, seen, corpus);
    let mean = |design: &Design, outcome: &dyn Fn(usize) -> f64| {
        design.mean(design.rows(), outcome).ok_or_else(too_few)
    };
    let share =
        |design: &Design, test: &dyn Fn(usize) -> bool| mean(design, &|row| f64::from(test(row)));
    let said = |row: usize| task.predictions.classes[tested[row]] as usize;
    let said_in_field = |row: usize| field.predictions.classes[rows[row]] as usize;
    let probe_error = share(&test, &|row| held_out[row] != labels[row])?;
    let correction = mean(&test, &|row| {
        f64::from(said(row) != labels[row]) - f64::from(said(row) != held_out[row])
    })?;
    let disagreement = share(&in_field, &|row| opinions[row] != said_in_field(row))?;

    let doubt = |row: usize| 1.0 - f64::from(chances.row(row)[opinions[row]]);
    let doubted = mean(&in_field, &doubt)?.value;
    let quarrels = share(&in_field, &|row| opinions[row] != nearest[row])?.value;
    let shared =
        mean(&in_field, &|row| doubt(row) * f64::from(opinions[row] == said_in_field(row)))?;
    let probe_field_error = probe_error.value.max(doubted).max(quarrels);
    if probe_field_error > WEAKEST {
        return Err(format!(
            "The second model, on {} features, is too weak: it probably errs on {} of the field. \
             Label more test images, or give stronger --features.",
            corpus.settings.features.name,
            percent(probe_field_error)
        ));
    }
    let opinion = Opinion {
        features: corpus.settings.features.name.clone(),
        test_images: tested.len(),
        field_images: seen.len(),
        probe_error: probe_error.interval(evaluation.confidence),
        probe_field_error,
        field_disagreement: sampling_bounds(disagreement, evaluation.confidence.tail()),
        likeness: shared.value / doubted.max(f64::MIN_POSITIVE),
        too_alike: disagreement.value < probe_field_error,
    };
    let untested =
        |row: usize| said_in_field(row) < classes && !labels.contains(&said_in_field(row));
    let names: BTreeSet<&String> = (0..rows.len())
        .filter(|&row| untested(row))
        .map(|row| &task.classes.names[said_in_field(row)])
        .collect();
    let uncovered = Uncovered {
        share: share(&in_field, &untested)?.value,
        names: names.into_iter().cloned().collect(),
    };
    let value = (disagreement.value + correction.value).clamp(0.0, 1.0);
    let bounds = [evaluation.confidence.tail(), evaluation.confidence.one_sided()]
        .map(|tail| opinion.widen(value, sampling_bounds(disagreement, tail)));
    let forecast = Forecast::new(uncovered, bounds);
    let notes = opinion.too_alike.then(|| TOO_ALIKE.into()).into_iter().collect();
    Ok(Forecast { opinion: Some(opinion), notes, ..forecast })
}

impl Opinion {
    /// From the bounds of the `disagreement` to those of the error.
    fn widen(&self, value: f64, disagreement: Estimate) -> Estimate {
        let (Estimate { value: centre, low, high }, error) = (disagreement, self.probe_field_error);
        let low = centre - (centre - low).hypot((1.0 - self.likeness) * error);
        // Mistakes that both make are often confident ones, which doubt does not show.
        let high = match self.too_alike {
            true => high + error,
            false => centre + (high - centre).hypot(self.likeness * error),
        };
        Estimate { value, low: low.min(value), high: high.max(value) }
    }
}

/// Korn and Graubard's alone. Rare disagreement needs no guard, as it makes the two too alike.
fn sampling_bounds(mean: Mean, tail: f64) -> Estimate {
    let trials = mean.effective_size(tail);
    clopper_pearson(mean.value * trials, trials, tail)
}

/// Without the classes that lie in one cluster: held out, they are unknown to the second model.
fn learnable(design: &Design, labels: &[usize], classes: usize) -> Design {
    let mut clusters = vec![BTreeSet::new(); classes];
    for (&label, &cluster) in labels.iter().zip(design.clusters()) {
        clusters[label].insert(cluster);
    }
    let weight = |row: usize| design.weights()[row] * f64::from(clusters[labels[row]].len() > 1);
    design.reweighted(design.rows().map(weight).collect())
}

/// The design of some rows, whose `images` may tie further ones together.
fn part(design: &Design, rows: &[usize], images: &[usize], corpus: &Corpus) -> Design {
    let stated = number_distinct(rows.iter().map(|&row| Some(design.clusters()[row])));
    let seen = number_distinct(images.iter().map(|&image| Some(corpus.cluster(image))));
    let weights = rows.iter().map(|&row| design.weights()[row]).collect();
    Design::new(
        weights,
        corpus::relations::join_numberings(rows.len(), &[stated, seen]),
        vec![0; rows.len()],
        &[],
    )
}
pub(super) fn risks(_: &Evaluation, _: &Field) -> Result<Vec<(usize,f64)>,String> { Err(String::new()) }
