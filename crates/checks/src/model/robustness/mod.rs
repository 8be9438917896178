//! The L-infinity radius within which a prediction holds: certified from below, attacked from above.

mod attack;

use corpus::images::Input;
use corpus::{AlphaBudget, EffectThresholds, Error, Mode, Result, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use model::Certifier;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, quantile};
use vision::Canvas;
use words::{count, figure, percent_with_interval};

use super::classifier_only;
use super::{MAJORITY, affordable_images, ensure_enough};
use crate::engine::{Check, CheckInfo, Outcome};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "robustness",
        question: "How small a change to the pixels turns the answer?",
        manual: include_str!("../../../../../docs/checks/robustness.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.1, largest_missed: 0.25 }),
    inputs: &[Input::Labels, Input::Splits],
    needs: classifier_only,
    measure,
    present,
};

/// What an image is charged against the budget.
const PASSES_AN_IMAGE: usize = 120;
/// Beyond these, a larger budget gives each attack more passes.
const MOST_IMAGES: usize = 60;
/// The least and the largest radius that are tried for a certificate, as powers of two grey levels.
const POWERS: [f32; 2] = [-10.0, 8.0];
/// The bisections between those.
const HALVINGS: usize = 8;
/// Each bisection propagates a lower and an upper bound.
const CERTIFICATION_PASSES: usize = 2 * HALVINGS;
/// A change of this many grey levels cannot be seen.
const INVISIBLE: f64 = 4.0;
/// An all-clear needs a certificate for one grey level, the least change of an 8-bit image.
const LEAST_CERTIFIED: f64 = 1.0;
const MEDIAN: f64 = 0.5;
const ROWS_SHOWN: usize = 20;

pub(crate) struct Measurement {
    values: Values,
    /// Invisible perturbations flip significantly more than half of the predictions.
    is_fragile: bool,
    is_certified: bool,
}

/// Radii are the largest change of any pixel, in grey levels of 255.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Robustness")]
struct Values {
    /// Medians. That of the attacks is left out if most images withstood them.
    #[serde(skip_serializing_if = "Option::is_none")]
    certified: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attack: Option<Estimate>,
    /// The share of images that a change of four levels or less was found to turn.
    invisible: Estimate,
    /// What keeps the model from being certified.
    #[serde(skip_serializing_if = "Option::is_none")]
    unsupported: Option<String>,
    images: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RobustnessRow")]
struct Row {
    path: String,
    /// No change up to this turns the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    certified: Option<f32>,
    /// A change of this size does.
    #[serde(skip_serializing_if = "Option::is_none")]
    attack: Option<f32>,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let affordable = affordable_images(CHECK.info.name, under_test.budget, PASSES_AN_IMAGE)?;
    let cases: Vec<&Case> = under_test.hits().take(affordable.min(MOST_IMAGES)).collect();
    ensure_enough(CHECK.info.name, cases.len(), "answered rightly")?;
    let certifier = under_test.graph().map(Certifier::new).transpose().map_err(Error::from)?;
    let (certifier, unsupported) = match certifier {
        Some(Ok(certifier)) => (Some(certifier), None),
        Some(Err(operator)) => (None, Some(format!("its operator {operator}"))),
        None => (None, Some("a model without a graph that the built-in runtime can load".into())),
    };
    let passes = under_test.budget / cases.len() - CERTIFICATION_PASSES;
    let images = under_test.each("Attacking images", &cases, |case, canvas| {
        let certify = |certifier| certified_radius(under_test, certifier, case, &canvas);
        Ok(Row {
            path: under_test.corpus.path(case.image),
            certified: certifier.as_ref().map(certify).transpose()?,
            attack: attack::smallest(under_test, case, &canvas, passes)?,
        })
    })?;
    let certified = median(under_test, images.iter().filter_map(|row| row.certified));
    let attack = median(under_test, images.iter().map(|row| row.attack.unwrap_or(f32::INFINITY)));
    let is_invisible = |row: &Row| row.attack.is_some_and(|radius| f64::from(radius) <= INVISIBLE);
    let invisible = under_test.rate(images.iter().map(is_invisible));
    Ok(Measurement {
        is_fragile: alpha.finds(invisible.plus(-MAJORITY)),
        is_certified: certified.is_some_and(|radius| radius.low >= LEAST_CERTIFIED),
        values: Values { certified, attack, invisible, unsupported, images },
    })
}

/// Returns the largest radius for which interval bound propagation proves the prediction, by bisection.
fn certified_radius(
    under_test: &ModelUnderTest,
    certifier: &Certifier,
    case: &Case,
    canvas: &Canvas,
) -> Result<f32> {
    let holds = |power: f32| {
        certifier.bounds(canvas, power.exp2()).map(|bounds| {
            bounds.is_some_and(|[lower, upper]| under_test.lead(case, &lower, &upper) > 0.0)
        })
    };
    let [mut proved, mut unproved] = POWERS;
    if !holds(proved)? {
        return Ok(0.0);
    }
    for _ in 0..HALVINGS {
        let between = (proved + unproved) / 2.0;
        if holds(between)? {
            proved = between;
        } else {
            unproved = between;
        }
    }
    Ok(proved.exp2())
}

/// Returns `None` where the median is infinite.
fn median(under_test: &ModelUnderTest, radii: impl Iterator<Item = f32>) -> Option<Estimate> {
    quantile(radii.map(f64::from).collect(), MEDIAN, under_test.corpus.settings.confidence)
        .filter(|median| median.value.is_finite())
}

fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, is_fragile, is_certified } = measurement;
    let summary = summary(&values);
    let finding = is_fragile.then(|| {
        let summary = format!(
            "Changes too small to see turn {} of right answers. {summary}",
            percent_with_interval(values.invisible)
        );
        let action = "If anyone could gain by fooling it, train against attacks, and keep its \
                      scores from them.";
        Finding::warning("fragile", summary, action)
    });
    let blocks = vec![radii_block(&values.images)];
    let coverage = under_test.coverage_of(values.images.len(), 0);
    Outcome::new(summary, values, blocks)
        .covering(coverage)
        .inconclusive_if(!is_certified)
        .with(finding)
}

fn summary(values: &Values) -> String {
    let spell = |radius: Estimate| {
        let [value, low, high] = [radius.value, radius.low.max(0.0), radius.high].map(figure);
        format!("{value} grey levels of 255 ({low} to {high})")
    };
    let proof = match (values.certified, &values.unsupported) {
        (_, Some(cause)) => format!(
            "Nothing is certified, as bounds cannot pass through {cause}: this is the attack \
                 alone."
        ),
        (Some(radius), _) if radius.value > 0.0 => {
            format!("It is proved safe up to {}.", spell(radius))
        }
        _ => "No radius is certified, as the bounds grow too wide with depth.".into(),
    };
    let found = match values.attack {
        Some(radius) => format!("A change of {} turns the median answer", spell(radius)),
        None => format!(
            "No change up to {} grey levels was found that turns most answers",
            attack::LARGEST_RADIUS
        ),
    };
    let images = count(values.images.len(), "image");
    format!("{found} ({images}). {proof} A stronger attack may need far less.")
}

fn radii_block(images: &[Row]) -> Block {
    let cell = |radius: Option<f32>| Cell::number_or_dash(radius.map(f64::from).map(figure));
    let line = |row: &Row| vec![Cell::text(&row.path), cell(row.certified), cell(row.attack)];
    let table = Table::figure(
        ["image", "proved safe up to", "attack found at"],
        images.iter().take(ROWS_SHOWN).map(line),
    );
    let caption =
        "The largest change of any pixel, in grey levels of 255. The truth lies between the two.";
    Block::new("Radii", caption, table)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{
        COLOURED_BACKGROUND, COLOURED_OBJECT, OBJECT_AREA, Scenes, examined,
    };
    use crate::testing::measured;

    #[test]
    fn the_true_radius_lies_between_certificate_and_attack() {
        let found = measured(&CHECK, &examined(Scenes { on_object: 32, ..COLOURED_OBJECT }, None));
        // Moving both channels by half of the class's lead undoes it.
        let radius = (32.0 * OBJECT_AREA / 2.0) as f32;
        for Row { certified, attack, .. } in found.values.images {
            assert!((0.9 * radius..=radius).contains(&certified.unwrap()));
            assert!(attack.unwrap() >= radius);
        }
        assert!(found.is_certified);
    }

    #[test]
    fn only_a_narrow_margin_is_fragile() {
        let faint = measured(&CHECK, &examined(Scenes { on_object: 2, ..COLOURED_OBJECT }, None));
        assert!(faint.is_fragile && !faint.is_certified);
        let strong = measured(&CHECK, &examined(COLOURED_BACKGROUND, None));
        assert!(!strong.is_fragile && strong.is_certified);
    }
}
