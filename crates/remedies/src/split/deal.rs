//! Gives each image a side, or none where it would tie two sides together.

use std::collections::{BTreeMap, HashMap};

use corpus::images::Recording;
use corpus::relations::join_numberings;
use corpus::{Corpus, ImageId};
use learn::{Random, assign_parts};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::strata;

/// Training is 0. Where two sides meet, the lower gives way.
pub(super) type Sides = BTreeMap<ImageId, usize>;

/// A recording that holds more of its class cannot lie on one side whole.
const LONG_SHARE: f64 = 0.4;
/// Frames this many times a recording's gap apart are unrelated, even if the gap is measured anew.
const MARGIN: f64 = 1.5;
const IMAGES_DEALT_IN_ALL: usize = 300_000;
const MOST_TRIES: usize = 200;

pub(super) struct Dealer<'a> {
    corpus: &'a Corpus,
    images: Vec<ImageId>,
    strata: Vec<usize>,
    /// What stays whole, unless it is in a long recording.
    units: Vec<usize>,
    pub(super) long: Vec<&'a Recording>,
}

impl<'a> Dealer<'a> {
    pub(super) fn new(corpus: &'a Corpus, images: Vec<ImageId>) -> Self {
        let (strata, relations) = (strata(corpus, &images), &corpus.relations);
        let row = |image: &ImageId| images.binary_search(image).ok();
        let mut sizes: HashMap<usize, f64> = HashMap::new();
        strata.iter().for_each(|&stratum| *sizes.entry(stratum).or_default() += 1.0);
        let is_long = |recording: &&Recording| {
            let mut of_frames: Vec<usize> =
                recording.frames.iter().filter_map(|frame| Some(strata[row(&frame.1)?])).collect();
            of_frames.sort_unstable();
            let commonest = of_frames.chunk_by(usize::eq).max_by_key(|same| same.len());
            relations.stated_clusters.is_empty()
                && commonest.is_some_and(|same| same.len() as f64 > LONG_SHARE * sizes[&same[0]])
        };
        let (long, short): (Vec<_>, Vec<_>) = relations.recordings.iter().partition(is_long);
        let mut recorded: Vec<u32> = (0..images.len() as u32).collect();
        for recording in short {
            let rows: Vec<usize> =
                recording.frames.iter().filter_map(|frame| row(&frame.1)).collect();
            rows.iter().for_each(|&member| recorded[member] = rows[0] as u32);
        }
        let grouped =
            data::number_distinct(images.iter().map(|&image| Some(corpus.cluster(image))));
        let units = join_numberings(images.len(), &[recorded, grouped])
            .into_iter()
            .map(|unit| unit as usize)
            .collect();
        Self { corpus, images, strata, units, long }
    }

    /// The best of many deals. `fixed` images are on their side already.
    pub(super) fn deal(&self, shares: &[f64], fixed: &Sides) -> Sides {
        let mut random = self.corpus.random("split");
        let tries = (0..(IMAGES_DEALT_IN_ALL / self.images.len()).clamp(1, MOST_TRIES)).map(|_| {
            let mut sides: Sides = self
                .images
                .iter()
                .copied()
                .zip(assign_parts(&self.strata, &self.units, shares, &mut random))
                .collect();
            self.long.iter().for_each(|recording| cut(recording, shares, &mut sides, &mut random));
            sides.extend(fixed);
            part(self.corpus, &mut sides);
            (self.misfit(shares, &sides), sides)
        });
        tries.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, sides)| sides).unwrap_or_default()
    }

    /// Pearson's distance of each class, and of the whole, from its shares. Lost images count against it.
    fn misfit(&self, shares: &[f64], sides: &Sides) -> f64 {
        let mut counts: BTreeMap<Option<usize>, Vec<f64>> = BTreeMap::new();
        for &image in &self.images {
            for class in self.corpus.labels(image).iter().copied().map(Some).chain([None]) {
                counts.entry(class).or_insert_with(|| vec![0.0; shares.len() + 1])
                    [sides.get(&image).map_or(shares.len(), |&side| side)] += 1.0;
            }
        }
        let distance = |counts: &Vec<f64>| {
            let all: f64 = counts.iter().sum();
            shares
                .iter()
                .zip(counts)
                .map(|(share, count)| (count - share * all).powi(2) / (share * all))
                .sum::<f64>()
        };
        counts.values().map(distance).sum()
    }
}

/// Each held-out side gets one stretch, in random order and at a random place.
fn cut(recording: &Recording, shares: &[f64], sides: &mut Sides, random: &mut Random) {
    let frames: Vec<ImageId> = recording
        .frames
        .iter()
        .map(|frame| frame.1)
        .filter(|image| sides.contains_key(image))
        .collect();
    let mut blocks: Vec<(usize, f64)> = shares.iter().copied().enumerate().skip(1).collect();
    let first = if random.random() { random.random() } else { 1.0 };
    blocks.extend([first, 1.0 - first].map(|part| (0, part * shares[0])));
    blocks.shuffle(random);
    let mut passed = 0.0;
    for (side, share) in blocks {
        let [from, to] = [passed, passed + share]
            .map(|share| ((share * frames.len() as f64).round() as usize).min(frames.len()));
        sides.extend(frames[from..to].iter().map(|&image| (image, side)));
        passed += share;
    }
}

/// Leaves out each image that has a copy, its cluster or a near frame on a higher side.
pub(super) fn part(corpus: &Corpus, sides: &mut Sides) {
    let relations = &corpus.relations;
    for set in relations.copies.iter().chain(&relations.links).chain(&relations.stated_clusters) {
        let highest = set.iter().filter_map(|image| sides.get(image).copied()).max();
        for image in set {
            if sides.get(image).copied() < highest {
                sides.remove(image);
            }
        }
    }
    for Recording { frames, gap, .. } in &relations.recordings {
        for side in (1..=2).rev() {
            let margin = (MARGIN * *gap as f64).ceil() as i64;
            let positions: Vec<i64> = frames
                .iter()
                .filter(|(_, image)| sides.get(image) == Some(&side))
                .map(|&(position, _)| position)
                .collect();
            for (position, image) in frames {
                let next =
                    positions.get(positions.partition_point(|held| *held < position - margin));
                if next.is_some_and(|held| *held <= position + margin)
                    && sides.get(image).is_some_and(|&dealt| dealt < side)
                {
                    sides.remove(image);
                }
            }
        }
    }
}
