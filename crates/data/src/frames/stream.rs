//! One run of ffmpeg, which decodes a stretch of a video in order and pipes out the wanted frames.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdout, Command};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, channel};

use super::thumbnails::{self, Ending, Tap};
use super::video::{FIRST_STREAM, failed_start, ffmpeg};
use crate::LARGEST_IMAGE;
use crate::walk::has_extension;

/// Containers with an index. In others a seek may land after the wanted frame.
const SEEKABLE: &[&str] = &["mp4", "m4v", "mov", "mkv", "webm", "avi"];
/// This many seconds allow for rounding.
const SLACK: f64 = 1e-6;
/// The names of the filters that log the time of each sampled frame, and of each thumbnail.
const LOGGERS: [&str; 2] = ["showinfo@sampled", "showinfo@thumbnails"];

/// ffmpeg 5.1 renamed it, and Ubuntu 22.04 has 4.4.
static SYNC_OPTION: LazyLock<&str> = LazyLock::new(|| {
    let help = Command::new("ffmpeg").args(["-h", "long"]).output().map(|output| output.stdout);
    let is_old = help.is_ok_and(|text| !String::from_utf8_lossy(&text).contains("-fps_mode"));
    if is_old { "-vsync" } else { "-fps_mode" }
});

pub(super) struct Stream {
    child: Child,
    pixels: BufReader<ChildStdout>,
    /// The time of each frame that is on its way.
    timestamps: Receiver<f64>,
    /// Those still to come, in milliseconds.
    wanted: VecDeque<u64>,
    /// Frames that were passed on the way to a later one, for the threads that are about to ask.
    passed: VecDeque<(u64, Vec<u8>)>,
    /// The thumbnails that are wanted, and word of when they have all come.
    tap: Option<(Tap, Receiver<Ending>)>,
}

pub(super) fn is_seekable(file: &Path) -> bool {
    has_extension(file, SEEKABLE)
}

fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1e3 - SLACK
}

/// Writes an ffmpeg expression: a binary search for the first of the `times` after variable 0.
fn next_after(times: &[f64]) -> String {
    match times.split_at(times.len() / 2) {
        (earlier @ [.., last], later) => {
            format!("if(gte(ld(0),{last:.6}),{},{})", next_after(later), next_after(earlier))
        }
        ([], only) => format!("{:.6}", only[0]),
    }
}

/// From a line of a `showinfo` filter of this name, which is given times in microseconds.
fn timestamp(line: &str, logger: &str) -> Option<f64> {
    let (_, rest) = line.strip_prefix('[')?.strip_prefix(logger)?.split_once(" pts:")?;
    Some(rest.split_whitespace().next()?.parse::<f64>().ok()? / 1e6)
}

/// Reads ffmpeg's log on a thread of its own, and passes on the times that each of the `LOGGERS` gives.
fn timestamps(log: ChildStderr) -> [Receiver<f64>; 2] {
    let [(for_sampled, sampled), (for_thumbnails, thumbnails)] = [channel(), channel()];
    std::thread::spawn(move || {
        for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            for (logger, sender) in LOGGERS.into_iter().zip([&for_sampled, &for_thumbnails]) {
                timestamp(&line, logger).map(|time| sender.send(time));
            }
        }
    });
    [sampled, thumbnails]
}

/// The filters that give the frames at these `times`, and perhaps a thumbnail of every frame.
fn filter_graph(times: &[u64], has_thumbnails: bool) -> String {
    let [sampled, small] = LOGGERS.map(|logger| format!("settb=1/1000000,{logger}=checksum=0"));
    let bounds: Vec<f64> = times.iter().copied().map(seconds).chain([1e12]).collect();
    let select = format!("select='st(0,prev_selected_t);gte(t,{})'", next_after(&bounds));
    let branch = if has_thumbnails {
        format!("split[all][some];[all]{},{small}[thumbnails];[some]", thumbnails::FILTER)
    } else {
        String::new()
    };
    format!("[{FIRST_STREAM}]{branch}{select},{sampled}[sampled]")
}

/// The options that write one output of the filters, without dropping or repeating a frame.
fn output(label: &str) -> [&str; 8] {
    ["-map", label, *SYNC_OPTION, "passthrough", "-enc_time_base", "1:1000000", "-threads", "1"]
}

impl Stream {
    /// `times` ascend, and there is at least one.
    pub(super) fn open(file: &Path, times: &[u64], tap: Option<Tap>) -> io::Result<Self> {
        let first = tap.as_ref().map_or(times[0], |tap| tap.span.start);
        let start = (first / 1000).saturating_sub(1).to_string();
        let seek = if is_seekable(file) && start != "0" { &["-ss", &start][..] } else { &[] };
        let mut command = ffmpeg(&[&["-xerror"], seek].concat(), file)?;
        command.args(["-filter_complex", &filter_graph(times, tap.is_some())]);
        command.args(output("[sampled]")).args(["-flush_packets", "1"]);
        command.args(["-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-"]);
        let mut thumbnails = None;
        if tap.is_some() {
            // A child has three pipes on every system, and ffmpeg reads nothing from its first.
            let (reading, writing) = io::pipe()?;
            command.stdin(writing).args(output("[thumbnails]"));
            command.args(["-flush_packets", "0", "-f", "rawvideo", "pipe:0"]);
            thumbnails = Some(reading);
        }
        let mut child = command.spawn().map_err(failed_start)?;
        let (pixels, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let [timestamps, of_thumbnails] = timestamps(log);
        let tap =
            tap.zip(thumbnails).map(|(tap, pipe)| (tap.clone(), tap.start(pipe, of_thumbnails)));
        let (pixels, wanted) = (BufReader::new(pixels), times.iter().copied().collect());
        Ok(Self { child, pixels, timestamps, wanted, passed: VecDeque::new(), tap })
    }

    /// Waits for the thumbnails that follow the last sampled frame, and tells their sink if all came.
    pub(super) fn finish(mut self) -> io::Result<()> {
        let Some((tap, ending)) = self.tap.take() else { return Ok(()) };
        let is_complete = std::thread::scope(|scope| {
            // ffmpeg selects one more frame if the video changes its size, and would wait to write it.
            scope.spawn(|| io::copy(&mut self.pixels, &mut io::sink()));
            match ending.recv() {
                Ok(Ending::SpanPassed) => self.child.kill().map(|()| true),
                _ => self.child.wait().map(|status| status.success()),
            }
        })?;
        if !is_complete {
            return Err(io::Error::other("ffmpeg could not decode it to its end"));
        }
        tap.sink.complete(&tap.video, tap.span);
        Ok(())
    }

    /// Returns the frame as a PPM file, or `None` if it was passed too long ago.
    pub(super) fn take(&mut self, time: u64) -> io::Result<Option<Vec<u8>>> {
        while self.wanted.front().is_some_and(|&next| next <= time) {
            let ended = || io::Error::other("the video is damaged or ends before this time");
            let frame = self.next_frame().ok_or_else(ended)?;
            let timestamp = self.timestamps.recv().map_err(|_| ended())?;
            // In a slow video one frame may be the first after several times.
            let served =
                self.wanted.partition_point(|&time| seconds(time) <= timestamp + SLACK / 2.0);
            let times: Vec<u64> = self.wanted.drain(..served).collect();
            self.passed.extend(times.into_iter().zip(std::iter::repeat_n(frame, served)));
            while self.passed.len() > 2 * rayon::current_num_threads() && self.passed[0].0 != time {
                self.passed.pop_front();
            }
        }
        let place = self.passed.iter().position(|(passed, _)| *passed == time);
        Ok(place.and_then(|place| self.passed.remove(place)).map(|(_, frame)| frame))
    }

    pub(super) fn is_spent(&self) -> bool {
        self.wanted.is_empty() && self.passed.is_empty()
    }

    fn next_frame(&mut self) -> Option<Vec<u8>> {
        let mut header = String::new();
        (0..3).try_for_each(|_| self.pixels.read_line(&mut header).ok().map(drop))?;
        let mut sides = header.lines().nth(1)?.split(' ').map(|side| side.parse::<u64>().ok());
        let size =
            Some(3 * sides.next()?? * sides.next()??).filter(|&bytes| bytes <= LARGEST_IMAGE)?;
        let mut file = header.into_bytes();
        file.reserve_exact(size as usize);
        let read = self.pixels.by_ref().take(size).read_to_end(&mut file).ok()?;
        (read as u64 == size).then_some(file)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
        // No thumbnail may reach its sink after the stream is gone.
        self.tap.as_ref().map(|(_, ending)| ending.recv());
    }
}
