//! Labels and boxes from masks, so that every check on objects serves a segmentation dataset too.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::{GRID, Regions, Segmentation};
use data::{BoundingBox, CoordinateSpace, Dataset, Rect};

/// Gives each class in an image the box of its largest region.
pub(super) fn derive(dataset: &mut Dataset) {
    let Some(segmentation) = &mut dataset.segmentation else { return };
    let areas =
        dataset.images.iter().flat_map(|image| &image.regions).flat_map(|regions| &regions.areas);
    let shown = BTreeSet::from_iter(areas.map(|&(class, _)| class));
    let objects = Vec::from_iter(shown.into_iter().filter(|&class| segmentation.is_object(class)));
    let annotated: BTreeSet<_> = dataset
        .images
        .iter()
        .filter(|image| image.regions.is_some())
        .map(|image| image.split.clone())
        .collect();
    for image in &mut dataset.images {
        let Some(regions) = &image.regions else {
            image.lacks_label_file = annotated.contains(&image.split);
            continue;
        };
        let place = |class: &u16| objects.binary_search(class).ok();
        let object = |(class, rect)| Some(BoundingBox::new(place(&class)?, rect));
        image.boxes = largest_regions(regions, segmentation).filter_map(object).collect();
        image.labels = regions.areas.iter().filter_map(|(class, _)| place(class)).collect();
        image.space = CoordinateSpace::Relative;
    }
    dataset.classes =
        objects.iter().map(|&class| segmentation.classes[usize::from(class)].clone()).collect();
    (dataset.has_boxes, segmentation.gives_boxes) = (true, true);
}

fn largest_regions(
    regions: &Regions,
    segmentation: &Segmentation,
) -> impl Iterator<Item = (u16, Rect)> {
    let (cells, mut is_seen) = (regions.cells(), [false; GRID * GRID]);
    let mut largest: BTreeMap<u16, (usize, [usize; 4])> = BTreeMap::new();
    for (start, &class) in
        cells.iter().enumerate().filter(|(_, class)| segmentation.is_object(**class))
    {
        if std::mem::replace(&mut is_seen[start], true) {
            continue;
        }
        let (mut waiting, mut size, mut extent) = (vec![start], 0, [GRID, GRID, 0, 0]);
        while let Some(cell) = waiting.pop() {
            let (x, y) = (cell % GRID, cell / GRID);
            size += 1;
            extent =
                [extent[0].min(x), extent[1].min(y), extent[2].max(x + 1), extent[3].max(y + 1)];
            let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
            let inside = around.into_iter().filter(|&(x, y)| x < GRID && y < GRID);
            let is_new = |&next: &usize| {
                cells[next] == class && !std::mem::replace(&mut is_seen[next], true)
            };
            waiting.extend(inside.map(|(x, y)| y * GRID + x).filter(is_new));
        }
        let best = largest.entry(class).or_default();
        *best = (*best).max((size, extent));
    }
    largest.into_iter().map(|(class, (_, extent))| {
        let [left, top, right, bottom] = extent.map(|edge| edge as f32 / GRID as f32);
        (class, Rect { left, top, right, bottom })
    })
}
