//! Turns pictures into vectors, with a pretrained network or the user's own model.

use std::path::{Path, PathBuf};

use vision::{Picture, Plane, WORKING_SIDE};

use crate::backbone::Backbone;
use crate::batching::{Batcher, Ticket};
use crate::embed::Embed;
use crate::transformer::weight_range;
use crate::trial::{TRIAL_IMAGES, trial_image};
use crate::{
    CallableModel, Device, Error, Network, Normalisation, Predictor, Preprocessing, Weights,
    dinov2, siglip,
};

/// The embedding of a picture that may still be waiting for its batch.
pub struct PendingEmbedding<'a> {
    embedder: &'a Embedder,
    ticket: Ticket,
}

pub struct Embedder {
    model: Box<dyn Embed>,
    /// A user's model, and the length of its first vector, which all others must have.
    expected: Option<(PathBuf, usize)>,
    /// Names the cached vectors: it differs whenever they would.
    pub version: String,
    /// The least side at which a picture should be decoded.
    pub side: u32,
    /// How a user's model is fed.
    pub assumptions: Option<String>,
}

impl Embedder {
    pub fn dinov2(weights: Weights, device: Device) -> Self {
        let backbone = Backbone::new(weights, dinov2::write_graph, Normalisation::IMAGENET, device);
        Self::pretrained("dinov2-small", backbone, device)
    }

    /// SigLIP's image tower. Its vectors do not have unit length.
    pub fn siglip(weights: Weights, device: Device) -> Self {
        let backbone =
            Backbone::new(weights, siglip::write_image_graph, Normalisation::SIGNED, device);
        let embedder = Self::pretrained("siglip-base", backbone, device);
        // It is sensitive to fine detail, which a JPEG loses when it is decoded at a small scale.
        Self { side: 2 * WORKING_SIDE, ..embedder }
    }

    fn pretrained(name: &str, backbone: Backbone, device: Device) -> Self {
        Self {
            model: Box::new(backbone),
            expected: None,
            version: match device {
                Device::Cpu => format!("{name}-{}-1", weight_range()),
                Device::OnnxRuntime => format!("{name}-{}-onnxruntime-1", weight_range()),
                _ => format!("{name}-halves-{}-1", device.provider()),
            },
            side: WORKING_SIDE,
            assumptions: None,
        }
    }

    /// Loads a model that takes the whole image, in RGB.
    pub fn onnx(path: &Path, normalisation: Normalisation) -> Result<Self, Error> {
        let mut network = Network::open_whole(path, Device::Cpu)?;
        network.preprocessing.normalisation = normalisation;
        Self::network(network, None)
    }

    /// Tries the model once, so that a fault shows before any image is read. `input` describes its
    /// preprocessing.
    pub fn network(mut network: Network, input: Option<String>) -> Result<Self, Error> {
        let (preprocessing, path) = (network.preprocessing, network.path.clone());
        let framing = preprocessing.framing;
        let mut identity = blake3::Hasher::new();
        let hashed = opened::open(&path).and_then(|file| identity.update_reader(file));
        hashed.map_err(|error| network.fault(error))?;
        let trial = network.embed(&framing.apply(&ramp()))?;
        identity.update(format!("{preprocessing:?} {trial:?}").as_bytes());
        // Weights beside the model are known only by their outputs, and grey hides a swap of channels.
        if network.has_external_weights {
            let coloured = network.embed(&trial_image(framing.size, TRIAL_IMAGES / 2));
            identity.update(format!("{:?}", coloured.ok()).as_bytes());
        }
        if network.device != Device::Cpu {
            identity.update(network.device.provider().as_bytes());
        }
        network.start_batching();
        let name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Self {
            assumptions: input
                .map(|input| format!("{name} gives {} numbers. {input}", trial.len())),
            version: format!("onnx-{}-2", &identity.finalize().to_hex()[..32]),
            side: side(&preprocessing),
            expected: Some((path, trial.len())),
            model: Box::new(network),
        })
    }

    /// Its name, its code and what it makes of some trial images stand for its weights in the cache.
    pub fn callable(model: CallableModel) -> Result<Self, Error> {
        let (preprocessing, name) = (model.preprocessing, model.callable.name.clone());
        let framing = preprocessing.framing;
        let length = model.logits(&framing.apply(&ramp()))?.len();
        let trials: Vec<_> = (0..TRIAL_IMAGES)
            .map(|number| model.logits(&trial_image(framing.size, number)).ok())
            .collect();
        let identity = format!("{name} {} {preprocessing:?} {trials:?}", model.callable.code);
        Ok(Self {
            version: format!("callable-{}-2", &blake3::hash(identity.as_bytes()).to_hex()[..32]),
            side: side(&preprocessing),
            assumptions: None,
            expected: Some((name.into(), length)),
            model: Box::new(model),
        })
    }

    pub fn batcher(&self) -> &Batcher {
        self.model.batcher()
    }

    /// The picture is no longer needed once this returns.
    pub fn submit(&self, picture: &Picture) -> PendingEmbedding<'_> {
        PendingEmbedding { embedder: self, ticket: self.model.submit(picture) }
    }
}

impl PendingEmbedding<'_> {
    pub fn wait(self) -> Result<Vec<f32>, Error> {
        let vector = self.embedder.model.vector(self.ticket.wait())?;
        match &self.embedder.expected {
            Some((path, length)) if *length != vector.len() => Err(Error::Model {
                path: path.clone(),
                cause: "its rows change their length".into(),
            }),
            _ => Ok(vector),
        }
    }
}

fn side(preprocessing: &Preprocessing) -> u32 {
    let [width, height] = preprocessing.framing.uncropped();
    width.max(height) as u32
}

fn ramp() -> Picture {
    Picture::from_grey(&Plane::new(16, (0..256).map(|i| i as f32 / 255.0).collect()))
}
