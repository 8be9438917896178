//! Which images have a named concept: by SigLIP where it saw them, and elsewhere by their features.

use std::collections::{BTreeMap, HashSet};

use concepts::{ConceptId, Known, Spreader};
use stats::{Estimate, wilson};

use super::contrast::{Contrast, View};
use super::sampling::Sample;
use crate::features::ImageId;

/// The features of so many images are held at once.
const BATCH: usize = 1000;

/// They are of whole images or of crops, as their contrast is.
pub struct Labels {
    pub values: BTreeMap<View, bool>,
    /// How often the features' label is SigLIP's, where any label comes from features.
    pub agreement: Option<Estimate>,
}

impl Labels {
    pub(super) fn new(sample: &Sample, contrast: &Contrast, concept: ConceptId) -> Self {
        let corpus = sample.corpus;
        let is_alike = |view: &View| view.is_crop(corpus) == contrast.is_of_crops;
        let seen = sample.scores.iter().filter(|(view, _)| is_alike(view));
        let margins = Vec::from_iter(
            seen.filter_map(|(&view, scores)| Some((view, scores.as_ref()?.margin(concept)))),
        );
        let values = margins.iter().map(|&(view, margin)| (view, margin > 0.0)).collect();
        let mut labels = Self { values, agreement: None };

        let parts = &corpus.settings.features.parts;
        let has_features = |view: &View| {
            view.region().is_none()
                && parts.iter().all(|&part| corpus.features.get(view.image, part).is_some())
        };
        let mut others = Vec::from_iter(corpus.pools.all_images().map(View::of));
        others.retain(|view| {
            is_alike(view) && has_features(view) && !labels.values.contains_key(view)
        });
        others.sort_unstable();
        others.dedup();
        let own = HashSet::<View>::from_iter(contrast.sides[0].iter().map(|&(view, _)| view));
        let known = margins.iter().filter(|(view, _)| has_features(view));
        let (images, known): (Vec<ImageId>, Vec<Known>) = known
            .map(|&(view, margin)| {
                (view.image, Known { margin, is_of_subject: own.contains(&view) })
            })
            .unzip();
        let is_needed = !others.is_empty() && !images.is_empty();
        let spreader =
            is_needed.then(|| Spreader::fit(corpus.features.matrix(parts, &images), &known));
        let Some(spreader) = spreader.flatten() else { return labels };
        for batch in others.chunks(BATCH) {
            let features =
                corpus.features.matrix(parts, &Vec::from_iter(batch.iter().map(|view| view.image)));
            labels.values.extend(batch.iter().copied().zip(spreader.labels(features)));
        }
        let trials = corpus.effective_size(images);
        Self {
            agreement: Some(wilson(spreader.agreement, trials, corpus.settings.confidence)),
            ..labels
        }
    }

    pub fn of(&self, image: ImageId) -> Option<bool> {
        self.values.get(&View::of(image)).copied()
    }
}
