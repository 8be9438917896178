//! Finds a segmenter's predicted masks, and the image that each is for.

use std::path::{Path, PathBuf};

use super::class_files::parts;
use super::pairing::pair_folder;
use crate::walk::{Listing, has_extension};
use crate::{Dataset, Image, Result, UnreadKind, files};

/// Whether it is a folder of images alone, as a segmenter's predictions are. JPEG files beside
/// text files are a detector's pictures of its boxes.
pub fn is_folder_of_masks(path: &Path) -> bool {
    let holds_masks = |listing: Listing| {
        let texts = listing.others.iter().filter(|file| has_extension(file, &["txt"])).count();
        let is_lossless = |file: &PathBuf| !has_extension(file, &["jpg", "jpeg"]);
        listing.images.len() > 2 * texts && (texts == 0 || listing.images.iter().any(is_lossless))
    };
    files::is_dir(path) && Listing::of(path).is_ok_and(holds_masks)
}

/// For each image, the files in `folder` that are named after it, and the number of other files there.
/// The dataset loses any of those files that it took for its own.
pub fn predicted(dataset: &mut Dataset, folder: &Path) -> Result<(Vec<Vec<PathBuf>>, usize)> {
    let real = |path: &Path| files::real(path).unwrap_or_default();
    if let Ok(within) = real(folder).strip_prefix(real(&dataset.root)) {
        dataset.images.retain(|image| !image.path.starts_with(within));
        dataset.unread.retain(|file| !file.path.starts_with(within));
        for image in &mut dataset.images {
            image.masks.retain(|mask| !mask.starts_with(within));
        }
    }
    let mut bare = dataset.bare_images(0..dataset.images.len());
    pair_folder(&mut bare, folder)?;
    let of_image = |image: &Image| parts(image).map(|mask| bare.root.join(mask)).collect();
    let strays = bare.unread.iter().filter(|file| file.kind == UnreadKind::Mask).count();
    Ok((bare.images.iter().map(of_image).collect(), strays))
}
