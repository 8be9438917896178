//! The leak and its price, in words and as a table.

use corpus::relations::MISSED_EDITS;
use evaluation::Evaluation;
use evaluation::claim::Requirement;
use evaluation::metric::Metric;
use report::{Block, Cell, Finding, Table};
use words::{count, gap, grouped, list, percent, rate_with_interval};

use super::{Measurement, Price, Values};
use crate::dataset::leakage::{pairs_block, without_cluster};
use crate::engine::Outcome;

pub(super) fn present(
    evaluation: &Evaluation,
    Measurement { values, search }: Measurement,
) -> Outcome {
    let (Some(search), Some((training, found)), Some(corpus)) =
        (search, &evaluation.training, &evaluation.corpus)
    else {
        return marked_as_training(evaluation, values);
    };
    let of_test = count(evaluation.size(), "test image");
    let of_training = count(training.images.len(), "training image");
    let summary = match values.leaked.len() {
        0 if corpus.has_pixels => format!(
            "No leak: none of {of_test} has a copy or a neighbouring frame among {of_training}. \
             {MISSED_EDITS}"
        ),
        0 => format!(
            "No test image shares its path or cluster with {of_training}. Copies cannot be sought \
             without the images of both."
        ),
        seen => format!(
            "The model has in effect seen {} of {of_test} ({}).{} {}{}",
            grouped(seen),
            percent(values.share),
            search.price.classes_in_words(),
            search.price.in_words(evaluation),
            required_in_words(evaluation, &values)
        ),
    };
    let (mut findings, mut blocks) = (Vec::new(), Vec::new());
    if let Some(severity) = search.severity {
        let action = "Report the score without them, and split again with copies, recordings and \
                      clusters kept whole.";
        findings.push(Finding {
            severity,
            paths: values.leaked.clone(),
            per_image: true,
            ..Finding::warning("leaked", summary.clone(), action)
        });
        blocks.push(search.price.block(evaluation));
    }
    if let Some(share) = search.in_same_recording {
        let summary = format!(
            "Test images come from the same recordings as training: {} of them.",
            percent(share)
        );
        let action = "Test on whole recordings, made at other times and places.";
        findings.push(Finding::warning("same-recording", summary, action));
    }
    blocks.extend(pairs_block(corpus, found));
    Outcome::new(summary, values, blocks)
        .covering(corpus.searched_for_copies())
        .lacking(without_cluster(corpus, evaluation.searched_columns()))
        .inconclusive_if(!corpus.has_pixels)
        .with(findings)
}

/// Gives the price in each required metric that the sentence before it does not.
fn required_in_words(evaluation: &Evaluation, values: &Values) -> String {
    let in_words = |wanted: &Requirement| {
        let (metric, leak) = (wanted.definition(), values.metrics.get(wanted.recipe.key())?);
        Some(format!("{} in {}", metric.gap_in_words(leak.price), metric.name))
    };
    let required = evaluation.claim.requirements.iter().filter(|wanted| wanted.class.is_none());
    let prices = Vec::from_iter(required.filter_map(in_words));
    if prices.is_empty() { String::new() } else { format!(" It is worth {}.", list(prices, 3)) }
}

/// A warning only, as exports often call their single split `train`.
fn marked_as_training(evaluation: &Evaluation, values: Values) -> Outcome {
    let summary = format!(
        "{} of {} are marked as training data. If the model learnt from them, all have leaked.",
        grouped(evaluation.size()),
        count(evaluation.size(), "test image")
    );
    let action = "Score a held-out split, or name the model's real training data with --train.";
    let finding = Finding::warning("marked-as-training", summary.clone(), action);
    Outcome::new(summary, values, Vec::new()).with([finding])
}

impl Price {
    fn classes_in_words(&self) -> String {
        let shares = self
            .most_leaked
            .iter()
            .map(|(class, share)| format!("{} of `{class}`", percent(*share)));
        if self.most_leaked.is_empty() {
            String::new()
        } else {
            format!(" The leak took {}.", list(shares, 3))
        }
    }

    fn in_words(&self, evaluation: &Evaluation) -> String {
        let others = grouped(self.unseen);
        match (self.of_set, self.unseen_error, self.points) {
            (Some((map, price)), ..) => format!(
                "On the other {others} the {} is {}, so the leak is worth {}.",
                evaluation.task.set_metric().map(Metric::name).unwrap_or_default(),
                rate_with_interval(map),
                gap(price)
            ),
            (_, Some(error), Some(price)) => format!(
                "On the other {others}, with the same mix of classes, the {} is {}, so the leak is worth {}.",
                evaluation.loss().name(),
                evaluation.in_words(error),
                evaluation.gap_in_words(price)
            ),
            (_, None, _) => {
                "Nothing is left to score, so the score says nothing of new images.".into()
            }
            _ => String::new(),
        }
    }

    fn block(&self, evaluation: &Evaluation) -> Block {
        let parts = [
            ("all test images", evaluation.size(), evaluation.error(0..evaluation.size())),
            ("leaked", self.leaked, self.leaked_error),
            ("not leaked", self.unseen, self.unseen_error),
        ];
        let rows = parts.into_iter().filter_map(|(name, rows, error)| {
            Some(vec![Cell::text(name), Cell::Number(grouped(rows)), evaluation.cell(error?)])
        });
        let table = Table::figure(["", "images", evaluation.loss().name()], rows);
        Block::new("The price of the leak", "", table).on_screen()
    }
}
