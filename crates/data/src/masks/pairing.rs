//! Gives each image the mask files that are named after it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use words::count;

use crate::walk::{IMAGE_EXTENSIONS, Listing, has_extension, stem};
use crate::{Dataset, Error, Format, Result, Split, UnreadKind, text};

const COLUMNS: [&str; 5] = ["mask", "mask_path", "mask_file", "masks", "segmentation"];
const IMAGE_MARKS: [&str; 5] = ["_leftimg8bit", "_sat", "_image", "_img", "_training"];
const PREFIXES: [&str; 7] = ["image", "img", "mask", "label", "seg", "gt", "annotation"];
/// Another view of the same annotation, as Cityscapes, VOC and ADE20K give beside their class ids.
const COMPANION_MARKS: [&str; 6] =
    ["color", "instance", "segmentationobject", "trainids", "_parts", "panoptic"];

/// It is carried along with its image, and read only where there is no other mask.
pub fn is_companion(mask: &Path) -> bool {
    let mut names = mask.iter().rev().take(2).map(|name| name.to_string_lossy().to_lowercase());
    names.any(|name| COMPANION_MARKS.iter().any(|mark| name.contains(mark)))
}

/// Without an extension that a mask's name repeats, as in `a.jpg.png`.
fn lower_stem(file: &Path) -> String {
    let stem = stem(file).and_then(|own| stem(own.as_ref())).unwrap_or_default();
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
fn mask_keys(mask: &Path) -> Vec<String> {
    let stem = lower_stem(mask);
    let is_word = |&end: &usize| stem[end + 1..].starts_with(char::is_alphabetic);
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
    let repeats = |own: &String, other: &String| {
        let rest = other.strip_prefix(own);
        rest.is_some_and(|rest| !rest.starts_with(|sign: char| sign.is_ascii_digit()))
            || Split::recognise(own).is_some_and(|split| Split::recognise(other) == Some(split))
    };
    folders(image).iter().filter(|own| of_mask.iter().any(|other| repeats(own, other))).count()
}

/// Takes the masks from `folder`, or else from a manifest's column, or else from among the unread
/// files. Those that fit no image stay unread.
pub(crate) fn pair(dataset: &mut Dataset, folder: Option<&Path>) -> Result<()> {
    match folder {
        Some(folder) => take_folder(dataset, folder)?,
        None if take_column(dataset) => return Ok(()),
        None => {}
    }
    if dataset.unread.iter().all(|file| file.kind != UnreadKind::Mask) {
        return Ok(());
    }
    let mut by_key: [HashMap<String, Vec<usize>>; 3] = Default::default();
    for (place, image) in dataset.images.iter().enumerate() {
        for (index, key) in by_key.iter_mut().zip(image_keys(&image.path)) {
            index.entry(key).or_default().push(place);
        }
    }
    let images = &mut dataset.images;
    dataset.unread.retain(|file| {
        let keys = if file.kind == UnreadKind::Mask { mask_keys(&file.path) } else { Vec::new() };
        let named = keys.iter().find_map(|key| by_key.iter().find_map(|index| index.get(key)));
        let Some(named) = named else { return true };
        let fit = |&place: &usize| shared_folders(&images[place].path, &file.path);
        let best = named.iter().map(fit).max();
        let owners: Vec<usize> =
            named.iter().copied().filter(|own| Some(fit(own)) == best).collect();
        // One file may be listed in two splits.
        let is_clear = owners.iter().all(|&own| images[own].path == images[owners[0]].path);
        owners
            .iter()
            .filter(|_| is_clear)
            .for_each(|&own| images[own].masks.push(file.path.clone()));
        !is_clear
    });
    images.iter_mut().for_each(|image| image.masks.sort_by_key(|mask| is_companion(mask)));
    match (images.iter().any(|image| !image.masks.is_empty()), folder) {
        (true, _) => forget_place_folders(dataset),
        (false, Some(folder)) => {
            let advice = "holds no mask that is named like an image; name each after its image";
            return Err(Error::new(folder, advice));
        }
        (false, None) => {}
    }
    Ok(())
}

/// The folder may lie within the dataset, whose reader then took its files for images.
fn take_folder(dataset: &mut Dataset, folder: &Path) -> Result<()> {
    let real = |path: &Path| Path::new(".").join(path).canonicalize();
    let root = real(&dataset.root).unwrap_or_default();
    let stated = real(folder).map_err(|error| Error::unreadable(folder, error))?;
    if !dataset.shards.is_empty() || root.starts_with(&stated) {
        let advice = "must be a folder of masks alone, for a dataset that is not packed; unpack \
                      that, or leave out --masks";
        return Err(Error::new(folder, advice));
    }
    let within = stated.strip_prefix(&root).unwrap_or(&stated);
    dataset.images.retain(|image| !image.path.starts_with(within));
    if dataset.format == Format::Folders {
        dataset.images.iter_mut().enumerate().for_each(|(row, image)| image.row = row);
        dataset.rows = dataset.images.len();
    }
    dataset.unread.retain(|file| file.kind != UnreadKind::Mask);
    let masks = Listing::of(folder)?.images;
    dataset.leave_unread(UnreadKind::Mask, masks.iter().map(|mask| within.join(mask)));
    Ok(())
}

fn take_column(dataset: &mut Dataset) -> bool {
    let files = |cell: &str| -> Vec<PathBuf> {
        cell.split(';').filter(|own| !text::is_missing(own)).map(text::portable_path).collect()
    };
    let names_files = |&column: &usize| {
        let mut all = dataset.images.iter().flat_map(|image| files(&image.attributes[column]));
        all.any(|file| has_extension(&file, IMAGE_EXTENSIONS) && dataset.root.join(file).is_file())
    };
    let mut columns = COLUMNS.iter().filter_map(|name| dataset.attribute(name));
    let Some(column) = columns.find(names_files) else { return false };
    dataset.attribute_names.remove(column);
    for image in &mut dataset.images {
        image.masks = files(&image.attributes.remove(column));
    }
    dataset.unread.retain(|file| file.kind != UnreadKind::Mask);
    true
}

/// Beside masks, folders are classes only if each is large and lies in every split. Others are
/// cities or cases, and become an attribute.
fn forget_place_folders(dataset: &mut Dataset) {
    const FEWEST_IN_A_CLASS: usize = 10;
    if dataset.format != Format::Folders || dataset.classes.is_empty() {
        return;
    }
    let pairs: BTreeSet<_> = dataset.images.iter().map(|own| (&own.labels, &own.split)).collect();
    let labels: BTreeSet<_> = pairs.iter().map(|pair| pair.0).collect();
    let splits: BTreeSet<_> = pairs.iter().map(|pair| pair.1).collect();
    let (folders, are_in_every_split) = (labels.len(), pairs.len() == labels.len() * splits.len());
    if folders > 1 && are_in_every_split && folders * FEWEST_IN_A_CLASS <= dataset.images.len() {
        return;
    }
    let names = std::mem::take(&mut dataset.classes);
    for image in &mut dataset.images {
        let folder = image.labels.pop().map(|class| names[class].clone()).unwrap_or_default();
        image.attributes.extend((folders > 1).then_some(folder));
    }
    if folders > 1 {
        dataset.attribute_names.push("folder".into());
        dataset.notes.push(format!("Read {} as the attribute `folder`.", count(folders, "folder")));
    }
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
