//! Validation and test images that training has, in effect, already shown to the model.

mod measure;
mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::relations::leaks::{Leaked, is_held_out, is_training};
use corpus::{Corpus, ImageId, Mode, Need, SkipReason};
use data::Format;
use report::Severity;
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Check, CheckInfo};
pub(crate) use measure::FAILING_SHARE;
pub(crate) use present::{pairs_block, without_cluster};

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "leakage",
        question: "Has the model already seen the held-out images?",
        manual: include_str!("../../../../../docs/checks/leakage.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels, Input::Splits, Input::ProbeFeatures],
    needs,
    measure: measure::measure,
    present: present::present,
};

pub(crate) struct Measurement {
    values: Values,
    pairs: Leaked,
    /// How many held-out images leak in any way.
    leaked: usize,
    overlaps: Vec<Overlap>,
    /// Nearly all the dataset's images are frames of its only recording.
    is_one_recording: bool,
    /// Training can spare its side of the leaks.
    can_keep_test: bool,
}

/// Held-out images that have one thing in common with training.
struct Overlap {
    kind: OverlapKind,
    images: Vec<ImageId>,
    severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum OverlapKind {
    Copy,
    NeighbouringFrame,
    Cluster,
    /// However far apart the frames are. That alone is no leak.
    Recording,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Leakage")]
struct Values {
    /// Validation and test images with a copy, a neighbouring frame or their cluster in training.
    leaked: Vec<String>,
    /// The leaked share of the validation and test images.
    share: f64,
    /// The share of them whose recording or cluster also has images in training.
    same_recording: f64,
    /// The number of validation and test images.
    held_out: usize,
    recordings: Vec<RecordingValues>,
}

#[derive(Serialize, JsonSchema)]
struct RecordingValues {
    name: String,
    frames: usize,
    splits: BTreeMap<String, usize>,
    /// How far apart two frames still resemble each other, in `unit`.
    gap: i64,
    #[schemars(with = "String")]
    unit: GapUnit,
    /// How often a frame is more like its neighbour than like another image (AUC; chance is 0.5).
    likeness: f64,
}

#[derive(Clone, Copy, Serialize)]
enum GapUnit {
    #[serde(rename = "seconds")]
    Seconds,
    #[serde(rename = "frame numbers")]
    FrameNumbers,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    let any = |test: fn(&Corpus, ImageId) -> bool| {
        corpus.members[0].iter().any(|&image| test(corpus, image))
    };
    if !any(is_training) || !any(is_held_out) {
        return Err(SkipReason::needs("a training split, and a validation or test split"));
    }
    if corpus.datasets[0].cluster_columns.is_empty()
        && corpus.datasets[0].format != Format::Manifest
    {
        corpus.require_pixels()?;
    }
    Ok(vec![Need::CLUSTERS])
}
