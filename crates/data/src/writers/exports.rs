//! The labelling tools' formats. An image keeps its original entry, with its classes as they now are.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::{Detail, Output, layout, sheet};
use crate::labels::UNNAMED_CLASS;
use crate::readers::exports::{items, kitti, label_studio, labelme, ndjson, read_json, roboflow};
use crate::text::spelt;
use crate::{BoundingBox, Image, Result, text};

impl Output<'_> {
    /// The file that says more of an image than its boxes do, if that is to be carried over.
    fn original<'a>(&self, image: &'a Image) -> Option<&'a Path> {
        image.annotation.as_deref().filter(|_| self.detail > Detail::Boxes)
    }

    fn tag_names<'a>(&'a self, image: &'a Image) -> impl Iterator<Item = &'a String> {
        self.tags(image).map(|class| &self.dataset.classes[class])
    }
}

type Entries = Vec<(u64, Value)>;

/// The entries of files that annotate many images, by the ids that their reader gave.
struct Originals<'a> {
    read: fn(&Path) -> Result<Entries>,
    files: HashMap<&'a Path, HashMap<u64, Value>>,
}

impl<'a> Originals<'a> {
    fn entry(&mut self, output: &Output, image: &'a Image) -> Result<Option<Value>> {
        let Some(file) = output.original(image) else { return Ok(None) };
        let entries = match self.files.entry(file) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert((self.read)(file)?.into_iter().collect()),
        };
        Ok(image.id.as_ref().and_then(|id| entries.get(&id.parse().ok()?)).cloned())
    }
}

fn items_mut(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}

pub(super) fn labelme(output: &Output) -> Result<()> {
    for (image, place) in output.images() {
        let rectangle = |object: &BoundingBox| {
            let [left, top, right, bottom] = object.rect.edges();
            json!({ "points": [[left, top], [right, bottom]], "shape_type": "rectangle", "flags": {} })
        };
        let [width, height] = image.space.extent().unwrap_or_default().map(|side| side as u32);
        let mut document =
            output.original(image).map(read_json).transpose()?.unwrap_or_else(|| {
                let shapes: Value = image.boxes.iter().map(rectangle).collect();
                json!({
                    "version": "5.0.0", "shapes": shapes, "imageData": null,
                    "imageHeight": height, "imageWidth": width,
                })
            });
        for (group, object) in labelme::groups(&document).iter().zip(&image.boxes) {
            for &place in &group.places {
                document["shapes"][place]["label"] = output.class(object).into();
            }
        }
        let mut flags: Map<_, _> = document["flags"].as_object().cloned().unwrap_or_default();
        flags.values_mut().for_each(|is_set| *is_set = false.into());
        flags.extend(output.tag_names(image).map(|name| (name.clone(), true.into())));
        document["flags"] = flags.into();
        document["imagePath"] = place.file_name().unwrap_or_default().to_string_lossy().into();
        output.save(place.with_extension("json"), format!("{document:#}\n"))?;
    }
    Ok(())
}

pub(super) fn kitti(output: &Output) -> Result<()> {
    for (image, place) in output.images() {
        let name = |object: &BoundingBox| output.class(object).replace(' ', "_");
        let mut objects = image.boxes.iter();
        let rows: String = match output.original(image).map(text::read).transpose()? {
            Some(original) => {
                let renamed = |(_, line): (u64, &str)| {
                    let (class, rest) = line.split_once(char::is_whitespace)?;
                    let class = if class == kitti::DONT_CARE {
                        class.into()
                    } else {
                        name(objects.next()?)
                    };
                    Some(format!("{class} {rest}\n"))
                };
                text::lines(&original).filter_map(renamed).collect()
            }
            None => {
                let row = |object: &BoundingBox| {
                    let corners = object.rect.edges().map(|edge| format!("{edge:.2}")).join(" ");
                    format!("{} 0 0 -10 {corners} -1 -1 -1 -1000 -1000 -1000 -10\n", name(object))
                };
                objects.map(row).collect()
            }
        };
        let folder: PathBuf = [&layout::split_name(image), "label_2"].iter().collect();
        output
            .save(folder.join(place.file_name().unwrap_or_default()).with_extension("txt"), rows)?;
    }
    Ok(())
}

pub(super) fn roboflow(output: &Output) -> Result<()> {
    let classes = &output.dataset.classes;
    for (split, members) in output.splits() {
        let row = |(image, place): (&Image, &Path)| {
            let flags =
                (0..classes.len()).map(|class| u8::from(image.labels.contains(&class)).to_string());
            [spelt(place.strip_prefix(&split).unwrap_or(place))].into_iter().chain(flags).collect()
        };
        let header = [&["filename".to_owned()], &classes[..]].concat();
        let rows = [header].into_iter().chain(members.into_iter().map(row));
        output.save(Path::new(&split).join(roboflow::FILE), sheet(b',', rows))?;
    }
    Ok(())
}

pub(super) const NDJSON: &str = "dataset.ndjson";

pub(super) fn ndjson(output: &Output) -> Result<()> {
    let ((names, ids), dataset) = (output.numbering(0), output.dataset);
    let mut originals = Originals { read: ndjson::records, files: HashMap::new() };
    let first = dataset.images.iter().find_map(|image| output.original(image));
    let records = first.map(ndjson::records).transpose()?.into_iter().flatten();
    let task = if dataset.has_boxes { "detect" } else { "classify" };
    let mut header = records.map(|(_, record)| record).find(|record| record["type"] == "dataset");
    let header = header.get_or_insert_with(|| json!({ "type": "dataset", "task": task }));
    header["class_names"] = json!(names);
    let mut lines = format!("{header}\n");
    for (image, place) in output.images() {
        let row = |BoundingBox { rect, .. }: &BoundingBox| {
            json!([0, rect.centre()[0], rect.centre()[1], rect.width(), rect.height()])
        };
        let mut record = originals.entry(output, image)?.unwrap_or_else(|| {
            json!({ "type": "image", "annotations": { "boxes": Value::from_iter(image.boxes.iter().map(row)) } })
        });
        let mut annotations = record["annotations"].as_object().cloned().unwrap_or_default();
        let mut classes = image.boxes.iter().map(|object| ids[object.class]);
        for kind in ndjson::KINDS {
            let rows = annotations.get_mut(kind).into_iter().flat_map(items_mut);
            rows.filter_map(|row| row.get_mut(0))
                .zip(&mut classes)
                .for_each(|(id, class)| *id = class.into());
        }
        if !dataset.has_boxes {
            annotations.insert(
                "classification".into(),
                output.tags(image).map(|class| ids[class]).collect(),
            );
        }
        let split = layout::split_name(image);
        record["annotations"] = annotations.into();
        record["file"] =
            spelt(place.strip_prefix(Path::new("images").join(&split)).unwrap_or(place)).into();
        record["split"] = match &*split {
            "" => Value::Null,
            "validation" => "val".into(),
            name => name.into(),
        };
        lines += &format!("{record}\n");
    }
    output.save(NDJSON, lines)
}

pub(super) fn label_studio(output: &Output) -> Result<()> {
    let read = |file: &Path| Ok((0..).zip(label_studio::tasks(file)?).collect());
    let mut originals = Originals { read, files: HashMap::new() };
    for (split, members) in output.splits() {
        let mut tasks = Vec::new();
        for (image, place) in members {
            let mut task =
                originals.entry(output, image)?.unwrap_or_else(|| new_task(output, image));
            let key = task["data"].as_object().and_then(label_studio::image_key).cloned();
            let key = key.unwrap_or("image".into());
            let path = spelt(place);
            let path = percent_encoding::utf8_percent_encode(&path, URL_SIGNS);
            task["data"][&key] = format!("/data/local-files/?d={path}").into();
            if let Some(chosen) =
                label_studio::chosen(&task).filter(|&place| task["annotations"][place].is_object())
            {
                rename_results(output, image, &key, &mut task["annotations"][chosen]["result"]);
            }
            tasks.push(task);
        }
        let name = if split.is_empty() { "tasks" } else { &split };
        output.save(format!("{name}.json"), format!("{:#}\n", Value::from(tasks)))?;
    }
    Ok(())
}

const URL_SIGNS: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn new_task(output: &Output, image: &Image) -> Value {
    let result = |BoundingBox { rect, .. }: &BoundingBox| {
        let [x, y, width, height] =
            [rect.left, rect.top, rect.width(), rect.height()].map(|share| 100.0 * share);
        let value =
            json!({ "x": x, "y": y, "width": width, "height": height, "rectanglelabels": [""] });
        json!({ "type": "rectanglelabels", "from_name": "label", "to_name": "image", "value": value })
    };
    let data: Value =
        output.dataset.attribute_names.iter().cloned().zip(image.attributes.clone()).collect();
    json!({ "data": data, "annotations": [{ "result": Value::from_iter(image.boxes.iter().map(result)) }] })
}

fn rename_results(output: &Output, image: &Image, image_key: &str, results: &mut Value) {
    let regions = label_studio::regions(results.as_array().map_or(&[], Vec::as_slice));
    for (region, object) in regions.iter().zip(&image.boxes) {
        let unnamed = (region.places[0], label_studio::SHAPE_LABELS[0]);
        if region.class_at.is_some() || output.class(object) != UNNAMED_CLASS {
            let (place, key) = region.class_at.unwrap_or(unnamed);
            let labels = &mut results[place]["value"][key];
            let further = items(labels).skip(1).cloned();
            *labels = [output.class(object).into()].into_iter().chain(further).collect();
        }
    }
    let is_stated =
        |name: &String| items(results).flat_map(label_studio::tags).any(|tag| tag == *name);
    if !output.tag_names(image).all(is_stated) {
        let is_choice = |result: &&Value| {
            result["value"].get("choices").is_some() && label_studio::extent(result).is_none()
        };
        let control = items(results)
            .find(is_choice)
            .map_or("choice".into(), |result| result["from_name"].clone());
        let value = json!({ "choices": Vec::from_iter(output.tag_names(image)) });
        let choice = json!({ "type": "choices", "from_name": control, "to_name": image_key, "value": value });
        *results =
            items(results).filter(|result| !is_choice(result)).cloned().chain([choice]).collect();
    }
}
