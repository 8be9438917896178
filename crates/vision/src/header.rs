//! What a file says about itself, apart from what it shows.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Format {
    Jpeg,
    Png,
    WebP,
    Tiff,
    Bmp,
    Gif,
    Pnm,
    Jpeg2000,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: Format,
    /// Upright, after any EXIF turn.
    pub width: u32,
    pub height: u32,
    pub file_bytes: u64,
    /// The libjpeg setting, 1 to 100, nearest to a JPEG's luminance table.
    pub jpeg_quality: Option<u8>,
    pub chroma_subsampled: bool,
    pub progressive: bool,
    pub grey: bool,
    /// Some pixel is not opaque.
    pub transparent: bool,
    /// Its 16-bit levels were too dim for 8 bits, and were stretched.
    pub stretched: bool,
    /// How many bands a TIFF has, of which the first three were read.
    pub bands: Option<u8>,
    /// If it has EXIF.
    pub origin: Option<Box<crate::Origin>>,
}

impl Header {
    pub fn pixels(&self) -> f64 {
        f64::from(self.width) * f64::from(self.height)
    }

    /// Width over height.
    pub fn aspect(&self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }

    pub fn bytes_per_pixel(&self) -> f64 {
        self.file_bytes as f64 / self.pixels()
    }

    /// The header as a probe's input, on scales alike enough for plain distances.
    ///
    /// The file's length is left out, because it depends on what the picture shows.
    pub fn features(&self) -> Vec<f32> {
        let sizes = [
            f64::from(self.width).ln(),
            f64::from(self.height).ln(),
            self.aspect().ln(),
            self.aspect().ln().abs(),
            f64::from(self.jpeg_quality.unwrap_or(100)) / 10.0,
        ];
        let flags = [
            self.chroma_subsampled,
            self.progressive,
            self.grey,
            self.origin.is_some(),
            self.transparent,
        ];
        let formats = (0..=Format::Jpeg2000 as u8).map(|format| format == self.format as u8);
        let flags = flags.into_iter().chain(formats).map(f32::from);
        sizes.into_iter().map(|size| size as f32).chain(flags).collect()
    }
}
