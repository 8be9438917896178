//! How a picture of any size becomes one of a model's size, as the common libraries do it.

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions};
use image::RgbImage;
use serde::Deserialize;

use crate::picture::resize_with;
use crate::{Canvas, Picture};

/// What becomes of a picture whose aspect is not the model's.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Squeeze,
    /// It covers the input, and what juts out is cut off.
    Crop,
    /// It lies within the input, and the rest is padding.
    Letterbox,
}

/// Pillow's resampling filters, and OpenCV's usual one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Nearest,
    Lanczos,
    Bilinear,
    Bicubic,
    Box,
    Hamming,
    /// OpenCV's `INTER_LINEAR`. Unlike the others, it does not smooth a picture that it shrinks.
    Linear,
}

/// Where a centre crop starts when it cuts off an odd number of pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    /// Transformers rounds this way.
    Down,
    /// torchvision rounds this way.
    HalfToEven,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resize {
    pub fit: Fit,
    /// The picture is fitted to the input's width and height divided by these, and its centre is kept.
    pub crop_share: [f64; 2],
    pub filter: Filter,
    pub rounding: Rounding,
    pub padding: [u8; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framing {
    /// The model's width and height.
    pub size: [usize; 2],
    pub resize: Resize,
}

impl Fit {
    pub const NAMED: [(&str, Self); 3] =
        [("squeeze", Self::Squeeze), ("crop", Self::Crop), ("letterbox", Self::Letterbox)];
}

impl Resize {
    pub const SQUEEZE: Self = Self {
        fit: Fit::Squeeze,
        crop_share: [1.0; 2],
        filter: Filter::Bicubic,
        rounding: Rounding::HalfToEven,
        // The grey that YOLO models are trained with.
        padding: [114; 3],
    };

    /// The crop and the padding of one way to fit are not carried over to another.
    pub fn with_fit(self, fit: Fit) -> Self {
        if fit == self.fit { self } else { Self { fit, filter: self.filter, ..Self::SQUEEZE } }
    }
}

impl Filter {
    fn algorithm(self) -> ResizeAlg {
        ResizeAlg::Convolution(match self {
            Self::Nearest => return ResizeAlg::Nearest,
            Self::Linear => return ResizeAlg::Interpolation(FilterType::Bilinear),
            Self::Lanczos => FilterType::Lanczos3,
            Self::Bilinear => FilterType::Bilinear,
            Self::Bicubic => FilterType::CatmullRom,
            Self::Box => FilterType::Box,
            Self::Hamming => FilterType::Hamming,
        })
    }
}

/// Along one axis, in pixels of the input: the resized picture's length, and where the input starts in it.
#[derive(Clone, Copy)]
struct Span {
    length: f64,
    offset: f64,
}

impl Framing {
    pub const fn squeeze(size: [usize; 2]) -> Self {
        Self { size, resize: Resize::SQUEEZE }
    }

    /// The width and height that a picture is fitted to before its centre is cut out.
    pub fn uncropped(&self) -> [usize; 2] {
        // A share that is itself a ratio of two sizes must give the whole number back.
        [0, 1].map(|axis| (self.size[axis] as f64 / self.resize.crop_share[axis] + 1e-6) as usize)
    }

    /// Returns the least side at which a picture should be decoded. It is never below `side`.
    pub fn detail(&self, side: u32) -> u32 {
        let [width, height] = self.uncropped();
        // A JPEG that is decoded smaller has been smoothed.
        if self.resize.filter == Filter::Linear {
            u32::MAX
        } else {
            side.max(2 * width.max(height) as u32)
        }
    }

    fn spans(&self, source: [u32; 2]) -> [Span; 2] {
        let (source, target) = (source.map(f64::from), self.uncropped().map(|side| side as f64));
        let wider = usize::from(target[1] * source[0] > target[0] * source[1]);
        [0, 1].map(|axis| {
            let scaled_as = |other: usize| target[other] * source[axis] / source[other];
            let length = match self.resize.fit {
                Fit::Squeeze => target[axis],
                Fit::Crop => scaled_as(wider).floor(),
                Fit::Letterbox => scaled_as(1 - wider).round_ties_even(),
            }
            .max(1.0);
            let half = (length - self.size[axis] as f64) / 2.0;
            let offset = match self.resize.rounding {
                Rounding::Down => half.floor(),
                Rounding::HalfToEven if half < 0.0 => half.trunc(),
                Rounding::HalfToEven => half.round_ties_even(),
            };
            Span { length, offset }
        })
    }

    pub fn apply(&self, picture: &Picture) -> Canvas {
        Canvas::from(&self.pixels(picture))
    }

    /// Returns the framed picture as bytes.
    pub fn pixels(&self, picture: &Picture) -> RgbImage {
        let (pixels, size) = (picture.pixels(), self.size.map(|side| side as u32));
        let source = [pixels.width(), pixels.height()];
        let spans = self.spans(source);
        // Only the visible part is resized, as the whole of a long strip would be huge.
        let [across, down] = [0, 1].map(|axis| {
            let (Span { length, offset }, whole) = (spans[axis], f64::from(source[axis]));
            let (start, end) = (offset.max(0.0), length.min(offset + f64::from(size[axis])));
            let [from, to] = [start, end].map(|edge| edge * whole / length);
            ((start - offset) as i64, (end - start) as u32, from, to - from)
        });
        let options = ResizeOptions::new()
            .resize_alg(self.resize.filter.algorithm())
            .crop(across.2, down.2, across.3, down.3);
        let visible = resize_with(pixels, across.1, down.1, &options);
        if [across.1, down.1] == size {
            return visible;
        }
        let mut padded = RgbImage::from_pixel(size[0], size[1], self.resize.padding.into());
        image::imageops::replace(&mut padded, &visible, across.0, down.0);
        padded
    }

    /// Where a picture of this size lies on the input: its left, top, right and bottom as shares.
    pub fn placement(&self, source: [u32; 2]) -> [f32; 4] {
        let spans = self.spans(source);
        std::array::from_fn(|edge| {
            let Span { length, offset } = spans[edge % 2];
            ((if edge < 2 { 0.0 } else { length } - offset) / self.size[edge % 2] as f64) as f32
        })
    }

    /// From a point of the input to that of a picture of this size, both as shares. Padding has none.
    pub fn to_source(self, source: [u32; 2]) -> impl Fn([f32; 2]) -> Option<[f32; 2]> {
        let spans = self.spans(source);
        move |point| {
            let point = [0, 1].map(|axis| {
                let Span { length, offset } = spans[axis];
                ((f64::from(point[axis]) * self.size[axis] as f64 + offset) / length) as f32
            });
            point.iter().all(|share| (0.0..=1.0).contains(share)).then_some(point)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn framing(fit: Fit, side: usize, crop_share: f64) -> Framing {
        let resize = Resize { fit, crop_share: [crop_share; 2], ..Resize::SQUEEZE };
        Framing { size: [side; 2], resize }
    }

    fn pattern(width: u32, height: u32) -> Picture {
        RgbImage::from_fn(width, height, |x, y| [x as u8, y as u8, (x * y * 7) as u8].into()).into()
    }

    #[test]
    fn a_squeeze_is_the_plain_resize() {
        let picture = pattern(97, 41);
        let plain = Canvas::from(&picture.squeezed(32, 24));
        assert_eq!(Framing::squeeze([32, 24]).apply(&picture).0, plain.0);
    }

    #[test]
    fn a_crop_is_the_centre_of_the_resized_picture() {
        // The shorter side goes to 28 / 0.875 = 32, the longer to 51, and (51 - 28) / 2 rounds to 12.
        let picture = pattern(161, 100);
        let resized = picture.squeezed(51, 32);
        let centre = Canvas::from(&image::imageops::crop_imm(&resized, 12, 2, 28, 28).to_image());
        let cropped = framing(Fit::Crop, 28, 0.875).apply(&picture);
        for (ours, expected) in cropped.0.iter().zip(&centre.0) {
            assert!(ours.zip_with(expected, |a, b| a - b).values().iter().all(|d| d.abs() <= 1.0));
        }
    }

    #[test]
    fn a_letterbox_pads_both_sides_and_points_map_back() {
        let letterbox = framing(Fit::Letterbox, 8, 1.0);
        let canvas = letterbox.apply(&pattern(8, 3));
        let greens: Vec<f32> = (0..8).map(|y| canvas.0[1].row(y)[0]).collect();
        assert_eq!(greens, [114.0, 114.0, 0.0, 1.0, 2.0, 114.0, 114.0, 114.0]);
        let to_source = letterbox.to_source([8, 4]);
        assert_eq!([[0.5, 0.1], [0.25, 0.375]].map(to_source), [None, Some([0.25, 0.25])]);
        assert_eq!(framing(Fit::Crop, 8, 1.0).to_source([16, 8])([0.0, 0.5]), Some([0.25, 0.5]));
    }

    #[test]
    fn opencvs_filter_reads_only_the_nearest_pixels() {
        // At a third of the size, each pixel's centre is that of the middle one of three.
        let stripes =
            RgbImage::from_fn(12, 12, |x, _| [if x % 3 == 1 { 240 } else { 0 }; 3].into());
        let resize = Resize { filter: Filter::Linear, ..Resize::SQUEEZE };
        let canvas = Framing { size: [4; 2], resize }.apply(&stripes.into());
        assert_eq!(canvas.0[0].values(), [240.0; 16]);
    }

    #[test]
    fn any_picture_gives_the_size_asked_for() {
        for fit in [Fit::Squeeze, Fit::Crop, Fit::Letterbox] {
            for (side, share) in [(1, 1.0), (1, 2.0), (7, 0.3), (32, 0.95), (32, 1.3)] {
                for (width, height) in [(1, 1), (1, 3000), (3000, 1), (33, 31), (7, 9)] {
                    let canvas = framing(fit, side, share).apply(&pattern(width, height));
                    assert_eq!(canvas.size(), [side; 2]);
                }
            }
        }
    }
}
