//! Runs an ONNX model that takes images.

use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::{Canvas, WORKING_SIDE};

use crate::batching::{self, Answer, Batcher, Batches};
use crate::engine::Engine;
use crate::port::{Port, PortKind};
use crate::trial::unlike_images;
use crate::{Device, Normalisation, Preprocessing};

pub const LARGEST_INPUT_SIDE: usize = 8192;
pub(crate) const NOT_FINITE: &str = "its output is not finite; check --mean and --std";
/// Where an image and its outputs have more values than this, a GPU's batch has fewer rows.
const VALUES_A_ROW: usize = 2 * 3 * 224 * 224;

/// How a model wants its image.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    /// The width and height, where the graph fixes them.
    pub(crate) fixed_size: [Option<usize>; 2],
    /// Raw bytes, which are not normalised.
    pub(crate) bytes: bool,
    pub(crate) channels: usize,
    channels_last: bool,
    /// The rows of a batch, where the graph fixes them.
    fixed_batch: Option<usize>,
    /// Torchvision's detectors take an image without the batch's axis.
    is_batched: bool,
}

/// The outputs that a runtime gives.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    All,
    /// The first with two axes, or else the first.
    Vector,
    Named(&'a str),
}

pub(crate) struct Runtime {
    pub(crate) batcher: Batcher,
    pub(crate) input: Input,
    /// These are the wanted ones.
    pub(crate) outputs: Vec<Port>,
}

/// The places of a graph's inputs.
struct Places {
    image: usize,
    /// DETR's second input, which marks padding, with any sides that the graph fixes.
    pixel_mask: Option<(usize, [Option<usize>; 2])>,
    /// The input in which RT-DETR's and D-FINE's own exporters take the size that boxes are scaled to.
    target_size: Option<usize>,
}

pub(crate) fn finite(vector: Vec<f32>) -> Result<Vec<f32>, String> {
    vector.iter().all(|value| value.is_finite()).then_some(vector).ok_or_else(|| NOT_FINITE.into())
}

pub(crate) fn usual_size(fixed: [Option<usize>; 2]) -> [usize; 2] {
    fixed.map(|side| side.unwrap_or(WORKING_SIDE as usize))
}

impl Runtime {
    pub(crate) fn new(engine: Engine, wanted: Wanted) -> Result<Self, String> {
        let [inputs, outputs] = engine.ports();
        let [pixel_mask, target_size] = ["pixel_mask", "orig_target_sizes"]
            .map(|name| inputs.iter().position(|input| input.name == name));
        let is_image = |&place: &usize| ![pixel_mask, target_size].contains(&Some(place));
        let images = Vec::from_iter((0..inputs.len()).filter(is_image));
        let [image] = images[..] else {
            return Err(format!(
                "it has {} inputs; export it with the image as its only one",
                inputs.len()
            ));
        };
        let Port { shape, kind, .. } = &inputs[image];
        let (batch, channels, height, width, channels_last) = match shape[..] {
            [batch, Some(channels @ (1 | 3)), height, width] => {
                (batch, channels, height, width, false)
            }
            [batch, height, width, Some(channels @ (1 | 3))] => {
                (batch, channels, height, width, true)
            }
            [batch, None, height, width] => (batch, 3, height, width, false),
            [Some(3) | None, height, width] if outputs.len() >= 3 => {
                (Some(1), 3, height, width, false)
            }
            _ => {
                return Err("its input is no batch of images; export it for N x 3 x H x W or N x \
                            H x W x 3"
                    .into());
            }
        };
        let fixed_size = [width, height];
        let [width, height] = usual_size(fixed_size);
        let (fixed_batch, batch) = (batch, batch.unwrap_or(1));
        if !(1..=LARGEST_INPUT_SIDE.pow(2))
            .contains(&batch.saturating_mul(width).saturating_mul(height))
        {
            return Err(format!(
                "its input of {batch} x {width} x {height} pixels is empty or too large"
            ));
        }
        if *kind == PortKind::Other {
            return Err(
                "it takes signed integers; export it to take floats or unsigned bytes".into()
            );
        } else if outputs.is_empty() {
            return Err("it has no output".into());
        }
        let side = |mask: usize, axis: usize| inputs[mask].shape.get(axis).copied().flatten();
        let places = Places {
            image,
            pixel_mask: pixel_mask.map(|mask| (mask, [2, 1].map(|axis| side(mask, axis)))),
            target_size,
        };
        let input = Input {
            fixed_size,
            bytes: *kind == PortKind::Bytes,
            channels,
            channels_last,
            fixed_batch,
            is_batched: shape.len() == 4,
        };
        let first = |test: &dyn Fn(&Port) -> bool| vec![outputs.iter().position(test).unwrap_or(0)];
        let wanted = match wanted {
            Wanted::All => Vec::from_iter(0..outputs.len()),
            Wanted::Vector => first(&|output| output.shape.len() == 2),
            Wanted::Named(name) => first(&|output| output.name == name),
        };
        let outputs = wanted.iter().map(|&place| outputs[place].clone()).collect();
        let run = move |images| engine.run(places.fill(input, images), &wanted);
        Ok(Self { batcher: Batcher::new(batch, run), input, outputs })
    }

    /// Lets images of the preprocessing's size share batches, if the graph fixes a batch or a GPU
    /// gains by one, and if a trial shows that they do not affect one another.
    pub(crate) fn start_batching(&mut self, preprocessing: &Preprocessing, device: Device) {
        let trial = unlike_images(preprocessing.framing.size)
            .map(|image| self.input.prepare(&image, preprocessing));
        let batches = match (self.input.fixed_batch, device.batches()) {
            (Some(rows), on_gpu) => {
                Batches { rows, is_padded: true, runners: on_gpu.and_then(|gpu| gpu.runners) }
            }
            (None, Some(batches)) => {
                let Ok(outputs) = self.batcher.submit(trial[0].clone()).wait() else { return };
                let values = trial[0].len() + outputs.iter().map(Tensor::len).sum::<usize>();
                Batches { rows: batches.rows.min(batches.rows * VALUES_A_ROW / values), ..batches }
            }
            (None, None) => return,
        };
        self.batcher.share_if_independent(&trial, batches);
    }

    /// Returns the wanted outputs for a canvas that is already framed.
    pub(crate) fn run(&self, canvas: &Canvas, preprocessing: &Preprocessing) -> Answer {
        self.batcher.submit(self.input.prepare(canvas, preprocessing)).wait()
    }

    /// Feature maps are averaged over their positions, and token sequences over their tokens.
    pub(crate) fn vector(&self, answer: Answer) -> Result<Vec<f32>, String> {
        let output = answer?.remove(0);
        let values = output.to_vec();
        let mean = |sum: f32, count: usize| sum / count as f32;
        // A model may change its layout within, so a square map's own shape is trusted values.
        let channels_last = match *output.shape() {
            [_, a, b, c] if a != c && (a == b || b == c) => a == b,
            _ => self.input.channels_last,
        };
        let vector: Vec<f32> = match (output.shape(), channels_last) {
            _ if values.is_empty() => return Err("its output is empty".into()),
            (&[_, _, height, width], false) => {
                values.chunks(height * width).map(|map| mean(map.iter().sum(), map.len())).collect()
            }
            (&[_, _, width] | &[_, _, _, width], _) => (0..width)
                .map(|i| mean(values[i..].iter().step_by(width).sum(), values.len() / width))
                .collect(),
            _ => values,
        };
        finite(vector)
    }
}

impl Places {
    /// Returns all the graph's inputs for a batch of images.
    fn fill(&self, input: Input, images: Value) -> Vec<(usize, Value)> {
        let shape = images.shape();
        let down = if input.channels_last { 1 } else { 2 };
        let (rows, size) = (shape[0], [shape[down + 1], shape[down]]);
        let mut inputs = vec![(self.image, input.as_declared(images))];
        inputs.extend(self.pixel_mask.map(|(mask, fixed)| {
            let [width, height] = [0, 1].map(|axis| fixed[axis].unwrap_or(size[axis]));
            (mask, Value::from(Tensor::full(&[rows, height, width], 1i32)))
        }));
        inputs.extend(self.target_size.map(|place| {
            let sizes = size.map(|side| side as i32).repeat(rows);
            (place, Value::from(Tensor::from_data(&[rows, 2], sizes)))
        }));
        inputs
    }
}

impl Input {
    /// Normalised planes of red, green and blue.
    pub(crate) const PLANES: Self = Self {
        fixed_size: [None; 2],
        bytes: false,
        channels: 3,
        channels_last: false,
        fixed_batch: None,
        is_batched: true,
    };

    /// Returns the fewest rows that a batch can have.
    pub(crate) fn least_rows(self) -> usize {
        self.fixed_batch.unwrap_or(1)
    }

    /// Returns the input of a graph that is run on this image alone.
    pub(crate) fn alone(self, canvas: &Canvas, preprocessing: &Preprocessing) -> Value {
        let image = self.prepare(canvas, preprocessing);
        self.as_declared(batching::stacked(&[&image], self.least_rows()))
    }

    /// Removes the batch's axis for a graph that has none.
    fn as_declared(self, mut images: Value) -> Value {
        match &mut images {
            Value::FloatTensor(floats) if !self.is_batched => floats.remove_axis(0),
            Value::UInt8Tensor(bytes) if !self.is_batched => bytes.remove_axis(0),
            _ => {}
        }
        images
    }

    /// Returns a batch of one. The canvas is already framed.
    pub(crate) fn prepare(self, canvas: &Canvas, preprocessing: &Preprocessing) -> Value {
        let (channels, [width, height]) = (self.channels, canvas.size());
        let Normalisation { mean, std } = preprocessing.normalisation;
        let [red, green, blue] = &canvas.0;
        let grey = (channels == 1).then(|| {
            red.zip_with(green, |r, g| 0.299 * r + 0.587 * g)
                .zip_with(blue, |sum, b| sum + 0.114 * b)
        });
        let mut values = Vec::with_capacity(channels * width * height);
        let planes = match &grey {
            Some(grey) => vec![(0, grey)],
            None => preprocessing.colours().map(|colour| (colour, &canvas.0[colour])).into(),
        };
        for (channel, plane) in planes {
            let (shift, scale) =
                if self.bytes { (0.0, 1.0) } else { (255.0 * mean[channel], 255.0 * std[channel]) };
            values.extend(plane.values().iter().map(|level| (level - shift) / scale));
        }
        let mut tensor = Tensor::from_data(&[1, channels, height, width], values);
        if self.channels_last {
            tensor = tensor.permuted(&[0, 2, 3, 1]).to_tensor();
        }
        if self.bytes { tensor.map(|value| value.round() as u8).into() } else { tensor.into() }
    }
}
