//! Runs an ONNX model that takes one image and gives one vector.

use rten::Value;
use rten_tensor::Tensor;
use rten_tensor::prelude::*;
use vision::{Canvas, Picture, WORKING_SIDE};

use crate::engine::Engine;
use crate::port::{Port, PortKind};
use crate::{Normalisation, Preprocessing};

pub const LARGEST_INPUT_SIDE: usize = 8192;
pub(crate) const NOT_FINITE: &str = "its output is not finite; check --mean and --std";

/// How a model wants its image.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    /// The width and height, where the graph fixes them.
    pub(crate) fixed_size: [Option<usize>; 2],
    /// Raw bytes, which are not normalised.
    pub(crate) bytes: bool,
    pub(crate) channels: usize,
    channels_last: bool,
    pub(crate) batch: usize,
    /// Torchvision's detectors take an image without the batch's axis.
    is_batched: bool,
}

pub(crate) struct Runtime {
    engine: Engine,
    pub(crate) input: Input,
    pub(crate) outputs: Vec<Port>,
    /// The place of the one that gives a vector.
    pub(crate) output: usize,
    /// DETR's second input, which marks padding, with any sides that the graph fixes.
    pixel_mask: Option<(usize, [Option<usize>; 2])>,
    /// The input in which RT-DETR's and D-FINE's own exporters take the size that boxes are scaled to.
    target_size: Option<usize>,
    image: usize,
}

pub(crate) fn usual_size(fixed: [Option<usize>; 2]) -> [usize; 2] {
    fixed.map(|side| side.unwrap_or(WORKING_SIDE as usize))
}

impl Runtime {
    pub(crate) fn new(engine: Engine) -> Result<Self, String> {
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
        let batch = batch.unwrap_or(1);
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
        Ok(Self {
            engine,
            input: Input {
                fixed_size,
                bytes: *kind == PortKind::Bytes,
                channels,
                channels_last,
                batch,
                is_batched: shape.len() == 4,
            },
            output: outputs.iter().position(|output| output.shape.len() == 2).unwrap_or(0),
            outputs,
            pixel_mask: pixel_mask.map(|mask| (mask, [2, 1].map(|axis| side(mask, axis)))),
            target_size,
            image,
        })
    }

    pub(crate) fn all_outputs(
        &self,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<Tensor<f32>>, String> {
        self.outputs(canvas, preprocessing, &Vec::from_iter(0..self.outputs.len()))
    }

    /// For a canvas that is already framed.
    pub(crate) fn outputs(
        &self,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
        wanted: &[usize],
    ) -> Result<Vec<Tensor<f32>>, String> {
        let mut inputs = vec![(self.image, self.input.prepare(canvas, preprocessing))];
        inputs.extend(self.pixel_mask.map(|(mask, fixed)| {
            let [width, height] = [0, 1].map(|axis| fixed[axis].unwrap_or(canvas.size()[axis]));
            (mask, Value::from(Tensor::full(&[self.input.batch, height, width], 1i32)))
        }));
        inputs.extend(self.target_size.map(|place| {
            let sizes = canvas.size().map(|side| side as i32).repeat(self.input.batch);
            (place, Value::from(Tensor::from_data(&[self.input.batch, 2], sizes)))
        }));
        self.engine.run(inputs, wanted)
    }

    /// Runs the model on the whole image, squeezed to its size.
    pub(crate) fn run_plainly(
        &self,
        picture: &Picture,
        normalisation: Normalisation,
    ) -> Result<Vec<f32>, String> {
        let plain = Preprocessing::plain(usual_size(self.input.fixed_size), normalisation);
        self.run(&plain.framing.apply(picture), &plain)
    }

    /// Feature maps are averaged over their positions, and token sequences over their tokens.
    pub(crate) fn run(
        &self,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>, String> {
        let output = self.outputs(canvas, preprocessing, &[self.output])?.remove(0);
        let values = output.to_vec();
        let first = &values[..values.len() / self.input.batch];
        let mean = |sum: f32, count: usize| sum / count as f32;
        // A model may change its layout within, so a square map's own shape is trusted first.
        let channels_last = match *output.shape() {
            [_, a, b, c] if a != c && (a == b || b == c) => a == b,
            _ => self.input.channels_last,
        };
        let vector: Vec<f32> = match (output.shape(), channels_last) {
            _ if first.is_empty() => return Err("its output is empty".into()),
            (&[_, _, height, width], false) => {
                first.chunks(height * width).map(|map| mean(map.iter().sum(), map.len())).collect()
            }
            (&[_, _, width] | &[_, _, _, width], _) => (0..width)
                .map(|i| mean(first[i..].iter().step_by(width).sum(), first.len() / width))
                .collect(),
            _ => first.to_vec(),
        };
        if vector.iter().all(|value| value.is_finite()) {
            Ok(vector)
        } else {
            Err(NOT_FINITE.into())
        }
    }
}

impl Input {
    /// The canvas is already framed.
    pub(crate) fn prepare(self, canvas: &Canvas, preprocessing: &Preprocessing) -> Value {
        let (Self { channels, batch, .. }, [width, height]) = (self, canvas.size());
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
        if self.channels_last {
            values = (0..values.len())
                .map(|i| values[i % channels * width * height + i / channels])
                .collect();
        }
        let shape = if self.channels_last {
            [batch, height, width, channels]
        } else {
            [batch, channels, height, width]
        };
        let shape = &shape[usize::from(!self.is_batched)..];
        let tensor =
            Tensor::from_data(shape, if batch == 1 { values } else { values.repeat(batch) });
        if self.bytes { tensor.map(|value| value.round() as u8).into() } else { tensor.into() }
    }
}
