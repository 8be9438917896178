//! The checks of `plan` and `replicate`, which need no images.

mod replication;
mod sample_size;

pub use replication::Replication;
pub use sample_size::{SetSizing, Sizing};
