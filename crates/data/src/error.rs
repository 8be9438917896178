//! What is wrong with an input file, and where.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    line: Option<u64>,
    /// The cause, then the next step.
    message: String,
}

impl Error {
    pub fn new(path: &Path, message: impl Display) -> Self {
        Self { path: path.into(), line: None, message: message.to_string() }
    }

    pub(crate) fn at(path: &Path, line: u64, message: impl Display) -> Self {
        Self { line: Some(line), ..Self::new(path, message) }
    }

    pub(crate) fn unreadable(path: &Path, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(path, "no such file or folder; check the path"),
            _ => Self::new(path, format!("cannot be read: {error}")),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.path.display(), self.message),
            None => write!(f, "{}: {}", self.path.display(), self.message),
        }
    }
}
