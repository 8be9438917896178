//! The formats that are tables: manifests, Open Images and Hugging Face's metadata.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use words::guard_cell;

use super::{Output, corner_and_size, layout};
use crate::readers::folders::table::COLUMNS;
use crate::text::spelt;
use crate::{Image, Result, text};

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

pub(super) fn manifest(output: &Output) -> Result<()> {
    let dataset = output.dataset;
    let of_boxes = ["xmin", "ymin", "xmax", "ymax", "width", "height"]
        .into_iter()
        .filter(|_| dataset.has_boxes);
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
                    has_masks.then(|| Vec::from_iter(masks.iter().map(|own| spelt(own))).join(";")),
                )
                .chain(image.attributes.clone())
                .chain(numbers)
                .collect()
        };
        let size =
            image.space.extent().map_or(Default::default(), |own| own.map(|side| side.to_string()));
        let boxes = image.boxes.iter().map(|own| {
            row(
                output.class(own).into(),
                [&own.rect.edges().map(|edge| edge.to_string())[..], &size].concat(),
            )
        });
        let whole = (image.boxes.is_empty() || output.tags(image).next().is_some())
            .then(|| row(labels(output, image), of_boxes.clone().map(|_| String::new()).collect()));
        boxes.chain(whole).collect::<Vec<_>>()
    });
    save(output, MANIFEST, header.chain(of_boxes.clone()).collect(), rows)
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
            let boxes = image.boxes.iter().map(|own| {
                let [left, top, right, bottom] = own.rect.edges();
                (
                    output.class(own),
                    [left, right, top, bottom, own.crowd.into()].map(|own| own.to_string()).into(),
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
    let is_typed = column.all(|own| {
        own.is_empty() || !parsed(own).is_string() && text::from_json(&parsed(own)) == **own
    });
    if is_typed { parsed } else { |own| own.into() }
}

pub(super) fn image_folder(output: &Output) -> Result<()> {
    let (class, attributes) =
        (retyper(output.dataset.classes.iter()), 0..output.dataset.attribute_names.len());
    let types: Vec<_> = attributes
        .map(|column| retyper(output.dataset.images.iter().map(|own| &own.attributes[column])))
        .collect();
    for (split, members) in output.splits() {
        let line = |(image, place): (&Image, &Path)| {
            let mut row = Map::from_iter([(
                "file_name".into(),
                spelt(place.strip_prefix(&split).unwrap_or(place)).into(),
            )]);
            row.extend(Some(labels(output, image)).filter(|own| !own.is_empty()).map(|own| {
                (
                    "label".into(),
                    if own.contains(';') {
                        own.split(';').map(class).collect()
                    } else {
                        class(&own)
                    },
                )
            }));
            if output.dataset.has_boxes {
                let (boxes, classes): (Vec<_>, Vec<_>) = image
                    .boxes
                    .iter()
                    .map(|own| (corner_and_size(own.rect), class(output.class(own))))
                    .unzip();
                row.insert("objects".into(), json!({ "bbox": boxes, "category": classes }));
            }
            row.extend(
                output
                    .dataset
                    .attribute_names
                    .iter()
                    .cloned()
                    .zip(image.attributes.iter().zip(&types).map(|(own, retype)| retype(own))),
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
