//! Which files a dataset is read from, and which it must account for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::ReadOptions;
use super::recognise::Source;
use crate::walk::Listing;
use crate::{Dataset, Error, Format, Result, files};

impl Source {
    /// Recognises the format, as far as the options leave it open.
    pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        if !options.layout.is_empty() {
            return Self::of_folders(path, options.format);
        }
        let mut source = Self::at(path, options.format)?;
        // An export that is a table is a manifest to a user who names its columns.
        let names_columns = options.label.is_some() || options.file.is_some();
        if names_columns
            && options.format.is_none()
            && !files::is_dir(path)
            && matches!(source.format, Format::LabelStudio | Format::Roboflow)
        {
            source.format = Format::Manifest;
        }
        Ok(source)
    }

    /// A user who states a layout means the folders, whatever annotations lie among them.
    fn of_folders(path: &Path, stated: Option<Format>) -> Result<Self> {
        if !files::is_dir(path) {
            let advice = "is no folder or archive, so --layout does not apply; leave that out";
            return Err(Error::new(path, advice));
        }
        let source = Self::at(path, Some(Format::Folders))?;
        let has_images = source.listing.as_ref().is_some_and(|listing| !listing.images.is_empty());
        let usual = if has_images { Format::Folders } else { Format::Video };
        Ok(Self {
            format: stated.filter(|format| format.is_read_by_folders()).unwrap_or(usual),
            ..source
        })
    }

    /// Takes the `inputs` that lie in its folder out of its listing, and returns their files.
    pub(super) fn take_out<'a>(
        &mut self,
        inputs: impl Iterator<Item = &'a PathBuf>,
    ) -> Vec<PathBuf> {
        let within = |input: &PathBuf| {
            Some(files::real(input).ok()?.strip_prefix(&self.folder).ok()?.into())
        };
        let inputs: Vec<PathBuf> =
            inputs.filter_map(within).filter(|input| input != Path::new("")).collect();
        let is_input = |file: &Path| inputs.iter().any(|input| file.starts_with(input));
        let taken = self.listing.iter_mut().flat_map(|listing| listing.extract(is_input));
        taken.map(|file| self.folder.join(file)).collect()
    }

    /// The files that the dataset must account for, by their paths from its root, and whether they
    /// are all of a folder that the user named.
    pub(super) fn into_listing(self, dataset: &Dataset) -> (Listing, bool) {
        let Some(mut listing) = self.listing else { return (dataset.nearby_files(), false) };
        // The user may have named the folder of the annotations, whose images lie elsewhere.
        if files::real(&dataset.root).is_ok_and(|root| root != self.folder) {
            let from_root = |file: &PathBuf| {
                let whole = self.folder.join(file);
                whole.strip_prefix(&dataset.root).map(Into::into).unwrap_or(whole)
            };
            let joined = |listed: &[PathBuf], nearby: Vec<PathBuf>| {
                Vec::from_iter(BTreeSet::from_iter(listed.iter().map(from_root).chain(nearby)))
            };
            let nearby = dataset.nearby_files();
            listing.images = joined(&listing.images, nearby.images);
            listing.others = joined(&listing.others, nearby.others);
        }
        (listing, true)
    }
}
