//! Everything that leaves the program: the screen, messages and files.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use words::{printable, without_queries};

use crate::error::{Error, Result};

/// Writes to standard output. A reader that has seen enough and closed the pipe is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes one line to standard error.
pub fn tell(message: &str) {
    writeln!(io::stderr(), "{}", printable(&without_queries(message))).ok();
}

/// Says whether the path is a stream, such as a pipe or `/dev/null`.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file())
}

/// Writes a file whole or not at all. Results go through the `WriteGuard`.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Created as any file is, so that it gets the user's usual permissions.
    let create = |draft: &Path| std::fs::File::create_new(draft);
    let mut draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .make_in(path.parent().unwrap_or(path), create)?;
    let earlier = path.metadata().ok();
    if let Some(earlier) = &earlier {
        // A private file stays so. Not every file system has permissions.
        draft.as_file().set_permissions(earlier.permissions()).ok();
    }
    draft.as_file_mut().write_all(bytes)?;
    if earlier.is_some() {
        // A network disk may report only now that it is full, and the earlier file must outlast that.
        draft.as_file().sync_data()?;
    }
    draft.persist(path)?;
    Ok(())
}

pub const DRAFT_PREFIX: &str = ".secondpoll-draft-";

pub fn unwritable(path: &Path, cause: impl Display) -> Error {
    Error::about(
        path,
        format!("cannot be written: {cause}; check its folder, and the space on its disk"),
    )
}
