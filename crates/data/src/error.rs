//! What is wrong with an input file, and where.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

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

    pub(crate) fn json(path: &Path, error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Self::at(
            path,
            error.line() as u64,
            format!("{cause} (column {}); mend it or export it again", error.column()),
        )
    }

    /// The message without the path, for a list in which the path stands beside it.
    pub(crate) fn reason(&self) -> String {
        self.line
            .map_or_else(|| self.message.clone(), |line| format!("line {line}: {}", self.message))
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
