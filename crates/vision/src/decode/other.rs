//! Every format but JPEG and JPEG 2000, with deep and transparent pixels brought to plain RGB.

use std::io::Cursor;

use image::buffer::ConvertBuffer;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits, RgbImage};
use multiversion::multiversion;

use super::{DecodeError, MOST_PIXELS, accept_size, corrupt, name, rare_tiff};
use crate::{Format, Header, Origin};

/// Mid-grey, on which both black and white drawings show.
const GROUND: u32 = 128;

pub(super) fn decode(
    bytes: &[u8],
    codec: ImageFormat,
    header: &mut Header,
) -> Result<(RgbImage, Orientation), DecodeError> {
    let (image, orientation) = match read(bytes, codec, header) {
        Err(refusal @ DecodeError::Unsupported(_)) if codec == ImageFormat::Tiff => {
            (rare_tiff::decode(bytes, header).ok_or(refusal)?, Orientation::NoTransforms)
        }
        Err(DecodeError::Corrupt { .. }) if is_cut_riff(bytes) => {
            return Err(DecodeError::Truncated(name(header.format)));
        }
        read => read?,
    };
    accept_size(header, image.width(), image.height())?;
    Ok((flatten(image, header), orientation))
}

/// Brings an image of any depth to 8 bits, and lays it on the `GROUND` if it is transparent.
pub(super) fn flatten(mut image: DynamicImage, header: &mut Header) -> RgbImage {
    let (width, height) = (image.width(), image.height());
    header.grey = !image.color().has_color();
    if let DynamicImage::ImageRgb32F(floats) = &mut image {
        let brightest = floats.iter().copied().filter(|v| v.is_finite()).fold(1.0, f32::max);
        floats.iter_mut().for_each(|value| *value /= brightest);
    }
    header.stretched = match &mut image {
        DynamicImage::ImageLuma16(levels) => stretch(levels),
        DynamicImage::ImageRgb16(levels) => stretch(levels),
        _ => false,
    };
    if !image.has_alpha() {
        // `into_rgb8` takes these through floats, which is slower than decoding them.
        return match image {
            DynamicImage::ImageLuma8(grey) => {
                RgbImage::from_raw(width, height, tripled(&grey)).expect("each level makes a pixel")
            }
            DynamicImage::ImageLuma16(grey) => grey.convert(),
            DynamicImage::ImageRgb16(deep) => deep.convert(),
            other => other.into_rgb8(),
        };
    }
    let mut flat = RgbImage::new(width, height);
    for (out, pixel) in flat.pixels_mut().zip(image.into_rgba8().pixels()) {
        let alpha = u32::from(pixel[3]);
        header.transparent |= alpha < 255;
        let blend = |c: usize| (u32::from(pixel[c]) * alpha + GROUND * (255 - alpha) + 127) / 255;
        out.0 = std::array::from_fn(|channel| blend(channel) as u8);
    }
    flat
}

#[multiversion(targets("x86_64+avx2"))]
fn tripled(levels: &[u8]) -> Vec<u8> {
    let mut pixels = vec![[0; 3]; levels.len()];
    for (pixel, &level) in pixels.iter_mut().zip(levels) {
        *pixel = [level; 3];
    }
    pixels.into_flattened()
}

/// Sensors and scanners store 10 to 14 bits in 16, which would come out nearly black.
fn stretch(levels: &mut [u16]) -> bool {
    let (low, high) = levels.iter().fold((u16::MAX, 0), |(l, h), &v| (l.min(v), h.max(v)));
    let is_narrow = (1..=u16::MAX / 4).contains(&(high - low));
    if is_narrow {
        let gain = f32::from(u16::MAX) / f32::from(high - low);
        levels.iter_mut().for_each(|level| *level = (f32::from(*level - low) * gain) as u16);
    }
    is_narrow
}

fn read(
    bytes: &[u8],
    codec: ImageFormat,
    header: &mut Header,
) -> Result<(DynamicImage, Orientation), DecodeError> {
    let format = header.format;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), codec);
    let mut limits = Limits::default();
    limits.max_alloc = Some(MOST_PIXELS * 8);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|error| explain(format, error))?;
    let (width, height) = decoder.dimensions();
    accept_size(header, width, height)?;
    let chunk = decoder.exif_metadata().ok().flatten();
    // Some writers keep JPEG's marker in a WebP or PNG chunk.
    let exif = chunk.as_deref().map(|chunk| chunk.strip_prefix(b"Exif\0\0").unwrap_or(chunk));
    header.origin = match format {
        // Its own directory holds the fields.
        Format::Tiff => Some(Origin::read(bytes)).filter(|origin| **origin != Origin::default()),
        _ => exif.map(Origin::read),
    };
    let orientation = exif.and_then(Orientation::from_exif_chunk).or(decoder.orientation().ok());
    let orientation = orientation.unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(|error| explain(format, error))?, orientation))
}

/// WebP's container states its length.
fn is_cut_riff(bytes: &[u8]) -> bool {
    matches!(*bytes, [b'R', b'I', b'F', b'F', a, b, c, d, ref rest @ ..] if u32::from_le_bytes([a, b, c, d]) as usize > rest.len())
}

fn explain(format: Format, error: ImageError) -> DecodeError {
    // Each codec has its own error types, and only their wording tells a cut from other damage.
    let wording = error.to_string().to_lowercase();
    let signs = ["end of file", "end-of-file", "eof", "fill whole buffer", "truncated"];
    let ended_early = signs.iter().any(|sign| wording.contains(sign));
    match error {
        _ if ended_early => DecodeError::Truncated(name(format)),
        ImageError::Unsupported(error) => {
            DecodeError::Unsupported(format!("{}: {error}", name(format)))
        }
        ImageError::Limits(_) => corrupt(format, "it declares too many pixels to hold in memory"),
        error => corrupt(format, error),
    }
}
