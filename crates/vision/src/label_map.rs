//! A segmentation mask's values as they are stored, without a palette or any scaling.

use std::collections::BTreeMap;
use std::io::Cursor;

use image::imageops::FilterType;
use image::{DynamicImage, ImageFormat};
use serde::{Deserialize, Serialize};
use tiff::decoder::DecodingResult;

use crate::{DecodeError, MOST_PIXELS, Variation};

/// Set in a value that is a colour, whose three lower bytes are red, green and blue.
pub const COLOUR: u32 = 1 << 24;
const MOST_VALUES: usize = 1024;
/// Resizing leaves a ramp at most edges. In a sharp mask, thin objects leave one at a few.
const BLURRED_SHARE: f64 = 0.15;
/// A pixel is inside a region if its value lasts this far across and upwards.
const SOLID_REACH: usize = 4;

/// All that is kept of a mask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LabelMap {
    pub size: [u32; 2],
    /// The commonest first.
    pub values: Vec<Level>,
    /// The value at the centre of each cell of a square grid, as runs of a value and a length.
    pub cells: Vec<[u32; 2]>,
    pub is_lossy: bool,
    /// Its edges pass through values between those on their two sides.
    pub has_ramps: bool,
    pub palette: Vec<[u8; 3]>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Level {
    pub value: u32,
    pub pixels: u32,
    /// The pixels inside a region, and not along an edge.
    pub solid: u32,
}

struct Indexed {
    size: [u32; 2],
    indices: Vec<u8>,
    palette: Vec<u8>,
}

/// `image` would look the indices up in the palette.
fn indexed(bytes: &[u8]) -> Option<Indexed> {
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let (info, (width, height)) = (reader.info(), reader.info().size());
    let (palette, bits) = (info.palette.as_deref()?.to_vec(), info.bit_depth as usize);
    let is_small = u64::from(width) * u64::from(height) <= MOST_PIXELS;
    (info.color_type == png::ColorType::Indexed && is_small).then_some(())?;
    let mut packed = vec![0; reader.output_buffer_size()?];
    let line = reader.next_frame(&mut packed).ok()?.line_size;
    let index = |row: &[u8], x: usize| row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
    let indices = match bits {
        8 => packed,
        _ => packed
            .chunks(line)
            .flat_map(|row| (0..width as usize).map(move |x| index(row, x)))
            .collect(),
    };
    (indices.len() == width as usize * height as usize).then_some(Indexed {
        size: [width, height],
        indices,
        palette,
    })
}

/// Reads a grey TIFF of signed, wide or floating numbers, which the usual decoder would stretch to
/// its range. Fractions are probabilities, and a negative number becomes the usual void.
fn wide_tiff(bytes: &[u8]) -> Option<DynamicImage> {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(bytes)).ok()?;
    matches!(decoder.colortype().ok()?, tiff::ColorType::Gray(16..)).then_some(())?;
    let (width, height) = decoder.dimensions().ok()?;
    let numbers: Vec<f32> = match decoder.read_image().ok()? {
        DecodingResult::I16(values) => values.into_iter().map(f32::from).collect(),
        DecodingResult::I32(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::U32(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::I64(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::U64(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::F64(values) => values.into_iter().map(|value| value as f32).collect(),
        DecodingResult::F32(values) => values,
        _ => return None,
    };
    let are_probabilities = numbers.iter().all(|number| (0.0..=1.0).contains(number))
        && numbers.iter().any(|number| number.fract() != 0.0);
    let scale = if are_probabilities { 255.0 } else { 1.0 };
    let level = |number: f32| if number >= 0.0 { (number * scale).round() as u16 } else { 255 };
    let levels: Vec<u16> = numbers.into_iter().map(level).collect();
    image::ImageBuffer::from_raw(width, height, levels).map(DynamicImage::ImageLuma16)
}

fn load(bytes: &[u8]) -> Result<DynamicImage, DecodeError> {
    if let Some(image) = std::panic::catch_unwind(|| wide_tiff(bytes)).ok().flatten() {
        return Ok(image);
    }
    let loaded =
        std::panic::catch_unwind(|| image::load_from_memory(bytes)).ok().and_then(Result::ok);
    let loaded =
        loaded.map(|image| if bytes.starts_with(b"GIF") { with_pure_ends(image) } else { image });
    // The usual decoder reads rarer kinds, and has the better messages.
    loaded.map_or_else(|| Ok(crate::decode(bytes, u32::MAX)?.1.pixels().clone().into()), Ok)
}

/// Some GIF writers store black as `#040204` and white as `#fcfefc`.
fn with_pure_ends(image: DynamicImage) -> DynamicImage {
    let mut pixels = image.into_rgba8();
    for pixel in pixels.pixels_mut() {
        match pixel.0 {
            [red, green, blue, _] if red == green && green == blue => {}
            [1..=8, 1..=8, 1..=8, _] => pixel.0[..3].fill(0),
            [247..=255, 247..=255, 247..=255, _] => pixel.0[..3].fill(255),
            _ => {}
        }
    }
    pixels.into()
}

/// Returns the value that stands for a colour. That of a grey is its level.
pub fn colour_value([red, green, blue]: [u8; 3]) -> u32 {
    if red == green && green == blue {
        red.into()
    } else {
        u32::from_be_bytes([1, red, green, blue])
    }
}

/// Returns a value as people write it: `7`, or `#440154` for a colour.
pub fn spelt_value(value: u32) -> String {
    if value & COLOUR == 0 { value.to_string() } else { format!("#{:06x}", value ^ COLOUR) }
}

/// Returns the largest difference between two values in any channel.
pub fn value_distance(first: u32, second: u32) -> u32 {
    let channels = |value: u32| match value & COLOUR {
        0 => [value; 3],
        _ => unpacked(value).map(u32::from),
    };
    let pairs = channels(first).into_iter().zip(channels(second));
    pairs.map(|(first, second)| first.abs_diff(second)).max().unwrap_or(0)
}

/// A palette's index that it does not cover stays as it is.
fn looked_up(palette: &[[u8; 3]], index: u32) -> u32 {
    palette.get(index as usize).copied().map_or(index, colour_value)
}

/// A pixel that is less than half as opaque as any other is 0. Where all that shows is black, the
/// mask lies in the alpha channel.
fn with_alpha(pixels: &[[u8; 4]]) -> Vec<u32> {
    let most_opaque = pixels.iter().map(|pixel| pixel[3]).max().unwrap_or(0);
    let shows = |pixel: &[u8; 4]| pixel[3] >= most_opaque.div_ceil(2);
    let is_in_alpha = pixels.iter().any(|pixel| pixel[3] < most_opaque)
        && pixels.iter().all(|pixel| !shows(pixel) || pixel[..3] == [0; 3]);
    let value = |pixel @ &[red, green, blue, alpha]: &[u8; 4]| match is_in_alpha {
        true => alpha.into(),
        false if shows(pixel) => colour_value([red, green, blue]),
        false => 0,
    };
    pixels.iter().map(value).collect()
}

fn is_jpeg(bytes: &[u8]) -> bool {
    matches!(image::guess_format(bytes), Ok(ImageFormat::Jpeg))
}

/// Every value of a mask, row by row.
pub struct LabelPixels {
    pub size: [u32; 2],
    pub values: Vec<u32>,
    pub palette: Vec<[u8; 3]>,
    pub is_lossy: bool,
}

impl LabelPixels {
    pub fn new(size: [u32; 2], values: Vec<u32>) -> Self {
        Self { size, values, palette: Vec::new(), is_lossy: false }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        fn widened(levels: &[impl Copy + Into<u32>]) -> Vec<u32> {
            levels.iter().map(|&level| level.into()).collect()
        }
        if let Some(Indexed { size, indices, palette }) = indexed(bytes) {
            let palette = palette.as_chunks().0.into();
            return Ok(Self { palette, ..Self::new(size, widened(&indices)) });
        }
        let image = load(bytes)?;
        let size = [image.width(), image.height()];
        let values = match image {
            _ if size.contains(&0) => return Err(DecodeError::Empty),
            DynamicImage::ImageLuma8(levels) => widened(&levels),
            DynamicImage::ImageLuma16(levels) => widened(&levels),
            image if image.has_alpha() => with_alpha(image.into_rgba8().as_chunks().0),
            image => image.into_rgb8().as_chunks().0.iter().copied().map(colour_value).collect(),
        };
        Ok(Self { is_lossy: is_jpeg(bytes), ..Self::new(size, values) })
    }

    /// Puts the colours of its palette, if it has one, in the place of their indices.
    pub fn look_up_palette(&mut self) {
        let palette = std::mem::take(&mut self.palette);
        self.values.iter_mut().for_each(|value| *value = looked_up(&palette, *value));
    }

    /// Resizes the map, taking each pixel from the one under its centre.
    pub fn resized(self, size: [u32; 2]) -> Self {
        if size == self.size {
            return self;
        }
        let source = |axis: usize| {
            let (old, new) = (self.size[axis] as usize, size[axis] as usize);
            (0..new).map(move |at| (2 * at + 1) * old / (2 * new))
        };
        let row = |y: usize| source(0).map(move |x| y * self.size[0] as usize + x);
        let values = source(1).flat_map(row).map(|place| self.values[place]).collect();
        Self { size, values, ..self }
    }

    /// Encodes a PNG of 8 bits, of 16 bits or of colours, whichever its values need.
    pub fn encode(&self) -> Vec<u8> {
        let ([width, height], mut bytes) = (self.size, Vec::new());
        let at = |x: u32, y: u32| self.values[y as usize * width as usize + x as usize];
        let image: DynamicImage = match self.values.iter().max() {
            Some(COLOUR..) => {
                image::RgbImage::from_fn(width, height, |x, y| unpacked(at(x, y)).into()).into()
            }
            Some(256..) => {
                image::ImageBuffer::from_fn(width, height, |x, y| image::Luma([at(x, y) as u16]))
                    .into()
            }
            _ => image::GrayImage::from_fn(width, height, |x, y| [at(x, y) as u8].into()).into(),
        };
        image.write_to(Cursor::new(&mut bytes), ImageFormat::Png).expect("it encodes into memory");
        bytes
    }
}

fn unpacked(value: u32) -> [u8; 3] {
    if value & COLOUR == 0 {
        [value as u8; 3]
    } else {
        [16, 8, 0].map(|shift| (value >> shift) as u8)
    }
}

impl LabelMap {
    pub const VERSION: &str = "mask-2";

    /// `grid` is the number of cells along each side.
    pub fn decode(bytes: &[u8], grid: usize) -> Result<Self, DecodeError> {
        if let Some(Indexed { size, indices, palette }) = indexed(bytes) {
            let palette = palette.as_chunks().0.into();
            return Ok(Self { palette, ..Self::of(size, &indices, u32::from, grid) });
        }
        let image = load(bytes)?;
        let size = [image.width(), image.height()];
        let map = match image {
            _ if size.contains(&0) => return Err(DecodeError::Empty),
            DynamicImage::ImageLuma8(levels) => Self::of(size, &levels, u32::from, grid),
            DynamicImage::ImageLuma16(levels) => Self::of(size, &levels, u32::from, grid),
            image if image.has_alpha() => {
                Self::of(size, &with_alpha(image.into_rgba8().as_chunks().0), u32::from, grid)
            }
            image => Self::of(size, image.into_rgb8().as_chunks().0, colour_value, grid),
        };
        Ok(Self { is_lossy: is_jpeg(bytes), ..map })
    }

    /// Puts the colours of its palette, if it has one, in the place of their indices.
    pub fn look_up_palette(&mut self) {
        let palette = std::mem::take(&mut self.palette);
        self.values.iter_mut().for_each(|level| level.value = looked_up(&palette, level.value));
        self.cells.iter_mut().for_each(|run| run[0] = looked_up(&palette, run[0]));
    }

    /// Returns the value at each cell of the grid, row by row.
    pub fn cell_values(&self) -> Vec<u32> {
        let run = |&[value, length]: &[u32; 2]| std::iter::repeat_n(value, length as usize);
        self.cells.iter().flat_map(run).collect()
    }

    fn of<Pixel: Copy + Eq>(
        size: [u32; 2],
        pixels: &[Pixel],
        value: impl Fn(Pixel) -> u32,
        grid: usize,
    ) -> Self {
        let [width, height] = size.map(|side| side as usize);
        let (mut counts, mut edges, mut ramps) = (BTreeMap::<u32, [u32; 2]>::new(), 0u64, 0u64);
        for (y, row) in pixels.chunks(width).enumerate() {
            let above = &pixels[y.saturating_sub(SOLID_REACH) * width..];
            let mut x = 0;
            for run in row.chunk_by(Pixel::eq) {
                let (level, length) = (value(run[0]), run.len());
                let is_solid = y > 0 && length >= SOLID_REACH && above[x + length / 2] == run[0];
                let [all, solid] = counts.entry(level).or_default();
                (*all, *solid) =
                    (*all + length as u32, *solid + length as u32 * u32::from(is_solid));
                if let (1.., Some(&next)) = (x, row.get(x + 1).filter(|_| length == 1)) {
                    let (before, after) = (value(row[x - 1]), value(next));
                    ramps += u64::from(before.min(after) < level && level < before.max(after));
                }
                edges += u64::from(x > 0);
                x += length;
            }
        }
        let level = |(value, [pixels, solid]): (u32, [u32; 2])| Level { value, pixels, solid };
        let mut values: Vec<Level> = counts.into_iter().map(level).collect();
        values.sort_unstable_by_key(|level| (std::cmp::Reverse(level.pixels), level.value));
        values.truncate(MOST_VALUES);
        let centre = |cell: usize, side: usize| (2 * cell + 1) * side / (2 * grid);
        let at = |cell: usize| {
            value(pixels[centre(cell / grid, height) * width + centre(cell % grid, width)])
        };
        let cells: Vec<u32> = (0..grid * grid).map(at).collect();
        Self {
            size,
            values,
            cells: cells.chunk_by(u32::eq).map(|run| [run[0], run.len() as u32]).collect(),
            is_lossy: false,
            has_ramps: ramps >= 8 && ramps as f64 > BLURRED_SHARE * edges as f64,
            palette: Vec::new(),
        }
    }
}

impl Variation {
    /// Crops and mirrors a mask as `apply` does its image. Gives a PNG with no new value in it.
    pub fn apply_to_mask(
        &self,
        file: &[u8],
    ) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
        let moved = |mask: DynamicImage| {
            let [left, top, width, height] = self.window([mask.width(), mask.height()]);
            let moved = mask.crop_imm(left, top, width, height).resize_exact(
                mask.width(),
                mask.height(),
                FilterType::Nearest,
            );
            if self.is_mirrored { moved.fliph() } else { moved }
        };
        let mut bytes = Vec::new();
        match indexed(file) {
            Some(Indexed { size: [width, height], indices, palette }) => {
                let indices =
                    image::GrayImage::from_raw(width, height, indices).ok_or("a short mask")?;
                let mut encoder = png::Encoder::new(&mut bytes, width, height);
                encoder.set_color(png::ColorType::Indexed);
                encoder.set_palette(palette);
                encoder.write_header()?.write_image_data(moved(indices.into()).as_bytes())?;
            }
            None => moved(load(file)?).write_to(Cursor::new(&mut bytes), ImageFormat::Png)?,
        }
        Ok(bytes)
    }
}
