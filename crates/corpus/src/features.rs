//! What can be computed from an image, and the table that holds it for a run.

use std::collections::{BTreeMap, HashMap};

use learn::Matrix;
use vision::Descriptor;

/// Numbers every image that the run's datasets list, and after them the crop of every box.
pub type ImageId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// The file's header as numbers.
    Header,
    Described(Descriptor),
    /// A vector from the backbone, the user's model or the user's file.
    Embedding,
    /// What lies outside the image's boxes.
    Background,
    /// The input of a window detector. The corpus keeps it apart from the table.
    Pyramid,
}

/// Features that a probe sees side by side.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureSet {
    pub name: String,
    pub parts: Vec<Feature>,
}

impl FeatureSet {
    pub fn classic() -> Self {
        Self { name: "classic".into(), parts: Descriptor::CLASSIC.map(Feature::Described).into() }
    }

    pub fn windows() -> Self {
        Self { name: "HOG window".into(), parts: vec![Feature::Pyramid] }
    }

    pub fn embedding(name: &str) -> Self {
        Self { name: name.into(), parts: vec![Feature::Embedding] }
    }
}

/// Holds a feature only for the images that some check asked it for.
#[derive(Default)]
pub struct FeatureTable(BTreeMap<Feature, HashMap<ImageId, Vec<f32>>>);

impl FeatureTable {
    pub fn insert(&mut self, image: ImageId, feature: Feature, values: Vec<f32>) {
        self.0.entry(feature).or_default().insert(image, values);
    }

    pub fn has(&self, features: &[Feature]) -> bool {
        features.iter().all(|feature| self.0.contains_key(feature))
    }

    pub fn get(&self, image: ImageId, feature: Feature) -> Option<&[f32]> {
        self.0.get(&feature)?.get(&image).map(Vec::as_slice)
    }

    pub fn of(&self, image: ImageId, feature: Feature) -> &[f32] {
        self.get(image, feature).expect("a check asks only for the features that it declared")
    }

    /// One row per image.
    pub fn matrix(&self, features: &[Feature], images: &[ImageId]) -> Matrix {
        let parts = |&image: &ImageId| features.iter().map(move |&feature| self.of(image, feature));
        let width = images.first().map_or(0, |image| parts(image).map(<[f32]>::len).sum());
        let mut values = Vec::with_capacity(images.len() * width);
        images.iter().flat_map(parts).for_each(|part| values.extend_from_slice(part));
        Matrix::new(images.len(), width, values)
    }
}
