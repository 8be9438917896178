//! Checks that a DICOM file holds what it declares, as the library reserves each length unseen.

use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};

use super::syntax::{BIG_ENDIAN, DEFLATED, IMPLICIT};
use crate::LARGEST_IMAGE;

const AFTER_MAGIC: u64 = 132;
const UNDEFINED: u32 = u32::MAX;
const META_GROUP: u16 = 2;
const PIXEL_GROUP: u16 = 0x7fe0;
const ITEM_GROUP: u16 = 0xfffe;
const TRANSFER_SYNTAX: [u16; 2] = [META_GROUP, 0x10];
const ITEM: [u16; 2] = [ITEM_GROUP, 0xe000];
/// The value representations whose length has four bytes.
const LONG: [&[u8]; 13] =
    [b"OB", b"OD", b"OF", b"OL", b"OV", b"OW", b"SQ", b"SV", b"UC", b"UN", b"UR", b"UT", b"UV"];

/// How much pixel data a file really has.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    /// The length of its uncompressed pixels.
    pub bytes: u64,
    /// The pieces of its compressed pixels. A frame has at least one.
    pub fragments: u64,
}

/// Fails if an element reaches beyond the end of the file. Rewinds the source.
pub(super) fn measure(source: &mut (impl Read + Seek)) -> io::Result<Held> {
    let held = walk(source, AFTER_MAGIC, String::new());
    source.rewind()?;
    held.map_err(|_| io::Error::other("truncated or corrupt DICOM"))
}

fn walk(source: &mut (impl Read + Seek), start: u64, mut syntax: String) -> io::Result<Held> {
    let size = source.seek(SeekFrom::End(0))?;
    let mut place = source.seek(SeekFrom::Start(start))?;
    let (mut reader, mut held) = (BufReader::new(source), Held::default());
    let (mut tag, mut rest) = ([0; 4], [0; 4]);
    // Within compressed pixels, this counts the items. The first is a table of offsets.
    let mut pixel_items: Option<u64> = None;
    while reader.read_exact(&mut tag).and_then(|()| reader.read_exact(&mut rest)).is_ok() {
        let is_meta = tag.starts_with(&META_GROUP.to_le_bytes());
        if syntax == DEFLATED && !is_meta {
            reader.seek_relative(-8)?;
            let mut inflated = Vec::new();
            flate2::read::DeflateDecoder::new(reader)
                .take(LARGEST_IMAGE)
                .read_to_end(&mut inflated)?;
            return walk(&mut Cursor::new(inflated), 0, String::new());
        }
        let is_big = syntax == BIG_ENDIAN && !is_meta;
        let short = if is_big { u16::from_be_bytes } else { u16::from_le_bytes };
        let long = if is_big { u32::from_be_bytes } else { u32::from_le_bytes };
        let tag @ [group, _] = [short([tag[0], tag[1]]), short([tag[2], tag[3]])];
        let kind = [rest[0], rest[1]];
        // Some writers put implicit elements into an explicit file.
        let is_explicit = is_meta
            || syntax != IMPLICIT && group != ITEM_GROUP && kind.iter().all(u8::is_ascii_uppercase);
        let is_long = is_explicit && LONG.contains(&&kind[..]);
        if is_long {
            reader.read_exact(&mut rest)?;
        }
        place += if is_long { 12 } else { 8 };
        let length =
            if is_explicit && !is_long { short([rest[2], rest[3]]).into() } else { long(rest) };
        pixel_items = match pixel_items {
            Some(items) if tag == ITEM => Some(items + u64::from(length > 0 || items == 0)),
            _ => (group == PIXEL_GROUP && length == UNDEFINED).then_some(0),
        };
        held.fragments = held.fragments.max(pixel_items.unwrap_or(0).saturating_sub(1));
        if length == UNDEFINED && !is_meta {
            continue;
        }
        if place + u64::from(length) > size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let holds_elements = match group {
            ITEM_GROUP => pixel_items.is_none(),
            PIXEL_GROUP => false,
            _ if is_explicit => kind == *b"SQ",
            // The library does not look into the elements of private groups, whose numbers are odd.
            _ => group % 2 == 0 && length >= 8 && begins_with_item(&mut reader)?,
        };
        if holds_elements {
            continue;
        }
        if group == PIXEL_GROUP {
            held.bytes = held.bytes.max(length.into());
        }
        if tag == TRANSFER_SYNTAX {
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
