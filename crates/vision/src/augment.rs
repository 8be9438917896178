//! A variant of a picture: cropped, mirrored, and in other light.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::flip_horizontal_in_place;

use crate::Picture;

const JPEG_QUALITY: u8 = 95;

#[derive(Clone, Copy)]
pub struct Variation {
    /// Left, top, right and bottom shares. The crop is enlarged to the picture's size.
    pub crop: [f32; 4],
    pub is_mirrored: bool,
    /// Factors for red, green and blue, and for the distance from mid-grey.
    pub gains: [f32; 3],
    pub contrast: f32,
}

impl Variation {
    /// Where a box goes, unclipped. Both are shares of the image.
    pub fn moved(&self, edges: [f32; 4]) -> [f32; 4] {
        let [left, top, right, bottom] = std::array::from_fn(|edge| {
            let (from, to) = (self.crop[edge % 2], self.crop[edge % 2 + 2]);
            (edges[edge] - from) / (to - from)
        });
        if self.is_mirrored {
            [1.0 - right, top, 1.0 - left, bottom]
        } else {
            [left, top, right, bottom]
        }
    }

    /// The bytes of a JPEG, or else a PNG.
    pub fn apply(&self, picture: &Picture, as_jpeg: bool) -> image::ImageResult<Vec<u8>> {
        let (width, height) = picture.pixels().dimensions();
        let mut pixels = picture.cropped(self.crop).squeezed(width, height);
        if self.is_mirrored {
            flip_horizontal_in_place(&mut pixels);
        }
        for (level, gain) in pixels.iter_mut().zip(self.gains.iter().cycle()) {
            *level = (gain * (127.5 + self.contrast * (f32::from(*level) - 127.5))).round() as u8;
        }
        let mut bytes = Vec::new();
        match as_jpeg {
            true => {
                pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
            }
            false => pixels.write_with_encoder(PngEncoder::new(&mut bytes)),
        }?;
        Ok(bytes)
    }
}
