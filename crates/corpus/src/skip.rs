//! Why a measurement has no answer.

use words::count;

use crate::error::Error;

/// With fewer independent images, no score is attempted.
pub const FEWEST_CLUSTERS: usize = 8;

#[derive(Clone, Debug)]
pub enum SkipReason {
    /// It does not apply to this input.
    Needs(String),
    /// It is for another kind of model, so it is not even listed unless it was asked for by name.
    OtherTask(String),
    /// Another check of the same name serves this kind of model.
    Replaced,
    TooLittleEvidence(String),
    /// Something that it depends on went wrong, such as the model.
    Error(String),
}

impl SkipReason {
    /// `kind` qualifies the images, as in "of the shared classes". It may be empty.
    pub fn too_few(dataset: &str, have: usize, kind: &str) -> Self {
        let images = format!("{} {kind}", count(have, "independent image"));
        Self::TooLittleEvidence(format!(
            "Too few images to compare: {dataset} has {}, as copies and neighbouring frames count \
             once. At least {FEWEST_CLUSTERS} are needed, and about 100 for a firm answer.",
            images.trim_end()
        ))
    }

    pub fn needs(what: &str) -> Self {
        Self::Needs(format!("needs {what}."))
    }

    pub fn other_task(needs: &str) -> Self {
        Self::OtherTask(format!("needs {needs}."))
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Needs(reason)
            | Self::OtherTask(reason)
            | Self::TooLittleEvidence(reason)
            | Self::Error(reason) => reason,
            Self::Replaced => "",
        }
    }
}

impl From<Error> for SkipReason {
    fn from(error: Error) -> Self {
        Self::Error(format!("It could not be measured: {error}."))
    }
}
