//! What the numbers mean that predictions give for classes.

use serde::Deserialize;

use crate::{Candidate, Evidence};

/// A way to number the truth's classes, as `--numbering` states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Numbering {
    /// The truth's own ids or values.
    #[serde(rename = "ids")]
    Ids,
    /// Places in the truth's list of classes, where the first is 0.
    #[serde(rename = "from-0")]
    FromZero,
    /// Places in the truth's list of classes, where the first is 1.
    #[serde(rename = "from-1")]
    FromOne,
}

impl Numbering {
    pub const ALL: [Self; 3] = [Self::Ids, Self::FromZero, Self::FromOne];
    pub const QUESTION: &str = "How do the predictions number the classes?";

    /// Returns the value of `--numbering` that states it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ids => "ids",
            Self::FromZero => "from-0",
            Self::FromOne => "from-1",
        }
    }

    /// Returns the place in the truth's list of classes that a number stands for. An id is no place.
    pub fn place(self, number: u64) -> Option<usize> {
        match self {
            Self::Ids => None,
            Self::FromZero => number.try_into().ok(),
            Self::FromOne => number.checked_sub(1)?.try_into().ok(),
        }
    }

    /// Makes it an answer to [`Self::QUESTION`], under which the predictions read as `value`.
    pub fn candidate<T>(self, value: T, evidence: Evidence) -> Candidate<T> {
        let answer = match self {
            Self::Ids => "the predictions use the truth's own ids",
            Self::FromZero => "the predictions count the truth's classes from 0",
            Self::FromOne => "the predictions count the truth's classes from 1",
        };
        let flag = format!("--numbering {}", self.name());
        Candidate { value, answer: answer.into(), flag, evidence }
    }
}
