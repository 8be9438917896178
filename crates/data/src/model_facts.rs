//! What a model's metadata, and the files beside it, say of its classes and its input.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Error, Result, Table, is_table, text};

const CLASSES: [&str; 6] = ["classes", "class_names", "label_names", "labels", "names", "id2label"];
/// In the order in which they are believed, after the metadata and `MODEL.json`.
const FILES: [&str; 5] = [
    "preprocessor_config.json",
    "processor_config.json",
    "config.json",
    "classes.txt",
    "labels.txt",
];
/// timm and Transformers keep some settings under these keys.
const SECTIONS: [&str; 3] = ["pretrained_cfg", "data_config", "image_processor"];

/// A value, and where it was stated.
pub type Stated<T> = Option<(T, String)>;

/// Each document with its name, the most trusted first.
pub struct ModelFacts(Vec<(Value, String)>);

impl ModelFacts {
    pub fn read(model: &Path, metadata: &[(String, String)]) -> Result<Self> {
        let entries = metadata.iter().map(|(key, text)| (key.to_lowercase(), parse(text)));
        let mut documents = vec![(Value::Object(entries.collect()), "its metadata".to_owned())];
        for file in Self::files(model) {
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let value = match name.ends_with(".json") {
                true => serde_json::from_str(&text::read(&file)?)
                    .map_err(|error| Error::json(&file, &error))?,
                false => serde_json::json!({ "classes": class_list(&file)? }),
            };
            documents.push((value, name));
        }
        Ok(Self(documents))
    }

    /// The files that describe a model. The Hugging Face Hub keeps them above a folder named `onnx`.
    pub fn files(model: &Path) -> Vec<PathBuf> {
        let is_there = |file: &PathBuf| {
            opened::note_for(model, file);
            file.is_file()
        };
        let absolute = std::path::absolute(model).unwrap_or_default();
        let hub_folder = absolute.parent().filter(|folder| folder.ends_with("onnx"));
        let find = |name: &&str| {
            let mut places = [model].into_iter().chain(hub_folder);
            places.find_map(|place| Some(place.with_file_name(name)).filter(is_there))
        };
        let named_alike = Some(model.with_extension("json")).filter(is_there);
        named_alike.into_iter().chain(FILES.iter().filter_map(find)).collect()
    }

    /// What `read` makes of the first document, or section of one, that it makes anything of.
    pub fn first<T>(&self, read: impl Fn(&Value) -> Option<T>) -> Stated<T> {
        self.0.iter().find_map(|(document, source)| {
            let mut parts = [document].into_iter().chain(SECTIONS.map(|key| &document[key]));
            Some((parts.find_map(&read)?, source.clone()))
        })
    }

    pub fn classes(&self) -> Stated<Vec<String>> {
        self.first(|part| CLASSES.iter().find_map(|key| names(&part[key])))
    }
}

/// JSON, a Python literal, or a list with commas.
fn parse(text: &str) -> Value {
    let bare = text.trim().trim_matches(['(', ')']);
    let yaml = if bare.starts_with(['[', '{']) { bare.into() } else { format!("[{bare}]") };
    serde_json::from_str(&yaml).or_else(|_| serde_saphyr::from_str(&yaml)).unwrap_or_default()
}

/// Reads class names from a list, a map of ids to names, or one of names to ids.
fn names(value: &Value) -> Option<Vec<String>> {
    let name = |entry: &Value| {
        text::from_json(entry.as_array().and_then(|all| all.last()).unwrap_or(entry))
    };
    let entry = |(key, value): (&String, &Value)| match key.parse::<u64>() {
        Ok(id) => Some((id, name(value))),
        Err(_) => Some((value.as_u64()?, key.clone())),
    };
    let names: Vec<String> = match value {
        Value::Array(all) => all.iter().map(name).collect(),
        _ => value
            .as_object()?
            .iter()
            .map(entry)
            .collect::<Option<BTreeMap<_, _>>>()?
            .into_values()
            .collect(),
    };
    // Transformers numbers the classes that nobody named.
    names.iter().any(|name| !name.starts_with("LABEL_")).then_some(names)
}

/// A model's classes in the order of its outputs: one on each line, a table's column, or JSON.
pub fn class_list(file: &Path) -> Result<Vec<String>> {
    const COLUMN: [&str; 4] = ["name", "class", "class_name", "label"];
    if is_table(file)
        && let Ok(table) = Table::read(file, &COLUMN)
        && let Some(column) = table.column(&COLUMN)?
    {
        return Ok(table.cells(column).map(String::from).collect());
    }
    let content = text::read(file)?;
    if !content.trim_start().starts_with(['[', '{']) {
        let lines = || text::lines(&content).map(|(_, line)| line);
        let unnumbered = |(number, line): (usize, &str)| {
            Some(
                line.strip_prefix(&number.to_string())?
                    .strip_prefix([' ', '\t', ':', ','])?
                    .trim()
                    .to_owned(),
            )
        };
        return Ok(lines()
            .enumerate()
            .map(unnumbered)
            .collect::<Option<_>>()
            .unwrap_or_else(|| lines().map(String::from).collect()));
    }
    let value = parse(&content);
    let found = CLASSES.iter().find_map(|key| names(&value[key])).or(names(&value));
    found.ok_or_else(|| Error::new(file, "holds no list of classes; write one name on each line"))
}
