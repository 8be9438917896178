//! Lists and opens a dataset's files, whether they lie in a folder or in an archive.
//!
//! While an [`Archive`] lives, its path stands for a folder here: `set.zip/train/a.jpg` is a file.
//! So a reader needs to know nothing of archives, and nothing is unpacked.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use crate::blob::{Blob, Place, Slot};

static OPEN_ARCHIVES: RwLock<Vec<Weak<Archive>>> = RwLock::new(Vec::new());

#[derive(Debug)]
pub struct Archive {
    pub(crate) path: PathBuf,
    members: BTreeMap<PathBuf, Place>,
}

impl Archive {
    /// The `path` must be whole.
    pub(crate) fn open(path: PathBuf, members: BTreeMap<PathBuf, Place>) -> Arc<Self> {
        let archive = Arc::new(Self { path, members });
        let mut open = OPEN_ARCHIVES.write().unwrap_or_else(PoisonError::into_inner);
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&archive));
        archive
    }

    /// Where a file lies in it, for a dataset that has it as its only shard.
    pub(crate) fn slot(&self, path: &Path) -> Option<Slot> {
        Some(Slot { shard: 0, place: *self.members.get(&self.member_name(path)?)? })
    }

    /// Nothing for a path that leads out of it.
    fn member_name(&self, path: &Path) -> Option<PathBuf> {
        let mut name = PathBuf::new();
        for part in path.strip_prefix(&self.path).ok()?.components() {
            match part {
                Component::ParentDir => name.pop().then_some(())?,
                Component::CurDir => {}
                part => name.push(part),
            }
        }
        Some(name)
    }
}

/// A path within an open archive.
struct Inside {
    archive: Arc<Archive>,
    name: PathBuf,
}

impl Inside {
    fn of(path: &Path) -> Option<Self> {
        let open = OPEN_ARCHIVES.read().unwrap_or_else(PoisonError::into_inner);
        let mut archives = open.iter().rev().filter_map(Weak::upgrade);
        archives.find_map(|archive| {
            Some(Self { name: archive.member_name(&std::path::absolute(path).ok()?)?, archive })
        })
    }

    fn place(&self) -> io::Result<Place> {
        self.archive.members.get(&self.name).copied().ok_or(io::ErrorKind::NotFound.into())
    }

    /// The members below it, by their paths from it.
    fn below(&self) -> impl Iterator<Item = &Path> {
        let after = (Bound::Excluded(self.name.as_path()), Bound::Unbounded);
        let later = self.archive.members.range::<Path, _>(after);
        later.map_while(|(name, _)| name.strip_prefix(&self.name).ok())
    }

    fn is_dir(&self) -> bool {
        self.name.as_os_str().is_empty() || self.below().next().is_some()
    }
}

pub fn is_file(path: &Path) -> bool {
    Inside::of(path).map_or_else(|| path.is_file(), |inside| inside.place().is_ok())
}

pub fn is_dir(path: &Path) -> bool {
    Inside::of(path).map_or_else(|| path.is_dir(), |inside| inside.is_dir())
}

/// The whole path, with its links followed.
pub fn real(path: &Path) -> io::Result<PathBuf> {
    match Inside::of(path) {
        Some(inside) if inside.is_dir() || inside.place().is_ok() => {
            Ok(inside.archive.path.join(&inside.name).components().collect())
        }
        Some(_) => Err(io::ErrorKind::NotFound.into()),
        None => Path::new(".").join(path).canonicalize(),
    }
}

pub fn size(path: &Path) -> io::Result<u64> {
    match Inside::of(path).map(|inside| inside.place()).transpose()? {
        Some(Place::Span { size, .. }) => Ok(size),
        _ => Ok(path.metadata()?.len()),
    }
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    match Inside::of(path) {
        Some(inside) => read_member(&inside, u64::MAX),
        None => opened::read(path),
    }
}

/// At most so many `bytes` of a file's start. A file in a folder is not recorded as opened, as most
/// that are looked at in this way are then passed over.
pub(crate) fn start(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    if let Some(inside) = Inside::of(path) {
        return read_member(&inside, bytes);
    }
    let mut start = Vec::new();
    io::Read::read_to_end(&mut io::Read::take(std::fs::File::open(path)?, bytes), &mut start)?;
    Ok(start)
}

fn read_member(inside: &Inside, most_bytes: u64) -> io::Result<Vec<u8>> {
    let mut place = inside.place()?;
    if let Place::Span { size, .. } = &mut place {
        *size = most_bytes.min(*size);
    }
    Blob { file: inside.archive.path.clone(), slot: Some(Slot { shard: 0, place }), frame: None }
        .read()
}

/// Every file below a folder of an archive, by its path from there. Nothing for any other folder.
pub(crate) fn members_below(folder: &Path) -> Option<Vec<PathBuf>> {
    Some(Inside::of(folder)?.below().map(Into::into).collect())
}

/// What lies directly in a folder, in no order. Nothing if it cannot be read.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let Some(inside) = Inside::of(folder) else {
        let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten();
        return entries.flatten().map(|entry| folder.join(entry.file_name())).collect();
    };
    let mut names: Vec<_> = inside.below().filter_map(|below| below.iter().next()).collect();
    names.dedup();
    names.into_iter().map(|name| folder.join(name)).collect()
}
