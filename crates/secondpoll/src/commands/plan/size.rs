//! From the options of `plan` to the size of its test.

use checks::planning::Sizing;
use corpus::{Error, Result};
use evaluation::Evaluation;
use evaluation::registry::{ERROR, MAP, MIOU};
use evaluation::sampling::file::at_each_look;
use evaluation::sizing::{Assumptions, ClaimSize, Expectation, is_mean_over_classes};
use evaluation::stated::StatedRequirement;
use words::figure;

use crate::cli::Plan;

/// Returns the requirements, with those that the short forms state. A target per hour is one only
/// with a demand rate.
pub(super) fn requirements(options: &Plan) -> Result<Vec<StatedRequirement>> {
    let most_error = options.goal.config().per_image(options.goal.demand_rate, 1.0)?;
    let limits = [(ERROR, most_error), (MAP, options.min_map), (MIOU, options.min_miou)];
    let stated =
        |(recipe, limit): (_, Option<f64>)| Some(StatedRequirement::of_all(recipe, limit?));
    Ok(limits.into_iter().filter_map(stated).chain(options.goal.require.clone()).collect())
}

/// Whether the claim is about the share of all images, objects or pixels that is wrong, or about
/// the task's usual score. A draw can then favour the images that are likely to be wrong.
pub(super) fn is_about_errors(options: &Plan) -> bool {
    let is_of_all = |stated: &StatedRequirement| {
        stated.class.is_none()
            && (["error", "accuracy"].contains(&stated.recipe.key())
                || is_mean_over_classes(stated.recipe))
    };
    options.goal.max_drop.is_none()
        && options.by.is_empty()
        && options.goal.require.iter().all(is_of_all)
}

/// Whether the claim is one limit that counts failures, and needs no pilot. `--test` then only
/// guides the draw.
pub(super) fn counts_failures(options: &Plan) -> bool {
    let Plan { goal, expect, .. } = options;
    if options.columns.loss.is_some() && options.guide.test.is_some() && goal.max_error.is_some() {
        return false;
    }
    // A limit that is out of range is refused when the plan is sized.
    let recipe = match &requirements(options).unwrap_or_default()[..] {
        [] => return goal.max_drop.is_none(),
        [only] if goal.target.is_none() || goal.require.is_empty() => only.recipe,
        _ => return false,
    };
    let is_of_recipe = |expected: &Expectation| expected.key.is_none_or(|key| key == recipe.key());
    let states_size = options.failures > 0 || options.count.is_some() || goal.target.is_some();
    let is_settled = !expect.is_empty() || states_size && !is_mean_over_classes(recipe);
    let needs_pilot = options.columns.loss.is_some() || !is_settled;
    is_about_errors(options)
        && expect.len() <= 1
        && expect.iter().all(is_of_recipe)
        && !(needs_pilot && options.guide.test.is_some())
}

pub(super) fn sizing(options: &Plan, test: Option<&Evaluation>) -> Result<Sizing> {
    let goal = options.goal.config();
    let expected = options.expect.first().map(|expected| expected.value);
    let mut sizing = Sizing {
        target: goal.in_words(true).map(|name| (name, goal.target.map(|standard| standard.origin))),
        per_hour: goal.target.and_then(|standard| standard.per_hour()),
        failures: options.failures.into(),
        is_dense: test.is_some_and(|test| test.task.set_metric().is_some())
            || options.min_map.or(options.min_miou).is_some()
            || goal.require.iter().any(|stated| is_mean_over_classes(stated.recipe)),
        margin: options.margin.map(|margin| [margin, expected.unwrap_or(0.5)]),
        confidence: at_each_look(options.common.confidence, options.rounds.into()),
        ..Sizing::default()
    };
    if !counts_failures(options) {
        let claim = claim_size(options, test, sizing.confidence.one_sided())?;
        // A stated count can be drawn, whatever is known of its chances.
        let claim = if options.count.is_some() { claim } else { Ok(claim.map_err(Error::new)?) };
        let name = test.and_then(|test| test.claim.name.clone()).unwrap_or("the claim".into());
        return Ok(Sizing {
            target: Some((name, None)),
            per_hour: None,
            claim: Some(claim),
            ..sizing
        });
    }
    let Some(stated) = requirements(options)?.pop() else {
        let is_of_error =
            matches!(&options.expect[..], [only] if only.key.is_none_or(|key| key == "error"));
        return match options.expect.is_empty() || is_of_error && options.margin.is_some() {
            true => Ok(sizing),
            false => Err(Error::new("--expect needs --margin, or a target for each image")),
        };
    };
    let metric = stated.recipe.definition;
    if !goal.require.is_empty() {
        stated
            .check_range(1.0)
            .map_err(|problem| Error::new(format!("--require '{stated}': {problem}")))?;
    }
    sizing.require(metric, stated.value, expected)?;
    sizing.target.get_or_insert((format!("the {}% target", figure(100.0 * stated.value)), None));
    sizing.set_metric = is_mean_over_classes(stated.recipe).then_some(metric.name);
    if sizing.set_metric.is_some() && expected.is_none() {
        let lack = format!(
            "the size depends on the model's {}; give its results with --test PREDICTIONS --data DATA, or give --expect RATE",
            metric.name
        );
        options.count.ok_or_else(|| Error::new(&lack))?;
        sizing.claim = Some(Err(lack));
    }
    Ok(sizing)
}

/// The inner error says why the size is unknown, and the outer one what is wrong with the options.
fn claim_size(
    options: &Plan,
    test: Option<&Evaluation>,
    tail: f64,
) -> Result<Result<ClaimSize, String>> {
    let (goal, expected) = (&options.goal, &options.expect);
    if options.failures > 0 {
        return Err(Error::new(
            "--failures is for one limit on the error; give --expect 'METRIC=RATE' for each requirement",
        ));
    }
    let (disagreement, prevalence) = (&options.disagreement, options.columns.prevalence);
    let has_positive = prevalence.is_some() || options.columns.positive.is_some();
    let assumptions = Assumptions {
        expected,
        disagreement,
        prevalence,
        has_positive,
        has_pilot: test.is_some(),
        tail,
    };
    if let Some(test) = test {
        let metrics = test.claim.on_scores().map(|wanted| wanted.recipe);
        assumptions.ensure_used(metrics, goal.max_drop.is_some()).map_err(Error::new)?;
        return Ok(ClaimSize::of_pilot(test, &assumptions));
    }
    let requirements = requirements(options)?;
    if goal.target.is_some() && requirements.len() == goal.require.len() {
        return Err(Error::new(
            "a target over time needs --demand-rate, to be sized together with other requirements",
        ));
    }
    let metrics = requirements.iter().map(|stated| stated.recipe);
    assumptions.ensure_used(metrics, goal.max_drop.is_some()).map_err(Error::new)?;
    if !options.by.is_empty() {
        return Ok(Err("the size depends on how common each group is; give a pilot's predictions with --test PREDICTIONS".into()));
    }
    Ok(ClaimSize::of_expectations(
        &requirements,
        goal.max_drop.map(|margin| margin.size),
        &assumptions,
    ))
}
