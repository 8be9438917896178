//! The checks of `plan` and `replicate`, which need no images.

mod claim_size;
mod replication;
mod sample_size;

pub use replication::Replication;
pub use sample_size::{DrawnSample, Sizing};
