//! Accelerated testing: each stress is raised until each image fails.

mod field;
mod present;

use std::f64::consts::SQRT_2;

use corpus::images::Input;
use corpus::{AlphaBudget, EffectThresholds, Mode, Result, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, Estimate, Weibull};
use vision::{Canvas, Stress};

use super::{affordable_images, ensure_enough};
use crate::engine::{Check, CheckInfo, no_needs};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "stress",
        question: "How much can an image be degraded before the model fails?",
        manual: include_str!("../../../../../docs/checks/stress.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.1, largest_missed: LARGEST_MISSED }),
    inputs: &[Input::Labels, Input::Splits],
    needs: no_needs,
    measure,
    present: present::present,
};

/// The levels that are tried, in multiples of a stress's mild level.
const MULTIPLES: [f64; 5] = [1.0, 2.0, 4.0, 8.0, 16.0];
/// What an image is charged against the budget, for all stresses.
const PASSES_AN_IMAGE: usize = 48;
/// This bounds the time under a large budget.
const MOST_IMAGES: usize = 400;
/// Any change flips the images that lie on a decision boundary, so this share may fail at a mild level.
const TOLERATED: f64 = 0.1;
/// An all-clear must rule out that this share fails at any mild level.
const LARGEST_MISSED: f64 = 0.3;
/// Fewer say too little about a Weibull curve's two parameters.
const FEWEST_FAILURES: usize = 4;
/// A level whose interval spans more than all the levels tried is no result.
const WIDEST_RATIO: f64 = 32.0;
/// A stress is tested at the mild level, and at the field's.
const TESTS_A_STRESS: usize = 2;
/// The shares that have failed by the levels that reliability engineers call B10 and B50.
const B10: f64 = 0.1;
const B50: f64 = 0.5;

pub(crate) struct Measurement {
    values: Values,
    is_inconclusive: bool,
    /// The field images whose levels were read.
    field_n: usize,
    /// An image to show the levels on.
    example: (Case, Canvas),
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Stress")]
struct Values {
    /// The weakest first, by `b10` over `mild`.
    rows: Vec<Row>,
    /// Images that it gets right without stress.
    n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "StressRow")]
struct Row {
    stress: &'static str,
    unit: &'static str,
    /// The lowest of `levels`, which a person would hardly mind.
    mild: f64,
    levels: [f64; 5],
    /// The share that has not failed up to each.
    survival: [Estimate; 5],
    #[serde(skip_serializing_if = "Option::is_none")]
    weibull: Option<Fit>,
    /// What the field's hardest tenth has beyond the test set's.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<Estimate>,
    #[serde(skip)]
    kind: Stress,
    #[serde(skip)]
    weakness: Option<Weakness>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "StressFit")]
struct Fit {
    shape: Estimate,
    scale: Estimate,
    /// The levels by which a tenth and a half have failed.
    b10: Estimate,
    b50: Estimate,
    /// Whether each lies outside the levels that were tried.
    b10_extrapolated: bool,
    b50_extrapolated: bool,
    #[serde(skip)]
    curve: Weibull,
}

/// Significantly more than the tolerated share fails.
#[derive(Clone, Copy)]
enum Weakness {
    InField { level: Estimate, failing: Estimate },
    AtMildLevel { failing: Estimate },
}

/// The level by which some share has failed.
enum FailureLevel {
    Fitted(Estimate),
    /// No fit is borne out, and this is the first level tried by which that share had failed.
    AtMost(f64),
    /// It had not by the highest level tried, which this is.
    Above(f64),
}

/// An interval-censored lifetime: the last level that an image survives, and the first at which it
/// fails. That is infinite for an image that never fails.
type Lifetime = [f64; 2];

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let stresses = under_test.profile().stresses;
    let passes = (PASSES_AN_IMAGE * stresses.len()).div_ceil(Stress::ALL.len());
    let affordable = affordable_images(CHECK.info.name, under_test.budget, passes)?;
    let cases: Vec<&Case> = under_test.hits().take(affordable.min(MOST_IMAGES)).collect();
    ensure_enough(CHECK.info.name, cases.len(), "answered rightly")?;
    let lifetimes: Vec<Vec<Lifetime>> =
        under_test.each("Stressing images", &cases, |case, canvas| {
            stresses.iter().map(|&stress| lifetime(under_test, case, &canvas, stress)).collect()
        })?;
    let alpha = alpha.among(TESTS_A_STRESS * stresses.len());
    let row = |(place, field): (usize, _)| {
        let lifetimes: Vec<Lifetime> = lifetimes.iter().map(|image| image[place]).collect();
        let row = Row::new(under_test, Stress::ALL[place], &lifetimes, field);
        Row { weakness: row.find_weakness(alpha), ..row }
    };
    let mut rows: Vec<Row> =
        field::levels(under_test)?.into_iter().take(stresses.len()).enumerate().map(row).collect();
    let survivors = |row: &Row| row.survival.iter().map(|left| left.value).sum::<f64>();
    rows.sort_by(|a, b| {
        a.relative_b10().total_cmp(&b.relative_b10()).then(survivors(a).total_cmp(&survivors(b)))
    });
    Ok(Measurement {
        is_inconclusive: rows.iter().any(|row| row.failing_at_mild().high > LARGEST_MISSED),
        values: Values { rows, n: cases.len() },
        field_n: under_test.field.len().min(field::MOST_IMAGES),
        example: (cases[0].clone(), under_test.canvas(cases[0].image)?),
    })
}

fn stressed(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    stress: Stress,
    level: f64,
) -> Canvas {
    let [name, _] = stress.words();
    stress.apply(canvas, level as f32, &mut under_test.random(case, name))
}

/// Doubles the level until the image fails, and then bisects the last step once.
fn lifetime(
    under_test: &ModelUnderTest,
    case: &Case,
    canvas: &Canvas,
    stress: Stress,
) -> Result<Lifetime> {
    let survives =
        |level: f64| under_test.is_right(case, &stressed(under_test, case, canvas, stress, level));
    let mut survived = 0.0;
    for level in MULTIPLES.map(|multiple| multiple * f64::from(stress.mild(canvas.size()))) {
        if !survives(level)? {
            let between = if survived == 0.0 { level / 2.0 } else { level / SQRT_2 };
            return Ok(if survives(between)? { [between, level] } else { [survived, between] });
        }
        survived = level;
    }
    Ok([survived, f64::INFINITY])
}

impl Fit {
    fn new(lifetimes: &[Lifetime], levels: [f64; 5], confidence: Confidence) -> Option<Self> {
        let failures = lifetimes.iter().filter(|[_, failed]| failed.is_finite()).count();
        let curve = Weibull::fit(lifetimes).filter(|_| failures >= FEWEST_FAILURES)?;
        let [b10, b50] = [B10, B50].map(|share| curve.level_at(share, confidence));
        let [mild, .., highest] = levels;
        // An image that fails at the mild level is also tried at half of it.
        let tried = mild / 2.0..=highest;
        Some(Self {
            shape: curve.shape(confidence),
            scale: curve.scale(confidence),
            b10,
            b50,
            b10_extrapolated: !tried.contains(&b10.value),
            b50_extrapolated: !tried.contains(&b50.value),
            curve,
        })
    }
}

impl Row {
    fn new(
        under_test: &ModelUnderTest,
        kind: Stress,
        lifetimes: &[Lifetime],
        field: Option<Estimate>,
    ) -> Self {
        let ([stress, unit], mild) = (kind.words(), f64::from(kind.mild(under_test.model.size())));
        let levels = MULTIPLES.map(|multiple| multiple * mild);
        let survival = levels
            .map(|level| under_test.rate(lifetimes.iter().map(|&[survived, _]| survived >= level)));
        let weibull = Fit::new(lifetimes, levels, under_test.corpus.settings.confidence);
        Self { stress, unit, mild, levels, survival, weibull, field, kind, weakness: None }
    }

    fn b10(&self) -> FailureLevel {
        self.failure_level(B10, |fit| (fit.b10, fit.b10_extrapolated))
    }

    fn b50(&self) -> FailureLevel {
        self.failure_level(B50, |fit| (fit.b50, fit.b50_extrapolated))
    }

    fn failure_level(&self, share: f64, fitted: fn(Fit) -> (Estimate, bool)) -> FailureLevel {
        if let Some((level, false)) = self.weibull.map(fitted)
            && level.high <= WIDEST_RATIO * level.low
        {
            return FailureLevel::Fitted(level);
        }
        let [.., highest] = self.levels;
        match self.survival.iter().position(|left| left.value <= 1.0 - share) {
            Some(step) => FailureLevel::AtMost(self.levels[step]),
            None => FailureLevel::Above(highest),
        }
    }

    /// Returns B10 in multiples of the mild level, so that stresses can be compared.
    fn relative_b10(&self) -> f64 {
        match self.b10() {
            FailureLevel::Fitted(level) => level.value / self.mild,
            FailureLevel::AtMost(level) => level / self.mild,
            FailureLevel::Above(_) => f64::INFINITY,
        }
    }

    fn failing_at_mild(&self) -> Estimate {
        self.survival[0].complement()
    }

    /// Returns the share that fails by the highest level tried that the field surely reaches.
    fn failing_in_field(&self) -> Option<Estimate> {
        let reached = self.field?.low;
        Some(self.survival[self.levels.iter().rposition(|&level| level <= reached)?].complement())
    }

    fn find_weakness(&self, alpha: AlphaBudget) -> Option<Weakness> {
        let is_too_many = |failing: &Estimate| alpha.finds(failing.plus(-TOLERATED));
        let in_field = self.field.zip(self.failing_in_field().filter(is_too_many));
        let at_mild = Some(self.failing_at_mild()).filter(is_too_many);
        in_field
            .map(|(level, failing)| Weakness::InField { level, failing })
            .or(at_mild.map(|failing| Weakness::AtMildLevel { failing }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_OBJECT, DARK, Scenes, examined};
    use crate::testing::measured;

    fn row(measurement: &Measurement, stress: Stress) -> &Row {
        measurement.values.rows.iter().find(|row| row.kind == stress).unwrap()
    }

    #[test]
    fn a_faint_colour_fails_under_a_cast_and_survives_blur() {
        // The class leads by 4.5 levels. A mild cast is 20, and half of the casts go against it.
        let found = measured(&CHECK, &examined(Scenes { on_object: 32, ..COLOURED_OBJECT }, None));
        let (cast, blur) = (row(&found, Stress::ColourCast), row(&found, Stress::Blur));
        let Some(Weakness::AtMildLevel { failing }) = cast.weakness else { panic!("not found") };
        assert!((failing.low..failing.high).contains(&0.5));
        assert!(blur.weakness.is_none() && blur.survival[2].value == 1.0);
    }

    #[test]
    fn a_field_that_is_two_stops_darker_is_read_as_that() {
        let found = measured(&CHECK, &examined(COLOURED_OBJECT, Some(DARK)));
        assert!((row(&found, Stress::Darkness).field.unwrap().value - 2.0).abs() < 0.1);
    }
}
