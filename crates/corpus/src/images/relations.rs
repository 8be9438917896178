//! Which images are not independent of each other. `crate::relations` finds that out.

use super::Corpus;
use crate::features::ImageId;
use crate::settings::Mode;

/// Enough to train on some and test on others.
const FEWEST_BLOCKS: usize = 30;

#[derive(Default)]
pub struct Relations {
    /// For each whole image, the first member of its cluster.
    pub clusters: Vec<ImageId>,
    /// Sets of identical files.
    pub identical: Vec<Vec<ImageId>>,
    /// Sets of identical images, or of copies of one image.
    pub copies: Vec<Vec<ImageId>>,
    /// Copies of each other that lie in no one set: the ends of chains, and turns across labels.
    /// Neighbouring frames of footage that two videos share are linked too.
    pub links: Vec<Vec<ImageId>>,
    /// Sets of different images that show one fixed view.
    pub views: Vec<Vec<ImageId>>,
    pub recordings: Vec<Recording>,
    /// For each video, its frames and those of the videos that it shares footage with.
    pub video_sources: Vec<Vec<ImageId>>,
    /// Sets of images that a patient or the value of a cluster column ties together.
    pub stated_clusters: Vec<Vec<ImageId>>,
}

impl Relations {
    pub fn none(images: usize) -> Self {
        Self { clusters: (0..images).collect(), ..Self::default() }
    }
}

pub struct Recording {
    pub name: String,
    /// Its positions are seconds, not frame numbers.
    pub timed: bool,
    /// Each image with its position, in that order.
    pub frames: Vec<(i64, ImageId)>,
    /// The furthest apart that two frames still resemble each other.
    pub gap: i64,
    /// The AUC of neighbouring frames.
    pub likeness: f64,
    /// With its parts in other classes, it is all of its dataset but a few stills.
    pub is_whole_dataset: bool,
    /// Stretches of neighbouring frames that look alike.
    pub(crate) runs: Vec<Vec<ImageId>>,
}

impl Recording {
    /// What stays in one fold. One camera is a usual deployment, so `compare` cuts long runs of a
    /// dataset that is one recording, and answers for that recording alone.
    pub(crate) fn blocks(&self, corpus: &Corpus) -> impl Iterator<Item = &[ImageId]> {
        let is_cut = corpus.settings.mode == Mode::Compare && self.is_whole_dataset;
        let longest = self.frames.len().div_ceil(if is_cut { FEWEST_BLOCKS } else { 1 });
        self.runs.iter().flat_map(move |run| run.chunks(longest))
    }
}
