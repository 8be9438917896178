//! The kinds of shift in words, their costs, and the images that set the datasets apart.

use corpus::Corpus;
use corpus::probes::ProbedCorpus;
use report::{Block, Cell, Finding, Table};
use words::{compact, count, gap, list, percent};

use super::{Kind, Measurement, Pair, Shift};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Weight};
use crate::transfer::upper_limit;

const PAIRS_PICTURED: usize = 6;

pub(super) fn present(corpus: &ProbedCorpus, measurement: Measurement) -> Outcome {
    let Measurement { values, unresolved, shifts } = measurement;
    let method = corpus.settings.method(&corpus.settings.features);
    let summary = match (values.kinds.is_empty(), unresolved.is_empty()) {
        (true, true) => {
            format!("No shift shows in the mix of classes, the images or their labels ({method}).")
        }
        (true, false) => format!(
            "No shift shows, but these cannot be ruled out: {} ({method}).",
            names(&unresolved)
        ),
        (false, _) => format!("Kinds of shift that show: {} ({method}).", names(&values.kinds)),
    };
    let findings: Vec<Diagnosis> =
        shifts.iter().map(|shift| finding(shift, &values.pairs)).collect();
    let blocks = [cost_table(corpus, &values.pairs), pictures(corpus, &values.pairs)];
    let separations = values.pairs.iter().map(|pair| pair.separation).collect::<Option<Vec<_>>>();
    let limit = separations
        .filter(|_| !values.kinds.iter().any(|kind| kind.is_of_images()))
        .and_then(upper_limit);
    let ruled_out = limit.map(|limit| {
        RuledOut(format!("an AUC of over {limit:.2} between two datasets' images of one class"))
    });
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .handing_over(ruled_out)
        .inconclusive_if(!unresolved.is_empty())
        .with(findings)
}

impl Kind {
    /// It is also the id of its finding.
    fn name(self) -> &'static str {
        match self {
            Self::Prior => "prior",
            Self::Covariate => "covariate",
            Self::Domain => "domain",
            Self::Label => "label",
        }
    }

    fn meaning_and_action(self) -> (&'static str, &'static str) {
        match self {
            Self::Prior => (
                "The mix of classes differs",
                "Weight the classes, or set thresholds, for the mix where the model will work.",
            ),
            Self::Covariate => (
                "One dataset lacks kinds of image that the other has",
                "Collect the missing kinds; --html shows them.",
            ),
            Self::Domain => (
                "Images of the same classes look different throughout",
                "Train on images from both settings, or try `secondpoll train --adapt`.",
            ),
            Self::Label => (
                "Like images are labelled differently",
                "Agree on what these classes mean before pooling; join them with --map if need be.",
            ),
        }
    }
}

fn names<'a>(kinds: impl IntoIterator<Item = &'a Kind>) -> String {
    list(kinds.into_iter().map(|kind| kind.name()), 4)
}

fn finding(shift: &Shift, pairs: &[Pair]) -> Diagnosis {
    let (kind, pair) = (shift.kind, &pairs[shift.pair]);
    let (name, (meaning, action)) = (kind.name(), kind.meaning_and_action());
    let (source, target) = (&pair.datasets[shift.source], &pair.datasets[1 - shift.source]);
    let cost = match shift.cost {
        None => "has no price of its own".into(),
        Some(cost) if cost.low > 0.0 => format!("costs {}", gap(cost)),
        Some(cost) => format!("may cost nothing: {}", gap(cost)),
    };
    let open = (kind.is_of_images() && !pair.unresolved.is_empty()).then(|| {
        format!(
            " The data cannot tell how much of that is {} shift.",
            names(&pair.unresolved).replace(" and ", " or ")
        )
    });
    let title = format!(
        "{meaning}: {name} shift, in {} of {}.",
        pairs.iter().filter(|pair| pair.kinds.contains(&kind)).count(),
        count(pairs.len(), "pair")
    );
    let [evidence, open] = [evidence(shift, pair), open].map(Option::unwrap_or_default);
    let (cause, weight) = match kind {
        Kind::Prior => (Cause::ClassMix, Weight::Minor),
        Kind::Label => (Cause::Labels, Weight::Notable),
        Kind::Covariate | Kind::Domain => (Cause::Source, Weight::Minor),
    };
    Diagnosis::new(Finding::warning(name, title, action), cause, weight)
        .continued(&format!("From {source} to {target} it {cost}.{evidence}{open}"))
}

fn evidence(shift: &Shift, pair: &Pair) -> Option<String> {
    Some(match shift.kind {
        Kind::Prior => {
            format!(" It would take {} of the images to even the mixes.", percent(pair.prior_gap))
        }
        Kind::Label => format!(" It concerns {}.", list(&pair.relabelled, 6)),
        Kind::Covariate => {
            let shares = pair.classifier.as_ref()?.exclusive;
            let wider = usize::from(shares[1] > shares[0]);
            format!(
                " About {:.0}% of {} is unlike anything in {}.",
                100.0 * shares[wider],
                pair.datasets[wider],
                pair.datasets[1 - wider]
            )
        }
        Kind::Domain => format!(" For one, {}.", shift.example.as_ref()?.in_words()),
    })
}

fn cost_table(corpus: &Corpus, pairs: &[Pair]) -> Option<Block> {
    let line = |pair: &Pair, kind: Kind| {
        let cost = |source: usize| {
            Cell::Number(pair.costs.get(&kind).map_or("-".into(), |costs| compact(costs[source])))
        };
        let (datasets, open) = (pair.datasets.join(", "), names(&pair.unresolved));
        vec![Cell::Text(datasets), Cell::text(kind.name()), cost(0), cost(1), Cell::Text(open)]
    };
    let lines = pairs.iter().flat_map(|pair| pair.kinds.iter().map(move |&kind| line(pair, kind)));
    let table = Table::figure(
        ["pair", "shift", "first to second", "second to first", "may also be"],
        lines,
    );
    let caption = format!(
        "The points of accuracy that each kind costs a probe abroad; {}. Classes count at the \
         pair's mean mix and the probes learn from more images, so these are not the differences \
         of the cross-dataset table.",
        corpus.settings.intervals()
    );
    let has_shift = pairs.iter().any(|pair| !pair.kinds.is_empty());
    has_shift.then(|| Block::new("What each shift costs", caption, table).on_screen())
}

fn pictures(corpus: &Corpus, pairs: &[Pair]) -> Option<Block> {
    let row = |pair: &Pair, side: usize| {
        let images =
            pair.classifier.iter().flat_map(|classifier| classifier.exclusive_images(side));
        (
            format!("In {}, and not in {}", pair.datasets[side], pair.datasets[1 - side]),
            images.take(ROW_LENGTH).map(|&image| corpus.tile(image, "")).collect(),
        )
    };
    let differing = pairs.iter().filter(|pair| pair.kinds.iter().any(|kind| kind.is_of_images()));
    let rows = differing.take(PAIRS_PICTURED).flat_map(|pair| [row(pair, 0), row(pair, 1)]);
    gallery("The images that set each apart", "At an equal mix of classes.", rows)
}
