//! The dataset model, and one reader for each form that a dataset takes.

mod boxes;
mod classes;
mod dataset;
mod embeddings;
mod error;
mod metadata;
mod readers;
mod split;
mod table;
mod text;
mod walk;

pub use boxes::{BoundingBox, Frame, Rect};
pub use classes::{ClassMap, align_classes, key as class_key};
pub use dataset::{Dataset, Fault, FaultKind, Image, Skipped};
pub use embeddings::Embeddings;
pub use error::{Error, Result};
pub use metadata::join_metadata;
pub use readers::{Format, ReadOptions, read};
pub use split::Split;
pub use text::{number, read as read_text};
