//! Merges findings by their cause, prices each cause, and ranks them.

mod cause;
mod costs;
mod pictures;
mod reweighting;
mod scoring;
mod visible;

use std::collections::HashMap;

use corpus::probes::{ProbedCorpus, Transfer};
use corpus::{Corpus, ImageId, Mode};
use report::{CheckReport, Finding, Footing, Priority, PriorityKind};

use cause::CLASS_IDS;
pub use cause::Cause;
pub(crate) use cause::{CueLevels, Evidence, SOURCE, Weight};
use costs::Price;
pub use pictures::add_tiles;
use scoring::Scoring;

/// A cost that is shown to be above zero is major from here.
const LEAST_MAJOR: f64 = 0.02;
/// A probe leans on colour and background a little, on nearly every dataset.
const LEAST_COMMONPLACE: f64 = 0.05;
/// Where what has no price ranks among the costs.
const RANK_OF_CONFOUNDED: f64 = 0.25;
const RANK_OF_SERIOUS: f64 = 1.0;
/// Of one cause's findings the plainest leads, if it shows this much of their highest cost.
const LEAST_SHARE_TO_LEAD: f64 = 0.6;

struct Priced<'a> {
    finding: &'a Finding,
    footing: Footing,
    cause: Cause,
    price: Price,
    kind: PriorityKind,
    rank: f64,
}

/// Also says what the costs are of. `causes` come in the order of plainness. While labels or splits
/// are in doubt, that doubt comes first and nothing is priced.
pub fn rank(
    corpus: &ProbedCorpus,
    checks: &[CheckReport],
    mut causes: Vec<Cause>,
) -> (Vec<Priority>, String) {
    let findings = Vec::from_iter(checks.iter().flat_map(|check| &check.findings));
    let (has, by_path) =
        (|id: &str| findings.iter().any(|own| own.id == id), images_by_path(corpus));
    let unexplained =
        findings.iter().filter(|finding| causes.iter().all(|own| own.finding != finding.id));
    let usual = Vec::from_iter(unexplained.map(|finding| {
        let images =
            Vec::from_iter(finding.paths.iter().filter_map(|path| by_path.get(path).copied()));
        Cause::of(corpus, finding, &has, &images)
    }));
    causes.extend(usual);

    let footings = checks.iter().flat_map(|check| {
        check.findings.iter().map(move |finding| (&finding.id, check.footing(finding)))
    });
    let (footings, is_in_doubt) = (
        HashMap::<_, _>::from_iter(footings),
        corpus.datasets.iter().any(|dataset| dataset.doubts().next().is_some()),
    );
    let (scoring, mut merged) = (Scoring::new(corpus), Vec::<Vec<Priced>>::new());
    for cause in causes {
        let Some(finding) = findings.iter().find(|own| own.id == cause.finding) else { continue };
        let place =
            merged.iter().position(|own| own[0].cause.key == cause.key).unwrap_or_else(|| {
                merged.push(Vec::new());
                merged.len() - 1
            });
        // A leak, or a difference between splits, has one price whichever finding shows it.
        let is_same = |own: &&Priced| {
            matches!(
                (&own.cause.evidence, &cause.evidence),
                (Evidence::Leak, Evidence::Leak) | (Evidence::Splits, Evidence::Splits)
            ) || (cause.key == "copies" && own.cause.key == cause.key)
        };
        let known = merged[place].iter().find(is_same).map(|own| own.price);
        let price = match is_in_doubt {
            true => Price::Unknown,
            false => known.unwrap_or_else(|| costs::price(&scoring, &cause.evidence)),
        };
        let footing = footings[&finding.id];
        let weight = if footing == Footing::Doubt { Weight::Serious } else { cause.weight };
        let (kind, rank) = standing(weight, price, scoring.is_users_model());
        merged[place].push(Priced { finding, footing, cause, price, kind, rank });
    }
    let mut ranked = Vec::from_iter(merged.into_iter().map(|own| merge(corpus, own)));
    // What surely costs more than a major priority is no minor one.
    let majors = ranked.iter().filter(|own| own.0.kind == PriorityKind::Major);
    let lowest =
        majors.filter_map(|own| own.0.cost).map(|cost| cost.value).fold(f64::MAX, f64::min);
    for (priority, _) in &mut ranked {
        if priority.cost.is_some_and(|cost| cost.low > 0.0 && cost.value > lowest) {
            priority.kind = PriorityKind::Major;
        }
    }
    let place = |priority: &Priority| (priority.kind, footings[&priority.findings[0]]);
    ranked.sort_by(|a, b| place(&a.0).cmp(&place(&b.0)).then(b.1.total_cmp(&a.1)));
    let basis = match corpus.settings.mode {
        Mode::Audit => scoring.basis(),
        _ if corpus.settings.class.is_some() => {
            format!("AP ({})", corpus.settings.method(&Transfer::features(corpus)))
        }
        _ => format!("accuracy, for {}", corpus.settings.probe_in_words()),
    };
    (ranked.into_iter().map(|own| own.0).collect(), basis)
}

fn standing(weight: Weight, price: Price, is_users_model: bool) -> (PriorityKind, f64) {
    use PriorityKind::{Harm, Major, Minor};
    match (weight, price) {
        (Weight::Harm, _) => (Harm, 0.0),
        (_, Price::Confounded) => (Major, RANK_OF_CONFOUNDED),
        (Weight::Serious, Price::Unknown) => (Major, RANK_OF_SERIOUS),
        (Weight::Notable, Price::Unknown) => (Major, -1.0),
        (_, Price::Unknown) => (Minor, -1.0),
        (_, Price::Measured(cost)) => {
            let least = if weight == Weight::Commonplace && !is_users_model {
                LEAST_COMMONPLACE
            } else {
                LEAST_MAJOR
            };
            let is_major = weight == Weight::Serious || (cost.low > 0.0 && cost.value >= least);
            (if is_major { Major } else { Minor }, cost.value)
        }
    }
}

/// With its rank.
fn merge(corpus: &Corpus, mut all: Vec<Priced>) -> (Priority, f64) {
    // A cost that was measured says more than a finding without one.
    let is_priced = all.iter().any(|own| own.price != Price::Unknown);
    let counts =
        |own: &&Priced| !is_priced || own.price != Price::Unknown || own.rank >= RANK_OF_SERIOUS;
    let kind = all.iter().filter(counts).map(|own| own.kind).min();
    let candidates =
        || all.iter().enumerate().filter(|own| counts(&own.1) && Some(own.1.kind) == kind);
    let is_confounded = candidates().any(|own| own.1.price == Price::Confounded);
    let highest = candidates().map(|own| own.1.rank).fold(f64::MIN, f64::max);
    let leads = |own: &Priced| match is_confounded {
        true => own.price == Price::Confounded,
        false => own.rank >= highest.min(LEAST_SHARE_TO_LEAD * highest),
    };
    let place = candidates().find(|own| leads(own.1)).map_or(0, |own| own.0);
    all[..=place].rotate_right(1);

    let Priced { finding, footing, cause, price, kind, rank } = &all[0];
    let title = if *footing == Footing::Doubt { &finding.summary } else { &cause.title };
    let mut sentences = vec![title.clone()];
    sentences.extend(is_confounded.then(|| "No score on this data can tell the two apart.".into()));
    let is_of_sources =
        cause.key == "splits" || (cause.key == SOURCE && corpus.settings.mode == Mode::Compare);
    let visible = if is_of_sources { visible::differences(corpus) } else { Vec::new() };
    sentences.extend(
        visible.into_iter().chain(all.iter().filter_map(|own| own.cause.detail.clone())).take(2),
    );
    let action = cause.action.as_ref().filter(|_| *footing == Footing::Firm);
    let priority = Priority {
        title: sentences.join(" "),
        kind: *kind,
        findings: all.iter().map(|own| own.finding.id.clone()).collect(),
        cost: if let Price::Measured(cost) = price { Some(*cost) } else { None },
        confounded: is_confounded,
        action: action.unwrap_or(&finding.action).clone(),
        command: None,
        tiles: Vec::new(),
        images: 0,
    };
    // Without a price, a failure comes first. Nothing else can be mended before the class ids.
    let fails = finding.severity == report::Severity::Fail && *price == Price::Unknown;
    (
        priority,
        if is_confounded {
            highest
        } else {
            rank + f64::from(fails) + f64::from(cause.key == CLASS_IDS)
        },
    )
}

fn images_by_path(corpus: &Corpus) -> HashMap<String, ImageId> {
    corpus.members[0].iter().map(|&image| (corpus.path(image), image)).collect()
}
