//! The files that a run opened beyond those that its inputs' own hashes cover, such as a model's
//! weights or the images behind a table.
//!
//! A path may name a patient, so the document holds only a key for each file and for each folder on
//! the way to it. `--verify` finds the files again by listing folders and following the keys that it
//! knows. Keys depend on the input's contents, so nobody without the input can test a guessed path.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use corpus::guard::resolved;
use corpus::{Error, Result, RunContext};
use opened::Entry;
use rayon::prelude::*;
use report::OpenedFiles;

use super::answers::PREDICTIONS;
use super::hashes::{self, Hashed, Input};

/// The hexadecimal digits of a key.
const KEY_LENGTH: usize = 16;

/// Gives each file of the journal to the input that led to it, or else to the main one.
pub(super) fn record(
    project: &Path,
    entries: &[Entry],
    inputs: &BTreeMap<String, Input>,
    hashed: &BTreeMap<String, Hashed>,
    context: &RunContext,
) -> Result<BTreeMap<String, OpenedFiles>> {
    let covered = hashed.par_iter().flat_map(|(_, hashed)| &hashed.files);
    let covered: HashSet<PathBuf> = covered.map(|file| resolved(file)).collect();
    let entries: Vec<&Entry> =
        entries.par_iter().filter(|entry| !covered.contains(&resolved(&entry.file))).collect();
    let main = if inputs.contains_key("data") { "data" } else { PREDICTIONS };
    let mut by_input: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    for &entry in &entries {
        let leading = inputs.iter().find(|(_, input)| entry.input.as_deref() == Some(input.path()));
        by_input.entry(leading.map_or(main, |(name, _)| name)).or_default().push(entry);
    }
    let mut recorded = BTreeMap::new();
    for (name, entries) in by_input {
        let anchors = Anchor::all(project, inputs[name].path());
        let paths = Vec::from_iter(entries.iter().map(|entry| portable(&entry.file, &anchors)));
        let on_the_way = paths.iter().flat_map(|path| path.ancestors());
        let keys = on_the_way.map(|path| key(path, &hashed[name])).collect();
        let opened = hash(project, keys, &hashed[name], context)?;
        let present = paths.iter().filter(|path| project.join(path).is_file());
        let present: HashSet<String> = present.map(|path| key(path, &hashed[name])).collect();
        if opened.count < present.len() {
            let problem = "leads to files in a folder that cannot be listed, so --verify could not \
                           find them; give this user the right to read it";
            return Err(Error::about(inputs[name].path(), problem));
        }
        recorded.insert(name.into(), opened);
    }
    match entries.iter().find(|entry| entry.has_changed()) {
        Some(entry) => Err(Error::about(&entry.file, "changed during the run; sign off again")),
        None => Ok(recorded),
    }
}

/// Finds the files that have these keys now, and hashes them.
pub(super) fn hash(
    project: &Path,
    keys: BTreeSet<String>,
    input: &Hashed,
    context: &RunContext,
) -> Result<OpenedFiles> {
    let project = Path::new(".").join(project);
    let root = resolved(&project).ancestors().last().map(PathBuf::from);
    let (mut waiting, mut found) =
        (Vec::from_iter(root.into_iter().chain(["".into()])), Vec::new());
    while let Some(path) = waiting.pop() {
        let place = project.join(&path);
        let names = place.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let within = names.chain(["..".into()]).map(|name| path.join(name));
        waiting.extend(within.filter(|path| keys.contains(&key(path, input))));
        found.extend(place.is_file().then_some((path, place)));
    }
    let count = found.len();
    Ok(OpenedFiles { count, hash: hashes::of_named_files(found.into_iter(), context)?.hash, keys })
}

/// Letter case does not count, as on some file systems a table may spell a name in any.
fn key(path: &Path, input: &Hashed) -> String {
    let spelt = path.to_string_lossy().replace('\\', "/").to_lowercase();
    blake3::keyed_hash(input.secret.as_bytes(), spelt.as_bytes()).to_hex()[..KEY_LENGTH].into()
}

/// A folder that moves with the project.
struct Anchor {
    absolute: PathBuf,
    from_project: PathBuf,
}

impl Anchor {
    /// The project's folder and the input's, each as it is spelt and as its links lead.
    fn all(project: &Path, input: &Path) -> Vec<Self> {
        let beside_input = input.strip_prefix(project).ok().and_then(Path::parent);
        let spellings = |folder: &Path| {
            let place = Path::new(".").join(project).join(folder);
            [std::path::absolute(&place).unwrap_or_default(), resolved(&place)]
                .map(|absolute| Self { absolute, from_project: folder.into() })
        };
        [Path::new("")].into_iter().chain(beside_input).flat_map(spellings).collect()
    }
}

/// The file's path from the project's folder, if it moves with that, and otherwise in full.
fn portable(file: &Path, anchors: &[Anchor]) -> PathBuf {
    let absolute = std::path::absolute(file).unwrap_or_default();
    let anchored = anchors.iter().find_map(|anchor| {
        Some(anchor.from_project.join(absolute.strip_prefix(&anchor.absolute).ok()?))
    });
    anchored.unwrap_or(absolute).components().filter(|part| *part != Component::CurDir).collect()
}
