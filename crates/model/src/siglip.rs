//! SigLIP's two towers as ONNX graphs, written from the published weights.
//!
//! Both end in the same space, where a picture lies near the phrases that describe it.

use crate::Normalisation;
use crate::graph::Attribute::Text;
use crate::graph::Tensor;
use crate::transformer::{Activations, Arithmetic, Dense, Precision, Result, Writer};

pub(crate) const WIDTH: usize = 768;
/// Every text is padded to so many tokens.
pub(crate) const TEXT_LENGTH: usize = 64;
const PATCH: usize = 16;
const HEADS: i64 = 12;
const BLOCKS: usize = 12;
/// With one scale for all tokens, the cosine to the exact embedding would fall to 0.97.
const QUANTISED: Precision = Precision::BytesByToken;

/// The graph takes images of 224 x 224.
pub(crate) fn write_image_graph(safetensors: &[u8], arithmetic: Arithmetic) -> Result<Vec<u8>> {
    let mut writer = Writer::new(safetensors, arithmetic)?;
    let patches =
        writer.patches("vision_model.embeddings.patch_embedding", PATCH, Normalisation::SIGNED)?;
    let tokens = encode(&mut writer, patches, "vision_model")?;
    let tokens = writer.norm(tokens, "vision_model.post_layernorm")?;
    let pooled = pool(&mut writer, tokens)?;
    Ok(writer.finish(pooled, WIDTH))
}

/// The graph takes the embeddings of one text's tokens.
pub(crate) fn write_text_graph(safetensors: &[u8]) -> Result<Vec<u8>> {
    let mut writer = Writer::new(safetensors, Arithmetic::Floats)?;
    let tokens = writer.graph.input(&[1, TEXT_LENGTH, WIDTH]);
    let tokens = encode(&mut writer, tokens, "text_model")?;
    let last = writer.token(tokens, -1);
    let last = writer.norm(last, "text_model.final_layer_norm")?;
    let embedding = writer.dense(Activations::Float(last), "text_model.head")?;
    Ok(writer.finish(embedding, WIDTH))
}

fn encode(writer: &mut Writer, tokens: Tensor, tower: &str) -> Result<Tensor> {
    let positions = writer.values(&format!("{tower}.embeddings.position_embedding.weight"))?;
    let positions = writer.graph.floats(&[1, positions.len() / WIDTH, WIDTH], &positions);
    let mut tokens = writer.graph.apply("Add", &[tokens, positions]);
    writer.prefer(QUANTISED);
    for block in 0..BLOCKS {
        let name = |part: &str| format!("{tower}.encoder.layers.{block}.{part}");
        let normed = writer.norm(tokens, &name("layer_norm1"))?;
        let normed = writer.quantise(normed);
        let [query, key, value] = ["q", "k", "v"]
            .map(|part| writer.dense(normed, &name(&format!("self_attn.{part}_proj"))));
        let attended = writer.attend([query?, key?, value?], HEADS);
        let update = writer.dense(attended, &name("self_attn.out_proj"))?;
        tokens = writer.graph.apply("Add", &[update, tokens]);
        // The first MLP has outliers: in 8 bits it would spoil images with a white background.
        writer.prefer(if block == 0 { Precision::Floats } else { QUANTISED });
        tokens = add_mlp(writer, tokens, ["layer_norm2", "mlp"].map(name))?;
        writer.prefer(QUANTISED);
    }
    Ok(tokens)
}

fn add_mlp(writer: &mut Writer, tokens: Tensor, [norm, mlp]: [String; 2]) -> Result<Tensor> {
    let normed = writer.norm(tokens, &norm)?;
    let normed = writer.quantise(normed);
    let hidden = writer.dense(normed, &format!("{mlp}.fc1"))?;
    let [hidden] = writer.graph.apply_with("Gelu", &[hidden], &[Text("approximate", "tanh")]);
    let hidden = writer.quantise(hidden);
    let update = writer.dense(hidden, &format!("{mlp}.fc2"))?;
    Ok(writer.graph.apply("Add", &[update, tokens]))
}

/// One learnt query attends to all the patches.
fn pool(writer: &mut Writer, tokens: Tensor) -> Result<Tensor> {
    let name = |part: &str| format!("vision_model.head.{part}");
    let weights = writer.values(&name("attention.in_proj_weight"))?;
    let bias = writer.values(&name("attention.in_proj_bias"))?;
    let probe = Activations::Float(writer.learnt_token(&name("probe"), tokens)?);
    let tokens = writer.quantise(tokens);
    let projected = [(0, probe), (1, tokens), (2, tokens)].map(|(part, input)| {
        let weights = weights[part * WIDTH * WIDTH..][..WIDTH * WIDTH].into();
        writer.apply(input, &Dense { weights, bias: bias[part * WIDTH..][..WIDTH].into() })
    });
    // A single token is cheap in floats, and every error in it reaches the embedding.
    writer.prefer(Precision::Floats);
    let attended = writer.attend(projected, HEADS);
    let pooled = writer.dense(attended, &name("attention.out_proj"))?;
    add_mlp(writer, pooled, ["layernorm", "mlp"].map(name))
}
