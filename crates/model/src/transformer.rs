//! The layers that DINOv2 and SigLIP share, written into an ONNX graph from published weights.

use rten_onnx::onnx::DataType;
use safetensors::{SafeTensorError, SafeTensors};

use crate::graph::Attribute::{Float, Int, Ints};
use crate::graph::{Graph, Tensor};
use crate::{Device, Normalisation};

pub(crate) const SIDE: usize = 224;
const HEAD_WIDTH: f32 = 64.0;

pub(crate) type Result<T> = std::result::Result<T, SafeTensorError>;

/// The largest weight that this processor multiplies safely.
///
/// Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
pub(crate) fn weight_range() -> f32 {
    if rten_gemm::GemmExecutor::<u8, i8, i32>::new().may_saturate() { 63.0 } else { 127.0 }
}

/// What a graph computes in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    /// Its linear layers use 8 bits, which is the fastest on a CPU. It takes one normalised image.
    Quantised,
    /// It is slower, but gives the same on every runtime. It takes one normalised image.
    Floats,
    /// Its floats have 16 bits, for a GPU. It takes any number of images, as N x H x W x 3 bytes.
    Halves {
        /// CUDA has one kernel for all of attention, which other providers may lack.
        fuses_attention: bool,
    },
}

impl Arithmetic {
    pub(crate) fn on(device: Device) -> Self {
        match device {
            Device::Cpu | Device::OnnxRuntime => Self::Quantised,
            Device::Cuda(_) | Device::SimulatedGpu => Self::Halves { fuses_attention: true },
            Device::CoreMl | Device::DirectMl => Self::Halves { fuses_attention: false },
        }
    }

    fn is_for_gpu(self) -> bool {
        matches!(self, Self::Halves { .. })
    }
}

/// How the inputs of linear layers are held.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Precision {
    Floats,
    /// In 8 bits, with one scale for all tokens.
    Bytes,
    /// In 8 bits, with a scale for each token, so that one token's outliers spoil no other.
    BytesByToken,
}

pub(crate) struct Writer<'a> {
    pub(crate) graph: Graph,
    precision: Precision,
    arithmetic: Arithmetic,
    weights: SafeTensors<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Activations {
    Float(Tensor),
    Quantised {
        levels: Tensor,
        scale: Tensor,
        zero: Tensor,
        /// Each token was divided by this before it was quantised.
        token_scales: Option<Tensor>,
    },
}

/// A linear layer, with a row of weights for each output.
pub(crate) struct Dense {
    pub(crate) weights: Vec<f32>,
    pub(crate) bias: Vec<f32>,
}

impl<'a> Writer<'a> {
    /// The writer starts in floats.
    pub(crate) fn new(safetensors: &'a [u8], arithmetic: Arithmetic) -> Result<Self> {
        let weights = SafeTensors::deserialize(safetensors)?;
        let graph = if arithmetic.is_for_gpu() { Graph::in_halves() } else { Graph::default() };
        Ok(Self { graph, precision: Precision::Floats, arithmetic, weights })
    }

    /// Holds the inputs of the following layers in this way, if the graph is quantised.
    pub(crate) fn prefer(&mut self, precision: Precision) {
        if self.arithmetic == Arithmetic::Quantised {
            self.precision = precision;
        }
    }

    pub(crate) fn values(&self, name: &str) -> Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(self.weights.tensor(name)?.data()))
    }

    pub(crate) fn layer(&self, name: &str) -> Result<Dense> {
        let [weights, bias] = ["weight", "bias"].map(|part| self.values(&format!("{name}.{part}")));
        Ok(Dense { weights: weights?, bias: bias? })
    }

    /// Declares the image as the graph's input, and returns a token for each of its patches.
    pub(crate) fn patches(
        &mut self,
        name: &str,
        patch: usize,
        normalisation: Normalisation,
    ) -> Result<Tensor> {
        if self.arithmetic.is_for_gpu() {
            return self.patches_of_bytes(name, patch, normalisation);
        }
        let (Dense { weights, bias }, graph) = (self.layer(name)?, &mut self.graph);
        let (image, width) = (graph.input(&[1, 3, SIDE, SIDE]), bias.len());
        let kernel = graph.floats(&[width, 3, patch, patch], &weights);
        let (bias, sides) = (graph.floats(&[width], &bias), [patch as i64; 2]);
        let window = ["kernel_shape", "strides"].map(|name| Ints(name, &sides));
        let [patches] = graph.apply_with("Conv", &[image, kernel, bias], &window);
        let patches = graph.reshape(patches, &[1, width as i64, -1]);
        Ok(graph.transpose(patches, &[0, 2, 1]))
    }

    /// The patches do not overlap, so one matrix product does the work of the convolution.
    fn patches_of_bytes(
        &mut self,
        name: &str,
        patch: usize,
        Normalisation { mean, std }: Normalisation,
    ) -> Result<Tensor> {
        let (Dense { weights, bias }, graph) = (self.layer(name)?, &mut self.graph);
        let levels = graph.input_of_bytes(&[0, SIDE, SIDE, 3]);
        let mean = graph.floats(&[3], &mean.map(|mean| 255.0 * mean));
        let scale = graph.floats(&[3], &std.map(|std| 1.0 / (255.0 * std)));
        let centred = graph.apply("Sub", &[levels, mean]);
        let image = graph.apply("Mul", &[centred, scale]);
        let (side, grid) = (patch as i64, (SIDE / patch) as i64);
        let strips = graph.reshape(image, &[-1, side, grid, 3 * side]);
        let strips = graph.transpose(strips, &[0, 2, 1, 3]);
        let patches = graph.reshape(strips, &[-1, grid * grid, 3 * side * side]);
        let kernels = weights.chunks_exact(3 * patch * patch);
        let weights = kernels.flat_map(|kernel| transposed(kernel, patch * patch)).collect();
        Ok(self.apply(Activations::Float(patches), &Dense { weights, bias }))
    }

    /// Returns a learnt token for each image that has `tokens`.
    pub(crate) fn learnt_token(&mut self, name: &str, tokens: Tensor) -> Result<Tensor> {
        let values = self.values(name)?;
        let learnt = self.graph.floats(&[1, 1, values.len()], &values);
        if !self.arithmetic.is_for_gpu() {
            return Ok(learnt);
        }
        // Unlike `Expand`, this needs no shape, which the CPU would have to compute.
        let inputs = [self.token(tokens, 0), self.graph.floats(&[1], &[0.0])];
        let zeros = self.graph.apply("Mul", &inputs);
        Ok(self.graph.apply("Add", &[zeros, learnt]))
    }

    /// Returns a row of 32-bit floats for each image.
    pub(crate) fn rows(&mut self, tokens: Tensor, width: usize) -> Tensor {
        let rows = self.graph.reshape(tokens, &[-1, width as i64]);
        if self.arithmetic.is_for_gpu() { self.graph.cast(rows, DataType::FLOAT) } else { rows }
    }

    /// Returns the model file, whose output is the `rows` of these tokens.
    pub(crate) fn finish(mut self, tokens: Tensor, width: usize) -> Vec<u8> {
        self.rows(tokens, width);
        self.graph.finish(&[usize::from(!self.arithmetic.is_for_gpu()), width], &[])
    }

    pub(crate) fn token(&mut self, tokens: Tensor, place: i64) -> Tensor {
        let place = self.graph.integers(&[place]);
        let [token] = self.graph.apply_with("Gather", &[tokens, place], &[Int("axis", 1)]);
        token
    }

    pub(crate) fn norm(&mut self, tokens: Tensor, name: &str) -> Result<Tensor> {
        let Dense { weights, bias } = self.layer(name)?;
        let [gain, bias] = [weights, bias].map(|part| self.graph.floats(&[part.len()], &part));
        let epsilon = [Float("epsilon", 1e-6)];
        let [normed] = self.graph.apply_with("LayerNormalization", &[tokens, gain, bias], &epsilon);
        Ok(normed)
    }

    /// Takes the queries, the keys and the values, and returns what they give, ready for a layer.
    pub(crate) fn attend(&mut self, inputs: [Tensor; 3], heads: i64) -> Activations {
        let graph = &mut self.graph;
        let [attended] = match self.arithmetic {
            Arithmetic::Halves { fuses_attention: true } => {
                let heads = [Int("num_heads", heads)];
                graph.apply_with("com.microsoft.MultiHeadAttention", &inputs, &heads)
            }
            Arithmetic::Halves { fuses_attention: false } => {
                [attend_in_steps(graph, inputs, heads)]
            }
            Arithmetic::Quantised | Arithmetic::Floats => {
                let heads = [Int("q_num_heads", heads), Int("kv_num_heads", heads)];
                graph.apply_with("Attention", &inputs, &heads)
            }
        };
        self.quantise(attended)
    }

    pub(crate) fn quantise(&mut self, mut tensor: Tensor) -> Activations {
        let (graph, mut token_scales) = (&mut self.graph, None);
        match self.precision {
            Precision::Floats => return Activations::Float(tensor),
            Precision::Bytes => {}
            Precision::BytesByToken => {
                let inputs = [graph.apply("Abs", &[tensor]), graph.integers(&[-1])];
                let largest = graph.apply("ReduceMax", &inputs);
                (tensor, token_scales) = (graph.apply("Div", &[tensor, largest]), Some(largest));
            }
        }
        let [levels, scale, zero] = graph.apply_with("DynamicQuantizeLinear", &[tensor], &[]);
        Activations::Quantised { levels, scale, zero, token_scales }
    }

    pub(crate) fn dense(&mut self, input: Activations, name: &str) -> Result<Tensor> {
        let layer = self.layer(name)?;
        Ok(self.apply(input, &layer))
    }

    pub(crate) fn apply(&mut self, input: Activations, Dense { weights, bias }: &Dense) -> Tensor {
        let (outputs, inputs) = (bias.len(), weights.len() / bias.len());
        let (graph, shape) = (&mut self.graph, [inputs, outputs]);
        let products = match input {
            Activations::Float(tensor) => {
                let weights = graph.floats(&shape, &transposed(weights, inputs));
                graph.apply("MatMul", &[tensor, weights])
            }
            Activations::Quantised { levels: tensor, scale, zero, token_scales } => {
                let (range, mut steps) = (weight_range(), Vec::new());
                let mut levels = Vec::with_capacity(weights.len());
                for row in weights.chunks_exact(inputs) {
                    let step = row.iter().fold(1e-30, |most, w| w.abs().max(most)) / range;
                    levels.extend(row.iter().map(|weight| (weight / step).round() as i8));
                    steps.push(step);
                }
                let levels = graph.bytes(&shape, &transposed(&levels, inputs));
                let no_offset = graph.bytes(&[], &[0]);
                let sums = graph.apply("MatMulInteger", &[tensor, levels, zero, no_offset]);
                let sums = graph.cast(sums, DataType::FLOAT);
                let steps = graph.floats(&[outputs], &steps);
                let scales = graph.apply("Mul", &[steps, scale]);
                let products = graph.apply("Mul", &[sums, scales]);
                token_scales.map_or(products, |scales| graph.apply("Mul", &[products, scales]))
            }
        };
        let bias = graph.floats(&[outputs], bias);
        graph.apply("Add", &[products, bias])
    }
}

fn attend_in_steps(graph: &mut Graph, [query, key, value]: [Tensor; 3], heads: i64) -> Tensor {
    // The scale comes before the product, which could otherwise overflow 16 bits.
    let scale = graph.floats(&[1], &[HEAD_WIDTH.sqrt().recip()]);
    let query = graph.apply("Mul", &[query, scale]);
    let orders = [(query, [0, 2, 1, 3]), (key, [0, 2, 3, 1]), (value, [0, 2, 1, 3])];
    let [query, key, value] = orders.map(|(tokens, axes)| {
        let by_head = graph.reshape(tokens, &[0, 0, heads, HEAD_WIDTH as i64]);
        graph.transpose(by_head, &axes)
    });
    let scores = graph.apply("MatMul", &[query, key]);
    let weights = graph.apply("Softmax", &[scores]);
    let by_head = graph.apply("MatMul", &[weights, value]);
    let by_token = graph.transpose(by_head, &[0, 2, 1, 3]);
    graph.reshape(by_token, &[0, 0, heads * HEAD_WIDTH as i64])
}

fn transposed<Value: Copy>(rows: &[Value], width: usize) -> Vec<Value> {
    use rten_tensor::prelude::*;
    rten_tensor::NdTensorView::from_data([rows.len() / width, width], rows).transposed().to_vec()
}

#[cfg(test)]
mod tests {
    use rten_tensor::prelude::*;

    use super::*;
    use crate::engine::Engine;

    /// The reference is the built-in runtime's own operator.
    #[test]
    fn attention_in_steps_is_attention() {
        const SHAPE: [usize; 3] = [2, 5, 3 * HEAD_WIDTH as usize];
        let waves = |rate: f32| {
            Vec::from_iter(
                (0..SHAPE.iter().product()).map(|at: usize| 2.0 * (rate * at as f32).sin()),
            )
        };
        let attended = |attend: fn(&mut Graph, [Tensor; 3]) -> Tensor| {
            let mut graph = Graph::default();
            let query = graph.input(&SHAPE);
            let [key, value] = [0.31, 1.7].map(|rate| graph.floats(&SHAPE, &waves(rate)));
            attend(&mut graph, [query, key, value]);
            let engine = Engine::new(graph.finish(&SHAPE, &[]), Device::Cpu).unwrap();
            let query = rten_tensor::Tensor::from_data(&SHAPE, waves(0.3));
            engine.run(vec![(0, query.into())], &[0]).unwrap()[0].to_vec()
        };
        let ours = attended(|graph, inputs| attend_in_steps(graph, inputs, 3));
        let theirs = attended(|graph, inputs| {
            let heads = [Int("q_num_heads", 3), Int("kv_num_heads", 3)];
            graph.apply_with::<1>("Attention", &inputs, &heads)[0]
        });
        assert!(ours.iter().zip(&theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-4));
        assert_eq!(ours.len(), theirs.len());
    }
}
