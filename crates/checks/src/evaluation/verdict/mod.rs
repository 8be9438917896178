//! The verdict on a target, in words that a person can sign.

mod measure;
mod present;

use corpus::Mode;
use corpus::images::Input;
use evaluation::Assessment;
use evaluation::verdict::Bound;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo, no_needs};
use measure::{Basis, Category, Measurement};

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
    measure: measure::measure,
    present: present::present,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verdict")]
struct Values {
    /// `demonstrated`, `conditional`, `failed` or `inconclusive`.
    #[schemars(with = "String")]
    verdict: Category,
    /// The highest error, the lowest mAP or mIoU, or the most failures an hour. Bounds are in the same unit.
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
