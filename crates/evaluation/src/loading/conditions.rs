//! Which of the columns that the test set and the field share describe the images' conditions.

use std::collections::BTreeSet;

use data::predictions::is_confidence;
use data::{Levels, Split, Table, column_key};

use super::TestSetReader;
use crate::attribute::Attribute;
use crate::task::Classification;

/// A column of text with more values names single images, persons or recordings.
pub(super) const MOST_GUESSED_LEVELS: usize = 20;
const ANSWER_WORDS: [&str; 6] = ["pred", "class", "label", "hat", "output", "top"];
/// A column with one of these words in its name says how or when its table was made.
const BOOKKEEPING_WORDS: [&str; 6] = ["fold", "plan", "inclusion", "date", "datetime", "timestamp"];
/// Numbers under one of these words name or count the rows, and measure nothing.
const NUMBERING_WORDS: [&str; 6] = ["id", "idx", "index", "unnamed", "row", "frame"];

/// The columns in which the field is compared with the test set, over the rows of both. Those that
/// the user groups or adjusts by are among them, whatever they hold.
pub(super) fn read(
    reader: &TestSetReader,
    field: &Table,
    task: Option<&Classification>,
) -> Vec<Attribute> {
    let TestSetReader { options, table: test, .. } = reader;
    let named = BTreeSet::from_iter(
        options.by.iter().chain(&options.deployment.adjust).map(|name| column_key(name)),
    );
    let condition = |(column, name): (usize, &String)| {
        let in_field = field.column(&[name]).ok()??;
        let attribute = || {
            Attribute::of_column(
                name,
                test.cells(column).chain(field.cells(in_field)),
                &reader.cluster_columns,
            )
        };
        let [tested, seen] = [test, field].map(|table| first_values(table, name));
        if is_output(name, column, &tested, task) {
            None
        } else if named.contains(&column_key(name)) {
            Some(attribute())
        } else if is_bookkeeping(reader, name, &tested) {
            None
        } else if tested.len().max(seen.len()) <= MOST_GUESSED_LEVELS {
            Some(attribute())
        } else {
            let has_numbers = tested.iter().any(|value| data::number(value).is_some());
            (has_numbers && !has_word(name, &NUMBERING_WORDS)).then(attribute).filter(|attribute| {
                attribute
                    .numbers
                    .as_ref()
                    .is_some_and(|numbers| !are_serial_numbers(&numbers[..test.len()]))
            })
        }
    };
    test.columns.iter().enumerate().filter_map(condition).collect()
}

/// Whether the model wrote this `column` of the test table, which has these `values`.
fn is_output(
    name: &str,
    column: usize,
    values: &BTreeSet<&str>,
    task: Option<&Classification>,
) -> bool {
    let probabilities = task.and_then(|task| task.predictions.probabilities.as_ref());
    is_confidence(name)
        || is_answer(name, values, task.map(|task| &task.classes))
        || probabilities.is_some_and(|all| all.columns.contains(&column))
}

/// Whether a column has another role, or only says how its table was made or which one that is.
fn is_bookkeeping(reader: &TestSetReader, name: &str, values: &BTreeSet<&str>) -> bool {
    let TestSetReader { options, table, .. } = reader;
    let mut with_roles = (options.deployment.opinions.iter())
        .chain(&options.columns.prediction)
        .chain(&options.sampling.weight)
        .chain(&reader.cluster_columns);
    let names_table = |value: &&str| {
        Split::recognise(value).is_some()
            || table.path.file_stem().is_some_and(|stem| stem == *value)
    };
    name.is_empty()
        || with_roles.any(|other| column_key(other) == column_key(name))
        || has_word(name, &BOOKKEEPING_WORDS)
        || values.iter().all(names_table)
}

/// Whether a column that nobody named holds a few conditions, and neither classes nor clusters.
pub(super) fn may_explain(
    reader: &TestSetReader,
    name: &String,
    field: &Table,
    classes: Option<&Levels>,
) -> bool {
    let [tested, seen] = [&reader.table, field].map(|table| first_values(table, name));
    !name.is_empty()
        && !reader.cluster_columns.contains(name)
        && !is_answer(name, &tested, classes)
        && (2..=MOST_GUESSED_LEVELS).contains(&tested.len().max(seen.len()))
}

/// A column's distinct values, up to the first that makes them too many to be conditions.
fn first_values<'a>(table: &'a Table, name: &str) -> BTreeSet<&'a str> {
    let mut values = BTreeSet::new();
    for cell in
        table.column(&[name]).ok().flatten().into_iter().flat_map(|column| table.cells(column))
    {
        if values.insert(cell) && values.len() > MOST_GUESSED_LEVELS {
            break;
        }
    }
    values
}

fn is_answer(name: &str, values: &BTreeSet<&str>, classes: Option<&Levels>) -> bool {
    values.iter().all(|value| classes.is_some_and(|classes| classes.find(value).is_some()))
        && ANSWER_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
}

/// Whole numbers that never repeat count the rows, and measure nothing.
fn are_serial_numbers(numbers: &[f64]) -> bool {
    let mut seen = BTreeSet::new();
    numbers.iter().all(|&number| number.fract() == 0.0 && seen.insert(number as i64))
}
