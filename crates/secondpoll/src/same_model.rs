//! Whether a sign-off's predictions are its model's, in words. `examine` adds this to its checks.

use checks::{CheckInfo, Outcome};
use corpus::{Mode, SkipReason};
use evaluation::inference::{Agreement, Compared};
use report::{CheckReport, Finding, Severity};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, grouped};

pub(crate) const INFO: CheckInfo = CheckInfo {
    name: "same-model",
    question: "Are the predictions this model's?",
    manual: include_str!("../../../docs/checks/same-model.md"),
    modes: &[Mode::SignOff],
    values_schema: Values::json_schema,
};

const ADVICE: &str = "Predict again with this model, or leave out `predictions` so that the \
                      sign-off makes them.";

/// The check hands this over if it compared the field's table with the model.
pub(crate) struct FieldCompared;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SameModel")]
struct Values {
    #[serde(flatten)]
    agreement: Agreement,
    /// A classifier's answers on the field that were compared, and those that differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    field_answers: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    field_different: Option<usize>,
}

/// Its summary can stand alone as a blocker of the verdict, unless its status is `ok`.
pub(crate) fn report(agreement: Compared) -> CheckReport {
    let unshown =
        |reason: &str| format!("The predictions cannot be shown to be this model's, as {reason}.");
    let mut agreement = match agreement {
        Ok(agreement) => agreement,
        Err(reason) => return INFO.report(SkipReason::TooLittleEvidence(unshown(reason)).into()),
    };
    let Agreement { images, answers, different, better, .. } = agreement;
    let (field, is_refuted) = (agreement.field.take(), agreement.is_refuted());
    let (field_answers, field_different) =
        field.as_ref().map(|field| (field.answers, field.different)).unzip();
    let values = Values { agreement, field_answers, field_different };
    let handover = field_answers.map(|_| FieldCompared);
    let outcome =
        |summary| Outcome::new(summary, values, Vec::new()).covering(images).handing_over(handover);
    let differences = format!(
        "on {}, they differ in {} of {}",
        count(images.used, "image"),
        grouped(different),
        count(answers, "answer")
    );
    let refutation = if is_refuted {
        let better = grouped(better);
        let summary = format!(
            "The predictions are not this model's: {differences}, and are the better in {better}."
        );
        Some((summary, ADVICE))
    } else {
        field.as_ref().filter(|field| field.is_refuted()).map(|field| {
            let (different, all) = (grouped(field.different), count(field.answers, "answer"));
            let summary = format!(
                "The field's predictions are not this model's: they differ in {different} of {all}."
            );
            (summary, "Predict again with this model, or name the field's images as `field`.")
        })
    };
    INFO.report(if let Some((summary, advice)) = refutation {
        let action =
            format!("{advice} If they are its own, state its preprocessing under [examine].");
        let finding = Finding::warning("differs", summary.clone(), action);
        outcome(summary).with(Some(Finding { severity: Severity::Fail, ..finding }))
    } else if images.missing() > 0 {
        let unread =
            format!("it could not be run on {} of theirs", count(images.missing(), "image"));
        outcome(unshown(&unread)).inconclusive_if(true)
    } else {
        outcome(format!("The predictions are this model's: {differences}."))
    })
}
