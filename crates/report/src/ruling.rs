//! The verdict of `trust`, as a sign-off takes it over.

use serde::Serialize;

use crate::Status;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    Demonstrated,
    Conditional,
    Failed,
    Inconclusive,
}

/// Its texts are for a signer, and name no flag, apart from the `remedies`.
#[derive(Clone, Debug)]
pub struct Ruling {
    pub category: Category,
    pub headline: String,
    /// The conditions of a conditional verdict, and whatever blocks a pass besides a requirement.
    pub reasons: Vec<String>,
    /// What the person who runs the tool can do about those.
    pub remedies: Vec<String>,
    pub requirements: Vec<RequirementRow>,
    /// The sentence that names the population which the verdict speaks for.
    pub population: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RequirementRow {
    pub required: String,
    /// The score with its bound and its sample, for the field and for the test set.
    pub measured: Vec<String>,
    pub status: Status,
    /// Whether it is shown to hold, in a few words.
    pub finding: &'static str,
    /// The groups for which it is not.
    pub exceptions: Vec<String>,
}

impl Ruling {
    pub(crate) const NO_CLAIM: &str = "No requirement was ruled on.";

    /// Makes the ruling where there is nothing to rule on.
    pub fn without_claim(headline: &str, remedy: &str) -> Self {
        Self {
            category: Category::Inconclusive,
            headline: headline.into(),
            reasons: Vec::new(),
            remedies: vec![remedy.into()],
            requirements: Vec::new(),
            population: None,
        }
    }

    /// Returns the headline, and then the reasons.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &String> {
        [&self.headline].into_iter().chain(&self.reasons)
    }

    /// Returns every text that may quote the data.
    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let of_rows = self.requirements.iter_mut().flat_map(|row| {
            [&mut row.required].into_iter().chain(&mut row.measured).chain(&mut row.exceptions)
        });
        of_rows.chain(&mut self.reasons).chain(&mut self.remedies).chain(&mut self.population)
    }
}

impl RequirementRow {
    pub(crate) const HEADER: [&str; 3] = ["Required", "Measured, with its bound", "Result"];

    /// Gives the whole row as running text.
    pub(crate) fn in_words(&self) -> String {
        let Self { required, measured, finding, exceptions, .. } = self;
        let line = format!(
            "{required} {finding} Measured: {} {}",
            measured.join(" "),
            exceptions.join(" ")
        );
        line.trim_end().into()
    }
}

impl Category {
    pub(crate) fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
