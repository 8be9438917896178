//! Images that are unlike all the others, in their features or in some plain property.

mod measure;
mod present;

use corpus::images::Input;
use corpus::probes::{APPEARANCE, ProbedCorpus};
use corpus::{ImageId, Mode, Need, Pool, SkipReason};
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Check, CheckInfo};

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "outliers",
        question: "Which images do not belong?",
        manual: include_str!("../../../../../docs/checks/outliers.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[Input::Labels],
    needs,
    measure: measure::measure,
    present: present::present,
};

/// With fewer, the median and the spread are too uncertain to call any image unusual.
const FEWEST_IMAGES: usize = 30;

pub(crate) struct Measurement {
    values: Values,
    blank: Vec<Outlier>,
    extremes: Extremes,
}

/// The images with an extreme score, other than blank ones.
enum Extremes {
    /// None, or few enough to be outliers.
    Few(Vec<Outlier>),
    /// So many that they may be a second kind of image.
    Many(usize),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Outliers")]
struct Values {
    /// The most unusual first.
    suspects: Vec<String>,
    details: Vec<Outlier>,
    examined: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Outlier {
    path: String,
    #[schemars(with = "String")]
    reason: Reason,
    /// How many robust standard deviations it lies from the median. Left out for a blank image.
    #[serde(skip_serializing_if = "Option::is_none")]
    deviations: Option<f64>,
    #[serde(skip)]
    image: ImageId,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[rustfmt::skip]
enum Reason {
    #[serde(rename = "blank")] Blank,
    #[serde(rename = "unlike any other")] Isolated,
    #[serde(rename = "very dark")] Dark,
    #[serde(rename = "very bright")] Bright,
    #[serde(rename = "very flat")] LowContrast,
    #[serde(rename = "very contrasty")] HighContrast,
    #[serde(rename = "nearly empty")] Empty,
    #[serde(rename = "very busy")] Busy,
    #[serde(rename = "very blurry")] Blurry,
    #[serde(rename = "very noisy")] Noisy,
    #[serde(rename = "very small")] Small,
    #[serde(rename = "very large")] Large,
    #[serde(rename = "very narrow")] Narrow,
    #[serde(rename = "very wide")] Wide,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    corpus.require_features()?;
    if corpus.count_clusters(corpus.pools.only(Pool::Sample).iter().copied()) < FEWEST_IMAGES {
        return Err(SkipReason::TooLittleEvidence(format!(
            "Too few images to say which are unusual: that takes {FEWEST_IMAGES} independent ones."
        )));
    }
    Ok(vec![Need {
        pool: Pool::Sample,
        features: [&corpus.settings.features.parts[..], &[APPEARANCE]].concat(),
    }])
}
