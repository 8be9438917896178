//! Gives objects their masks or oriented boxes, where the dataset and the detector both have them.

use std::path::Path;

use corpus::{Error, Result};
use data::detections::{Detection, Detections};
use data::{Dataset, Image, Mask};
use stats::detection::{Object, Shape};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Geometry {
    Boxes,
    Masks,
    Oriented,
}

impl Geometry {
    pub(super) fn metric_name(self) -> &'static str {
        if self == Self::Masks { "mask mAP" } else { "mAP" }
    }
}

pub(super) struct Shapes<'a> {
    pub(super) geometry: Geometry,
    pub(super) shapes: Vec<Shape>,
    pub(super) note: Option<String>,
    path: &'a Path,
    pub(super) dataset: &'a Dataset,
    images: &'a [&'a Image],
    pub(super) sizes: &'a [Option<[f32; 2]>],
    pub(super) detections: &'a Detections,
    /// The outlines of each image's true objects.
    outlines: Vec<Vec<Option<Mask>>>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(
        path: &'a Path,
        dataset: &'a Dataset,
        images: &'a [&'a Image],
        sizes: &'a [Option<[f32; 2]>],
        detections: &'a Detections,
    ) -> Result<Self> {
        let wanted = images.iter().copied().take_while(|_| detections.are_outlined());
        let outlines = data::masks(dataset, wanted)?;
        let given = || outlines.iter().flatten().flatten();
        let is_outlined = 2 * given().count() > outlines.iter().flatten().count();
        let (geometry, note) = match (detections.are_outlined(), is_outlined) {
            (false, _) => (Geometry::Boxes, None),
            (true, false) => (
                Geometry::Boxes,
                Some(
                    "The dataset has no masks or polygons, so the predicted ones count by their boxes.",
                ),
            ),
            _ if detections.are_oriented() && given().all(|shape| shape.corners().is_some()) => (
                Geometry::Oriented,
                Some("Scored as oriented boxes, by the overlap of their four corners."),
            ),
            _ => (
                Geometry::Masks,
                Some("Scored by the overlap of masks, wherever boxes are not named."),
            ),
        };
        let (shapes, note) = (Vec::new(), note.map(String::from));
        Ok(Self { geometry, shapes, note, path, dataset, images, sizes, detections, outlines })
    }

    /// The `truths` are the images' boxes in order, and `sources` are the `found` as they were read.
    pub(super) fn add(
        &mut self,
        truths: &mut [Object],
        found: &mut [(Object, f64)],
        sources: &[&Detection],
    ) -> Result<()> {
        if self.geometry == Geometry::Boxes {
            return Ok(());
        }
        let (images, detections, outlines) =
            (self.images, self.detections, std::mem::take(&mut self.outlines));
        let boxes =
            images.iter().flat_map(|image| &image.boxes).zip(outlines.into_iter().flatten());
        for (truth, (stated, outline)) in truths.iter_mut().zip(boxes) {
            let outline = outline.unwrap_or_else(|| Mask::of_rect(stated.rect));
            let area = self.attach(truth, &outline, images[truth.image].space.extent())?;
            truth.area = stated.area.unwrap_or(area);
        }
        for ((object, _), source) in found.iter_mut().zip(sources) {
            let filled = Mask::of_rect(source.rect);
            let outline = detections.outline(source).unwrap_or(&filled);
            let area = self.attach(object, outline, detections.is_relative.then_some([1.0; 2]))?;
            // As in pycocotools, a stated box decides a detection's size.
            if !detections.have_stated_boxes() || self.geometry == Geometry::Oriented {
                object.area = area;
            }
        }
        Ok(())
    }

    /// The outline is in pixels unless it has an `extent`. Gives its area in square pixels.
    fn attach(
        &mut self,
        object: &mut Object,
        outline: &Mask,
        extent: Option<[f32; 2]>,
    ) -> Result<f32> {
        let (size, name) =
            (self.sizes[object.image], || self.dataset.shown(&self.images[object.image].path));
        let shape = match (outline.corners().filter(|_| self.geometry == Geometry::Oriented), size)
        {
            (Some(corners), _) => {
                let scale = |axis: usize| {
                    size.zip(extent).map_or(1.0, |(size, extent)| size[axis] / extent[axis])
                };
                Shape::Oriented(
                    corners.map(|corner| [0, 1].map(|axis| corner[axis] * f64::from(scale(axis)))),
                )
            }
            (None, Some(size @ [width, height]))
                if width * height <= vision::MOST_PIXELS as f32 =>
            {
                let pixels = size.map(|side| side as u32);
                // A running model's masks have the file's size, which may not be the declared one.
                let declared = extent.filter(|&extent| extent != size && extent != [1.0; 2]);
                let resized = || Some(outline.resized(pixels, declared?));
                let drawn = outline.drawn(pixels, extent.unwrap_or(size)).or_else(resized);
                Shape::Mask(drawn.ok_or_else(|| {
                    let problem = format!(
                        "a mask of {} is not of its size, {width} x {height}; scale the masks back to the original images",
                        name()
                    );
                    Error::about(self.path, problem)
                })?)
            }
            (None, _) => {
                let advice = format!(
                    "the size of {} is needed to draw its masks; say where it is with --images DIR",
                    name()
                );
                return Err(Error::about(self.path, advice));
            }
        };
        let is_in_pixels = size.is_some() || extent.is_none();
        let area = if is_in_pixels { shape.area() as f32 } else { f32::NAN };
        object.shape = Some(self.shapes.len() as u32);
        self.shapes.push(shape);
        Ok(area)
    }
}
