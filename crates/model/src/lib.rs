//! The ONNX runtime, the pretrained networks and their download.

mod backbone;
mod batching;
mod bounds;
mod callable;
mod cost;
mod device;
mod dinov2;
mod download;
mod embed;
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
mod published;
mod runtime;
mod siglip;
mod text_encoder;
mod tokeniser;
mod transformer;
mod trial;
mod weights;

use std::path::PathBuf;

pub use batching::{Batcher, Seat};
pub use bounds::Certifier;
pub use callable::{Callable, CallableModel, Function};
pub use device::Device;
pub use embedder::{Embedder, PendingEmbedding};
pub use export::Classifier;
pub use foreground::Foreground;
pub use inner::{Inner, Layer, Seen};
pub use network::{Network, Predictor};
pub use preprocessing::{Normalisation, Preprocessing};
pub use published::Published;
pub use runtime::LARGEST_INPUT_SIDE;
pub use text_encoder::TextEncoder;
pub use weights::Weights;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the {} weights are not on this machine and could not be downloaded: {cause}. Either \
         fetch {url} elsewhere and pass its folder with {} DIR, or {}, which needs no download",
        published.name,
        published.flag,
        published.alternative
    )]
    Download { published: &'static Published, url: String, cause: String },
    #[error(
        "{}: {cause}. {} needs a folder with {} of {}; or {}, which needs no weights",
        path.display(),
        published.flag,
        published.file,
        published.repository,
        published.alternative
    )]
    Weights { published: &'static Published, path: PathBuf, cause: String },
    #[error("{}: {cause}", path.display())]
    Model { path: PathBuf, cause: String },
}
