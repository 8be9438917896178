//! Label Studio's JSON. Its JSON-MIN and CSV, with a row for each annotation, are read as that.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value, json};
use words::count;

use super::{items, numbers, read_json};
use crate::readers::annotated::Annotated;
use crate::readers::recognise::Source;
use crate::table::Table;
use crate::walk::{IMAGE_EXTENSIONS, has_extension};
use crate::{BoundingBox, CoordinateSpace, Error, Image, Rect, Result, Split, text};

pub(crate) const SHAPES: [&str; 3] = ["rectanglelabels", "polygonlabels", "ellipselabels"];
/// Their classes are read, and their shapes are not.
const TAGS: [&str; 3] = ["choices", "brushlabels", "keypointlabels"];
const OF_ANNOTATION: [&str; 7] =
    ["id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"];
const CHOICE_NAMES: [&str; 7] =
    ["choice", "choices", "label", "labels", "class", "category", "tag"];

/// In the form of the full export.
pub(crate) fn tasks(file: &Path) -> Result<Vec<Value>> {
    let rows = if has_extension(file, &["json"]) {
        items(&read_json(file)?).cloned().collect()
    } else {
        let table = Table::read(file, &["annotation_id"])?;
        let cell = |text: &str| {
            let parsed = serde_json::from_str(text).ok();
            parsed.filter(|own: &Value| own.is_array() || own.is_object()).unwrap_or(text.into())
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
        let Value::Object(fields) = row else {
            return Err(Error::new(file, "lists something that is no task; export it again"));
        };
        if fields.get("data").is_some_and(Value::is_object) {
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
            let kind = SHAPES.iter().chain(&TAGS).find(|kind| value.get(kind).is_some());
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

/// From an upload's path, a URL or `/data/local-files/?d=PATH`.
fn image_path(stated: &Value) -> PathBuf {
    let url = words::without_credentials(stated.as_str().unwrap_or_default());
    let path =
        url.split_once("?d=").map_or(url.split('?').next().unwrap_or(&url), |(_, path)| path);
    text::portable_path(&percent_encoding::percent_decode_str(path).decode_utf8_lossy())
}

/// The place of the annotation that counts: the ground truth, or else the last that was not skipped.
pub(crate) fn chosen(task: &Value) -> Option<usize> {
    let kept = items(&task["annotations"]).enumerate().filter(|own| own.1["was_cancelled"] != true);
    kept.max_by_key(|(_, own)| own["ground_truth"] == true).map(|(place, _)| place)
}

/// The key of its class, and its extent as shares of the image.
pub(crate) fn shape(result: &Value) -> Option<(&'static str, Rect)> {
    let value = &result["value"];
    let kind = SHAPES.into_iter().find(|kind| value[kind][0].is_string())?;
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
    let percents = match kind {
        "polygonlabels" => numbers(&value["points"]),
        "ellipselabels" => {
            let (across, down) = (number("radiusX")?, number("radiusY")?);
            corners([-across, -down, across, down])?
        }
        _ => corners([0.0, 0.0, number("width")?, number("height")?])?,
    };
    let shares: Vec<f64> = percents.iter().map(|own| own / 100.0).collect();
    Some((kind, Rect::around(&shares).filter(|_| shares.iter().all(|own| own.is_finite()))?))
}

pub(crate) fn polygon(result: &Value) -> Vec<f32> {
    numbers(&result["value"]["points"]).iter().map(|&percent| percent as f32 / 100.0).collect()
}

pub(crate) fn results(task: &Value) -> impl Iterator<Item = &Value> {
    chosen(task).into_iter().flat_map(|place| items(&task["annotations"][place]["result"]))
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    // The same project is often exported in several forms.
    let is_json = |file: &&PathBuf| has_extension(file, &["json"]);
    let has_json = source.files.iter().any(|file| is_json(&file));
    let mut files = source.files.iter().filter(|file| is_json(file) || !has_json);
    files.try_for_each(|file| read_file(file, into))
}

fn read_file(file: &Path, into: &mut Annotated) -> Result<()> {
    let (tasks, annotation) = (tasks(file)?, Arc::<Path>::from(file));
    let mut images = Vec::new();
    for (place, task) in tasks.iter().enumerate() {
        let data = task["data"].as_object().expect("every task has its data");
        let Some(key) = image_key(data) else {
            let task = PathBuf::from(format!("task {}", place + 1));
            into.miss(&task, Error::new(file, "a task names no image"));
            continue;
        };
        let mut image = Image {
            path: image_path(&data[key]),
            split: Split::of_file(file),
            space: CoordinateSpace::Relative,
            id: Some(place.to_string().into()),
            annotation: Some(annotation.clone()),
            ..Image::default()
        };
        for result in results(task) {
            let mut class = |name: &Value| into.classes.place(&text::from_json(name));
            let tags = TAGS.iter().flat_map(|kind| items(&result["value"][kind]));
            image.labels.extend(tags.map(&mut class));
            let object = |(kind, rect)| BoundingBox::new(class(&result["value"][kind][0]), rect);
            image.boxes.extend(shape(result).map(object));
            image.is_outlined |= !polygon(result).is_empty();
        }
        image.lacks_label_file = chosen(task).is_none();
        for (name, value) in data.iter().filter(|(name, _)| *name != key) {
            let names = &mut into.dataset.attribute_names;
            let column = names.iter().position(|own| own == name).unwrap_or(names.len());
            names.extend((column == names.len()).then(|| name.clone()));
            image.attributes.resize(names.len(), String::new());
            image.attributes[column] = text::from_json(value);
        }
        images.push(image);
    }
    let several = tasks.iter().filter(|task| items(&task["annotations"]).count() > 1).count();
    into.dataset.notes.extend((several > 0).then(|| {
        format!(
            "Of {} with several annotations, read the ground truth or the last.",
            count(several, "task")
        )
    }));
    let stated: Vec<PathBuf> = images.iter().map(|image| image.path.clone()).collect();
    let mut found = into.locator.find_all(&stated, file, Split::of_file(file).as_ref());
    if found.iter().all(Option::is_none) {
        let uploaded: Vec<&str> = stated.iter().map(|path| name_before_upload(path)).collect();
        found = into.locator.find_all(&uploaded, file, Split::of_file(file).as_ref());
    }
    for (mut image, file) in images.into_iter().zip(found) {
        image.path = image.path.strip_prefix("/").unwrap_or(&image.path).into();
        into.add_located(image, file);
    }
    Ok(())
}

/// An upload gets eight hexadecimal digits and a hyphen in front.
fn name_before_upload(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split_once('-').filter(|(prefix, _)| prefix.len() == 8).map_or(name, |parts| parts.1)
}
