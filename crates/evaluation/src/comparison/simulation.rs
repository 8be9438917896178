//! How often the paired intervals, and that of the Dice per case, cover the score of a known population.

use data::Levels;
use learn::Random;
use rand::RngExt;
use rayon::prelude::*;
use stats::Confidence;
use stats::segmentation::Cell;

use super::{ComparisonModel, Pair};
use crate::Evaluation;
use crate::metric::Metric;
use crate::registry::Recipe;
use crate::task::{Classification, Query, Segmentation, Task};

const POPULATION: usize = 8000;
const LEAST_COVERAGE: f64 = 0.93;
/// It is 5%, with two standard errors of 1,000 runs.
const MOST_FALSE_PASSES: f64 = 0.064;

/// The size of an image's object, and the share of it that we find and that they find.
#[derive(Clone, Copy)]
struct Image {
    pixels: f64,
    found: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
struct Setting {
    clusters: usize,
    cluster_size: usize,
    /// The chances that we alone err, and that they alone do.
    discordance: [f64; 2],
}

const SETTINGS: [Setting; 5] = [
    Setting { clusters: 300, cluster_size: 1, discordance: [0.08, 0.04] },
    Setting { clusters: 300, cluster_size: 1, discordance: [0.02, 0.002] },
    Setting { clusters: 300, cluster_size: 1, discordance: [0.005, 0.0] },
    Setting { clusters: 60, cluster_size: 5, discordance: [0.08, 0.04] },
    Setting { clusters: 60, cluster_size: 5, discordance: [0.02, 0.002] },
];

impl Setting {
    /// Three in ten images have an object. All disagreements lie in a quarter of the clusters.
    fn population(self, random: &mut Random) -> Vec<Vec<Image>> {
        let cluster = |_| {
            let [lost, gained] = self.discordance.map(|chance| 4.0 * chance);
            let is_hard = random.random_bool(0.25);
            let image = |_| {
                let overlap = random.random_range(0.7..1.0);
                let found = match random.random::<f64>() {
                    chance if is_hard && chance < lost => [0.0, overlap],
                    chance if is_hard && chance < lost + gained => [overlap, 0.0],
                    chance if chance > 0.95 => [0.0; 2],
                    _ => [overlap; 2],
                };
                Image {
                    pixels: f64::from(random.random_bool(0.3)) * random.random_range(20.0..400.0),
                    found,
                }
            };
            (0..self.cluster_size).map(image).collect()
        };
        (0..POPULATION).map(cluster).collect()
    }

    /// Returns how often the interval covers the truth, and how often a limit that lies at the truth passes.
    fn shares(self, runs: usize, metric: impl Fn(&[Image]) -> Simulated + Sync) -> [f64; 2] {
        let population = self.population(&mut learn::random(0, "population"));
        let whole = population.concat();
        let truth = metric(&whole).metric.value(&vec![1.0; whole.len()]).unwrap();
        let run = |run: usize| {
            let mut random = learn::random(run as u64, "sample");
            let drawn =
                (0..self.clusters).flat_map(|_| &population[random.random_range(0..POPULATION)]);
            let images = Vec::from_iter(drawn.copied());
            let clusters = (0..images.len()).map(|row| (row / self.cluster_size) as u32).collect();
            let Simulated { task, metric, pair } = metric(&images);
            let evaluation = Evaluation::of_task(task, clusters, Confidence::default(), run as u64);
            let (scorer, rows) = (evaluation.scorer(), Vec::from_iter(evaluation.rows()));
            let definition = metric.definition();
            let (shown, bounds) = match pair {
                Some(pair) => {
                    let resampled = || {
                        pair.resampled(
                            scorer,
                            &scorer.bootstrap(evaluation.rows()).with_fewer_rounds(),
                        )
                    };
                    let paired = scorer.paired(pair.both(), &rows).or_else(resampled).unwrap();
                    (paired.drop(0.025), paired.guarded_drop(0.05))
                }
                None => {
                    let score = metric.score(scorer, &rows).unwrap();
                    (score.interval(definition, 0.025), score.bounds(definition, 0.05))
                }
            };
            let passes =
                bounds.map(|end| definition.oriented(end)).high <= definition.oriented(truth);
            [shown.low <= truth && truth <= shown.high, passes]
        };
        let outcomes: Vec<[bool; 2]> = (0..runs).into_par_iter().map(run).collect();
        [0, 1].map(|kind| {
            outcomes.iter().filter(|outcome| outcome[kind]).count() as f64 / runs as f64
        })
    }
}

struct Simulated {
    task: Box<dyn Task>,
    metric: Box<dyn Metric>,
    pair: Option<Pair>,
}

fn classifier(images: &[Image], side: usize) -> Box<dyn Task> {
    let mut classes = Levels::default();
    classes.codes(["well", "ill"].into_iter());
    let labels = images.iter().map(|image| u32::from(image.pixels > 0.0));
    let answers =
        images.iter().map(|image| u32::from((image.pixels > 0.0) == (image.found[side] > 0.0)));
    Box::new(Classification {
        positive: Some(1),
        ..Classification::of_answers(labels.collect(), answers.collect(), classes)
    })
}

fn segmenter(images: &[Image], side: usize) -> Box<dyn Task> {
    let cells = images.iter().enumerate().flat_map(|(image, &Image { pixels, found })| {
        let parts = [
            (0, 0, 1000.0 - pixels),
            (1, 1, pixels * found[side]),
            (1, 0, pixels * (1.0 - found[side])),
        ];
        parts.map(|(truth, predicted, pixels)| Cell {
            image,
            truth,
            predicted: Some(predicted),
            pixels,
        })
    });
    let (cells, classes) = (
        cells.filter(|cell| cell.pixels > 0.0).collect(),
        vec!["background".into(), "lesion".into()],
    );
    Box::new(Segmentation {
        background: Some(0),
        ..Segmentation::new(cells, classes, images.len())
    })
}

fn assert_valid(name: &str, runs: usize, metric: impl Fn(&[Image]) -> Simulated + Sync) {
    for setting in SETTINGS {
        let [coverage, false_passes] = setting.shares(runs, &metric);
        println!("{name}, {setting:?}: covers {coverage:.3}, and falsely passes {false_passes:.3}");
        assert!(coverage >= LEAST_COVERAGE && false_passes <= MOST_FALSE_PASSES);
    }
}

fn assert_paired_valid(key: &str, runs: usize, model: fn(&[Image], usize) -> Box<dyn Task>) {
    assert_valid(key, runs, |images| {
        let (task, is_shared) = (model(images, 0), vec![true; images.len()].into());
        let other = ComparisonModel {
            name: String::new(),
            task: model(images, 1),
            is_shared,
            abstentions: 0,
            undetected: None,
        };
        let pair = || other.pair(&*task, Recipe::named(key).unwrap(), Query::default()).unwrap();
        Simulated { metric: Box::new(pair()), pair: Some(pair()), task }
    });
}

#[test]
fn a_classifiers_differences_cover_the_truth_and_seldom_pass_at_the_margin() {
    for key in ["error", "sensitivity", "ppv", "f1", "balanced_accuracy"] {
        assert_paired_valid(key, 1000, classifier);
    }
}

#[test]
fn a_segmenters_differences_do_too() {
    assert_paired_valid("dice", 1000, segmenter);
    assert_paired_valid("miou", 400, segmenter);
}

#[test]
fn the_dice_per_case_covers_the_truth() {
    assert_valid("dice alone", 1000, |images| {
        let task = segmenter(images, 0);
        let metric = Recipe::named("dice").unwrap().build(&*task, Query::default()).unwrap();
        Simulated { task, metric, pair: None }
    });
}
