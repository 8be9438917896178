//! JPEG 2000, in its container or as a bare codestream.

use hayro_jpeg2000::{DecodeSettings, DecoderContext, Image};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, RgbImage};

use super::{DecodeError, accept_size, corrupt, name, other};
use crate::{Format, Header};

const SIGNATURES: [&[u8]; 2] = [b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"];
/// This marker ends a codestream, and cannot occur in its coded data.
const END: [u8; 2] = [0xff, 0xd9];

pub(super) fn is_one(bytes: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| bytes.starts_with(signature))
}

pub(super) fn decode(
    bytes: &[u8],
    header: &mut Header,
) -> Result<(RgbImage, Orientation), DecodeError> {
    let explain = |error| match bytes.windows(2).rev().any(|pair| pair == END) {
        true => corrupt(Format::Jpeg2000, error),
        false => DecodeError::Truncated(name(Format::Jpeg2000)),
    };
    // Lenient decoding would give a file that is cut off as a blurred picture.
    let settings = DecodeSettings { strict: true, ..DecodeSettings::default() };
    let image = Image::new(bytes, &settings).map_err(explain)?;
    let (width, height, colours) =
        (image.width(), image.height(), image.color_space().num_channels());
    accept_size(header, width, height)?;
    let mut context = DecoderContext::default();
    let decoded = image.decode(&mut context).map_err(explain)?;
    let planes = decoded.components();
    let gains: Vec<f32> =
        planes.iter().map(|plane| 65_535.0 / ((1_u64 << plane.bit_depth()) - 1) as f32).collect();
    let pixel = |place: usize| {
        let planes = planes.iter().zip(&gains);
        planes.map(move |(plane, gain)| (plane.samples()[place].round() * gain).round() as u16)
    };
    let levels: Vec<u16> = (0..width as usize * height as usize).flat_map(pixel).collect();
    let deep = match (colours, planes.len()) {
        (1, 1) => ImageBuffer::from_raw(width, height, levels).map(DynamicImage::ImageLuma16),
        (1, 2) => ImageBuffer::from_raw(width, height, levels).map(DynamicImage::ImageLumaA16),
        (3, 3) => ImageBuffer::from_raw(width, height, levels).map(DynamicImage::ImageRgb16),
        (3, 4) => ImageBuffer::from_raw(width, height, levels).map(DynamicImage::ImageRgba16),
        _ => None,
    };
    let unsupported = || DecodeError::Unsupported(format!("JPEG2000 with {colours} colours"));
    let picture = match (deep.ok_or_else(unsupported)?, planes[0].bit_depth()) {
        // Only levels of over 8 bits may be stretched.
        (grey @ DynamicImage::ImageLuma16(_), ..=8) => grey.into_luma8().into(),
        (colour @ DynamicImage::ImageRgb16(_), ..=8) => colour.into_rgb8().into(),
        (deep, _) => deep,
    };
    Ok((other::flatten(picture, header), Orientation::NoTransforms))
}
