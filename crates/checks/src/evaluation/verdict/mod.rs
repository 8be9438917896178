//! The verdict on a target, in words that a person can sign.

mod blockers;
mod conditions;
mod measure;
mod population;
mod present;
mod ruling;

use std::collections::BTreeMap;

use corpus::Mode;
use corpus::images::Input;
use evaluation::Assessment;
use evaluation::verdict::{Bound, Category};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo, no_needs};
use measure::{Basis, Measurement};
use population::Population;
pub use ruling::ruling;

pub(crate) const CHECK: Check<Assessment, Measurement> = Check {
    info: CheckInfo {
        name: report::Report::VERDICT,
        question: "Is the target met?",
        manual: include_str!("../../../../../docs/checks/verdict.md"),
        modes: &[Mode::Trust],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::FieldFeatures],
    needs: no_needs,
    measure: |assessment, _| measure::measure(assessment),
    present: present::present,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verdict")]
struct Values {
    /// `demonstrated`, `conditional`, `failed` or `inconclusive`.
    #[schemars(with = "String")]
    verdict: Category,
    population: Population,
    /// Why it is no pass, each with what would lift it. A pass has none.
    blockers: Vec<String>,
    /// The conditions on which a conditional verdict holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<String>>")]
    provisos: Vec<String>,
    /// The short forms come first, and then each `--require`. `[each]` gives one for each class.
    requirements: Vec<RequirementValues>,
    /// The first requirement's limit, in the unit of its metric or in failures an hour.
    target: f64,
    /// `test` or `forecast`.
    #[schemars(with = "String")]
    rests_on: Basis,
    /// The further images that an inconclusive verdict needs: the most that any condition does.
    /// Left out where an estimate misses the target, as no number can then be promised.
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
    /// Where groups need images: the further ones in all, if they are mixed as the test set is.
    #[serde(skip_serializing_if = "Option::is_none")]
    needed_in_all: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hours_needed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tipping_gamma: Option<f64>,
    conditions: Vec<ConditionValues>,
    /// Each class's recall, where a constant answer would meet the target too.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "Option<BTreeMap<String, Estimate>>")]
    recalls: BTreeMap<String, Estimate>,
    /// The drawn images that have detections and no annotation, where those block a pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<String>>")]
    unconfirmed: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RequirementValues {
    text: String,
    /// The metric's name in `--require`.
    metric: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
    limit: f64,
    /// The images that count in it, such as those that have the class for a sensitivity.
    n: usize,
    /// On the whole test set or the field. Each end is a one-sided bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<Estimate>,
    /// `holds`, `fails` or `unclear`: the worst among the whole and its groups.
    status: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct ConditionValues {
    condition: String,
    /// Each end is a one-sided bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    bounds: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bound: Option<Bound>,
    /// `holds`, `fails` or `unclear`.
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
}
