//! How often the model is right on the images as they are.

use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, percent, percent_with_interval};

use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::exam::Exam;
use crate::judge::Judge;
use crate::settings::Mode;

pub(super) const CHECK: Check<Exam> = Check {
    name: "accuracy",
    question: "How often is the model right?",
    manual: include_str!("../../../../../docs/checks/accuracy.md"),
    modes: &[Mode::Examine],
    sensitivity: None,
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Accuracy")]
struct Values {
    accuracy: Estimate,
    /// That of its answers, dealt to the images at random.
    chance: f64,
    n: usize,
}

fn run(exam: &Exam, _: Judge) -> Result<Outcome, Unmet> {
    let (accuracy, chance, n) = (exam.accuracy(), exam.chance(), exam.test.len());
    let summary = format!(
        "It gets {} of {} right, against {} by chance.",
        percent_with_interval(accuracy),
        count(n, "test image"),
        percent(chance)
    );
    Ok(Outcome::new(summary, Values { accuracy, chance, n }, Vec::new())
        .inconclusive_if(accuracy.low <= chance))
}
