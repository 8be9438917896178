//! The ONNX runtime, the pretrained backbone and its download.

mod bounds;
mod callable;
mod cost;
mod device;
mod dinov2;
mod download;
mod embedder;
mod engine;
mod export;
mod foreground;
mod graph;
pub mod heads;
mod inner;
mod network;
mod onnx_file;
mod onnx_runtime;
mod port;
mod preprocessing;
mod runtime;
mod weights;

use std::path::PathBuf;

pub use bounds::Certifier;
pub use callable::{Callable, CallableModel, Function};
pub use device::Device;
pub use embedder::Embedder;
pub use export::Classifier;
pub use foreground::Foreground;
pub use inner::{Inner, Layer, Seen};
pub use network::{Network, Predictor};
pub use preprocessing::{Normalisation, Preprocessing};
pub use runtime::LARGEST_INPUT_SIDE;
pub use weights::Weights;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the dinov2 weights are not on this machine and could not be downloaded: {cause}. Either \
         fetch {url} elsewhere and pass its folder with --backbone DIR, or use --features \
         classic, which needs no download"
    )]
    Download { url: String, cause: String },
    #[error(
        "{}: {cause}. --backbone needs a folder with model.safetensors of facebook/dinov2-small; \
         or use --features classic, which needs no weights",
        path.display()
    )]
    Weights { path: PathBuf, cause: String },
    #[error("{}: {cause}", path.display())]
    Model { path: PathBuf, cause: String },
}
