//! How the pixels are shared among the classes, and how far position alone tells the class.

mod measure;
mod present;

use corpus::images::Input;
use corpus::{Corpus, Mode, Need, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};

pub(crate) const CHECK: Check<Corpus, Values> = Check {
    info: CheckInfo {
        name: "segmentation",
        question: "How much of each class do the masks hold, and where?",
        manual: include_str!("../../../../../docs/checks/segmentation.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels, Input::Splits],
    needs,
    measure: measure::measure,
    present: present::present,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Segmentation")]
pub(crate) struct Values {
    masks: usize,
    /// The largest first.
    classes: Vec<ClassArea>,
    /// Left out where all masks are one cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<Position>,
}

#[derive(Serialize, JsonSchema)]
struct ClassArea {
    class: String,
    images: usize,
    /// Its mean share of an image.
    area: Estimate,
    /// What the usual positions score on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    position_iou: Option<Estimate>,
    #[serde(skip)]
    is_background: bool,
}

/// The score of one fixed mask, made from other images.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MaskPosition")]
struct Position {
    miou: Estimate,
    /// The mIoU of the commonest class everywhere.
    baseline: f64,
    /// The masks that it was scored on.
    n: usize,
    /// How many of those are independent.
    clusters: usize,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    match corpus.datasets[0].segmentation {
        Some(_) => Ok(vec![Need::CLUSTERS]),
        None => Err(SkipReason::needs("masks")),
    }
}
