//! The TIFFs that `image` refuses: palettes, YCbCr, grey with alpha, grey floats or wide integers,
//! and those with several bands.

use std::io::Cursor;

use image::{DynamicImage, GrayAlphaImage, GrayImage, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use crate::Header;

/// `None` for any other kind, and above the `tiff` crate's own limit of 256 MiB.
pub(super) fn decode(bytes: &[u8], header: &mut Header) -> Option<DynamicImage> {
    let mut decoder = Decoder::new(Cursor::new(bytes)).ok()?;
    let (width, height) = decoder.dimensions().ok()?;
    let Ok(kind) = decoder.colortype() else {
        return through_palette(bytes, &decoder.get_tag_u16_vec(Tag::ColorMap).ok()?);
    };
    if let ColorType::Multiband { num_samples: bands @ 3.., .. } = kind {
        header.bands = Some(bands.min(255) as u8);
        return first_bands(&mut decoder, bands.into());
    }
    let grey = |values: Vec<f32>| {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (low, high) = (finite().fold(0.0, f32::min), finite().fold(1.0, f32::max));
        let levels =
            values.iter().map(|value| (255.0 * (value - low) / (high - low)).round() as u8);
        GrayImage::from_raw(width, height, levels.collect()).map(DynamicImage::from)
    };
    match (kind, decoder.read_image().ok()?) {
        (ColorType::Gray(_), DecodingResult::F32(values)) => grey(values),
        (ColorType::Gray(_), DecodingResult::F64(values)) => {
            grey(values.iter().map(|&v| v as f32).collect())
        }
        (ColorType::Gray(_), DecodingResult::I32(values)) => {
            grey(values.iter().map(|&v| v as f32).collect())
        }
        (ColorType::Gray(_), DecodingResult::I16(values)) => {
            grey(values.iter().map(|&v| v.into()).collect())
        }
        (ColorType::Multiband { num_samples: 2, .. }, DecodingResult::U8(values)) => {
            GrayAlphaImage::from_raw(width, height, values).map(DynamicImage::from)
        }
        (ColorType::YCbCr(8), DecodingResult::U8(mut values)) => {
            for pixel in values.as_chunks_mut::<3>().0 {
                let [y, blue, red] = pixel.map(f32::from);
                let (blue, red) = (blue - 128.0, red - 128.0);
                *pixel =
                    [y + 1.402 * red, y - 0.344_136 * blue - 0.714_136 * red, y + 1.772 * blue]
                        .map(|v| v.round() as u8);
            }
            RgbImage::from_raw(width, height, values).map(DynamicImage::from)
        }
        _ => None,
    }
}

/// The first three as red, green and blue. Levels of over 8 bits are scaled by the largest.
fn first_bands(decoder: &mut Decoder<Cursor<&[u8]>>, bands: usize) -> Option<DynamicImage> {
    fn floats<T: Into<f64>>(values: Vec<T>) -> Vec<f32> {
        values.into_iter().map(|value| value.into() as f32).collect()
    }
    let ((width, height), mut samples) =
        (decoder.dimensions().ok()?, DecodingResult::U8(Vec::new()));
    let is_planar = decoder.read_image_to_buffer(&mut samples).ok()?.planes > 1;
    let (is_deep, samples) = match samples {
        DecodingResult::U8(values) => (false, floats(values)),
        DecodingResult::U16(values) => (true, floats(values)),
        DecodingResult::I16(values) => (true, floats(values)),
        DecodingResult::F32(values) => (true, values),
        DecodingResult::F64(values) => (true, floats(values)),
        _ => return None,
    };
    let pixels = width as usize * height as usize;
    let sample = |place: usize| {
        let (pixel, band) = (place / 3, place % 3);
        samples.get(if is_planar { band * pixels + pixel } else { pixel * bands + band }).copied()
    };
    let levels: Vec<f32> = (0..3 * pixels).map(sample).collect::<Option<_>>()?;
    let largest =
        levels.iter().copied().filter(|level| level.is_finite()).fold(f32::MIN_POSITIVE, f32::max);
    let gain = if is_deep { 255.0 / largest } else { 1.0 };
    let bytes = levels.iter().map(|level| (level * gain).round() as u8).collect();
    RgbImage::from_raw(width, height, bytes).map(Into::into)
}

/// No decoder reads a palette's indices, so the file is relabelled as grey and they are looked up.
fn through_palette(bytes: &[u8], palette: &[u16]) -> Option<DynamicImage> {
    let (entry, value): (&[u8], usize) = match bytes.first()? {
        b'I' => (&[6, 1, 3, 0, 1, 0, 0, 0, 3, 0], 8),
        _ => (&[1, 6, 0, 3, 0, 0, 0, 1, 0, 3], 9),
    };
    let offset = bytes.get(4..8)?.try_into().ok()?;
    let directory =
        if value == 8 { u32::from_le_bytes(offset) } else { u32::from_be_bytes(offset) } as usize;
    let photometric =
        directory + bytes.get(directory..)?.windows(entry.len()).position(|at| at == entry)?;
    let mut relabelled = bytes.to_vec();
    relabelled[photometric + value] = 1;
    let levels = image::load_from_memory_with_format(&relabelled, image::ImageFormat::Tiff)
        .ok()?
        .into_luma8();
    let colours = Some(palette.len() / 3).filter(|&colours| colours > 0)?;
    let colour = |&level: &u8| {
        [0, 1, 2].map(|channel| {
            (palette[channel * colours + usize::from(level) * (colours - 1) / 255] >> 8) as u8
        })
    };
    RgbImage::from_raw(levels.width(), levels.height(), levels.iter().flat_map(colour).collect())
        .map(DynamicImage::from)
}
