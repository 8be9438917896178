//! An image's true class at every pixel, for scoring a segmenter.

use std::path::Path;

use data::masks::{Segmentation, VOID, parts};
use data::{Dataset, Image, Mask, files};
use vision::LabelPixels;

use super::layers::{FileCoding, Layers};
use crate::error::{Error, Result};

/// The class of each pixel, row by row.
#[derive(Clone)]
pub struct ClassPixels {
    pub size: [u32; 2],
    pub classes: Vec<u16>,
}

pub fn read_label_pixels(file: &Path) -> Result<LabelPixels> {
    if files::size(file).is_ok_and(|size| size > data::LARGEST_IMAGE) {
        return Err(Error::about(file, "is above the limit of 2 GiB; check that it is a mask"));
    }
    let unreadable = |cause: String| Error::about(file, format!("{cause}; write the mask again"));
    let bytes = files::read(file).map_err(|error| unreadable(error.kind().to_string()))?;
    LabelPixels::decode(&bytes).map_err(|error| unreadable(error.to_string()))
}

/// Reads each of the image's mask files at the size of the first, with the class of each pixel.
pub(super) fn files_of(
    dataset: &Dataset,
    image: &Image,
    masks: &Segmentation,
) -> impl Iterator<Item = Result<(LabelPixels, Vec<u16>)>> {
    let (regions, mut first_size) = (image.regions.as_deref(), None);
    parts(image).enumerate().map(move |(place, file)| {
        let mut pixels = read_label_pixels(&dataset.root.join(file))?;
        if masks.uses_palette_colours {
            pixels.look_up_palette();
        }
        let size = *first_size.get_or_insert(pixels.size);
        let pixels = pixels.resized(size);
        let is_blurred = regions.is_some_and(|regions| regions.is_blurred);
        let class = regions.and_then(|regions| regions.file_classes.get(place));
        let class_of = FileCoding { masks, is_blurred, class }.class_of();
        let mut classes = Vec::with_capacity(pixels.values.len());
        for run in pixels.values.chunk_by(u32::eq) {
            classes.resize(classes.len() + run.len(), class_of(run[0]).unwrap_or(VOID));
        }
        Ok((pixels, classes))
    })
}

impl ClassPixels {
    /// From the image's mask files, if it has any.
    pub fn read(dataset: &Dataset, image: &Image, masks: &Segmentation) -> Result<Option<Self>> {
        let (mut size, mut layers) = (None, Layers::default());
        for file in files_of(dataset, image, masks) {
            let (pixels, classes) = file?;
            size = Some(pixels.size);
            layers.add(classes, |class| masks.is_object(class));
        }
        Ok(size.map(|size| Self { size, classes: layers.top }))
    }

    /// Draws an image from the `outlines` of its boxes. Smaller objects lie over larger ones, and a
    /// crowd is void.
    pub fn drawn(
        image: &Image,
        outlines: &[Option<Mask>],
        size: [u32; 2],
        background: u16,
    ) -> Self {
        let extent = image.space.extent().unwrap_or(size.map(|side| side as f32));
        let [width, height] = size.map(|side| side as usize);
        let mut classes = vec![background; width * height];
        let mut objects: Vec<_> = image.boxes.iter().zip(outlines).collect();
        objects.sort_by(|a, b| b.0.rect.area().total_cmp(&a.0.rect.area()));
        for (object, outline) in objects {
            let filled = || Mask::of_rect(object.rect).drawn(size, extent);
            let mask =
                outline.as_ref().and_then(|outline| outline.drawn(size, extent)).or_else(filled);
            let class = if object.crowd { VOID } else { object.class as u16 };
            for &[start, end] in mask.iter().flat_map(|mask| mask.spans()) {
                for place in start as usize..end as usize {
                    classes[place % height * width + place / height] = class;
                }
            }
        }
        Self { size, classes }
    }
}
