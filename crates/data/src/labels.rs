//! The labels and boxes that one cell of a table can hold.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::cells::{LabelLists, is_missing, is_one_of};
use crate::dataset::ClassNames;
use crate::{BoundingBox, Dataset, Error, Rect, Result, Row, Table, text};

pub(crate) const OBJECTS_NEED: &str =
    "needs a `bbox` of x, y, width and height, and a `category`, for each";
/// The class of an object for which the source names none.
pub(crate) const UNNAMED_CLASS: &str = "object";

/// JSON, or the same as Python prints it.
fn literal(cell: &str) -> Option<Value> {
    const SPELLINGS: [(&str, &str); 4] =
        [("'", "\""), (": True", ": true"), (": False", ": false"), (": None", ": null")];
    let respelt = || {
        SPELLINGS.iter().fold(cell.to_owned(), |text, (python, json)| text.replace(python, json))
    };
    serde_json::from_str(cell).or_else(|_| serde_json::from_str(&respelt())).ok()
}

/// Whether a cell holds records with fields, or several lists of numbers, and so no names of classes.
pub(crate) fn holds_objects(cell: &str) -> bool {
    let inner = cell.trim_start_matches(['[', '(', ' ', '\n']);
    let lists_numbers = || cell.starts_with("[[") && cell.matches('[').count() > 2;
    (inner.starts_with('{') && inner.contains(':')) || lists_numbers()
}

/// A table's column of labels, if it has one.
pub(crate) struct LabelColumn<'a> {
    table: &'a Table,
    pub(crate) column: Option<usize>,
    lists: LabelLists,
    /// The classes that the file declares, each of which is one name whatever signs it holds.
    declared: HashSet<&'a str>,
}

impl<'a> LabelColumn<'a> {
    pub(crate) fn new(table: &'a Table, column: Option<usize>) -> Self {
        let ids = column.and_then(|column| table.class_ids(column));
        let declared: HashSet<&str> =
            ids.into_iter().flatten().map(|(_, name)| name.trim()).collect();
        let lists = column.map(|column| {
            let cells = table.cells(column).filter(|cell| !declared.contains(cell));
            LabelLists::of(&table.columns[column], cells)
        });
        Self { table, column, lists: lists.unwrap_or_default(), declared }
    }

    pub(crate) fn note(&self) -> Option<String> {
        self.lists.note.clone()
    }

    pub(crate) fn labels(&self, row: Row<'a>) -> Result<Vec<String>> {
        if let Some(column) = self.column.filter(|&column| holds_objects(row.cell(column))) {
            let problem = format!(
                "`{}` holds objects in an unknown form, and no class names; give each object a \
                 `label` and a `bbox`, or name another column with --label",
                self.table.columns[column]
            );
            return Err(Error::at(&self.table.path, row.line, problem));
        }
        Ok(match self.table.value(row, self.column)? {
            Some(name) if self.declared.contains(name) => vec![name.into()],
            cell => names(&self.lists, cell.unwrap_or_default()),
        })
    }
}

/// People call a class `null` or `n/a`, but only tools write `nan` or `#N/A`.
fn names(lists: &LabelLists, cell: &str) -> Vec<String> {
    let is_absent = is_missing(cell) && !is_one_of(cell, &["null", "n/a"]);
    if is_absent { Vec::new() } else { lists.split(cell) }
}

/// Replaces a dataset's labels by the values of one of its attributes.
pub fn label_by_attribute(dataset: &mut Dataset, attribute: usize) {
    let heading = dataset.attribute_names.remove(attribute);
    let cells = dataset.images.iter().map(|image| image.attributes[attribute].as_str());
    let (lists, mut classes) = (LabelLists::of(&heading, cells), ClassNames::default());
    for image in &mut dataset.images {
        let mut cell = image.attributes.remove(attribute);
        if holds_objects(&cell) {
            dataset.inventory.leave_records_unexplained("labels that are objects and no names", 1);
            cell.clear();
        }
        let names = names(&lists, &cell);
        image.labels = names.iter().map(|name| classes.place(name)).collect();
        image.boxes.clear();
        image.settle_labels();
    }
    let unused = if dataset.has_boxes { ", in place of the boxes" } else { "" };
    dataset.notes.push(format!("Read the column `{heading}` as `label`{unused}."));
    dataset.notes.extend(lists.note);
    (dataset.classes, dataset.has_boxes) = (classes.names, false);
    dataset.class_ids.clear();
}

/// The objects of a cell: a list of them, one alone, or an object of lists as Hugging Face has it.
pub(crate) fn objects_in(cell: &str) -> Option<Vec<Value>> {
    match literal(cell).unwrap_or_default() {
        Value::Null if cell.is_empty() => Some(Vec::new()),
        Value::Array(objects) => Some(objects),
        lists => {
            let fields = lists.as_object()?;
            let Some(classes) = class_of(&lists).and_then(Value::as_array) else {
                return Some(vec![lists]);
            };
            (lists.get("bbox")?.as_array()?.len() == classes.len()).then_some(())?;
            let object = |place: usize| -> Value {
                fields.iter().map(|(key, list)| (key.clone(), list[place].clone())).collect()
            };
            Some((0..classes.len()).map(object).collect())
        }
    }
}

/// Hugging Face's boxes, as JSON or as pandas writes them.
///
/// A `bbox` is x, y, width and height, unless each `area` shows that it is two corners.
pub(crate) fn read_objects(cell: &str, classes: &mut ClassNames) -> Option<Vec<BoundingBox>> {
    let objects = objects_in(cell)?;
    let numbers = |object: &Value| <[f64; 4]>::deserialize(object.get("bbox")?).ok();
    let boxes: Vec<[f64; 4]> = objects.iter().map(numbers).collect::<Option<_>>()?;
    let are_corners =
        objects.iter().zip(&boxes).all(|(object, &bbox)| has_area_of_corners(object, bbox));
    let rect = if are_corners { Rect::from_corners } else { Rect::from_corner_and_size };
    let read = |(object, bbox): (&Value, [f64; 4])| {
        let flag = |key: &str| text::flag(&text::from_json(&object[key])) == Some(true);
        let class = classes.place(&text::from_json(class_of(object)?));
        let (crowd, difficult) = (flag("iscrowd") || flag("is_crowd"), flag("difficult"));
        Some(BoundingBox { area: None, class, rect: rect(bbox), crowd, difficult })
    };
    objects.iter().zip(boxes).map(read).collect()
}

pub(crate) fn class_of(object: &Value) -> Option<&Value> {
    #[rustfmt::skip]
    let keys = [
        "category", "categories", "label", "labels", "class", "class_name", "category_name",
        "name", "type", "category_id", "class_id",
    ];
    keys.iter().find_map(|key| object.get(key))
}

/// The match must be exact but for rounding, as the area of a mask could come near it by chance.
fn has_area_of_corners(object: &Value, [left, top, right, bottom]: [f64; 4]) -> bool {
    let between_corners = (right - left) * (bottom - top);
    object["area"].as_f64().is_some_and(|area| {
        let rounding =
            if area.fract() == 0.0 && between_corners.fract() != 0.0 { 1.0 } else { 0.0 };
        let is_near =
            (area - between_corners).abs() <= (1e-5 * area).max(f64::min(rounding, area / 100.0));
        right > left && bottom > top && is_near
    })
}
