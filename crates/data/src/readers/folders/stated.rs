//! Reads images by the patterns of `--layout`.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use words::{count, list};

use crate::dataset::ClassNames;
use crate::pattern::Fields;
use crate::{Dataset, Error, Image, Pattern, Result, Role, Split};

/// Every other field of a pattern is an attribute.
const ROLES: [&str; 4] = ["split", "label", "class", "stem"];

/// Each image goes by the first pattern that it fits. One that fits none is passed over.
pub(super) fn read(
    dataset: &mut Dataset,
    images: Vec<PathBuf>,
    patterns: &[Pattern],
) -> Result<()> {
    let mut seen = HashSet::new();
    let names = patterns.iter().flat_map(Pattern::names);
    let attributes = names.filter(|name| !ROLES.contains(name) && seen.insert(*name));
    dataset.attribute_names = attributes.map(String::from).collect();
    let (mut fitting, mut others): (Vec<(PathBuf, &Pattern, Fields)>, Vec<_>) = Default::default();
    for path in images {
        match patterns.iter().find_map(|pattern| Some((pattern, pattern.fields(&path)?))) {
            Some((pattern, fields)) => fitting.push((path, pattern, fields)),
            None => others.push(path),
        }
    }
    let examples = list(others.iter().map(|path| dataset.shown(path)), 3);
    if fitting.is_empty() {
        let problem = format!(
            "no image fits --layout {}; write it for paths from this folder, such as {examples}",
            list(patterns, 4)
        );
        return Err(Error::new(&dataset.root, problem));
    }
    let named = fitting.iter().filter_map(|(_, _, fields)| fields.get("split"));
    let (splits, mut classes) =
        (Split::of_siblings(&BTreeSet::from_iter(named)), ClassNames::default());
    for (row, (path, pattern, fields)) in fitting.into_iter().enumerate() {
        let spelt_out = || pattern.literal_folders().find_map(Split::in_words);
        let value = |name: &String| fields.get(name).unwrap_or_default().into();
        let class = fields.get("label").or(fields.get("class"));
        dataset.images.push(Image {
            path,
            row,
            labels: Vec::from_iter(class.map(|name| classes.place(name))),
            split: fields.get("split").map(|name| splits[name].clone()).or_else(spelt_out),
            attributes: dataset.attribute_names.iter().map(value).collect(),
            ..Image::default()
        });
    }
    dataset.classes = classes.names;
    if !others.is_empty() {
        let images = count(others.len(), "image");
        dataset.notes.push(format!("Passed over {images} that --layout does not fit: {examples}."));
    }
    dataset.claim_all(others, Role::Ignored("outside the layout"));
    Ok(())
}
