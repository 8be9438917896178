//! The intervals of means without a ceiling, under light and heavy tails.

use rand::RngExt;
use secondpoll_stats::Estimate;
use secondpoll_stats::survey::{AmountKind, Amounts, Design};

use super::samples::{Random, normal, runs};

const RUNS: u64 = 2000;
const TAIL: f64 = 0.025;
const LEAST_COVERAGE: f64 = 0.93;

/// Each is the number of clusters, their largest size, and the deviation of the weights' logarithms.
const DESIGNS: [(&str, usize, usize, f64); 5] = [
    ("30 rows", 30, 1, 0.0),
    ("100 rows", 100, 1, 0.0),
    ("100 weighted rows", 100, 1, 0.7),
    ("40 clusters", 40, 9, 0.0),
    ("60 weighted clusters", 60, 9, 0.5),
];

/// Returns a design, with a standard normal for each row of which half the variance is its cluster's.
fn draw(clusters: usize, largest: usize, spread: f64, random: &mut Random) -> (Design, Vec<f64>) {
    let (mut weights, mut numbers, mut normals) = (Vec::new(), Vec::new(), Vec::new());
    for cluster in 0..clusters as u32 {
        let (weight, shared) = ((spread * normal(random)).exp(), normal(random));
        for _ in 0..random.random_range(1..=largest) {
            weights.push(weight);
            numbers.push(cluster);
            normals.push((shared + normal(random)) / 2f64.sqrt());
        }
    }
    (Design::new(weights, numbers, vec![0; normals.len()], &[]), normals)
}

/// Returns the mean of a function of a standard normal, by the midpoint rule.
fn expected(function: impl Fn(f64) -> f64) -> f64 {
    let points = (-12_000..12_000).map(|step| (f64::from(step) + 0.5) / 1000.0);
    let sum: f64 = points.map(|z| function(z) * (-z * z / 2.0).exp()).sum();
    sum / 1000.0 / std::f64::consts::TAU.sqrt()
}

fn bounds(design: &Design, kind: AmountKind, unit: f64, amount: impl Fn(usize) -> f64) -> Estimate {
    design.mean(design.rows(), amount).unwrap().of_amounts(Amounts { kind, unit }).bounds(TAIL)
}

/// Checks in each design that the `intervals` of a sample hold their `truths`.
fn assert_covered<const N: usize>(
    name: &str,
    truths: [f64; N],
    intervals: impl Fn(&Design, &[f64], &mut Random) -> [Estimate; N],
) {
    for (design, clusters, largest, spread) in DESIGNS {
        let mut hits = [0.0; N];
        for mut random in runs(RUNS) {
            let (design, normals) = draw(clusters, largest, spread, &mut random);
            for (place, found) in intervals(&design, &normals, &mut random).iter().enumerate() {
                hits[place] += f64::from((found.low..=found.high).contains(&truths[place]));
            }
        }
        let coverages = hits.map(|hits| hits / RUNS as f64);
        println!("{name}, {design}: {coverages:.3?}");
        assert!(coverages.iter().all(|&share| share >= LEAST_COVERAGE), "{name}, {design}");
    }
}

/// The intervals are those of the MAE, the mean square, the bias and the two limits of agreement.
fn assert_errors_covered(name: &str, error: fn(f64) -> f64) {
    let (bias, square) = (expected(error), expected(|z| error(z).powi(2)));
    let reach = 1.96 * (square - bias * bias).sqrt();
    let truths = [expected(|z| error(z).abs()), square, bias, bias - reach, bias + reach];
    assert_covered(name, truths, |design, normals, _| {
        let errors = Vec::from_iter(normals.iter().map(|&z| error(z)));
        let [lower, upper] = design.limits_of_agreement(&errors, 0.0, TAIL).unwrap();
        [
            bounds(design, AmountKind::Sizes, 0.0, |row| errors[row].abs()),
            bounds(design, AmountKind::Squares, 0.0, |row| errors[row].powi(2)),
            bounds(design, AmountKind::Signed, 0.0, |row| errors[row]),
            lower,
            upper,
        ]
    });
}

#[test]
fn normal_errors_are_covered() {
    assert_errors_covered("normal", |z| z + 0.3);
}

#[test]
fn lognormal_errors_are_covered() {
    assert_errors_covered("lognormal", |z| z.exp() - 1.0);
}

#[test]
fn rare_and_bunched_false_alarms_are_covered() {
    for rate in [0.005, 0.05, 1.0] {
        // Each image's count is Poisson, with a lognormal rate that its cluster partly shares.
        assert_covered(&format!("{rate} an image"), [rate], |design, normals, random| {
            let mut count = |z: f64| {
                let (mut left, mut count) = (rate * (z - 0.5).exp(), -1.0);
                while left >= 0.0 {
                    (left, count) = (left + random.random_range(1e-12..1.0_f64).ln(), count + 1.0);
                }
                count
            };
            let counts = Vec::from_iter(normals.iter().map(|&z| count(z)));
            [bounds(design, AmountKind::Sizes, 1.0, |row| counts[row])]
        });
    }
}
