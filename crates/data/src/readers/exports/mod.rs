//! What labelling tools export, beside the formats that trainers read.

pub(super) mod bdd;
pub(crate) mod kitti;
pub(crate) mod label_studio;
pub(crate) mod labelme;
pub(crate) mod ndjson;
pub(crate) mod roboflow;
pub(super) mod via;

use std::path::Path;

use serde_json::Value;

use crate::walk::has_extension;
use crate::{Error, Format, Result, Split, json, text};

pub(super) const EXTENSIONS: &[&str] = &["json", "ndjson", "jsonl", "csv", "txt"];
/// The names under which the inventory counts records that give no object.
pub(super) const WITHOUT_AREA: &str = "shapes without an area, such as points";
pub(super) const UNKNOWN_SHAPES: &str = "shapes of an unknown kind, or without coordinates";

/// The rule for files that list the images of another one again.
pub(super) const OTHER_EXPORTS: &str = "other exports of the same images";

pub(super) fn format_of(file: &Path) -> Option<Format> {
    let (head, is) = (text::head(file), |extension| has_extension(file, &[extension]));
    let has = |keys: &[&str]| keys.iter().all(|key| head.contains(&format!("\"{key}\"")));
    let first_line = text::lines(&head).next().map_or("", |line| line.1);
    let is_list = is("json") && head.trim_start().starts_with('[');
    match () {
        // An embedded image may push the shapes beyond the file's head.
        _ if is("json")
            && !is_list
            && (has(&["imageData"])
                || has(&["shapes", "imagePath"])
                || has(&["shapes", "points"])) =>
        {
            Some(Format::LabelMe)
        }
        _ if is("json")
            && (has(&["_via_settings"])
                || has(&["filename", "regions", "file_attributes"])
                || has(&["filename", "shape_attributes"])) =>
        {
            Some(Format::Via)
        }
        _ if is("csv") && first_line.contains(via::SHAPES) => Some(Format::Via),
        _ if is("json") && is_bdd(&head) => Some(Format::Bdd),
        _ if is_list
            && (has(&["from_name"])
                || has(&["annotations", "data"])
                || has(&["annotation_id", "annotator"])) =>
        {
            Some(Format::LabelStudio)
        }
        _ if is("csv")
            && ["annotation_id", "annotator", "lead_time"]
                .iter()
                .all(|column| first_line.contains(column)) =>
        {
            Some(Format::LabelStudio)
        }
        _ if file.ends_with(roboflow::FILE) && first_line.starts_with("filename") => {
            Some(Format::Roboflow)
        }
        _ if (is("ndjson") || is("jsonl")) && has(&["type", "dataset", "class_names"]) => {
            Some(Format::Ndjson)
        }
        _ if is("txt") && kitti::row(first_line).is_some() => Some(Format::Kitti),
        _ => None,
    }
}

pub(super) fn is_bdd(head: &str) -> bool {
    let has = |key: &str| head.contains(&format!("\"{key}\""));
    has("name") && has("category") && (has("box2d") || has("poly2d") || has("rle") && has("labels"))
}

pub(crate) fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&json::read(path)?).map_err(|error| Error::json(path, &error))
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Some tools write their numbers as text.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| text::number(value.as_str()?))
}

/// Flattens a list of numbers, or of points.
fn numbers(list: &Value) -> Vec<f64> {
    items(list).flat_map(|item| number(item).into_iter().chain(numbers(item))).collect()
}

/// For a file that annotates one image, from the nearest folder that is named like a split.
fn split_of_folder(file: &Path) -> Option<Split> {
    file.iter().rev().skip(1).take(2).find_map(|name| Split::recognise(&name.to_string_lossy()))
}
