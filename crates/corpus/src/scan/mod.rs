//! Decodes each image at most once, in parallel, and keeps what comes of it in the cache.

mod extract;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use data::{Blob, ImageReader, ThumbnailSink};
use model::Embedder;
use report::ScanSummary;
use vision::{DecodeError, Header, WORKING_SIDE};

use crate::cache::{CacheStore, Key, key_of};
use crate::error::Result;
use crate::workers::{CancelToken, map_with_model};
use extract::Extractors;

pub(crate) use extract::bytes_of;
pub use extract::{Extractor, PREVIEW_SIDE, Request, floats};

/// Raise this whenever decoding gives other pixels, headers or refusals: every cached value depends on it.
const DECODER_VERSION: u32 = 4;

/// Clocks of file systems are coarse: a file younger than this may change without a new time.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub struct Job {
    pub blob: Blob,
    pub wanted: Vec<Request>,
}

pub struct Scanned {
    /// Equal for identical files.
    pub content: Key,
    pub header: Header,
    /// The values, in the order of the job's `wanted`.
    pub values: Vec<Vec<u8>>,
}

/// What one file gave, or why it is skipped.
pub type ScanOutcome = Result<Scanned, String>;

pub struct Scan {
    pub summary: ScanSummary,
    /// The readings are whole even when the cache could not take them.
    pub cache_failure: Option<std::io::Error>,
}

/// Each job is made when its turn comes, and its reading goes straight to `keep`, so that neither piles up.
pub fn scan<Item: Sync>(
    items: &[Item],
    job: impl Fn(&Item) -> Job + Sync,
    keep: impl Fn(&Item, ScanOutcome) -> Result<()> + Sync,
    cache: &Path,
    embedder: Option<&Embedder>,
    thumbnails: Option<Arc<dyn ThumbnailSink>>,
    cancel: &CancelToken,
) -> Result<Scan> {
    let mut extractors = BTreeSet::new();
    let reader = ImageReader::expecting(items.iter().map(&job).map(|Job { blob, wanted }| {
        extractors.extend(wanted.iter().map(|request| request.extractor));
        blob
    }));
    let scanner = Scanner::open(reader.with_thumbnails(thumbnails), extractors, cache, embedder);
    let batcher = embedder.map(Embedder::batcher);
    let done = map_with_model("Reading images", cancel, batcher, items, |item| {
        keep(item, scanner.read(&job(item))?)
    });
    let summary = ScanSummary {
        decoded: scanner.decoded.load(Relaxed),
        cached: scanner.cached.load(Relaxed),
    };
    let cache_failure = scanner.close().err();
    done.map(|_| Scan { summary, cache_failure })
}

struct Scanner<'a> {
    reader: ImageReader,
    embedder: Option<&'a Embedder>,
    /// From a file's path, size and times to its content's key, which saves reading it again.
    contents: CacheStore,
    /// A header, or why there is none.
    headers: CacheStore,
    values: BTreeMap<Extractor, CacheStore>,
    decoded: AtomicUsize,
    cached: AtomicUsize,
}

impl<'a> Scanner<'a> {
    fn open(
        reader: ImageReader,
        extractors: BTreeSet<Extractor>,
        cache: &Path,
        embedder: Option<&'a Embedder>,
    ) -> Self {
        let store = |version: &str| {
            CacheStore::open(cache, &format!("{version}-decoder-{DECODER_VERSION}"))
        };
        Self {
            reader,
            embedder,
            contents: store("contents-1"),
            headers: store("header-2"),
            values: extractors
                .into_iter()
                .map(|kind| (kind, store(kind.version(embedder))))
                .collect(),
            decoded: 0.into(),
            cached: 0.into(),
        }
    }

    fn close(self) -> std::io::Result<()> {
        let stores = self.values.into_values().chain([self.headers, self.contents]);
        stores.map(CacheStore::close).collect::<Vec<_>>().into_iter().collect()
    }

    /// Fails only when the model does. A bad file is a reading like any other.
    fn read(&self, job: &Job) -> Result<ScanOutcome> {
        let stamp = match stamp(&job.blob) {
            Ok(stamp) => stamp,
            Err(reason) => return Ok(Err(reason)),
        };
        let known = stamp.and_then(|stamp| Key::try_from(self.contents.get(stamp)?).ok());
        if let Some(outcome) = known.and_then(|content| self.recall(content, job)) {
            return Ok(outcome);
        }
        let bytes = match self.reader.read(&job.blob) {
            Ok(bytes) => bytes,
            Err(error) => return Ok(Err(unreadable(error))),
        };
        // Values are filed under the bytes that they came from, whatever the file holds by now.
        let content = key_of(&bytes);
        if let Some(stamp) =
            stamp.filter(|_| known.is_none() && self::stamp(&job.blob) == Ok(stamp))
        {
            self.contents.put(stamp, &content);
        }
        self.recall(content, job).map_or_else(|| self.decode(content, bytes, job), Ok)
    }

    fn recall(&self, content: Key, job: &Job) -> Option<ScanOutcome> {
        let header: Result<Header, DecodeError> =
            postcard::from_bytes(&self.headers.get(content)?).ok()?;
        let header = match header {
            Ok(header) => header,
            Err(error) => return Some(Err(error.to_string())),
        };
        let value = |request: &Request| self.values[&request.extractor].get(request.key(content));
        let values = job.wanted.iter().map(value).collect::<Option<_>>()?;
        self.cached.fetch_add(1, Relaxed);
        Some(Ok(Scanned { content, header, values }))
    }

    fn decode(&self, content: Key, bytes: Vec<u8>, job: &Job) -> Result<ScanOutcome> {
        let decoded = vision::decode(&bytes, WORKING_SIDE);
        if self.headers.get(content).is_none() {
            let header = postcard::to_stdvec(&decoded.as_ref().map(|(header, _)| header));
            self.headers.put(content, &header.expect("a header is plain data"));
        }
        let (header, picture) = match decoded {
            Ok(decoded) => decoded,
            Err(error) => return Ok(Err(error.to_string())),
        };
        self.decoded.fetch_add(1, Relaxed);
        let mut extractors = Extractors::new(&bytes, header.clone(), picture);
        let start = |request: &Request| {
            let (store, key) = (&self.values[&request.extractor], request.key(content));
            store.get(key).ok_or_else(|| (store, key, extractors.extract(request, self.embedder)))
        };
        let started = Vec::from_iter(job.wanted.iter().map(start));
        // Many workers wait for one batch, so they let go of their files and pictures first.
        drop(extractors);
        drop(bytes);
        let values = started.into_iter().map(|cached| {
            cached.or_else(|(store, key, new)| new.wait().inspect(|value| store.put(key, value)))
        });
        Ok(Ok(Scanned { content, header, values: values.collect::<Result<_>>()? }))
    }
}

fn unreadable(error: std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => "no such file".into(),
        std::io::ErrorKind::Other => error.to_string(),
        kind => format!("cannot be read: {kind}"),
    }
}

/// A key that changes whenever the file does; `None` while the file is too fresh to tell.
pub(crate) fn stamp(Blob { file, slot, frame }: &Blob) -> Result<Option<Key>, String> {
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("not a file".into());
    }
    if slot.is_none()
        && !matches!(frame, Some(data::Frame::AtMillisecond(_)))
        && metadata.len() > data::LARGEST_IMAGE
    {
        return Err("too large: above the limit of 2 GiB for an image file".into());
    }
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    // Tools can restore a modification time, but not the time of the last change to the inode.
    #[cfg(unix)]
    let (changed, inode) = {
        use std::os::unix::fs::MetadataExt;
        let since_epoch =
            Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        (UNIX_EPOCH + since_epoch, metadata.ino())
    };
    #[cfg(not(unix))]
    let (changed, inode) = (modified, 0);
    let settled = changed.elapsed().is_ok_and(|age| age > SETTLING_TIME);
    let facts = (
        std::path::absolute(file).map_err(unreadable)?,
        metadata.len(),
        modified,
        changed,
        inode,
        slot,
        frame,
    );
    Ok(settled.then(|| key_of(format!("{facts:?}").as_bytes())))
}
