//! How to read and scan datasets. Each field means what the flag of its name does.

use std::path::PathBuf;

use data::{DateOrder, Format};
use serde::Deserialize;
use stats::Confidence;
use vision::Fit;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RunConfig {
    pub confidence: Confidence,
    pub seed: u64,
    pub cache: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct InputConfig {
    pub map: Option<PathBuf>,
    pub format: Option<Format>,
    pub data_box_format: Option<data::BoxFormat>,
    pub run_order: Option<data::RunOrder>,
    pub images: Vec<PathBuf>,
    pub metadata: Vec<PathBuf>,
    pub cluster: data::Clustering,
    pub layout: Vec<data::Pattern>,
    pub masks: Vec<PathBuf>,
    pub ignore_index: Option<u16>,
    pub fps: Option<f64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ManifestColumns {
    pub file: Option<String>,
    pub label: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FeatureConfig {
    #[serde(rename = "features")]
    pub kind: Option<Features>,
    pub embeddings: Vec<PathBuf>,
    pub backbone: Option<PathBuf>,
    pub preprocessing: PreprocessingConfig,
}

impl FeatureConfig {
    pub fn model(&self) -> Option<&PathBuf> {
        match &self.kind {
            Some(Features::Onnx(path)) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "PathBuf")]
pub enum Features {
    Classic,
    Dinov2,
    Onnx(PathBuf),
}

impl From<PathBuf> for Features {
    fn from(path: PathBuf) -> Self {
        match path.to_string_lossy().to_lowercase().as_str() {
            "classic" => Self::Classic,
            "dinov2" => Self::Dinov2,
            _ => Self::Onnx(path),
        }
    }
}

/// It overrides what a model states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct PreprocessingConfig {
    pub mean: Option<[f32; 3]>,
    pub std: Option<[f32; 3]>,
    pub size: Option<[usize; 2]>,
    pub resize: Option<Fit>,
    pub bgr: bool,
}

/// What an audit is told about a dataset's people, times and history.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct MetadataConfig {
    pub by: Vec<String>,
    pub subject: Option<String>,
    pub population_shares: Option<PathBuf>,
    pub date: Option<String>,
    pub date_order: Option<DateOrder>,
    pub people: Option<PathBuf>,
    pub unsafe_synsets: Option<PathBuf>,
    pub imageability: Option<PathBuf>,
    pub derived_from: Vec<String>,
    pub pretrained: Vec<String>,
    pub licence: Option<String>,
    #[serde(rename = "use")]
    pub intended_use: Option<IntendedUse>,
    pub registry: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IntendedUse {
    Commercial,
    Research,
}
