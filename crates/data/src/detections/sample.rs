//! Measures a sample of the detections under a join and a layout.

use std::cell::OnceCell;

use super::joins::Join;
use super::{Layout, Row, Written};
use crate::{BoxFormat, CoordinateSpace, Dataset, Format, Image, Rect};

const IMAGES_SAMPLED: usize = 100;
const DETECTIONS_SAMPLED: usize = 20;
/// Under this mean overlap, the boxes hardly lie on the objects.
const LEAST_OVERLAP: f64 = 0.2;
/// A box may reach beyond its image by this share of a side.
const OVERSHOOT: f32 = 0.02;

/// Gives an image's width and height in pixels.
pub(super) type SizeOf<'a> = &'a dyn Fn(&Image) -> Option<[f32; 2]>;

/// The surest detections of some images.
pub(super) struct Sample<'a> {
    dataset: &'a Dataset,
    rows: Vec<Vec<&'a Row>>,
    is_text: bool,
    size_of: SizeOf<'a>,
    sizes: Vec<OnceCell<Option<[f32; 2]>>>,
}

/// How well the detections lie on the objects. It is a score, so it never chooses a reading.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// The summed overlap of the detections that lie on an object.
    pub(super) overlap: f64,
    /// What that would be for a perfect detector.
    most: f64,
}

impl Fit {
    pub(super) fn mean(self) -> f64 {
        (self.overlap / self.most.max(1.0)).min(1.0)
    }

    /// Whether it is better by more than a poor detector's luck.
    pub(super) fn beats(self, other: Self) -> bool {
        self.overlap > 1.1 * other.overlap + (0.5 * self.most).min(1.0)
            && (self.is_fair() || self.overlap > 2.0 * other.overlap + 5.0)
    }

    pub(super) fn is_fair(self) -> bool {
        self.mean() >= LEAST_OVERLAP
    }
}

impl<'a> Sample<'a> {
    pub(super) fn new(written: &'a Written, dataset: &'a Dataset, size_of: SizeOf<'a>) -> Self {
        let step = written.images.all.len().div_ceil(IMAGES_SAMPLED);
        let mut rows = vec![Vec::new(); written.images.all.len().div_ceil(step)];
        for row in written.rows.iter().filter(|row| row.image % step == 0) {
            rows[row.image / step].push(row);
        }
        for of_image in &mut rows {
            of_image.sort_by(|a, b| b.numbers[4].total_cmp(&a.numbers[4]));
            of_image.truncate(DETECTIONS_SAMPLED);
        }
        let sizes = vec![OnceCell::new(); dataset.images.len()];
        Self { dataset, rows, is_text: written.is_text, size_of, sizes }
    }

    fn size(&self, place: usize) -> Option<[f32; 2]> {
        match &self.dataset.images[place] {
            &Image { space: CoordinateSpace::Declared(width, height), .. } => Some([width, height]),
            image => *self.sizes[place].get_or_init(|| (self.size_of)(image)),
        }
    }

    /// Returns each joined image's place in the dataset, with its detections.
    fn joined<'s>(&'s self, join: &'s Join) -> impl Iterator<Item = (usize, &'s [&'a Row])> {
        self.rows.iter().filter_map(|rows| Some((join.places[rows[0].image]?, &rows[..])))
    }

    /// Returns the share of the detections that cannot be meant so: their corners are in the wrong
    /// order, they leave the image, or in a text file their score is no probability.
    pub(super) fn faulty_share(&self, join: &Join, layout: Layout) -> f64 {
        let (mut faulty, mut all) = (0, 0);
        for (place, rows) in self.joined(join) {
            let extent = if layout.is_relative() { Some([1.0; 2]) } else { self.size(place) };
            let is_faulty = |row: &&&Row| {
                let (rect, score) = layout.read(row.numbers);
                let is_outside = |extent| {
                    let edges = rect.relative_to(extent).edges();
                    edges.iter().any(|edge| !(-OVERSHOOT..=1.0 + OVERSHOOT).contains(edge))
                };
                layout.is_inverted(row.numbers)
                    || extent.is_some_and(is_outside)
                    || self.is_text && !(0.0..=1.0).contains(&score)
            };
            (faulty, all) = (faulty + rows.iter().filter(is_faulty).count(), all + rows.len());
        }
        faulty as f64 / all.max(1) as f64
    }

    pub(super) fn fit(&self, join: &Join, layout: Layout) -> Fit {
        let mut fit = Fit { overlap: 0.0, most: 0.0 };
        for (place, rows) in self.joined(join) {
            let image = &self.dataset.images[place];
            let placed = |rect| layout.place(rect, image.space, || self.size(place));
            let truths = image.boxes.iter().filter_map(|object| placed(object.rect));
            let mut truths: Vec<(Rect, f32)> = truths.map(|rect| (rect, 0.0)).collect();
            for row in rows.iter().take(2 * truths.len()) {
                let rect = layout.read(row.numbers).0;
                let overlaps = truths.iter_mut().map(|(truth, best)| (rect.iou(*truth), best));
                if let Some((overlap, best)) = overlaps.max_by(|a, b| a.0.total_cmp(&b.0)) {
                    *best = best.max(overlap);
                }
            }
            let overlaps = truths.iter().map(|&(_, overlap)| f64::from(overlap));
            fit.overlap += overlaps.filter(|&overlap| overlap >= 0.5).sum::<f64>();
            fit.most += rows.len().min(image.boxes.len()) as f64;
        }
        fit
    }

    /// Objects that lie alike in every image fit any join, and so say nothing of one.
    pub(super) fn beats_chance(&self, join: &Join, layout: Layout) -> bool {
        let mut shuffled = join.clone();
        shuffled.places.rotate_left(join.places.len() / 2);
        self.fit(join, layout).mean() > 1.5 * self.fit(&shuffled, layout).mean()
    }

    /// Whether the true boxes could be corners, and whether they must be: as sizes, they leave the image.
    pub(super) fn true_corners(&self, stated: Option<BoxFormat>) -> &'static [bool] {
        let has_sizes = matches!(
            self.dataset.format,
            Format::Coco | Format::ImageFolder | Format::Parquet | Format::WebDataset
        );
        if let Some(format) = stated {
            // COCO's reader has converted its boxes already.
            let is_unconverted = has_sizes && self.dataset.format != Format::Coco;
            return if is_unconverted && format == BoxFormat::Xyxy { &[true] } else { &[false] };
        }
        let images = &self.dataset.images;
        let mut rects = images
            .iter()
            .flat_map(|image| &image.boxes)
            .map(|object| object.rect.with_size_as_corner());
        if !has_sizes || rects.any(|rect| rect.width() < 0.0 || rect.height() < 0.0) {
            return &[false];
        }
        let (mut outside, mut all) = (0, 0);
        for place in (0..images.len()).step_by(images.len().div_ceil(IMAGES_SAMPLED).max(1)) {
            let Some([width, height]) = self.size(place) else { continue };
            let is_outside = |rect: Rect| rect.right > 1.05 * width || rect.bottom > 1.05 * height;
            for object in &images[place].boxes {
                if is_outside(object.rect.with_size_as_corner()) {
                    return &[false];
                }
                (outside, all) = (outside + usize::from(is_outside(object.rect)), all + 1);
            }
        }
        if outside >= 3 && 10 * outside >= all { &[true] } else { &[false, true] }
    }
}
