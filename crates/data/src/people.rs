//! The images in which a user's detector found someone.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::names::Names;
use crate::table::{FILE, LABEL};
use crate::{Dataset, Error, KEY, Result, Row, Table, column_key, text};

const LEAST_SCORE: f64 = 0.5;

/// From COCO results or a table, with how it was read. `is_person` judges a class's name.
pub fn images_with_people(
    dataset: &Dataset,
    path: &Path,
    is_person: fn(&str) -> bool,
) -> Result<(BTreeSet<usize>, String)> {
    let keys = [FILE, KEY].concat();
    let table = Table::read(path, &keys)?;
    let (file, class) = (
        table.required(&keys)?,
        table.column(&[LABEL, &["category_id", "class_id", "category_name"]].concat())?,
    );
    let containing = |parts: &[&str]| {
        (0..table.columns.len()).find(|&column| {
            column != file
                && parts.iter().any(|part| column_key(&table.columns[column]).contains(part))
        })
    };
    let (rated, counted) = (
        containing(&["score", "conf", "prob"]),
        containing(&["people", "person", "face", "count"]).filter(|&column| Some(column) != class),
    );
    let class = class.filter(|&column| table.cells(column).any(|cell| !cell.is_empty()));
    let scores = rated
        .or(counted)
        .map(|column| table.numbers(column, "a score or a count", |value| value >= 0.0))
        .transpose()?;
    if table.is_empty()
        || scores.is_none()
            && class.is_none()
            && table.columns.len() > 1
            && containing(&["box", "xmin"]).is_none()
    {
        return Err(Error::new(
            path,
            "has no rows, or no `label`, `score` or `count` that says who was found; add one",
        ));
    }
    // Both of COCO's numberings begin with `person`, as a face detector's does with its only class.
    let first = class
        .and_then(|column| table.cells(column).filter_map(text::number).reduce(f64::min))
        .filter(|&id| id <= 1.0);
    let names = Names::of(dataset);
    let ids: HashMap<&str, usize> = dataset
        .images
        .iter()
        .enumerate()
        .filter_map(|(place, image)| Some((image.id.as_deref()?, place)))
        .collect();
    let image_of = |row: Row| match ids.get(row.cell(file)) {
        Some(&image) => Some(image),
        None => <[usize; 1]>::try_from(names.matching(row.cell(file))).ok().map(|[only]| only),
    };
    let matched: Vec<(Row, usize)> =
        table.rows().filter_map(|row| Some((row, image_of(row)?))).collect();
    let score = |row: Row| scores.as_ref().map(|all| all[row.place]);
    // A row of totals names no image, and must not set the scale.
    let is_in_percent = rated.is_some() && matched.iter().any(|&(row, _)| score(row) > Some(1.0));
    let least = if is_in_percent { 100.0 * LEAST_SCORE } else { LEAST_SCORE };
    let is_someone = |row: Row| {
        let is_named = |name| is_person(name) || first.is_some() && text::number(name) == first;
        class.is_none_or(|column| is_named(row.cell(column)))
            && score(row).is_none_or(|score| score >= least)
    };
    let found =
        matched.iter().filter(|&&(row, _)| is_someone(row)).map(|&(_, image)| image).collect();
    let unmatched = table.len() - matched.len();
    if matched.is_empty() {
        return Err(Error::new(path, "names none of the dataset's images; check --people"));
    }
    let class = first.map_or(String::new(), |id| format!(" of class {id}"));
    Ok((
        found,
        format!(
            "detections{class} that score {least} or more; {} named no single image",
            words::count(unmatched, "row")
        ),
    ))
}
