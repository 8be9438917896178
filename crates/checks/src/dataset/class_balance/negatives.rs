//! How many images have no object, and how varied they are.

use corpus::{Corpus, ImageId};
use schemars::JsonSchema;
use serde::Serialize;

/// Negatives that vary less than this, relative to the positives, stand for few backgrounds.
const LEAST_VARIETY: f64 = 0.5;
/// The mean distance between fewer images is too noisy to compare.
const FEWEST_FOR_VARIETY: usize = 10;
/// Every pair is compared, so the cost is quadratic.
const MOST_FOR_VARIETY: usize = 60;
/// With more classes, the images of one are negatives enough for the others.
const MOST_CLASSES_NEEDING_NEGATIVES: usize = 2;

/// Images without any box.
#[derive(Serialize, JsonSchema)]
pub(super) struct Negatives {
    images: usize,
    /// Those among them that are negatives only because their label file is absent.
    without_label_file: usize,
    pub(super) independent: usize,
    /// How much they differ from each other, as a share of how much the other images do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) variety: Option<f64>,
    #[serde(skip)]
    pub(super) members: Vec<ImageId>,
    /// There are none, and the other classes cannot stand in for them.
    #[serde(skip)]
    pub(super) are_missing: bool,
    #[serde(skip)]
    pub(super) are_narrow: bool,
}

impl Negatives {
    pub(super) fn of(corpus: &Corpus) -> Self {
        let (negatives, positives): (Vec<ImageId>, Vec<ImageId>) =
            corpus.members[0].iter().partition(|&&image| corpus.labels(image).is_empty());
        let variety = mean_distance(corpus, &negatives)
            .zip(mean_distance(corpus, &positives))
            .filter(|&(_, others)| others > 0.0)
            .map(|(of_negatives, others)| of_negatives / others);
        let lacks_label_file = |&&image: &&ImageId| corpus.image(image).lacks_label_file;
        Self {
            images: negatives.len(),
            without_label_file: negatives.iter().filter(lacks_label_file).count(),
            independent: corpus.count_clusters(negatives.iter().copied()),
            variety,
            are_missing: negatives.is_empty()
                && positives.iter().all(|&image| corpus.labels(image).len() == 1)
                && corpus.classes_in(0).len() <= MOST_CLASSES_NEEDING_NEGATIVES,
            are_narrow: variety.is_some_and(|variety| variety < LEAST_VARIETY),
            members: negatives,
        }
    }
}

/// Returns the mean distance between the thumbnails of an evenly spaced sample of these images.
fn mean_distance(corpus: &Corpus, images: &[ImageId]) -> Option<f64> {
    let fingerprints: Vec<_> = images
        .iter()
        .step_by(images.len().div_ceil(MOST_FOR_VARIETY).max(1))
        .filter_map(|&image| corpus.fingerprints.get(image))
        .collect();
    let distances =
        fingerprints.iter().flat_map(|a| fingerprints.iter().map(|b| f64::from(a.distance(b))));
    (fingerprints.len() >= FEWEST_FOR_VARIETY)
        .then(|| distances.sum::<f64>() / (fingerprints.len() * (fingerprints.len() - 1)) as f64)
}
