//! What a check returns.

use std::any::Any;

use corpus::SkipReason;
use report::{Block, Coverage, Figure, Gallery, Status, Tile};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::priorities::Diagnosis;

pub struct Outcome {
    /// Stands unless there is a finding.
    pub(super) status: Status,
    pub(super) summary: String,
    pub(super) values: Map<String, Value>,
    pub(super) findings: Vec<Diagnosis>,
    pub(super) hints: Vec<(String, String)>,
    pub(super) blocks: Vec<Block>,
    /// Left to the engine, unless the check knows better.
    pub(super) coverage: Option<Coverage>,
    pub(super) has_error: bool,
    pub(super) handover: Option<Box<dyn Any + Send + Sync>>,
}

impl Outcome {
    pub fn new(summary: String, values: impl Serialize, blocks: Vec<Block>) -> Self {
        let Ok(Value::Object(values)) = serde_json::to_value(values) else {
            unreachable!("a check's values are a struct with text keys")
        };
        Self {
            status: Status::Ok,
            summary,
            values,
            findings: Vec::new(),
            hints: Vec::new(),
            blocks,
            coverage: None,
            has_error: false,
            handover: None,
        }
    }

    pub fn covering(self, coverage: Coverage) -> Self {
        Self { coverage: Some(coverage), ..self }
    }

    pub fn inconclusive_if(self, unclear: bool) -> Self {
        Self { status: if unclear { Status::Inconclusive } else { self.status }, ..self }
    }

    /// Says what the check was meant to look at and could not, if anything, and withholds `ok`.
    pub fn lacking(mut self, sentence: Option<String>) -> Self {
        self.summary.extend(sentence.iter().map(|sentence| format!(" {sentence}")));
        self.inconclusive_if(sentence.is_some())
    }

    /// A result that is not to be shown in green, for a reason that its summary gives.
    pub fn qualified_if(self, doubtful: bool) -> Self {
        Self { status: if doubtful { Status::Warn } else { self.status }, ..self }
    }

    /// Paths for the sheet of findings, each with the reason to look at it.
    pub fn hinting(self, hints: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { hints: hints.into_iter().collect(), ..self }
    }

    /// Gives a command what it acts on, so that none has to read the JSON of `values`.
    pub fn handing_over(self, handover: Option<impl Any + Send + Sync>) -> Self {
        Self { handover: handover.map(|handover| Box::new(handover) as _), ..self }
    }

    /// A bare finding is a minor priority of its own.
    pub fn with(self, findings: impl IntoIterator<Item = impl Into<Diagnosis>>) -> Self {
        Self { findings: findings.into_iter().map(Into::into).collect(), ..self }
    }
}

impl From<SkipReason> for Outcome {
    fn from(skipped: SkipReason) -> Self {
        let outcome = Self::new(skipped.reason().into(), Map::new(), Vec::new());
        match skipped {
            SkipReason::Needs(_) | SkipReason::OtherTask(_) | SkipReason::Replaced => {
                Self { status: Status::Skipped, ..outcome }.covering(Coverage::default())
            }
            SkipReason::TooLittleEvidence(_) => outcome.inconclusive_if(true),
            SkipReason::Error(_) => Self { has_error: true, ..outcome.inconclusive_if(true) },
        }
    }
}

/// A gallery of the rows that have any tiles, if there are such rows.
pub fn gallery(
    title: &str,
    caption: impl Into<String>,
    rows: impl IntoIterator<Item = (String, Vec<Tile>)>,
) -> Option<Block> {
    let rows: Vec<_> = rows.into_iter().filter(|(_, tiles)| !tiles.is_empty()).collect();
    (!rows.is_empty()).then(|| Block::new(title, caption, Figure::Gallery(Gallery { rows })))
}

/// Tiles in one row of a gallery.
pub const ROW_LENGTH: usize = 8;
