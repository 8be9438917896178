//! Delimited tables as people save them: any usual separator, a title above the header, empty rows.

use std::path::{Path, PathBuf};

use csv::StringRecord;

use words::list;

use crate::{Error, Result, text};

const SEPARATORS: [u8; 4] = *b",\t;|";
const UNCLOSED_QUOTE: &str = "a quote is not closed on this line; close or remove it";
const ROWS_SEARCHED_FOR_HEADER: usize = 50;

pub(crate) struct Table {
    path: PathBuf,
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
        self.cells.get(column).unwrap_or_default().trim()
    }
}

/// A column's name without its letter case, spaces and punctuation.
fn column_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Table {
    /// The header is the early row that holds most of the `expected` column names.
    pub(crate) fn read(path: &Path, expected: &[&str]) -> Result<Self> {
        let text = text::read(path)?;
        let expected: Vec<String> = expected.iter().map(|name| column_key(name)).collect();
        let mut best = None;
        for separator in SEPARATORS {
            for (place, row) in rows(&text, separator).take(ROWS_SEARCHED_FOR_HEADER).enumerate() {
                let known =
                    row.cells.iter().filter(|cell| expected.contains(&column_key(cell))).count();
                let merit = (known, std::cmp::Reverse(row.line), row.cells.len());
                if known > 0 && best.is_none_or(|(most, _, _)| merit > most) {
                    best = Some((merit, separator, place));
                }
            }
        }
        let found = best.and_then(|(_, separator, place)| {
            let mut rows = rows(&text, separator).skip(place);
            Some((rows.next()?, rows))
        });
        let Some((header, rows)) = found else {
            let first: String =
                text.trim().lines().next().unwrap_or_default().chars().take(80).collect();
            return Err(match first.as_str() {
                "" => Error::new(path, "is empty"),
                _ => Error::new(
                    path,
                    format!(
                        "no header row names a column `{}`; the file begins `{first}`",
                        expected[0]
                    ),
                ),
            });
        };
        let columns: Vec<String> = header.cells.iter().map(|name| name.trim().into()).collect();
        // Tables that were joined end to end repeat their header.
        let rows: Vec<Row> = rows.filter(|row| row.cells != header.cells).collect();
        let separator = char::from(best.map_or(b',', |(_, separator, _)| separator));
        for row in &rows {
            if row.cells.iter().any(|cell| swallows_rows(cell, separator, columns.len())) {
                return Err(Error::at(path, row.line, UNCLOSED_QUOTE));
            }
            if (columns.len()..row.cells.len()).any(|column| !row.cell(column).is_empty()) {
                let (cells, names) = (row.cells.len(), columns.len());
                let advice = "put quotes around any value that holds the separator";
                return Err(Error::at(
                    path,
                    row.line,
                    format!("{cells} cells under {names} column names; {advice}"),
                ));
            }
        }
        Ok(Self { path: path.into(), columns, rows })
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

    /// The value in a cell that must not run over several lines, as it does after a stray quote.
    pub(crate) fn single_line<'a>(&self, row: &'a Row, column: usize) -> Result<&'a str> {
        match row.cell(column) {
            cell if cell.contains('\n') => Err(Error::at(&self.path, row.line, UNCLOSED_QUOTE)),
            cell => Ok(cell),
        }
    }

    pub(crate) fn missing(&self, name: &str) -> Error {
        let present = list(&self.columns, 12);
        Error::new(&self.path, format!("has no column `{name}`, only {present}; add or rename one"))
    }
}

/// Whether a cell's further lines are whole rows, unlike those of a caption on several lines.
fn swallows_rows(cell: &str, separator: char, columns: usize) -> bool {
    let further = || cell.lines().skip(1).filter(|line| !line.trim().is_empty());
    (further().count() > 1 || (further().count() == 1 && cell.ends_with('\n')))
        && further().all(|line| line.split(separator).count() == columns)
}

/// The rows that hold anything.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // With valid text in memory and rows of any length allowed, the parser cannot fail.
    let records = reader.into_records().map_while(std::result::Result::ok);
    records.filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty())).map(|cells| {
        // The parser's position lies before the blank lines that it passed over.
        let (line, byte) = cells.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
        let blank = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
        Row { line: line + blank.filter(|&&byte| byte == b'\n').count() as u64, cells }
    })
}
