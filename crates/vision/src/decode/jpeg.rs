//! JPEG, reduced while it is decoded.

use image::RgbImage;
use image::metadata::Orientation;
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::DecoderOptions;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::{JpegDecoder, JpegScale};

use super::{DecodeError, accept_size, corrupt};
use crate::{Format, Header};

/// Table K.1 of the JPEG standard, which libjpeg scales by its quality setting.
#[rustfmt::skip]
const STANDARD_LUMINANCE: [u32; 64] = [
    16, 11, 10, 16, 24, 40, 51, 61,      12, 12, 14, 19, 26, 58, 60, 55,
    14, 13, 16, 24, 40, 57, 69, 56,      14, 17, 22, 29, 51, 87, 80, 62,
    18, 22, 37, 56, 68, 109, 103, 77,    24, 35, 55, 64, 81, 104, 113, 92,
    49, 64, 78, 87, 103, 121, 120, 101,  72, 92, 95, 98, 112, 100, 103, 99,
];

pub(super) fn decode(
    bytes: &[u8],
    least_side: u32,
    header: &mut Header,
) -> Result<(RgbImage, Orientation), DecodeError> {
    // Only strict decoding notices missing pixels: the lenient kind fills them with grey.
    match attempt(bytes, least_side, true, header) {
        Err(DecodeError::Corrupt { .. }) => attempt(bytes, least_side, false, header),
        // Some cameras leave out the end marker of a picture that is otherwise whole.
        Err(cut @ DecodeError::Truncated(_)) if !header.progressive => {
            attempt(&[bytes, &[0xff, 0xd9]].concat(), least_side, true, header).map_err(|_| cut)
        }
        decoded => decoded,
    }
}

fn attempt(
    bytes: &[u8],
    least_side: u32,
    strict: bool,
    header: &mut Header,
) -> Result<(RgbImage, Orientation), DecodeError> {
    let options = DecoderOptions::default()
        .set_strict_mode(strict)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    // Makes the end of the file an error for lenient decoding too.
    decoder.set_incremental_mode(!strict);
    decoder.decode_headers().map_err(explain)?;
    let info = decoder.info().ok_or_else(|| corrupt(Format::Jpeg, "it has no frame"))?;
    accept_size(header, info.width.into(), info.height.into())?;
    header.grey = info.components == 1;
    header.progressive = info.sof.is_progressive();
    header.chroma_subsampled = !header.grey && info.sample_ratio.sample() > 1;
    header.origin = info.exif_data.as_deref().map(crate::Origin::read);
    let tables = decoder.raw_output().quantization_tables();
    header.jpeg_quality = tables.and_then(|tables| Some(quality(&tables.first()?.values)));

    let reductions = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half];
    let reduction = reductions.into_iter().find_map(|scale| {
        let (width, height) = decoder.scaled_dimensions(scale)?;
        (width.min(height) >= least_side as usize).then_some((scale, width as u32, height as u32))
    });
    let (width, height) = reduction.map_or((header.width, header.height), |(_, w, h)| (w, h));
    let mut pixels = RgbImage::new(width, height);
    match reduction {
        Some((scale, ..)) => decoder.decode_scaled_into(scale, &mut pixels),
        None => decoder.decode_into(&mut pixels),
    }
    .map_err(explain)?;
    let orientation = info.exif_data.and_then(|exif| Orientation::from_exif_chunk(&exif));
    Ok((pixels, orientation.unwrap_or(Orientation::NoTransforms)))
}

fn explain(error: DecodeErrors) -> DecodeError {
    match error {
        DecodeErrors::Unsupported(scheme) => DecodeError::Unsupported(format!("JPEG: {scheme:?}")),
        error if error.is_recoverable_eof() || error.to_string().contains("Premature marker") => {
            DecodeError::Truncated("JPEG".into())
        }
        error => corrupt(Format::Jpeg, error),
    }
}

/// The libjpeg quality whose table has the same sum as this one.
fn quality(table: &[u16; 64]) -> u8 {
    let sum_at = |quality: u32| -> u32 {
        let scale = if quality < 50 { 5000 / quality } else { 200 - 2 * quality };
        STANDARD_LUMINANCE.iter().map(|step| ((step * scale + 50) / 100).clamp(1, 255)).sum()
    };
    let sum: u32 = table.iter().map(|&step| u32::from(step)).sum();
    let qualities: [u32; 100] = std::array::from_fn(|i| i as u32 + 1);
    (qualities.partition_point(|&quality| sum_at(quality) > sum) + 1).min(100) as u8
}
