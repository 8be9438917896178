//! A detector's recall and precision at a score threshold, and the choice of that threshold.

use corpus::FEWEST_CLUSTERS;
use learn::assign_parts;
use schemars::JsonSchema;
use serde::Serialize;
use stats::detection::{Matches, Tally};
use stats::survey::Mean;

use crate::input::Evaluation;
use crate::target::{Rate, Requirement};
use crate::task::{Counts, Detection};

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
    pub threshold: f64,
    pub rows: Vec<usize>,
    /// Each image's objects and detections at the threshold.
    tallies: Vec<Tally>,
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
    fn at(task: &Detection, threshold: f64, rows: Vec<usize>) -> Self {
        let tallies = task.scoring.map.matches.tallies(task.tallies.len(), threshold);
        Self { threshold, rows, tallies }
    }

    /// Returns the point of `--threshold`, which all rows may judge.
    pub(crate) fn stated(evaluation: &Evaluation, task: &Detection) -> Self {
        Self {
            threshold: task.threshold,
            rows: evaluation.rows().collect(),
            tallies: task.tallies.clone(),
        }
    }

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
            let point = Self::at(task, point.threshold, searched.clone());
            let of_requirement = |&Requirement { rate, least }: &Requirement| {
                point.shortfall(evaluation, rate, point.rows.iter().copied()).map_or(-1.0, |mean| {
                    let reached = mean.bounds(evaluation.confidence.one_sided()).complement();
                    2.0 * reached.low - reached.value - least
                })
            };
            evaluation.requirements.iter().map(of_requirement).fold(f64::MAX, f64::min)
        };
        let f1 = |point: &&Point| point.recall * point.precision / (point.recall + point.precision);
        let best_by = |merit: &dyn Fn(&&Point) -> f64| {
            candidates.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))
        };
        let chosen = match evaluation.requirements[..] {
            [] => best_by(&f1),
            [Requirement { rate: Rate::Recall, .. }] => {
                candidates.iter().find(|point| surplus(point) >= 0.0).or(candidates.last())
            }
            [_] => {
                candidates.iter().rfind(|point| surplus(point) >= 0.0).or_else(|| best_by(&surplus))
            }
            _ => best_by(&surplus),
        };
        Some(Self::at(task, rounded_down(chosen?.threshold), held_out))
    }

    pub(crate) fn counts(&self, rate: Rate, row: usize) -> Counts {
        let tally @ Tally { found, false_alarms, .. } = &self.tallies[row];
        match rate {
            Rate::Recall => Counts::misses(tally),
            Rate::Precision => Counts { trials: found + false_alarms, errors: *false_alarms },
        }
    }

    /// Returns one less the rate, on these rows.
    pub fn shortfall(
        &self,
        evaluation: &Evaluation,
        rate: Rate,
        rows: impl IntoIterator<Item = usize>,
    ) -> Option<Mean> {
        evaluation.ratio(rows, |row| self.counts(rate, row))
    }
}

/// Rounds to the three digits that are shown, so that the threshold that is judged is the one that is typed.
fn rounded_down(score: f64) -> f64 {
    let scale = 10f64.powf(2.0 - score.abs().max(1e-9).log10().floor());
    (score * scale + 1e-6).floor() / scale
}
