//! Recognises a dataset's form from its path, and hands it to that form's reader.

mod folders;
mod manifest;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::walk::{Listing, has_extension};
use crate::{Dataset, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Folders,
    Manifest,
    /// Made in memory, and never read.
    Generated,
}

impl Format {
    pub const READABLE: [Self; 2] = [Self::Folders, Self::Manifest];

    pub fn name(self) -> &'static str {
        match self {
            Self::Folders => "folders",
            Self::Manifest => "manifest",
            Self::Generated => "generated",
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Overrides the recognised format.
    pub format: Option<Format>,
    /// Where the images of an annotation file are, if not beside it.
    pub images: Option<PathBuf>,
    /// Embeddings stand in for the pixels, so a manifest need not name files.
    pub without_images: bool,
}

pub fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let is_folder = path.metadata().map_err(|error| Error::unreadable(path, error))?.is_dir();
    if let Some(images) = &options.images {
        images.read_dir().map_err(|error| Error::unreadable(images, error))?;
    }
    let format = match options.format {
        Some(format) => format,
        None if is_folder => Format::Folders,
        None if has_extension(path, &["csv", "tsv", "tab", "txt"]) => Format::Manifest,
        None => {
            return Err(Error::new(
                path,
                "is not a dataset; give a folder of images, or a CSV or TSV manifest",
            ));
        }
    };
    match format {
        Format::Folders | Format::Generated => folders::read(name, path, Listing::of(path)?),
        Format::Manifest => manifest::read(name, path, options),
    }
}
