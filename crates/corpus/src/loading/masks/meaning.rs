//! Which class each value of a dataset's masks stands for. No file says so, but all together do.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::{Legend, Regions, Segmentation, VOID};
use vision::{COLOUR, LabelMap};

use crate::cache::Key;
use crate::images::tally;

const USUAL_VOID: u32 = 255;
/// JPEG moves a level by less than this, except at edges.
const JPEG_NOISE: u32 = 32;
/// With fewer objects than this in every mask, consecutive values may as well be nested classes.
const FEWEST_INSTANCES: usize = 4;
/// An index this far above all the others, in hardly any mask, is a slip.
const STRAY_GAP: u32 = 16;
const MOST_CLASSES: usize = 4096;

pub(super) struct Meaning {
    pub(super) segmentation: Segmentation,
    pub(super) in_words: &'static str,
}

fn channels(value: u32) -> [u32; 3] {
    if value & COLOUR == 0 { [value; 3] } else { [16, 8, 0].map(|shift| value >> shift & 255) }
}

fn distance(a: u32, b: u32) -> u32 {
    channels(a).into_iter().zip(channels(b)).map(|(a, b)| a.abs_diff(b)).max().unwrap_or(0)
}

fn is_blurred(map: &LabelMap) -> bool {
    map.is_lossy || map.has_ramps
}

/// The values that were drawn in each mask, without those that blurring made.
fn drawn(maps: &[&LabelMap]) -> Vec<BTreeSet<u32>> {
    let is_drawn =
        |map: &LabelMap, level: &vision::Level| !is_blurred(map) || 2 * level.solid > level.pixels;
    let mut by_area: BTreeMap<u32, (bool, u64)> = BTreeMap::new();
    for map in maps {
        for level in map.values.iter().filter(|level| is_drawn(map, level)) {
            let (is_exact, pixels) = by_area.entry(level.value).or_default();
            (*is_exact, *pixels) = (*is_exact || !map.is_lossy, *pixels + u64::from(level.pixels));
        }
    }
    let mut ranked: Vec<_> = by_area.into_iter().collect();
    ranked.sort_by_key(|&(_, rank)| std::cmp::Reverse(rank));
    let mut known = BTreeSet::new();
    for (value, (is_exact, _)) in ranked.into_iter().take(MOST_CLASSES) {
        if is_exact || known.iter().all(|&other| distance(value, other) >= JPEG_NOISE) {
            known.insert(value);
        }
    }
    let of_map = |map: &&LabelMap| {
        let levels = map.values.iter().filter(|level| is_drawn(map, level));
        levels.map(|level| level.value).filter(|value| known.contains(value)).collect()
    };
    maps.iter().map(of_map).collect()
}

/// Each mask numbers its objects from 1, and their number varies.
fn are_instances(drawn: &[BTreeSet<u32>], void: u32) -> bool {
    let count = |values: &BTreeSet<u32>| {
        let objects: Vec<u32> =
            values.iter().copied().filter(|&own| own != 0 && own != void).collect();
        (objects.last().copied().unwrap_or(0) as usize == objects.len()).then_some(objects.len())
    };
    let counts: Vec<usize> = drawn.iter().filter_map(count).collect();
    let most = counts.iter().copied().max().unwrap_or(0);
    20 * counts.len() >= 19 * drawn.len()
        && most >= FEWEST_INSTANCES
        && 2 * counts.iter().filter(|&&own| own == most).count() <= counts.len()
}

/// Without a list of classes: the indices above a wide gap, if few masks have any.
fn strays(masks_with: &BTreeMap<u32, usize>, masks: usize) -> Vec<u32> {
    let values: Vec<u32> = masks_with.keys().copied().collect();
    let first = values.chunk_by(|a, b| b - a <= STRAY_GAP).next().unwrap_or_default();
    let is_rare = |value: &u32| value & COLOUR == 0 && masks_with[value] <= masks.div_ceil(50);
    values[first.len()..]
        .iter()
        .copied()
        .filter(|value| first.len() > 1 && is_rare(value))
        .collect()
}

fn listed<'a>(legend: &'a Legend, palette: &[[u8; 3]], value: u32) -> Option<&'a String> {
    let colour =
        palette.get(value as usize).copied().unwrap_or(channels(value).map(|own| own as u8));
    let by_index = legend.by_index.get(&value);
    let by_colour = legend.by_colour.get(&colour).filter(|_| value <= 255 || value & COLOUR != 0);
    by_colour.or(by_index)
}

impl Meaning {
    pub(super) fn of(maps: &[&LabelMap], legend: &Legend, ignore_index: Option<u16>) -> Self {
        let (drawn, void) = (drawn(maps), ignore_index.map_or(USUAL_VOID, u32::from));
        let mut masks_with = tally(drawn.iter().flatten().copied());
        let objects: Vec<u32> = masks_with.keys().copied().filter(|&value| value != 0).collect();
        // Tools write the foreground as 1 or as 255, and some datasets have both.
        let is_binary = ignore_index.is_none_or(|own| !masks_with.contains_key(&own.into()))
            && legend.by_index.len() <= 2
            && (objects.len() <= 1
                || objects == [1, 255] && drawn.iter().all(|own| own.range(1..).count() < 2));
        let one_class = |name: &str, in_words, void: Option<u32>| {
            let class = |&value: &u32| {
                (value, if Some(value) == void { VOID } else { value.min(1) as u16 })
            };
            let name = legend.by_index.values().last().map_or(name, String::as_str);
            let classes = vec!["background".into(), name.into()];
            let values = masks_with.keys().chain(&[0]).map(class).collect();
            let segmentation =
                Segmentation { classes, background: Some(0), gives_boxes: false, values };
            Self { segmentation, in_words }
        };
        if is_binary {
            return one_class("foreground", "binary", None);
        }
        if legend.by_index.is_empty() && are_instances(&drawn, void) {
            return one_class(
                "object",
                "instance ids (a classes.txt makes them classes)",
                Some(void),
            );
        }
        let has_colours = masks_with.keys().any(|value| value & COLOUR != 0);
        // Among colours, 255 is white.
        let void = Some(void).filter(|_| !has_colours || ignore_index.is_some());
        masks_with.retain(|&value, _| Some(value) != void);
        let (strays, palette) = (strays(&masks_with, maps.len()), &maps[0].palette);
        let name = |value: u32| match value {
            _ if !legend.by_index.is_empty() => listed(legend, palette, value).cloned(),
            _ if strays.contains(&value) => None,
            0 if is_mostly_zero(maps) => Some("background".into()),
            _ if has_colours => {
                Some(format!("#{}", channels(value).map(|own| format!("{own:02x}")).concat()))
            }
            _ => Some(format!("class {value}")),
        };
        let (mut names, mut classes) =
            (Vec::new(), BTreeMap::from_iter(void.map(|own| (own, VOID))));
        for (value, name) in masks_with.keys().filter_map(|&value| Some((value, name(value)?))) {
            let is_void = is_one_of(&name, &["void", "ignore", "unlabeled", "unlabelled"]);
            let place = names.iter().position(|own| *own == name).unwrap_or(names.len());
            names.extend((!is_void && place == names.len()).then_some(name));
            classes.insert(value, if is_void { VOID } else { place as u16 });
        }
        let background = names.iter().position(|name| is_one_of(name, &["background", "bg"]));
        let background = background.map(|place| place as u16);
        Self {
            segmentation: Segmentation {
                classes: names,
                background,
                gives_boxes: false,
                values: classes,
            },
            in_words: if has_colours { "class colours" } else { "class indices" },
        }
    }

    pub(super) fn regions(&self, content: Key, map: &LabelMap) -> Regions {
        let class = |value: u32| class_of(&self.segmentation, value, is_blurred(map));
        let (mut areas, mut unknown) = (BTreeMap::<u16, f32>::new(), Vec::new());
        for level in &map.values {
            match class(level.value) {
                None => unknown.push(level.value),
                Some(VOID) => {}
                Some(class) => {
                    *areas.entry(class).or_default() +=
                        level.pixels as f32 / (map.size[0] as f32 * map.size[1] as f32)
                }
            }
        }
        let run = |&[value, length]: &[u32; 2]| {
            std::iter::repeat_n(class(value).unwrap_or(VOID), length as usize)
        };
        let cells: Vec<u16> = map.cells.iter().flat_map(run).collect();
        let mut regions = Regions::new(areas.into_iter().collect(), &cells);
        (regions.size, regions.is_blurred) = (Some(map.size), is_blurred(map));
        (regions.unknown, regions.contents) = (unknown, vec![content]);
        regions
    }
}

/// In a blurred mask, a value between the classes' belongs to the nearest.
pub(super) fn class_of(segmentation: &Segmentation, value: u32, is_blurred: bool) -> Option<u16> {
    let values = &segmentation.values;
    let nearest = || values.iter().min_by_key(|own| distance(*own.0, value)).map(|own| own.1);
    values.get(&value).or_else(|| is_blurred.then(nearest)?).copied()
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| name.trim_matches('_').eq_ignore_ascii_case(known))
}

/// Zero is the largest value of most masks, as a background is.
fn is_mostly_zero(maps: &[&LabelMap]) -> bool {
    10 * maps.iter().filter(|map| map.values[0].value == 0).count() >= 6 * maps.len()
}
