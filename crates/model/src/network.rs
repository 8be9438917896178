//! A user's ONNX model: the classifier that `examine` looks at, or the source of features.

use std::path::{Path, PathBuf};

use readings::Reading;
use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::Canvas;

use crate::heads::{Array, Outputs};
use crate::onnx_file::{self, FEATURES, OnnxFile};
use crate::port::PortKind;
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

    /// Returns the outputs of a detector or a segmenter. A classifier has none.
    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error>;

    /// The width and height that it takes.
    fn size(&self) -> [usize; 2] {
        self.preprocessing().framing.size
    }

    /// Returns the model's graph, for the checks that look inside.
    fn network(&self) -> Option<&Network> {
        None
    }
}

pub struct Network {
    pub(crate) path: PathBuf,
    runtime: Runtime,
    pub(crate) device: Device,
    pub(crate) has_external_weights: bool,
    /// A classifier's output with the scores, and how it was chosen.
    scores: Option<(String, Reading)>,
    /// The softmax or sigmoid that is still to be undone, from the last operator to the first.
    squashing: Vec<String>,
    pub preprocessing: Preprocessing,
    pub metadata: Vec<(String, String)>,
}

impl Network {
    /// Opens a classifier, which ends at its logits. `output` names the one with its scores.
    pub fn open(path: &Path, device: Device, output: Option<&str>) -> Result<Self, Error> {
        let fault = |cause| Error::Model { path: path.into(), cause };
        let mut file = OnnxFile::read(path).map_err(fault)?;
        let (scores, reading) = file.scores(output).map_err(fault)?;
        let mut network = Self::new(path, device, file.ending_at_logits(&scores))?;
        if device != Device::Cpu {
            let place = network.runtime.outputs.iter().position(|port| port.name == scores.output);
            (network.runtime.output, network.squashing) = (place.unwrap_or(0), scores.squashing);
        }
        network.scores = Some((scores.output, reading));
        Ok(network)
    }

    /// As a detector or a segmenter, unless it declares a score for each class.
    pub fn open_dense(path: &Path, device: Device) -> Result<Option<Self>, Error> {
        let file = Self::read(path)?;
        (!file.is_classifier()).then(|| Self::new(path, device, file.with_features())).transpose()
    }

    /// With its output as it is.
    pub fn open_whole(path: &Path, device: Device) -> Result<Self, Error> {
        Self::new(path, device, Self::read(path)?)
    }

    fn read(path: &Path) -> Result<OnnxFile, Error> {
        OnnxFile::read(path).map_err(|cause| Error::Model { path: path.into(), cause })
    }

    /// The built-in runtime gets the `file` as it was rewritten, and any other the one at `path`.
    fn new(path: &Path, device: Device, file: OnnxFile) -> Result<Self, Error> {
        let entries = file.rest.metadata_props.iter();
        let metadata =
            entries.filter_map(|entry| entry.key.clone().zip(entry.value.clone())).collect();
        let has_external_weights = file.has_external_weights;
        let runtime = match device {
            Device::Cpu => file.load_on(device),
            _ => onnx_file::load_unchanged(path, device),
        };
        let runtime = runtime.map_err(|cause| Error::Model { path: path.into(), cause })?;
        let size = runtime::usual_size(runtime.input.fixed_size);
        Ok(Self {
            path: path.into(),
            runtime,
            device,
            has_external_weights,
            scores: None,
            squashing: Vec::new(),
            preprocessing: Preprocessing::plain(size, Normalisation::IMAGENET),
            metadata,
        })
    }

    /// Returns the record of which output holds a classifier's scores.
    pub fn reading(&self) -> Option<Reading> {
        self.scores.as_ref().map(|(_, reading)| reading.clone())
    }

    /// Returns a classifier's graph up to its logits, for the checks that rewrite it.
    pub(crate) fn classifier_file(&self) -> Result<OnnxFile, String> {
        OnnxFile::read_classifier(&self.path, self.scores.as_ref().map(|(output, _)| &**output))
    }

    /// The built-in runtime can load it, which the checks that look inside need.
    pub fn is_inspectable(&self) -> bool {
        self.device == Device::Cpu || self.classifier_file().and_then(OnnxFile::load).is_ok()
    }

    /// On another device a detector's or a segmenter's outputs have no features. This returns a copy
    /// on the built-in runtime that gives only those, if that can load it.
    pub fn feature_network(&self) -> Option<Self> {
        (self.device != Device::Cpu).then_some(())?;
        let file = OnnxFile::read(&self.path).ok()?.with_features().ending_at(FEATURES);
        Self::new(&self.path, Device::Cpu, file).ok()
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

/// Returns what a softmax or a sigmoid was given, as far as floats keep it. A softmax loses a
/// constant that is the same for all classes.
fn before_squashing(operator: &str, score: f32) -> f32 {
    let log = |chance: f32| chance.clamp(f32::MIN_POSITIVE, 1.0).ln();
    match operator {
        "Softmax" => log(score),
        "Sigmoid" => log(score) - log((1.0 - score).clamp(f32::EPSILON / 2.0, 1.0)),
        _ => score,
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
        let undo = |scores: Tensor<f32>, operator: &String| {
            scores.map(|&score| before_squashing(operator, score))
        };
        let logits = self.per_class(self.squashing.iter().fold(output, undo));
        let is_finite = logits.iter().all(|logit| logit.is_finite());
        is_finite.then_some(logits).ok_or_else(|| self.fault(NOT_FINITE))
    }

    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error> {
        let tensors =
            self.runtime.all_outputs(image, preprocessing).map_err(|cause| self.fault(cause))?;
        // Torchvision's detectors list the boxes, scores and labels of one image.
        let is_batched = tensors.iter().filter(|tensor| tensor.ndim() == 1).count() < 2;
        let mut outputs = Outputs { size: image.size(), ..Outputs::default() };
        for (tensor, port) in tensors.into_iter().zip(&self.runtime.outputs) {
            let shape = tensor.shape().iter().skip(is_batched.into()).copied().collect();
            let values = if is_batched { self.first(tensor) } else { tensor.into_data() };
            let (name, is_integer) = (port.name.clone(), port.kind != PortKind::Floats);
            let array = Array { name, shape, values, is_integer };
            // RT-DETR marks the proposals that lie outside the image as infinite.
            if !array.is_auxiliary() && !array.values.iter().all(|value| value.is_finite()) {
                return Err(self.fault(NOT_FINITE));
            }
            match port.name == FEATURES {
                true => outputs.features = array.values,
                false => outputs.arrays.push(array),
            }
        }
        Ok(outputs)
    }

    fn network(&self) -> Option<&Network> {
        Some(self)
    }
}
