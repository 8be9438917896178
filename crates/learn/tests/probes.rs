//! The probes against scikit-learn's values, which `tests/make_fixtures.py` writes.

use rand::RngExt;
use secondpoll_learn::{Matrix, Probe, random};
use serde_json::{Value, from_value};

fn cases() -> Vec<Value> {
    let fixture: Value = serde_json::from_str(include_str!("scikit-learn.json")).unwrap();
    fixture["cases"].as_array().unwrap().clone()
}

fn matrix(rows: &Value) -> Matrix {
    Matrix::from_rows(from_value::<Vec<Vec<f32>>>(rows.clone()).unwrap())
}

fn labels(values: &Value) -> Vec<usize> {
    from_value(values.clone()).unwrap()
}

fn assert_decisions_match(probe: Probe, name: &str, tolerance: f32) {
    for case in cases() {
        let labels = labels(&case["labels"]);
        let classes = labels.iter().max().unwrap() + 1;
        let model = probe.fit(matrix(&case["train"]), &labels, 0.5);
        let scores = model.scores(&matrix(&case["test"]), classes);
        for (ours, theirs) in scores.rows().zip(case[name].as_array().unwrap()) {
            let (ours, theirs) = match (theirs.as_f64(), probe) {
                // With two classes, the vote and the squashed margin follow from the margin.
                (Some(margin), Probe::KernelSvm) => {
                    let score = f64::from(margin > 0.0) + margin / (3.0 * (margin.abs() + 1.0));
                    (vec![ours[1]], vec![score as f32])
                }
                (Some(margin), _) => (vec![ours[1] - ours[0]], vec![margin as f32]),
                (None, _) => (ours.to_vec(), from_value(theirs.clone()).unwrap()),
            };
            let gap = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(gap < tolerance, "{classes} classes: {ours:?} against {theirs:?}");
        }
    }
}

#[test]
fn logistic_regression_matches() {
    assert_decisions_match(Probe::Logistic, "logistic", 0.02);
}

#[test]
fn linear_svm_matches() {
    assert_decisions_match(Probe::LinearSvm, "linear_svm", 0.01);
}

#[test]
fn kernel_svm_matches() {
    assert_decisions_match(Probe::KernelSvm, "kernel_svm", 0.002);
}

#[test]
fn nearest_neighbour_matches() {
    for case in cases() {
        let model = Probe::Nearest.fit(matrix(&case["train"]), &labels(&case["labels"]), 1.0);
        assert_eq!(model.predict(&matrix(&case["test"])), labels(&case["nearest"]));
    }
}

#[test]
fn degenerate_training_still_answers() {
    for probe in [Probe::Logistic, Probe::LinearSvm, Probe::KernelSvm, Probe::Nearest] {
        for columns in [1, 300] {
            let flat = Matrix::filled(4, columns, 0.3);
            assert_eq!(probe.fit(flat.clone(), &[7; 4], 1.0).predict(&flat), [7; 4]);
            let scores = probe.fit(flat.clone(), &[2, 5, 2, 5], 1.0).scores(&flat, 6);
            assert!(scores.rows().all(|row| row[2].is_finite() && row[2] > row[0]), "{probe:?}");
        }
    }
}

#[test]
fn tuning_shrinks_harder_only_when_noise_drowns_the_signal() {
    let mut random = random(1, "noise");
    let labels: Vec<usize> = (0..1600).map(|i| i % 2).collect();
    let groups: Vec<usize> = (0..1600).collect();
    let mut rows = |columns: usize, shift: f32| {
        let mut row = |label: usize| {
            (0..columns).map(|_| random.random::<f32>() + shift * label as f32).collect::<Vec<_>>()
        };
        Matrix::from_rows(labels.iter().map(|&label| row(label)))
    };
    assert_eq!(Probe::Logistic.tune(&rows(400, 0.03), &labels, &groups), 0.01);
    assert_eq!(Probe::Logistic.tune(&rows(2, 2.0), &labels, &groups), 1.0);
}
