//! Finds the footage that videos share, among all their frames and not only the sampled ones.

mod alignment;
mod candidates;
mod keyframes;
mod store;
mod ties;
mod titles;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use data::{Frame, ThumbnailSink};
use words::count;

use super::leaks::is_training;
use crate::error::Result;
use crate::features::ImageId;
use crate::images::Corpus;
use crate::settings::Mode;
use crate::workers::{CancelToken, map_with_progress};
use alignment::{Aligner, FEWEST_STEPS, Stretch};
use candidates::Candidate;
use keyframes::{Condensed, Player};
use store::{Collector, Videos};
pub use ties::Footage;
use ties::SampledVideo;

/// Where frames lie more milliseconds apart on average, most of a video need not be decoded.
const SPARSE: u64 = 15_000;

/// A search for shared footage. It begins before the scan, so that each video is decoded once.
pub struct FootageSearch {
    /// The sampled frames of each video, with their times in milliseconds.
    frames: BTreeMap<PathBuf, Vec<(u64, ImageId)>>,
    collector: Arc<Collector>,
}

impl FootageSearch {
    /// Returns `None` unless the corpus has two videos to compare. Only those whose first sampled
    /// frame `is_scanned` are read.
    pub fn new(
        corpus: &Corpus,
        cache: &Path,
        is_scanned: impl Fn(ImageId) -> bool,
    ) -> Option<Self> {
        let mut frames: BTreeMap<PathBuf, Vec<(u64, ImageId)>> = BTreeMap::new();
        for &image in corpus.members.iter().flatten() {
            if let (_, Some(Frame::AtMillisecond(time))) = Frame::split(&corpus.image(image).path) {
                frames.entry(corpus.blob(image).file).or_default().push((time, image));
            }
        }
        frames.values_mut().for_each(|frames| frames.sort_unstable());
        // A plan draws a few frames from hours of video, which are only worth decoding to find a leak.
        let seeks_leaks = corpus.settings.mode == Mode::Audit
            || corpus.members[0].iter().any(|&image| is_training(corpus, image));
        frames.retain(|_, frames| {
            seeks_leaks
                || frames.last().is_some_and(|&(end, _)| end <= SPARSE * frames.len() as u64)
        });
        if frames.len() < 2 {
            return None;
        }
        frames.retain(|_, frames| frames.first().is_some_and(|&(_, image)| is_scanned(image)));
        let collector = Collector::new(frames.keys().cloned(), cache).into();
        Some(Self { frames, collector })
    }

    /// Returns what the scan is to give the videos' thumbnails to.
    pub fn sink(&self) -> Arc<dyn ThumbnailSink> {
        self.collector.clone()
    }

    /// Caches the thumbnails for a later run, and searches nothing.
    pub fn only_cache(self, cancel: &CancelToken) -> Result<()> {
        self.collector.finish(cancel).map(drop)
    }

    /// Searches the videos, and names under `skipped` those that could not be searched to their end.
    pub fn finish(self, corpus: &mut Corpus, fps: f64, cancel: &CancelToken) -> Result<Footage> {
        let videos = self.collector.finish(cancel)?;
        let contents = Vec::from_iter(videos.all.iter().map(|video| (&video.blocks, &video.times)));
        let frames = videos.all.iter().map(|video| video.times.len()).sum();
        let trains = |frames: &Vec<_>| frames.iter().any(|&(_, image)| is_training(corpus, image));
        let in_training = Vec::from_iter(self.frames.values().map(trains));
        let inputs = ("footage", contents, &in_training);
        let compute = || search(&videos, &in_training, cancel);
        let (stretches, are_still) = corpus.results.try_get_or_compute(frames, &inputs, compute)?;
        let mut sampled = Vec::new();
        for ((video, mut frames), is_still) in
            videos.all.iter().zip(self.frames.into_values()).zip(are_still)
        {
            if let Some(problem) = &video.problem {
                report_unsearched(corpus, &frames, problem);
            }
            frames.retain(|(_, image)| !corpus.unreadable.contains(image));
            sampled.push(SampledVideo::new(frames, video, is_still, fps));
        }
        corpus.notes.push(format!(
            "Searched the frames of {} for shared footage, sampled or not. A clip that was cropped \
             or given a border is found only if its sampled frames match.",
            count(sampled.len(), "video")
        ));
        let (titles, stretches) = titles::set_apart(stretches);
        Ok(Footage { videos: sampled, stretches, titles })
    }
}

/// A skipped file withholds every all-clear of its dataset.
fn report_unsearched(corpus: &mut Corpus, frames: &[(u64, ImageId)], problem: &str) {
    for &(_, image) in frames {
        let (file, _) = Frame::split(&corpus.image(image).path);
        let place = corpus.dataset_of(image);
        let dataset = &mut corpus.datasets[place];
        let shown = dataset.shown(&file);
        if dataset.skipped.iter().all(|skipped| skipped.path != shown) {
            dataset.skip(&file, format!("not searched in full for shared footage: {problem}"));
        }
    }
}

/// Returns the shared stretches, and for each video whether it changes too seldom to be followed.
fn search(
    videos: &Videos,
    in_training: &[bool],
    cancel: &CancelToken,
) -> Result<(Vec<Stretch>, Vec<bool>)> {
    let numbers = Vec::from_iter(0..videos.all.len());
    let condensed = map_with_progress("Finding keyframes", cancel, &numbers, |&video| {
        Condensed::of(videos, video)
    })?;
    let candidates = candidates::find(videos, &condensed, in_training, cancel)?;
    let pairing =
        |&Candidate { leader, follower, is_mirrored, .. }: &_| (leader, follower, is_mirrored);
    let pairs = Vec::from_iter(candidates.chunk_by(|a, b| pairing(a) == pairing(b)));
    let stretches = map_with_progress("Comparing videos", cancel, &pairs, |candidates| {
        let (leader, follower, is_mirrored) = pairing(&candidates[0]);
        let mut aligner = Aligner {
            leader: Player::new(videos, &condensed, leader),
            follower: Player::new(videos, &condensed, follower).mirrored_if(is_mirrored),
        };
        aligner.align(candidates, cancel)
    })?;
    let are_still = condensed.iter().map(|video| video.keyframes.len() <= FEWEST_STEPS).collect();
    Ok((stretches.into_iter().flatten().collect(), are_still))
}
