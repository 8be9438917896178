//! What a doubt about a dataset's labels or splits holds back of a check that uses them.

use corpus::images::Input;
use readings::{Reading, Topic};
use report::{CheckReport, Status};

/// Returns the first of the `doubts` that concerns one of a check's `inputs`.
pub(super) fn concerning<'a>(inputs: &[Input], doubts: &[&'a Reading]) -> Option<&'a Reading> {
    doubts.iter().copied().find(|doubt| match doubt.topic {
        Topic::Labels => inputs.contains(&Input::Labels),
        Topic::Splits => inputs.contains(&Input::Splits),
        Topic::Values => false,
    })
}

/// Withholds the check's all-clear. Its findings stay, and say that they may come from the doubt.
pub(super) fn hold_back(check: &mut CheckReport, doubt: &Reading) {
    if check.status == Status::Skipped {
        return;
    }
    let Reading { question, flag, .. } = doubt;
    let subject = if doubt.topic == Topic::Splits { "splits" } else { "labels" };
    check.summary = format!(
        "The {subject} are in doubt, and {flag} settles it: {question} As they are read now: {}",
        check.summary
    );
    check.status = check.status.max(Status::Inconclusive);
    check.rests_on_doubt = true;
    for finding in &mut check.findings {
        finding.action =
            format!("Settle the {subject} first, as this may come from them. {}", finding.action);
    }
}
