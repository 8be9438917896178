//! One class's scores.

use evaluation::listing::Estimates;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "ClassScore")]
pub(super) struct ClassRow {
    #[serde(skip)]
    pub(super) place: usize,
    pub(super) class: String,
    /// Its objects, or else the images that have it.
    pub(super) n: usize,
    /// Its metrics against all the other classes, by their names in `--require`.
    pub(super) metrics: Estimates,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ap: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ap50: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mask_ap: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) mask_ap50: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) iou: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) dice: Option<Estimate>,
}
