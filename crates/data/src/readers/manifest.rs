//! A table with one row per image: `file`, `label`, `split`, and any attributes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use words::count;

use crate::dataset::ClassNames;
use crate::table::{Row, Table, column_key};
use crate::walk::is_litter;
use crate::{Dataset, Error, Format, Image, ReadOptions, Result, Split, text};

pub(crate) const FILE: &[&str] = &[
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
pub(crate) const LABEL: &[&str] =
    &["label", "class", "class_name", "category", "labels", "target", "tags"];
pub(crate) const SPLIT: &[&str] = &["split", "subset", "partition"];

pub(super) fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let table = Table::read(path, &[FILE, LABEL, SPLIT].concat())?;
    let root = options.images.as_deref().or(path.parent()).unwrap_or(path);
    let mut dataset = Dataset::new(name, Format::Manifest, root);
    let file =
        if options.without_images { table.column(FILE)? } else { Some(table.required(FILE)?) };
    let (label, split) = (table.column(LABEL)?, table.column(SPLIT)?);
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
    let attributes = table.other_columns(&[file, label, split]);
    dataset.attribute_names = attributes.iter().map(|&c| table.columns[c].clone()).collect();

    let mut classes = ClassNames::default();
    for (place, row) in table.rows.iter().enumerate() {
        let line = PathBuf::from(format!("line {}", row.line));
        let path = match table.value(row, file)? {
            Some(file) => text::portable_path(file),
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
            labels: split_labels(&table, row, label)?
                .iter()
                .map(|name| classes.place(name))
                .collect(),
            split: table.value(row, split)?.map(Split::named),
            attributes: attributes.iter().map(|&column| row.cell(column).into()).collect(),
            ..Image::default()
        });
    }
    join_rows_of_one_image(&mut dataset);
    dataset.rows = table.rows.len();
    dataset.classes = classes.names;
    dataset.has_images = dataset.images.iter().any(|image| dataset.file(image).is_file());
    Ok(dataset)
}

/// The labels in a cell: a JSON or Python list, or names between `;` or `|`.
///
/// Commas separate only under a plural heading, since one name may hold them: "tench, Tinca tinca".
pub(crate) fn split_labels<'a>(
    table: &Table,
    row: &'a Row,
    column: Option<usize>,
) -> Result<Vec<&'a str>> {
    let (Some(cell), Some(column)) = (table.value(row, column)?, column) else {
        return Ok(Vec::new());
    };
    let listed = cell.strip_prefix('[').and_then(|cell| cell.strip_suffix(']'));
    let separators: &[char] = match column_key(&table.columns[column]).as_str() {
        _ if listed.is_some() => &[','],
        "tags" if !cell.contains([';', '|', ',']) => &[' '],
        "labels" | "tags" => &[';', '|', ','],
        _ => &[';', '|'],
    };
    let quotes: &[char] = if listed.is_some() { &['"', '\''] } else { &[] };
    let names =
        listed.unwrap_or(cell).split(separators).map(|name| name.trim().trim_matches(quotes));
    Ok(names.filter(|name| !name.is_empty()).collect())
}

/// Rows that give one file further labels within a split are one image. A plain repeat stays a copy.
fn join_rows_of_one_image(dataset: &mut Dataset) {
    let (mut firsts, mut kept, rows) = (HashMap::new(), Vec::<Image>::new(), dataset.images.len());
    for image in std::mem::take(&mut dataset.images) {
        let first = *firsts.entry((image.path.clone(), image.split.clone())).or_insert(kept.len());
        match kept.get_mut(first) {
            Some(first) if image.labels.iter().any(|label| !first.labels.contains(label)) => {
                first.labels.extend(image.labels)
            }
            _ => kept.push(image),
        }
    }
    if kept.len() < rows {
        dataset.notes.push(format!(
            "Read {} as giving an earlier file one more label.",
            count(rows - kept.len(), "row")
        ));
    }
    dataset.images = kept;
}
