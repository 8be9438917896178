//! What `trust` and `examine` are asked. Each field means what the flag of its name does.

use std::path::PathBuf;

use corpus::config::{DescribeConfig, FeatureConfig, InputConfig, PreprocessingConfig, RunConfig};
use data::detections::{BoxWord, JoinRule};
use data::predictions::{BlankLabel, TaskKind};
use readings::Numbering;
use serde::Deserialize;

use crate::method::Method;
use crate::target::TargetConfig;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrustConfig {
    pub predictions: PathBuf,
    #[serde(default)]
    pub by: Vec<String>,
    #[serde(default)]
    pub per: Vec<String>,
    pub versus: Option<PathBuf>,
    pub train: Option<PathBuf>,
    pub plan: Option<PathBuf>,
    pub data: Option<PathBuf>,
    pub split: Option<String>,
    pub numbering: Option<Numbering>,
    #[serde(default)]
    pub box_format: Vec<BoxWord>,
    pub join: Option<JoinRule>,
    pub blank_label: Option<BlankLabel>,
    pub task: Option<TaskKind>,
    pub min_map: Option<f64>,
    pub min_miou: Option<f64>,
    pub min_recall: Option<f64>,
    pub min_precision: Option<f64>,
    pub max_detections: Option<usize>,
    pub hours: Option<f64>,
    pub min_gamma: Option<f64>,
    #[serde(default = "TrustConfig::usual_sample")]
    pub sample: u32,
    #[serde(default)]
    pub columns: ColumnsConfig,
    #[serde(default)]
    pub sampling: SamplingConfig,
    #[serde(default)]
    pub deployment: DeploymentConfig,
    #[serde(default)]
    pub goal: TargetConfig,
    #[serde(default)]
    pub bias: PopulationConfig,
    #[serde(default)]
    pub input: InputConfig,
    #[serde(default)]
    pub features: FeatureConfig,
    #[serde(default)]
    pub describing: DescribeConfig,
    #[serde(default)]
    pub run: RunConfig,
}

impl TrustConfig {
    pub fn usual_sample() -> u32 {
        2000
    }

    pub fn has_target(&self) -> bool {
        self.goal.max_error.is_some()
            || self.goal.target.is_some()
            || self.goal.max_drop.is_some()
            || !self.goal.require.is_empty()
            || self.min_map.or(self.min_miou).is_some()
    }

    /// Returns the limit on a metric of all classes, from `--require` or from its short form.
    pub(crate) fn limit_on(&self, key: &str) -> Option<f64> {
        let short_forms = [("error", self.goal.max_error), ("miou", self.min_miou)];
        let stated = self.goal.require.iter().filter(|stated| stated.class.is_none());
        let mut limits =
            stated.map(|stated| (stated.recipe.key(), Some(stated.value))).chain(short_forms);
        limits.find(|&(other, _)| other == key)?.1
    }

    /// The columns of the table of predictions, as far as they are stated.
    pub fn stated_columns(&self) -> data::predictions::Columns {
        let ColumnsConfig {
            label, prediction, loss, positive, threshold, false_match_rate, ..
        } = self.columns.clone();
        let cluster = self.input.cluster.clone();
        data::predictions::Columns {
            label,
            prediction,
            loss,
            positive,
            cluster,
            threshold,
            false_match_rate,
            numbering: self.numbering,
            blank_label: self.blank_label,
            task: self.task,
            labels: None,
            has_target: self.has_target(),
            may_only_rank: true,
        }
    }

    /// What is stated of a detector's results.
    pub(crate) fn stated_detections(&self) -> data::detections::Stated {
        let split = self.split.as_deref().map(data::Split::named);
        data::detections::Stated {
            split,
            join: self.join,
            box_format: self.box_format.clone(),
            data_box_format: self.input.data_box_format,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ColumnsConfig {
    pub label: Option<String>,
    pub prediction: Option<String>,
    pub loss: Option<String>,
    pub max_loss: Option<f64>,
    pub positive: Option<String>,
    pub threshold: Option<f64>,
    pub false_match_rate: Option<f64>,
    pub top_k: Option<Vec<usize>>,
    pub prevalence: Option<f64>,
    pub abstain: Option<String>,
}

impl ColumnsConfig {
    pub(crate) fn top_k(&self) -> Vec<usize> {
        self.top_k.clone().unwrap_or(vec![2, 3, 5])
    }
}

/// How the test set was drawn.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SamplingConfig {
    pub random_sample: bool,
    pub weight: Option<String>,
    pub strata: Vec<String>,
    pub stratum_size: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DeploymentConfig {
    pub field: Option<PathBuf>,
    pub field_images: Option<PathBuf>,
    pub adjust: Vec<String>,
    pub margins: Option<PathBuf>,
    pub opinions: Vec<String>,
    pub estimator: Option<Method>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PopulationConfig {
    pub population: Option<f64>,
    pub truth: Option<f64>,
    pub reference: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExamineConfig {
    pub model: PathBuf,
    pub data: PathBuf,
    pub classes: Option<PathBuf>,
    pub budget: Option<Budget>,
    pub rise: Option<usize>,
    pub backbone: Option<PathBuf>,
    #[serde(default = "ExamineConfig::usual_false_alarms")]
    pub false_alarms: f64,
    #[serde(default)]
    pub preprocessing: PreprocessingConfig,
    #[serde(default)]
    pub decoding: model::heads::DecodingConfig,
}

impl ExamineConfig {
    fn usual_false_alarms() -> f64 {
        0.05
    }
}

/// How much a model may be run.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    /// For each check.
    Passes(usize),
    /// For the whole run.
    Seconds(f64),
}
