//! What belongs to the source of a dataset that one file describes, whose folder may hold much else.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::ImageNames;
use crate::vocabulary::{is_partner, name_of, speaks_of_masks};
use crate::walk::{IMAGE_EXTENSIONS, Listing, entries, has_extension};
use crate::{Dataset, files};

impl Dataset {
    /// The files in its images' folders, and those in the folders of labels or masks that mirror them.
    pub(crate) fn nearby_files(&self) -> Listing {
        let found = self.images.iter().filter(|image| self.has_images && image.slot.is_none());
        let folders: BTreeSet<&Path> = found.filter_map(|image| image.path.parent()).collect();
        let (mut mirrors, mut candidates) = (BTreeSet::new(), HashMap::new());
        for folder in folders.iter().map(|folder| self.root.join(folder)) {
            for holder in folder.ancestors().take(3) {
                let (Some(parent), Ok(rest)) = (holder.parent(), folder.strip_prefix(holder))
                else {
                    continue;
                };
                let siblings: &Vec<PathBuf> =
                    candidates.entry(parent.to_owned()).or_insert_with(|| {
                        let may_mirror =
                            |path: &PathBuf| speaks_of_masks(&name_of(path)) && files::is_dir(path);
                        entries(parent).into_iter().filter(may_mirror).collect()
                    });
                let partners = siblings.iter().filter(|sibling| is_partner(sibling, holder));
                mirrors.extend(partners.map(|partner| partner.join(rest)));
            }
        }
        let names = LazyCell::new(|| ImageNames::of(self));
        let is_image = |file: &PathBuf| has_extension(file, IMAGE_EXTENSIONS);
        let mirrored = mirrors.iter().flat_map(|folder| entries(folder));
        let mirrored = mirrored.filter(|file| is_image(file) || names.owner_of(file).is_some());
        let beside = folders.iter().flat_map(|folder| entries(&self.root.join(folder)));
        let all: BTreeSet<PathBuf> = (beside.chain(mirrored))
            .filter(|file| is_image(file) || !files::is_dir(file))
            .map(|file| file.strip_prefix(&self.root).map(Into::into).unwrap_or(file))
            .collect();
        let (images, others) = all.into_iter().partition(is_image);
        Listing::of_files(images, others)
    }
}
