//! A table with one row per image: `file`, `label`, `split`, and any attributes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use words::{count, list};

use super::class_columns::{ClassColumns, holds_flags};
use super::locate::Locator;
use crate::dataset::{ClassNames, is_litter};
use crate::labels::LabelColumn;
use crate::table::{FILE, KEY, LABEL, Row, SPLIT, Table};
use crate::{
    BoundingBox, CoordinateSpace, Dataset, Error, Format, Image, ReadOptions, Rect, Result, Split,
    text,
};

pub(super) fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let listed = options.label.iter().flat_map(|names| names.split(','));
    let stated = options.file.as_deref().into_iter().chain(listed);
    let expected: Vec<&str> = stated.chain([FILE, LABEL, SPLIT, KEY].concat()).collect();
    let of_classes = [LABEL, options.label.as_deref().as_slice()].concat();
    let table = Table::read_list(path, &expected, &of_classes)?.with_rows()?;
    let root = options.images.as_deref().or(path.parent()).unwrap_or(path);
    let mut dataset = Dataset::new(name, Format::Manifest, root);
    let (file, split) = (file_column(&table, options)?, table.column(SPLIT)?);
    let (label, stated_flags) = label_columns(&table, options.label.as_deref())?;
    dataset.notes.clone_from(&table.notes);
    for (column, role) in [(file, FILE[0]), (label, LABEL[0]), (split, SPLIT[0])] {
        if let Some(name) =
            column.map(|c| &table.columns[c]).filter(|n| !n.eq_ignore_ascii_case(role))
        {
            dataset.notes.push(format!("Read the column `{name}` as `{role}`."));
        }
    }
    let corners = ["xmin", "ymin", "xmax", "ymax"].map(|name| table.column(&[name]).ok().flatten());
    dataset.has_boxes = label.is_some() && corners.iter().all(Option::is_some);
    let [width, height] = ["width", "height"].map(|name| table.column(&[name]).ok().flatten());
    let of_boxes = corners.into_iter().chain([width, height]).filter(|_| dataset.has_boxes);
    of_boxes.clone().flatten().try_for_each(|column| table.ensure_ungrouped(column))?;
    let mut attributes =
        table.other_columns(&of_boxes.chain([file, label, split]).collect::<Vec<_>>());
    let flags = match (label, &stated_flags[..]) {
        (None, []) => ClassColumns::find(&table, &attributes, &options.attributes),
        _ => ClassColumns::new(&table, stated_flags),
    };
    attributes.retain(|column| !flags.columns.contains(column));
    let named = LabelColumn::new(&table, label);
    dataset.notes.extend(named.note());
    if label.is_none() && flags.columns.is_empty() && !attributes.is_empty() {
        dataset
            .notes
            .push("No column has a usual name for labels; audit takes --label COLUMN.".into());
    }
    dataset.class_ids = label.and_then(|own| table.class_ids(own)).cloned().unwrap_or_default();
    dataset.attribute_names = attributes.iter().map(|&c| table.columns[c].clone()).collect();

    let mut classes = ClassNames::default();
    for (place, row) in table.rows().enumerate() {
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
        let number = |column: Option<usize>| text::number(row.cell(column?));
        let names = named.labels(row)?.into_iter().chain(flags.present(&table, row));
        let labels: Vec<usize> = names.map(|name| classes.place(&name)).collect();
        let rect = if dataset.has_boxes {
            rect_in(row, corners.map(Option::unwrap_or_default))?
        } else {
            None
        };
        if let Some(label) = label.filter(|_| rect.is_some() && labels.is_empty()) {
            return Err(row.refuse(label, "a class for the row's box"));
        }
        dataset.images.push(Image {
            path,
            row: place,
            boxes: labels
                .iter()
                .filter_map(|&class| Some(BoundingBox::new(class, rect?)))
                .collect(),
            space: if dataset.has_boxes {
                CoordinateSpace::declared(number(width), number(height))
            } else {
                CoordinateSpace::Pixels
            },
            labels,
            split: table.value(row, split)?.map(Split::named),
            attributes: attributes.iter().map(|&column| row.cell(column).into()).collect(),
            ..Image::default()
        });
    }
    if dataset.images.is_empty() {
        return Err(Error::new(path, "no row names an image; fill in the column of files"));
    }
    flags.record(&table, &mut dataset);
    join_rows_of_one_image(&mut dataset);
    dataset.rows = table.len();
    dataset.classes = classes.names;
    dataset.has_images = dataset.images.iter().any(|image| dataset.blob(image).file.is_file());
    if !dataset.has_images && file.is_some() && !options.without_images {
        seek_images(&mut dataset, path, options.images.as_deref());
    }
    let names_image = |image: &Image| crate::is_named_as_image(&image.path);
    if !table.has_header && !dataset.has_images && options.file.is_none() && !dataset.images.iter().any(names_image) {
        // It is no list of images, so its header is what went unrecognised.
        Table::read(path, &expected)?;
    }
    Ok(dataset)
}

/// An id serves where no column names the files, unless embeddings make them needless.
fn file_column(table: &Table, options: &ReadOptions) -> Result<Option<usize>> {
    if let Some(name) = &options.file {
        return table.required(&[name]).map(Some);
    }
    let found = table.file_column()?;
    if found.is_some() || options.without_images {
        return Ok(found);
    }
    table.column(KEY)?.map(Some).ok_or_else(|| {
        let present = list(&table.columns, 12);
        let problem = format!(
            "has no column `file`, only {present}; rename one, or give audit --file COLUMN"
        );
        Error::new(&table.path, problem)
    })
}

/// The column of classes, or the columns of 0 and 1 that the user lists as `Edema,Fracture`.
fn label_columns(table: &Table, stated: Option<&str>) -> Result<(Option<usize>, Vec<usize>)> {
    let Some(stated) = stated else { return Ok((table.column(LABEL)?, Vec::new())) };
    if !stated.contains(',') || table.column(&[stated])?.is_some() {
        return Ok((Some(table.required(&[stated])?), Vec::new()));
    }
    let flags = |name: &str| match table.required(&[name])? {
        column if holds_flags(table, column) => Ok(column),
        _ => {
            let problem = format!(
                "`{name}` holds more than 1, 0 and -1, so it cannot be one of several --label \
                 columns; name it alone, or leave it out"
            );
            Err(Error::new(&table.path, problem))
        }
    };
    Ok((None, stated.split(',').map(flags).collect::<Result<_>>()?))
}

/// A row without any corner labels the whole image.
fn rect_in(row: Row, corners: [usize; 4]) -> Result<Option<Rect>> {
    if corners.iter().all(|&column| text::is_missing(row.cell(column))) {
        return Ok(None);
    }
    let [left, top, right, bottom] = corners.map(|column| row.number(column));
    Ok(Some(Rect::from_corners([left?, top?, right?, bottom?])))
}

/// For names without an extension, or whose images lie in a usual folder.
pub(crate) fn seek_images(dataset: &mut Dataset, manifest: &Path, folder: Option<&Path>) {
    let names: Vec<&Path> = dataset.images.iter().map(|image| image.path.as_path()).collect();
    let stated = folder.unwrap_or(&dataset.root).to_owned();
    let found =
        Locator::new(Some(stated)).find_all(&names, manifest, Split::of_file(manifest).as_ref());
    for (image, file) in dataset.images.iter_mut().zip(found) {
        if let Some(file) = file {
            (image.path, dataset.has_images) =
                (file.strip_prefix(&dataset.root).unwrap_or(&file).into(), true);
        }
    }
    if let Some(first) = dataset.images.iter().find(|image| dataset.blob(image).file.is_file()) {
        dataset.notes.push(format!(
            "Its paths do not exist as written; found them as in {}.",
            first.path.display()
        ));
    }
}

/// Rows that give one file further labels or boxes within a split are one image. A plain repeat stays a copy.
fn join_rows_of_one_image(dataset: &mut Dataset) {
    let (mut firsts, mut kept, rows) = (HashMap::new(), Vec::<Image>::new(), dataset.images.len());
    for image in std::mem::take(&mut dataset.images) {
        let first = *firsts.entry((image.path.clone(), image.split.clone())).or_insert(kept.len());
        match kept.get_mut(first) {
            Some(first)
                if dataset.has_boxes
                    || image.labels.iter().any(|label| !first.labels.contains(label)) =>
            {
                first.labels.extend(image.labels);
                first.boxes.extend(image.boxes);
            }
            _ => kept.push(image),
        }
    }
    if kept.len() < rows {
        dataset.notes.push(format!(
            "Read {} as giving an earlier file one more label or box.",
            count(rows - kept.len(), "row")
        ));
    }
    kept.iter_mut().for_each(Image::settle_labels);
    dataset.images = kept;
}
