//! Why a detector errs at an overlap of 0.5, and what each kind of error costs (TIDE: Bolya and
//! others, 2020).

use std::array::from_fn;
use std::collections::BTreeMap;

use super::objects::{Annotation, Kind, Object, Rules};

const FOUND: f64 = 0.5;
/// A detection that overlaps nothing by more lies on the background.
const TOUCHED: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ErrorKind {
    Classification,
    Localisation,
    Both,
    Duplicate,
    Background,
    Missed,
}

use ErrorKind::*;

impl ErrorKind {
    pub const ALL: [Self; 6] = [Classification, Localisation, Both, Duplicate, Background, Missed];

    pub fn name(self) -> &'static str {
        ["classification", "localisation", "both", "duplicate", "background", "missed"]
            [self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Judgement {
    pub detected: Object,
    pub score: f64,
    /// `None` if it is right.
    pub error: Option<ErrorKind>,
    /// The true object that it found or came closest to, with their overlap.
    pub truth: Option<(u32, f32)>,
    /// It lies in a crowd, or its class was not looked for there, so no score counts it.
    pub is_ignored: bool,
}

impl Judgement {
    pub fn is_false(&self) -> bool {
        self.error.is_some() && !self.is_ignored
    }
}

/// Judges one image's detections, the surest first. `truths` has each object's place among all.
pub fn judge(truths: &[(u32, &Object)], found: &[&(Object, f64)], rules: Rules) -> Vec<Judgement> {
    let (objects, regions): (Vec<_>, Vec<_>) =
        truths.iter().copied().partition(|(_, truth)| truth.kind.must_be_found());
    let mut is_found = vec![false; objects.len()];
    let judged = |&&(detected, score): &&(Object, f64)| {
        let overlaps: Vec<f64> =
            objects.iter().map(|(_, truth)| rules.overlap(&detected, truth)).collect();
        let best = |is_meant: &dyn Fn(usize) -> bool, least: f64| {
            let near = (0..objects.len()).rev().filter(|&t| overlaps[t] >= least && is_meant(t));
            near.max_by(|&a, &b| overlaps[a].total_cmp(&overlaps[b]))
        };
        let is_same_class = |truth: usize| objects[truth].1.class == detected.class;
        let nearest = best(&is_same_class, TOUCHED);
        let (error, truth) = if let Some(free) = best(&|t| is_same_class(t) && !is_found[t], FOUND)
        {
            is_found[free] = true;
            (None, Some(free))
        } else if nearest.is_some_and(|truth| overlaps[truth] <= FOUND) {
            (Some(Localisation), nearest)
        } else if let Some(other) = best(&|t| !is_same_class(t), FOUND) {
            (Some(Classification), Some(other))
        } else if nearest.is_some() {
            (Some(Duplicate), nearest)
        } else {
            let touched = best(&|t| overlaps[t] > TOUCHED, TOUCHED);
            (Some(touched.map_or(Background, |_| Both)), touched)
        };
        let absorbs = |region: &Object| {
            region.class == detected.class && rules.overlap(&detected, region) > FOUND
        };
        let groups = objects.iter().filter(|(_, truth)| truth.kind == Kind::Group);
        let is_ignored = error.is_some()
            && (regions.iter().chain(groups).any(|(_, region)| absorbs(region))
                || rules.unannotated_share(&detected) > FOUND
                || (rules.annotation)(detected.image, detected.class) != Annotation::Exhaustive);
        let truth = truth.map(|truth| (objects[truth].0, overlaps[truth] as f32));
        Judgement { detected, score, error, truth, is_ignored }
    };
    found.iter().map(judged).collect()
}

/// For each true object, the detection that found it, or else the surest that would have with the
/// right class or place. An object without either was missed.
pub fn explanations(truths: usize, judgements: &[Judgement]) -> Vec<Option<usize>> {
    let mut explanations = vec![None; truths];
    for errors in [&[None][..], &[Some(Classification), Some(Localisation)]] {
        for (place, judgement) in judgements.iter().enumerate() {
            if let Some((truth, _)) = judgement.truth.filter(|_| errors.contains(&judgement.error))
            {
                explanations[truth as usize].get_or_insert(place);
            }
        }
    }
    explanations
}

/// The rankings from which AP50 follows with each kind of error fixed.
pub struct Costs {
    classes: Vec<Class>,
}

#[derive(Default)]
struct Class {
    /// The image of each object, and whether it was missed.
    objects: Vec<(usize, bool)>,
    /// The surest first.
    detections: Vec<Entry>,
}

struct Entry {
    image: u32,
    score: f64,
    error: Option<ErrorKind>,
    /// It finds an object of this class, once its error is fixed. Any other is false until then.
    finds: bool,
}

/// There is a variant with each kind of error fixed, and then one with none fixed.
const VARIANTS: usize = ErrorKind::ALL.len() + 1;

impl Costs {
    /// The `judgements` of each image run from the surest down.
    pub fn new(truths: &[Object], judgements: &[Judgement]) -> Self {
        let mut classes: BTreeMap<usize, Class> = BTreeMap::new();
        let explanations = explanations(truths.len(), judgements);
        for (truth, &explanation) in truths.iter().zip(&explanations) {
            if !truth.kind.must_be_found() {
                continue;
            }
            let class = classes.entry(truth.class).or_default();
            class.objects.push((truth.image, explanation.is_none()));
            class.detections.extend(explanation.map(|place| Entry::of(&judgements[place], true)));
        }
        for judgement in judgements.iter().filter(|judgement| judgement.is_false()) {
            let class = classes.entry(judgement.detected.class).or_default();
            class.detections.push(Entry::of(judgement, false));
        }
        let mut classes: Vec<Class> = classes.into_values().collect();
        for class in &mut classes {
            class
                .detections
                .sort_by(|a, b| b.score.total_cmp(&a.score).then(a.finds.cmp(&b.finds)));
        }
        Self { classes }
    }

    /// The AP50 that fixing each of `ErrorKind::ALL` alone would gain. As in TIDE, a class with
    /// detections and no object counts, with an AP of 0.
    pub fn gains(&self, weights: &[f64]) -> Option<[f64; 6]> {
        let (mut sums, mut counts) = ([0.0; VARIANTS], [0.0; VARIANTS]);
        for class in &self.classes {
            for (variant, score) in class.average_precisions(weights).into_iter().enumerate() {
                sums[variant] += score.unwrap_or(0.0);
                counts[variant] += f64::from(score.is_some());
            }
        }
        let mean = |variant: usize| sums[variant] / counts[variant].max(1.0);
        (counts[VARIANTS - 1] > 0.0)
            .then(|| from_fn(|kind| (mean(kind) - mean(VARIANTS - 1)).max(0.0)))
    }
}

impl Entry {
    fn of(judgement: &Judgement, finds: bool) -> Self {
        let image = judgement.detected.image as u32;
        Self { image, score: judgement.score, error: judgement.error, finds }
    }
}

impl Class {
    /// `None` where it has neither an object nor a detection.
    fn average_precisions(&self, weights: &[f64]) -> [Option<f64>; VARIANTS] {
        let mut objects = [0.0; VARIANTS];
        for &(image, is_missed) in &self.objects {
            for (variant, total) in objects.iter_mut().enumerate() {
                *total += weights[image] * f64::from(!is_missed || variant != Missed as usize);
            }
        }
        let (mut found, mut wrong) = ([0.0; VARIANTS], [0.0; VARIANTS]);
        let mut curves: [Vec<[f64; 2]>; VARIANTS] = Default::default();
        let left = |wrong: &[f64], fixed: usize| {
            wrong[..fixed].iter().chain(&wrong[fixed + 1..]).sum::<f64>()
        };
        for entry in &self.detections {
            let (weight, kind) =
                (weights[entry.image as usize], entry.error.map(|error| error as usize));
            if let (Some(kind), false) = (kind, entry.finds) {
                wrong[kind] += weight;
            } else if weight > 0.0 {
                for variant in kind.map_or(0..VARIANTS, |kind| kind..kind + 1) {
                    found[variant] += weight;
                    let precision = found[variant] / (found[variant] + left(&wrong, variant));
                    curves[variant].push([found[variant] / objects[variant], precision]);
                }
            }
        }
        from_fn(|variant| {
            (objects[variant] + left(&wrong, variant) > 0.0).then(|| area_under(&curves[variant]))
        })
    }
}

/// The mean of the best precision from each of the recalls 0, 0.01, ... 1 on.
fn area_under(curve: &[[f64; 2]]) -> f64 {
    let (mut points, mut best) = (curve.iter().rev().peekable(), 0.0f64);
    let precision = |step: u32| {
        while let Some([_, precision]) =
            points.next_if(|[recall, _]| *recall >= f64::from(step) / 100.0)
        {
            best = best.max(*precision);
        }
        best
    };
    (0..=100).rev().map(precision).sum::<f64>() / 101.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(class: usize, left: f64) -> Object {
        Object { class, edges: [left, 0.0, left + 10.0, 10.0], ..Object::default() }
    }

    #[test]
    fn each_kind_of_error_is_told_and_priced() {
        let truths = [at(0, 0.0), at(0, 100.0), at(1, 200.0), at(1, 300.0)];
        let found =
            [at(0, 500.0), at(0, 0.0), at(0, 1.0), at(0, 106.0), at(0, 200.0), at(0, 306.0)];
        let found: Vec<_> = found.into_iter().zip([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]).collect();
        let places: Vec<_> = (0..).zip(&truths).collect();
        let judged = judge(&places, &Vec::from_iter(&found), Rules::for_boxes(2));
        let kinds = [
            Some(Background),
            None,
            Some(Duplicate),
            Some(Localisation),
            Some(Classification),
            Some(Both),
        ];
        assert_eq!(Vec::from_iter(judged.iter().map(|judgement| judgement.error)), kinds);
        // Class 0 has an AP of 51/101 x 1/2, and class 1 of nothing.
        let gains = Costs::new(&truths, &judged).gains(&[1.0]).unwrap();
        let expected = [51.0, 25.0, 0.0, 0.0, 25.5, 0.0].map(|points| points / 202.0);
        assert!(gains.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{gains:?}");
    }
}
