//! Kinds of object that a detector fails on. They are few and fixed, so no half is held out.

use corpus::AlphaBudget;
use evaluation::Evaluation;
use evaluation::metric::Metric;
use evaluation::task::{Counts, Detection, Outcome};
use report::{Block, Cell, Finding, Table, Tile};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::{Object, SIZES, iou};
use stats::survey::Mean;
use words::{grouped, rate, rate_with_interval};

use super::SMALLEST_GAP;
use crate::engine::outcome::ROW_LENGTH;
use crate::evaluation::{is_clearly_higher, ranged, tile_with_objects};

/// As shares of the image: an object within this of an edge is cut off, or lies at the margin.
const AT_EDGE: f32 = 0.005;
const MARGIN: f32 = 0.2;
/// An object that overlaps another by this IoU is crowded.
const CROWDED: f64 = 0.2;
/// Mean levels from 0 to 1.
const DARK: f32 = 0.25;
const BRIGHT: f32 = 0.7;
const FEWEST_IMAGES: f64 = 8.0;
/// In the test an image weighs as this many objects at most, so that one full shelf cannot decide it.
const MOST_AN_IMAGE: f64 = 5.0;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ObjectSliceRow")]
pub(super) struct Row {
    slice: &'static str,
    /// Its true objects and false detections.
    n: usize,
    /// The share of those that are missed or false.
    error: Estimate,
    others_error: Estimate,
    pub(super) confirmed: bool,
    /// The slices that were confirmed before it, whose objects are left out of both sides.
    without: Vec<&'static str>,
    /// The images with its errors, those with the most first.
    #[serde(skip)]
    images: Vec<usize>,
    #[serde(skip)]
    failures: Vec<(Option<Object>, Option<Object>)>,
}

const SLICES: [&str; 8] = [
    "small objects",
    "medium objects",
    "large objects",
    "objects cut off by the edge",
    "objects near the margin",
    "crowded objects",
    "dark objects",
    "bright objects",
];

/// Whether it lies in each of `SLICES`.
fn slices_of(evaluation: &Evaluation, task: &Detection, outcome: &Outcome) -> [bool; SLICES.len()] {
    let (object, place) = (outcome.object(), task.place(outcome.object()));
    let [small, medium, large] = SIZES.map(|(_, areas)| areas.contains(&object.area));
    let is_near_edge = |at: f32, reach: f32| at.min(1.0 - at) < reach;
    let is_cut_off =
        place.is_some_and(|edges| edges.into_iter().any(|at| is_near_edge(at, AT_EDGE)));
    let is_marginal = place.is_some_and(|[left, top, right, bottom]| {
        is_near_edge((left + right) / 2.0, MARGIN) || is_near_edge((top + bottom) / 2.0, MARGIN)
    });
    // A false detection often lies on an object by its very nature, so one neighbour is no crowd.
    let near = task
        .truths_of(object.image)
        .iter()
        .filter(|other| iou(object.edges, other.edges) >= CROWDED);
    let is_crowded = near.filter(|other| other.kind.must_be_found()).count() >= 2;
    let fingerprint =
        evaluation.corpus.as_ref().and_then(|corpus| corpus.fingerprints.get(object.image));
    let level =
        fingerprint.zip(place).map_or(f32::NAN, |(image, edges)| image.brightness_within(edges));
    [small, medium, large, is_cut_off, is_marginal, is_crowded, level < DARK, level > BRIGHT]
}

/// The weakest slice is set aside before the next is tested, so that one cause makes one finding.
pub(super) fn search(evaluation: &Evaluation, task: &Detection, alpha: AlphaBudget) -> Vec<Row> {
    let outcomes = task.outcomes();
    let mut left: Vec<_> =
        outcomes.iter().map(|outcome| (outcome, slices_of(evaluation, task, outcome))).collect();
    let (mut rows, mut without) = (Vec::new(), Vec::new());
    loop {
        let side = |slice: usize, is_inside: bool, most: f64| {
            let mut counts = vec![Counts::default(); evaluation.size()];
            for (outcome, _) in left.iter().filter(|(_, is_in)| is_in[slice] == is_inside) {
                let image = &mut counts[outcome.object().image];
                image.trials += 1.0;
                image.errors += f64::from(outcome.error.is_some());
            }
            let capped = |row: usize| {
                let (Counts { trials, errors }, scale) =
                    (counts[row], (most / counts[row].trials).min(1.0));
                Counts { trials: scale * trials, errors: scale * errors }
            };
            evaluation.ratio(0..counts.len(), capped).filter(|mean| mean.rows >= FEWEST_IMAGES)
        };
        let sides = |slice: usize| {
            Some((slice, side(slice, true, MOST_AN_IMAGE)?, side(slice, false, MOST_AN_IMAGE)?))
        };
        let tried: Vec<(usize, Mean, Mean)> = (0..SLICES.len()).filter_map(sides).collect();
        let is_weak = |&&(_, inside, outside): &&(usize, Mean, Mean)| {
            inside.value - outside.value >= SMALLEST_GAP
                && is_clearly_higher(alpha.among(SLICES.len()), inside, outside)
        };
        let interval_of = |mean: Mean| mean.interval(evaluation.confidence);
        let gap = |&(_, inside, outside): &(usize, Mean, Mean)| {
            interval_of(inside).minus(interval_of(outside)).low
        };
        let row = |&(slice, inside, outside): &(usize, Mean, Mean), confirmed: bool| {
            let members =
                || left.iter().filter(|(_, is_in)| is_in[slice]).map(|&(outcome, _)| outcome);
            let errors = || members().filter(|outcome| confirmed && outcome.error.is_some());
            let mut images = Vec::from_iter(corpus::images::tally(
                errors().map(|outcome| outcome.object().image),
            ));
            images.sort_by_key(|&(_, errors)| std::cmp::Reverse(errors));
            Row {
                slice: SLICES[slice],
                n: members().count(),
                error: interval_of(side(slice, true, f64::MAX).unwrap_or(inside)),
                others_error: interval_of(side(slice, false, f64::MAX).unwrap_or(outside)),
                confirmed,
                without: without.clone(),
                images: images.into_iter().map(|(image, _)| image).collect(),
                failures: errors()
                    .map(|failure| {
                        (failure.truth.copied(), failure.detection.map(|judged| judged.detected))
                    })
                    .collect(),
            }
        };
        let Some(weakest) = tried.iter().filter(is_weak).max_by(|a, b| gap(a).total_cmp(&gap(b)))
        else {
            rows.extend(tried.iter().map(|slice| row(slice, false)));
            return rows;
        };
        rows.push(row(weakest, true));
        without.push(SLICES[weakest.0]);
        left.retain(|(_, is_in)| !is_in[weakest.0]);
    }
}

impl Row {
    pub(super) fn finding(&self, evaluation: &Evaluation, task: &Detection) -> Finding {
        let size = self.slice.strip_suffix(" objects").unwrap_or_default();
        let other = if size == "large" { "medium" } else { "large" };
        let [inside, others] =
            [size, other].map(|size| task.scoring.size_value(size, evaluation.scorer().weights));
        let by_size = inside.zip(others).map(|(inside, others)| {
            format!(
                " Their {} is {}, and that of {other} ones {}.",
                task.scoring.map.name(),
                rate(inside),
                rate(others)
            )
        });
        let without = (!self.without.is_empty())
            .then(|| format!(", leaving aside {}", words::list(&self.without, 3)));
        let summary = format!(
            "The model is weak on {}: of {} true or detected, {} are missed or false, against {} of the others{}.{}",
            self.slice,
            grouped(self.n),
            rate_with_interval(self.error),
            rate(self.others_error.value),
            without.unwrap_or_default(),
            by_size.unwrap_or_default()
        );
        let action = match size {
            "small" => "Try a larger input or tiles, and quote their score beside the overall one.",
            _ => "Look at them with --html, and train on more like them.",
        };
        let paths = self.images.iter().map(|&row| evaluation.path(row)).collect();
        Finding { paths, ..Finding::warning(self.slice.replace(' ', "-"), summary, action) }
    }

    pub(super) fn pictures(&self, evaluation: &Evaluation) -> (String, Vec<Tile>) {
        let tile = |&row: &usize| {
            let (truths, detected) = (
                self.failures.iter().flat_map(|(truth, _)| truth),
                self.failures.iter().flat_map(|(_, detected)| detected),
            );
            let is_here = |object: &&Object| object.image == row;
            tile_with_objects(
                evaluation,
                row,
                String::new(),
                truths.filter(is_here),
                detected.filter(is_here),
            )
        };
        (self.slice.into(), self.images.iter().take(ROW_LENGTH).filter_map(tile).collect())
    }
}

pub(super) fn block(rows: &[Row]) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(row.slice),
            Cell::Number(grouped(row.n)),
            ranged(row.error, None),
            Cell::Number(rate(row.others_error.value)),
            Cell::text(if row.confirmed { "confirmed" } else { "not confirmed" }),
        ]
    };
    let caption = "True objects and false detections, at the threshold. Each row leaves aside those of the confirmed rows above it.";
    Block::new(
        "Kinds of object",
        caption,
        Table::figure(
            ["slice", "objects", "missed or false", "elsewhere", ""],
            rows.iter().map(line),
        ),
    )
}
