//! The arrays of a NumPy `.npz` file, and the images that are their rows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use npyz::half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{LARGEST_IMAGE, open_span};
use crate::embeddings::{LONGEST_HEADER, is_plain_header};

/// An axis that is no longer than this holds channels, and is no side of an image.
const MOST_CHANNELS: usize = 4;
const MOST_KEPT_OPEN: usize = 8;

/// What the header of an array says.
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    /// Its first axis varies fastest, as in Fortran.
    pub(crate) is_transposed: bool,
    pub(crate) kind: TypeChar,
    /// The bytes of one item.
    pub(crate) item_size: usize,
    is_big_endian: bool,
    /// The length of the header, after which the items begin.
    pub(crate) offset: u64,
}

/// How a row of an array is an image.
pub(crate) struct Geometry {
    height: usize,
    width: usize,
    channels: usize,
    are_channels_first: bool,
}

impl Array {
    /// Returns the header and a reader of the items. An array of records or objects gives `None`.
    pub(crate) fn open(
        archive: &Path,
        start: u64,
        is_deflated: bool,
    ) -> io::Result<Option<(Self, impl Read + Send + use<>)>> {
        let (mut reader, mut head) = (open_span(archive, start, is_deflated)?, Vec::new());
        reader.by_ref().take(LONGEST_HEADER).read_to_end(&mut head)?;
        let is_plain = is_plain_header(&head);
        let mut head = io::Cursor::new(head);
        let Some(header) = is_plain.then(|| NpyHeader::from_reader(&mut head).ok()).flatten()
        else {
            return Ok(None);
        };
        let DType::Plain(plain) = header.dtype() else { return Ok(None) };
        let array = Self {
            shape: header.shape().iter().map(|&length| length as usize).collect(),
            is_transposed: header.order() == Order::Fortran,
            kind: plain.type_char(),
            item_size: plain.num_bytes().unwrap_or(0),
            is_big_endian: plain.endianness() == Endianness::Big,
            offset: head.position(),
        };
        let is_text = matches!(array.kind, TypeChar::UnicodeStr | TypeChar::ByteStr);
        let is_usable = array.is_numeric() || is_text && array.item_size > 0;
        Ok(is_usable.then(|| (array, BufReader::new(head.chain(reader)))))
    }

    pub(crate) fn is_numeric(&self) -> bool {
        use TypeChar::{Bool, Float, Int, Uint};
        matches!((self.kind, self.item_size), (Bool | Int | Uint, 1..=8) | (Float, 2 | 4 | 8))
    }

    /// Returns the length of all its items in bytes.
    pub(crate) fn size(&self) -> u64 {
        self.shape
            .iter()
            .fold(self.item_size as u64, |size, &length| size.saturating_mul(length as u64))
    }

    /// Returns `None` unless each of its rows is an image.
    pub(crate) fn geometry(&self) -> Option<Geometry> {
        let (height, width, channels, are_channels_first) = match *self.shape.get(1..)? {
            [height, width] => (height, width, 1, false),
            [height, width, channels @ 1..=MOST_CHANNELS] => (height, width, channels, false),
            [channels @ 1..=MOST_CHANNELS, height, width] => (height, width, channels, true),
            _ => return None,
        };
        let is_image = self.is_numeric() && height.min(width) > MOST_CHANNELS && channels != 2;
        is_image.then_some(Geometry { height, width, channels, are_channels_first })
    }

    fn word(&self, bytes: &[u8]) -> u64 {
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }

    /// Reads one item of a numeric array.
    pub(crate) fn number(&self, item: &[u8]) -> f64 {
        let (word, unused) = (self.word(item), 64 - 8 * self.item_size);
        match (self.kind, self.item_size) {
            (TypeChar::Float, 2) => f16::from_bits(word as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(word as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(word),
            (TypeChar::Int, _) => ((word << unused) as i64 >> unused) as f64,
            _ => word as f64,
        }
    }

    /// Spells one item as a table would.
    pub(crate) fn text(&self, item: &[u8]) -> String {
        let text = match (self.kind, self.item_size) {
            (TypeChar::UnicodeStr, _) => {
                item.chunks(4).filter_map(|code| char::from_u32(self.word(code) as u32)).collect()
            }
            (TypeChar::ByteStr, _) => String::from_utf8_lossy(item).into(),
            // A float would round a long identifier.
            (TypeChar::Int, 8) => (self.word(item) as i64).to_string(),
            (TypeChar::Uint, _) => self.word(item).to_string(),
            (TypeChar::Float, 4) => (self.number(item) as f32).to_string(),
            _ => self.number(item).to_string(),
        };
        text.trim_end_matches('\0').into()
    }
}

/// An array whose rows can be read in any order.
struct Rows {
    array: Array,
    /// The archive or, for a compressed array, a temporary file with what was inflated so far.
    file: File,
    start: u64,
    /// The items that are still to be inflated.
    rest: Option<Box<dyn Read + Send>>,
}

impl Rows {
    fn open(archive: &Path, start: u64, is_deflated: bool) -> io::Result<Self> {
        let (array, items) =
            Array::open(archive, start, is_deflated)?.ok_or(io::ErrorKind::InvalidData)?;
        Ok(match is_deflated {
            true => {
                Self { array, file: tempfile::tempfile()?, start: 0, rest: Some(Box::new(items)) }
            }
            false => Self {
                start: start + array.offset,
                array,
                file: opened::open(archive)?,
                rest: None,
            },
        })
    }

    fn values(&mut self, row: u32) -> io::Result<(Geometry, Vec<f64>)> {
        let geometry = self.array.geometry().ok_or(io::ErrorKind::InvalidData)?;
        let size = self.array.size() / self.array.shape[0].max(1) as u64;
        if size > LARGEST_IMAGE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let start = self.start + u64::from(row) * size;
        if let Some(rest) = &mut self.rest {
            let inflated = self.file.seek(SeekFrom::End(0))?;
            io::copy(&mut rest.take((start + size).saturating_sub(inflated)), &mut self.file)?;
        }
        let mut bytes = vec![0; size as usize];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut bytes)?;
        Ok((
            geometry,
            bytes.chunks(self.array.item_size).map(|item| self.array.number(item)).collect(),
        ))
    }
}

/// An archive as it was when it was opened, and where one of its arrays starts.
type Version = (PathBuf, SystemTime, u64);

/// All threads share these, so that an array is inflated only once.
static OPEN: Mutex<VecDeque<(Version, Rows)>> = Mutex::new(VecDeque::new());

/// Returns one row of an array as a PNG file. The two values of `range` become black and white.
pub(super) fn image(
    archive: &Path,
    start: u64,
    is_deflated: bool,
    row: u32,
    range: [i32; 2],
) -> io::Result<Vec<u8>> {
    let version = (archive.into(), archive.metadata()?.modified()?, start);
    let (geometry, values) = {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let place = open.iter().position(|(known, _)| *known == version);
        let known = place.and_then(|place| open.remove(place));
        let mut rows =
            known.map_or_else(|| Rows::open(archive, start, is_deflated), |(_, rows)| Ok(rows))?;
        // After a failure, what was inflated may have a gap, so the array is opened anew.
        let row = rows.values(row)?;
        open.push_front((version, rows));
        open.truncate(MOST_KEPT_OPEN);
        row
    };
    let Geometry { height, width, channels, are_channels_first } = geometry;
    let [black, white] = range.map(f64::from);
    let level = |sample: usize| {
        let place = if are_channels_first {
            sample % channels * height * width + sample / channels
        } else {
            sample
        };
        (255.0 * (values[place] - black) / (white - black) + 0.5) as u8
    };
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_compression(png::Compression::Fastest);
    encoder.set_color(match channels {
        1 => png::ColorType::Grayscale,
        3 => png::ColorType::Rgb,
        _ => png::ColorType::Rgba,
    });
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&(0..values.len()).map(level).collect::<Vec<_>>())?;
    writer.finish()?;
    Ok(file)
}
