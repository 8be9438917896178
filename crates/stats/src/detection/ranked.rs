//! One class's detections in the order of their scores, and their average precision under any weights.

use std::array::from_fn;

use multiversion::multiversion;

/// Overlaps from 0.5 to 0.95.
pub const OVERLAPS: usize = 10;
/// The overlaps are padded to fill whole vectors, or their loops would not be vectorised.
const LANES: usize = 16;
const RECALL_STEPS: f64 = 100.0;

#[derive(Clone, Copy)]
pub(super) struct Judged {
    pub(super) image: usize,
    pub(super) score: f64,
    /// For each overlap: whether it found an object, or nothing if it is ignored.
    pub(super) hits: [Option<bool>; OVERLAPS],
}

#[derive(Default)]
pub(super) struct Class {
    /// The image of each object.
    pub(super) objects: Vec<usize>,
    /// The highest score first.
    pub(super) detections: Vec<Judged>,
    /// The image of each detection, which is all that a bootstrap reads of most.
    images: Vec<u32>,
    matched: Vec<Matched>,
}

/// A detection that is not a plain miss at every overlap. Ones and zeros tell what it is at each,
/// so that all overlaps are worked out side by side.
struct Matched {
    place: usize,
    is_hit: [f32; LANES],
    is_ignored: [f32; LANES],
}

/// The memory that one class after another works in.
#[derive(Default)]
pub(super) struct Workspace {
    /// The weight of the detections up to each.
    seen: Vec<f64>,
    curve: Vec<Point>,
}

/// The curve of precision and recall at one match, for each overlap.
#[derive(Clone, Copy, Default)]
struct Point {
    precision: [f64; LANES],
    /// How many of the recalls 0, 0.01, ... 1 it is the first to reach.
    steps: [f64; LANES],
}

impl Class {
    pub(super) fn new(objects: Vec<usize>, mut detections: Vec<Judged>) -> Self {
        detections.sort_by(|a, b| b.score.total_cmp(&a.score));
        let matched = |(place, Judged { hits, .. }): (usize, &Judged)| {
            hits.iter().any(|&hit| hit != Some(false)).then(|| Matched {
                place,
                is_hit: from_fn(|level| f32::from(hits.get(level) == Some(&Some(true)))),
                is_ignored: from_fn(|level| f32::from(hits.get(level) == Some(&None))),
            })
        };
        Self {
            objects,
            images: detections.iter().map(|detection| detection.image as u32).collect(),
            matched: detections.iter().enumerate().filter_map(matched).collect(),
            detections,
        }
    }

    /// Returns what counts towards its average precision in some of the images.
    pub(super) fn part(&self, has_image: impl Fn(usize) -> bool) -> Self {
        let objects =
            Vec::from_iter(self.objects.iter().copied().filter(|&image| has_image(image)));
        if objects.is_empty() {
            return Self::default();
        }
        let detections = self.images.iter().zip(&self.detections);
        let detections = detections.filter(|(image, _)| has_image(**image as usize));
        Self::new(objects, detections.map(|(_, detection)| *detection).collect())
    }

    /// Returns `None` if the weighted images have no object of the class.
    #[inline]
    pub(super) fn average_precisions(
        &self,
        weights: &[f64],
        workspace: &mut Workspace,
    ) -> Option<[f64; OVERLAPS]> {
        let objects: f64 = self.objects.iter().map(|&image| weights[image]).sum();
        (objects > 0.0).then(|| areas(self, weights, objects, workspace))
    }
}

/// Returns at each overlap the mean, over the recalls, of the best precision from there on.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn areas(
    class: &Class,
    weights: &[f64],
    objects: f64,
    Workspace { seen, curve }: &mut Workspace,
) -> [f64; OVERLAPS] {
    // Only a match changes recall, so the plain misses after the last one do not count.
    let counted = class.matched.last().map_or(0, |last| last.place + 1);
    let (seen, curve) = (at_least(seen, counted), at_least(curve, class.matched.len()));
    let mut total = 0.0;
    for (seen, &image) in seen.iter_mut().zip(&class.images) {
        total += weights[image as usize];
        *seen = total;
    }
    let [mut found, mut ignored, mut reached] = [[0.0; LANES]; 3];
    for (point, matched) in curve.iter_mut().zip(&class.matched) {
        let (weight, seen) = (weights[class.images[matched.place] as usize], seen[matched.place]);
        for level in 0..LANES {
            found[level] += weight * f64::from(matched.is_hit[level]);
            ignored[level] += weight * f64::from(matched.is_ignored[level]);
            let judged = larger(seen - ignored[level], f64::MIN_POSITIVE);
            let steps = steps_reached(found[level] / objects);
            point.precision[level] = found[level] / judged;
            point.steps[level] = steps - std::mem::replace(&mut reached[level], steps);
        }
    }
    let [mut best, mut sums] = [[0.0; LANES]; 2];
    for point in curve.iter().rev() {
        for level in 0..LANES {
            best[level] = larger(best[level], point.precision[level]);
            sums[level] += best[level] * point.steps[level];
        }
    }
    from_fn(|level| sums[level] / (RECALL_STEPS + 1.0))
}

/// Returns the first `length` items, with whatever they last held.
fn at_least<T: Clone + Default>(items: &mut Vec<T>, length: usize) -> &mut [T] {
    items.resize(length.max(items.len()), T::default());
    &mut items[..length]
}

/// Unlike `f64::max`, this is one vector instruction.
#[inline(always)]
fn larger(first: f64, second: f64) -> f64 {
    if first > second { first } else { second }
}

/// How many of the recalls 0, 0.01, ... 1 are reached, with the rounding of COCO's own code. It
/// takes a hit to reach the first.
#[inline(always)]
fn steps_reached(recall: f64) -> f64 {
    let nearest = (recall * RECALL_STEPS + 0.5).floor();
    nearest + if (nearest * 0.01 <= recall) & (recall > 0.0) { 1.0 } else { 0.0 }
}
