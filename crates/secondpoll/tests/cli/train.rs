//! `train`, on features whose best rule is known.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::scenes::either_side;
use crate::*;

#[test]
fn it_reaches_the_bayes_rate_and_trust_reads_its_predictions() {
    let sandbox = Sandbox::new();
    let data = ["a", "b", "c"].map(|name| sandbox.gaussians(name, &[500, 500], either_side));
    let report = sandbox.report(&format!("train {} --out model", data.join(" ")));
    let trained = values(&report, "train");
    assert_covers(&trained["held_out"]["accuracy"], 0.841);
    assert_covers(&trained["gain"], 0.0);
    assert_covers(&trained["name_that_dataset"], 1.0 / 3.0);
    let trusted = sandbox.report("trust model/predictions.csv --by source");
    assert_near(
        &values(&trusted, "score")["error"],
        1.0 - number(&trained["held_out"]["accuracy"]),
    );
    sandbox
        .assert_refused(&format!("train {} --method undo-bias --out x", data[0]), "two datasets");
}

#[test]
fn bias_vectors_take_up_a_cue_of_one_dataset() {
    let sandbox = Sandbox::new();
    let cued = |name: &str, cue: f32| {
        sandbox.gaussians(name, &[500, 500], |class| {
            [1.0, cue].map(|scale| scale * either_side(class)[0])
        })
    };
    let report =
        sandbox.report(&format!("train {} {} --out model", cued("a", 1.5), cued("b", -1.5)));
    assert_within(&values(&report, "train")["name_that_dataset"], 0.85, 1.0);
}

#[test]
fn adapting_undoes_a_shift_of_the_features() {
    let sandbox = Sandbox::new();
    let lab = sandbox.gaussians("lab", &[700, 700], either_side);
    let field = sandbox.gaussians("field", &[700, 700], |class| [either_side(class)[0] + 2.0, 0.0]);
    let report = sandbox.report(&format!("train {lab} --adapt {field} --out model"));
    let adaptation = &values(&report, "train")["adaptation"];
    assert_within(&adaptation["before"]["accuracy"], 0.54, 0.62);
    assert_within(&adaptation["after"]["accuracy"], 0.81, 0.865);
}

/// The first feature tells the class at the Bayes rate of 0.841, and the second tells the light
/// without fail. In training, class and light go together in all but `exceptions` of 1,000 images.
fn tied_to_light(sandbox: &Sandbox, exceptions: usize) -> String {
    let mut random = learn::random(0, "light");
    let (mut rows, mut table) = (Vec::new(), String::from("label,split,light\n"));
    for row in 0..3000 {
        let (class, is_test) = (row % 2, row >= 1000);
        let is_night = if is_test { row % 4 < 2 } else { (class == 1) != (row < exceptions) };
        let centre = [either_side(class)[0], 8.0 * f32::from(is_night)];
        rows.push((
            class,
            centre.map(|mean| mean + random.sample::<f32, _>(StandardNormal)).into(),
        ));
        let (split, light) =
            (["train", "test"][usize::from(is_test)], ["day", "night"][usize::from(is_night)]);
        table += &format!("c{class},{split},{light}\n");
    }
    let arguments = sandbox.embeddings("tied", &rows);
    sandbox.write("tied.csv", table);
    arguments
}

#[test]
fn a_refit_by_groups_brings_the_worst_group_near_the_bayes_rate() {
    let sandbox = Sandbox::new();
    let data = tied_to_light(&sandbox, 60);
    let report = sandbox.report(&format!("train {data} --by light --out model"));
    let worst = &values(&report, "train")["worst_group"];
    assert_within(&worst["before"], 0.0, 0.4);
    assert_within(&worst["after"], 0.72, 0.86);
    assert!(finding_ids(&report).is_empty());

    let trusted = sandbox.report("trust model/predictions.csv --by label,group");
    let groups = values(&trusted, "groups")["rows"].as_array().unwrap().iter();
    let highest = groups.map(|group| number(&group["error"])).fold(0.0, f64::max);
    assert_near(&worst["after"], 1.0 - highest);
    sandbox.assert_refused(&format!("train {data} --by hour --out x"), "no such column");
}

#[test]
fn a_class_without_counter_examples_is_told_what_to_collect() {
    let sandbox = Sandbox::new();
    let data = tied_to_light(&sandbox, 0);
    let report = sandbox.report(&format!("train {data} --by light --out model"));
    let finding = report["checks"]["train"]["findings"][0]["summary"].as_str().unwrap();
    assert!(finding.contains("c0 in the group `night` (0 images)"), "{finding}");
    assert_within(&values(&report, "train")["worst_group"]["after"], 0.0, 0.3);
}

#[test]
fn a_weight_column_is_obeyed() {
    let sandbox = Sandbox::new();
    let data = tied_to_light(&sandbox, 60);
    let accuracy = |out: &str| {
        number(
            &values(&sandbox.report(&format!("train {data} --out {out}")), "train")["held_out"]["accuracy"],
        )
    };
    let plain = accuracy("plain");
    assert!(plain < 0.7);
    let table = fs::read_to_string(sandbox.path("tied.csv")).unwrap();
    let weighted = |rare: &str| {
        let line = |(row, line)| match row {
            0 => format!("{line},Weight\n"),
            1..=60 => format!("{line},{rare}\n"),
            _ => format!("{line},0.53\n"),
        };
        sandbox.write("tied.csv", String::from_iter(table.lines().enumerate().map(line)));
    };
    weighted("8.33");
    assert!(accuracy("weighted") > 0.81);
    weighted("0.53");
    assert_eq!(accuracy("equal"), plain);
    weighted("heavy");
    sandbox.assert_refused(&format!("train {data} --out x"), "`heavy`");
}

#[test]
fn weights_do_not_make_a_small_set_answer_one_class() {
    let sandbox = Sandbox::new();
    let data = sandbox.gaussians("small", &[30, 30], |class| [4.0 * class as f32, 0.0]);
    sandbox.table("small.csv", "label,weight", &[("c0,1", 30), ("c1,3", 30)]);
    let report = sandbox.report(&format!("train {data} --out model"));
    assert_within(&values(&report, "train")["held_out"]["accuracy"], 0.8, 1.0);
    let report = sandbox.report(&format!("train {data} --cost 0.001 --out underfit"));
    assert_eq!(finding_ids(&report), ["train/at-baseline"]);
}

#[test]
fn training_weights_are_no_shortcut() {
    let sandbox = Sandbox::new();
    let lines = [("cat,a", 90), ("cat,b", 110), ("dog,a", 95), ("dog,b", 105)];
    sandbox.manifest("photos.csv", "label,camera", &lines);
    sandbox.report("fix balance photos.csv --by camera --per-class --weights --out balanced");
    assert!(
        finding_ids(&sandbox.report("audit balanced/manifest.csv --only shortcuts")).is_empty()
    );
}
