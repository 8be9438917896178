//! The summary and findings of `provenance`.

use corpus::Corpus;
use report::{Finding, Severity};
use words::{count, grouped, list};
use world::registry::Status;

use super::licences::{Holder, Problem, Terms, Unlicensed};
use super::{Evidence, Match, Measurement};
use crate::engine::Outcome;
use crate::priorities::Diagnosis;

pub(super) fn present(_: &Corpus, Measurement { values, licences }: Measurement) -> Outcome {
    let matched = match values.matches.len() {
        0 => "no dataset".into(),
        datasets => count(datasets, "dataset"),
    };
    let terms = terms_sentence(&licences.terms);
    let summary = format!("Its names match {matched} known as withdrawn or disputed. {terms}");
    let mut findings: Vec<Diagnosis> = values.matches.iter().map(match_finding).collect();
    findings.extend(licences.problems.iter().map(licence_finding).map(Diagnosis::harm));
    Outcome::new(summary, values, Vec::new()).with(findings)
}

fn match_finding(found: &Match) -> Diagnosis {
    let Match { dataset, parent, reason, source, .. } = found;
    let standing = match found.listed_as {
        Status::Withdrawn => "is withdrawn",
        Status::Superseded => "is superseded",
        Status::Restricted => "is restricted",
        Status::Disputed => "is disputed",
        Status::Advisory => "comes with a warning",
    };
    let drawn =
        parent.as_ref().map_or(String::new(), |parent| format!(" was drawn from {parent}, which"));
    let evidence = evidence_in_words(&found.by);
    let summary = format!("{evidence} {dataset}, which{drawn} {standing}.");
    let (severity, action) = if found.is_withdrawn_itself {
        (Severity::Fail, "If it is that dataset, stop using it, and what was trained on it.")
    } else {
        (
            Severity::Warn,
            "Check that it is, and whether that reason holds for your use. Say so wherever you \
             publish.",
        )
    };
    let finding = Finding::warning(world::words(dataset).join("-"), summary, action);
    Diagnosis::harm(Finding { severity, ..finding })
        .continued(&format!("{reason} (source: {source})."))
}

/// The start of a sentence, up to the name of the matched dataset.
fn evidence_in_words(evidence: &Evidence) -> String {
    match evidence {
        &Evidence::FileNames { fitting, sampled } => {
            format!(
                "Its file names ({} of {}) resemble those of",
                grouped(fitting),
                grouped(sampled)
            )
        }
        Evidence::File(file) => format!("It has {file}, a file of"),
        Evidence::Name(name) => format!("The name {name} resembles"),
        Evidence::Lineage => "It is declared to come from".into(),
        Evidence::Pretrained(model) => format!("The pretrained {model} seems to have learnt from"),
    }
}

fn terms_sentence(terms: &Terms) -> String {
    match terms {
        Terms::Declared(licence) if licence.mentions_models => {
            format!("Its licence is {}.", licence.name)
        }
        Terms::Declared(licence) => {
            format!("Its licence is {}, which is silent on trained models.", licence.name)
        }
        Terms::PerImage(distinct) => format!("Its images have {}.", count(*distinct, "licence")),
        Terms::Missing(unlicensed) => format!("{} (--licence, --use).", no_licence(*unlicensed)),
    }
}

fn no_licence(unlicensed: Unlicensed) -> String {
    match unlicensed {
        Unlicensed::All => "No licence is stated".into(),
        Unlicensed::Images(images) => {
            format!("No licence is stated for {}", count(images, "image"))
        }
    }
}

fn licence_finding(problem: &Problem) -> Finding {
    match problem {
        Problem::Conflict(holders) => Finding {
            severity: Severity::Fail,
            ..Finding::warning(
                "licence-conflict",
                format!("Commercial use is not allowed by the licence of {}.", named(holders, 4)),
                "Get permission, or do without that data.",
            )
        },
        Problem::Missing(unlicensed) => Finding::warning(
            "licence-missing",
            format!("{}, so no use is granted.", no_licence(*unlicensed)),
            "Find the terms, and state them with --licence.",
        ),
        Problem::Unrecognised(holders) => Finding::warning(
            "licence-unread",
            format!("The licence of {} is not one that secondpoll knows.", named(holders, 4)),
            "Have someone read whether it allows commercial use.",
        ),
        Problem::Lost(parents) => Finding::warning(
            "licence-lost",
            format!("The restriction of {} is not in this dataset's licence.", named(parents, 3)),
            "Carry the parent's terms over.",
        ),
        Problem::SilentOnModels => Finding::warning(
            "licence-silent",
            "The licence does not say whether its restriction covers trained models.".into(),
            "Ask its makers, or assume that it does.",
        ),
    }
}

fn named(holders: &[Holder], most: usize) -> String {
    let name = |holder: &Holder| match holder {
        Holder::Dataset { licence } => format!("the dataset ({licence})"),
        Holder::Images(images) => count(*images, "image"),
        Holder::Parent { name, licence } => format!("{name} ({licence})"),
    };
    list(holders.iter().map(name), most)
}
