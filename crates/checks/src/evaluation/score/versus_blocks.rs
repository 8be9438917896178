//! The comparison in words, tables and pictures. The other side may be a person, so it goes by its name.

use evaluation::Evaluation;
use evaluation::comparison::{Difference, Part, PartKind, Regression};
use report::{Block, Cell, Finding, Table};
use words::{count, figure, grouped, list};

use super::versus::{Better, Values};
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::evaluation::{metric_cell, tile_of_answer};

const MOST_REGRESSIONS: usize = 6;
const MOST_LINES: usize = 100;

impl Values {
    pub(super) fn in_words(&self, evaluation: &Evaluation) -> String {
        let (regressions, name, unit) =
            (self.breakdown.regressions(self.alpha), &self.name, evaluation.unit());
        let relation = match (self.leader, regressions.is_empty()) {
            (Better::Other, _) => "is worse than",
            (_, false) => "is in part worse than",
            (Better::This, true) => "is better than",
            (Better::Unclear, true) => "cannot be told from",
        };
        let metric = match evaluation.task.only_ranks() {
            true => evaluation::registry::AUC.definition,
            false => evaluation.task.primary().definition(),
        };
        let overall = format!(
            "The model {relation} {name}: over all, its {} differs by {} on {}{}.",
            metric.name,
            metric.gap_in_words(self.lead),
            count(self.n, &format!("shared {unit}")),
            self.p_value.map_or(String::new(), |p| format!(", p = {}", figure(p)))
        );
        let falls = (!regressions.is_empty()).then(|| {
            format!(
                " It falls behind in {}.",
                list(regressions.iter().map(regression_in_words), MOST_REGRESSIONS)
            )
        });
        let unanswered = (self.unanswered > 0).then(|| {
            format!(
                " The comparison leaves out {} without an answer from {name}.",
                count(self.unanswered, unit)
            )
        });
        let undetected = evaluation.comparison.as_ref().and_then(|other| other.undetected).map(|images| {
            format!(" In {} where this model has detections, {name} has none and may not have been run.", count(images, unit))
        });
        [Some(overall), falls, unanswered, undetected].into_iter().flatten().collect()
    }

    pub(super) fn finding(&self, evaluation: &Evaluation) -> Option<Finding> {
        (self.leader == Better::Other || !self.breakdown.regressions(self.alpha).is_empty())
            .then_some(())?;
        let action = match self.lost.len() {
            0 => "Decide whether you accept this loss; --max-drop RATE rules on that.".into(),
            lost => format!(
                "Look at the {} on which it does {}worse, and decide whether you accept this loss.",
                count(lost, evaluation.unit()),
                degree(evaluation)
            ),
        };
        Some(Finding {
            paths: self.lost.clone(),
            ..Finding::warning("worse", self.in_words(evaluation), action)
        })
    }

    pub(super) fn blocks(&self, evaluation: &Evaluation) -> impl Iterator<Item = Block> {
        let degree = degree(evaluation);
        let overall = format!(
            "The model does {degree}worse on {} and {degree}better on {}. A difference is this model's score less that of {}, \
             and may be clear although the two scores' own intervals overlap.",
            count(self.changes.lost.len(), evaluation.unit()),
            grouped(self.changes.gained.len()),
            self.name
        );
        let of_parts = format!(
            "The largest falls come first, in at most {MOST_LINES} lines, without a correction for their number."
        );
        let tables = [
            self.table(evaluation, PartKind::Whole, "", &overall),
            self.table(evaluation, PartKind::Class, ", by class", &of_parts),
            self.table(evaluation, PartKind::Size, ", by size", &of_parts),
            self.table(evaluation, PartKind::Group, ", by group", &of_parts),
        ];
        tables.into_iter().flatten().chain(self.pictures(evaluation))
    }

    fn table(
        &self,
        evaluation: &Evaluation,
        kind: PartKind,
        by: &str,
        caption: &str,
    ) -> Option<Block> {
        let parts = self.breakdown.0.iter().filter(|part| part.kind == kind);
        let mut lines = Vec::from_iter(
            parts.flat_map(|part| part.differences.iter().map(move |found| (part, found))),
        );
        lines.first()?;
        if kind != PartKind::Whole {
            lines.sort_by(|(_, a), (_, b)| b.paired.value().total_cmp(&a.paired.value()));
        }
        let line = |(part, found): (&Part, &Difference)| {
            let (metric, difference) =
                (found.definition, found.paired.difference(evaluation.confidence.tail()));
            vec![
                Cell::Text(subject(part, found)),
                Cell::Number(grouped(part.n)),
                Cell::Number(metric.spell(found.ours)),
                Cell::Number(metric.spell(found.theirs)),
                metric_cell(metric, difference, Some(0.0)),
            ]
        };
        let difference = format!("difference ({})", evaluation.interval_name());
        let header = ["", "n", "this model", &self.name, &difference];
        let table = Table::figure(header, lines.into_iter().take(MOST_LINES).map(line));
        Some(Block::new(format!("Against {}{by}", self.name), caption, table))
    }

    fn pictures(&self, evaluation: &Evaluation) -> Option<Block> {
        let tile = |&row: &usize| tile_of_answer(evaluation, row);
        let tiles = self.changes.lost.iter().take(2 * ROW_LENGTH).filter_map(tile).collect();
        gallery(
            &format!("Lost against {}", self.name),
            "The captions are about this model.",
            [(String::new(), tiles)],
        )
    }
}

/// Where errors cannot be counted, only a large change makes an image a lost or a gained one.
fn degree(evaluation: &Evaluation) -> &'static str {
    evaluation.task.counts(0).map_or("much ", |_| "")
}

/// "recall of `cancer`", "mAP of small objects", "error for night"
fn subject(part: &Part, difference: &Difference) -> String {
    let (metric, name) = (difference.definition.name, &part.name);
    match part.kind {
        PartKind::Whole => metric.into(),
        PartKind::Class => {
            let of_one_class = [("mAP", "AP"), ("mIoU", "IoU"), ("sensitivity", "recall")];
            let metric = of_one_class
                .iter()
                .fold(metric.to_owned(), |metric, (of_all, of_one)| metric.replace(of_all, of_one));
            format!("{metric} of `{name}`")
        }
        PartKind::Size => format!("{metric} of {name} objects"),
        PartKind::Group => format!("{metric} for {name}"),
    }
}

/// "recall of `cancer` from 95.0% to 40.0%, by 55.0 points (31.0 to 74.0)"
fn regression_in_words(&Regression { part, difference, fall }: &Regression) -> String {
    let (metric, is_cut) = (difference.definition, difference.recipe.best_threshold.is_some());
    format!(
        "{}{} from {} to {}, by {}",
        subject(part, difference),
        if is_cut && part.kind == PartKind::Whole { " at the threshold" } else { "" },
        metric.spell(difference.theirs),
        metric.spell(difference.ours),
        metric.gap_in_words(fall)
    )
}
