//! The formats that are tables: manifests, Open Images and Hugging Face's metadata.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use words::guard_cell;

use super::{Output, corner_and_size, layout};
use crate::readers::coco::masks::runs;
use crate::readers::folders::table::COLUMNS;
use crate::readers::object_rows::ENCODED_PIXELS;
use crate::text::spelt;
use crate::{CoordinateSpace, Image, Result, text};

pub(super) const MANIFEST: &str = "manifest.csv";
pub(super) const ATTRIBUTES: &str = "attributes.csv";

/// CSV in which no cell is a formula or holds a URL's credentials.
pub fn sheet(
    separator: u8,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>,
) -> Vec<u8> {
    const IN_MEMORY: &str = "rows of equal length can be written to memory";
    let mut sheet = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for row in rows {
        let guarded = |cell: &str| match text::number(cell) {
            Some(_) => cell.to_owned(),
            None => guard_cell(&words::without_credentials(cell)).into(),
        };
        sheet.write_record(row.into_iter().map(|cell| guarded(cell.as_ref()))).expect(IN_MEMORY);
    }
    sheet.into_inner().expect(IN_MEMORY)
}

fn save(
    output: &Output,
    name: &str,
    header: Vec<&str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Result<()> {
    output.save(
        name,
        sheet(b',', [header.into_iter().map(String::from).collect()].into_iter().chain(rows)),
    )
}

fn labels(output: &Output, image: &Image) -> String {
    output.tags(image).map(|class| &*output.dataset.classes[class]).collect::<Vec<_>>().join(";")
}

/// A heading, and the cell for the box at a place among an image's.
type BoxColumn<'a> = (&'static str, Box<dyn Fn(&Image, usize) -> String + 'a>);

/// The corners and the image's size, and those further columns in which any box has a value.
fn box_columns<'a>(output: &'a Output) -> Vec<BoxColumn<'a>> {
    let mut columns: Vec<BoxColumn> = Vec::new();
    for (edge, name) in ["xmin", "ymin", "xmax", "ymax"].into_iter().enumerate() {
        columns.push((
            name,
            Box::new(move |image, at| image.boxes[at].rect.edges()[edge].to_string()),
        ));
    }
    for (side, name) in ["width", "height"].into_iter().enumerate() {
        let size = move |image: &Image, _| match image.space {
            CoordinateSpace::Declared(width, height) => [width, height][side].to_string(),
            _ => String::new(),
        };
        columns.push((name, Box::new(size)));
    }
    let flag = |is_set: bool| String::from(if is_set { "1" } else { "" });
    let (declared, ids) = (&output.dataset.class_ids, output.numbering(0).1);
    let id = move |image: &Image, at: usize| match declared.is_empty() {
        true => String::new(),
        false => ids[image.boxes[at].class].to_string(),
    };
    let further: [BoxColumn; 4] = [
        ("class_id", Box::new(id)),
        ("iscrowd", Box::new(move |image, at| flag(image.boxes[at].crowd))),
        ("difficult", Box::new(move |image, at| flag(image.boxes[at].difficult))),
        (
            ENCODED_PIXELS,
            Box::new(|image, at| {
                output.segmentation(image, at).map(encoded_pixels).unwrap_or_default()
            }),
        ),
    ];
    let is_filled = |(_, cell): &BoxColumn| {
        let has_value =
            |image: &Image| (0..image.boxes.len()).any(|at| !cell(image, at).is_empty());
        output.dataset.images.iter().any(has_value)
    };
    columns.extend(further.into_iter().filter(is_filled));
    if output.dataset.has_boxes { columns } else { Vec::new() }
}

/// A COCO mask as Kaggle writes it: each run's first pixel, counted from 1, and its length.
fn encoded_pixels(mask: &Value) -> String {
    let (mut pairs, mut start) = (Vec::new(), 1);
    for [gap, length] in runs(mask).unwrap_or_default().as_chunks().0 {
        pairs.push(format!("{} {length}", start + gap));
        start += gap + length;
    }
    pairs.join(" ")
}

pub(super) fn manifest(output: &Output) -> Result<()> {
    let dataset = output.dataset;
    let of_boxes = box_columns(output);
    let has_splits = dataset.images.iter().any(|image| image.split.is_some());
    let has_masks = dataset.images.iter().any(|image| !image.masks.is_empty());
    let header = ["file", "label"]
        .into_iter()
        .chain(has_splits.then_some("split"))
        .chain(has_masks.then_some("mask"))
        .chain(dataset.attribute_names.iter().map(String::as_str));
    let rows = output.images().zip(output.mask_places).flat_map(|((image, place), held)| {
        let listed =
            |mask: &PathBuf| std::path::absolute(dataset.root.join(mask)).unwrap_or_default();
        let masks =
            if held.is_empty() { image.masks.iter().map(listed).collect() } else { held.clone() };
        let row = |label: String, numbers: Vec<String>| {
            [spelt(place), label]
                .into_iter()
                .chain(has_splits.then(|| layout::split_name(image)))
                .chain(
                    has_masks
                        .then(|| Vec::from_iter(masks.iter().map(|mask| spelt(mask))).join(";")),
                )
                .chain(image.attributes.clone())
                .chain(numbers)
                .collect()
        };
        let boxes = image.boxes.iter().enumerate().map(|(place, object)| {
            let cells = of_boxes.iter().map(|(_, cell)| cell(image, place));
            row(output.class(object).into(), cells.collect())
        });
        let whole = (image.boxes.is_empty() || output.tags(image).next().is_some())
            .then(|| row(labels(output, image), vec![String::new(); of_boxes.len()]));
        boxes.chain(whole).collect::<Vec<_>>()
    });
    save(output, MANIFEST, header.chain(of_boxes.iter().map(|(name, _)| *name)).collect(), rows)
}

pub(super) fn attributes(output: &Output) -> Result<()> {
    let header =
        ["file"].into_iter().chain(output.dataset.attribute_names.iter().map(String::as_str));
    let rows =
        output.images().map(|(image, place)| [&[spelt(place)], &image.attributes[..]].concat());
    save(output, ATTRIBUTES, header.collect(), rows)
}

/// States all that is known of each image of a dataset of folders.
pub(super) fn of_folders(output: &Output, name: &str) -> Result<()> {
    let attributes = output.dataset.attribute_names.iter().map(String::as_str);
    let rows = output.images().map(|(image, place)| {
        let known = [spelt(place), labels(output, image), layout::split_name(image)];
        [&known, &image.attributes[..]].concat()
    });
    save(output, name, COLUMNS.into_iter().chain(attributes).collect(), rows)
}

pub(super) fn open_images(output: &Output) -> Result<()> {
    let has_boxes = output.dataset.has_boxes;
    let of_boxes = ["XMin", "XMax", "YMin", "YMax", "IsGroupOf"].into_iter().filter(|_| has_boxes);
    let header: Vec<&str> =
        ["ImageID", "LabelName", "Confidence"].into_iter().chain(of_boxes).collect();
    for (split, members) in output.splits() {
        let rows = members.into_iter().flat_map(|(image, place)| {
            let boxes = image.boxes.iter().map(|object| {
                let [left, top, right, bottom] = object.rect.edges();
                (
                    output.class(object),
                    [left, right, top, bottom, object.crowd.into()]
                        .map(|number| number.to_string())
                        .into(),
                )
            });
            let tags = output
                .tags(image)
                .filter(|_| !has_boxes)
                .map(|class| (&*output.dataset.classes[class], Vec::new()));
            // An image without objects has a row without a class.
            let objects =
                boxes.chain(tags).chain(image.labels.is_empty().then_some(("", Vec::new())));
            let row = |(class, numbers): (&str, Vec<String>)| {
                let cells = [
                    place.file_stem().unwrap_or_default().to_string_lossy().into(),
                    class.into(),
                    "1".into(),
                ];
                cells
                    .into_iter()
                    .chain(numbers)
                    .chain(std::iter::repeat(String::new()))
                    .take(header.len())
                    .collect()
            };
            objects.map(row).collect::<Vec<_>>()
        });
        let name =
            format!("{split}-annotations-{}.csv", if has_boxes { "bbox" } else { "imagelabels" });
        save(output, name.trim_start_matches('-'), header.clone(), rows)?;
    }
    verified_labels(output)
}

/// Open Images' image-level labels, which decide where a detection counts.
fn verified_labels(output: &Output) -> Result<()> {
    for (split, members) in output.splits() {
        let mut rows = Vec::new();
        for (image, place) in members {
            let Some(verified) = &image.verified else { continue };
            let id = place.file_stem().unwrap_or_default().to_string_lossy();
            let present = verified.present.iter().map(|class| (class, "1"));
            let labels = present.chain(verified.absent.iter().map(|class| (class, "0")));
            rows.extend(labels.map(|(class, sure)| [&*id, class, sure].map(String::from).into()));
        }
        if !rows.is_empty() {
            let name = format!("{split}-annotations-human-imagelabels.csv");
            let header = vec!["ImageID", "LabelName", "Confidence"];
            save(output, name.trim_start_matches('-'), header, rows.into_iter())?;
        }
    }
    Ok(())
}

/// Text is spelt as in the file that it came from, so numbers, flags and lists can go back to what they were.
fn retyper<'a>(mut column: impl Iterator<Item = &'a String>) -> fn(&str) -> Value {
    fn parsed(cell: &str) -> Value {
        serde_json::from_str(cell).unwrap_or_default()
    }
    let is_typed = column.all(|cell| {
        cell.is_empty() || !parsed(cell).is_string() && text::from_json(&parsed(cell)) == **cell
    });
    if is_typed { parsed } else { |cell| cell.into() }
}

pub(super) fn image_folder(output: &Output) -> Result<()> {
    let (class, attributes) =
        (retyper(output.dataset.classes.iter()), 0..output.dataset.attribute_names.len());
    let types: Vec<_> = attributes
        .map(|column| retyper(output.dataset.images.iter().map(|image| &image.attributes[column])))
        .collect();
    for (split, members) in output.splits() {
        let line =
            |(image, place): (&Image, &Path)| {
                let mut row = Map::from_iter([(
                    "file_name".into(),
                    spelt(place.strip_prefix(&split).unwrap_or(place)).into(),
                )]);
                let names = Some(labels(output, image)).filter(|names| !names.is_empty());
                row.extend(names.map(|names| {
                    (
                        "label".into(),
                        if names.contains(';') {
                            names.split(';').map(class).collect()
                        } else {
                            class(&names)
                        },
                    )
                }));
                if output.dataset.has_boxes {
                    let (boxes, classes): (Vec<_>, Vec<_>) = image
                        .boxes
                        .iter()
                        .map(|object| (corner_and_size(object.rect), class(output.class(object))))
                        .unzip();
                    row.insert("objects".into(), json!({ "bbox": boxes, "category": classes }));
                }
                row.extend(
                    output.dataset.attribute_names.iter().cloned().zip(
                        image.attributes.iter().zip(&types).map(|(cell, retype)| retype(cell)),
                    ),
                );
                format!("{}\n", Value::from(row))
            };
        output.save(
            Path::new(&split).join("metadata.jsonl"),
            members.into_iter().map(line).collect::<String>(),
        )?;
    }
    Ok(())
}
