//! A thumbnail of every frame, which ffmpeg makes while it decodes a video for its sampled frames.

use std::io::{self, BufReader, PipeReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

/// The planes Y, Cb and Cr in their full range: 32 x 32 pixels, and twice 8 x 8.
pub const THUMBNAIL_BYTES: usize = 32 * 32 + 2 * 8 * 8;
/// The exact scaler gives the same bytes on every processor.
pub(super) const FILTER: &str =
    "scale=32:32:flags=area+accurate_rnd+bitexact:out_range=full,format=yuv410p";
const BATCH: usize = 32;

/// Takes the thumbnails of the videos that it wants. All times are in milliseconds.
pub trait ThumbnailSink: Send + Sync {
    fn wants(&self, video: &Path) -> bool;

    /// Takes some consecutive frames. If ffmpeg is restarted, the same ones may come again.
    fn keep(&self, video: &Path, times: &[u64], thumbnails: &[[u8; THUMBNAIL_BYTES]]);

    /// Learns that it has been given every frame of this span.
    fn complete(&self, video: &Path, span: Range<u64>);
}

/// The thumbnails that are wanted of one run of ffmpeg.
#[derive(Clone)]
pub(super) struct Tap {
    pub sink: Arc<dyn ThumbnailSink>,
    pub video: PathBuf,
    pub span: Range<u64>,
}

/// Why no more thumbnails of a span will come.
pub(super) enum Ending {
    SpanPassed,
    /// The video has ended, or ffmpeg has failed.
    PipeClosed,
}

impl Tap {
    /// Hands the thumbnails to the sink on a thread of its own, so that ffmpeg never waits for them.
    pub fn start(self, pipe: PipeReader, timestamps: Receiver<f64>) -> Receiver<Ending> {
        let (sender, ending) = channel();
        std::thread::spawn(move || {
            let mut pipe = BufReader::new(pipe);
            sender.send(self.drain(&mut pipe, &timestamps)).ok();
            // A sampled frame may still be to come.
            io::copy(&mut pipe, &mut io::sink()).ok();
        });
        ending
    }

    fn drain(self, pipe: &mut impl Read, timestamps: &Receiver<f64>) -> Ending {
        let (mut times, mut thumbnails) = (Vec::new(), Vec::new());
        let (mut thumbnail, mut earliest) = ([0; THUMBNAIL_BYTES], self.span.start);
        let ending = loop {
            let read = pipe.read_exact(&mut thumbnail).ok();
            let Some(seconds) = read.and_then(|()| timestamps.recv().ok()) else {
                break Ending::PipeClosed;
            };
            let time = (1e3 * seconds).round() as u64;
            if time >= self.span.end {
                break Ending::SpanPassed;
            }
            if time >= earliest {
                earliest = time + 1;
                times.push(time);
                thumbnails.push(thumbnail);
            }
            if times.len() == BATCH {
                self.sink.keep(&self.video, &times, &thumbnails);
                times.clear();
                thumbnails.clear();
            }
        };
        if !times.is_empty() {
            self.sink.keep(&self.video, &times, &thumbnails);
        }
        ending
    }
}
