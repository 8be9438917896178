//! The regions of a dataset whose masks are polygons or run lengths in its annotation files.

use data::masks::{GRID, Regions, Segmentation, VOID, centre_of};
use data::{Dataset, Image, Mask};
use rayon::prelude::*;

use super::regions::areas;
use crate::error::Result;

/// The shapes of a file are held whole while they are drawn, at about ten times its size.
const LARGEST_FILE: u64 = 256 << 20;

pub fn add_polygons(dataset: &mut Dataset) -> Result<()> {
    let is_drawn = |image: &Image| image.is_outlined && image.space.extent().is_some();
    if dataset.segmentation.is_some() || !dataset.images.iter().any(is_drawn) {
        return Ok(());
    }
    if dataset
        .sources
        .iter()
        .any(|file| data::files::size(file).is_ok_and(|size| size > LARGEST_FILE))
    {
        dataset
            .notes
            .push("Masks in an annotation file above 256 MiB count by their boxes.".into());
        return Ok(());
    }
    let masks = data::masks(dataset, dataset.images.iter())?;
    let background = dataset.classes.len().min(usize::from(VOID) - 1) as u16;
    let images = dataset.images.par_iter_mut().zip(masks);
    images.filter(|(image, _)| is_drawn(image)).for_each(|(image, masks)| {
        image.regions = draw(image, &masks, background).map(Into::into);
    });
    let classes = dataset.classes.iter().cloned().chain(["background".into()]).collect();
    dataset.segmentation =
        Some(Segmentation { classes, background: Some(background), ..Segmentation::default() });
    Ok(())
}

/// Smaller objects are drawn over larger ones, and one without a mask fills its box.
fn draw(image: &Image, masks: &[Option<Mask>], background: u16) -> Option<Regions> {
    let (extent, mut cells) = (image.space.extent()?, vec![background; GRID * GRID]);
    let mut objects: Vec<_> = image.boxes.iter().zip(masks).collect();
    objects.sort_by(|a, b| b.0.rect.area().total_cmp(&a.0.rect.area()));
    for (object, mask) in objects {
        let edges = object.rect.relative_to(extent).edges();
        let [left, top, right, bottom] =
            edges.map(|edge| ((edge * GRID as f32).round() as usize).min(GRID));
        for cell in (top..bottom).flat_map(|row| row * GRID + left..row * GRID + right) {
            if mask.as_ref().is_none_or(|mask| mask.contains(centre_of(cell), extent)) {
                cells[cell] = object.class.min(background.into()) as u16;
            }
        }
    }
    Some(Regions::new(areas(&cells), &cells))
}
