//! The groups as the screen and the page show them.

use evaluation::metric::Metric;
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Finding, Table};
use words::{count, figure, grouped, list};

use super::weak::Weak;
use super::{GroupStatus, Measurement, Row, corrected_tail};
use crate::engine::Outcome;
use crate::evaluation::{ranged, rate_or_dash};

const MOST_FINDINGS: usize = 8;
const MOST_METRICS: usize = 3;
const MOST_ON_SCREEN: usize = 30;

pub(super) fn present(
    assessment: &Assessment,
    Measurement { values, kinds, weak }: Measurement,
) -> Outcome {
    let (rows, assessment) = (&values.rows, assessment.unleaked());
    let groups = count(rows.len(), "group");
    let mut summary = if weak.is_empty() {
        format!("None of {groups} clearly fares worse than the rest.")
    } else {
        let names = list(weak.iter().map(|weak| &rows[weak.place].group), 12);
        format!("Worse than the rest, of {groups}: {names}.")
    };
    let small: Vec<&String> =
        rows.iter().filter(|row| row.status == GroupStatus::TooFew).map(|row| &row.group).collect();
    let is_unclear = !small.is_empty();
    summary.extend(is_unclear.then(|| format!(" Too few images to tell: {}.", list(small, 6))));
    let required = of_required(assessment, rows);
    let mut blocks = of_errors(assessment, rows);
    blocks.extend(
        values.positive.as_ref().map(|class| of_kinds(assessment, rows, &kinds[1..], class)),
    );
    if let Some(required) = required {
        blocks.iter_mut().for_each(|block| block.on_screen = false);
        blocks.insert(0, required);
    }
    Outcome::new(summary, values, blocks).inconclusive_if(is_unclear).with(
        weak.iter().take(MOST_FINDINGS).map(|weak| finding(assessment, kinds[weak.kind], weak)),
    )
}

fn finding(
    evaluation: &Evaluation,
    kind: &str,
    Weak { place, inside, outside, .. }: &Weak,
) -> Finding {
    let group = &evaluation.subgroups[*place];
    let summary = format!(
        "The {kind} is higher for {}: {} against {} for the rest, on {}.",
        group.name,
        evaluation.in_words(inside.bounds(corrected_tail(evaluation, group))),
        evaluation.spell(outside.value),
        count(inside.rows as usize, "image")
    );
    let action = "Report this group's score beside the average, and train on more images like it.";
    Finding::warning(format!("{}/{}", group.family, group.name), summary, action)
}

fn status_in_words(evaluation: &Evaluation, row: &Row) -> String {
    let open = match row.status {
        GroupStatus::Measured => return String::new(),
        GroupStatus::Holds => return "holds on this test set".into(),
        GroupStatus::Fails => return "fails".into(),
        GroupStatus::TooFew => "too few",
        GroupStatus::Unclear => "unclear",
    };
    let clusters = row
        .mean
        .filter(|mean| mean.clusters < mean.rows)
        .map_or(String::new(), |mean| count(mean.clusters as usize, "cluster") + ", ");
    let is_clean =
        row.mean.zip(evaluation.claim.most_loss()).is_some_and(|(mean, _)| mean.value == 0.0);
    let proviso = if is_clean { " without an error" } else { "" };
    match row.needed {
        Some(more) => {
            format!("{open}: {clusters}needs {} more images{proviso}", figure(more))
        }
        None if evaluation.claim.most_loss().is_none() => {
            format!("{open}: {clusters}not met so far")
        }
        None => format!("{open}: {clusters}not below it so far"),
    }
}

/// Of many groups, the screen shows the worst.
fn of_errors(evaluation: &Evaluation, rows: &[Row]) -> Vec<Block> {
    let (metric, has_boxes) = (evaluation.task.set_metric(), evaluation.task.detection().is_some());
    let set_limit = evaluation.limit_on_set();
    let line = |row: &Row| {
        let error =
            row.error.map(|error| evaluation.cell(error.map(|end| end / evaluation.scale())));
        let of_set = row.map.or(row.miou).map(|score| ranged(score, set_limit));
        let cells = [
            Some(Cell::text(&row.group)),
            Some(Cell::Number(grouped(row.n))),
            metric.map(|_| of_set.unwrap_or(Cell::number("-"))),
            (metric.is_none() || has_boxes).then(|| Cell::number_or_dash(row.errors.map(grouped))),
            Some(error.unwrap_or(Cell::number("-"))),
            row.false_positives.map(|count| Cell::Number(grouped(count))),
            Some(Cell::Text(status_in_words(evaluation, row))),
        ];
        cells.into_iter().flatten().collect()
    };
    let against =
        evaluation.claim.name.as_ref().map_or(String::new(), |name| format!("against {name}"));
    let header = [
        Some("group"),
        Some("images"),
        metric.map(Metric::name),
        metric.map_or(Some("errors"), |_| has_boxes.then_some("missed")),
        Some(evaluation.loss().name()),
        has_boxes.then_some("false"),
        Some(&against),
    ];
    let header = || header.into_iter().flatten();
    let caption = format!(
        "The {}s of each column hold together, so they are wider than one alone. A target is judged by the \
         verdict's one-sided bound.{}",
        evaluation.interval_name(),
        if evaluation.test.is_weighted { " Rates are weighted, and counts are not." } else { "" }
    );
    let all = Block::new("Groups", &caption, Table::figure(header(), rows.iter().map(line)));
    if rows.len() <= MOST_ON_SCREEN {
        return vec![all.on_screen()];
    }
    let least = |row: &Row| row.error.map_or(0.0, |error| error.low);
    let mut worst: Vec<&Row> = rows.iter().collect();
    worst.sort_by(|a, b| least(b).total_cmp(&least(a)));
    let title = format!("The {MOST_ON_SCREEN} worst of {}", count(rows.len(), "group"));
    let table = Table::figure(header(), worst.into_iter().take(MOST_ON_SCREEN).map(line));
    vec![Block::new(title, caption, table).on_screen(), all]
}

/// Shows the required metrics, where those are not the ones that the other tables show.
fn of_required(evaluation: &Evaluation, rows: &[Row]) -> Option<Block> {
    let required = evaluation.claim.requirements.iter().filter(|wanted| wanted.class.is_none());
    let required = Vec::from_iter(required.take(MOST_METRICS));
    let is_claim = evaluation.claim.requirements.iter().all(|wanted| !wanted.is_in_name);
    (evaluation.claim.name.is_some()
        && is_claim
        && !required.is_empty()
        && rows.len() <= MOST_ON_SCREEN)
        .then_some(())?;
    let line = |row: &Row| {
        let cells = required.iter().map(|wanted| {
            Cell::number_or_dash(
                row.metrics
                    .get(wanted.recipe.key())
                    .map(|&estimate| wanted.definition().in_words(estimate)),
            )
        });
        let status = match row.status {
            GroupStatus::Holds => "holds",
            GroupStatus::Fails => "fails",
            _ => "unclear",
        };
        [Cell::text(&row.group), Cell::Number(grouped(row.n))]
            .into_iter()
            .chain(cells)
            .chain([Cell::text(status)])
            .collect()
    };
    let names = required.iter().map(|wanted| wanted.metric.name());
    let header = ["group", "images"].into_iter().chain(names).chain(["the claim"]);
    let caption = format!(
        "The {}s of each column hold together. The claim is judged by one-sided bounds.",
        evaluation.interval_name()
    );
    Some(
        Block::new(
            "The required metrics by group",
            caption,
            Table::figure(header, rows.iter().map(line)),
        )
        .on_screen(),
    )
}

fn of_kinds(evaluation: &Evaluation, rows: &[Row], kinds: &[&str], positive: &str) -> Block {
    let line = |row: &Row| {
        [Cell::text(&row.group)].into_iter().chain(row.rates.both().map(rate_or_dash)).collect()
    };
    let cut = evaluation
        .task
        .classification()
        .and_then(|task| task.predictions.cut)
        .map_or(String::new(), |cut| format!(", at one threshold of {}", figure(cut.threshold)));
    let caption = format!("The positive class is {positive} (--positive){cut}.");
    let header = ["group"].into_iter().chain(kinds.iter().copied());
    Block::new("The two kinds of error", caption, Table::figure(header, rows.iter().map(line)))
        .on_screen_if(rows.len() <= MOST_ON_SCREEN)
}
