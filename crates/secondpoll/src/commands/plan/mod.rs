//! `plan`: how many images, and which?

mod frames;
mod guide;
mod page;
mod population;
mod sample;

use checks::planning::Sizing;
use corpus::{Error, Mode, Result, RunContext};
use evaluation::Evaluation;
use evaluation::sampling::file::at_each_look;
use report::Report;
use stats::failures_to_allow;
use stats::survey::POWER;
use words::{figure, quoted};

use crate::cli::Plan;
use crate::{catalogue, reporting};

/// Beyond this, drawing a sample to label is no useful advice.
const MOST_TO_LABEL: f64 = 1e6;

pub(super) fn run(options: &Plan, context: &RunContext) -> Result<Report> {
    let (goal, common) = (options.goal.config(), &options.common);
    let selection = catalogue::select(Mode::Plan, &common.only, &common.skip)?;
    options.out.iter().try_for_each(|out| sample::ensure_free(options, out))?;
    let guide = options
        .guide
        .test
        .as_deref()
        .map(|test| guide::read(options, test, context))
        .transpose()?;
    let test = guide.as_ref().map(|guide| &guide.test);
    let mut sizing = sizing(options, test)?;
    let trust = trust_command(options, test);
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

fn sizing(options: &Plan, test: Option<&Evaluation>) -> Result<Sizing> {
    let (goal, confidence) =
        (options.goal.config(), at_each_look(options.common.confidence, options.rounds.into()));
    let least = options
        .min_map
        .map(|least| ("mAP", least))
        .or(options.min_miou.map(|least| ("mIoU", least)));
    let per_image = least.map(|(_, least)| 1.0 - least).or(goal.per_image(goal.demand_rate, 1.0)?);
    let expected = options
        .expect
        .filter(|_| options.margin.is_none())
        .map(|own| if least.is_some() { 1.0 - own } else { own });
    let failures = match (expected, per_image) {
        (None, _) => options.failures.into(),
        (Some(expected), Some(limit)) if expected < limit => {
            failures_to_allow(limit.min(0.999), expected, confidence.one_sided(), POWER)
        }
        (Some(_), Some(_)) => {
            let side = if least.is_some() { "above" } else { "below" };
            return Err(Error::new(format!(
                "--expect is not {side} the target, so no test is likely to pass; improve the model first"
            )));
        }
        (Some(_), None) => {
            return Err(Error::new("--expect needs --margin, or a target for each image"));
        }
    };
    let of_set = match (least, test, options.expect) {
        (None, ..) => None,
        (Some((metric, _)), _, Some(score)) => {
            Some(checks::planning::SetSizing { metric, score, tested: None })
        }
        (Some(_), Some(test), None) => Some(guide::sized(test, confidence)?),
        (Some((metric, _)), None, None) => {
            return Err(Error::new(format!(
                "the size depends on the model's {metric}; give its results with --test PREDICTIONS --data DATA, or give --expect RATE"
            )));
        }
    };
    let name = least
        .map(|(_, least)| format!("the {}% target", figure(100.0 * least)))
        .or(goal.in_words(true));
    Ok(Sizing {
        target: name.map(|name| (name, goal.target.map(|standard| standard.origin))),
        per_image,
        per_hour: goal.target.and_then(|standard| standard.per_hour()),
        failures,
        expected,
        is_dense: least.is_some() || test.is_some_and(|test| test.task.set_metric().is_some()),
        of_set,
        margin: options.margin.map(|margin| [margin, options.expect.unwrap_or(0.5)]),
        confidence,
        drawn: None,
        omits_undetected: false,
    })
}

/// The command that judges the labelled sample.
fn trust_command(options: &Plan, test: Option<&Evaluation>) -> String {
    let (goal, task) = (options.goal.config(), test.map(|test| &test.task));
    let stated = [
        goal.target.map(|standard| format!("--target {}", standard.name)),
        goal.max_error.map(|limit| format!("--max-error {limit}")),
        options.min_map.map(|least| format!("--min-map {least}")),
        options.min_miou.map(|least| format!("--min-miou {least}")),
        task.map(|task| task.terms().target_flag.into()),
    ];
    let target = stated.into_iter().flatten().next().unwrap_or("--max-error RATE".into());
    let rate = goal.demand_rate.map_or(String::new(), |rate| format!(" --demand-rate {rate}"));
    let is_dense =
        target.starts_with("--min") || task.is_some_and(|task| task.set_metric().is_some());
    let input = match (&options.out, options.from.as_ref().filter(|_| test.is_some())) {
        (Some(out), from) if is_dense => {
            format!(
                "{} --data ANNOTATED --plan {}",
                from.map_or("PREDICTIONS".into(), |own| quoted(own)),
                quoted(out)
            )
        }
        (Some(out), _) => quoted(out),
        (None, _) => "PREDICTIONS".into(),
    };
    format!("secondpoll trust {input} {target}{rate}")
}
