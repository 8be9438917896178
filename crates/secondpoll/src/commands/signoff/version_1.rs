//! The hash of a dataset as a sign-off of version 1 has it.
//!
//! That hash covers the files which were read then. Split lists and some masks were not, previews
//! were taken for images, and an archive's annotations went by their bare names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use corpus::workers::map_with_progress;
use corpus::{Result, RunContext};
use data::{Dataset, Format, ReadOptions, files};

use super::hashes::{listing, name_from, of_file};
use crate::sha256::of_bytes;

/// Whether some choice among the dataset's files still has the hash that was `signed`.
pub(super) fn is_unchanged(
    path: &Path,
    options: &ReadOptions,
    signed: &str,
    context: &RunContext,
) -> Result<bool> {
    let mut dataset = data::read("data", path, options)?;
    let (root, optional) = (dataset.root.clone(), optional_files(&dataset));
    let lost = Vec::from_iter(dataset.lost().map(|file| root.join(&file.path)));
    (dataset.unread, dataset.skipped) = Default::default();
    let all = dataset.files().chain(lost).chain(optional.keys().cloned());
    let all = Vec::from_iter(BTreeSet::from_iter(all));
    let hash = |file: &PathBuf| {
        let of_member = || Some((file.file_name()?.into(), of_bytes(&files::read(file).ok()?)));
        Ok(match of_file(file, |_| {}) {
            Ok(hash) => Some((name_from(&root, file), hash)),
            Err(_) => of_member(),
        })
    };
    let hashes = map_with_progress("Hashing files", &context.cancel, &all, hash)?;
    Ok((0..1 << GROUPS).any(|choice: u8| {
        let is_chosen = |file| optional.get(file).is_none_or(|group| choice >> group & 1 == 1);
        let chosen = all.iter().zip(&hashes).filter(|(file, _)| is_chosen(*file));
        of_bytes(listing(chosen.filter_map(|(_, hash)| hash.clone())).as_bytes()) == signed
    }))
}

const GROUPS: u8 = 3;

/// The files that may or may not have been read, each with the number of its group.
fn optional_files(dataset: &Dataset) -> BTreeMap<PathBuf, u8> {
    let masks = dataset.images.iter().flat_map(|image| &image.masks);
    let passed_over =
        dataset.inventory.claims.keys().chain(dataset.unread.iter().map(|file| &file.path));
    let pictures = passed_over.filter(|file| data::is_named_as_image(file));
    let is_list = |file: &&PathBuf| {
        dataset.format != Format::Manifest && file.extension().is_some_and(|ending| ending == "csv")
    };
    let lists = dataset.lists.iter().chain(dataset.sources.iter().filter(is_list));
    let groups: [Vec<&PathBuf>; GROUPS as usize] =
        [masks.collect(), pictures.collect(), lists.collect()];
    let numbered = groups.into_iter().zip(0..);
    numbered
        .flat_map(|(files, group)| {
            files.into_iter().map(move |file| (dataset.root.join(file), group))
        })
        .collect()
}
