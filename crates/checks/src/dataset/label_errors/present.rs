//! The suspect labels in words and in a gallery.

use corpus::features::FeatureSet;
use corpus::probes::ProbedCorpus;
use corpus::{Corpus, Pool};
use report::{Block, Finding};
use words::{count, percent, percent_with_interval};

use super::{Measurement, Suspect};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::handover::WeakFeatures;
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};

const SERIOUS_SHARE: f64 = 0.03;
const SUSPECTS_SHOWN: usize = 3 * ROW_LENGTH;

pub(super) fn present(corpus: &ProbedCorpus, measurement: Measurement) -> Outcome {
    let summary = summary(corpus, &measurement);
    let weak = lacks_features(corpus, &measurement).then_some(WeakFeatures);
    let Measurement { values, likely_errors, is_reliable, scored_share, .. } = measurement;
    let action = "Look at these images, and correct the labels that are wrong; begin with \
                  validation and test.";
    let finding = (!likely_errors.is_empty()).then(|| Finding {
        paths: corpus.paths(likely_errors.iter().map(|suspect| suspect.image)),
        ..Finding::warning("suspects", summary.clone(), action)
    });
    let blocks = suspects(corpus, &values.details).into_iter().collect();
    let hint = |Suspect { path, label, suggestion, probability, .. }: &Suspect| {
        let chance = percent(f64::from(*probability));
        (
            path.clone(),
            format!(
                "Labelled {label}, predicted {suggestion}; the label's probability is {chance}."
            ),
        )
    };
    let hints: Vec<_> = values.details.iter().map(hint).collect();
    let diagnosis = finding.map(|finding| {
let Some((scored, all)) = scored_share.zip(values.wrong_share) else { return finding.into() };
        let Suspect { path, label, suggestion, .. } = &likely_errors[0];
        let title = format!(
            "About {} of the labels look wrong, such as {path}: labelled {label}, predicted {suggestion}.",
            percent_with_interval(all)
        );
        // So many harm training too, which the cost leaves out.
        let weight = if all.low >= SERIOUS_SHARE { Weight::Serious } else { Weight::Notable };
Diagnosis::new(finding, Cause::Labels, weight).titled(title).shown_by(Evidence::WrongLabels(scored))
    });
    Outcome::new(summary, values, blocks)
        .inconclusive_if(!is_reliable)
        .handing_over(weak)
        .hinting(hints)
        .with(diagnosis)
}

fn summary(corpus: &Corpus, measurement: &Measurement) -> String {
    let Measurement { values, likely_errors, is_reliable, .. } = measurement;
    let (model, hints) = (accuracy(corpus, measurement), hints(corpus, measurement));
    match likely_errors.first().zip(values.wrong_share) {
        None if !is_reliable => {
            let trial = if measurement.is_trial { ", as one fold in five shows" } else { "" };
            format!("Wrong labels cannot be told from hard images{trial}: {model}.{hints}")
        }
        None => format!(
            "No more labels look wrong than a model's own mistakes explain: {model}.{hints}"
        ),
        Some((Suspect { path, label, suggestion, .. }, share)) => format!(
            "About {} of the labels look wrong, with {} such as {path}, which is labelled {label} \
             but predicted as {suggestion}. Overall, {model}.",
            percent_with_interval(share),
            count(likely_errors.len(), "likely error")
        ),
    }
}

fn accuracy(corpus: &Corpus, Measurement { values, is_users_model, .. }: &Measurement) -> String {
    let (accuracy, baseline) = (percent_with_interval(values.agreement), percent(values.baseline));
    let examined = count(values.examined, corpus.unit_of(Pool::Task));
    if *is_users_model {
        format!(
            "your model's accuracy is {accuracy}, against {baseline} for the majority class (the \
             {examined} that it has probabilities for)"
        )
    } else {
        format!(
            "a linear probe's cross-validated accuracy is {accuracy}, against {baseline} for the \
             majority class ({} features, {examined})",
            corpus.settings.features.name
        )
    }
}

fn is_classic(corpus: &Corpus, measurement: &Measurement) -> bool {
    corpus.settings.features == FeatureSet::classic() && !measurement.is_users_model
}

/// Whether there is no answer, and stronger features might give one.
fn lacks_features(corpus: &Corpus, measurement: &Measurement) -> bool {
    is_classic(corpus, measurement)
        && !measurement.is_reliable
        && measurement.likely_errors.is_empty()
}

/// What to do next when there is no finding.
fn hints(corpus: &Corpus, measurement: &Measurement) -> String {
    let stronger = match is_classic(corpus, measurement) {
        true => " Try --features dinov2 --only label-errors.",
        false => "",
    };
    match measurement.values.details.len() {
        0 if measurement.is_trial => format!(" No suspects are listed.{stronger}"),
        0 => stronger.into(),
        suspects => format!(" --findings lists {} as hints.{stronger}", count(suspects, "suspect")),
    }
}

fn suspects(corpus: &Corpus, suspects: &[Suspect]) -> Option<Block> {
    let tile = |Suspect { image, label, suggestion, .. }: &Suspect| {
        corpus.tile(*image, format!("labelled {label}, predicted {suggestion}"))
    };
    gallery(
        "Suspects",
        "The likeliest errors come first. These are for a person to review, not corrections.",
        [(String::new(), suspects.iter().take(SUSPECTS_SHOWN).map(tile).collect())],
    )
}
