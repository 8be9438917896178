//! A table with a row for each image or for each object: `file`, `label`, `split`, and any attributes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use words::{count, list};

use super::annotated::Annotated;
use super::class_columns::{ClassColumns, holds_flags};
use super::locate::Locator;
use super::object_rows::{self, Shapes};
use super::parts::{self, NO_LABEL, doubt_class_field};
use super::recognise::Source;
use crate::dataset::{ClassNames, is_litter};
use crate::labels::LabelColumn;
use crate::table::{FILE, KEY, LABEL, SPLIT, Table};
use crate::walk::entries;
use crate::{Dataset, Error, Format, Image, ReadOptions, Result, Split, files, text};

/// The headings by which the header is found.
fn expected(options: &ReadOptions) -> Vec<&str> {
    let listed = options.label.iter().flat_map(|names| names.split(','));
    let stated = options.file.as_deref().into_iter().chain(listed);
    stated.chain([FILE, LABEL, SPLIT, KEY, object_rows::HEADINGS].concat()).collect()
}

pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Table> {
    let of_classes = [LABEL, options.label.as_deref().as_slice()].concat();
    let mut table = Table::read_list(path, &expected(options), &of_classes)?.with_rows()?;
    object_rows::part_image_from_class(&mut table);
    Ok(table)
}

pub(super) fn read(name: &str, path: &Path, options: &ReadOptions) -> Result<Dataset> {
    let table = open(path, options)?;
    // Embeddings have a row for each row of the table, whatever else that describes.
    let shapes =
        Shapes::of(&table).filter(|shapes| !options.without_images || shapes.has_corners());
    let dataset = read_table(name, &table, shapes.as_ref(), options)?;
    let names_image = |image: &Image| crate::is_named_as_image(&image.path);
    if !table.has_header
        && !dataset.has_images
        && options.file.is_none()
        && !dataset.images.iter().any(names_image)
    {
        // It is no list of images, so its header is what went unrecognised.
        Table::read(path, &expected(options))?;
    }
    Ok(dataset)
}

/// Reads the tables of objects that a folder holds, such as one for each split.
pub(super) fn read_folder(source: &Source, into: &mut Annotated) -> Result<()> {
    let mut tables = Vec::new();
    for file in &source.files {
        let mut part = read("", file, &into.options)?;
        let root = files::real(&part.root).map_err(|error| Error::unreadable(&part.root, error))?;
        for image in &mut part.images {
            if files::is_file(&root.join(&image.path)) {
                image.path = root.join(&image.path);
            }
        }
        tables.push((file.as_path(), part));
    }
    parts::add(tables, into);
    Ok(())
}

fn read_table(
    name: &str,
    table: &Table,
    shapes: Option<&Shapes>,
    options: &ReadOptions,
) -> Result<Dataset> {
    let path = &*table.path;
    let root = options.images.as_deref().or(path.parent()).unwrap_or(path);
    let mut dataset = Dataset::new(name, Format::Manifest, root);
    (dataset.has_boxes, dataset.sources) = (shapes.is_some(), vec![path.into()]);
    dataset.notes.clone_from(&table.notes);
    let (file, split) = (file_column(table, options, shapes.is_some())?, table.column(SPLIT)?);
    let (mut label, stated_flags) = label_columns(table, options.label.as_deref())?;
    let taken = shapes.iter().flat_map(|shapes| shapes.columns()).map(Some);
    let mut attributes =
        table.other_columns(&taken.chain([file, label, split]).collect::<Vec<_>>());
    let mut of_objects = Vec::new();
    if let Some(shapes) = shapes {
        of_objects = differing_within_images(table, file, &attributes);
        label = label.filter(|label| shapes.geometry().all(|column| column != *label));
        if label.is_none() && options.label.is_none() && !shapes.name_classes(table) {
            label = object_rows::class_column(table, file)
                .or_else(|| guess_class_column(table, &of_objects, &mut dataset));
        }
        of_objects.retain(|&column| Some(column) != label);
        attributes.retain(|column| Some(*column) != label && !of_objects.contains(column));
        dataset.class_ids = shapes.class_ids(table, label);
    } else if options.label.is_none() && !table.has_header {
        doubt_numbered_label(table, label, &attributes, &mut dataset);
    }
    for (column, role) in [(file, FILE[0]), (label, LABEL[0]), (split, SPLIT[0])] {
        if let Some(name) =
            column.map(|c| &table.columns[c]).filter(|n| !n.eq_ignore_ascii_case(role))
        {
            dataset.notes.push(format!("Read the column `{name}` as `{role}`."));
        }
    }
    dataset.notes.extend((!of_objects.is_empty()).then(|| {
        let names = list(of_objects.iter().map(|&column| &table.columns[column]), 4);
        format!("Passed over the columns that differ between an image's objects: {names}.")
    }));
    let flags = match (label, &stated_flags[..]) {
        (None, []) if options.label.is_none() => {
            ClassColumns::find(table, &attributes, &options.attributes)
        }
        _ => ClassColumns::new(table, stated_flags),
    };
    attributes.retain(|column| !flags.columns.contains(column));
    let named = LabelColumn::new(table, label);
    dataset.notes.extend(named.note());
    let is_unlabelled = label.is_none()
        && options.label.is_none()
        && flags.columns.is_empty()
        && !shapes.is_some_and(|shapes| shapes.name_classes(table));
    if is_unlabelled && !attributes.is_empty() {
        dataset
            .notes
            .push("No column has a usual name for labels; audit takes --label COLUMN.".into());
    }
    dataset.class_ids.extend(label.and_then(|at| table.class_ids(at)).cloned().unwrap_or_default());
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
        let mut names = if shapes.is_none() { named.labels(row)? } else { Vec::new() };
        names.extend(flags.present(table, row));
        dataset.images.push(Image {
            path,
            row: place,
            labels: names.iter().map(|name| classes.place(name)).collect(),
            split: table.value(row, split)?.map(Split::named),
            attributes: attributes.iter().map(|&column| row.cell(column).into()).collect(),
            ..Image::default()
        });
    }
    if dataset.images.is_empty() {
        return Err(Error::new(path, "no row names an image; fill in the column of files"));
    }
    dataset.has_images =
        dataset.images.iter().any(|image| files::is_file(&dataset.blob(image).file));
    if !dataset.has_images && file.is_some() && !options.without_images {
        seek_images(&mut dataset, path, options.images.as_deref());
    }
    if let Some(shapes) = shapes
        && !shapes.add(table, &named, &mut dataset, &mut classes, options)?
    {
        return read_table(name, table, None, options);
    }
    flags.record(table, &mut dataset);
    join_rows_of_one_image(&mut dataset);
    dataset.rows = table.len();
    if shapes.is_some() {
        add_roboflow_negatives(&mut dataset, path);
    } else if let unread @ 1.. = object_rows::unread_cells(table, &attributes)
        && (is_unlabelled || !differing_within_images(table, file, &attributes).is_empty())
    {
        dataset.inventory.leave_records_unexplained("cells of shapes in an unknown form", unread);
    }
    dataset.classes = classes.names;
    Ok(dataset)
}

/// An id serves where no column names the files, unless embeddings make them needless. A table of
/// objects begins with its images' names, whatever it calls them.
pub(super) fn file_column(
    table: &Table,
    options: &ReadOptions,
    has_objects: bool,
) -> Result<Option<usize>> {
    if let Some(name) = &options.file {
        return table.required(&[name]).map(Some);
    }
    let found = table.file_column()?;
    if found.is_some() || options.without_images {
        return Ok(found);
    }
    let first = Some(0)
        .filter(|&first| has_objects && crate::column_key(&table.columns[first]).ends_with("id"));
    table.column(KEY)?.or(first).map(Some).ok_or_else(|| {
        let present = list(&table.columns, 12);
        let problem = format!(
            "has no column `file`, only {present}; rename one, or give audit --file COLUMN"
        );
        Error::new(&table.path, problem)
    })
}

/// Returns the `columns` in which two rows of one image differ.
fn differing_within_images(table: &Table, file: Option<usize>, columns: &[usize]) -> Vec<usize> {
    let Some(file) = file.filter(|_| !columns.is_empty()) else { return Vec::new() };
    let mut first_rows = HashMap::new();
    let first_of: Vec<_> =
        table.rows().map(|row| *first_rows.entry(row.cell(file)).or_insert(row)).collect();
    let differs = |&column: &usize| {
        table.cells(column).zip(&first_of).any(|(cell, first)| cell != first.cell(column))
    };
    columns.iter().copied().filter(differs).collect()
}

/// A column of recurring words that differ between an image's objects may be their classes.
fn guess_class_column(table: &Table, of_objects: &[usize], dataset: &mut Dataset) -> Option<usize> {
    let may_hold_classes = |&column: &usize| {
        let distinct: HashSet<&str> = table.cells(column).collect();
        2 * distinct.len() <= table.len()
            && distinct.iter().all(|cell| cell.starts_with(char::is_alphabetic))
    };
    let columns: Vec<usize> = of_objects.iter().copied().filter(may_hold_classes).collect();
    let names: Vec<&str> = columns.iter().map(|&column| &*table.columns[column]).collect();
    let (first, others) = names.split_first()?;
    dataset.readings.push(doubt_class_field(first, others));
    Some(columns[0])
}

/// In a list without a header, nothing tells one column of numbers from another.
fn doubt_numbered_label(
    table: &Table,
    label: Option<usize>,
    others: &[usize],
    dataset: &mut Dataset,
) {
    let is_numbered = |column: usize| table.cells(column).all(|cell| text::number(cell).is_some());
    let Some(label) = label.filter(|&label| is_numbered(label)) else { return };
    let rivals = others.iter().filter(|&&column| column > label && is_numbered(column));
    let rivals: Vec<&str> = rivals.map(|&column| &*table.columns[column]).collect();
    if !rivals.is_empty() {
        dataset.readings.push(doubt_class_field(LABEL[0], &rivals));
    }
}

/// Roboflow puts a split's images beside its table, in which those without an object have no row.
fn add_roboflow_negatives(dataset: &mut Dataset, table: &Path) {
    let name = table.file_name().unwrap_or_default().to_string_lossy();
    if !name.starts_with("_annotations.") || table.parent() != Some(&dataset.root) {
        return;
    }
    let listed: HashSet<PathBuf> = dataset.images.iter().map(|image| dataset.file(image)).collect();
    for file in entries(&dataset.root) {
        if crate::is_named_as_image(&file) && !listed.contains(&file) {
            dataset.images.push(Image {
                path: file.file_name().unwrap_or_default().into(),
                row: dataset.rows,
                attributes: vec![String::new(); dataset.attribute_names.len()],
                ..Image::default()
            });
            dataset.rows += 1;
        }
    }
}

/// The column of classes, or the columns of 0 and 1 that the user lists as `Edema,Fracture`.
fn label_columns(table: &Table, stated: Option<&str>) -> Result<(Option<usize>, Vec<usize>)> {
    let Some(stated) = stated else { return Ok((table.column(LABEL)?, Vec::new())) };
    if stated == NO_LABEL && table.column(&[stated])?.is_none() {
        return Ok((None, Vec::new()));
    }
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

/// Finds the files for names without an extension, or whose images lie in a usual folder.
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
    if let Some(first) =
        dataset.images.iter().find(|image| files::is_file(&dataset.blob(image).file))
    {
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
                if first.is_outlined || image.is_outlined {
                    first.segmentations =
                        [&*first, &image].into_iter().flat_map(segmentations).collect();
                    (first.is_outlined, first.space) =
                        (true, if image.is_outlined { image.space } else { first.space });
                }
                first.labels.extend(image.labels);
                first.boxes.extend(image.boxes);
            }
            _ => kept.push(image),
        }
    }
    if kept.len() < rows && !dataset.has_boxes {
        dataset.notes.push(format!(
            "Read {} as giving an earlier file one more label.",
            count(rows - kept.len(), "row")
        ));
    }
    kept.iter_mut().for_each(Image::settle_labels);
    dataset.images = kept;
}

/// The mask of each of its boxes, or null.
fn segmentations(image: &Image) -> impl Iterator<Item = serde_json::Value> {
    (0..image.boxes.len()).map(|place| image.segmentations.get(place).cloned().unwrap_or_default())
}
