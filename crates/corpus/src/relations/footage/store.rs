//! The thumbnails of every frame of the videos. They lie in the cache, and only their times in memory.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use data::{Blob, Frame, THUMBNAIL_BYTES, ThumbnailSink};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use vision::copies::Thumbnail;

use crate::cache::{CacheStore, Key, key_of};
use crate::error::{Error, Result};
use crate::scan::stamp;
use crate::workers::{CancelToken, map_with_progress};

/// Raise the number whenever ffmpeg is asked for other thumbnails.
const STORE: &str = "fingerprint-footage-1";

/// Consecutive thumbnails, which are cached under the hash of their bytes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Block {
    key: Key,
    /// Each frame's time, in milliseconds.
    times: Vec<u64>,
}

/// Collects the thumbnails that the cache lacks, while a scan decodes the videos.
pub struct Collector {
    /// The cache's folder, or a temporary one if that cannot be written.
    folder: PathBuf,
    temporary: Mutex<Option<TempDir>>,
    store: CacheStore,
    videos: BTreeMap<PathBuf, Mutex<Collected>>,
}

#[derive(Default)]
struct Collected {
    /// The key that its list of blocks is cached under, unless the file is too fresh to have one.
    stamp: Option<Key>,
    is_cached: bool,
    /// The blocks, by the time of their first frames.
    blocks: BTreeMap<u64, Block>,
    /// The end of each span that is complete, by its start.
    spans: BTreeMap<u64, u64>,
}

/// The videos to search, in the order of their paths.
pub(super) struct Videos {
    store: CacheStore,
    pub all: Vec<Video>,
    _temporary: Option<TempDir>,
}

pub(super) struct Video {
    pub file: PathBuf,
    /// Why some of its frames are missing, if any are.
    pub problem: Option<String>,
    /// The time of each frame, in milliseconds.
    pub times: Vec<u64>,
    /// The key of each block, by the number of its first frame.
    pub blocks: BTreeMap<usize, Key>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stamp_of(video: &Path) -> Option<Key> {
    let frame = Some(Frame::AtMillisecond(0));
    stamp(&Blob { file: video.into(), slot: None, frame }).ok()?
}

impl Collector {
    pub(super) fn new(files: impl Iterator<Item = PathBuf>, cache: &Path) -> Self {
        let probe = std::fs::create_dir_all(cache).and_then(|()| tempfile::tempfile_in(cache));
        let temporary = probe.err().and_then(|_| tempfile::tempdir().ok());
        let folder = temporary.as_ref().map_or(cache, TempDir::path).to_owned();
        let store = CacheStore::open(&folder, STORE);
        let recall = |file: PathBuf| {
            let stamp = stamp_of(&file);
            let cached = stamp.and_then(|stamp| postcard::from_bytes(&store.get(stamp)?).ok());
            // Trimming the cache may have removed some of the blocks.
            let blocks = cached.filter(|blocks: &BTreeMap<u64, Block>| {
                blocks.values().all(|block| store.get(block.key).is_some())
            });
            let (is_cached, blocks) = (blocks.is_some(), blocks.unwrap_or_default());
            (file, Collected { stamp, is_cached, blocks, ..Collected::default() }.into())
        };
        let videos = files.map(recall).collect();
        Self { folder, temporary: temporary.into(), store, videos }
    }

    /// Decodes the videos that the scan did not, because it found their sampled frames in the cache.
    pub(super) fn finish(self: Arc<Self>, cancel: &CancelToken) -> Result<Videos> {
        let files = Vec::from_iter(self.videos.keys());
        let problems = map_with_progress("Reading videos", cancel, &files, |file| {
            Ok(self.complete_video(file).err().map(|error| error.to_string()))
        })?;
        let unwritten = self.store.flush().err().map(|error| error.kind());
        let video = |((file, collected), problem): ((&PathBuf, &Mutex<Collected>), Option<_>)| {
            let collected = std::mem::take(&mut *lock(collected));
            match unwritten.as_ref().filter(|_| !collected.is_cached) {
                Some(kind) => {
                    let problem = format!("the cache cannot be written ({kind})");
                    Video::new(file, BTreeMap::new(), Some(problem))
                }
                None => Video::new(file, collected.blocks, problem),
            }
        };
        Ok(Videos {
            store: CacheStore::open(&self.folder, STORE),
            all: self.videos.iter().zip(problems).map(video).collect(),
            _temporary: lock(&self.temporary).take(),
        })
    }

    fn complete_video(self: &Arc<Self>, file: &Path) -> io::Result<()> {
        let collected = || lock(&self.videos[file]);
        if collected().is_cached {
            return Ok(());
        }
        if !collected().is_whole() {
            collected().blocks.clear();
            data::read_thumbnails(file, self.clone())?;
        }
        let collected = collected();
        if let Some(stamp) = collected.stamp.filter(|&stamp| stamp_of(file) == Some(stamp)) {
            let blocks = postcard::to_stdvec(&collected.blocks).expect("blocks are plain data");
            self.store.put(stamp, &blocks);
        }
        Ok(())
    }
}

impl Collected {
    fn is_whole(&self) -> bool {
        let joined = |reached: u64, (&start, &end): (&u64, &u64)| (start == reached).then_some(end);
        self.spans.iter().try_fold(0, joined) == Some(u64::MAX)
    }
}

impl ThumbnailSink for Collector {
    fn wants(&self, video: &Path) -> bool {
        self.videos.get(video).is_some_and(|collected| !lock(collected).is_cached)
    }

    fn keep(&self, video: &Path, times: &[u64], thumbnails: &[[u8; THUMBNAIL_BYTES]]) {
        let (bytes, key) = (thumbnails.as_flattened(), key_of(thumbnails.as_flattened()));
        if self.store.get(key).is_none() {
            self.store.put(key, bytes);
        }
        lock(&self.videos[video]).blocks.insert(times[0], Block { key, times: times.into() });
    }

    fn complete(&self, video: &Path, span: Range<u64>) {
        lock(&self.videos[video]).spans.insert(span.start, span.end);
    }
}

impl Video {
    fn new(file: &Path, collected: BTreeMap<u64, Block>, problem: Option<String>) -> Self {
        let (mut times, mut blocks) = (Vec::new(), BTreeMap::new());
        for block in collected.into_values() {
            blocks.insert(times.len(), block.key);
            times.extend(block.times);
        }
        Self { file: file.into(), problem, times, blocks }
    }
}

impl Videos {
    pub fn reader(&self, video: usize) -> Reader<'_> {
        Reader { store: &self.store, video: &self.all[video], frames: 0..0, bytes: Vec::new() }
    }
}

/// Reads the thumbnails of one video, and holds the last block that it needed.
pub(super) struct Reader<'a> {
    store: &'a CacheStore,
    video: &'a Video,
    frames: Range<usize>,
    bytes: Vec<u8>,
}

impl Reader<'_> {
    pub fn thumbnail(&mut self, frame: usize) -> Result<Thumbnail> {
        if !self.frames.contains(&frame) {
            let block = self.video.blocks.range(..=frame).next_back();
            let (&first, &key) = block.expect("the first block starts at the first frame");
            self.bytes = self.store.get(key).ok_or_else(|| {
                Error::about(&self.video.file, "left the cache during the run; run it again")
            })?;
            self.frames = first..first + self.bytes.len() / THUMBNAIL_BYTES;
        }
        Ok(Thumbnail::new(&self.bytes.as_chunks::<THUMBNAIL_BYTES>().0[frame - self.frames.start]))
    }
}
