//! The summary, findings and table of `segmentation`.

use corpus::{Corpus, FEWEST_CLUSTERS};
use report::{Block, Cell, Finding, Table};
use words::{count, grouped, list, percent, percent_with_interval, rate};

use super::{ClassArea, Values};
use crate::engine::Outcome;

/// From this ratio of areas, a class hardly counts in a loss over pixels.
const IMBALANCED_RATIO: f64 = 100.0;
/// The usual threshold for calling a region found.
const FOUND_IOU: f64 = 0.5;
const ROWS_SHOWN: usize = 40;

pub(super) fn present(_: &Corpus, values: Values) -> Outcome {
    let objects: Vec<&ClassArea> =
        values.classes.iter().filter(|class| !class.is_background).collect();
    let summary = match &values.position {
        Some(position) => format!(
            "Each class's usual position gets an mIoU of {} on {}, with no look at the image; the \
             commonest class alone gets {}.",
            percent_with_interval(position.miou),
            count(position.n, "mask"),
            percent(position.baseline)
        ),
        None => "Positions cannot be scored, as all masks are one cluster.".into(),
    };
    let row = |row: &ClassArea| {
        let iou = row.position_iou.map_or(Cell::text(""), Cell::Rate);
        vec![Cell::text(&row.class), Cell::Number(grouped(row.images)), Cell::Rate(row.area), iou]
    };
    let rows = values.classes.iter().take(ROWS_SHOWN).map(row);
    let table = Table::figure(["class", "images", "area", "IoU by position"], rows);
    let block = Block::new("Classes by area", "In percent. The JSON has every class.", table);
    let findings = [small_classes(&objects), fixed_classes(&objects)];
    let is_unclear =
        values.position.as_ref().is_none_or(|position| position.clusters < FEWEST_CLUSTERS);
    Outcome::new(summary, &values, vec![block])
        .inconclusive_if(is_unclear)
        .with(findings.into_iter().flatten())
}

/// `objects` has the largest first.
fn small_classes(objects: &[&ClassArea]) -> Option<Finding> {
    let (largest, smallest) = objects.first().zip(objects.last())?;
    let is_small = |class: &&&ClassArea| class.area.high * IMBALANCED_RATIO <= largest.area.low;
    let small = list(objects.iter().rev().filter(is_small).map(|class| &class.class), 4);
    let summary = format!(
        "Some classes have under a hundredth of the area of {} ({}): {small}. The smallest has {}.",
        largest.class,
        rate(largest.area.value),
        rate(smallest.area.value)
    );
    let action =
        "Weight the loss by class, and report IoU for each class: pixel accuracy hides these.";
    (!small.is_empty()).then(|| Finding::warning("small-area", summary, action))
}

fn fixed_classes(objects: &[&ClassArea]) -> Option<Finding> {
    let fixed = objects.iter().filter_map(|class| {
        // A class that fills most of every image has a high IoU wherever it lies.
        let iou = class.position_iou.filter(|iou| iou.low >= FOUND_IOU.max(class.area.high))?;
        Some(format!("{} {}", class.class, percent_with_interval(iou)))
    });
    let fixed = list(fixed, 3);
    let summary = format!(
        "Some classes lie where they always do, so one fixed mask finds them. Its IoU is: {fixed}."
    );
    let action = "Judge a model's IoU against these figures, and test it on other framings.";
    (!fixed.is_empty()).then(|| Finding::warning("fixed-position", summary, action))
}
