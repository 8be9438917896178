//! `secondpoll.toml`: a project's paths, and each command's flags without their dashes.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, CommandFactory, Parser};
use corpus::{Error, Result};
use report::Statement;
use serde_json::{Map, Value};
use words::{list, without_queries};

use super::statement;
use crate::cli::{Cli, Command};
use crate::privacy::shortened;

const COMMANDS: [&str; 3] = ["audit", "examine", "trust"];
const TABLES: [&str; 4] = [COMMANDS[0], COMMANDS[1], COMMANDS[2], statement::TABLE];
/// The key under which a document records `signoff --require`.
pub(super) const FURTHER_REQUIREMENTS: &str = "signoff.require";
const VERSION: u64 = 1;
/// These take a file or something else, such as a column.
const MAYBE_PATHS: [&str; 3] = ["features", "versus", "classes"];
/// No figure depends on these.
const UNRECORDED: [&str; 4] = ["cache", "force", "threads", "verbose"];

pub(super) struct Project {
    file: PathBuf,
    /// The keys above the tables. A flag among them holds for each command that has it.
    top: Map<String, Value>,
    tables: BTreeMap<String, Map<String, Value>>,
    pub(super) statement: Statement,
    /// The requirements of `signoff --require`, which add to those of the file.
    pub(super) further_requirements: Vec<String>,
}

fn flags_of(command: &str) -> Vec<Arg> {
    let cli = Cli::command();
    let flags = cli.find_subcommand(command).into_iter().flat_map(clap::Command::get_arguments);
    flags.filter(|flag| flag.get_long().is_some()).cloned().collect()
}

fn keys_of(table: &str) -> Vec<String> {
    match table {
        statement::TABLE => statement::KEYS.map(String::from).into(),
        command => {
            flags_of(command).iter().filter_map(|flag| Some(flag.get_long()?.into())).collect()
        }
    }
}

fn normalised(table: Map<String, Value>) -> Map<String, Value> {
    let key = |typed: String| typed.trim_start_matches('-').to_lowercase().replace('_', "-");
    table.into_iter().map(|(typed, value)| (key(typed), value)).collect()
}

/// Returns a setting's one value, or each of a list's, as it would be typed.
fn texts(setting: &Value) -> Vec<String> {
    let items = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
    items.iter().map(|item| item.as_str().map_or(item.to_string(), String::from)).collect()
}

/// Returns a setting as a document records it: without a URL's credentials or this machine's folders.
pub(super) fn safe_to_send(setting: &Value) -> Value {
    match setting {
        Value::String(text) => shortened(&without_queries(text)).into(),
        Value::Array(items) => items.iter().map(safe_to_send).collect(),
        other => other.clone(),
    }
}

impl Project {
    /// The keys above the tables that name the main inputs.
    pub(super) const PATHS: [&str; 4] = ["data", "predictions", "model", "field"];

    pub(super) fn read(file: &Path) -> Result<Self> {
        if !file.is_file() {
            return Err(Error::about(file, "no such file; `secondpoll init` writes one"));
        }
        let text = data::read_text(file)?;
        let parsed = toml::from_str(&text).map_err(|error: toml::de::Error| {
            let line = error.span().map_or(0, |span| text[..span.start].matches('\n').count()) + 1;
            let advice =
                "text needs quotes, as in max-error = \"5%\", and a Windows path single ones";
            Error::about(file, format!("line {line}: {}; {advice}", error.message().trim()))
        })?;
        let mut project = Self {
            file: file.into(),
            top: Map::new(),
            tables: BTreeMap::new(),
            statement: Statement::default(),
            further_requirements: Vec::new(),
        };
        for (key, value) in normalised(parsed) {
            match value {
                Value::Object(table) => drop(project.tables.insert(key, normalised(table))),
                value => drop(project.top.insert(key, value)),
            }
        }
        project.check()?;
        let stated = project.tables.remove(statement::TABLE).unwrap_or_default();
        project.statement = statement::read(&stated).map_err(|cause| Error::about(file, cause))?;
        Ok(project)
    }

    fn check(&self) -> Result<()> {
        if self.top.get("version").is_some_and(|version| version.as_u64() != Some(VERSION)) {
            return Err(Error::about(
                &self.file,
                format!("its `version` is not {VERSION}; update secondpoll"),
            ));
        }
        let top_keys = Self::PATHS.into_iter().chain(["version"]).map(String::from);
        let shared = Vec::from_iter(top_keys.chain(COMMANDS.into_iter().flat_map(keys_of)));
        self.check_keys(&self.top, &shared, "key above the tables")?;
        self.refuse_unknown(self.tables.keys(), &TABLES.map(String::from), "table")?;
        for (name, table) in &self.tables {
            self.check_keys(table, &keys_of(name), &format!("key of [{name}]"))?;
        }
        // A model is run on the data, and predictions may stand alone.
        let needs_data = self.top.contains_key("model") || !self.top.contains_key("predictions");
        let is_lacking = |&key: &&str| {
            self.top.get(key).map_or(key == "data" && needs_data, |path| !path.is_string())
        };
        Self::PATHS.into_iter().find(is_lacking).map_or(Ok(()), |key| {
            let alone = match self.top.contains_key("model") || self.top.contains_key(key) {
                true => "",
                false => ", or predictions = \"TABLE\"",
            };
            let problem = format!("needs a path above its tables: {key} = \"PATH\"{alone}");
            Err(Error::about(&self.file, problem))
        })
    }

    /// Refuses a key that belongs elsewhere or nowhere.
    fn check_keys(&self, table: &Map<String, Value>, known: &[String], kind: &str) -> Result<()> {
        let Some(key) = table.keys().find(|key| !known.contains(key)) else { return Ok(()) };
        let is_top = Self::PATHS.contains(&&**key) || key == "version";
        let tables = TABLES.into_iter().filter(|&table| {
            keys_of(table).contains(key) && (!is_top || table == statement::TABLE)
        });
        let homes = is_top.then(|| "above the tables".into()).into_iter();
        let homes = Vec::from_iter(homes.chain(tables.map(|table| format!("under [{table}]"))));
        if homes.is_empty() {
            return self.refuse_unknown(table.keys(), known, kind);
        }
        Err(Error::about(
            &self.file,
            format!("`{key}` is no {kind}; move it {}", homes.join(" or ")),
        ))
    }

    fn refuse_unknown<'a>(
        &self,
        mut typed: impl Iterator<Item = &'a String>,
        known: &[String],
        kind: &str,
    ) -> Result<()> {
        let Some(typed) = typed.find(|key| !known.contains(key)) else { return Ok(()) };
        let likeness = |name: &&String| strsim::jaro_winkler(typed, name);
        let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let advice = match nearest.filter(|name| likeness(name) > 0.75) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("the known ones are {}", list(known, 8)),
        };
        Err(Error::about(&self.file, format!("`{typed}` is no {kind}; {advice}")))
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Returns what a document calls a file, from whichever folder the project is named.
    pub(super) fn name_of(&self, file: &Path) -> String {
        let [file, folder] = [file, self.folder()]
            .map(|path| std::path::absolute(Path::new(".").join(path)).unwrap_or_default());
        shortened(&file.strip_prefix(folder).unwrap_or(&file).to_string_lossy()).replace('\\', "/")
    }

    /// Returns one of the paths above the tables.
    pub(super) fn path(&self, key: &str) -> Option<PathBuf> {
        Some(self.folder().join(self.top.get(key)?.as_str()?))
    }

    /// Sets a flag for every command, whatever the file says.
    pub(super) fn set(&mut self, key: &str, value: Value) {
        self.tables.values_mut().for_each(|table| drop(table.remove(key)));
        self.top.insert(key.into(), value);
    }

    /// Returns the settings that a document records, with keys such as `trust.max-error`.
    pub(super) fn settings(&self) -> Map<String, Value> {
        let tables = self.tables.iter().map(|(command, table)| (format!("{command}."), table));
        let mut settings = Map::new();
        for (prefix, table) in [(String::new(), &self.top)].into_iter().chain(tables) {
            let recorded = table.iter().filter(|(key, _)| !UNRECORDED.contains(&&***key));
            settings.extend(
                recorded.map(|(key, value)| (format!("{prefix}{key}"), safe_to_send(value))),
            );
        }
        if !self.further_requirements.is_empty() {
            settings.insert(
                FURTHER_REQUIREMENTS.into(),
                safe_to_send(&self.further_requirements.clone().into()),
            );
        }
        settings
    }

    /// Parses the command as if it were typed. Its table overrides the `paths` that are given for its flags.
    pub(super) fn command(
        &self,
        name: &str,
        inputs: &[&Path],
        paths: &[(&str, Option<&Path>)],
    ) -> Result<Command> {
        let mut words: Vec<OsString> = vec!["secondpoll".into(), name.into()];
        for flag in flags_of(name) {
            let key = flag.get_long().unwrap_or_default();
            let shared = self.top.get(key).filter(|_| !Self::PATHS.contains(&key));
            let values = match self.tables.get(name).and_then(|table| table.get(key)).or(shared) {
                Some(&Value::Bool(is_set)) => {
                    words.extend(is_set.then(|| format!("--{key}").into()));
                    continue;
                }
                Some(value) => self.spelt(&flag, value),
                None => paths
                    .iter()
                    .filter(|&&(flag, _)| flag == key)
                    .filter_map(|&(_, path)| Some(path?.into()))
                    .collect(),
            };
            words.extend(
                values
                    .into_iter()
                    .map(|value| OsString::from_iter([format!("--{key}=").into(), value])),
            );
        }
        if name == "trust" {
            let all = self.added_requirements();
            words.extend(all.map(|requirement| format!("--require={requirement}").into()));
        }
        words.extend(["--".into()].into_iter().chain(inputs.iter().map(OsString::from)));
        Cli::try_parse_from(words).map(|cli| cli.command).map_err(|error| {
            let text = error.to_string().replace("--", "");
            let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            Error::about(
                &self.file,
                format!("[{name}] {}", Vec::from_iter(cause.split_whitespace()).join(" ")),
            )
        })
    }

    /// Returns what is required beside the list under `[trust]`, which overrides no requirement.
    fn added_requirements(&self) -> impl Iterator<Item = String> {
        let has_list = self.tables.get("trust").is_some_and(|table| table.contains_key("require"));
        let shared = self.top.get("require").filter(|_| has_list).into_iter().flat_map(texts);
        shared.chain(self.further_requirements.iter().cloned())
    }

    /// Returns a value for each time that the flag is given.
    fn spelt(&self, flag: &Arg, value: &Value) -> Vec<OsString> {
        let mut texts = texts(value);
        if !matches!(flag.get_action(), ArgAction::Append) {
            texts = vec![texts.join(",")];
        }
        let kind = flag.get_value_parser().type_id();
        let is_path = |path: &Path| match MAYBE_PATHS.contains(&flag.get_long().unwrap_or_default())
        {
            true => path.is_file(),
            false => kind == TypeId::of::<PathBuf>() || kind == TypeId::of::<OsString>(),
        };
        // A pattern starts from the dataset, unless the project has its first folder.
        let is_ours = |masks: &str| match masks.parse::<data::Pattern>() {
            Ok(pattern) => {
                pattern.base() != Path::new("") && self.folder().join(pattern.base()).is_dir()
            }
            Err(_) => !masks.eq_ignore_ascii_case("none"),
        };
        let placed = |text: String| {
            Some(self.folder().join(&text))
                .filter(|path| {
                    is_path(path) && (flag.get_long() != Some("masks") || is_ours(&text))
                })
                .map_or(text.into(), Into::into)
        };
        texts.into_iter().map(placed).collect()
    }
}
