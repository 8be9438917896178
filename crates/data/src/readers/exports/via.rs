//! The VGG Image Annotator, versions 1 and 2: its JSON and CSV exports, and its project file.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};
use words::list;

use super::{items, numbers, read_json};
use crate::dataset::ClassNames;
use crate::labels::UNNAMED_CLASS;
use crate::readers::annotated::Annotated;
use crate::readers::parts::{self, NO_LABEL, Object, doubt_class_field};
use crate::readers::recognise::Source;
use crate::table::{LABEL, Table, is_among};
use crate::walk::has_extension;
use crate::{Dataset, Error, Format, Image, Inventory, Rect, Result, text};

/// The CSV's column of shapes.
pub(super) const SHAPES: &str = "region_shape_attributes";
/// Names for the attribute that holds the class, beside those that tables use.
const CLASS_FIELDS: &[&str] = &["name", "names", "type", "object", "objects", "object_name"];

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let files: Vec<Vec<Value>> =
        source.files.iter().map(|file| entries(file)).collect::<Result<_>>()?;
    let field = class_field(source, &files, into)?;
    let read = source.files.iter().zip(&files);
    let read = read.map(|(file, entries)| (file.as_path(), part(file, entries, field.as_deref())));
    parts::add(read.collect(), into);
    Ok(())
}

/// Version 1 keeps in an object what version 2 keeps in a list.
fn members(holder: &Value) -> impl Iterator<Item = &Value> {
    items(holder).chain(holder.as_object().into_iter().flat_map(|fields| fields.values()))
}

/// One entry for each image, as the JSON export has it.
fn entries(file: &Path) -> Result<Vec<Value>> {
    if has_extension(file, &["json"]) {
        let whole = read_json(file)?;
        return Ok(members(whole.get("_via_img_metadata").unwrap_or(&whole)).cloned().collect());
    }
    let table = Table::read(file, &["filename", SHAPES])?;
    let (name, shape) = (table.required(&["filename"])?, table.required(&[SHAPES])?);
    let (of_file, of_region) =
        (table.column(&["file_attributes"])?, table.column(&["region_attributes"])?);
    let (mut entries, mut places) = (Vec::new(), HashMap::new());
    for row in table.rows() {
        let parsed = |column: Option<usize>| match column.filter(|&at| !row.cell(at).is_empty()) {
            Some(at) => serde_json::from_str(row.cell(at)).map_err(|_| row.refuse(at, "JSON")),
            None => Ok(json!({})),
        };
        let place = *places.entry(row.cell(name)).or_insert(entries.len());
        if place == entries.len() {
            entries.push((row.cell(name), parsed(of_file)?, Vec::new()));
        }
        let (shape, attributes) = (parsed(Some(shape))?, parsed(of_region)?);
        if shape != json!({}) {
            entries[place]
                .2
                .push(json!({ "shape_attributes": shape, "region_attributes": attributes }));
        }
    }
    let entry = |(name, attributes, regions): (&str, Value, Vec<Value>)| json!({ "filename": name, "file_attributes": attributes, "regions": regions });
    Ok(entries.into_iter().map(entry).collect())
}

/// An attribute's text, or the names of its ticked checkboxes.
fn values(attribute: &Value) -> Vec<String> {
    let names = match attribute.as_object() {
        Some(boxes) => {
            let ticked = boxes.iter().filter(|(_, is_ticked)| **is_ticked == true);
            ticked.map(|(name, _)| name.clone()).collect()
        }
        None => vec![text::from_json(attribute)],
    };
    names.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
}

/// The attribute of regions that holds their classes. Its name is the annotator's own choice.
fn class_field(
    source: &Source,
    files: &[Vec<Value>],
    into: &mut Annotated,
) -> Result<Option<String>> {
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for region in files.iter().flatten().flat_map(|entry| members(&entry["regions"])) {
        let attributes = region["region_attributes"].as_object().into_iter().flatten();
        for (name, _) in attributes.filter(|(_, value)| !values(value).is_empty()) {
            *uses.entry(name).or_default() += 1;
        }
    }
    let mut fields: Vec<&str> = uses.keys().copied().collect();
    fields.sort_by_key(|field| std::cmp::Reverse(uses[field]));
    let named = |names: &[&str]| {
        Vec::from_iter(fields.iter().copied().filter(|field| is_among(field, names)))
    };
    if let Some(stated) = into.options.label.as_deref() {
        let describes_image = |entry: &Value| {
            let attributes = entry["file_attributes"].as_object();
            attributes.is_some_and(|all| all.keys().any(|name| is_among(name, &[stated])))
        };
        return match named(&[stated]).first() {
            Some(field) => Ok(Some((*field).into())),
            None if stated == NO_LABEL || files.iter().flatten().any(describes_image) => Ok(None),
            None => {
                let present = list(&fields, 8);
                let problem = format!(
                    "no region has an attribute `{stated}`; give --label one of: {present}"
                );
                Err(Error::new(&source.files[0], problem))
            }
        };
    }
    let likeliest = [named(LABEL), named(CLASS_FIELDS), fields.clone()];
    let likeliest = likeliest.into_iter().find(|fields| !fields.is_empty()).unwrap_or_default();
    let Some((first, others)) = likeliest.split_first() else { return Ok(None) };
    if others.is_empty() {
        into.dataset.notes.push(format!("Read the regions' attribute `{first}` as their class."));
    } else {
        into.dataset.readings.push(doubt_class_field(first, others));
    }
    Ok(Some((*first).into()))
}

fn part(file: &Path, entries: &[Value], field: Option<&str>) -> Dataset {
    let (mut part, mut classes) = (Dataset::new("", Format::Via, file), ClassNames::default());
    for entry in entries {
        let Some(name) = entry["filename"].as_str() else {
            part.inventory.leave_records_unexplained("entries without a `filename`", 1);
            continue;
        };
        let described = entry["file_attributes"].as_object().into_iter().flatten();
        let (labels, attributes): (Vec<_>, Vec<_>) =
            described.partition(|(name, _)| is_among(name, LABEL));
        let labels = labels.into_iter().flat_map(|(_, value)| values(value));
        let mut image = Image {
            path: text::portable_path(name),
            labels: labels.map(|name| classes.place(&name)).collect(),
            attributes: part.attributes_from(attributes),
            ..Image::default()
        };
        let mut objects = Vec::new();
        for region in members(&entry["regions"]).filter(|region| !region.is_null()) {
            let Some((rect, segmentation)) =
                shape(&region["shape_attributes"], &mut part.inventory)
            else {
                continue;
            };
            let mut names =
                field.map(|field| values(&region["region_attributes"][field])).unwrap_or_default();
            names.extend(names.is_empty().then(|| UNNAMED_CLASS.into()));
            let object =
                |class| Object { class, rect, crowd: false, segmentation: segmentation.clone() };
            objects.extend(names.into_iter().map(object));
        }
        image.set_objects(objects, &mut classes);
        part.images.push(image);
    }
    Dataset { classes: classes.names, ..part }
}

/// A region's extent, and its polygon or null.
fn shape(shape: &Value, inventory: &mut Inventory) -> Option<(Rect, Value)> {
    let number = |key: &str| super::number(&shape[key]);
    let ellipse = |across: &str, down: &str| {
        let (across, down) = (2.0 * number(across)?, 2.0 * number(down)?);
        let (sine, cosine) = number("theta").unwrap_or(0.0).sin_cos();
        let (width, height) =
            ((across * cosine).hypot(down * sine), (across * sine).hypot(down * cosine));
        Some((
            Rect::from_centre_and_size([number("cx")?, number("cy")?, width, height]),
            Value::Null,
        ))
    };
    let rectangle = || {
        let sides = [number("x")?, number("y")?, number("width")?, number("height")?];
        Some((Rect::from_corner_and_size(sides), Value::Null))
    };
    let line = |is_closed: bool| {
        let [across, down] = ["all_points_x", "all_points_y"].map(|key| numbers(&shape[key]));
        (across.len() == down.len()).then_some(())?;
        let points: Vec<f64> = across.into_iter().zip(down).flat_map(<[f64; 2]>::from).collect();
        let is_closed = is_closed || ends_meet(points.as_chunks().0);
        Some((Rect::around(&points)?, if is_closed { json!([points]) } else { Value::Null }))
    };
    let found = match shape["name"].as_str().map(str::trim) {
        Some("rect") => rectangle(),
        Some("circle") => ellipse("r", "r"),
        Some("ellipse") => ellipse("rx", "ry"),
        Some(kind @ ("polygon" | "polyline")) => line(kind == "polygon"),
        Some("point") => {
            inventory.ignore_records(super::WITHOUT_AREA, 1);
            return None;
        }
        _ => None,
    };
    inventory.leave_records_unexplained(super::UNKNOWN_SHAPES, usize::from(found.is_none()));
    found
}

/// People outline objects with the polyline tool too. Its ends then lie no further apart than its other points.
fn ends_meet(points: &[[f64; 2]]) -> bool {
    let distance = |a: &[f64; 2], b: &[f64; 2]| (a[0] - b[0]).hypot(a[1] - b[1]);
    let [first, _, _, .., last] = points else { return false };
    points.windows(2).any(|pair| distance(first, last) <= distance(&pair[0], &pair[1]))
}
