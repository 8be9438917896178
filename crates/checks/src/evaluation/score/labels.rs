//! Each label's row on the screen and its findings, where an image may have several labels.

use evaluation::Evaluation;
use evaluation::registry::{AUC, Recipe};
use evaluation::task::Query;
use report::{Block, Cell, Finding, Table};
use words::{count, grouped, list};

use super::class_row::ClassRow;
use super::classes::FEWEST_NEVER_PREDICTED;
use super::curves::reversed_auc;

/// The screen has less room beside a verdict or groups.
const MOST_ON_SCREEN: usize = 15;
const MOST_BESIDE_OTHERS: usize = 6;
const MOST_NAMED: usize = 6;

/// The weakest come first: by AUC where the model gives scores, and else by F1.
pub(super) fn block(evaluation: &Evaluation, rows: &[ClassRow]) -> Option<Block> {
    evaluation.task.label_sizes().filter(|_| !rows.is_empty())?;
    let given = |key: &str| {
        Recipe::named(key).filter(|_| rows.iter().any(|row| row.metrics.contains_key(key)))
    };
    let order = given("auc").or(given("f1"))?;
    let mut shown = Vec::from_iter(rows);
    let merit = |row: &ClassRow| row.metrics.get(order.key()).map_or(f64::MAX, |score| score.value);
    shown.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
    let is_alone = evaluation.claim.name.is_none() && evaluation.subgroups.is_empty();
    shown.truncate(if is_alone { MOST_ON_SCREEN } else { MOST_BESIDE_OTHERS });
    let recipes = Vec::from_iter(
        [Some(order), given("sensitivity"), given("specificity")].into_iter().flatten(),
    );
    let line = |row: &&ClassRow| {
        let cell = |recipe: &Recipe| {
            let estimate = row.metrics.get(recipe.key());
            Cell::number_or_dash(estimate.map(|&estimate| recipe.definition.in_words(estimate)))
        };
        let first = [Cell::text(&row.class), Cell::Number(grouped(row.n))];
        first.into_iter().chain(recipes.iter().map(cell)).collect()
    };
    let header =
        ["label", "images"].into_iter().chain(recipes.iter().map(|recipe| recipe.definition.name));
    let title = match shown.len() < rows.len() {
        true => format!("The {} weakest of {}", shown.len(), count(rows.len(), "label")),
        false => "Each label, the weakest first".into(),
    };
    let caption = "The images are those that have the label. The intervals have no correction for their number.";
    Some(Block::new(title, caption, Table::figure(header, shown.iter().map(line))).on_screen())
}

/// Names the labels that the model never gives, those that it always gives, and those that it ranks
/// the wrong way round.
pub(super) fn findings(evaluation: &Evaluation, rows: &[ClassRow]) -> Vec<Finding> {
    let task = &*evaluation.task;
    if task.label_sizes().is_none() || task.classification().is_some() {
        return Vec::new();
    }
    let query = |row: &ClassRow| Query { class: Some(row.place), ..Query::default() };
    let never_says = |row: &ClassRow, said: bool| {
        let answers = task.answers(query(row)).unwrap_or_default();
        let answers = answers.iter().filter(|answer| answer.names_class.is_some());
        answers.clone().all(|answer| answer.names_class != Some(said))
            && answers.filter(|answer| answer.has_class == said).count() >= FEWEST_NEVER_PREDICTED
    };
    let is_reversed = |row: &ClassRow| {
        row.metrics.get(AUC.key()).is_some_and(|auc| auc.high < 0.5)
            && reversed_auc(evaluation, Some(row.place), rows.len()).is_some()
    };
    let finding = |id, applies: &dyn Fn(&ClassRow) -> bool, lead: &str, action: &str| {
        let names = rows.iter().filter(|row| applies(row)).map(|row| format!("`{}`", row.class));
        let names = Some(list(names, MOST_NAMED)).filter(|names| !names.is_empty())?;
        Some(Finding::warning(id, format!("{lead} {names}."), action))
    };
    let of_threshold = "Choose another --threshold if it gives scores, or train it further.";
    let findings = [
        finding(
            "never-predicted",
            &|row| never_says(row, true),
            "The model never gives",
            of_threshold,
        ),
        finding(
            "always-predicted",
            &|row| never_says(row, false),
            "The model gives every image",
            of_threshold,
        ),
        finding(
            "reversed",
            &is_reversed,
            "The scores rank the images worse than chance for",
            "Check that each column holds the score of the label in its heading.",
        ),
    ];
    findings.into_iter().flatten().collect()
}
