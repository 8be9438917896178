//! COCO's mean average precision, with matches made once so that images can be reweighted cheaply.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::objects::{Annotation, Kind, Object, Rules};
use super::ranked::{Class, Judged, OVERLAPS, Workspace};

/// COCO's, in square pixels.
pub const SIZES: [(&str, RangeInclusive<f32>); 3] =
    [("small", 0.0..=1024.0), ("medium", 1024.0..=9216.0), ("large", 9216.0..=f32::MAX)];

pub struct Matches {
    pub(super) classes: Vec<Arc<Class>>,
}

/// The counts at an overlap of 0.5 and one threshold on the score.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub objects: f64,
    pub found: f64,
    pub false_alarms: f64,
    /// Of those found, the ones whose overlap is under 0.75.
    pub loose: f64,
}

impl Tally {
    pub fn without(&self, part: &Self) -> Self {
        Self {
            objects: self.objects - part.objects,
            found: self.found - part.found,
            false_alarms: self.false_alarms - part.false_alarms,
            loose: self.loose - part.loose,
        }
    }
}

impl Matches {
    pub fn new(truths: &[Object], detections: &[(Object, f64)], rules: Rules) -> Self {
        Self::among(truths, detections, rules, |_| true)
    }

    /// Of the objects that it `wants`, as COCO scores one size. A detection is ignored if it finds
    /// another object, or if it finds none and is not wanted itself.
    pub fn among(
        truths: &[Object],
        detections: &[(Object, f64)],
        rules: Rules,
        wants: impl Fn(&Object) -> bool,
    ) -> Self {
        let place = |object: &Object| (object.class, object.image);
        let mut truths: Vec<_> = truths.iter().map(|truth| (truth, wants(truth))).collect();
        let mut detections: Vec<_> =
            detections.iter().filter(|(object, _)| object.class < rules.classes).collect();
        truths.sort_by_key(|(truth, _)| place(truth));
        detections.sort_by(|a, b| place(&a.0).cmp(&place(&b.0)).then(b.1.total_cmp(&a.1)));
        let mut objects = vec![Vec::new(); rules.classes];
        let mut counted = vec![Vec::new(); rules.classes];
        for (truth, _) in
            truths.iter().filter(|(truth, wanted)| *wanted && truth.kind.must_be_found())
        {
            objects[truth.class].push(truth.image);
        }
        for of_place in detections.chunk_by(|a, b| place(&a.0) == place(&b.0)) {
            let here @ (class, image) = place(&of_place[0].0);
            let unmatched = match (rules.annotation)(image, class) {
                Annotation::Exhaustive => Some(false),
                Annotation::Partial => None,
                Annotation::Unverified => continue,
            };
            let truths = &truths[truths.partition_point(|&(truth, _)| place(truth) < here)..];
            let truths = &truths[..truths.partition_point(|&(truth, _)| place(truth) == here)];
            let mut taken = vec![[false; OVERLAPS]; truths.len()];
            let judged = of_place.iter().map(|(detected, score)| {
                let unmatched = unmatched.filter(|_| wants(detected));
                let hits = claim(detected, truths, rules, &mut taken, unmatched);
                Judged { image, score: *score, hits }
            });
            counted[class].extend(judged.filter(|found| found.hits != [None; OVERLAPS]));
        }
        let class = |(objects, detections)| Arc::new(Class::new(objects, detections));
        Self { classes: objects.into_iter().zip(counted).map(class).collect() }
    }

    /// Returns those of one class or of all, without copying any.
    pub fn of_class(&self, class: Option<usize>) -> Self {
        let empty = Arc::<Class>::default();
        let kept = |(place, matches): (usize, &Arc<Class>)| {
            if class.is_none_or(|class| class == place) { matches } else { &empty }.clone()
        };
        Self { classes: self.classes.iter().enumerate().map(kept).collect() }
    }

    /// Returns those in the images with any weight, which are quicker to score again and again.
    pub fn narrowed(&self, weights: &[f64]) -> Self {
        let part = |class: &Arc<Class>| Arc::new(class.part(|image| weights[image] > 0.0));
        Self { classes: self.classes.iter().map(part).collect() }
    }

    /// Each detection that counts at an overlap of 0.5, the surest first: its image, its score and
    /// whether it is right.
    pub fn ranking(&self) -> Vec<(usize, f64, bool)> {
        let detections = self.classes.iter().flat_map(|class| &class.detections);
        let mut ranking: Vec<_> = detections
            .filter_map(|detection| Some((detection.image, detection.score, detection.hits[0]?)))
            .collect();
        ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranking
    }

    /// Every detection that counts at some overlap: its image, its score and where it is right.
    pub fn hits(&self) -> impl Iterator<Item = (usize, f64, [bool; OVERLAPS])> {
        let detections = self.classes.iter().flat_map(|class| &class.detections);
        detections.map(|found| (found.image, found.score, found.hits.map(|hit| hit == Some(true))))
    }

    /// Each class's average precision at each overlap, if it has any object in the weighted images.
    pub fn by_class(&self, weights: &[f64]) -> impl Iterator<Item = Option<[f64; OVERLAPS]>> {
        let mut workspace = Workspace::default();
        self.classes.iter().map(move |class| class.average_precisions(weights, &mut workspace))
    }

    /// The mean over classes at each overlap.
    pub fn mean(&self, weights: &[f64]) -> Option<[f64; OVERLAPS]> {
        let (mut sums, mut count) = ([0.0; OVERLAPS], 0.0);
        for levels in self.by_class(weights).flatten() {
            sums.iter_mut().zip(levels).for_each(|(sum, level)| *sum += level);
            count += 1.0;
        }
        (count > 0.0).then(|| sums.map(|sum| sum / count))
    }

    /// mAP, AP50 and AP75, if the weighted images have any object.
    pub fn scores(&self, weights: &[f64]) -> Option<[f64; 3]> {
        self.mean(weights).map(summarised)
    }

    pub fn objects_by_class(&self) -> impl Iterator<Item = usize> {
        self.classes.iter().map(|class| class.objects.len())
    }

    /// Returns a tally for each image. Every detection of a class without objects is a false alarm.
    pub fn tallies(&self, images: usize, threshold: f64) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); images];
        for class in &self.classes {
            class.objects.iter().for_each(|&image| tallies[image].objects += 1.0);
            for Judged { image, hits, .. } in
                class.detections.iter().take_while(|d| d.score >= threshold)
            {
                tallies[*image].found += f64::from(hits[0] == Some(true));
                tallies[*image].loose += f64::from(hits[0] == Some(true) && hits[5] == Some(false));
                tallies[*image].false_alarms += f64::from(hits[0] == Some(false));
            }
        }
        tallies
    }
}

/// The mean over all overlaps, and the values at 0.5 and 0.75.
pub(super) fn summarised(levels: [f64; OVERLAPS]) -> [f64; 3] {
    [levels.iter().sum::<f64>() / OVERLAPS as f64, levels[0], levels[5]]
}

/// Takes the best free object at each overlap.
fn claim(
    detected: &Object,
    truths: &[(&Object, bool)],
    rules: Rules,
    taken: &mut [[bool; OVERLAPS]],
    unmatched: Option<bool>,
) -> [Option<bool>; OVERLAPS] {
    let least = |level: usize| 0.5 + 0.05 * level as f64 - 1e-9;
    let unannotated = rules.unannotated_share(detected);
    let unmatched = |level: usize| unmatched.filter(|_| unannotated < least(level));
    let overlaps = truths.iter().map(|(truth, _)| rules.overlap(detected, truth)).enumerate();
    let mut near: Vec<(usize, f64)> =
        overlaps.filter(|&(_, overlap)| overlap >= least(0)).collect();
    if near.is_empty() {
        return std::array::from_fn(unmatched);
    }
    near.sort_by(|a, b| a.1.total_cmp(&b.1));
    std::array::from_fn(|level| {
        let best_first =
            || near.iter().rev().take_while(|(_, iou)| *iou >= least(level)).map(|&(t, _)| t);
        let kind = |truth: usize| truths[truth].0.kind;
        if best_first().next().is_some_and(|best| kind(best) == Kind::Difficult) {
            return None;
        }
        let wanted = |of: Kind| best_first().filter(move |&t| kind(t) == of && truths[t].1);
        let free = wanted(Kind::Single).find(|&t| !taken[t][level]);
        if let Some(best) = free.or_else(|| wanted(Kind::Group).next()) {
            return (!std::mem::replace(&mut taken[best][level], true)).then_some(true);
        }
        let absorbs = |&t: &usize| match kind(t) {
            Kind::Single => !taken[t][level],
            other => other != Kind::Difficult,
        };
        let Some(ignored) = best_first().find(absorbs) else { return unmatched(level) };
        taken[ignored][level] = true;
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(image: usize, left: f64, kind: Kind) -> Object {
        Object { image, class: 0, edges: [left, 0.0, left + 10.0, 10.0], kind, ..Object::default() }
    }

    /// Detections are given by their image and left edge, and score 0.9, 0.8 and so on.
    fn matched(
        truths: &[Object],
        detected: &[(usize, f64)],
        annotations: [Annotation; 2],
    ) -> Matches {
        let detected = detected.iter().map(|&(image, left)| at(image, left, Kind::Single));
        let scores = (0..).map(|rank| 0.9 - 0.1 * f64::from(rank));
        let rules = Rules { annotation: &|image, _| annotations[image], ..Rules::for_boxes(1) };
        Matches::new(truths, &Vec::from_iter(detected.zip(scores)), rules)
    }

    #[test]
    fn each_protocol_ignores_what_it_should() {
        use Annotation::*;
        let single = at(0, 0.0, Kind::Single);
        let ap50 = |other: Object, detected: &[(usize, f64)], annotation| {
            let matches = matched(&[single, other], detected, [Exhaustive, annotation]);
            (101.0 * matches.scores(&[1.0; 2]).unwrap()[1]).round()
        };
        let twice = [(1, 0.0), (1, 0.0), (0, 0.0)];
        assert_eq!(ap50(at(1, 0.0, Kind::Difficult), &twice, Exhaustive), 101.0);
        assert_eq!(ap50(at(1, 0.0, Kind::Difficult), &[(0, 0.0)], Exhaustive), 101.0);
        let group = Object { edges: [0.0, 0.0, 90.0, 90.0], ..at(1, 0.0, Kind::Group) };
        assert_eq!(ap50(group, &twice, Exhaustive), 101.0);
        assert_eq!(ap50(group, &[(0, 0.0)], Exhaustive), 51.0);
        assert_eq!(ap50(at(1, 0.0, Kind::Single), &twice, Partial), 101.0);
        assert_eq!(ap50(at(1, 0.0, Kind::Single), &twice, Exhaustive), 84.0);
        assert_eq!(ap50(at(0, 50.0, Kind::Crowd), &twice, Unverified), 101.0);
        assert_eq!(ap50(at(0, 50.0, Kind::Crowd), &twice, Exhaustive), 34.0);
    }

    #[test]
    fn images_without_weight_count_as_if_they_were_not_there() {
        let truths =
            [0.0, 20.0, 40.0].map(|left| [0, 1].map(|image| at(image, left, Kind::Single)));
        let detected = [(0, 0.0), (1, 70.0), (1, 0.0), (0, 70.0), (1, 21.0), (0, 20.0), (1, 40.0)];
        let matches = matched(truths.as_flattened(), &detected, [Annotation::Exhaustive; 2]);
        let weights = [0.0, 0.7];
        // The second image has a miss and then three hits, so its best precision is always 3/4.
        let scores = matches.mean(&weights).unwrap();
        assert!((scores[0] - 0.75).abs() < 1e-12);
        assert_eq!(matches.narrowed(&weights).mean(&weights), Some(scores));
    }

    #[test]
    fn precision_is_enveloped_and_crowds_are_ignored() {
        let truths = [at(0, 0.0, Kind::Single), at(1, 0.0, Kind::Single), at(1, 50.0, Kind::Crowd)];
        // Right, a second box on the same object, in a crowd, and right up to an overlap of 2/3.
        let detected = [(0, 0.0), (0, 0.0), (1, 50.0), (1, 2.0)];
        let matches = matched(&truths, &detected, [Annotation::Exhaustive; 2]);
        let scores = matches.mean(&[1.0, 1.0]).unwrap();
        assert!((scores[3] - (51.0 + 50.0 * 2.0 / 3.0) / 101.0).abs() < 1e-12);
        assert!((scores[4] - 51.0 / 101.0).abs() < 1e-12);
        assert_eq!(matches.mean(&[2.0, 0.0]), Some([1.0; OVERLAPS]));
        let tallies = matches.tallies(2, 0.65);
        assert_eq!((tallies[0].found, tallies[0].false_alarms, tallies[1].found), (1.0, 1.0, 0.0));
    }
}
