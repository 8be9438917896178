//! Decodes one compressed frame of a DICOM file. Each decoder first checks that the frame's bytes
//! could hold the size that is claimed.

use std::io;

use hayro_jpeg2000::{DecodeSettings, DecoderContext, Image};
use jpeg_decoder::{ColorTransform, Decoder};

use super::samples::{Colours, Layout, Samples};
use super::syntax::{corrupt, unsupported_compression};

const JPEG_START: &[u8] = b"\xff\xd8\xff";
const JP2_START: &[u8] = b"\0\0\0\x0cjP  ";
const CODESTREAM_START: &[u8] = b"\xff\x4f\xff\x51";
/// A blank JPEG 2000 picture of any size fits into a few bytes. Up to this size it is believed.
const LARGEST_BLANK: usize = 1 << 25;
/// Lossy JPEG spends at least a bit on each block of 64 pixels.
const MOST_PIXELS_PER_BYTE: usize = 8 * 64;

/// Returns the bytes of a frame, which may be spread over several fragments.
pub(super) fn frame(fragments: &[Vec<u8>], frames: usize, index: usize) -> Option<Vec<u8>> {
    if fragments.len() == frames {
        return fragments.get(index).cloned();
    }
    let begins_frame = |fragment: &Vec<u8>| {
        [JPEG_START, JP2_START, CODESTREAM_START].iter().any(|start| fragment.starts_with(start))
    };
    fragments.chunk_by(|_, next| frames == 1 || !begins_frame(next)).nth(index).map(<[_]>::concat)
}

fn wrong_size() -> io::Error {
    corrupt("its compressed pixels do not have the size that its tags claim")
}

/// Each segment holds one byte of one channel of all pixels, the most significant byte first.
pub(super) fn run_lengths(bytes: &[u8], layout: &Layout) -> io::Result<Samples> {
    let header = bytes.get(..64).ok_or_else(wrong_size)?.as_chunks::<4>().0;
    let header: Vec<usize> = header.iter().map(|&word| u32::from_le_bytes(word) as usize).collect();
    let width = layout.bits_allocated / 8;
    if width == 0 {
        return Err(unsupported_compression("run lengths of single bits"));
    }
    let starts =
        header[1..].get(..header[0]).filter(|starts| starts.len() == width * layout.channels);
    let starts = starts.ok_or_else(wrong_size)?;
    let ends = starts[1..].iter().copied().chain([bytes.len()]);
    let segment = |(&start, end)| unpack_runs(bytes.get(start..end)?, layout.pixels());
    let segments: Option<Vec<Vec<u8>>> = starts.iter().zip(ends).map(segment).collect();
    let segments = segments.ok_or_else(wrong_size)?;
    let words = (0..layout.pixels()).flat_map(|pixel| {
        let word = move |channel: &[Vec<u8>]| {
            channel.iter().fold(0, |word, segment| word << 8 | u64::from(segment[pixel]))
        };
        segments.chunks(width).map(word)
    });
    Ok(layout.numbers(words, layout.bits_stored, layout.colours))
}

/// Undoes PackBits, until there are `length` bytes.
fn unpack_runs(mut packed: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let (&code, rest) = packed.split_first()?;
        let taken = match usize::from(code) {
            literal @ ..128 => {
                let literals = &rest[..rest.len().min(literal + 1)];
                bytes.extend_from_slice(literals);
                literals.len()
            }
            128 => 0,
            run => {
                bytes.resize(bytes.len() + 257 - run, *rest.first()?);
                1
            }
        };
        packed = &rest[taken..];
    }
    Some(bytes)
}

/// What the markers before a JPEG's first scan say.
#[derive(Default)]
struct Markers {
    size: [usize; 2],
    precision: u8,
    is_lossless: bool,
    /// Its components are named R, G and B.
    says_rgb: bool,
    /// It is a JFIF file, or has Adobe's marker for that transform.
    says_ybr: bool,
    has_restarts: bool,
    has_point_transform: bool,
}

impl Markers {
    fn of(jpeg: &[u8]) -> Option<Self> {
        let (mut markers, mut rest) = (Self::default(), jpeg.strip_prefix(&JPEG_START[..2])?);
        loop {
            // Any number of 0xff may stand before a marker.
            rest = &rest[rest.iter().position(|&byte| byte != 0xff)?..];
            let &[marker, high, low] = rest.first_chunk()?;
            let end = 1 + usize::from(u16::from_be_bytes([high, low]));
            let body = rest.get(3..end)?;
            match (marker, body) {
                (0xc0..=0xc3, &[precision, a, b, c, d, _, ref components @ ..]) => {
                    let names: Vec<u8> = components.iter().step_by(3).copied().collect();
                    markers.size = [[c, d], [a, b]].map(|side| u16::from_be_bytes(side).into());
                    markers.says_rgb = names.eq_ignore_ascii_case(b"RGB");
                    (markers.precision, markers.is_lossless) = (precision, marker == 0xc3);
                }
                (0xe0, _) => markers.says_ybr |= body.starts_with(b"JFIF"),
                (0xee, [.., 1]) => markers.says_ybr |= body.starts_with(b"Adobe"),
                (0xdd, _) => markers.has_restarts = body != [0, 0],
                (0xda, [.., shift]) => {
                    return Some(Self { has_point_transform: shift & 15 != 0, ..markers });
                }
                _ => {}
            }
            rest = &rest[end..];
        }
    }
}

/// The tags name the colours, unless the JPEG's own markers contradict them.
pub(super) fn jpeg(bytes: &[u8], layout: &Layout) -> io::Result<Samples> {
    let damaged = || corrupt("its JPEG data is damaged or cut off");
    let markers = Markers::of(bytes).ok_or_else(damaged)?;
    let unsupported = match markers {
        Markers { precision: 0, .. } => Some("arithmetic or hierarchical JPEG"),
        Markers { is_lossless: false, precision: 9.., .. } => Some("lossy JPEG of 12 bits"),
        // The library gives wrong pixels for these two.
        Markers { is_lossless: true, has_restarts: true, .. } => {
            Some("lossless JPEG with restart markers")
        }
        Markers { is_lossless: true, has_point_transform: true, .. } => {
            Some("lossless JPEG with a point transform")
        }
        _ => None,
    };
    if let Some(kind) = unsupported {
        return Err(unsupported_compression(kind));
    }
    let most_pixels = bytes.len() * if markers.is_lossless { 8 } else { MOST_PIXELS_PER_BYTE };
    if markers.size != [layout.width, layout.height] || layout.pixels() > most_pixels {
        return Err(wrong_size());
    }
    let mut decoder = Decoder::new(bytes);
    if layout.channels == 3 {
        // This leaves the components as they are stored.
        decoder.set_color_transform(ColorTransform::RGB);
    }
    let decoded = decoder.decode().map_err(|_| damaged())?;
    let colours = match layout.colours {
        Colours::Ybr | Colours::PartialYbr | Colours::Rgb if markers.says_rgb => Colours::Rgb,
        Colours::Rgb if markers.says_ybr && !markers.is_lossless => Colours::Ybr,
        stated => stated,
    };
    let bits = layout.bits_stored.min(markers.precision.into());
    Ok(match markers.precision {
        8 => layout.numbers(decoded.into_iter().map(u64::from), bits, colours),
        _ => {
            let pairs = decoded.as_chunks().0.iter();
            layout.numbers(pairs.map(|&pair| u16::from_ne_bytes(pair).into()), bits, colours)
        }
    })
}

/// The codestream gives the number of bits, and the tags say whether those have a sign.
pub(super) fn jpeg_2000(bytes: &[u8], layout: &Layout) -> io::Result<Samples> {
    /// Where a codestream has the depth and sign of its first component.
    const DEPTH_PLACE: usize = 42;
    /// The decoder computes in floats, which hold no longer integers.
    const MOST_BITS: u32 = 24;
    let damaged = || corrupt("its JPEG 2000 data is damaged or cut off");
    // A container is not allowed here, and would have the colours converted twice.
    let start = bytes.windows(4).position(|four| four == CODESTREAM_START).ok_or_else(damaged)?;
    let (codestream, settings) =
        (&bytes[start..], DecodeSettings { strict: true, ..DecodeSettings::default() });
    let image = Image::new(codestream, &settings).map_err(|_| damaged())?;
    let size = [image.width(), image.height()].map(|side| side as usize);
    if size != [layout.width, layout.height]
        || usize::from(image.color_space().num_channels()) != layout.channels
        || layout.pixels() > LARGEST_BLANK.max(bytes.len() * MOST_PIXELS_PER_BYTE)
    {
        return Err(wrong_size());
    }
    let bits = u32::from(image.original_bit_depth());
    if bits > MOST_BITS {
        return Err(unsupported_compression(&format!("JPEG 2000 of {bits} bits")));
    }
    // The decoder raises signed samples by half their range, as if they had no sign.
    let sign_bit = u64::from(codestream[DEPTH_PLACE] >> 7) << (bits - 1);
    let mut context = DecoderContext::default();
    let decoded = image.decode(&mut context).map_err(|_| damaged())?;
    let words = (0..layout.pixels()).flat_map(|pixel| {
        let levels = decoded.components().iter().map(move |plane| plane.samples()[pixel]);
        levels.map(|level| (level.round_ties_even() as u64).min((1 << bits) - 1) ^ sign_bit)
    });
    Ok(layout.numbers(words, bits, layout.colours))
}
