//! How many trials or hours a target needs.

use corpus::{AlphaBudget, Error, Mode, Result, SkipReason};
use evaluation::metric::Definition;
use evaluation::sizing::ClaimSize;
use evaluation::target::HOURS_A_YEAR;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::POWER;
use stats::{
    Confidence, clopper_pearson, failures_to_allow, hours_needed, least, trials_for_margin,
    trials_needed,
};
use words::{count, figure, rate};

use super::claim_size::{self, ClaimValues};
use crate::engine::{Check, CheckInfo, Outcome, Runnable, Subject, no_needs};

const CHECK: Check<Sizing, Measurement> = Check {
    info: CheckInfo {
        name: "sample-size",
        question: "How many images does it take?",
        manual: include_str!("../../../../docs/checks/sample-size.md"),
        modes: &[Mode::Plan],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: no_needs,
    measure,
    present,
};

impl Subject for Sizing {
    const CHECKS: &[&dyn Runnable<Self>] = &[&CHECK];

    fn coverage(&self, _: &[corpus::Need]) -> report::Coverage {
        report::Coverage::whole(self.drawn.as_ref().map_or(0, |drawn| drawn.images))
    }
}

/// A limit of 100% on the error would need no trial at all.
const LARGEST_LIMIT: f64 = 0.999;
/// Uneven weights leave a few more rows that can fail than the effective sample size.
const ROWS_PER_TRIAL: f64 = 1.05;
const FAILURES_TABULATED: [f64; 5] = [0.0, 1.0, 2.0, 5.0, 10.0];

#[derive(Default)]
pub struct Sizing {
    /// The target in words, and where it is from.
    pub target: Option<(String, Option<&'static str>)>,
    pub per_image: Option<f64>,
    pub per_hour: Option<f64>,
    pub failures: f64,
    /// The model's expected error, for which `failures` was chosen.
    pub expected: Option<f64>,
    /// The name of the mean over classes that the target is on, which is sized as if it were a share.
    pub set_metric: Option<&'static str>,
    /// The size of a claim that is more than a limit on failures, or else why that is unknown.
    pub claim: Option<Result<ClaimSize, String>>,
    /// The images are to get boxes or masks.
    pub is_dense: bool,
    /// An interval's half-width, and the error that is expected.
    pub margin: Option<[f64; 2]>,
    pub confidence: Confidence,
    pub drawn: Option<DrawnSample>,
    /// It was drawn from a detector's results, and not from a list of all images.
    pub omits_undetected: bool,
}

pub struct DrawnSample {
    /// It says what was drawn, and how to label it.
    pub summary: String,
    pub images: usize,
    /// It is worth at most so many independent images.
    pub effective_n: f64,
}

struct Measurement {
    values: Values,
    /// The upper bound on the error if none of the drawn images fails.
    best_bound: Option<f64>,
    /// The sample's effective size is below the trials that are required.
    is_short: bool,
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
    #[serde(flatten)]
    claim: ClaimValues,
}

impl Sizing {
    /// Sets a limit on a metric, and allows the failures that an `expected` score is likely to bring.
    pub fn require(&mut self, metric: Definition, limit: f64, expected: Option<f64>) -> Result<()> {
        let (limit, tail) = (metric.oriented(limit), self.confidence.one_sided());
        (self.per_image, self.expected) = (Some(limit), expected.map(|rate| metric.oriented(rate)));
        let Some(expected) = self.expected else { return Ok(()) };
        if expected >= limit {
            let side = if metric.sign() < 0.0 { "above" } else { "below" };
            return Err(Error::new(format!(
                "--expect is not {side} the target, so no test is likely to pass; improve the model first"
            )));
        }
        self.failures = failures_to_allow(limit.min(LARGEST_LIMIT), expected, tail, POWER);
        Ok(())
    }

    pub fn claim_size(&self) -> Option<&ClaimSize> {
        self.claim.as_ref()?.as_ref().ok()
    }

    pub fn trials(&self, failures: f64) -> Option<f64> {
        if self.claim.is_some() {
            return self.claim_size()?.images;
        }
        let of_target = self.per_image.map(|limit| {
            trials_needed(limit.min(LARGEST_LIMIT), failures, self.confidence.one_sided())
        });
        of_target
            .or(self.margin.map(|[margin, rate]| trials_for_margin(margin, rate, self.confidence)))
    }

    /// Whether a model with the expected error is likely to pass on a sample of this size. More
    /// trials are not always better: they bring more failures before they allow another.
    pub fn is_likely_to_pass(&self, effective_n: f64) -> bool {
        self.expected.zip(self.per_image).is_none_or(|(expected, limit)| {
            let bound =
                |failures: f64| clopper_pearson(failures, effective_n, self.confidence.one_sided());
            let allowed =
                least(effective_n, |failures| bound(failures.floor() + 1.0).high > limit).floor();
            clopper_pearson(allowed, ROWS_PER_TRIAL * effective_n, POWER).high >= expected
        })
    }

    fn hours(&self, failures: f64) -> Option<f64> {
        Some(hours_needed(self.per_hour?, failures, self.confidence.one_sided()))
    }
}

fn measure(sizing: &Sizing, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let trials = sizing.trials(sizing.failures);
    let (drawn, effective_n) =
        sizing.drawn.as_ref().map(|drawn| (drawn.images, drawn.effective_n)).unzip();
    Ok(Measurement {
        values: Values {
            trials: trials.map(|trials| trials as u64),
            hours: sizing.hours(sizing.failures),
            failures: sizing.failures as u64,
            drawn,
            effective_n,
            claim: sizing.claim_size().map(ClaimValues::new).unwrap_or_default(),
        },
        best_bound: effective_n
            .map(|n| clopper_pearson(0.0, n, sizing.confidence.one_sided()).high),
        is_short: effective_n.zip(trials).is_some_and(|(n, trials)| n.round() < trials),
    })
}

fn present(sizing: &Sizing, measurement: Measurement) -> Outcome {
    let sentences =
        [sample_in_words(sizing, &measurement), target_in_words(sizing), margin_in_words(sizing)];
    let summary = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let Measurement { values, is_short, .. } = measurement;
    let has_choice =
        sizing.target.is_some() && sizing.set_metric.is_none() && sizing.claim.is_none();
    let blocks = Vec::from_iter(
        has_choice.then(|| failures_block(sizing)).or(sizing.claim_size().map(claim_size::block)),
    );
    let request = sizing.omits_undetected.then(|| {
        "This sample cannot pass as it is: a results file omits the images without a detection, \
         where the model may be blind. Name a folder or a table of all the field's images: with \
         --images beside --test, or else with --from."
            .into()
    });
    Outcome::new(summary, values, blocks).inconclusive_if(is_short).lacking(request)
}

fn sample_in_words(sizing: &Sizing, measurement: &Measurement) -> Option<String> {
    let design = &sizing.drawn.as_ref()?.summary;
    let Some(best) =
        measurement.best_bound.filter(|_| !sizing.is_dense && sizing.claim.is_none()).map(rate)
    else {
        return Some(format!(
            "{design}{}",
            if measurement.is_short { " That falls short; raise --count." } else { "" }
        ));
    };
    let advice = match measurement.is_short {
        true => ", which falls short; raise --count, or simplify the design",
        false => "",
    };
    Some(format!(
        "{design} At best, with no failure, that shows an error below about {best}{advice}."
    ))
}

fn target_in_words(sizing: &Sizing) -> Option<String> {
    let (name, origin) = sizing.target.as_ref()?;
    match &sizing.claim {
        Some(Ok(size)) => return Some(claim_size::in_words(size, name, sizing.confidence)),
        Some(Err(lack)) => return Some(format!("It is not known whether that is enough: {lack}.")),
        None => {}
    }
    if let Some((metric, expected)) = sizing.set_metric.zip(sizing.expected) {
        return Some(format!(
            "It takes about {} images, drawn at random: that shows {name} with {} four times in five, if the {metric} is {}. That takes each image to be all right or all wrong; rare classes need more, which --test allows for.",
            figure(sizing.trials(sizing.failures)?),
            words::confidence(sizing.confidence),
            rate(1.0 - expected)
        ));
    }
    let time = sizing.hours(sizing.failures).map(|hours| {
        format!("{} hours ({} years)", figure(hours.ceil()), figure(hours / HOURS_A_YEAR))
    });
    let images = sizing.trials(sizing.failures).map(|trials| {
        format!("{} independent trial{}", figure(trials), if trials == 1.0 { "" } else { "s" })
    });
    let amounts = time.into_iter().chain(images).collect::<Vec<_>>().join(" or ");
    let failures = match sizing.failures as usize {
        0 => "no failure".into(),
        allowed => format!("at most {}", count(allowed, "failure")),
    };
    let power = match sizing.expected {
        Some(error) => {
            format!(" A model with an error of {} passes that four times in five.", rate(error))
        }
        None if sizing.per_image.is_some() && sizing.failures == 0.0 => {
            " Only a far better model is likely to pass that; --expect RATE allows for yours."
                .into()
        }
        None => String::new(),
    };
    let origin = origin.map_or(String::new(), |origin| format!(" The limit is from {origin}."));
    Some(format!(
        "It takes {amounts} with {failures}: that shows {name} with {}.{power} Draw them at \
         random, and fix the number beforehand: testing until it passes proves nothing.{origin}",
        words::confidence(sizing.confidence)
    ))
}

fn margin_in_words(sizing: &Sizing) -> Option<String> {
    let [margin, expected] = sizing.margin?;
    Some(format!(
        "It takes {} independent trials: that measures an error of {} to within about {} points, \
         with {}.",
        figure(sizing.trials(sizing.failures)?),
        rate(expected),
        figure(100.0 * margin),
        words::confidence(sizing.confidence)
    ))
}

fn failures_block(sizing: &Sizing) -> Block {
    let line = |failures: f64| {
        let amounts =
            [Some(failures), sizing.trials(failures), sizing.hours(failures).map(f64::ceil)];
        amounts.into_iter().flatten().map(figure).map(Cell::Number).collect()
    };
    let header =
        [Some("failures"), sizing.per_image.map(|_| "trials"), sizing.per_hour.map(|_| "hours")];
    let table = Table::figure(header.into_iter().flatten(), FAILURES_TABULATED.map(line));
    Block::new("If you allow failures", "Choose one line before testing (--failures).", table)
        .on_screen()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::measured;

    #[test]
    fn a_sample_is_short_of_the_zero_failure_bound_by_one_trial() {
        let sized = |effective_n: f64| {
            let drawn = Some(DrawnSample { summary: String::new(), images: 400, effective_n });
            let (per_image, per_hour) = (Some(0.01), Some(0.001));
            measured(&CHECK, &Sizing { per_image, per_hour, drawn, ..Sizing::default() })
        };
        // 0.99^n first falls below 5% at n = 299, and exp(-0.001 t) at t = 1000 ln 20.
        let (enough, short) = (sized(299.0), sized(298.0));
        assert_eq!(enough.values.trials, Some(299));
        assert!((enough.values.hours.unwrap() - 1000.0 * 20f64.ln()).abs() < 0.01);
        assert!(!enough.is_short && enough.best_bound.unwrap() < 0.01);
        assert!(short.is_short && short.best_bound.unwrap() > 0.01);
    }
}
