//! Joins a table to a dataset's images by file name.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use words::{count, list};

use crate::dataset::ClassNames;
use crate::labels::{LabelColumn, OBJECTS_NEED, read_objects};
use crate::names::Names;
use crate::table::{FILE, KEY, LABEL, Row, SPLIT, Table, is_among};
use crate::{Dataset, Error, Image, Result, Split, text};

/// Adds the table's columns as attributes. Its labels and splits count only where there are none.
pub fn join_metadata(dataset: &mut Dataset, table: &Path) -> Result<()> {
    join(dataset, table, Path::new(""), false)
}

/// Only images under `scope`, a folder of the dataset, are matched. Unless the table
/// `replaces_labels`, it gives labels only if none of its images has any.
pub(crate) fn join(
    dataset: &mut Dataset,
    path: &Path,
    scope: &Path,
    replaces_labels: bool,
) -> Result<()> {
    let in_scope = |(place, image): (usize, &Image)| {
        Some((place, dataset.shown(image.path.strip_prefix(scope).ok()?).into()))
    };
    let names = Names::new(dataset.images.iter().enumerate().filter_map(in_scope));
    let (table, file) = read_keyed(path, &names)?;
    let (label, split) = (table.column(LABEL)?, table.column(SPLIT)?);
    let mut named = table.cells(file).flat_map(|name| names.matching(name));
    let takes_labels = replaces_labels
        || (!dataset.has_boxes && named.all(|&image| dataset.images[image].labels.is_empty()));
    let objects = table.column(&["objects"])?.filter(|_| takes_labels);
    let columns = table.other_columns(&[Some(file), label, split, objects]);
    let labels = LabelColumn::new(&table, label.filter(|_| takes_labels));
    let places: Vec<usize> =
        columns.iter().map(|&column| dataset.attribute_or_new(&table.columns[column])).collect();
    // A list of images alone says that they are one split.
    let is_list = !table.has_header || table.columns.len() == 1;
    let named_split = Split::of_file(path).filter(|_| is_list);

    let mut classes = ClassNames::from(std::mem::take(&mut dataset.classes));
    let (mut joined, mut unmatched): (HashMap<usize, Row>, Vec<&str>) = Default::default();
    for row in table.rows() {
        let name = table.value(row, Some(file))?.unwrap_or_default();
        let images = names.matching(name);
        if images.iter().map(|&image| &dataset.images[image].path).collect::<HashSet<_>>().len() > 1
        {
            let some = list(images.iter().map(|&image| dataset.images[image].path.display()), 2);
            return Err(Error::at(
                path,
                row.line,
                format!("`{name}` could be {some}; write the folder too"),
            ));
        }
        unmatched.extend(images.is_empty().then_some(name));
        for &place in images {
            let earlier = joined.insert(place, row);
            if let Some(earlier) = earlier
                && columns.iter().any(|&column| {
                    earlier.cell(column) != row.cell(column) && !is_caption(&table.columns[column])
                })
            {
                return Err(Error::at(
                    path,
                    row.line,
                    format!(
                        "`{name}` has other values on line {}; keep one row per image",
                        earlier.line
                    ),
                ));
            }
            let image = &mut dataset.images[place];
            places
                .iter()
                .zip(&columns)
                .for_each(|(&place, &column)| image.attributes[place] = row.cell(column).into());
            let listed = table.value(row, split)?.map(Split::named).or(named_split.clone());
            image.split = image.split.take().or(listed);
            if takes_labels && (label.is_some() || objects.is_some()) {
                // The first row of an image replaces the class of its folder; further rows add to it.
                if earlier.is_none() {
                    image.labels.clear();
                    image.boxes.clear();
                }
                image.labels.extend(labels.labels(row)?.iter().map(|name| classes.place(name)));
                let cell = objects.map_or("", |column| row.cell(column));
                let boxes = read_objects(cell, &mut classes).ok_or_else(|| {
                    Error::at(path, row.line, format!("`objects` {OBJECTS_NEED}"))
                })?;
                // Rows for further captions repeat the boxes.
                let new: Vec<_> =
                    boxes.into_iter().filter(|object| !image.boxes.contains(object)).collect();
                image.boxes.extend(new);
                image.settle_labels();
            }
        }
    }
    dataset.classes = classes.names;
    dataset.has_boxes |= objects.is_some();
    let shown = dataset.shown(path);
    if joined.is_empty() {
        let example =
            dataset.images.first().map(|image| dataset.shown(&image.path)).unwrap_or_default();
        let problem = format!(
            "no row names an image of the dataset: it has `{}` where the dataset has `{example}`",
            unmatched.first().unwrap_or(&"")
        );
        return Err(Error::new(path, problem));
    }
    let mut note =
        format!("Joined {shown} to {} of {}.", joined.len(), count(names.images, "image"));
    if !unmatched.is_empty() {
        note += &format!(
            " No image matches {}: {}.",
            count(unmatched.len(), "row"),
            list(&unmatched, 3)
        );
    }
    if let Some(label) = label.filter(|_| !takes_labels) {
        note += &format!(
            " Its column `{}` is not used, as the dataset has labels.",
            table.columns[label]
        );
    }
    dataset.notes.push(note);
    dataset.notes.extend(table.notes.iter().cloned().chain(labels.note()));
    if takes_labels && let Some(ids) = label.or(objects).and_then(|column| table.class_ids(column))
    {
        dataset.class_ids.clone_from(ids);
    }
    Ok(())
}

/// The table, and its column that names the images. Under a header of unusual names, that is the one
/// whose cells do.
fn read_keyed(path: &Path, names: &Names) -> Result<(Table, usize)> {
    let names_image = |cell: &str| !names.matching(cell).is_empty();
    let usual = Table::read_list(path, &[FILE, KEY, LABEL, SPLIT].concat(), &[])
        .and_then(Table::with_rows)
        .and_then(|table| Ok((table.key_column()?, table)));
    let by_content = || {
        let head = text::head(path);
        let headings = Vec::from_iter(text::lines(&head).next()?.1.split([',', ';', '\t', '|']));
        let table = Table::read(path, &headings).ok().filter(|table| table.columns.len() > 1)?;
        let is_key = |&column: &usize| {
            2 * table.cells(column).filter(|cell| names_image(cell)).count() > table.len()
        };
        Some(((0..table.columns.len()).find(is_key)?, table))
    };
    let is_understood = usual
        .as_ref()
        .is_ok_and(|(key, table)| table.has_header || names_image(table.row(0).cell(*key)));
    let (key, table) = if is_understood { usual } else { by_content().map_or(usual, Ok) }?;
    Ok((table, key))
}

/// Whether a file lists the images of one split, and says nothing else that needs a heading.
pub fn is_split_list(path: &Path) -> bool {
    let is_list = |table: Table| !table.has_header || table.columns.len() == 1;
    Split::of_file(path).is_some()
        && Table::read_list(path, &[FILE, KEY].concat(), &[]).is_ok_and(is_list)
}

/// An image may have a row for each of its captions.
fn is_caption(column: &str) -> bool {
    is_among(column, &["text", "caption", "prompt"])
}
