//! Ultralytics' NDJSON: a line for the dataset, then one for each image.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{UNKNOWN_SHAPES, items, numbers};
use crate::readers::annotated::Annotated;
use crate::readers::recognise::Source;
use crate::{BoundingBox, CoordinateSpace, Error, FaultKind, Image, Rect, Result, Split, text};

/// The keys under `annotations` that list objects.
pub(crate) const KINDS: [&str; 5] = ["boxes", "segments", "obb", "pose", "keypoints"];

/// Returns each line with its number.
pub(crate) fn records(file: &Path) -> Result<Vec<(u64, Value)>> {
    let parse = |(number, line): (u64, &str)| match serde_json::from_str(line) {
        Ok(record @ Value::Object(_)) => Ok((number, record)),
        _ => Err(Error::at(file, number, "is no JSON object; mend it or export it again")),
    };
    text::lines(&text::read(file)?).map(parse).collect()
}

/// An image's objects as their kind and their numbers, of which the first is the class.
pub(crate) fn objects(record: &Value) -> impl Iterator<Item = (&'static str, Vec<f64>)> {
    let of_kind = |kind| items(&record["annotations"][kind]).map(move |row| (kind, numbers(row)));
    KINDS.into_iter().flat_map(of_kind)
}

/// How many of an image's annotations lie under no key that is read.
fn unknown_objects(record: &Value) -> usize {
    let Some(kinds) = record["annotations"].as_object() else {
        return items(&record["annotations"]).count();
    };
    let unknown = kinds
        .iter()
        .filter(|(kind, _)| !KINDS.contains(&kind.as_str()) && *kind != "classification");
    unknown.map(|(_, list)| list.as_array().map_or(usize::from(!list.is_null()), Vec::len)).sum()
}

fn object(kind: &str, numbers: &[f64]) -> Option<(f64, Rect)> {
    let (&class, rest) = numbers.split_first()?;
    match (kind, rest) {
        ("segments" | "obb", [_, _, _, _, _, _, ..]) => Some((class, Rect::around(rest)?)),
        ("segments" | "obb", _) => None,
        _ => Some((class, Rect::from_centre_and_size(*rest.first_chunk()?))),
    }
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    source.files.iter().try_for_each(|file| read_file(file, into))
}

fn read_file(file: &Path, into: &mut Annotated) -> Result<()> {
    let (mut by_split, annotation) = (BTreeMap::<_, Vec<Image>>::new(), Arc::<Path>::from(file));
    for (line, record) in records(file)? {
        if record["type"] == "dataset" {
            let names = record["class_names"].as_object().into_iter().flatten();
            let names =
                names.filter_map(|(id, name)| Some((id.parse().ok()?, text::from_json(name))));
            into.dataset.class_ids.extend(names);
            continue;
        }
        let inventory = &mut into.dataset.inventory;
        if record["type"].as_str().is_some_and(|kind| kind != "image") {
            inventory.leave_records_unexplained("lines of an unknown type", 1);
            continue;
        }
        inventory.leave_records_unexplained(UNKNOWN_SHAPES, unknown_objects(&record));
        let mut class = |id: f64| {
            let name = into.dataset.class_ids.get(&(id as u64)).cloned();
            if name.is_none() {
                into.dataset.fault(FaultKind::UndeclaredClass, file, format!("class id {id}"));
            }
            into.classes.place(&name.unwrap_or_else(|| id.to_string()))
        };
        let lacks =
            |what| Error::at(file, line, format!("lacks {what}; mend it or export it again"));
        let mut boxes = Vec::new();
        for (kind, numbers) in objects(&record) {
            let (id, rect) =
                object(kind, &numbers).ok_or_else(|| lacks("an object's coordinates"))?;
            boxes.push(BoundingBox::new(class(id), rect));
        }
        let split = record["split"].as_str().map(Split::named);
        by_split.entry(split.clone()).or_default().push(Image {
            path: text::portable_path(record["file"].as_str().ok_or_else(|| lacks("`file`"))?),
            labels: numbers(&record["annotations"]["classification"])
                .into_iter()
                .map(class)
                .collect(),
            boxes,
            is_outlined: objects(&record).any(|(kind, _)| kind == "segments"),
            split,
            space: CoordinateSpace::Relative,
            id: Some(line.to_string().into()),
            annotation: Some(annotation.clone()),
            ..Image::default()
        });
    }
    by_split.into_values().for_each(|images| into.add(file, images));
    Ok(())
}
