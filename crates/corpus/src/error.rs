//! Bad usage or input.

use std::fmt::Display;
use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command could not run. The message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    #[doc(hidden)]
    pub fn new(message: impl Display) -> Self {
        Self(words::without_queries(&message.to_string()).into())
    }

    #[doc(hidden)]
    pub fn about(path: &Path, message: impl Display) -> Self {
        Self::new(format!("{}: {message}", path.display()))
    }
}

impl From<data::Error> for Error {
    fn from(error: data::Error) -> Self {
        Self::new(error)
    }
}

impl From<model::Error> for Error {
    fn from(error: model::Error) -> Self {
        Self::new(error)
    }
}
