//! Puts a fixed dataset into its staging folder: its annotations, its images and its sheets.

use std::path::{Path, PathBuf};
use std::{fs, io};

use corpus::guard::resolved;
use corpus::staging::StagingDir;
use corpus::{Corpus, Error, Result};
use data::{CoordinateSpace, Dataset, Declared, Detail, Format, SplitLists, Written, files};
use rayon::prelude::*;
use remedies::FixedDataset;
use words::{count, list};

use crate::cli::remedies::FixOptions;

/// Without `copy`, an image that is a file of its own is linked or listed.
pub(super) fn write(
    staging: &StagingDir,
    corpus: &Corpus,
    fixed: FixedDataset,
    copy: bool,
) -> Result<Written> {
    let FixedDataset { mut dataset, origins, variations, detail, sheets } = fixed;
    for (image, &origin) in dataset
        .images
        .iter_mut()
        .zip(&origins)
        .filter(|(image, _)| image.space == CoordinateSpace::Pixels)
    {
        image.space = corpus.header(origin).map_or(image.space, |header| {
            CoordinateSpace::Declared(header.width as f32, header.height as f32)
        });
    }
    if dataset.format == Format::Manifest {
        anchor_paths(&mut dataset);
    }
    let is_held = |image: usize| {
        dataset.has_images
            && (copy && corpus.blob(origins[image]).frame.is_none()
                || variations.contains_key(&image)
                || corpus.image(origins[image]).slot.is_some())
    };
    let in_source = |&origin: &usize| (corpus.dataset_of(origin) == 0).then_some(origin);
    let lists = SplitLists::of(&corpus.datasets[0], origins.iter().map(in_source).collect())?;
    // The further columns of a list may hold the attributes that are to be withheld.
    let lists = lists.filter(|_| detail != Detail::Shapes);
    let written = staging
        .fill(|folder| data::write_with_lists(&dataset, lists.as_ref(), folder, detail, is_held))?;
    let carry = |file: &Path, path: &Path| match copy {
        // It is a member of an archive.
        _ if !file.is_file() => fs::write(path, files::read(file)?),
        true => fs::copy(file, path).map(drop),
        false => link_or_copy(link, &resolved(file), path),
    };
    let put = |(image, place): (usize, &Option<PathBuf>)| {
        let source = corpus.blob(origins[image]);
        let Some(place) = place.as_deref().filter(|_| source.file.is_file()) else {
            return Ok(());
        };
        let root = &corpus.datasets[corpus.dataset_of(origins[image])].root;
        let masks = dataset.images[image].masks.iter().map(|mask| root.join(mask));
        for (mask, place) in
            masks.zip(&written.mask_places[image]).filter(|(mask, _)| files::is_file(mask))
        {
            staging.make(place, |path| match variations.get(&image) {
                Some(variation) => fs::write(
                    path,
                    variation.apply_to_mask(&files::read(&mask)?).map_err(io::Error::other)?,
                ),
                None => carry(&mask, path),
            })?;
        }
        staging.make(place, |path| match variations.get(&image) {
            Some(variation) => {
                fs::write(path, variation.apply(&source.image()?).map_err(io::Error::other)?)
            }
            None if source.slot.is_some() => fs::write(path, source.read()?),
            None => carry(&source.file, path),
        })
    };
    written.places.par_iter().enumerate().try_for_each(put)?;
    if let Some(list) = data::masks::legend(&corpus.datasets[0])?.file {
        staging.make(list.file_name().unwrap_or_default().as_ref(), |path| {
            fs::write(path, files::read(&list)?)
        })?;
    }
    for (name, text) in Declared::to_carry_over(&corpus.datasets[0]) {
        staging.save(name, text)?;
    }
    sheets.into_iter().try_for_each(|(name, content)| staging.save(name, content))?;
    Ok(written)
}

/// A column such as `depth` names files from the old manifest's folder, which the new one is not in.
fn anchor_paths(dataset: &mut Dataset) {
    let root = resolved(&dataset.root.join("."));
    for column in 0..dataset.attribute_names.len() {
        let mut cells = dataset.images.iter().map(|image| &image.attributes[column]);
        if cells
            .find(|cell| !cell.is_empty())
            .is_some_and(|cell| cell.contains('.') && root.join(cell).is_file())
        {
            let cells = dataset.images.iter_mut().map(|image| &mut image.attributes[column]);
            for cell in cells.filter(|cell| root.join(&**cell).is_file()) {
                *cell = root.join(&*cell).to_string_lossy().into();
            }
        }
    }
}

/// Refuses a dataset with masks or labels that would be lost, or else says that they are.
pub(super) fn left_behind(dataset: &Dataset, options: &FixOptions) -> Result<Option<String>> {
    let files: Vec<String> = dataset
        .unread
        .iter()
        .filter(|file| file.kind.may_hold_labels())
        .map(|file| dataset.shown(&file.path))
        .collect();
    let (number, examples) = (count(files.len(), "mask or label file"), list(&files, 3));
    match (files.is_empty(), options.drop_unread) {
        (true, _) => Ok(None),
        (false, true) => Ok(Some(format!("Left behind {number}: {examples}."))),
        (false, false) => Err(Error::new(format!(
            "{}: the new dataset would lack {number} that secondpoll has not read: {examples}. \
             `secondpoll audit` says why; give --drop-unread to write it without them",
            dataset.name
        ))),
    }
}

#[cfg(unix)]
fn link(source: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(source, path)
}

/// Elsewhere a symbolic link takes special rights.
#[cfg(not(unix))]
fn link(source: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(source, path)
}

/// FAT, exFAT and many network shares have no links.
fn link_or_copy(
    link: fn(&Path, &Path) -> io::Result<()>,
    source: &Path,
    path: &Path,
) -> io::Result<()> {
    link(source, path).or_else(|error| match error.kind() {
        // What is there may be a link, through which a copy would reach the user's own file.
        io::ErrorKind::AlreadyExists => Err(error),
        _ => fs::copy(source, path).map(drop),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_copied_where_it_cannot_be_linked() {
        let folder = tempfile::tempdir().unwrap();
        let [source, path] = ["a", "b"].map(|name| folder.path().join(name));
        fs::write(&source, "pixels").unwrap();
        link_or_copy(|_, _| Err(io::ErrorKind::Unsupported.into()), &source, &path).unwrap();
        assert!(!path.is_symlink());
        assert_eq!(fs::read(path).unwrap(), b"pixels");
    }
}
