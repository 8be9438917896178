//! Every metric of the task by its name, for the whole test set and for each class.

use evaluation::Evaluation;
use evaluation::listing::Estimates;
use evaluation::registry::{Cost, RECIPES, Recipe};
use evaluation::task::Query;
use rayon::prelude::*;
use report::{Block, Cell, Table};
use words::grouped;

use super::class_row::ClassRow;
use crate::evaluation::metric_cell;

/// With more classes, each gets only the metrics that take no pass over all rows.
const FEW_CLASSES: usize = 20;
const FEW_LABELS: usize = 200;
const MOST_CLASSES_SHOWN: usize = 100;

/// Adds the metrics that are not `known` from the task's own breakdown.
pub(super) fn of_all(evaluation: &Evaluation, mut known: Estimates) -> Estimates {
    let rows = Vec::from_iter(0..evaluation.size());
    known.extend(
        evaluation
            .listing(None, Cost::Bootstrap, &Vec::from_iter(known.keys().copied()))
            .estimates(evaluation.scorer(), &rows),
    );
    known
}

/// Adds each class's metrics to the task's own `rows`, or else to a row for each labelled class.
pub(super) fn of_classes(
    evaluation: &Evaluation,
    rows: Option<Vec<ClassRow>>,
    of_all: &Estimates,
) -> Option<Vec<ClassRow>> {
    let (names, all_rows) = (evaluation.task.class_names(), Vec::from_iter(0..evaluation.size()));
    let has_labels = evaluation.task.label_sizes().is_some();
    let mut rows = rows.unwrap_or_else(|| {
        let sizes = evaluation.task.scored_sizes().into_iter().enumerate().filter(|&(_, n)| n > 0);
        sizes
            .map(|(place, n)| ClassRow {
                place,
                class: names[place].clone(),
                n,
                unknown: evaluation
                    .task
                    .known_rows(place)
                    .filter(|_| has_labels)
                    .map(|rows| rows.into_iter().filter(|is_known| !is_known).count()),
                ..ClassRow::default()
            })
            .collect()
    });
    let few = if has_labels { FEW_LABELS } else { FEW_CLASSES };
    let most = if rows.len() <= few { Cost::AllRows } else { Cost::ClassRows };
    rows.par_iter_mut().for_each(|row| {
        let known = [
            ("map", row.ap),
            ("map50", row.ap50),
            ("mask_map", row.mask_ap),
            ("mask_map50", row.mask_ap50),
            ("miou", row.iou),
        ];
        row.metrics =
            known.into_iter().filter_map(|(key, estimate)| Some((key, estimate?))).collect();
        let mut listing =
            evaluation.listing(Some(row.place), most, &Vec::from_iter(row.metrics.keys().copied()));
        // The metrics of the whole are those of its positive class, and need no second pass.
        if evaluation.task.positive() == Some(row.place) {
            let known = listing.0.extract_if(.., |(recipe, _)| of_all.contains_key(recipe.key()));
            row.metrics.extend(known.map(|(recipe, _)| (recipe.key(), of_all[recipe.key()])));
        }
        row.metrics.extend(listing.estimates(evaluation.scorer(), &all_rows));
    });
    rows.iter().any(|row| !row.metrics.is_empty()).then_some(rows)
}

/// Each metric stands beside that of always naming the commonest class, where that has one.
pub(super) fn block(evaluation: &Evaluation, metrics: &Estimates) -> Option<Block> {
    let (task, weights) = (&*evaluation.task, evaluation.class_weights());
    let commonest = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let query = Query { constant: commonest.filter(|_| task.is_binary()), ..Query::default() };
    let line = |recipe: &Recipe| {
        let estimate = *metrics.get(recipe.key())?;
        let weights = evaluation.scorer().weights;
        let baseline = match recipe.best_threshold {
            Some(_) => query.constant.and_then(|_| recipe.build(task, query)?.value(weights)),
            None => {
                recipe.build(task, Query::default()).and_then(|metric| metric.baseline(weights))
            }
        };
        Some(vec![
            Cell::Text(recipe.definition.name.to_owned() + &task.proviso(recipe.key(), None)),
            metric_cell(recipe.definition, estimate, baseline),
            Cell::number_or_dash(baseline.map(|baseline| recipe.definition.spell(baseline))),
        ])
    };
    let is_further =
        |recipe: &&Recipe| !["error", "accuracy", "balanced_accuracy"].contains(&recipe.key());
    let positive = task
        .positive()
        .map(|class| format!("The positive class is {}.", task.class_names()[class]));
    let header = ["".into(), evaluation.interval_name(), "baseline".into()];
    let lines = Vec::from_iter(RECIPES.iter().filter(is_further).filter_map(line));
    (!lines.is_empty())
        .then(|| Block::new("Metrics", positive.unwrap_or_default(), Table::figure(header, lines)))
}

pub(super) fn class_block(classes: &[ClassRow]) -> Block {
    let is_given = |recipe: &&Recipe| {
        recipe.cost < Cost::Bootstrap
            && classes.iter().any(|class| class.metrics.contains_key(recipe.key()))
    };
    let recipes = Vec::from_iter(RECIPES.iter().filter(is_given));
    let line = |class: &ClassRow| {
        let cell = |recipe: &&Recipe| {
            Cell::number_or_dash(
                class
                    .metrics
                    .get(recipe.key())
                    .map(|&estimate| recipe.definition.in_words(estimate)),
            )
        };
        [Cell::text(&class.class), Cell::Number(grouped(class.n))]
            .into_iter()
            .chain(recipes.iter().map(cell))
            .collect()
    };
    let header =
        ["class", "n"].into_iter().chain(recipes.iter().map(|recipe| recipe.definition.name));
    let caption = format!(
        "Each class against all the others, for at most {MOST_CLASSES_SHOWN} classes. --json has them all."
    );
    Block::new(
        "Metrics by class",
        caption,
        Table::figure(header, classes.iter().take(MOST_CLASSES_SHOWN).map(line)),
    )
}
