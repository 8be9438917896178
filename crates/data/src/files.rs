//! Lists and opens a dataset's files, whether they lie in a folder or in an archive.

use std::io;
use std::path::{Path, PathBuf};

pub fn is_file(path: &Path) -> bool {
    path.is_file()
}

pub fn is_dir(path: &Path) -> bool {
    path.is_dir()
}

/// The whole path, with its links followed.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    Path::new(".").join(path).canonicalize()
}

pub fn size(path: &Path) -> io::Result<u64> {
    Ok(path.metadata()?.len())
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    opened::read(path)
}
