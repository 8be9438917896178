//! LabelMe: one JSON file for each image, with its shapes and flags.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::Value;

use super::{UNKNOWN_SHAPES, WITHOUT_AREA, items, numbers, read_json, split_of_folder};
use crate::labels::UNNAMED_CLASS;
use crate::readers::annotated::Annotated;
use crate::readers::read_ahead::read_ahead;
use crate::readers::recognise::Source;
use crate::{BoundingBox, CoordinateSpace, Error, Image, Rect, Result, files, text};

/// LabelMe's own converters leave a region with this label out of every score.
const IGNORE: &str = "__ignore__";
const BACKGROUND: &str = "_background_";

enum Shape {
    Object(Rect),
    Unannotated(Rect),
    Background,
    WithoutArea,
    Unknown,
}

/// The shapes that make up one object: those with one label and one `group_id`.
pub(crate) struct Group {
    /// Their places among the file's shapes.
    pub(crate) places: Vec<usize>,
    rect: Rect,
}

fn kind(shape: &Value) -> &str {
    shape["shape_type"].as_str().unwrap_or("polygon")
}

fn classify(shape: &Value) -> Shape {
    let extent = match (kind(shape), &numbers(&shape["points"])[..]) {
        ("point" | "points" | "line" | "linestrip", _) => return Shape::WithoutArea,
        ("circle", &[x, y, edge_x, edge_y]) => {
            let diameter = 2.0 * (edge_x - x).hypot(edge_y - y);
            Some(Rect::from_centre_and_size([x, y, diameter, diameter]))
        }
        (
            "polygon" | "rectangle" | "mask" | "rotation" | "oriented_rectangle" | "quadrilateral",
            points,
        ) => Rect::around(points),
        _ => None,
    };
    match (extent, shape["label"].as_str()) {
        (None, _) => Shape::Unknown,
        (Some(rect), Some(IGNORE)) => Shape::Unannotated(rect),
        (Some(_), Some(BACKGROUND)) => Shape::Background,
        (Some(rect), _) => Shape::Object(rect),
    }
}

/// One group for each of the image's boxes, in their order.
pub(crate) fn groups(document: &Value) -> Vec<Group> {
    let (mut groups, mut known) = (Vec::<Group>::new(), HashMap::new());
    for (place, shape) in items(&document["shapes"]).enumerate() {
        let Shape::Object(rect) = classify(shape) else { continue };
        let key = ["label", "group_id"].map(|key| text::from_json(&shape[key]));
        let group = if key[1].is_empty() {
            groups.len()
        } else {
            *known.entry(key).or_insert(groups.len())
        };
        match groups.get_mut(group) {
            Some(group) => {
                group.places.push(place);
                group.rect =
                    Rect::around(&[group.rect.polygon(), rect.polygon()].concat()).unwrap_or(rect);
            }
            None => groups.push(Group { places: vec![place], rect }),
        }
    }
    groups
}

impl Group {
    /// Nothing for a plain box. Among several shapes, one that is no polygon fills its extent.
    pub(crate) fn polygons(&self, document: &Value) -> Vec<Vec<f64>> {
        let polygon = |&place: &usize| {
            let shape = &document["shapes"][place];
            match classify(shape) {
                _ if kind(shape) == "polygon" => Some(numbers(&shape["points"])),
                Shape::Object(rect) if self.places.len() > 1 => Some(rect.polygon().into()),
                _ => None,
            }
        };
        self.places.iter().filter_map(polygon).collect()
    }
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    let mut by_folder = BTreeMap::<_, Vec<Image>>::new();
    for (file, document) in read_ahead(&source.files, |file| read_json(file)) {
        match document.and_then(|document| read_file(file, &document, into)) {
            Ok(image) => by_folder.entry(file.parent()).or_default().push(image),
            Err(error) => into.skip(file, error),
        }
    }
    for images in by_folder.into_values() {
        let first = images[0].annotation.clone().expect("each has its file");
        into.add(&first, images);
    }
    Ok(())
}

fn read_file(file: &Path, document: &Value, into: &mut Annotated) -> Result<Image> {
    let shapes = document["shapes"].as_array().ok_or_else(|| {
        Error::new(file, "has no list `shapes`, as LabelMe's files do; save it again")
    })?;
    let (mut unannotated, inventory) = (Vec::new(), &mut into.dataset.inventory);
    for shape in shapes {
        match classify(shape) {
            Shape::Object(_) => {}
            Shape::Unannotated(rect) => unannotated.push(rect),
            Shape::Background => inventory.ignore_records("shapes labelled `_background_`", 1),
            Shape::WithoutArea => inventory.ignore_records(WITHOUT_AREA, 1),
            Shape::Unknown => inventory.leave_records_unexplained(UNKNOWN_SHAPES, 1),
        }
    }
    let mut class = |name: &str| into.classes.place(name);
    let groups = groups(document);
    let object = |group: &Group| {
        let label = text::from_json(&shapes[group.places[0]]["label"]);
        BoundingBox::new(class(if label.is_empty() { UNNAMED_CLASS } else { &label }), group.rect)
    };
    let boxes = groups.iter().map(object).collect();
    let flags = document["flags"].as_object().into_iter().flatten();
    let labels =
        flags.filter(|(_, is_set)| **is_set == true).map(|(name, _)| class(name)).collect();
    // Files get renamed in pairs, and `imagePath` then names an image that is gone.
    let stated = text::portable_path(document["imagePath"].as_str().unwrap_or_default());
    let own_stem = file.file_stem().unwrap_or_default();
    let is_stated =
        stated.file_stem() == Some(own_stem) || files::is_file(&file.with_file_name(&stated));
    Ok(Image {
        path: if is_stated {
            stated.iter().skip_while(|part| *part == "..").collect()
        } else {
            own_stem.into()
        },
        labels,
        boxes,
        unannotated: unannotated.into(),
        is_outlined: groups.iter().any(|group| !group.polygons(document).is_empty()),
        split: split_of_folder(file),
        space: CoordinateSpace::declared(
            document["imageWidth"].as_f64(),
            document["imageHeight"].as_f64(),
        ),
        annotation: Some(file.into()),
        ..Image::default()
    })
}
