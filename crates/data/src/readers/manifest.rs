//! A table with one row per image: `file`, `label`, `split`, and any attributes.

use std::path::{Component, Path, PathBuf};

use crate::dataset::ClassNames;
use crate::table::Table;
use crate::walk::is_litter;
use crate::{Dataset, Error, Format, Image, ReadOptions, Result, Split};

const FILE: &[&str] = &[
    "file",
    "file_name",
    "file_path",
    "path",
    "image_path",
    "image",
    "image_name",
    "image_file",
    "img",
    "img_path",
];
const LABEL: &[&str] = &["label", "class", "class_name", "category", "labels", "target"];
const SPLIT: &[&str] = &["split", "subset", "partition"];

pub(super) fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let table = Table::read(path, &[FILE, LABEL, SPLIT].concat())?;
    let root = options.images.as_deref().or(path.parent()).unwrap_or(path);
    let mut dataset = Dataset::new(name, Format::Manifest, root);
    let (file, label, split) = (table.column(FILE)?, table.column(LABEL)?, table.column(SPLIT)?);
    if file.is_none() && !options.without_images {
        return Err(table.missing("file"));
    }
    if table.rows.is_empty() {
        return Err(Error::new(path, "has a header but no rows; list the images under it"));
    }
    for (column, role) in [(file, FILE[0]), (label, LABEL[0]), (split, SPLIT[0])] {
        if let Some(name) =
            column.map(|c| &table.columns[c]).filter(|n| !n.eq_ignore_ascii_case(role))
        {
            dataset.notes.push(format!("Read the column `{name}` as `{role}`."));
        }
    }
    let is_attribute =
        |&c: &usize| ![file, label, split].contains(&Some(c)) && !table.columns[c].is_empty();
    let attributes: Vec<usize> = (0..table.columns.len()).filter(is_attribute).collect();
    dataset.attribute_names = attributes.iter().map(|&c| table.columns[c].clone()).collect();

    let mut classes = ClassNames::default();
    for (place, row) in table.rows.iter().enumerate() {
        let cell = |column: Option<usize>| {
            let text = column.map(|column| table.single_line(row, column)).transpose()?;
            Ok(text.filter(|text| !text.is_empty()))
        };
        let line = PathBuf::from(format!("line {}", row.line));
        let path = match cell(file)? {
            Some(file) => portable_path(file),
            None if file.is_none() => line,
            None => {
                dataset.skip(&line, "the row names no file");
                continue;
            }
        };
        if path.file_name().is_some_and(is_litter) {
            dataset.skip(&path, "a hidden or system file");
            continue;
        }
        dataset.images.push(Image {
            path,
            row: place,
            labels: cell(label)?.map(|name| classes.place(name)).into_iter().collect(),
            split: cell(split)?.map(Split::named),
            attributes: attributes.iter().map(|&column| row.cell(column).into()).collect(),
        });
    }
    dataset.rows = table.rows.len();
    dataset.classes = classes.names;
    Ok(dataset)
}

/// A path as written on any system, without its `./`.
pub(super) fn portable_path(text: &str) -> PathBuf {
    Path::new(&text.replace('\\', "/"))
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}
