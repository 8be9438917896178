//! An image's bytes: a file, or a part of an archive, a Parquet file or an array.

pub(crate) mod arrays;
pub(crate) mod cells;
pub(crate) mod frame;

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use frame::Frame;

pub const LARGEST_IMAGE: u64 = 2 << 30;

/// Where an image lies in one of its dataset's shards. They sort in the order of storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub(crate) shard: u32,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    /// `size` is after any inflation.
    Span {
        start: u64,
        size: u64,
        is_deflated: bool,
    },
    Cell {
        group: u32,
        row: u32,
        column: u32,
        item: u32,
    },
    /// A row of the array that begins at `start`. `range` has its values for black and white.
    Row {
        start: u64,
        row: u32,
        range: [i32; 2],
        is_deflated: bool,
    },
}

pub struct Blob {
    /// The file that is, or holds, the image.
    pub file: PathBuf,
    pub slot: Option<Slot>,
    pub frame: Option<Frame>,
}

impl Blob {
    /// As it is stored, except that a row of an array becomes a PNG file.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        match self.slot.map(|slot| slot.place) {
            None => opened::read(&self.file),
            Some(Place::Cell { group, row, column, item }) => {
                cells::read(&self.file, [group, column, row, item].map(|index| index as usize))
            }
            Some(Place::Span { start, size, is_deflated }) => {
                read_span(&self.file, start, size, is_deflated)
            }
            Some(Place::Row { start, row, range, is_deflated }) => {
                arrays::image(&self.file, start, is_deflated, row, range)
            }
        }
    }
}

fn read_span(archive: &Path, start: u64, size: u64, is_deflated: bool) -> io::Result<Vec<u8>> {
    if size > LARGEST_IMAGE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(size.min(1 << 24) as usize);
    open_span(archive, start, is_deflated)?.take(size).read_to_end(&mut bytes)?;
    (bytes.len() as u64 == size).then_some(bytes).ok_or(io::ErrorKind::UnexpectedEof.into())
}

fn open_span(archive: &Path, start: u64, is_deflated: bool) -> io::Result<Box<dyn Read + Send>> {
    let mut file = opened::open(archive)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(if is_deflated { Box::new(flate2::read::DeflateDecoder::new(file)) } else { Box::new(file) })
}
