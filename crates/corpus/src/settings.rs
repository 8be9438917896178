//! The choices that a run's numbers depend on.

use learn::Probe;
use serde_json::{Map, Value, json};
use stats::Confidence;

use crate::features::FeatureSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrainSize {
    /// As many from each dataset as the smallest can give.
    Equal,
    AtMost(usize),
    All,
}

/// The command whose checks run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Compare,
    Audit,
    Trust,
    Plan,
    Replicate,
    Fix,
    Train,
    Examine,
    Datasheet,
    SignOff,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compare => "compare",
            Self::Audit => "audit",
            Self::Trust => "trust",
            Self::Plan => "plan",
            Self::Replicate => "replicate",
            Self::Fix => "fix",
            Self::Train => "train",
            Self::Examine => "examine",
            Self::Datasheet => "datasheet",
            Self::SignOff => "signoff",
        }
    }

    /// What is told apart: datasets, or the splits of one.
    pub fn source(self) -> &'static str {
        if self == Self::Audit { "split" } else { "dataset" }
    }
}

/// What stands for a dataset that has boxes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Crops where each must have one class, and otherwise images.
    Auto,
    Images,
    Crops,
}

#[derive(Clone)]
pub struct Settings {
    pub mode: Mode,
    pub features: FeatureSet,
    pub probe: Probe,
    /// The probe's cost, where it is not tuned.
    pub cost: Option<f32>,
    pub seed: u64,
    pub confidence: Confidence,
    /// The most images of one dataset that a probe draws from.
    pub sample: usize,
    /// How often images are dealt anew into training and test.
    pub rounds: usize,
    pub test_share: f64,
    pub train_size: TrainSize,
    /// The one class that `--class` chooses.
    pub class: Option<usize>,
    pub unit: Unit,
    /// The matrix and leave-one-out score a window detector of that class.
    pub detects: bool,
    /// What `--cluster` says. Each dataset has the columns that follow from it.
    pub cluster: Option<String>,
    /// The features come from the user's files, so they need no pixels and allow no crops.
    pub has_own_embeddings: bool,
}

/// Each probe under its name on the command line.
pub const PROBES: [(&str, Probe); 4] = [
    ("linear", Probe::Logistic),
    ("svm", Probe::LinearSvm),
    ("kernel", Probe::KernelSvm),
    ("nearest", Probe::Nearest),
];

impl Settings {
    /// The repeats of a fit on several datasets at once. Each costs more with every further dataset.
    pub fn pooled_rounds(&self, datasets: usize) -> usize {
        (4 * self.rounds).div_ceil(datasets.max(1)).max(2).min(self.rounds)
    }

    pub fn usual(mode: Mode, features: FeatureSet) -> Self {
        let (sample, rounds) = match mode {
            Mode::Audit | Mode::Fix | Mode::Train => (5000, 3),
            _ => (1500, 10),
        };
        Self {
            mode,
            features,
            probe: Probe::Logistic,
            cost: None,
            seed: 0,
            confidence: Confidence::default(),
            sample,
            rounds,
            test_share: 0.3,
            train_size: TrainSize::Equal,
            class: None,
            unit: Unit::Auto,
            detects: false,
            cluster: None,
            has_own_embeddings: false,
        }
    }

    fn probe_name(&self) -> &'static str {
        PROBES.iter().find(|(_, probe)| *probe == self.probe).map_or("", |(name, _)| name)
    }

    /// "dinov2 features, linear probe"
    pub fn method(&self, features: &FeatureSet) -> String {
        if *features == FeatureSet::windows() {
            return "HOG windows, linear SVM with hard negatives".into();
        }
        format!("{} features, {} probe", features.name, self.probe_name())
    }

    /// "a linear probe on dinov2 features"
    pub fn probe_in_words(&self) -> String {
        format!("a {} probe on {} features", self.probe_name(), self.features.name)
            .replace("a svm", "an svm")
    }

    /// "95% intervals"
    pub fn intervals(&self) -> String {
        format!("{}% intervals", (1e4 * self.confidence.0).round() / 1e2)
    }

    pub fn summary(&self, classes: &[String]) -> Map<String, Value> {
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
        ];
        let class = self.class.map(|class| ("class", json!(classes[class])));
        let cluster = self.cluster.as_ref().map(|column| ("cluster", json!(column)));
        let train_size = (self.mode == Mode::Compare).then_some(("train_size", train_size));
        always
            .into_iter()
            .chain(train_size)
            .chain(class)
            .chain(self.detects.then_some(("task", json!("detection"))))
            .chain(cluster)
            .map(|(name, value)| (name.into(), value))
            .collect()
    }
}
