//! What an Ultralytics YAML or a Darknet `.data` file says: class names, and where each split is.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::MOST_CLASSES;
use crate::walk::has_extension;
use crate::{Error, Result, Split, files, text};

#[derive(Default)]
pub(super) struct Config {
    pub(super) names: BTreeMap<u64, String>,
    /// Where they were read from, if not from the file itself.
    pub(super) names_file: Option<PathBuf>,
    /// Folders, lists of images or images, as written.
    pub(super) splits: Vec<(Split, PathBuf)>,
    /// The `path` key, which the splits start from.
    pub(super) base: PathBuf,
    pub(super) pose_settings: String,
}

/// Read as text, so that a class called `no` or `007` keeps its name.
#[derive(Deserialize)]
struct NameList {
    names: Vec<String>,
}

#[derive(Deserialize)]
struct NameMap {
    names: BTreeMap<String, String>,
}

impl Config {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let content = text::read(path)?;
        let mut config = Self::default();
        let settings: Value = if has_extension(path, &["data"]) {
            let pairs = text::lines(&content).filter_map(|(_, line)| line.split_once('='));
            pairs.map(|(key, value)| (key.trim(), value.trim())).collect()
        } else {
            serde_saphyr::from_str(&content).map_err(|error| {
                let line = error.location().map_or(1, |at| at.line());
                let message = error.without_snippet().to_string();
                Error::at(
                    path,
                    line,
                    format!(
                        "is not valid YAML ({}); mend it",
                        message.lines().next().unwrap_or_default()
                    ),
                )
            })?
        };
        config.base = settings["path"].as_str().map(text::portable_path).unwrap_or_default();
        let setting = |key: &&str| Some(format!("{key}: {}\n", settings.get(key)?));
        config.pose_settings = ["kpt_shape", "flip_idx"].iter().filter_map(setting).collect();
        for (key, value) in settings.as_object().into_iter().flatten() {
            let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let written =
                entries.iter().filter_map(Value::as_str).filter(|entry| !entry.trim().is_empty());
            config.splits.extend(
                written.filter_map(|entry| {
                    Some((split_of_key(key, entry)?, text::portable_path(entry)))
                }),
            );
        }
        config.splits.sort_by(|a, b| a.0.cmp(&b.0));
        if config.splits.is_empty() {
            return Err(Error::new(
                path,
                "names no `train`, `val` or `test` images, as a YOLO dataset file does",
            ));
        }
        let unreadable =
            |_| Error::new(path, "`names` is neither a list of names nor a map from ids to names");
        config.names = match &settings["names"] {
            Value::Null => {
                let classes = text::number(&text::from_json(&settings["nc"])).unwrap_or(0.0) as u64;
                (0..classes.min(MOST_CLASSES + 1)).map(|id| (id, id.to_string())).collect()
            }
            Value::String(file) => {
                let found = config
                    .resolve(path, &text::portable_path(file))
                    .filter(|file| files::is_file(file));
                names_in(config.names_file.insert(found.ok_or_else(|| {
                    Error::new(path, format!("its list of names, {file}, was not found"))
                })?))?
            }
            Value::Array(_) => (0..)
                .zip(serde_saphyr::from_str::<NameList>(&content).map_err(unreadable)?.names)
                .collect(),
            _ => {
                let names = serde_saphyr::from_str::<NameMap>(&content).map_err(unreadable)?.names;
                let numbered = names
                    .into_iter()
                    .map(|(id, name)| Some((id.parse().ok()?, name)))
                    .collect::<Option<_>>();
                numbered.ok_or_else(|| {
                    Error::new(path, "the keys under `names` must be class ids, as in `0: person`")
                })?
            }
        };
        if config.names.keys().last().is_some_and(|&last| last >= MOST_CLASSES) {
            let advice = format!("has class ids beyond {}; number them from 0", MOST_CLASSES - 1);
            return Err(Error::new(path, advice));
        }
        Ok(config)
    }

    /// Where a written path leads from `file`'s folder: as it stands, or else by its longest ending.
    pub(super) fn resolve(&self, file: &Path, written: &Path) -> Option<PathBuf> {
        let (folder, whole) = (file.parent()?, self.base.join(written));
        let parts: Vec<_> =
            whole.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        // Without the folder that names its split, a path would lead to another split's images.
        let names_split =
            |part: &Component| Split::recognise(&part.as_os_str().to_string_lossy()).is_some();
        let most_skipped =
            parts.iter().rposition(names_split).map_or(parts.len(), |split| split + 1);
        let mut places: Vec<PathBuf> = (0..most_skipped)
            .map(|skipped| folder.join(parts[skipped..].iter().collect::<PathBuf>()))
            .collect();
        // Roboflow writes `../train` for a folder beside the file; Darknet starts one level up.
        let is_roboflow = self.base.as_os_str().is_empty() && written.starts_with("..");
        places.insert(usize::from(is_roboflow).min(places.len()), folder.join(&whole));
        places.extend(folder.parent().map(|parent| parent.join(&whole)));
        let found = places.into_iter().find(|path| exists(path))?;
        // `..` is resolved, but links are kept: labels lie beside a linked `images`, not its target.
        Some(found.components().fold(PathBuf::new(), |path, part| match (part, path.parent()) {
            (Component::ParentDir, Some(parent)) => parent.into(),
            _ => path.join(part),
        }))
    }
}

pub(super) fn exists(path: &Path) -> bool {
    files::is_dir(path) || files::is_file(path)
}

/// The split that a key stands for. CVAT writes any subset's name, as in `Train: Train.txt`.
pub(crate) fn split_of_key(key: &str, value: &str) -> Option<Split> {
    const KEYS: [&str; 7] = ["train", "training", "val", "valid", "validation", "test", "testing"];
    let is_subset = key != "names" && value.trim().strip_suffix(".txt") == Some(key);
    (is_subset || KEYS.iter().any(|known| key.eq_ignore_ascii_case(known)))
        .then(|| Split::named(key))
}

/// How many numbers follow a box, by a dataset's `pose_settings`.
pub(crate) fn pose_numbers(settings: &str) -> Option<usize> {
    let shape = settings.lines().next()?.strip_prefix("kpt_shape: ")?;
    let [points, each]: [usize; 2] = serde_json::from_str(shape).ok()?;
    Some(points.saturating_mul(each))
}

/// One name on each line.
pub(super) fn names_in(file: &Path) -> Result<BTreeMap<u64, String>> {
    let content = text::read(file)?;
    Ok((0..).zip(text::lines(&content).map(|(_, name)| name.into())).collect())
}
