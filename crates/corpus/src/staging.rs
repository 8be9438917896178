//! A folder of results that appears whole or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::context::RunContext;
use crate::error::{Error, Result};
use crate::guard::WriteGuard;
use crate::interrupt;
use crate::output::{DRAFT_PREFIX, unwritable};

const NEW: &str = "new";

pub struct StagingDir {
    /// Beside the destination, so that a rename moves it there. It also takes what is replaced.
    scratch: TempDir,
    destination: PathBuf,
}

impl StagingDir {
    /// Refuses a destination that exists without `force`.
    pub fn new(guard: &WriteGuard, out: &Path, force: bool) -> Result<Self> {
        let destination = guard.folder(out).to_owned();
        let is_empty = destination.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if destination.exists() && !is_empty && !force {
            return Err(Error::about(
                out,
                "exists already; name another --out, or give --force to replace it",
            ));
        }
        let beside = destination.parent().unwrap_or(&destination);
        let scratch = interrupt::track(|| {
            fs::create_dir_all(beside)?;
            let scratch = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(beside)?;
            fs::create_dir(scratch.path().join(NEW))?;
            Ok(scratch)
        });
        Ok(Self { scratch: scratch.map_err(|error| unwritable(out, error))?, destination })
    }

    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join(NEW)
    }

    /// Lets `write` make a file at this place.
    pub fn make(&self, name: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let (path, _writing) = (self.folder().join(name), interrupt::postpone());
        let made = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| write(&path));
        made.map_err(|error| unwritable(&self.destination.join(name), error))
    }

    pub fn save(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.make(name.as_ref(), |path| fs::write(path, content))
    }

    /// Lets `write` make many files, which its errors name from within the folder.
    pub fn fill<T>(&self, write: impl FnOnce(&Path) -> data::Result<T>) -> Result<T> {
        let _writing = interrupt::postpone();
        write(&self.folder()).map_err(|error| {
            Error::about(&self.destination, format!("{error}; check the space on its disk"))
        })
    }

    pub fn publish(mut self, context: &RunContext) -> Result<()> {
        context.cancel.check()?;
        context.guard.protect_opened()?;
        let _publishing = interrupt::postpone();
        let (new, old) = (self.folder(), self.scratch.path().join("old"));
        if self.destination.exists() {
            fs::rename(&self.destination, &old)
                .map_err(|error| unwritable(&self.destination, error))?;
        }
        let Err(error) = fs::rename(new, &self.destination) else { return Ok(()) };
        if old.exists() && fs::rename(&old, &self.destination).is_err() {
            self.scratch.disable_cleanup(true);
            let cause = format!("{error}, and what it held is now in {}", old.display());
            return Err(unwritable(&self.destination, cause));
        }
        Err(unwritable(&self.destination, error))
    }
}
