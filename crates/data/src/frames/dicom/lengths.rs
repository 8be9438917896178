//! Checks that a DICOM file holds what it declares, as the library reserves each length unseen.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use super::syntax::{BIG_ENDIAN, DEFLATED, IMPLICIT};
use crate::LARGEST_IMAGE;

const PREAMBLE: usize = 128;
/// The preamble, `DICM`, and the element that gives the length of the other meta elements.
const OPENING: usize = PREAMBLE + 16;
const UNDEFINED: u32 = u32::MAX;
const PIXEL_GROUP: u16 = 0x7fe0;
const ITEM_GROUP: u16 = 0xfffe;
const TRANSFER_SYNTAX: [u16; 2] = [2, 0x10];
const PIXEL_DATA: [u16; 2] = [PIXEL_GROUP, 0x10];
const ITEM: [u16; 2] = [ITEM_GROUP, 0xe000];
const END_OF_SEQUENCE: [u16; 2] = [ITEM_GROUP, 0xe0dd];
/// The value representations whose length has two bytes.
#[rustfmt::skip]
const SHORT: [&[u8; 2]; 21] = [
    b"AE", b"AS", b"AT", b"CS", b"DA", b"DS", b"DT", b"FD", b"FL", b"IS", b"LO",
    b"LT", b"PN", b"SH", b"SL", b"SS", b"ST", b"TM", b"UI", b"UL", b"US",
];

pub(in crate::frames) fn is_dicom(bytes: &[u8]) -> bool {
    bytes.get(PREAMBLE..PREAMBLE + 4) == Some(b"DICM")
}

/// What a file really holds.
#[derive(Default)]
pub(super) struct Held {
    /// The length of its uncompressed pixels.
    pub bytes: u64,
    /// The pieces of its compressed pixels. A frame has at least one.
    pub fragments: u64,
    /// The contents of each sequence whose type is unknown and whose length is undefined.
    pub unknown_sequences: Vec<Range<u64>>,
}

/// Fails if an element reaches beyond the end of the file. Rewinds the source.
pub(super) fn measure(source: &mut (impl Read + Seek)) -> io::Result<Held> {
    let mut opening = [0; OPENING];
    let held = source.read_exact(&mut opening).and_then(|()| match opening {
        [.., a, b, c, d] if is_dicom(&opening) => {
            walk(source, OPENING as u64, u32::from_le_bytes([a, b, c, d]))
        }
        _ => Err(io::ErrorKind::InvalidData.into()),
    });
    source.rewind()?;
    held.map_err(|_| io::Error::other("truncated or corrupt DICOM"))
}

/// Steps through the elements as the library will.
fn walk(source: &mut (impl Read + Seek), start: u64, meta_length: u32) -> io::Result<Held> {
    let mut syntax = String::new();
    let size = source.seek(SeekFrom::End(0))?;
    let mut place = source.seek(SeekFrom::Start(start))?;
    let (mut reader, mut held) = (BufReader::new(source), Held::default());
    let (mut tag, mut rest) = ([0; 4], [0; 4]);
    // Within compressed pixels, this counts the items. The first is a table of offsets.
    let mut pixel_items: Option<u64> = None;
    // Each open sequence of undefined length has an entry, with its start if its type is unknown.
    let mut sequences: Vec<Option<u64>> = Vec::new();
    let mut open_unknown = 0;
    while reader.read_exact(&mut tag).and_then(|()| reader.read_exact(&mut rest)).is_ok() {
        let is_meta = place < start + u64::from(meta_length);
        if syntax == DEFLATED && !is_meta {
            reader.seek_relative(-8)?;
            let mut inflated = Vec::new();
            flate2::read::DeflateDecoder::new(reader)
                .take(LARGEST_IMAGE)
                .read_to_end(&mut inflated)?;
            let held = walk(&mut Cursor::new(inflated), 0, 0)?;
            return Ok(Held { unknown_sequences: Vec::new(), ..held });
        }
        let is_big = syntax == BIG_ENDIAN && !is_meta;
        let short = if is_big { u16::from_be_bytes } else { u16::from_le_bytes };
        let long = if is_big { u32::from_be_bytes } else { u32::from_le_bytes };
        let tag @ [group, _] = [short([tag[0], tag[1]]), short([tag[2], tag[3]])];
        let kind = [rest[0], rest[1]];
        // The elements of an unknown sequence should be implicit, but some writers leave them as they were.
        let is_implicit =
            || syntax == IMPLICIT || open_unknown > 0 && !kind.iter().all(u8::is_ascii_uppercase);
        let is_explicit = group != ITEM_GROUP && (is_meta || !is_implicit());
        let is_long = is_explicit && !SHORT.contains(&&kind);
        if is_long {
            reader.read_exact(&mut rest)?;
        }
        place += if is_long { 12 } else { 8 };
        let length =
            if is_explicit && !is_long { short([rest[2], rest[3]]).into() } else { long(rest) };
        pixel_items = match pixel_items {
            Some(items) if tag == ITEM => Some(items + u64::from(length > 0 || items == 0)),
            _ => (tag == PIXEL_DATA && length == UNDEFINED).then_some(0),
        };
        held.fragments = held.fragments.max(pixel_items.unwrap_or(0).saturating_sub(1));
        if tag == END_OF_SEQUENCE
            && let Some(start) = sequences.pop().flatten()
        {
            held.unknown_sequences.push(start..place);
            open_unknown -= 1;
        }
        if length == UNDEFINED && !is_meta {
            let is_unknown = is_long && kind == *b"UN" && tag != PIXEL_DATA;
            sequences.extend((tag != ITEM).then_some(is_unknown.then_some(place)));
            open_unknown += usize::from(is_unknown);
            continue;
        }
        if place + u64::from(length) > size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let holds_elements = match group {
            _ if is_meta => false,
            ITEM_GROUP => pixel_items.is_none(),
            _ if is_explicit => kind == *b"SQ",
            PIXEL_GROUP => false,
            // The library does not look into the elements of private groups, whose numbers are odd.
            _ => group % 2 == 0 && length >= 8 && begins_with_item(&mut reader)?,
        };
        if holds_elements {
            continue;
        }
        if group == PIXEL_GROUP {
            held.bytes = held.bytes.max(length.into());
        }
        if is_meta && tag == TRANSFER_SYNTAX {
            let mut value = String::new();
            reader.by_ref().take(length.into()).read_to_string(&mut value)?;
            syntax = value.trim_end_matches(['\0', ' ']).into();
        } else {
            reader.seek_relative(length.into())?;
        }
        place += u64::from(length);
    }
    Ok(held)
}

fn begins_with_item(reader: &mut BufReader<impl Read + Seek>) -> io::Result<bool> {
    let mut tag = [0; 4];
    reader.read_exact(&mut tag)?;
    reader.seek_relative(-4)?;
    Ok(tag == ITEM.map(u16::to_le_bytes).as_flattened())
}
