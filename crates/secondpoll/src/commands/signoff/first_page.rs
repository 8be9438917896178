//! What a safety lead needs of the three reports, on one page.

use corpus::SkipReason;
use evaluation::verdict::Examination;
use readings::Reading;
use report::{
    Category, CheckReport, Entry, Finding, Priority, PriorityKind, Report, Ruling, Severity, Status,
};
use words::{count, figure, list};

use crate::cli::Trust;
use crate::{catalogue, same_model};

/// The checks of `trust` that have a heading of their own.
const OWN_HEADINGS: [&str; 5] = [Report::VERDICT, "leakage", "groups", "slices", "field"];
const MOST_GROUPS: usize = 3;
const MOST_PRIORITIES: usize = 4;

fn check_named<'a>(sections: &'a [Report], name: &str) -> Option<&'a CheckReport> {
    sections.iter().rev().flat_map(|section| &section.checks).find(|check| check.name == name)
}

/// Returns what the sections so far have found that bears on the verdict.
pub(super) fn examination(sections: &[Report]) -> Examination {
    let doubt =
        check_named(sections, same_model::INFO.name).filter(|check| check.status != Status::Ok);
    Examination { other_model: doubt.map(|check| check.summary.clone()) }
}

/// Returns the verdict of `trust`. Without predictions or a target it is inconclusive.
pub(super) fn verdict(trust: Option<&Report>) -> (Ruling, CheckReport) {
    let lacking = match trust {
        Some(_) => "a target. Set max-error, min-map or min-miou under [trust] in secondpoll.toml",
        None => "a model to judge. Name `predictions` or `model` in secondpoll.toml",
    };
    let summary = format!("Inconclusive, for lack of {lacking}.");
    let info = catalogue::named(Report::VERDICT).expect("the verdict is a check");
    let open = info.report(SkipReason::TooLittleEvidence(summary.clone()).into());
    let ruled = trust.and_then(|trust| {
        trust.ruling.clone().zip(trust.checks.iter().find(|check| check.name == info.name))
    });
    let Some((ruling, check)) = ruled else {
        return (
            Ruling { category: Category::Inconclusive, summary, population: String::new() },
            open,
        );
    };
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
            confounded: false,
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

fn claim(options: &Trust) -> Option<String> {
    let least = |metric, least: Option<f64>| {
        Some(format!("{metric} is at least {}%", figure(100.0 * least?)))
    };
    let most = options.goal.max_error.map(|most| match options.columns.loss {
        Some(_) => format!("mean loss is at most {}", figure(most)),
        None => format!("error is at most {}%", figure(100.0 * most)),
    });
    let standard = options.goal.config().in_words(true).map(|name| format!("error meets {name}"));
    let target =
        least("mAP", options.min_map).or(least("mIoU", options.min_miou)).or(most).or(standard)?;
    let is_of_field = options.deployment.field.is_some() || options.deployment.margins.is_some();
    let groups = (!options.by.is_empty())
        .then(|| format!(", and so it is on the test images of each {}", list(&options.by, 6)));
    let required = [least("recall", options.min_recall), least("precision", options.min_precision)];
    let at_threshold = Some(list(required.iter().flatten().map(|text| format!("its {text}")), 2))
        .filter(|text| !text.is_empty())
        .map(|text| format!(" At its threshold, {text}."));
    Some(format!(
        "The model's {target}{}{}.{}",
        if is_of_field { " in the field" } else { "" },
        groups.unwrap_or_default(),
        at_threshold.unwrap_or_default()
    ))
}

/// Returns a check's findings, or else its answer.
fn said(check: Option<&CheckReport>) -> Vec<String> {
    match check {
        None => Vec::new(),
        Some(check) if check.status == Status::Skipped => {
            vec![format!("Not checked: {}", check.summary)]
        }
        Some(check) if check.findings.is_empty() => vec![check.summary.clone()],
        Some(check) => check.findings.iter().map(|finding| finding.summary.clone()).collect(),
    }
}

/// Keeps the first lines, and says how many follow in the rest of the document.
fn first(mut lines: Vec<String>, most: usize) -> Vec<String> {
    let rest = lines.split_off(most.min(lines.len())).len();
    lines.extend((rest > 0).then(|| format!("And {rest} more, in the sections that follow.")));
    lines
}

fn open_priorities(sections: &[Report], priorities: &[Priority]) -> Vec<String> {
    let line = |priority: &Priority| match priority.cost.is_some() || priority.confounded {
        true => format!("{} Cost: {}.", priority.title, priority.cost_in_words()),
        false => priority.title.clone(),
    };
    let (minor, open): (Vec<&Priority>, Vec<&Priority>) =
        priorities.iter().partition(|priority| priority.kind == PriorityKind::Minor);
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

pub(super) fn entries(
    options: Option<&Trust>,
    sections: &[Report],
    ruling: &Ruling,
    priorities: &[Priority],
    not_checked: &[String],
) -> Vec<Entry> {
    let trust = sections.iter().find(|section| section.command == "trust");
    let trust = trust.map_or(&[][..], std::slice::from_ref);
    let check = |name| check_named(trust, name);
    let summary = |name| {
        Vec::from_iter(
            check(name)
                .filter(|check| check.status != Status::Skipped)
                .map(|check| check.summary.clone()),
        )
    };
    let same_model =
        check_named(sections, same_model::INFO.name).filter(|check| check.status == Status::Ok);
    let same_model = Vec::from_iter(same_model.map(|check| check.summary.clone()));
    let datasets = sections.iter().flat_map(|section| &section.datasets);
    let left_out = datasets.filter_map(|dataset| dataset.left_out.clone()).collect();
    let weak = ["groups", "slices"].map(check);
    let has_findings = weak.iter().flatten().any(|check| !check.findings.is_empty());
    let weak = weak
        .into_iter()
        .filter(|check| check.is_some_and(|check| !has_findings || !check.findings.is_empty()))
        .flat_map(said);
    let entries = [
        ("Claim", vec![options.and_then(claim).unwrap_or("None is made.".into())]),
        (Entry::VERDICT, vec![ruling.summary.clone()]),
        (
            "Population",
            Vec::from_iter(Some(ruling.population.clone()).filter(|text| !text.is_empty())),
        ),
        ("It rests on", [summary("score"), left_out, summary("assumptions"), same_model].concat()),
        (Entry::READINGS, readings(sections).iter().map(Reading::in_words).collect()),
        ("After leaks", first(said(check("leakage")), 1)),
        ("Weakest groups", first(weak.collect(), MOST_GROUPS)),
        ("The field", first(said(check("field")), 2)),
        ("Open priorities", open_priorities(sections, priorities)),
        (Entry::NOT_CHECKED, not_checked.into()),
    ];
    entries
        .into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(heading, lines)| Entry { heading, lines })
        .collect()
}
