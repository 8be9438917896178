//! CSV and its kin, with whichever separator gives the best header.

use std::cmp::Reverse;
use std::path::Path;

use super::{Record, Table, UNCLOSED_QUOTE, find_header};
use crate::{Error, Result, text};

pub(super) const SEPARATORS: [u8; 4] = *b",\t;|";

pub(super) fn read(path: &Path, text: &str, expected: &[&str]) -> Result<Table> {
    let readings = SEPARATORS.map(|separator| (separator, rows(text, separator)));
    let Some((separator, header)) = find_header(readings, expected) else {
        let first: String =
            text.trim().lines().next().unwrap_or_default().chars().take(80).collect();
        let problem = format!(
            "no header row names a column `{}`; the file begins `{first}`. Rename the column, or \
             name it with an option",
            expected[0]
        );
        return Err(Error::new(path, if first.is_empty() { "is empty" } else { &problem }));
    };
    let table = Table::from_records(path, rows(text, separator).skip(header), |row, names| {
        let is_broken = |cell| swallows_rows(cell, separator.into(), names);
        if row.cells.as_slice().contains('\n') && row.cells.iter().any(is_broken) {
            return Err(Error::at(path, row.line, UNCLOSED_QUOTE));
        }
        if row.cells.iter().skip(names).any(|cell| !cell.trim().is_empty()) {
            let advice = "put quotes around any value that holds the separator";
            let problem = format!("{} cells under {names} column names; {advice}", row.cells.len());
            return Err(Error::at(path, row.line, problem));
        }
        Ok(())
    })?;
    Ok(Table { has_semicolons: separator == b';', quotes_text: quotes_text(text), ..table })
}

/// Whether the header and the rows quote their text, but never `NA`.
fn quotes_text(text: &str) -> bool {
    let mut lines = text.lines();
    lines.next().is_some_and(|header| header.starts_with('"') && header.ends_with('"'))
        && lines.next().is_some_and(|row| row.contains('"'))
        && !text.contains("\"NA\"")
}

/// The first two cells of each row, in a file that need not have a header.
pub(crate) fn pairs(path: &Path) -> Result<Vec<(String, String)>> {
    let text = text::read(path)?;
    let pair =
        |row: Record| Some((row.cells.get(0)?.trim().into(), row.cells.get(1)?.trim().into()));
    let readings =
        SEPARATORS.map(|separator| rows(&text, separator).filter_map(pair).collect::<Vec<_>>());
    // A name may hold another separator, but only after the one that ends the id.
    let merit =
        |all: &Vec<(String, String)>| (all.len(), Reverse(all.first().map(|(key, _)| key.len())));
    Ok(readings.into_iter().max_by_key(merit).unwrap_or_default())
}

/// Whether a cell's further lines are whole rows, unlike those of a caption on several lines.
fn swallows_rows(cell: &str, separator: char, columns: usize) -> bool {
    let further = || cell.lines().skip(1).filter(|line| !line.trim().is_empty());
    (further().count() > 1 || (further().count() == 1 && cell.ends_with('\n')))
        && further().all(|line| line.split(separator).count() == columns)
}

/// The rows that hold anything.
pub(super) fn rows(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    let reader =
        builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // With valid text in memory and rows of any length allowed, the parser cannot fail.
    let records = reader.into_records().map_while(std::result::Result::ok);
    // A lone `""` is how a table of one column writes a missing value.
    let is_lone_blank = move |cells: &csv::StringRecord| {
        cells.len() == 1
            && cells
                .position()
                .is_some_and(|at| text[at.byte() as usize..].trim_start().starts_with("\"\""))
    };
    records
        .filter(move |cells| {
            cells.iter().any(|cell| !cell.trim().is_empty()) || is_lone_blank(cells)
        })
        // Markdown's fence, around a table that was pasted, is no row.
        .filter(|cells| !(cells.len() == 1 && cells[0].starts_with("```")))
        .map(|cells| {
            // The parser's position lies before the blank lines that it passed over.
            let (line, byte) =
                cells.position().map_or((0, 0), |at| (at.line(), at.byte() as usize));
            let blank = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
            Record { line: line + blank.filter(|&&byte| byte == b'\n').count() as u64, cells }
        })
}
