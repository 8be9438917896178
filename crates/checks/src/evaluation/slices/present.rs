//! The slices that were tried, and pictures of those that were confirmed.

use corpus::{Corpus, SkipReason};
use evaluation::Evaluation;
use evaluation::metric::Metric;
use report::{Block, Cell, Coverage, Finding, Table};
use words::{count, grouped, list};

use super::{Measurement, Tried, objects};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::handover::UnnamedSlice;

pub(super) fn present(evaluation: &Evaluation, found: Measurement) -> Outcome {
    let Measurement { values, tried, is_untested, unsearched } = found;
    let corpus = evaluation.corpus.as_ref().filter(|_| unsearched.is_none());
    let (mut findings, mut pictures) = (Vec::new(), Vec::new());
    for (row, task) in values
        .objects
        .iter()
        .filter(|row| row.confirmed)
        .zip(evaluation.task.detection().into_iter().cycle())
    {
        findings.push(row.finding(evaluation, task));
        pictures.push(row.pictures(evaluation));
    }
    for slice in &tried {
        let (Some(members), Some(corpus)) = (&slice.confirmed_members, corpus) else { continue };
        let tiles = members
            .iter()
            .take(ROW_LENGTH)
            .map(|&row| corpus.tile(row, evaluation.task.caption(row)));
        pictures.push((slice.name.clone(), tiles.collect()));
        findings.push(Finding {
            paths: corpus.paths(members.iter().copied()),
            ..finding(evaluation, slice)
        });
    }
    let candidates = count(values.candidates + values.objects.len(), "candidate");
    let images = corpus.map_or(evaluation.size(), |_| values.searched + values.held_out);
    let summary = match findings.len() {
        0 => format!(
            "No weak slice was confirmed, of {candidates} sought in {}.",
            count(images, "image")
        ),
        found => format!("Confirmed {} of {candidates}.", count(found, "weak slice")),
    };
    let blocks = [
        (!values.objects.is_empty()).then(|| objects::block(&values.objects)),
        corpus.filter(|_| !tried.is_empty()).map(|corpus| block(evaluation, corpus, &tried)),
        gallery("Where it fails", "Errors in each confirmed slice.", pictures),
    ];
    let untested = is_untested
        .then(|| "The weakest have too few images in the other half to be tested.".into());
    let unsearched = unsearched.map(|reason| match reason {
        SkipReason::Needs(needs) => {
            format!("Only kinds of object were tried; the search in whole images {needs}")
        }
        other => format!("Only kinds of object were tried. {}", other.reason()),
    });
    let is_unnamed =
        tried.iter().any(|slice| slice.lacks_name && slice.confirmed_members.is_some());
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .handing_over(is_unnamed.then_some(UnnamedSlice))
        .covering(
            corpus.map_or(Coverage::whole(images), |corpus| evaluation.sample_coverage(corpus)),
        )
        .lacking(untested.or(unsearched))
        .with(findings)
}

fn error_name(evaluation: &Evaluation) -> &'static str {
    evaluation.task.terms().all_errors.unwrap_or(evaluation.loss().name())
}

fn finding(evaluation: &Evaluation, slice: &Tried) -> Finding {
    let summary = format!(
        "The model is weak on {}: its {} is {} against {} elsewhere, on {} that the search did \
         not see.",
        slice.name,
        error_name(evaluation),
        evaluation.in_words(slice.error),
        evaluation.spell(slice.others_error.value),
        count(slice.n, "image")
    );
    let required =
        evaluation.claim.on_scores().filter(|wanted| wanted.class.is_none() && !wanted.is_in_name);
    let required = Vec::from_iter(required.filter_map(|wanted| {
        let estimate = *slice.metrics.get(wanted.recipe.key())?;
        Some(format!("the {} is {}", wanted.metric.name(), wanted.definition().in_words(estimate)))
    }));
    let summary = if required.is_empty() {
        summary
    } else {
        format!("{summary} There {}.", list(required, 3))
    };
    let action =
        "Look at them with --html, give them a column for --by, and train on more like them.";
    Finding::warning(&slice.id, summary, action)
}

fn block(evaluation: &Evaluation, corpus: &Corpus, tried: &[Tried]) -> Block {
    let line = |slice: &Tried| {
        vec![
            Cell::text(&slice.name),
            Cell::Number(grouped(slice.n)),
            evaluation.cell(slice.error),
            Cell::Number(evaluation.spell(slice.others_error.value)),
            Cell::text(if slice.confirmed_members.is_some() {
                "confirmed"
            } else {
                "not confirmed"
            }),
        ]
    };
    let caption = format!(
        "The weakest in one half of the test set, measured on the other. Similarity is by {} \
         features.",
        corpus.settings.features.name
    );
    let header = ["slice", "images", error_name(evaluation), "elsewhere", ""];
    Block::new("Slices", caption, Table::figure(header, tried.iter().map(line)))
}
