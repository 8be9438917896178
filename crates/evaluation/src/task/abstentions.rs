//! The images for which a classifier gives no answer on purpose.

use schemars::JsonSchema;
use serde::Serialize;

/// They weigh nothing in an evaluation, so that every score but the coverage is among the answers.
#[derive(Default)]
pub struct Abstentions {
    /// It tells for each row whether the model abstains.
    pub abstains: Vec<bool>,
    /// The weights that the rows had before.
    pub(crate) weights: Vec<f64>,
    /// The confidence below which the model is taken to abstain, where a claim chose one.
    pub cut: Option<f64>,
    /// It is empty without confidences.
    pub curve: Vec<RiskCoverage>,
}

/// A point of the risk-coverage curve.
#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct RiskCoverage {
    /// The least confidence that is answered.
    pub confidence: f64,
    pub coverage: f64,
    /// It is counted among those answers.
    pub error: f64,
}
