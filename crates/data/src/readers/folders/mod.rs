//! Images in class folders, with or without split folders, or loose and unlabelled. Lists and
//! tables beside them may give their splits and labels. As a Hugging Face image folder, they have a
//! table of metadata above the splits or in each.

mod doubts;
mod file_words;
mod layout;
pub(super) mod lists;
mod stated;
pub(crate) mod table;

use std::path::{Path, PathBuf};

use words::{count, list};

use crate::dataset::ClassNames;
use crate::walk::{IMAGE_EXTENSIONS, Listing, has_extension};
use crate::{Dataset, Error, Format, Image, ReadOptions, Result, UnreadKind, masks, metadata};

pub(super) use doubts::QUESTION;
pub(super) use layout::Layout;

/// Also returns the layout, if that was inferred and may yet be doubted.
pub(super) fn read(
    mut dataset: Dataset,
    listing: &Listing,
    options: &ReadOptions,
) -> Result<(Dataset, Option<Layout>)> {
    let root = dataset.root.clone();
    listing.report_gaps(&mut dataset);
    if listing.images.is_empty() {
        let others = count(listing.others.len(), "other file");
        let examples = list(listing.others.iter().map(|file| file.display()), 3);
        let such_as = if examples.is_empty() { examples } else { format!(" ({examples})") };
        let problem = format!(
            "holds no images and {others}{such_as}; give a folder of images, or a manifest"
        );
        return Err(Error::new(&root, problem));
    }
    let mut images = listing.images.clone();
    dataset.pass_over_illustrations(&mut images, listing);
    masks::set_apart(&mut dataset, &mut images, options.masks.as_deref())?;
    let mut layout = match &options.layout[..] {
        [] => Some(read_inferred(&mut dataset, images)),
        patterns => stated::read(&mut dataset, images, patterns).map(|()| None)?,
    };
    dataset.rows = dataset.images.len();
    if layout.is_some() {
        leave_loose_pictures(&mut dataset);
    }
    if dataset.format == Format::ImageFolder {
        for table in listing.others.iter().filter(|path| is_metadata(path)) {
            metadata::join(&mut dataset, &root.join(table), folder_of(table), true)?;
            dataset.sources.extend(std::path::absolute(root.join(table)));
        }
    } else {
        let mut others = listing.others.clone();
        if let Some(layout) = &mut layout {
            layout.is_confirmed = table::take(&mut dataset, &mut others).is_some();
        }
        lists::join(&mut dataset, &others, layout.as_ref(), options);
    }
    dataset.find_linked_splits(&root, &listing.repeats);
    Ok((dataset, layout))
}

fn read_inferred(dataset: &mut Dataset, images: Vec<PathBuf>) -> Layout {
    let (layout, mut classes) = (Layout::of(&images), ClassNames::default());
    let has_outer_folders = layout.places.values().any(|place| place.outer.is_some());
    dataset.attribute_names.extend(has_outer_folders.then(|| "folder".into()));
    let mut nested = 0;
    for (row, path) in images.into_iter().enumerate() {
        let place = &layout.places[folder_of(&path)];
        nested += usize::from(place.levels.len() > 1);
        let outer = || place.outer.as_ref().map(|level| level.name.clone()).unwrap_or_default();
        dataset.images.push(Image {
            row,
            labels: Vec::from_iter(place.levels.first().map(|class| classes.place(&class.name))),
            split: place.split.as_ref().map(|(_, split)| split.clone()),
            attributes: Vec::from_iter(has_outer_folders.then(outer)),
            path,
            ..Image::default()
        });
    }
    if nested > 0 {
        let images = count(nested, "image");
        dataset.notes.push(format!(
            "Gave {images} in nested folders the outer folder's name as their class."
        ));
    }
    dataset.classes = classes.names;
    layout
}

/// A few pictures at the top, beside the folders of the classes or splits, are more likely figures.
fn leave_loose_pictures(dataset: &mut Dataset) {
    const MOST_PICTURES: usize = 10;
    let is_loose = |image: &Image| folder_of(&image.path) == Path::new("");
    let loose = dataset.images.iter().filter(|image| is_loose(image)).count();
    if loose <= MOST_PICTURES && 20 * loose <= dataset.images.len() {
        let pictures = dataset.images.extract_if(.., |image| {
            is_loose(image) && has_extension(&image.path, IMAGE_EXTENSIONS)
        });
        let pictures = Vec::from_iter(pictures.map(|image| image.path));
        dataset.leave_unread(UnreadKind::Image, pictures);
    }
}

/// The table of a Hugging Face image folder.
pub(super) fn is_metadata(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("metadata"))
        && has_extension(path, &["csv", "jsonl", "parquet"])
}

fn folder_of(image: &Path) -> &Path {
    image.parent().unwrap_or(image)
}
