//! From a file's bytes to an upright RGB picture. The content decides the format, not the name.

mod jpeg;
mod jpeg_2000;
mod other;
mod rare_tiff;

use image::metadata::Orientation;
use image::{DynamicImage, ImageFormat, RgbImage};
use serde::{Deserialize, Serialize};

use crate::{Format, Header, Picture};

/// Above the largest phone and medium-format sensors, at 200 and 150 million.
pub const MOST_PIXELS: u64 = 250_000_000;

/// The detail that descriptors and the backbone need, in pixels along each side.
pub const WORKING_SIDE: u32 = 224;

#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum DecodeError {
    #[error("empty file")]
    Empty,
    #[error("not an image: its content is in no known image format")]
    NotAnImage,
    #[error("unsupported format ({0}): convert it to JPEG or PNG")]
    Unsupported(String),
    #[error("truncated {0}")]
    Truncated(String),
    #[error("corrupt {format}: {cause}")]
    Corrupt { format: String, cause: String },
    #[error("too large: declares {0} x {1} pixels, above the limit of {limit} million", limit = MOST_PIXELS / 1_000_000)]
    TooLarge(u64, u64),
}

/// Decodes the first frame. A large JPEG comes out reduced, but no side falls below `least_side`.
pub fn decode(bytes: &[u8], least_side: u32) -> Result<(Header, Picture), DecodeError> {
    let (format, codec) = match image::guess_format(bytes) {
        _ if bytes.is_empty() => return Err(DecodeError::Empty),
        // Canon's raw files begin as TIFFs do, but their first frame is only a preview.
        _ if infer::image::is_cr2(bytes) => return Err(unsupported(bytes)),
        Ok(codec @ ImageFormat::Jpeg) => (Format::Jpeg, Some(codec)),
        Ok(codec @ ImageFormat::Png) => (Format::Png, Some(codec)),
        Ok(codec @ ImageFormat::WebP) => (Format::WebP, Some(codec)),
        Ok(codec @ ImageFormat::Tiff) => (Format::Tiff, Some(codec)),
        Ok(codec @ ImageFormat::Bmp) => (Format::Bmp, Some(codec)),
        Ok(codec @ ImageFormat::Gif) => (Format::Gif, Some(codec)),
        Ok(codec @ ImageFormat::Pnm) => (Format::Pnm, Some(codec)),
        _ if bytes.starts_with(b"II+\0") || bytes.starts_with(b"MM\0+") => {
            (Format::Tiff, Some(ImageFormat::Tiff))
        }
        _ if jpeg_2000::is_one(bytes) => (Format::Jpeg2000, None),
        _ => return Err(unsupported(bytes)),
    };
    let mut header = Header {
        format,
        width: 0,
        height: 0,
        file_bytes: bytes.len() as u64,
        jpeg_quality: None,
        chroma_subsampled: false,
        progressive: false,
        grey: false,
        transparent: false,
        stretched: false,
        bands: None,
        origin: None,
    };
    // A decoder's bug on one hostile file must not end a scan of a million.
    let decoded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| match codec {
        Some(ImageFormat::Jpeg) => jpeg::decode(bytes, least_side, &mut header),
        Some(codec) => other::decode(bytes, codec, &mut header),
        None => jpeg_2000::decode(bytes, &mut header),
    }));
    let (pixels, orientation) =
        decoded.unwrap_or_else(|_| Err(corrupt(format, "the decoder failed")))?;
    let picture = Picture::from(upright(pixels, orientation, &mut header));
    Ok((header, picture))
}

fn upright(pixels: RgbImage, orientation: Orientation, header: &mut Header) -> RgbImage {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        std::mem::swap(&mut header.width, &mut header.height);
    }
    let mut image = DynamicImage::from(pixels);
    image.apply_orientation(orientation);
    image.into_rgb8()
}

/// Records the declared size, or refuses it before any memory is spent on it.
fn accept_size(header: &mut Header, width: u32, height: u32) -> Result<(), DecodeError> {
    (header.width, header.height) = (width, height);
    match u64::from(width) * u64::from(height) {
        0 => Err(corrupt(header.format, "it has no pixels")),
        pixels if pixels > MOST_PIXELS => Err(DecodeError::TooLarge(width.into(), height.into())),
        _ => Ok(()),
    }
}

fn unsupported(bytes: &[u8]) -> DecodeError {
    let known = infer::get(bytes).filter(|kind| kind.matcher_type() != infer::MatcherType::Text);
    let extension = known.map(|kind| kind.extension());
    let extension =
        extension.or_else(|| Some(image::guess_format(bytes).ok()?.extensions_str()[0]));
    match extension {
        Some("dcm") => DecodeError::Unsupported("DICOM".into()),
        Some("heif") => DecodeError::Unsupported("HEIC".into()),
        Some(extension) => DecodeError::Unsupported(extension.to_uppercase()),
        None => DecodeError::NotAnImage,
    }
}

fn name(format: Format) -> String {
    format!("{format:?}").to_uppercase()
}

fn corrupt(format: Format, cause: impl ToString) -> DecodeError {
    DecodeError::Corrupt { format: name(format), cause: cause.to_string().trim().into() }
}
