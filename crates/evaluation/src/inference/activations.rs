//! The model's activations on reference images, test images and the field.

use corpus::{Error, Result, SkipReason};
use model::{Inner, Network, Predictor};

use super::dense::Dense;
use super::{Case, ModelUnderTest};

/// With fewer training images, half of the test images are the reference.
const FEWEST_TRAINING_IMAGES: usize = 40;
const MOST_IMAGES: usize = 1000;
const MOST_NEURONS: usize = 2048;

pub struct Activations {
    /// What counts as in distribution: training images, or else test images that `test` lacks.
    pub reference: Vec<Viewed>,
    pub test: Vec<Viewed>,
    pub field: Vec<Viewed>,
    is_of_training: bool,
}

pub struct Viewed {
    pub case: Case,
    /// Empty for a model whose activations cannot be read.
    pub layers: Vec<Vec<f32>>,
}

impl Activations {
    pub fn reference_in_words(&self) -> String {
        words::count(
            self.reference.len(),
            if self.is_of_training { "training image" } else { "other test image" },
        )
    }
}

impl ModelUnderTest {
    pub fn inner(&self) -> Result<Option<Inner<'_>>> {
        self.model
            .network()
            .filter(|own| own.is_inspectable())
            .map(Inner::new)
            .transpose()
            .map_err(Error::from)
    }

    pub fn activations(&self) -> Result<&Activations, SkipReason> {
        self.activations
            .get_or_init(|| Ok(self.record_activations()?))
            .as_ref()
            .map_err(SkipReason::clone)
    }

    /// A detector's or a segmenter's features came with its predictions, unless another device made those.
    fn recall_activations(&self, dense: &Dense) -> Result<Activations> {
        let inner = self.model.network().and_then(Network::feature_network);
        let viewed = |cases: &[Case]| {
            self.map("Reading activations", cases, |case| {
                let features = match &inner {
                    Some(inner) => {
                        let canvas = self.canvas(case.image)?;
                        Some(inner.outputs(&canvas, self.model.preprocessing())?.features)
                    }
                    None => case.scene.as_ref().map(|scene| scene.features.clone()),
                };
                Ok(Viewed { case: case.clone(), layers: Vec::from_iter(features) })
            })
        };
        let has_features = inner.is_some()
            || self
                .test
                .iter()
                .flat_map(|case| &case.scene)
                .any(|scene| !scene.features.is_empty());
        let training = &self.training[..self.training.len().min(self.budget / 3)];
        let is_of_training = has_features && training.len() >= FEWEST_TRAINING_IMAGES;
        let (test, others) = self
            .test
            .split_at(self.test.len() / if has_features && !is_of_training { 2 } else { 1 });
        let reference =
            if is_of_training { viewed(&self.scenes(dense, training)?)? } else { viewed(others)? };
        Ok(Activations {
            reference,
            test: viewed(test)?,
            field: viewed(&self.field)?,
            is_of_training,
        })
    }

    fn record_activations(&self) -> Result<Activations> {
        if let Some(dense) = &self.dense {
            return self.recall_activations(dense);
        }
        let inner = self.inner()?.filter(Inner::has_activations);
        let most = (self.budget / if self.field.is_empty() { 2 } else { 3 }).min(MOST_IMAGES);
        let view = |cases: &[Case]| self.view(inner.as_ref(), &cases[..cases.len().min(most)]);
        let without_logits = |&image| Case {
            image,
            label: self.corpus.main_class(image),
            logits: Vec::new(),
            scene: None,
        };
        let training: Vec<Case> = self.training.iter().map(without_logits).collect();
        let is_of_training = training.len() >= FEWEST_TRAINING_IMAGES;
        let (test, reference) = match inner {
            None => (&self.test[..], &[][..]),
            Some(_) if is_of_training => (&self.test[..], &training[..]),
            Some(_) => self.test.split_at(self.test.len() / 2),
        };
        Ok(Activations {
            reference: view(reference)?,
            test: view(test)?,
            field: view(&self.field)?,
            is_of_training,
        })
    }

    fn view(&self, inner: Option<&Inner>, cases: &[Case]) -> Result<Vec<Viewed>> {
        let Some(inner) = inner else {
            let opaque = |case: &Case| Viewed { case: case.clone(), layers: Vec::new() };
            return Ok(cases.iter().map(opaque).collect());
        };
        let thinned = |layer: &Vec<f32>| {
            layer.iter().copied().step_by(layer.len().div_ceil(MOST_NEURONS).max(1)).collect()
        };
        self.each("Looking inside", cases, |case, canvas| {
            let seen = inner.see(&canvas)?;
            let layers = seen.activations.iter().map(thinned).collect();
            Ok(Viewed { case: Case { logits: seen.logits, ..case.clone() }, layers })
        })
    }
}
