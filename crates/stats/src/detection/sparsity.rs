//! Bounds on a mean over classes, such as mAP, that hold when classes have few objects.
//!
//! A bootstrap misses three things there: each hit counts towards its own precision, a class whose
//! few objects all fare alike shows no variance, and a class without objects drops out of the mean.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::matches::{Matches, summarised};
use super::ranked::{Class, OVERLAPS, Workspace};
use crate::quantiles::t_quantile;
use crate::{Estimate, clopper_pearson, effective_size, normal_quantile};

/// With fewer pairs of a class and a cluster that holds it, a class as common as 1% may be absent.
const FEWEST_SIGHTINGS: usize = 300;
/// From this many clusters on, a bootstrap describes a score that is not near 0 or 1.
const MANY_CLUSTERS: f64 = 30.0;
/// A later precision raises an earlier one only by what it exceeds this many standard errors.
const ENVELOPE_ERRORS: f64 = 2.5;

#[derive(Clone, Copy)]
pub struct Sparsity {
    /// The classes with an object.
    pub seen: usize,
    /// The classes without one that the population may have. Their score may be anything.
    pub unseen: usize,
    /// The mean over the seen classes, with each precision taken from other clusters.
    debiased: f64,
    /// Kish's number, by each cluster's weight in the mean.
    clusters: f64,
    guard: Guard,
    display_guard: Guard,
}

/// How far down and up the score would move with one more cluster of the worst or the best kind.
#[derive(Clone, Copy)]
struct Guard {
    /// One for each class, combined as independent errors are.
    by_class: [f64; 2],
    /// One that holds all classes.
    overall: [f64; 2],
}

/// A class with objects, and `N` scores of it.
pub(crate) struct Seen<const N: usize> {
    /// The weight of its objects in each cluster.
    pub(crate) clusters: BTreeMap<u32, f64>,
    pub(crate) scores: [f64; N],
    pub(crate) debiased: [f64; N],
}

impl Matches {
    /// Of mAP, AP50 and AP75. `clusters` has that of each image, and `known` counts the classes that
    /// the dataset names. Unless that list `is_complete`, the population may have others too.
    pub fn sparsity(
        &self,
        weights: &[f64],
        clusters: &[u32],
        known: usize,
        is_complete: bool,
    ) -> [Sparsity; 3] {
        let seen: Vec<Seen<3>> =
            self.classes.iter().filter_map(|class| Seen::of(class, weights, clusters)).collect();
        Sparsity::of(&seen, known, is_complete)
    }

    /// The same for each class alone, if it has an object.
    pub fn sparsity_by_class(
        &self,
        weights: &[f64],
        clusters: &[u32],
    ) -> Vec<Option<[Sparsity; 3]>> {
        let of_class =
            |class: &Class| Some(Sparsity::of(&[Seen::of(class, weights, clusters)?], 1, true));
        self.classes.iter().map(|class| of_class(class)).collect()
    }
}

impl Sparsity {
    pub(crate) fn of<const N: usize>(
        seen: &[Seen<N>],
        known: usize,
        is_complete: bool,
    ) -> [Self; N] {
        let mut shares: BTreeMap<u32, f64> = BTreeMap::new();
        for class in seen {
            let all: f64 = class.clusters.values().sum();
            for (&cluster, weight) in &class.clusters {
                *shares.entry(cluster).or_default() += weight / all;
            }
        }
        let (clusters, count) = (effective_size(shares.into_values()), seen.len() as f64);
        from_fn(|figure| {
            let guard = |step: fn(f64, f64) -> [f64; 2]| {
                let steps = seen.iter().map(|class| {
                    step(class.scores[figure], effective_size(class.clusters.values().copied()))
                });
                let squares =
                    steps.fold([0.0; 2], |sum, step| from_fn(|end| sum[end] + step[end].powi(2)));
                let mean = seen.iter().map(|class| class.scores[figure]).sum::<f64>() / count;
                Guard {
                    by_class: squares.map(|sum| sum.sqrt() / count),
                    overall: step(mean, clusters),
                }
            };
            Self {
                seen: seen.len(),
                unseen: unseen_classes(seen, known, is_complete),
                debiased: seen.iter().map(|class| class.debiased[figure]).sum::<f64>() / count,
                clusters,
                guard: guard(step),
                display_guard: guard(step_unless_many),
            }
        })
    }
}

/// Times -ln(tail), this is nearly the exact bound after clusters that all fared alike.
fn step(score: f64, clusters: f64) -> [f64; 2] {
    [score, 1.0 - score].map(|room| room / (clusters + 2.0))
}

fn step_unless_many(score: f64, clusters: f64) -> [f64; 2] {
    let is_many = clusters >= MANY_CLUSTERS && score.min(1.0 - score) * clusters >= 5.0;
    if is_many { [0.0; 2] } else { step(score, clusters) }
}

/// A small sample may miss any known class. In a larger one, the classes that were barely seen tell
/// how many were missed (Chao's estimate), so that an unused category does not count for ever.
fn unseen_classes<const N: usize>(seen: &[Seen<N>], known: usize, is_complete: bool) -> usize {
    let sightings = || seen.iter().map(|class| class.clusters.len());
    let [once, twice, thrice] =
        [1, 2, 3].map(|times| sightings().filter(|&seen_in| seen_in == times).count());
    let chao = once * once.saturating_sub(1) / (2 * (twice + 1));
    let absent = match known.saturating_sub(seen.len()) {
        absent if sightings().sum::<usize>() < FEWEST_SIGHTINGS => absent,
        // Chao's estimate is a lower bound, so it is raised.
        absent => absent.min(2 * chao + once + twice + thrice),
    };
    if is_complete { absent } else { absent.max(chao) }
}

impl Seen<3> {
    fn of(class: &Class, weights: &[f64], clusters: &[u32]) -> Option<Self> {
        let scores = summarised(class.average_precisions(weights, &mut Workspace::default())?);
        let mut by_cluster: BTreeMap<u32, f64> = BTreeMap::new();
        for &image in class.objects.iter().filter(|&&image| weights[image] > 0.0) {
            *by_cluster.entry(clusters[image]).or_default() += weights[image];
        }
        let objects: f64 = by_cluster.values().sum();
        let sums = precision_sums(class, weights, clusters);
        let debiased = summarised(sums.map(|sum| sum / objects));
        Some(Self { clusters: by_cluster, scores, debiased })
    }
}

/// At each overlap, the weighted sum of the hits' precisions, each measured on the surer detections of
/// other clusters. Where there are none it is 0, so that the sum errs downwards.
fn precision_sums(class: &Class, weights: &[f64], clusters: &[u32]) -> [f64; OVERLAPS] {
    let detections: Vec<_> =
        class.detections.iter().filter(|detection| weights[detection.image] > 0.0).collect();
    let mut present: Vec<u32> =
        detections.iter().map(|detection| clusters[detection.image]).collect();
    present.sort_unstable();
    present.dedup();
    let place = |image: usize| present.partition_point(|&cluster| cluster < clusters[image]);
    let places: Vec<usize> = detections.iter().map(|detection| place(detection.image)).collect();
    from_fn(|level| {
        let (mut found, mut judged, mut squares) = (0.0, 0.0, 0.0);
        let (mut by_cluster, mut hits) = (vec![[0.0; 2]; present.len()], Vec::new());
        for (detection, &place) in detections.iter().zip(&places) {
            let Some(is_hit) = detection.hits[level] else { continue };
            let (weight, [own_found, own_judged]) = (weights[detection.image], by_cluster[place]);
            let (others, gain) = (judged - own_judged, if is_hit { weight } else { 0.0 });
            let precision = if others > 1e-9 * judged { (found - own_found) / others } else { 0.0 };
            by_cluster[place] = [own_found + gain, own_judged + weight];
            (found, judged) = (found + gain, judged + weight);
            squares += weight * (2.0 * own_judged + weight);
            if is_hit {
                hits.push((weight, precision, surely(found / judged, judged * judged / squares)));
            }
        }
        let mut envelope = 0.0f64;
        let enveloped = |&(weight, precision, sure): &(f64, f64, f64)| {
            envelope = envelope.max(sure);
            weight * precision.max(envelope)
        };
        hits.iter().rev().map(enveloped).sum()
    })
}

/// Wilson's lower bound, as the highest of many noisy precisions is too high.
fn surely(precision: f64, trials: f64) -> f64 {
    let pull = ENVELOPE_ERRORS * ENVELOPE_ERRORS / trials;
    let spread = (pull * precision * (1.0 - precision).max(0.0) + pull * pull / 4.0).sqrt();
    (precision + pull / 2.0 - spread) / (1.0 + pull)
}

impl Sparsity {
    pub(crate) fn for_display(self) -> Self {
        Self { guard: self.display_guard, ..self }
    }

    pub(crate) fn with_unseen(self, unseen: usize) -> Self {
        Self { unseen: self.unseen.max(unseen), ..self }
    }

    /// The seen classes' share of all.
    fn share_seen(self) -> f64 {
        self.seen as f64 / (self.seen + self.unseen) as f64
    }

    /// Below and above the value: Korn and Graubard's margins, with the guard.
    fn margins(self, value: f64, variance: f64, tail: f64) -> [f64; 2] {
        let stretch = t_quantile(tail, (self.clusters - 1.0).max(1.0)) / -normal_quantile(tail);
        let trials = value * (1.0 - value) / (variance * stretch * stretch);
        let sampling = if variance > 1e-18 && trials > 1e-6 {
            let Estimate { low, high, .. } = clopper_pearson(value * trials, trials, tail);
            [value - low, high - value]
        } else {
            [-normal_quantile(tail) * stretch * variance.sqrt(); 2]
        };
        let Guard { by_class, overall } = self.guard;
        from_fn(|end| {
            sampling[end].hypot(-tail.ln() * by_class[end]).max(-tail.ln() * overall[end])
        })
    }

    pub(crate) fn bounds(self, value: f64, variance: f64, tail: f64) -> Estimate {
        let ([below, above], seen) = (self.margins(value, variance, tail), self.share_seen());
        Estimate {
            value,
            low: seen * (self.debiased.min(value) - below),
            high: 1.0 - seen * (1.0 - value - above),
        }
    }
}
