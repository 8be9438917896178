//! The layers that DINOv2 and SigLIP share, written into an ONNX graph from published weights.

use safetensors::{SafeTensorError, SafeTensors};

use crate::graph::Attribute::{Float, Int, Ints};
use crate::graph::{Graph, Tensor};

pub(crate) const SIDE: usize = 224;

pub(crate) type Result<T> = std::result::Result<T, SafeTensorError>;

/// The largest weight that this processor multiplies safely.
///
/// Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
pub(crate) fn weight_range() -> f32 {
    if rten_gemm::GemmExecutor::<u8, i8, i32>::new().may_saturate() { 63.0 } else { 127.0 }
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
    pub(crate) precision: Precision,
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
    pub(crate) fn new(safetensors: &'a [u8], precision: Precision) -> Result<Self> {
        let weights = SafeTensors::deserialize(safetensors)?;
        Ok(Self { graph: Graph::default(), weights, precision })
    }

    pub(crate) fn values(&self, name: &str) -> Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(self.weights.tensor(name)?.data()))
    }

    pub(crate) fn layer(&self, name: &str) -> Result<Dense> {
        let [weights, bias] = ["weight", "bias"].map(|part| self.values(&format!("{name}.{part}")));
        Ok(Dense { weights: weights?, bias: bias? })
    }

    /// Declares the image as the graph's input, and returns a token for each of its patches.
    pub(crate) fn patches(&mut self, name: &str, patch: usize) -> Result<Tensor> {
        let (Dense { weights, bias }, graph) = (self.layer(name)?, &mut self.graph);
        let (image, width) = (graph.input(&[1, 3, SIDE, SIDE]), bias.len());
        let kernel = graph.floats(&[width, 3, patch, patch], &weights);
        let (bias, sides) = (graph.floats(&[width], &bias), [patch as i64; 2]);
        let window = ["kernel_shape", "strides"].map(|name| Ints(name, &sides));
        let [patches] = graph.apply_with("Conv", &[image, kernel, bias], &window);
        let shape = graph.integers(&[1, width as i64, -1]);
        let patches = graph.apply("Reshape", &[patches, shape]);
        let [patches] = graph.apply_with("Transpose", &[patches], &[Ints("perm", &[0, 2, 1])]);
        Ok(patches)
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
        let heads = [Int("q_num_heads", heads), Int("kv_num_heads", heads)];
        let [attended] = self.graph.apply_with("Attention", &inputs, &heads);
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
                let [sums] = graph.apply_with("Cast", &[sums], &[Int("to", 1)]);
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

fn transposed<Value: Copy>(rows: &[Value], width: usize) -> Vec<Value> {
    use rten_tensor::prelude::*;
    rten_tensor::NdTensorView::from_data([rows.len() / width, width], rows).transposed().to_vec()
}
