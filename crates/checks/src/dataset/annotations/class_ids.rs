//! A class that goes by one id in training and by another in some other split.

use std::collections::BTreeMap;

use corpus::probes::{ProbedCorpus, ReducedFeatures, probabilities};
use corpus::{AlphaBudget, Corpus, FEWEST_CLUSTERS, ImageId, Pool};
use data::{Format, Split};
use learn::argmax;
use schemars::JsonSchema;
use serde::Serialize;
use stats::wilson;

/// A class may be absent from a split by chance, unless this many of its boxes were expected there.
const FEWEST_EXPECTED: f64 = 8.0;
/// A probe that predicts a class for at most this share of some images does not see it in them.
const RARELY: f64 = 0.25;
/// The null hypothesis: no other class is predicted for most of a class's images.
const MAJORITY: f64 = 0.5;
/// Similar classes are often confused, but a changed id moves nearly all of a class.
pub(super) const LEAST_OVER_MAJORITY: f64 = 0.3;
/// The inverse of the probe's regularisation. It is not tuned, as only gross confusion counts.
const PROBE_COST: f32 = 0.05;

#[derive(Serialize, JsonSchema)]
pub(super) struct Mismatch {
    pub(super) split: String,
    /// The class as that split has it.
    pub(super) class: String,
    /// What training calls the same things.
    pub(super) in_training: String,
    /// "counts": each is found only on its own side. "looks": a probe from training says so.
    #[schemars(with = "String")]
    pub(super) evidence: Evidence,
    #[serde(skip)]
    pub(super) images: Vec<ImageId>,
    #[serde(skip)]
    pub(super) training_images: Vec<ImageId>,
}

#[derive(Clone, Copy, Serialize)]
pub(super) enum Evidence {
    #[serde(rename = "counts")]
    Counts,
    #[serde(rename = "looks")]
    Probe,
}

type ByClass = BTreeMap<usize, Vec<ImageId>>;
/// An entry of [`ByClass`].
type ClassImages<'a> = (&'a usize, &'a Vec<ImageId>);

struct Splits<'a> {
    training: ByClass,
    others: Vec<(&'a Split, ByClass)>,
}

impl<'a> Splits<'a> {
    /// If there is a training split, and another.
    fn of(corpus: &'a Corpus, images: &[ImageId]) -> Option<Self> {
        let mut splits = corpus.by_split(images);
        let training = corpus.by_class(&splits.remove(&Split::Train)?);
        let others: Vec<_> =
            splits.into_iter().map(|(split, images)| (split, corpus.by_class(&images))).collect();
        (!others.is_empty()).then_some(Self { training, others })
    }

    /// The images of each class in each of the other splits.
    fn tested(&self) -> impl Iterator<Item = &Vec<ImageId>> {
        self.others.iter().flat_map(|(_, by_class)| by_class.values())
    }
}

impl Mismatch {
    fn new(
        corpus: &Corpus,
        split: &Split,
        (&class, images): ClassImages,
        (&in_training, training_images): ClassImages,
        evidence: Evidence,
    ) -> Self {
        Self {
            split: split.to_string(),
            class: corpus.classes()[class].clone(),
            in_training: corpus.classes()[in_training].clone(),
            evidence,
            images: images.clone(),
            training_images: training_images.clone(),
        }
    }
}

pub(super) fn can_probe(corpus: &Corpus) -> bool {
    corpus.require_features().is_ok()
        && corpus.classes().len() > 1
        && Splits::of(corpus, corpus.pools.only(Pool::Task)).is_some()
}

/// Whether every class is too small for the probe to show a changed id.
pub(super) fn is_too_small(corpus: &Corpus) -> bool {
    Splits::of(corpus, corpus.pools.only(Pool::Task)).is_some_and(|splits| {
        splits
            .tested()
            .all(|images| corpus.count_clusters(images.iter().copied()) < FEWEST_CLUSTERS)
    })
}

pub(super) fn mismatches(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Vec<Mismatch> {
    let mut found = by_probe(corpus, alpha).unwrap_or_default();
    let mut counted = by_counts(corpus).unwrap_or_default();
    counted
        .retain(|new| found.iter().all(|old| (&old.split, &old.class) != (&new.split, &new.class)));
    found.extend(counted);
    found
}

/// Only where files hold bare ids: a split with new names may well be meant to have new classes.
fn by_counts(corpus: &Corpus) -> Option<Vec<Mismatch>> {
    let crops: Vec<ImageId> =
        corpus.members[0].iter().flat_map(|&image| corpus.crops(image)).collect();
    let Splits { training, others } =
        Splits::of(corpus, &crops).filter(|_| corpus.datasets[0].format == Format::Yolo)?;
    let found = others.iter().flat_map(|(split, by_class)| {
        let pairs = only_in(by_class, &training).into_iter().zip(only_in(&training, by_class));
        pairs.map(|(new, old)| Mismatch::new(corpus, split, new, old, Evidence::Counts))
    });
    Some(found.collect())
}

/// The classes that `other` should have too and does not, the largest first.
fn only_in<'a>(by_class: &'a ByClass, other: &ByClass) -> Vec<ClassImages<'a>> {
    let [total, other_total] =
        [by_class, other].map(|side| side.values().map(Vec::len).sum::<usize>() as f64);
    let is_expected = |crops: f64| crops.min(crops / total * other_total) >= FEWEST_EXPECTED;
    let mut classes: Vec<_> = by_class
        .iter()
        .filter(|(class, crops)| !other.contains_key(class) && is_expected(crops.len() as f64))
        .collect();
    classes.sort_by_key(|(_, crops)| std::cmp::Reverse(crops.len()));
    classes
}

/// The classes of other splits that a probe, fitted on training, takes for one other class.
fn by_probe(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Option<Vec<Mismatch>> {
    let features = can_probe(corpus).then(|| ReducedFeatures::of(corpus, Pool::Task))?;
    let splits = Splits::of(corpus, &features.images).filter(|splits| splits.training.len() > 1)?;
    let predicted = predictions(corpus, features, &splits);
    let share = |images: &[ImageId], class: usize| {
        images.iter().filter(|image| predicted[image] == class).count() as f64 / images.len() as f64
    };
    let Splits { training, others } = &splits;
    let (alpha, mut found) = (alpha.among(others.len() * training.len().pow(2)), Vec::new());
    for (split, by_class) in others {
        for in_split @ (class, images) in by_class {
            if share(images, *class) > RARELY {
                continue;
            }
            let commonest @ (&taken_for, _) = training
                .iter()
                .max_by(|(a, _), (b, _)| share(images, **a).total_cmp(&share(images, **b)))?;
            // A split from another camera may all look like one class; a changed id moves one alone.
            let mut rest = by_class.iter().filter(|(other, _)| *other != class);
            let is_alone = rest.all(|(_, images)| share(images, taken_for) <= RARELY);
            let trials = corpus.effective_size(images.iter().copied());
            let confusion = wilson(share(images, taken_for), trials, corpus.settings.confidence);
            if is_alone && alpha.finds(confusion.plus(-MAJORITY)) {
                found.push(Mismatch::new(corpus, split, in_split, commonest, Evidence::Probe));
            }
        }
    }
    Some(found)
}

/// The class that a logistic regression on the training split predicts for each other image.
fn predictions(
    corpus: &Corpus,
    features: &ReducedFeatures,
    splits: &Splits,
) -> BTreeMap<ImageId, usize> {
    let points = |images: &[ImageId]| {
        let rows = images.iter().filter_map(|image| features.images.binary_search(image).ok());
        features.points.select(&rows.collect::<Vec<_>>())
    };
    let (labels, training): (Vec<usize>, Vec<ImageId>) = splits
        .training
        .iter()
        .flat_map(|(&class, images)| images.iter().map(move |&image| (class, image)))
        .unzip();
    let (tested, classes) =
        (Vec::from_iter(splits.tested().flatten().copied()), corpus.classes().len());
    let scores = probabilities(points(&training), &labels, &points(&tested), classes, PROBE_COST);
    tested.into_iter().zip(scores.rows().map(argmax)).collect()
}
