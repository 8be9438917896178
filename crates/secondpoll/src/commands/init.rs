//! `init`: looks at a folder, and writes the `secondpoll.toml` that `signoff` reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use corpus::guard::{is_own_output, resolved};
use corpus::output::{unwritable, write_atomically};
use corpus::{Error, Result};
use data::predictions::Columns;
use data::{Dataset, ReadOptions, Split, Table, has_extension};
use words::{count, printable, quoted};

use crate::cli::{Init, PROJECT_FILE};

const FIELD_NAMES: [&str; 5] = ["field", "deploy", "production", "unlabel", "wild"];
const PREDICTION_NAMES: [&str; 4] = ["pred", "result", "detections", "output"];
/// These hold software or an earlier sign-off.
const PASSED_OVER: [&str; 5] = ["venv", "node_modules", "target", "__pycache__", "signoff"];
const MOST_GROUPS: usize = 12;

fn is_named(path: &Path, words: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    words.iter().any(|word| name.contains(word))
}

/// Lists what lies in the folder, and then the files one level down.
fn candidates(folder: &Path) -> Vec<PathBuf> {
    let is_passed_over = |path: &PathBuf| {
        PASSED_OVER.iter().any(|name| path.ends_with(name)) || path.join("signoff.json").exists()
    };
    let top =
        Vec::from_iter(data::entries(folder).into_iter().filter(|path| !is_passed_over(path)));
    let below = top
        .iter()
        .flat_map(|path| data::entries(path))
        .filter(|path| path.is_file() && !has_extension(path, &["txt"]));
    let all = top.iter().cloned().chain(below);
    all.filter(|path| {
        path.is_dir()
            || has_extension(path, &["onnx", "yaml", "yml", "json", "zip"])
            || data::is_table(path)
    })
    .collect()
}

fn table_of_predictions(path: &Path) -> Option<Table> {
    let columns = Columns::default();
    let table = data::is_table(path).then(|| columns.read_table(path, &[]).ok())??;
    columns.has_predictions(&table).ok()?.then_some(table)
}

fn holds_predictions(path: &Path) -> bool {
    match path.is_dir() {
        true => is_named(path, &PREDICTION_NAMES),
        false => {
            data::detections::is_detections(path) && data::head(path).contains("score")
                || table_of_predictions(path).is_some()
        }
    }
}

fn has_masks(dataset: &Dataset) -> bool {
    dataset.images.iter().any(|image| !image.masks.is_empty())
}

fn is_labelled(dataset: &Dataset) -> bool {
    dataset.has_images && (dataset.classes.len() > 1 || dataset.has_boxes || has_masks(dataset))
}

/// Returns the largest labelled dataset among the candidates, or else the folder itself.
fn dataset<'a>(folder: &'a Path, candidates: &[&'a PathBuf]) -> Result<(&'a Path, Dataset)> {
    let is_split = |path: &Path| {
        path.is_dir()
            && path
                .file_name()
                .is_some_and(|name| Split::recognise(&name.to_string_lossy()).is_some())
    };
    let read = |path: &'a Path| Ok((path, data::read("data", path, &ReadOptions::default())?));
    let readable = candidates
        .iter()
        .filter(|path| !is_split(path) && (path.is_dir() || !is_own_output(path)))
        .filter_map(|path| read(path).ok());
    let best = readable
        .filter(|(_, dataset)| is_labelled(dataset))
        .rev()
        .max_by_key(|(path, dataset)| (dataset.has_boxes, dataset.images.len(), path.is_file()));
    best.map_or_else(|| read(folder), Ok)
}

/// Returns the columns with a few values that are neither a class nor a split.
fn groups(table: &Table) -> Vec<&String> {
    let is_group = |&column: &usize| {
        let name = table.columns[column].to_lowercase();
        let is_other = [
            "pred", "label", "class", "true", "split", "conf", "score", "prob", "correct", "error",
            "plan_",
        ]
        .iter()
        .any(|word| name.contains(word));
        !is_other && (2..=MOST_GROUPS).contains(&BTreeSet::from_iter(table.cells(column)).len())
    };
    (0..table.columns.len()).filter(is_group).map(|column| &table.columns[column]).collect()
}

pub(super) fn run(Init { folder, force }: &Init) -> Result<String> {
    let file =
        if folder == Path::new(".") { PROJECT_FILE.into() } else { folder.join(PROJECT_FILE) };
    if !folder.is_dir() {
        return Err(Error::about(folder, "is no folder; name the one that holds your data"));
    } else if file.exists() && !force {
        return Err(Error::about(&file, "exists already; edit it, or give --force to replace it"));
    }
    let all = candidates(folder);
    let (models, rest): (Vec<_>, Vec<_>) =
        all.iter().partition(|path| has_extension(path, &["onnx"]));
    let (fields, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|path| is_named(path, &FIELD_NAMES));
    let (answers, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|path| holds_predictions(path));
    let (predictions, model) = (answers.first().copied(), models.first().copied());
    let table = predictions.and_then(|path| table_of_predictions(path));
    let (data, dataset) = match dataset(folder, &rest) {
        Ok((path, dataset)) if is_labelled(&dataset) || table.is_none() => {
            (Some(path), Some(dataset))
        }
        Err(error) if table.is_none() => return Err(error),
        // A table of predictions can stand alone.
        _ => (None, None),
    };
    // A model is run on the data.
    let model = model.filter(|_| data.is_some());
    // A model can be run on the field's images. Without one, a forecast needs its answers there.
    let field = fields.into_iter().rev().max_by_key(|path| path.is_dir() == model.is_some());

    let has_boxes = dataset.as_ref().is_some_and(|dataset| dataset.has_boxes);
    let table = table.filter(|_| !has_boxes);
    let target = match (&table, dataset.as_ref().is_some_and(has_masks), has_boxes) {
        (None, true, _) => r#"min-miou = "60%""#,
        (None, _, true) => r#"min-map = "40%""#,
        _ => r#"max-error = "5%""#,
    };
    let attributes =
        dataset.as_ref().zip(data).map(|(dataset, path)| Table::of_dataset(dataset, path));
    let attributes = attributes.transpose()?;
    let by =
        BTreeSet::from_iter(table.iter().chain(&attributes).flat_map(groups).map(String::as_str));
    let by = serde_json::json!(if by.is_empty() { ["label"].into() } else { by });
    let relative = |path: &Path| {
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/");
        if name.is_empty() { ".".into() } else { name }
    };
    let paths = [
        ("data", data, "images"),
        ("predictions", predictions.map(PathBuf::as_path), "test.csv"),
        ("model", model.map(PathBuf::as_path), "model.onnx"),
        ("field", field.map(PathBuf::as_path), "field.csv"),
    ];
    let [data_line, predictions_line, model_line, field_line] =
        paths.map(|(key, path, example)| match path {
            Some(path) => format!("{key} = {}", serde_json::json!(relative(path))),
            None => format!("# {key} = \"{example}\""),
        });
    let contents = dataset.map_or(String::new(), |dataset| {
        format!(" ({}, read as {})", count(dataset.images.len(), "image"), dataset.format)
    });
    let text = format!(
        "# For `secondpoll signoff`. Paths are relative to this file.
version = 1

# The labelled images{contents}. Their training split is searched for leaks.
{data_line}
# The model's answers on the test split: a table, detections, or a folder of masks.
{predictions_line}
# An ONNX model to examine. Without predictions, it makes them.
{model_line}
# Unlabelled images from where it will work, or its answers on them.
{field_line}

# Any other key is a flag without its dashes. Up here it holds for each command that has it.
# cluster = \"patient\"

# Your own words, for the first page. Remove the # before [document] and before each key you state.
# [document]
# title = \"Release 2.1 of the weld inspector\"
# model = \"Its name and version\"
# intended-use = \"What it decides, and for whom\"
# population = \"The images that it is meant for\"
# reference-standard = \"How the true labels were established\"
# signers = [\"Model owner\", \"Head of quality\"]

[audit]
# max-cost = \"5%\"

[examine]
# budget = \"5min\"

[trust]
# The claim to sign. Without one, the verdict is inconclusive.
# {target}
# Any further requirements, each on a metric. [each] means every class.
# require = [\"recall[each] >= 80%\"]
# The groups for which it must hold too.
# by = {by}
"
    );
    write_atomically(&file, text.as_bytes()).map_err(|error| unwritable(&file, error))?;

    let found = paths.map(|(key, path, _)| {
        let detail = if key == "data" { &contents } else { "" };
        format!("  {key:<13}{}{detail}\n", printable(&path.map_or("none found".into(), relative)))
    });
    // Datasets are never written to.
    let around = data.map(resolved).filter(|data| resolved(Path::new(".")).starts_with(data));
    let out = around.map_or("signoff".into(), |data| data.with_file_name("signoff"));
    Ok(format!(
        "Wrote {}, with these guesses:\n{}\nCheck them, and set the claim under [trust], such as {target}.\nNext: secondpoll signoff {} --out {}\n",
        printable(&file.to_string_lossy()),
        found.concat(),
        printable(&quoted(&file)),
        printable(&quoted(&out))
    ))
}
