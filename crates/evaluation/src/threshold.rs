//! A detector's recall and precision at a score threshold, and the choice of that threshold.

use corpus::FEWEST_CLUSTERS;
use learn::assign_parts;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::detection::Matches;

use crate::claim::Requirement;
use crate::input::Evaluation;
use crate::registry::{BestThreshold, Recipe};
use crate::task::Query;

/// The curve has a point at each such step of recall.
const STEP: f64 = 0.01;

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "PrecisionRecall")]
pub struct Point {
    threshold: f64,
    pub recall: f64,
    pub precision: f64,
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
    /// the best F1. Returns `None` if there are too few clusters or hits.
    pub(crate) fn choose(evaluation: &Evaluation) -> Option<Self> {
        let (task, design) = (evaluation.task.detection()?, &evaluation.test.design);
        (design.cluster_count() >= 2 * FEWEST_CLUSTERS).then_some(())?;
        let clusters = Vec::from_iter(design.clusters().iter().map(|&cluster| cluster as usize));
        let random = &mut learn::random(evaluation.seed, "threshold");
        let halves = assign_parts(&vec![0; clusters.len()], &clusters, &[0.5; 2], random);
        let (searched, held_out): (Vec<usize>, Vec<usize>) =
            evaluation.rows().partition(|&row| halves[row] == 0);
        let of_half =
            design.rows().map(|row| evaluation.weights[row] * f64::from(halves[row] == 0));
        let candidates = curve(&task.scoring.map.matches, &Vec::from_iter(of_half));
        // The other half must show it by its own bound, so this one is asked for twice that margin.
        let surplus = |point: &&Point| {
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
        let f1 = |point: &&Point| point.recall * point.precision / (point.recall + point.precision);
        let best_by = |merit: &dyn Fn(&&Point) -> f64| {
            candidates.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))
        };
        let all_favour = |end| {
            evaluation.claim.at_threshold().all(|wanted| wanted.recipe.best_threshold == Some(end))
        };
        let chosen = match [BestThreshold::Lowest, BestThreshold::Highest].map(all_favour) {
            [true, true] => best_by(&f1),
            [true, _] => {
                candidates.iter().find(|point| surplus(point) >= 0.0).or(candidates.last())
            }
            [_, true] => {
                candidates.iter().rfind(|point| surplus(point) >= 0.0).or_else(|| best_by(&surplus))
            }
            _ => best_by(&surplus),
        };
        Some(Self { threshold: Some(rounded_down(chosen?.threshold)), rows: held_out })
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
