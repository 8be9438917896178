//! What a scan is to make from each image, given what the checks need.

use std::collections::{BTreeMap, BTreeSet};

use crate::features::{Feature, ImageId};
use crate::images::{Corpus, Need};
use crate::scan::{Extractor, Job, Request};

/// The features wanted for each image or crop that any are wanted for.
pub(super) type Wanted = BTreeMap<ImageId, BTreeSet<Feature>>;

pub(super) fn wanted(corpus: &Corpus, needs: &[Need]) -> Wanted {
    let mut wanted = Wanted::new();
    for Need { pool, features } in needs.iter().filter(|need| !need.features.is_empty()) {
        for &image in corpus.pools.get(*pool).iter().flatten() {
            wanted.entry(image).or_default().extend(features);
        }
    }
    wanted
}

pub(super) struct ExtractionPlan<'a> {
    corpus: &'a Corpus,
    wanted: Wanted,
    /// By whole image: it gets a fingerprint.
    is_clustered: Vec<bool>,
    has_embedder: bool,
}

impl<'a> ExtractionPlan<'a> {
    pub(super) fn new(
        corpus: &'a Corpus,
        needs: &[Need],
        wanted: Wanted,
        has_embedder: bool,
    ) -> Self {
        let mut is_clustered = vec![false; corpus.relations.clusters.len()];
        // Clusters are sought in every pool, so that they do not depend on the checks chosen.
        corpus
            .pools
            .all_images()
            .filter(|_| !needs.is_empty())
            .for_each(|image| is_clustered[corpus.whole(image)] = true);
        Self { corpus, wanted, is_clustered, has_embedder }
    }

    pub(super) fn clustered(&self) -> usize {
        self.is_clustered.iter().filter(|&&is_clustered| is_clustered).count()
    }

    /// All whole images, in the order in which they are stored.
    pub(super) fn images(&self) -> Vec<ImageId> {
        let mut images = self.corpus.members.concat();
        images.sort_by_key(|&image| (self.corpus.dataset_of(image), self.corpus.image(image).slot));
        images
    }

    /// Lists the features wanted of a whole image and its crops.
    pub(super) fn features(&self, whole: ImageId) -> impl Iterator<Item = (ImageId, Feature)> {
        let wanted =
            self.wanted.range(whole..=whole).chain(self.wanted.range(self.corpus.crops(whole)));
        wanted.flat_map(|(&image, features)| features.iter().map(move |&feature| (image, feature)))
    }

    pub(super) fn extractor(&self, feature: Feature) -> Option<Extractor> {
        match feature {
            Feature::Described(descriptor) => Some(Extractor::Descriptor(descriptor)),
            Feature::Embedding => self.has_embedder.then_some(Extractor::Embedding),
            Feature::Background => Some(Extractor::Background),
            Feature::Pyramid => Some(Extractor::Pyramid),
            Feature::Header => None,
        }
    }

    /// The job asks for the image's `features` in their order, and then for any fingerprint.
    pub(super) fn job(&self, whole: ImageId) -> Job {
        let features = self.features(whole).filter_map(|(image, feature)| {
            Some(Request::of(self.corpus, image, self.extractor(feature)?))
        });
        let fingerprint = self.is_clustered[whole]
            .then(|| Request::of(self.corpus, whole, Extractor::Fingerprint));
        Job { blob: self.corpus.blob(whole), wanted: features.chain(fingerprint).collect() }
    }
}
