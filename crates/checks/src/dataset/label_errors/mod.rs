//! Labels that a probe, or the user's own model, contradicts.

mod measure;
mod noise;
mod opinion;
mod present;

use corpus::images::Input;
use corpus::probes::ProbedCorpus;
use corpus::{FEWEST_CLUSTERS, ImageId, Mode, Need, Pool, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use opinion::Opinion;

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "label-errors",
        question: "Which labels look wrong?",
        manual: include_str!("../../../../../docs/checks/label-errors.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels, Input::Splits],
    needs,
    measure: measure::measure,
    present: present::present,
};

pub(crate) struct Measurement {
    values: Values,
    /// The suspects that are a finding.
    likely_errors: Vec<Suspect>,
    /// Whether the probe is accurate enough for the lack of a finding to mean anything.
    is_reliable: bool,
    /// Whether more images might give a finding or an all-clear.
    is_promising: bool,
    /// Only the first fold was examined.
    is_trial: bool,
    is_users_model: bool,
    /// Given a finding: the share of wrong labels among those that a score is on.
    scored_share: Option<Estimate>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "LabelErrors")]
struct Values {
    /// The likeliest error first.
    suspects: Vec<String>,
    details: Vec<Suspect>,
    /// The share of the examined labels that is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    wrong_share: Option<Estimate>,
    /// The probe's cross-validated accuracy, or that of your model.
    agreement: Estimate,
    /// The accuracy of always predicting the majority class.
    baseline: f64,
    /// The images, or crops of boxes, that were examined.
    examined: usize,
    /// Those of them in validation and test.
    held_out: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Suspect {
    path: String,
    label: String,
    suggestion: String,
    /// Of the label.
    probability: f32,
    /// The suggestion's probability less the label's, averaged over the probe and the neighbours.
    margin: f32,
    #[serde(skip)]
    image: ImageId,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    if Opinion::of_model(corpus).is_some() {
        return Ok(vec![Need::CLUSTERS]);
    }
    corpus.require_features()?;
    if corpus.by_class(corpus.pools.only(Pool::Task)).len() < 2 {
        return Err(SkipReason::needs("two classes of boxes, or of images with a single label"));
    }
    if opinion::learnable_classes(corpus).is_empty() {
        return Err(SkipReason::TooLittleEvidence(format!(
            "Too few images to look for wrong labels: fewer than two classes have {FEWEST_CLUSTERS} \
             independent ones."
        )));
    }
    let need = |pool| Need { pool, features: corpus.settings.features.parts.clone() };
    Ok([Pool::Task, Pool::HeldOut].map(need).into())
}
