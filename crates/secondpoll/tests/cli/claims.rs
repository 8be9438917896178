//! Verdicts on lists of requirements.

use serde_json::json;

use super::*;

const CLINIC: &str = "--positive cancer --require 'sensitivity>=90%' --require 'specificity>=85%'";

/// Finds 190 of 200 cancers, and clears 720 of 800 others.
const SOUND: [(&str, usize); 4] =
    [("cancer,cancer", 190), ("cancer,normal", 10), ("normal,normal", 720), ("normal,cancer", 80)];

fn with_table(header: &str, lines: &[(&str, usize)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest("t.csv", header, lines);
    sandbox
}

fn verdict(sandbox: &Sandbox, options: &str, status: i32) -> Value {
    values(&sandbox.report_with_status(&format!("trust {options}"), status), "verdict").clone()
}

fn statuses(verdict: &Value) -> Vec<&str> {
    let requirements = verdict["requirements"].as_array().unwrap();
    requirements.iter().map(|row| row["status"].as_str().unwrap()).collect()
}

fn blockers(verdict: &Value) -> String {
    verdict["blockers"].to_string()
}

#[test]
fn each_requirement_rests_on_the_exact_bound_of_its_own_images() {
    let sandbox = with_table("label,prediction", &SOUND);
    let found = verdict(&sandbox, &format!("t.csv {CLINIC} --random-sample"), 0);
    assert_eq!((&found["verdict"], statuses(&found)), (&json!("demonstrated"), vec!["holds"; 2]));
    // SciPy: beta.ppf(0.05, 190, 11) and beta.ppf(0.05, 720, 81)
    for (place, images, bound) in [(0, 200, 0.916_664_849), (1, 800, 0.880_815_513)] {
        assert_eq!(found["requirements"][place]["n"], images);
        assert_near(&found["requirements"][place]["estimate"]["low"], bound);
    }
    // The weaker of the two tips first: the odds of 15% over those of its bound.
    let odds = |rate: f64| rate / (1.0 - rate);
    assert_near(
        &found["tipping_gamma"],
        (odds(0.1) / odds(1.0 - 0.916_664_849)).min(odds(0.15) / odds(1.0 - 0.880_815_513)),
    );

    let stricter = verdict(&sandbox, &format!("t.csv {CLINIC} --require 'ppv>=80%'"), 1);
    assert_eq!(statuses(&stricter), ["holds", "holds", "fails"]);
    let escapes = verdict(&sandbox, "t.csv --require 'error[cancer]<=6%'", 3);
    assert_near(&escapes["requirements"][0]["estimate"], 0.05);
}

#[test]
fn a_short_form_and_its_long_form_give_one_verdict() {
    let sandbox = with_table("label,prediction", &SOUND);
    let short = verdict(&sandbox, "t.csv --max-error 12%", 0);
    assert_eq!(verdict(&sandbox, "t.csv --require 'error<=12%'", 0), short);
    let mirrored = verdict(&sandbox, "t.csv --require 'accuracy>=88%'", 0);
    assert_near(&mirrored["tipping_gamma"], number(&short["tipping_gamma"]));
}

#[test]
fn every_requirement_must_hold_in_every_group() {
    let mut lines = Vec::from_iter(SOUND.map(|(line, times)| (format!("{line},north"), 4 * times)));
    let mut run = |further: &[(&str, usize)], status| {
        lines.truncate(SOUND.len());
        lines.extend(further.iter().map(|&(line, times)| (format!("{line},south"), times)));
        let lines = Vec::from_iter(lines.iter().map(|(line, times)| (&**line, *times)));
        let sandbox = with_table("label,prediction,site", &lines);
        sandbox.report_with_status(&format!("trust t.csv {CLINIC} --by site"), status)
    };
    let report = run(&[("cancer,cancer", 12), ("cancer,normal", 8), ("normal,normal", 100)], 1);
    assert_eq!(statuses(values(&report, "verdict")), ["fails", "holds"]);
    let south = &values(&report, "groups")["rows"][1];
    assert_eq!(south["status"], "fails");
    assert_near(&south["metrics"]["sensitivity"], 0.6);
    // A site without a cancer shows no sensitivity.
    let report = run(&[("normal,normal", 500)], 3);
    assert!(blockers(values(&report, "verdict")).contains("for south"));
}

#[test]
fn unlabelled_images_count_against_the_few_that_a_requirement_rests_on() {
    let with_unlabelled = |images| {
        let lines = [&SOUND[..], &[(",normal", images)]].concat();
        with_table("label,prediction", &lines)
    };
    // SciPy: the exact bound is 90.6% for 190 of 202, and 89.0% for 190 of 205.
    verdict(&with_unlabelled(2), &format!("t.csv {CLINIC}"), 0);
    assert!(
        blockers(&verdict(&with_unlabelled(5), &format!("t.csv {CLINIC}"), 3))
            .contains("5 images without a label")
    );
}

#[test]
fn a_claim_that_a_constant_answer_meets_needs_a_model_that_beats_one() {
    let lines = [
        ("cancer,cancer", 196),
        ("cancer,normal", 4),
        ("normal,cancer", 780),
        ("normal,normal", 20),
    ];
    let claim = "t.csv --positive cancer --require 'sensitivity>=90%'";
    let found = verdict(&with_table("label,prediction", &lines), claim, 3);
    assert!(blockers(&found).contains("Always answering `cancer`"));
    verdict(&with_table("label,prediction", &SOUND), claim, 0);
}

#[test]
fn an_empty_prediction_counts_against_the_specificity() {
    let lines = [&SOUND[..], &[("normal,", 200)]].concat();
    let found = verdict(&with_table("label,prediction", &lines), &format!("t.csv {CLINIC}"), 1);
    assert_near(&found["requirements"][1]["estimate"], 0.72);
}

#[test]
fn each_class_has_a_requirement_and_none_may_be_absent() {
    let lines = [("a,a", 300), ("b,b", 300), ("c,c", 60), ("c,a", 40)];
    let sandbox = with_table("label,prediction", &lines);
    let found = verdict(&sandbox, "t.csv --require 'recall[each]>=80%'", 1);
    assert_eq!(
        (statuses(&found), &found["requirements"][2]["class"]),
        (vec!["holds", "holds", "fails"], &json!("c"))
    );
    verdict(&sandbox, "t.csv --require 'recall[each]>=50%' --random-sample", 0);
    sandbox.write("train.csv", "file,label\nx.png,a\ny.png,d\n");
    let found = verdict(
        &sandbox,
        "t.csv --require 'recall[each]>=50%' --random-sample --train train.csv",
        3,
    );
    assert!(blockers(&found).contains("`d`"));
}

#[test]
fn a_reweighted_field_judges_every_requirement() {
    let lines = [
        ("cancer,cancer,day", 900),
        ("normal,normal,day", 900),
        ("cancer,cancer,night", 70),
        ("cancer,normal,night", 30),
        ("normal,normal,night", 100),
    ];
    let sandbox = with_table("label,prediction,light", &lines);
    verdict(&sandbox, &format!("t.csv {CLINIC}"), 0);
    sandbox.table("field.csv", "light", &[("day", 1000), ("night", 4000)]);
    let found = verdict(&sandbox, &format!("t.csv {CLINIC} --field field.csv --adjust light"), 1);
    assert_near(&found["requirements"][0]["estimate"], 0.2 + 0.8 * 0.7);
}

#[test]
fn a_leak_is_priced_and_judged_in_the_required_metric() {
    let sandbox = Sandbox::new();
    let rows = (0..1000).map(|row| {
        let label = if row < 200 { "cancer" } else { "normal" };
        let answer = if (100..130).contains(&row) { "normal" } else { label };
        format!("{row}.png,{label},{answer},{row}\n")
    });
    sandbox.write("t.csv", format!("file,label,prediction,patient\n{}", String::from_iter(rows)));
    let training = String::from_iter((0..100).map(|row| format!("t{row}.png,cancer,{row}\n")));
    sandbox.write("train.csv", format!("file,label,patient\n{training}"));
    let claim = "--positive cancer --require 'sensitivity>=80%' --train train.csv";
    let report = sandbox.report_with_status(&format!("trust t.csv {claim}"), 1);
    let leak = &values(&report, "leakage")["metrics"]["sensitivity"];
    assert_near(&leak["unleaked"], 0.7);
    assert_near(&leak["price"], 0.15);
    // Half of the cancers have leaked, so the price varies half as much as the other half's rate.
    let margin = 1.96 * 0.5 * (0.21_f64 / 100.0).sqrt();
    assert_within(&leak["price"]["high"], 0.15 + 0.9 * margin, 0.15 + 1.4 * margin);
}

#[test]
fn a_detector_is_held_to_each_class_at_its_threshold() {
    let sandbox = Sandbox::new();
    let (mut truths, mut found) = (Vec::new(), Vec::new());
    for image in 0..400 {
        let (class, bbox) = (image % 2 + 1, [10, 10, 40, 40]);
        truths
            .push(json!({"id": image + 1, "image_id": image, "category_id": class, "bbox": bbox}));
        // Half of the vans score 0.3.
        let score = if image % 4 == 1 { 0.3 } else { 0.9 };
        found.push(json!({"image_id": image, "category_id": class, "bbox": bbox, "score": score}));
    }
    let images =
        Vec::from_iter((0..400).map(
            |id| json!({"id": id, "file_name": format!("{id}.png"), "width": 64, "height": 64}),
        ));
    let classes = json!([{"id": 1, "name": "car"}, {"id": 2, "name": "van"}]);
    sandbox.write(
        "val.json",
        json!({"images": images, "annotations": truths, "categories": classes}).to_string(),
    );
    sandbox.write("found.json", json!(found).to_string());
    let claim =
        "found.json --data val.json --require 'recall[each]>=80%' --require 'precision>=90%'";
    let strict = verdict(&sandbox, &format!("{claim} --threshold 0.4"), 1);
    assert_eq!(statuses(&strict), ["holds", "fails", "holds"]);
    assert_near(&strict["requirements"][1]["estimate"], 0.5);
    // Without a threshold, one half of the images chooses it and the other half judges it.
    let chosen = verdict(&sandbox, claim, 0);
    assert_eq!(chosen["requirements"][2]["text"], "precision at a score of 0.3 at least 90.0%");
    assert_eq!(chosen["requirements"][2]["n"], 200);
}

#[test]
fn a_requirement_that_the_input_cannot_answer_says_what_it_needs() {
    let sandbox = with_table("label,prediction", &SOUND);
    for (options, advice) in [
        (
            "--require 'sensitivity>=90%'",
            "write sensitivity[cancer] or sensitivity[each], or give --positive",
        ),
        ("--require 'recall[tumour]>=90%'", "the classes are cancer and normal"),
        ("--require 'map>=50%'", "it needs detections; these predictions give error, accuracy"),
        ("--require 'recall[cancer]>=90'", "write 90% or 0.9"),
        ("--require 'ppv[cancer]>=50%' --by label", "require ppv[each]"),
    ] {
        sandbox.assert_refused(&format!("trust t.csv {options}"), advice);
    }
}

#[test]
fn a_sensitivity_among_few_answers_is_no_pass() {
    let lines = [("cancer,cancer", 60), ("cancer,unsure", 140), ("normal,normal", 800)];
    let sandbox = with_table("label,prediction", &lines);
    let claim = format!("t.csv {CLINIC} --abstain unsure --require 'coverage>=80%'");
    assert!(blockers(&verdict(&sandbox, &claim, 3)).contains("70.0% of the images of `cancer`"));
    verdict(&sandbox, &format!("{claim} --require 'coverage[cancer]>=20%'"), 0);
    sandbox.assert_refused(&format!("trust {claim} --per file"), "--per goes by all images");
}

#[test]
fn no_requirement_passes_at_another_mix_than_the_stated_one() {
    let sandbox = with_table("label,prediction", &SOUND);
    let line = |metric: &str, prevalence: &str| {
        format!("trust t.csv --positive cancer --require '{metric}>=50%' --prevalence {prevalence}")
    };
    for metric in ["f1", "accuracy"] {
        sandbox.assert_refused(&line(metric, "1%"), "20.0% of the test set is positive");
        sandbox.report(&line(metric, "21%"));
    }
    for metric in ["sensitivity", "specificity", "balanced_accuracy", "npv"] {
        sandbox.report(&line(metric, "1%"));
    }
    let lines = [("good,1.5", 190), ("good,9", 10), ("cut,9", 100), ("hole,9", 100)];
    sandbox.manifest("t.csv", "label,anomaly_score", &lines);
    let line = "trust t.csv --threshold 5 --prevalence 1% --require 'ppv[cut]>=50%'";
    sandbox.assert_refused(line, "of `cut` depends on the mix");
}

#[test]
fn a_weak_class_is_counted_in_its_answers() {
    let lines = [("a,a", 300), ("b,b", 300), ("c,c", 20), ("c,a", 20), ("c,unsure", 60)];
    let report = with_table("label,prediction", &lines).report("trust t.csv --abstain unsure");
    assert!(report["checks"]["score"]["findings"].to_string().contains("errors in 40 images"));
}

#[test]
fn a_verdict_quotes_its_weakest_requirement() {
    let sandbox = with_table("label,prediction", &SOUND);
    let report = sandbox.report("trust t.csv --require 'recall[each]>=85%'");
    let summary = report["checks"]["verdict"]["summary"].as_str().unwrap();
    assert!(summary.contains("recall of `normal` on the test set is 90.0%"), "{summary}");
}

#[test]
fn a_requirement_under_trust_adds_to_those_above_the_tables() {
    let sandbox = with_table("label,prediction", &SOUND);
    let project = "predictions = 't.csv'\nrequire = 'error<=5%'\n[trust]\nrequire = ['error<=20%']";
    sandbox.write("secondpoll.toml", project);
    assert_eq!(sandbox.run("signoff").status, 1);
}
