//! Tables as people save them: CSV, TSV, JSON Lines or a workbook, with a title above the header
//! and empty rows anywhere.

mod delimited;
mod json_lines;
mod workbook;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use words::{list, unguard_cell};

use crate::walk::has_extension;
use crate::{Error, Result};

pub(crate) const EXTENSIONS: &[&str] =
    &["csv", "tsv", "tab", "txt", "jsonl", "ndjson", "xlsx", "xlsm", "xls", "ods"];
const UNCLOSED_QUOTE: &str = "a quote is not closed on this line; close or remove it";
const ROWS_SEARCHED_FOR_HEADER: usize = 50;

pub(crate) struct Table {
    pub(crate) path: PathBuf,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Row {
    pub(crate) line: u64,
    cells: StringRecord,
}

impl Row {
    /// Empty where the row ends early.
    pub(crate) fn cell(&self, column: usize) -> &str {
        unguard_cell(self.cells.get(column).unwrap_or_default().trim())
    }

    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }
}

/// A column's name without its letter case, spaces and punctuation.
pub(crate) fn column_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Of several readings of one file, the one with the best header, and that header's place in it.
///
/// The best holds most of the `expected` names, then comes earliest, then has most cells.
fn find_header<Reading: Copy, Rows: Iterator<Item = Row>>(
    readings: impl IntoIterator<Item = (Reading, Rows)>,
    expected: &[&str],
) -> Option<(Reading, usize)> {
    let expected: Vec<String> = expected.iter().map(|name| column_key(name)).collect();
    let mut best = None;
    for (reading, rows) in readings {
        for (place, row) in rows.take(ROWS_SEARCHED_FOR_HEADER).enumerate() {
            let known =
                row.cells.iter().filter(|cell| expected.contains(&column_key(cell))).count();
            let merit = (known, Reverse(row.line), row.cells.len());
            if known > 0 && best.is_none_or(|(most, _, _)| merit > most) {
                best = Some((merit, reading, place));
            }
        }
    }
    best.map(|(_, reading, place)| (reading, place))
}

impl Table {
    /// `expected` names columns that the table may have, the one that it must have first.
    pub(crate) fn read(path: &Path, expected: &[&str]) -> Result<Self> {
        if has_extension(path, &["jsonl", "ndjson", "json"]) {
            json_lines::read(path)
        } else if has_extension(path, &["xlsx", "xlsm", "xls", "ods"]) {
            workbook::read(path, expected)
        } else {
            delimited::read(path, expected)
        }
    }

    /// The first of the `rows` is the header.
    fn from_rows(path: &Path, mut rows: impl Iterator<Item = Row>) -> Self {
        let header = rows.next().map(|row| row.cells).unwrap_or_default();
        // Tables that were joined end to end repeat their header.
        let rows = rows.filter(|row| row.cells != header).collect();
        Self {
            path: path.into(),
            columns: header.iter().map(|name| name.trim().into()).collect(),
            rows,
        }
    }

    /// The column under the first of these `names` that the table has.
    pub(crate) fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        for name in names.iter().map(|name| column_key(name)) {
            let mut named =
                (0..self.columns.len()).filter(|&c| column_key(&self.columns[c]) == name);
            let Some(first) = named.next() else { continue };
            if named.any(|other| self.rows.iter().any(|row| row.cell(other) != row.cell(first))) {
                return Err(Error::new(
                    &self.path,
                    format!("two different columns are named `{name}`; rename one"),
                ));
            }
            return Ok(Some(first));
        }
        Ok(None)
    }

    pub(crate) fn required(&self, names: &[&str]) -> Result<usize> {
        self.column(names)?.ok_or_else(|| {
            let (name, present) = (names[0], list(&self.columns, 12));
            Error::new(
                &self.path,
                format!("has no column `{name}`, only {present}; add or rename one"),
            )
        })
    }

    /// A cell that holds something, and must not run over several lines as after a stray quote.
    pub(crate) fn value<'a>(&self, row: &'a Row, column: Option<usize>) -> Result<Option<&'a str>> {
        match column.map_or("", |column| row.cell(column)) {
            "" => Ok(None),
            cell if cell.contains('\n') => Err(Error::at(&self.path, row.line, UNCLOSED_QUOTE)),
            cell => Ok(Some(cell)),
        }
    }

    /// The named columns that are not among those `taken`.
    pub(crate) fn other_columns(&self, taken: &[Option<usize>]) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&c| !taken.contains(&Some(c)) && !self.columns[c].is_empty())
            .collect()
    }
}
