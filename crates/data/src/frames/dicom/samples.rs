//! The numbers that a DICOM file stores for each pixel, before any lookup table.

use std::io;

use dicom_dictionary_std::tags;
use dicom_object::Tag;
use words::count;

use super::compressed;
use super::file::File;
use super::syntax::{BIG_ENDIAN, Codec, corrupt, unsupported_pixels};

const MOST_PIXELS: usize = 250_000_000;
const MOST_FRAMES: usize = 100_000;
const PIXEL_DATA: [Tag; 3] =
    [tags::PIXEL_DATA, tags::FLOAT_PIXEL_DATA, tags::DOUBLE_FLOAT_PIXEL_DATA];

/// What the samples of a pixel stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Colours {
    Grey,
    Palette,
    Rgb,
    /// Luminance and two colour differences, over the whole range of levels.
    Ybr,
    /// YBR in the narrower range of television.
    PartialYbr,
}

/// One frame, with the samples of each pixel side by side.
pub(super) struct Samples {
    pub values: Vec<f64>,
    pub colours: Colours,
    pub bits: u32,
    pub is_signed: bool,
}

/// How a file arranges its samples.
pub(super) struct Layout {
    pub width: usize,
    pub height: usize,
    pub frames: usize,
    pub channels: usize,
    pub bits_allocated: usize,
    pub bits_stored: u32,
    pub colours: Colours,
    is_signed: bool,
    is_planar: bool,
    /// Two neighbouring pixels share their colour differences.
    is_subsampled: bool,
    codec: Codec,
}

impl Layout {
    /// Needs no pixels, and fails unless the file holds all the frames that it claims.
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let number = |tag| file.elements().number(tag).map(|number| number as usize);
        let [width, height] = [tags::COLUMNS, tags::ROWS].map(|tag| number(tag).unwrap_or(0));
        match width.saturating_mul(height) {
            0 => {
                return Err(io::Error::other(
                    "DICOM without an image, such as a report or an index",
                ));
            }
            1..=MOST_PIXELS => {}
            _ => return Err(io::Error::other("too large: above the limit of 250 million pixels")),
        }
        let codec = Codec::of(file.syntax())?;
        let channels = number(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
        let interpretation = file.elements().text(tags::PHOTOMETRIC_INTERPRETATION).to_uppercase();
        let colours = match (&*interpretation, channels) {
            ("MONOCHROME1" | "MONOCHROME2", 1) => Colours::Grey,
            ("PALETTE COLOR", 1) => Colours::Palette,
            // The last two are transforms of JPEG 2000, which its decoder undoes.
            ("RGB" | "YBR_ICT" | "YBR_RCT", 3) => Colours::Rgb,
            ("YBR_FULL" | "YBR_FULL_422", 3) => Colours::Ybr,
            ("YBR_PARTIAL_422", 3) => Colours::PartialYbr,
            _ => {
                let (name, samples) =
                    (words::printable(&interpretation), count(channels, "sample"));
                return Err(unsupported_pixels(&format!("`{name:.16}` with {samples} a pixel")));
            }
        };
        let bits_allocated = number(tags::BITS_ALLOCATED).unwrap_or(0);
        if ![1, 8, 16, 32, 64].contains(&bits_allocated) {
            return Err(unsupported_pixels(&format!("{bits_allocated} bits allocated")));
        }
        let bits_stored =
            number(tags::BITS_STORED).filter(|bits| (1..bits_allocated).contains(bits));
        let frames = number(tags::NUMBER_OF_FRAMES).unwrap_or(1).max(1);
        let frames_of =
            |channels| 8 * file.held.bytes as usize / (width * height * channels * bits_allocated);
        // Some tools decompress a JPEG and leave the name of its colours as it was.
        let is_subsampled = interpretation.ends_with("_422") && frames_of(channels) < frames;
        let held = match codec {
            Codec::Uncompressed => frames_of(if is_subsampled { 2 } else { channels }),
            _ => file.held.fragments as usize,
        };
        if held < frames {
            let claimed = count(frames, "frame");
            return Err(io::Error::other(format!(
                "truncated DICOM: it claims {claimed} and holds {held}"
            )));
        }
        if frames > MOST_FRAMES {
            return Err(io::Error::other("above the limit of 100,000 frames in a DICOM file"));
        }
        Ok(Self {
            width,
            height,
            frames,
            channels,
            bits_allocated,
            bits_stored: bits_stored.unwrap_or(bits_allocated) as u32,
            colours,
            is_signed: number(tags::PIXEL_REPRESENTATION) == Some(1),
            is_planar: number(tags::PLANAR_CONFIGURATION) == Some(1),
            is_subsampled,
            codec,
        })
    }

    pub(super) fn pixels(&self) -> usize {
        self.width * self.height
    }

    pub(super) fn samples(&self, file: &File, index: u32) -> io::Result<Samples> {
        let index = index as usize;
        if index >= self.frames {
            return Err(io::Error::other(format!(
                "the file has only {}",
                count(self.frames, "frame")
            )));
        }
        let element = PIXEL_DATA.iter().find_map(|&tag| Some((tag, file.elements().0.get(tag)?)));
        let (tag, element) = element.ok_or_else(|| corrupt("it has no pixels"))?;
        let lacking = || corrupt("its pixels do not fit its transfer syntax and its size");
        if self.codec == Codec::Uncompressed {
            let bytes = element.to_bytes().map_err(|_| lacking())?;
            let is_big = file.syntax() == BIG_ENDIAN && tag == tags::PIXEL_DATA;
            let swapped = is_big.then(|| if element.vr().to_string() == "OW" { 2 } else { 1 });
            let words = self.uncompressed(&bytes, index, swapped).ok_or_else(lacking)?;
            let (bits, colours) = (self.bits_stored, self.colours);
            let values = match (tag, self.bits_allocated) {
                (tags::PIXEL_DATA, _) => return Ok(self.numbers(words, bits, colours)),
                (_, 32) => words.map(|word| f32::from_bits(word as u32).into()).collect(),
                _ => words.map(f64::from_bits).collect(),
            };
            return Ok(Samples { values, colours, bits, is_signed: true });
        }
        let fragments = element.fragments().ok_or_else(lacking)?;
        let frame = compressed::frame(fragments, self.frames, index).ok_or_else(lacking)?;
        let samples = match self.codec {
            Codec::Jpeg => compressed::jpeg(&frame, self),
            Codec::Jpeg2000 => compressed::jpeg_2000(&frame, self),
            _ => compressed::run_lengths(&frame, self),
        }?;
        (samples.values.len() == self.pixels() * self.channels)
            .then_some(samples)
            .ok_or_else(lacking)
    }

    /// Takes the low `bits` of each word as a sample. Those above may hold an overlay.
    pub(super) fn numbers(
        &self,
        words: impl Iterator<Item = u64>,
        bits: u32,
        colours: Colours,
    ) -> Samples {
        let (unused, is_signed) = (64 - bits, self.is_signed);
        let number = |word: u64| match is_signed {
            true => ((word << unused) as i64 >> unused) as f64,
            false => (word << unused >> unused) as f64,
        };
        Samples { values: words.map(number).collect(), colours, bits, is_signed }
    }

    /// Returns the words of one frame, pixel by pixel. Of a big-endian file, the library has put
    /// only each group of `swapped` bytes into little-endian order.
    fn uncompressed(
        &self,
        bytes: &[u8],
        index: usize,
        swapped: Option<usize>,
    ) -> Option<impl Iterator<Item = u64>> {
        let (pixels, width) = (self.pixels(), self.bits_allocated / 8);
        let stored = pixels * if self.is_subsampled { 2 } else { self.channels };
        let is_whole = (index + 1) * stored * self.bits_allocated <= 8 * bytes.len();
        (is_whole && !(self.is_subsampled && pixels % 2 == 1)).then_some(())?;
        let place = move |sample: usize| match (sample / 3, sample % 3) {
            _ if self.channels == 1 => sample,
            (pixel, 0) if self.is_subsampled => pixel / 2 * 4 + pixel % 2,
            (pixel, channel) if self.is_subsampled => pixel / 2 * 4 + 1 + channel,
            (pixel, channel) if self.is_planar => channel * pixels + pixel,
            _ => sample,
        };
        let flip = swapped.map_or(0, |group| width.saturating_sub(group));
        let word = move |place: usize| match width {
            0 => u64::from(bytes[place / 8] >> (place % 8) & 1),
            _ => (0..width)
                .map(|byte| u64::from(bytes[place * width + (byte ^ flip)]) << (8 * byte))
                .sum(),
        };
        Some((0..pixels * self.channels).map(move |sample| word(index * stored + place(sample))))
    }
}
