//! Which frames a video has, as the user's `ffmpeg` program tells it.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use rayon::prelude::*;
use words::count;

use crate::blob::frame::{Frame, is_video};
use crate::{Dataset, Error, Format, Image, Result};

pub const USUAL_FPS: f64 = 1.0;
/// A playlist under a video's name would make ffmpeg open other files.
const CONTAINERS: &str = "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,nut,\
                          yuv4mpegpipe,ivf,rm,h264,hevc,mjpeg,jpeg_pipe";
/// The first video stream that is no cover picture.
pub(super) const FIRST_STREAM: &str = "0:V:0";
const MOST_FRAMES: usize = 1_000_000;
const NO_FFMPEG: &str = "reading video needs the program ffmpeg; install it with `apt install \
                         ffmpeg`, `brew install ffmpeg` or `winget install ffmpeg`";

/// Reads one local file, with times that start at zero.
pub(super) fn ffmpeg(options: &[&str], file: &Path) -> io::Result<Command> {
    opened::note(file);
    let mut source = OsString::from("file:");
    source.push(std::path::absolute(file)?);
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-hide_banner", "-nostats", "-copyts", "-start_at_zero"]);
    command.args(["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS]);
    command.args(options).arg("-i").arg(source);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

pub(super) fn failed_start(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::NotFound => io::Error::other(NO_FFMPEG),
        _ => io::Error::other(format!("ffmpeg could not be started: {error}")),
    }
}

/// The time of each frame in seconds, and whether the file is damaged. Nothing is decoded.
fn timestamps(file: &Path) -> io::Result<(Vec<f64>, bool)> {
    let mut command = ffmpeg(&["-v", "error"], file)?;
    command.args(["-map", FIRST_STREAM, "-c", "copy", "-f", "framecrc", "-"]);
    let output = command.output().map_err(failed_start)?;
    let is_damaged = !output.status.success() || !output.stderr.is_empty();
    Ok((parse_packets(&String::from_utf8_lossy(&output.stdout)), is_damaged))
}

/// A line has a stream, a decoding time and a presentation time, which AVI leaves out.
fn parse_packets(listing: &str) -> Vec<f64> {
    let base = listing.lines().find_map(|line| {
        let (above, below) = line.strip_prefix("#tb 0:")?.trim().split_once('/')?;
        Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?)
    });
    let time = |line: &str| {
        let numbers = line.split(',').skip(1).take(2);
        let stated = numbers.filter_map(|cell| cell.trim().parse::<i64>().ok());
        Some(stated.filter(|&ticks| ticks != i64::MIN).last()? as f64 * base?)
    };
    let mut times: Vec<f64> = listing.lines().filter_map(time).collect();
    times.retain(|time| (0.0..1e9).contains(time));
    times.sort_by(f64::total_cmp);
    times
}

/// The milliseconds to sample at. No frame is taken twice, however high the rate.
fn sample(timestamps: &[f64], fps: f64) -> Vec<u64> {
    let last_tick = |&time: &f64| (time * fps + 1e-6).floor();
    let mut next = 0.0;
    let mut times = Vec::new();
    for tick in timestamps.iter().map(last_tick) {
        if tick >= next {
            times.push((1e3 * next / fps + 1e-6) as u64);
            next = tick + 1.0;
        }
    }
    times.dedup();
    times
}

pub(super) fn expand(dataset: &mut Dataset, fps: f64) -> Result<()> {
    let is_whole = |image: &Image| {
        image.slot.is_none() && is_video(&image.path) && dataset.file(image).is_file()
    };
    if !dataset.images.iter().any(is_whole) {
        return Ok(());
    }
    let probe = |image: &Image| is_whole(image).then(|| timestamps(&dataset.file(image)));
    let probed: Vec<_> = dataset.images.par_iter().map(probe).collect();
    let videos = count(probed.iter().flatten().count(), "video");
    for (image, probed) in std::mem::take(&mut dataset.images).into_iter().zip(probed) {
        let file = dataset.file(&image);
        let Some(probed) = probed else {
            dataset.images.push(image);
            continue;
        };
        let (timestamps, is_damaged) = probed.map_err(|error| Error::new(&file, error))?;
        let times = sample(&timestamps, fps);
        if times.len() > MOST_FRAMES {
            let advice = "would give over a million frames, which is the limit; lower --fps";
            return Err(Error::new(&file, advice));
        }
        match timestamps.last() {
            None => dataset.skip(&image.path, "damaged, or no video that ffmpeg reads"),
            Some(end) if is_damaged => {
                dataset.skip(&image.path, format!("damaged video, read up to {end:.0} seconds"))
            }
            _ => {}
        }
        let frame =
            |time| Image { path: Frame::AtMillisecond(time).of(&image.path), ..image.clone() };
        dataset.images.extend(times.into_iter().map(frame));
    }
    if let ([], [first, ..]) = (&dataset.images[..], &dataset.skipped[..]) {
        let problem = format!("is {}; copy or export it again", first.reason);
        return Err(Error::new(&dataset.root.join(&first.path), problem));
    }
    dataset.notes.push(format!("Sampled {videos} at --fps {fps}."));
    if dataset.format == Format::Folders {
        dataset.format = Format::Video;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tick_takes_one_frame_and_each_frame_one_tick() {
        let steady: Vec<f64> = (0..60).map(|frame| f64::from(frame) / 25.0).collect();
        assert_eq!(sample(&steady, 1.0), [0, 1000, 2000]);
        assert_eq!(sample(&steady[..26], 3.0), [0, 333, 666, 1000]);
        assert_eq!(sample(&steady, 100.0).len(), 60);
        assert_eq!(sample(&[0.0, 0.5, 7.2, 8.1], 1.0), [0, 1000, 8000]);
    }

    #[test]
    fn a_packet_without_a_presentation_time_has_its_decoding_time() {
        let listing = "#tb 0: 1/10\n0, -1, 2, 1, 9, 0x1\n0, 5, -9223372036854775808, 1, 9, 0x1\n";
        assert_eq!(parse_packets(listing), [0.2, 0.5]);
    }
}
