//! What follows for a dataset once its images have their masks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use readings::{Reading, Topic};
use words::{count, list, quoted};

use super::is_companion;
use crate::looks::Look;
use crate::vocabulary::{is_free_of_defects, speaks_of_an_observer};
use crate::{Dataset, Format, Image, Role, Split};

/// The name of each kind among an image's masks, with an example. Kinds are folders beside the image's
/// own, or observers. Folders that lie together in a folder of masks are classes.
fn kinds_of(image: &Image) -> Option<BTreeMap<&str, &Path>> {
    let masks: Vec<&PathBuf> = image.masks.iter().filter(|mask| !is_companion(mask)).collect();
    let holds_all = |folder: &&Path| masks.iter().all(|mask| mask.starts_with(folder));
    let shared = masks.get(1)?.ancestors().skip(1).find(holds_all)?;
    let kinds = BTreeMap::from_iter(masks.iter().filter_map(|mask| {
        let rest = mask.strip_prefix(shared).ok()?;
        let folder = rest.parent()?.iter().next().filter(|_| image.path.starts_with(shared));
        let observer =
            || rest.to_str()?.split(['/', '.', '_']).find(|part| speaks_of_an_observer(part));
        Some((folder.and_then(|folder| folder.to_str()).or_else(observer)?, mask.as_path()))
    }));
    (kinds.len() > 1).then_some(kinds)
}

/// Keeps one kind of masks where the images have several, and leaves the choice open.
pub(super) fn choose_one_kind(dataset: &mut Dataset) {
    /// A mask that fills more of its image is more likely a field of view than a label.
    const MOST_FOREGROUND: f64 = 0.4;
    let examples = BTreeMap::from_iter(dataset.images.iter().filter_map(kinds_of).flatten());
    let mut kinds = Vec::from_iter(examples.keys().map(|kind| kind.to_string()));
    let is_full = |mask: &Path| {
        Look::of(&dataset.root.join(mask)).is_none_or(|look| look.foreground > MOST_FOREGROUND)
    };
    kinds.sort_by_cached_key(|kind| is_full(examples[kind.as_str()]));
    let [chosen, others @ ..] = &kinds[..] else { return };
    let is_folder = examples[chosen.as_str()].iter().any(|name| name == chosen.as_str());
    let is_of = |mask: &Path, kind: &String| match is_folder {
        true => mask.iter().any(|name| name == kind.as_str()),
        false => mask.to_string_lossy().contains(kind),
    };
    let is_of_another = |mask: &mut PathBuf| others.iter().any(|kind| is_of(mask, kind));
    let images = dataset.images.iter_mut();
    let unused = images.flat_map(|image| Vec::from_iter(image.masks.extract_if(.., is_of_another)));
    let unused = unused.collect();
    dataset.claim_all(unused, Role::Ignored("masks of another kind"));
    let pattern = if is_folder { format!("**/{chosen}/**") } else { format!("**{chosen}**") };
    dataset.readings.push(Reading::open(
        Topic::Labels,
        format!("The images have masks of the kinds {}. Which are the labels?", list(&kinds, 4)),
        chosen,
        list(others, 4),
        format!("--masks {}", quoted(pattern.as_ref())),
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
