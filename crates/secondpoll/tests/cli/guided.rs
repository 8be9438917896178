//! Plans that a test set guides, and labelling in rounds.

use rand::RngExt;

use crate::dense::{Placed, objects};
use crate::verdicts::{class_of, label_plan};
use crate::*;

const PLAN: &str = "plan --from field.csv --test test.csv --out plan.csv --force";

/// Of 2,000 images a fifth have a low confidence. `errs` is asked with an image's number.
fn field(sandbox: &Sandbox, errs: impl Fn(usize) -> bool) {
    sandbox.table(
        "test.csv",
        "label,prediction",
        &[("cat,cat", 50), ("dog,dog", 45), ("cat,dog", 5)],
    );
    let row = |image: usize| {
        let (answer, sure) = (class_of(image, errs(image)), if image < 400 { 0.5 } else { 0.99 });
        format!("{image}.jpg,{answer},{sure}\n")
    };
    sandbox.write(
        "field.csv",
        format!("file,prediction,confidence\n{}", String::from_iter((0..2000).map(row))),
    );
}

#[test]
fn a_good_guide_narrows_the_interval_and_a_misleading_one_keeps_it_valid() {
    let sandbox = Sandbox::new();
    let widths = [0..200, 1000..1200].map(|wrong| {
        field(&sandbox, |image| wrong.contains(&image));
        let (mut covered, mut total, mut width) = (0, 0.0, 0.0);
        for seed in 0..60 {
            sandbox.report(&format!("{PLAN} --count 100 --seed {seed}"));
            label_plan(&sandbox, 100);
            let report = sandbox.report("trust plan.csv --only score");
            let [value, low, high] =
                ["value", "low", "high"].map(|end| number(&values(&report, "score")["error"][end]));
            (covered, total, width) = (
                covered + usize::from((low..=high).contains(&0.1)),
                total + value,
                width + high - low,
            );
        }
        assert!(covered >= 55 && (total / 60.0 - 0.1).abs() < 0.012, "{covered} {total}");
        width / 60.0
    });
    // SciPy: Clopper and Pearson's interval for 100 random labels is 0.126 wide on average.
    assert!(widths[0] < 0.8 * 0.126 && widths[1] < 1.2 * 0.126, "{widths:?}");
}

/// The rounds after which the target of 10% is first demonstrated, in each of the runs.
fn stops(errors: usize, runs: u64) -> Vec<Option<usize>> {
    let sandbox = Sandbox::new();
    field(&sandbox, |image| image * 7 % 2000 < errors);
    let run = |seed| {
        sandbox.report(&format!("{PLAN} --count 300 --rounds 4 --seed {seed}"));
        let plan = fs::read_to_string(sandbox.path("plan.csv")).unwrap();
        let column =
            plan.lines().next().unwrap().split(',').position(|name| name == "plan_round").unwrap();
        (1..=4).find(|&round| {
            let is_done = |line: &&str| {
                line.split(',').nth(column).unwrap().parse::<usize>().unwrap() <= round
            };
            label_plan(&sandbox, plan.lines().skip(1).filter(is_done).count());
            let run = sandbox.run("trust plan.csv --max-error 10% --only verdict --json -");
            assert_ne!(run.status, 2, "{}", run.err);
            values(&serde_json::from_str(&run.out).unwrap(), "verdict")["verdict"] == "demonstrated"
        })
    };
    (0..runs).map(run).collect()
}

#[test]
fn stopping_at_the_first_clear_round_is_valid_and_saves_labels() {
    let (missed, met) = (stops(202, 100), stops(40, 20));
    println!("{} of 100 passed falsely; {met:?}", missed.iter().flatten().count());
    assert!(missed.iter().flatten().count() <= 5);
    assert!(met.iter().flatten().filter(|&&round| round <= 2).count() >= 15);
}

/// Finds each object with this chance and a high score, and otherwise gives a doubtful box beside it.
fn detect(truths: &[Placed], chance: f64, random: &mut learn::Random) -> Vec<(Placed, f64)> {
    let of_object = |&(image, class, [x, y, side, _]): &Placed| match random.random_bool(chance) {
        true => ((image, class, [x, y, side, side]), random.random_range(0.5..1.0)),
        false => ((image, class, [x + 0.7 * side, y, side, side]), random.random_range(0.05..0.5)),
    };
    truths.iter().map(of_object).collect()
}

#[test]
fn a_detector_is_forecast_and_then_measured_on_a_guided_sample() {
    let (sandbox, mut random) = (Sandbox::new(), learn::random(0, "field"));
    let truths = objects(400, &mut random);
    sandbox.detected(400, &truths, &detect(&truths, 0.9, &mut random));
    for (chance, findings) in [(0.9, vec![]), (0.5, vec!["field/fewer-objects"])] {
        sandbox.results("field.json", &detect(&truths, chance, &mut random));
        let truth = sandbox.report("trust field.json --data truth.json --only score");
        let report =
            sandbox.report("trust results.json --data truth.json --field field.json --only field");
        assert_covers(&values(&report, "field")["map"], number(&values(&truth, "score")["map"]));
        assert_eq!(finding_ids(&report), findings);
    }
    let test = "--test results.json --data truth.json";
    let size = |least| {
        number(
            &values(&sandbox.report(&format!("plan {test} --min-map {least}")), "sample-size")["trials"],
        )
    };
    assert!(size("70%") < size("85%"));
    sandbox.assert_refused(&format!("plan {test} --min-map 99%"), "misses the target");
    sandbox.report(&format!("plan --from field.json {test} --count 120 --out plan.csv"));
    let report = sandbox.report("trust field.json --data truth.json --plan plan.csv --min-map 25%");
    assert_covers(&values(&report, "score")["map"], 0.5);
    assert_eq!(report["datasets"][0]["images"], 120);
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
}

#[test]
fn a_segmenter_is_measured_on_a_guided_sample() {
    let sandbox = Sandbox::new();
    sandbox.scenes("test", 60);
    sandbox.scenes("field", 300);
    sandbox.masks("tested", 60, |image| image as u32 % 5);
    sandbox.masks("predicted", 300, |image| if image % 4 == 0 { 10 } else { 0 });
    sandbox.report("plan --from predicted --test tested --data test --count 80 --out plan.csv");
    let truth = sandbox.report("trust predicted --data field --only score");
    let report = sandbox.report("trust predicted --data field --plan plan.csv --min-miou 70%");
    assert_covers(&values(&report, "score")["miou"], number(&values(&truth, "score")["miou"]));
    assert_eq!(report["datasets"][0]["images"], 80);
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
}
