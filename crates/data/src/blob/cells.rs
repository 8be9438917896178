//! Reads a Parquet column of bytes a row at a time, so that a row group need not fit in memory.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};

use parquet::column::reader::{ColumnReaderImpl, get_typed_column_reader};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::Result;
use parquet::file::reader::FileReader;

use crate::parquet_file::{Reader, guarded, open};

pub(crate) struct Cursor {
    column: ColumnReaderImpl<ByteArrayType>,
    /// The definition level of a value that is there.
    present: i16,
    next_row: usize,
}

impl Cursor {
    pub(crate) fn new(reader: &Reader, group: usize, column: usize) -> Result<Self> {
        let present =
            reader.metadata().file_metadata().schema_descr().column(column).max_def_level();
        Ok(Self {
            column: get_typed_column_reader(
                reader.get_row_group(group)?.get_column_reader(column)?,
            ),
            present,
            next_row: 0,
        })
    }

    /// The items of a row that is not behind it. A plain cell has one.
    pub(crate) fn items(&mut self, row: usize) -> Result<Vec<Option<ByteArray>>> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        self.column.skip_records(row - self.next_row)?;
        self.column.read_records(1, Some(&mut levels), Some(&mut Vec::new()), &mut values)?;
        self.next_row = row + 1;
        levels.resize(levels.len().max(values.len()), self.present);
        let mut values = values.into_iter();
        Ok(levels
            .iter()
            .map(|&level| (level == self.present).then(|| values.next()).flatten())
            .collect())
    }
}

struct Open {
    file: PathBuf,
    reader: Reader,
    /// The last cursor, with its row group and column.
    cursor: Option<([usize; 2], Cursor)>,
}

thread_local! {
    /// A scan visits the rows in order, so each of its workers goes on from where it was.
    static LAST: RefCell<Option<Open>> = const { RefCell::new(None) };
}

pub(crate) fn read(file: &Path, place: [usize; 4]) -> io::Result<Vec<u8>> {
    guarded(file, || Ok(read_on(file, place))).map_err(io::Error::other)?
}

fn read_on(file: &Path, [group, column, row, item]: [usize; 4]) -> io::Result<Vec<u8>> {
    let mut open = match LAST.take().filter(|open| open.file == file) {
        Some(open) => open,
        None => {
            Open { file: file.into(), reader: open(file).map_err(io::Error::other)?, cursor: None }
        }
    };
    let earlier = open
        .cursor
        .take()
        .filter(|(place, cursor)| *place == [group, column] && cursor.next_row <= row);
    let mut cursor = earlier
        .map_or_else(|| Cursor::new(&open.reader, group, column), |(_, cursor)| Ok(cursor))?;
    let bytes = cursor
        .items(row)?
        .into_iter()
        .nth(item)
        .flatten()
        .ok_or(io::ErrorKind::InvalidData)?
        .data()
        .to_vec();
    LAST.set(Some(Open { cursor: Some(([group, column], cursor)), ..open }));
    Ok(bytes)
}
