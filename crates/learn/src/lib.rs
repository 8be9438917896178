//! Probes, grouped folds and nearest neighbours. No I/O.
//!
//! Large work is cut into parts by its size alone, and those are summed in order, so that no result
//! depends on the number of threads.

mod clusters;
mod coral;
mod folds;
pub mod index;
mod kernel;
mod lbfgs;
mod linear;
mod matrix;
mod nearest;
mod novelty;
mod probe;
mod reduce;
mod ridge;
mod scaler;
mod span;
mod two_samples;
mod undo_bias;
mod vectors;

pub use clusters::k_means;
pub use coral::align;
pub use folds::{Random, assign_parts, interleave, random};
pub use matrix::{Matrix, argmax};
pub use novelty::{mahalanobis, nearest_distances};
pub use probe::{Model, Probe};
pub use reduce::{Reduction, neighbours};
pub use ridge::Ridge;
pub use scaler::Scaler;
pub use two_samples::{Answer, TwoSamples, unit};
pub use undo_bias::{Examples, UndoBias, Weights};
pub use vectors::{dot, exponentiate};
