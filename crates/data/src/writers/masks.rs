//! Where each mask lies in a written dataset: in a folder that mirrors its image's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::masks::pairs_with;
use crate::{Format, Image};

/// Returns a place for each of the image's masks. They keep their names unless the image has
/// changed its own.
pub(super) fn places(format: Format, image: &Image, place: &Path) -> Vec<PathBuf> {
    let (stem, mut taken) = (place.file_stem().unwrap_or_default().display(), HashSet::new());
    let place_of = |(number, mask): (usize, &PathBuf)| {
        let old_folder = mask.parent().and_then(Path::file_name).unwrap_or_default();
        let is_voc =
            format == Format::Voc && old_folder.to_string_lossy().starts_with("Segmentation");
        let folder = if is_voc { old_folder.into() } else { folder_beside(place) };
        // Where each file shows one class, its folder names that.
        let class = image.regions.as_ref().and_then(|regions| regions.file_classes.get(number));
        let folder = class.map_or(folder.clone(), |class| folder.join(class));
        let same = folder.join(mask.file_name().unwrap_or_default());
        if pairs_with(mask, place) && taken.insert(same.clone()) {
            same
        } else if class.is_some() {
            folder.join(format!("{stem}_mask{number}.png"))
        } else if number == 0 || is_voc {
            folder.join(format!("{stem}.png"))
        } else {
            // The old names tell a second view from a second object.
            let old = mask.file_stem().unwrap_or_default().display();
            folder.join(format!("{stem}_mask{number}_{}_{old}.png", old_folder.display()))
        }
    };
    image.masks.iter().enumerate().map(place_of).collect()
}

fn folder_beside(image: &Path) -> PathBuf {
    let mut folders: Vec<_> = image.parent().into_iter().flatten().map(ToOwned::to_owned).collect();
    match folders.iter().position(|name| name == "images" || name == "JPEGImages") {
        Some(place) => folders[place] = "masks".into(),
        None if folders.is_empty() => folders.push("masks".into()),
        None => folders[0].push("_masks"),
    }
    folders.into_iter().collect()
}
