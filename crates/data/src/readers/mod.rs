//! Hands a path to the reader of its format.

mod annotated;
mod class_columns;
pub(crate) mod coco;
mod cvat;
pub(crate) mod exports;
pub(crate) mod folders;
mod locate;
pub(crate) mod manifest;
pub(crate) mod object_rows;
mod open_images;
mod parts;
mod read_ahead;
mod recognise;
pub(crate) mod shards;
mod source;
mod table_images;
mod voc;
pub(crate) mod xml;
pub(crate) mod yolo;

use std::path::{Path, PathBuf};

use readings::{Reading, Topic};

use crate::walk::{Listing, holds_video};
use crate::{Dataset, Error, Format, Pattern, Result, Role, files, frames, masks};
use annotated::Annotated;
pub(crate) use class_columns::UNKNOWN_LABELS;
use folders::Layout;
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
    /// The folder or the pattern of the masks, or `none`.
    pub masks: Option<PathBuf>,
    /// The patterns of the images' paths, in place of the layout that would be inferred.
    pub layout: Vec<Pattern>,
    /// The tables that the caller will join.
    pub metadata: Vec<PathBuf>,
    /// The run's other files and folders, such as predictions. They are no part of the dataset.
    pub other_inputs: Vec<PathBuf>,
    /// What the four numbers of each box in a table or a COCO file are.
    pub box_format: Option<crate::BoxFormat>,
    /// The direction of a table's run lengths.
    pub run_order: Option<crate::RunOrder>,
    /// The frames to take from each second of a video, if not one.
    pub fps: Option<f64>,
    /// Only shards are read in part. Other formats are listed whole, and then cut down.
    pub subset: Option<crate::Subset>,
}

impl ReadOptions {
    /// What the user has said of the layout and the masks, which a report must record too.
    fn stated_readings(&self) -> impl Iterator<Item = Reading> {
        let layout = self
            .layout
            .iter()
            .map(|pattern| format!("--layout {}", words::quoted(pattern.to_string().as_ref())));
        let masks = self.masks.iter().map(|masks| format!("--masks {}", words::quoted(masks)));
        let flags = [
            (folders::QUESTION, Vec::from_iter(layout)),
            ("Which files are masks?", masks.collect()),
        ];
        flags.into_iter().filter(|(_, flags)| !flags.is_empty()).map(|(question, flags)| {
            Reading::settled(
                Topic::Labels,
                question,
                format!("as {} states", flags.join(" ")),
                flags.join(" "),
            )
        })
    }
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
    if let Some(images) = &options.images {
        images.read_dir().map_err(|error| Error::unreadable(images, error))?;
    }
    let archive = shards::open_archive(path, options).transpose()?;
    let path = archive.as_ref().map_or(path, |archive| &archive.path);
    let mut source = Source::open(path, options)?;
    let other_inputs = source.take_out(options.metadata.iter().chain(&options.other_inputs));
    let (mut dataset, layout) = read_source(name, path, &mut source, options)?;
    dataset.archive.clone_from(&archive);
    dataset.is_stated = options.format.is_some() || !options.layout.is_empty();
    dataset.claim_all(other_inputs, Role::Ignored("other inputs of the run"));
    let (listing, is_whole) = source.into_listing(&dataset);
    if !dataset.format.is_read_by_folders() {
        let Listing { images: mut unclaimed, others, .. } = dataset.unclaimed(&listing);
        if is_whole {
            if dataset.has_boxes && dataset.images.iter().all(|image| image.split.is_none()) {
                folders::lists::join(&mut dataset, &others, None, options);
            }
            dataset.pass_over_illustrations(&mut unclaimed, &listing);
        }
        masks::set_apart(&mut dataset, &mut unclaimed, options.masks.as_deref())?;
    }
    masks::pair(&mut dataset, options.masks.as_deref())?;
    dataset.layout_flags =
        layout.as_ref().map(|layout| layout.stated(&dataset)).unwrap_or_default();
    dataset.take_inventory(&listing, is_whole);
    if let Some(archive) = archive {
        for image in &mut dataset.images {
            image.slot = archive.slot(&dataset.root.join(&image.path));
        }
        dataset.notes.retain(|note| !note.starts_with("Found its images in"));
        dataset.shards = vec![archive.path.clone()];
    }
    if let Some(subset) = options.subset.as_ref().filter(|_| !dataset.format.is_sharded()) {
        dataset.images.retain(|image| subset.has(image, 0));
    }
    // Embeddings have a row for each line of a manifest.
    if !options.without_images || dataset.format != Format::Manifest {
        frames::expand(&mut dataset, options.fps)?;
    } else {
        frames::dicom::add_patients(&mut dataset);
    }
    // Only now is it known whether patients or masks have explained the folders.
    let of_folders = layout.map(|layout| layout.reading(&dataset));
    dataset.readings.splice(..0, of_folders.into_iter().chain(options.stated_readings()));
    Ok(dataset)
}

/// Reads the dataset as its files list it. The layout is that of folders, where it was inferred.
fn read_source(
    name: &str,
    path: &Path,
    source: &mut Source,
    options: &ReadOptions,
) -> Result<(Dataset, Option<Layout>)> {
    let reader = match source.format {
        Format::Manifest if source.listing.is_some() => manifest::read_folder,
        Format::Manifest => {
            let mut dataset = manifest::read(name, &source.files[0], options)?;
            dataset.claim_all(source.files.clone(), Role::Annotation);
            return Ok((dataset, None));
        }
        Format::Folders
        | Format::ImageFolder
        | Format::Generated
        | Format::Video
        | Format::Dicom => {
            let has_frames = matches!(source.format, Format::Video | Format::Dicom);
            let listing = match (source.listing.take(), &source.files[..]) {
                (None, [file]) if has_frames => Listing::of_file(file),
                (None, _) => Listing::of(&source.folder)?,
                (Some(listing), _) if has_frames => listing.with_videos(&source.folder),
                (Some(listing), _) => listing,
            };
            let root = if files::is_dir(path) { path } else { &source.folder };
            let format = if has_frames { Format::Folders } else { source.format };
            return folders::read(
                Dataset::new(name, format, root),
                source.listing.insert(listing),
                options,
            );
        }
        Format::Parquet | Format::WebDataset | Format::Arrow | Format::Npz => {
            return Ok((shards::read(name, path, source, options)?, None));
        }
        Format::Coco => coco::read,
        Format::Yolo | Format::Dota => yolo::read,
        Format::Voc => voc::read,
        Format::Cvat => cvat::read,
        Format::OpenImages => open_images::read,
        Format::LabelMe => exports::labelme::read,
        Format::LabelStudio => exports::label_studio::read,
        Format::Roboflow => exports::roboflow::read,
        Format::Ndjson => exports::ndjson::read,
        Format::Kitti => exports::kitti::read,
        Format::Bdd => exports::bdd::read,
        Format::Via => exports::via::read,
    };
    let mut annotated = Annotated::new(name, source, options)?;
    source.listing.iter().for_each(|listing| listing.report_gaps(&mut annotated.dataset));
    reader(source, &mut annotated)?;
    let mut dataset = annotated.finish(path)?;
    if let Some(listing) = &source.listing {
        dataset.find_linked_splits(&source.folder, &listing.repeats);
    }
    Ok((dataset, None))
}
