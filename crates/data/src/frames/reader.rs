//! Gives each image's bytes in a usual image format, and opens a file once for all its frames.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::dicom;
use super::stream::{Stream, is_seekable};
use super::thumbnails::{Tap, ThumbnailSink};
use crate::{Blob, Frame};

/// Over a longer pause, in milliseconds, seeking is cheaper than decoding.
const LONGEST_PAUSE: u64 = 15_000;
/// The times go on ffmpeg's command line, which Windows limits to 32,767 characters.
const MOST_TIMES: usize = 600;

/// Frames of one video that one run of ffmpeg gives.
struct Stretch {
    times: Vec<u64>,
    tap: Option<Tap>,
    stream: Arc<Mutex<Option<Stream>>>,
}

#[derive(Default)]
pub struct ImageReader {
    videos: HashMap<PathBuf, Vec<Stretch>>,
    /// The streams that were started last. Earlier ones are ended, as cached frames never finish them.
    started: Mutex<VecDeque<Arc<Mutex<Option<Stream>>>>>,
    last_dicom: Mutex<Option<(PathBuf, Arc<dicom::File>)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ImageReader {
    /// For images that will be asked for in about their order. Any other is still read, by itself.
    pub fn expecting(blobs: impl Iterator<Item = Blob>) -> Self {
        let mut wanted: BTreeMap<PathBuf, Vec<u64>> = BTreeMap::new();
        for blob in blobs {
            if let Some(Frame::AtMillisecond(time)) = blob.frame {
                wanted.entry(blob.file).or_default().push(time);
            }
        }
        let stretches = |(file, mut times): (PathBuf, Vec<u64>)| {
            times.sort_unstable();
            times.dedup();
            let runs = times.chunk_by(|a, b| b - a <= LONGEST_PAUSE || !is_seekable(&file));
            let stretch =
                |times: &[u64]| Stretch { times: times.into(), tap: None, stream: Arc::default() };
            let stretches = runs.flat_map(|run| run.chunks(MOST_TIMES)).map(stretch).collect();
            (file, stretches)
        };
        Self { videos: wanted.into_iter().map(stretches).collect(), ..Self::default() }
    }

    /// Also gives the `sink` a thumbnail of every frame, of the videos that it wants and that are read.
    pub fn with_thumbnails(mut self, sink: Option<Arc<dyn ThumbnailSink>>) -> Self {
        let Some(sink) = sink else { return self };
        for (video, stretches) in self.videos.iter_mut().filter(|(video, _)| sink.wants(video)) {
            // Each stretch goes on to where the next begins, so that together they cover the video.
            let mut end = u64::MAX;
            for (place, stretch) in stretches.iter_mut().enumerate().rev() {
                let start = if place == 0 { 0 } else { stretch.times[0] };
                stretch.tap =
                    Some(Tap { sink: sink.clone(), video: video.clone(), span: start..end });
                end = start;
            }
        }
        self
    }

    pub fn read(&self, blob: &Blob) -> io::Result<Vec<u8>> {
        match blob.frame {
            Some(Frame::AtMillisecond(time)) => self.video_frame(blob, time),
            Some(Frame::Number(number)) => self.dicom_file(blob)?.frame(number - 1),
            None => match blob.read()? {
                bytes if dicom::is_dicom(&bytes) => dicom::File::parse(&bytes)?.frame(0),
                bytes => Ok(bytes),
            },
        }
    }

    fn dicom_file(&self, blob: &Blob) -> io::Result<Arc<dicom::File>> {
        let mut last = lock(&self.last_dicom);
        let file = match last.take_if(|(path, _)| *path == blob.file) {
            Some((_, file)) => file,
            None => dicom::File::parse(&blob.read()?)?.into(),
        };
        Ok(last.insert((blob.file.clone(), file)).1.clone())
    }

    fn video_frame(&self, blob: &Blob, time: u64) -> io::Result<Vec<u8>> {
        let mut stretches = self.videos.get(&blob.file).into_iter().flatten();
        if let Some(stretch) = stretches.find(|stretch| stretch.times.binary_search(&time).is_ok())
        {
            self.make_room_for(&stretch.stream);
            let mut slot = lock(&stretch.stream);
            let stream = match &mut *slot {
                Some(stream) => stream,
                None => slot.insert(Stream::open(&blob.file, &stretch.times, stretch.tap.clone())?),
            };
            let frame = stream.take(time)?;
            // This frame is whole even if later ones are not. The sink then lacks their span.
            slot.take_if(|stream| stream.is_spent()).map(Stream::finish);
            if let Some(frame) = frame {
                return Ok(frame);
            }
        }
        Ok(Stream::open(&blob.file, &[time], None)?.take(time)?.unwrap_or_default())
    }

    fn make_room_for(&self, stream: &Arc<Mutex<Option<Stream>>>) {
        let mut started = lock(&self.started);
        if !started.iter().any(|running| Arc::ptr_eq(running, stream)) {
            started.push_back(stream.clone());
        }
        let excess = started.len().saturating_sub(2 * rayon::current_num_threads());
        started.drain(..excess).for_each(|oldest| *lock(&oldest) = None);
    }
}

/// Decodes a whole video for its thumbnails alone.
pub fn read_thumbnails(video: &Path, sink: Arc<dyn ThumbnailSink>) -> io::Result<()> {
    let tap = Tap { sink, video: video.into(), span: 0..u64::MAX };
    let mut stream = Stream::open(video, &[0], Some(tap))?;
    stream.take(0)?;
    stream.finish()
}

impl Blob {
    /// Returns the frame in a format that image decoders read. For many frames of one file, use an
    /// `ImageReader`.
    pub fn image(&self) -> io::Result<Vec<u8>> {
        ImageReader::default().read(self)
    }
}
