//! Hands a path to the reader of its format.

mod annotated;
mod class_columns;
pub(crate) mod coco;
mod cvat;
pub(crate) mod exports;
mod folders;
mod locate;
pub(crate) mod manifest;
mod open_images;
mod recognise;
pub(crate) mod shards;
mod table_images;
mod voc;
pub(crate) mod xml;
pub(crate) mod yolo;

use std::path::{Path, PathBuf};

use crate::blob::frame::holds_video;
use crate::walk::Listing;
use crate::{Dataset, Error, Format, Result, frames, masks};
use annotated::Annotated;
use recognise::Source;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Overrides the recognised format.
    pub format: Option<Format>,
    /// Where the images of an annotation file are, if not beside it.
    pub images: Option<PathBuf>,
    /// Embeddings stand in for the pixels, so a manifest need not name files.
    pub without_images: bool,
    /// The column of a manifest that names the images.
    pub file: Option<String>,
    /// The column of a manifest or of shards that holds the classes.
    pub label: Option<String>,
    /// Columns that are wanted as attributes, even if they look like classes.
    pub attributes: Vec<String>,
    /// Where the masks are, if not in a usual place.
    pub masks: Option<PathBuf>,
    /// The frames to take from each second of a video, if not one.
    pub fps: Option<f64>,
    /// Only shards are read in part. Other formats are listed whole, and then cut down.
    pub subset: Option<crate::Subset>,
}

/// Whether a path is named as a table is.
pub fn is_table(path: &Path) -> bool {
    crate::walk::has_extension(path, crate::table::EXTENSIONS)
}

/// Whether a path is a folder, a video, an archive or a shard, and no mere list of images.
pub fn holds_images(path: &Path) -> bool {
    path.is_dir()
        || holds_video(path)
        || crate::walk::has_extension(path, &["zip"])
        || shards::format_of(path).is_some()
}

pub fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let mut dataset = read_listed(name, path, options)?;
    let is_cut_down = matches!(
        dataset.format,
        Format::Parquet | Format::WebDataset | Format::Arrow | Format::Npz
    );
    if let Some(subset) = options.subset.as_ref().filter(|_| !is_cut_down) {
        dataset.images.retain(|image| subset.has(image, 0));
    }
    if dataset.shards.is_empty() || options.masks.is_some() {
        masks::pair(&mut dataset, options.masks.as_deref())?;
    }
    // Embeddings have a row for each line of a manifest.
    if !options.without_images || dataset.format != Format::Manifest {
        frames::expand(&mut dataset, options.fps)?;
    } else {
        frames::dicom::add_patients(&mut dataset);
    }
    Ok(dataset)
}

/// As its files list it, without a look into any image.
fn read_listed(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    if let Some(images) = &options.images {
        images.read_dir().map_err(|error| Error::unreadable(images, error))?;
    }
    if let Some(dataset) = shards::read_archive(name, path, options) {
        return dataset;
    }
    let mut source = Source::at(path, options.format)?;
    // An export that is a table is a manifest to a user who names its columns.
    let names_columns = options.label.is_some() || options.file.is_some();
    if names_columns
        && options.format.is_none()
        && !path.is_dir()
        && matches!(source.format, Format::LabelStudio | Format::Roboflow)
    {
        source.format = Format::Manifest;
    }
    let reader = match source.format {
        Format::Manifest => {
            let mut dataset = manifest::read(name, &source.files[0], options)?;
            dataset.find_unread_nearby();
            return Ok(dataset);
        }
        format @ (Format::Folders | Format::ImageFolder | Format::Generated) => {
            let root = if path.is_dir() { path.into() } else { source.folder.clone() };
            return folders::read(name, format, &root, &source.into_listing()?);
        }
        Format::Video | Format::Dicom => {
            let (root, listing) = match &source.files[..] {
                [file] => (source.folder, Listing::of_file(file)),
                _ => (path.into(), source.into_listing()?.with_videos(path)),
            };
            return folders::read(name, Format::Folders, &root, &listing);
        }
        Format::Parquet | Format::WebDataset | Format::Arrow | Format::Npz => {
            return shards::read(name, path, &source, options);
        }
        Format::Coco => coco::read,
        Format::Yolo => yolo::read,
        Format::Voc => voc::read,
        Format::Cvat => cvat::read,
        Format::OpenImages => open_images::read,
        Format::LabelMe => exports::labelme::read,
        Format::LabelStudio => exports::label_studio::read,
        Format::Roboflow => exports::roboflow::read,
        Format::Ndjson => exports::ndjson::read,
        Format::Kitti => exports::kitti::read,
    };
    let mut annotated = Annotated::new(name, &source, options)?;
    source.listing.iter().for_each(|listing| listing.report_gaps(&mut annotated.dataset));
    reader(&source, &mut annotated)?;
    let mut dataset = annotated.finish(path)?;
    dataset.find_unread_nearby();
    if let Some(listing) = &source.listing {
        dataset.find_linked_splits(&source.folder, &listing.repeats);
    }
    Ok(dataset)
}
