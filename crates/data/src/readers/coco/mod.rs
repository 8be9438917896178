//! COCO JSON: one file, or one for each split.

pub(crate) mod masks;
pub(crate) mod original;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use words::{count, list};

use super::annotated::Annotated;
use super::exports::OTHER_EXPORTS;
use super::recognise::Source;
use crate::boxes::Verified;
use crate::walk::has_extension;
use crate::{
    BoundingBox, BoxFormat, CoordinateSpace, Error, FaultKind, Image, Rect, Result, Split, json,
    text,
};
use masks::Extent;
use values::{Area, Id, Number};

#[derive(Deserialize)]
#[serde(expecting = "COCO annotations: an object with `images`, `annotations` and `categories`")]
struct File {
    images: Vec<ImageEntry>,
    annotations: Option<Vec<Annotation>>,
    categories: Option<Vec<Category>>,
    #[serde(default)]
    licenses: Value,
}

#[derive(Deserialize)]
struct ImageEntry {
    id: Id,
    #[serde(alias = "filename")]
    file_name: Option<String>,
    coco_url: Option<String>,
    #[serde(default)]
    license: Value,
    width: Option<Number>,
    height: Option<Number>,
    neg_category_ids: Option<Vec<Id>>,
    not_exhaustive_category_ids: Option<Vec<Id>>,
}

#[derive(Deserialize)]
struct Annotation {
    image_id: Id,
    category_id: Option<Id>,
    bbox: Option<Vec<Number>>,
    segmentation: Option<Extent>,
    iscrowd: Option<Number>,
    #[serde(default)]
    area: Area,
    caption: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Category {
    id: Id,
    name: Option<Value>,
    supercategory: Option<Value>,
}

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let starts = |file: &PathBuf, prefix: &str| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    };
    // The official release repeats its images in files of captions, key points and stuff.
    let official = source.files.iter().any(|file| starts(file, "instances"));
    let is_union = |file: &Path| {
        file.to_string_lossy().rsplit('/').next().is_some_and(|name| name.contains("trainval"))
    };
    let has_parts = source
        .files
        .iter()
        .any(|file| !is_union(file) && Split::of_file(file) == Some(Split::Train));
    let is_repeat =
        |file: &&PathBuf| (official && !starts(file, "instances")) || (has_parts && is_union(file));
    let (repeats, files): (Vec<_>, Vec<_>) = source.files.iter().partition(is_repeat);
    repeats.iter().for_each(|file| into.ignore_file(file, OTHER_EXPORTS));
    if !repeats.is_empty() {
        let repeats = list(repeats.iter().map(|file| into.dataset.shown(file)), 4);
        into.dataset
            .notes
            .push(format!("Passed over {repeats}, which would list the same images again."));
    }
    let beside = source
        .listing
        .iter()
        .flat_map(|listing| &listing.others)
        .map(|file| source.folder.join(file));
    let is_named_alike = |file: &PathBuf| {
        has_extension(file, &["json"])
            && Split::of_file(file.file_name().unwrap_or_default().as_ref()).is_some()
    };
    for file in beside.filter(|file| is_named_alike(file) && !source.files.contains(file)) {
        into.miss(&file, Error::new(&file, "is named like a split, but holds no COCO annotations"));
    }
    let mut meanings: BTreeMap<Id, (String, &Path)> = BTreeMap::new();
    for &file in &files {
        for (id, name) in read_file(file, into)? {
            let (first, first_file) =
                meanings.entry(id.clone()).or_insert_with(|| (name.clone(), file));
            if crate::class_key(first) != crate::class_key(&name) {
                let detail = format!(
                    "id {} is {first} in {} and {name} in {}",
                    id.0,
                    into.dataset.shown(first_file),
                    into.dataset.shown(file)
                );
                into.dataset.fault(FaultKind::IdChangesMeaning, file, detail);
            }
        }
    }
    Ok(())
}

/// Returns the name of each category that has a box.
fn read_file(path: &Path, into: &mut Annotated) -> Result<BTreeMap<Id, String>> {
    let content = json::read(path)?;
    if content.trim_start().starts_with('[') {
        return Err(Error::new(
            path,
            "is a list, as predictions are; give the COCO file with `images` and `annotations`",
        ));
    }
    let file: File = serde_json::from_str(&content).map_err(|error| Error::json(path, &error))?;
    drop(content);
    let parents = file.categories.iter().flatten().filter_map(|category| {
        category.supercategory.as_ref().filter(|&parent| Some(parent) != category.name.as_ref())
    });
    into.dataset.parent_classes.extend(parents.map(text::from_json).collect::<BTreeSet<_>>());
    let name_of = |category: Category| {
        (category.id.clone(), category.name.as_ref().map_or(category.id.0, text::from_json))
    };
    let declared: HashMap<Id, String> =
        file.categories.into_iter().flatten().map(name_of).collect();
    let (mut places, mut images, split) = (HashMap::new(), Vec::new(), Split::of_file(path));
    let annotation: Option<std::sync::Arc<Path>> = Some(path.into());
    let licence =
        |entry: &Value| (text::from_json(&entry["id"]), text::from_json(&entry["name"]).into());
    let licences: HashMap<String, std::sync::Arc<str>> =
        file.licenses.as_array().into_iter().flatten().map(licence).collect();
    let mut repeats = 0;
    for entry in file.images {
        let from_url = entry.coco_url.as_deref().and_then(|url| url.rsplit('/').next());
        let name =
            text::portable_path(entry.file_name.as_deref().or(from_url).unwrap_or(&entry.id.0));
        let place = *places.entry(entry.id.clone()).or_insert(images.len());
        if let Some(Image { path: earlier, .. }) = images.get(place) {
            if *earlier == name {
                repeats += 1;
                continue;
            }
            let problem = format!(
                "gives the image id {} to both {} and {}, so their boxes cannot be told apart; \
                 renumber them",
                entry.id.0,
                earlier.display(),
                name.display()
            );
            return Err(Error::new(path, problem));
        }
        let by_folder =
            || name.parent()?.iter().find_map(|folder| Split::recognise(&folder.to_string_lossy()));
        let space = CoordinateSpace::declared(entry.width.map(|n| n.0), entry.height.map(|n| n.0));
        let names = |ids: &Option<Vec<Id>>| {
            ids.iter().flatten().map(|id| declared.get(id).unwrap_or(&id.0).clone()).collect()
        };
        let (absent, partial) = (&entry.neg_category_ids, &entry.not_exhaustive_category_ids);
        let verified = absent.is_some().then(|| Verified {
            absent: names(absent),
            not_exhaustive: names(partial),
            ..Verified::default()
        });
        images.push(Image {
            verified: verified.map(Into::into),
            split: split.clone().or_else(by_folder),
            path: name,
            id: Some(entry.id.0.into()),
            annotation: annotation.clone(),
            licence: licences.get(&text::from_json(&entry.license)).cloned(),
            space,
            ..Image::default()
        });
    }
    let (mut used, mut orphans, mut shapeless) = (BTreeMap::new(), Vec::new(), 0);
    for annotation in file.annotations.into_iter().flatten() {
        let Some(&place) = places.get(&annotation.image_id) else {
            orphans.push(annotation.image_id.0);
            continue;
        };
        let outline = annotation.segmentation.as_ref().and_then(|extent| extent.0);
        let inventory = &mut into.dataset.inventory;
        let is_odd = annotation.bbox.as_ref().is_some_and(|bbox| ![0, 4].contains(&bbox.len()));
        inventory.leave_records_unexplained("boxes that are not four numbers", is_odd.into());
        let format = into.options.box_format.unwrap_or(BoxFormat::Xywh);
        let rect = rect_in(format, annotation.bbox, annotation.segmentation);
        images[place].is_outlined |= outline.is_some();
        images[place].has_mask_outside_box |= outline.zip(rect).is_some_and(overshoots);
        let Some(id) = annotation.category_id else {
            match annotation.caption {
                Some(_) => inventory.ignore_records("captions", 1),
                None => shapeless += 1,
            }
            continue;
        };
        let name =
            used.entry(id).or_insert_with_key(|id| declared.get(id).unwrap_or(&id.0).clone());
        let (class, crowd) =
            (into.classes.place(name), annotation.iscrowd.is_some_and(|flag| flag.0 != 0.0));
        match rect {
            Some(rect) => {
                let area = annotation.area.0;
                images[place].boxes.push(BoundingBox {
                    crowd,
                    area,
                    ..BoundingBox::new(class, rect)
                })
            }
            None => images[place].labels.push(class),
        }
    }
    let dataset = &mut into.dataset;
    let numbered =
        declared.iter().filter_map(|(id, name)| Some((id.0.parse().ok()?, name.clone())));
    dataset.class_ids.extend(numbered);
    let inventory = &mut dataset.inventory;
    inventory.ignore_records("repeats of an image's entry", repeats);
    inventory.ignore_records("annotations of an image that is not listed", orphans.len());
    inventory.leave_records_unexplained("annotations without a category", shapeless);
    if repeats > 0 {
        let (file, repeats) = (dataset.shown(path), count(repeats, "repeat"));
        dataset.notes.push(format!("Passed over {repeats} of an image's entry in {file}."));
    }
    if !orphans.is_empty() {
        let detail = format!(
            "{} for an image id that is not listed, such as {}",
            count(orphans.len(), "annotation"),
            orphans[0]
        );
        dataset.fault(FaultKind::Unusable, path, detail);
    }
    if shapeless > 0 {
        dataset.fault(
            FaultKind::Unusable,
            path,
            format!("{} without a category", count(shapeless, "annotation")),
        );
    }
    for id in used.keys().filter(|id| !declared.is_empty() && !declared.contains_key(id)) {
        dataset.fault(FaultKind::UndeclaredClass, path, format!("category id {}", id.0));
    }
    into.add(path, images);
    Ok(used)
}

/// Says whether a mask exceeds its box by a fifth of the side, and by more pixels than rounding could.
fn overshoots((mask, rect): (Rect, Rect)) -> bool {
    let across = (rect.left - mask.left).max(mask.right - rect.right);
    let down = (rect.top - mask.top).max(mask.bottom - rect.bottom);
    across > (0.2 * rect.width()).max(3.0) || down > (0.2 * rect.height()).max(3.0)
}

/// The stated box, or the mask's extent where that has no area.
pub(crate) fn rect_of(bbox: Option<Vec<Number>>, mask: Option<Extent>) -> Option<Rect> {
    rect_in(BoxFormat::Xywh, bbox, mask)
}

fn rect_in(format: BoxFormat, bbox: Option<Vec<Number>>, mask: Option<Extent>) -> Option<Rect> {
    let stated = bbox.and_then(|numbers| numbers.first_chunk().copied());
    let stated = stated.map(|numbers| format.rect(numbers.map(|n| n.0)));
    stated.filter(|rect| rect.area() > 0.0).or(mask.and_then(|extent| extent.0)).or(stated)
}
