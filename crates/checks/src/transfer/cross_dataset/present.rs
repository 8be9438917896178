//! The drop in words, the matrix, and the classes and images behind it.

use corpus::features::FeatureSet;
use corpus::probes::{ProbedCorpus, Transfer};
use corpus::{Corpus, Decision};
use report::{Block, Cell, Finding, Table};
use stats::Estimate;
use words::{grouped, list, percent, percent_with_interval};

use super::classes::{ClassRow, Miss};
use super::table::{CrossTable, mean_of_others};
use super::{Loss, Measurement, Values};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Evidence, Weight};
use crate::transfer::upper_limit;

const CLASSES_SHOWN: usize = 30;
const ACTION: &str = "Quote the score on another dataset, not the one at home, and add training \
                      images from where the model will work.";

pub(super) fn present(corpus: &ProbedCorpus, measured: Measurement) -> Outcome {
    let (summary, Values { table, classic, classes, .. }) =
        (summary(corpus, &measured), &measured.values);
    let diagnose = |loss| diagnose(corpus, loss, finding(loss, &measured, &summary), &measured);
    let findings = Vec::from_iter(measured.losses.iter().map(diagnose));
    let matrix = |table, features| matrix_block(corpus, &measured, table, &features);
    let mut blocks = vec![
        matrix(table, Transfer::features(corpus)).on_screen(),
        drop_block(corpus, table, classic.as_ref()).on_screen(),
    ];
    blocks.extend(classic.iter().map(|table| matrix(table, FeatureSet::classic())));
    blocks.extend(class_block(corpus, classes));
    blocks.extend(misses_block(corpus, &measured.misses));
    let drops = table.rows.iter().filter_map(|row| row.relative_drop);
    let limit = upper_limit(drops).filter(|_| findings.is_empty() && measured.drop.is_some());
    let ruled_out =
        limit.map(|limit| RuledOut(format!("a drop of over {} for any dataset", percent(limit))));
    Outcome::new(summary, measured.values, blocks)
        .handing_over(ruled_out)
        .inconclusive_if(measured.decision == Decision::Unclear)
        .with(findings)
}

fn summary(corpus: &Corpus, measured: &Measurement) -> String {
    let Measurement { values: Values { table, classic, .. }, decision, metric, .. } = measured;
    let method = corpus.settings.method(&Transfer::features(corpus));
    let Some(drop) = measured.drop else {
        return format!(
            "No drop can be judged: even at home the probe's {metric} is {}, too near the {} of \
             chance ({method}). It needs more images or stronger features.",
            percent_with_interval(table.mean_self),
            percent(table.mean_baseline()),
        );
    };
    let verdict = match decision {
        Decision::Found => "A model does worse on the other datasets than on its own",
        Decision::Absent => "No overall loss shows on the other datasets",
        Decision::Unclear if drop.low > 0.0 => {
            "A loss on the other datasets is likely, though short of a finding among this \
                     many tests"
        }
        Decision::Unclear => "A loss on the other datasets is neither shown nor ruled out",
    };
    let worst =
        if *decision == Decision::Found { worst_case(corpus, table) } else { String::new() };
    let classic_drop = classic.as_ref().and_then(|table| table.overall_drop).map(|drop| {
        format!(
            " The drop depends on the features: with classic ones it is {}.",
            percent_with_interval(drop)
        )
    });
    format!(
        "{verdict}: {metric} is {} at home and {} elsewhere, a drop of {}; {method}.{worst}{}",
        percent(table.mean_self.value),
        percent(table.mean_others.value),
        percent_with_interval(drop),
        classic_drop.unwrap_or_default()
    )
}

fn worst_case(corpus: &Corpus, table: &CrossTable) -> String {
    let ([train, test], names) = (table.worst_cell(), corpus.names());
    format!(
        " The worst case is training on {} and testing on {}: {}.",
        names[train],
        names[test],
        percent_with_interval(table.matrix[train][test])
    )
}

fn finding(
    loss: &Loss,
    Measurement { values, metric, .. }: &Measurement,
    summary: &str,
) -> Finding {
    match *loss {
        Loss::Overall(severity) => {
            Finding { severity, ..Finding::warning("drop", summary.to_owned(), ACTION) }
        }
        Loss::ClassMix { balanced_drop } => Finding::warning(
            "drop",
            format!(
                "{summary} Most of this comes from the class mix: with every class weighing the \
                 same, the drop is {}.",
                percent_with_interval(balanced_drop)
            ),
            "Train with class weights, or set the model's thresholds for the class shares where \
             it will work.",
        ),
        Loss::OfDataset { dataset, drop, severity } => {
            let row = &values.table.rows[dataset];
            let summary = format!(
                "A model trained on {} does worse elsewhere: {metric} is {} at home and {} on the \
                 others, a drop of {}. Their own models do better on them, although overall no drop \
                 shows.",
                row.dataset,
                percent(row.in_domain),
                percent(row.others),
                percent_with_interval(drop),
            );
            Finding {
                severity,
                ..Finding::warning(format!("drop/{}", row.dataset), summary, ACTION)
            }
        }
    }
}

fn diagnose(corpus: &Corpus, loss: &Loss, finding: Finding, measured: &Measurement) -> Diagnosis {
    let (table, metric) = (&measured.values.table, &measured.metric);
    let (model, [home, elsewhere], worst) = match *loss {
        Loss::OfDataset { dataset, .. } => {
            let row = &table.matrix[dataset];
            (
                format!("A model of {}", table.rows[dataset].dataset),
                [row[dataset], mean_of_others(row, dataset)],
                String::new(),
            )
        }
        _ => ("A model".into(), [table.mean_self, table.mean_others], worst_case(corpus, table)),
    };
    let (cause, reason) = match loss {
        Loss::ClassMix { .. } => (Cause::ClassMix, ", mostly as the class mix differs"),
        _ => (Cause::Source, ""),
    };
    let [at_home, other] = [home, elsewhere].map(|score| percent(score.value));
    let title = format!(
        "{model} has {metric} {at_home} on its own dataset and {other} on the others{reason}.{worst}"
    );
    Diagnosis::new(finding, cause, Weight::Serious)
        .titled(title)
        .shown_by(Evidence::Cost(home.minus(elsewhere)))
}

fn labelled(label: &str, cells: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    [Cell::text(label)].into_iter().chain(cells).collect()
}

fn matrix_block(
    corpus: &Corpus,
    Measurement { metric, protocol, .. }: &Measurement,
    table: &CrossTable,
    features: &FeatureSet,
) -> Block {
    let names = corpus.names();
    let scores = names
        .iter()
        .zip(&table.matrix)
        .map(|(name, row)| labelled(name, row.iter().copied().map(Cell::Shaded)));
    let margins = [
        labelled("column mean", table.column_means.iter().copied().map(Cell::Rate)),
        labelled("baseline", table.baselines.iter().map(|&score| Cell::number(percent(score)))),
        labelled("test images", table.test_sizes.iter().map(|&n| Cell::number(grouped(n)))),
    ];
    let (method, intervals) = (corpus.settings.method(features), corpus.settings.intervals());
    Block::new(
        format!("Trained on the row, tested on the column, {} features", features.name),
        format!("In percent, {metric}. {protocol}; {method}; {intervals}."),
        Table::figure(["train \\ test"].iter().chain(&names).copied(), scores.chain(margins)),
    )
}

fn drop_block(corpus: &Corpus, table: &CrossTable, classic: Option<&CrossTable>) -> Block {
    let line = |label: &str,
                scores: [Estimate; 2],
                drop: &dyn Fn(&CrossTable) -> Option<Estimate>| {
        let drops =
            [table].into_iter().chain(classic).map(|table| Cell::or_dash(drop(table), Cell::Rate));
        labelled(label, scores.map(Cell::Rate).into_iter().chain(drops))
    };
    let lines = table.matrix.iter().enumerate().map(|(home, row)| {
        let scores = [row[home], mean_of_others(row, home)];
        line(&table.rows[home].dataset, scores, &|table| table.rows[home].relative_drop)
    });
    let overall =
        line("overall", [table.mean_self, table.mean_others], &|table| table.overall_drop);
    let header = ["trained on", "self", "mean others", "drop"]
        .into_iter()
        .chain(classic.map(|_| "drop, classic"));
    let features = list(
        [Transfer::features(corpus).name].into_iter().chain(classic.map(|_| "classic".into())),
        2,
    );
    Block::new(
        "The drop",
        format!(
            "In percent, with {features} features. The drop is the share of the score at home \
             that is lost elsewhere; it is negative where the others are easier."
        ),
        Table::figure(header, lines.chain([overall])),
    )
}

fn class_block(corpus: &Corpus, rows: &[ClassRow]) -> Option<Block> {
    let line = |ClassRow { class, mean_self, mean_others, .. }: &ClassRow| {
        let drop = Cell::or_dash(mean_self.relative_drop_to(*mean_others), Cell::Rate);
        vec![Cell::text(class), Cell::Shaded(*mean_self), Cell::Shaded(*mean_others), drop]
    };
    let mut caption = format!(
        "The share of each class that is recognised ({}), the largest drop first.",
        corpus.settings.method(&corpus.settings.features)
    );
    if rows.len() > CLASSES_SHOWN {
        caption +=
            &format!(" These are {CLASSES_SHOWN} of {}; the JSON report has all.", rows.len());
    }
    let table = Table::figure(
        ["class", "self", "mean others", "drop"],
        rows.iter().take(CLASSES_SHOWN).map(line),
    );
    (!rows.is_empty()).then(|| Block::new("The drop per class", caption, table))
}

fn misses_block(corpus: &Corpus, misses: &[Vec<Miss>]) -> Option<Block> {
    let names = corpus.task_names();
    let tile = |miss: &Miss| {
        let caption = format!("{}, taken for {}", names[miss.label], names[miss.usual_mistake]);
        corpus.tile(miss.image, caption)
    };
    let rows = corpus.names().into_iter().zip(misses).map(|(name, misses)| {
        (name.to_owned(), misses.iter().take(ROW_LENGTH).map(tile).collect())
    });
    let caption =
        "Each is recognised by its own dataset's model and missed by most of the others. ";
    gallery("The images behind the drop", caption, rows)
}
