//! Joins the files of a dataset, each of which was read as a dataset of its own.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use readings::{Candidate, Evidence, Guess, Reading, Topic};
use serde_json::Value;

use super::annotated::Annotated;
use super::exports::OTHER_EXPORTS;
use crate::dataset::ClassNames;
use crate::{BoundingBox, Dataset, Image, Rect, Role, Split, text};

/// What `--label` is given to say that no field holds the classes.
pub(super) const NO_LABEL: &str = "none";

/// An object as an export describes it.
pub(super) struct Object {
    pub(super) class: String,
    pub(super) rect: Rect,
    pub(super) crowd: bool,
    /// As COCO writes it, or null.
    pub(super) segmentation: Value,
}

impl Image {
    pub(super) fn set_objects(&mut self, objects: Vec<Object>, classes: &mut ClassNames) {
        let boxed = |object: &Object| BoundingBox {
            crowd: object.crowd,
            ..BoundingBox::new(classes.place(&object.class), object.rect)
        };
        self.boxes = objects.iter().map(boxed).collect();
        self.is_outlined = objects.iter().any(|object| !object.segmentation.is_null());
        if self.is_outlined {
            self.segmentations = objects.into_iter().map(|object| object.segmentation).collect();
        }
    }
}

impl Annotated {
    /// Passes over a file by a stated `rule`, which names such files in the plural.
    pub(super) fn ignore_file(&mut self, file: &Path, rule: &'static str) {
        self.dataset.inventory.claims.insert(file.into(), Role::Ignored(rule));
    }
}

impl Dataset {
    /// The place of an attribute, which is added if it is new.
    fn place_attribute(&mut self, name: &str) -> usize {
        self.attribute_names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.attribute_names.push(name.into());
            self.attribute_names.len() - 1
        })
    }

    /// An image's attributes, from the fields of its record.
    pub(super) fn attributes_from<'a>(
        &mut self,
        fields: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> Vec<String> {
        let cells = fields.into_iter().map(|(name, value)| (&**name, text::from_json(value)));
        self.arrange_attributes(cells)
    }

    fn arrange_attributes<'a>(
        &mut self,
        cells: impl Iterator<Item = (&'a str, String)>,
    ) -> Vec<String> {
        let mut attributes = Vec::new();
        for (name, cell) in cells {
            let place = self.place_attribute(name);
            attributes.resize(attributes.len().max(place + 1), String::new());
            attributes[place] = cell;
        }
        attributes
    }
}

/// The open question which of several `fields` holds the classes. The first is taken.
pub(super) fn doubt_class_field(first: &str, others: &[&str]) -> Reading {
    let candidate = |field: &str, answer: String, evidence| Candidate {
        value: (),
        answer,
        flag: format!("--label {}", words::quoted(field.as_ref())),
        evidence,
    };
    let holds = |field: &str, evidence| candidate(field, format!("`{field}` holds them"), evidence);
    let none = candidate(NO_LABEL, "no field holds them".into(), Evidence::Possible);
    let rivals = others.iter().map(|field| holds(field, Evidence::Possible)).chain([none]);
    let chosen = holds(first, Evidence::Usual);
    let flag = chosen.flag.clone();
    let guess = Guess::new(Topic::Labels, "Which field holds the classes?", chosen, rivals);
    Reading { flag, ..guess.reading() }
}

/// Adds each part, with the annotation file that it was read from.
///
/// A part that lists the images of earlier ones again is left out. Its file stays unexplained unless
/// it gives them the same objects.
pub(super) fn add(mut parts: Vec<(&Path, Dataset)>, into: &mut Annotated) {
    // A file for each split says more than one for all, and boxes say more than their absence.
    parts.sort_by_key(|(file, part)| {
        let has_boxes = part.images.iter().any(|image| !image.boxes.is_empty());
        (!has_boxes, Split::of_file(file).is_none(), file.as_os_str().len())
    });
    let mut seen: HashMap<PathBuf, (usize, HashSet<Option<Split>>)> = HashMap::new();
    for (file, mut part) in parts {
        let split = Split::of_file(file);
        let names: Vec<&Path> = part.images.iter().map(|image| image.path.as_path()).collect();
        let found = into.locator.find_all(&names, file, split.as_ref());
        let paths = || found.iter().zip(&names).map(|(file, name)| file.as_deref().unwrap_or(name));
        let is_repeat = |path: &&Path| {
            seen.get(*path).is_some_and(|(_, splits)| split.is_none() || splits.contains(&split))
        };
        if 2 * paths().filter(is_repeat).count() > names.len() {
            let shown = into.dataset.shown(file);
            into.dataset
                .notes
                .push(format!("Passed over {shown}, which lists the same images again."));
            into.dataset.sources.retain(|source| source != file);
            let is_same = |(path, image): (&Path, &Image)| {
                let earlier = seen.get(path).map(|&(place, _)| &into.dataset.images[place]);
                earlier.is_some_and(|earlier| {
                    objects(earlier, &into.classes.names).eq(objects(image, &part.classes))
                })
            };
            if paths().zip(&part.images).all(is_same) {
                into.ignore_file(file, OTHER_EXPORTS);
            }
            continue;
        }
        for (place, path) in (into.dataset.images.len()..).zip(paths()) {
            seen.entry(path.into()).or_insert((place, HashSet::new())).1.insert(split.clone());
        }
        for (mut image, found) in std::mem::take(&mut part.images).into_iter().zip(found) {
            let of_boxes = image.boxes.iter_mut().map(|object| &mut object.class);
            for class in image.labels.iter_mut().chain(of_boxes) {
                *class = into.classes.place(&part.classes[*class]);
            }
            let names = part.attribute_names.iter().map(String::as_str);
            image.attributes = into.dataset.arrange_attributes(names.zip(image.attributes));
            image.split = image.split.or(split.clone());
            into.add_located(image, found);
        }
        add_findings(part, &mut into.dataset);
    }
}

fn objects<'a>(
    image: &'a Image,
    classes: &'a [String],
) -> impl Iterator<Item = (&'a String, Rect)> {
    image.boxes.iter().map(|object| (&classes[object.class], object.rect))
}

/// Carries over what was learnt while the part was read.
fn add_findings(part: Dataset, whole: &mut Dataset) {
    fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
        more.into_iter().for_each(|item| all.extend((!all.contains(&item)).then_some(item)));
    }
    add_new(&mut whole.notes, part.notes);
    add_new(&mut whole.readings, part.readings);
    whole.skipped.extend(part.skipped);
    whole.class_ids.extend(part.class_ids);
    for left_out in part.inventory.left_out {
        match left_out.is_explained {
            true => whole.inventory.ignore_records(&left_out.records, left_out.count),
            false => whole.inventory.leave_records_unexplained(&left_out.records, left_out.count),
        }
    }
}
