//! The exact shapes of objects, read again for the few images that need them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::readers::coco::masks::runs;
use crate::readers::coco::original::Original;
use crate::readers::exports::{label_studio, labelme, ndjson, read_json};
use crate::readers::yolo::{labels, pose_numbers};
use crate::regions::Regions;
use crate::{Dataset, Format, Image, Rect, Result, text};

#[derive(Clone)]
pub enum Mask {
    /// The corners are in the units of the image's frame.
    Polygons(Vec<Vec<f64>>),
    /// The mask's height and width, and where each of COCO's runs ends.
    Runs([f32; 2], Vec<i64>),
}

impl Mask {
    /// The point is in shares of an image whose frame has this extent.
    pub fn contains(&self, [x, y]: [f32; 2], extent: [f32; 2]) -> bool {
        match self {
            Self::Polygons(polygons) => polygons.iter().any(|polygon| {
                let (corners, [x, y]) =
                    (polygon.as_chunks::<2>().0, [x * extent[0], y * extent[1]].map(f64::from));
                let crosses = |(a, b): &(&[f64; 2], &[f64; 2])| {
                    (a[1] > y) != (b[1] > y)
                        && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
                };
                corners.iter().zip(corners.iter().cycle().skip(1)).filter(crosses).count() % 2 == 1
            }),
            Self::Runs([height, width], ends) => {
                let place = ((x * width) as i64)
                    .saturating_mul(*height as i64)
                    .saturating_add((y * height) as i64);
                ends.partition_point(|&end| end <= place) % 2 == 1
            }
        }
    }

    /// Its pixels in an image of this size, whose frame has this extent. `None` for runs of another size.
    pub fn drawn(&self, size: [u32; 2], extent: [f32; 2]) -> Option<stats::detection::Mask> {
        match self {
            Self::Polygons(polygons) => {
                let scales = [0, 1].map(|axis| f64::from(size[axis]) / f64::from(extent[axis]));
                let scaled = |polygon: &Vec<f64>| {
                    polygon
                        .iter()
                        .zip(scales.iter().cycle())
                        .map(|(at, scale)| at * scale)
                        .collect()
                };
                let polygons: Vec<Vec<f64>> = polygons.iter().map(scaled).collect();
                Some(stats::detection::Mask::from_polygons(&polygons, size))
            }
            Self::Runs([height, width], ends) => {
                ([*width as u32, *height as u32] == size).then(|| {
                    let pixels = i64::from(size[0]) * i64::from(size[1]);
                    let changes = ends.iter().map(|&end| end.clamp(0, pixels) as u32);
                    stats::detection::Mask::from_changes(changes)
                })
            }
        }
    }

    /// Returns its pixels in an image that was resized to this `size` after it was annotated.
    pub fn resized(
        &self,
        size @ [width, height]: [u32; 2],
        extent: [f32; 2],
    ) -> stats::detection::Mask {
        let is_inside = |&pixel: &u32| {
            let place = [pixel / height, pixel % height];
            self.contains([0, 1].map(|axis| (place[axis] as f32 + 0.5) / size[axis] as f32), extent)
        };
        let spans = (0..width * height).filter(is_inside).map(|pixel| [pixel, pixel + 1]);
        stats::detection::Mask::from_spans(spans.collect())
    }

    pub fn of_pixels(mask: &stats::detection::Mask, [width, height]: [u32; 2]) -> Self {
        let ends = mask.spans().iter().flatten().map(|&end| end.into());
        Self::Runs([height as f32, width as f32], ends.collect())
    }

    pub fn of_rect(rect: Rect) -> Self {
        let [left, top, right, bottom] = rect.edges().map(f64::from);
        Self::Polygons(vec![vec![left, top, right, top, right, bottom, left, bottom]])
    }

    /// Its corners, if it is one polygon of four.
    pub fn corners(&self) -> Option<[[f64; 2]; 4]> {
        let Self::Polygons(polygons) = self else { return None };
        let [polygon] = &polygons[..] else { return None };
        polygon.as_chunks().0.try_into().ok()
    }

    pub(crate) fn of_coco(segmentation: &Value) -> Option<Self> {
        if let Some(runs) = runs(segmentation) {
            let size = serde_json::from_value(segmentation["size"].clone()).ok()?;
            let ends = runs.into_iter().scan(0i64, |end, run| {
                *end = end.saturating_add(run);
                Some(*end)
            });
            return Some(Self::Runs(size, ends.collect()));
        }
        let flat = || Vec::<f64>::deserialize(segmentation).map(|polygon| vec![polygon]);
        Self::of_polygons(Vec::<Vec<f64>>::deserialize(segmentation).or_else(|_| flat()).ok()?)
    }

    pub(crate) fn of_polygons(polygons: Vec<Vec<impl Into<f64>>>) -> Option<Self> {
        let widened = |polygon: Vec<_>| polygon.into_iter().map(Into::into).collect();
        let polygons: Vec<Vec<f64>> = polygons.into_iter().map(widened).collect();
        polygons
            .iter()
            .any(|polygon| polygon.len() >= 6 && polygon.len() % 2 == 0)
            .then_some(Self::Polygons(polygons))
    }
}

/// For each of these images, the mask of each box that its annotation file gives one.
pub fn masks<'a>(
    dataset: &Dataset,
    images: impl Iterator<Item = &'a Image>,
) -> Result<Vec<Vec<Option<Mask>>>> {
    let (mut originals, mut polygons) = (HashMap::new(), HashMap::new());
    let of_image = |image: &'a Image| {
        let masks: Vec<Option<Mask>> = match (dataset.format, image.annotation.as_deref()) {
            (Format::Coco, Some(file)) => {
                let original = match originals.entry(file) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(Original::read(file)?),
                };
                let entry = image.id.as_deref().and_then(|id| original.images.get(id));
                entry
                    .into_iter()
                    .flat_map(|(_, annotations)| annotations)
                    .map(|annotation| Mask::of_coco(&annotation["segmentation"]))
                    .collect()
            }
            (Format::Yolo, Some(file)) => {
                let rows =
                    labels::parse(file, &text::read(file)?, pose_numbers(&dataset.pose_settings))?;
                rows.into_iter().map(|row| Mask::of_polygons(vec![row.polygon])).collect()
            }
            (Format::LabelMe, Some(file)) => {
                let document = read_json(file)?;
                let groups = labelme::groups(&document);
                groups.iter().map(|group| Mask::of_polygons(group.polygons(&document))).collect()
            }
            (format @ (Format::Ndjson | Format::LabelStudio), Some(file)) => {
                let by_id = match polygons.entry(file) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(polygons_by_id(format, file)?),
                };
                let polygons = image.id.as_ref().and_then(|id| by_id.get(&id.parse().ok()?));
                let mask = |polygon: &Vec<f32>| Mask::of_polygons(vec![polygon.clone()]);
                polygons.into_iter().flatten().map(mask).collect()
            }
            _ if !image.segmentations.is_empty() => {
                image.segmentations.iter().map(Mask::of_coco).collect()
            }
            _ => image.regions.iter().flat_map(|regions| of_mask_files(regions)).collect(),
        };
        Ok(if masks.len() == image.boxes.len() {
            masks
        } else {
            image.boxes.iter().map(|_| None).collect()
        })
    };
    images.map(of_image).collect()
}

fn of_mask_files(regions: &Regions) -> impl Iterator<Item = Option<Mask>> {
    let of_object = |ends: &Vec<i64>| {
        let [width, height] = regions.size?;
        Some(Mask::Runs([height as f32, width as f32], ends.clone()))
    };
    regions.object_runs.iter().map(of_object)
}

/// Returns a polygon for each object of each image of the file. That of a plain box is empty.
fn polygons_by_id(format: Format, file: &Path) -> Result<HashMap<u64, Vec<Vec<f32>>>> {
    let of_record = |(line, record): (u64, Value)| {
        let polygon = |(kind, numbers): (&str, Vec<f64>)| {
            let is_polygon = matches!(kind, "segments" | "obb");
            numbers.iter().skip(1).filter(|_| is_polygon).map(|&number| number as f32).collect()
        };
        (line, ndjson::objects(&record).map(polygon).collect())
    };
    let of_task = |task: &Value| {
        let regions = label_studio::regions(label_studio::results(task));
        regions.into_iter().map(|region| region.polygon).collect()
    };
    Ok(match format {
        Format::Ndjson => ndjson::records(file)?.into_iter().map(of_record).collect(),
        _ => (0..).zip(label_studio::tasks(file)?.iter().map(of_task)).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_follow_an_image_that_was_resized() {
        let square = Mask::of_rect(Rect { left: 4.0, top: 2.0, right: 12.0, bottom: 6.0 });
        let [whole, halved] =
            [[16, 8], [8, 4]].map(|size| square.drawn(size, [16.0, 8.0]).unwrap());
        let runs = Mask::of_pixels(&whole, [16, 8]);
        assert_eq!(runs.resized([8, 4], [16.0, 8.0]).spans(), halved.spans());
    }
}
