//! How well the label is predicted from things that should not predict it.

mod causes;
mod cues;
mod measure;
mod present;
mod task;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::probes::{APPEARANCE, Categories, Difference};
use corpus::{Corpus, EffectThresholds, ImageId, Mode, Need, Pool, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use cues::{Cue, pixel_cues};
use task::Task;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "shortcuts",
        question: "Can the label be told from things that should not tell it?",
        manual: include_str!("../../../../../docs/checks/shortcuts.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: LEAST_GAIN, largest_missed: LARGEST_MISSED }),
    inputs: &[Input::Labels, Input::ProbeFeatures],
    needs,
    measure: measure::measure,
    present: present::present,
};

/// The gain is in balanced accuracy over chance. Nearly any cue says a little of the label.
const LEAST_GAIN: f64 = 0.1;
/// While an interval allows a gain this large, a shortcut is not ruled out.
const LARGEST_MISSED: f64 = 0.25;

pub(crate) struct Measurement {
    values: Values,
    task: Task,
    /// The most accurate first.
    results: Vec<CueResult>,
    shortcuts: Vec<Shortcut>,
    /// Some cue is neither shown to be a shortcut nor ruled out.
    is_unclear: bool,
}

/// The result of a probe that sees one cue alone.
#[derive(Clone)]
struct CueResult {
    cue: Cue,
    /// The cue's key in `values`, which is also its finding's id.
    key: String,
    balanced_accuracy: Estimate,
    exposed: Exposed,
    /// For each image of the task: its value of the cue, or else the class that the cue suggests.
    levels: Vec<Option<usize>>,
}

struct Shortcut {
    result: CueResult,
    /// The plainest property of the cue in which the exposed class differs from the others.
    difference: Option<Difference>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Shortcuts")]
struct Values {
    /// The balanced accuracy from each cue alone. An attribute goes by its own name.
    cues: BTreeMap<String, Estimate>,
    chance: f64,
    /// For each cue, the class that it gives away best.
    most_exposed: BTreeMap<String, Exposed>,
    /// The images and classes that were used.
    images: usize,
    classes: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Exposed {
    class: String,
    /// The class's one-vs-rest AUC. Chance is 0.5.
    auc: Estimate,
    /// Among the task's labels.
    #[serde(skip)]
    label: usize,
    /// Its images, the most confidently predicted first.
    #[serde(skip)]
    images: Vec<ImageId>,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    let task = Task::of(corpus)?;
    if Categories::of_all(corpus, &task.images).is_empty() {
        corpus.require_pixels()?;
    }
    Ok(vec![Need {
        pool: Pool::Sample,
        features: pixel_cues(corpus).map(|cue| cue.feature).chain([APPEARANCE]).collect(),
    }])
}
