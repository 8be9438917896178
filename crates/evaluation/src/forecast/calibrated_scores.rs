//! Forecasts a detector's scores from its detections in the field.
//!
//! The test set shows how often a detection of each score is right, which gives the hits to expect in
//! the field. Its objects are unknown. Either they are as many an image as in the test set, or as
//! large a share of them is detected at all. The forecast lies between the two.

use rayon::prelude::*;
use stats::detection::OVERLAPS;
use stats::{Estimate, Resampled};
use words::count;

use super::{Forecast, SetForecast, Uncovered};
use crate::input::{Evaluation, Field};
use crate::metric::Metric;
use crate::task::Detection;

/// Scores are cut into so many equal parts of the hits, and again of all detections.
const PARTS: usize = 12;
/// The interval reaches beyond the two assumptions, as a score may mean less in the field.
const REACH: f64 = 1.5;
const CLEAR_FALL: f64 = 0.9;
const ROUNDS: usize = 200;
const FEWEST_HITS: usize = 30;
const FEWEST_IMAGES: usize = 20;

/// Detections by their image and their bin of scores, of which the surest is the first.
struct Binned {
    test: Vec<(usize, usize, [bool; OVERLAPS])>,
    field: Vec<(usize, usize)>,
    bins: usize,
    /// The bins that reach the threshold.
    accepted: usize,
}

/// The detections of one bin, for an average image.
#[derive(Clone, Copy, Default)]
struct Bin {
    detections: f64,
    hits: [f64; OVERLAPS],
}

impl Binned {
    fn new(task: &Detection, field: &Field) -> Option<Self> {
        let is_known =
            |category: usize| task.category_classes.get(category).is_some_and(Option::is_some);
        let seen =
            Vec::from_iter(field.detections.as_ref()?.iter().filter(|own| is_known(own.category)));
        let mut tested = Vec::from_iter(task.scoring.map.matches.hits());
        tested.sort_by(|a, b| b.1.total_cmp(&a.1));
        // The two files may have been written with different least scores.
        let least =
            seen.iter().map(|own| own.score).reduce(f64::min).unwrap_or(0.0).max(tested.last()?.1);
        tested.retain(|own| own.1 >= least);
        let hits = Vec::from_iter(tested.iter().filter(|own| own.2[0]).copied());
        let mut cuts = vec![task.threshold];
        for all in [&tested, &hits] {
            cuts.extend((1..PARTS).filter_map(|part| Some(all.get(part * all.len() / PARTS)?.1)));
        }
        cuts.sort_by(|a, b| b.total_cmp(a));
        cuts.dedup();
        let bin = |score: f64| cuts.partition_point(|&cut| cut > score);
        Some(Self {
            test: tested.iter().map(|&(image, score, hits)| (image, bin(score), hits)).collect(),
            field: seen
                .iter()
                .filter(|own| own.score >= least)
                .map(|own| (own.image, bin(own.score)))
                .collect(),
            bins: cuts.len() + 1,
            accepted: bin(task.threshold) + 1,
        })
    }

    /// The test set's bins, and the field's with the hits to expect.
    fn weighted(&self, [of_test, of_field]: [&[f64]; 2]) -> [Vec<Bin>; 2] {
        let [test_total, field_total] =
            [of_test, of_field].map(|weights| weights.iter().sum::<f64>());
        let [mut test, mut field] = [0; 2].map(|_| vec![Bin::default(); self.bins]);
        for &(image, bin, hits) in &self.test {
            let weight = of_test[image] / test_total;
            test[bin].detections += weight;
            test[bin]
                .hits
                .iter_mut()
                .zip(hits)
                .for_each(|(sum, hit)| *sum += weight * f64::from(hit));
        }
        self.field
            .iter()
            .for_each(|&(image, bin)| field[bin].detections += of_field[image] / field_total);
        // A bin without any test detection takes the rates of the next lower one.
        let mut rates = [0.0; OVERLAPS];
        for (tested, seen) in test.iter().zip(&mut field).rev() {
            if tested.detections > 0.0 {
                rates = tested.hits.map(|hits| hits / tested.detections);
            }
            seen.hits = rates.map(|rate| rate * seen.detections);
        }
        [test, field]
    }
}

fn hits(bins: &[Bin]) -> f64 {
    bins.iter().map(|bin| bin.hits[0]).sum()
}

/// With all classes pooled, and for so many objects an image.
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

/// The mAP and the recall in the field: with the test set's objects an image, between, and with its
/// share of them detected. Last, the hits an image as a share of the test set's.
fn scores(task: &Detection, binned: &Binned, weights: [&[f64]; 2]) -> Option<[[f64; 3]; 3]> {
    let ([test, field], map) = (binned.weighted(weights), task.scoring.map.value(weights[0])?);
    let objects = task.tallies.iter().zip(weights[0]).map(|(own, weight)| own.objects * weight);
    let objects = objects.sum::<f64>() / weights[0].iter().sum::<f64>();
    let pooled = Some(average_precision(&test, objects)).filter(|&own| own > 0.0)?;
    let growth = (hits(&field) / hits(&test)).max(1e-9);
    let objects = [1.0, growth.sqrt(), growth].map(|growth| growth * objects);
    Some([
        objects.map(|objects| (map * average_precision(&field, objects) / pooled).min(1.0)),
        objects.map(|objects| (hits(&field[..binned.accepted]) / objects).min(1.0)),
        [growth; 3],
    ])
}

pub(super) fn forecast(evaluation: &Evaluation, field: &Field) -> Result<Forecast, String> {
    let task = evaluation.task.detection().ok_or("This forecast is for detectors.")?;
    let designs = [&evaluation.image_design(), &field.sample.design];
    let clusters = designs[0].cluster_count().min(designs[1].cluster_count());
    let too_few = format!(
        "It takes {FEWEST_HITS} correct detections in the test set, and {} there and in the field.",
        count(FEWEST_IMAGES, "independent image")
    );
    let has_enough = |own: &Binned| own.test.iter().filter(|own| own.2[0]).count() >= FEWEST_HITS;
    let binned =
        Binned::new(task, field).filter(|own| has_enough(own) && clusters >= FEWEST_IMAGES);
    let (binned, weights) = (binned.ok_or(&too_few)?, designs.map(|design| design.weights()));
    let values = scores(task, &binned, weights).ok_or(too_few)?;
    let round = |round: usize| {
        let mut random = learn::random(evaluation.seed, &format!("round {round}"));
        let [of_test, of_field] = designs.map(|design| {
            Vec::from_iter(
                design.resampled(&mut random).iter().zip(design.weights()).map(|(a, b)| a * b),
            )
        });
        scores(task, &binned, [&of_test, &of_field])
    };
    let rounds: Vec<_> = (0..ROUNDS).into_par_iter().filter_map(round).collect();
    let [[score, bounds], recall] = [0, 1].map(|figure| {
        let [one, value, other] = values[figure];
        let sampling = Resampled::new(value, rounds.iter().map(|round| round[figure][1]), clusters);
        [evaluation.confidence.tail(), evaluation.confidence.one_sided()].map(|tail| {
            let Estimate { low, high, .. } = sampling.bounds(tail, [0.0, 1.0]);
            Estimate {
                value,
                low: (value - (value - low).hypot(REACH * (value - one.min(other)))).max(0.0),
                high: (value + (high - value).hypot(REACH * (one.max(other) - value))).min(1.0),
            }
        })
    });
    let growth = Resampled::new(values[2][1], rounds.iter().map(|round| round[2][1]), clusters);
    let growth = growth.bounds(evaluation.confidence.tail(), [0.0, 2.0]);
    Ok(Forecast {
        of_set: Some(SetForecast { score, bounds }),
        fewer_hits: Some(growth).filter(|own| own.high < 1.0 && own.value <= CLEAR_FALL),
        ..Forecast::new(Uncovered::default(), recall.map(Estimate::complement))
    })
}

/// For each field image, by how much doubt its detections hold. The riskiest has a half.
pub(super) fn risks(evaluation: &Evaluation, field: &Field) -> Option<Vec<f64>> {
    let binned = Binned::new(evaluation.task.detection()?, field)?;
    let [_, bins] = binned.weighted([&evaluation.weights, field.sample.design.weights()]);
    let mut doubts = vec![0.0; field.sample.table.len()];
    for &(image, bin) in &binned.field {
        let rate = bins[bin].hits[0] / bins[bin].detections;
        doubts[image] += rate * (1.0 - rate);
    }
    let most = doubts.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    Some(doubts.into_iter().map(|doubt| 0.5 * doubt / most).collect())
}
