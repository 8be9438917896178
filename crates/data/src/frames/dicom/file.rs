//! Opens a DICOM file, and reads its elements.

use std::io::{self, Cursor, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};

use dicom_dictionary_std::tags;
use dicom_object::{DefaultDicomObject, InMemDicomObject, OpenFileOptions, Tag};

use super::lengths::{Held, measure};
use super::samples::Layout;
use super::{display, syntax};
use crate::Blob;

const PREAMBLE: usize = 128;

pub(in crate::frames) fn is_dicom(bytes: &[u8]) -> bool {
    bytes.get(PREAMBLE..PREAMBLE + 4) == Some(b"DICM")
}

pub(in crate::frames) struct File {
    object: DefaultDicomObject,
    pub(super) held: Held,
}

impl File {
    pub(in crate::frames) fn parse(bytes: &[u8]) -> io::Result<Self> {
        Self::open(OpenFileOptions::new(), Cursor::new(bytes))
    }

    pub(super) fn without_pixels(blob: &Blob) -> io::Result<Self> {
        let options = OpenFileOptions::new().read_until(tags::FLOAT_PIXEL_DATA);
        match blob.slot {
            Some(_) => Self::open(options, Cursor::new(blob.read()?)),
            None => Self::open(options, opened::open(&blob.file)?),
        }
    }

    fn open(options: OpenFileOptions, mut source: impl Read + Seek) -> io::Result<Self> {
        let held = measure(&mut source)?;
        // The library's messages may quote a tag's value, and it panics on some damaged files.
        match catch_unwind(AssertUnwindSafe(|| options.from_reader(source).ok())) {
            Ok(Some(object)) => Ok(Self { object, held }),
            _ => Err(io::Error::other("truncated or corrupt DICOM")),
        }
    }

    pub(super) fn syntax(&self) -> &str {
        self.object.meta().transfer_syntax()
    }

    pub(super) fn elements(&self) -> Elements<'_> {
        Elements(&self.object)
    }

    /// Returns a frame as a viewer shows it, in a PNM file of 8 bits.
    pub(in crate::frames) fn frame(&self, index: u32) -> io::Result<Vec<u8>> {
        let layout = Layout::of(self)?;
        let decoded = catch_unwind(AssertUnwindSafe(|| layout.samples(self, index)));
        let samples = decoded.unwrap_or_else(|_| Err(syntax::corrupt("the decoder failed")))?;
        let levels = display::levels(self.elements(), index, samples)?;
        let kind = if levels.len() == layout.pixels() { "P5" } else { "P6" };
        let header = format!("{kind}\n{} {}\n255\n", layout.width, layout.height);
        Ok([header.as_bytes(), &levels].concat())
    }
}

/// The elements of a file, or of one item of a sequence.
#[derive(Clone, Copy)]
pub(super) struct Elements<'a>(pub &'a InMemDicomObject);

impl Elements<'_> {
    /// Returns an empty text for an element that is absent.
    pub(super) fn text(self, tag: Tag) -> String {
        let value = self.0.get(tag).and_then(|element| element.to_str().ok());
        value.unwrap_or_default().trim_matches([' ', '\0']).into()
    }

    /// Returns the first of an element's values.
    pub(super) fn number(self, tag: Tag) -> Option<f64> {
        let number: f64 = self.text(tag).split('\\').next()?.trim().parse().ok()?;
        number.is_finite().then_some(number)
    }

    pub(super) fn item(self, sequence: Tag, index: usize) -> Option<Self> {
        self.0.get(sequence)?.items()?.get(index).map(Self)
    }
}
