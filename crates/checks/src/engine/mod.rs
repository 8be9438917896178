//! What a check is, and the engine that runs checks and makes their reports.

mod check;
mod doubts;
pub mod outcome;
mod selection;

pub(crate) use check::{Check, clusters_only, no_needs};
pub use check::{CheckInfo, Runnable, Subject};
pub use outcome::Outcome;
pub use selection::Selection;
