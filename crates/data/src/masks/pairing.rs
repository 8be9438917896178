//! Gives each image the mask files that are named after it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::kinds;
use super::stated::{FieldIndex, Stated};
use crate::vocabulary::numbers_in;
use crate::walk::{IMAGE_EXTENSIONS, has_extension, stem};
use crate::{Dataset, Error, Image, Result, Split, UnreadKind, files, text};

const COLUMNS: [&str; 5] = ["mask", "mask_path", "mask_file", "masks", "segmentation"];
const IMAGE_MARKS: [&str; 10] = [
    "_leftimg8bit",
    "_sat",
    "_image",
    "_img",
    "_training",
    "_test",
    "_rgb",
    "_input",
    "_raw",
    "_orig",
];
const PREFIXES: [&str; 7] = ["image", "img", "mask", "label", "seg", "gt", "annotation"];
/// Another view of the same annotation, as Cityscapes, VOC and ADE20K give beside their class ids.
const COMPANION_MARKS: [&str; 6] =
    ["color", "instance", "segmentationobject", "trainids", "_parts", "panoptic"];

/// It is carried along with its image, and read only where there is no other mask.
pub fn is_companion(mask: &Path) -> bool {
    let mut names = mask.iter().rev().take(2).map(|name| name.to_string_lossy().to_lowercase());
    names.any(|name| COMPANION_MARKS.iter().any(|mark| name.contains(mark)))
}

/// Returns the stem without an extension that a mask's name repeats, as in `a.jpg.png`.
pub(super) fn lower_stem(file: &Path) -> String {
    let stem = stem(file).and_then(|outer| stem(outer.as_ref())).unwrap_or_default();
    stem.to_string_lossy().to_lowercase()
}

fn without_prefix(stem: &str) -> &str {
    let rest = PREFIXES.iter().find_map(|prefix| stem.strip_prefix(prefix));
    rest.map_or(stem, |rest| rest.trim_start_matches(['_', '-']))
}

/// What a mask may call this image, the likeliest first.
fn image_keys(image: &Path) -> [String; 3] {
    let stem = lower_stem(image);
    let bare = IMAGE_MARKS.iter().find_map(|mark| stem.strip_suffix(mark)).unwrap_or(&stem);
    [stem.clone(), bare.into(), without_prefix(bare).into()]
}

/// The mask's stem, then that without one more word at its end, as `_mask_1` or `_gtFine_color`.
pub(super) fn mask_keys(mask: &Path) -> Vec<String> {
    let stem = lower_stem(mask);
    let is_word = |&end: &usize| {
        let word = stem[end + 1..].split(['_', '-', '.']).next();
        word.is_some_and(|word| word.contains(char::is_alphabetic))
    };
    let ends = stem.rmatch_indices(['_', '-', '.']).map(|(end, _)| end).filter(is_word);
    let starts: Vec<&str> = [stem.len()].into_iter().chain(ends).map(|end| &stem[..end]).collect();
    let bare = starts.iter().map(|start| without_prefix(start));
    starts.iter().copied().chain(bare).filter(|key| !key.is_empty()).map(Into::into).collect()
}

pub(crate) fn pairs_with(mask: &Path, image: &Path) -> bool {
    mask_keys(mask).iter().any(|key| image_keys(image).contains(key))
}

/// How many of the image's folders the mask's path repeats, as `trainannot` does `train`.
fn shared_folders(image: &Path, mask: &Path) -> usize {
    let folders = |file: &Path| -> Vec<String> {
        file.iter().rev().skip(1).map(|name| name.to_string_lossy().to_lowercase()).collect()
    };
    let of_mask = folders(mask);
    let repeats = |folder: &String, other: &String| {
        let rest = other.strip_prefix(folder);
        rest.is_some_and(|rest| !rest.starts_with(|sign: char| sign.is_ascii_digit()))
            || Split::recognise(folder).is_some_and(|split| Split::recognise(other) == Some(split))
    };
    folders(image).iter().filter(|name| of_mask.iter().any(|other| repeats(name, other))).count()
}

/// Finds a mask's images by its name, or else by its folder.
#[derive(Default)]
struct NameIndex<'a> {
    by_key: [HashMap<String, Vec<usize>>; 3],
    /// The images under each folder, as far as two.
    by_folder: HashMap<&'a Path, Vec<usize>>,
    /// The images by their own folder and the numbers in their stems.
    by_numbers: HashMap<&'a Path, HashMap<String, Vec<usize>>>,
}

impl<'a> NameIndex<'a> {
    fn new(images: &'a [Image]) -> Self {
        let mut index = Self::default();
        for (place, image) in images.iter().enumerate() {
            for (keyed, key) in index.by_key.iter_mut().zip(image_keys(&image.path)) {
                keyed.entry(key).or_default().push(place);
            }
            let neighbours = index.by_numbers.entry(image.path.parent().unwrap_or(&image.path));
            neighbours
                .or_default()
                .entry(numbers_in(&lower_stem(&image.path)))
                .or_default()
                .push(place);
            for folder in image.path.ancestors().skip(1) {
                let held = index.by_folder.entry(folder).or_default();
                held.extend((held.len() < 2).then_some(place));
            }
        }
        index
    }

    fn images_of(&self, mask: &Path) -> Option<&Vec<usize>> {
        let named = |key: &String| self.by_key.iter().find_map(|index| index.get(key));
        let of_its_folder = || {
            let folders = mask.ancestors().skip(1).take(3).filter(|at| at.file_name().is_some());
            let held = folders.filter_map(|folder| self.by_folder.get(folder)).next();
            held.filter(|images| images.len() == 1)
        };
        // As in `masks/IMAGE/0.png`.
        let named_by_folder = || {
            let folder = mask.parent().filter(|folder| !self.by_folder.contains_key(folder))?;
            self.by_key[0].get(&lower_stem(folder))
        };
        let by_name = || mask_keys(mask).iter().find_map(named);
        let beside_it = || self.by_numbers.get(mask.parent()?)?.get(&numbers_in(&lower_stem(mask)));
        of_its_folder().or_else(named_by_folder).or_else(by_name).or_else(beside_it)
    }
}

/// Gives the images the masks among the unread files. Those that fit no image stay unread.
fn pair_unread(dataset: &mut Dataset, stated: Option<&Stated>) {
    let by_fields = match stated {
        Some(Stated::Pattern(pattern)) => FieldIndex::new(pattern, dataset),
        _ => None,
    };
    let (images, by_name, mut pairs) =
        (&dataset.images, NameIndex::new(&dataset.images), Vec::new());
    dataset.unread.retain(|file| {
        let named = match &by_fields {
            _ if file.kind != UnreadKind::Mask => None,
            Some(index) => index.images_of(&file.path),
            None => by_name.images_of(&file.path),
        };
        let Some(named) = named else { return true };
        let fit = |&place: &usize| {
            let (image, mask) = (&images[place].path, &file.path);
            (shared_folders(image, mask), image.iter().count() == mask.iter().count())
        };
        let best = named.iter().map(fit).max();
        let owners: Vec<usize> =
            named.iter().copied().filter(|place| Some(fit(place)) == best).collect();
        // One file may be listed in two splits.
        let is_clear = owners.iter().all(|&owner| images[owner].path == images[owners[0]].path);
        pairs.extend(
            owners.into_iter().filter(|_| is_clear).map(|owner| (owner, file.path.clone())),
        );
        !is_clear
    });
    pairs.into_iter().for_each(|(owner, mask)| dataset.images[owner].masks.push(mask));
    dataset.images.iter_mut().for_each(|image| image.masks.sort_by_key(|mask| is_companion(mask)));
}

/// Takes the masks that were set apart, unless a manifest has a column for them and the user has
/// not said where the `masks` are.
pub(crate) fn pair(dataset: &mut Dataset, masks: Option<&Path>) -> Result<()> {
    let stated = Stated::of(masks)?;
    if (stated.is_none() && take_column(dataset)) || matches!(stated, Some(Stated::Nothing)) {
        return Ok(());
    }
    if dataset.unread.iter().any(|file| file.kind == UnreadKind::Mask) {
        pair_unread(dataset, stated.as_ref());
    }
    if dataset.images.iter().all(|image| image.masks.is_empty()) {
        let advice = "holds no mask that is named like an image; name each after its image, or give \
                      a pattern, such as --masks 'masks/{stem}_gt.png'";
        return masks.map_or(Ok(()), |masks| Err(Error::new(masks, advice)));
    }
    if stated.is_none() {
        kinds::choose_one_kind(dataset);
    }
    kinds::forget_place_folders(dataset);
    kinds::excuse_faultless(dataset);
    Ok(())
}

/// Gives images without masks the files of a `folder` as such.
pub(crate) fn pair_folder(dataset: &mut Dataset, folder: &Path) -> Result<()> {
    dataset.unread.retain(|file| file.kind != UnreadKind::Mask);
    let masks = Stated::Folder(folder).files(dataset, &[])?;
    dataset.leave_unread(UnreadKind::Mask, masks);
    pair(dataset, Some(folder))
}

fn take_column(dataset: &mut Dataset) -> bool {
    let files = |cell: &str| -> Vec<PathBuf> {
        cell.split(';').filter(|path| !text::is_missing(path)).map(text::portable_path).collect()
    };
    let names_files = |&column: &usize| {
        let mut all = dataset.images.iter().flat_map(|image| files(&image.attributes[column]));
        all.any(|file| {
            has_extension(&file, IMAGE_EXTENSIONS) && files::is_file(&dataset.root.join(file))
        })
    };
    let mut columns = COLUMNS.iter().filter_map(|name| dataset.attribute(name));
    let Some(column) = columns.find(names_files) else { return false };
    dataset.attribute_names.remove(column);
    for image in &mut dataset.images {
        image.masks = files(&image.attributes.remove(column));
    }
    let others = dataset.unread.extract_if(.., |file| file.kind == UnreadKind::Mask);
    let others = others.map(|file| file.path).collect();
    dataset.claim_all(others, crate::Role::Ignored("masks that it does not list"));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_pair_by_the_usual_names() {
        for (mask, image) in [
            ("a.png", "A.jpg"),
            ("a.jpg.png", "a.jpg"),
            ("benign (1)_mask_1.png", "benign (1).png"),
            ("ulm_0_19_gtFine_labelIds.png", "ulm_0_19_leftImg8bit.png"),
            ("0001TP_6690_L.png", "0001TP_6690.png"),
            ("mask_07.png", "img_07.jpg"),
            ("21_manual1.gif", "21_training.tif"),
        ] {
            assert!(pairs_with(mask.as_ref(), image.as_ref()), "{mask}");
        }
        assert!(!pairs_with("a_2.png".as_ref(), "a.jpg".as_ref()));
    }
}
