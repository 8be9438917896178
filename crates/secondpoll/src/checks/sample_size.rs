//! How many trials or hours a target needs.

use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, hours_needed, trials_for_margin, trials_needed};
use words::{count, figure, rate};

use super::{Check, Outcome, Subject, Unmet, no_needs};
use crate::judge::Judge;
use crate::settings::Mode;
use crate::target::HOURS_A_YEAR;

impl Subject for Sizing {
    const CHECKS: &[Check<Self>] = &[Check {
        name: "sample-size",
        question: "How many images does it take?",
        manual: include_str!("../../../../docs/checks/sample-size.md"),
        modes: &[Mode::Plan],
        sensitivity: None,
        needs: no_needs,
        run,
        values_schema: Values::json_schema,
    }];
}

#[derive(Default)]
pub(crate) struct Sizing {
    /// The target in words, and where it is from.
    pub(crate) target: Option<(String, Option<&'static str>)>,
    pub(crate) per_image: Option<f64>,
    pub(crate) per_hour: Option<f64>,
    pub(crate) failures: f64,
    /// With the rate that is expected.
    pub(crate) margin: Option<[f64; 2]>,
    pub(crate) confidence: Confidence,
    /// What was drawn, in words, and how many independent images it is worth at most.
    pub(crate) drawn: Option<(String, usize, f64)>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "SampleSize")]
struct Values {
    /// Independent images, drawn at random.
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hours: Option<f64>,
    failures: u64,
    /// The images that were written to `--out`.
    #[serde(skip_serializing_if = "Option::is_none")]
    drawn: Option<usize>,
    /// The independent images that they are worth if none fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_n: Option<f64>,
}

impl Sizing {
    pub(crate) fn trials(&self, failures: f64) -> Option<f64> {
        let of_target = self
            .per_image
            .map(|limit| trials_needed(limit.min(0.999), failures, self.confidence.one_sided()));
        of_target
            .or(self.margin.map(|[margin, rate]| trials_for_margin(margin, rate, self.confidence)))
    }

    fn hours(&self, failures: f64) -> Option<f64> {
        Some(hours_needed(self.per_hour?, failures, self.confidence.one_sided()))
    }
}

fn run(sizing: &Sizing, _: Judge) -> Result<Outcome, Unmet> {
    let (trials, hours, tail) = (
        sizing.trials(sizing.failures),
        sizing.hours(sizing.failures),
        sizing.confidence.one_sided(),
    );
    let (sure, mut sentences) =
        (format!("{}% confidence", figure(100.0 * sizing.confidence.0)), Vec::new());
    if let Some((name, origin)) = &sizing.target {
        let time = hours.map(|hours| {
            format!("{} hours ({} years)", figure(hours.ceil()), figure(hours / HOURS_A_YEAR))
        });
        let amounts: Vec<String> = time
            .into_iter()
            .chain(trials.map(|trials| format!("{} independent trials", figure(trials))))
            .collect();
        let failures = if sizing.failures == 0.0 {
            "no failure".into()
        } else {
            format!("at most {}", count(sizing.failures as usize, "failure"))
        };
        sentences.push(format!(
            "It takes {} with {failures}: that shows {name} with {sure}.",
            amounts.join(" or ")
        ));
        sentences.push("Draw them at random, and fix the number beforehand: testing until it passes proves nothing.".into());
        sentences.extend(origin.map(|origin| format!("The limit is from {origin}.")));
    }
    if let Some(([margin, expected], trials)) = sizing.margin.zip(trials) {
        sentences.push(format!("It takes {} independent trials: that measures an error of {} to within about {} points, with {sure}.", figure(trials), rate(expected), figure(100.0 * margin)));
    }
    let mut is_short = false;
    if let Some((design, _, worth)) = &sizing.drawn {
        is_short = trials.is_some_and(|trials| worth.round() < trials);
        let best = rate(stats::clopper_pearson(0.0, *worth, tail).high);
        let reach = format!(
            "At best, with no failure, that shows an error below about {best}{}.",
            if is_short {
                ", which falls short; raise --count, or simplify the design"
            } else {
                ""
            }
        );
        sentences.splice(..0, [design.clone(), reach]);
    }
    let row = |failures: f64| {
        let amounts =
            [sizing.trials(failures), sizing.hours(failures).map(f64::ceil)].into_iter().flatten();
        [failures].into_iter().chain(amounts).map(|own| Cell::Number(figure(own))).collect()
    };
    let header =
        ["failures"].into_iter().chain(trials.map(|_| "trials")).chain(hours.map(|_| "hours"));
    let table = Table::figure(header, [0.0, 1.0, 2.0, 5.0, 10.0].map(row));
    let blocks = sizing.target.as_ref().map(|_| {
        Block::new("If you allow failures", "Choose one line before testing (--failures).", table)
            .on_screen()
    });
    let (drawn, effective_n) = sizing.drawn.as_ref().map(|own| (own.1, own.2)).unzip();
    let values = Values {
        trials: trials.map(|trials| trials as u64),
        hours,
        failures: sizing.failures as u64,
        drawn,
        effective_n,
    };
    Ok(Outcome::new(sentences.join(" "), values, blocks.into_iter().collect())
        .inconclusive_if(is_short))
}
