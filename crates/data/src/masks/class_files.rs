//! The classes that the folders or the names of masks give, where each file shows one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::pairing::is_companion;
use crate::{Image, Split};

/// Returns the files that together make up an image's mask, without other views of the first.
pub fn parts(image: &Image) -> impl Iterator<Item = &PathBuf> {
    let numbered = image.masks.iter().enumerate();
    numbered.filter(|(place, mask)| *place == 0 || !is_companion(mask)).map(|(_, mask)| mask)
}

/// The part of a mask's path that names its class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClassFiles {
    /// The folder so many levels above the file.
    Folder(usize),
    /// The words of its name that the image's name lacks. Numbers there count objects.
    Ending,
}

impl ClassFiles {
    const ALL: [Self; 4] = [Self::Folder(1), Self::Folder(2), Self::Folder(3), Self::Ending];
    /// These say what a file is, and not what it shows.
    const FILLERS: [&str; 9] =
        ["mask", "masks", "seg", "segmentation", "label", "gt", "attribute", "png", "jpg"];

    /// Finds the part in which the masks of one image differ. Names that hardly recur are ids.
    pub fn find(images: &[Image]) -> Option<Self> {
        Self::ALL.into_iter().find(|part| {
            let of_images = Vec::from_iter(images.iter().map(|image| part.names(image)));
            let differ = |names: &Vec<String>| names.iter().any(|name| *name != names[0]);
            let all = || of_images.iter().flatten();
            of_images.iter().any(differ)
                && 2 * BTreeSet::from_iter(all()).len() <= all().count()
                && all().all(|name| {
                    !name.is_empty()
                        && Split::recognise(name).is_none_or(|split| split == Split::Train)
                })
        })
    }

    /// Returns the class of each of the image's [`parts`].
    pub fn names(self, image: &Image) -> Vec<String> {
        parts(image).map(|mask| self.name(&image.path, mask)).collect()
    }

    /// Returns every class name that a mask's path may hold, the likeliest first.
    pub fn possible_names(image: &Path, mask: &Path) -> [String; 4] {
        Self::ALL.map(|part| part.name(image, mask))
    }

    fn name(self, image: &Path, mask: &Path) -> String {
        let words = |file: &Path| {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            Vec::from_iter(stem.split(|sign: char| !sign.is_alphanumeric()).map(String::from))
        };
        match self {
            Self::Folder(levels) => {
                let folder = mask.ancestors().nth(levels).and_then(Path::file_name);
                folder.unwrap_or_default().to_string_lossy().into()
            }
            Self::Ending => {
                let of_image = words(image);
                let mut added = words(mask);
                added.retain(|word| !of_image.contains(word));
                let is_name = |word: &&str| {
                    !word.is_empty() && !Self::FILLERS.contains(&&*word.to_lowercase())
                };
                let bare = added.iter().map(|word| word.trim_end_matches(char::is_numeric));
                Vec::from_iter(bare.filter(is_name)).join(" ")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(masks: &[&str]) -> Option<Vec<String>> {
        let image = |stem: &str| Image {
            path: format!("images/{stem}.jpg").into(),
            masks: masks.iter().map(|mask| mask.replace('*', stem).into()).collect(),
            ..Image::default()
        };
        let images = ["eye_a", "eye_b", "eye_c"].map(image);
        Some(ClassFiles::find(&images)?.names(&images[0]))
    }

    #[test]
    fn folders_and_endings_name_classes_and_numbers_count_objects() {
        for masks in [
            ["masks/disc/*.png", "masks/cup/*.png"],
            ["disc/train/*_OD.tif", "cup/train/*_OC.tif"],
            ["masks/*_disc_mask.png", "masks/*_mask_cup2.png"],
        ] {
            assert_eq!(classes(&masks).unwrap(), ["disc", "cup"]);
        }
        assert_eq!(classes(&["*_mask.png", "*_mask_1.png"]), None);
        assert_eq!(classes(&["*_cell1.png", "*_cell2.png"]), None);
    }
}
