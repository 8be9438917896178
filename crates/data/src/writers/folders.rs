//! How a dataset of folders keeps its splits and classes when it is written: as its source did.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use super::layout::{as_folder, split_name};
use super::{Detail, Output, SplitLists, tables};
use crate::readers::folders::table::NAMES;
use crate::vocabulary::is_image_folder;
use crate::{Dataset, Image, Result, Split, class_key};

/// Which of an image's folders say something. What they do not say is in lists or in a table.
pub(super) struct Tree {
    has_split_folders: bool,
    has_class_folders: bool,
    /// The folders above the classes and below the splits.
    wrapper: PathBuf,
    /// Folders such as a recording's stay, unless they could give an attribute away.
    keeps_folders: bool,
    class_keys: BTreeSet<String>,
}

fn folders(image: &Image) -> impl Iterator<Item = &OsStr> {
    let parts = image.path.parent().into_iter().flat_map(Path::components);
    parts.filter(|part| matches!(part, Component::Normal(_))).map(Component::as_os_str)
}

impl Tree {
    pub(super) fn of(dataset: &Dataset, detail: Detail) -> Self {
        let any = |test: &dyn Fn(&Image) -> bool| dataset.images.iter().any(test);
        let class_keys = BTreeSet::from_iter(dataset.classes.iter().map(|class| class_key(class)));
        let is_class = |name: &OsStr| class_keys.contains(&class_key(&name.to_string_lossy()));
        let is_split = |name: &OsStr| !is_class(name) && speaks_of_split(name);
        let is_by_folders = dataset.lists.is_empty();
        let has_split_folders = is_by_folders || any(&|image| folders(image).any(is_split));
        let has_class_folders = (is_by_folders || any(&|image| folders(image).any(is_class)))
            && !any(&|image| image.labels.len() > 1);
        let wrapper = match any(&|image| !image.masks.is_empty()) {
            true => "images".into(),
            false if has_split_folders => PathBuf::new(),
            false => shared_folders(&dataset.images, is_class),
        };
        let keeps_folders = detail != Detail::Shapes;
        Self { has_split_folders, has_class_folders, wrapper, keeps_folders, class_keys }
    }

    /// The folder of an image, without those of its own.
    pub(super) fn home(&self, dataset: &Dataset, image: &Image) -> PathBuf {
        let split = self.has_split_folders.then(|| split_name(image));
        let class = image.labels.first().filter(|_| self.has_class_folders);
        let class = class.map(|&class| as_folder(&dataset.classes[class]));
        Path::new(&split.unwrap_or_default()).join(&self.wrapper).join(class.unwrap_or_default())
    }

    /// The folders of an image's path that are no split, class or packaging.
    pub(super) fn other_folders<'a>(&self, image: &'a Image) -> Vec<&'a OsStr> {
        let wrapped =
            if image.path.starts_with(&self.wrapper) { self.wrapper.iter().count() } else { 0 };
        let is_class =
            |name: &&OsStr| self.class_keys.contains(&class_key(&name.to_string_lossy()));
        let is_other = |name: &&OsStr| {
            is_class(name) || !(speaks_of_split(name) || is_image_folder(&name.to_string_lossy()))
        };
        let mut others = Vec::from_iter(folders(image).skip(wrapped).filter(is_other));
        if self.has_class_folders && !image.labels.is_empty() && !others.is_empty() {
            // A class that `--map` has renamed still lies in the folder of its old name.
            others.remove(others.iter().position(is_class).unwrap_or(0));
        }
        others.retain(|_| self.keeps_folders);
        others
    }

    /// Writes the split lists, and a table of every image unless the folders and those lists say
    /// all and can be read in one way only. Returns a note on each.
    pub(super) fn write(&self, output: &Output, lists: Option<&SplitLists>) -> Result<Vec<String>> {
        let (dataset, mut notes) = (output.dataset, Vec::new());
        if let Some(lists) = lists {
            let files = lists.write(output)?;
            notes.push(format!(
                "The splits are in {}.",
                words::list(files.iter().map(|file| file.display()), 4)
            ));
        }
        if self.needs_table(output, lists) {
            let name = NAMES[usize::from(!dataset.attribute_names.is_empty())];
            tables::of_folders(output, name)?;
            notes.push(format!("{name} gives each image's label, split and attributes."));
        }
        Ok(notes)
    }

    fn needs_table(&self, output: &Output, lists: Option<&SplitLists>) -> bool {
        let dataset = output.dataset;
        let any = |test: fn(&Image) -> bool| dataset.images.iter().any(test);
        let has_labels = any(|image| !image.labels.is_empty());
        let pairs =
            BTreeSet::from_iter(dataset.images.iter().map(|image| (&image.labels, &image.split)));
        let labels = BTreeSet::from_iter(pairs.iter().map(|(labels, _)| labels)).len();
        let splits = BTreeSet::from_iter(pairs.iter().map(|(_, split)| split)).len();
        let is_nested =
            |(image, place): (&Image, &Path)| place.parent() != Some(&self.home(dataset, image));
        let lacks_labels =
            has_labels && !self.has_class_folders && !lists.is_some_and(SplitLists::name_classes);
        let lacks_splits =
            any(|image| image.split.is_some()) && !self.has_split_folders && lists.is_none();
        let may_be_misread = dataset.is_stated
            || pairs.len() < labels * splits
            || output.images().any(is_nested)
            || (has_labels && any(|image| !image.masks.is_empty()))
            || (lists.is_none() && dataset.lists.iter().any(|list| list.ends_with(NAMES[0])));
        lacks_labels || lacks_splits || may_be_misread || !dataset.attribute_names.is_empty()
    }
}

fn speaks_of_split(folder: &OsStr) -> bool {
    Split::in_words(&folder.to_string_lossy()).is_some()
}

/// Returns the folders above the classes that hold all of the source's images. An image that a
/// remedy added has no row in the source, and lies elsewhere.
fn shared_folders(images: &[Image], is_class: impl Fn(&OsStr) -> bool) -> PathBuf {
    let is_added = |image: &&Image| image.row == 0;
    let mut shared = PathBuf::new();
    for name in images.first().into_iter().flat_map(folders).take_while(|name| !is_class(name)) {
        let deeper = shared.join(name);
        if images
            .iter()
            .filter(|image| !is_added(image))
            .any(|image| !image.path.starts_with(&deeper))
        {
            break;
        }
        shared = deeper;
    }
    shared
}
