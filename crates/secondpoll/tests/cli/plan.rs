//! Sample sizes, and a plan's way to the labeller and back.

use crate::verdicts::{class_of, label_plan};
use crate::*;

#[test]
fn safety_levels_need_their_known_numbers_of_trials() {
    let sandbox = Sandbox::new();
    for (options, trials) in
        [("sil1", 29), ("sil2", 299), ("SIL3", 2995), ("sil4", 29956), ("sil1 --failures 2", 61)]
    {
        assert_eq!(
            values(&sandbox.report(&format!("plan --target {options}")), "sample-size")["trials"],
            trials
        );
    }
    let hourly = sandbox.report("plan --target sil1-hourly");
    assert_near(&values(&hourly, "sample-size")["hours"], -0.05f64.ln() / 1e-5);
}

/// 6,000 frames in 300 videos, a tenth of them at night. A model that `can_err` does on 7% of them.
fn field(sandbox: &Sandbox, can_err: bool) {
    let row = |frame: usize| {
        let (light, risk, errs) = if frame < 600 {
            ("night", 0.5, frame % 5 < 2)
        } else {
            ("day", 0.02, frame % 30 == 7)
        };
        format!(
            "{frame}.jpg,v{},{light},{risk},{},secret\n",
            frame / 20,
            class_of(frame, errs && can_err)
        )
    };
    sandbox.write(
        "field.csv",
        format!(
            "file,video,light,risk,prediction,label\n{}",
            (0..6000).map(row).collect::<String>()
        ),
    );
}

fn label(sandbox: &Sandbox) -> String {
    assert!(!fs::read_to_string(sandbox.path("plan.csv")).unwrap().contains("secret"));
    label_plan(sandbox, usize::MAX);
    fs::read_to_string(sandbox.path("plan.csv")).unwrap()
}

#[test]
fn every_design_comes_back_as_a_probability_sample() {
    let sandbox = Sandbox::new();
    field(&sandbox, true);
    for design in
        ["", "--strata light", "--cluster video", "--risk risk", "--strata light --risk risk"]
    {
        let estimates = (0..20).map(|seed| {
            sandbox.report(&format!(
                "plan --from field.csv --count 300 --out plan.csv --force --seed {seed} {design}"
            ));
            label(&sandbox);
            let report = sandbox.report("trust plan.csv --max-error 30%");
            assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
            number(&values(&report, "score")["error"])
        });
        let mean = estimates.sum::<f64>() / 20.0;
        assert!((mean - 0.07).abs() < 0.012, "{design}: {mean}");
    }
}

#[test]
fn a_plan_is_kept_safe_and_proves_nothing_until_it_is_whole() {
    let sandbox = Sandbox::new();
    field(&sandbox, true);
    let line = "plan --from field.csv --count 300 --out plan.csv";
    sandbox.report(line);
    sandbox.assert_refused("trust plan.csv", "fill it in");
    let labelled = label(&sandbox);
    sandbox.assert_refused(line, "--force");
    sandbox.write("plan.csv", labelled.lines().take(250).collect::<Vec<_>>().join("\n"));
    assert_eq!(
        values(&sandbox.report("trust plan.csv --max-error 30%"), "verdict")["verdict"],
        "conditional"
    );
}

#[test]
fn a_plan_of_version_1_opens_and_a_later_one_is_refused() {
    let sandbox = Sandbox::new();
    let header = "prediction,label,plan_stratum,inclusion_probability,plan_version,plan_design,\
                  plan_seed,plan_count";
    sandbox.table(
        "plan.csv",
        header,
        &[
            ("a,a,day,0.01,1,stratified,0,200", 50),
            ("b,b,day,0.01,1,stratified,0,200", 50),
            ("a,a,night,0.1,1,stratified,0,200", 78),
            ("a,b,night,0.1,1,stratified,0,200", 22),
        ],
    );
    let report = sandbox.report("trust plan.csv --max-error 10%");
    assert_near(&values(&report, "score")["error"], 0.02);
    assert_eq!(values(&report, "verdict")["verdict"], "demonstrated");
    sandbox.table("plan.csv", header, &[("a,a,day,0.01,4,stratified,0,200", 200)]);
    sandbox.assert_refused("trust plan.csv", "upgrade");
}

#[test]
fn a_plan_without_a_count_can_demonstrate_its_target() {
    let sandbox = Sandbox::new();
    field(&sandbox, false);
    for design in ["", "--strata light", "--risk risk", "--cluster video"] {
        sandbox.report(&format!(
            "plan --from field.csv --max-error 2% --out plan.csv --force {design}"
        ));
        label(&sandbox);
        sandbox.report("trust plan.csv --max-error 2%");
    }
    sandbox.write("plan.csv", label(&sandbox).replace("plan_cluster", "other"));
    sandbox.assert_refused("trust plan.csv", "plan_cluster");
    // With hardly any failure, the interval's upper end is about 3.7 / n.
    assert_within(
        &values(&sandbox.report("plan --margin 1% --expect 0.1%"), "sample-size")["trials"],
        370.0,
        450.0,
    );
}

#[test]
fn an_expected_error_sizes_a_test_that_it_is_likely_to_pass() {
    let sandbox = Sandbox::new();
    let report = sandbox.report("plan --max-error 5% --expect 1%");
    // SciPy: 124 trials allow two failures, which an error of 1% keeps within 87% of the time.
    assert_near(&values(&report, "sample-size")["trials"], 124.0);
    sandbox.assert_refused("plan --max-error 5% --expect 6%", "not below the target");
    sandbox.assert_refused("plan --target aircraft --expect 6%", "--expect needs");
}
