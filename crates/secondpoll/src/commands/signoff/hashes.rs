//! The SHA-256 of each input. They must never change for the same files, or stored documents would fail.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use corpus::workers::map_with_progress;
use corpus::{Error, Result, RunContext};
use data::{Dataset, ReadOptions};
use sha2::{Digest, Sha256};

fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// As `sha256sum` gives it.
fn of_file(path: &Path) -> std::io::Result<String> {
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    while let length @ 1.. = reader.fill_buf()?.len() {
        hasher.update(reader.buffer());
        reader.consume(length);
    }
    Ok(hex(hasher))
}

/// Of their contents and their names within the `root`, so that the whole may move.
pub(super) fn of_files(
    root: &Path,
    files: impl Iterator<Item = PathBuf>,
    context: &RunContext,
) -> Result<String> {
    let named = |file: PathBuf| {
        let own = file.strip_prefix(root).ok().or(file.file_name().map(Path::new)).unwrap_or(&file);
        (own.to_string_lossy().replace('\\', "/"), file.clone())
    };
    let files = Vec::from_iter(std::collections::BTreeSet::from_iter(files.map(named)));
    let hash =
        |(name, file): &(String, PathBuf)| Ok((name.clone(), of_file(file).unwrap_or_default()));
    let mut hashes = map_with_progress("Hashing files", &context.cancel, &files, hash)?;
    hashes.sort_unstable();
    let mut hasher = Sha256::new();
    hashes.iter().for_each(|(name, hash)| hasher.update(format!("{hash}  {name}\n")));
    Ok(hex(hasher))
}

fn of_path(path: &Path, context: &RunContext) -> Result<String> {
    match path.is_dir() {
        true => of_files(
            path,
            data::files_under(path)?.into_iter().map(|file| path.join(file)),
            context,
        ),
        false => of_file(path).map_err(|error| {
            Error::about(path, format!("cannot be read: {error}; check its path"))
        }),
    }
}

/// Its images, annotations and masks, without the other files that lie among them.
fn of_dataset(path: &Path, options: &ReadOptions, context: &RunContext) -> Result<String> {
    let mut dataset: Dataset = data::read("data", path, options)?;
    context.guard.protect_dataset(&dataset)?;
    let lost = Vec::from_iter(dataset.lost().map(|file| dataset.root.join(&file.path)));
    (dataset.unread, dataset.skipped) = Default::default();
    of_files(&dataset.root, dataset.files().chain(lost).filter(|file| file.is_file()), context)
}

pub(super) enum Input {
    Path(PathBuf),
    Dataset(PathBuf, ReadOptions),
    /// A model's own file, and those beside it that it needs.
    Model(Vec<PathBuf>),
}

pub(super) fn of_each(
    inputs: &BTreeMap<String, Input>,
    context: &RunContext,
) -> Vec<Result<(String, String)>> {
    let hash = |input: &Input| match input {
        Input::Path(path) => of_path(path, context),
        Input::Dataset(path, options) => of_dataset(path, options, context),
        Input::Model(files) if files.len() == 1 => of_path(&files[0], context),
        Input::Model(files) => {
            of_files(files[0].parent().unwrap_or(&files[0]), files.iter().cloned(), context)
        }
    };
    inputs.iter().map(|(name, input)| Ok((name.clone(), hash(input)?))).collect()
}
