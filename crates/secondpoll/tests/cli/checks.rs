//! Each check finds a planted bias, stays quiet without one, and gives the value worked out here.

use serde_json::json;

use crate::scenes::{Camera, USUAL, either_side};
use crate::*;

#[test]
fn naming_the_dataset_reaches_the_bayes_rate_of_two_gaussians() {
    let sandbox = Sandbox::new();
    let a = sandbox.gaussians("a", &[700, 700], either_side);
    let b = sandbox.gaussians("b", &[700, 700], |class| [either_side(class)[0], 2.0]);
    for probe in ["linear", "svm", "kernel"] {
        let report = sandbox.report(&format!("compare {a} {b} --probe {probe} --repeats 3"));
        let values = &report["checks"]["name-that-dataset"]["values"];
        assert_within(&values["accuracy"], 0.81, 0.865);
        assert_within(&values["cues"]["shuffled"], 0.46, 0.54);
        // The shift is along an axis that the classes do not use, so it costs nothing.
        assert!(finding_ids(&report).contains(&"name-that-dataset/distinguishable"));
        assert_within(&report["checks"]["cross-dataset"]["values"]["drop"], -0.03, 0.04);
    }
}

#[test]
fn the_drop_and_the_held_out_score_follow_from_a_shifted_boundary() {
    let sandbox = Sandbox::new();
    let [a, b] = ["a", "b"].map(|name| sandbox.gaussians(name, &[700, 700], either_side));
    let c = sandbox.gaussians("c", &[700, 700], |class| [either_side(class)[0] + 2.0, 0.0]);
    let report = sandbox.report(&format!("compare {a} {b} {c}"));
    let (cross, held) = (
        &report["checks"]["cross-dataset"]["values"],
        &report["checks"]["leave-one-out"]["values"],
    );
    // Across the shift, the accuracy is (Phi(-1) + Phi(3)) / 2 = 0.579.
    assert_within(&cross["matrix"][0][0], 0.815, 0.865);
    assert_within(&cross["matrix"][0][2], 0.55, 0.61);
    assert_within(&held["scores"]["c"], 0.55, 0.61);
    let cell = |row: usize, column: usize| number(&cross["matrix"][row][column]);
    let diagonal: f64 = (0..3).map(|i| cell(i, i)).sum();
    let foreign = (0..9).map(|i| cell(i / 3, i % 3)).sum::<f64>() - diagonal;
    assert!((number(&cross["drop"]) - (1.0 - foreign / 2.0 / diagonal)).abs() < 1e-12);
    assert!(
        (number(&cross["rows"][2]["drop"]) - (1.0 - (cell(2, 0) + cell(2, 1)) / 2.0 / cell(2, 2)))
            .abs()
            < 1e-12
    );
    assert_eq!(
        finding_ids(&report)[..3],
        ["name-that-dataset/distinguishable", "cross-dataset/drop", "leave-one-out/uncovered"]
    );
    assert_eq!(
        report["checks"]["name-that-dataset"]["values"]["pairs"][0]["datasets"],
        json!(["a", "b"])
    );
}

#[test]
fn samples_of_one_source_stay_within_the_false_alarm_budget() {
    let sandbox = Sandbox::new();
    let alarms = (0..100).filter(|run| {
        let [a, b] = ["a", "b"]
            .map(|name| sandbox.gaussians(&format!("{name}{run}"), &[60, 60], either_side));
        !finding_ids(&sandbox.report(&format!("compare {a} {b}"))).is_empty()
    });
    assert!(alarms.count() <= 5);
}

#[test]
fn a_different_class_mix_is_told_from_a_different_look() {
    let sandbox = Sandbox::new();
    let apart = |class: usize| [6.0 * class as f32, 0.0];
    let (a, b) =
        (sandbox.gaussians("a", &[900, 150], apart), sandbox.gaussians("b", &[150, 900], apart));
    let check = &sandbox.report(&format!("compare {a} {b}"))["checks"]["name-that-dataset"];
    assert_within(&check["values"]["accuracy"], 0.83, 0.88);
    assert_within(&check["values"]["class_matched"], 0.42, 0.58);
    assert!(check["findings"][0]["summary"].as_str().unwrap().contains("class mix"));
    let report = sandbox.report(&format!("compare {a} {b} --class C1"));
    assert_within(&report["checks"]["name-that-dataset"]["values"]["accuracy"], 0.42, 0.58);
    let cross = &report["checks"]["cross-dataset"]["values"];
    assert_eq!((&cross["metric"], &cross["baselines"][0]), (&json!("ap"), &cross["baselines"][1]));
    assert_within(&cross["matrix"][0][1], 0.99, 1.0);
}

#[test]
fn whole_datasets_give_the_nearest_neighbours_worked_out_by_hand() {
    let sandbox = Sandbox::new();
    let line = |start: f32, boundary: usize| {
        (0..20).map(|i| (usize::from(i >= boundary), vec![start + i as f32])).collect::<Vec<_>>()
    };
    let (a, b) =
        (sandbox.embeddings("a", &line(0.0, 10)), sandbox.embeddings("b", &line(0.25, 15)));
    let report = sandbox.report(&format!("compare {a} {b} --probe nearest --train-size all"));
    assert_eq!(number(&report["checks"]["cross-dataset"]["values"]["matrix"][0][1]), 0.75);
    assert_eq!(number(&report["checks"]["leave-one-out"]["values"]["scores"]["a"]), 0.75);
}

#[test]
fn copies_never_meet_across_a_fold() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        let mut random = learn::random(0, name);
        for i in 0..100 {
            let photo = scenes::photo(false, USUAL, &mut random);
            (0..4).for_each(|copy| {
                sandbox.write(format!("{name}/c{}/{i}-{copy}.jpg", i % 2), &photo)
            });
        }
    }
    // The labels mean nothing, so only a copy in training could give one away.
    for size in ["equal", "all"] {
        let report = sandbox
            .report(&format!("compare a b --features classic --probe nearest --train-size {size}"));
        assert_within(&report["checks"]["name-that-dataset"]["values"]["accuracy"], 0.35, 0.65);
        assert_within(&report["checks"]["cross-dataset"]["values"]["mean_self"], 0.35, 0.65);
    }
}

#[test]
fn the_ablations_name_the_planted_cause() {
    let sandbox = Sandbox::new();
    sandbox.photos("usual", 160, USUAL);
    sandbox.photos("again", 160, USUAL);
    sandbox.photos("dim", 160, Camera { brightness: 0.5, ..USUAL });
    sandbox.photos("squeezed", 160, Camera { quality: 60, ..USUAL });
    let against =
        |other: &str| sandbox.report(&format!("compare {other} usual --features classic"));

    let clean = against("again");
    assert!(finding_ids(&clean).is_empty());
    for check in ["name-that-dataset", "cross-dataset", "leave-one-out"] {
        assert_eq!(clean["checks"][check]["status"], "ok");
    }
    let dim = &against("dim")["checks"]["name-that-dataset"];
    assert_within(&dim["values"]["cues"]["mean_colour"], 0.95, 1.0);
    assert!(dim["findings"][0]["summary"].as_str().unwrap().contains("darker"));
    let squeezed = against("squeezed");
    let values = &squeezed["checks"]["name-that-dataset"]["values"];
    assert!(finding_ids(&squeezed).contains(&"name-that-dataset/headers"));
    assert_within(&values["cues"]["mean_colour"], 0.35, 0.65);
    assert_eq!(values["differences"][0]["phrase"], "lower JPEG quality");
    assert!(values["cues"]["matched"].is_null());
}

#[test]
fn a_large_dataset_is_sampled_and_says_so() {
    let sandbox = Sandbox::new();
    let [a, b] = ["a", "b"].map(|name| sandbox.gaussians(name, &[3000, 1000], either_side));
    let report = sandbox.report(&format!("compare {a} {b} --sample 400"));
    assert_eq!(report["datasets"][0]["images"], 4000);
    assert!(report["datasets"][0]["notes"].to_string().contains("sample of 400 of its 4,000"));
    let cross = &report["checks"]["cross-dataset"]["values"];
    assert_eq!(
        (&cross["train_sizes"], &cross["baselines"]),
        (&json!([280, 280]), &json!([0.75, 0.75]))
    );
    let whole = sandbox.report(&format!("compare {a} {b} --sample 400 --train-size all"));
    assert_eq!(whole["checks"]["cross-dataset"]["values"]["train_sizes"], json!([4000, 4000]));
}

#[test]
fn many_small_classes_show_no_drop_between_two_samples() {
    let sandbox = Sandbox::new();
    let on_a_grid = |class: usize| [(class % 20 * 8) as f32, (class / 20 * 8) as f32];
    let [a, b] = ["a", "b"].map(|name| sandbox.gaussians(name, &[12; 400], on_a_grid));
    let report = sandbox.report(&format!("compare {a} {b} --sample 600 --probe nearest"));
    assert!(report["notes"][0].as_str().unwrap().contains("60 classes drawn at random"));
    assert_within(&report["checks"]["cross-dataset"]["values"]["drop"], -0.02, 0.02);
}

#[test]
fn a_merely_harder_dataset_is_no_finding_and_a_class_mix_is_named() {
    let sandbox = Sandbox::new();
    let easy = sandbox.gaussians("easy", &[600, 600], |class| [3.0 * either_side(class)[0], 0.0]);
    let hard = sandbox.gaussians("hard", &[600, 600], either_side);
    let cross = &sandbox.report(&format!("compare {easy} {hard}"))["checks"]["cross-dataset"];
    assert!(number(&cross["values"]["rows"][0]["drop"]) > 0.1 && cross["status"] == "ok");
    let (a, b) = (
        sandbox.gaussians("a", &[900, 100], either_side),
        sandbox.gaussians("b", &[100, 900], either_side),
    );
    let finding =
        &sandbox.report(&format!("compare {a} {b}"))["checks"]["cross-dataset"]["findings"][0];
    assert!(finding["summary"].as_str().unwrap().contains("comes from the class mix"));
}
