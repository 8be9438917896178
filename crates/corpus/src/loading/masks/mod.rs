//! Reads a dataset's masks, and gives each image its regions.

mod boxes;
mod meaning;
mod pixels;
mod polygons;

use std::path::{Path, PathBuf};

use data::masks::{GRID, Regions, VOID, is_companion, legend};
use data::{Dataset, Fault, FaultKind, Format, Image, Unread, UnreadKind};
use vision::LabelMap;
use words::count;

use crate::cache::{CacheStore, Key, key_of};
use crate::error::Result;
use crate::workers::{CancelToken, map_with_progress};
use meaning::Meaning;

pub use pixels::{ClassPixels, read_label_pixels};
pub use polygons::add_polygons;

/// A mask that was read, with its file's hash, or else why it was not.
type Decoded = Result<(Key, LabelMap), (PathBuf, String)>;

/// `ignore_index` is the value of void pixels, if the user states it.
pub(super) fn read(
    dataset: &mut Dataset,
    ignore_index: Option<u16>,
    cache: &Path,
    cancel: &CancelToken,
) -> Result<()> {
    if dataset.images.iter().all(|image| image.masks.is_empty()) {
        return Ok(());
    }
    let store = CacheStore::open(cache, LabelMap::VERSION);
    let decode_all = |image: &Image| {
        // Several masks of an image are its objects, unless they are other views of the first.
        let parts = image.masks.iter().enumerate().filter(|own| own.0 == 0 || !is_companion(own.1));
        let decoded = parts.map(|(_, mask)| {
            decode(&dataset.root.join(mask), &store).map_err(|reason| (mask.clone(), reason))
        });
        Ok(decoded.collect::<Vec<Decoded>>())
    };
    let decoded = map_with_progress("Reading masks", cancel, &dataset.images, decode_all)?;
    // The scan that follows reports a cache that cannot be written.
    store.close().ok();
    leave_unreadable(dataset, &decoded);
    let legend = legend(dataset)?;
    let maps: Vec<&LabelMap> = decoded.iter().flatten().flatten().map(|own| &own.1).collect();
    if maps.is_empty() {
        return Ok(());
    }
    let meaning = Meaning::of(&maps, &legend, ignore_index);
    for (image, parts) in dataset.images.iter_mut().zip(&decoded) {
        let regions = parts.iter().flatten().map(|(content, map)| meaning.regions(*content, map));
        image.regions = regions.reduce(|first, next| union(first, next, &meaning)).map(Into::into);
    }
    let named_by = legend.file.as_ref().and_then(|file| file.file_name());
    dataset.notes.push(format!(
        "Read {} as {}{}.",
        count(maps.len(), "mask"),
        meaning.in_words,
        named_by.map_or(String::new(), |file| format!(", with names from {}", file.display()))
    ));
    dataset.sources.extend(legend.file);
    dataset.segmentation = Some(meaning.segmentation);
    if !dataset.has_boxes && dataset.classes.is_empty() {
        boxes::derive(dataset);
    }
    Ok(())
}

/// A manifest goes on listing them, as it would any file.
fn leave_unreadable(dataset: &mut Dataset, decoded: &[Vec<Decoded>]) {
    for (image, parts) in decoded.iter().enumerate() {
        for (mask, reason) in parts.iter().filter_map(|own| own.as_ref().err()) {
            let (path, detail) = (dataset.shown(mask), format!("a mask is unreadable: {reason}"));
            dataset.faults.push(Fault { kind: FaultKind::Unusable, path, detail });
            if dataset.format != Format::Manifest {
                dataset.images[image].masks.retain(|own| own != mask);
                dataset.unread.push(Unread { kind: UnreadKind::Mask, path: mask.clone() });
            }
        }
    }
}

fn decode(file: &Path, store: &CacheStore) -> Result<(Key, LabelMap), String> {
    if file.metadata().is_ok_and(|own| own.len() > data::LARGEST_IMAGE) {
        return Err("above the limit of 2 GiB".into());
    }
    let bytes = opened::read(file).map_err(|error| error.kind().to_string())?;
    let content = key_of(&bytes);
    if let Some(map) = store.get(content).and_then(|own| postcard::from_bytes(&own).ok()) {
        return Ok((content, map));
    }
    let map = LabelMap::decode(&bytes, GRID).map_err(|error| error.to_string())?;
    store.put(content, &postcard::to_stdvec(&map).expect("it is plain data"));
    Ok((content, map))
}

/// Each class's share of a grid.
fn areas(cells: &[u16]) -> Vec<(u16, f32)> {
    let counts = crate::images::tally(cells.iter().copied().filter(|&class| class != VOID));
    counts.into_iter().map(|(class, count)| (class, count as f32 / cells.len() as f32)).collect()
}

/// The objects of the second are laid over the first.
fn union(first: Regions, second: Regions, meaning: &Meaning) -> Regions {
    let upper = |(below, above)| if meaning.segmentation.is_object(above) { above } else { below };
    let cells: Vec<u16> = first.cells().into_iter().zip(second.cells()).map(upper).collect();
    let mut joined = Regions::new(areas(&cells), &cells);
    (joined.size, joined.is_blurred) = (first.size, first.is_blurred || second.is_blurred);
    joined.unknown = [first.unknown, second.unknown].concat();
    joined.contents = [first.contents, second.contents].concat();
    joined
}
