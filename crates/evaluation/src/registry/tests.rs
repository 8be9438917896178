//! How often the intervals of a classifier's metrics hold the truth, in seeded simulations.

use data::Levels;
use data::predictions::Scores;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use stats::survey::Design;
use stats::{Confidence, normal_quantile};

use super::Recipe;
use crate::metric::{Metric, Scorer};
use crate::task::{Classification, ClassifierScores, Query};

const RUNS: usize = 1000;
/// The truth is the value on a sample of this size.
const POPULATION: usize = 300_000;
const CLUSTER_SIZE: usize = 5;
const PREVALENCE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Draw {
    Independent,
    /// The first class, which is the commonest, is drawn a third as often as it occurs.
    Weighted,
    /// The images of a cluster share half of their noise, and often their class.
    Clustered,
}

#[derive(Clone, Copy, Debug)]
struct Model {
    classes: usize,
    /// How far the true class's logit lies above the others, in units of the noise.
    separation: f64,
    /// The probabilities are calibrated at 1, and too sure above it.
    sharpness: f64,
}

struct Sample {
    task: Classification,
    design: Design,
}

fn sample(model: Model, draw: Draw, rows: usize, random: &mut impl Rng) -> Sample {
    let Model { classes, separation, sharpness } = model;
    let prior = |class: usize| if class == 0 { 3.0_f64 } else { 1.0 };
    let weight = |class: usize| if draw == Draw::Weighted { prior(class) } else { 1.0 };
    let tickets =
        (0..classes).flat_map(|class| vec![class; (prior(class) / weight(class)) as usize]);
    let tickets = Vec::from_iter(tickets);
    let size = if draw == Draw::Clustered { CLUSTER_SIZE } else { 1 };
    let (mut labels, mut answers, mut chances) =
        (Vec::new(), Vec::new(), vec![Vec::new(); classes]);
    let (mut usual_class, mut shared) = (0, Vec::<f64>::new());
    let mut uniform = || -> f64 { random.random_range(1e-12..1.0) };
    for row in 0..rows {
        if row % size == 0 {
            usual_class = tickets[(uniform() * tickets.len() as f64) as usize];
            shared = Vec::from_iter((0..classes).map(|_| normal_quantile(uniform())));
        }
        let other_class = tickets[(uniform() * tickets.len() as f64) as usize];
        let label = if uniform() < 0.7 { usual_class } else { other_class };
        let odds = Vec::from_iter((0..classes).map(|class| {
            let noise = (shared[class] + normal_quantile(uniform())) / 2f64.sqrt();
            let logit = separation * (separation * f64::from(class == label) + noise);
            (prior(class) * logit.exp()).powf(sharpness)
        }));
        let total: f64 = odds.iter().sum();
        (0..classes).for_each(|class| chances[class].push(odds[class] / total));
        answers.push((0..classes).max_by(|&a, &b| odds[a].total_cmp(&odds[b])).unwrap() as u32);
        labels.push(label as u32);
    }
    let weights = labels.iter().map(|&label| weight(label as usize)).collect();
    let clusters = (0..rows).map(|row| (row / size) as u32).collect();
    let mut names = Levels::default();
    names.names = (0..classes).map(|class| class.to_string()).collect();
    let task = Classification {
        scores: ClassifierScores::new(Scores::of_probabilities(chances, &answers), classes),
        positive: (classes == 2).then_some(1),
        ..Classification::of_answers(labels, answers, names)
    };
    Sample { task, design: Design::new(weights, clusters, vec![0; rows], &[]) }
}

/// A name that ends in `*` is the metric at a stated prevalence.
fn metric(name: &str, task: &mut Classification) -> Option<Box<dyn Metric>> {
    task.prevalence = name.ends_with('*').then_some(PREVALENCE);
    Recipe::named(name.trim_end_matches('*')).unwrap().build(task, Query::default())
}

/// Returns each metric's coverage, among the samples that have an interval for it.
fn coverages(model: Model, draw: Draw, rows: usize, names: &[&str], truths: &[f64]) -> Vec<f64> {
    let run = |run: usize| {
        let random = &mut learn::random(0, &format!("{model:?} {draw:?} {rows} {run}"));
        let Sample { mut task, design } = sample(model, draw, rows, random);
        let (weights, confidence) = (design.weights(), Confidence::default());
        let scorer = Scorer { design: &design, weights, confidence, seed: 0 };
        let covers = |(name, truth): (&&str, &f64)| {
            let found = scorer.interval(&*metric(name, &mut task)?, &Vec::from_iter(0..rows))?;
            Some((found.low..=found.high).contains(truth))
        };
        Vec::from_iter(names.iter().zip(truths).map(covers))
    };
    let runs: Vec<_> = (0..RUNS).into_par_iter().map(run).collect();
    let coverage = |place: usize| {
        let known = Vec::from_iter(runs.iter().filter_map(|run| run[place]));
        assert!(2 * known.len() > RUNS, "{} is seldom given", names[place]);
        known.iter().filter(|&&covers| covers).count() as f64 / known.len() as f64
    };
    (0..names.len()).map(coverage).collect()
}

fn assert_covers(model: Model, names: &[&str]) {
    let Sample { mut task, design } =
        sample(model, Draw::Independent, POPULATION, &mut learn::random(0, "population"));
    let truths = Vec::from_iter(names.iter().map(|name| {
        let metric = metric(name, &mut task).unwrap();
        let is_calibrated = *name == "ece" && model.sharpness == 1.0;
        if is_calibrated { 0.0 } else { metric.unscaled(metric.value(design.weights()).unwrap()) }
    }));
    println!("{model:?}: {names:?} are {truths:.3?}");
    let mut lowest = 1.0_f64;
    for draw in [Draw::Independent, Draw::Weighted, Draw::Clustered] {
        for rows in [50, 400] {
            let found = coverages(model, draw, rows, names, &truths);
            println!("{draw:?}, {rows} images: {found:.3?}");
            lowest = found.into_iter().fold(lowest, f64::min);
        }
    }
    assert!(lowest >= 0.93, "the lowest coverage is {lowest}");
}

const OF_ALL: [&str; 6] = ["auc", "average_precision", "brier", "ece", "f1", "balanced_accuracy"];
const OF_POSITIVE: [&str; 6] = ["sensitivity", "specificity", "ppv", "npv", "ppv*", "npv*"];

#[test]
fn intervals_cover_for_an_overconfident_model_of_two_classes() {
    let model = Model { classes: 2, separation: 1.2, sharpness: 2.0 };
    assert_covers(model, &[OF_ALL, OF_POSITIVE].concat());
}

#[test]
fn intervals_cover_near_the_best_score() {
    let model = Model { classes: 2, separation: 2.6, sharpness: 1.0 };
    assert_covers(model, &[OF_ALL, OF_POSITIVE].concat());
}

#[test]
fn intervals_cover_for_means_over_classes() {
    assert_covers(Model { classes: 4, separation: 2.0, sharpness: 1.0 }, &OF_ALL);
}
