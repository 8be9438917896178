//! A semantic segmenter's mIoU, and each class's IoU and Dice.

use evaluation::Evaluation;
use evaluation::task::Segmentation;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::segmentation::dice;
use words::{count, grouped, rate, rate_with_interval};

use super::class_row::ClassRow;
use crate::evaluation::{ranged, rate_or_dash};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MaskScores")]
pub(super) struct Values {
    pub(super) miou: Estimate,
    /// The mIoU of giving every pixel the commonest class.
    baseline_miou: f64,
    pixel_accuracy: Estimate,
}

/// Also gives the classes, the weakest first.
pub(super) fn measure(evaluation: &Evaluation) -> Option<(Values, Vec<ClassRow>)> {
    let (task, scorer) = (evaluation.task.downcast::<Segmentation>()?, evaluation.scorer());
    let (miou, ious) = task.miou.with_classes(scorer)?;
    let row = |(place, ((name, n), iou)): (usize, ((&String, usize), Option<Estimate>))| {
        Some(ClassRow {
            place,
            class: name.clone(),
            n,
            iou,
            dice: Some(iou?.map(dice)),
            ..ClassRow::default()
        })
    };
    let sizes = task.classes.iter().zip(evaluation.task.class_sizes());
    let mut classes: Vec<ClassRow> = sizes.zip(ious).enumerate().filter_map(row).collect();
    let value = |class: &ClassRow| class.iou.map_or(0.0, |iou| iou.value);
    classes.sort_by(|a, b| value(a).total_cmp(&value(b)));
    let mut pixels = vec![0.0; task.classes.len()];
    task.cells
        .iter()
        .for_each(|cell| pixels[cell.truth] += scorer.weights[cell.image] * cell.pixels);
    let commonest = pixels.iter().copied().fold(0.0, f64::max) / pixels.iter().sum::<f64>();
    let present = pixels.iter().filter(|&&own| own > 0.0).count();
    let pixel_accuracy = evaluation.overall().interval(evaluation.confidence).complement();
    Some((Values { miou, baseline_miou: commonest / present as f64, pixel_accuracy }, classes))
}

pub(super) fn in_words(evaluation: &Evaluation, values: &Values, classes: &[ClassRow]) -> String {
    let weakest =
        classes.iter().find(|class| class.n > 0).and_then(|ClassRow { class, iou, .. }| {
            Some(format!(
                ", and the weakest class is {class}, with an IoU of {}",
                rate_with_interval((*iou)?)
            ))
        });
    format!(
        "The mIoU on the test set is {}: {} in {}. Always naming the commonest class gets {}. The pixel accuracy is {}{}.",
        rate_with_interval(values.miou),
        count(classes.len(), "class"),
        count(evaluation.size(), "image"),
        rate(values.baseline_miou),
        rate_with_interval(values.pixel_accuracy),
        weakest.unwrap_or_default()
    )
}

pub(super) fn block(evaluation: &Evaluation, values: &Values, classes: &[ClassRow]) -> Block {
    let line = |class: &ClassRow| {
        let iou = ranged(class.iou?, Some(values.miou.value));
        Some(vec![
            Cell::text(&class.class),
            Cell::Number(grouped(class.n)),
            iou,
            rate_or_dash(class.dice),
        ])
    };
    let header = [
        "class".into(),
        "images".into(),
        format!("IoU ({})", evaluation.interval_name()),
        "Dice".into(),
    ];
    let caption =
        "Over the pixels of all images together, without void ones. The weakest comes first.";
    Block::new("Each class", caption, Table::figure(header, classes.iter().filter_map(line)))
        .on_screen()
}
