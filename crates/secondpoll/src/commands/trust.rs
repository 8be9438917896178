//! `trust`: can I believe this score?

use std::path::PathBuf;

use corpus::loading::{Loader, Source};
use corpus::output;
use corpus::{Error, Mode, Result, RunContext};
use evaluation::claim::ConditionStatus;
use evaluation::config::TrustConfig;
use evaluation::input::Sample;
use evaluation::verdict::Blocker;
use evaluation::{Assessment, Evaluation};
use report::{DatasetSummary, Report, SkippedFile};
use serde_json::Value;
use words::quoted;

use crate::catalogue;
use crate::cli::Trust;
use crate::reporting::{self, tiles};

/// Enough to measure an error of 5% to about two points.
const USUAL_COUNT: f64 = 400.0;

pub(super) fn run(flags: &Trust, context: &RunContext) -> Result<Report> {
    let (options, common) = (&flags.config(), &flags.common);
    let mut selection =
        catalogue::select_gated(Mode::Trust, common)?.beside(context.other_commands);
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
    )?;
    let (evaluation, scan) = evaluation::loading::read(options, &selection.inputs(), &loader)?;
    let mut evaluation = Assessment::new(evaluation);
    evaluation.examination = flags.examination.clone();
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
        next: Some(next(options, &evaluation)),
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
        masks: trials("pixels", evaluation.size()),
        classes: classes.filter(|&(_, size)| size > 0).collect(),
        skipped,
        ..summary(&evaluation.test, terms.row)
    }
}

fn settings(options: &TrustConfig, evaluation: &Evaluation) -> Vec<(&'static str, Value)> {
    let TrustConfig { sampling, deployment, goal, bias, .. } = options;
    vec![
        ("by", options.by.clone().into()),
        ("cluster", options.input.cluster.typed().into()),
        ("weight", sampling.weight.clone().into()),
        ("strata", sampling.strata.clone().into()),
        ("random_sample", evaluation.test.is_random.into()),
        ("loss", options.columns.loss.clone().into()),
        ("adjust", deployment.adjust.clone().into()),
        ("opinions", deployment.opinions.clone().into()),
        ("require", goal.require.iter().map(ToString::to_string).collect()),
        ("max_error", goal.max_error.into()),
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

fn next(options: &TrustConfig, evaluation: &Assessment) -> String {
    let verdict = evaluation.verdict();
    let whole = verdict.map(|verdict| &verdict.conditions[0]).filter(|condition| {
        condition.is_forecast() && condition.standing != ConditionStatus::Fails
    });
    let count = whole.and_then(|condition| condition.needed).unwrap_or(0.0).max(USUAL_COUNT);
    match (&evaluation.deployment.field, verdict) {
        (None, Some(verdict))
            if verdict.standing == ConditionStatus::Open
                && evaluation.test.rounds.is_some_and(|rounds| rounds.done < rounds.planned) =>
        {
            "label the next round, and run this again".into()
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
        (None, Some(verdict))
            if evaluation.claim.most_loss().is_some()
                && verdict.blockers.iter().all(|blocker| {
                    matches!(blocker, Blocker::Unmet(_) | Blocker::BelowMinGamma(_))
                })
                && (verdict.standing == ConditionStatus::Open
                    || verdict.standing == ConditionStatus::Holds
                        && !evaluation.test.is_random) =>
        {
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
        (None, None) => {
            let topic = evaluation.task.set_metric().map_or("field", |_| "score");
            format!(
                "secondpoll explain {topic}   # or add {} for a verdict",
                evaluation.task.terms().target_flag
            )
        }
    }
}
