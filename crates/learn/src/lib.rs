//! Probes, grouped folds and nearest neighbours. No I/O.
//!
//! Every fit runs on one thread, so that its result does not depend on how many there are.

mod clusters;
mod coral;
mod folds;
mod index;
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
pub use index::{NeighbourIndex, dot};
pub use matrix::{Matrix, argmax};
pub use novelty::{mahalanobis, nearest_distances};
pub use probe::{Model, Probe};
pub use reduce::{Reduction, neighbours};
pub use ridge::Ridge;
pub use scaler::Scaler;
pub use two_samples::{Answer, TwoSamples, unit};
pub use undo_bias::{Examples, UndoBias, Weights};
