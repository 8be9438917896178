//! Who is in the dataset, by the attributes that the user supplies.

mod crossing;
mod factor;
mod leaning;
mod measure;
mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::{Corpus, EffectThresholds, Mode, Need, SkipReason};
use report::Coverage;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "representation",
        question: "Who is in it, and who is missing?",
        manual: include_str!("../../../../../docs/checks/representation.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: leaning::LEAST_GAP, ..EffectThresholds::NONE }),
    inputs: &[Input::Labels],
    needs,
    measure: measure::measure,
    present: present::present,
};

pub(crate) struct Measurement {
    values: Values,
    reference: Reference,
    smallest: Row,
    missing: Vec<Row>,
    /// The furthest below its expected share first.
    short: Vec<Row>,
    /// Too small to be tested, whether short as well or not.
    too_few: Vec<Row>,
    /// The images of which everything asked for is known.
    coverage: Coverage,
}

/// What a subgroup's share is compared with.
#[derive(Clone, Copy)]
enum Reference {
    Even,
    Population,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Representation")]
struct Values {
    /// `image`, or with `--subject`, `person`.
    #[schemars(with = "String")]
    unit: Unit,
    n: usize,
    /// For each attribute, those without a value.
    unknown: BTreeMap<String, usize>,
    rows: Vec<Row>,
    classes: Vec<ClassRow>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Unit {
    Image,
    Person,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "RepresentationRow")]
struct Row {
    attribute: String,
    /// An intersection is named like `female/IV-VI`.
    group: String,
    n: usize,
    share: Estimate,
    /// The stated share, or else an even one.
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<f64>,
    /// `missing`, `short` or `too few`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    flag: Option<Flag>,
    #[serde(skip)]
    effective_size: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Flag {
    Missing,
    Short,
    #[serde(rename = "too few")]
    TooFew,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RepresentationClassRow")]
struct ClassRow {
    class: String,
    attribute: String,
    group: String,
    /// The class's independent images or people.
    n: usize,
    share: Estimate,
    /// The group's share outside the class.
    elsewhere: f64,
    leans: bool,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    if corpus.metadata.by.is_empty() {
        return Err(SkipReason::needs(
            "attributes that you supply, named with --by; none is ever inferred from pixels",
        ));
    }
    Ok(vec![Need::CLUSTERS])
}
