//! DINOv2-small as an 8-bit ONNX graph, written from the published weights.
//!
//! It maps one normalised image of 3 x 224 x 224 to the class token after the last layer norm.

use safetensors::{SafeTensorError, SafeTensors};

use crate::graph::Attribute::{Float, Int, Ints};
use crate::graph::{Graph, Tensor};

const SIDE: usize = 224;
const PATCH: usize = 14;
pub(crate) const GRID: usize = SIDE / PATCH;
const TRAINED_GRID: usize = 37;
pub(crate) const WIDTH: usize = 384;
const HEADS: i64 = 6;
const BLOCKS: usize = 12;

type Result<T> = std::result::Result<T, SafeTensorError>;

/// The largest weight that this processor multiplies safely.
///
/// Without VNNI, x86 adds pairs of products in 16 bits, which full-range weights overflow.
pub(crate) fn weight_range() -> f32 {
    if rten_gemm::GemmExecutor::<u8, i8, i32>::new().may_saturate() { 63.0 } else { 127.0 }
}

pub(crate) fn write_graph(safetensors: &[u8], is_quantised: bool) -> Result<Vec<u8>> {
    Ok(embed(safetensors, is_quantised)?.0.finish(&[1, WIDTH], &[]))
}

/// A graph that gives the class token and then every patch's, in one row.
pub(crate) fn write_token_graph(safetensors: &[u8], is_quantised: bool) -> Result<Vec<u8>> {
    Ok(write(safetensors, is_quantised, true)?.0.finish(&[1, (1 + GRID * GRID) * WIDTH], &[]))
}

/// A graph up to the embedding. In floats it is slower, but gives the same on every runtime.
pub(crate) fn embed(safetensors: &[u8], is_quantised: bool) -> Result<(Graph, Tensor)> {
    write(safetensors, is_quantised, false)
}

fn write(safetensors: &[u8], is_quantised: bool, keeps_patches: bool) -> Result<(Graph, Tensor)> {
    let mut writer = Writer {
        graph: Graph::default(),
        weights: SafeTensors::deserialize(safetensors)?,
        is_quantised,
    };
    let mut tokens = writer.embed_patches()?;
    for block in 0..BLOCKS {
        tokens = writer.block(tokens, block, keeps_patches || block < BLOCKS - 1)?;
    }
    let normed = writer.norm(tokens, "layernorm")?;
    let shape = writer.graph.integers(&[1, -1]);
    let embedding = writer.graph.apply("Reshape", &[normed, shape]);
    Ok((writer.graph, embedding))
}

struct Writer<'a> {
    graph: Graph,
    weights: SafeTensors<'a>,
    is_quantised: bool,
}

#[derive(Clone, Copy)]
enum Activations {
    Float(Tensor),
    /// The weights in 8 bits, with their scale and zero point.
    Quantised([Tensor; 3]),
}

impl Writer<'_> {
    fn values(&self, name: &str) -> Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(self.weights.tensor(name)?.data()))
    }

    fn vector(&mut self, name: &str) -> Result<Tensor> {
        let values = self.values(name)?;
        Ok(self.graph.floats(&[values.len()], &values))
    }

    fn embed_patches(&mut self) -> Result<Tensor> {
        let image = self.graph.input(&[1, 3, SIDE, SIDE]);
        let kernel = self.values("embeddings.patch_embeddings.projection.weight")?;
        let kernel = self.graph.floats(&[WIDTH, 3, PATCH, PATCH], &kernel);
        let bias = self.vector("embeddings.patch_embeddings.projection.bias")?;
        let patch = ["kernel_shape", "strides"].map(|name| Ints(name, &[PATCH as i64; 2]));
        let [patches] = self.graph.apply_with("Conv", &[image, kernel, bias], &patch);
        let shape = self.graph.integers(&[1, WIDTH as i64, -1]);
        let patches = self.graph.apply("Reshape", &[patches, shape]);
        let order = Ints("perm", &[0, 2, 1]);
        let [patches] = self.graph.apply_with("Transpose", &[patches], &[order]);
        let class = self.graph.floats(&[1, 1, WIDTH], &self.values("embeddings.cls_token")?);
        let [tokens] = self.graph.apply_with("Concat", &[class, patches], &[Int("axis", 1)]);
        let positions = resize_positions(&self.values("embeddings.position_embeddings")?);
        let positions = self.graph.floats(&[1, 1 + GRID * GRID, WIDTH], &positions);
        Ok(self.graph.apply("Add", &[tokens, positions]))
    }

    fn block(&mut self, mut tokens: Tensor, block: usize, keeps_patches: bool) -> Result<Tensor> {
        let name = |part: &str| format!("encoder.layer.{block}.{part}");
        let normed = self.norm(tokens, &name("norm1"))?;
        let all = self.quantise(normed);
        let mut asking = all;
        if !keeps_patches {
            tokens = self.class_token(tokens);
            let normed = self.class_token(normed);
            asking = self.quantise(normed);
        }
        let query = self.dense(asking, &name("attention.attention.query"), None)?;
        let key = self.dense(all, &name("attention.attention.key"), None)?;
        let value = self.dense(all, &name("attention.attention.value"), None)?;
        let heads = [Int("q_num_heads", HEADS), Int("kv_num_heads", HEADS)];
        let [attended] = self.graph.apply_with("Attention", &[query, key, value], &heads);
        let attended = self.quantise(attended);
        let update =
            self.dense(attended, &name("attention.output.dense"), Some(&name("layer_scale1")))?;
        let tokens = self.graph.apply("Add", &[update, tokens]);

        // The first MLP has outliers: in 8 bits it alone would double the whole network's error.
        let narrow = |writer: &mut Self, tensor| match block {
            0 => Activations::Float(tensor),
            _ => writer.quantise(tensor),
        };
        let normed = self.norm(tokens, &name("norm2"))?;
        let normed = narrow(self, normed);
        let hidden = self.dense(normed, &name("mlp.fc1"), None)?;
        let hidden = self.graph.apply("Gelu", &[hidden]);
        let hidden = narrow(self, hidden);
        let update = self.dense(hidden, &name("mlp.fc2"), Some(&name("layer_scale2")))?;
        Ok(self.graph.apply("Add", &[update, tokens]))
    }

    fn class_token(&mut self, tokens: Tensor) -> Tensor {
        let first = self.graph.integers(&[0]);
        let [token] = self.graph.apply_with("Gather", &[tokens, first], &[Int("axis", 1)]);
        token
    }

    fn norm(&mut self, tokens: Tensor, name: &str) -> Result<Tensor> {
        let inputs = [
            tokens,
            self.vector(&format!("{name}.weight"))?,
            self.vector(&format!("{name}.bias"))?,
        ];
        let [normed] =
            self.graph.apply_with("LayerNormalization", &inputs, &[Float("epsilon", 1e-6)]);
        Ok(normed)
    }

    fn quantise(&mut self, tensor: Tensor) -> Activations {
        match self.is_quantised {
            true => Activations::Quantised(self.graph.apply_with(
                "DynamicQuantizeLinear",
                &[tensor],
                &[],
            )),
            false => Activations::Float(tensor),
        }
    }

    /// A linear layer, with the `layer_scale` that follows it folded in.
    fn dense(
        &mut self,
        input: Activations,
        name: &str,
        layer_scale: Option<&str>,
    ) -> Result<Tensor> {
        let mut weights = self.values(&format!("{name}.weight"))?;
        let mut bias = self.values(&format!("{name}.bias"))?;
        let (outputs, inputs) = (bias.len(), weights.len() / bias.len());
        if let Some(layer_scale) = layer_scale {
            let gains = self.values(&format!("{layer_scale}.lambda1"))?;
            for ((row, bias), gain) in weights.chunks_exact_mut(inputs).zip(&mut bias).zip(gains) {
                row.iter_mut().chain([bias]).for_each(|value| *value *= gain);
            }
        }
        let by_input = |i: usize| weights[i % outputs * inputs + i / outputs];
        let transposed: Vec<f32> = (0..weights.len()).map(by_input).collect();
        let graph = &mut self.graph;
        let products = match input {
            Activations::Float(tensor) => {
                let weights = graph.floats(&[inputs, outputs], &transposed);
                graph.apply("MatMul", &[tensor, weights])
            }
            Activations::Quantised([tensor, scale, zero]) => {
                let range = weight_range();
                let step =
                    |row: &[f32]| row.iter().fold(1e-30, |most, w| w.abs().max(most)) / range;
                let steps: Vec<f32> = weights.chunks_exact(inputs).map(step).collect();
                let levels = transposed.iter().zip(steps.iter().cycle());
                let levels: Vec<i8> =
                    levels.map(|(weight, step)| (weight / step).round() as i8).collect();
                let (levels, no_offset) =
                    (graph.bytes(&[inputs, outputs], &levels), graph.bytes(&[], &[0]));
                let sums = graph.apply("MatMulInteger", &[tensor, levels, zero, no_offset]);
                let [sums] = graph.apply_with("Cast", &[sums], &[Int("to", 1)]);
                let steps = graph.floats(&[outputs], &steps);
                let scales = graph.apply("Mul", &[steps, scale]);
                graph.apply("Mul", &[sums, scales])
            }
        };
        let bias = graph.floats(&[outputs], &bias);
        Ok(graph.apply("Add", &[products, bias]))
    }
}

/// The position embeddings on our grid, by PyTorch's bicubic interpolation.
fn resize_positions(trained: &[f32]) -> Vec<f32> {
    let (class, grid) = trained.split_at(WIDTH);
    let mut positions = class.to_vec();
    for cell in 0..GRID * GRID {
        let mut sums = [0.0; WIDTH];
        for (y, y_weight) in cubic_taps(cell / GRID) {
            for (x, x_weight) in cubic_taps(cell % GRID) {
                let source = &grid[(y * TRAINED_GRID + x) * WIDTH..];
                sums.iter_mut().zip(source).for_each(|(sum, v)| *sum += y_weight * x_weight * v);
            }
        }
        positions.extend(sums);
    }
    positions
}

fn cubic_taps(index: usize) -> [(usize, f32); 4] {
    const A: f32 = -0.75;
    let centre = (index as f32 + 0.5) * TRAINED_GRID as f32 / GRID as f32 - 0.5;
    std::array::from_fn(|tap| {
        let source = centre.floor() + tap as f32 - 1.0;
        let d = (source - centre).abs();
        let weight = if d <= 1.0 {
            ((A + 2.0) * d - A - 3.0) * d * d + 1.0
        } else {
            A * (((d - 5.0) * d + 8.0) * d - 4.0)
        };
        ((source.max(0.0) as usize).min(TRAINED_GRID - 1), weight)
    })
}
