//! The error of each group that the user names, and of each intersection.

mod rates;

use rayon::prelude::*;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::Mean;
use stats::{Estimate, fisher, holm, trials_needed};
use words::{count, figure, grouped, list};

use super::score::errors;
use super::spelt;
use crate::checks::outcome::warning;
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::judge::{Judge, Sensitivity};
use crate::settings::Mode;
use crate::target::Standing;
use crate::trial::Group;
use crate::trial::Trial;
use rates::{Kind, Rates};

pub(super) const CHECK: Check<Trial> = Check {
    name: "groups",
    question: "Does the model serve every group?",
    manual: include_str!("../../../../../../docs/checks/groups.md"),
    modes: &[Mode::Trust],
    sensitivity: Some(Sensitivity { smallest: 0.0, largest_missed: 1.0 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

/// Without a target, a group is too small if no result could show its error to lie below this.
const USUAL_LIMIT: f64 = 0.1;
/// A group is worth a finding from this many times the others' error, or this much more.
const SMALLEST_GAP: (f64, f64) = (1.25, 0.05);
const MOST_FINDINGS: usize = 8;
const MOST_ON_SCREEN: usize = 30;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Groups")]
struct Values {
    rows: Vec<Row>,
    /// The class that false positives and negatives refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    positive: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "GroupRow")]
struct Row {
    group: String,
    /// The columns that it is a value of.
    by: String,
    n: usize,
    effective_n: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<usize>,
    /// The intervals of one `by` all hold together (Bonferroni).
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Estimate>,
    /// Without that correction.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_alone: Option<Estimate>,
    #[serde(flatten)]
    rates: Rates,
    /// Fisher's exact test against all other images, for independent images of equal weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    p_value: Option<f64>,
    /// With Holm's correction within its `by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    p_holm: Option<f64>,
    /// `too few`, `measured`, or against a target `holds`, `fails` or `unclear`.
    status: &'static str,
    /// The further images that it needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
    #[serde(skip)]
    mean: Option<Mean>,
}

fn measure(trial: &Trial, group: &Group, kinds: &[Kind], all_errors: Option<usize>) -> Row {
    let (mean, tail, target) =
        (trial.mean(group.rows()), trial.confidence.one_sided(), trial.error_target());
    let limit = target.map_or(USUAL_LIMIT, |target| target.limit.min(0.999));
    let effective_n = mean.map_or(0.0, |mean| mean.effective_size(trial.confidence.tail()));
    let standing = target.zip(mean).map(|(target, mean)| {
        target.standing(|tail| target.bounds(mean, tail), tail, trial.groups.len())
    });
    let fewest = trials_needed(limit, 0.0, tail);
    let (status, needed) = match (standing, mean) {
        (Some(Standing::Holds), _) => ("holds", None),
        (Some(Standing::Fails), _) => ("fails", None),
        (_, None) => ("too few", Some(fewest)),
        (None, _) if effective_n >= fewest => ("measured", None),
        (None, _) => {
            ("too few", Some((group.len() as f64 * (fewest / effective_n - 1.0) - 1e-9).ceil()))
        }
        (_, Some(mean)) => (
            if effective_n < fewest { "too few" } else { "unclear" },
            mean.more_needed(limit, tail, mean.value < limit),
        ),
    };
    let (own, rest) = (errors(trial, group.rows()), trial.len() - group.len());
    let p_value = own
        .zip(all_errors)
        .filter(|_| rest > 0)
        .map(|(own, all)| fisher([own, group.len()], [all - own, rest]));
    let corrected = trial.confidence.tail() / group.peers as f64;
    Row {
        group: group.name.clone(),
        by: group.family.clone(),
        n: group.len(),
        effective_n,
        errors: own,
        error: mean.map(|mean| trial.unscaled(mean.bounds(corrected))),
        error_alone: mean.map(|mean| trial.unscaled(mean.interval(trial.confidence))),
        rates: Rates::of(trial, group, kinds, corrected),
        p_value,
        p_holm: None,
        status,
        needed,
        mean,
    }
}

/// The group's outcome and that of all others, among the rows that count, if it is clearly higher.
fn excess(trial: &Trial, group: &Group, kind: &Kind, judge: Judge) -> Option<[Estimate; 2]> {
    let own = kind.mean(trial, group.rows())?;
    (own.interval(trial.confidence).low > kind.overall).then_some(())?;
    let rest = kind.mean(trial, (0..trial.len()).filter(|&row| !group.has(row)))?;
    let counts = |mean: Mean| [(mean.value * mean.rows).round() as usize, mean.rows as usize];
    let is_clear = match own.is_simple && rest.is_simple {
        true => judge.rejects(stats::fisher_greater(counts(own), counts(rest))),
        false => own.bounds(judge.budget()).minus(rest.bounds(judge.budget())).low > 0.0,
    };
    let is_large =
        own.value >= SMALLEST_GAP.0 * rest.value || own.value - rest.value >= SMALLEST_GAP.1;
    (is_clear && is_large).then(|| [own, rest].map(|mean| mean.interval(trial.confidence)))
}

fn run(trial: &Trial, judge: Judge) -> Result<Outcome, Unmet> {
    if trial.groups.is_empty() {
        return Err(Unmet::needs("the columns that make groups: --by COLUMN"));
    }
    let (positive, kinds) = Kind::all(trial);
    let all_errors = errors(trial, 0..trial.len())
        .filter(|_| trial.overall().is_simple && trial.boxes.is_none());
    let mut rows: Vec<Row> =
        trial.groups.par_iter().map(|group| measure(trial, group, &kinds, all_errors)).collect();
    for family in rows.chunk_by_mut(|a, b| a.by == b.by) {
        let corrected = holm(&family.iter().filter_map(|row| row.p_value).collect::<Vec<_>>());
        family.iter_mut().zip(corrected).for_each(|(row, p)| row.p_holm = Some(p));
    }

    let judge = judge.among(trial.groups.len() * kinds.len());
    let first_excess = |group| {
        kinds.iter().find_map(|kind| Some((group, kind, excess(trial, group, kind, judge)?)))
    };
    let mut weak: Vec<_> = trial.groups.par_iter().filter_map(first_excess).collect();
    weak.sort_by(|a, b| (b.2[0].low - b.2[1].value).total_cmp(&(a.2[0].low - a.2[1].value)));
    let findings = weak.iter().take(MOST_FINDINGS).map(|(group, kind, [own, rest])| {
        let summary = format!(
            "The {} is higher for {}: {} against {} for the rest, on {}.",
            kind.name,
            group.name,
            trial.in_words(*own),
            trial.spell(rest.value),
            count(group.len(), "image")
        );
        warning(
            format!("{}/{}", group.family, group.name),
            summary,
            "Report this group's score beside the average, and train on more images like it.",
        )
    });
    let small: Vec<&String> =
        rows.iter().filter(|row| row.status == "too few").map(|row| &row.group).collect();
    let mut summary = match weak.len() {
        0 => format!("None of {} clearly fares worse than the rest.", count(rows.len(), "group")),
        _ => format!(
            "Worse than the rest, of {}: {}.",
            count(rows.len(), "group"),
            list(weak.iter().map(|own| &own.0.name), 12)
        ),
    };
    summary.extend(
        (!small.is_empty()).then(|| format!(" Too few images to tell: {}.", list(&small, 6))),
    );
    let (is_unclear, blocks) =
        (!small.is_empty(), blocks(trial, &rows, &kinds[1..], positive.as_deref()));
    Ok(Outcome::new(summary, Values { rows, positive }, blocks)
        .inconclusive_if(is_unclear)
        .with(findings))
}

fn blocks(trial: &Trial, rows: &[Row], kinds: &[Kind], positive: Option<&str>) -> Vec<Block> {
    let line = |row: &Row| {
        let (scale, more) =
            (trial.ceiling.unwrap_or(1.0), row.needed.map(figure).unwrap_or("far".into()));
        let is_clean = row
            .mean
            .zip(trial.error_target())
            .is_some_and(|(mean, target)| mean.value == 0.0 || mean.value >= target.limit);
        let status = match row.status {
            "measured" => String::new(),
            "holds" => "holds on this test set".into(),
            "fails" => "fails".into(),
            open => {
                let clusters = row
                    .mean
                    .filter(|mean| mean.clusters < mean.rows)
                    .map(|mean| format!("{}, ", count(mean.clusters as usize, "cluster")));
                let proviso = if is_clean { " without an error" } else { "" };
                let is_above = row
                    .mean
                    .zip(trial.error_target())
                    .is_some_and(|(mean, target)| mean.value > target.limit);
                let lead = if is_above { "above it so far, " } else { "" };
                format!(
                    "{open}: {}{lead}needs {more} more images{proviso}",
                    clusters.unwrap_or_default()
                )
            }
        };
        let error =
            row.error.map_or(Cell::number("-"), |error| trial.cell(error.map(|end| end / scale)));
        vec![
            Cell::text(&row.group),
            Cell::Number(grouped(row.n)),
            Cell::Number(row.errors.map_or("-".into(), grouped)),
            error,
            Cell::Text(status),
        ]
    };
    let against =
        trial.error_target().map_or(String::new(), |target| format!("against {}", target.name));
    let header = [
        "group",
        "images",
        if trial.boxes.is_some() { "missed" } else { "errors" },
        trial.measure(),
        &against,
    ];
    let caption = format!(
        "The {}s of each column hold together, so they are wider than one alone.",
        trial.interval_name()
    );
    let is_short = rows.len() <= MOST_ON_SCREEN;
    let mut blocks = vec![Block {
        on_screen: is_short,
        ..Block::new("Groups", &caption, Table::figure(header, rows.iter().map(line)))
    }];
    if !is_short {
        let mut worst: Vec<&Row> = rows.iter().collect();
        worst.sort_by(|a, b| {
            b.error.map_or(0.0, |own| own.low).total_cmp(&a.error.map_or(0.0, |own| own.low))
        });
        let title = format!("The {MOST_ON_SCREEN} worst of {}", count(rows.len(), "group"));
        blocks.insert(
            0,
            Block::new(
                title,
                caption,
                Table::figure(header, worst.into_iter().take(MOST_ON_SCREEN).map(line)),
            )
            .on_screen(),
        );
    }
    blocks.extend(positive.map(|positive| {
        let line = |row: &Row| {
            [Cell::text(&row.group)].into_iter().chain(row.rates.both().map(spelt)).collect()
        };
        let cut = trial.answers.replies.cut.map_or(String::new(), |cut| {
            format!(", at one threshold of {}", figure(cut.threshold))
        });
        let table = Table::figure(
            ["group"].into_iter().chain(kinds.iter().map(|kind| kind.name)),
            rows.iter().map(line),
        );
        Block {
            on_screen: is_short,
            ..Block::new(
                "The two kinds of error",
                format!("The positive class is {positive} (--positive){cut}."),
                table,
            )
        }
    }));
    blocks
}
