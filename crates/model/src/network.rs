//! A user's ONNX model: the classifier that `examine` looks at, or the source of features.

use std::path::{Path, PathBuf};

use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::Canvas;

use crate::heads::{Array, Outputs};
use crate::onnx_file::{FEATURES, OnnxFile};
use crate::runtime::{self, NOT_FINITE, Runtime};
use crate::{Device, Error, Normalisation, Preprocessing};

/// Anything that classifies an image, or finds or segments its objects.
pub trait Predictor: Sync {
    fn preprocessing(&self) -> &Preprocessing;

    /// One for each class, before any softmax, for an image that is framed as `preprocessing` says.
    fn logits_with(&self, image: &Canvas, preprocessing: &Preprocessing)
    -> Result<Vec<f32>, Error>;

    fn logits(&self, image: &Canvas) -> Result<Vec<f32>, Error> {
        self.logits_with(image, self.preprocessing())
    }

    /// Those of a detector or a segmenter. A classifier has none.
    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error>;

    /// The width and height that it takes.
    fn size(&self) -> [usize; 2] {
        self.preprocessing().framing.size
    }

    /// Its graph, for the checks that look inside.
    fn network(&self) -> Option<&Network> {
        None
    }
}

pub struct Network {
    pub(crate) path: PathBuf,
    runtime: Runtime,
    pub(crate) device: Device,
    pub(crate) has_external_weights: bool,
    pub preprocessing: Preprocessing,
    pub metadata: Vec<(String, String)>,
}

impl Network {
    /// As a classifier, which ends at its logits.
    pub fn open(path: &Path, device: Device) -> Result<Self, Error> {
        Self::new(path, device, OnnxFile::read_classifier(path))
    }

    /// As a detector or a segmenter, unless it declares a score for each class.
    pub fn open_dense(path: &Path, device: Device) -> Result<Option<Self>, Error> {
        let file =
            OnnxFile::read(path).map_err(|cause| Error::Model { path: path.into(), cause })?;
        let dense =
            (!file.is_classifier()).then(|| Self::new(path, device, Ok(file.with_features())));
        dense.transpose()
    }

    /// With its output as it is.
    pub fn open_whole(path: &Path, device: Device) -> Result<Self, Error> {
        Self::new(path, device, OnnxFile::read(path))
    }

    fn new(path: &Path, device: Device, file: Result<OnnxFile, String>) -> Result<Self, Error> {
        let open = || {
            let file = file?;
            let metadata = file
                .rest
                .metadata_props
                .iter()
                .filter_map(|entry| entry.key.clone().zip(entry.value.clone()))
                .collect();
            let has_external_weights = file.has_external_weights;
            let runtime = file.load_on(device)?;
            let size = runtime::usual_size(runtime.input.fixed_size);
            Ok(Self {
                path: path.into(),
                runtime,
                device,
                has_external_weights,
                preprocessing: Preprocessing::plain(size, Normalisation::IMAGENET),
                metadata,
            })
        };
        open().map_err(|cause| Error::Model { path: path.into(), cause })
    }

    /// The built-in runtime can load it, which the checks that look inside need.
    pub fn is_inspectable(&self) -> bool {
        self.device == Device::Cpu
            || OnnxFile::read_classifier(&self.path).and_then(OnnxFile::load).is_ok()
    }

    /// Bytes are not normalised.
    pub fn takes_bytes(&self) -> bool {
        self.runtime.input.bytes
    }

    pub fn takes_grey(&self) -> bool {
        self.runtime.input.channels == 1
    }

    /// The width and height, where the graph fixes them.
    pub fn fixed_size(&self) -> [Option<usize>; 2] {
        self.runtime.input.fixed_size
    }

    pub(crate) fn usual_size(&self) -> [usize; 2] {
        runtime::usual_size(self.fixed_size())
    }

    pub(crate) fn embed(&self, image: &Canvas) -> Result<Vec<f32>, Error> {
        self.runtime.run(image, &self.preprocessing).map_err(|cause| self.fault(cause))
    }

    pub(crate) fn fault(&self, cause: impl ToString) -> Error {
        Error::Model { path: self.path.clone(), cause: cause.to_string() }
    }

    pub(crate) fn tensor(&self, image: &Canvas) -> Value {
        self.runtime.input.prepare(image, &self.preprocessing)
    }

    /// The values of a batch's first image.
    pub(crate) fn first(&self, tensor: Tensor<f32>) -> Vec<f32> {
        let mut values = tensor.into_data();
        values.truncate(values.len() / self.runtime.input.batch);
        values
    }

    /// A lone output is the logit of the second of two classes.
    pub(crate) fn per_class(&self, tensor: Tensor<f32>) -> Vec<f32> {
        let values = self.first(tensor);
        if let [only] = values[..] { vec![0.0, only] } else { values }
    }
}

impl Predictor for Network {
    fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    fn logits_with(
        &self,
        image: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>, Error> {
        let outputs = self.runtime.outputs(image, preprocessing, &[self.runtime.output]);
        let output = outputs.map_err(|cause| self.fault(cause))?.remove(0);
        if output.is_empty()
            || output.shape().iter().skip(1).filter(|&&length| length > 1).count() > 1
        {
            let shape = output.shape();
            return Err(self.fault(format!(
                "its output of shape {shape:?} is no score for each class, nor that of a known \
                 detector or segmenter; write its predictions yourself, and give them to `trust`"
            )));
        }
        let logits = self.per_class(output);
        let is_finite = logits.iter().all(|logit| logit.is_finite());
        is_finite.then_some(logits).ok_or_else(|| self.fault(NOT_FINITE))
    }

    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error> {
        let tensors =
            self.runtime.all_outputs(image, preprocessing).map_err(|cause| self.fault(cause))?;
        let mut outputs = Outputs::default();
        for (tensor, port) in tensors.into_iter().zip(&self.runtime.outputs) {
            let (shape, values) =
                (tensor.shape().iter().skip(1).copied().collect(), self.first(tensor));
            if !values.iter().all(|value| value.is_finite()) {
                return Err(self.fault(NOT_FINITE));
            }
            match port.name == FEATURES {
                true => outputs.features = values,
                false => outputs.arrays.push(Array { shape, values }),
            }
        }
        Ok(outputs)
    }

    fn network(&self) -> Option<&Network> {
        Some(self)
    }
}
