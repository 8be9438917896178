//! Intervals and verdicts with clusters, plans, losses and adjusted numbers.

use rand::RngExt;
use rand_distr::{Beta, StandardNormal};

use crate::verdicts::{class_of, edit_plan, label_plan};
use crate::*;

fn verdict(sandbox: &Sandbox, line: &str) -> Value {
    let report: Value =
        serde_json::from_str(&sandbox.run(&format!("{line} --json -")).out).unwrap();
    values(&report, "verdict").clone()
}

/// Videos of these lengths at four sites, whose error rates vary about 20%.
fn videos(sandbox: &Sandbox, seed: u64, lengths: &[usize]) {
    let (mut random, mut table) = (learn::random(seed, "videos"), "video,site,error\n".to_owned());
    for (video, &length) in lengths.iter().enumerate() {
        let rate = random.sample(Beta::new(1.0, 4.0).unwrap());
        for _ in 0..length {
            table += &format!("{video},s{},{}\n", video % 4, u8::from(random.random_bool(rate)));
        }
    }
    sandbox.write("t.csv", table);
}

#[test]
fn one_long_video_seldom_fails_a_model_that_meets_its_target() {
    let (sandbox, lengths) = (Sandbox::new(), [&[600][..], &[8; 27]].concat());
    let failures = (0..40).filter(|&seed| {
        videos(&sandbox, seed, &lengths);
        let line = "trust t.csv --cluster video --by site --max-error 20% --only verdict";
        verdict(&sandbox, line)["verdict"] == "failed"
    });
    assert!(failures.count() <= 2);
}

#[test]
fn a_report_gives_one_interval_and_names_the_guarded_bound_once() {
    let sandbox = Sandbox::new();
    videos(&sandbox, 0, &[30; 60]);
    let line = "trust t.csv --cluster video --max-error 40% --random-sample";
    let report = sandbox.report(line);
    let (score, condition) =
        (values(&report, "score"), &values(&report, "verdict")["conditions"][0]);
    let width = number(&score["error"]["high"]) - number(&score["error"]["low"]);
    assert!(width < 1.1 * 2.0 * 1.96 * number(&score["standard_error"]), "{score}");
    assert_eq!(condition["bound"], "guarded");
    assert_eq!(sandbox.run(line).out.matches("guarded").count(), 1);

    sandbox.table("t.csv", "light,error", &[("day,0", 900), ("night,0", 70), ("night,1", 30)]);
    let report = sandbox.report("trust t.csv --by light --only groups");
    let ends =
        ["low", "high"].map(|end| number(&values(&report, "groups")["rows"][1]["error"][end]));
    let finding = report["checks"]["groups"]["findings"][0]["summary"].as_str().unwrap();
    assert!(
        finding.contains(&format!("({:.1} to {:.1})", 100.0 * ends[0], 100.0 * ends[1])),
        "{finding}"
    );
}

fn estimates(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(map) if map.contains_key("high") => vec![value],
        Value::Object(map) => map.values().flat_map(estimates).collect(),
        Value::Array(list) => list.iter().flat_map(estimates).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_interval_of_a_loss_leaves_its_range() {
    let sandbox = Sandbox::new();
    sandbox.table(
        "t.csv",
        "video,light,loss",
        &[("a,day,0.9", 50), ("b,day,0.2", 3), ("c,night,1", 2)],
    );
    sandbox.table("f.csv", "light", &[("day", 30), ("night", 30), ("fog", 10)]);
    for options in ["", "--cluster video", "--cluster video --field f.csv --adjust light"] {
        let line =
            format!("trust t.csv --loss loss --max-loss 1 --by light --max-error 0.9 {options}");
        let report: Value =
            serde_json::from_str(&sandbox.run(&format!("{line} --json -")).out).unwrap();
        let all = estimates(&report["checks"]);
        assert!(all.len() >= 9);
        for estimate in all {
            let [low, value, high] = ["low", "value", "high"].map(|key| number(&estimate[key]));
            assert!(0.0 <= low && low <= value && value <= high && high <= 1.0, "{estimate}");
        }
    }
}

#[test]
fn further_images_are_advised_with_room_for_luck_and_only_below_the_target() {
    let sandbox = Sandbox::new();
    let line = "trust t.csv --max-error 5%";
    // Seven more without an error would pass, but at 3% a test needs some 650 in all.
    sandbox.table("t.csv", "error", &[("1", 9), ("0", 295)]);
    assert_within(&verdict(&sandbox, line)["needed"], 350.0, 1000.0);
    sandbox.table("t.csv", "error", &[("1", 16), ("0", 288)]);
    let above = verdict(&sandbox, line);
    assert!(above["verdict"] == "inconclusive" && above["needed"].is_null());

    sandbox.table("t.csv", "light,error", &[("day,0", 900), ("fog,0", 97), ("fog,1", 3)]);
    let report = sandbox.report_with_status(&format!("{line} --by light"), 3);
    let needed = number(&values(&report, "groups")["rows"][1]["needed"]);
    assert_near(&values(&report, "verdict")["needed"], needed);
    assert_near(&values(&report, "verdict")["needed_in_all"], 10.0 * needed);
}

fn u_shaped(exposure: f64) -> f64 {
    0.02 + 0.5 / (1.0 + (6.0 - 4.0 * exposure.abs()).exp())
}

/// Writes a test set and a field from standard normal draws, and returns the field's true error.
fn exposures(sandbox: &Sandbox, of_test: fn(f64) -> f64, of_field: fn(f64) -> f64) -> f64 {
    let mut random = learn::random(0, "exposure");
    let (mut test, mut field, mut truth) =
        ("exposure,error\n".to_owned(), "exposure\n".to_owned(), 0.0);
    for _ in 0..2000 {
        let [tested, seen] = [of_test, of_field].map(|shape| shape(random.sample(StandardNormal)));
        test += &format!("{tested:.4},{}\n", u8::from(random.random_bool(u_shaped(tested))));
        field += &format!("{seen:.4}\n");
        truth += u_shaped(seen) / 2000.0;
    }
    sandbox.write("t.csv", test);
    sandbox.write("f.csv", field);
    truth
}

#[test]
fn every_adjustment_follows_an_error_that_is_not_straight() {
    let sandbox = Sandbox::new();
    let fields: [fn(f64) -> f64; 4] = [|x| x, |x| 1.3 * x, |x| 0.3 * x, |x| 1.5 + 0.3 * x];
    for field in fields {
        let truth = exposures(&sandbox, |x| x, field);
        let report = sandbox.report("trust t.csv --field f.csv --adjust exposure --only field");
        let estimates = values(&report, "field")["estimates"].as_object().unwrap();
        assert!(estimates.len() >= 4 && estimates.contains_key("doubly-robust"));
        for estimate in estimates.values() {
            assert_covers(estimate, truth);
            assert_within(&estimate["high"], truth, 1.6 * truth + 0.02);
        }
        assert!(!finding_ids(&report).contains(&"field/distribution"));
    }
}

#[test]
fn a_field_at_one_value_goes_by_the_nearest_test_rows_and_says_so() {
    let sandbox = Sandbox::new();
    let truth = exposures(&sandbox, |x| x, |_| 2.0);
    let report = sandbox.report("trust t.csv --field f.csv --adjust exposure --only field");
    assert_within(&values(&report, "field")["error"], truth - 0.2, truth + 0.2);
    assert!(finding_ids(&report).contains(&"field/distribution"));
}

#[test]
fn numbers_beyond_or_between_the_tested_ones_are_uncovered() {
    let sandbox = Sandbox::new();
    type Transform = fn(f64) -> f64;
    let tests: [(Transform, f64); 2] = [(f64::tanh, 0.317), (|x| x + x.signum(), 0.4)];
    for (test, untested) in tests {
        let truth = exposures(&sandbox, test, |x| x);
        let report = sandbox.report("trust t.csv --field f.csv --adjust exposure --only field");
        assert_within(&values(&report, "field")["uncovered"], untested - 0.05, untested + 0.05);
        assert_covers(&values(&report, "field")["error"], truth);
    }
}

/// A field of recordings with these lengths, in which the model is always right.
fn recordings(sandbox: &Sandbox, lengths: &[usize]) {
    let frames = (0..).zip(lengths).flat_map(|(recording, &length)| vec![recording; length]);
    let line =
        |(number, recording)| format!("{number}.jpg,r{recording},{}\n", class_of(number, false));
    sandbox.write(
        "field.csv",
        format!("file,rec,prediction\n{}", String::from_iter(frames.enumerate().map(line))),
    );
}

#[test]
fn a_plan_that_reaches_every_cluster_has_them_as_strata() {
    let sandbox = Sandbox::new();
    let uneven = [&[1500, 1][..], &[30; 20]].concat();
    let many = [&[900][..], &[5; 200]].concat();
    for (lengths, count) in [(&[200; 7][..], 100), (&[200; 7], 1400), (&uneven, 300), (&many, 1900)]
    {
        recordings(&sandbox, lengths);
        let plan =
            format!("plan --from field.csv --count {count} --cluster rec --out plan.csv --force");
        assert_eq!(values(&sandbox.report(&plan), "sample-size")["drawn"], count);
        label_plan(&sandbox, usize::MAX);
        let ruling = verdict(&sandbox, "trust plan.csv --max-error 5%");
        assert_eq!(ruling["verdict"], "demonstrated");
        // Without an error, n independent images show about 3 / n.
        let best = 3.0 / f64::from(count);
        assert_within(&ruling["conditions"][0]["bounds"]["high"], 0.95 * best, 1.25 * best);
    }
}

#[test]
fn a_plan_for_an_expected_error_passes_four_times_in_five_under_its_design() {
    let sandbox = Sandbox::new();
    recordings(&sandbox, &[300; 7]);
    for design in ["", "--strata rec", "--cluster rec"] {
        sandbox.report(&format!(
            "plan --from field.csv --max-error 5% --expect 2% --out plan.csv --force {design}"
        ));
        let plan = fs::read_to_string(sandbox.path("plan.csv")).unwrap();
        let rows = (plan.lines().count() - 1) as f64;
        // The binomial's 80th percentile: an error of 2% has no more failures four times in five.
        let is_typical =
            |&failures: &usize| stats::clopper_pearson(failures as f64, rows, 0.8).high >= 0.02;
        let failures = (0..).find(is_typical).unwrap();
        let mut places = 0..;
        edit_plan(&sandbox, |row| {
            row.set("label", class_of(row.number(), places.next().unwrap() < failures));
            true
        });
        assert_eq!(
            verdict(&sandbox, "trust plan.csv --max-error 5%")["verdict"],
            "demonstrated",
            "{design}"
        );
    }
}

#[test]
fn a_plan_without_the_mark_has_strata_only_where_its_chances_prove_them() {
    let sandbox = Sandbox::new();
    let upper_bound = |clusters: &[(usize, f64)]| {
        let count: usize = clusters.iter().map(|cluster| cluster.0).sum();
        let line = |(number, &(rows, chance)): (usize, &(usize, f64))| {
            format!("0,{number},{chance},1,clustered,0,{count}\n").repeat(rows)
        };
        let header = "error,plan_cluster,inclusion_probability,plan_version,plan_design,plan_seed,plan_count";
        let lines: String = clusters.iter().enumerate().map(line).collect();
        sandbox.write("plan.csv", format!("{header}\n{lines}"));
        verdict(&sandbox, "trust plan.csv --max-error 5%")["conditions"][0]["bounds"]["high"]
            .clone()
    };
    let exact = |trials: f64| 1.0 - 0.05f64.powf(1.0 / trials);
    assert_near(&upper_bound(&[(50, 0.25); 8]), exact(400.0));
    assert_near(&upper_bound(&[(5, 1.0); 80]), exact(400.0));
    // Eight of nine clusters would look just like this.
    assert_near(&upper_bound(&[(10, 0.05); 8]), exact(8.0));
    // One cluster of 1,000 images beside fifty that each stand for 100.
    assert_near(&upper_bound(&[&[(10, 0.01)][..], &[(10, 0.1); 50]].concat()), exact(60.0));
}

#[test]
fn a_class_s_share_of_a_split_is_its_count_whatever_the_clusters() {
    let sandbox = Sandbox::new();
    let summary = |in_test: usize| {
        let single = |split: &str, class: &str, count: usize| -> String {
            (0..count)
                .map(|n| format!("{split}{class}{n}.jpg,{class},{split},{split}{class}{n}\n"))
                .collect()
        };
        let bursts: String =
            (0..300).map(|n| format!("burst{n}.jpg,a,train,v{}\n", n / 30)).collect();
        let rest = [("train", "b", 300), ("test", "a", in_test), ("test", "b", 100)]
            .map(|(split, class, count)| single(split, class, count));
        sandbox.write("m.csv", format!("file,label,split,video\n{bursts}{}", rest.concat()));
        let report = sandbox.report("audit m.csv --cluster video --only class-balance");
        report["checks"]["class-balance"]["findings"][0]["summary"].as_str().map(String::from)
    };
    assert_eq!(summary(100), None);
    assert!(summary(300).unwrap().contains("of train (300 of 600)"));
}
