//! A detector's boxes or masks, matched to the true ones.

use std::collections::BTreeMap;

use rayon::prelude::*;
use report::Finding;
use stats::detection::errors::{Costs, ErrorKind, Judgement, explanations, judge};
use stats::detection::{Matches, Object, Rules, SIZES, Tally};

use super::{MeanAveragePrecision, Scoring};
use crate::metric::MeanLoss;

/// TIDE looks at the surest detections of an image, whatever their classes.
const JUDGED_AN_IMAGE: usize = 100;

pub struct Detection {
    /// An image weighs as much as its objects, and its loss is the share that was missed.
    pub miss_rate: MeanLoss,
    /// By masks or oriented boxes where both sides have them. All else here goes by the same overlap.
    pub scoring: Scoring,
    /// By boxes, beside that by masks.
    pub of_boxes: Option<Scoring>,
    /// For each image, at the score `threshold`.
    pub tallies: Vec<Tally>,
    pub threshold: f64,
    /// The dataset's, and then the detector's other categories.
    pub classes: Vec<String>,
    /// For each of the detector's categories, the dataset's class.
    pub(crate) category_classes: Vec<Option<usize>>,
    /// The detections that a score does not count, in words.
    pub(crate) left_out: Vec<String>,
    /// Sorted by image.
    pub truths: Vec<Object>,
    /// Of the detections that reach the threshold, sorted by image.
    pub judgements: Vec<Judgement>,
    /// Each image's width and height in the unit of its boxes, where that is known.
    pub extents: Vec<Option<[f64; 2]>>,
    /// The doubts about the input.
    pub findings: Vec<Finding>,
}

/// A true object with the detection that explains it, or a false detection alone.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    pub truth: Option<&'a Object>,
    pub detection: Option<&'a Judgement>,
    /// `None` for an object that was found.
    pub error: Option<ErrorKind>,
}

impl Outcome<'_> {
    /// The true one, if there is one.
    pub fn object(&self) -> &Object {
        let detected = self.detection.map(|own| &own.detected);
        self.truth.or(detected).expect("an outcome has one side at least")
    }
}

impl Detection {
    /// Every true object, and every false detection that explains none of them.
    pub fn outcomes(&self) -> Vec<Outcome<'_>> {
        let explanations = explanations(self.truths.len(), &self.judgements);
        let mut is_used = vec![false; self.judgements.len()];
        explanations.iter().flatten().for_each(|&place| is_used[place] = true);
        let objects = self.truths.iter().zip(explanations).filter(|own| own.0.kind.must_be_found());
        let objects = objects.map(|(truth, place)| {
            let detection = place.map(|place| &self.judgements[place]);
            let error = detection.map_or(Some(ErrorKind::Missed), |own| own.error);
            Outcome { truth: Some(truth), detection, error }
        });
        let others =
            self.judgements.iter().zip(is_used).filter(|(own, is_used)| own.is_false() && !is_used);
        let others =
            others.map(|(own, _)| Outcome { truth: None, detection: Some(own), error: own.error });
        let mut outcomes: Vec<Outcome> = objects.chain(others).collect();
        outcomes.sort_by_key(|outcome| outcome.object().image);
        outcomes
    }

    /// An object's edges as shares of its image.
    pub fn place(&self, object: &Object) -> Option<[f32; 4]> {
        let extent = self.extents[object.image]?;
        Some(std::array::from_fn(|edge| (object.edges[edge] / extent[edge % 2]) as f32))
    }

    /// The true objects of one image.
    pub fn truths_of(&self, image: usize) -> &[Object] {
        let rest = &self.truths[self.truths.partition_point(|truth| truth.image < image)..];
        &rest[..rest.partition_point(|truth| truth.image == image)]
    }

    pub fn judgements_of(&self, image: usize) -> &[Judgement] {
        let image_of = |own: &Judgement| own.detected.image;
        let rest = &self.judgements[self.judgements.partition_point(|own| image_of(own) < image)..];
        &rest[..rest.partition_point(|own| image_of(own) == image)]
    }
}

impl Scoring {
    /// `counted` are the detections of `map`. Also judges those that reach the `threshold`.
    pub(crate) fn new(
        map: MeanAveragePrecision,
        truths: &[Object],
        counted: &[(Object, f64)],
        rules: Rules,
        threshold: f64,
    ) -> (Self, Vec<Judgement>) {
        let has_areas = truths.iter().all(|truth| !truth.area.is_nan());
        let sizes = SIZES.into_par_iter().filter(|_| has_areas).map(|(size, areas)| {
            let matches = Matches::among(truths, counted, rules, |own| areas.contains(&own.area));
            (size, MeanAveragePrecision::of_seen_classes(map.name, matches))
        });
        let mut images: BTreeMap<usize, (Vec<_>, Vec<_>)> = BTreeMap::new();
        (0..).zip(truths).for_each(|own| images.entry(own.1.image).or_default().0.push(own));
        counted.iter().for_each(|own| images.entry(own.0.image).or_default().1.push(own));
        let judged = images.into_par_iter().flat_map_iter(|(_, (truths, mut found))| {
            found.sort_by(|a, b| b.1.total_cmp(&a.1));
            found.truncate(found.partition_point(|own| own.1 >= threshold).max(JUDGED_AN_IMAGE));
            judge(&truths, &found, rules)
        });
        let mut judgements: Vec<Judgement> = judged.collect();
        let costs = Costs::new(truths, &judgements);
        judgements.retain(|own| own.score >= threshold);
        judgements.shrink_to_fit();
        (Self { sizes: sizes.collect(), map, costs }, judgements)
    }
}
