//! Probes and grouped folds. No I/O.
//!
//! Every fit runs on one thread, so that its result does not depend on how many there are.

mod folds;
mod kernel;
mod lbfgs;
mod linear;
mod matrix;
mod nearest;
mod probe;
mod scaler;
mod span;
mod vectors;

pub use folds::{Random, assign_parts, interleave, random};
pub use matrix::{Matrix, argmax};
pub use probe::{Model, Probe};
