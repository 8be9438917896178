//! An immutable file of keyed values.
//!
//! All numbers are little-endian. A 32-byte head holds the magic with the format's version, the
//! number of entries, and the XXH3 checksums of the index and of the values. The index has 20 bytes
//! per entry: the key and the value's length. The values follow in the same order.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Key;
use crate::output::write_atomically;

pub(super) const EXTENSION: &str = "segment";
const MAGIC: &[u8; 8] = b"2POLLSG1";
const HEAD_BYTES: usize = 32;
const ENTRY_BYTES: usize = 20;

/// Where a value lies in its segment.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: u32,
    length: u32,
}

pub(super) struct Segment {
    path: PathBuf,
    values_start: usize,
    values_checksum: u64,
    /// Checked when a value is first wanted, so that unused segments are never read.
    intact: OnceLock<bool>,
}

impl Segment {
    /// Reads the index. A damaged segment is deleted, and its values are then computed again.
    pub(super) fn open(path: &Path) -> Option<(Self, Vec<(Key, Span)>)> {
        let opened = Self::read_index(path, File::open(path).ok()?);
        opened.inspect_err(|_| drop(fs::remove_file(path))).ok()
    }

    fn read_index(path: &Path, mut file: File) -> io::Result<(Self, Vec<(Key, Span)>)> {
        let mut head = [[0; 8]; HEAD_BYTES / 8];
        file.read_exact(head.as_flattened_mut())?;
        let [_, entries, index_checksum, values_checksum] = head.map(u64::from_le_bytes);
        let mut index = Vec::new();
        file.take(entries.saturating_mul(ENTRY_BYTES as u64)).read_to_end(&mut index)?;
        if head[0] != *MAGIC || xxh3_64(&index) != index_checksum {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let values_start = HEAD_BYTES + index.len();
        let mut next = values_start as u32;
        let spans = index.as_chunks::<ENTRY_BYTES>().0.iter().map(|&[key @ .., a, b, c, d]| {
            let span = Span { start: next, length: u32::from_le_bytes([a, b, c, d]) };
            next = next.saturating_add(span.length);
            (key, span)
        });
        Ok((
            Self { path: path.into(), values_start, values_checksum, intact: OnceLock::new() },
            spans.collect(),
        ))
    }

    /// Opens the file anew each time: a cache may hold more segments than a process may keep open.
    pub(super) fn read(&self, span: Span) -> Option<Vec<u8>> {
        if !self.intact.get_or_init(|| self.verify()) {
            return None;
        }
        let (mut file, mut value) = (File::open(&self.path).ok()?, vec![0; span.length as usize]);
        file.seek(SeekFrom::Start(span.start.into())).ok()?;
        file.read_exact(&mut value).ok()?;
        Some(value)
    }

    fn verify(&self) -> bool {
        let Ok(bytes) = fs::read(&self.path) else { return false };
        let intact = bytes.get(self.values_start..).map(xxh3_64) == Some(self.values_checksum);
        if intact {
            // Trimming goes by this time.
            let file = File::options().write(true).open(&self.path);
            file.and_then(|file| file.set_modified(std::time::SystemTime::now())).ok();
        } else {
            fs::remove_file(&self.path).ok();
        }
        intact
    }
}

/// A segment that is still being filled.
#[derive(Default)]
pub(super) struct SegmentBuilder {
    index: Vec<u8>,
    values: Vec<u8>,
}

impl SegmentBuilder {
    pub(super) fn push(&mut self, key: Key, value: &[u8]) {
        self.index.extend(key.into_iter().chain((value.len() as u32).to_le_bytes()));
        self.values.extend_from_slice(value);
    }

    pub(super) fn bytes(&self) -> usize {
        self.index.len() + self.values.len()
    }

    /// Named by its content, so that runs which share a folder never disturb each other.
    pub(super) fn publish(self, folder: &Path) -> io::Result<()> {
        if self.index.is_empty() {
            return Ok(());
        }
        let entries = (self.index.len() / ENTRY_BYTES) as u64;
        let numbers = [entries, xxh3_64(&self.index), xxh3_64(&self.values)].map(u64::to_le_bytes);
        let head = [MAGIC, numbers.as_flattened()].concat();
        let path = folder.join(format!("{:032x}.{EXTENSION}", xxh3_128(&head)));
        fs::create_dir_all(folder)?;
        write_atomically(&path, &[head, self.index, self.values].concat())
    }
}
