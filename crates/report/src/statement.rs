//! What the author of a sign-off states, under `[document]` in `secondpoll.toml`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The author's own words, which no check has tested. What is not stated is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intended_use: Option<String>,
    /// The population that the model is meant for. The verdict names the one that it speaks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub population: Option<String>,
    /// How the true labels were established.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_standard: Option<String>,
    /// The roles or names of those who sign.
    pub signers: Vec<String>,
}

impl Statement {
    pub(crate) const NOT_STATED: &str = "Not stated.";
    pub(crate) const CAPTION: &str = "As stated by the author, and not checked";
    /// What each signer fills in.
    pub(crate) const SIGNATURE: [&str; 4] = ["Name and role", "Decision", "Date", "Signature"];

    /// Returns what it says of the model and its use, each part after its heading.
    pub(crate) fn parts(&self) -> [(&'static str, Option<&str>); 4] {
        [
            ("Model", self.model.as_deref()),
            ("Intended use", self.intended_use.as_deref()),
            ("Intended population", self.population.as_deref()),
            ("Reference standard", self.reference_standard.as_deref()),
        ]
    }

    /// Returns the name on each line to sign. Without signers there is one line, with no name.
    pub(crate) fn lines_to_sign(&self) -> impl Iterator<Item = &str> {
        self.signers.iter().map(String::as_str).chain(self.signers.is_empty().then_some(""))
    }
}
