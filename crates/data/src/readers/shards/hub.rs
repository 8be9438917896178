//! Which shards of a Hugging Face repository belong together, and the split of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use words::{count, list};

use crate::{Split, text};

pub(super) struct Shards {
    pub(super) files: Vec<(PathBuf, Option<Split>)>,
    pub(super) of_other_configs: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
}

/// The configs of a repository often hold the same images, so only one is read.
pub(super) fn select(repository: Option<&Path>, files: &[PathBuf]) -> Shards {
    let configs = repository.map(|folder| configs(folder, files)).unwrap_or_default();
    let chosen = configs.iter().min_by_key(|config| !config.is_default);
    let Some((chosen, folder)) = chosen.zip(repository) else {
        let named = files.iter().map(|file| (file.clone(), None)).collect();
        return Shards {
            files: with_splits(named),
            of_other_configs: Vec::new(),
            notes: Vec::new(),
        };
    };
    let others = configs.iter().filter(|config| config.name != chosen.name);
    let others = list(others.map(|config| &config.name), 6);
    let of_others = (!others.is_empty()).then(|| {
        format!(
            "Read the config `{}` of its card, and not {others}. To read another, name its folder.",
            chosen.name
        )
    });
    let listed: BTreeSet<&PathBuf> =
        configs.iter().flat_map(|config| &config.files).map(|(file, _)| file).collect();
    let unlisted = files.iter().filter(|file| !listed.contains(file));
    let unlisted: Vec<String> = unlisted.map(|file| relative(file, folder)).collect();
    let of_unlisted = (!unlisted.is_empty()).then(|| {
        let shards = count(unlisted.len(), "shard");
        format!("Passed over {shards} that its card does not list: {}.", list(&unlisted, 3))
    });
    let read: BTreeSet<&PathBuf> = chosen.files.iter().map(|(file, _)| file).collect();
    Shards {
        of_other_configs: listed.difference(&read).map(|&file| file.clone()).collect(),
        files: with_splits(chosen.files.clone()),
        notes: of_others.into_iter().chain(of_unlisted).collect(),
    }
}

struct Config {
    name: String,
    is_default: bool,
    /// Each file with the split that the card states.
    files: Vec<(PathBuf, Option<String>)>,
}

/// Those in the card that have any of these files.
fn configs(folder: &Path, files: &[PathBuf]) -> Vec<Config> {
    let read = |card: String| {
        serde_saphyr::from_str::<Value>(card.strip_prefix("---")?.split("\n---").next()?).ok()
    };
    let card = text::read(&folder.join("README.md")).ok().and_then(read).unwrap_or_default();
    let config = |entry: &Value| {
        let patterns = patterns(entry);
        let stated = |file: &PathBuf| {
            let path = relative(file, folder);
            let (_, split) = patterns.iter().find(|(pattern, _)| matches(pattern, &path))?;
            Some((file.clone(), split.clone()))
        };
        let name = text::from_json(&entry["config_name"]);
        Config {
            is_default: entry["default"] == true || name == "default",
            files: files.iter().filter_map(stated).collect(),
            name,
        }
    };
    each(&card["configs"]).map(config).filter(|config| !config.files.is_empty()).collect()
}

/// `data_files` is a pattern, a list of patterns, or a list of splits with their patterns.
fn patterns(config: &Value) -> Vec<(String, Option<String>)> {
    let folder = Path::new(config["data_dir"].as_str().unwrap_or_default());
    let placed =
        |pattern: &str| text::spelt(&text::portable_path(&text::spelt(&folder.join(pattern))));
    if config["data_files"].is_null() {
        return vec![(placed("**"), None)];
    }
    let mut patterns = Vec::new();
    for entry in each(&config["data_files"]) {
        let split = entry.get("split").map(text::from_json);
        let paths = each(entry.get("path").unwrap_or(entry)).filter_map(Value::as_str);
        patterns.extend(paths.map(|path| (placed(path), split.clone())));
    }
    patterns
}

/// The items of a list, or a single value.
fn each(value: &Value) -> impl Iterator<Item = &Value> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    all.iter().filter(|item| !item.is_null())
}

fn relative(file: &Path, folder: &Path) -> String {
    text::spelt(file.strip_prefix(folder).unwrap_or(file))
}

/// `*` stays within a folder and `**` does not. `?` and a set such as `[0-9]` stand for one letter.
fn matches(pattern: &str, path: &str) -> bool {
    let path: Vec<char> = path.chars().collect();
    // How far into the path the pattern may have come.
    let (mut ends, mut rest) = (BTreeSet::from([0]), pattern);
    while let (Some(sign), Some(&first)) = (rest.chars().next(), ends.first()) {
        let length = match sign {
            '*' => ["**/", "**", "*"].into_iter().find(|run| rest.starts_with(run)).map(str::len),
            '[' => rest.find(']').map(|end| end + 1),
            _ => None,
        };
        let token;
        (token, rest) = rest.split_at(length.unwrap_or(sign.len_utf8()));
        let in_folder =
            |&end: &usize| end..=end + path[end..].iter().take_while(|&&c| c != '/').count();
        let fits =
            |letter: char| match token.strip_prefix('[').and_then(|set| set.strip_suffix(']')) {
                Some(set) => is_in_set(letter, set),
                None => letter == sign || sign == '?',
            };
        ends = match token {
            "**" => (first..=path.len()).collect(),
            "**/" => (first..=path.len()).filter(|&end| end == 0 || path[end - 1] == '/').collect(),
            "*" => ends.iter().flat_map(in_folder).collect(),
            _ => {
                let fitting = ends.iter().filter(|&&end| path.get(end).copied().is_some_and(fits));
                fitting.map(|end| end + 1).collect()
            }
        };
    }
    ends.contains(&path.len())
}

fn is_in_set(letter: char, set: &str) -> bool {
    let signs: Vec<char> = set.chars().collect();
    let is_in_range = |range: &[char]| range[1] == '-' && (range[0]..=range[2]).contains(&letter);
    (signs.contains(&letter) || signs.windows(3).any(is_in_range)) != set.starts_with('!')
}

/// `ood_test` in `ood_test-00000-of-00002.parquet` or in `ood_test/0000.parquet`.
fn split_name(file: &Path) -> Option<String> {
    let stem = file.file_stem()?.to_string_lossy();
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    match stem.split('-').collect::<Vec<_>>()[..] {
        [name, part, "of", all, ..] if is_number(part) && is_number(all) => Some(name.into()),
        [part] if is_number(part) => Some(file.parent()?.file_name()?.to_string_lossy().into()),
        [name] => Some(name.into()),
        _ => None,
    }
}

/// Splits with different names stay apart, even if both are tests.
fn with_splits(files: Vec<(PathBuf, Option<String>)>) -> Vec<(PathBuf, Option<Split>)> {
    let is_split = |name: &String| Split::recognise(name).is_some();
    // Only beside a usual split is an unusual name known to be one too.
    let are_named = files.iter().any(|(file, _)| split_name(file).as_ref().is_some_and(is_split));
    let is_numbered = |file: &Path, name: &String| {
        name.ends_with(|sign: char| sign.is_ascii_digit())
            && file.file_stem() == Some(name.as_ref())
    };
    let name = |(file, stated): &(PathBuf, Option<String>)| {
        let from_name = || split_name(file).filter(|name| are_named && !is_numbered(file, name));
        stated.clone().or_else(from_name)
    };
    let names: Vec<Option<String>> = files.iter().map(name).collect();
    let mut rivals: BTreeMap<Split, BTreeSet<&str>> = BTreeMap::new();
    for name in names.iter().flatten() {
        rivals.entry(Split::named(name)).or_default().insert(name);
    }
    let split = |name: &String| {
        let usual = Split::named(name);
        let is_plain = name.chars().all(char::is_alphabetic) || usual == Split::Train;
        match Split::in_words(name) {
            // Leaks are sought from the training split, so there must be one.
            Some(Split::Train) if !rivals.contains_key(&Split::Train) => Split::Train,
            _ if is_plain || rivals[&usual].len() == 1 => usual,
            _ => Split::Other(name.as_str().into()),
        }
    };
    let placed = |((file, _), name): ((PathBuf, _), &Option<String>)| {
        let split = name.as_ref().map(split).or_else(|| Split::of_file(&file));
        (file, split)
    };
    files.into_iter().zip(&names).map(placed).collect()
}
