//! The single objects in a dataset's mask files, on which to score a detector.

use std::collections::BTreeMap;
use std::sync::Arc;

use data::masks::{Coding, Segmentation, parts};
use data::{BoundingBox, CoordinateSpace, Dataset, Image, Rect};

use super::pixels::files_of;
use crate::error::{Error, Result};
use crate::workers::{CancelToken, map_with_progress};

/// One object, by where each of COCO's runs ends. Those go down the columns.
struct Object {
    class: u16,
    run_ends: Vec<i64>,
    /// The left, top, right and bottom edges.
    edges: [usize; 4],
    pixels: usize,
}

/// Gives each instance id, or each of an image's several files, a box and an outline.
pub fn add_objects(dataset: &mut Dataset, cancel: &CancelToken) -> Result<()> {
    let Some(masks) = dataset.segmentation.clone() else { return Ok(()) };
    let has_several_files = dataset.images.iter().any(|image| parts(image).count() > 1);
    if masks.coding != Coding::Instances && !has_several_files {
        let advice = "its masks do not tell objects apart, so detections cannot be scored on them; if \
                      each value is one object, give --mask-values instances";
        return Err(Error::about(&dataset.root, advice));
    }
    let of_image = |image: &Image| objects(dataset, image, &masks);
    let found = map_with_progress("Reading objects", cancel, &dataset.images, of_image)?;
    for (image, objects) in dataset.images.iter_mut().zip(found) {
        let Some(regions) = image.regions.as_mut().map(Arc::make_mut) else { continue };
        let boxed = |object: &Object| {
            let [left, top, right, bottom] = object.edges.map(|edge| edge as f32);
            let class = usize::from(object.class)
                - usize::from(masks.background.is_some_and(|background| background < object.class));
            let rect = Rect { left, top, right, bottom };
            BoundingBox { area: Some(object.pixels as f32), ..BoundingBox::new(class, rect) }
        };
        image.boxes = objects.iter().map(boxed).collect();
        image.labels = image.boxes.iter().map(|object| object.class).collect();
        image.labels.sort_unstable();
        image.labels.dedup();
        image.space = regions.size.map_or(CoordinateSpace::Pixels, |[width, height]| {
            CoordinateSpace::Declared(width as f32, height as f32)
        });
        regions.object_runs = objects.into_iter().map(|object| object.run_ends).collect();
    }
    let classes = (0..).zip(&masks.classes).filter(|(class, _)| masks.is_object(*class));
    dataset.classes = classes.map(|(_, name)| name.clone()).collect();
    dataset.class_ids = (1..).zip(dataset.classes.clone()).collect();
    dataset.has_boxes = true;
    dataset.segmentation = Some(Segmentation { gives_boxes: false, ..masks });
    Ok(())
}

fn objects(dataset: &Dataset, image: &Image, masks: &Segmentation) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for file in files_of(dataset, image, masks) {
        let (pixels, classes) = file?;
        let [width, height] = pixels.size.map(|side| side as usize);
        let mut by_id = BTreeMap::<u32, Object>::new();
        for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
            let (class, value) = (classes[y * width + x], pixels.values[y * width + x]);
            if !masks.is_object(class) {
                continue;
            }
            let id = if masks.coding == Coding::Instances { value } else { class.into() };
            let first = || Object { class, run_ends: Vec::new(), edges: [x, y, x, y], pixels: 0 };
            by_id.entry(id).or_insert_with(first).add(x, y, height);
        }
        objects.extend(by_id.into_values());
    }
    Ok(objects)
}

impl Object {
    fn add(&mut self, x: usize, y: usize, height: usize) {
        let place = (x * height + y) as i64;
        match self.run_ends.last_mut() {
            Some(end) if *end == place => *end += 1,
            _ => self.run_ends.extend([place, place + 1]),
        }
        let [left, top, right, bottom] = self.edges;
        self.edges = [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)];
        self.pixels += 1;
    }
}
