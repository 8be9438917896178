//! Decides which few images SigLIP sees, and keeps what it makes of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use concepts::{Scores, Seen};
use learn::assign_parts;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::contrast::{Contrast, Role, View};
use super::describer::Describer;
use crate::error::Result;
use crate::features::ImageId;
use crate::images::Corpus;
use crate::scan::{Extractor, Job, Request};
use crate::skip::FEWEST_CLUSTERS;

/// The views of one side in one half, in a random order, and at most one of each cluster.
pub(super) type Queue = Vec<(View, usize)>;

/// A contrast's images, dealt into those that choose a name and those that test it.
pub(super) struct Halves {
    pub(super) choosing: [Queue; 2],
    pub(super) testing: [Queue; 2],
    /// The clusters of the side with fewer, if they were too few to be kept whole.
    pub(super) few_clusters: Option<usize>,
}

impl Halves {
    pub(super) fn is_enough(&self) -> bool {
        self.choosing.iter().chain(&self.testing).all(|queue| queue.len() >= FEWEST_CLUSTERS)
    }
}

/// Returns all the contrasts' views in the one random order in which they are looked at. Sharing
/// it lets one image serve several contrasts.
pub(super) fn in_order(corpus: &Corpus, contrasts: &[Contrast]) -> Vec<View> {
    let all = contrasts.iter().flat_map(|contrast| contrast.sides.iter().flatten());
    let mut views = Vec::from_iter(HashSet::<View>::from_iter(all.map(|&(view, _)| view)));
    views.sort_by_cached_key(|&view| {
        let place = view.image.saturating_sub(corpus.crops(corpus.whole(view.image)).start);
        let name = format!("{} {place} {:?} to describe", corpus.path(view.image), view.region());
        (xxh3_64_with_seed(name.as_bytes(), corpus.settings.seed), view)
    });
    views
}

/// No cluster lies in both halves. Where that leaves too few images, as of a few long recordings,
/// the frames are dealt singly, and a name then holds for those recordings alone.
pub(super) fn deal(corpus: &Corpus, contrasts: &[Contrast], order: &[View]) -> Vec<Halves> {
    let by_clusters = deal_units(corpus, contrasts, order, |image| corpus.cluster(image));
    if by_clusters.iter().all(Halves::is_enough) {
        return by_clusters;
    }
    let copies =
        corpus.relations.copies.iter().flat_map(|set| set.iter().map(|&image| (image, set[0])));
    let originals = HashMap::<ImageId, ImageId>::from_iter(copies);
    let original = |image: ImageId| originals.get(&image).copied().unwrap_or(image);
    let by_frames = deal_units(corpus, contrasts, order, |image| original(corpus.whole(image)));
    let choose = |(contrast, (by_clusters, by_frames)): (&Contrast, (Halves, Halves))| {
        // Every object of a recording shares its look, which would be named for each class in turn.
        let is_of_objects = contrast.role == Role::Class && corpus.datasets[0].has_boxes;
        if by_clusters.is_enough() || is_of_objects {
            return by_clusters;
        }
        let clusters = contrast
            .sides
            .iter()
            .map(|side| corpus.count_clusters(side.iter().map(|(view, _)| view.image)));
        Halves { few_clusters: clusters.min(), ..by_frames }
    };
    contrasts.iter().zip(by_clusters.into_iter().zip(by_frames)).map(choose).collect()
}

/// Keeps each `unit` in one half, and divides each subject about evenly.
fn deal_units(
    corpus: &Corpus,
    contrasts: &[Contrast],
    order: &[View],
    unit: impl Fn(ImageId) -> usize,
) -> Vec<Halves> {
    let places = HashMap::<View, usize>::from_iter(order.iter().copied().zip(0..));
    let mut subjects = vec![0; order.len()];
    for (subject, contrast) in contrasts.iter().enumerate().rev() {
        contrast.sides[0].iter().for_each(|(view, _)| subjects[places[view]] = 1 + subject);
    }
    let units = Vec::from_iter(order.iter().map(|view| unit(view.image)));
    let halves = assign_parts(&subjects, &units, &[0.5; 2], &mut corpus.random("names"));
    let queue = |side: &[(View, usize)], half: usize| {
        let mut queue =
            Vec::from_iter(side.iter().map(|&(view, stratum)| (places[&view], stratum)));
        queue.retain(|&(place, _)| halves[place] == half);
        queue.sort_unstable();
        let mut met = HashSet::new();
        queue.retain(|&(place, _)| met.insert(units[place]));
        queue.into_iter().map(|(place, stratum)| (order[place], stratum)).collect()
    };
    let of_contrast = |Contrast { sides, .. }: &Contrast| {
        let [choosing, testing] = [0, 1].map(|half| sides.each_ref().map(|side| queue(side, half)));
        Halves { choosing, testing, few_clusters: None }
    };
    contrasts.iter().map(of_contrast).collect()
}

/// The views that SigLIP has seen. One that could not be read has no scores.
pub(super) struct Sample<'a> {
    pub(super) describer: &'a Describer,
    pub(super) corpus: &'a Corpus,
    pub(super) scores: BTreeMap<View, Option<Scores>>,
}

impl Sample<'_> {
    /// Takes a view from each queue in turn, until the sample has `size` views or the queues end.
    pub(super) fn grow(&mut self, queues: &[&Queue], size: usize) -> Result<()> {
        let longest = queues.iter().map(|queue| queue.len()).max().unwrap_or(0);
        let turns =
            (0..longest).flat_map(|turn| queues.iter().filter_map(move |queue| queue.get(turn)));
        let mut met = BTreeSet::new();
        let new = turns
            .map(|&(view, _)| view)
            .filter(|view| !self.scores.contains_key(view) && met.insert(*view));
        let new = Vec::from_iter(new.take(size.saturating_sub(self.scores.len())));
        let job = |view: &View| {
            let request = match view.region() {
                Some(edges) => Request {
                    extractor: Extractor::Embedding,
                    boxes: vec![edges],
                    extent: Some([1.0; 2]),
                },
                None => Request::of(self.corpus, view.image, Extractor::Embedding),
            };
            Job { blob: self.corpus.blob(view.image), wanted: vec![request] }
        };
        let scores = self.describer.score(&new, job, |scores| scores)?;
        self.scores.extend(new.into_iter().zip(scores));
        Ok(())
    }

    /// Returns the start of a queue as far as it was seen without a gap, which is a random sample of it.
    pub(super) fn start_of(&self, queue: &Queue) -> (Vec<View>, Vec<Seen<'_>>) {
        let start = queue.iter().take_while(|(view, _)| self.scores.contains_key(view));
        start.filter_map(|entry| self.seen(entry)).unzip()
    }

    /// Returns all that was seen of a queue, including what other contrasts asked for.
    pub(super) fn all_of(&self, queue: &Queue) -> Vec<Seen<'_>> {
        queue.iter().filter_map(|entry| Some(self.seen(entry)?.1)).collect()
    }

    fn seen(&self, &(view, stratum): &(View, usize)) -> Option<(View, Seen<'_>)> {
        Some((view, Seen { scores: self.scores.get(&view)?.as_ref()?, stratum }))
    }
}
