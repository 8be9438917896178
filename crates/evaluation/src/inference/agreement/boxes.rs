//! Compares a detector's boxes with those in a file.

use corpus::Result;
use stats::detection::{Object, iou};

use super::{Compared, Comparison, Given, OTHER_KIND};
use crate::inference::{ModelUnderTest, image_size};

/// A box below this score is no counterpart of another, and one below the next needs none. Which
/// weak boxes are kept depends on each runtime's suppression.
pub(super) const LEAST_SCORE_READ: f64 = 0.05;
const LEAST_SCORE_COMPARED: f64 = 0.25;
/// A file may leave out the boxes below some score. A higher cut than this gets no allowance.
const HIGHEST_CUT: f64 = 0.6;
/// Scores that differ by no more than the first are the same. Beyond the second they differ clearly.
const SAME_SCORE: f64 = 0.15;
const CLEAR_SCORE: f64 = 0.5;
/// Edges are the same within a pixel and this share of the box's side.
const SAME_EDGE: f64 = 0.03;
/// A file of polygons states no boxes, and the extent of a polygon may lie this far inside one.
const SAME_EDGE_OF_MASK: f64 = 0.2;
/// Boxes of one class that overlap by this much are of one object. Runtimes suppress from 0.45 on.
const SAME_OBJECT: f64 = 0.4;
const HIT: f64 = 0.5;

struct Found<'a> {
    class: &'a str,
    score: f64,
    /// Left, top, right and bottom, in pixels.
    edges: [f64; 4],
}

impl Found<'_> {
    fn overlap(&self, other: &Found) -> f64 {
        if self.class == other.class { iou(self.edges, other.edges) } else { 0.0 }
    }

    fn is_same_as(&self, other: &Found, same_edge: f64) -> bool {
        let is_near = |edge: usize| {
            let side = self.edges[edge % 2 + 2] - self.edges[edge % 2];
            (self.edges[edge] - other.edges[edge]).abs() <= 1.0 + same_edge * side
        };
        self.class == other.class
            && (self.score - other.score).abs() <= SAME_SCORE
            && (0..4).all(is_near)
    }

    /// Returns the surest of the `others` on the same object.
    fn counterpart<'a>(&self, others: &'a [Found<'a>]) -> Option<&'a Found<'a>> {
        let on_object = others.iter().filter(|other| self.overlap(other) >= SAME_OBJECT);
        on_object.max_by(|a, b| a.score.total_cmp(&b.score))
    }

    /// A sure and tight hit is worth the most, and a sure false detection the least.
    fn merit(&self, truths: &[Found]) -> f64 {
        match truths.iter().map(|truth| self.overlap(truth)).fold(0.0, f64::max) {
            overlap if overlap >= HIT => self.score * overlap,
            _ => -self.score,
        }
    }
}

pub(in crate::inference) fn compare(
    under_test: &ModelUnderTest,
    given: &Given,
) -> Result<Compared> {
    let Some(task) = given.evaluation.task.detection() else { return Ok(OTHER_KIND) };
    let lowest = task.judgements.iter().map(|given| given.score).reduce(f64::min).unwrap_or(0.0);
    let least_expected = (lowest.min(HIGHEST_CUT) + SAME_SCORE).max(LEAST_SCORE_COMPARED);
    let is_expected = |score: f64| score > least_expected && score + 1e-3 >= lowest;
    let same_edge = if task.of_boxes.is_some() { SAME_EDGE_OF_MASK } else { SAME_EDGE };
    under_test.compare_cases(&given.rows, |row, case| {
        let size = image_size(&under_test.corpus, case.image);
        let in_pixels = |object: &Object, score: f64| {
            let shares = task.place(object)?;
            let edges = std::array::from_fn(|edge| {
                f64::from(shares[edge].clamp(0.0, 1.0)) * f64::from(size[edge % 2])
            });
            Some(Found { class: &task.classes[object.class], score, edges })
        };
        let truths = task.truths_of(row).iter().filter_map(|truth| in_pixels(truth, 1.0));
        let given = task.judgements_of(row).iter();
        let given = given.filter_map(|given| in_pixels(&given.detected, given.score));
        // No score counts a class that the dataset lacks.
        let known = case.scene.detected.iter().filter_map(|found| {
            let class = &under_test.corpus.classes()[(*under_test.classes.get(found.output)?)?];
            Some(Found { class, score: found.score.into(), edges: found.edges(size) })
        });
        let models = known.filter(|found| found.score >= LEAST_SCORE_READ);
        let [given, models, truths] = [given.collect(), models.collect(), Vec::from_iter(truths)];
        compare_image(&given, &models, &truths, same_edge, is_expected)
    })
}

/// `is_expected` says whether the file must hold a box to which the model gives some score.
fn compare_image(
    given: &[Found],
    models: &[Found],
    truths: &[Found],
    same_edge: f64,
    is_expected: impl Fn(f64) -> bool,
) -> Vec<Comparison> {
    let difference = |given: Option<&Found>, models: Option<&Found>| {
        let scores = [given, models].map(|found| found.map_or(0.0, |found| found.score));
        let merits = [given, models].map(|found| found.map_or(0.0, |found| found.merit(truths)));
        let is_clear = (scores[0] - scores[1]).abs() > CLEAR_SCORE;
        Comparison::Different { is_clear, merit: merits[0].total_cmp(&merits[1]) }
    };
    let is_compared = |found: &&Found| found.score >= LEAST_SCORE_COMPARED;
    let of_given = given.iter().filter(is_compared).map(|found| {
        match models.iter().any(|other| found.is_same_as(other, same_edge)) {
            true => Comparison::Same,
            false => difference(Some(found), found.counterpart(models)),
        }
    });
    let left_out = models.iter().filter(|found| is_expected(found.score)).filter_map(|found| {
        let counterpart = found.counterpart(given);
        let is_given = counterpart
            .is_some_and(|other| is_compared(&other) || other.is_same_as(found, same_edge));
        (!is_given).then(|| difference(counterpart, Some(found)))
    });
    of_given.chain(left_out).collect()
}
