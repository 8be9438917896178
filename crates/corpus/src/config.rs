//! How to read and scan datasets. Each field means what the flag of its name does.

use std::path::PathBuf;

use data::masks::{IgnoreIndex, MaskOptions, MaskValues, Palette};
use data::{DateOrder, Format, ReadOptions};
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
    pub ignore_index: Option<IgnoreIndex>,
    pub mask_values: Option<MaskValues>,
    pub palette: Option<Palette>,
    pub fps: Option<f64>,
}

impl InputConfig {
    /// How to read the dataset that has this `place` among those of the run.
    pub fn read_options(&self, place: usize) -> ReadOptions {
        let of_dataset = |paths: &[PathBuf]| paths.get(place).or(paths.first()).cloned();
        ReadOptions {
            format: self.format,
            box_format: self.data_box_format,
            run_order: self.run_order,
            images: of_dataset(&self.images),
            masks: of_dataset(&self.masks),
            layout: self.layout.clone(),
            metadata: self.metadata.clone(),
            fps: self.fps,
            ..ReadOptions::default()
        }
    }

    pub fn mask_options(&self) -> MaskOptions {
        MaskOptions {
            ignore_index: self.ignore_index,
            values: self.mask_values,
            palette: self.palette,
        }
    }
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

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DescribeConfig {
    pub describe: bool,
    pub concepts: Option<PathBuf>,
    pub siglip: Option<PathBuf>,
}

impl DescribeConfig {
    pub fn is_on(&self) -> bool {
        self.describe || self.concepts.is_some()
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
    pub rgb: bool,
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
