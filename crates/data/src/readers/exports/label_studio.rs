//! Label Studio's JSON. Its JSON-MIN and CSV, with a row for each annotation, are read as that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{OTHER_EXPORTS, items, numbers, read_json};
use crate::labels::UNNAMED_CLASS;
use crate::readers::annotated::Annotated;
use crate::readers::recognise::Source;
use crate::table::Table;
use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{BoundingBox, CoordinateSpace, Error, Image, Rect, Result, Split, text};

/// The keys that may hold a region's class, the likeliest first.
pub(crate) const SHAPE_LABELS: [&str; 5] =
    ["rectanglelabels", "polygonlabels", "ellipselabels", "labels", "choices"];
/// Their classes are read, and their shapes are not.
const UNREAD_SHAPES: [&str; 2] = ["brushlabels", "keypointlabels"];
const TAGS: [&str; 2] = ["choices", "taxonomy"];
/// The types of results that hold no class.
const REMARKS: [&str; 6] = ["textarea", "rating", "number", "datetime", "relation", "pairwise"];
const OF_ANNOTATION: [&str; 7] =
    ["id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"];
const CHOICE_NAMES: [&str; 7] =
    ["choice", "choices", "label", "labels", "class", "category", "tag"];

/// Returns the tasks in the form of the full export.
pub(crate) fn tasks(file: &Path) -> Result<Vec<Value>> {
    let rows = if has_extension(file, &["json"]) {
        items(&read_json(file)?).cloned().collect()
    } else {
        let table = Table::read(file, &["annotation_id"])?;
        let cell = |text: &str| {
            let parsed = serde_json::from_str(text).ok();
            parsed.filter(|json: &Value| json.is_array() || json.is_object()).unwrap_or(text.into())
        };
        let row = |row: crate::Row| {
            table
                .columns
                .iter()
                .enumerate()
                .map(|(at, name)| (name.clone(), cell(row.cell(at))))
                .collect()
        };
        table.rows().map(row).collect::<Vec<Value>>()
    };
    let (mut tasks, mut places) = (Vec::<Value>::new(), HashMap::new());
    for row in rows {
        let Value::Object(mut fields) = row else {
            return Err(Error::new(file, "lists something that is no task; export it again"));
        };
        if fields.get("data").is_some_and(Value::is_object) {
            // Before version 1, annotations had another name.
            if let Some(annotations) = fields.remove("completions") {
                fields.entry("annotations").or_insert(annotations);
            }
            tasks.push(fields.into());
            continue;
        }
        let task = from_row(fields);
        let place = *places.entry(task["data"].to_string()).or_insert(tasks.len());
        match tasks.get_mut(place).and_then(|first| first["annotations"].as_array_mut()) {
            Some(earlier) => earlier.extend(items(&task["annotations"]).cloned()),
            None => tasks.push(task),
        }
    }
    Ok(tasks)
}

/// A row mixes the task's data with its results, and only their form and names tell them apart.
fn from_row(mut fields: Map<String, Value>) -> Value {
    let is_annotated = fields.get("annotation_id").is_none_or(|id| !text::from_json(id).is_empty());
    fields.retain(|name, _| !OF_ANNOTATION.contains(&&**name));
    let (image, is_alone) = (image_key(&fields).cloned(), fields.len() == 2);
    let (mut data, mut results) = (Map::new(), Vec::new());
    for (name, cell) in fields {
        let is_choice =
            Some(&name) != image.as_ref() && (is_alone || CHOICE_NAMES.contains(&&*name));
        let values = match cell {
            Value::Array(all) if all.iter().all(Value::is_object) => all,
            cell if cell.get("choices").is_some() => vec![cell],
            cell if is_choice && text::from_json(&cell).is_empty() => Vec::new(),
            cell if is_choice => vec![json!({ "choices": [cell] })],
            cell => {
                data.insert(name, cell);
                continue;
            }
        };
        results.extend(values.into_iter().map(|value| {
            let mut kinds = SHAPE_LABELS.iter().chain(&UNREAD_SHAPES).chain(&TAGS);
            let kind = kinds.find(|kind| value.get(kind).is_some());
            let [width, height] =
                ["original_width", "original_height"].map(|key| value[key].clone());
            json!({
                "type": kind, "from_name": name, "to_name": image,
                "original_width": width, "original_height": height, "value": value,
            })
        }));
    }
    json!({ "data": data, "annotations": Vec::from_iter(is_annotated.then(|| json!({ "result": results }))) })
}

/// The field of a task's data that names its image.
pub(crate) fn image_key(data: &Map<String, Value>) -> Option<&String> {
    let names_image = |key: &&String| has_extension(&image_path(&data[*key]), IMAGE_EXTENSIONS);
    data.keys().find(names_image).or(data.keys().find(|key| *key == "image"))
}

/// Takes the path from an upload's path, a URL or `/data/local-files/?d=PATH`.
fn image_path(stated: &Value) -> PathBuf {
    let url = words::without_credentials(stated.as_str().unwrap_or_default());
    let path =
        url.split_once("?d=").map_or(url.split('?').next().unwrap_or(&url), |(_, path)| path);
    text::portable_path(&percent_encoding::percent_decode_str(path).decode_utf8_lossy())
}

/// The place of the annotation that counts: the ground truth, or else the last that was not skipped.
pub(crate) fn chosen(task: &Value) -> Option<usize> {
    let kept =
        items(&task["annotations"]).enumerate().filter(|(_, entry)| entry["was_cancelled"] != true);
    kept.max_by_key(|(_, entry)| entry["ground_truth"] == true).map(|(place, _)| place)
}

/// Returns the extent of a rectangle, polygon or ellipse, as shares of the image.
pub(crate) fn extent(result: &Value) -> Option<Rect> {
    let value = &result["value"];
    let number = |key: &str| value[key].as_f64();
    let size = ["original_width", "original_height"]
        .map(|key| result[key].as_f64().filter(|side| *side >= 1.0).unwrap_or(1.0));
    // A shape is turned about its x and y, in pixels and not in percent.
    let turned = |[across, down]: [f64; 2]| {
        let (sine, cosine) = number("rotation").unwrap_or(0.0).to_radians().sin_cos();
        let aspect = size[0] / size[1];
        let (x, y) =
            (across * cosine - down * sine / aspect, across * sine * aspect + down * cosine);
        Some([number("x")? + x, number("y")? + y])
    };
    let corners = |[left, top, right, bottom]: [f64; 4]| {
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
        Some(corners.into_iter().map(turned).collect::<Option<Vec<_>>>()?.concat())
    };
    let percents = match () {
        _ if value["points"].is_array() => numbers(&value["points"]),
        _ if value["radiusX"].is_number() => {
            let (across, down) = (number("radiusX")?, number("radiusY")?);
            corners([-across, -down, across, down])?
        }
        _ => corners([0.0, 0.0, number("width")?, number("height")?])?,
    };
    let shares: Vec<f64> = percents.iter().map(|percent| percent / 100.0).collect();
    Rect::around(&shares).filter(|_| shares.iter().all(|share| share.is_finite()))
}

/// A shape that the annotator drew. Each control that applies to it adds a result of its own.
pub(crate) struct Region {
    /// The places of its results.
    pub(crate) places: Vec<usize>,
    /// The place of the result that names its class, and the key there.
    pub(crate) class_at: Option<(usize, &'static str)>,
    rect: Rect,
    /// A polygon's corners. The list is empty for any other shape.
    pub(crate) polygon: Vec<f32>,
}

/// One region for each of the image's boxes, in their order.
pub(crate) fn regions(results: &[Value]) -> Vec<Region> {
    let (mut regions, mut latest) = (Vec::<Region>::new(), HashMap::new());
    for (place, result) in results.iter().enumerate() {
        // The short exports have no ids, and some converters give all regions the same.
        let (id, rect) = (text::from_json(&result["id"]), extent(result));
        let key = if id.is_empty() { format!("{rect:?}") } else { id };
        let is_its_region = |region: &&mut Region| {
            let has_control = |&other: &usize| results[other]["from_name"] == result["from_name"];
            rect.is_none_or(|rect| rect == region.rect) && !region.places.iter().any(has_control)
        };
        match (latest.get(&key).and_then(|&at| regions.get_mut(at)).filter(is_its_region), rect) {
            (Some(region), _) => region.places.push(place),
            (None, Some(rect)) => {
                let percents = numbers(&result["value"]["points"]);
                let polygon = percents.iter().map(|&percent| percent as f32 / 100.0).collect();
                latest.insert(key, regions.len());
                regions.push(Region { places: vec![place], class_at: None, rect, polygon });
            }
            (None, None) => {}
        }
    }
    for region in &mut regions {
        region.class_at = SHAPE_LABELS.into_iter().find_map(|key| {
            let names_class = |&&place: &&usize| results[place]["value"][key][0].is_string();
            Some((*region.places.iter().find(names_class)?, key))
        });
    }
    regions
}

/// The classes that a result gives the whole image. Of a path in a taxonomy, that is its end.
pub(crate) fn tags(result: &Value) -> impl Iterator<Item = String> {
    let keys = TAGS.iter().chain(&UNREAD_SHAPES).filter(|_| extent(result).is_none());
    let name = |tag: &Value| text::from_json(items(tag).last().unwrap_or(tag));
    keys.flat_map(|key| items(&result["value"][key])).map(name)
}

/// Those of the annotation that counts.
pub(crate) fn results(task: &Value) -> &[Value] {
    let results = chosen(task).and_then(|place| task["annotations"][place]["result"].as_array());
    results.map_or(&[], Vec::as_slice)
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    // The same project is often exported in several forms.
    let has_json = source.files.iter().any(|file| has_extension(file, &["json"]));
    for file in &source.files {
        if has_json && !has_extension(file, &["json"]) {
            into.ignore_file(file, OTHER_EXPORTS);
        } else {
            read_file(file, into)?;
        }
    }
    Ok(())
}

fn read_file(file: &Path, into: &mut Annotated) -> Result<()> {
    let (tasks, annotation) = (tasks(file)?, Arc::<Path>::from(file));
    let mut images = Vec::new();
    for (place, task) in tasks.iter().enumerate() {
        let data = task["data"].as_object().expect("every task has its data");
        let Some(key) = image_key(data) else {
            let task = PathBuf::from(format!("task {}", place + 1));
            into.miss(&task, Error::new(file, "a task names no image"));
            into.dataset.inventory.leave_records_unexplained("tasks that name no image", 1);
            continue;
        };
        let mut image = Image {
            path: image_path(&data[key]),
            split: Split::of_file(file),
            space: CoordinateSpace::Relative,
            id: Some(place.to_string().into()),
            annotation: Some(annotation.clone()),
            lacks_label_file: chosen(task).is_none(),
            attributes: into.dataset.attributes_from(data.iter().filter(|(name, _)| *name != key)),
            ..Image::default()
        };
        annotate(&mut image, results(task), into);
        let (inventory, annotations) = (&mut into.dataset.inventory, items(&task["annotations"]));
        let others = annotations.count().saturating_sub(1);
        inventory.ignore_records("annotations beside a task's ground truth or its last", others);
        inventory.ignore_records("predictions of a model", items(&task["predictions"]).count());
        images.push(image);
    }
    let stated: Vec<PathBuf> = images.iter().map(|image| image.path.clone()).collect();
    let mut found = into.locator.find_all(&stated, file, Split::of_file(file).as_ref());
    if found.iter().all(Option::is_none) {
        let uploaded: Vec<&str> = stated.iter().map(|path| name_before_upload(path)).collect();
        found = into.locator.find_all(&uploaded, file, Split::of_file(file).as_ref());
    }
    // Where no task is annotated, the file is a plain list of images.
    let is_annotated = images.iter().any(|image| !image.lacks_label_file);
    for (mut image, file) in images.into_iter().zip(found) {
        image.path = image.path.strip_prefix("/").unwrap_or(&image.path).into();
        if is_annotated && image.lacks_label_file {
            into.dataset.inventory.ignore_records("tasks that were skipped or not annotated", 1);
            if let Some(file) = &file {
                into.ignore_file(file, "images of tasks without an annotation");
            }
            into.dataset.unannotated.push(file.unwrap_or(image.path));
        } else {
            into.add_located(image, file);
        }
    }
    Ok(())
}

fn annotate(image: &mut Image, results: &[Value], into: &mut Annotated) {
    let (mut is_of_region, inventory) = (vec![false; results.len()], &mut into.dataset.inventory);
    for region in regions(results) {
        let names = region.class_at.map(|(place, key)| &results[place]["value"][key]);
        let name = names.map_or(UNNAMED_CLASS.into(), |names| text::from_json(&names[0]));
        image.boxes.push(BoundingBox::new(into.classes.place(&name), region.rect));
        image.is_outlined |= !region.polygon.is_empty();
        region.places.iter().for_each(|&place| is_of_region[place] = true);
        // One result draws it, and a second may name its class.
        let is_used = |&&place: &&usize| region.class_at.is_some_and(|(at, _)| at == place);
        let remarks = region.places[1..].iter().filter(|place| !is_used(place)).count();
        let further = names.map_or(0, |names| items(names).count() - 1);
        inventory.ignore_records("further labels and attributes of regions", remarks + further);
    }
    for (result, _) in results.iter().zip(is_of_region).filter(|(_, is_of_region)| !is_of_region) {
        image.labels.extend(tags(result).map(|name| into.classes.place(&name)));
        let has = |keys: &[&str]| keys.iter().any(|key| result["value"][key].is_array());
        match result["type"].as_str() {
            _ if has(&TAGS) => {}
            _ if has(&UNREAD_SHAPES) => {
                inventory.ignore_records("shapes of brushes and key points, whose class is read", 1)
            }
            Some(kind) if REMARKS.contains(&kind) => {
                inventory.ignore_records("texts, ratings and relations", 1)
            }
            _ => inventory.leave_records_unexplained("results of an unknown kind", 1),
        }
    }
}

/// An upload gets eight hexadecimal digits and a hyphen in front.
fn name_before_upload(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split_once('-').filter(|(prefix, _)| prefix.len() == 8).map_or(name, |parts| parts.1)
}
