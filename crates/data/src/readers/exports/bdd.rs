//! BDD100K's JSON, which is Scalabel's: a list of frames, or in its first release a file for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{items, numbers};
use crate::dataset::ClassNames;
use crate::labels::UNNAMED_CLASS;
use crate::readers::annotated::Annotated;
use crate::readers::coco::masks::Extent;
use crate::readers::coco::values::Number;
use crate::readers::parts::{self, Object};
use crate::readers::recognise::Source;
use crate::walk::entries;
use crate::{
    CoordinateSpace, Dataset, Error, Format, Image, Inventory, Rect, Result, Split, files, json,
    text,
};

/// An image, or a whole file that holds images under `frames`.
#[derive(Deserialize)]
#[serde(expecting = "a BDD100K frame: an object with `name` and `labels`")]
struct Frame {
    name: Option<String>,
    #[serde(rename = "videoName", alias = "video_name")]
    video: Option<String>,
    attributes: Option<Map<String, Value>>,
    #[serde(default)]
    size: Value,
    #[serde(alias = "objects")]
    labels: Option<Vec<Label>>,
    frames: Option<Vec<Frame>>,
}

#[derive(Deserialize)]
struct Label {
    category: Option<String>,
    attributes: Option<LabelAttributes>,
    box2d: Option<Corners>,
    poly2d: Option<Value>,
    rle: Option<Value>,
}

#[derive(Deserialize)]
struct LabelAttributes {
    #[serde(default, alias = "Crowd")]
    crowd: Value,
}

#[derive(Deserialize)]
struct Corners {
    x1: Number,
    y1: Number,
    x2: Number,
    y2: Number,
}

pub(in crate::readers) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    // Files of one image each are one part, so that their images are sought once.
    let mut grouped: BTreeMap<&Path, (&Path, Vec<Frame>)> = BTreeMap::new();
    for file in &source.files {
        match frames(file) {
            Ok(frames) => {
                let key = file.parent().filter(|_| frames.len() == 1).unwrap_or(file);
                grouped.entry(key).or_insert((file, Vec::new())).1.extend(frames);
            }
            Err(error) if source.files.len() == 1 => return Err(error),
            Err(error) => into.skip(file, error),
        }
    }
    let stated = into.locator.stated.as_deref();
    let read = grouped.into_values().map(|(file, frames)| (file, part(file, frames, stated)));
    parts::add(read.collect(), into);
    Ok(())
}

fn frames(file: &Path) -> Result<Vec<Frame>> {
    let content = json::read(file)?;
    let malformed = |error| Error::json(file, &error);
    if content.trim_start().starts_with('[') {
        return serde_json::from_str(&content).map_err(malformed);
    }
    let mut whole: Frame = serde_json::from_str(&content).map_err(malformed)?;
    let inner = whole.frames.take().unwrap_or_default();
    if whole.name.is_none() || inner.iter().any(|frame| frame.name.is_some()) {
        return Ok(inner);
    }
    let labels = inner.into_iter().flat_map(|frame| frame.labels.unwrap_or_default());
    whole.labels.get_or_insert_default().extend(labels);
    Ok(vec![whole])
}

fn part(file: &Path, frames: Vec<Frame>, stated: Option<&Path>) -> Dataset {
    let (mut part, mut classes) = (Dataset::new("", Format::Bdd, file), ClassNames::default());
    for frame in frames {
        let Some(name) = frame.name else {
            part.inventory.leave_records_unexplained("frames without a name", 1);
            continue;
        };
        let video = frame.video.filter(|video| !video.is_empty());
        let mut attributes = frame.attributes.unwrap_or_default();
        attributes.extend(video.clone().map(|video| ("video".into(), video.into())));
        let mut image = Image {
            path: text::portable_path(video.as_deref().unwrap_or_default())
                .join(text::portable_path(&name)),
            attributes: part.attributes_from(&attributes),
            space: CoordinateSpace::declared(
                frame.size["width"].as_f64(),
                frame.size["height"].as_f64(),
            ),
            ..Image::default()
        };
        let labels = frame.labels.into_iter().flatten();
        let objects = labels.filter_map(|label| object(label, &mut part.inventory)).collect();
        image.set_objects(objects, &mut classes);
        part.images.push(image);
    }
    if let Some(folder) = official_folder(file, &part.images, stated) {
        for image in &mut part.images {
            let found = [image.path.clone(), image.path.with_added_extension("jpg")]
                .map(|name| folder.join(name))
                .into_iter()
                .find(|file| files::is_file(file));
            image.path = found.unwrap_or(image.path.clone());
        }
    }
    Dataset { classes: classes.names, ..part }
}

/// The download has its images in `images/100k/val` and the like, beside `labels`.
fn official_folder(file: &Path, images: &[Image], stated: Option<&Path>) -> Option<PathBuf> {
    let split = Split::of_file(file)?.to_string();
    let bases: Vec<&Path> =
        stated.map_or_else(|| file.ancestors().skip(1).take(4).collect(), |at| vec![at]);
    let holders = bases.into_iter().map(|base| base.join("images")).chain(stated.map(Into::into));
    let first = &images.first()?.path;
    let names = [first.clone(), first.with_added_extension("jpg")];
    let mut folders = holders.flat_map(|holder| entries(&holder)).map(|set| set.join(&split));
    folders.find(|folder| names.iter().any(|name| files::is_file(&folder.join(name))))
}

fn object(label: Label, inventory: &mut Inventory) -> Option<Object> {
    let class = label.category.filter(|name| !name.is_empty()).unwrap_or(UNNAMED_CLASS.into());
    let lines: Vec<&Value> = label.poly2d.iter().flat_map(items).collect();
    // The first release lists one line's points. Later ones list lines, each with its `vertices`.
    let polygons: Vec<Vec<f64>> = match lines.first() {
        Some(Value::Array(_)) => Vec::from_iter(label.poly2d.as_ref().map(numbers)),
        _ => {
            let closed = lines.iter().filter(|line| line["closed"] != false);
            closed.map(|line| numbers(&line["vertices"])).collect()
        }
    };
    let is_road = matches!(class.split('/').next(), Some("lane" | "area" | "drivable area"));
    if label.box2d.is_none() && (is_road || polygons.is_empty() && !lines.is_empty()) {
        inventory.ignore_records("lanes, open lines and drivable areas", 1);
        return None;
    }
    let segmentation =
        label.rle.or((!polygons.is_empty()).then(|| json!(polygons))).unwrap_or_default();
    let stated =
        label.box2d.map(|Corners { x1, y1, x2, y2 }| Rect::from_corners([x1.0, y1.0, x2.0, y2.0]));
    let Some(rect) = stated.or_else(|| Extent::from(segmentation.clone()).0) else {
        inventory.leave_records_unexplained("labels without a 2D box or mask", 1);
        return None;
    };
    let crowd = label.attributes.is_some_and(|attributes| attributes.crowd == true);
    Some(Object { class, rect, crowd, segmentation })
}
