//! `trust`: can I believe this score?

use std::path::PathBuf;

use checks::handover::UnnamedSlice;
use corpus::loading::{Loader, Source};
use corpus::output;
use corpus::{Error, Mode, Result, RunContext};
use evaluation::claim::ConditionStatus;
use evaluation::config::TrustConfig;
use evaluation::input::Sample;
use evaluation::verdict::{Blocker, Category, Verdict};
use evaluation::{Assessment, Evaluation};
use report::{CheckReport, DatasetSummary, Report, SkippedFile};
use serde_json::Value;
use words::quoted;

use super::plan::lines::{Line, can_be_pilot};
use crate::catalogue;
use crate::cli::Trust;
use crate::reporting::{self, tiles};

/// Enough to measure an error of 5% to about two points.
const USUAL_COUNT: f64 = 400.0;

pub(super) fn run(flags: &Trust, context: &RunContext) -> Result<Report> {
    let (options, common) = (&flags.config(), &flags.common);
    let mut selection = catalogue::select_gated(Mode::Trust, common, options.describing.is_on())?
        .beside(context.other_commands);
    if options.has_target() {
        selection.insist_on(Report::VERDICT);
    }
    let source = |path: &PathBuf| Source { name: String::new(), path: path.clone() };
    let sources: Vec<Source> =
        [&options.predictions].into_iter().chain(&options.deployment.field).map(source).collect();
    let loader = Loader::new(
        &sources,
        options.input.clone(),
        options.features.clone(),
        options.run.clone(),
        context,
    )?
    .describing(&options.describing, &[&options.by[..], &options.deployment.adjust].concat())?;
    let (evaluation, scan) = evaluation::loading::read(options, &selection.inputs(), &loader)?;
    let mut evaluation = Assessment::new(evaluation);
    evaluation.examination = flags.examination.clone();
    let pictured = evaluation.corpus.as_ref().filter(|corpus| corpus.has_pixels);
    if let (Some(describer), Some(corpus), Some(alpha)) =
        (&loader.describer, pictured, selection.budget_for_names(common.confidence))
    {
        let contrasts = evaluation.unleaked().contrasts(corpus);
        evaluation.naming = Some(describer.name(corpus, contrasts, &[], alpha)?.into());
    }
    if let Some(path) = &flags.objects {
        let sheet = evaluation::objects_sheet(&evaluation);
        context.guard.save(
            path,
            &sheet
                .ok_or_else(|| Error::new("--objects is for a detector's results; leave it out"))?,
        )?;
        output::tell(&format!("Wrote {}", path.display()));
    }
    let mut checks = selection.run(&evaluation, evaluation.confidence, &context.cancel)?;
    if let Some(corpus) =
        evaluation.corpus.as_ref().filter(|corpus| context.wants_page && corpus.has_pixels)
    {
        loader.add_previews(corpus, tiles(&mut checks))?;
    }
    let field = evaluation.deployment.field.iter().map(|field| {
        summary(
            &field.sample,
            match (&field.detections, field.predictions.classes.is_empty()) {
                (Some(_), _) => "field image",
                (None, true) => "field row",
                (None, false) => "field prediction",
            },
        )
    });
    Ok(Report {
        settings: reporting::settings(common, settings(options, &evaluation)),
        datasets: [test_summary(&evaluation)].into_iter().chain(field).collect(),
        notes: evaluation.corpus.iter().flat_map(|corpus| corpus.notes.clone()).collect(),
        scan,
        image_paths: match context.withholds_paths {
            true => crate::privacy::paths_tested(&evaluation),
            false => Vec::new(),
        },
        ruling: checks::ruling(&evaluation),
        next: Some(offer_names(next(options, &evaluation), options, &checks)),
        ..Report::new(Mode::Trust.name(), checks)
    })
}

fn summary(sample: &Sample, unit: &'static str) -> DatasetSummary {
    DatasetSummary {
        name: sample.table.path.file_stem().unwrap_or_default().to_string_lossy().into(),
        format: "table".into(),
        images: sample.table.len(),
        unit: Some(unit),
        attributes: sample.table.columns.clone(),
        notes: sample.notes.clone(),
        ..DatasetSummary::default()
    }
}

pub(super) fn test_summary(evaluation: &Evaluation) -> DatasetSummary {
    let skipped = evaluation
        .counts
        .skipped
        .iter()
        .cloned()
        .map(|row| SkippedFile { path: row.path, reason: row.reason })
        .collect();
    let (task, terms) = (&evaluation.task, evaluation.task.terms());
    let classes = task.class_names().iter().cloned().zip(task.class_sizes());
    let trials = |unit: &str, amount: usize| if terms.trials == unit { amount } else { 0 };
    DatasetSummary {
        inventory: evaluation.inventory.as_ref().map(data::Inventory::counts).unwrap_or_default(),
        left_out: evaluation.left_out(),
        readings: evaluation.readings.clone(),
        format: terms.format.into(),
        boxes: trials("objects", task.class_sizes().iter().sum()),
        masks: trials(
            "pixels",
            evaluation.cases.as_ref().map_or(evaluation.size(), |cases| cases.images()),
        ),
        classes: classes.filter(|&(_, size)| size > 0).collect(),
        skipped,
        ..summary(&evaluation.test, evaluation.cases.as_ref().map_or(terms.row, |_| "test case"))
    }
}

fn settings(options: &TrustConfig, evaluation: &Evaluation) -> Vec<(&'static str, Value)> {
    let TrustConfig { sampling, deployment, goal, bias, .. } = options;
    vec![
        ("by", options.by.clone().into()),
        ("per", options.per.clone().into()),
        ("cluster", options.input.cluster.typed().into()),
        ("weight", sampling.weight.clone().into()),
        ("strata", sampling.strata.clone().into()),
        ("random_sample", evaluation.test.is_random.into()),
        ("loss", options.columns.loss.clone().into()),
        ("adjust", deployment.adjust.clone().into()),
        ("opinions", deployment.opinions.clone().into()),
        ("require", goal.require.iter().map(ToString::to_string).collect()),
        ("max_error", goal.max_error.into()),
        ("max_drop", goal.max_drop.into()),
        ("min_map", options.min_map.into()),
        ("min_miou", options.min_miou.into()),
        ("min_recall", options.min_recall.into()),
        ("min_precision", options.min_precision.into()),
        ("target", goal.target.map(|standard| standard.name).into()),
        ("hours", options.hours.into()),
        ("demand_rate", goal.demand_rate.into()),
        ("min_gamma", options.min_gamma.into()),
        ("population", bias.population.into()),
        (
            "features",
            evaluation.corpus.as_ref().map(|corpus| corpus.settings.features.name.clone()).into(),
        ),
    ]
}

/// Puts `--describe` in the place of a mere page of the manual, if a weak slice has no name.
fn offer_names(next: String, options: &TrustConfig, checks: &[CheckReport]) -> String {
    let is_unnamed = checks.iter().any(|check| check.handed::<UnnamedSlice>().is_some());
    match is_unnamed && !options.describing.is_on() && next.starts_with("secondpoll explain") {
        true => "secondpoll explain slices   # or add --describe to name them in words".into(),
        false => next,
    }
}

fn next(options: &TrustConfig, evaluation: &Assessment) -> String {
    let verdict = evaluation.verdict();
    let whole = verdict.map(|verdict| &verdict.conditions[0]).filter(|condition| {
        condition.is_forecast() && condition.standing != ConditionStatus::Fails
    });
    let count = whole.and_then(|condition| condition.needed).unwrap_or(0.0).max(USUAL_COUNT);
    let is_unsettled = |verdict: &Verdict| {
        let is_of_size =
            |blocker: &Blocker| matches!(blocker, Blocker::Unmet(_) | Blocker::BelowMinGamma(_));
        verdict.blockers.iter().all(is_of_size)
            && (verdict.standing == ConditionStatus::Open
                || verdict.standing == ConditionStatus::Holds && !evaluation.test.is_random)
    };
    let is_of_error =
        evaluation.claim.requirements.len() == 1 && evaluation.claim.most_loss().is_some();
    // A field's own draw suits the score that is forecast for it.
    let is_forecast = evaluation
        .claim
        .requirements
        .iter()
        .all(|wanted| wanted.can_be_forecast(&*evaluation.task));
    match (&evaluation.deployment.field, verdict) {
        (None, Some(verdict))
            if verdict.standing == ConditionStatus::Open
                && evaluation.test.rounds.is_some_and(|rounds| rounds.done < rounds.planned) =>
        {
            "label the next round, and run this again".into()
        }
        (Some(_), Some(verdict)) if !is_forecast && verdict.category != Category::Failed => {
            plan_for_claim(options, evaluation, verdict)
        }
        (None, Some(verdict))
            if is_unsettled(verdict) && !(is_of_error && options.goal.require.is_empty()) =>
        {
            plan_for_claim(options, evaluation, verdict)
        }
        (Some(field), _) => {
            let (from, count) =
                (quoted(&field.sample.table.path), count.min(field.sample.table.len() as f64));
            let data = options.data.iter().map(|data| format!(" --data {}", quoted(data)));
            let can_guide = field.detections.is_some() || !field.predictions.classes.is_empty();
            let guide = can_guide.then(|| {
                format!(" --test {}{}", quoted(&options.predictions), String::from_iter(data))
            });
            format!(
                "secondpoll plan --from {from}{} --count {count} --out to-label.csv",
                guide.unwrap_or_default()
            )
        }
        (None, Some(verdict)) if is_unsettled(verdict) => {
            let (error, limit) = (evaluation.overall().value, options.goal.max_error);
            let size = limit
                .filter(|&limit| {
                    evaluation.loss().ceiling.is_none() && 0.0 < error && error < 0.99 * limit
                })
                .map_or("--count N".into(), |limit| {
                    format!("--max-error {limit} --expect {}", words::rate(error))
                });
            format!(
                "secondpoll plan --from FIELD {size} --out to-label.csv   # a fresh random sample"
            )
        }
        (None, Some(_)) => "secondpoll explain verdict".into(),
        (None, None) if evaluation.task.only_ranks() => {
            "secondpoll explain score   # or add --threshold SCORE, or --require 'auc>=VALUE'"
                .into()
        }
        (None, None) => {
            let topic = evaluation.task.set_metric().map_or("field", |_| "score");
            format!(
                "secondpoll explain {topic}   # or add {} for a verdict",
                evaluation.task.terms().target_flag
            )
        }
    }
}

/// Returns the `plan` that sizes a fresh sample with this test set as its pilot. Where an estimate
/// misses its limit, no size is likely to pass, so the user chooses one.
fn plan_for_claim(options: &TrustConfig, evaluation: &Assessment, verdict: &Verdict) -> String {
    let mut options = options.clone();
    options.columns.threshold = options.columns.threshold.or(verdict.threshold);
    let mut tested =
        verdict.conditions.iter().filter(|condition| !condition.is_forecast()).peekable();
    let is_likely = tested.peek().is_some()
        && tested.all(|condition| {
            condition.bounds.is_some_and(|bounds| bounds.value < condition.wanted(evaluation).limit)
        });
    if is_likely && can_be_pilot(&options) {
        let line = Line::new("plan").with_pilot(&options).with_claim(&options);
        line.with("prevalence", options.columns.prevalence)
            .with("cluster", options.input.cluster.typed())
            .with_comment("the size of a fresh random sample")
    } else if evaluation.task.set_metric().is_some() {
        "secondpoll explain verdict".into()
    } else {
        let field = options.deployment.field.as_deref().map_or("FIELD".into(), quoted);
        let line = Line::new(&format!("plan --from {field} --count N")).with_claim(&options);
        line.followed_by("--out to-label.csv").with_comment("a fresh random sample")
    }
}
