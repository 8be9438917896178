//! Forecasts for the field.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::*;

const TESTED: [(&str, usize); 4] =
    [("day,0", 882), ("day,1", 18), ("night,0", 70), ("night,1", 30)];

#[test]
fn the_verdict_rests_on_the_forecast_and_field_labels_are_never_read() {
    let sandbox = Sandbox::new();
    sandbox.table("t.csv", "light,error", &TESTED);
    sandbox.report("trust t.csv --max-error 8%");
    let reports = ["0", "1", "nonsense"].map(|error| {
        sandbox.table(
            "f.csv",
            "light,error",
            &[(&format!("day,{error}"), 500), (&format!("night,{error}"), 500)],
        );
        sandbox.report_with_status("trust t.csv --field f.csv --adjust light --max-error 8%", 1)
    });
    assert!(reports.iter().all(|report| report["checks"] == reports[0]["checks"]));
    for (method, estimate) in values(&reports[0], "field")["estimates"].as_object().unwrap() {
        let slack = if method == "doubly-robust" { 0.01 } else { 1e-6 };
        assert_within(estimate, 0.16 - slack, 0.16 + slack);
    }
    assert!(finding_ids(&reports[0]).contains(&"field/higher"));

    sandbox.table("f.csv", "light", &[("day", 900), ("night", 100)]);
    let report =
        sandbox.report("trust t.csv --field f.csv --adjust light --random-sample --max-error 15%");
    assert_eq!(values(&report, "verdict")["verdict"], "conditional");
    assert!(finding_ids(&report).is_empty());
}

#[test]
fn the_untested_part_of_the_field_may_have_any_error() {
    let sandbox = Sandbox::new();
    sandbox.table("t.csv", "light,error", &TESTED);
    sandbox.table("f.csv", "light", &[("day", 800), ("fog", 200)]);
    sandbox.write("m.csv", "column,value,share\nlight,day,80%\nlight,night,0\nlight,fog,20%\n");
    for field in ["--field f.csv --adjust light", "--margins m.csv"] {
        let report = sandbox.report_with_status(&format!("trust t.csv {field} --max-error 10%"), 3);
        assert_near(&values(&report, "field")["uncovered"], 0.2);
        assert_within(&values(&report, "field")["error"]["high"], 0.2 + 0.8 * 0.02, 0.25);
        assert_eq!(values(&report, "assumptions")["rows"][5]["status"], "violated");
    }
}

#[test]
fn the_mix_of_classes_is_inferred_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.table(
        "t.csv",
        "label,prediction",
        &[("a,a", 950), ("a,b", 50), ("b,b", 700), ("b,a", 300)],
    );
    // A field of 20% a and 80% b.
    sandbox.table("f.csv", "prediction", &[("a", 190 + 240), ("b", 10 + 560)]);
    let report = sandbox.report("trust t.csv --field f.csv --adjust label");
    assert_near(&values(&report, "field")["error"], 0.2 * 0.05 + 0.8 * 0.3);
    let report = sandbox.report_with_status("trust t.csv --field f.csv --max-error 50%", 3);
    assert!(values(&report, "field")["error"].is_null());
}

#[test]
fn answers_beyond_the_tested_classes_count_in_the_mix() {
    let sandbox = Sandbox::new();
    sandbox.table("t.csv", "label,prediction", &[("a,a", 1000), ("b,b", 500), ("b,other", 500)]);
    let line = "trust t.csv --field f.csv --adjust label";
    // A field of 20% a and 80% b.
    sandbox.table("f.csv", "prediction", &[("a", 200), ("b", 400), ("other", 400)]);
    assert_near(&values(&sandbox.report(line), "field")["error"], 0.8 * 0.5);
    // Even a field of b alone would get `other` for only half of its images.
    sandbox.table("f.csv", "prediction", &[("a", 200), ("b", 100), ("other", 700)]);
    assert!(values(&sandbox.report(line), "field")["error"].is_null());
}

#[test]
fn other_models_forecast_unless_they_merely_echo() {
    let (sandbox, mut random) = (Sandbox::new(), learn::random(0, "opinions"));
    let [_, truth] = [("t.csv", 0.1), ("f.csv", 0.4)].map(|(name, hard)| {
        let (mut table, mut errors) = ("label,prediction,echo,a,b,c\n".to_owned(), 0.0);
        for _ in 0..3000 {
            let (label, risk) =
                (random.random_range(0..10), if random.random_bool(hard) { 0.7 } else { 0.01 });
            let [predicted, a, b, c] = [(); 4].map(|()| {
                if random.random_bool(risk) { random.random_range(0..10) } else { label }
            });
            table += &format!("{label},{predicted},{predicted},{a},{b},{c}\n");
            errors += f64::from(predicted != label);
        }
        sandbox.write(name, table);
        errors / 3000.0
    });
    let report = sandbox.report("trust t.csv --field f.csv --opinions a,b,c");
    assert_within(&values(&report, "field")["error"], truth - 0.03, truth + 0.03);
    assert_covers(&values(&report, "field")["error"], truth);
    sandbox.report_with_status("trust t.csv --field f.csv --opinions echo --max-error 50%", 3);
}

/// Two classes lie `apart` in the embedding, in the test and in the field. The model answers from an
/// image's class, its place along that axis and whether it is in the field. Returns the report and
/// the true error in the field.
fn second_opinion(
    apart: [f32; 2],
    model: impl Fn(usize, f32, bool, &mut learn::Random) -> usize,
) -> (Value, f64) {
    let (sandbox, mut random) = (Sandbox::new(), learn::random(0, "second opinion"));
    let [_, truth] = [("t", apart[0]), ("f", apart[1])].map(|(name, apart)| {
        let (mut table, mut rows, mut errors) = ("label,prediction\n".to_owned(), Vec::new(), 0.0);
        for class in (0..600).map(|row| row % 2) {
            let mut place: Vec<f32> = (0..4).map(|_| random.sample(StandardNormal)).collect();
            place[0] += apart * (class as f32 - 0.5);
            let answer = model(class, place[0], name == "f", &mut random);
            table += &format!("{class},{answer}\n");
            errors += f64::from(answer != class);
            rows.push((class, place));
        }
        sandbox.embeddings(name, &rows);
        sandbox.write(format!("{name}.csv"), table);
        errors / 600.0
    });
    (
        sandbox
            .report("trust t.csv --field f.csv --embeddings t.npy --embeddings f.npy --only field"),
        truth,
    )
}

fn stumbling(class: usize, _: f32, in_field: bool, random: &mut learn::Random) -> usize {
    class ^ usize::from(random.random_bool(if in_field { 0.3 } else { 0.05 }))
}

#[test]
fn a_good_second_opinion_sees_the_fall() {
    let (report, truth) = second_opinion([6.0, 5.0], stumbling);
    assert_within(&values(&report, "field")["error"], truth - 0.02, truth + 0.02);
    assert_covers(&values(&report, "field")["error"], truth);
    assert_eq!(finding_ids(&report), ["field/higher"]);
}

#[test]
fn a_model_that_beats_the_second_opinion_is_not_blamed_for_its_errors() {
    let (report, truth) = second_opinion([2.0, 1.8], |class, _, _, random| {
        class ^ usize::from(random.random_bool(0.04))
    });
    assert_within(&values(&report, "field")["second_opinion"]["field_disagreement"], 0.15, 0.3);
    assert_within(&values(&report, "field")["error"], truth - 0.04, truth + 0.04);
    assert_covers(&values(&report, "field")["error"], truth);
    assert!(finding_ids(&report).is_empty());
}

#[test]
fn a_weak_second_opinion_gives_bounds_and_no_point() {
    let (report, truth) = second_opinion([0.5, 0.5], stumbling);
    assert_covers(&values(&report, "field")["bounds"], truth);
    assert!(finding_ids(&report).is_empty());
    assert!(values(&report, "field")["error"].is_null());
    assert!(report["checks"]["field"]["summary"].as_str().unwrap().contains("too weak"));
}

#[test]
fn a_second_opinion_that_shares_the_mistakes_widens_the_forecast() {
    let (report, truth) = second_opinion([5.0, 2.0], |_, place, _, _| usize::from(place > 0.0));
    assert_eq!(values(&report, "field")["second_opinion"]["too_alike"], true);
    assert_covers(&values(&report, "field")["error"], truth);
}

#[test]
fn a_shared_column_is_used_unasked_and_unclear_shares_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.table("t.csv", "light,error", &TESTED);
    sandbox.table("f.csv", "light", &[("day", 500), ("night", 500)]);
    assert_near(&values(&sandbox.report("trust t.csv --field f.csv"), "field")["error"], 0.16);
    sandbox.write("f.csv", "light,count\nday,500\nnight,500\n");
    sandbox.assert_refused("trust t.csv --field f.csv", "--margins");
    for (day, night) in [("\"7,000\"", "900"), ("70", "30%")] {
        sandbox
            .write("m.csv", format!("column,value,share\nlight,day,{day}\nlight,night,{night}\n"));
        sandbox.assert_refused("trust t.csv --margins m.csv", "line 2");
    }
}
