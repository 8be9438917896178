//! `train`, on features whose best rule is known.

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
