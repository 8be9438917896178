//! Where an input can be read in more than one way: the record of the choice, and the rule that makes it.
//!
//! The user's word comes first, then the files' own evidence, then convention. A better score never
//! chooses a reading. It can only show that an open question matters, and the run then stops.

mod agreement;
mod class_numbers;
mod guess;
mod numbering;
mod schemes;

use schemars::JsonSchema;
use serde::Serialize;

pub use agreement::{Agreement, Meanings};
pub use class_numbers::{ClassNumbers, Settled};
pub use guess::{Ambiguous, Candidate, Evidence, Guess};
pub use numbering::Numbering;
pub use schemes::{PredictedValue, TrueClass};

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
    /// A reading that the files leave no doubt about. The `flag` would state it.
    pub fn settled(topic: Topic, question: &str, chosen: String, flag: String) -> Self {
        let (question, alternatives) = (question.into(), Vec::new());
        Self { question, chosen, alternatives, flag, settled: true, topic }
    }

    /// A reading that stays open. The `flag` is the likeliest way to settle it.
    pub fn open(
        topic: Topic,
        question: String,
        chosen: impl Into<String>,
        alternative: impl Into<String>,
        flag: impl Into<String>,
    ) -> Self {
        let (chosen, alternatives) = (chosen.into(), vec![alternative.into()]);
        Self { question, chosen, alternatives, flag: flag.into(), settled: false, topic }
    }

    /// Gives it in one line, with the flag if it is open.
    pub fn in_words(&self) -> String {
        let Self { question, chosen, flag, .. } = self;
        match self.settled {
            true => format!("{question} Settled: {chosen}."),
            false if self.is_doubt() => {
                format!("{question} Assumed: {chosen}. To settle it, give {flag}.")
            }
            false => format!("{question} Assumed: {chosen}. If not, give {flag}."),
        }
    }

    /// Whether it leaves the labels or the splits in doubt.
    pub fn is_doubt(&self) -> bool {
        !self.settled && self.topic != Topic::Values
    }
}

/// An open reading's `answer`, with the `confirming` flag unless that is the one `suggested` anyway.
pub fn confirmed(answer: String, confirming: &str, suggested: &str) -> String {
    if confirming == suggested { answer } else { format!("{answer} ({confirming} confirms that)") }
}
