//! Merges findings by their cause, prices each cause, and ranks them.

mod cause;
mod costs;
mod pictures;
mod reweighting;
mod scored;
mod scoring;
mod visible;

use corpus::probes::{ProbedCorpus, Transfer};
use corpus::relations::leaks::can_keep_test;
use corpus::{Corpus, Mode};
use evaluation::loading::AuditedTask;
use report::{Footing, Priority, PriorityKind, Report, Severity};
use stats::Estimate;

pub(crate) use cause::{Cause, Weight};
pub use cause::{CueLevels, Diagnosis, Evidence, LevelOrigin};
use costs::Price;
pub use pictures::add_tiles;
use scored::ACCURACY;
use scoring::Scoring;

/// A cost that is shown to be above zero is major from here. So is an unpriced flaw in this share of
/// the dataset, as it could cost that much.
const LEAST_MAJOR: f64 = 0.02;
/// A probe leans on colour and background a little, on nearly every dataset.
const LEAST_COMMONPLACE: f64 = 0.05;
/// A cost that is surely no more than this is never major, unless it may be far below zero.
const MOST_NEGLIGIBLE: f64 = 0.01;
/// These place the other priorities among the costs. An unpriced one rises by its extent.
const RANK_OF_NEGLIGIBLE: f64 = -4.0;
const RANK_OF_UNPRICED: f64 = -3.0;
const RANK_OF_UNLIKE: f64 = -1.5;
const RANK_OF_CONFOUNDED: f64 = 0.25;
const RANK_OF_SERIOUS: f64 = 1.0;
/// Of one cause's findings the plainest leads, if it shows this much of their highest cost.
const LEAST_SHARE_TO_LEAD: f64 = 0.6;

struct Priced {
    diagnosis: Diagnosis,
    price: Price,
    kind: PriorityKind,
    rank: f64,
}

impl Priced {
    fn is_name(&self) -> bool {
        self.diagnosis.finding.id.starts_with(Report::CONCEPTS)
    }
}

/// A priority, with what places it among the others of its kind.
struct Ranked {
    priority: Priority,
    footing: Footing,
    rank: f64,
}

/// Returns the priorities, and says what their costs are of. While labels or splits are in doubt,
/// that doubt comes first and nothing is priced. `fix_split` is that command for this dataset.
pub fn rank(
    corpus: &ProbedCorpus,
    diagnoses: Vec<Diagnosis>,
    model: Option<AuditedTask>,
    fix_split: &str,
) -> (Vec<Priority>, String) {
    let is_in_doubt = corpus.datasets.iter().any(|dataset| dataset.doubts().next().is_some());
    let (scoring, mut ranked) = (Scoring::new(corpus, model), Vec::new());
    for of_cause in by_cause(diagnoses) {
        let mut priced = Vec::<Priced>::new();
        for diagnosis in of_cause {
            let known = priced.iter().find(|other| other.diagnosis.evidence == diagnosis.evidence);
            let price = match known {
                _ if is_in_doubt => Price::Unknown,
                Some(other) => other.price,
                None => costs::price(&scoring, &diagnosis.evidence),
            };
            let (kind, rank) = standing(&diagnosis, price, scoring.of_model.is_some());
            priced.push(Priced { diagnosis, price, kind, rank });
        }
        // `fix` writes nothing while there is a doubt.
        ranked.push(merge(&scoring, priced, (!is_in_doubt).then_some(fix_split)));
    }
    let of_model = scoring.of_model.as_ref().map(|model| model.metric().key);
    for Ranked { priority, rank, .. } in &mut ranked {
        // Points of a probe's accuracy are not points of mAP, so they follow the model's costs.
        if priority.probe_stands_in && priority.metric != of_model {
            *rank += RANK_OF_UNLIKE;
        }
    }
    promote(&mut ranked);
    let place = |entry: &Ranked| (entry.priority.kind, entry.footing);
    ranked.sort_by(|a, b| place(a).cmp(&place(b)).then(b.rank.total_cmp(&a.rank)));
    let basis = match corpus.settings.mode {
        Mode::Audit => scoring.basis(ranked.iter().any(|entry| entry.priority.probe_stands_in)),
        _ if corpus.settings.class.is_some() => {
            format!("AP ({})", corpus.settings.method(&Transfer::features(corpus)))
        }
        _ => format!("accuracy, for {}", corpus.settings.probe_in_words()),
    };
    (ranked.into_iter().map(|entry| entry.priority).collect(), basis)
}

/// Makes major whatever surely costs more than a major priority does in the same metric.
fn promote(ranked: &mut [Ranked]) {
    let majors = ranked
        .iter()
        .map(|entry| &entry.priority)
        .filter(|priority| priority.kind == PriorityKind::Major);
    let bars = Vec::from_iter(majors.filter_map(|major| Some((major.metric, major.cost?.value))));
    for Ranked { priority, .. } in ranked {
        let is_sure = |cost: &Estimate| cost.low > 0.0 && !is_negligible(*cost);
        let Some(cost) = priority.cost.filter(is_sure) else { continue };
        if bars.iter().any(|&(metric, bar)| metric == priority.metric && cost.value > bar) {
            priority.kind = PriorityKind::Major;
        }
    }
}

/// Returns the diagnoses of each cause, the plainest first.
fn by_cause(mut diagnoses: Vec<Diagnosis>) -> Vec<Vec<Diagnosis>> {
    for place in 0..diagnoses.len() {
        let Some(cause) = &diagnoses[place].cause else { continue };
        if let Some(root) = diagnoses.iter().find(|other| other.explains.as_ref() == Some(cause)) {
            (diagnoses[place].cause, diagnoses[place].evidence) =
                (root.cause.clone(), Evidence::None);
        }
    }
    diagnoses.sort_by_key(|diagnosis| diagnosis.obscurity);
    let mut groups = Vec::<Vec<Diagnosis>>::new();
    for diagnosis in diagnoses {
        match groups
            .iter_mut()
            .find(|group| group[0].cause.is_some() && group[0].cause == diagnosis.cause)
        {
            Some(group) => group.push(diagnosis),
            None => groups.push(vec![diagnosis]),
        }
    }
    groups
}

fn is_negligible(cost: Estimate) -> bool {
    cost.low > -LEAST_MAJOR && cost.high <= MOST_NEGLIGIBLE
}

fn standing(diagnosis: &Diagnosis, price: Price, is_users_model: bool) -> (PriorityKind, f64) {
    use PriorityKind::{Harm, Major, Minor};
    let fails = diagnosis.finding.severity == Severity::Fail && diagnosis.weight != Weight::Harm;
    let weight = if fails || diagnosis.footing == Footing::Doubt {
        Weight::Serious
    } else {
        diagnosis.weight
    };
    match (weight, price) {
        (Weight::Harm, _) => (Harm, 0.0),
        (_, Price::Confounded) => (Major, RANK_OF_CONFOUNDED),
        (Weight::Serious, Price::Unknown) => (Major, RANK_OF_SERIOUS),
        (_, Price::Unknown) => {
            let is_wide = diagnosis.extent.is_none_or(|extent| extent >= LEAST_MAJOR);
            let kind = if weight == Weight::Notable && is_wide { Major } else { Minor };
            (kind, RANK_OF_UNPRICED + diagnosis.extent.unwrap_or(0.0))
        }
        (Weight::Serious, Price::Measured(cost)) if is_negligible(cost) => (Minor, cost.value),
        (_, Price::Measured(cost)) if is_negligible(cost) => (Minor, RANK_OF_NEGLIGIBLE),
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

fn merge(scoring: &Scoring, mut all: Vec<Priced>, fix_split: Option<&str>) -> Ranked {
    let corpus = scoring.corpus;
    // A cost that was measured says more than a finding without one.
    let is_priced = all.iter().any(|entry| entry.price != Price::Unknown);
    let counts = |entry: &Priced| {
        !is_priced || entry.price != Price::Unknown || entry.rank >= RANK_OF_SERIOUS
    };
    let kind = all.iter().filter(|entry| counts(entry)).map(|entry| entry.kind).min();
    let may_lead = |entry: &Priced| counts(entry) && Some(entry.kind) == kind;
    let candidates = || all.iter().filter(|entry| may_lead(entry));
    let is_confounded = candidates().any(|entry| entry.price == Price::Confounded);
    let highest = candidates().map(|entry| entry.rank).fold(f64::MIN, f64::max);
    let leads = |entry: &Priced| match is_confounded {
        true => entry.price == Price::Confounded,
        false => entry.rank >= highest.min(LEAST_SHARE_TO_LEAD * highest),
    };
    let place = all.iter().position(|entry| may_lead(entry) && leads(entry)).unwrap_or(0);
    all[..=place].rotate_right(1);

    let Priced { diagnosis: lead, price, kind, rank } = &all[0];
    let remedy = fix_split.filter(|_| lead.evidence == Evidence::Leak).map(|command| {
        match can_keep_test(corpus) {
            true => (
                format!("{command} --keep-test --out fixed"),
                "Remove their training side, then train and score again.",
            ),
            false => (format!("{command} --out fixed"), "Split anew, then train and score again."),
        }
    });
    let (command, action) = remedy.unzip();
    let action = action.or(lead.action).filter(|_| lead.footing == Footing::Firm);
    let cost = if let Price::Measured(cost) = price { Some(*cost) } else { None };
    let model = scoring.model_for(&lead.evidence);
    let of_probe = if corpus.settings.class.is_some() { "average_precision" } else { ACCURACY.key };
    let is_named = all.iter().any(Priced::is_name);
    let lacks_name = matches!(lead.cause, Some(Cause::Source | Cause::Splits)) && !is_named;
    let unnamed = (lacks_name && corpus.naming.is_some())
        .then_some(" The difference has no name that could be confirmed.");
    let priority = Priority {
        title: title(corpus, &all) + unnamed.unwrap_or_default(),
        lacks_name,
        kind: *kind,
        findings: all.iter().map(|entry| entry.diagnosis.finding.id.clone()).collect(),
        cost,
        metric: cost.map(|_| model.map_or(of_probe, |model| model.metric().key)),
        probe_stands_in: cost.is_some() && model.is_none() && scoring.of_model.is_some(),
        confounded: is_confounded,
        is_shortcut: all.iter().any(|entry| entry.diagnosis.is_shortcut),
        action: action.unwrap_or(&lead.finding.action).into(),
        command,
        tiles: Vec::new(),
        images: 0,
    };
    // Without a price, a failure comes first. Nothing else can be mended before the class ids.
    let fails = lead.finding.severity == Severity::Fail && *price == Price::Unknown;
    let raised = rank + f64::from(fails) + f64::from(lead.cause == Some(Cause::ClassIds));
    Ranked { priority, footing: lead.footing, rank: if is_confounded { highest } else { raised } }
}

/// Returns the title of the first finding, with up to two facts that the others or the images show.
fn title(corpus: &Corpus, all: &[Priced]) -> String {
    let Priced { diagnosis: lead, price, .. } = &all[0];
    let of_sources =
        if corpus.settings.mode == Mode::Compare { Cause::Source } else { Cause::Splits };
    let visible =
        if lead.cause == Some(of_sources) { visible::differences(corpus) } else { Vec::new() };
    let details = |of_statistics: bool| {
        let diagnoses = all.iter().map(|entry| &entry.diagnosis);
        diagnoses
            .filter(move |found| found.is_statistic == of_statistics)
            .filter_map(|found| found.detail.clone())
    };
    // A name is model-labelled, so it does not push out what was measured of a shortcut.
    let measured = all
        .iter()
        .find(|entry| all[0].is_name() && !entry.is_name() && entry.diagnosis.is_shortcut);
    let measured = measured.map(|entry| entry.diagnosis.title.clone());
    let facts = measured.into_iter().chain(details(false)).chain(visible).chain(details(true));
    let mut sentences = Vec::from_iter(facts.filter(|fact| !lead.title.contains(fact)).take(2));
    sentences.insert(if lead.is_statistic { sentences.len() } else { 0 }, lead.title.clone());
    if *price == Price::Confounded {
        sentences.insert(1, "No score on this data can tell the two apart.".into());
    }
    sentences.join(" ")
}
