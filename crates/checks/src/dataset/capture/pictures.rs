//! Each class as pictures: its mean image, and heat maps of its position and size.

use corpus::Corpus;
use corpus::features::Feature::{self, Described};
use corpus::scan::PREVIEW_SIDE;
use data::Rect;
use report::{Block, Tile};
use vision::{Descriptor, Picture};

use super::{Class, Habit};
use crate::engine::outcome::{ROW_LENGTH, gallery};

const COLOURS: Feature = Described(Descriptor::Miniature);
const EDGES: Feature = Described(Descriptor::Edges);
const CLASSES_SHOWN: usize = 3 * ROW_LENGTH;
const FACING_SHOWN: usize = 4;
const POSITION_GRID: usize = 32;
const SIZE_GRID: usize = 10;

/// The edges stand in for the object only where there are no boxes.
pub(super) fn features(corpus: &Corpus) -> &'static [Feature] {
    if corpus.datasets[0].has_boxes { &[COLOURS] } else { &[COLOURS, EDGES] }
}

pub(super) fn blocks(corpus: &Corpus, classes: &[Class]) -> Vec<Block> {
    let has_boxes = corpus.datasets[0].has_boxes;
    let blocks = [
        per_class(
            "The mean image",
            "The more that can be made out in it, the more alike the images are.",
            classes,
            |class| Some(Picture::from_colours(&mean(corpus, class, COLOURS)?)),
        ),
        per_class(
            "Where the objects sit",
            "How often each part of the frame lies in a box; brighter is more often.",
            classes,
            |class| Some(heat_map(&coverage(&class.placement.as_ref()?.rects))),
        ),
        per_class(
            "How large they are",
            "Box width grows to the right and height downwards, up to the whole image.",
            classes,
            |class| Some(heat_map(&sizes(&class.placement.as_ref()?.rects))),
        ),
        per_class(
            "Where the detail lies",
            "The mean edge strength, which stands in for the object where there are no boxes.",
            classes,
            |class| Some(heat_map(&(!has_boxes).then(|| mean(corpus, class, EDGES))??)),
        ),
        facing_gallery(corpus, classes),
    ];
    blocks.into_iter().flatten().collect()
}

/// A gallery with one picture for each class.
fn per_class(
    title: &str,
    caption: &str,
    classes: &[Class],
    draw: impl Fn(&Class) -> Option<Picture>,
) -> Option<Block> {
    let tile = |class: &Class| {
        let jpeg = Some(draw(class)?.preview(PREVIEW_SIDE));
        Some(Tile { caption: class.class.clone(), jpeg, ..Tile::default() })
    };
    let mut caption = caption.to_owned();
    if classes.len() > CLASSES_SHOWN {
        caption += &format!(" These are the {CLASSES_SHOWN} largest classes.");
    }
    let tiles = classes.iter().take(CLASSES_SHOWN).filter_map(tile).collect();
    gallery(title, caption, [(String::new(), tiles)])
}

fn facing_gallery(corpus: &Corpus, classes: &[Class]) -> Option<Block> {
    let row = |class: &Class| {
        let tiles = class.typical.iter().take(ROW_LENGTH).map(|&image| corpus.tile(image, ""));
        (class.class.clone(), tiles.collect())
    };
    let rows = classes.iter().filter(|class| class.has(Habit::Facing)).take(FACING_SHOWN).map(row);
    gallery("Facing one way", "The images that face their class's usual way most clearly.", rows)
}

fn mean(corpus: &Corpus, class: &Class, feature: Feature) -> Option<Vec<f32>> {
    // Text that many images have in one place would be legible in their mean.
    let shown = class.images.iter().filter(|&&image| !corpus.image(image).has_burnt_in_text());
    let mut vectors = shown.clone().map(|&image| corpus.features.of(image, feature));
    let mut sums = vectors.next()?.to_vec();
    for vector in vectors {
        sums.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
    }
    let images = shown.count() as f32;
    Some(sums.into_iter().map(|sum| sum / images).collect())
}

fn coverage(rects: &[Rect]) -> Vec<f32> {
    let span = |from: f32, to: f32| {
        (from * POSITION_GRID as f32) as usize
            ..((to * POSITION_GRID as f32).ceil() as usize).min(POSITION_GRID)
    };
    let mut counts = vec![0.0; POSITION_GRID * POSITION_GRID];
    for rect in rects {
        span(rect.top, rect.bottom).for_each(|y| {
            span(rect.left, rect.right).for_each(|x| counts[y * POSITION_GRID + x] += 1.0)
        });
    }
    counts
}

fn sizes(rects: &[Rect]) -> Vec<f32> {
    let cell = |share: f32| ((share * SIZE_GRID as f32) as usize).min(SIZE_GRID - 1);
    let mut counts = vec![0.0; SIZE_GRID * SIZE_GRID];
    rects
        .iter()
        .for_each(|rect| counts[cell(rect.height()) * SIZE_GRID + cell(rect.width())] += 1.0);
    counts
}

/// Colours the values from dark blue at zero through red to pale yellow at the largest value.
fn heat_map(values: &[f32]) -> Picture {
    const STOPS: [[f32; 3]; 3] = [[0.05, 0.05, 0.2], [0.8, 0.25, 0.3], [1.0, 0.95, 0.6]];
    let largest = values.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let colour = |value: &f32| {
        let place = 2.0 * value / largest;
        let stop = (place as usize).min(1);
        [0, 1, 2]
            .map(|c| STOPS[stop][c] + (place - stop as f32) * (STOPS[stop + 1][c] - STOPS[stop][c]))
    };
    Picture::from_colours(&values.iter().flat_map(colour).collect::<Vec<_>>())
}
