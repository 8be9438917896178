//! An image's true class at every pixel, for scoring a segmenter.

use std::path::Path;

use data::masks::{Segmentation, VOID, is_companion};
use data::{Dataset, Image, Mask};
use vision::LabelPixels;

use super::meaning::class_of;
use crate::error::{Error, Result};

/// Row by row.
#[derive(Clone)]
pub struct ClassPixels {
    pub size: [u32; 2],
    pub classes: Vec<u16>,
}

pub fn read_label_pixels(file: &Path) -> Result<LabelPixels> {
    if file.metadata().is_ok_and(|own| own.len() > data::LARGEST_IMAGE) {
        return Err(Error::about(file, "is above the limit of 2 GiB; check that it is a mask"));
    }
    let unreadable = |cause: String| Error::about(file, format!("{cause}; write the mask again"));
    let bytes = opened::read(file).map_err(|error| unreadable(error.kind().to_string()))?;
    LabelPixels::decode(&bytes).map_err(|error| unreadable(error.to_string()))
}

impl ClassPixels {
    /// From the image's mask files, if it has any. Later files are objects, laid over the first.
    pub fn read(dataset: &Dataset, image: &Image, masks: &Segmentation) -> Result<Option<Self>> {
        let is_blurred = image.regions.as_ref().is_some_and(|regions| regions.is_blurred);
        let mut whole: Option<Self> = None;
        for (_, file) in
            image.masks.iter().enumerate().filter(|own| own.0 == 0 || !is_companion(own.1))
        {
            let part = read_label_pixels(&dataset.root.join(file))?;
            let part = match &whole {
                Some(whole) => part.resized(whole.size),
                None => part,
            };
            let mut classes = Vec::with_capacity(part.values.len());
            for run in part.values.chunk_by(u32::eq) {
                let class = class_of(masks, run[0], is_blurred).unwrap_or(VOID);
                classes.resize(classes.len() + run.len(), class);
            }
            match &mut whole {
                None => whole = Some(Self { size: part.size, classes }),
                Some(whole) => {
                    let pairs = whole.classes.iter_mut().zip(classes);
                    pairs
                        .filter(|own| masks.is_object(own.1))
                        .for_each(|(below, above)| *below = above);
                }
            }
        }
        Ok(whole)
    }

    /// From the `outlines` of its boxes. Smaller objects lie over larger ones, and a crowd is void.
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
            let mask = outline.as_ref().and_then(|own| own.drawn(size, extent)).or_else(filled);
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
