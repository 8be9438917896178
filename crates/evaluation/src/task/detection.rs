//! A detector's boxes or masks, matched to the true ones.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use report::Finding;
use stats::detection::errors::{Costs, ErrorKind, Judgement, explanations, judge};
use stats::detection::{Matches, Object, Rules, SIZES, Tally};
use stats::survey::ClassPart;

use super::{
    Confusion, Counts, Hits, MeanAveragePrecision, Query, Scoring, SizeBand, Task, Terms,
    without_empty,
};
use crate::metric::{MeanLoss, Metric};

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
        let detected = self.detection.map(|judged| &judged.detected);
        self.truth.or(detected).expect("an outcome has one side at least")
    }
}

impl Detection {
    /// Every true object, and every false detection that explains none of them.
    pub fn outcomes(&self) -> Vec<Outcome<'_>> {
        let explanations = explanations(self.truths.len(), &self.judgements);
        let mut is_used = vec![false; self.judgements.len()];
        explanations.iter().flatten().for_each(|&place| is_used[place] = true);
        let objects =
            self.truths.iter().zip(explanations).filter(|(truth, _)| truth.kind.must_be_found());
        let objects = objects.map(|(truth, place)| {
            let detection = place.map(|place| &self.judgements[place]);
            let error = detection.map_or(Some(ErrorKind::Missed), |judged| judged.error);
            Outcome { truth: Some(truth), detection, error }
        });
        let others = self
            .judgements
            .iter()
            .zip(is_used)
            .filter(|(judged, is_used)| judged.is_false() && !is_used);
        let others = others.map(|(judged, _)| Outcome {
            truth: None,
            detection: Some(judged),
            error: judged.error,
        });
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
        let image_of = |judged: &Judgement| judged.detected.image;
        let rest =
            &self.judgements[self.judgements.partition_point(|judged| image_of(judged) < image)..];
        &rest[..rest.partition_point(|judged| image_of(judged) == image)]
    }

    fn tallies_at(&self, class: Option<usize>, threshold: f64) -> Vec<Tally> {
        self.scoring.map.matches.of_class(class).tallies(self.tallies.len(), threshold)
    }
}

impl Task for Detection {
    fn terms(&self) -> Terms {
        Terms {
            format: "detections",
            row: "test image",
            trials: "objects",
            all_errors: Some("share of misses and false detections"),
            fate_of_missing: "Their objects count as missed",
            usual_missing_share: 0.1,
            target_flag: "--min-map RATE",
        }
    }

    fn loss(&self) -> &MeanLoss {
        &self.miss_rate
    }

    fn class_names(&self) -> &[String] {
        &self.classes
    }

    fn class_parts(&self) -> Vec<ClassPart> {
        let objects = self.truths.iter().filter(|truth| truth.kind.must_be_found());
        objects
            .map(|truth| ClassPart { row: truth.image, class: truth.class, amount: 1.0 })
            .collect()
    }

    fn class_sizes(&self) -> Vec<usize> {
        self.scoring.map.matches.objects_by_class().collect()
    }

    fn set_metric(&self) -> Option<&dyn Metric> {
        Some(&self.scoring.map)
    }

    fn set_metric_of(&self, class: Option<usize>) -> Option<Box<dyn Metric>> {
        Some(Box::new(self.scoring.map.of_class(class)))
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        Some(
            class.map_or((&self.tallies).into(), |_| self.tallies_at(class, self.threshold).into()),
        )
    }

    fn hits(&self, Query { class, threshold, .. }: Query) -> Option<Hits<'_>> {
        Some(without_empty(self.tallies_at(class, threshold.unwrap_or(self.threshold))))
    }

    fn counts(&self, row: usize) -> Option<Counts> {
        Some(Counts::misses(&self.tallies[row]))
    }

    /// An image that is rightly left empty counts as one right answer.
    fn all_errors(&self, row: usize) -> Option<Counts> {
        let Tally { objects, found, false_alarms, .. } = self.tallies[row];
        Some(Counts {
            trials: (objects + false_alarms).max(1.0),
            errors: objects - found + false_alarms,
        })
    }

    fn size_bands(&self) -> Vec<SizeBand> {
        let bands = self.scoring.sizes.iter().zip(SIZES).map(|((name, map), (_, areas))| {
            let objects = self
                .truths
                .iter()
                .filter(|truth| truth.kind.must_be_found() && areas.contains(&truth.area));
            let parts = objects.map(|truth| ClassPart {
                row: truth.image,
                class: truth.class,
                amount: 1.0,
            });
            SizeBand { name, metric: Box::new(map.of_class(None)), parts: parts.collect() }
        });
        bands.collect()
    }

    fn error_kinds(&self) -> Vec<super::ErrorKind> {
        let kind = |name, count| super::ErrorKind { name, class: None, count: Some(count) };
        vec![
            kind("miss rate", Counts::misses),
            kind("share of false detections", |tally| {
                let Counts { trials, errors } = Counts::false_answers(tally);
                Counts { trials: trials.max(f64::from(tally.objects == 0.0)), errors }
            }),
            kind("share of loose detections (IoU under 0.75)", |tally| Counts {
                trials: tally.found,
                errors: tally.loose,
            }),
        ]
    }

    fn confusions(&self) -> Option<Vec<Confusion>> {
        let of_outcome = |outcome: Outcome| {
            let truth = outcome.truth.map(|truth| truth.class);
            let predicted = outcome.detection.map(|judged| judged.detected.class);
            // A detection that is too loose misses its object, and is false itself.
            let pairs = match truth.is_some() && outcome.error == Some(ErrorKind::Localisation) {
                true => vec![[truth, None], [None, predicted]],
                false => vec![[truth, predicted]],
            };
            let row = outcome.object().image;
            pairs.into_iter().map(move |classes| Confusion { row, classes, amount: 1.0 })
        };
        Some(self.outcomes().into_iter().flat_map(of_outcome).collect())
    }

    fn caption(&self, row: usize) -> String {
        let Tally { objects, found, false_alarms, .. } = self.tallies[row];
        format!("{} of {objects} missed, {false_alarms} false", objects - found)
    }

    fn findings(&self) -> &[Finding] {
        &self.findings
    }

    fn left_out(&self) -> &[String] {
        &self.left_out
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
            let matches =
                Matches::among(truths, counted, rules, |object| areas.contains(&object.area));
            (size, MeanAveragePrecision::of_seen_classes(map.name, matches))
        });
        let mut images: BTreeMap<usize, (Vec<_>, Vec<_>)> = BTreeMap::new();
        for (place, truth) in (0..).zip(truths) {
            images.entry(truth.image).or_default().0.push((place, truth));
        }
        for found @ (object, _) in counted {
            images.entry(object.image).or_default().1.push(found);
        }
        let judged = images.into_par_iter().flat_map_iter(|(_, (truths, mut found))| {
            found.sort_by(|a, b| b.1.total_cmp(&a.1));
            found.truncate(
                found.partition_point(|(_, score)| *score >= threshold).max(JUDGED_AN_IMAGE),
            );
            judge(&truths, &found, rules)
        });
        let mut judgements: Vec<Judgement> = judged.collect();
        let costs = Costs::new(truths, &judgements);
        judgements.retain(|judged| judged.score >= threshold);
        judgements.shrink_to_fit();
        (Self { sizes: sizes.collect(), map, costs }, judgements)
    }
}
