//! The remedies. Like checks they return data, and `commands` writes it.

pub(crate) mod augment;
pub(crate) mod balance;
pub(crate) mod negatives;
pub(crate) mod split;
pub(crate) mod training;

use std::collections::HashMap;

use data::{Dataset, Detail, Image};
use vision::Variation;

use crate::checks::Entry;
use crate::study::{ImageId, Study};

pub(crate) const ENTRIES: [Entry; 5] =
    [split::ENTRY, balance::ENTRY, negatives::ENTRY, augment::ENTRY, training::ENTRY];

/// A dataset to write.
pub(crate) struct Mended {
    pub(crate) dataset: Dataset,
    /// For each of its images, the one that it is or is made from.
    pub(crate) origins: Vec<ImageId>,
    /// By their place, the images that have to be made.
    pub(crate) variations: HashMap<usize, Variation>,
    pub(crate) detail: Detail,
    /// Further files, by name.
    pub(crate) sheets: Vec<(&'static str, Vec<u8>)>,
}

impl Mended {
    /// Of these images of the first dataset.
    fn keeping(study: &Study, origins: Vec<ImageId>) -> Self {
        let images = origins.iter().map(|&image| study.image(image).clone()).collect();
        let dataset = Dataset { images, ..study.datasets[0].clone() };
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
fn strata(study: &Study, images: &[ImageId]) -> Vec<usize> {
    let sizes = study.by_class(images);
    let rarest =
        |&image: &ImageId| study.labels(image).iter().min_by_key(|class| sizes[class].len());
    images.iter().map(|image| rarest(image).map_or(0, |class| class + 1)).collect()
}
