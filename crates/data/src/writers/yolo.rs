//! An Ultralytics dataset.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::{Detail, Output};
use crate::readers::yolo::labels;
use crate::{BoundingBox, Result, text};

pub(super) const CONFIGURATION: &str = "data.yaml";

pub(super) fn write(output: &Output) -> Result<()> {
    let ids = output.numbering(0).1;
    for (image, place) in output.images() {
        let original = image
            .annotation
            .as_deref()
            .filter(|_| output.detail > Detail::Boxes)
            .map(text::read)
            .transpose()?
            .unwrap_or_default();
        let mut lines = labels::lines(&original).map(|(_, line)| line);
        // A row keeps its numbers as written, so that polygons and poses survive.
        let row = |object: &BoundingBox| {
            let numbers =
                lines.next().and_then(|line| line.split_once([' ', '\t'])).map(|(_, rest)| rest);
            let numbers = numbers
                .filter(|text| text.split_whitespace().all(|cell| cell.parse::<f64>().is_ok()));
            let ([x, y], rect) = (object.rect.centre(), object.rect);
            let plain = || format!("{x:.6} {y:.6} {:.6} {:.6}", rect.width(), rect.height());
            format!("{} {}\n", ids[object.class], numbers.map_or_else(plain, String::from))
        };
        let labels = Path::new("labels").join(place.strip_prefix("images").unwrap_or(place));
        output
            .save(labels.with_extension("txt"), image.boxes.iter().map(row).collect::<String>())?;
    }
    configuration(output)
}

/// Writes YOLO's layout, with DOTA's rows in `labelTxt`.
pub(super) fn dota(output: &Output) -> Result<()> {
    for (image, place) in output.images() {
        let row = |(place, object): (usize, &BoundingBox)| {
            let oriented = output
                .segmentation(image, place)
                .and_then(|shape| Deserialize::deserialize(&shape[0]).ok());
            let corners: [f64; 8] = oriented.unwrap_or(object.rect.polygon());
            let corners = corners.map(|number| number.to_string()).join(" ");
            format!("{corners} {} {}\n", output.class(object), u8::from(object.difficult))
        };
        let labels = Path::new("labelTxt").join(place.strip_prefix("images").unwrap_or(place));
        let rows: String = image.boxes.iter().enumerate().map(row).collect();
        output.save(labels.with_extension("txt"), rows)?;
    }
    configuration(output)
}

fn configuration(output: &Output) -> Result<()> {
    let names = output.numbering(0).0;
    // JSON's strings are YAML's too. Ultralytics wants a name for every id up to the last.
    let name = |id: u64| {
        format!(
            "  {id}: {}\n",
            Value::from(names.get(&id).cloned().unwrap_or_else(|| id.to_string()))
        )
    };
    let names: String = (0..names.keys().last().map_or(0, |last| last + 1)).map(name).collect();
    let present = output.splits();
    let folder = |key: &str| match key {
        _ if present.contains_key(key) => format!(" images/{key}"),
        "train" if present.contains_key("") && present.len() == 1 => " images/".into(),
        "train" if present.contains_key("") => " images/train".into(),
        _ => String::new(),
    };
    // Ultralytics refuses a file without these two keys, even to score on `test`.
    let keys: BTreeSet<&str> = present
        .keys()
        .map(String::as_str)
        .chain(["train", "val"])
        .filter(|key| !key.is_empty())
        .collect();
    let splits: String = keys.iter().map(|key| format!("{key}:{}\n", folder(key))).collect();
    let poses = if output.detail > Detail::Boxes { &output.dataset.pose_settings } else { "" };
    output.save(CONFIGURATION, format!("{splits}{poses}names:\n{names}"))
}
