//! Turns pictures into vectors, with a pretrained network or the user's own model.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use vision::{Canvas, Picture, Plane, WORKING_SIDE};

use crate::runtime::Runtime;
use crate::transformer::weight_range;
use crate::{
    CallableModel, Device, Error, Network, Normalisation, Predictor, Preprocessing, Weights,
    dinov2, siglip,
};

/// The trial images run from dark to bright.
const TRIAL_IMAGES: u8 = 8;

type Embed = Box<dyn Fn(&Picture) -> Result<Vec<f32>, Error> + Send + Sync>;

pub struct Embedder {
    embed: Embed,
    /// Names the cached vectors: it differs whenever they would.
    pub version: String,
    /// The least side at which a picture should be decoded.
    pub side: u32,
    /// How a user's model is fed.
    pub assumptions: Option<String>,
}

impl Embedder {
    pub fn dinov2(weights: Weights, device: Device) -> Self {
        let load = move || weights.load(dinov2::write_graph, device);
        Self::pretrained("dinov2-small", load, Normalisation::IMAGENET, device)
    }

    /// SigLIP's image tower. Its vectors do not have unit length.
    pub fn siglip(weights: Weights, device: Device) -> Self {
        let load = move || weights.load(siglip::write_image_graph, device);
        let embedder = Self::pretrained("siglip-base", load, Normalisation::SIGNED, device);
        // It is sensitive to fine detail, which a JPEG loses when it is decoded at a small scale.
        Self { side: 2 * WORKING_SIDE, ..embedder }
    }

    fn pretrained(
        name: &'static str,
        load: impl FnOnce() -> Result<Runtime, Error> + Send + 'static,
        normalisation: Normalisation,
        device: Device,
    ) -> Self {
        // Loaded on first use, which a run from a warm cache never reaches.
        let runtime = LazyLock::new(load);
        Self {
            embed: Box::new(move |picture| {
                let runtime = runtime.as_ref().map_err(Error::clone)?;
                let vector = runtime.run_plainly(picture, normalisation);
                vector.map_err(|cause| Error::Model { path: name.into(), cause })
            }),
            version: match device {
                Device::Cpu => format!("{name}-{}-1", weight_range()),
                Device::OnnxRuntime => format!("{name}-{}-onnxruntime-1", weight_range()),
                _ => format!("{name}-floats-1"),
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
    pub fn network(network: Network, input: Option<String>) -> Result<Self, Error> {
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
        let name = path.file_name().unwrap_or_default().display().to_string();
        Ok(Self {
            assumptions: input
                .map(|input| format!("{name} gives {} numbers. {input}", trial.len())),
            version: format!("onnx-{}-2", &identity.finalize().to_hex()[..32]),
            side: side(&preprocessing),
            embed: of_one_length(path, trial.len(), move |picture| {
                network.embed(&framing.apply(picture))
            }),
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
            embed: of_one_length(name.into(), length, move |picture| {
                model.logits(&framing.apply(picture))
            }),
        })
    }

    pub fn embed(&self, picture: &Picture) -> Result<Vec<f32>, Error> {
        (self.embed)(picture)
    }
}

fn side(preprocessing: &Preprocessing) -> u32 {
    let [width, height] = preprocessing.framing.uncropped();
    width.max(height) as u32
}

fn of_one_length(
    path: PathBuf,
    length: usize,
    embed: impl Fn(&Picture) -> Result<Vec<f32>, Error> + Send + Sync + 'static,
) -> Embed {
    Box::new(move |picture| {
        let row = Some(embed(picture)?).filter(|row| row.len() == length);
        row.ok_or_else(|| Error::Model {
            path: path.clone(),
            cause: "its rows change their length".into(),
        })
    })
}

fn ramp() -> Picture {
    Picture::from_grey(&Plane::new(16, (0..256).map(|i| i as f32 / 255.0).collect()))
}

/// Noise on a slope, both different in each channel, so that no flip or swap leaves it unchanged.
fn trial_image([width, height]: [usize; 2], number: u8) -> Canvas {
    let brightness = 255.0 * f32::from(number) / f32::from(TRIAL_IMAGES - 1);
    Canvas([0, 1, 2].map(|channel| {
        let mut bytes = vec![0; 4 + width * height];
        blake3::Hasher::new().update(&[number, channel]).finalize_xof().fill(&mut bytes);
        let random: Vec<f32> = bytes.into_iter().map(|byte| f32::from(byte) - 127.5).collect();
        let [tint, across, down, contrast] = [0, 1, 2, 3].map(|place| random[place]);
        let level = |(place, noise): (usize, &f32)| {
            let [x, y] = [(place % width, width), (place / width, height)]
                .map(|(at, length)| at as f32 / length as f32 - 0.5);
            let level = brightness + tint / 2.0 + across * x + down * y + contrast * noise / 127.5;
            level.round().clamp(0.0, 255.0)
        };
        Plane::new(width, random[4..].iter().enumerate().map(level).collect())
    }))
}
