//! From a report and the gates that were set to an exit status, and the gate before anything is written.

use corpus::{Error, Result, output};
use data::Dataset;
use readings::Reading;
use report::{Priority, PriorityKind, Report, Severity, Status};

pub(super) fn exit_status(content: &Report, fail_on: Option<Status>, max_cost: Option<f64>) -> u8 {
    let of_sections =
        content.signoff.iter().flat_map(|signoff| signoff.exit_statuses.iter().copied());
    let statuses =
        [by_severity(content, fail_on), max_cost.map_or(0, |limit| by_cost(content, limit))];
    // No gate passes on labels or splits that may have been misread.
    let asks_for_certainty =
        fail_on.is_some() || max_cost.is_some() || content.inspection.is_some();
    let of_doubts = (asks_for_certainty && content.is_in_doubt()).then_some(3);
    statuses
        .into_iter()
        .chain(of_doubts)
        .chain(of_sections)
        .max_by_key(|&status| (status == 1, status))
        .unwrap_or(0)
}

/// Refuses to make a dataset or a model from labels or splits that may have been misread.
pub(super) fn ensure_settled(dataset: &Dataset) -> Result<()> {
    dataset.doubts().next().map_or(Ok(()), |Reading { question, chosen, flag, .. }| {
        Err(Error::new(format!(
            "{}: nothing is written while its labels or splits are in doubt. {question} Read as: \
             {chosen}. Settle it with {flag}; `secondpoll inspect` shows how the dataset is read",
            dataset.name
        )))
    })
}

/// The cost is unknown where the interval of a major priority or a failure reaches beyond the limit,
/// where a failure has no price, or where a check met an error.
fn by_cost(content: &Report, limit: f64) -> u8 {
    let new =
        || content.priorities.iter().flatten().filter(|priority| !content.is_accepted(priority));
    let findings = || content.checks.iter().flat_map(|check| &check.findings);
    let fails =
        |id: &String| findings().any(|item| item.id == *id && item.severity == Severity::Fail);
    if new().any(|item| item.confounded || item.cost.is_some_and(|cost| cost.value > limit)) {
        return 1;
    }
    let may_exceed = |priority: &Priority| match priority.cost {
        Some(cost) => cost.high > limit,
        None => priority.is_shortcut || priority.findings.iter().any(fails),
    };
    let is_grave = |priority: &&Priority| {
        priority.kind == PriorityKind::Major
            || priority.cost.is_some() && priority.findings.iter().any(fails)
    };
    let is_unknown = new().filter(is_grave).any(may_exceed);
    if is_unknown {
        output::tell("A priority may cost more than --max-cost, so the gate cannot pass.");
    }
    if is_unknown || by_severity(content, Some(Status::Fail)) == 3 { 3 } else { 0 }
}

fn by_severity(content: &Report, fail_on: Option<Status>) -> u8 {
    let statuses = || {
        let is_question = |name| name != Report::FILES || content.checks.len() == 1;
        content.checks.iter().filter(move |check| is_question(check.name)).map(|check| check.status)
    };
    let mut new_findings = content
        .checks
        .iter()
        .flat_map(|check| &check.findings)
        .filter(|finding| !content.is_known(&finding.id));
    let verdict = content.checks.iter().find(|check| {
        [Report::VERDICT, Report::SIGN_OFF, remedies::datasheet::INFO.name].contains(&check.name)
    });
    let verdict = verdict.map(|check| check.status);
    match fail_on {
        _ if verdict == Some(Status::Fail) => 1,
        Some(gate) if new_findings.any(|finding| Status::from(finding.severity) >= gate) => 1,
        _ if verdict == Some(Status::Inconclusive) => 3,
        Some(_) if content.checks.iter().any(|check| check.has_error) => 3,
        Some(_)
            if statuses()
                .all(|status| matches!(status, Status::Inconclusive | Status::Skipped)) =>
        {
            3
        }
        _ => 0,
    }
}
