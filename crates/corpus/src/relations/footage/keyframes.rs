//! The frames at which a video changes. A still picture has one, however long it is shown.

use vision::copies::{Change, Thumbnail};

use super::store::{Reader, Videos};
use crate::error::Result;

/// Keyframes are at least this many milliseconds apart, so that each is evidence of its own.
const SHORTEST_STEP: u64 = 200;

/// A video without its blank frames and its repeats. A *position* counts the frames that are left.
pub(super) struct Condensed {
    /// The number of the frame at each position.
    frames: Vec<usize>,
    /// The first position, and each that has clearly changed since the last of these.
    pub keyframes: Vec<usize>,
}

impl Condensed {
    pub fn of(videos: &Videos, video: usize) -> Result<Self> {
        let (mut reader, mut frames, mut keyframes) = (videos.reader(video), vec![], vec![]);
        let (mut last_kept, mut last_keyframe) = (None, None);
        for (frame, &time) in videos.all[video].times.iter().enumerate() {
            let thumbnail = reader.thumbnail(frame)?;
            if thumbnail.is_blank() {
                continue;
            }
            let is_keyframe = last_keyframe.as_ref().is_none_or(|(shown_at, earlier)| {
                time >= shown_at + SHORTEST_STEP && Change::between(earlier, &thumbnail).is_clear()
            });
            if is_keyframe {
                keyframes.push(frames.len());
                last_keyframe = Some((time, thumbnail.clone()));
            }
            let is_new = |earlier: &Thumbnail| Change::between(earlier, &thumbnail).is_noticeable();
            if is_keyframe || last_kept.as_ref().is_some_and(is_new) {
                frames.push(frame);
                last_kept = Some(thumbnail);
            }
        }
        Ok(Self { frames, keyframes })
    }

    pub fn positions(&self) -> usize {
        self.frames.len()
    }
}

/// Shows a condensed video by position, perhaps as its mirror image.
pub(super) struct Player<'a> {
    pub condensed: &'a Condensed,
    times: &'a [u64],
    reader: Reader<'a>,
    is_mirrored: bool,
}

impl<'a> Player<'a> {
    pub fn new(videos: &'a Videos, condensed: &'a [Condensed], video: usize) -> Self {
        let (times, reader) = (&videos.all[video].times, videos.reader(video));
        Self { condensed: &condensed[video], times, reader, is_mirrored: false }
    }

    pub fn mirrored_if(self, is_mirrored: bool) -> Self {
        Self { is_mirrored, ..self }
    }

    pub fn thumbnail(&mut self, position: usize) -> Result<Thumbnail> {
        let thumbnail = self.reader.thumbnail(self.condensed.frames[position])?;
        Ok(if self.is_mirrored { thumbnail.mirrored() } else { thumbnail })
    }

    pub fn keyframe(&mut self, keyframe: usize) -> Result<Thumbnail> {
        self.thumbnail(self.condensed.keyframes[keyframe])
    }

    /// Returns the time of a position, in milliseconds.
    pub fn time(&self, position: usize) -> u64 {
        self.times[self.condensed.frames[position]]
    }

    /// The time of the video's last frame.
    pub fn duration(&self) -> u64 {
        self.times.last().copied().unwrap_or(0)
    }
}
