//! Where a run's chosen features come from.

use std::path::{Path, PathBuf};

use data::{Dataset, Embeddings, ModelFacts};
use model::{Device, Embedder, Network, Published, Weights};
use words::count;

use super::plan::Wanted;
use crate::cache::{Key, key_of};
use crate::config::{FeatureConfig, Features, PreprocessingConfig};
use crate::context::RunContext;
use crate::error::{Error, Result};
use crate::features::{Feature, FeatureSet, ImageId};
use crate::images::Corpus;
use crate::{output, preprocessing};

pub enum FeatureSource {
    Classic,
    /// With the user's folder of weights, if one was named.
    Dinov2(Option<PathBuf>),
    Onnx(PathBuf, PreprocessingConfig),
    Callable(std::sync::Arc<model::Callable>, PreprocessingConfig),
    /// One per dataset.
    Files(Vec<Embeddings>),
}

impl FeatureSource {
    pub(super) fn new(
        options: &FeatureConfig,
        context: &RunContext,
        default: Features,
        datasets: &[Dataset],
    ) -> Result<Self> {
        if !options.embeddings.is_empty() {
            return open_embeddings(&options.embeddings, datasets).map(Self::Files);
        }
        let overrides = options.preprocessing;
        if let Some(callable) = context.callable.clone() {
            return Ok(Self::Callable(callable, overrides));
        }
        match options.kind.clone().unwrap_or(default) {
            Features::Onnx(path) => Ok(Self::Onnx(path, overrides)),
            _ if overrides != PreprocessingConfig::default() => Err(Error::new(
                "--size, --resize, --bgr, --mean and --std apply only to --features MODEL.onnx",
            )),
            Features::Classic => Ok(Self::Classic),
            Features::Dinov2 => Ok(Self::Dinov2(options.backbone.clone())),
        }
    }

    pub fn set(&self) -> FeatureSet {
        match self {
            Self::Classic => FeatureSet::classic(),
            Self::Dinov2(_) => FeatureSet::embedding("dinov2"),
            Self::Onnx(path, _) => {
                FeatureSet::embedding(&path.file_name().unwrap_or_default().to_string_lossy())
            }
            Self::Callable(callable, _) => FeatureSet::embedding(&callable.name),
            Self::Files(_) => FeatureSet::embedding("supplied"),
        }
    }

    /// The weights of `dinov2`, if those are the features.
    pub fn backbone(&self) -> Result<Option<Weights>> {
        let Self::Dinov2(folder) = self else { return Ok(None) };
        Ok(Some(Weights::find(Published::DINOV2, folder.as_deref(), output::tell)?))
    }

    pub fn is_slow(&self) -> bool {
        matches!(self, Self::Dinov2(_) | Self::Onnx(..))
    }

    /// Nothing is downloaded unless embeddings are `wanted`; a path that the user named is checked.
    pub(super) fn embedder(&self, wanted: bool, device: Device) -> Result<Option<Embedder>> {
        Ok(match self {
            Self::Dinov2(folder) if wanted || folder.is_some() => {
                self.backbone()?.map(|weights| Embedder::dinov2(weights, device))
            }
            Self::Onnx(path, options) => Some(onnx_embedder(path, options, device)?),
            Self::Callable(callable, options) if wanted => {
                let (model, _) = preprocessing::of_callable(callable.clone(), options)?;
                Some(Embedder::callable(model)?)
            }
            _ => None,
        })
    }
}

fn onnx_embedder(path: &Path, options: &PreprocessingConfig, device: Device) -> Result<Embedder> {
    opened::open(path).map_err(|error| {
        Error::about(path, format!("{error}. --features takes classic, dinov2 or an ONNX file"))
    })?;
    let mut network = Network::open_whole(path, device)?;
    let facts = ModelFacts::read(path, &network.metadata)?;
    let summary = preprocessing::configure(&mut network, path, &facts, options)?;
    Ok(Embedder::network(network, Some(summary.note))?)
}

fn open_embeddings(paths: &[PathBuf], datasets: &[Dataset]) -> Result<Vec<Embeddings>> {
    if paths.len() != datasets.len() {
        let (files, datasets) = (count(paths.len(), "file"), count(datasets.len(), "dataset"));
        return Err(Error::new(format!(
            "--embeddings names {files} for {datasets}; give it once per dataset, in their order"
        )));
    }
    let files = paths.iter().zip(datasets).map(|(path, dataset)| Embeddings::open(path, dataset));
    let files = files.collect::<data::Result<Vec<_>>>()?;
    match files.iter().zip(paths).find(|(file, _)| file.width != files[0].width) {
        Some((file, path)) => Err(Error::about(
            path,
            format!(
                "has {} columns, but {} has {}; embed every dataset with the same model",
                file.width,
                paths[0].display(),
                files[0].width
            ),
        )),
        None => Ok(files),
    }
}

/// Reads the wanted rows into the corpus, and returns a key of each one's content.
pub(super) fn load_embeddings(
    corpus: &mut Corpus,
    files: Vec<Embeddings>,
    wanted: &Wanted,
) -> Result<Vec<(ImageId, Key)>> {
    let mut contents = Vec::new();
    for (place, file) in files.into_iter().enumerate() {
        let images: Vec<ImageId> = corpus.members[place]
            .iter()
            .copied()
            .filter(|image| wanted.contains_key(image))
            .collect();
        let rows: Vec<usize> = images.iter().map(|&image| corpus.image(image).row).collect();
        for (image, vector) in images.into_iter().zip(file.read(&rows)?) {
            contents.push((image, key_of(bytemuck::cast_slice(&vector))));
            corpus.features.insert(image, Feature::Embedding, vector);
        }
    }
    Ok(contents)
}
