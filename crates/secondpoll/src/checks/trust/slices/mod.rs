//! Weak kinds of image that nobody named, sought in one half of the test set and confirmed on the other.

mod candidates;

use learn::assign_parts;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::Mean;
use stats::{Estimate, fisher_greater};
use words::{count, grouped};

use crate::checks::outcome::{ROW_LENGTH, gallery, warning};
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::judge::{Judge, Sensitivity};
use crate::settings::Mode;
use crate::study::Pool;
use crate::trial::Trial;
use candidates::Slice;

pub(super) const CHECK: Check<Trial> = Check {
    name: "slices",
    question: "Is there a kind of image that it fails on?",
    manual: include_str!("../../../../../../docs/checks/slices.md"),
    modes: &[Mode::Trust],
    sensitivity: Some(Sensitivity { smallest: 0.05, largest_missed: 1.0 }),
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

const FEWEST_GROUPS: usize = 60;
const FEWEST_IN_HALF: f64 = 8.0;
const MOST_TRIED: usize = 5;
/// A slice that has this share of its images in a weaker one is that one again.
const SAME_SLICE: f64 = 0.6;
const SMALLEST_GAP: f64 = 0.05;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Slices")]
struct Values {
    /// The weakest of the half that was searched, measured on the other half.
    rows: Vec<Row>,
    candidates: usize,
    searched: usize,
    held_out: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SliceRow")]
struct Row {
    slice: String,
    /// Its held-out images.
    n: usize,
    error: Estimate,
    others_error: Estimate,
    confirmed: bool,
}

fn run(trial: &Trial, judge: Judge) -> Result<Outcome, Unmet> {
    let study =
        trial.pictures.as_ref().filter(|study| study.features.has(&study.settings.features.parts));
    let study =
        study.ok_or_else(|| Unmet::needs("the images; say where they are with --images DIR"))?;
    let images = &study.pools.get(Pool::Sample)[0];
    let clusters: Vec<usize> =
        images.iter().map(|&row| trial.test.design.clusters()[row] as usize).collect();
    let groups = clusters.iter().collect::<std::collections::HashSet<_>>().len();
    if groups < FEWEST_GROUPS {
        let have = count(groups, "independent image");
        return Err(Unmet::TooLittleEvidence(format!(
            "Too few images to search for weak slices: {have}, and {FEWEST_GROUPS} are needed."
        )));
    }
    let halves =
        assign_parts(&vec![0; images.len()], &clusters, &[0.5; 2], &mut study.random("halves"));
    let sides = |slice: &Slice, half: usize| {
        let mean = |inside: bool| {
            trial.mean(
                (0..images.len())
                    .filter(|&i| halves[i] == half && slice.has[i] == inside)
                    .map(|i| images[i]),
            )
        };
        mean(true).zip(mean(false)).filter(|(own, _)| own.rows >= FEWEST_IN_HALF)
    };
    let all = candidates::all(trial, study, images, &halves);
    let promise = |slice| {
        sides(slice, 0).map(|(own, rest): (Mean, Mean)| {
            (slice, (own.value - rest.value) / (1.0 / own.kish() + 1.0 / rest.kish()).sqrt())
        })
    };
    let mut ranked: Vec<(&Slice, f64)> =
        all.iter().filter_map(promise).filter(|(_, promise)| *promise > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut tried: Vec<&Slice> = Vec::new();
    for (slice, _) in ranked {
        if tried.len() < MOST_TRIED
            && tried.iter().all(|earlier| slice.share_within(earlier) < SAME_SLICE)
        {
            tried.push(slice);
        }
    }

    let judge = judge.among(tried.len());
    let counts = |mean: Mean| [(mean.value * mean.rows).round() as usize, mean.rows as usize];
    let (mut rows, mut lines, mut findings, mut pictures) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (slice, (own, rest)) in
        tried.into_iter().filter_map(|slice| Some((slice, sides(slice, 1)?)))
    {
        let confirmed = own.value - rest.value >= SMALLEST_GAP
            && match own.is_simple && rest.is_simple {
                true => judge.rejects(fisher_greater(counts(own), counts(rest))),
                false => own.bounds(judge.budget()).minus(rest.bounds(judge.budget())).low > 0.0,
            };
        let ([error, others], n) =
            ([own, rest].map(|mean| mean.interval(trial.confidence)), own.rows as usize);
        let status = if confirmed { "confirmed" } else { "not confirmed" };
        lines.push(vec![
            Cell::text(&slice.name),
            Cell::Number(grouped(n)),
            trial.cell(error),
            Cell::Number(trial.spell(others.value)),
            Cell::text(status),
        ]);
        rows.push(Row {
            slice: slice.name.clone(),
            n,
            error: trial.unscaled(error),
            others_error: trial.unscaled(others),
            confirmed,
        });
        if confirmed {
            let mut members: Vec<usize> =
                (0..images.len()).filter(|&i| slice.has[i]).map(|i| images[i]).collect();
            members
                .sort_by(|&a, &b| trial.answers.outcomes[b].total_cmp(&trial.answers.outcomes[a]));
            pictures.push((
                slice.name.clone(),
                members
                    .iter()
                    .take(ROW_LENGTH)
                    .map(|&row| study.tile(row, answer(trial, row)))
                    .collect(),
            ));
            let summary = format!(
                "The model is weak on {}: its {} is {} against {} elsewhere, on {} that the search did not see.",
                slice.name,
                trial.measure(),
                trial.in_words(error),
                trial.spell(others.value),
                count(n, "image")
            );
            let action = "Look at them with --html, give them a column for --by, and train on more like them.";
            findings.push(Finding {
                paths: study.paths(members),
                ..warning(&slice.id, summary, action)
            });
        }
    }
    let held_out = halves.iter().sum::<usize>();
    let summary = match findings.len() {
        0 => format!(
            "No weak slice was confirmed, of {} sought in {}.",
            count(all.len(), "candidate"),
            count(images.len(), "image")
        ),
        found => format!(
            "Confirmed {} of {}.",
            count(found, "weak slice"),
            count(all.len(), "candidate")
        ),
    };
    let caption = format!(
        "The weakest in one half of the test set, measured on the other. Likeness goes by {} features.",
        study.settings.features.name
    );
    let table = (!lines.is_empty()).then(|| {
        Block::new(
            "Slices",
            caption,
            Table::figure(["slice", "images", trial.measure(), "elsewhere", ""], lines),
        )
    });
    let blocks = table
        .into_iter()
        .chain(gallery("Where it fails", "Errors in each confirmed slice.", pictures))
        .collect();
    let values =
        Values { rows, candidates: all.len(), searched: images.len() - held_out, held_out };
    Ok(Outcome::new(summary, values, blocks).with(findings))
}

/// "mug, taken for bike"
fn answer(trial: &Trial, row: usize) -> String {
    let name = |classes: &[u32]| trial.classes.names.get(*classes.get(row)? as usize);
    match (name(&trial.answers.labels), name(&trial.answers.replies.classes)) {
        (Some(label), Some(reply)) if label != reply => format!("{label}, taken for {reply}"),
        (label, _) => label.cloned().unwrap_or_default(),
    }
}
