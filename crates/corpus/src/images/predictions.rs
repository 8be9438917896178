//! What the user's own model says of a dataset's images.

use std::collections::BTreeMap;

use crate::features::ImageId;

pub type ModelPredictions = BTreeMap<ImageId, Prediction>;

pub struct Prediction {
    pub is_right: bool,
    /// Unknown where the table says only whether it was right, or names a class that no image has.
    pub class: Option<usize>,
    /// The probability of each class of the dataset. The list is empty where the table has no scores.
    pub probabilities: Vec<f32>,
}
