//! What follows for a dataset once its images have their masks.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use readings::{Reading, Topic};
use words::{count, list};

use super::is_companion;
use super::looks::Look;
use crate::vocabulary::is_free_of_defects;
use crate::{Dataset, Format, Image, Role, Split};

/// The folders in which an image's masks part ways. They are kinds of masks if they lie beside the
/// image's own folder, and classes if they lie together in a folder of masks.
fn kinds_of(image: &Image) -> Option<BTreeMap<OsString, &Path>> {
    let masks: Vec<&PathBuf> = image.masks.iter().filter(|mask| !is_companion(mask)).collect();
    let holds_all = |folder: &&Path| masks.iter().all(|mask| mask.starts_with(folder));
    let shared = masks.first()?.ancestors().skip(1).find(holds_all)?;
    let kinds = BTreeMap::from_iter(masks.iter().filter_map(|mask| {
        Some((mask.parent()?.strip_prefix(shared).ok()?.iter().next()?.to_owned(), mask.as_path()))
    }));
    (kinds.len() > 1 && image.path.starts_with(shared)).then_some(kinds)
}

/// Keeps one kind of masks where the images have several, and leaves the choice open.
pub(super) fn choose_one_kind(dataset: &mut Dataset) {
    let Some(example) = dataset.images.iter().find_map(kinds_of) else { return };
    // The other kind is often a field of view, which fills most of the image.
    let foreground =
        |mask: &Path| Look::of(&dataset.root.join(mask)).map_or(1.0, |look| look.foreground);
    let mut kinds =
        Vec::from_iter(example.into_iter().map(|(kind, mask)| (foreground(mask), kind)));
    kinds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let kinds = Vec::from_iter(kinds.into_iter().map(|(_, kind)| kind));
    let is_of_another =
        |mask: &mut PathBuf| mask.iter().any(|name| kinds[1..].iter().any(|kind| kind == name));
    let images = dataset.images.iter_mut();
    let others = images.flat_map(|image| Vec::from_iter(image.masks.extract_if(.., is_of_another)));
    let others = others.collect();
    dataset.claim_all(others, Role::Ignored("masks of another kind"));
    let names = Vec::from_iter(kinds.iter().map(|kind| kind.display()));
    dataset.readings.push(Reading::open(
        Topic::Labels,
        format!("The images have masks in {}. Which are the labels?", list(&names, 4)),
        format!("those in {}", names[0]),
        format!("those in {}", names[1]),
        format!("--masks '**/{}/**'", names[0]),
    ));
}

/// In a dataset of defects, the faultless images come without masks.
pub(super) fn excuse_faultless(dataset: &mut Dataset) {
    let with_masks = dataset.images.iter().filter(|image| !image.masks.is_empty());
    let masked = BTreeSet::from_iter(with_masks.flat_map(|image| image.labels.clone()));
    let is_excused =
        |class: &usize| !masked.contains(class) && is_free_of_defects(&dataset.classes[*class]);
    for image in &mut dataset.images {
        image.needs_no_mask = image.labels.iter().any(is_excused);
    }
}

/// Beside masks, folders are classes only if each is large and lies in every split, or if one is
/// that of the faultless images. Others are cities or cases, and become an attribute.
pub(super) fn forget_place_folders(dataset: &mut Dataset) {
    const FEWEST_IN_A_CLASS: usize = 10;
    let is_inferred =
        dataset.format == Format::Folders && !dataset.is_stated && dataset.lists.is_empty();
    if !is_inferred
        || dataset.classes.is_empty()
        || dataset.classes.iter().any(|class| is_free_of_defects(class))
    {
        return;
    }
    // They stay classes, so that the doubt about them is raised.
    if dataset.classes.iter().filter(|class| Split::in_words(class).is_some()).count() > 1 {
        return;
    }
    let pairs =
        BTreeSet::from_iter(dataset.images.iter().map(|image| (&image.labels, &image.split)));
    let labels: BTreeSet<_> = pairs.iter().map(|pair| pair.0).collect();
    let splits: BTreeSet<_> = pairs.iter().map(|pair| pair.1).collect();
    let (folders, are_in_every_split) = (labels.len(), pairs.len() == labels.len() * splits.len());
    if folders > 1 && are_in_every_split && folders * FEWEST_IN_A_CLASS <= dataset.images.len() {
        return;
    }
    let names = std::mem::take(&mut dataset.classes);
    // A folder for each image says nothing about it.
    let is_informative = folders > 1 && folders < dataset.images.len();
    let attribute = is_informative.then(|| dataset.attribute_or_new("folder"));
    for image in &mut dataset.images {
        if let (Some(class), Some(attribute)) = (image.labels.pop(), attribute) {
            image.attributes[attribute].clone_from(&names[class]);
        }
    }
    if is_informative {
        dataset.notes.push(format!("Read {} as the attribute `folder`.", count(folders, "folder")));
    }
}
