//! One class of a detector or a segmenter.

use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "ClassScore")]
pub(super) struct ClassRow {
    pub(super) class: String,
    /// Its objects, or for a segmenter the images that have it.
    pub(super) n: usize,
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
