//! The model's activations on reference images, test images and the field.

use corpus::{ImageId, Result, SkipReason};
use model::{Inner, Network};

use super::{Case, ModelUnderTest};

/// With fewer training images, half of the test images are the reference.
const FEWEST_TRAINING_IMAGES: usize = 40;

pub struct Activations {
    /// What counts as in distribution: training images, or else test images that `test` lacks.
    pub reference: Vec<Viewed>,
    pub test: Vec<Viewed>,
    pub field: Vec<Viewed>,
    is_of_training: bool,
}

pub struct Viewed {
    pub case: Case,
    /// It is empty for a model whose activations cannot be read.
    pub layers: Vec<Vec<f32>>,
}

impl Activations {
    /// Lets `view` read the layers of each sample. It makes `cases` of up to `most` training images.
    pub(super) fn record(
        under_test: &ModelUnderTest,
        has_layers: bool,
        most: usize,
        cases: impl Fn(&[ImageId]) -> Result<Vec<Case>>,
        view: impl Fn(&[Case]) -> Result<Vec<Viewed>>,
    ) -> Result<Self> {
        let ModelUnderTest { training, test, field, .. } = under_test;
        let training = &training[..training.len().min(most)];
        let is_of_training = training.len() >= FEWEST_TRAINING_IMAGES;
        let (test, others) =
            test.split_at(test.len() / if has_layers && !is_of_training { 2 } else { 1 });
        let reference = if has_layers && is_of_training { &cases(training)? } else { others };
        Ok(Self {
            reference: view(reference)?,
            test: view(test)?,
            field: view(field)?,
            is_of_training,
        })
    }

    pub fn reference_in_words(&self) -> String {
        words::count(
            self.reference.len(),
            if self.is_of_training { "training image" } else { "other test image" },
        )
    }
}

impl ModelUnderTest {
    /// Returns the model's graph, if the built-in runtime can load it.
    pub fn graph(&self) -> Option<&Network> {
        self.model.network().filter(|network| network.is_inspectable())
    }

    pub fn inner(&self) -> Result<Option<Inner<'_>>> {
        Ok(self.graph().map(Inner::new).transpose()?)
    }

    pub fn activations(&self) -> Result<&Activations, SkipReason> {
        let record = || Ok(self.kind.focus().activations(self)?);
        self.activations.get_or_init(record).as_ref().map_err(SkipReason::clone)
    }
}
