//! How a check, or a requirement, came out.

use schemars::JsonSchema;
use serde::Serialize;

/// From the least to the most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Skipped,
    Ok,
    Inconclusive,
    Warn,
    Fail,
}

impl Status {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Ok => "ok",
            Self::Inconclusive => "unclear",
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}
