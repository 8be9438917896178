//! Whether a class faces one way, by telling its images from their mirror images.
//!
//! A mirror image has the opposite asymmetry, so the best prediction for each image is the side on which
//! the rest of its class lies. Its own cluster is left out of that.

use std::collections::BTreeMap;

use corpus::features::Feature;
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId};
use stats::{Estimate, wilson};
use vision::Descriptor;

pub(super) const FEATURE: Feature = Feature::Described(Descriptor::Asymmetry);
/// The accuracy for a class that faces either way equally often.
pub(super) const CHANCE: f64 = 0.5;
/// Each image both votes and is voted on, which can double the variance.
const DESIGN_EFFECT: f64 = 2.0;

pub(super) struct Facing {
    /// The accuracy in telling an image from its mirror image. A symmetric image counts at chance.
    pub(super) accuracy: Estimate,
    /// The images that face the usual way, the clearest first.
    pub(super) typical: Vec<ImageId>,
}

pub(super) fn measure(corpus: &Corpus, images: &[ImageId]) -> Option<Facing> {
    if corpus.count_clusters(images.iter().copied()) < FEWEST_CLUSTERS {
        return None;
    }
    let mut scored: Vec<(f32, ImageId)> =
        agreements(corpus, images).into_iter().zip(images.iter().copied()).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let correct = scored.partition_point(|&(agreement, _)| agreement > 0.0);
    let symmetric = scored.iter().filter(|&&(agreement, _)| agreement == 0.0).count();
    let accuracy = (correct as f64 + symmetric as f64 * CHANCE) / images.len() as f64;
    let trials = corpus.effective_size(images.iter().copied()) / DESIGN_EFFECT;
    Some(Facing {
        accuracy: wilson(accuracy, trials, corpus.settings.confidence),
        typical: scored[..correct].iter().map(|&(_, image)| image).collect(),
    })
}

/// The dot product of each image's asymmetry with the sum over the other clusters, with each
/// dimension scaled by its sum of squares.
fn agreements(corpus: &Corpus, images: &[ImageId]) -> Vec<f32> {
    let asymmetry = |image: ImageId| corpus.features.of(image, FEATURE);
    let zeros = vec![0.0f32; asymmetry(images[0]).len()];
    let (mut squares, mut total, mut by_cluster) = (zeros.clone(), zeros.clone(), BTreeMap::new());
    for &image in images {
        let cluster = by_cluster.entry(corpus.cluster(image)).or_insert_with(|| zeros.clone());
        for (i, value) in asymmetry(image).iter().enumerate() {
            squares[i] += value * value;
            total[i] += value;
            cluster[i] += value;
        }
    }
    let agreement = |&image: &ImageId| {
        let cluster = &by_cluster[&corpus.cluster(image)];
        let term = |(i, value): (usize, &f32)| {
            value * (total[i] - cluster[i]) / squares[i].max(f32::MIN_POSITIVE)
        };
        asymmetry(image).iter().enumerate().map(term).sum::<f32>()
    };
    images.iter().map(agreement).collect()
}
