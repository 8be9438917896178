//! What shared footage, or the lack of it, means for the sampled frames that are the dataset's images.

use std::collections::{HashMap, HashSet};

use super::alignment::{Bound, Stretch};
use super::store::Video;
use crate::features::ImageId;
use crate::images::Corpus;
use crate::relations::leaks::is_training;
use crate::relations::{UnionFind, sets};

/// What a search for shared footage found. The default is that of a corpus without videos.
#[derive(Default)]
pub struct Footage {
    pub(super) videos: Vec<SampledVideo>,
    pub(super) stretches: Vec<Stretch>,
    /// The shared stretches that tie nothing together.
    pub(super) titles: Vec<Stretch>,
}

pub(super) struct SampledVideo {
    /// Each image with the time in milliseconds at which it is shown, in that order.
    frames: Vec<(i64, ImageId)>,
    /// The time between two sampled frames. Each stands for the footage that is nearer than this.
    reach: i64,
    /// It changes too seldom for the search to follow it.
    is_still: bool,
    is_searched: bool,
}

impl SampledVideo {
    /// `frames` have the times that name them, and `fps` is the run's rate of sampling.
    pub fn new(frames: Vec<(u64, ImageId)>, video: &Video, is_still: bool, fps: f64) -> Self {
        let shown_at = |named: u64| {
            let frame = video.times.partition_point(|&time| time < named);
            video.times.get(frame).map_or(named, |&time| time) as i64
        };
        let frames = Vec::from_iter(frames.iter().map(|&(named, image)| (shown_at(named), image)));
        // A manifest may list frames more densely than the run would sample them.
        let steps = frames.windows(2).map(|pair| (pair[1].0 - pair[0].0) as f64);
        let step = stats::median(steps.filter(|&step| step > 0.0)).unwrap_or(f64::MAX);
        let reach = step.min(1e3 / fps).ceil() as i64;
        Self { frames, reach, is_still, is_searched: video.problem.is_none() }
    }

    fn images(&self) -> impl Iterator<Item = ImageId> {
        self.frames.iter().map(|&(_, image)| image)
    }

    /// The frames from the first of these times to the last.
    fn between(&self, [first, last]: [i64; 2]) -> &[(i64, ImageId)] {
        let start = self.frames.partition_point(|&(time, _)| time < first);
        let end = self.frames.partition_point(|&(time, _)| time <= last);
        &self.frames[start..end.max(start)]
    }
}

impl Stretch {
    /// The first and last time that it covers on one `side`. Where a video merely ends, the other's
    /// next frames are still neighbours of its last, so there is no limit.
    fn span(&self, side: usize) -> [i64; 2] {
        let [is_open_before, is_open_after] = self.bounds.map(Bound::is_an_end);
        let [first, last] = [0, self.moments.len() - 1].map(|place| self.moments[place][side]);
        [
            if is_open_before { 0 } else { first as i64 },
            if is_open_after { i64::MAX } else { last as i64 },
        ]
    }

    /// When the other video shows what the one on this `side` shows at this `time`.
    fn counterpart(&self, side: usize, time: i64) -> i64 {
        let passed = self.moments.partition_point(|moment| moment[side] as i64 <= time);
        let after = passed.clamp(1, self.moments.len() - 1);
        let [from, to] = [after - 1, after].map(|place| self.moments[place].map(|ms| ms as i64));
        let within = time.clamp(from[side], to[side]);
        let share = (within - from[side]) as f64 / (to[side] - from[side]) as f64;
        from[1 - side] + (share * (to[1 - side] - from[1 - side]) as f64) as i64 + (time - within)
    }
}

impl Footage {
    /// Returns the pairs of sampled frames that are neighbours in footage which their videos share.
    pub(in crate::relations) fn neighbours(&self) -> Vec<Vec<ImageId>> {
        let mut pairs = Vec::new();
        for (stretch, side) in sides(&self.stretches) {
            let [video, other] = [side, 1 - side].map(|side| &self.videos[stretch.videos[side]]);
            let [first, last] = stretch.span(1 - side);
            for &(time, image) in video.between(stretch.span(side)) {
                let (middle, reach) = (stretch.counterpart(side, time), other.reach - 1);
                let near = [first.max(middle - reach), last.min(middle.saturating_add(reach))];
                let pair = |&(_, near): &(i64, ImageId)| vec![image.min(near), image.max(near)];
                pairs.extend(other.between(near).iter().map(pair));
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Groups the videos that come from one source. `matching` are the sets of images that were found
    /// to be copies, and `moved` the pairs among them that are cropped, rotated or mirrored.
    pub(in crate::relations) fn sources<'a>(
        &self,
        corpus: &Corpus,
        matching: impl Iterator<Item = &'a Vec<ImageId>>,
        moved: &[[ImageId; 2]],
    ) -> Sources {
        let numbered = self.videos.iter().enumerate().filter(|(_, video)| video.is_searched);
        let video_of: HashMap<ImageId, usize> = numbered
            .flat_map(|(number, video)| video.images().map(move |image| (image, number)))
            .collect();
        let mut joined = UnionFind::new(self.videos.len());
        self.stretches.iter().for_each(|stretch| joined.join_all(&stretch.videos));
        // The search cannot follow a cropped clip or a still one, so their sampled frames decide.
        let in_titles: HashSet<ImageId> = sides(&self.titles)
            .flat_map(|(titles, side)| self.videos[titles.videos[side]].between(titles.span(side)))
            .map(|&(_, image)| image)
            .collect();
        for pair in moved.iter().filter(|pair| !pair.iter().any(|image| in_titles.contains(image)))
        {
            if let [Some(&a), Some(&b)] = pair.map(|image| video_of.get(&image)) {
                joined.join_all(&[a, b]);
            }
        }
        if self.videos.iter().any(|video| video.is_still) {
            self.sources_of_stills(corpus, matching).iter().for_each(|pair| joined.join_all(pair));
        }
        Sources(video_of.into_iter().map(|(image, video)| (image, joined.first(video))).collect())
    }

    /// Pairs each still video with another that has a copy of all its pictures, in training if any is.
    /// One is enough, and more would tie together every recording that shows the same empty scene.
    fn sources_of_stills<'a>(
        &self,
        corpus: &Corpus,
        matching: impl Iterator<Item = &'a Vec<ImageId>>,
    ) -> Vec<[usize; 2]> {
        let mut copies = UnionFind::new(corpus.relations.clusters.len());
        matching.for_each(|set| copies.join_all(set));
        let is_picture = |&image: &ImageId| {
            corpus.fingerprints.get(image).is_some_and(|fingerprint| !fingerprint.is_blank())
        };
        let mut pictures_of = |video: &SampledVideo| {
            HashSet::<ImageId>::from_iter(
                video.images().filter(is_picture).map(|image| copies.first(image)),
            )
        };
        let pictures = Vec::from_iter(self.videos.iter().map(&mut pictures_of));
        let mut training_first = Vec::from_iter(0..self.videos.len());
        training_first.sort_by_cached_key(|&video| {
            !self.videos[video].images().any(|image| is_training(corpus, image))
        });
        let mut showing: HashMap<ImageId, Vec<usize>> = HashMap::new();
        for video in training_first {
            pictures[video]
                .iter()
                .for_each(|&picture| showing.entry(picture).or_default().push(video));
        }
        let with_source = |still: usize| {
            let has_all =
                |&&video: &&usize| video != still && pictures[still].is_subset(&pictures[video]);
            Some([still, *showing[pictures[still].iter().min()?].iter().find(has_all)?])
        };
        let stills = (0..self.videos.len()).filter(|&video| self.videos[video].is_still);
        stills.filter_map(with_source).collect()
    }
}

/// Returns each stretch twice: for its first video, and for its second.
fn sides(stretches: &[Stretch]) -> impl Iterator<Item = (&Stretch, usize)> {
    stretches.iter().flat_map(|stretch| [(stretch, 0), (stretch, 1)])
}

/// For each frame of a searched video, a number that videos of one source share.
pub(in crate::relations) struct Sources(HashMap<ImageId, usize>);

impl Sources {
    /// Divides each set of frames by their sources. Black frames, a title card and the empty scene of
    /// a fixed camera match between videos that have nothing else in common.
    pub fn divide(&self, all: Vec<Vec<ImageId>>) -> Vec<Vec<ImageId>> {
        let divide = |set: Vec<ImageId>| {
            let sourced = set.iter().map(|&image| Some((image, *self.0.get(&image)?)));
            match sourced.collect::<Option<Vec<_>>>() {
                Some(frames) => sets(frames.into_iter()),
                None => vec![set],
            }
        };
        all.into_iter().flat_map(divide).collect()
    }

    /// Returns the frames of each source.
    pub fn frames(&self) -> Vec<Vec<ImageId>> {
        let mut sourced = Vec::from_iter(self.0.iter().map(|(&image, &source)| (image, source)));
        sourced.sort_unstable();
        sets(sourced.into_iter())
    }
}
