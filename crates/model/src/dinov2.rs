//! DINOv2-small as an ONNX graph, written from the published weights.
//!
//! It maps an image of 224 x 224 to the class token after the last layer norm.

use crate::Normalisation;
use crate::graph::Attribute::Int;
use crate::graph::{Graph, Tensor};
use crate::transformer::{Activations, Arithmetic, Precision, Result, SIDE, Writer};

const PATCH: usize = 14;
pub(crate) const GRID: usize = SIDE / PATCH;
const TRAINED_GRID: usize = 37;
pub(crate) const WIDTH: usize = 384;
const HEADS: i64 = 6;
const BLOCKS: usize = 12;

pub(crate) fn write_graph(safetensors: &[u8], arithmetic: Arithmetic) -> Result<Vec<u8>> {
    let (writer, class) = write(safetensors, arithmetic, false)?;
    Ok(writer.finish(class, WIDTH))
}

/// A graph that gives the class token and then every patch's, in one row.
pub(crate) fn write_token_graph(safetensors: &[u8], arithmetic: Arithmetic) -> Result<Vec<u8>> {
    let (writer, tokens) = write(safetensors, arithmetic, true)?;
    Ok(writer.finish(tokens, (1 + GRID * GRID) * WIDTH))
}

/// A graph in floats, up to the embedding.
pub(crate) fn embed(safetensors: &[u8]) -> Result<(Graph, Tensor)> {
    let (mut writer, class) = write(safetensors, Arithmetic::Floats, false)?;
    let embedding = writer.rows(class, WIDTH);
    Ok((writer.graph, embedding))
}

fn write(
    safetensors: &[u8],
    arithmetic: Arithmetic,
    keeps_patches: bool,
) -> Result<(Writer<'_>, Tensor)> {
    let mut writer = Writer::new(safetensors, arithmetic)?;
    writer.prefer(Precision::Bytes);
    let mut tokens = embed_patches(&mut writer)?;
    for place in 0..BLOCKS {
        tokens = block(&mut writer, tokens, place, keeps_patches || place < BLOCKS - 1)?;
    }
    let normed = writer.norm(tokens, "layernorm")?;
    Ok((writer, normed))
}

fn embed_patches(writer: &mut Writer) -> Result<Tensor> {
    let patches =
        writer.patches("embeddings.patch_embeddings.projection", PATCH, Normalisation::IMAGENET)?;
    let class = writer.learnt_token("embeddings.cls_token", patches)?;
    let positions = resize_positions(&writer.values("embeddings.position_embeddings")?);
    let graph = &mut writer.graph;
    let [tokens] = graph.apply_with("Concat", &[class, patches], &[Int("axis", 1)]);
    let positions = graph.floats(&[1, 1 + GRID * GRID, WIDTH], &positions);
    Ok(graph.apply("Add", &[tokens, positions]))
}

fn block(
    writer: &mut Writer,
    mut tokens: Tensor,
    place: usize,
    keeps_patches: bool,
) -> Result<Tensor> {
    let name = |part: &str| format!("encoder.layer.{place}.{part}");
    let normed = writer.norm(tokens, &name("norm1"))?;
    let all = writer.quantise(normed);
    let mut asking = all;
    if !keeps_patches {
        tokens = writer.token(tokens, 0);
        let normed = writer.token(normed, 0);
        asking = writer.quantise(normed);
    }
    let query = writer.dense(asking, &name("attention.attention.query"))?;
    let key = writer.dense(all, &name("attention.attention.key"))?;
    let value = writer.dense(all, &name("attention.attention.value"))?;
    let attended = writer.attend([query, key, value], HEADS);
    let update = scaled(writer, attended, ["attention.output.dense", "layer_scale1"].map(name))?;
    let tokens = writer.graph.apply("Add", &[update, tokens]);

    // The first MLP has outliers: in 8 bits it alone would double the whole network's error.
    let narrow = |writer: &mut Writer, tensor| match place {
        0 => Activations::Float(tensor),
        _ => writer.quantise(tensor),
    };
    let normed = writer.norm(tokens, &name("norm2"))?;
    let normed = narrow(writer, normed);
    let hidden = writer.dense(normed, &name("mlp.fc1"))?;
    let hidden = writer.graph.apply("Gelu", &[hidden]);
    let hidden = narrow(writer, hidden);
    let update = scaled(writer, hidden, ["mlp.fc2", "layer_scale2"].map(name))?;
    Ok(writer.graph.apply("Add", &[update, tokens]))
}

/// Applies a linear layer, with the layer scale that follows it folded in.
fn scaled(writer: &mut Writer, input: Activations, [name, scale]: [String; 2]) -> Result<Tensor> {
    let (mut layer, gains) = (writer.layer(&name)?, writer.values(&format!("{scale}.lambda1"))?);
    let inputs = layer.weights.len() / gains.len();
    let rows = layer.weights.chunks_exact_mut(inputs).zip(&mut layer.bias);
    for ((row, bias), gain) in rows.zip(gains) {
        row.iter_mut().chain([bias]).for_each(|value| *value *= gain);
    }
    Ok(writer.apply(input, &layer))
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
