//! 95% intervals must hold the truth in at least 94% of seeded samples.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use secondpoll_stats::survey::{Covariates, Design, Shift, Variable, post_stratify};
use secondpoll_stats::{Confidence, Estimate};

const SAMPLES: u64 = 1000;

/// The share of samples in which each interval holds the truth.
fn coverage<const N: usize>(
    truth: f64,
    intervals: impl Fn(&mut Random) -> [Estimate; N],
) -> [f64; N] {
    let mut hits = [0.0; N];
    for seed in 0..SAMPLES {
        for (hit, interval) in hits.iter_mut().zip(intervals(&mut Random::seed_from_u64(seed))) {
            *hit += f64::from((interval.low..=interval.high).contains(&truth));
        }
    }
    println!("{hits:?} of {SAMPLES}");
    hits.map(|hits| hits / SAMPLES as f64)
}

fn interval(design: &Design, errors: &[f64]) -> Estimate {
    design.mean(design.rows(), |row| errors[row]).unwrap().interval(Confidence::default())
}

/// Recordings of uneven length, each with a `risk` of its own.
fn recordings(
    count: u32,
    random: &mut Random,
    risk: impl Fn(&mut Random) -> f64,
) -> (Design, Vec<f64>) {
    let (mut clusters, mut errors) = (Vec::new(), Vec::new());
    for recording in 0..count {
        let risk = risk(random);
        for _ in 0..random.random_range(5..60) {
            clusters.push(recording);
            errors.push(f64::from(random.random_bool(risk)));
        }
    }
    let rows = errors.len();
    (Design::new(vec![1.0; rows], clusters, vec![0; rows], &[]), errors)
}

#[test]
fn clusters_are_covered_where_independent_trials_are_not() {
    for count in [10, 40, 200] {
        let [guarded, shown, naive] = coverage(0.1 * 0.6 + 0.9 * 0.02, |random| {
            let risk = |random: &mut Random| if random.random_bool(0.1) { 0.6 } else { 0.02 };
            let (design, errors) = recordings(count, random, risk);
            let guarded =
                design.mean(design.rows(), |row| errors[row]).unwrap().guarded_bounds(0.025);
            [guarded, interval(&design, &errors), interval(&Design::simple(errors.len()), &errors)]
        });
        // With many recordings the shown interval has no guard, and a few bad ones skew it.
        assert!(
            guarded >= 0.94 && shown >= 0.88 && naive < 0.7,
            "{count}: {guarded}, {shown}, {naive}"
        );
    }
}

#[test]
fn recordings_that_fail_whole_are_covered() {
    for (count, truth) in [(12, 0.03), (12, 0.3), (40, 0.03), (40, 0.3), (200, 0.03), (200, 0.8)] {
        let [ours] = coverage(truth, |random| {
            let (design, errors) =
                recordings(count, random, |random| random.random_bool(truth).into());
            [interval(&design, &errors)]
        });
        assert!(ours >= 0.94, "{count} recordings at {truth}: {ours}");
    }
}

#[test]
fn errors_that_are_spread_over_recordings_narrow_the_interval() {
    let (design, errors) = recordings(40, &mut Random::seed_from_u64(0), |_| 0.3);
    let mean = design.mean(design.rows(), |row| errors[row]).unwrap();
    let Estimate { value, high, .. } = mean.guarded_bounds(0.025);
    // Forty recordings that were each all right or all wrong would reach 16 points higher.
    assert!((0.04..0.12).contains(&(high - value)), "{value} to {high}");
}

#[test]
fn even_recordings_without_an_error_have_the_exact_bound() {
    let design =
        Design::new(vec![1.0; 400], (0..400).map(|row| row / 10).collect(), vec![0; 400], &[]);
    let exact = 1.0 - 0.025f64.powf(1.0 / 40.0);
    assert!((interval(&design, &[0.0; 400]).high - exact).abs() < 1e-9);
}

#[test]
fn rare_failures_among_heavy_rows_are_covered() {
    for [light, heavy] in [[0.001, 0.001], [0.002, 0.02], [0.02, 0.002]] {
        let weights: Vec<f64> = (0..1000).map(|row| if row < 900 { 1.0 } else { 9.0 }).collect();
        let design = Design::simple(1000).reweighted(weights);
        let [ours] = coverage((light + heavy) / 2.0, |random| {
            let fails = |row| f64::from(random.random_bool(if row < 900 { light } else { heavy }));
            [interval(&design, &design.rows().map(fails).collect::<Vec<_>>())]
        });
        assert!(ours >= 0.94, "{light} and {heavy}: {ours}");
    }
}

#[test]
fn every_adjustment_covers_under_selection_on_its_variables() {
    const TESTED: usize = 600;
    const SEEN: usize = 400;
    // Night is 10% of the test and 40% of the field; the second camera 30% and 50%.
    let risk =
        |night: u32, camera: u32| [[0.03, 0.07], [0.20, 0.38]][night as usize][camera as usize];
    let truth = 0.6 * (risk(0, 0) + risk(0, 1)) / 2.0 + 0.4 * (risk(1, 0) + risk(1, 1)) / 2.0;
    let (test, field) = (Design::simple(TESTED), Design::simple(SEEN));
    let [unadjusted, adjusted @ ..] = coverage(truth, |random| {
        let [night, camera] = [[0.1, 0.4], [0.3, 0.5]].map(|shares| {
            let level = |row| u32::from(random.random_bool(shares[usize::from(row >= TESTED)]));
            (0..TESTED + SEEN).map(level).collect::<Vec<_>>()
        });
        let fails = |row: usize| f64::from(random.random_bool(risk(night[row], camera[row])));
        let outcomes: Vec<f64> = test.rows().map(fails).collect();
        let cells: Vec<u32> = night.iter().zip(&camera).map(|(a, b)| 2 * a + b).collect();
        let mut shares = [0.0; 4];
        cells[TESTED..].iter().for_each(|&cell| shares[cell as usize] += 1.0);
        let (by_cells, means) = post_stratify(&test, &outcomes, &cells[..TESTED], &shares).unwrap();
        let by_cells = by_cells.in_field(&field, |row| means[cells[TESTED + row] as usize]);
        let covariates =
            Covariates([night, camera].map(|levels| Variable::Category(levels, 2)).into());
        let shift =
            Shift { test: &test, outcomes: &outcomes, field: &field, covariates: &covariates };
        let folds: Vec<usize> = (0..TESTED + SEEN).map(|row| row % 5).collect();
        let [a, b, c, d, e] = [
            Some(by_cells),
            shift.raked(),
            shift.propensity(),
            shift.model_based(),
            shift.doubly_robust(&folds),
        ]
        .map(|adjusted| adjusted.unwrap().mean.interval(Confidence::default()));
        [interval(&test, &outcomes), a, b, c, d, e]
    });
    assert!(unadjusted < 0.05 && adjusted.iter().all(|&share| share >= 0.94), "{adjusted:?}");
}

#[test]
fn bounds_within_strata_are_exact_for_one_and_cover_for_several() {
    use statrs::distribution::{Binomial, Discrete};

    let bounds = |used: &[[f64; 3]]| {
        let counts = std::array::from_fn(|place| used.get(place).copied().unwrap_or_default());
        secondpoll_stats::survey::Strata { counts, pool: f64::INFINITY }.bounds(0.025)
    };
    // SciPy's Clopper-Pearson interval for 10 of 100.
    let one = bounds(&[[1.0, 10.0, 100.0]]);
    assert!((one.low - 0.049005).abs() < 1e-4 && (one.high - 0.176223).abs() < 1e-4, "{one:?}");
    let outcomes = (0..=20).flat_map(|few| (0..=15).map(move |many| [few, many]));
    let of_outcome =
        |[a, b]: [u64; 2]| ([a, b], bounds(&[[0.85, a as f64, 20.0], [0.15, b as f64, 15.0]]));
    let all = Vec::from_iter(outcomes.map(of_outcome));
    for (safe, risky) in
        [0.0, 0.01, 0.05, 0.2, 0.5].into_iter().flat_map(|a| [0.02, 0.3, 0.6, 0.95].map(|b| (a, b)))
    {
        let (truth, laws) = (
            0.85 * safe + 0.15 * risky,
            [(safe, 20), (risky, 15)].map(|(p, n)| Binomial::new(p, n).unwrap()),
        );
        let covering =
            all.iter().filter(|(_, interval)| (interval.low..=interval.high).contains(&truth));
        let coverage: f64 = covering.map(|([a, b], _)| laws[0].pmf(*a) * laws[1].pmf(*b)).sum();
        assert!(coverage >= 0.945, "{safe} {risky}: {coverage}");
    }
}
