//! Forecasts a detector's scores from its detections in the field.
//!
//! The test set shows how often a detection of each score is right, which gives the hits to expect in
//! the field. Its objects are unknown. Either they are as many an image as in the test set, or as
//! large a share of them is detected at all. The forecast lies between the two.

mod bins;
mod scenes;

use corpus::bootstrap;
use stats::detection::OVERLAPS;
use stats::survey::Design;
use stats::{Estimate, Resampled};
use words::count;

use super::difference::Evidence;
use super::{Forecast, ForecastAttempt, SetForecast, Uncovered, parts};
use crate::input::{Evaluation, Field};
use crate::method::Method;
use crate::metric::Metric;
use crate::task::Detection;
use bins::{Bin, Binned};
pub(super) use scenes::Scenes;

/// The range reaches beyond the two assumptions, as a score may mean less in the field.
const REACH: f64 = 1.5;
const CLEAR_FALL: f64 = 0.9;
const ROUNDS: usize = 200;
const FEWEST_HITS: usize = 30;
const FEWEST_IMAGES: usize = 20;

const OTHER_SCENES: &str = "Its objects seem to differ in number or size, so the test set does not show how \
                            many of them are missed. Annotate a sample from `secondpoll plan --test`.";
const AS_MANY_OBJECTS: &str = "Objects that get no detection cannot be counted, so the range assumes \
                               that the field is no busier than the test set.";
const UNKNOWN_OBJECTS: &str = "Objects that get no detection cannot be counted, and a field that \
                               differs may have any number of them, so the range is open at its worse end.";

/// The field's scores with the test set's objects an image, with its share of them detected, and
/// between the two.
#[derive(Clone, Copy)]
struct Assumed {
    same_objects: f64,
    between: f64,
    same_share: f64,
}

struct Scores {
    map: Assumed,
    recall: Assumed,
    /// The hits an image as a share of the test set's.
    growth: f64,
}

pub(super) fn attempt(
    evaluation: &Evaluation,
    field: &Field,
    evidence: &Evidence,
) -> ForecastAttempt {
    let designs = [&evaluation.image_design(), &field.sample.design];
    let difference = evidence.any();
    let too_few = format!(
        "It takes {FEWEST_HITS} correct detections in the test set, and {} there and in the field.",
        count(FEWEST_IMAGES, "independent image")
    );
    let scenes = evidence.scenes.as_ref();
    let resampled =
        scenes.and_then(|scenes| ResampledScores::new(evaluation, &scenes.binned, designs));
    let forecast = match &resampled {
        None => Err(too_few),
        _ if scenes.is_some_and(|scenes| scenes.differ_in_objects(designs)) => {
            Err(OTHER_SCENES.into())
        }
        Some(resampled) => Ok(resampled.forecast(evaluation, difference.is_some())),
    };
    ForecastAttempt {
        method: Method::CalibratedScores,
        forecast: forecast.map_err(String::into),
        difference,
        fewer_hits: resampled.and_then(|resampled| resampled.fewer_hits(evaluation)),
    }
}

/// The scores, and those of each bootstrap round.
struct ResampledScores {
    scores: Scores,
    rounds: Vec<Scores>,
    clusters: usize,
}

impl ResampledScores {
    /// `None` if the samples are too small.
    fn new(evaluation: &Evaluation, binned: &Binned, designs: [&Design; 2]) -> Option<Self> {
        let task = evaluation.task.detection()?;
        let clusters = parts::cluster_count(designs[0]).min(parts::cluster_count(designs[1]));
        (binned.correct_detections() >= FEWEST_HITS && clusters >= FEWEST_IMAGES).then_some(())?;
        let observed = scores(task, binned, designs.map(Design::weights))?;
        let rounds = bootstrap::rounds(designs, evaluation.seed, ROUNDS, |[of_test, of_field]| {
            scores(task, binned, [of_test, of_field])
        });
        Some(Self { scores: observed, rounds, clusters })
    }

    fn of(&self, figure: impl Fn(&Scores) -> f64) -> Resampled {
        Resampled::new(figure(&self.scores), self.rounds.iter().map(&figure), self.clusters)
    }

    fn forecast(&self, evaluation: &Evaluation, field_differs: bool) -> Forecast {
        let ranges = |figure: fn(&Scores) -> Assumed| {
            let Assumed { same_objects, between: value, same_share } = figure(&self.scores);
            let (least, most) = (same_objects.min(same_share), same_objects.max(same_share));
            let sampling = self.of(|scores| figure(scores).between);
            [evaluation.confidence.tail(), evaluation.confidence.one_sided()].map(|tail| {
                let Estimate { low, high, .. } = sampling.bounds(tail, [0.0, 1.0]);
                let low = value - (value - low).hypot(REACH * (value - least));
                let high = value + (high - value).hypot(REACH * (most - value));
                Estimate {
                    value,
                    low: if field_differs { 0.0 } else { low.max(0.0) },
                    high: high.min(1.0),
                }
            })
        };
        let [score, bounds] = ranges(|scores| scores.map);
        Forecast {
            of_set: Some(SetForecast { score, bounds }),
            notes: vec![if field_differs { UNKNOWN_OBJECTS } else { AS_MANY_OBJECTS }.into()],
            ..Forecast::new(
                Uncovered::default(),
                ranges(|scores| scores.recall).map(Estimate::complement),
            )
        }
    }

    fn fewer_hits(&self, evaluation: &Evaluation) -> Option<Estimate> {
        let growth =
            self.of(|scores| scores.growth).bounds(evaluation.confidence.tail(), [0.0, 2.0]);
        (growth.high < 1.0 && growth.value <= CLEAR_FALL).then_some(growth)
    }
}

fn hits(bins: &[Bin]) -> f64 {
    bins.iter().map(|bin| bin.hits[0]).sum()
}

/// Computes the AP with all classes pooled, and for so many objects an image.
fn average_precision(bins: &[Bin], objects: f64) -> f64 {
    let at_overlap = |level: usize| {
        let (mut found, mut detections, mut area) = (0.0, 0.0, 0.0);
        for bin in bins.iter().filter(|bin| bin.detections > 0.0) {
            let precision = (found + bin.hits[level] / 2.0) / (detections + bin.detections / 2.0);
            area += precision * bin.hits[level].min(objects - found).max(0.0) / objects;
            (found, detections) = (found + bin.hits[level], detections + bin.detections);
        }
        area
    };
    (0..OVERLAPS).map(at_overlap).sum::<f64>() / OVERLAPS as f64
}

fn scores(task: &Detection, binned: &Binned, weights: [&[f64]; 2]) -> Option<Scores> {
    let ([test, field], map) = (binned.weighted(weights), task.scoring.map.value(weights[0])?);
    let objects = task.tallies.iter().zip(weights[0]).map(|(tally, weight)| tally.objects * weight);
    let objects = objects.sum::<f64>() / binned.listed_weights(weights)[0];
    let pooled = Some(average_precision(&test, objects)).filter(|&precision| precision > 0.0)?;
    let growth = (hits(&field) / hits(&test)).max(1e-9);
    let assumed = |score: &dyn Fn(f64) -> f64| {
        let [same_objects, between, same_share] =
            [1.0, growth.sqrt(), growth].map(|growth| score(growth * objects).min(1.0));
        Assumed { same_objects, between, same_share }
    };
    Some(Scores {
        map: assumed(&|objects| map * average_precision(&field, objects) / pooled),
        recall: assumed(&|objects| hits(&field[..binned.accepted]) / objects),
        growth,
    })
}

/// Gives each field image a risk by how uncertain its detections are. The riskiest has a half.
pub(super) fn risks(evaluation: &Evaluation, field: &Field) -> Option<Vec<f64>> {
    let [_, variances] = Scenes::new(evaluation, field)?.totals(|chance| chance * (1.0 - chance));
    let most = variances.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    Some(variances.into_iter().map(|variance| 0.5 * variance / most).collect())
}
