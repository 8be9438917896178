//! Asks a second model, learnt from the test images, whether it agrees with this one in the field.
//!
//! The field's error is the disagreement there, corrected by how far disagreement is off on the test
//! set. The correction need not carry over, but it cannot exceed the second model's own error.

use data::predictions::number_distinct;
use learn::{Matrix, Probe, argmax};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::survey::{Design, Mean};
use words::{count, percent};

use super::{Forecast, Uncovered};
use crate::experiments::{FEWEST_GROUPS, out_of_fold, probabilities};
use crate::study::{Pool, Study};
use crate::trial::{Field, Trial};

const COST: f32 = 1.0;
/// A second model that errs more often in the field leaves an interval too wide to be of use.
const WEAKEST: f64 = 0.25;

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Opinion {
    pub(crate) features: String,
    pub(crate) test_images: usize,
    pub(crate) field_images: usize,
    /// The second model's own error on test images that it has not seen.
    pub(crate) probe_error: Estimate,
    /// Its likely error in the field, from its doubt and its quarrels with nearest neighbours.
    pub(crate) probe_field_error: f64,
    pub(crate) field_disagreement: Estimate,
    /// The share of the second model's doubt in the field on which the model sides with it.
    pub(crate) likeness: f64,
}

pub(super) fn forecast(trial: &Trial, field: &Field) -> Result<Forecast, String> {
    let (study, answers) =
        (trial.pictures.as_ref().ok_or("The images were not read.")?, &trial.answers);
    let [tested, seen] = study.pools.get(Pool::Sample) else {
        return Err("The field's images were not read.".into());
    };
    let labels: Vec<usize> = tested.iter().map(|&row| answers.labels[row] as usize).collect();
    let (classes, groups) = (trial.classes.names.len(), study.count_groups(tested.iter().copied()));
    if groups < FEWEST_GROUPS || labels.iter().all(|&label| label == labels[0]) {
        return Err(format!(
            "A second model cannot be learnt from {}; label more, of every class.",
            count(groups, "independent test image")
        ));
    }
    let [of_test, of_field] =
        [tested, seen].map(|images| study.features.matrix(&study.settings.features.parts, images));
    let held_out: Vec<usize> =
        out_of_fold(study, tested, &of_test, &labels, COST).rows().map(argmax).collect();
    let nearest = Probe::Nearest.fit(of_test.clone(), &labels, COST).predict(&of_field);
    let chances: Matrix = probabilities(of_test, &labels, &of_field, classes, COST);
    let opinions: Vec<usize> = chances.rows().map(argmax).collect();

    let first = seen.first().map_or(0, |_| study.datasets[0].images.len());
    let rows: Vec<usize> = seen.iter().map(|image| field.pictured[image - first]).collect();
    let (test, in_field) = (
        part(&trial.test.design, tested, tested, study),
        part(&field.sample.design, &rows, seen, study),
    );
    let mean = |design: &Design, outcome: &dyn Fn(usize) -> f64| {
        design.mean(design.rows(), outcome).ok_or("The images that were read have no weight.")
    };
    let share =
        |design: &Design, test: &dyn Fn(usize) -> bool| mean(design, &|row| f64::from(test(row)));
    let (said, said_in_field) = (
        |row: usize| answers.replies.classes[tested[row]] as usize,
        |row: usize| field.replies.classes[rows[row]] as usize,
    );
    let probe_error = share(&test, &|row| held_out[row] != labels[row])?;
    let wrong_together =
        share(&test, &|row| held_out[row] == said(row) && said(row) != labels[row])?;
    let right_alone = share(&test, &|row| held_out[row] != said(row) && said(row) == labels[row])?;
    let disagreement = share(&in_field, &|row| opinions[row] != said_in_field(row))?;

    let doubt = |row: usize| 1.0 - f64::from(chances.row(row)[opinions[row]]);
    let (doubted, quarrels) = (
        mean(&in_field, &doubt)?.value,
        share(&in_field, &|row| opinions[row] != nearest[row])?.value,
    );
    let likeness =
        mean(&in_field, &|row| doubt(row) * f64::from(opinions[row] == said_in_field(row)))?.value
            / doubted.max(1e-9);
    eprintln!(
        "DIAG {} {} {} {} {} {} {} {}",
        probe_error.value,
        wrong_together.value,
        right_alone.value,
        disagreement.value,
        doubted,
        quarrels,
        likeness,
        disagreement.effective_size(0.025)
    );
    let probe_field_error = probe_error.value.max(doubted).max(quarrels);
    if probe_field_error > WEAKEST {
        return Err(format!(
            "The second model, on {} features, is too weak: it probably errs on {} of the field. Label more test images, or give stronger --features.",
            study.settings.features.name,
            percent(probe_field_error)
        ));
    }
    let value = (disagreement.value + wrong_together.value - right_alone.value).clamp(0.0, 1.0);
    let bounds = |tail| {
        let Estimate { value: centre, low, high } = disagreement.bounds(tail);
        Estimate {
            value,
            low: (centre - (centre - low).hypot(probe_field_error)).min(value),
            high: (centre + (high - centre).hypot(probe_field_error)).max(value),
        }
    };
    let untested =
        |row: usize| said_in_field(row) < classes && !labels.contains(&said_in_field(row));
    let names: std::collections::BTreeSet<&String> = (0..rows.len())
        .filter(|&row| untested(row))
        .map(|row| &trial.classes.names[said_in_field(row)])
        .collect();
    let uncovered = Uncovered {
        share: share(&in_field, &untested)?.value,
        names: names.into_iter().cloned().collect(),
    };
    let interval = |mean: Mean| mean.interval(trial.confidence);
    let opinion = Opinion {
        features: study.settings.features.name.clone(),
        test_images: tested.len(),
        field_images: seen.len(),
        probe_error: interval(probe_error),
        probe_field_error,
        field_disagreement: interval(disagreement),
        likeness,
    };
    Ok(Forecast { opinion: Some(opinion), ..Forecast::new(trial, uncovered, bounds) })
}

/// The design of some rows, whose `images` may tie further ones together.
fn part(design: &Design, rows: &[usize], images: &[usize], study: &Study) -> Design {
    let stated = number_distinct(rows.iter().map(|&row| Some(design.clusters()[row])));
    let seen = number_distinct(images.iter().map(|&image| Some(study.group(image))));
    let weights = rows.iter().map(|&row| design.weights()[row]).collect();
    Design::new(
        weights,
        crate::relations::join_numberings(rows.len(), &[stated, seen]),
        vec![0; rows.len()],
        &[],
    )
}
