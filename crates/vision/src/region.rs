//! Where an object lies on a canvas, and the canvas with or without it.

use crate::{Canvas, Plane};

/// A strip of background must span this share of its side to fill the object's place.
const NARROWEST_STRIP: f32 = 0.06;
const MARGIN: f32 = 0.015;

pub struct Region {
    size: [usize; 2],
    is_inside: Vec<bool>,
    /// The left, top, right and bottom edges.
    extent: [usize; 4],
}

impl Region {
    /// Takes the pixels whose centres, as shares of the image, pass a test. It is `None` if none passes.
    pub fn new([width, height]: [usize; 2], contains: impl Fn([f32; 2]) -> bool) -> Option<Self> {
        let (mut is_inside, mut extent) = (vec![false; width * height], [width, height, 0, 0]);
        for (y, row) in is_inside.chunks_mut(width).enumerate() {
            for (x, inside) in row.iter_mut().enumerate() {
                *inside =
                    contains([(x as f32 + 0.5) / width as f32, (y as f32 + 0.5) / height as f32]);
                if *inside {
                    extent = [extent[0].min(x), extent[1].min(y), extent[2].max(x + 1), y + 1];
                }
            }
        }
        (extent[2] > 0).then_some(Self { size: [width, height], is_inside, extent })
    }

    pub fn area(&self) -> f64 {
        self.is_inside.iter().filter(|inside| **inside).count() as f64 / self.is_inside.len() as f64
    }

    /// Returns its extent as shares of the image.
    pub fn edges(&self) -> [f32; 4] {
        std::array::from_fn(|edge| self.extent[edge] as f32 / self.size[edge % 2] as f32)
    }

    /// The share of a map's total that lies in it, unless that total is zero.
    pub fn share_of(&self, map: &Plane) -> Option<f64> {
        let (mut inside, mut all) = (0.0, 0.0);
        for (&value, &is_inside) in map.enlarged(self.size).values().iter().zip(&self.is_inside) {
            (inside, all) =
                (inside + f64::from(value) * f64::from(is_inside), all + f64::from(value));
        }
        (all > 0.0).then(|| inside / all)
    }

    /// The object of one canvas before another.
    pub fn paste(&self, object: &Canvas, ground: &Canvas) -> Canvas {
        ground.map(
            |channel, place, level| {
                if self.is_inside[place] { object.0[channel].values()[place] } else { level }
            },
        )
    }

    /// Its extent, with room for an annotation that is a little tight.
    fn padded(&self) -> [usize; 4] {
        std::array::from_fn(|edge| {
            let (bound, side) = (self.extent[edge], self.size[edge % 2]);
            let margin = (MARGIN * side as f32).ceil() as usize;
            if edge < 2 { bound.saturating_sub(margin) } else { side.min(bound + margin) }
        })
    }

    /// The widest strip beside the object: its axis, start and width.
    fn strip(&self) -> (usize, usize, usize) {
        let strips = [0, 1].map(|axis| {
            let (start, end) = (self.padded()[axis], self.padded()[axis + 2]);
            [(axis, 0, start), (axis, end, self.size[axis] - end)]
        });
        strips
            .into_iter()
            .flatten()
            .max_by_key(|&(axis, _, width)| width * self.size[1 - axis])
            .unwrap_or_default()
    }

    pub fn leaves_background(&self) -> bool {
        let (axis, _, width) = self.strip();
        width as f32 >= NARROWEST_STRIP * self.size[axis] as f32
    }

    /// Fills the object's whole extent from the pixels around it, the nearest counting most. Unlike
    /// tiling, this cannot copy a neighbouring object into its place.
    pub fn inpainted(&self, canvas: &Canvas) -> Canvas {
        let ([left, top, right, bottom], [width, height]) = (self.padded(), self.size);
        canvas.map(|channel, place, level| {
            let (x, y) = (place % width, place / width);
            if !(left..right).contains(&x) || !(top..bottom).contains(&y) {
                return level;
            }
            let around =
                [[left.wrapping_sub(1), y], [right, y], [x, top.wrapping_sub(1)], [x, bottom]];
            let inside = around.into_iter().filter(|&[x, y]| x < width && y < height);
            let (sum, total) = inside.fold((0.0, 0.0), |(sum, total), [across, down]| {
                let weight = 1.0 / (across.abs_diff(x) + down.abs_diff(y)) as f32;
                (sum + weight * canvas.0[channel].row(down)[across], total + weight)
            });
            if total > 0.0 { sum / total } else { Canvas::GREY }
        })
    }

    /// Tiles the object's whole extent with that strip, so that not even its outline is left.
    pub fn removed_from(&self, canvas: &Canvas) -> Canvas {
        let ((axis, start, width), [left, top, right, bottom]) = (self.strip(), self.padded());
        let source = |place: usize| {
            let mut at = [place % self.size[0], place / self.size[0]];
            if (left..right).contains(&at[0]) && (top..bottom).contains(&at[1]) {
                at[axis] = start + at[axis] % width.max(1);
            }
            at[1] * self.size[0] + at[0]
        };
        let sources: Vec<usize> = (0..self.is_inside.len()).map(source).collect();
        canvas.map(|channel, place, _| canvas.0[channel].values()[sources[place]])
    }
}
