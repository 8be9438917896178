//! Settles which of the dataset's classes each of a detector's categories means.

use std::path::Path;

use corpus::{Error, Result};
use data::Dataset;
use data::detections::{ClassIndex, Detections};
use readings::{Agreement, ClassNumbers, Meanings, Settled};
use stats::detection::{Object, overlap};
use words::{count, grouped, list};

use super::TestSetReader;
use super::box_caveats::{Caveat, has_miss_rate_target};

/// Below this share of objects with any box on them, the detections may be for other images.
const LEAST_COVERED: f64 = 0.05;
/// Below this share of those with the right class, categories that the dataset lacks may be its classes.
const LEAST_RIGHT: f64 = 0.2;
/// So many objects, and more than this share of both, show that a category goes with another class.
const FEWEST_TO_SUSPECT: usize = 5;
const LEAST_SUSPECT_SHARE: f64 = 0.66;
const LINES_SHOWN: usize = 30;

/// The detections that lie on an object. `found` is sorted by image.
pub(super) fn lying_on<'a>(
    truth: &'a Object,
    found: &'a [(Object, f64)],
) -> impl Iterator<Item = &'a (Object, f64)> {
    found[found.partition_point(|d| d.0.image < truth.image)..]
        .iter()
        .take_while(|d| d.0.image == truth.image)
        .filter(|d| overlap(&d.0, truth) >= 0.5)
}

pub(super) struct Classes {
    pub(super) settled: Settled,
    /// For each category, the class that its boxes suggest, though no usual numbering explains it.
    pub(super) suspected: Meanings,
    pub(super) caveats: Vec<Caveat>,
}

pub(super) fn settle(
    reader: &TestSetReader,
    dataset: &Dataset,
    path: &Path,
    detections: &Detections,
    truths: &[Object],
    written: &[(Object, f64)],
) -> Result<Classes> {
    let options = reader.options;
    let objects = truths.iter().filter(|truth| truth.kind.must_be_found());
    let agreement = Agreement::from_iter(objects.clone().filter_map(|truth| {
        let (surest, _) = lying_on(truth, written).max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((surest.class, truth.class))
    }));
    let astray = astray(path, detections, agreement.rows(), objects.count())?;
    let (values, as_written) = detections.categories(dataset, &reader.map);
    let numbers = ClassNumbers {
        truth: &ClassIndex::new(dataset, &reader.map).listed(dataset),
        is_listed: true,
        values: &values,
        as_written,
        agreement: &agreement,
        stated: options.numbering,
        can_be_stated: true,
        has_target: options.has_target(),
    };
    let settled = numbers.resolve().map_err(|stop| Error::about(path, stop.to_string()))?;

    let (chosen, is_stated) = (&settled.meanings, options.numbering.is_some());
    let mut pairs = agreement.usual_pairs(FEWEST_TO_SUSPECT, LEAST_SUSPECT_SHARE);
    pairs.retain(|&(category, class)| chosen[category] != Some(class));
    let mut suspected = chosen.clone();
    pairs.iter().for_each(|&(category, class)| suspected[category] = Some(class));
    let line = |&(category, class): &(usize, usize)| {
        format!("`{} = {}`", detections.category(category), dataset.classes[class])
    };
    let lines = list(pairs.iter().map(line), LINES_SHOWN);
    let [right, would_be_right] = [chosen, &suspected].map(|classes| agreement.right(classes));
    // A detector that only confuses the dataset's own classes is a poor one, and is scored.
    let is_misnamed = pairs.iter().any(|&(category, _)| chosen[category].is_none())
        || numbers.other_order(chosen).is_some();
    let matters = would_be_right > 2 * right || has_miss_rate_target(options);
    let is_mismatch =
        chosen.contains(&None) && (right as f64) < LEAST_RIGHT * agreement.rows() as f64;
    if !is_stated && (is_mismatch || is_misnamed && matters && options.input.map.is_none()) {
        let advice = match pairs.is_empty() {
            true => ", and it has categories that the dataset lacks; give --map FILE with lines \
                     such as `3 = car`, or confirm them with --numbering ids"
                .into(),
            false => format!(
                ", and {} would in another class order; if that is the model's, give --map FILE \
                 with the lines {lines}",
                grouped(would_be_right)
            ),
        };
        let (right, boxes) = (grouped(right), count(agreement.rows(), "box"));
        let problem =
            format!("only {right} of its {boxes} that lie on an object have its class{advice}");
        return Err(Error::about(path, problem));
    }
    let caveats =
        astray.into_iter().chain((!pairs.is_empty()).then_some(Caveat::ClassOrder(lines)));
    let suspected = if is_stated { chosen.clone() } else { suspected };
    Ok(Classes { settled, suspected, caveats: caveats.collect() })
}

/// Detections that hardly touch any object are refused if their file has other faults too.
fn astray(
    path: &Path,
    detections: &Detections,
    covered: usize,
    objects: usize,
) -> Result<Option<Caveat>> {
    if covered as f64 >= LEAST_COVERED * objects as f64 {
        return Ok(None);
    }
    if !detections.is_contradicted {
        return Ok(Some(Caveat::Astray { covered, objects }));
    }
    let problem = format!(
        "its boxes lie on only {} of {}, and most leave their images or name none, which is no score \
         but a mismatch; check that they are for these images and in their pixels, or state \
         --box-format and --join",
        grouped(covered),
        count(objects, "object")
    );
    Err(Error::about(path, problem))
}
