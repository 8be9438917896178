//! A user's ONNX model: the classifier that `examine` looks at, or the source of features.

use std::path::{Path, PathBuf};

use readings::Reading;
use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::{Canvas, Picture};

use crate::batching::{Answer, Batcher};
use crate::embed::Embed;
use crate::heads::{Array, Outputs};
use crate::onnx_file::{self, FEATURES, OnnxFile};
use crate::port::PortKind;
use crate::runtime::{self, NOT_FINITE, Runtime, Wanted};
use crate::{Device, Error, Normalisation, Preprocessing};

/// Anything that classifies an image, or finds or segments its objects.
pub trait Predictor: Sync {
    fn preprocessing(&self) -> &Preprocessing;

    /// Workers that have a seat there get their images run in batches.
    fn batcher(&self) -> &Batcher;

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
    pub device: Device,
    is_quantised_dynamically: bool,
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
        let wanted = Wanted::Named(&scores.output);
        let mut network = Self::new(path, device, file.ending_at_logits(&scores), wanted)?;
        if device != Device::Cpu {
            network.squashing = scores.squashing;
        }
        network.scores = Some((scores.output, reading));
        Ok(network)
    }

    /// As a detector or a segmenter, unless it declares a score for each class.
    pub fn open_dense(path: &Path, device: Device) -> Result<Option<Self>, Error> {
        let file = Self::read(path)?;
        (!file.is_classifier())
            .then(|| Self::new(path, device, file.with_features(), Wanted::All))
            .transpose()
    }

    /// With its output as it is.
    pub fn open_whole(path: &Path, device: Device) -> Result<Self, Error> {
        Self::new(path, device, Self::read(path)?, Wanted::Vector)
    }

    fn read(path: &Path) -> Result<OnnxFile, Error> {
        OnnxFile::read(path).map_err(|cause| Error::Model { path: path.into(), cause })
    }

    /// The built-in runtime gets the `file` as it was rewritten, and any other the one at `path`.
    fn new(path: &Path, device: Device, file: OnnxFile, wanted: Wanted) -> Result<Self, Error> {
        let entries = file.rest.metadata_props.iter();
        let metadata =
            entries.filter_map(|entry| entry.key.clone().zip(entry.value.clone())).collect();
        let has_external_weights = file.has_external_weights;
        let is_quantised_dynamically = file.is_quantised_dynamically();
        let runtime = match device {
            Device::Cpu => file.load_on(device, wanted),
            _ => onnx_file::load_unchanged(path, device, wanted),
        };
        let runtime = runtime.map_err(|cause| Error::Model { path: path.into(), cause })?;
        let size = runtime::usual_size(runtime.input.fixed_size);
        Ok(Self {
            path: path.into(),
            runtime,
            device,
            is_quantised_dynamically,
            has_external_weights,
            scores: None,
            squashing: Vec::new(),
            preprocessing: Preprocessing::plain(size, Normalisation::IMAGENET),
            metadata,
        })
    }

    /// Lets images share batches where that is safe. The preprocessing's size must be settled.
    pub fn start_batching(&mut self) {
        if !self.is_quantised_dynamically {
            self.runtime.start_batching(&self.preprocessing, self.device);
        }
    }

    /// Returns the fewest rows that a batch can have.
    pub fn least_rows(&self) -> usize {
        self.runtime.input.least_rows()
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
        Self::new(&self.path, Device::Cpu, file, Wanted::All).ok()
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
        self.vector(self.runtime.run(image, &self.preprocessing))
    }

    pub(crate) fn fault(&self, cause: impl ToString) -> Error {
        Error::Model { path: self.path.clone(), cause: cause.to_string() }
    }

    /// Returns the input of a rewritten copy, in which the image has the batch to itself.
    pub(crate) fn tensor(&self, image: &Canvas) -> Value {
        self.runtime.input.alone(image, &self.preprocessing)
    }

    /// The values of a batch's first image.
    pub(crate) fn first(&self, tensor: Tensor<f32>) -> Vec<f32> {
        let mut values = tensor.into_data();
        values.truncate(values.len() / self.least_rows());
        values
    }

    /// Returns the logits of a batch's first image.
    pub(crate) fn per_class(&self, tensor: Tensor<f32>) -> Vec<f32> {
        per_class(self.first(tensor))
    }
}

/// A lone output is the logit of the second of two classes.
fn per_class(values: Vec<f32>) -> Vec<f32> {
    if let [only] = values[..] { vec![0.0, only] } else { values }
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

impl Embed for Network {
    fn batcher(&self) -> &Batcher {
        &self.runtime.batcher
    }

    fn input(&self, picture: &Picture) -> Value {
        self.runtime.input.prepare(&self.preprocessing.framing.apply(picture), &self.preprocessing)
    }

    fn vector(&self, answer: Answer) -> Result<Vec<f32>, Error> {
        self.runtime.vector(answer).map_err(|cause| self.fault(cause))
    }
}

impl Predictor for Network {
    fn batcher(&self) -> &Batcher {
        &self.runtime.batcher
    }

    fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    fn logits_with(
        &self,
        image: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>, Error> {
        let outputs = self.runtime.run(image, preprocessing);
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
        let logits = per_class(self.squashing.iter().fold(output, undo).into_data());
        let is_finite = logits.iter().all(|logit| logit.is_finite());
        is_finite.then_some(logits).ok_or_else(|| self.fault(NOT_FINITE))
    }

    fn outputs(&self, image: &Canvas, preprocessing: &Preprocessing) -> Result<Outputs, Error> {
        let tensors = self.runtime.run(image, preprocessing).map_err(|cause| self.fault(cause))?;
        // Torchvision's detectors list the boxes, scores and labels of one image.
        let is_batched = tensors.iter().filter(|tensor| tensor.ndim() == 1).count() < 2;
        let mut outputs = Outputs { size: image.size(), ..Outputs::default() };
        for (tensor, port) in tensors.into_iter().zip(&self.runtime.outputs) {
            let shape = tensor.shape().iter().skip(is_batched.into()).copied().collect();
            let values = tensor.into_data();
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
