//! A variant of a picture: cropped, mirrored, and in other light.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::{FilterType, flip_horizontal_in_place};
use image::{ColorType, DynamicImage, GenericImageView};

use crate::{Format, decode};

const JPEG_QUALITY: u8 = 95;

#[derive(Clone, Copy)]
pub struct Variation {
    /// The crop's left, top, right and bottom, as shares. It is enlarged to the picture's size.
    pub crop: [f32; 4],
    pub is_mirrored: bool,
    /// Factors for red, green and blue, and for the distance from the mean.
    pub gains: [f32; 3],
    pub contrast: f32,
}

impl Variation {
    /// Returns where a box goes, unclipped. Both are shares of the image.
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

    pub(crate) fn cropped(&self, source: &DynamicImage) -> DynamicImage {
        let size = [source.width(), source.height()];
        let [left, top, right, bottom] =
            std::array::from_fn(|edge| (self.crop[edge] * size[edge % 2] as f32).round() as u32);
        source.crop_imm(left, top, (right - left).max(1), (bottom - top).max(1))
    }

    /// From a file's bytes to those of a JPEG if it was one, or else of a PNG of its depth and channels.
    pub fn apply(&self, file: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
        let (header, picture) = decode(file, u32::MAX)?;
        let (size, is_jpeg) = (picture.pixels().dimensions(), header.format == Format::Jpeg);
        let is_richer = |decoded: &DynamicImage| {
            decoded.dimensions() == size
                && !matches!(decoded.color(), ColorType::Rgb8 | ColorType::L8)
        };
        let source = (!is_jpeg)
            .then(|| image::load_from_memory(file).ok().filter(is_richer))
            .flatten()
            .unwrap_or_else(|| {
                let plain = DynamicImage::from(picture.pixels().clone());
                if header.grey { plain.into_luma8().into() } else { plain }
            });
        let mut pixels = self
            .cropped(&source)
            .resize_exact(size.0, size.1, FilterType::CatmullRom)
            .into_rgba32f();
        if self.is_mirrored {
            flip_horizontal_in_place(&mut pixels);
        }
        let mean = (pixels.pixels().map(|pixel| f64::from(pixel[1])).sum::<f64>()
            / (pixels.len() / 4) as f64) as f32;
        for (level, gain) in
            pixels.pixels_mut().flat_map(|pixel| pixel.0.iter_mut().zip(self.gains))
        {
            *level = gain * (mean + self.contrast * (*level - mean));
        }
        let (varied, mut bytes) = (DynamicImage::from(pixels), Vec::new());
        let varied: DynamicImage = match source.color() {
            ColorType::L8 => varied.into_luma8().into(),
            ColorType::La8 => varied.into_luma_alpha8().into(),
            ColorType::Rgb8 => varied.into_rgb8().into(),
            ColorType::Rgba8 => varied.into_rgba8().into(),
            ColorType::L16 => varied.into_luma16().into(),
            ColorType::La16 => varied.into_luma_alpha16().into(),
            colour if colour.has_alpha() => varied.into_rgba16().into(),
            _ => varied.into_rgb16().into(),
        };
        match is_jpeg {
            true => {
                varied.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
            }
            false => varied.write_with_encoder(PngEncoder::new(&mut bytes)),
        }?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twelve_bits_of_sixteen_keep_their_levels() {
        let (scan, mut file) =
            (image::ImageBuffer::from_fn(16, 16, |x, _| image::Luma([200 * x as u16])), Vec::new());
        scan.write_with_encoder(PngEncoder::new(&mut file)).unwrap();
        let variation = Variation {
            crop: [0.0, 0.0, 1.0, 1.0],
            is_mirrored: true,
            gains: [1.1; 3],
            contrast: 1.0,
        };
        let varied = image::load_from_memory(&variation.apply(&file).unwrap()).unwrap();
        assert_eq!(varied.as_luma16().unwrap().get_pixel(0, 0).0, [3300]);
    }
}
