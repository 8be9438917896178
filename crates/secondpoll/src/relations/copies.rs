//! Finds near-identical images through an index, so that the work grows with their number alone.

use learn::Forest;
use rayon::prelude::*;
use vision::Fingerprint;

use crate::study::{ImageId, Study};

/// Each image is compared with this many of the most alike. Larger sets of copies join up in chains.
const CANDIDATES: usize = 6;

/// Each pair is an image and a copy or crop of it.
pub(super) fn pairs(study: &Study, images: &[ImageId]) -> Vec<[ImageId; 2]> {
    let prints = images.par_iter().map(|&image| (image, &study.fingerprints[&image]));
    let prints: Vec<(ImageId, &Fingerprint)> =
        prints.filter(|(_, print)| !print.is_blank()).collect();
    let keys: Vec<_> = prints.par_iter().map(|(_, print)| print.key()).collect();
    let index = Forest::new(&keys);
    let copies_of = |&(image, print): &(ImageId, &Fingerprint)| {
        let signatures = print.signatures();
        let candidates =
            index.search(&signatures.keys(), CANDIDATES + 1).into_iter().map(|place| prints[place]);
        let copies = candidates.filter(|&(other, other_print)| {
            other != image && print.contains(&signatures, other_print)
        });
        copies.map(|(other, _)| [image, other]).collect::<Vec<_>>()
    };
    prints.par_iter().flat_map_iter(copies_of).collect()
}
