//! Variants of the training images, strongest along what `capture` has found.

use checks::handover::{Captures, ClassCapture, Habit};
use checks::{CheckInfo, Outcome};
use corpus::relations::VARIANT;
use corpus::{Corpus, ImageId, Mode};
use data::{BoundingBox, CoordinateSpace, Image, Rect, Split};
use learn::Random;
use rand::RngExt;
use report::{Block, Cell, CheckReport, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use vision::Variation;
use words::{count, list};

use crate::FixedDataset;
use crate::config::AugmentConfig;

pub const INFO: CheckInfo = CheckInfo {
    name: "augment",
    question: "Vary the training images",
    manual: include_str!("../../../docs/remedies/augment.md"),
    modes: &[Mode::Fix],
    values_schema: Values::json_schema,
};

/// The habits that are measured as a share, each with the name of that share.
const MEASURES: [(Habit, &str); 3] = [
    (Habit::Facing, "told from its mirror image"),
    (Habit::Position, "in one place"),
    (Habit::Size, "of one size"),
];
const UNTOUCHED: [&str; 4] = [
    "viewpoint",
    "background",
    "what the photographer chose to show",
    "objects smaller or further away",
];
/// The least side of a crop: without boxes, with them, and against a habit.
const CROPS: [f32; 3] = [0.85, 0.8, 0.5];
/// How far light varies, as a logarithm: usually, and against a habit.
const JITTERS: [f32; 2] = [0.12, 0.4];
/// A crop may leave this much of a box, or at most that little and drop it.
const VISIBLE: (f32, f32) = (0.7, 0.05);
const CROPS_TRIED: usize = 30;
const ROWS_SHOWN: usize = 12;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FixAugment")]
struct Values {
    added: usize,
    /// The findings of `capture` in the training images, before and after.
    before: Vec<&'static str>,
    after: Vec<&'static str>,
    rows: Vec<Row>,
    /// What no such variant changes.
    untouched: [&'static str; 4],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AugmentRow")]
struct Row {
    class: String,
    measure: &'static str,
    before: Estimate,
    after: Estimate,
}

pub fn is_for_training(image: &Image) -> bool {
    image.split.as_ref().is_none_or(|split| *split == Split::Train)
}

fn classes(capture: &CheckReport) -> &[ClassCapture] {
    capture.handed().map_or(&[], |Captures(classes)| classes)
}

fn has_habit(capture: &CheckReport, habit: Habit) -> bool {
    classes(capture).iter().any(|class| class.habits.contains(&habit))
}

fn habits(capture: &CheckReport) -> Vec<&'static str> {
    Habit::ALL.into_iter().filter(|&habit| has_habit(capture, habit)).map(Habit::id).collect()
}

/// All classes are varied alike, or the variation itself would give a class away.
pub fn plan(corpus: &Corpus, options: &AugmentConfig, capture: &CheckReport) -> FixedDataset {
    let has = |habit| has_habit(capture, habit);
    let least_side = CROPS[if has(Habit::Position) || has(Habit::Size) {
        2
    } else {
        usize::from(corpus.datasets[0].has_boxes)
    }];
    let (jitter, mut fixed) = (
        JITTERS[usize::from(has(Habit::Appearance))],
        FixedDataset::keeping(corpus, corpus.members[0].clone()),
    );
    // Trainers refuse a mix of objects with masks and without.
    if corpus.datasets[0].format != data::Format::Voc {
        fixed.detail = data::Detail::Boxes;
    }
    for &origin in corpus.members[0].iter().filter(|&&image| is_for_training(corpus.image(image))) {
        let Some(boxes) =
            corpus.crops(origin).map(|crop| corpus.place(crop)).collect::<Option<Vec<Rect>>>()
        else {
            continue;
        };
        for copy in 1..=options.copies {
            let random = &mut corpus.random(&format!("{copy} {}", corpus.path(origin)));
            let mut factor = |reach: f32| random.random_range(-reach..reach).exp();
            let (light, contrast) = (factor(jitter), factor(jitter));
            let gains = [(); 3].map(|()| light * factor(jitter / 4.0));
            // With the original, every second one is mirrored.
            let variation = Variation {
                crop: crop(&boxes, least_side, random),
                is_mirrored: !options.no_flip && copy % 2 == 1,
                gains,
                contrast,
            };
            fixed.variations.insert(fixed.origins.len(), variation);
            fixed.add(origin, variant(corpus, origin, &boxes, &variation, copy));
        }
    }
    fixed
}

fn rect([left, top, right, bottom]: [f32; 4]) -> Rect {
    Rect { left, top, right, bottom }
}

fn clipped(edges: [f32; 4]) -> Rect {
    rect(edges.map(|edge| edge.clamp(0.0, 1.0)))
}

/// The share of a box that a variation keeps.
fn visible(variation: &Variation, object: Rect) -> f32 {
    let moved = variation.moved(clipped(object.edges()).edges());
    clipped(moved).area() / rect(moved).area().max(f32::MIN_POSITIVE)
}

/// One that cuts no object in two and keeps some, or else the whole image.
fn crop(boxes: &[Rect], least_side: f32, random: &mut Random) -> [f32; 4] {
    let attempt = |_| {
        let side = random.random_range(least_side..1.0);
        let [left, top] = [(); 2].map(|()| random.random::<f32>() * (1.0 - side));
        [left, top, left + side, top + side]
    };
    let is_clean = |&crop: &[f32; 4]| {
        let shares = || {
            boxes.iter().map(move |&object| {
                visible(
                    &Variation { crop, is_mirrored: false, gains: [1.0; 3], contrast: 1.0 },
                    object,
                )
            })
        };
        shares().all(|share| share >= VISIBLE.0 || share <= VISIBLE.1)
            && (boxes.is_empty() || shares().any(|share| share >= VISIBLE.0))
    };
    (0..CROPS_TRIED).map(attempt).find(is_clean).unwrap_or([0.0, 0.0, 1.0, 1.0])
}

fn variant(
    corpus: &Corpus,
    origin: ImageId,
    boxes: &[Rect],
    variation: &Variation,
    copy: u8,
) -> Image {
    let (original, header) = (corpus.image(origin), &corpus.headers[&origin]);
    let size = [header.width as f32, header.height as f32];
    let space = if original.space == CoordinateSpace::Relative {
        CoordinateSpace::Relative
    } else {
        CoordinateSpace::Declared(size[0], size[1])
    };
    let units = space.extent().unwrap_or(size).map(f32::recip);
    let kept = original
        .boxes
        .iter()
        .zip(boxes)
        .filter(|(_, place)| visible(variation, **place) >= VISIBLE.0);
    let boxes: Vec<BoundingBox> = kept
        .map(|(object, place)| BoundingBox {
            rect: clipped(variation.moved(place.edges())).relative_to(units),
            ..*object
        })
        .collect();
    let is_in =
        |boxes: &[BoundingBox], class: usize| boxes.iter().any(|object| object.class == class);
    let labels = original
        .labels
        .iter()
        .copied()
        .filter(|&class| is_in(&boxes, class) || !is_in(&original.boxes, class))
        .collect();
    // No digit ends the name, as that would pass for a frame's number.
    let (stem, extension) = (
        data::Frame::stem(&original.path),
        if header.format == vision::Format::Jpeg { "jpg" } else { "png" },
    );
    let path = original
        .path
        .with_file_name(format!("{stem}{VARIANT}{}.{extension}", char::from(b'a' + copy - 1)));
    let unannotated = Box::default();
    Image {
        path,
        labels,
        boxes,
        unannotated,
        space,
        id: None,
        annotation: None,
        ..original.clone()
    }
}

pub fn outcome(options: &AugmentConfig, added: usize, captures: [&CheckReport; 2]) -> Outcome {
    let [before, after] = captures.map(habits);
    let mut rows = Vec::new();
    for old in classes(captures[0]) {
        let new = classes(captures[1]).iter().find(|new| new.class == old.class);
        rows.extend(MEASURES.iter().filter_map(|&(habit, measure)| {
            (before.is_empty() || has_habit(captures[0], habit)).then_some(())?;
            let (before, after) = (old.share(habit)?, new?.share(habit)?);
            Some(Row { class: old.class.clone(), measure, before, after })
        }));
    }
    rows.sort_by(|a, b| b.before.value.total_cmp(&a.before.value));
    let is_unclear = captures[0].status == report::Status::Inconclusive;
    let aim = if is_unclear {
        "There was too little to show a habit of capture, so they are mild".into()
    } else if before.is_empty() {
        "No habit of capture showed, so they are mild".into()
    } else {
        format!("They aim at the habits of {}", list(&before, 4))
    };
    let summary = format!(
        "Added {} of training images: {}cropped and relit. {aim}. They cannot touch {}.",
        count(added, "variant"),
        if options.no_flip { "" } else { "mirrored, " },
        list(UNTOUCHED, 4).replace(" and ", " or ")
    );
    let finding = (!after.is_empty()).then(|| {
        Finding::warning(
            "remaining",
            format!("Some habits of capture remain: {}.", list(&after, 4)),
            "Give more --copies, or photograph these classes in other ways.",
        )
    });
    let line = |row: &Row| {
        vec![
            Cell::text(&row.class),
            Cell::text(row.measure),
            Cell::Rate(row.before),
            Cell::Rate(row.after),
        ]
    };
    let table =
        Table::figure(["class", "", "before", "after"], rows.iter().take(ROWS_SHOWN).map(line));
    let block = (!rows.is_empty()).then(|| {
        Block::new(
            "Before and after",
            "In percent of the training images or boxes; see `explain capture`.",
            table,
        )
        .on_screen()
    });
    Outcome::new(
        summary,
        Values { added, before, after, rows, untouched: UNTOUCHED },
        block.into_iter().collect(),
    )
    .inconclusive_if(is_unclear)
    .with(finding)
}
