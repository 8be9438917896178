//! What a safety lead needs of the three reports, on one page.

use corpus::SkipReason;
use evaluation::verdict::Examination;
use readings::Reading;
use report::{
    CheckReport, Entry, Finding, Priority, PriorityKind, Report, Ruling, Severity, Status,
};
use words::count;

use super::for_signer::for_signer;
use crate::{catalogue, same_model};

/// The checks of `trust` that have a heading of their own.
const OWN_HEADINGS: [&str; 5] = [Report::VERDICT, "leakage", "groups", "slices", "field"];
/// A finding of one of these checks of `examine` shows that the model goes by more than the object.
const REASONS: [&str; 2] = ["background", "saliency"];
const MOST_GROUPS: usize = 3;
const MOST_PRIORITIES: usize = 4;

fn check_named<'a>(sections: &'a [Report], name: &str) -> Option<&'a CheckReport> {
    sections.iter().rev().flat_map(|section| &section.checks).find(|check| check.name == name)
}

/// Returns what the sections so far have found that bears on the verdict.
pub(super) fn examination(sections: &[Report]) -> Examination {
    let doubt =
        check_named(sections, same_model::INFO.name).filter(|check| check.status != Status::Ok);
    let mut reasons = REASONS.into_iter().filter_map(|name| check_named(sections, name));
    Examination {
        other_model: doubt.map(|check| check.summary.clone()),
        leans_on_surroundings: reasons.any(|check| !check.findings.is_empty()),
    }
}

/// Returns the verdict of `trust`. Without predictions or a requirement it is inconclusive.
pub(super) fn verdict(trust: Option<&Report>) -> (Ruling, CheckReport) {
    let [headline, remedy] = match trust {
        Some(_) => [
            "Inconclusive, for lack of a requirement to rule on.",
            "Set require, max-error, min-map or min-miou under [trust] in secondpoll.toml.",
        ],
        None => [
            "Inconclusive, for lack of a model to judge.",
            "Name `predictions` or `model` in secondpoll.toml.",
        ],
    };
    let info = catalogue::named(Report::VERDICT).expect("the verdict is a check");
    let open = info.report(SkipReason::TooLittleEvidence(format!("{headline} {remedy}")).into());
    let ruled = trust.and_then(|trust| {
        trust.ruling.clone().zip(trust.checks.iter().find(|check| check.name == info.name))
    });
    let Some((mut ruling, check)) = ruled else {
        return (Ruling::without_claim(headline, remedy), open);
    };
    // A reason may quote a reading or another check.
    ruling.reasons.iter_mut().for_each(|reason| *reason = for_signer(reason));
    let (summary, values, findings) =
        (check.summary.clone(), check.values.clone(), check.findings.clone());
    let (status, coverage) = (check.status, check.coverage);
    (ruling, CheckReport { status, coverage, summary, values, findings, ..open })
}

/// Returns the audit's priorities, with the other sections' findings after its major ones.
pub(super) fn priorities(sections: &[Report]) -> Vec<Priority> {
    let (audit, others): (Vec<_>, Vec<_>) =
        sections.iter().partition(|section| section.command == "audit");
    let checks = others
        .iter()
        .flat_map(|section| &section.checks)
        .filter(|check| !OWN_HEADINGS.contains(&check.name));
    let mut findings: Vec<&Finding> = checks.flat_map(|check| &check.findings).collect();
    findings.sort_by_key(|finding| finding.severity != Severity::Fail);
    let mut priorities =
        audit.first().and_then(|audit| audit.priorities.clone()).unwrap_or_default();
    for finding in findings {
        let is_known = |known: &Priority| known.findings.contains(&finding.id);
        let priority = Priority {
            title: finding.summary.clone(),
            kind: PriorityKind::Major,
            findings: vec![finding.id.clone()],
            cost: None,
            metric: None,
            probe_stands_in: false,
            confounded: false,
            is_shortcut: false,
            lacks_name: false,
            action: finding.action.clone(),
            command: None,
            tiles: Vec::new(),
            images: 0,
        };
        priorities.extend((!priorities.iter().any(is_known)).then_some(priority));
    }
    priorities.sort_by_key(|priority| priority.kind);
    priorities
}

/// Returns a check's findings, or else its answer. One that measured nothing says nothing.
fn said(check: Option<&CheckReport>) -> Vec<String> {
    match check.filter(|check| !check.values.is_empty()) {
        None => Vec::new(),
        Some(check) if check.findings.is_empty() => vec![check.summary.clone()],
        Some(check) => check.findings.iter().map(|finding| finding.summary.clone()).collect(),
    }
}

/// Returns the findings of these checks, or their answers if none has any.
fn said_together(checks: [Option<&CheckReport>; 2]) -> Vec<String> {
    let has_findings =
        |check: &Option<&CheckReport>| check.is_some_and(|check| !check.findings.is_empty());
    let has_any = checks.iter().any(has_findings);
    checks.into_iter().filter(|check| !has_any || has_findings(check)).flat_map(said).collect()
}

/// Keeps the first lines, and says how many follow in the rest of the document.
fn first(mut lines: Vec<String>, most: usize) -> Vec<String> {
    let rest = lines.split_off(most.min(lines.len())).len();
    lines.extend((rest > 0).then(|| format!("And {rest} more, in the sections that follow.")));
    lines
}

fn open_priorities<'a>(
    sections: &[Report],
    priorities: impl Iterator<Item = &'a Priority>,
) -> Vec<String> {
    let line = |priority: &Priority| match priority.cost.is_some() || priority.confounded {
        true => format!("{} Cost: {}.", priority.title, priority.cost_in_words()),
        false => priority.title.clone(),
    };
    let (minor, open): (Vec<&Priority>, Vec<&Priority>) =
        priorities.partition(|priority| priority.kind == PriorityKind::Minor);
    let basis = sections
        .iter()
        .find_map(|section| section.cost_basis.as_ref())
        .filter(|_| open.iter().take(MOST_PRIORITIES).any(|priority| priority.cost.is_some()));
    let mut lines = first(open.into_iter().map(line).collect(), MOST_PRIORITIES);
    lines.extend(lines.is_empty().then(|| match minor.len() {
        0 => "None in what was checked.".into(),
        minor => format!("None, apart from {}.", count(minor, "minor finding")),
    }));
    lines.extend(basis.map(|basis| format!("Costs are in points of {basis}.")));
    lines
}

/// Returns the readings of all sections, each once, with the open ones first.
pub(super) fn readings(sections: &[Report]) -> Vec<Reading> {
    let datasets = sections.iter().flat_map(|section| &section.datasets);
    let mut readings = Vec::new();
    for reading in datasets.flat_map(|dataset| &dataset.readings) {
        readings.extend((!readings.contains(reading)).then(|| reading.clone()));
    }
    readings.sort_by_key(|reading| reading.settled);
    readings
}

/// Gives the flag of each open reading that no remedy has, as the page itself names none.
pub(super) fn add_remedies(ruling: &mut Ruling, readings: &[Reading]) {
    for reading in readings.iter().filter(|reading| !reading.settled) {
        let is_new = ruling.remedies.iter().all(|remedy| !remedy.contains(&reading.flag));
        ruling.remedies.extend(is_new.then(|| reading.in_words()));
    }
}

/// Returns all of the page that follows the verdict and the requirements.
pub(super) fn entries(
    sections: &[Report],
    ruling: &Ruling,
    priorities: &[Priority],
    not_checked: &[String],
) -> Vec<Entry> {
    let of_section = |command: &str, name: &str| {
        let section = sections.iter().find(|section| section.command == command)?;
        section.checks.iter().find(|check| check.name == name)
    };
    let check = |name| of_section("trust", name);
    let summary = |check: Option<&CheckReport>| {
        Vec::from_iter(
            check.filter(|check| !check.values.is_empty()).map(|check| check.summary.clone()),
        )
    };
    let same_model =
        check_named(sections, same_model::INFO.name).filter(|check| check.status == Status::Ok);
    let datasets = sections.iter().flat_map(|section| &section.datasets);
    let left_out = datasets.filter_map(|dataset| dataset.left_out.clone()).collect();
    let basis =
        [summary(check("score")), left_out, summary(check("assumptions")), summary(same_model)];
    let reasons = REASONS.map(|name| of_section("examine", name));
    let is_reason = |id: &String| {
        reasons.iter().flatten().flat_map(|check| &check.findings).any(|finding| finding.id == *id)
    };
    let priorities = priorities.iter().filter(|priority| !priority.findings.iter().any(is_reason));
    let entries = [
        ("Population", Vec::from_iter(ruling.population.clone())),
        ("It rests on", basis.concat()),
        (Entry::READINGS, readings(sections).iter().map(Reading::in_words).collect()),
        ("After leaks", first(said(check("leakage")), 1)),
        ("Weakest groups", first(said_together(["groups", "slices"].map(check)), MOST_GROUPS)),
        ("The field", first(said(check("field")), 2)),
        ("The model's reasons", reasons.into_iter().flat_map(said).collect()),
        ("Open priorities", open_priorities(sections, priorities)),
        (Entry::NOT_CHECKED, not_checked.into()),
    ];
    let entry = |(heading, lines): (_, Vec<String>)| Entry {
        heading,
        lines: lines.iter().map(|line| for_signer(line)).collect(),
    };
    entries.into_iter().filter(|(_, lines)| !lines.is_empty()).map(entry).collect()
}
