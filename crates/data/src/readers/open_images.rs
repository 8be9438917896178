//! Open Images CSV: one row for each box, or for each label of a whole image.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use words::count;

use super::annotated::Annotated;
use super::exports::OTHER_EXPORTS;
use super::recognise::Source;
use crate::boxes::Verified;
use crate::table::{Table, pairs};
use crate::walk::{entries, has_extension};
use crate::{BoundingBox, CoordinateSpace, Image, Rect, Result, Split, column_key, text};

const EDGES: [&str; 4] = ["XMin", "YMin", "XMax", "YMax"];

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let expected = [&["ImageID", "LabelName"][..], &EDGES].concat();
    let tables =
        source.files.iter().map(|file| Table::read(file, &expected)).collect::<Result<Vec<_>>>()?;
    // A download has boxes, people's labels and a model's labels for the same images.
    let has_boxes = |table: &Table| matches!(table.column(&EDGES[..1]), Ok(Some(_)));
    let merit = |table: &Table| {
        let name = table.path.file_name().unwrap_or_default().to_string_lossy();
        (has_boxes(table), !name.contains("machine"))
    };
    let best = tables.iter().map(merit).max();
    let (chosen, others): (Vec<_>, Vec<_>) =
        tables.iter().partition(|table| Some(merit(table)) == best);
    let mut used = Vec::new();
    for table in chosen {
        let mut verified = BTreeMap::new();
        for file in label_files(&table.path).filter(|_| has_boxes(table)) {
            let labels = match others.iter().find(|table| table.path == file) {
                Some(labels) => read_verified(labels, &mut verified),
                None => Table::read(&file, &expected)
                    .and_then(|table| read_verified(&table, &mut verified)),
            };
            match labels {
                Ok(()) => {
                    let shown = into.dataset.shown(&file);
                    into.dataset.notes.push(format!(
                        "Read from {shown} which classes were verified in each image."
                    ));
                }
                Err(error) => into.miss(&file, error),
            }
            into.dataset.sources.push(file.clone());
            used.push(file);
        }
        read_table(table, has_boxes(table), verified, into)?;
    }
    for table in others {
        if !used.contains(&table.path) {
            let kind = if tables.iter().any(has_boxes) { "boxes" } else { "verified labels" };
            into.ignore_file(&table.path, OTHER_EXPORTS);
            let file = into.dataset.shown(&table.path);
            into.dataset.notes.push(format!("Read the {kind}, and not the labels in {file}."));
        }
    }
    Ok(())
}

/// The files of people's image-level labels for the same split, beside a file of boxes.
fn label_files(boxes: &Path) -> impl Iterator<Item = PathBuf> {
    entries(boxes.parent().unwrap_or(boxes)).into_iter().filter(move |file| {
        let name = column_key(&file.file_stem().unwrap_or_default().to_string_lossy());
        // FiftyOne calls them classifications.
        let is_labels = name.contains("imagelabels") || name == "classifications";
        is_labels
            && !name.contains("machine")
            && file != boxes
            && has_extension(file, &["csv", "tsv"])
            && Split::of_file(file) == Split::of_file(boxes)
    })
}

fn read_verified(table: &Table, verified: &mut BTreeMap<String, Verified>) -> Result<()> {
    let (id, label) = (table.required(&["ImageID"])?, table.required(&["LabelName"])?);
    let (confidence, names) = (table.required(&["Confidence"])?, class_names(&table.path)?);
    for row in table.rows() {
        let image = table.value(row, Some(id))?.ok_or_else(|| row.refuse(id, "an image"))?;
        let classes = verified.entry(image.into()).or_default();
        let list =
            if row.number(confidence)? == 0.0 { &mut classes.absent } else { &mut classes.present };
        let label = table.value(row, Some(label))?;
        list.extend(label.map(|label| names.get(label).map_or(label, String::as_str).to_owned()));
    }
    Ok(())
}

/// `verified` holds the image-level labels by image id, or nothing.
fn read_table(
    table: &Table,
    has_boxes: bool,
    mut verified: BTreeMap<String, Verified>,
    into: &mut Annotated,
) -> Result<()> {
    let (id, label) = (table.required(&["ImageID"])?, table.required(&["LabelName"])?);
    let (confidence, group) = (table.column(&["Confidence"])?, table.column(&["IsGroupOf"])?);
    let edges = EDGES
        .iter()
        .filter(|_| has_boxes)
        .map(|edge| table.required(&[edge]))
        .collect::<Result<Vec<_>>>()?;
    let (names, split) = (class_names(&table.path)?, Split::of_file(&table.path));
    let (mut places, mut images, mut denied) = (HashMap::new(), Vec::new(), 0);
    for row in table.rows() {
        let flag = |column: Option<usize>| text::number(row.cell(column?));
        let name = table.value(row, Some(id))?.ok_or_else(|| row.refuse(id, "an image"))?;
        let place = *places.entry(name).or_insert(images.len());
        if place == images.len() {
            images.push(Image {
                path: text::portable_path(name),
                space: CoordinateSpace::Relative,
                split: split.clone(),
                ..Image::default()
            });
        }
        let Some(label) = table.value(row, Some(label))? else { continue };
        if flag(confidence) == Some(0.0) {
            denied += 1;
            continue;
        }
        let class = into.classes.place(names.get(label).map_or(label, String::as_str));
        let corners = edges.iter().map(|&edge| row.number(edge));
        match corners.collect::<Result<Vec<_>>>()?.try_into() {
            Ok(corners) => images[place].boxes.push(BoundingBox {
                class,
                rect: Rect::from_corners(corners),
                crowd: flag(group) == Some(1.0),
                difficult: false,
                area: None,
            }),
            Err(_) => images[place].labels.push(class),
        }
    }
    into.dataset.inventory.ignore_records("rows that say a class is absent", denied);
    into.dataset.sources.extend(class_lists(&table.path));
    if denied > 0 {
        into.dataset.notes.push(format!(
            "Read {} with confidence 0 as saying that a class is absent.",
            count(denied, "row")
        ));
    }
    if !verified.is_empty() {
        for (&name, &place) in &places {
            images[place].verified = Some(verified.remove(name).unwrap_or_default().into());
        }
    }
    into.add(&table.path, images);
    add_negatives(verified, &table.path, into);
    into.dataset.class_codes.extend(names);
    Ok(())
}

/// Adds the images that have labels and no box. The labels may cover far more than was downloaded, so
/// where there are image files, only those count.
fn add_negatives(verified: BTreeMap<String, Verified>, boxes: &Path, into: &mut Annotated) {
    let split = Split::of_file(boxes);
    let has_files = into.dataset.images.iter().any(|image| image.path.is_absolute());
    let names: Vec<&Path> = verified.keys().map(Path::new).collect();
    let files = into.locator.find_all(&names, boxes, split.as_ref());
    for ((name, classes), file) in verified.into_iter().zip(files) {
        if file.is_some() || !has_files {
            let image = Image {
                path: text::portable_path(&name),
                space: CoordinateSpace::Relative,
                split: split.clone(),
                verified: Some(classes.into()),
                ..Image::default()
            };
            into.add_located(image, file);
        } else {
            into.dataset.inventory.ignore_records("labelled images that were not downloaded", 1);
        }
    }
}

/// Names for ids such as `/m/01g317`.
fn class_names(table: &Path) -> Result<HashMap<String, String>> {
    let lists = class_lists(table).into_iter().map(|file| pairs(&file));
    Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// The `class-descriptions` files beside the table, and FiftyOne's list.
fn class_lists(table: &Path) -> Vec<PathBuf> {
    let folder = table.parent().unwrap_or(table);
    let is_list = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.contains("class-descriptions") && has_extension(file, &["csv", "tsv"])
    };
    let of_fiftyone = Some(folder.with_file_name("metadata").join("classes.csv"));
    let files = entries(folder).into_iter().filter(is_list);
    of_fiftyone.filter(|file| crate::files::is_file(file)).into_iter().chain(files).collect()
}
