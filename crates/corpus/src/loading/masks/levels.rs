//! Tells the values that were drawn in a dataset's masks from those that blurring made.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::GRID;
use readings::Evidence;
use vision::{COLOUR, LabelMap, Level, value_distance};

/// JPEG moves a level by less than this, except at edges.
pub const JPEG_NOISE: u32 = 32;
/// Class indices lie closer together than this, and levels that were chosen to be seen do not.
pub(super) const WIDE_GAP: u32 = 16;
/// Inside a region of a JPEG, cells this far apart differ by less than `FLAT_NOISE`.
const FLAT_REACH: usize = 3;
const FLAT_NOISE: u32 = 12;
const MOST_CLASSES: usize = 4096;
/// A value with fewer pixels than this in the average mask that has it is a speck.
const FEWEST_PIXELS: u64 = 4;
/// A value with fewer pixels than this inside its regions has none.
const FEWEST_SOLID: u64 = 16;
/// More levels than this along the edges are no thin classes.
const MOST_THIN_CLASSES: usize = 8;

/// What some masks have of one value.
#[derive(Clone, Copy, Default)]
struct Total {
    masks: u64,
    pixels: u64,
    solid: u64,
    /// It occurs in a file that is no JPEG.
    is_exact: bool,
}

/// Sums the levels that `counted` returns of each mask.
fn totals(maps: &[&LabelMap], counted: impl Fn(usize) -> Vec<Level>) -> BTreeMap<u32, Total> {
    let mut totals = BTreeMap::<u32, Total>::new();
    for (place, map) in maps.iter().enumerate() {
        for level in counted(place) {
            let total = totals.entry(level.value).or_default();
            total.masks += 1;
            total.pixels += u64::from(level.pixels);
            total.solid += u64::from(level.solid);
            total.is_exact |= !map.is_lossy;
        }
    }
    totals
}

impl Total {
    fn is_speck(&self) -> bool {
        self.pixels < FEWEST_PIXELS * self.masks
    }

    fn fills_regions(&self) -> bool {
        self.solid >= FEWEST_SOLID && 4 * self.solid > self.pixels
    }
}

pub(super) fn is_blurred(map: &LabelMap) -> bool {
    map.is_lossy || map.has_ramps
}

/// Whether these ascending values are colours or grey levels, as opposed to indices.
pub(super) fn are_spread(values: &[u32]) -> bool {
    values.len() > 1 && values.windows(2).all(|pair| pair[1] - pair[0] >= WIDE_GAP)
        || values.iter().any(|value| value & COLOUR != 0)
}

/// Whether these ascending values rise in equal steps, up to rounding.
pub(super) fn are_even_steps(values: &[u32]) -> bool {
    let steps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    steps().max().zip(steps().min()).is_some_and(|(most, least)| most - least <= 3 && least > 3)
}

/// Returns the values inside the regions of a JPEG, where noise may leave no two pixels equal.
fn flat_values(map: &LabelMap) -> BTreeSet<u32> {
    let (cells, inner) = (map.cell_values(), FLAT_REACH..GRID - FLAT_REACH);
    let is_flat = |&cell: &usize| {
        let steps = [FLAT_REACH, FLAT_REACH * GRID].into_iter();
        let mut around = steps.flat_map(|step| [cell - step, cell + step]);
        around.all(|other| value_distance(cells[cell], cells[other]) < FLAT_NOISE)
    };
    let is_inner = |cell: &usize| inner.contains(&(cell / GRID)) && inner.contains(&(cell % GRID));
    (0..cells.len()).filter(is_inner).filter(is_flat).map(|cell| cells[cell]).collect()
}

fn drawn_levels(map: &LabelMap) -> Vec<Level> {
    let flat = if map.is_lossy { flat_values(map) } else { BTreeSet::new() };
    let is_drawn = |level: &&Level| {
        !is_blurred(map) || 2 * level.solid > level.pixels || flat.contains(&level.value)
    };
    map.values.iter().filter(is_drawn).copied().collect()
}

/// Returns the values that were drawn in each mask.
pub(super) fn drawn(maps: &[&LabelMap]) -> Vec<BTreeSet<u32>> {
    let levels = Vec::from_iter(maps.iter().map(|map| drawn_levels(map)));
    let mut totals = totals(maps, |place| levels[place].clone());
    // A speck among indices may be a tiny object. Among colours or levels it is a bit of an edge.
    let large = totals.iter().filter(|(_, total)| !total.is_speck());
    let large = Vec::from_iter(large.map(|(&value, _)| value));
    if large.len() > 2 && are_spread(&large) {
        totals.retain(|_, total| !total.is_speck());
    }
    let mut ranked = Vec::from_iter(totals);
    ranked.sort_by_key(|(_, total)| std::cmp::Reverse((total.is_exact, total.pixels)));
    let mut known = BTreeSet::new();
    for (value, total) in ranked.into_iter().take(MOST_CLASSES) {
        if total.is_exact || known.iter().all(|&other| value_distance(value, other) >= JPEG_NOISE) {
            known.insert(value);
        }
    }
    let of_map = |levels: &Vec<Level>| {
        levels.iter().map(|level| level.value).filter(|value| known.contains(value)).collect()
    };
    levels.iter().map(of_map).collect()
}

/// Masks in which one value is drawn on black, and all others lie along its edges.
#[derive(Clone, Copy)]
pub(super) struct SoftEdges {
    pub(super) full: u32,
    /// How surely the other values are no thin classes.
    pub(super) evidence: Evidence,
}

/// A sharp mask of 0 and 1 is binary in any company.
pub(super) fn is_zeros_and_ones(map: &LabelMap) -> bool {
    !map.is_lossy && map.values.iter().all(|level| level.value <= 1)
}

/// Whether many pixels have another hue than `full`, or in a JPEG gather around one level below it.
/// Such a class may fill no region with one exact value.
fn has_second_class(totals: &BTreeMap<u32, Total>, full: u32, is_lossy: bool) -> bool {
    let (mut near_full, mut other_hue, mut between) = (0, 0, [0; 256]);
    for (&value, total) in totals {
        let [from_black, from_full] = [0, full].map(|end| value_distance(value, end));
        if from_black + from_full > value_distance(full, 0) + 2 * JPEG_NOISE {
            other_hue += total.pixels;
        } else if from_full < JPEG_NOISE {
            near_full += total.pixels;
        } else {
            between[from_black.min(255) as usize] += total.pixels;
        }
    }
    let windows = between.windows(WIDE_GAP as usize).map(|levels| levels.iter().sum::<u64>());
    let at_one_level = windows.max().unwrap_or(0);
    let gathers = is_lossy && 3 * at_one_level > between.iter().sum::<u64>();
    20 * other_hue > near_full || gathers && 10 * at_one_level > near_full
}

impl SoftEdges {
    pub(super) fn find(maps: &[&LabelMap], void: Option<u32>) -> Option<Self> {
        let brightness = |value: u32| value_distance(value, 0);
        let mut totals = totals(maps, |place| {
            let map = maps[place];
            let darkest = if map.is_lossy { JPEG_NOISE } else { 1 };
            let is_lit =
                |level: &&Level| brightness(level.value) >= darkest && Some(level.value) != void;
            map.values.iter().filter(|_| !is_zeros_and_ones(map)).filter(is_lit).copied().collect()
        });
        let peak =
            totals.keys().copied().map(brightness).max().filter(|&peak| peak >= 2 * JPEG_NOISE)?;
        let bright = totals.iter().filter(|(value, _)| brightness(**value) + JPEG_NOISE > peak);
        let (&full, &of_full) = bright.max_by_key(|(_, total)| total.pixels)?;
        let is_lossy = maps.iter().any(|map| map.is_lossy);
        let is_nearly_full =
            |value: u32| value_distance(value, full) < JPEG_NOISE && (is_lossy || full == 255);
        let is_region = |(&value, total): (&u32, &Total)| {
            total.fills_regions() && value != full && !is_nearly_full(value)
        };
        if totals.iter().any(is_region) || has_second_class(&totals, full, is_lossy) {
            return None;
        }
        totals.remove(&full);
        if totals.is_empty() && !is_lossy {
            return None;
        }
        let with_objects = maps.iter().filter(|map| map.values.len() > 1).count();
        let has_ramps = 2 * maps.iter().filter(|map| map.has_ramps).count() >= with_objects;
        let are_indices = totals.keys().copied().eq(1..=totals.len() as u32);
        let evidence = match totals.values().map(|total| total.pixels).sum::<u64>() {
            _ if is_lossy => Evidence::Shown,
            _ if are_indices && totals.len() < JPEG_NOISE as usize => return None,
            _ if has_ramps || totals.len() > MOST_THIN_CLASSES => Evidence::Shown,
            _ if totals.values().all(Total::is_speck) => Evidence::Shown,
            pixels if 20 * pixels < of_full.pixels => Evidence::Usual,
            _ => return None,
        };
        Some(Self { full, evidence })
    }
}
