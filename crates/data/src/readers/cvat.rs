//! CVAT's XML, for images or for video.

use std::collections::BTreeMap;
use std::path::Path;

use roxmltree::Node;
use words::count;

use super::annotated::Annotated;
use super::exports::UNKNOWN_SHAPES;
use super::recognise::Source;
use super::xml;
use crate::{BoundingBox, CoordinateSpace, FaultKind, Image, Inventory, Rect, Result, Split, text};

/// Nine hours of video.
const MOST_FRAMES: usize = 1_000_000;

pub(super) fn read(source: &Source, into: &mut Annotated) -> Result<()> {
    source.files.iter().try_for_each(|file| read_file(file, into))
}

/// Returns the labels that a task, job or project declares, without tags and the points of skeletons.
fn object_classes<'a>(root: Node<'a, '_>) -> impl Iterator<Item = &'a str> {
    let holders = xml::children(root, "meta").flat_map(|meta| meta.children());
    let labels = holders.flat_map(|holder| xml::children(holder, "labels"));
    labels
        .flat_map(|labels| xml::children(labels, "label"))
        .filter(|&label| {
            xml::value(label, "type") != Some("tag") && xml::value(label, "parent").is_none()
        })
        .filter_map(|label| xml::value(label, "name"))
}

fn read_file(path: &Path, into: &mut Annotated) -> Result<()> {
    let content = xml::read(path)?;
    let document = xml::parse(path, &content)?;
    let root = document.root_element();
    let mut of_meta = xml::children(root, "meta").flat_map(|meta| meta.children());
    let task = of_meta.find(|node| node.has_tag_name("task") || node.has_tag_name("job"));
    let file_split = Split::of_file(path).or(task.and_then(subset));
    into.dataset.listed_classes.extend(object_classes(root).map(String::from));
    count_unread(root, &mut into.dataset.inventory);
    let mut unusable = 0;
    let mut annotate = |image: &mut Image, shape: Node, labelled: Node| -> Result<()> {
        let label =
            xml::value(labelled, "label").ok_or_else(|| xml::lacks(path, labelled, "label"))?;
        let class = into.classes.place(label);
        match extent(path, shape)? {
            Some(rect) if shape.has_tag_name("points") && rect.area() == 0.0 => {
                image.labels.push(class)
            }
            Some(rect) => image.boxes.push(BoundingBox::new(class, rect)),
            None if shape.has_tag_name("tag") => image.labels.push(class),
            None => {
                unusable += 1;
                match shape.tag_name().name() {
                    "cuboid" => into.dataset.inventory.ignore_records("cuboids", 1),
                    _ => into.dataset.inventory.leave_records_unexplained(UNKNOWN_SHAPES, 1),
                }
            }
        }
        Ok(())
    };
    let frame_of = |node: Node| {
        CoordinateSpace::declared(xml::number(node, "width"), xml::number(node, "height"))
    };
    let mut by_split: BTreeMap<Option<Split>, Vec<Image>> = BTreeMap::new();
    for node in xml::children(root, "image") {
        let name = xml::value(node, "name").ok_or_else(|| xml::lacks(path, node, "name"))?;
        let split = subset(node).or(file_split.clone());
        let mut image = Image {
            path: text::portable_path(name),
            space: frame_of(node),
            split,
            ..Image::default()
        };
        node.children()
            .filter(is_shown)
            .try_for_each(|shape| annotate(&mut image, shape, shape))?;
        by_split.entry(image.split.clone()).or_default().push(image);
    }
    let space = root
        .descendants()
        .find(|node| node.has_tag_name("original_size"))
        .map(frame_of)
        .unwrap_or_default();
    // A project holds several videos, which may each count their frames from zero.
    let mut frames: BTreeMap<(Option<&str>, u64), Image> = BTreeMap::new();
    let blank = |number: u64, split: Option<Split>| Image {
        path: format!("frame_{number:06}").into(),
        space,
        split,
        ..Image::default()
    };
    for track in xml::children(root, "track") {
        let split = subset(track).or(file_split.clone());
        for shape in track.children().filter(is_shown) {
            let [number] = xml::numbers(path, shape, ["frame"])?.map(|number| number as u64);
            annotate(
                frames
                    .entry((track.attribute("task_id"), number))
                    .or_insert_with(|| blank(number, split.clone())),
                shape,
                track,
            )?;
        }
    }
    // The other frames of a single video are its negatives.
    let task = task.filter(|_| frames.keys().next().is_some_and(|key| key.0.is_none()));
    match task.and_then(|task| frame_numbers(path, task)) {
        Some(numbers) if numbers.size_hint().0 > MOST_FRAMES => {
            into.dataset
                .notes
                .push("Read only the frames with a shape, as the video has over a million.".into());
        }
        numbers => {
            for number in numbers.into_iter().flatten() {
                frames.entry((None, number)).or_insert_with(|| blank(number, file_split.clone()));
            }
        }
    }
    frames
        .into_values()
        .for_each(|image| by_split.entry(image.split.clone()).or_default().push(image));
    if unusable > 0 {
        into.dataset.fault(
            FaultKind::Unusable,
            path,
            format!("{} of a kind that gives no box", count(unusable, "shape")),
        );
    }
    by_split.into_values().for_each(|images| into.add(path, images));
    Ok(())
}

/// Counts the elements that are no image or track, and the shapes that are not shown.
fn count_unread(root: Node, inventory: &mut Inventory) {
    for node in root.children().filter(Node::is_element) {
        match &*node.tag_name().name().to_lowercase() {
            "version" | "meta" => {}
            "image" | "track" => {
                let hidden = node.children().filter(|shape| shape.is_element() && !is_shown(shape));
                inventory.ignore_records("shapes that have left the picture", hidden.count());
            }
            _ => inventory.leave_records_unexplained("elements outside any image or track", 1),
        }
    }
}

fn subset(node: Node) -> Option<Split> {
    xml::value(node, "subset").filter(|&name| name != "default").map(Split::named)
}

/// A shape that has left the picture is still stored, and so are such points of a skeleton.
fn is_shown(shape: &Node) -> bool {
    let is_inside = |node: Node| node.is_element() && node.attribute("outside") != Some("1");
    is_inside(*shape)
        && (!shape.has_tag_name("skeleton") || xml::children(*shape, "points").any(is_inside))
}

fn frame_numbers(path: &Path, task: Node) -> Option<impl Iterator<Item = u64>> {
    let [first, last] = xml::numbers(path, task, ["start_frame", "stop_frame"]).ok()?;
    let step = xml::value(task, "frame_filter")
        .and_then(|filter| filter.strip_prefix("step=")?.parse().ok());
    Some((first as u64..=last as u64).step_by(step.unwrap_or(1).max(1)))
}

fn extent(path: &Path, shape: Node) -> Result<Option<Rect>> {
    let rect = match shape.tag_name().name() {
        "box" => Rect::from_corners(xml::numbers(path, shape, ["xtl", "ytl", "xbr", "ybr"])?),
        "mask" => Rect::from_corner_and_size(xml::numbers(
            path,
            shape,
            ["left", "top", "width", "height"],
        )?),
        "ellipse" => {
            let [x, y, across, down] = xml::numbers(path, shape, ["cx", "cy", "rx", "ry"])?;
            Rect::from_corners([x - across, y - down, x + across, y + down])
        }
        "polygon" | "polyline" | "points" | "skeleton" => {
            let written = shape
                .descendants()
                .filter(is_shown)
                .filter_map(|node| node.attribute("points"))
                .flat_map(|points| points.split([',', ';']));
            let coordinates: Option<Vec<f64>> = written.map(text::number).collect();
            coordinates
                .as_deref()
                .and_then(Rect::around)
                .ok_or_else(|| xml::lacks(path, shape, "readable points"))?
        }
        _ => return Ok(None),
    };
    // A turned shape is stored upright, with its angle in degrees.
    let Some(degrees) = xml::number(shape, "rotation").filter(|&degrees| degrees != 0.0) else {
        return Ok(Some(rect));
    };
    let [sine, cosine] = <[f64; 2]>::from(degrees.to_radians().sin_cos()).map(f64::abs);
    let ([x, y], width, height) =
        (rect.centre().map(f64::from), f64::from(rect.width()), f64::from(rect.height()));
    let reach = if shape.has_tag_name("ellipse") { f64::hypot } else { |a, b| a + b };
    Ok(Some(Rect::from_centre_and_size([
        x,
        y,
        reach(width * cosine, height * sine),
        reach(width * sine, height * cosine),
    ])))
}
