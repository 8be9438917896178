//! A detector's scores in words and tables.

use evaluation::Evaluation;
use evaluation::metric::{Metric, ROUNDS};
use report::{Block, Cell, Table};
use stats::Estimate;
use stats::detection::errors::ErrorKind;
use words::{count, figure, gap, grouped, list, rate_with_interval};

use super::class_row::ClassRow;
use super::detection::Values;
use crate::evaluation::{ranged, rate_or_dash};

const MOST_CLASSES_SHOWN: usize = 100;

pub(super) fn in_words(evaluation: &Evaluation, metric: &dyn Metric, values: &Values) -> String {
    let [map, map50, _] = values.main.precisions.means;
    let of_boxes =
        values.box_map.map(|map| format!(" The mAP of its boxes is {}.", rate_with_interval(map)));
    let costliest = values.main.costs.iter().max_by(|a, b| a.1.value.total_cmp(&b.1.value));
    // TIDE gives a class without objects an AP of 0, so it may count more lost than AP50 lacks.
    let without_objects = (!values.without_objects.is_empty()).then(|| {
        format!(
            " No object here is of {}: {} count against precision and among the kinds of error, \
             but not in AP.",
            list(values.without_objects.keys(), 3),
            count(values.without_objects.values().sum(), "such detection")
        )
    });
    let is_clear = |cost: Estimate| cost.low > 0.0 && cost.value <= 1.0 - map50.value + 0.01;
    let costliest = costliest.filter(|(_, cost)| is_clear(*cost)).map(|&(kind, cost)| {
        format!(" The most AP50 is lost to {}: {}.", meaning(kind), gap(cost))
    });
    let unseen = (values.unseen_classes > 0).then(|| {
        format!(
            " The interval allows any AP for {} without an object here.",
            count(values.unseen_classes, "class")
        )
    });
    format!(
        "The {} on the test set is {}: {} in {}. {} is {}, and recall at a score of {} is {}.{}",
        metric.name(),
        rate_with_interval(map),
        count(values.objects, "object"),
        count(evaluation.size(), "image"),
        values.box_map.map_or("AP50", |_| "Mask AP50"),
        rate_with_interval(map50),
        figure(values.score_threshold),
        rate_with_interval(values.recall),
        String::from_iter([of_boxes, costliest, without_objects, unseen].into_iter().flatten())
    )
}

fn meaning(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::Classification => "objects given the wrong class",
        ErrorKind::Localisation => "objects placed too loosely",
        ErrorKind::Both => "detections with the wrong class and place",
        ErrorKind::Duplicate => "objects detected twice",
        ErrorKind::Background => "detections on the background",
        ErrorKind::Missed => "objects not detected at all",
    }
}

pub(super) fn all(
    evaluation: &Evaluation,
    metric: &dyn Metric,
    values: &Values,
    classes: &[ClassRow],
) -> [Block; 3] {
    [scores(evaluation, metric, values), costs(evaluation, values), by_class(values, classes)]
        .map(Block::on_screen)
}

fn scores(evaluation: &Evaluation, metric: &dyn Metric, values: &Values) -> Block {
    let [map, map50, map75] = values.main.precisions.means;
    let line = |name: &str, objects: usize, score, baseline| {
        vec![Cell::text(name), Cell::Number(grouped(objects)), ranged(score, baseline)]
    };
    let whole = line(metric.name(), values.objects, map, evaluation.limit_on_set());
    let sizes = values
        .main
        .sizes
        .iter()
        .map(|&(size, objects, map)| line(&format!("{size} objects"), objects, map, None));
    let others = [
        ("AP50", Some(map50)),
        ("AP75", Some(map75)),
        ("box mAP", values.box_map),
        ("recall", Some(values.recall)),
        ("precision", values.precision),
    ];
    let others = others
        .into_iter()
        .filter_map(|(name, score)| Some(line(name, values.objects, score?, None)));
    let caption = format!(
        "Intervals come from up to {} bootstrap rounds over {}, and those of AP allow for rare classes. \
         Recall and precision are at a score of {} (--threshold).",
        grouped(ROUNDS),
        count(evaluation.test.design.cluster_count(), "cluster"),
        figure(values.score_threshold)
    );
    let header = ["".into(), "objects".into(), evaluation.interval_name()];
    Block::new(
        "Detection scores",
        caption,
        Table::figure(header, [whole].into_iter().chain(sizes).chain(others)),
    )
}

fn costs(evaluation: &Evaluation, values: &Values) -> Block {
    let mut costs = values.main.costs.clone();
    costs.sort_by(|a, b| b.1.value.total_cmp(&a.1.value));
    let line = |(kind, cost): (ErrorKind, _)| {
        vec![Cell::text(kind.name()), ranged(cost, None), Cell::text(meaning(kind))]
    };
    let header = ["error".into(), format!("AP50 lost ({})", evaluation.interval_name()), "".into()];
    let caption = "What fixing that kind alone would gain, as in TIDE. The gains do not add up.";
    Block::new("Why it errs", caption, Table::figure(header, costs.into_iter().map(line)))
}

fn by_class(values: &Values, classes: &[ClassRow]) -> Block {
    let line = |class: &ClassRow| {
        let (ap, ap50) = (class.mask_ap.or(class.ap)?, class.mask_ap50.or(class.ap50));
        let ap = ranged(ap, Some(values.main.precisions.means[0].value));
        Some(vec![Cell::text(&class.class), Cell::Number(grouped(class.n)), ap, rate_or_dash(ap50)])
    };
    let caption = match classes.len() {
        ..=MOST_CLASSES_SHOWN => "The commonest first.".into(),
        all => format!("The commonest {MOST_CLASSES_SHOWN} of {}; --json has all.", grouped(all)),
    };
    let lines = classes.iter().take(MOST_CLASSES_SHOWN).filter_map(line);
    Block::new("Each class", caption, Table::figure(["class", "objects", "AP", "AP50"], lines))
}
