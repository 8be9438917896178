//! Compares a folder of predicted masks with a dataset's true ones.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use corpus::loading::{ClassPixels, Loader, add_polygons, read_label_pixels};
use corpus::workers::map_with_progress;
use corpus::{Error, Result};
use data::masks::VOID;
use data::predictions::Counts;
use data::{CoordinateSpace, Dataset, Image, Mask, Table};
use words::count;

use super::TestSetReader;
use super::boxes::{answered_rows, size_of};
use super::mask_values::{self, Counted};
use crate::config::TrustConfig;
use crate::task::Segmentation;

/// Reads the dataset's masks. Gives the rows to score, and each image's predicted mask.
pub(super) fn rows(
    dataset: &mut Dataset,
    plan: Option<&Table>,
    options: &TrustConfig,
    loader: &Loader,
    counts: &mut Counts,
) -> Result<(Table, Vec<Option<PathBuf>>)> {
    let (files, strays) = data::masks::predicted(dataset, &options.predictions)?;
    let first_note = dataset.notes.len();
    loader.read_masks(dataset)?;
    add_polygons(dataset)?;
    if dataset.segmentation.is_none() {
        let advice = "has no masks to score predicted ones on; say where they are with --masks DIR";
        return Err(Error::about(&dataset.root, advice));
    }
    counts.notes.extend(dataset.notes.drain(first_note..));
    let answered: BTreeSet<usize> = (0..files.len()).filter(|&own| files[own].is_some()).collect();
    let mut table = answered_rows(dataset, &answered, "masks", plan, options, counts)?;
    let has_files = dataset.images.iter().any(|image| !image.masks.is_empty());
    counts.keep_labelled(&mut table, "it has no true mask", |row| {
        !has_files || !dataset.images[row.origin()].masks.is_empty()
    });
    if table.is_empty() {
        let advice =
            "none of its masks is for an image that has a true one; check --data and --masks";
        return Err(Error::about(&options.predictions, advice));
    }
    counts.missing = table.rows().filter(|row| files[row.origin()].is_none()).count();
    counts.unmatched = if plan.is_some() { 0 } else { strays };
    Ok((table, files))
}

/// An image's true classes: from its mask files, or else drawn from its `outlines`.
pub(crate) fn true_pixels(
    dataset: &Dataset,
    image: &Image,
    outlines: &[Option<Mask>],
) -> Result<ClassPixels> {
    let masks = dataset.segmentation.as_ref().expect("the dataset's masks were read");
    if let Some(pixels) = ClassPixels::read(dataset, image, masks)? {
        return Ok(pixels);
    }
    let size = match image.space {
        CoordinateSpace::Declared(width, height) => Some([width, height]),
        _ => size_of(dataset, image),
    };
    let size = size
        .filter(|[width, height]| width * height <= vision::MOST_PIXELS as f32)
        .ok_or_else(|| {
            Error::about(
                &dataset.file(image),
                "its size is needed to draw its masks; say where it is with --images DIR",
            )
        })?;
    Ok(ClassPixels::drawn(
        image,
        outlines,
        size.map(|side| side as u32),
        masks.background.unwrap_or(VOID),
    ))
}

/// The pixels of each true class and predicted value. Void ones are left out.
pub(crate) fn count_pairs(truth: &[u16], predicted: &[u32]) -> BTreeMap<(u16, u32), u32> {
    let (mut pairs, mut start) = (BTreeMap::new(), 0);
    for run in truth.chunk_by(u16::eq) {
        for same in predicted[start..][..run.len()].chunk_by(u32::eq).filter(|_| run[0] != VOID) {
            *pairs.entry((run[0], same[0])).or_default() += same.len() as u32;
        }
        start += run.len();
    }
    pairs
}

/// `files` has the predicted mask of each of the dataset's images.
pub(super) fn compare(
    reader: &mut TestSetReader,
    path: &Path,
    files: &[Option<PathBuf>],
    loader: &Loader,
) -> Result<Segmentation> {
    let (dataset, places) = reader.dataset.as_ref().expect("masks are read against a dataset");
    let masks = dataset.segmentation.as_ref().expect("the dataset's masks were read");
    loader.context.guard.protect_files(files.iter().flatten().cloned())?;
    let is_drawn = masks.values.is_empty();
    let outlines =
        data::masks(dataset, places.iter().filter(|_| is_drawn).map(|&own| &dataset.images[own]))?;
    let rows: Vec<usize> = (0..places.len()).collect();
    let counted = map_with_progress("Comparing masks", &loader.context.cancel, &rows, |&row| {
        let outlines = outlines.get(row).map_or(&[][..], Vec::as_slice);
        let truth = true_pixels(dataset, &dataset.images[places[row]], outlines)?;
        let Some(file) = &files[places[row]] else {
            let blank = vec![mask_values::NO_VALUE; truth.classes.len()];
            return Ok(Counted {
                pairs: count_pairs(&truth.classes, &blank),
                ..Counted::default()
            });
        };
        let predicted = read_label_pixels(file)?;
        let (is_resized, predicted) = (predicted.size != truth.size, predicted.resized(truth.size));
        Ok(Counted {
            pairs: count_pairs(&truth.classes, &predicted.values),
            palette: predicted.palette,
            is_resized,
        })
    })?;
    let resized = counted.iter().filter(|own| own.is_resized).count();
    let (task, note) = mask_values::settle(path, dataset, masks, &counted)?;
    reader.counts.notes.extend(note);
    reader.counts.notes.extend((resized > 0).then(|| {
        format!("Stretched {} to the size of the true one.", count(resized, "predicted mask"))
    }));
    Ok(task)
}
