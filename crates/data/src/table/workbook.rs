//! Spreadsheet files, from whichever sheet has the best header.

use std::path::Path;

use calamine::{Data, Range, Reader};

use super::{Record, Table, find_header};
use crate::{Error, Result};

pub(super) fn read(path: &Path, expected: &[&str]) -> Result<Table> {
    opened::open(path).map_err(|error| Error::unreadable(path, error))?;
    let workbook = calamine::open_workbook_auto(path);
    let sheets = workbook
        .map_err(|error| {
            Error::new(
                path,
                format!("is not a readable workbook ({error}); save it again, or as CSV"),
            )
        })?
        .worksheets();
    let (sheet, header) = find_header(
        sheets.iter().map(|(_, sheet)| (sheet, rows(sheet))),
        expected,
    )
    .ok_or_else(|| {
        Error::new(path, format!("no sheet has a header row that names a column `{}`", expected[0]))
    })?;
    Table::from_records(path, rows(sheet).skip(header), |_, _| Ok(()))
}

fn rows(sheet: &Range<Data>) -> impl Iterator<Item = Record> {
    let first = sheet.start().map_or(1, |(row, _)| u64::from(row) + 1);
    let rows = (first..)
        .zip(sheet.rows())
        .map(|(line, cells)| Record { line, cells: cells.iter().map(spell).collect() });
    rows.filter(|row| !row.is_blank())
}

fn spell(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        Data::Error(_) => String::new(),
        other => other.to_string(),
    }
}
