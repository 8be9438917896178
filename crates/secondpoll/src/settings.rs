//! The choices that a run's numbers depend on.

use learn::Probe;
use serde_json::{Map, Value, json};
use stats::Confidence;

use crate::features::FeatureSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TrainSize {
    /// As many from each dataset as the smallest can give.
    Equal,
    AtMost(usize),
    All,
}

pub(crate) struct Settings {
    pub(crate) features: FeatureSet,
    pub(crate) probe: Probe,
    /// The probe's cost, where it is not tuned on each training fold.
    pub(crate) cost: Option<f32>,
    pub(crate) seed: u64,
    pub(crate) confidence: Confidence,
    /// The most images of one dataset that a probe draws from.
    pub(crate) sample: usize,
    /// How often images are dealt anew into training and test.
    pub(crate) rounds: usize,
    pub(crate) test_share: f64,
    pub(crate) train_size: TrainSize,
    /// The one class under study.
    pub(crate) class: Option<usize>,
}

/// Each probe under its name on the command line.
pub(crate) const PROBES: [(&str, Probe); 4] = [
    ("linear", Probe::Logistic),
    ("svm", Probe::LinearSvm),
    ("kernel", Probe::KernelSvm),
    ("nearest", Probe::Nearest),
];

impl Settings {
    fn probe_name(&self) -> &'static str {
        PROBES.iter().find(|(_, probe)| *probe == self.probe).map_or("", |(name, _)| name)
    }

    /// "dinov2 features, linear probe"
    pub(crate) fn method(&self, features: &FeatureSet) -> String {
        format!("{} features, {} probe", features.name, self.probe_name())
    }

    /// "95% intervals"
    pub(crate) fn intervals(&self) -> String {
        format!("{}% intervals", (1e4 * self.confidence.0).round() / 1e2)
    }

    pub(crate) fn summary(&self, classes: &[String]) -> Map<String, Value> {
        let train_size = match self.train_size {
            TrainSize::Equal => json!("equal"),
            TrainSize::AtMost(size) => json!(size),
            TrainSize::All => json!("all"),
        };
        let always = [
            ("features", json!(self.features.name)),
            ("probe", json!(self.probe_name())),
            ("seed", json!(self.seed)),
            ("confidence", json!(self.confidence.0)),
            ("sample", json!(self.sample)),
            ("repeats", json!(self.rounds)),
            ("train_size", train_size),
        ];
        let class = self.class.map(|class| ("class", json!(classes[class])));
        always.into_iter().chain(class).map(|(name, value)| (name.into(), value)).collect()
    }
}
