//! The images that `fix augment` made, which may differ too much from their originals to be seen as copies.

use std::collections::HashMap;

use crate::features::ImageId;
use crate::images::Corpus;

/// This stands between the original's stem and one letter.
pub const VARIANT: &str = "-variant-";

/// Pairs each variant with its original: the image of that stem in its folder, or else the only one.
pub(super) fn pairs(
    corpus: &Corpus,
    images: impl Iterator<Item = ImageId> + Clone,
) -> Vec<[ImageId; 2]> {
    let stem = |image: ImageId| {
        corpus.image(image).path.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
    };
    let original = |image| {
        Some((image, stem(image).rsplit_once(VARIANT).filter(|(_, suffix)| suffix.len() == 1)?.0))
    };
    let variants: Vec<(ImageId, &str)> = images.clone().filter_map(original).collect();
    let mut named: HashMap<&str, Vec<ImageId>> =
        variants.iter().map(|&(_, name)| (name, Vec::new())).collect();
    images.for_each(|image| {
        named.get_mut(stem(image)).into_iter().for_each(|variants| variants.push(image))
    });
    let pair = |&(variant, name): &(ImageId, &str)| {
        let folder = |image: ImageId| (corpus.dataset_of(image), corpus.image(image).path.parent());
        let all = &named[name];
        Some([
            variant,
            *all.iter()
                .find(|&&other| folder(other) == folder(variant))
                .or(all.first().filter(|_| all.len() == 1))?,
        ])
    };
    variants.iter().filter_map(pair).collect()
}
