//! Tables of numbers, and tables with a column for each label.

use serde_json::json;

use super::*;

/// The errors are -1.5, 0.5 and 2, and three times that at site b.
const AGES: [(&str, usize); 6] = [
    ("20,18.5,a", 50),
    ("40.5,41,a", 50),
    ("60,62,a", 50),
    ("20,15.5,b", 50),
    ("40.5,42,b", 50),
    ("60,66,b", 50),
];

/// The columns are the truth of Edema and of Mass, and then their scores.
const FINDINGS: [(&str, usize); 5] = [
    ("1,1,0.9,0.8", 40),
    ("1,0,0.4,0.1", 10),
    ("0,0,0.1,0.2", 100),
    ("0,1,0.6,0.7", 20),
    ("-1,0,0.95,0.3", 30),
];

fn with_ages() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", "age,pred_age,site", &AGES);
    sandbox
}

fn score(sandbox: &Sandbox, options: &str) -> Value {
    values(&sandbox.report(&format!("trust {options} --only score")), "score").clone()
}

fn task_reading(sandbox: &Sandbox, options: &str) -> Value {
    let report = sandbox.report(&format!("trust {options} --only score"));
    let mut readings = report["datasets"][0]["readings"].as_array().into_iter().flatten();
    let is_of_task = |reading: &&Value| reading["flag"].as_str().unwrap().starts_with("--task");
    readings.find(is_of_task).map_or(Value::Null, |found| json!([found["flag"], found["settled"]]))
}

fn blockers(sandbox: &Sandbox, options: &str) -> String {
    let report = sandbox.report_with_status(&format!("trust {options}"), 3);
    values(&report, "verdict")["blockers"].to_string()
}

#[test]
fn real_numbers_get_their_errors_in_their_own_unit() {
    let sandbox = with_ages();
    let report = sandbox.report("trust t.csv --by site");
    let (score, groups) = (values(&report, "score"), &values(&report, "groups")["rows"]);
    assert_near(&score["metrics"]["mae"], 8.0 / 3.0);
    assert_near(&score["metrics"]["rmse"], (65.0_f64 / 6.0).sqrt());
    assert_near(&score["metrics"]["bias"], 2.0 / 3.0);
    assert_near(&score["baselines"]["mae"], 40.0 / 3.0);
    assert_eq!(score["error"], score["metrics"]["mae"]);
    assert_eq!(groups[1]["error"], groups[1]["metrics"]["mae"]);
    assert_eq!(finding_ids(&report), ["groups/site/b"]);
    assert_eq!(task_reading(&sandbox, "t.csv"), json!(["--task regression", true]));
    sandbox.run("trust t.csv --html page.html");
    assert!(fs::read_to_string(sandbox.path("page.html")).unwrap().contains("Bland-Altman"));
}

#[test]
fn the_bias_is_limited_on_each_side() {
    let sandbox = with_ages();
    for (claim, status) in
        [("bias<=1.5", 0), ("bias>=0", 0), ("bias<=0.1", 1), ("bias>=1.5", 1), ("bias<=0.7", 3)]
    {
        sandbox.report_with_status(&format!("trust t.csv --require '{claim}'"), status);
    }
    sandbox.report("trust t.csv --require 'mae<=500'");
    sandbox.assert_refused("trust t.csv --max-error 5%", "--require 'mae<=");
    sandbox.assert_refused("trust t.csv --require 'error<=5%'", "give mae, rmse and bias");
}

#[test]
fn an_unscored_image_may_have_any_error() {
    let sandbox = with_ages();
    sandbox.manifest("blank.csv", "age,pred_age,site", &[&AGES[..], &[("30,,a", 1)]].concat());
    let found = blockers(&sandbox, "blank.csv --require 'mae<=50'");
    assert!(found.contains("1 image without a predicted number"), "{found}");

    sandbox.table("field.csv", "site", &[("a", 100), ("b", 900)]);
    let claim = "--adjust site --require 'mae<=50'";
    let report = sandbox.report(&format!("trust t.csv --field field.csv {claim}"));
    assert_near(&values(&report, "field")["error"], 0.1 * 4.0 / 3.0 + 0.9 * 4.0);
    sandbox.table("field.csv", "site", &[("a", 500), ("b", 490), ("c", 10)]);
    assert!(
        blockers(&sandbox, &format!("t.csv --field field.csv {claim}")).contains("nothing bounds")
    );
}

#[test]
fn a_claim_that_the_median_meets_needs_a_model_that_beats_it() {
    let sandbox = Sandbox::new();
    sandbox.manifest(
        "t.csv",
        "y_true,y_pred",
        &[("1.5,2.5", 50), ("2.5,2.5", 50), ("3.5,2.5", 50)],
    );
    assert!(blockers(&sandbox, "t.csv --require 'mae<=1'").contains("the median (2.5)"));
}

#[test]
fn whole_numbers_stay_classes_unless_they_are_said_to_be_amounts() {
    let sandbox = Sandbox::new();
    let grades = [("0,0", 20), ("1,2", 10), ("2,2", 20), ("3,2", 10), ("4,4", 20)];
    sandbox.manifest("t.csv", "label,prediction", &grades);
    assert_eq!(task_reading(&sandbox, "t.csv"), json!(["--task regression", false]));
    assert_near(&score(&sandbox, "t.csv")["accuracy"], 0.75);
    assert_near(&score(&sandbox, "t.csv --task Regression")["metrics"]["mae"], 0.25);
    sandbox.assert_refused("trust t.csv --require 'mae<=1'", "--task regression");
    sandbox.assert_refused("trust t.csv --task segmentation", "holds no masks");

    sandbox.manifest("t.csv", "true_count,pred_count", &grades);
    assert_eq!(task_reading(&sandbox, "t.csv"), json!(["--task counting", true]));
    sandbox.manifest(
        "t.csv",
        "label,prediction",
        &[("0,0", 20), ("1,4", 10), ("2,2", 20), ("4,0", 10)],
    );
    assert_eq!(task_reading(&sandbox, "t.csv"), Value::Null);
    sandbox.manifest(
        "t.csv",
        "label,prediction",
        &[("0,0", 20), ("0.5,0", 20), ("1,0.5", 10), ("1,1", 10)],
    );
    assert_near(&score(&sandbox, "t.csv --task classification")["accuracy"], 0.5);
}

#[test]
fn a_total_is_no_image() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "file;true_count;pred_count\na;1;2\nb;2;2\nc;5;3,5\nTotal;8;7,5\n");
    assert_near(&score(&sandbox, "t.csv")["metrics"]["mae"], 2.5 / 3.0);
}

#[test]
fn every_form_of_a_table_of_labels_gives_the_same_metrics() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", "Edema,Mass,Edema_pred,Mass_pred", &FINDINGS);
    let classes = score(&sandbox, "t.csv")["classes"].clone();
    let edema = &classes[0];
    assert_eq!([&edema["n"], &edema["unknown"]], [50, 30]);
    assert_near(&edema["metrics"]["sensitivity"], 0.8);
    assert_near(&edema["metrics"]["specificity"], 100.0 / 120.0);
    assert_near(&edema["metrics"]["auc"], 1.0 - 200.0 / 6000.0);

    for header in ["true_Edema,true_Mass,prob_edema,prob_mass", "Edema_gt,Mass_gt,P(Edema),P(Mass)"]
    {
        sandbox.manifest("t.csv", header, &FINDINGS);
        assert_eq!(score(&sandbox, "t.csv")["classes"], classes, "{header}");
    }
    sandbox.manifest("truth.csv", "Edema,Mass,a,b", &FINDINGS);
    sandbox.manifest("scores.csv", "c,d,Edema,Mass", &FINDINGS);
    assert_eq!(score(&sandbox, "scores.csv --metadata truth.csv")["classes"], classes);
    for name in ["truth.csv", "scores.csv"] {
        let text = fs::read_to_string(sandbox.path(name)).unwrap();
        sandbox.write(name, text.replace("file", "Exam").replace(".jpg", "x"));
    }
    assert_eq!(score(&sandbox, "scores.csv --metadata truth.csv")["classes"], classes);
}

#[test]
fn a_misspelt_label_beside_metadata_blocks_a_claim_on_each() {
    let sandbox = Sandbox::new();
    sandbox.manifest("truth.csv", "Edema,Mass,Hernia", &[("1,1,1", 100), ("0,0,0", 150)]);
    let claim = "t.csv --metadata truth.csv --require 'sensitivity[each]>=80%'";
    for [positive, negative] in [["0.9,0.9,0.1", "0.1,0.1,0.2"], ["1,1,0", "0,0,1"]] {
        let lines = [(positive, 99), (negative, 101)];
        sandbox.manifest("t.csv", "Edema,Mass,Hernie", &lines);
        assert!(blockers(&sandbox, claim).contains("Hernie"), "{positive}");
    }
    sandbox.manifest("t.csv", "Edema,Mass,Hernie", &[("1.01,0.9,0.1", 100), ("0.1,0.1,0.2", 100)]);
    assert!(blockers(&sandbox, &format!("{claim} --threshold 0.5")).contains("Hernie"));
    sandbox.manifest("t.csv", "Edema,Mass,age", &[("0.9,0.9,41.5", 100), ("0.1,0.1,63", 100)]);
    let run = sandbox.run(&format!("trust {claim}"));
    assert!(run.status == 0 && run.out.contains("No prediction is about 50 rows"), "{}", run.out);
}

#[test]
fn missing_scores_do_not_make_the_others_run_backwards() {
    let sandbox = Sandbox::new();
    let is_reversed = |header, lines: &[(&str, usize)]| {
        sandbox.manifest("t.csv", header, lines);
        finding_ids(&sandbox.report("trust t.csv --numbering ids"))
            .iter()
            .any(|id| id.ends_with("reversed"))
    };
    assert!(!is_reversed("label,score", &[("1,0.9", 100), ("0,0.1", 100), ("1,", 90), ("0,", 90)]));
    assert!(is_reversed("label,score", &[("1,0.1", 100), ("0,0.9", 100), ("1,", 90), ("0,", 90)]));
}

#[test]
fn each_label_has_its_requirement_and_none_may_be_absent() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", "Edema,Mass,Edema_prob,Mass_prob", &FINDINGS);
    let claim = "--require 'sensitivity[each]>=60%' --require 'auc[edema]>=0.8'";
    sandbox.report(&format!("trust t.csv {claim}"));
    sandbox.report_with_status("trust t.csv --require 'sensitivity[each]>=95%'", 1);
    let lines = [("1,0,0.9,0.1", 100), ("0,0,0.1,0.1", 100)];
    sandbox.manifest("t.csv", "Edema,Mass,Edema_prob,Mass_prob", &lines);
    assert!(blockers(&sandbox, &format!("t.csv {claim}")).contains("`Mass`"));
    sandbox.manifest("t.csv", "Edema,Mass,Edema_prob,Mass_prob", &[lines[0], ("2,0,0.1,0.1", 1)]);
    sandbox.assert_refused("trust t.csv", "`2` under `Edema`");
}

#[test]
fn a_blank_is_unknown_until_the_user_says_otherwise() {
    let sandbox = Sandbox::new();
    let lines = [("1,1,0.9,0.9", 20), ("0,1,0.1,0.9", 20), (",0,0.9,0.1", 20)];
    sandbox.manifest("t.csv", "a,b,a_score,b_score", &lines);
    let specificity =
        |options| score(&sandbox, options)["classes"][0]["metrics"]["specificity"].clone();
    assert_near(&specificity("t.csv"), 1.0);
    assert_near(&specificity("t.csv --blank-label none"), 0.5);
}

#[test]
fn lists_of_labels_keep_their_error_and_gain_each_label() {
    let sandbox = Sandbox::new();
    sandbox.manifest(
        "lists.csv",
        "label,prediction",
        &[("a|b,b|a", 30), ("a|b,a", 10), ("a,a", 40), (",", 20)],
    );
    let lines = [("a|b,0.9,0.8", 30), ("a|b,0.9,0.3", 10), ("a,0.7,0.1", 40), (",0.2,0.2", 20)];
    sandbox.manifest("scores.csv", "Finding Labels,a,b", &lines);
    for name in ["lists.csv", "scores.csv"] {
        let score = score(&sandbox, name);
        let classes = score["classes"].as_array().unwrap();
        assert_near(&score["error"], 0.1);
        assert_eq!(Vec::from_iter(classes.iter().map(|row| &row["class"])), ["a", "b"]);
        assert_near(&classes[1]["metrics"]["sensitivity"], 0.75);
        let screen = sandbox.run(&format!("trust {name}")).out;
        assert!(screen.contains("Each label, the weakest first"), "{screen}");
    }
}

#[test]
fn false_alarms_are_counted_an_image_and_bounded_at_zero() {
    let sandbox = Sandbox::new();
    let (mut images, mut truths, mut found) = (Vec::new(), Vec::new(), Vec::new());
    for id in 0..200 {
        images.push(json!({"id": id, "file_name": format!("{id}.png"), "width": 99, "height": 99}));
        let bbox = [10, 10, 30, 30];
        truths.push(json!({"id": id + 1, "image_id": id, "category_id": 1, "bbox": bbox}));
        found.push(json!({"image_id": id, "category_id": 1, "bbox": bbox, "score": 0.9}));
        let stray =
            json!({"image_id": id, "category_id": 1, "bbox": [60, 60, 30, 30], "score": 0.3});
        found.extend((id % 4 == 0).then_some(stray));
    }
    let classes = json!([{"id": 1, "name": "car"}]);
    let truth = json!({"images": images, "annotations": truths, "categories": classes});
    sandbox.write("val.json", truth.to_string());
    sandbox.write("found.json", json!(found).to_string());
    let loose = score(&sandbox, "found.json --data val.json --threshold 0.2");
    assert_near(&loose["metrics"]["false_alarms"], 0.25);
    assert_near(&loose["classes"][0]["metrics"]["false_alarms"], 0.25);
    let strict = "trust found.json --data val.json --threshold 0.5 --require 'false-alarms<=0.02'";
    let report = sandbox.report(strict);
    let estimate = &values(&report, "verdict")["requirements"][0]["estimate"];
    assert_near(&estimate["high"], -(0.05_f64.ln()) / 200.0);
}

#[test]
fn cases_and_other_models_go_by_each_tasks_metrics() {
    let sandbox = Sandbox::new();
    let lines = (0..200).map(|row| {
        let (exam, side) = (row / 2, f64::from(row % 2));
        format!(
            "{row}.jpg,e{exam},{exam}.5,{},{}\n",
            f64::from(exam) + 3.0 * side,
            exam + 3 + exam % 2
        )
    });
    sandbox.write("t.csv", format!("file,exam,age,pred_age,old\n{}", String::from_iter(lines)));
    assert_near(&score(&sandbox, "t.csv")["metrics"]["mae"], 1.5);
    let by_exam = score(&sandbox, "t.csv --per exam --versus old");
    assert_near(&by_exam["metrics"]["mae"], 1.0);
    assert_near(&by_exam["versus"]["differences"]["mae"], -2.0);
    sandbox.report("trust t.csv --versus old --max-drop 0.5");
    sandbox.report_with_status(
        "trust t.csv --label age --prediction old --versus pred_age --max-drop 0.5",
        1,
    );

    sandbox.manifest("t.csv", "Edema,Mass,Edema_prob,Mass_prob", &FINDINGS);
    sandbox.manifest("reader.csv", "Edema,Mass", &[("1,1", 50), ("0,0", 150)]);
    assert_near(&score(&sandbox, "t.csv --versus reader.csv")["versus"]["error"], 0.15);
}

const TWO_LABELS: &str = "Edema,Mass,Edema_prob,Mass_prob";

/// The model says Edema for every image, and is always right about Mass.
const ALWAYS_EDEMA: [(&str, usize); 3] =
    [("1,1,0.9,0.9", 100), ("0,0,0.9,0.1", 200), ("0,1,0.9,0.9", 100)];

#[test]
fn the_accuracy_of_a_label_counts_its_false_alarms() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", TWO_LABELS, &FINDINGS);
    // scikit-learn's accuracy_score on the 170 images whose Edema is known
    for (claim, expected) in
        [("accuracy[Edema]>=95%", 14.0 / 17.0), ("error[Edema]<=5%", 3.0 / 17.0)]
    {
        let report = sandbox.report_with_status(&format!("trust t.csv --require '{claim}'"), 1);
        assert_near(&values(&report, "verdict")["requirements"][0]["estimate"], expected);
    }
}

#[test]
fn a_label_that_is_always_given_passes_no_claim_on_its_sensitivity() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", TWO_LABELS, &ALWAYS_EDEMA);
    let claim = "t.csv --require 'sensitivity[Edema]>=95%' --require 'specificity[Mass]>=90%'";
    assert!(blockers(&sandbox, claim).contains("what is required of `Edema`"));
    let report = sandbox.report("trust t.csv --require 'sensitivity[Mass]>=95%'");
    assert!(finding_ids(&report).contains(&"score/always-predicted"));
}

#[test]
fn a_label_that_is_never_given_or_ranked_backwards_is_named() {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", TWO_LABELS, &[("1,1,0.3,0.2", 50), ("0,0,0.1,0.8", 50)]);
    let findings = &sandbox.report("trust t.csv")["checks"]["score"]["findings"];
    let summaries = findings.as_array().unwrap().iter().map(|finding| &finding["summary"]);
    let expected = [
        "The model never gives `Edema`.",
        "The scores rank the images worse than chance for `Mass`.",
    ];
    assert_eq!(Vec::from_iter(summaries), expected);
}

#[test]
fn each_label_is_compared_in_its_sensitivity_and_its_specificity() {
    let sandbox = Sandbox::new();
    sandbox.manifest("new.csv", TWO_LABELS, &ALWAYS_EDEMA);
    // It gets no image wholly right, but never says Edema wrongly.
    let old = [("1,1,0.9,0.1", 100), ("0,0,0.1,0.9", 200), ("0,1,0.1,0.1", 100)];
    sandbox.manifest("old.csv", TWO_LABELS, &old);
    let report = sandbox.report_with_status("trust new.csv --versus old.csv --max-drop 5%", 1);
    let requirements = values(&report, "verdict")["requirements"].as_array().unwrap();
    let statuses = Vec::from_iter(requirements.iter().map(|row| &row["status"]));
    assert_eq!(statuses, ["holds", "fails", "holds", "holds"]);
    assert_eq!(values(&report, "score")["versus"]["better"], "unclear");
}

#[test]
fn a_margin_on_an_amount_is_no_percentage() {
    let sandbox = with_ages();
    sandbox.assert_refused("trust t.csv --versus t.csv --max-drop 5%", "without the %");
    sandbox.report("trust t.csv --versus t.csv --max-drop 5");
}

#[test]
fn whole_ages_that_are_seldom_exact_are_amounts() {
    let sandbox = Sandbox::new();
    let errors = (20..80).zip([-3, 2, 0, 4, -1].into_iter().cycle());
    let lines = errors.map(|(age, error)| format!("{age},{},{error}\n", age + error));
    sandbox.write("t.csv", format!("real_age,pred_age,error\n{}", String::from_iter(lines)));
    assert_near(&score(&sandbox, "t.csv")["metrics"]["mae"], 2.0);
}
