//! The verdict of `trust`, as a sign-off takes it over.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Demonstrated,
    Conditional,
    Failed,
    Inconclusive,
}

#[derive(Clone, Debug)]
pub struct Ruling {
    pub category: Category,
    pub summary: String,
    /// The sentence that names the population which the verdict speaks for.
    pub population: String,
}

impl Category {
    pub(crate) fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
