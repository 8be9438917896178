//! Confirms a series as a recording when neighbours in it look more alike than other pairs.
//!
//! The measure is an AUC: how often a frame is nearer to its neighbour than to another image.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;
use stats::normal_quantile;

use super::series::{self, Series};
use crate::features::ImageId;
use crate::images::{Corpus, Recording, tally};

/// Halfway between no likeness and a perfect one.
const LEAST_LIKENESS: f64 = 0.75;
/// The rate is for all of a run's series together. Wrong clusters would bend every other check.
const FALSE_ALARM_RATE: f64 = 0.001;
const WHOLE_DATASET_SHARE: f64 = 0.9;
const REFERENCES: usize = 16;
/// A shorter series is compared with the others of its family, not with itself.
const FEWEST_FOR_OWN_REFERENCES: usize = 12;
const MOST_PAIRS_PER_GAP: usize = 400;

pub(super) fn find(corpus: &Corpus, images: &[ImageId]) -> Vec<Recording> {
    let mut recordings = of_videos(corpus);
    for in_series in [series::by_name, series::by_time] {
        let taken: HashSet<ImageId> = recordings
            .iter()
            .flat_map(|recording| &recording.frames)
            .map(|frame| frame.1)
            .collect();
        let rest: Vec<ImageId> =
            images.iter().copied().filter(|image| !taken.contains(image)).collect();
        recordings.extend(confirm(corpus, in_series(corpus, &rest)));
    }
    let key = |part: &Recording| (corpus.dataset_of(part.frames[0].1), part.name.clone());
    let mut frames: BTreeMap<_, usize> = BTreeMap::new();
    recordings.iter().for_each(|part| *frames.entry(key(part)).or_default() += part.frames.len());
    for part in &mut recordings {
        let images = corpus.members[key(part).0].len();
        part.is_whole_dataset = frames[&key(part)] as f64 >= WHOLE_DATASET_SHARE * images as f64;
    }
    recordings
}

/// A video file is a recording whatever it looks like. Beside others of its dataset, it stays whole.
fn of_videos(corpus: &Corpus) -> Vec<Recording> {
    let all = series::by_video(corpus);
    let kin: Vec<ImageId> =
        all.iter().flat_map(|recording| &recording.frames).map(|frame| frame.1).collect();
    let videos = tally(all.iter().map(|recording| corpus.dataset_of(recording.frames[0].1)));
    let recording = |series: &Series| {
        let candidate = Candidate { corpus, series, kin: &kin };
        let mut recording = candidate.recording(mean(&candidate.neighbour_likenesses()));
        if videos[&corpus.dataset_of(series.frames[0].1)] > 1 {
            recording.runs = vec![recording.runs.concat()];
        }
        recording
    };
    all.par_iter().map(recording).collect()
}

fn confirm(corpus: &Corpus, all: Vec<Series>) -> Vec<Recording> {
    // Other series of the same class, so that a class's own look is not taken for a recording's.
    let kin_key = |series: &Series| {
        (
            series.family.clone(),
            corpus.class(series.frames[0].1).filter(|_| !corpus.datasets[0].has_boxes),
        )
    };
    let mut kin: BTreeMap<_, Vec<ImageId>> = BTreeMap::new();
    all.iter().for_each(|series| {
        kin.entry(kin_key(series)).or_default().extend(series.frames.iter().map(|frame| frame.1))
    });
    let candidates: Vec<_> = all
        .iter()
        .filter(|series| series.frames.len() > 1)
        .map(|series| Candidate { corpus, series, kin: &kin[&kin_key(series)] })
        .collect();
    let likenesses: Vec<Vec<f64>> =
        candidates.par_iter().map(Candidate::neighbour_likenesses).collect();
    let mut families: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (candidate, alike) in candidates.iter().zip(&likenesses) {
        families.entry(&candidate.series.family).or_default().extend(alike);
    }
    let z = -normal_quantile(FALSE_ALARM_RATE / (candidates.len() + families.len()).max(1) as f64);
    // Without a recording each value is uniform. Two pairs share a frame, which doubles the variance at most.
    let is_clear = |values: &[f64]| {
        mean(values) >= LEAST_LIKENESS
            && (mean(values) - 0.5) * (6.0 * values.len() as f64).sqrt() > z
    };
    let clear_families: HashSet<&str> =
        families.iter().filter(|(_, values)| is_clear(values)).map(|(family, _)| *family).collect();
    let confirmed = candidates.par_iter().zip(&likenesses).filter(|(candidate, alike)| {
        is_clear(alike)
            || (clear_families.contains(&*candidate.series.family) && mean(alike) >= LEAST_LIKENESS)
    });
    confirmed.map(|(candidate, alike)| candidate.recording(mean(alike))).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

struct Candidate<'a> {
    corpus: &'a Corpus,
    series: &'a Series,
    kin: &'a [ImageId],
}

impl Candidate<'_> {
    /// How often frame `a` is nearer to frame `b` than to other images: anywhere, or a little way on.
    fn likeness(&self, a: usize, b: usize, nearby_only: bool) -> Option<f64> {
        let frames = &self.series.frames;
        let fingerprint = self.corpus.fingerprints.of(frames[a].1);
        let distance = |other: ImageId| fingerprint.distance(&self.corpus.fingerprints.of(other));
        let spread = |length: usize| {
            (0..REFERENCES.min(length))
                .map(move |i| (a + i * length / REFERENCES.min(length)) % length)
        };
        let references: Vec<ImageId> = if frames.len() < FEWEST_FOR_OWN_REFERENCES {
            spread(self.kin.len())
                .map(|i| self.kin[i])
                .filter(|&image| frames.iter().all(|frame| frame.1 != image))
                .collect()
        } else if nearby_only {
            // Files that are merely sorted by source resemble those ten places on just as much.
            let offsets = (0..REFERENCES / 2).map(|i| (6 + 2 * i).min(frames.len() / 2 - i % 3));
            offsets
                .flat_map(|offset| [a + offset, a + frames.len() - offset])
                .map(|i| frames[i % frames.len()].1)
                .collect()
        } else {
            spread(frames.len()).filter(|&i| i != a && i != b).map(|i| frames[i].1).collect()
        };
        let to_neighbour = distance(frames[b].1);
        let wins = references
            .iter()
            .map(|&other| (f64::from(distance(other).total_cmp(&to_neighbour) as i8) + 1.0) / 2.0);
        (!references.is_empty()).then(|| wins.sum::<f64>() / references.len() as f64)
    }

    /// Variants of one image share its number, and say nothing of a recording.
    fn neighbour_likenesses(&self) -> Vec<f64> {
        let frames = &self.series.frames;
        let pairs =
            (1..frames.len()).filter(|&b| self.series.timed || frames[b - 1].0 != frames[b].0);
        pairs.filter_map(|b| self.likeness(b - 1, b, true)).collect()
    }

    /// The longest distance in position up to which pairs stay alike, tried in growing steps.
    fn gap(&self) -> i64 {
        let frames = &self.series.frames;
        let steps =
            frames.windows(2).map(|pair| (pair[1].0 - pair[0].0) as f64).filter(|&step| step > 0.0);
        let step = stats::median(steps).unwrap_or(1.0).ceil() as i64;
        let mut gap = step;
        while gap < frames[frames.len() - 1].0 - frames[0].0 {
            let wider = gap.saturating_add(step.max(gap / 3));
            let furthest =
                |a: usize| frames.partition_point(|frame| frame.0 - frames[a].0 <= wider) - 1;
            let pairs = (0..frames.len())
                .step_by(frames.len().div_ceil(MOST_PAIRS_PER_GAP))
                .map(|a| (a, furthest(a)));
            let pairs = pairs.filter(|&(a, b)| frames[b].0 - frames[a].0 > gap);
            if mean(&pairs.filter_map(|(a, b)| self.likeness(a, b, false)).collect::<Vec<_>>())
                < LEAST_LIKENESS
            {
                break;
            }
            gap = wider;
        }
        gap
    }

    fn recording(&self, likeness: f64) -> Recording {
        let (Series { name, timed, frames, .. }, gap) = (self.series, self.gap());
        let places: Vec<usize> = (0..frames.len()).collect();
        let continues = |&a: &usize, &b: &usize| {
            frames[b].0 - frames[a].0 <= gap && self.likeness(a, b, false) >= Some(LEAST_LIKENESS)
        };
        let runs = places
            .chunk_by(continues)
            .map(|run| run.iter().map(|&place| frames[place].1).collect())
            .collect();
        Recording {
            name: name.clone(),
            timed: *timed,
            frames: frames.clone(),
            gap,
            likeness,
            is_whole_dataset: false,
            runs,
        }
    }
}
