//! The ways in which the input, and not the detector, may have set a score.

use std::collections::BTreeSet;
use std::path::Path;

use corpus::{Error, Result};
use data::detections::Detections;
use report::Finding;
use stats::detection::{Limit, Matches, Object};
use words::{count, figure, grouped, percent};

use super::TestSetReader;
use super::box_classes::lying_on;
use crate::config::TrustConfig;
use crate::registry::Cost;

/// A limit that costs less mAP than this is not worth a finding.
const LEAST_COST: f64 = 0.005;

pub(super) enum Caveat {
    /// The limit, with the mAP of all detections.
    Limit { limit: Limit, map: f64 },
    /// No detection scores less.
    ScoreCut(f64),
    /// Open Images without its image-level labels.
    Exhaustive,
    /// Hardly any detection lies on an object, though the file itself looks sound.
    Astray { covered: usize, objects: usize },
    /// The lines for `--map` that would fit better.
    ClassOrder(String),
    /// Unmatched detections could be for the images that have none.
    Unjoined,
}

/// "the 100 best of a class in an image"
pub(super) fn limit_in_words(limit: Limit) -> String {
    match limit {
        Limit::PerClass(most) => format!("the {} best of a class in an image", grouped(most)),
        Limit::PerImage(most) => format!("the {} best in an image", grouped(most)),
    }
}

pub(super) fn finding(caveat: &Caveat) -> Finding {
    match caveat {
        &Caveat::Limit { limit, map } => Finding::warning(
            "max-detections",
            format!(
                "Only {} count, which lowers the mAP. With all detections it is {}.",
                limit_in_words(limit),
                percent(map)
            ),
            "Raise --max-detections above the number of objects in an image.",
        ),
        &Caveat::ScoreCut(cut) => Finding::warning(
            "score-cut",
            format!(
                "The scores stop at {}, as if a confidence threshold had removed lower ones, so the mAP is only a lower bound.",
                figure(cut)
            ),
            "Predict again with a confidence threshold near 0, such as conf=0.001.",
        ),
        Caveat::Exhaustive => Finding::warning(
            "assumed-exhaustive",
            "Without the image-level labels of Open Images, its boxes were assumed to be \
             exhaustive. A detection of a class that nobody verified counts as false, so the mAP \
             is only a lower bound."
                .into(),
            "Put the split's `annotations-human-imagelabels` file beside the file of boxes.",
        ),
        &Caveat::Astray { covered, objects } => Finding::warning(
            "astray",
            format!("The boxes lie on only {} of {}.", grouped(covered), count(objects, "object")),
            "Check that they are for these images, and in the pixels of the original image.",
        ),
        Caveat::ClassOrder(lines) => Finding::warning(
            "class-order",
            format!(
                "Some categories lie mostly on objects of another class, so the mAP may be too low: {lines}."
            ),
            "If the model names or numbers its classes so, give these lines in --map FILE.",
        ),
        Caveat::Unjoined => Finding::warning(
            "unjoined",
            "The unmatched detections may be for the images that have none, so the mAP is only a \
             lower bound."
                .into(),
            "Name the images in the predictions as the dataset does.",
        ),
    }
}

/// A verdict on a count at the threshold has no bound that could allow for a doubtful join.
pub(super) fn has_miss_rate_target(options: &TrustConfig) -> bool {
    let is_counted =
        options.goal.require.iter().any(|stated| stated.recipe.cost != Cost::Bootstrap);
    is_counted || options.goal.max_error.is_some() || options.goal.target.is_some()
}

/// Adds a detection of each object that the detector may have found, though its file does not show it.
pub(super) fn add_possible_hits(
    found: &mut Vec<(Object, f64)>,
    truths: &[Object],
    detections: &Detections,
    reader: &TestSetReader,
    path: &Path,
) -> Result<Vec<Caveat>> {
    let unjoined = unjoined_objects(detections, truths, found, reader.table.len());
    if has_miss_rate_target(reader.options) && 100 * unjoined.len() > truths.len() {
        let problem = format!(
            "names {} that the dataset lacks, and leaves others without a detection; name the \
             images as the dataset does",
            count(detections.unmatched_images, "image")
        );
        return Err(Error::about(path, problem));
    }
    let cut = score_cut(found);
    let beneath_cut = cut.map(|_| uncovered(truths, found)).unwrap_or_default();
    let caveats = [
        cut.filter(|_| !beneath_cut.is_empty()).map(Caveat::ScoreCut),
        (!unjoined.is_empty()).then_some(Caveat::Unjoined),
    ];
    found.extend(unjoined.into_iter().map(|object| (object, f64::MAX)));
    found.extend(beneath_cut.into_iter().map(|object| (object, f64::MIN)));
    Ok(caveats.into_iter().flatten().collect())
}

/// Gives a caveat only where the limit lowers the mAP noticeably.
pub(super) fn cost_of_limit(
    limit: Limit,
    limited: &Matches,
    unlimited: &Matches,
    rows: usize,
) -> Option<Caveat> {
    let map = |matches: &Matches| Some(matches.scores(&vec![1.0; rows])?[0]);
    Some(Caveat::Limit {
        limit,
        map: map(unlimited).filter(|&all| map(limited) < Some(all - LEAST_COST))?,
    })
}

/// The objects of the images without a detection, if the unmatched detections could be for those.
fn unjoined_objects(
    detections: &Detections,
    truths: &[Object],
    found: &[(Object, f64)],
    rows: usize,
) -> Vec<Object> {
    let answered: BTreeSet<usize> = found.iter().map(|(object, _)| object.image).collect();
    let (strangers, unanswered) = (detections.unmatched_images, rows - answered.len());
    // Far more strangers than that are predictions for a larger dataset.
    let could_be_theirs =
        2 * strangers >= unanswered && (strangers <= 2 * unanswered || 10 * unanswered >= rows);
    let is_unjoined = |truth: &&Object| could_be_theirs && !answered.contains(&truth.image);
    truths.iter().filter(is_unjoined).copied().collect()
}

/// The objects on which no detection of their class lies.
fn uncovered(truths: &[Object], found: &[(Object, f64)]) -> Vec<Object> {
    let is_uncovered = |truth: &&Object| {
        truth.kind.must_be_found()
            && lying_on(truth, found).all(|(detected, _)| detected.class != truth.class)
    };
    truths.iter().filter(is_uncovered).copied().collect()
}

/// The confidence threshold that the detections were saved with, if it is 0.1 or more. Scores thin
/// out towards their lowest, unless a threshold has cut them off.
fn score_cut(found: &[(Object, f64)]) -> Option<f64> {
    let mut scores: Vec<f64> = found.iter().map(|&(_, score)| score).collect();
    scores.sort_by(f64::total_cmp);
    let (lowest, highest, tenth) = (*scores.first()?, *scores.last()?, scores[scores.len() / 10]);
    scores.dedup();
    let is_cut = scores.len() >= 10 && highest <= 1.0 && tenth - lowest < 0.25 * (highest - lowest);
    Some((20.0 * lowest + 1e-3).floor() / 20.0).filter(|&cut| is_cut && cut >= 0.1)
}
