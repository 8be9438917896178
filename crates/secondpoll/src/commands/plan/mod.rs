//! `plan`: how many images, and which?

mod frames;
mod guide;
pub(super) mod lines;
mod page;
mod population;
mod sample;
mod size;

use checks::planning::Sizing;
use corpus::{Mode, Result, RunContext};
use evaluation::Evaluation;
use evaluation::config::TrustConfig;
use report::Report;
use words::quoted;

use crate::cli::Plan;
use crate::{catalogue, reporting};
use lines::Line;

/// Beyond this, drawing a sample to label is no useful advice.
const MOST_TO_LABEL: f64 = 1e6;

pub(super) fn run(options: &Plan, context: &RunContext) -> Result<Report> {
    let (goal, common) = (options.goal.config(), &options.common);
    let selection = catalogue::select(Mode::Plan, &common.only, &common.skip)?;
    options.out.iter().try_for_each(|out| sample::ensure_free(options, out))?;
    let guide = options.guide.test.as_deref().map(|test| guide::read(options, test, context));
    let guide = guide.transpose()?;
    let test = guide.as_ref().map(|guide| &guide.test);
    let mut sizing = size::sizing(options, test)?;
    let config = guide::config(options);
    let trust = trust_command(options, &config, test, sizing.is_dense);
    let tested = test.map(super::trust::test_summary);
    let files = options.from.as_ref().zip(options.out.as_ref());
    let drawn = files
        .map(|(from, out)| sample::draw(options, [from, out], guide, &trust, context, &mut sizing));
    let (dataset, page) = drawn.transpose()?.unzip();

    let next = match (&options.out, sizing.trials(sizing.failures)) {
        _ if sizing.omits_undetected => {
            "draw again from all the field's images, before you annotate".into()
        }
        (Some(_), _) if options.rounds > 1 => format!("{trust}   # after each round"),
        (Some(_), _) => format!("{trust}   # once every row is labelled"),
        (None, Some(_)) if !config.per.is_empty() => {
            let per =
                Line::new("trust PREDICTIONS --random-sample").with("per", [config.per.join(",")]);
            let versus = config.goal.max_drop.map(|_| "OTHER");
            let data = config.data.as_ref().map(|_| "ANNOTATED");
            per.with("data", data)
                .with_claim(&config)
                .with("versus", versus)
                .with_comment("once you have drawn the cases at random")
        }
        (None, Some(trials)) if trials <= MOST_TO_LABEL => {
            draw_command(options, &config, &sizing, trials)
        }
        (None, None) if sizing.claim.is_some() => {
            let lack = options
                .columns
                .prevalence
                .map_or("--prevalence RATE", |_| "--expect sensitivity=RATE");
            with_question(Line::new("plan"), options, &config).followed_by(lack).text()
        }
        (None, Some(_)) => trust,
        (None, None) => format!("{trust} --hours N"),
    };
    let settings = [
        ("require", goal.require.iter().map(ToString::to_string).collect()),
        ("max_drop", goal.max_drop.into()),
        ("prevalence", options.columns.prevalence.into()),
        ("by", options.by.clone().into()),
        ("max_error", goal.max_error.into()),
        ("min_map", options.min_map.into()),
        ("min_miou", options.min_miou.into()),
        ("target", goal.target.map(|standard| standard.name).into()),
        ("demand_rate", goal.demand_rate.into()),
        ("margin", options.margin.into()),
        ("rounds", (options.rounds > 1).then_some(options.rounds).into()),
    ];
    Ok(Report {
        settings: reporting::settings(common, settings),
        datasets: dataset.into_iter().chain(tested).collect(),
        own_page: page.flatten(),
        next: Some(next),
        ..Report::new(
            Mode::Plan.name(),
            selection.run(&sizing, common.confidence, &context.cancel)?,
        )
    })
}

/// Adds the claim, and all that its size goes by.
fn with_question(line: Line, options: &Plan, config: &TrustConfig) -> Line {
    let line = match options.guide.test {
        Some(_) => line.with_pilot(config),
        None => line.with("versus", options.versus.iter().map(|other| other.display())),
    };
    line.with_claim(config)
        .with("prevalence", options.columns.prevalence)
        .with("expect", &options.expect)
        .with("disagreement", &options.disagreement)
        .with("failures", Some(options.failures).filter(|&failures| failures > 0))
        .with(
            "confidence",
            Some(options.common.confidence)
                .filter(|&level| level != Default::default())
                .map(|level| level.0),
        )
}

/// Returns the command that draws a sample of the planned size.
fn draw_command(options: &Plan, config: &TrustConfig, sizing: &Sizing, trials: f64) -> String {
    if sizing.claim.is_none() && options.goal.require.is_empty() {
        return format!("secondpoll plan --from FIELD --count {trials} --out to-label.csv");
    }
    // Beside --from, --cluster would ask for a draw by clusters.
    let count = options.cluster.as_ref().map(|_| trials);
    let is_of_results = options.guide.test.is_some() && sizing.is_dense;
    let omits_images = is_of_results && data::detections::omits_undetected(&config.predictions);
    let line = Line::new(if is_of_results {
        "plan --from FIELD_PREDICTIONS"
    } else {
        "plan --from FIELD"
    })
    .with("images", omits_images.then_some("FIELD_IMAGES"))
    .with("count", count);
    with_question(line, options, config).followed_by("--out to-label.csv").text()
}

/// Returns the command that judges the labelled sample. A random sample has the field's own
/// prevalence, so that is not stated.
fn trust_command(
    options: &Plan,
    config: &TrustConfig,
    test: Option<&Evaluation>,
    is_dense: bool,
) -> String {
    let answers = options.from.as_deref().filter(|_| test.is_some());
    let answers = answers.map_or("PREDICTIONS".into(), quoted);
    let input = match &options.out {
        Some(out) if is_dense => format!("{answers} --data ANNOTATED --plan {}", quoted(out)),
        Some(out) => quoted(out),
        None => answers,
    };
    // The pilot's file has no answers for the drawn images.
    let column = options.versus.as_ref().filter(|other| !other.exists());
    let versus =
        config.goal.max_drop.map(|_| column.map_or("OTHER".into(), |name| name.to_string_lossy()));
    let mut line = Line::new(&format!("trust {input}"));
    if !config.has_target() {
        line =
            line.followed_by(test.map_or("--max-error RATE", |test| test.task.terms().target_flag));
    }
    let confidence = Some(options.common.confidence).filter(|&level| level != Default::default());
    line.with_claim(config)
        .with("versus", versus)
        .with_answers(config)
        .with("confidence", confidence.map(|level| level.0))
        .text()
}
