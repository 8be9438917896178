//! Labelled images and label files that a configuration's splits leave out.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{Pair, label_files, labels_of};
use crate::walk::{IMAGE_EXTENSIONS, Listing, entries, has_extension, stem};
use crate::{Split, files};

fn is_split(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| Split::recognise(&name.to_string_lossy()).is_some())
}

pub(super) fn find(pairs: &[Pair]) -> Vec<PathBuf> {
    let images = pairs.iter().filter_map(|pair| pair.image.as_deref().ok());
    let mut near: BTreeSet<PathBuf> = images.filter_map(Path::parent).map(Into::into).collect();
    // `images/train` or `train/images`, as the split's folder and what lies between it and the images.
    let layouts: BTreeSet<(PathBuf, bool)> = near
        .iter()
        .filter_map(|folder| {
            let split = folder.ancestors().take(3).find(|holder| is_split(holder))?;
            Some((split.parent()?.into(), folder.starts_with(split.join("images"))))
        })
        .collect();
    let mut candidates = BTreeSet::new();
    for (holder, has_images_folder) in layouts {
        for sibling in entries(&holder).into_iter().filter(|path| files::is_dir(path)) {
            // Another folder may be a whole dataset of its own, so it is not searched in depth.
            let is_searched = is_split(&sibling) || holder.ends_with("images");
            let home = if has_images_folder { sibling.join("images") } else { sibling };
            match Some(&home).filter(|_| is_searched).and_then(|home| Listing::of(home).ok()) {
                Some(listing) => {
                    candidates.extend(listing.images.iter().map(|path| home.join(path)))
                }
                None => drop(near.insert(home)),
            }
        }
    }
    let beside = near.iter().flat_map(|folder| entries(folder));
    candidates.extend(beside.filter(|file| has_extension(file, IMAGE_EXTENSIONS)));
    let read: HashSet<&Path> = pairs.iter().map(|pair| pair.labels.as_path()).collect();
    let listed: HashSet<&Path> =
        pairs.iter().filter_map(|pair| pair.image.as_deref().ok()).collect();
    let is_left_out = |image: &PathBuf| {
        !listed.contains(image.as_path()) && {
            let labels = labels_of(image);
            files::is_file(&labels) && !read.contains(labels.as_path())
        }
    };
    candidates.into_iter().filter(is_left_out).collect()
}

/// Label files that are named after an image without one, but do not lie where it is sought.
pub(super) fn misplaced(pairs: &[Pair]) -> Vec<PathBuf> {
    let lacking =
        || pairs.iter().filter(|pair| pair.image.is_ok() && !files::is_file(&pair.labels));
    let stems: HashSet<_> = lacking().filter_map(|pair| pair.labels.file_stem()).collect();
    let folders: BTreeSet<&Path> = lacking()
        .filter_map(|pair| pair.labels.ancestors().find(|folder| folder.ends_with("labels")))
        .collect();
    let read: HashSet<&PathBuf> = pairs.iter().map(|pair| &pair.labels).collect();
    let is_misplaced = |file: &PathBuf| {
        let image = file.file_stem().and_then(|name| stem(name.as_ref()));
        !read.contains(file) && image.is_some_and(|stem| stems.contains(stem))
    };
    let listed = folders.into_iter().filter_map(|folder| Some((folder, Listing::of(folder).ok()?)));
    let files = listed.flat_map(|(folder, listing)| {
        label_files(&listing).map(|file| folder.join(file)).collect::<Vec<_>>()
    });
    files.filter(is_misplaced).collect()
}
