//! The table of worths, and the learning curves behind it.

use corpus::{Corpus, Decision};
use report::{Block, Cell, Curves, Figure, Finding, Table};
use stats::Estimate;
use words::{figure, list};

use super::{Bound, Measurement, Pair, Point, Values, Worth};
use crate::engine::Outcome;
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Weight};

pub(super) fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let Measurement { values, pair_count, pairs, is_unclear, baselines } = measurement;
    let (names, method) = (corpus.names(), corpus.settings.method(&corpus.settings.features));
    let clause = |&Pair { source, target, worth, .. }: &Pair| {
        format!("one of {} is worth {} of {}", names[source], in_words(worth), names[target])
    };
    let discounted: Vec<String> =
        pairs.iter().filter(|pair| pair.decision == Decision::Found).map(clause).collect();
    let summary = match pairs.first() {
        None => format!(
            "No value can be given: more training images do not raise the score ({method})."
        ),
        Some(_) if !discounted.is_empty() => format!(
            "Foreign images are worth less, in {} of {pair_count} pairs: {} ({method}).",
            discounted.len(),
            list(discounted.iter().take(2), 2)
        ),
        Some(least) => {
            let lead = if is_unclear {
                "The worth of foreign images is uncertain"
            } else {
                "Foreign images are worth about as much as a dataset's own"
            };
            format!(
                "{lead}. The surest gap of {pair_count} pairs, and no finding among so many: {} \
                 ({method}).",
                clause(least)
            )
        }
    };
    let finding = (!discounted.is_empty()).then(|| {
        Finding::warning(
            "discount",
            summary.clone(),
            "Spend the labelling budget on images from where the model will work.",
        )
    });
    let mut blocks = vec![matrix_block(corpus, &values)];
    blocks.extend(
        (0..names.len()).map(|target| curves_block(corpus, &values, target, baselines[target])),
    );
    let least = pairs.iter().map(|pair| pair.worth.estimate.low).reduce(f64::min);
    let is_bounded =
        |&least: &f64| least > 0.0 && discounted.is_empty() && pairs.len() == pair_count;
    let ruled_out = least.filter(is_bounded).map(|least| {
        RuledOut(format!("a foreign image's worth of under {}", spell(least.min(1.0))))
    });
    Outcome::new(summary, values, blocks)
        .handing_over(ruled_out)
        .inconclusive_if(is_unclear)
        .with(finding.map(|finding| Diagnosis::new(finding, Cause::Source, Weight::Notable)))
}

fn spell(worth: f64) -> String {
    if worth < 0.1 { figure((1e3 * worth).round() / 1e3) } else { format!("{worth:.2}") }
}

fn in_words(worth: Worth) -> String {
    let Estimate { value, low, high } = worth.estimate;
    let range = if high.is_finite() {
        format!("{} to {}", spell(low), spell(high))
    } else {
        format!("from {}", spell(low))
    };
    let sign = match worth.bound {
        Some(Bound::Upper) => "under ",
        Some(Bound::Lower) => "over ",
        None => "",
    };
    format!("{sign}{} ({range})", spell(value))
}

fn matrix_block(corpus: &Corpus, values: &Values) -> Block {
    let names = corpus.names();
    let line = |(source, row): (usize, &Vec<Option<Worth>>)| {
        let cell = |(target, worth): (usize, &Option<Worth>)| {
            Cell::Number(if source == target {
                "1".into()
            } else {
                worth.map_or("-".into(), in_words)
            })
        };
        [Cell::text(names[source])].into_iter().chain(row.iter().enumerate().map(cell)).collect()
    };
    let caption =
        format!("At an equal score on the column's test images; {}.", corpus.settings.intervals());
    let table = Table::figure(
        [&""].into_iter().chain(&names).copied(),
        values.matrix.iter().enumerate().map(line),
    );
    Block::new("One image of the row, in images of the column", caption, table).on_screen()
}

fn curves_block(corpus: &Corpus, values: &Values, target: usize, baseline: f64) -> Block {
    let curve = |(name, row): (&str, &Vec<Vec<Point>>)| report::Curve {
        name: name.into(),
        points: row[target].iter().map(|point| (point.n as f64, point.score)).collect(),
    };
    let (metric, unit) = match corpus.settings.class {
        Some(_) => ("AP", "positives"),
        None => ("Accuracy", "images"),
    };
    let chart = Curves {
        x_label: format!("training {unit}"),
        baseline: ("baseline".into(), baseline),
        curves: corpus.names().into_iter().zip(&values.curves).map(curve).collect(),
    };
    Block::new(
        format!("{metric} on {}", corpus.names()[target]),
        "One curve for each source of training images.",
        Figure::Curves(chart),
    )
}
