//! Opens the files that a run reads, and records them where the run keeps a journal.
//!
//! A sign-off hashes what the journal holds, and `--force` replaces none of it. A journal belongs to
//! the threads of one run, so that runs in one process do not mix.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

thread_local! {
    static CURRENT: RefCell<Option<Journal>> = const { RefCell::new(None) };
}

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    entries: BTreeMap<PathBuf, Entry>,
    ignored: Vec<PathBuf>,
}

/// A file that was read, or that was looked for and would have been read.
#[derive(Clone)]
pub struct Entry {
    pub file: PathBuf,
    /// The input that led to this file, such as the model for its weights.
    pub input: Option<PathBuf>,
    first_seen: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self { bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

impl Entry {
    /// Whether the file has been written, made or removed since the run first looked at it.
    pub fn has_changed(&self) -> bool {
        Stamp::of(&self.file) != self.first_seen
    }
}

impl Journal {
    /// The journal that this thread writes to, if it has one.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Makes this thread write to the `journal`. Every thread that a run starts must call this.
    pub fn set_current(journal: Option<Self>) {
        CURRENT.set(journal);
    }

    pub fn entries(&self) -> Vec<Entry> {
        let contents = self.contents();
        let is_ignored = |file: &Path| contents.ignored.iter().any(|path| file.starts_with(path));
        contents.entries.values().filter(|entry| !is_ignored(&entry.file)).cloned().collect()
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn record(file: &Path, input: Option<&Path>) {
    let Some(journal) = Journal::current() else { return };
    let (file, first_seen) = (file.to_owned(), Stamp::of(file));
    let entries = &mut journal.contents().entries;
    let entry = entries.entry(file.clone()).or_insert(Entry { file, input: None, first_seen });
    entry.input = entry.input.take().or(input.map(Into::into));
}

pub fn open(file: &Path) -> io::Result<File> {
    File::open(file).inspect(|_| note(file))
}

pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open(file)?, &mut bytes).map(|_| bytes)
}

/// Records a file that a library or a cache reads for the run, or one that is looked for.
pub fn note(file: &Path) {
    record(file, None);
}

/// Records a file as [`note`] does, with the `input` that leads to it.
pub fn note_for(input: &Path, file: &Path) {
    record(file, Some(input));
}

/// Leaves a file or a folder that is no input, such as a scratch folder, out of the journal.
pub fn ignore(path: &Path) {
    if let Some(journal) = Journal::current() {
        journal.contents().ignored.push(path.into());
    }
}
