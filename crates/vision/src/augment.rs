//! A variant of a picture: cropped, mirrored, and in other light.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::{U8, U8x2, U8x3, U8x4, U16, U16x2, U16x3, U16x4};
use fast_image_resize::{FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::imageops::flip_horizontal_in_place;
use image::{ColorType, DynamicImage, GenericImageView, ImageBuffer, Pixel, Primitive};

use crate::{Format, decode};

const JPEG_QUALITY: u8 = 95;
/// These are the shares of red, green and blue in a grey level (Rec. 709).
const LUMINANCE: [f32; 3] = [0.2126, 0.7152, 0.0722];

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Pixels<P> = ImageBuffer<P, Vec<<P as Pixel>::Subpixel>>;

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

    /// Returns the crop's left, top, width and height in an image of this size.
    pub(crate) fn window(&self, size: [u32; 2]) -> [u32; 4] {
        let [left, top, right, bottom] =
            std::array::from_fn(|edge| (self.crop[edge] * size[edge % 2] as f32).round() as u32);
        let [left, top] = [left.min(size[0] - 1), top.min(size[1] - 1)];
        [left, top, (right - left).max(1), (bottom - top).max(1)]
    }

    /// From a file's bytes to those of a JPEG if it was one, or else of a PNG of its depth and channels.
    pub fn apply(&self, file: &[u8]) -> Result<Vec<u8>, Failure> {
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
        let varied: DynamicImage = match source.color() {
            ColorType::L8 => self.varied::<U8, _>(source.into_luma8())?.into(),
            ColorType::La8 => self.varied::<U8x2, _>(source.into_luma_alpha8())?.into(),
            ColorType::Rgb8 => self.varied::<U8x3, _>(source.into_rgb8())?.into(),
            ColorType::Rgba8 => self.varied::<U8x4, _>(source.into_rgba8())?.into(),
            ColorType::L16 => self.varied::<U16, _>(source.into_luma16())?.into(),
            ColorType::La16 => self.varied::<U16x2, _>(source.into_luma_alpha16())?.into(),
            colour if colour.has_alpha() => self.varied::<U16x4, _>(source.into_rgba16())?.into(),
            _ => self.varied::<U16x3, _>(source.into_rgb16())?.into(),
        };
        let mut bytes = Vec::new();
        match is_jpeg {
            true => {
                varied.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
            }
            false => varied.write_with_encoder(PngEncoder::new(&mut bytes)),
        }?;
        Ok(bytes)
    }

    /// `Layout` is the resizer's name for this kind of pixel.
    fn varied<Layout: PixelTrait, P: Pixel<Subpixel: Pod + Into<u16> + TryFrom<u16>>>(
        &self,
        source: Pixels<P>,
    ) -> Result<Pixels<P>, Failure> {
        let (width, height) = source.dimensions();
        let [left, top, across, down] = self.window([width, height]).map(f64::from);
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom))
            .use_alpha(false)
            .crop(left, top, across, down);
        let mut varied = Pixels::<P>::new(width, height);
        Resizer::new().resize_typed(
            &TypedImageRef::<Layout>::from_buffer(width, height, cast_slice(&source))?,
            &mut TypedImage::<Layout>::from_buffer(width, height, cast_slice_mut(&mut varied))?,
            &options,
        )?;
        if self.is_mirrored {
            flip_horizontal_in_place(&mut varied);
        }
        self.relight(&mut varied);
        Ok(varied)
    }

    /// Changes each level but the alpha's, by a table for its channel.
    fn relight<P: Pixel<Subpixel: Into<u16> + TryFrom<u16>>>(&self, image: &mut Pixels<P>) {
        let grey_gain = [self.gains.iter().zip(LUMINANCE).map(|(gain, share)| gain * share).sum()];
        let gains: &[f32] = if P::CHANNEL_COUNT < 3 { &grey_gain } else { &self.gains };
        let greens = image.pixels().map(|pixel| u64::from(pixel.to_rgb()[1].into()));
        let mean = (greens.sum::<u64>() as f64 / image.pixels().len() as f64) as f32;
        let white = P::Subpixel::DEFAULT_MAX_VALUE;
        for (channel, gain) in gains.iter().enumerate() {
            let relit = |level: u16| {
                let level = gain * (mean + self.contrast * (f32::from(level) - mean));
                P::Subpixel::try_from((level + 0.5) as u16).unwrap_or(white)
            };
            let table = Vec::from_iter((0..=white.into()).map(relit));
            for pixel in image.pixels_mut() {
                let level = &mut pixel.channels_mut()[channel];
                *level = table[usize::from((*level).into())];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_is_the_image_crates_crop_mirrored_and_relit_but_for_its_alpha() {
        let colour =
            |x: u32, y: u32| [4 * x, 5 * y, x + y, 255 - x].map(|level| level as u8).into();
        let source = DynamicImage::from(image::RgbaImage::from_fn(60, 40, colour));
        let mut file = Vec::new();
        source.write_with_encoder(PngEncoder::new(&mut file)).unwrap();
        let (crop, gains) = ([0.2, 0.25, 0.7, 0.75], [1.8, 1.0, 0.8]);
        let variation = Variation { crop, is_mirrored: true, gains, contrast: 1.2 };
        let varied = image::load_from_memory(&variation.apply(&file).unwrap()).unwrap();

        let filter = image::imageops::FilterType::CatmullRom;
        let plain =
            source.crop_imm(12, 10, 30, 20).resize_exact(60, 40, filter).fliph().into_rgba8();
        let mean = plain.pixels().map(|pixel| f32::from(pixel[1])).sum::<f32>() / 2400.0;
        for (x, y) in (2..58).flat_map(|x| (2..38).map(move |y| (x, y))) {
            let [ours, plain] = [varied.get_pixel(x, y), plain[(x, y)]].map(|p| p.0.map(f32::from));
            for channel in 0..3 {
                let relit = gains[channel] * (mean + 1.2 * (plain[channel] - mean));
                assert!((ours[channel] - relit.clamp(0.0, 255.0)).abs() < 3.0, "{x} {y}");
            }
            assert!((ours[3] - plain[3]).abs() <= 1.0);
        }
    }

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
