//! What `fix balance` reports.

use checks::Outcome;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use words::{count, figure, grouped, list, percent};

use crate::config::BalanceConfig;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FixBalance")]
pub(super) struct Values {
    /// With `--private` the groups have numbers for names.
    pub(super) rows: Vec<Row>,
    pub(super) removed: usize,
    /// Kish's number of equal images that the balanced ones are worth.
    pub(super) effective_n: f64,
    /// Images without a value, which are kept as they are.
    pub(super) unknown: usize,
    /// With `--per-class`, the classes that lack a group.
    pub(super) incomplete: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BalanceRow")]
pub(super) struct Row {
    pub(super) group: String,
    pub(super) target: f64,
    pub(super) before: usize,
    /// Its images, or the sum of their weights.
    pub(super) after: f64,
}

/// `gaps` has the largest distance from a target, before and after.
pub(super) fn outcome(options: &BalanceConfig, values: Values, gaps: [f64; 2]) -> Outcome {
    let Values { rows, removed, effective_n, unknown, incomplete } = &values;
    let (before, after): (usize, f64) =
        (rows.iter().map(|row| row.before).sum(), rows.iter().map(|row| row.after).sum());
    let shares = |row: &Row| [row.before as f64 / before as f64, row.after / after];
    let [was, is] = gaps.map(|gap| 100.0 * gap);
    let within = if options.per_class { " within a class" } else { "" };
    let loss = match options.weights {
        true => format!(
            "With their weights, {} count as {}",
            count(before, "image"),
            figure(effective_n.round())
        ),
        false => format!(
            "That cost {} of {} ({})",
            grouped(*removed),
            count(before, "image"),
            percent(*removed as f64 / before as f64)
        ),
    };
    let mut summary = format!(
        "Balanced: the largest gap from the target{within} went from {was:.1} to {is:.1} points. {loss}."
    );
    summary.extend((*unknown > 0).then(|| {
        format!(" Kept {} without a single value, unbalanced.", count(*unknown, "image"))
    }));
    summary += " Balancing does not change how a group was photographed.";
    summary.extend(
        options
            .private
            .then_some(" Release one draw only: a second --seed would expose the hidden tenth."),
    );
    let findings = [
        (!incomplete.is_empty()).then(|| {
            Finding::warning(
                "incomplete",
                format!("Some classes lack a group, and miss the target: {}.", list(incomplete, 8)),
                "Collect the missing groups for them.",
            )
        }),
        (*effective_n < 0.5 * before as f64).then(|| {
            Finding::warning(
                "costly",
                "Balancing gives up over half of the images' worth.".into(),
                "Collect more of the rare groups, or state a nearer target with --to.",
            )
        }),
    ];
    let line = |row: &Row| {
        let ([was, is], kept) = (shares(row).map(percent), figure(row.after.round()));
        [Cell::text(&row.group)]
            .into_iter()
            .chain([grouped(row.before), was, kept, is, percent(row.target)].map(Cell::Number))
            .collect()
    };
    let block = Block::new(
        "Before and after",
        "",
        Table::figure(["", "before", "", "after", "", "target"], rows.iter().map(line)),
    )
    .on_screen();
    Outcome::new(summary, values, vec![block]).with(findings.into_iter().flatten())
}
