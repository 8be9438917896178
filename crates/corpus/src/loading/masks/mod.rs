//! Reads a dataset's masks, and gives each image its regions.

mod boxes;
mod kind;
mod layers;
mod levels;
mod meaning;
mod naming;
mod objects;
mod palette;
mod pixels;
mod polygons;
mod questions;
mod regions;
mod void;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use data::masks::{ClassFiles, GRID, Legend, MaskOptions, Palette, Segmentation, legend, parts};
use data::{Dataset, Fault, FaultKind, Format, Image, Role, Unread, UnreadKind, files};
use vision::{LabelMap, colour_value};
use words::count;

use crate::cache::{CacheStore, Key, key_of};
use crate::error::Result;
use crate::workers::{CancelToken, map_with_progress};
use meaning::{Meaning, Sources};
use questions::Questions;

pub use layers::Layers;
pub use levels::JPEG_NOISE;
pub use objects::add_objects;
pub use palette::PaletteUse;
pub use pixels::{ClassPixels, read_label_pixels};
pub use polygons::add_polygons;

/// A mask that was read, with its file's hash, or else why it was not.
type Decoded = Result<(Key, LabelMap), (PathBuf, String)>;

pub(super) fn read(
    dataset: &mut Dataset,
    stated: MaskOptions,
    cache: &Path,
    cancel: &CancelToken,
) -> Result<()> {
    if dataset.images.iter().all(|image| image.masks.is_empty()) {
        return Ok(());
    }
    let store = CacheStore::open(cache, LabelMap::VERSION);
    let decode_all = |image: &Image| {
        let decoded = parts(image).map(|mask| {
            decode(&dataset.root.join(mask), &store).map_err(|reason| (mask.clone(), reason))
        });
        Ok(decoded.collect::<Vec<Decoded>>())
    };
    let mut decoded = map_with_progress("Reading masks", cancel, &dataset.images, decode_all)?;
    // The scan that follows reports a cache that cannot be written.
    store.close().ok();
    let class_files = ClassFiles::find(&dataset.images);
    let names_of_image = |(image, decoded): (&Image, &Vec<Decoded>)| {
        let names = class_files.into_iter().flat_map(|part| part.names(image)).zip(decoded);
        Vec::from_iter(names.filter(|(_, file)| file.is_ok()).map(|(name, _)| name))
    };
    let file_classes = Vec::from_iter(dataset.images.iter().zip(&decoded).map(names_of_image));
    leave_unreadable(dataset, &decoded);
    let legend = legend(dataset)?;
    let mut maps = Vec::from_iter(decoded.iter_mut().flatten().flatten().map(|(_, map)| map));
    if maps.is_empty() {
        return Ok(());
    }
    let mut questions = Questions { stated, ..Questions::default() };
    let palette = settle_palette(&mut maps, &legend, &mut questions);
    let uses_palette_colours = palette.is_none();
    let maps = Vec::from_iter(maps.into_iter().map(|map| &*map));
    let sources = Sources {
        maps: &maps,
        legend: &legend,
        palette: &palette.unwrap_or_default(),
        file_classes: &file_classes.iter().flatten().cloned().collect(),
    };
    let meaning = Meaning::settle(&sources, &mut questions);
    dataset.notes.push(note(maps.len(), &meaning, &legend));
    for ((image, files), mut classes) in dataset.images.iter_mut().zip(&decoded).zip(file_classes) {
        classes.retain(|_| meaning.has_class_files);
        let regions = regions::of_files(&meaning, &Vec::from_iter(files.iter().flatten()), classes);
        let blank = || image.needs_no_mask.then(|| regions::blank(&meaning.segmentation));
        image.regions = regions.or_else(blank).map(Into::into);
    }
    dataset.sources.extend(legend.file);
    dataset.readings.extend(questions.readings);
    dataset.segmentation = Some(Segmentation {
        uses_palette_colours,
        open_questions: questions.open,
        ..meaning.segmentation
    });
    if !dataset.has_boxes && dataset.classes.is_empty() {
        boxes::derive(dataset);
    }
    Ok(())
}

/// Returns what the masks use of their palettes. If the colours tell the classes, it puts those in
/// the place of the indices, and returns `None`.
fn settle_palette(
    maps: &mut [&mut LabelMap],
    legend: &Legend,
    questions: &mut Questions,
) -> Option<PaletteUse> {
    let mut used = PaletteUse::default();
    let mut known = BTreeSet::from_iter(legend.by_colour.keys().copied().map(colour_value));
    known.extend(legend.by_index.keys());
    for map in maps.iter() {
        used.add(&map.palette, map.values.iter().map(|level| (level.value, level.pixels)));
        if map.palette.is_empty() && !levels::is_blurred(map) {
            known.extend(map.values.iter().map(|level| level.value));
        }
    }
    let question = "What tells the class in a mask with a palette?";
    if used.is_empty() || questions.settle(question, &used.answers(&known)) == Palette::Indices {
        return Some(used);
    }
    maps.iter_mut().for_each(|map| map.look_up_palette());
    None
}

fn note(masks: usize, meaning: &Meaning, legend: &Legend) -> String {
    let names = match legend.file.as_ref().and_then(|file| file.file_name()) {
        Some(file) if meaning.is_named => format!(", with names from {}", file.display()),
        Some(file) => format!("; {} does not name their values", file.display()),
        None => String::new(),
    };
    format!("Read {} as {}{names}.", count(masks, "mask"), meaning.in_words)
}

/// A manifest goes on listing them, as it would any file.
fn leave_unreadable(dataset: &mut Dataset, decoded: &[Vec<Decoded>]) {
    for (image, parts) in decoded.iter().enumerate() {
        for (mask, reason) in parts.iter().filter_map(|part| part.as_ref().err()) {
            let (path, detail) = (dataset.shown(mask), format!("a mask is unreadable: {reason}"));
            dataset.faults.push(Fault { kind: FaultKind::Unusable, path, detail });
            if dataset.format != Format::Manifest {
                dataset.images[image].masks.retain(|kept| kept != mask);
                dataset.inventory.reassign(Role::Mask, Role::Unexplained);
                dataset.unread.push(Unread { kind: UnreadKind::Mask, path: mask.clone() });
            }
        }
    }
}

fn decode(file: &Path, store: &CacheStore) -> Result<(Key, LabelMap), String> {
    if files::size(file).is_ok_and(|size| size > data::LARGEST_IMAGE) {
        return Err("above the limit of 2 GiB".into());
    }
    let bytes = files::read(file).map_err(|error| error.kind().to_string())?;
    let content = key_of(&bytes);
    if let Some(map) = store.get(content).and_then(|cached| postcard::from_bytes(&cached).ok()) {
        return Ok((content, map));
    }
    let map = LabelMap::decode(&bytes, GRID).map_err(|error| error.to_string())?;
    store.put(content, &postcard::to_stdvec(&map).expect("it is plain data"));
    Ok((content, map))
}
