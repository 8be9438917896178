//! What a safety lead needs of the three reports, on one page.

use readings::Reading;
use report::{
    CheckReport, Coverage, Entry, Finding, Priority, PriorityKind, Report, Severity, Status,
};
use serde_json::{Map, Value};
use words::{count, figure, list};

use crate::cli::Trust;
use crate::same_model;

/// The checks of `trust` that have a heading of their own.
const OWN_HEADINGS: [&str; 5] = [Report::VERDICT, "leakage", "groups", "slices", "field"];
const MOST_GROUPS: usize = 3;
const MOST_PRIORITIES: usize = 4;

fn of_trust<'a>(sections: &'a [Report], name: &str) -> Option<&'a CheckReport> {
    sections
        .iter()
        .find(|own| own.command == "trust")?
        .checks
        .iter()
        .find(|check| check.name == name)
}

/// Keeps the verdict of `trust` from passing, unless the predictions are shown to be the model's.
pub(super) fn block_unless_same_model(sections: &mut [Report]) {
    let mut checks = sections.iter().flat_map(|section| &section.checks);
    let doubt =
        checks.find(|check| check.name == same_model::INFO.name && check.status != Status::Ok);
    let Some(blocker) = doubt.map(|check| check.summary.clone()) else { return };
    let checks = sections.iter_mut().flat_map(|section| &mut section.checks);
    let mut rulings = checks.filter(|check| check.name == Report::VERDICT);
    let Some(ruling) = rulings.find(|check| check.values.contains_key("verdict")) else { return };
    if ["demonstrated", "conditional"].iter().any(|pass| ruling.values["verdict"] == *pass) {
        ruling.values["verdict"] = "inconclusive".into();
        (ruling.status, ruling.summary) = (Status::Inconclusive, "Inconclusive.".into());
    }
    ruling.summary += &format!(" {blocker}");
    if let Value::Array(blockers) =
        ruling.values.entry("blockers").or_insert(Value::Array(Vec::new()))
    {
        blockers.push(blocker.into());
    }
}

/// That of `trust`. Without predictions or a target it is inconclusive.
pub(super) fn verdict(sections: &[Report]) -> (String, CheckReport) {
    let ruling = of_trust(sections, Report::VERDICT)
        .and_then(|check| Some((check.values.get("verdict")?.as_str()?, check)));
    let lacking = match sections.iter().any(|own| own.command == "trust") {
        true => "a target. Set max-error, min-map or min-miou under [trust] in secondpoll.toml",
        false => "a model to judge. Name `predictions` or `model` in secondpoll.toml",
    };
    let open = CheckReport {
        name: Report::VERDICT,
        question: "Is the target met?",
        status: Status::Inconclusive,
        summary: format!("Inconclusive, for lack of {lacking}."),
        coverage: Coverage::default(),
        has_error: false,
        rests_on_doubt: false,
        values: Map::new(),
        findings: Vec::new(),
        hints: Vec::new(),
        blocks: Vec::new(),
    };
    let Some((word, check)) = ruling else { return ("inconclusive".into(), open) };
    let (summary, values, findings) =
        (check.summary.clone(), check.values.clone(), check.findings.clone());
    (
        word.into(),
        CheckReport {
            status: check.status,
            coverage: check.coverage,
            summary,
            values,
            findings,
            ..open
        },
    )
}

/// The audit's, with the findings about the model after its major ones. A failure comes first.
pub(super) fn priorities(sections: &[Report]) -> Vec<Priority> {
    let (audit, others) = sections.split_first().expect("the audit always runs");
    let checks = others
        .iter()
        .flat_map(|own| &own.checks)
        .filter(|check| !OWN_HEADINGS.contains(&check.name));
    let mut findings: Vec<&Finding> = checks.flat_map(|check| &check.findings).collect();
    findings.sort_by_key(|finding| finding.severity != Severity::Fail);
    let mut priorities = audit.priorities.clone().unwrap_or_default();
    for finding in findings {
        let is_known = |own: &Priority| own.findings.contains(&finding.id);
        let priority = Priority {
            title: finding.summary.clone(),
            kind: PriorityKind::Major,
            findings: vec![finding.id.clone()],
            cost: None,
            metric: None,
            probe_stands_in: false,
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

/// Its findings, or else its answer.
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

/// The first lines, and how many follow in the rest of the document.
fn first(mut lines: Vec<String>, most: usize) -> Vec<String> {
    let rest = lines.split_off(most.min(lines.len())).len();
    lines.extend((rest > 0).then(|| format!("And {rest} more, in the sections that follow.")));
    lines
}

fn open_priorities(audit: &Report, priorities: &[Priority]) -> Vec<String> {
    let line = |own: &Priority| match own.cost.is_some() || own.confounded {
        true => format!("{} Cost: {}.", own.title, own.cost_in_words()),
        false => own.title.clone(),
    };
    let (minor, open): (Vec<&Priority>, Vec<&Priority>) =
        priorities.iter().partition(|own| own.kind == PriorityKind::Minor);
    let basis = audit
        .cost_basis
        .as_ref()
        .filter(|_| open.iter().take(MOST_PRIORITIES).any(|own| own.cost.is_some()));
    let mut lines = first(open.into_iter().map(line).collect(), MOST_PRIORITIES);
    lines.extend(
        lines
            .is_empty()
            .then(|| format!("None, apart from {}.", count(minor.len(), "minor finding"))),
    );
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
    verdict: &CheckReport,
    priorities: &[Priority],
    not_checked: &[String],
) -> Vec<Entry> {
    let check = |name| of_trust(sections, name);
    let summary = |name| {
        Vec::from_iter(
            check(name).filter(|own| own.status != Status::Skipped).map(|own| own.summary.clone()),
        )
    };
    let checks = sections.iter().flat_map(|section| &section.checks);
    let same_model = checks
        .filter(|check| check.name == same_model::INFO.name && check.status == Status::Ok)
        .map(|check| check.summary.clone())
        .collect();
    let datasets = sections.iter().flat_map(|section| &section.datasets);
    let left_out = datasets.filter_map(|dataset| dataset.left_out.clone()).collect();
    let weak = ["groups", "slices"].map(check);
    let has_findings = weak.iter().flatten().any(|own| !own.findings.is_empty());
    let weak = weak
        .into_iter()
        .filter(|own| own.is_some_and(|own| !has_findings || !own.findings.is_empty()))
        .flat_map(said);
    let population = verdict.values.get("population").and_then(|values| values["text"].as_str());
    let ruling = population
        .map_or(verdict.summary.clone(), |text| verdict.summary.replace(&format!(" {text}"), ""));
    let entries = [
        ("Claim", vec![options.and_then(claim).unwrap_or("None is made.".into())]),
        ("Verdict", vec![ruling]),
        ("Population", Vec::from_iter(population.map(String::from))),
        ("It rests on", [summary("score"), left_out, summary("assumptions"), same_model].concat()),
        (Entry::READINGS, readings(sections).iter().map(Reading::in_words).collect()),
        ("After leaks", first(said(check("leakage")), 1)),
        ("Weakest groups", first(weak.collect(), MOST_GROUPS)),
        ("The field", first(said(check("field")), 2)),
        ("Open priorities", open_priorities(&sections[0], priorities)),
        (Entry::NOT_CHECKED, not_checked.into()),
    ];
    entries
        .into_iter()
        .filter(|own| !own.1.is_empty())
        .map(|(heading, lines)| Entry { heading, lines })
        .collect()
}
