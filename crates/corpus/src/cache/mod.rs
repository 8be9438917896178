//! What scans have computed, on disk: one folder of segments per extractor and version.

mod results;
mod segment;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use crate::output::DRAFT_PREFIX;
pub use results::Results;
use segment::{Segment, SegmentBuilder, Span};

const FORMAT_FOLDER: &str = "segments-1";
const SEGMENT_BYTES: usize = 4 << 20;
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The first half of a BLAKE3 hash.
pub type Key = [u8; 16];

pub fn key_of(bytes: &[u8]) -> Key {
    let hash = blake3::hash(bytes);
    std::array::from_fn(|i| hash.as_bytes()[i])
}

/// A segment's file.
pub struct Stored {
    pub path: PathBuf,
    pub extractor: String,
    pub bytes: u64,
    used: SystemTime,
}

/// Lists the segments and no other file, with the most recently used first.
pub fn stored(cache: &Path) -> Vec<Stored> {
    let of_file = |path: PathBuf| {
        path.extension().filter(|&extension| extension == segment::EXTENSION)?;
        let metadata = path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
        let extractor = path.parent()?.file_name()?.to_string_lossy().into_owned();
        Some(Stored { path, extractor, bytes: metadata.len(), used: metadata.modified().ok()? })
    };
    let folders = data::entries(&cache.join(FORMAT_FOLDER));
    let mut files =
        Vec::from_iter(folders.iter().flat_map(|folder| data::entries(folder)).filter_map(of_file));
    files.sort_by_key(|file| std::cmp::Reverse(file.used));
    files
}

/// One extractor's values. Only their index is held in memory.
pub struct CacheStore {
    folder: PathBuf,
    segments: Vec<Segment>,
    /// The index is sorted by key, with each value's segment.
    index: Vec<(Key, u32, Span)>,
    opened: Instant,
    /// With the time by which it is published.
    draft: Mutex<(SegmentBuilder, Instant)>,
    failure: OnceLock<io::Error>,
}

impl CacheStore {
    pub fn open(cache: &Path, extractor: &str) -> Self {
        let folder = cache.join(FORMAT_FOLDER).join(extractor);
        let (mut segments, mut index) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let path = entry.path();
            if is_abandoned_draft(&entry) {
                fs::remove_file(path).ok();
            } else if path.extension().is_some_and(|extension| extension == segment::EXTENSION)
                && let Some((segment, spans)) = Segment::open(&path)
            {
                index.extend(
                    spans.into_iter().map(|(key, span)| (key, segments.len() as u32, span)),
                );
                segments.push(segment);
            }
        }
        index.sort_unstable_by_key(|&(key, ..)| u128::from_be_bytes(key));
        let opened = Instant::now();
        let draft = Mutex::new((SegmentBuilder::default(), next_deadline(opened)));
        Self { folder, segments, index, opened, draft, failure: OnceLock::new() }
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let first = self.index.partition_point(|entry| entry.0 < key);
        let mut copies = self.index[first..].iter().take_while(|entry| entry.0 == key);
        copies.find_map(|&(_, segment, span)| self.segments[segment as usize].read(span))
    }

    pub fn put(&self, key: Key, value: &[u8]) {
        let mut guard = self.draft.lock().unwrap_or_else(PoisonError::into_inner);
        let (draft, deadline) = &mut *guard;
        draft.push(key, value);
        if draft.bytes() >= SEGMENT_BYTES || Instant::now() >= *deadline {
            let (full, _) = std::mem::replace(
                &mut *guard,
                (SegmentBuilder::default(), next_deadline(self.opened)),
            );
            drop(guard);
            if let Err(error) = full.publish(&self.folder) {
                self.failure.set(error).ok();
            }
        }
    }

    /// Publishes what is left, and reports the first write that failed.
    pub fn close(self) -> io::Result<()> {
        self.flush()
    }

    /// The same for a store that other threads still hold.
    pub fn flush(&self) -> io::Result<()> {
        let (draft, _) = &mut *self.draft.lock().unwrap_or_else(PoisonError::into_inner);
        let last = std::mem::take(draft).publish(&self.folder);
        self.failure
            .get()
            .map_or(last, |first| Err(io::Error::new(first.kind(), first.to_string())))
    }
}

/// A killed run loses about a tenth of its work at most, and a long one writes few files.
fn next_deadline(opened: Instant) -> Instant {
    Instant::now() + (opened.elapsed() / 10).clamp(Duration::from_secs(1), Duration::from_secs(60))
}

fn is_abandoned_draft(entry: &fs::DirEntry) -> bool {
    let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) && age() > Some(ABANDONED_AFTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stocked() -> (tempfile::TempDir, PathBuf) {
        let cache = tempfile::tempdir().unwrap();
        let store = CacheStore::open(cache.path(), "test");
        store.put([1; 16], b"one");
        store.put([2; 16], b"two!");
        let folder = store.folder.clone();
        store.close().unwrap();
        (cache, folder.read_dir().unwrap().next().unwrap().unwrap().path())
    }

    #[test]
    fn the_stored_format_is_fixed() {
        let (_cache, file) = stocked();
        let (index, values) =
            ([&[1; 16][..], &[3, 0, 0, 0], &[2; 16], &[4, 0, 0, 0]].concat(), b"onetwo!");
        let sum = |bytes| xxhash_rust::xxh3::xxh3_64(bytes).to_le_bytes();
        let head = [*b"2POLLSG1", 2u64.to_le_bytes(), sum(&index), sum(values)];
        assert_eq!(fs::read(file).unwrap(), [head.as_flattened(), &index, values].concat());
    }

    #[test]
    fn no_flipped_byte_or_cut_gives_a_wrong_value() {
        let (cache, file) = stocked();
        let whole = fs::read(&file).unwrap();
        assert_eq!(CacheStore::open(cache.path(), "test").get([2; 16]).unwrap(), b"two!");
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 0x10;
            for damaged in [&flipped, &whole[..place]] {
                fs::write(&file, damaged).unwrap();
                assert_eq!(CacheStore::open(cache.path(), "test").get([2; 16]), None, "at {place}");
                assert!(!file.exists());
            }
        }
    }
}
