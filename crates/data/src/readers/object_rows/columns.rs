//! Where a table keeps its boxes: in four columns, or in a cell that may hold several.

use serde_json::Value;

use crate::BoxFormat::{self, Cxcywh, Xywh, Xyxy};
use crate::cells::is_one_of;
use crate::labels::{class_of, objects_in};
use crate::table::{LABEL, UNNAMED_BOX, is_among};
use crate::{Rect, Result, Row, Table, column_key, text};

/// The formats that the names of a box's numbers leave open.
pub(super) type Formats = &'static [BoxFormat];

const ANY: Formats = &[Xyxy, Xywh, Cxcywh];
/// Most tools mean a corner by x and y, but Roboflow and Create ML mean the centre.
const WITH_SIZE: Formats = &[Xywh, Cxcywh];
const CORNERS: [[&str; 4]; 8] = [
    ["xmin", "ymin", "xmax", "ymax"],
    ["minx", "miny", "maxx", "maxy"],
    ["x0", "y0", "x1", "y1"],
    ["x1", "y1", "x2", "y2"],
    ["left", "top", "right", "bottom"],
    ["xtl", "ytl", "xbr", "ybr"],
    ["topleftx", "toplefty", "bottomrightx", "bottomrighty"],
    ["upperleftcornerx", "upperleftcornery", "lowerrightcornerx", "lowerrightcornery"],
];
const ANCHORS: [([&str; 2], Formats); 11] = [
    (["xcenter", "ycenter"], &[Cxcywh]),
    (["xcentre", "ycentre"], &[Cxcywh]),
    (["centerx", "centery"], &[Cxcywh]),
    (["cx", "cy"], &[Cxcywh]),
    (["xc", "yc"], &[Cxcywh]),
    (["xmin", "ymin"], &[Xywh]),
    (["minx", "miny"], &[Xywh]),
    (["left", "top"], &[Xywh]),
    (["x0", "y0"], &[Xywh]),
    (["x1", "y1"], &[Xywh]),
    (["x", "y"], WITH_SIZE),
];
const SIZES: [[&str; 2]; 2] = [["w", "h"], ["width", "height"]];
const PREFIXES: [&str; 7] = ["bbox", "box", "boundingbox", "bb", "roi", "rect", ""];
/// The headings of cells that hold boxes as bare numbers or as objects.
#[rustfmt::skip]
const OF_BOXES: &[&str] = &[
    "bbox", "bboxes", "box", "boxes", "bounding_box", "bounding_boxes", "boxes_string", "bndbox",
    "rect", "coordinates", "xywh", "xyxy",
];
/// The headings of cells that hold boxes only as objects.
const OF_OBJECTS: &[&str] = &["annotations", "annotation", "objects", "regions", "shapes"];

pub(super) enum BoxColumns {
    /// Four numbers, or the eight of an oriented box's corners.
    Numbers(Vec<usize>, Formats),
    Cell(usize),
}

/// A box as it stands in the table.
pub(super) struct Written {
    pub(super) numbers: [f64; 4],
    pub(super) formats: Formats,
    /// Present where the cell names it beside the numbers.
    pub(super) class: Option<String>,
}

/// Whether a heading or a key promises shapes.
pub(super) fn names_shapes(name: &str) -> bool {
    is_among(name, OF_BOXES) || is_among(name, OF_OBJECTS)
}

/// The places of a box's numbers among the names of columns or fields.
pub(super) fn find_numbers<'a>(
    names: impl Iterator<Item = &'a str>,
) -> Option<(Vec<usize>, Formats)> {
    let keys: Vec<String> = names.map(column_key).collect();
    let with_prefix = |prefix: &str| {
        let place = |name: &str| keys.iter().position(|key| key.strip_prefix(prefix) == Some(name));
        let places = |names: &[&str]| names.iter().copied().map(place).collect::<Option<Vec<_>>>();
        // Four points are an oriented box. Three, or more than four, are landmarks.
        if place("x3").is_some() {
            let corners = places(&["x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"]);
            let corners = corners.filter(|_| place("x0").or(place("x5")).is_none());
            return Some((corners.or_else(|| places(&CORNERS[0]))?, &[Xyxy][..]));
        }
        let corners = CORNERS.iter().find_map(|names| Some((places(names)?, &[Xyxy][..])));
        corners.or_else(|| {
            let size = SIZES.iter().find_map(|names| places(names))?;
            let (anchor, formats) =
                ANCHORS.iter().find_map(|(names, formats)| Some((places(names)?, *formats)))?;
            Some(([anchor, size].concat(), formats))
        })
    };
    let unnamed = || {
        let place = |name: &&str| keys.iter().position(|key| *key == column_key(name));
        Some((UNNAMED_BOX.iter().map(place).collect::<Option<_>>()?, ANY))
    };
    PREFIXES.into_iter().find_map(with_prefix).or_else(unnamed)
}

impl BoxColumns {
    pub(super) fn of(table: &Table) -> Option<Self> {
        let numbers = find_numbers(table.columns.iter().map(String::as_str));
        // `left`, `top`, `right` and `bottom` may also hold words.
        let has_number = |&column: &usize| {
            table.cells(column).all(text::is_missing)
                || table.cells(column).any(|cell| text::number(cell).is_some())
        };
        let holds_boxes = |&column: &usize| {
            let heading = &table.columns[column];
            let takes_numbers = is_among(heading, OF_BOXES);
            let has_box = |cell: &str| {
                (takes_numbers || cell.contains('{'))
                    && in_cell(cell, heading).is_some_and(|boxes| !boxes.is_empty())
            };
            (names_shapes(heading) || is_among(heading, LABEL)) && table.cells(column).any(has_box)
        };
        match numbers.filter(|(columns, _)| columns.iter().all(has_number)) {
            Some((columns, formats)) => Some(Self::Numbers(columns, formats)),
            None => (0..table.columns.len()).find(holds_boxes).map(Self::Cell),
        }
    }

    pub(super) fn columns(&self) -> &[usize] {
        match self {
            Self::Numbers(columns, _) => columns,
            Self::Cell(column) => std::slice::from_ref(column),
        }
    }

    pub(super) fn in_row(&self, table: &Table, row: Row) -> Result<Vec<Written>> {
        match self {
            Self::Cell(column) => in_cell(row.cell(*column), &table.columns[*column])
                .ok_or_else(|| row.refuse(*column, "a box of four numbers, or a list of such")),
            Self::Numbers(columns, _)
                if columns.iter().all(|&column| text::is_missing(row.cell(column))) =>
            {
                Ok(Vec::new())
            }
            Self::Numbers(columns, formats) => {
                let numbers = columns.iter().map(|&column| row.number(column));
                Ok(Vec::from_iter(written(&numbers.collect::<Result<Vec<_>>>()?, formats)))
            }
        }
    }
}

/// Eight numbers are four corners, whose extent is taken.
fn written(numbers: &[f64], formats: Formats) -> Option<Written> {
    let extent = || Some(Rect::around(numbers)?.edges().map(f64::from));
    Some(Written { numbers: numbers.try_into().ok().or_else(extent)?, formats, class: None })
}

fn formats_under(heading: &str) -> Formats {
    match &*column_key(heading) {
        "xywh" => WITH_SIZE,
        "xyxy" => &[Xyxy],
        _ => ANY,
    }
}

/// `None` if the cell holds anything but boxes.
fn in_cell(cell: &str, heading: &str) -> Option<Vec<Written>> {
    if text::is_missing(cell) || is_one_of(cell, &["no_box", "none"]) {
        return Some(Vec::new());
    }
    if cell.contains('{') {
        return objects_in(cell)?.iter().map(of_object).collect();
    }
    let numbers = |group: &str| {
        let items = group.split(['[', '(', ',', ' ', '\n']).filter(|item| !item.is_empty());
        items.map(text::number).collect::<Option<Vec<f64>>>()
    };
    let mut groups: Vec<Vec<f64>> =
        cell.split([']', ')', ';']).map(numbers).collect::<Option<_>>()?;
    groups.retain(|group| !group.is_empty());
    if groups.iter().map(Vec::len).sum::<usize>() == 4 {
        groups = vec![groups.concat()];
    }
    let of_group = |group: &Vec<f64>| {
        written(group.get(..4).filter(|_| group.len() == 4)?, formats_under(heading))
    };
    groups.iter().map(of_group).collect()
}

/// Its numbers are fields of its own, or lie under a key such as `bbox`.
fn of_object(object: &Value) -> Option<Written> {
    let number = |value: &Value| value.as_f64().or_else(|| text::number(value.as_str()?));
    let by_names = |object: &Value| {
        let fields = object.as_object()?;
        let (places, formats) = find_numbers(fields.keys().map(String::as_str))?;
        let numbers = places.iter().map(|&place| number(fields.values().nth(place)?));
        written(&numbers.collect::<Option<Vec<_>>>()?, formats)
    };
    let under_key = |(key, value): (&String, &Value)| match value {
        Value::Array(items) if items.len() == 4 => {
            written(&items.iter().map(number).collect::<Option<Vec<_>>>()?, formats_under(key))
        }
        // This is Create ML's form.
        _ if key == "coordinates" && value.get("x").is_some() => {
            Some(Written { formats: &[Cxcywh], ..by_names(value)? })
        }
        _ => by_names(value),
    };
    let mut nested = object.as_object()?.iter().filter(|(key, _)| is_among(key, OF_BOXES));
    let found = nested.find_map(under_key).or_else(|| by_names(object))?;
    Some(Written { class: class_of(object).map(text::from_json), ..found })
}
