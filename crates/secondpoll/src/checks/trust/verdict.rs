//! The ruling on a target, in words that a person can sign.

use report::{Block, Cell, Finding, Severity, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, figure, grouped, list, rate};

use super::REPLICATIONS;
use crate::checks::outcome::warning;
use crate::checks::{Check, Outcome, Unmet, no_needs};
use crate::judge::Judge;
use crate::settings::Mode;
use crate::target::{Standing, Target};
use crate::trial::Trial;
use crate::trial::{Condition, Ruling};

pub(super) const CHECK: Check<Trial> = Check {
    name: report::Report::VERDICT,
    question: "Is the target met?",
    manual: include_str!("../../../../../docs/checks/verdict.md"),
    modes: &[Mode::Trust],
    sensitivity: None,
    needs: no_needs,
    run,
    values_schema: Values::json_schema,
};

const CONDITIONS_SHOWN: usize = 40;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verdict")]
struct Values {
    /// `demonstrated`, `conditional`, `failed` or `inconclusive`.
    verdict: &'static str,
    /// The highest error, the lowest mAP, or the most failures an hour. Bounds are in the same unit.
    target: f64,
    /// `test` or `forecast`.
    rests_on: &'static str,
    /// The further images that an inconclusive verdict needs: the most that any condition does.
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hours_needed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tipping_gamma: Option<f64>,
    conditions: Vec<ConditionValues>,
}

#[derive(Serialize, JsonSchema)]
struct ConditionValues {
    condition: String,
    /// Each end is a one-sided bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    bounds: Option<Estimate>,
    /// `holds`, `fails` or `unclear`.
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    needed: Option<f64>,
}

/// An outcome in the target's own unit.
fn in_unit(trial: &Trial, target: &Target, outcome: f64) -> f64 {
    match (target.is_map, target.demand_rate) {
        (true, _) => 1.0 - outcome,
        (_, Some(images)) => outcome * images,
        _ => outcome * trial.ceiling.unwrap_or(1.0),
    }
}

fn spell(trial: &Trial, target: &Target, outcome: f64) -> String {
    match (target.is_map, target.demand_rate) {
        (true, _) => rate(1.0 - outcome),
        (_, Some(images)) => format!("{} an hour", figure(outcome * images)),
        _ => trial.spell(outcome),
    }
}

fn status(condition: &Condition) -> &'static str {
    match condition.standing {
        Standing::Holds => "holds",
        Standing::Open => "unclear",
        Standing::Fails => "fails",
    }
}

/// "the error for night is 12.5%, and at least 7.6%"
fn in_words(trial: &Trial, target: &Target, condition: &Condition) -> String {
    let measure = if target.is_map {
        "mAP"
    } else if target.demand_rate.is_some() {
        "failure rate"
    } else {
        trial.measure()
    };
    let Some(Estimate { value, low, high }) = condition.bounds else {
        return match (condition.is_forecast, target.is_map) {
            (true, true) => {
                "mAP cannot be forecast for the field; a target on the miss rate can (--max-error)"
                    .into()
            }
            (true, false) => "the forecast for the field is withheld".into(),
            _ => format!("nothing is left to score {}", condition.name),
        };
    };
    let [better, worse] =
        if target.is_map { ["at most", "at least"] } else { ["at least", "at most"] };
    let [value, low, high] = [value, low, high].map(|own| spell(trial, target, own));
    let bound = match condition.standing {
        Standing::Holds => format!("and {worse} {high}"),
        Standing::Open => format!("but may be {high}"),
        Standing::Fails => format!("and {better} {low}"),
    };
    format!(
        "the {measure} {} is {}{value}, {bound}",
        condition.name,
        if condition.is_forecast { "probably " } else { "" }
    )
}

fn need_in_words(target: &Target, condition: &Condition) -> String {
    let Some(needed) = condition.needed else { return String::new() };
    let hours = target
        .demand_rate
        .map_or(String::new(), |images| format!(" ({} hours)", figure(needed / images)));
    let kind = if condition.is_forecast {
        "labelled images drawn at random from the field"
    } else {
        "more images like these"
    };
    let proviso =
        if condition.needs_no_errors { "without an error" } else { "if they score as these do" };
    let is_above = condition.bounds.is_some_and(|bounds| bounds.value > target.limit);
    let lead = if is_above {
        " As it stands it is likelier to fail than to pass. To pass, it"
    } else {
        " It"
    };
    format!("{lead} needs {} {kind}{hours}, {proviso}.", figure(needed))
}

fn run(trial: &Trial, _: Judge) -> Result<Outcome, Unmet> {
    let (target, ruling) = trial.target.as_ref().zip(Ruling::of(trial)).ok_or_else(|| {
        Unmet::needs("a target: --max-error RATE, --min-map RATE or --target NAME")
    })?;
    let Ruling { conditions, standing, tipping_gamma } = ruling;
    let deciding: Vec<&Condition> =
        conditions.iter().filter(|own| own.standing == *standing).collect();
    let neediest = deciding
        .iter()
        .copied()
        .rev()
        .max_by(|a, b| a.needed.unwrap_or(0.0).total_cmp(&b.needed.unwrap_or(0.0)));
    let first = neediest
        .filter(|_| *standing == Standing::Open && !deciding[0].is_forecast)
        .unwrap_or(deciding[0]);
    let (name, reason) = (&target.name, in_words(trial, target, first));
    let rest = list(
        deciding
            .iter()
            .filter(|own| own.name != first.name)
            .map(|own| own.name.trim_start_matches("for ")),
        4,
    );
    let also =
        |lead: &str| if rest.is_empty() { String::new() } else { format!(" {lead}: {rest}.") };
    let parts = if conditions.len() > 1 {
        format!(" So it does under each of {}.", count(conditions.len() - 1, "further condition"))
    } else {
        String::new()
    };
    let sure = format!("{}% confidence", figure(100.0 * trial.confidence.0));
    let gamma = tipping_gamma.unwrap_or(1.0);
    let is_proof = trial.test.is_random
        && !conditions[0].is_forecast
        && conditions.len() == 1 + trial.groups.len();
    let too_fragile = target
        .min_gamma
        .filter(|&least| *standing == Standing::Holds && !is_proof && gamma < least);
    let (verdict, mut summary) = match standing {
        Standing::Fails => {
            ("failed", format!("Failed {name}: {reason}, with {sure}.{}", also("It also fails")))
        }
        Standing::Open => (
            "inconclusive",
            format!(
                "Inconclusive on {name}: {reason}.{}{}",
                need_in_words(target, first),
                also("Also unclear")
            ),
        ),
        Standing::Holds if is_proof => (
            "demonstrated",
            format!(
                "Demonstrated: the model meets {name} with {sure}, on a probability sample.{parts} In figures, {reason}."
            ),
        ),
        Standing::Holds => (
            "conditional",
            format!(
                "Conditional: the model meets {name} if hidden bias stays below Γ = {}.{parts} With {sure} {reason}; but only a random sample of the field can demonstrate that. {REPLICATIONS}",
                figure(gamma)
            ),
        ),
    };
    summary.extend(
        too_fragile
            .map(|least| format!(" That tipping point is below --min-gamma {}.", figure(least))),
    );
    summary.extend(target.standard.map(|own| {
        format!(
            " The limit is from {}. A rate is evidence towards it, and no approval.",
            own.origin
        )
    }));
    let failure = (*standing == Standing::Fails).then(|| Finding {
        severity: Severity::Fail,
        ..warning("failed", summary.clone(), "Do not deploy against this target. Improve the model, or narrow where it is used, and test on new images.")
    });

    let line = |own: &Condition| {
        let bounds = own.bounds.map_or(Cell::number("-"), |bounds| {
            let spelt = [
                spell(trial, target, bounds.value),
                format!(
                    "bound {}",
                    spell(
                        trial,
                        target,
                        if own.standing == Standing::Fails { bounds.low } else { bounds.high }
                    )
                ),
            ];
            let unit = |outcome| in_unit(trial, target, outcome);
            Cell::Ranged(Box::new(report::Ranged {
                estimate: bounds.map(unit),
                baseline: Some(unit(target.limit)),
                spelt,
            }))
        });
        let more = own
            .needed
            .filter(|_| own.standing == Standing::Open)
            .map_or(String::new(), |more| format!(": needs {} more", figure(more)));
        vec![
            Cell::text(&own.name),
            Cell::Number(grouped(own.rows)),
            bounds,
            Cell::Text(format!("{}{more}", status(own))),
        ]
    };
    let mut shown: Vec<&Condition> = conditions.iter().collect();
    shown[1..].sort_by_key(|own| std::cmp::Reverse(own.standing));
    let caption = format!(
        "Each must hold. The dashed line is {name}, and each end of a bar is a one-sided bound with {sure}."
    );
    let block = Block::new(
        "Conditions",
        caption,
        Table::figure(
            ["", "test images", "estimate", ""],
            shown.into_iter().take(CONDITIONS_SHOWN).map(line),
        ),
    );
    let needed = neediest.and_then(|own| own.needed).filter(|_| *standing == Standing::Open);
    let describe = |own: &Condition| ConditionValues {
        condition: own.name.clone(),
        bounds: own.bounds.map(|bounds| bounds.map(|end| in_unit(trial, target, end))),
        status: status(own),
        needed: own.needed.filter(|_| own.standing == Standing::Open),
    };
    let values = Values {
        verdict,
        target: in_unit(trial, target, target.limit),
        rests_on: if conditions[0].is_forecast { "forecast" } else { "test" },
        needed,
        hours_needed: needed.zip(target.demand_rate).map(|(needed, images)| needed / images),
        tipping_gamma: *tipping_gamma,
        conditions: conditions.iter().map(describe).collect(),
    };
    Ok(Outcome::new(summary, values, vec![block])
        .inconclusive_if(*standing == Standing::Open || too_fragile.is_some())
        .with(failure))
}
