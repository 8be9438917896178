//! Where another model's answers for the test rows are: in a table of its own, or in a column.

use std::path::Path;

use corpus::{Error, Result};
use data::Table;

use super::reader::TestSetReader;
use crate::task::Task;

/// The other side's task, and for each row whether it has an answer.
pub(super) struct Answers {
    pub(super) task: Box<dyn Task>,
    pub(super) is_shared: Vec<bool>,
}

pub(super) struct OtherRows {
    pub(super) file: Option<Table>,
    /// It is present where the test's own table has the answers.
    pub(super) column: Option<String>,
    /// Each test row's place among the other model's rows.
    pub(super) places: Vec<Option<usize>>,
}

impl OtherRows {
    /// `path` names a file or a column.
    pub(super) fn read(reader: &mut TestSetReader, path: &Path) -> Result<Self> {
        let (TestSetReader { table, columns, counts, .. }, name) = (reader, path.to_string_lossy());
        let is_file = path.exists() || data::is_table(path);
        let mut file = is_file.then(|| columns.read_table(path, &[])).transpose()?;
        counts.notes.extend(file.as_mut().and_then(|other| columns.read_as_submission(other)));
        let places = match &file {
            Some(other) if table.key_columns(other).is_ok() => table.places_in(other)?,
            Some(other) if other.len() != table.len() || !counts.skipped.is_empty() => {
                return Err(Error::about(
                    path,
                    "cannot be matched to the predictions row by row; give both a column `file` or \
                     `id`",
                ));
            }
            _ => {
                counts.notes.extend(
                    is_file.then(|| "Matched it row by row, as no column names the images.".into()),
                );
                (0..table.len()).map(Some).collect()
            }
        };
        Ok(Self { file, column: (!is_file).then(|| name.into()), places })
    }

    pub(super) fn table<'a>(&'a self, reader: &'a TestSetReader) -> &'a Table {
        self.file.as_ref().unwrap_or(&reader.table)
    }

    /// Puts the `values` of its rows in the order of the test rows.
    pub(super) fn in_order<T: Copy>(&self, values: &[T], absent: T) -> Vec<T> {
        self.places.iter().map(|place| place.map_or(absent, |place| values[place])).collect()
    }
}
