//! What can be computed from an image, and the table that holds it for a run.

use std::collections::BTreeMap;

use foldhash::HashMap;
use learn::Matrix;
use rayon::prelude::*;
use vision::Descriptor;

/// Fewer are copied sooner than another thread wakes.
const VALUES_A_THREAD: usize = 1 << 19;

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
        let mut values = vec![0.0; images.len() * width];
        let rows = values.par_chunks_mut(width.max(1)).zip(images);
        rows.with_min_len(VALUES_A_THREAD / width.max(1)).for_each(|(mut row, image)| {
            for part in parts(image) {
                row.split_off_mut(..part.len())
                    .expect("rows have one length")
                    .copy_from_slice(part);
            }
        });
        Matrix::new(images.len(), width, values)
    }
}
