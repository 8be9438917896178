//! The choice of a score threshold, for a detector or for a classifier whose scores only rank.

use corpus::FEWEST_CLUSTERS;
use learn::assign_parts;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Matches;

use crate::claim::Requirement;
use crate::input::Evaluation;
use crate::registry::{BestThreshold, Recipe};
use crate::task::{Candidate, Query};

/// The curve has a point at each such step of recall.
const STEP: f64 = 0.01;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "PrecisionRecall")]
pub struct Point {
    threshold: f64,
    pub recall: f64,
    pub precision: f64,
}

impl Point {
    fn by_f1(self) -> Candidate {
        let Self { threshold, recall, precision } = self;
        Candidate { threshold, merit: recall * precision / (recall + precision) }
    }
}

/// A threshold, with the rows that may judge it because they did not choose it.
#[derive(Clone)]
pub struct OperatingPoint {
    /// It is `None` where the predictions were cut before they were read.
    pub threshold: Option<f64>,
    pub rows: Vec<usize>,
}

/// Returns the points from the highest threshold down. Equal scores count together.
pub fn curve(matches: &Matches, weights: &[f64]) -> Vec<Point> {
    let tallies = matches.tallies(weights.len(), f64::INFINITY);
    let objects: f64 =
        tallies.iter().zip(weights).map(|(tally, weight)| tally.objects * weight).sum();
    let (mut found, mut all, mut points) = (0.0, 0.0, Vec::<Point>::new());
    for equals in matches.ranking().chunk_by(|(_, a, _), (_, b, _)| a == b) {
        let (_, threshold, _) = equals[0];
        let before = found;
        for &(image, _, is_right) in equals {
            found += weights[image] * f64::from(is_right);
            all += weights[image];
        }
        let point = Point { threshold, recall: found / objects, precision: found / all };
        points.extend((found > before).then_some(point));
    }
    let steps = points.chunk_by(|a, b| (a.recall / STEP).ceil() == (b.recall / STEP).ceil());
    steps.map(|step| step[step.len() - 1]).collect()
}

impl OperatingPoint {
    /// Chooses on one half of the clusters the threshold that meets the requirements, or else has
    /// the best merit. Returns `None` if there are too few clusters or hits.
    pub(crate) fn choose(evaluation: &Evaluation) -> Option<Self> {
        let (task, design) = (&*evaluation.task, &evaluation.test.design);
        (design.cluster_count() >= 2 * FEWEST_CLUSTERS).then_some(())?;
        let clusters = Vec::from_iter(design.clusters().iter().map(|&cluster| cluster as usize));
        let random = &mut learn::random(evaluation.seed, "threshold");
        let halves = assign_parts(&vec![0; clusters.len()], &clusters, &[0.5; 2], random);
        let (searched, held_out): (Vec<usize>, Vec<usize>) =
            evaluation.rows().partition(|&row| halves[row] == 0);
        let of_half =
            design.rows().map(|row| evaluation.weights[row] * f64::from(halves[row] == 0));
        let of_half = Vec::from_iter(of_half);
        let of_detections = || {
            let points = curve(&task.detection()?.scoring.map.matches, &of_half);
            Some(points.into_iter().map(Point::by_f1).collect())
        };
        let candidates = task.thresholds(&of_half).or_else(of_detections)?;
        // The other half must show it by its own bound, so this one is asked for twice that margin.
        let surplus = |point: &&Candidate| {
            let point = Self { threshold: Some(point.threshold), rows: searched.clone() };
            let of_requirement = |wanted: &Requirement| {
                let reached = point.reached(
                    evaluation,
                    wanted.recipe,
                    wanted.class,
                    evaluation.confidence.one_sided(),
                );
                let distance =
                    reached.map(|reached| reached.map(|end| wanted.definition().oriented(end)));
                distance
                    .map_or(-1.0, |distance| wanted.limit - 2.0 * distance.high + distance.value)
            };
            evaluation.claim.at_threshold().map(of_requirement).fold(f64::MAX, f64::min)
        };
        let best_by = |merit: &dyn Fn(&&Candidate) -> f64| {
            let merits = candidates.iter().map(|point| (point, merit(&point)));
            Some(merits.max_by(|(_, a), (_, b)| a.total_cmp(b))?.0)
        };
        // What helps one class of a classifier harms the other.
        let all_favour = |end| {
            evaluation.claim.at_threshold().all(|wanted| {
                wanted.recipe.best_threshold == Some(end)
                    && !(task.only_ranks() && wanted.class.is_some())
            })
        };
        let chosen = match [BestThreshold::Lowest, BestThreshold::Highest].map(all_favour) {
            [true, true] => best_by(&|point| point.merit),
            [true, _] => {
                candidates.iter().find(|point| surplus(point) >= 0.0).or(candidates.last())
            }
            [_, true] => {
                candidates.iter().rfind(|point| surplus(point) >= 0.0).or_else(|| best_by(&surplus))
            }
            _ => best_by(&surplus),
        };
        let exact = chosen?.threshold;
        let threshold = if task.only_ranks() { exact } else { rounded_down(exact) };
        Some(Self { threshold: Some(threshold), rows: held_out })
    }

    /// Returns a metric at this threshold and on its rows, with `tail` beyond each end.
    pub fn reached(
        &self,
        evaluation: &Evaluation,
        recipe: Recipe,
        class: Option<usize>,
        tail: f64,
    ) -> Option<Estimate> {
        let query = Query { class, threshold: self.threshold, constant: None };
        let score =
            recipe.build(&*evaluation.task, query)?.score(evaluation.scorer(), &self.rows)?;
        Some(score.interval(recipe.definition, tail))
    }
}

/// Rounds to the three digits that are shown, so that the threshold that is judged is the one that is typed.
fn rounded_down(score: f64) -> f64 {
    let scale = 10f64.powf(2.0 - score.abs().max(1e-9).log10().floor());
    (score * scale + 1e-6).floor() / scale
}
