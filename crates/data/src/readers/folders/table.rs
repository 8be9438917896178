//! The table that `fix` writes beside its folders, which states every image's label and split.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::readers::manifest;
use crate::{Dataset, ReadOptions, text};

/// The table's name without attributes, and with them.
pub(crate) const NAMES: [&str; 2] = ["labels.csv", "attributes.csv"];
pub(crate) const COLUMNS: [&str; 3] = ["file", "label", "split"];

/// Takes such a table out of `files`, and replaces what the folders suggest by what it states. It must
/// name each image by its whole path, and no other, or it is only one list among others.
pub(super) fn take(dataset: &mut Dataset, files: &mut Vec<PathBuf>) -> Option<()> {
    let is_ours = |file: &PathBuf| {
        NAMES.map(Path::new).contains(&&**file)
            && text::head(&dataset.root.join(file)).starts_with(&COLUMNS.join(","))
    };
    let place = files.iter().position(is_ours)?;
    let path = dataset.root.join(&files[place]);
    let header = text::head(&path).lines().next()?.to_owned();
    let attributes = header.split(',').skip(COLUMNS.len()).map(String::from).collect();
    let table =
        manifest::read("table", &path, &ReadOptions { attributes, ..Default::default() }).ok()?;
    let by_path: HashMap<_, _> = table.images.iter().map(|row| (&row.path, row)).collect();
    let rows = dataset.images.iter().map(|image| by_path.get(&image.path).copied());
    let rows: Vec<_> = rows.collect::<Option<_>>()?;
    (rows.len() == table.images.len() && !table.has_boxes).then_some(())?;
    for (image, row) in dataset.images.iter_mut().zip(rows) {
        image.labels.clone_from(&row.labels);
        image.split.clone_from(&row.split);
        image.attributes.clone_from(&row.attributes);
    }
    dataset.classes.clone_from(&table.classes);
    dataset.attribute_names.clone_from(&table.attribute_names);
    dataset.notes.retain(|note| !note.starts_with("Gave "));
    dataset
        .notes
        .push(format!("Took the labels and splits from {}.", files.remove(place).display()));
    dataset.lists.extend(std::path::absolute(path));
    Some(())
}
