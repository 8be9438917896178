//! What is kept of an image's mask files: the area of each class, and a coarse grid.

use std::collections::BTreeMap;

use data::masks::{Coding, GRID, Regions, Segmentation, VOID};
use vision::LabelMap;

use super::layers::{FileCoding, Layers};
use super::levels::{is_blurred, is_zeros_and_ones};
use super::meaning::Meaning;
use crate::cache::Key;

/// Returns each class's share of a grid.
pub(super) fn areas(cells: &[u16]) -> Vec<(u16, f32)> {
    let counts = crate::images::tally(cells.iter().copied().filter(|&class| class != VOID));
    counts.into_iter().map(|(class, count)| (class, count as f32 / cells.len() as f32)).collect()
}

/// Returns those of an image that shows nothing.
pub(super) fn blank(masks: &Segmentation) -> Regions {
    let cells = [masks.blank(); GRID * GRID];
    Regions::new(areas(&cells), &cells)
}

/// `file_classes` has the class of each file, or else is empty.
pub(super) fn of_files(
    meaning: &Meaning,
    files: &[&(Key, LabelMap)],
    file_classes: Vec<String>,
) -> Option<Regions> {
    let (masks, size) = (&meaning.segmentation, files.first()?.1.size);
    let has_soft_edges = |map: &LabelMap| {
        let is_between = |value: u32| value != 0 && masks.coding != Coding::Binary { full: value };
        meaning.has_soft_edges
            && !is_zeros_and_ones(map)
            && map.values.iter().any(|level| is_between(level.value))
    };
    let is_blurred = files.iter().any(|(_, map)| is_blurred(map) || has_soft_edges(map));
    let (mut exact_areas, mut layers) = (BTreeMap::<u16, f32>::new(), Layers::default());
    let (mut unknown, mut unknown_area) = (Vec::new(), 0.0);
    for (place, (_, map)) in files.iter().enumerate() {
        let class_of = FileCoding { masks, is_blurred, class: file_classes.get(place) }.class_of();
        for level in &map.values {
            let area = level.pixels as f32 / (map.size[0] as f32 * map.size[1] as f32);
            match class_of(level.value) {
                None => {
                    unknown.push(level.value);
                    unknown_area += area;
                }
                Some(VOID) => {}
                Some(class) => *exact_areas.entry(class).or_default() += area,
            }
        }
        let run = |&[value, length]: &[u32; 2]| {
            std::iter::repeat_n(class_of(value).unwrap_or(VOID), length as usize)
        };
        layers.add(map.cells.iter().flat_map(run).collect(), |class| masks.is_object(class));
    }
    // Several files may overlap, so the grid gives the area of every class that it shows.
    if files.len() > 1 {
        exact_areas.retain(|&class, _| masks.is_object(class));
        exact_areas.extend(areas(&layers.top));
    }
    let mut regions = Regions::new(exact_areas.into_iter().collect(), &layers.top);
    (regions.size, regions.is_blurred) = (Some(size), is_blurred);
    (regions.unknown, regions.unknown_area) = (unknown, unknown_area);
    regions.contents = files.iter().map(|(content, _)| *content).collect();
    regions.file_classes = file_classes;
    Some(regions)
}
