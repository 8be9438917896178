//! Tells one product in two colours from a copy whose tones were edited.
//!
//! An edit changes the whole image, and only so far. Another colour of a product changes the product
//! alone, further than an edit would, and leaves its edges where they were.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use crate::Fingerprint;

const SIDE: usize = Fingerprint::DETAIL_SIDE;
const CELLS: usize = 16;

// Differences are in 8-bit levels. `benchmarks/copies.py` measures what these values find and miss.

/// Compression and resampling change a cell by less, and so does the light between two shots.
const UNCHANGED: f32 = 12.0;
/// Compression changes a cell's brightness by less, and a conversion to grey not at all.
const UNCHANGED_IN_GREY: f32 = 2.0;
/// With less of the image unchanged, there is no backdrop to judge the product against.
const LEAST_BACKDROP: f32 = 0.2;
/// Fewer changed cells than this are a speck, not a product.
const FEWEST_CHANGED: usize = 3;
/// The strongest usual edits add this much brightness, or multiply brightness or contrast by this.
const MOST_OFFSET: f32 = 40.0;
const MOST_GAIN: f32 = 1.55;
/// They multiply saturation by this, or turn the hue by 35 degrees, which has this cosine.
const MOST_SATURATION: f32 = 2.5;
const COSINE_OF_MOST_HUE: f32 = 0.82;
/// White balance tints a cell by this much. Twice as much is allowed where a crop has shifted the
/// coarse grid of colours.
const MOST_TINT: f32 = 24.0;
/// The weights of Rec. 601 and Rec. 709 give a saturated colour greys that differ by this much.
const MOST_BETWEEN_GREYS: f32 = 22.0;
/// A mild edit is this share of the strongest usual one. Two colours of a product are seldom so close.
const MILD: f32 = 0.5;
/// No edit of brightness changes a darker cell, so such a backdrop rules none out.
const BLACK: f32 = 16.0;
/// Compression noise has this slope, in levels per pixel.
const NOISE: f32 = 1.5;
/// The slopes of the edges that only one image has, as a share of the change in its cells. Nearly all
/// boxes and watermarks exceed this, and 97% of the pairs of one product's colours stay below it.
const MOST_NEW_EDGES: f32 = 0.07;
/// White balance multiplies red or blue by up to this much more or less than one.
const MOST_CAST: f32 = 0.15;
/// The share of the squared difference in colour that clipping may leave unexplained by a cast.
const MOST_BESIDE_CAST: f32 = 0.25;

/// How the colours of two images of one shape differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Colouring {
    /// They are the same, or differ as after an edit.
    Same,
    /// A strong edit could explain the difference, and so could a similar colour of the product.
    Ambiguous,
    /// The images show one product in two colours.
    Recoloured,
}

/// The brightness and the colours of one of two aligned images.
pub(super) struct Tones {
    pub levels: Grid<SIDE>,
    /// Red minus green, and blue minus green.
    pub colours: [Grid<CELLS>; 2],
}

/// One cell of one image.
#[derive(Clone, Copy)]
struct Cell {
    level: f32,
    /// A point of the colour wheel: its angle is the hue, and its length the saturation.
    colour: [f32; 2],
    /// The mean steepness of its pixels.
    texture: f32,
}

/// One cell of both images.
struct CellPair {
    dark: Cell,
    light: Cell,
    /// How much the slopes of its pixels differ where only one of the images has an edge.
    new_edges: f32,
}

/// `overlap` marks the cells that both images show. `is_moved` says that one is shifted or scaled.
pub(super) fn colouring(tones: [&Tones; 2], overlap: &Grid<CELLS>, is_moved: bool) -> Colouring {
    let cells = cell_pairs(tones, overlap);
    let is_made_grey = tones[0].is_grey() != tones[1].is_grey();
    let is_within = |cell: &CellPair, most_levels: f32| {
        cell.brightening() <= most_levels && (is_made_grey || cell.tint() <= UNCHANGED)
    };
    let is_enough = |part: usize| part as f32 >= LEAST_BACKDROP * cells.len() as f32;
    let backdrop = Vec::from_iter(cells.iter().filter(|cell| is_within(cell, UNCHANGED)));
    let unchanged = if is_made_grey { UNCHANGED_IN_GREY } else { UNCHANGED };
    let changed = Vec::from_iter(cells.iter().filter(|cell| !is_within(cell, unchanged)));
    if changed.len() < FEWEST_CHANGED || is_covered(&changed) {
        return Colouring::Same;
    }
    // A third of the changed cells must show it, as those on the outline are partly backdrop.
    let typical = |strength: &dyn Fn(&CellPair) -> f32| {
        let mut strengths = Vec::from_iter(changed.iter().map(|cell| strength(cell)));
        strengths.sort_by(f32::total_cmp);
        strengths[2 * (strengths.len() - 1) / 3]
    };
    let most_tint = if is_moved { 2.0 * MOST_TINT } else { MOST_TINT };
    let [of_brightness, of_colour] = if is_made_grey {
        [typical(&|cell| cell.brightening() / MOST_BETWEEN_GREYS), 0.0]
    } else {
        [typical(&CellPair::brightness_edit), typical(&|cell| cell.colour_edit(most_tint))]
    };
    let has_backdrop = is_enough(backdrop.len());
    let is_lit = is_enough(backdrop.iter().filter(|cell| cell.light.level > BLACK).count());
    let shows_brightness = is_lit || is_made_grey;
    if has_backdrop && (of_colour > 1.0 || (shows_brightness && of_brightness > 1.0)) {
        Colouring::Recoloured
    } else if is_made_grey || of_brightness.max(of_colour) > if has_backdrop { MILD } else { 1.0 } {
        Colouring::Ambiguous
    } else {
        Colouring::Same
    }
}

/// A box or a watermark also changes only a part of an image, but it brings edges of its own.
fn is_covered(changed: &[&CellPair]) -> bool {
    let new_edges: f32 = changed.iter().map(|cell| cell.new_edges).sum();
    let change: f32 = changed.iter().map(|cell| cell.brightening().max(cell.tint())).sum();
    new_edges > MOST_NEW_EDGES * change
}

/// Whether the colours differ by a cast that grows with the brightness, as white balance gives.
pub(super) fn is_rebalanced([a, b]: [&Tones; 2], overlap: &Grid<CELLS>) -> bool {
    let within = |grid: Grid<CELLS>| grid.zip(overlap, |value, inside| value * inside);
    let light = within(pooled(&a.levels));
    let (mut explained, mut total) = (0.0, 0.0);
    for (a, b) in a.colours.iter().zip(&b.colours) {
        let difference = within(a.zip(b, |a, b| a - b));
        let cast =
            (difference.dot(&light) / light.dot(&light).max(1.0)).clamp(-MOST_CAST, MOST_CAST);
        explained += cast * (2.0 * difference.dot(&light) - cast * light.dot(&light));
        total += difference.dot(&difference);
    }
    total - explained < MOST_BESIDE_CAST * total
}

impl Tones {
    fn is_grey(&self) -> bool {
        let squares: f32 = self.colours.iter().map(|channel| channel.dot(channel)).sum();
        squares < (2 * CELLS * CELLS) as f32 * super::colours::GREY.powi(2)
    }
}

impl CellPair {
    fn brightening(&self) -> f32 {
        self.light.level - self.dark.level
    }

    fn tint(&self) -> f32 {
        length([0, 1].map(|axis| self.light.colour[axis] - self.dark.colour[axis]))
    }

    /// The weakest edit that explains the change of brightness, as a share of the strongest usual one.
    fn brightness_edit(&self) -> f32 {
        let as_gain = |smaller: f32| self.brightening() / smaller.max(1.0) / (MOST_GAIN - 1.0);
        let mut weakest = (self.brightening() / MOST_OFFSET).min(as_gain(self.dark.level));
        // More contrast darkens a product on white and deepens its shading. A darker dye flattens it.
        if self.dark.texture > self.light.texture + NOISE / 8.0 || self.dark.level < BLACK {
            weakest = weakest.min(as_gain(255.0 - self.light.level));
        }
        weakest
    }

    /// The same for the change of hue and saturation.
    fn colour_edit(&self, most_tint: f32) -> f32 {
        let [a, b] = [self.dark.colour, self.light.colour];
        let [weaker, stronger] = [length(a).min(length(b)).max(1.0), length(a).max(length(b))];
        let cosine = (a[0] * b[0] + a[1] * b[1]) / (weaker * stronger.max(1.0));
        let of_hue = ((1.0 - cosine).max(0.0) / (1.0 - COSINE_OF_MOST_HUE)).sqrt();
        let of_saturation = (stronger / weaker - 1.0) / (MOST_SATURATION - 1.0);
        of_hue.max(of_saturation).min(self.tint() / most_tint)
    }
}

fn length([x, y]: [f32; 2]) -> f32 {
    (x * x + y * y).sqrt()
}

/// The mean of each cell.
fn pooled(pixels: &Grid<SIDE>) -> Grid<CELLS> {
    pixels.halved::<{ SIDE / 2 }>().halved()
}

/// How much two slopes differ beyond noise, as far as they are not one edge in both images. An
/// outline may change its strength and its sign with the product's colour, but not its direction.
#[inline(always)]
fn new_edge(a: [f32; 2], b: [f32; 2]) -> f32 {
    let squared = |[x, y]: [f32; 2]| x * x + y * y + NOISE * NOISE;
    let parallel = (a[0] * b[0] + a[1] * b[1]).powi(2) / (squared(a) * squared(b));
    (length([a[0] - b[0], a[1] - b[1]]) - NOISE).max(0.0) * (1.0 - parallel)
}

fn cell_pairs(tones: [&Tones; 2], overlap: &Grid<CELLS>) -> Vec<CellPair> {
    let slopes = tones.map(|image| image.levels.slopes());
    let slope = |image: usize, y: usize, x: usize| {
        let [across, down] = &slopes[image];
        [across.0[y][x] / SIDE as f32, down.0[y][x] / SIDE as f32]
    };
    let new_edges = pooled(&Grid::from_fn(|y, x| new_edge(slope(0, y, x), slope(1, y, x))));
    let textures = [0, 1].map(|image| pooled(&Grid::from_fn(|y, x| length(slope(image, y, x)))));
    let levels = tones.map(|image| pooled(&image.levels));
    let cell_pair = |(y, x): (usize, usize)| {
        let [a, b] = [0, 1].map(|image| {
            let [red, blue] = tones[image].colours.each_ref().map(|channel| channel.0[y][x]);
            let colour = [red - blue / 2.0, blue * 0.75f32.sqrt()];
            Cell { level: levels[image].0[y][x], colour, texture: textures[image].0[y][x] }
        });
        let (dark, light) = if a.level <= b.level { (a, b) } else { (b, a) };
        CellPair { dark, light, new_edges: new_edges.0[y][x] }
    };
    let places = (0..CELLS).flat_map(|y| (0..CELLS).map(move |x| (y, x)));
    places.filter(|&(y, x)| overlap.0[y][x] > 0.0).map(cell_pair).collect()
}
