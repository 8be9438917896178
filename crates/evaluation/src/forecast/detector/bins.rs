//! How often a detection of each score is right, which the test set shows.

use data::detections::Detection;
use stats::detection::OVERLAPS;

use crate::input::{Evaluation, Field};

/// Scores are cut into so many equal parts of the hits, and again of all detections.
const PARTS: usize = 12;

/// Detections in bins of their scores, of which the surest is the first.
pub(super) struct Binned {
    matched: Vec<Matched>,
    /// What the detector found in the test images that have weight, and in the field's. Unlike
    /// `matched`, it keeps the detections that a true box excuses, so that both sides are alike.
    pub(super) found: [Vec<Found>; 2],
    /// Which images of each side the field's list could hold. A results file omits those without a
    /// detection, so the test set's are then left out as well.
    pub(super) is_listed: [Vec<bool>; 2],
    bins: usize,
    /// The number of bins that reach the threshold.
    pub(super) accepted: usize,
}

/// A test detection, and the overlaps at which it is right.
struct Matched {
    image: usize,
    score: f64,
    bin: usize,
    is_hit: [bool; OVERLAPS],
}

pub(super) struct Found {
    pub(super) image: usize,
    pub(super) class: usize,
    pub(super) score: f64,
    pub(super) area: f64,
    pub(super) bin: usize,
}

/// The detections of one bin, for an average image.
#[derive(Clone, Copy, Default)]
pub(super) struct Bin {
    pub(super) detections: f64,
    pub(super) hits: [f64; OVERLAPS],
}

impl Binned {
    /// `None` unless there are a detector's results on both sides.
    pub(super) fn new(evaluation: &Evaluation, field: &Field) -> Option<Self> {
        let (task, results) = (evaluation.task.detection()?, field.detections.as_ref()?);
        let weights = [&evaluation.weights[..], field.sample.design.weights()];
        let hits = task.scoring.map.matches.hits().filter(|&(image, ..)| weights[0][image] > 0.0);
        let mut matched = Vec::from_iter(hits.map(|(image, score, is_hit)| Matched {
            image,
            score,
            bin: 0,
            is_hit,
        }));
        matched.sort_by(|a, b| b.score.total_cmp(&a.score));
        // The two files may have been written with different least scores.
        let least_in_field = results.in_field.iter().map(|found| found.score).reduce(f64::min);
        let least = least_in_field.unwrap_or(0.0).max(matched.last()?.score);
        matched.retain(|detection| detection.score >= least);

        let scores = Vec::from_iter(matched.iter().map(|detection| detection.score));
        let right = matched.iter().filter(|detection| detection.is_hit[0]);
        let mut cuts = vec![task.threshold];
        for scores in [scores, right.map(|detection| detection.score).collect()] {
            cuts.extend((1..PARTS).filter_map(|part| scores.get(part * scores.len() / PARTS)));
        }
        cuts.sort_by(|a, b| b.total_cmp(a));
        cuts.dedup();
        let bin = |score: f64| cuts.partition_point(|&cut| cut > score);
        matched.iter_mut().for_each(|detection| detection.bin = bin(detection.score));

        let found = [0, 1].map(|side| {
            let binned = |&Detection { image, category, score, rect, .. }: &Detection| {
                let class = (*task.category_classes.get(category)?)?;
                let found =
                    Found { image, class, score, area: rect.area().into(), bin: bin(score) };
                (score >= least && weights[side][image] > 0.0).then_some(found)
            };
            Vec::from_iter([&results.in_test, &results.in_field][side].iter().filter_map(binned))
        });
        let is_listed = [0, 1].map(|side| {
            let mut is_listed = vec![results.lists_every_image; weights[side].len()];
            found[side].iter().for_each(|found| is_listed[found.image] = true);
            is_listed
        });
        Some(Self {
            matched,
            found,
            is_listed,
            bins: cuts.len() + 1,
            accepted: bin(task.threshold) + 1,
        })
    }

    pub(super) fn correct_detections(&self) -> usize {
        self.matched.iter().filter(|detection| detection.is_hit[0]).count()
    }

    /// The weight of each side's listed images, by which its totals become those of one image.
    pub(super) fn listed_weights(&self, weights: [&[f64]; 2]) -> [f64; 2] {
        [0, 1].map(|side| {
            let listed = weights[side].iter().zip(&self.is_listed[side]);
            let total: f64 = listed.map(|(weight, &is_listed)| weight * f64::from(is_listed)).sum();
            total.max(f64::MIN_POSITIVE)
        })
    }

    /// The test set's bins, and the field's with the hits to expect.
    pub(super) fn weighted(&self, weights: [&[f64]; 2]) -> [Vec<Bin>; 2] {
        let [test_total, field_total] = self.listed_weights(weights);
        let [mut test, mut field] = [0; 2].map(|_| vec![Bin::default(); self.bins]);
        for &Matched { image, bin, is_hit, .. } in &self.matched {
            let weight = weights[0][image] / test_total;
            test[bin].detections += weight;
            for (hits, is_hit) in test[bin].hits.iter_mut().zip(is_hit) {
                *hits += weight * f64::from(is_hit);
            }
        }
        for found in &self.found[1] {
            field[found.bin].detections += weights[1][found.image] / field_total;
        }
        for (seen, rates) in field.iter_mut().zip(hit_rates(&test)) {
            seen.hits = rates.map(|rate| rate * seen.detections);
        }
        [test, field]
    }
}

/// For each of the `test` set's bins, the share of its detections that is right at each overlap. A
/// bin without any detection takes the rates of the next lower one.
pub(super) fn hit_rates(test: &[Bin]) -> Vec<[f64; OVERLAPS]> {
    let mut rates = vec![[0.0; OVERLAPS]; test.len() + 1];
    for (place, bin) in test.iter().enumerate().rev() {
        let has_any = bin.detections > 0.0;
        rates[place] =
            if has_any { bin.hits.map(|hits| hits / bin.detections) } else { rates[place + 1] };
    }
    rates.truncate(test.len());
    rates
}
