//! Runs an ONNX model that takes one image and gives one vector.

use std::sync::Arc;

use rten::{
    DataType, Dimension, Model, ModelOptions, NodeId, RunOptions, ThreadPool, Value, ValueType,
};
use rten_tensor::prelude::*;
use vision::{Picture, WORKING_SIDE};

use crate::Normalisation;

const LARGEST_INPUT_SIDE: usize = 8192;

thread_local! {
    /// One image per worker: batches gain nothing, and make 8-bit results depend on the batch.
    static ONE_THREAD: Arc<ThreadPool> = Arc::new(ThreadPool::with_num_threads(1));
}

/// How a model wants its image.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// Raw bytes, which are not normalised.
    pub(crate) bytes: bool,
    channels: usize,
    channels_last: bool,
    batch: usize,
}

pub(crate) struct Runtime {
    model: Model,
    pub(crate) input: Input,
    output: NodeId,
}

pub(crate) fn options() -> ModelOptions {
    let mut options = ModelOptions::with_all_ops();
    options.prepack_weights(true);
    options
}

impl Runtime {
    pub(crate) fn new(model: Model) -> Result<Self, String> {
        let &[input] = model.input_ids() else {
            let count = model.input_ids().len();
            return Err(format!("it has {count} inputs; export it with the image as its only one"));
        };
        let shape_of =
            |node| model.node_info(node).and_then(|info| info.shape()).unwrap_or_default();
        let fixed = |dimension: &Dimension| match dimension {
            Dimension::Fixed(length) => Some(*length),
            Dimension::Symbolic(_) => None,
        };
        let shape: Vec<_> = shape_of(input).iter().map(fixed).collect();
        let (batch, channels, height, width, channels_last) =
            match shape[..] {
                [batch, Some(channels @ (1 | 3)), height, width] => {
                    (batch, channels, height, width, false)
                }
                [batch, height, width, Some(channels @ (1 | 3))] => {
                    (batch, channels, height, width, true)
                }
                [batch, None, height, width] => (batch, 3, height, width, false),
                _ => return Err(
                    "its input is no batch of images; export it for N x 3 x H x W or N x H x W x 3"
                        .into(),
                ),
            };
        let [width, height] = [width, height].map(|side| side.unwrap_or(WORKING_SIDE as usize));
        let batch = batch.unwrap_or(1);
        if !(1..=LARGEST_INPUT_SIDE.pow(2))
            .contains(&batch.saturating_mul(width).saturating_mul(height))
        {
            return Err(format!(
                "its input of {batch} x {width} x {height} pixels is empty or too large"
            ));
        }
        let data_type = model.node_info(input).and_then(|info| info.dtype());
        let bytes = data_type == Some(ValueType::Tensor(DataType::UInt8));
        let outputs = model.output_ids();
        let vector = outputs.iter().find(|&&output| shape_of(output).len() == 2);
        let output = *vector.or(outputs.first()).ok_or("it has no output")?;
        Ok(Self {
            model,
            input: Input { width, height, bytes, channels, channels_last, batch },
            output,
        })
    }

    /// Feature maps are averaged over their positions, and token sequences over their tokens.
    pub(crate) fn run(
        &self,
        picture: &Picture,
        normalisation: Normalisation,
    ) -> Result<Vec<f32>, String> {
        let inputs =
            vec![(self.model.input_ids()[0], self.input.prepare(picture, normalisation).into())];
        let options = RunOptions::default().with_thread_pool(Some(ONE_THREAD.with(Arc::clone)));
        let [output] =
            self.model.run_n(inputs, [self.output], Some(options)).map_err(|e| e.to_string())?;
        let output = rten_tensor::Tensor::<f32>::try_from(output)
            .map_err(|_| "its output is not made of floats")?;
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
            Err("its output is not finite; check --mean and --std".into())
        }
    }
}

impl Input {
    fn prepare(self, picture: &Picture, Normalisation { mean, std }: Normalisation) -> Value {
        let Self { width, height, channels, batch, .. } = self;
        let squeezed = picture.squeezed(width as u32, height as u32);
        let pixels = squeezed.as_chunks::<3>().0;
        let level = |[r, g, b]: [u8; 3], channel: usize| match channels {
            1 => 0.299 * f32::from(r) + 0.587 * f32::from(g) + 0.114 * f32::from(b),
            _ => f32::from([r, g, b][channel]),
        };
        let mut values = vec![0.0; pixels.len() * channels];
        for channel in 0..channels {
            let (first, step) =
                if self.channels_last { (channel, channels) } else { (channel * pixels.len(), 1) };
            let (shift, scale) =
                if self.bytes { (0.0, 1.0) } else { (255.0 * mean[channel], 255.0 * std[channel]) };
            for (value, &pixel) in values[first..].iter_mut().step_by(step).zip(pixels) {
                *value = (level(pixel, channel) - shift) / scale;
            }
        }
        let shape = if self.channels_last {
            [batch, height, width, channels]
        } else {
            [batch, channels, height, width]
        };
        let tensor = rten_tensor::Tensor::from_data(&shape, values.repeat(batch));
        if self.bytes { tensor.map(|value| value.round() as u8).into() } else { tensor.into() }
    }
}
