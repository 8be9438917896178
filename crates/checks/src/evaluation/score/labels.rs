//! Each label's row on the screen, where an image may have several labels.

use evaluation::Evaluation;
use evaluation::registry::Recipe;
use report::{Block, Cell, Table};
use words::{count, grouped};

use super::class_row::ClassRow;

/// The screen has less room beside a verdict or groups.
const MOST_ON_SCREEN: usize = 15;
const MOST_BESIDE_OTHERS: usize = 6;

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
