//! Matches a detector's boxes to the true ones, and notes what could make its score too low.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use corpus::{Corpus, Error, Result};
use data::detections::{ClassIndex, Detections};
use data::predictions::Counts;
use data::{CoordinateSpace, Dataset, Image, Rect, Split, Table};
use readings::Settled;
use stats::detection::{Matches, Object, Rules};
use words::{count, list};

use super::TestSetReader;
use super::box_caveats::{self, Caveat, add_possible_hits, cost_of_limit, limit_in_words};
use super::box_classes::{self, Classes};
use super::box_protocol::Protocol;
use super::box_shapes::{Geometry, Shapes};
use crate::config::TrustConfig;
use crate::metric::MeanLoss;
use crate::task::{Detection, MeanAveragePrecision, Scoring};

pub(crate) const USUAL_THRESHOLD: f64 = 0.25;

type Found = Vec<(Object, f64)>;

/// Checks the join and the box format against the true boxes.
pub(super) fn fit(
    detections: &mut Detections,
    dataset: &Dataset,
    options: &TrustConfig,
) -> Result<()> {
    Ok(detections.fit(dataset, &options.stated_detections(), &|image| size_of(dataset, image))?)
}

pub(super) fn size_of(dataset: &Dataset, image: &Image) -> Option<[f32; 2]> {
    let (header, _) = vision::decode(&dataset.blob(image).image().ok()?, 1).ok()?;
    Some([header.width as f32, header.height as f32])
}

/// One row for each image to score: those of `--split`, or else of the splits that have predictions.
pub(super) fn answered_rows(
    dataset: &Dataset,
    answered: &BTreeSet<usize>,
    predictions: &str,
    plan: Option<&Table>,
    options: &TrustConfig,
    counts: &mut Counts,
) -> Result<Table> {
    let mut table = Table::of_dataset(dataset, &options.predictions)?;
    let splits: BTreeSet<Option<&Split>> =
        answered.iter().map(|&image| dataset.images[image].split.as_ref()).collect();
    if options.split.is_none()
        && table.retain(|row| splits.contains(&dataset.images[row.place].split.as_ref())) > 0
    {
        let splits = list(splits.iter().flatten(), 4);
        counts.notes.push(format!("Its {predictions} are for {splits} (--split)."));
    }
    counts.notes.extend(table.keep_split(options.split.as_deref())?);
    counts.of_other_splits =
        answered.len() - table.rows().filter(|row| answered.contains(&row.origin())).count();
    if let Some(plan) = plan {
        super::plan::join(&mut table, plan)?;
    }
    counts.missing = table.rows().filter(|row| !answered.contains(&row.origin())).count();
    Ok(table)
}

pub(super) fn rows(
    dataset: &Dataset,
    detections: &Detections,
    plan: Option<&Table>,
    options: &TrustConfig,
    counts: &mut Counts,
) -> Result<Table> {
    if !dataset.has_boxes {
        return Err(Error::about(
            &dataset.root,
            "has no boxes to score detections on; give --data the annotation file",
        ));
    }
    let answered = detections.found.iter().map(|found| found.image).collect();
    let table = answered_rows(dataset, &answered, "detections", plan, options, counts)?;
    (counts.unmatched, counts.doubled) = (detections.unmatched, detections.doubled);
    Ok(table)
}

pub(super) fn match_detections(
    reader: &mut TestSetReader,
    path: &Path,
    mut detections: Detections,
    corpus: Option<&Corpus>,
) -> Result<Detection> {
    let Some((dataset, places)) = &reader.dataset else {
        unreachable!("detections are read against a dataset")
    };
    let (options, index) = (reader.options, ClassIndex::new(dataset, &reader.map));
    fit(&mut detections, dataset, options)?;
    let images: Vec<&Image> = places.iter().map(|&place| &dataset.images[place]).collect();
    let protocol = Protocol::new(dataset, &images, &index);
    let sizes = sizes(dataset, &images, corpus);
    let (mut truths, unannotated) = truths(path, dataset, &images, &sizes, &detections, &protocol)?;
    let (sources, mut written) = on_rows(&detections, places, &sizes);
    let mut shapes = Shapes::new(path, dataset, &images, &sizes, &detections)?;
    shapes.add(&mut truths, &mut written, &sources)?;
    let Shapes { geometry, shapes, note: shape_note, .. } = shapes;
    drop(sources);
    let Classes { settled: Settled { meanings: chosen, reading, note }, suspected, mut caveats } =
        box_classes::settle(reader, dataset, path, &detections, &truths, &written)?;
    let of_classes = |classes: &[Option<usize>]| -> Found {
        // Unknown categories stay apart, as they take up room under LVIS's limit.
        let class = |category: usize| classes[category].unwrap_or(dataset.classes.len() + category);
        written
            .iter()
            .map(|&(object, score)| (Object { class: class(object.class), ..object }, score))
            .collect()
    };
    let annotation = |row, class| protocol.annotation(row, class);
    // Nobody looked for a class that a list of classes leaves out. Without a list, any may be meant.
    let judged_classes =
        dataset.classes.len() + if dataset.declares_classes() { 0 } else { chosen.len() };
    let rules = Rules {
        classes: judged_classes,
        shapes: &shapes,
        annotation: &annotation,
        unannotated: &unannotated,
    };
    let matched = |found: &[(Object, f64)]| Matches::new(&truths, found, rules);
    let (found, limit) = (of_classes(&chosen), protocol.limit(options.max_detections));
    let counted = limit.apply(&found);
    let (surplus, matches) = (found.len() - counted.len(), matched(&counted));
    let unlimited = (surplus > 0).then(|| matched(&found));
    let unknown = found.iter().filter(|(object, _)| object.class >= judged_classes).count();
    drop(found);
    let threshold = options.columns.threshold.unwrap_or(USUAL_THRESHOLD);
    let tallies = unlimited.as_ref().unwrap_or(&matches).tallies(places.len(), threshold);

    let mut at_best = of_classes(&suspected);
    caveats.extend(add_possible_hits(&mut at_best, &truths, &detections, reader, path)?);
    if protocol.assumes_exhaustive_boxes() {
        // At best, no class was verified where it has no box.
        at_best.retain(|(object, _)| images[object.image].labels.contains(&object.class));
        caveats.push(Caveat::Exhaustive);
    }
    let cost = unlimited.as_ref().and_then(|all| cost_of_limit(limit, &matches, all, places.len()));
    let best_case = if caveats.is_empty() { unlimited } else { Some(matched(&at_best)) };
    drop((at_best, written));
    caveats.extend(cost);
    let map = |name, matches, best_case| MeanAveragePrecision {
        name,
        matches,
        best_case,
        known_classes: index.known(dataset),
        declares_classes: dataset.declares_classes(),
    };
    let metric = map(geometry.metric_name(), matches, best_case);
    let (scoring, judgements) = Scoring::new(metric, &truths, &counted, rules, threshold);
    let of_boxes = (geometry == Geometry::Masks).then(|| {
        let rules = Rules { shapes: &[], ..rules };
        let metric = map("box mAP", Matches::new(&truths, &counted, rules), None);
        Scoring::new(metric, &truths, &counted, rules, threshold).0
    });
    let others = (0..chosen.len()).map(|category| detections.category(category).to_owned());
    let classes = dataset.classes.iter().cloned().chain(others).collect();
    let in_unit = |size: &Option<[f32; 2]>| {
        if detections.is_relative { Some([1.0; 2]) } else { size.map(|size| size.map(f64::from)) }
    };
    let extents = sizes.iter().map(in_unit).collect();
    reader.counts.readings.extend(detections.readings.into_iter().chain(reading));
    let notes = &mut reader.counts.notes;
    notes.extend(
        detections.notes.into_iter().chain(note).chain(shape_note).chain(protocol.notes(&images)),
    );
    let undeclared =
        (unknown > 0).then(|| format!("{} of undeclared classes", count(unknown, "detection")));
    let beyond_limit = (surplus > 0).then(|| {
        format!(
            "from mAP {} beyond {} (--max-detections)",
            count(surplus, "detection"),
            limit_in_words(limit)
        )
    });
    Ok(Detection {
        miss_rate: MeanLoss::of_misses("miss rate", &tallies),
        scoring,
        of_boxes,
        tallies,
        threshold,
        classes,
        truths,
        judgements,
        extents,
        category_classes: chosen,
        left_out: undeclared.into_iter().chain(beyond_limit).collect(),
        findings: caveats.iter().map(box_caveats::finding).collect(),
    })
}

/// Returns each image's width and height in pixels, where the annotations or the file tell them.
fn sizes(dataset: &Dataset, images: &[&Image], corpus: Option<&Corpus>) -> Vec<Option<[f32; 2]>> {
    let size = |(row, image): (usize, &&Image)| match image.space {
        CoordinateSpace::Declared(width, height) => Some([width, height]),
        _ => {
            let header = corpus.and_then(|corpus| corpus.header(row));
            header
                .map(|header| [header.width as f32, header.height as f32])
                .or_else(|| size_of(dataset, image))
        }
    };
    images.iter().enumerate().map(size).collect()
}

fn edges(rect: Rect) -> [f64; 4] {
    rect.edges().map(f64::from)
}

/// The true boxes and the unannotated regions, in the detections' unit.
fn truths(
    path: &Path,
    dataset: &Dataset,
    images: &[&Image],
    sizes: &[Option<[f32; 2]>],
    detections: &Detections,
    protocol: &Protocol,
) -> Result<(Vec<Object>, Vec<Object>)> {
    let (mut truths, mut unannotated) = (Vec::new(), Vec::new());
    for (row, image) in images.iter().enumerate() {
        if image.boxes.is_empty() && image.unannotated.is_empty() {
            continue;
        }
        let size = || sizes[row];
        let extent = match (image.space, detections.is_relative) {
            (CoordinateSpace::Relative, false) => size().map(|size| size.map(f32::recip)),
            (CoordinateSpace::Pixels | CoordinateSpace::Declared(..), true) => {
                image.space.extent().or_else(size)
            }
            _ => Some([1.0; 2]),
        };
        let extent = extent.ok_or_else(|| {
            let advice = format!(
                "the size of {} is needed to compare pixels with shares of the image; say where \
                 it is with --images DIR",
                dataset.shown(&image.path)
            );
            Error::about(path, advice)
        })?;
        truths.extend(image.boxes.iter().map(|object| {
            let rect = if detections.has_true_corners {
                object.rect.with_size_as_corner()
            } else {
                object.rect
            };
            let rect = rect.relative_to(extent);
            let area = object.area.unwrap_or(area(rect, detections, size()));
            let (class, kind) = (object.class, protocol.kind(object));
            Object { image: row, class, edges: edges(rect), kind, area, shape: None }
        }));
        unannotated.extend(image.unannotated.iter().map(|region| Object {
            image: row,
            edges: edges(region.relative_to(extent)),
            ..Object::default()
        }));
    }
    Ok((truths, unannotated))
}

/// Returns the area in square pixels of a box in the detections' unit.
fn area(rect: Rect, detections: &Detections, size: Option<[f32; 2]>) -> f32 {
    match (detections.is_relative, size) {
        (false, _) => rect.area(),
        (true, size) => size.map_or(f32::NAN, |[width, height]| rect.area() * width * height),
    }
}

/// The detections on the images at these `places`, sorted by row, with their categories as written.
fn on_rows<'a>(
    detections: &'a Detections,
    places: &[usize],
    sizes: &[Option<[f32; 2]>],
) -> (Vec<&'a data::detections::Detection>, Found) {
    let rows: HashMap<usize, usize> = places.iter().copied().zip(0..).collect();
    let mut sources: Vec<_> =
        detections.found.iter().filter(|detection| rows.contains_key(&detection.image)).collect();
    sources.sort_by_cached_key(|found| rows[&found.image]);
    let placed = |found: &&data::detections::Detection| {
        let (image, class, edges) = (rows[&found.image], found.category, edges(found.rect));
        let area = area(found.rect, detections, sizes[image]);
        (Object { image, class, edges, area, ..Object::default() }, found.score)
    };
    let found = sources.iter().map(placed).collect();
    (sources, found)
}
