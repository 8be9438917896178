//! Why the datasets differ: the same classifier on one cue at a time, and with confounders matched.

use std::collections::BTreeMap;

use corpus::features::Feature::{self, Described};
use corpus::features::FeatureSet;
use corpus::probes::{DomainClassifier, Mix};
use corpus::{Corpus, ImageId, Mode, Pool};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use stats::Estimate;
use vision::{Descriptor as D, Header};

use super::ABLATION_REPEATS;
use super::recognition::Pair;
use crate::transfer::unordered_pairs;

/// A matched subset with fewer test images than this says nothing.
const FEWEST_MATCHED_TESTS: usize = 10;
/// Each is one more classifier to train.
const MOST_MATCHED_PAIRS: usize = 6;
/// An audit has many checks to run, and stops after the cheapest cues.
const CUES_IN_AUDIT: usize = 2;
/// JPEG qualities within one band of this width count as alike.
const QUALITY_BAND: usize = 10;

#[derive(Clone)]
pub(super) struct Cue {
    key: &'static str,
    pub(super) label: &'static str,
    features: Vec<Feature>,
}

impl Cue {
    pub(super) fn is_headers(&self) -> bool {
        self.features == [Feature::Header]
    }
}

#[derive(Clone)]
pub(super) struct CueScore {
    pub(super) cue: Cue,
    pub(super) accuracy: Estimate,
}

/// Lists the cues, from what a file says of itself to what the picture shows.
fn cues(corpus: &Corpus) -> Vec<Cue> {
    let cue = |key, label, descriptor| Cue { key, label, features: vec![Described(descriptor)] };
    let mut cues = vec![
        Cue { key: "headers", label: "file headers", features: vec![Feature::Header] },
        cue("mean_colour", "mean colour", D::MeanColour),
        cue("thumbnail", "colour thumbnail", D::ColourThumbnail),
        cue("grey_thumbnail", "grey thumbnail", D::GreyThumbnail),
        cue("edges", "edge strength", D::Edges),
        cue("texture", "texture", D::Texture),
        cue("colour_histogram", "colour histogram", D::ColourHistogram),
        cue("hog", "outlines (HOG)", D::Hog),
        cue("gist", "scene layout (gist)", D::Gist),
        cue("hog_words", "local shapes (HOG words)", D::HogWords),
        Cue {
            key: "classic",
            label: "all classic features",
            features: FeatureSet::classic().parts,
        },
    ];
    if corpus.settings.mode == Mode::Audit {
        cues.truncate(CUES_IN_AUDIT);
    }
    cues
}

pub(super) fn features(corpus: &Corpus) -> impl Iterator<Item = Feature> {
    cues(corpus).into_iter().flat_map(|cue| cue.features)
}

/// With one class in all, or none in common, there is no mix to match.
pub(super) fn matches_classes(corpus: &Corpus) -> bool {
    let has_same_unit = corpus.unit_of(Pool::Task) == corpus.unit_of(Pool::Sources)
        && corpus.settings.mode == Mode::Compare;
    has_same_unit
        && corpus.settings.class.is_none()
        && corpus.classes().len() > 1
        && !corpus.shared_classes().is_empty()
}

pub(super) fn matches_files(corpus: &Corpus) -> bool {
    corpus.has_pixels
        && corpus.settings.mode == Mode::Compare
        && corpus.features.has(&[Feature::Header])
}

/// Accuracies, which but for the pairs' have the same chance as that of the chosen features.
pub(super) struct Ablations {
    /// The control, with the sources dealt at random.
    pub(super) shuffled: Option<Estimate>,
    pub(super) cues: Vec<CueScore>,
    pub(super) class_matched: Option<Estimate>,
    /// The accuracy among images of like size and JPEG quality.
    pub(super) file_matched: Option<Estimate>,
    /// That accuracy for pairs of datasets, where not all overlap.
    pub(super) matched_pairs: Vec<Pair>,
}

impl Ablations {
    pub(super) fn measure(corpus: &Corpus, classifier: &DomainClassifier) -> Self {
        let (sources, task) = (corpus.pools.get(Pool::Sources), corpus.pools.get(Pool::Task));
        let by_class = |image| corpus.class_stratum(image);
        let by_file = |image| corpus.header(image).map_or(0, file_stratum);
        let file_matched =
            matches_files(corpus).then(|| matched(corpus, sources, &by_file)).flatten();
        let needs_pairs = matches_files(corpus) && file_matched.is_none() && sources.len() > 2;
        let matched_pairs =
            unordered_pairs(sources.len()).filter(|_| needs_pairs).filter_map(|pair| {
                let accuracy =
                    matched(corpus, &pair.map(|dataset| sources[dataset].clone()), &by_file)?;
                Some(Pair::new(corpus, pair, accuracy))
            });
        Self {
            shuffled: control(corpus, classifier),
            cues: single_cues(corpus, classifier),
            class_matched: matches_classes(corpus)
                .then(|| matched(corpus, task, &by_class))
                .flatten(),
            file_matched,
            matched_pairs: matched_pairs.take(MOST_MATCHED_PAIRS).collect(),
        }
    }

    /// Returns the accuracies under their JSON keys, with the accuracy of the `chosen` features.
    pub(super) fn by_key(
        &self,
        corpus: &Corpus,
        chosen: Estimate,
    ) -> BTreeMap<&'static str, Estimate> {
        let key =
            if corpus.settings.features == FeatureSet::classic() { "classic" } else { "embedding" };
        let others =
            [("shuffled", self.shuffled), (key, Some(chosen)), ("matched", self.file_matched)];
        let cues = self.cues.iter().map(|score| (score.cue.key, score.accuracy));
        cues.chain(others.into_iter().filter_map(|(key, accuracy)| Some((key, accuracy?))))
            .collect()
    }
}

fn accuracy(classifier: &DomainClassifier, features: &[Feature], most_training: usize) -> Estimate {
    classifier.predict_within(features, ABLATION_REPEATS, most_training).accuracy()
}

fn single_cues(corpus: &Corpus, classifier: &DomainClassifier) -> Vec<CueScore> {
    cues(corpus)
        .into_par_iter()
        .filter(|cue| {
            cue.features != corpus.settings.features.parts && corpus.features.has(&cue.features)
        })
        .map(|cue| CueScore { accuracy: accuracy(classifier, &cue.features, usize::MAX), cue })
        .collect()
}

/// Measures the accuracy with equally many images of each stratum from every side.
fn matched(
    corpus: &Corpus,
    sides: &[Vec<ImageId>],
    stratum: &dyn Fn(ImageId) -> usize,
) -> Option<Estimate> {
    let classifier = DomainClassifier::draw(corpus, sides, stratum, Mix::Matched, "matched")?;
    let (_, test_size) = classifier.sizes();
    (test_size >= FEWEST_MATCHED_TESTS)
        .then(|| accuracy(&classifier, &corpus.settings.features.parts, usize::MAX))
}

/// On shuffled sources, with no more training images than the `classifier` has.
fn control(corpus: &Corpus, classifier: &DomainClassifier) -> Option<Estimate> {
    let (sides, by_class) = (shuffle_sources(corpus), |image| corpus.class_stratum(image));
    let control = DomainClassifier::draw(corpus, &sides, &by_class, Mix::Own, "control")?;
    let (training_size, _) = classifier.sizes();
    Some(accuracy(&control, &corpus.settings.features.parts, training_size))
}

/// Deals the clusters of all datasets at random into made-up ones.
fn shuffle_sources(corpus: &Corpus) -> Vec<Vec<ImageId>> {
    let sides = corpus.pools.get(Pool::Sources).len();
    let mut images = corpus.pools.get(Pool::Sources).concat();
    images.sort_by_key(|&image| corpus.cluster(image));
    let mut clusters: Vec<&[ImageId]> =
        images.chunk_by(|&a, &b| corpus.cluster(a) == corpus.cluster(b)).collect();
    clusters.shuffle(&mut corpus.random("shuffled sources"));
    (0..sides)
        .map(|side| clusters.iter().skip(side).step_by(sides).copied().flatten().copied().collect())
        .collect()
}

/// Alike in format, in size to within half an octave a side, and in JPEG quality.
fn file_stratum(header: &Header) -> usize {
    let size = header.pixels().log2().round() as usize;
    let quality = usize::from(header.jpeg_quality.unwrap_or(0)) / QUALITY_BAND;
    // One hexadecimal digit each for the quality and the format.
    (size * 16 + quality) * 16 + header.format as usize
}
