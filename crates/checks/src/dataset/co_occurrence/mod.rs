//! Classes that come with another class or an attribute far more often than chance.

mod measure;
mod present;

use corpus::images::Input;
use corpus::{Corpus, EffectThresholds, ImageId, Mode, Need, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "co-occurrence",
        question: "Do classes come with a context that could stand in for them?",
        manual: include_str!("../../../../../docs/checks/co-occurrence.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: measure::LEAST_GAP, ..EffectThresholds::NONE }),
    inputs: &[Input::Labels, Input::ProbeFeatures],
    needs,
    measure: measure::measure,
    present: present::present,
};

pub(crate) struct Measurement {
    values: Values,
    /// Those that were counted.
    images: Vec<ImageId>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CoOccurrence")]
struct Values {
    /// The significant pairs, the strongest first.
    pairs: Vec<Pair>,
    pairs_tested: usize,
    /// One image of each cluster is counted.
    images: usize,
}

#[derive(Serialize, JsonSchema)]
struct Pair {
    class: String,
    /// Another class, or `attribute=value`.
    context: String,
    /// The share of the class's images that have the context.
    with_class: Estimate,
    /// The same share among the other images.
    without_class: Estimate,
    /// The class's independent images, which the shares are of.
    images: usize,
    never_apart: bool,
    #[serde(skip)]
    together: Vec<ImageId>,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    let has_several = corpus.members[0].iter().any(|&image| corpus.labels(image).len() > 1);
    if corpus.classes().is_empty()
        || (!has_several && corpus.datasets[0].attribute_names.is_empty())
    {
        return Err(SkipReason::needs(
            "images with several classes, or labels and attributes (--metadata TABLE)",
        ));
    }
    Ok(vec![Need::CLUSTERS])
}
