//! `plan`: how many images, and which?

mod frames;
mod guide;
mod page;
mod population;
mod sample;

use checks::planning::Sizing;
use corpus::{Error, Mode, Result, RunContext};
use evaluation::Evaluation;
use evaluation::registry::{Cost, ERROR, MAP, MIOU};
use evaluation::sampling::file::at_each_look;
use evaluation::stated::StatedRequirement;
use report::Report;
use words::{figure, quoted};

use crate::cli::Plan;
use crate::{catalogue, reporting};

/// Beyond this, drawing a sample to label is no useful advice.
const MOST_TO_LABEL: f64 = 1e6;

pub(super) fn run(options: &Plan, context: &RunContext) -> Result<Report> {
    let (goal, common) = (options.goal.config(), &options.common);
    let selection = catalogue::select(Mode::Plan, &common.only, &common.skip)?;
    options.out.iter().try_for_each(|out| sample::ensure_free(options, out))?;
    let guide = options.guide.test.as_deref().map(|test| guide::read(options, test, context));
    let guide = guide.transpose()?;
    let test = guide.as_ref().map(|guide| &guide.test);
    let mut sizing = sizing(options, test)?;
    let trust = trust_command(options, test, sizing.is_dense);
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
        (None, Some(trials)) if trials <= MOST_TO_LABEL => {
            format!("secondpoll plan --from FIELD --count {trials} --out to-label.csv")
        }
        (None, Some(_)) => trust,
        (None, None) => format!("{trust} --hours N"),
    };
    let settings = [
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

/// Returns the requirements that the short forms state. A target per hour needs a demand rate for that.
fn requirements(options: &Plan) -> Result<Vec<StatedRequirement>> {
    let most_error = options.goal.config().per_image(options.goal.demand_rate, 1.0)?;
    let limits = [(ERROR, most_error), (MAP, options.min_map), (MIOU, options.min_miou)];
    let stated =
        |(recipe, limit): (_, Option<f64>)| Some(StatedRequirement::of_all(recipe, limit?));
    Ok(limits.into_iter().filter_map(stated).collect())
}

fn sizing(options: &Plan, test: Option<&Evaluation>) -> Result<Sizing> {
    let (goal, requirements) = (options.goal.config(), requirements(options)?);
    let mut sizing = Sizing {
        target: goal.in_words(true).map(|name| (name, goal.target.map(|standard| standard.origin))),
        per_hour: goal.target.and_then(|standard| standard.per_hour()),
        failures: options.failures.into(),
        is_dense: test.is_some_and(|test| test.task.set_metric().is_some()),
        margin: options.margin.map(|margin| [margin, options.expect.unwrap_or(0.5)]),
        confidence: at_each_look(options.common.confidence, options.rounds.into()),
        ..Sizing::default()
    };
    if requirements.is_empty() && options.expect.is_some() && options.margin.is_none() {
        return Err(Error::new("--expect needs --margin, or a target for each image"));
    }
    for StatedRequirement { recipe, value, .. } in requirements {
        sizing.require(recipe.definition, value, options.expect)?;
        if recipe.cost == Cost::Bootstrap {
            sizing.target = Some((format!("the {}% target", figure(100.0 * value)), None));
            sizing.of_set = Some(guide::sized(recipe, options.expect, test, sizing.confidence)?);
            sizing.is_dense = true;
        }
    }
    Ok(sizing)
}

/// The command that judges the labelled sample.
fn trust_command(options: &Plan, test: Option<&Evaluation>, is_dense: bool) -> String {
    let stated = [
        options.goal.target.map(|standard| format!("--target {}", standard.name)),
        options.goal.max_error.map(|limit| format!("--max-error {limit}")),
        options.min_map.map(|least| format!("--min-map {least}")),
        options.min_miou.map(|least| format!("--min-miou {least}")),
        test.map(|test| test.task.terms().target_flag.into()),
    ];
    let target = stated.into_iter().flatten().next().unwrap_or("--max-error RATE".into());
    let rate = String::from_iter(options.goal.demand_rate.map(|n| format!(" --demand-rate {n}")));
    let answers = options.from.as_deref().filter(|_| test.is_some());
    let answers = answers.map_or("PREDICTIONS".into(), quoted);
    let input = match &options.out {
        Some(out) if is_dense => format!("{answers} --data ANNOTATED --plan {}", quoted(out)),
        Some(out) => quoted(out),
        None => answers,
    };
    format!("secondpoll trust {input} {target}{rate}")
}
