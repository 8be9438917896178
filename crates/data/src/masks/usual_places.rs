//! Masks that their paths alone give away, as tools and well-known datasets name them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use crate::vocabulary::{is_partner, lower_name};
use crate::walk::has_extension;

#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    "masks", "mask", "labels", "label", "annotations", "annotation", "gt", "gtfine", "gtcoarse",
    "groundtruth", "ground_truth", "segmentations", "segmentation", "segmentationclass",
    "segmentationobject", "ann_dir", "trimaps",
];
/// These end names such as `PedMasks` and `trainannot`. A bare `mask` would match the class `with_mask`.
const FOLDER_ENDINGS: &[&str] = &["masks", "annot", "annotations", "labels", "_gt"];
/// These mark names such as `scan_mask.png` and `scan_mask_1.png`.
const MARKS: &[&str] = &["_mask", "-mask", "_seg", "_gt", "_label"];
const LOSSLESS: &[&str] = &["png", "tif", "tiff", "bmp", "gif", "pgm"];

/// The stem of the image that a mask of this name would belong to, if the name is marked.
fn unmarked_stem(file: &Path) -> Option<&OsStr> {
    let stem = file.file_stem().filter(|_| has_extension(file, LOSSLESS))?.to_str()?;
    let lower = stem.to_ascii_lowercase();
    MARKS.iter().find_map(|mark| lower.rfind(mark)).map(|end| stem[..end].as_ref())
}

/// For each of the image files, whether it lies where masks usually do.
pub(super) fn are_masks(files: &[&Path]) -> Vec<bool> {
    let parents: HashSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    let folders: BTreeSet<&Path> = parents.iter().flat_map(|folder| folder.ancestors()).collect();
    let mut siblings: HashMap<Option<&Path>, Vec<&Path>> = HashMap::new();
    folders.iter().for_each(|&folder| siblings.entry(folder.parent()).or_default().push(folder));
    let holds_masks = |folder: &&Path| {
        let name = lower_name(folder);
        (FOLDERS.contains(&&*name) || FOLDER_ENDINGS.iter().any(|end| name.ends_with(end)))
            && siblings[&folder.parent()].iter().any(|sibling| is_partner(folder, sibling))
    };
    let mask_folders: HashSet<&Path> = folders.iter().copied().filter(holds_masks).collect();
    let is_plain = |folder: &&Path| {
        let name = lower_name(folder);
        let has_images = |start: &str| {
            siblings[&folder.parent()]
                .iter()
                .any(|sibling| lower_name(sibling) == format!("{start}images"))
        };
        FOLDERS.contains(&&*name) || name.strip_suffix("masks").is_some_and(has_images)
    };
    let plain: HashSet<&Path> = mask_folders.iter().copied().filter(is_plain).collect();
    let marked: HashSet<_> =
        files.iter().filter_map(|file| Some((file.parent(), unmarked_stem(file)?))).collect();
    let partnered: HashSet<_> = (files.iter().filter(|_| !marked.is_empty()))
        .filter_map(|file| marked.get(&(file.parent(), file.file_stem()?)).copied())
        .collect();
    let is_mask = |file: &&Path| {
        // Photos in `face_masks` are a class, so a loose name needs a format that masks come in.
        let is_its_folder = |folder: &Path| {
            mask_folders.contains(folder)
                && (has_extension(file, LOSSLESS) || plain.contains(folder))
        };
        (!mask_folders.is_empty() && file.ancestors().skip(1).any(is_its_folder))
            || unmarked_stem(file).is_some_and(|stem| partnered.contains(&(file.parent(), stem)))
    };
    files.iter().map(is_mask).collect()
}
