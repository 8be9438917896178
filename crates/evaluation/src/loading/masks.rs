//! Compares a folder of predicted masks with a dataset's true ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use corpus::loading::{ClassPixels, Loader, add_objects, add_polygons};
use corpus::workers::map_with_progress;
use corpus::{Error, Result};
use data::masks::{Coding, MaskOptions, VOID};
use data::predictions::Counts;
use data::{CoordinateSpace, Dataset, Image, Mask, Table};
use report::Finding;
use vision::spelt_value;
use words::{count, grouped, list, rate};

use super::TestSetReader;
use super::boxes::{answered_rows, size_of};
use super::mask_values::{self, Scored, difference};
use super::predicted_masks::{Counted, PredictedMasks};
use crate::config::TrustConfig;
use crate::task::Segmentation;

/// Unexplained pixels could be a class if they are this many beside those of the smallest one.
const LEAST_OF_A_CLASS: f64 = 0.1;

/// Gives a dataset whose only annotations are mask files the objects in those, for a detector.
pub(super) fn read_as_objects(
    dataset: &mut Dataset,
    loader: &Loader,
    counts: &mut Counts,
) -> Result<()> {
    if dataset.has_boxes {
        return Ok(());
    }
    let first_note = dataset.notes.len();
    loader.read_masks(dataset)?;
    counts.notes.extend(dataset.notes.drain(first_note..));
    add_objects(dataset, &loader.context.cancel)
}

/// Reads the dataset's masks. Gives the rows to score, and each image's predicted masks.
pub(super) fn rows(
    dataset: &mut Dataset,
    plan: Option<&Table>,
    options: &TrustConfig,
    loader: &Loader,
    counts: &mut Counts,
) -> Result<(Table, Vec<Vec<PathBuf>>)> {
    let (files, strays) = data::masks::predicted(dataset, &options.predictions)?;
    let first_note = dataset.notes.len();
    loader.read_masks(dataset)?;
    add_polygons(dataset)?;
    if dataset.segmentation.is_none() {
        let advice = "has no masks to score predicted ones on; say where they are with --masks DIR";
        return Err(Error::about(&dataset.root, advice));
    }
    counts.notes.extend(dataset.notes.drain(first_note..));
    let answered: BTreeSet<usize> =
        (0..files.len()).filter(|&image| !files[image].is_empty()).collect();
    let mut table = answered_rows(dataset, &answered, "masks", plan, options, counts)?;
    let has_files = dataset.images.iter().any(|image| !image.masks.is_empty());
    counts.keep_labelled(&mut table, "it has no true mask", |row| {
        let image = &dataset.images[row.origin()];
        !has_files || image.needs_no_mask || !image.masks.is_empty()
    });
    if table.is_empty() {
        let advice =
            "none of its masks is for an image that has a true one; check --data and --masks";
        return Err(Error::about(&options.predictions, advice));
    }
    counts.missing = table.rows().filter(|row| files[row.origin()].is_empty()).count();
    counts.rightly_silent = 0;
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
    Ok(ClassPixels::drawn(image, outlines, size.map(|side| side as u32), masks.blank()))
}

/// `files` has the predicted masks of each of the dataset's images.
pub(super) fn compare(
    reader: &mut TestSetReader,
    path: &Path,
    files: &[Vec<PathBuf>],
    loader: &Loader,
) -> Result<Segmentation> {
    loader.context.guard.protect_files(files.iter().flatten().cloned())?;
    let (dataset, _) = reader.dataset.as_ref().expect("masks are read against a dataset");
    let masks = dataset.segmentation.as_ref().expect("the dataset's masks were read");
    let Scored { mut task, readings, notes } = score(reader, dataset, path, files, loader)?;
    if let Some(name) = &reader.options.columns.positive {
        let known = list(&masks.classes, 12);
        let unknown =
            || Error::new(format!("--positive {name}: no such class; the masks have {known}"));
        task.positive = Some(masks.class_named(name).ok_or_else(unknown)?.into());
    }
    let under = |options: &MaskOptions| {
        let mut other = dataset.clone();
        loader.read_masks_as(&mut other, *options).ok()?;
        score(reader, &other, path, files, loader).ok()
    };
    for question in masks.open_questions.clone() {
        question
            .resolve_unless(|_, rival| difference(reader.options, &task, &under(rival)?.task))
            .map_err(|open| Error::about(&dataset.root, open))?;
    }
    reader.counts.notes.extend(notes);
    let is_own_model = path == reader.options.predictions;
    if let Some((dataset, _)) = &mut reader.dataset {
        dataset.readings.extend(readings.into_iter().map(|mut reading| {
            if !is_own_model {
                reading.question = format!("{}: {}", path.display(), reading.question);
            }
            reading
        }));
    }
    Ok(task)
}

/// Scores the predictions under one reading of the `dataset`'s masks.
fn score(
    reader: &TestSetReader,
    dataset: &Dataset,
    path: &Path,
    files: &[Vec<PathBuf>],
    loader: &Loader,
) -> Result<Scored> {
    let (_, places) = reader.dataset.as_ref().expect("masks are read against a dataset");
    let masks = dataset.segmentation.as_ref().expect("the dataset's masks were read");
    let images = Vec::from_iter(places.iter().map(|&place| &dataset.images[place]));
    let outlines =
        data::masks(dataset, images.iter().copied().filter(|_| masks.values.is_empty()))?;
    let predicted = PredictedMasks::new(dataset, masks, files);
    let rows: Vec<usize> = (0..places.len()).collect();
    let counted = map_with_progress("Comparing masks", &loader.context.cancel, &rows, |&row| {
        let outlines = outlines.get(row).map_or(&[][..], Vec::as_slice);
        predicted.count(places[row], &true_pixels(dataset, images[row], outlines)?)
    })?;
    let mut scored = mask_values::settle(reader, path, dataset, masks, &counted)?;
    let resized = counted.iter().filter(|image| image.is_resized).count();
    scored.notes.extend((resized > 0).then(|| {
        format!("Stretched {} to the size of the true one.", count(resized, "predicted mask"))
    }));
    if path == reader.options.predictions {
        scored.task.findings.extend(blurred_truth(masks, &images));
        account_for_left_out(&mut scored, reader.options, dataset, &images, &counted)?;
    }
    Ok(scored)
}

/// A soft edge between two of several classes may pass through the value of a third.
fn blurred_truth(masks: &data::masks::Segmentation, images: &[&Image]) -> Option<Finding> {
    let regions = images.iter().filter_map(|image| image.regions.as_ref());
    let blurred = regions.filter(|regions| regions.is_blurred).count();
    (blurred > 0 && masks.coding == Coding::Classes).then(|| {
        let summary = format!(
            "Resizing or JPEG has blurred {}, so some edges may have the wrong class.",
            count(blurred, "true mask")
        );
        let action = "Make them again from the originals, as PNG and by nearest neighbour.";
        Finding::warning("blurred-mask", summary, action)
    })
}

/// Counts the pixels that no score counts. Refuses a verdict if the unexplained ones could be a class.
fn account_for_left_out(
    Scored { task, notes, .. }: &mut Scored,
    options: &TrustConfig,
    dataset: &Dataset,
    images: &[&Image],
    counted: &[Counted],
) -> Result<()> {
    let all: usize = counted.iter().map(|image| image.pixels).sum();
    let mut of_class = vec![0.0; task.classes.len()];
    task.cells.iter().for_each(|cell| of_class[cell.truth] += cell.pixels);
    let left_out = all - of_class.iter().sum::<f64>() as usize;
    let (mut values, mut unexplained) = (BTreeSet::new(), 0);
    for (image, counted) in images.iter().zip(counted) {
        let Some(regions) = &image.regions else { continue };
        values.extend(regions.unknown.iter().copied());
        unexplained += (f64::from(regions.unknown_area) * counted.pixels as f64).round() as usize;
    }
    let share = |pixels: usize| {
        format!("{} pixels ({})", grouped(pixels), rate(pixels as f64 / all as f64))
    };
    if left_out > unexplained {
        let coded = dataset.segmentation.iter().flat_map(|masks| &masks.values);
        let voids =
            coded.filter(|(_, class)| **class == VOID).map(|(&value, _)| spelt_value(value));
        let cause = match list(voids, 3) {
            voids if voids.is_empty() => "they lie in crowds".into(),
            voids => format!("the true masks mark them with {voids} (--ignore-index)"),
        };
        notes.push(format!("Left out {} as void: {cause}.", share(left_out - unexplained)));
    }
    if unexplained == 0 {
        return Ok(());
    }
    let problem = format!(
        "of the true masks have a value that is no class ({})",
        list(values.into_iter().map(spelt_value), 4)
    );
    let smallest = of_class.into_iter().filter(|&pixels| pixels > 0.0).fold(f64::MAX, f64::min);
    if options.has_target() && unexplained as f64 >= LEAST_OF_A_CLASS * smallest {
        let cause = format!(
            "{} {problem}, which a verdict cannot leave out; list the class, or name the value with --ignore-index",
            share(unexplained)
        );
        return Err(Error::about(&dataset.root, cause));
    }
    let summary = format!("{} {problem}, and are left out of the score.", share(unexplained));
    let action = "Correct them, add the class to the list, or name the value with --ignore-index.";
    task.findings.push(Finding::warning("unknown-index", summary, action));
    Ok(())
}
