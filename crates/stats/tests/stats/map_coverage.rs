//! Seeded simulations of both ends of the interval of mAP.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use secondpoll_stats::Resampled;
use secondpoll_stats::detection::{Matches, Object, Rules};
use secondpoll_stats::survey::{Design, Redraw, growth_needed};

const TAIL: f64 = 0.05;
const ROUNDS: usize = 50;
const RUNS: usize = 200;

/// A detector, and the scenes that it works on.
#[derive(Clone, Copy)]
struct World {
    classes: usize,
    /// The class of rank r is as common as r to the minus this.
    skew: f64,
    /// Of the commonest and the rarest class.
    recalls: [f64; 2],
    false_alarms: usize,
    /// How much higher a hit scores than a false alarm. Below 0, precision rises along the curve.
    separation: f64,
    /// The most that a box is displaced, as a share of its width.
    displacement: f64,
    /// The chance that a frame repeats the one before it.
    repeats: f64,
    /// The most that recall differs in a cluster.
    cluster_effect: f64,
}

const USUAL: World = World {
    classes: 12,
    skew: 0.0,
    recalls: [0.8, 0.8],
    false_alarms: 2,
    separation: 0.4,
    displacement: 0.15,
    repeats: 0.0,
    cluster_effect: 0.0,
};
const LONG_TAIL: World = World { classes: 25, skew: 1.6, recalls: [0.95, 0.2], ..USUAL };

struct Sample {
    matches: Matches,
    design: Design,
}

impl World {
    fn class(self, random: &mut Random) -> usize {
        loop {
            let class = random.random_range(0..self.classes);
            if random.random_bool((class as f64 + 1.0).powf(-self.skew)) {
                return class;
            }
        }
    }

    /// One image's objects and detections, side by side.
    fn frame(self, effect: f64, random: &mut Random) -> (Vec<Object>, Vec<(Object, f64)>) {
        let at = |class, left: f64| Object {
            class,
            edges: [left, 0.0, left + 1.0, 1.0],
            ..Object::default()
        };
        let (mut truths, mut found) = (Vec::new(), Vec::new());
        for place in 0..random.random_range(1..5) {
            let (class, left) = (self.class(random), 3.0 * f64::from(place));
            let rarity = class as f64 / (self.classes as f64 - 1.0).max(1.0);
            truths.push(at(class, left));
            if random.random::<f64>()
                < self.recalls[0] + rarity * (self.recalls[1] - self.recalls[0]) + effect
            {
                let moved = left + self.displacement * random.random::<f64>();
                found.push((at(class, moved), self.separation + random.random::<f64>()));
            }
        }
        for _ in 0..random.random_range(0..=2 * self.false_alarms) {
            found.push((at(random.random_range(0..self.classes), -9.0), random.random()));
        }
        (truths, found)
    }

    fn sample(self, sizes: &[usize], random: &mut Random) -> Sample {
        let (mut truths, mut found, mut clusters) = (Vec::new(), Vec::new(), Vec::new());
        for (cluster, &size) in (0..).zip(sizes) {
            let effect = self.cluster_effect * random.random_range(-1.0..1.0);
            let mut frame = self.frame(effect, random);
            for _ in 0..size {
                let image = clusters.len();
                truths.extend(frame.0.iter().map(|&truth| Object { image, ..truth }));
                found.extend(
                    frame.1.iter().map(|&(object, score)| (Object { image, ..object }, score)),
                );
                clusters.push(cluster);
                if !random.random_bool(self.repeats) {
                    frame = self.frame(effect, random);
                }
            }
        }
        let images = clusters.len();
        Sample {
            matches: Matches::new(&truths, &found, Rules::for_boxes(self.classes)),
            design: Design::new(vec![1.0; images], clusters, vec![0; images], &[]),
        }
    }

    /// mAP, AP50 and AP75 on so many images that their own error is negligible.
    fn truth(self) -> [f64; 3] {
        let Sample { matches, design } =
            self.sample(&vec![1; 60_000], &mut Random::seed_from_u64(0));
        matches.scores(design.weights()).unwrap()
    }

    fn estimates(self, sizes: &[usize], random: &mut Random) -> [Resampled; 3] {
        let Sample { matches, design } = self.sample(sizes, random);
        let values = matches.scores(design.weights()).unwrap();
        let (redraw, mut weights) = (Redraw::of(&design), vec![0.0; design.weights().len()]);
        let round = |_| {
            redraw.fill(&mut weights, random);
            matches.scores(&weights)
        };
        let rounds: Vec<_> = (0..ROUNDS).filter_map(round).collect();
        let sparsity = matches.sparsity(design.weights(), design.clusters(), self.classes, true);
        std::array::from_fn(|figure| {
            Resampled::new(values[figure], rounds.iter().map(|round| round[figure]), sizes.len())
                .with_sparsity(sparsity[figure])
        })
    }
}

/// Neither bound of mAP, AP50 or AP75 may exclude the truth in more than 5% of the runs.
fn assert_covered(name: &str, world: World, sizes: &[usize]) {
    let (truths, mut random) = (world.truth(), Random::seed_from_u64(1));
    let (mut misses, mut sums) = ([[0; 2]; 3], [0.0; 3]);
    for _ in 0..RUNS {
        for (figure, estimate) in world.estimates(sizes, &mut random).into_iter().enumerate() {
            let bounds = estimate.bounds(TAIL, [0.0, 1.0]);
            assert!(0.0 <= bounds.low && bounds.low <= bounds.value);
            assert!(bounds.value <= bounds.high && bounds.high <= 1.0);
            misses[figure][0] += usize::from(bounds.low > truths[figure]);
            misses[figure][1] += usize::from(bounds.high < truths[figure]);
            if figure == 0 {
                sums = [sums[0] + bounds.low, sums[1] + bounds.value, sums[2] + bounds.high];
            }
        }
    }
    let means = sums.map(|sum| sum / RUNS as f64);
    println!("{name}: mAP {:.3}, mean bounds {means:.3?}, misses {misses:?}", truths[0]);
    assert!(misses.as_flattened().iter().all(|&missed| missed <= RUNS / 20), "{name}: {misses:?}");
}

#[test]
fn small_sets_keep_both_error_rates() {
    assert_covered("even", USUAL, &[1; 25]);
    assert_covered("many classes", World { classes: 60, false_alarms: 6, ..USUAL }, &[1; 60]);
    assert_covered("one class", World { classes: 1, ..USUAL }, &[1; 15]);
    assert_covered("uninformative scores", World { separation: 0.0, ..USUAL }, &[1; 80]);
    assert_covered("confident false alarms", World { separation: -0.3, ..USUAL }, &[1; 80]);
    let flat = World { classes: 50, separation: 0.0, false_alarms: 3, ..USUAL };
    assert_covered("many classes with uninformative scores", flat, &[1; 300]);
    assert_covered("poor", World { recalls: [0.1; 2], classes: 4, ..USUAL }, &[1; 25]);
    let exact = World { classes: 2, false_alarms: 0, displacement: 0.0, ..USUAL };
    assert_covered("nearly perfect", World { recalls: [0.97; 2], ..exact }, &[1; 40]);
    assert_covered("one rare class", World { skew: 5.0, recalls: [1.0, 0.7], ..exact }, &[1; 60]);
}

#[test]
fn long_tails_keep_both_error_rates() {
    assert_covered("30 images", LONG_TAIL, &[1; 30]);
    assert_covered("250 images", LONG_TAIL, &[1; 250]);
    let inverted = World { recalls: [0.3, 1.0], false_alarms: 0, ..LONG_TAIL };
    assert_covered("rare classes are easy", inverted, &[1; 40]);
}

#[test]
fn clusters_keep_both_error_rates() {
    let videos = World { classes: 4, recalls: [0.7; 2], cluster_effect: 0.3, ..USUAL };
    assert_covered("few videos", videos, &[15; 8]);
    assert_covered("repeated frames", World { repeats: 0.9, classes: 12, ..videos }, &[8; 25]);
    assert_covered("one long video", videos, &[[200].as_slice(), &[3; 30]].concat());
    let sizes: Vec<usize> = (1..=50).map(|rank| 60 / rank).collect();
    assert_covered("unequal videos", videos, &sizes);
}

#[test]
fn large_sets_are_conclusive() {
    let mut random = Random::seed_from_u64(2);
    let rising = World { separation: -0.3, classes: 3, ..USUAL };
    for (world, images, reach) in
        [(USUAL, 2000, 0.03), (rising, 2000, 0.04), (LONG_TAIL, 8000, 0.05)]
    {
        let truth = world.truth()[0];
        for _ in 0..5 {
            let bounds = world.estimates(&vec![1; images], &mut random)[0].bounds(TAIL, [0.0, 1.0]);
            println!("{images} images: mAP {truth:.3}, {bounds:.3?}");
            assert!(
                truth - reach < bounds.low && bounds.high < truth + reach,
                "{truth} {bounds:?}"
            );
        }
    }
}

#[test]
fn many_similar_clusters_give_nearly_the_bootstraps_width() {
    let (videos, mut random) =
        (World { classes: 3, cluster_effect: 0.1, ..USUAL }, Random::seed_from_u64(3));
    let [map, ..] = videos.estimates(&[20; 50], &mut random);
    let interval = map.interval(0.025);
    let ratio = (interval.high - interval.low) / (2.0 * 1.96 * map.variance.sqrt());
    println!("{ratio:.2} times as wide");
    assert!((1.0..1.5).contains(&ratio), "{ratio}");
}

#[test]
fn the_images_said_to_be_needed_are_enough_four_times_in_five() {
    let (world, mut random) = (World { classes: 3, ..USUAL }, Random::seed_from_u64(4));
    let (target, mut passes) = (world.truth()[0] - 0.06, Vec::new());
    let passed = |map: Resampled| map.bounds(TAIL, [0.0, 1.0]).low >= target;
    while passes.len() < 40 {
        let [map, ..] = world.estimates(&[1; 40], &mut random);
        let growth = growth_needed(map.bounds(TAIL, [0.0, 1.0]).complement(), 1.0 - target, TAIL);
        let Some(growth) = growth.filter(|_| !passed(map)) else {
            continue;
        };
        // A smaller sample than was asked for is no likelier to pass, and keeps the test quick.
        let images = (40.0 * growth).min(1500.0) as usize;
        passes.push(passed(world.estimates(&vec![1; images], &mut random)[0]));
    }
    let enough = passes.iter().filter(|&&pass| pass).count();
    println!("enough in {enough} of 40");
    assert!(enough >= 32, "{enough}");
}
