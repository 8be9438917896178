//! `fix`, `train` and `datasheet`. Like checks they return data, which the commands write.

pub mod augment;
pub mod balance;
pub mod config;
pub mod datasheet;
pub mod negatives;
pub mod review;
pub mod split;
pub mod training;

use std::collections::HashMap;

use checks::CheckInfo;
use corpus::{Corpus, ImageId};
use data::{Dataset, Detail, Image};
use vision::Variation;

pub const CATALOGUE: [CheckInfo; 7] = [
    split::INFO,
    balance::INFO,
    negatives::INFO,
    augment::INFO,
    review::INFO,
    training::INFO,
    datasheet::INFO,
];

/// A dataset to write.
pub struct FixedDataset {
    pub dataset: Dataset,
    /// For each of its images, the one that it is or is made from.
    pub origins: Vec<ImageId>,
    /// By their place, the images that have to be made.
    pub variations: HashMap<usize, Variation>,
    pub detail: Detail,
    /// Further files, by name.
    pub sheets: Vec<(&'static str, Vec<u8>)>,
}

impl FixedDataset {
    /// Keeps these images of the first dataset.
    fn keeping(corpus: &Corpus, origins: Vec<ImageId>) -> Self {
        let images = origins.iter().map(|&image| corpus.image(image).clone()).collect();
        let dataset = Dataset { images, ..corpus.datasets[0].clone() };
        Self {
            dataset,
            origins,
            variations: HashMap::new(),
            detail: Detail::Everything,
            sheets: Vec::new(),
        }
    }

    fn add(&mut self, origin: ImageId, image: Image) {
        self.origins.push(origin);
        self.dataset.images.push(image);
    }
}

/// Each image's rarest class, which decides where it is needed most; 0 without any.
fn strata(corpus: &Corpus, images: &[ImageId]) -> Vec<usize> {
    let sizes = corpus.by_class(images);
    let rarest =
        |&image: &ImageId| corpus.labels(image).iter().min_by_key(|class| sizes[class].len());
    images.iter().map(|image| rarest(image).map_or(0, |class| class + 1)).collect()
}
