//! Turns a user's phrases into vectors, with SigLIP's text tower.

use rten_tensor::Tensor;

use crate::engine::Engine;
use crate::siglip::{self, TEXT_LENGTH, WIDTH};
use crate::tokeniser::Tokeniser;
use crate::transformer::{Arithmetic, Writer};
use crate::{Device, Error, Weights};

/// It runs on the built-in runtime, as a few phrases would not repay a device.
pub struct TextEncoder {
    tokeniser: Tokeniser,
    /// A row for each token.
    embeddings: Vec<f32>,
    engine: Engine,
    weights: Weights,
}

impl TextEncoder {
    /// Names the cached vectors: it differs whenever they would.
    pub const VERSION: &str = "siglip-base-text-1";

    pub fn new(weights: Weights, tokens: &Weights) -> Result<Self, Error> {
        let tokeniser = Tokeniser::parse(&tokens.read()?).map_err(|error| tokens.fault(error))?;
        let safetensors = weights.read()?;
        let embeddings = Writer::new(&safetensors, Arithmetic::Floats)
            .and_then(|writer| writer.values("text_model.embeddings.token_embedding.weight"))
            .map_err(|error| weights.fault(error))?;
        let graph = siglip::write_text_graph(&safetensors).map_err(|error| weights.fault(error))?;
        drop(safetensors);
        let engine = Engine::new(graph, Device::Cpu).map_err(|cause| weights.fault(cause))?;
        Ok(Self { tokeniser, embeddings, engine, weights })
    }

    /// The vector does not have unit length.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, Error> {
        let tokens = self.tokeniser.encode(text, TEXT_LENGTH);
        let rows = tokens.iter().flat_map(|token| &self.embeddings[token * WIDTH..][..WIDTH]);
        let input = Tensor::from_data(&[1, TEXT_LENGTH, WIDTH], Vec::from_iter(rows.copied()));
        let outputs = self.engine.run(vec![(0, input.into())], &[0]);
        Ok(outputs.map_err(|cause| self.weights.fault(cause))?.remove(0).into_data())
    }
}
