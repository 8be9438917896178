//! All that differs between a classifier, a detector and a segmenter. The checks know none of them.

mod classifier;
mod dense;
mod detector;
mod renumbering;
mod segmenter;

use std::path::PathBuf;

use corpus::{Corpus, ImageId, Result};
use model::Preprocessing;
use stats::Estimate;
use vision::{Canvas, Framing, Stress};

use super::agreement::{Compared, Given};
use super::{Activations, Case, ModelUnderTest};
use crate::listing::Estimates;

pub use classifier::COLUMNS;
pub(super) use classifier::Classifier;
pub(super) use dense::{Dense, Target};
pub(super) use detector::{Detected, Detector};
pub(super) use renumbering::Renumbering;
pub(super) use segmenter::{Confusion, PredictedMask, Segmenter};

/// A kind of model makes its predictions, and scores, writes and compares them.
pub(super) trait Kind: Sync {
    fn focus(&self) -> &dyn Focus;

    /// Whether the image has a truth for a model with these `classes`.
    fn can_score(&self, corpus: &Corpus, classes: &[Option<usize>], image: ImageId) -> bool;

    /// Runs the model on images of one dataset, as they are.
    fn predict(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Vec<Case>>;

    /// Returns `None` where the scored images have no object.
    fn scores(&self, under_test: &ModelUnderTest) -> Result<Option<Scores>>;

    fn answers(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Answers>;

    fn compare(&self, under_test: &ModelUnderTest, given: &Given) -> Result<Compared>;
}

/// The one decision in each image that the checks study: the image's class, or its main object.
pub(super) trait Focus {
    fn profile(&self) -> Profile;

    /// Returns how an image of this size reaches the model.
    fn framing(&self, usual: Framing, _size: [u32; 2]) -> Framing {
        usual
    }

    /// Runs the model on any picture, and reads its scores for the image or at the `target`.
    fn logits(
        &self,
        under_test: &ModelUnderTest,
        target: Option<&Target>,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>>;

    /// Whether the logits of outputs with these `classes` give the `label`.
    fn is_hit(&self, classes: &[Option<usize>], label: usize, logits: &[f32]) -> bool;

    /// Returns the output that the model gives for the image as a whole, if it gives one.
    fn answer(&self, _case: &Case) -> Option<usize> {
        None
    }

    fn activations(&self, under_test: &ModelUnderTest) -> Result<Activations>;
}

/// What the checks can ask of a model.
#[derive(Clone, Copy)]
pub struct Profile {
    /// Its decision is about one place in the image, which a check declares that it needs or cannot use.
    pub locates: bool,
    /// What a hit is called, such as "right answer".
    pub success: &'static str,
    /// The stresses under which its decision should hold. They are the first of `Stress::ALL`.
    pub stresses: &'static [Stress],
    pub uncertainties: &'static [Uncertainty],
}

/// A score from the model's outputs that is higher for an image that it is less sure of.
pub struct Uncertainty {
    pub name: &'static str,
    pub of: fn(&Case) -> Option<f32>,
}

/// How well the model does on the images that it was scored on.
pub struct Scores {
    /// It is a classifier's accuracy, or else the share of the main objects that are found.
    pub hit_rate: Estimate,
    pub metrics: Estimates,
    pub summary: String,
}

/// The model's answers in a form that `trust` reads.
pub enum Answers {
    /// The header comes first, and each row has its image's label.
    Table(Vec<Vec<String>>),
    File(Vec<u8>),
    Folder(Vec<(PathBuf, Vec<u8>)>),
}
