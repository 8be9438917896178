//! The SHA-256 of each input. They must never change for the same files, or stored documents would fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use corpus::workers::map_with_progress;
use corpus::{Error, Result, RunContext};
use data::{Dataset, ReadOptions};
use sha2::{Digest, Sha256};

use crate::sha256::{hex, of_bytes};

pub(super) enum Input {
    Path(PathBuf),
    Dataset(PathBuf, Box<ReadOptions>),
    /// Version 1 hashed a model together with the files of usual names beside it.
    ModelOfVersion1(PathBuf),
}

pub(super) struct Hashed {
    pub(super) hash: String,
    /// The files that the hash covers.
    pub(super) files: Vec<PathBuf>,
    /// A second digest of the same contents, which no document shows.
    pub(super) secret: blake3::Hash,
}

/// Gives the hash that `sha256sum` does, and shows each piece of the file to `see`.
pub(super) fn of_file(path: &Path, mut see: impl FnMut(&[u8])) -> std::io::Result<String> {
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let length @ 1.. = reader.fill_buf()?.len() {
        hasher.update(reader.buffer());
        see(reader.buffer());
        reader.consume(length);
    }
    Ok(hex(hasher))
}

/// The text that stands for several files: a line with the hash and the name of each.
pub(super) fn listing(hashes: impl IntoIterator<Item = (PathBuf, String)>) -> String {
    let spelt = |(name, hash): (PathBuf, String)| (name.to_string_lossy().replace('\\', "/"), hash);
    let mut hashes = Vec::from_iter(hashes.into_iter().map(spelt));
    hashes.sort_unstable();
    hashes.iter().map(|(name, hash)| format!("{hash}  {name}\n")).collect()
}

/// Hashes the contents of these files, and the name that each is given with.
pub(super) fn of_named_files(
    files: impl Iterator<Item = (PathBuf, PathBuf)>,
    context: &RunContext,
) -> Result<Hashed> {
    let files = Vec::from_iter(BTreeSet::from_iter(files));
    let hash = |(name, file): &(PathBuf, PathBuf)| {
        Ok((name.clone(), of_file(file, |_| {}).unwrap_or_default()))
    };
    let listing = listing(map_with_progress("Hashing files", &context.cancel, &files, hash)?);
    Ok(Hashed {
        hash: of_bytes(listing.as_bytes()),
        files: files.into_iter().map(|(_, file)| file).collect(),
        secret: blake3::hash(listing.as_bytes()),
    })
}

/// Names them from the `root`, so that the whole may move.
fn of_files(
    root: &Path,
    files: impl Iterator<Item = PathBuf>,
    context: &RunContext,
) -> Result<Hashed> {
    of_named_files(files.map(|file| (name_from(root, &file), file)), context)
}

/// A file outside the `root` goes by its bare name.
pub(super) fn name_from(root: &Path, file: &Path) -> PathBuf {
    file.strip_prefix(root).ok().or(file.file_name().map(Path::new)).unwrap_or(file).into()
}

pub(super) fn of_path(path: &Path, context: &RunContext) -> Result<Hashed> {
    if path.is_dir() {
        let files = data::files_under(path)?.into_iter().map(|file| path.join(file));
        return of_files(path, files, context);
    }
    let mut secret = blake3::Hasher::new();
    let hash = of_file(path, |piece| _ = secret.update(piece))
        .map_err(|error| Error::about(path, format!("cannot be read: {error}; check its path")))?;
    Ok(Hashed { hash, files: vec![path.into()], secret: secret.finalize() })
}

/// Its images, annotations and masks, without the other files that lie among them.
fn of_dataset(path: &Path, options: &ReadOptions, context: &RunContext) -> Result<Hashed> {
    let mut dataset: Dataset = data::read("data", path, options)?;
    context.guard.protect_dataset(&dataset)?;
    let lost = Vec::from_iter(dataset.lost().map(|file| dataset.root.join(&file.path)));
    (dataset.unread, dataset.skipped) = Default::default();
    of_files(&dataset.root, dataset.files().chain(lost).filter(|file| file.is_file()), context)
}

fn of_model_of_version_1(model: &Path, context: &RunContext) -> Result<Hashed> {
    let weights = ["onnx.data", "onnx_data", "data"].map(|ending| model.with_extension(ending));
    let described = data::ModelFacts::files(model).into_iter();
    let described = described.filter(|file| !corpus::guard::is_own_output(file));
    let beside = Vec::from_iter(weights.into_iter().filter(|file| file.is_file()).chain(described));
    if beside.is_empty() {
        return of_path(model, context);
    }
    of_files(model.parent().unwrap_or(model), [model.into()].into_iter().chain(beside), context)
}

impl Input {
    pub(super) fn path(&self) -> &Path {
        let (Self::Path(path) | Self::Dataset(path, _) | Self::ModelOfVersion1(path)) = self;
        path
    }

    fn hash(&self, context: &RunContext) -> Result<Hashed> {
        match self {
            Self::Path(path) => of_path(path, context),
            Self::Dataset(path, options) => of_dataset(path, options, context),
            Self::ModelOfVersion1(path) => of_model_of_version_1(path, context),
        }
    }
}

pub(super) fn of_each(
    inputs: &BTreeMap<String, Input>,
    context: &RunContext,
) -> impl Iterator<Item = Result<(String, Hashed)>> {
    inputs.iter().map(|(name, input)| Ok((name.clone(), input.hash(context)?)))
}

pub(super) fn shown(hashed: &BTreeMap<String, Hashed>) -> BTreeMap<String, String> {
    hashed.iter().map(|(name, hashed)| (name.clone(), hashed.hash.clone())).collect()
}
