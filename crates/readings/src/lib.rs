//! Where an input can be read in more than one way: the record of the choice, and the rule that makes it.
//!
//! The user's word comes first, then the files' own evidence, then convention. A better score never
//! chooses a reading. It can only show that an open question matters, and the run then stops.

mod guess;
mod numbering;

use schemars::JsonSchema;
use serde::Serialize;

pub use guess::{Ambiguous, Candidate, Evidence, Guess};
pub use numbering::Numbering;

/// One question about how to read an input, and the answer that the run took.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reading {
    pub question: String,
    pub chosen: String,
    /// The other answers that the files allow.
    pub alternatives: Vec<String>,
    /// What to add to the command to state the answer.
    pub flag: String,
    /// The user or the files' own evidence decided it.
    pub settled: bool,
    #[serde(skip)]
    pub topic: Topic,
}

/// What depends on a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// Which files are the dataset's images, and which labels they have.
    Labels,
    /// Which split each image is in.
    Splits,
    /// What the values in masks, predictions or a model's outputs mean.
    Values,
}

impl Reading {
    /// Whether it leaves the labels or the splits in doubt.
    pub fn is_doubt(&self) -> bool {
        !self.settled && self.topic != Topic::Values
    }
}
