//! A label such as `NA` or `null` may be a class or a missing value.

use std::collections::BTreeSet;

use super::Columns;
use super::columns::of_side;
use crate::cells::{NA, is_missing, is_scalar};
use crate::table::Side;
use crate::{Result, Row, Table};

/// Empties such labels unless the table shows that they are a class, and says which it was.
pub(super) fn empty_absent_labels(
    table: &mut Table,
    label: usize,
    columns: &Columns,
) -> Result<Vec<String>> {
    let words = table.cells(label).filter(|cell| !cell.is_empty() && may_be_absent(cell));
    let words: BTreeSet<String> = words.map(String::from).collect();
    let (prediction, mut notes) = (columns.class_column(table)?, Vec::new());
    for word in words {
        let is_among_names =
            table.cells(label).any(|cell| !may_be_absent(cell) && !is_scalar(cell));
        let is_class = is_among_names
            && (is_declared(table, label, &word)
                || prediction.is_some_and(|column| is_predicted(table, [label, column], &word)));
        if !is_class {
            table.empty_cells(label, &word);
        }
        notes.extend(is_among_names.then(|| match is_class {
            true => format!("Read the label `{word}` as a class, and not as a missing value."),
            false => format!("Read the label `{word}` as missing. If it is a class, rename it."),
        }));
    }
    // Trainers and the Hugging Face Hub mark an unlabelled image so.
    for mark in ["-1", "-100"] {
        let has = |column: usize, value: &str| table.cells(column).any(|cell| cell == value);
        if has(label, mark) && has(label, "0") && prediction.is_some_and(|said| !has(said, mark)) {
            table.empty_cells(label, mark);
            notes.push(format!("Read the label `{mark}` as missing. If it is a class, rename it."));
        }
    }
    Ok(notes)
}

fn may_be_absent(cell: &str) -> bool {
    cell == NA || is_missing(cell)
}

/// By a dataset, a column of its scores, or a column that gives it a number.
fn is_declared(table: &Table, label: usize, word: &str) -> bool {
    let names_it = |heading: &String| {
        heading.split(['_', ' ', '(', ')', '[', ']']).any(|part| part.eq_ignore_ascii_case(word))
    };
    let numbers_it = |other: usize| {
        let rows = table.rows().filter(|row| row.cell(label) == word);
        let ids: BTreeSet<&str> = rows.map(|row| row.cell(other)).collect();
        ids.len() == 1 && ids.iter().all(|id| id.parse::<u32>().is_ok())
    };
    let stated = table.class_ids(label).into_iter().flat_map(|ids| ids.values());
    stated.chain(&table.dataset_classes).any(|class| class == word)
        || table.columns.iter().any(names_it)
        || of_side(table, Side::Truth, "").into_iter().any(numbers_it)
        || word == NA && table.shows_na_is_a_name(label)
}

fn is_predicted(table: &Table, columns: [usize; 2], word: &str) -> bool {
    let has = |row: Row| columns.map(|column| row.cell(column) == word);
    let met: BTreeSet<[bool; 2]> = table.rows().map(has).collect();
    let [both, label_only, prediction_only] =
        [[true, true], [true, false], [false, true]].map(|pair| met.contains(&pair));
    // A row that failed has `nan` on both sides, and no other row has it.
    if word == NA { both || prediction_only } else { both && (label_only || prediction_only) }
}
