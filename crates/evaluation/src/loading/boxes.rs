//! Matches a detector's boxes to the true ones, and notes what could make its score too low.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use corpus::{Corpus, Error, ImageId, Result};
use data::detections::{ClassIndex, Detections};
use data::predictions::Counts;
use data::{ClassMap, CoordinateSpace, Dataset, Image, Rect, Split, Table};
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

/// Gives a row to each image of `--split`, or else of the splits that have predictions.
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
    let silent = table.rows().map(|row| row.origin()).filter(|image| !answered.contains(image));
    let silent = Vec::from_iter(silent);
    counts.missing = silent.len();
    counts.rightly_silent =
        silent.iter().filter(|&&image| dataset.images[image].boxes.is_empty()).count();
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
    let options = reader.options;
    fit(&mut detections, dataset, options)?;
    let images: Vec<&Image> = places.iter().map(|&place| &dataset.images[place]).collect();
    let sizes = sizes(dataset, &images, corpus);
    let mut boxes = Boxes::new(path, dataset, &reader.map, places, &images, &sizes, &detections)?;
    let Classes { settled: Settled { meanings: chosen, reading, note }, suspected, mut caveats } =
        box_classes::settle(reader, dataset, path, &detections, &boxes.truths, &boxes.written)?;
    let mut at_best = boxes.of_classes(&suspected);
    caveats.extend(add_possible_hits(&mut at_best, &boxes.truths, &detections, reader, path)?);
    if boxes.protocol.assumes_exhaustive_boxes() {
        // At best, no class was verified where it has no box.
        at_best.retain(|(object, _)| images[object.image].labels.contains(&object.class));
        caveats.push(Caveat::Exhaustive);
    }
    let notes =
        note.into_iter().chain(boxes.shapes.note.take()).chain(boxes.protocol.notes(&images));
    let threshold = options.columns.threshold.unwrap_or(USUAL_THRESHOLD);
    let task = boxes.into_task(chosen, options.max_detections, threshold, at_best, caveats);
    reader.counts.readings.extend(detections.readings.into_iter().chain(reading));
    reader.counts.notes.extend(detections.notes.into_iter().chain(notes));
    Ok(task)
}

/// Matches a running model's detections at these `places`. Its categories are the corpus's classes.
pub(crate) fn match_outputs(
    corpus: &Corpus,
    places: &[ImageId],
    detections: &Detections,
) -> Result<Detection> {
    let (dataset, map) = (&corpus.datasets[0], ClassMap::default());
    let images = Vec::from_iter(places.iter().map(|&image| corpus.image(image)));
    let sizes = Vec::from_iter(places.iter().map(|&image| size_in(corpus, image)));
    let boxes = Boxes::new(&dataset.root, dataset, &map, places, &images, &sizes, detections)?;
    let classes = (0..corpus.classes().len()).map(Some).collect();
    Ok(boxes.into_task(classes, None, USUAL_THRESHOLD, Vec::new(), Vec::new()))
}

/// The true objects and the detections of some images, in one unit.
struct Boxes<'a> {
    shapes: Shapes<'a>,
    protocol: Protocol,
    known_classes: usize,
    truths: Vec<Object>,
    unannotated: Vec<Object>,
    /// The detections have their categories in place of classes.
    written: Found,
}

impl<'a> Boxes<'a> {
    /// The `images` are those at these `places` of the dataset.
    fn new(
        path: &'a Path,
        dataset: &'a Dataset,
        map: &ClassMap,
        places: &[usize],
        images: &'a [&'a Image],
        sizes: &'a [Option<[f32; 2]>],
        detections: &'a Detections,
    ) -> Result<Self> {
        let index = ClassIndex::new(dataset, map);
        let (protocol, known_classes) =
            (Protocol::new(dataset, images, &index), index.known(dataset));
        let (mut truths, unannotated) =
            truths(path, dataset, images, sizes, detections, &protocol)?;
        let (sources, mut written) = on_rows(detections, places, sizes);
        let mut shapes = Shapes::new(path, dataset, images, sizes, detections)?;
        shapes.add(&mut truths, &mut written, &sources)?;
        Ok(Self { shapes, protocol, known_classes, truths, unannotated, written })
    }

    /// Returns the detections, given the class of each category.
    fn of_classes(&self, classes: &[Option<usize>]) -> Found {
        // Unknown categories stay apart, as they take up room under LVIS's limit.
        let class = |category: usize| {
            classes[category].unwrap_or(self.shapes.dataset.classes.len() + category)
        };
        let named = |&(object, score): &(Object, f64)| {
            (Object { class: class(object.class), ..object }, score)
        };
        self.written.iter().map(named).collect()
    }

    /// `chosen` has each category's class. The detections would be `at_best` if all `caveats` held.
    fn into_task(
        self,
        chosen: Vec<Option<usize>>,
        max_detections: Option<usize>,
        threshold: f64,
        at_best: Found,
        mut caveats: Vec<Caveat>,
    ) -> Detection {
        let (found, limit) = (self.of_classes(&chosen), self.protocol.limit(max_detections));
        let Self { shapes: Shapes { dataset, detections, sizes, geometry, .. }, truths, .. } = self;
        drop(self.written);
        let annotation = |row, class| self.protocol.annotation(row, class);
        // Nobody looked for a class that a list of classes leaves out. Without a list, any may be meant.
        let judged_classes =
            dataset.classes.len() + if dataset.declares_classes() { 0 } else { chosen.len() };
        let rules = Rules {
            classes: judged_classes,
            shapes: &self.shapes.shapes,
            annotation: &annotation,
            unannotated: &self.unannotated,
        };
        let matched = |found: &[(Object, f64)]| Matches::new(&truths, found, rules);
        let counted = limit.apply(&found);
        let (surplus, matches) = (found.len() - counted.len(), matched(&counted));
        let unlimited = (surplus > 0).then(|| matched(&found));
        let unknown = found.iter().filter(|(object, _)| object.class >= judged_classes).count();
        drop(found);
        let tallies = unlimited.as_ref().unwrap_or(&matches).tallies(sizes.len(), threshold);
        let cost =
            unlimited.as_ref().and_then(|all| cost_of_limit(limit, &matches, all, sizes.len()));
        let best_case = if caveats.is_empty() { unlimited } else { Some(matched(&at_best)) };
        drop(at_best);
        caveats.extend(cost);
        let map = |name, matches, best_case| MeanAveragePrecision {
            name,
            matches,
            best_case,
            known_classes: self.known_classes,
            declares_classes: dataset.declares_classes(),
        };
        let primary = map(geometry.metric_name(), matches, best_case);
        let (scoring, judgements) = Scoring::new(primary, &truths, &counted, rules, threshold);
        let of_boxes = (geometry == Geometry::Masks).then(|| {
            let rules = Rules { shapes: &[], ..rules };
            let of_boxes = map("box mAP", Matches::new(&truths, &counted, rules), None);
            Scoring::new(of_boxes, &truths, &counted, rules, threshold).0
        });
        let others = (0..chosen.len()).map(|category| detections.category(category).to_owned());
        let classes = dataset.classes.iter().cloned().chain(others).collect();
        let in_unit = |size: &Option<[f32; 2]>| {
            if detections.is_relative {
                Some([1.0; 2])
            } else {
                size.map(|size| size.map(f64::from))
            }
        };
        let extents = sizes.iter().map(in_unit).collect();
        let undeclared =
            (unknown > 0).then(|| format!("{} of undeclared classes", count(unknown, "detection")));
        let beyond_limit = (surplus > 0).then(|| {
            format!(
                "from mAP {} beyond {} (--max-detections)",
                count(surplus, "detection"),
                limit_in_words(limit)
            )
        });
        Detection {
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
        }
    }
}

fn size_in(corpus: &Corpus, image: ImageId) -> Option<[f32; 2]> {
    corpus.header(image).map(|header| [header.width as f32, header.height as f32])
}

/// Returns each image's width and height in pixels, where the annotations or the file tell them.
fn sizes(dataset: &Dataset, images: &[&Image], corpus: Option<&Corpus>) -> Vec<Option<[f32; 2]>> {
    let size = |(row, image): (usize, &&Image)| match image.space {
        CoordinateSpace::Declared(width, height) => Some([width, height]),
        _ => corpus.and_then(|corpus| size_in(corpus, row)).or_else(|| size_of(dataset, image)),
    };
    images.iter().enumerate().map(size).collect()
}

fn edges(rect: Rect) -> [f64; 4] {
    rect.edges().map(f64::from)
}

/// Returns the true boxes and the unannotated regions, in the detections' unit.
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

/// Returns the detections at these `places` by row, with their categories as written.
fn on_rows<'a>(
    detections: &'a Detections,
    places: &[usize],
    sizes: &[Option<[f32; 2]>],
) -> (Vec<&'a data::detections::Detection>, Found) {
    let rows: HashMap<usize, usize> = places.iter().copied().zip(0..).collect();
    let mut sources: Vec<_> =
        detections.found.iter().filter(|found| rows.contains_key(&found.image)).collect();
    sources.sort_by_cached_key(|found| rows[&found.image]);
    let placed = |found: &&data::detections::Detection| {
        let (image, class, edges) = (rows[&found.image], found.category, edges(found.rect));
        let area = area(found.rect, detections, sizes[image]);
        (Object { image, class, edges, area, ..Object::default() }, found.score)
    };
    let found = sources.iter().map(placed).collect();
    (sources, found)
}
