//! Finds the names of a mask's values, in a list beside the masks or by a well-known layout.

use std::path::{Path, PathBuf};

use super::known_lists;
use super::legend_text::Legend;
use crate::walk::{entries, has_extension, is_named_as_image};
use crate::{Dataset, Result, text};

const ADE_FILE: &str = "objectInfo150.txt";
const FILES: [&str; 15] = [
    "_classes.csv",
    "classes.csv",
    "class_dict.csv",
    "class_dict_seg.csv",
    "classes.txt",
    "class_names.txt",
    "labelmap.txt",
    "label_map.txt",
    "labels.txt",
    "label_colors.txt",
    "label_colours.txt",
    "id2label.json",
    "classes.json",
    ADE_FILE,
    "objectInfo150.csv",
];

/// The legend is empty if nothing names the values.
pub fn legend(dataset: &Dataset) -> Result<Legend> {
    let Some(mask) = dataset.images.iter().find_map(|image| image.masks.first()) else {
        return Ok(Legend::default());
    };
    let mask = dataset.root.join(mask);
    let is_near =
        |folder: &&Path| folder.starts_with(&dataset.root) || Some(*folder) == mask.parent();
    let near = mask.ancestors().skip(1).filter(is_near).chain([&*dataset.root]);
    let is_list = |file: &PathBuf| {
        file.file_name()
            .is_some_and(|name| FILES.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let look_into = |folder: &Path| {
        FILES.iter().for_each(|name| opened::note(&folder.join(name)));
        entries(&Path::new(".").join(folder))
    };
    for file in near.flat_map(look_into).filter(is_list) {
        let content = text::read(&file)?;
        let mut legend = match has_extension(&file, &["json"]) {
            true => Legend::of_json(&content),
            false => Legend::of_lines(&content),
        };
        // A list that names images holds their labels.
        let mut words = legend.by_index.values().flat_map(|name| name.split([' ', ',', '\t']));
        if legend.by_index.is_empty() || words.any(|word| is_named_as_image(word.as_ref())) {
            continue;
        }
        if file.file_stem() == Path::new(ADE_FILE).file_stem() {
            known_lists::complete_ade(&mut legend);
        }
        return Ok(Legend { file: Some(file), ..legend });
    }
    Ok(known_lists::of_layout(dataset, &mask))
}
