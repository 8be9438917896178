//! A picture at a model's size, as floats that can be altered by any amount.

use image::RgbImage;

use crate::{Picture, Plane};

/// Red, green and blue, each from 0 to 255.
#[derive(Clone)]
pub struct Canvas(pub [Plane; 3]);

impl From<&RgbImage> for Canvas {
    fn from(pixels: &RgbImage) -> Self {
        let levels = |channel: usize| {
            pixels.as_chunks::<3>().0.iter().map(|pixel| f32::from(pixel[channel])).collect()
        };
        Self([0, 1, 2].map(|channel| Plane::new(pixels.width() as usize, levels(channel))))
    }
}

impl Canvas {
    /// What hides a part of it.
    pub const GREY: f32 = 127.5;

    /// The whole picture, whatever its aspect.
    pub fn of(picture: &Picture, [width, height]: [usize; 2]) -> Self {
        Self::from(&picture.squeezed(width as u32, height as u32))
    }

    /// Grey with a dark and a bright patch, for a first try of a model.
    pub fn trial([width, height]: [usize; 2]) -> Self {
        let level = |place: usize| match [4 * (place % width) / width, 4 * (place / width) / height]
        {
            [1, 1] => 0.0,
            [2, 2] => 255.0,
            _ => Self::GREY,
        };
        Self([(); 3].map(|()| Plane::new(width, (0..width * height).map(level).collect())))
    }

    pub fn size(&self) -> [usize; 2] {
        [self.0[0].width(), self.0[0].height()]
    }

    /// Replaces each level, given its channel and its place in the rows.
    #[inline(always)]
    pub fn map(&self, mut change: impl FnMut(usize, usize, f32) -> f32) -> Self {
        Self([0, 1, 2].map(|channel| {
            let levels = self.0[channel].values().iter().enumerate();
            Plane::new(
                self.0[0].width(),
                levels.map(|(place, &level)| change(channel, place, level)).collect(),
            )
        }))
    }

    /// Fades each pixel to grey, but for the share of it that is `kept`.
    pub fn faded(&self, kept: &[f32]) -> Self {
        self.map(|_, place, level| Self::GREY + kept[place] * (level - Self::GREY))
    }

    pub fn mirrored(&self) -> Self {
        let width = self.0[0].width();
        self.map(|channel, place, _| self.0[channel].row(place / width)[width - 1 - place % width])
    }

    pub fn to_picture(&self) -> Picture {
        let [width, height] = self.size().map(|side| side as u32);
        let pixel = |x: u32, y: u32| {
            self.0.each_ref().map(|plane| plane.row(y as usize)[x as usize].round() as u8).into()
        };
        RgbImage::from_fn(width, height, pixel).into()
    }
}

impl Plane {
    /// Bilinear, with the edges continued. Whole numbers are the centres of pixels.
    #[inline(always)]
    pub fn between(&self, x: f32, y: f32) -> f32 {
        let (last_x, last_y) = (self.width() - 1, self.height() - 1);
        let (x, y) = (x.clamp(0.0, last_x as f32), y.clamp(0.0, last_y as f32));
        let (left, top) = (x as usize, y as usize);
        let mix = |a: f32, b: f32, share: f32| a + share * (b - a);
        let [upper, lower] = [top, last_y.min(top + 1)].map(|row| {
            let row = self.row(row);
            mix(row[left], row[last_x.min(left + 1)], x - left as f32)
        });
        mix(upper, lower, y - top as f32)
    }

    /// Returns the value at a point given as shares of its width and height.
    #[inline(always)]
    pub fn at_share(&self, [x, y]: [f32; 2]) -> f32 {
        self.between(x * self.width() as f32 - 0.5, y * self.height() as f32 - 0.5)
    }

    /// At another size, with each pixel taken from the one that covers it.
    pub fn enlarged(&self, [width, height]: [usize; 2]) -> Self {
        let columns: Vec<usize> = (0..width).map(|x| x * self.width() / width).collect();
        let mut values = Vec::with_capacity(width * height);
        for row in (0..height).map(|y| self.row(y * self.height() / height)) {
            values.extend(columns.iter().map(|&x| row[x]));
        }
        Self::new(width, values)
    }
}
