//! The dataset model, and one reader for each form that a dataset takes.

mod classes;
mod dataset;
mod embeddings;
mod error;
mod readers;
mod split;
mod table;
mod text;
mod walk;

pub use classes::{ClassMap, align_classes};
pub use dataset::{Dataset, Image, Skipped};
pub use embeddings::Embeddings;
pub use error::{Error, Result};
pub use readers::{Format, ReadOptions, read};
pub use split::Split;
