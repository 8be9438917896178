//! Tables as people save them: CSV, TSV, JSON Lines or a workbook, with a title above the header
//! and empty rows anywhere.

mod columns;
mod delimited;
mod headerless;
mod join;
mod json_lines;
mod missing;
mod numbers;
pub(crate) mod parquet;
mod roles;
mod workbook;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use csv::StringRecord;
use words::{list, unguard_cell};

use crate::cells::unwrapped;
use crate::text::LARGEST_TEXT_FILE;
use crate::walk::has_extension;
use crate::{Error, Result, column_key};

pub use columns::{FILE, KEY};
pub(crate) use columns::{LABEL, SPLIT, Side, UNNAMED_BOX, is_among, side, words as heading_words};
pub(crate) use delimited::pairs;
pub(crate) use roles::{Role, headings};

pub(crate) const EXTENSIONS: &[&str] =
    &["csv", "tsv", "tab", "txt", "jsonl", "ndjson", "xlsx", "xlsm", "xls", "ods", "parquet"];
const UNCLOSED_QUOTE: &str =
    "a quote is not closed on this line, or a name holds a line break; mend it";
const ROWS_SEARCHED_FOR_HEADER: usize = 50;

/// Held by column, so that a million rows take little more memory than their text.
#[derive(Clone)]
pub struct Table {
    pub path: PathBuf,
    pub columns: Vec<String>,
    cells: Vec<Cells>,
    /// Each row's line in the file, and its place among the rows that were read.
    origins: Vec<(u32, u32)>,
    /// With those that were removed since.
    pub(crate) rows_read: usize,
    has_semicolons: bool,
    /// False for a list whose columns were named by what they hold.
    pub(crate) has_header: bool,
    /// What was left aside while reading.
    pub(crate) notes: Vec<String>,
    /// As R writes it, so that an `NA` without quotes is a missing value.
    quotes_text: bool,
    /// The name of each class id, by the heading of a column for which the source states them.
    pub(crate) stated_ids: HashMap<String, BTreeMap<u64, String>>,
    /// The classes of the dataset that it stands for or was joined to.
    pub(crate) dataset_classes: Vec<String>,
    pub(crate) submission: Option<Submission>,
}

/// Predictions that may still get their true labels from a join.
#[derive(Clone, Copy)]
pub(crate) struct Submission {
    /// The column that is named as labels are, but may hold the predictions.
    pub(crate) column: Option<usize>,
    /// How many columns the table had before any join.
    pub(crate) own_columns: usize,
}

#[derive(Clone, Default)]
struct Cells {
    text: String,
    ends: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    pub place: usize,
    pub line: u64,
}

/// A row as it stands in the file.
struct Record {
    line: u64,
    cells: StringRecord,
}

impl Cells {
    pub(crate) fn push(&mut self, cell: &str) {
        self.text.push_str(&words::without_credentials(cell));
        self.ends.push(self.text.len() as u32);
    }

    fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[row] as usize]
    }
}

impl<'a> Row<'a> {
    pub fn cell(self, column: usize) -> &'a str {
        self.table.cells[column].get(self.place)
    }

    /// Its place among the rows that were read, and so its row in a file of embeddings.
    pub fn origin(self) -> usize {
        self.table.origins[self.place].1 as usize
    }

    pub(crate) fn number(self, column: usize) -> Result<f64> {
        crate::number(self.cell(column)).ok_or_else(|| self.refuse(column, "a number"))
    }

    /// The error for a cell that is not what is `wanted`.
    pub fn refuse(self, column: usize, wanted: &str) -> Error {
        let (Table { path, columns, .. }, cell) = (self.table, self.cell(column));
        let found = if cell.is_empty() { "the empty cell".into() } else { format!("`{cell}`") };
        let name = &columns[column];
        Error::at(path, self.line, format!("{found} under `{name}` is not {wanted}; mend the row"))
    }
}

impl Record {
    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }

    /// Returns the number of cells up to the last one that is filled.
    fn width(&self) -> usize {
        let filled = self.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty());
        filled.last().map_or(0, |(place, _)| place + 1)
    }

    fn pairs_truth_with_prediction(&self) -> bool {
        let sides: Vec<(Side, String)> = self.cells.iter().filter_map(side).collect();
        let has_prediction = |task: &String| sides.contains(&(Side::Prediction, task.clone()));
        sides.iter().any(|(side, task)| *side == Side::Truth && has_prediction(task))
            || roles::has_output_beside_truth(self.cells.iter())
    }
}

/// Of several readings of one file, the one with the best header, and that header's place in it.
///
/// The best holds most of the `expected` names, then comes earliest, then has most cells.
fn find_header<Reading: Copy, Rows: Iterator<Item = Record>>(
    readings: impl IntoIterator<Item = (Reading, Rows)>,
    expected: &[&str],
) -> Option<(Reading, usize)> {
    let expected: Vec<String> = expected.iter().map(|name| column_key(name)).collect();
    let mut best = None;
    for (reading, rows) in readings {
        let mut widest_candidate = 0;
        for (place, row) in rows.take(ROWS_SEARCHED_FOR_HEADER).enumerate() {
            // `True` in several cells of a row of data is no better than one known name.
            let keys: HashSet<String> = row.cells.iter().map(column_key).collect();
            // Data can look like such a pair, as patient `p1` does beside label 1. So a pair counts
            // only in a row that is too wide to stand under an earlier header.
            let is_paired = row.width() > widest_candidate && row.pairs_truth_with_prediction();
            let known = keys.iter().filter(|key| expected.contains(key)).count()
                + 2 * usize::from(is_paired);
            if known > 0 {
                widest_candidate = row.width().max(widest_candidate);
            }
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
    pub fn read(path: &Path, expected: &[&str]) -> Result<Self> {
        Self::read_with_classes(path, expected, &[])
    }

    /// `of_classes` names columns that hold classes under an unusual heading.
    pub(crate) fn read_with_classes(
        path: &Path,
        expected: &[&str],
        of_classes: &[&str],
    ) -> Result<Self> {
        Self::read_any(path, expected, of_classes, |text| delimited::read(path, text, expected))
    }

    /// Reads a table that lists images, and that may lack a header. Its columns are then `file`,
    /// and `label`, `split` and `mask` where it has them. Others are named like `column_3`.
    ///
    /// Any text without a header is such a list, so the caller must see that it names images.
    pub fn read_list(path: &Path, expected: &[&str], of_classes: &[&str]) -> Result<Self> {
        Self::read_any(path, expected, of_classes, |text| {
            headerless::read(path, text, expected)
                .unwrap_or_else(|| delimited::read(path, text, expected))
        })
    }

    fn read_any(
        path: &Path,
        expected: &[&str],
        of_classes: &[&str],
        from_text: impl Fn(&str) -> Result<Self>,
    ) -> Result<Self> {
        let mut table = if has_extension(path, &["jsonl", "ndjson", "json"]) {
            json_lines::read(path)
        } else if has_extension(path, &["xlsx", "xlsm", "xls", "ods"]) {
            workbook::read(path, expected)
        } else if has_extension(path, &["parquet"]) {
            parquet::read(path)
        } else {
            from_text(&crate::text::read(path)?)
        }?;
        table.empty_missing(of_classes);
        Ok(table)
    }

    pub(crate) fn with_rows(self) -> Result<Self> {
        if self.is_empty() {
            return Err(Error::new(
                &self.path,
                "has a header but no rows; list the images under it",
            ));
        }
        Ok(self)
    }

    pub fn empty(path: &Path) -> Self {
        Self {
            path: path.into(),
            columns: Vec::new(),
            cells: Vec::new(),
            origins: Vec::new(),
            rows_read: 0,
            has_semicolons: false,
            has_header: true,
            notes: Vec::new(),
            quotes_text: false,
            stated_ids: HashMap::new(),
            dataset_classes: Vec::new(),
            submission: None,
        }
    }

    /// The first of the `records` is the header. `check` sees each other one, and the header's width.
    fn from_records(
        path: &Path,
        mut records: impl Iterator<Item = Record>,
        check: impl Fn(&Record, usize) -> Result<()>,
    ) -> Result<Self> {
        let (mut table, header) = (Self::empty(path), records.next().map(|row| row.cells));
        let header = header.unwrap_or_default();
        header.iter().for_each(|name| table.add_column(name.trim(), [""; 0]));
        // Tables that were joined end to end repeat their header.
        for record in records.filter(|record| record.cells != header) {
            check(&record, header.len())?;
            table.push(record.line, &record.cells)?;
        }
        // A separator at the end of each line makes no column.
        for column in (0..header.len()).rev() {
            if table.columns[column].is_empty() && table.cells(column).all(str::is_empty) {
                table.remove_column(column);
            }
        }
        Ok(table)
    }

    /// A row by the names of its columns, which are added as they come.
    pub(crate) fn push_named(
        &mut self,
        line: u64,
        record: &serde_json::Map<String, serde_json::Value>,
    ) -> Result<()> {
        // Counting first spares a wide table the search for new names in every row.
        if self.columns.iter().filter(|name| record.contains_key(*name)).count() < record.len() {
            let known: HashSet<String> = self.columns.iter().cloned().collect();
            for name in record.keys().filter(|name| !known.contains(*name)) {
                self.add_column(name, [""; 0]);
            }
        }
        let cell = |name: &String| record.get(name).map(crate::text::from_json).unwrap_or_default();
        let cells: Vec<String> = self.columns.iter().map(cell).collect();
        self.push(line, cells)
    }

    /// A row that ends early is filled with empty cells.
    pub(crate) fn push(
        &mut self,
        line: u64,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<()> {
        let mut cells = cells.into_iter();
        for column in &mut self.cells {
            let cell = cells.next();
            column.push(&unwrapped(
                cell.as_ref().map_or("", |cell| unguard_cell(cell.as_ref().trim())),
            ));
            if column.text.len() as u64 > LARGEST_TEXT_FILE {
                return Err(Error::new(
                    &self.path,
                    "is above the limit of 2 GiB of text; split it",
                ));
            }
        }
        self.origins.push((line as u32, self.rows_read as u32));
        self.rows_read += 1;
        Ok(())
    }

    /// Rows beyond the `cells` are left empty.
    pub fn add_column(&mut self, name: &str, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut column = Cells::default();
        cells.into_iter().for_each(|cell| column.push(cell.as_ref()));
        column.ends.resize(self.len(), column.text.len() as u32);
        self.columns.push(name.into());
        self.cells.push(column);
    }

    pub fn replace_column(
        &mut self,
        column: usize,
        cells: impl IntoIterator<Item = impl AsRef<str>>,
    ) {
        self.add_column("", cells);
        self.columns.pop();
        self.cells.swap_remove(column);
    }

    pub fn remove_column(&mut self, column: usize) {
        self.columns.remove(column);
        self.cells.remove(column);
    }

    /// Keeps the rows that pass the test, and returns how many others there were.
    pub fn retain(&mut self, test: impl Fn(Row) -> bool) -> usize {
        let kept: Vec<usize> = self.rows().filter(|&row| test(row)).map(|row| row.place).collect();
        let removed = self.len() - kept.len();
        if removed > 0 {
            for column in &mut self.cells {
                let all = std::mem::take(column);
                kept.iter().for_each(|&row| column.push(all.get(row)));
            }
            self.origins = kept.iter().map(|&row| self.origins[row]).collect();
        }
        removed
    }

    /// Keeps the rows that pass the test, and returns a table of the others if there are any.
    pub fn split_off(&mut self, test: impl Fn(Row) -> bool) -> Option<Self> {
        let mut others = (!self.rows().all(&test)).then(|| self.clone())?;
        others.retain(|row| !test(row));
        self.retain(test);
        Some(others)
    }

    pub fn len(&self) -> usize {
        self.origins.len()
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    pub fn row(&self, place: usize) -> Row<'_> {
        Row { table: self, place, line: self.origins[place].0.into() }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        (0..self.len()).map(|place| self.row(place))
    }

    pub fn cells(&self, column: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(move |row| self.cells[column].get(row))
    }

    pub(crate) fn class_ids(&self, column: usize) -> Option<&BTreeMap<u64, String>> {
        self.stated_ids.get(&self.columns[column])
    }

    /// The column under the first of these `names` that the table has.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        for name in names.iter().map(|name| column_key(name)) {
            let mut named =
                (0..self.columns.len()).filter(|&c| column_key(&self.columns[c]) == name);
            let Some(first) = named.next() else { continue };
            if named.any(|other| self.cells(other).ne(self.cells(first))) {
                return Err(Error::new(
                    &self.path,
                    format!("two different columns are named `{name}`; rename one"),
                ));
            }
            return Ok(Some(first));
        }
        Ok(None)
    }

    pub fn required(&self, names: &[&str]) -> Result<usize> {
        self.column(names)?.ok_or_else(|| {
            let (name, present) = (names[0], list(&self.columns, 12));
            Error::new(
                &self.path,
                format!("has no column `{name}`, only {present}; add or rename one"),
            )
        })
    }

    /// A cell that holds something, and must not run over several lines as after a stray quote.
    pub(crate) fn value<'a>(&self, row: Row<'a>, column: Option<usize>) -> Result<Option<&'a str>> {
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
