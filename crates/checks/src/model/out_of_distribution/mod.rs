//! Can the model tell that an image is unlike those it knows?

mod present;
mod scores;

use corpus::images::Input;
use corpus::{AlphaBudget, Decision, EffectThresholds, Mode, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::{Activations, Case, Viewed};
use learn::argmax;
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Estimate, quantile};

use super::{CHANCE_AUC, ensure_enough, field_auc};
use crate::engine::outcome::ROW_LENGTH;
use crate::engine::{Check, CheckInfo, no_needs};
use scores::Score;

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "out-of-distribution",
        question: "Is the field out of distribution for the model?",
        manual: include_str!("../../../../../docs/checks/out-of-distribution.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.05, largest_missed: 0.25 }),
    inputs: &[Input::Labels, Input::Splits],
    needs: no_needs,
    measure,
    present: present::present,
};

/// The points of a risk-coverage curve.
const COVERAGES: [f64; 6] = [1.0, 0.95, 0.9, 0.8, 0.65, 0.5];
/// Where no test image bounds the threshold from above, its rank may be off by this many images.
const UNBOUNDED_RANKS: f64 = 2.0;

pub(crate) struct Measurement {
    values: Values,
    /// It is `None` without a field, or with too few test images to set a threshold.
    strongest: Option<Detection>,
    /// It decides whether the field is out of distribution, and is `None` without a field.
    decision: Option<Decision>,
    /// Field images, the highest by the strongest score first.
    most_atypical: Vec<Case>,
}

/// How one score tells the field from the test set.
#[derive(Clone, Copy)]
struct Detection {
    score: &'static str,
    flagged: Estimate,
    auroc: Estimate,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OutOfDistribution")]
struct Values {
    rows: Vec<Row>,
    /// The share of images like the test set's that a threshold flags, at most.
    false_alarms: f64,
    /// The shares of images that are kept, the most typical first.
    coverages: [f64; 6],
    n: usize,
    field_n: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "OutOfDistributionRow")]
struct Row {
    /// `softmax`, `energy`, `confidence`, `mahalanobis` or `nearest`.
    score: &'static str,
    /// The test error at each of the coverages.
    errors: [Estimate; 6],
    /// The same in the field, where it has labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    field_errors: Option<[Estimate; 6]>,
    /// The share of the field beyond the threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    flagged: Option<Estimate>,
    /// Of telling the field from the test set. Chance is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    auroc: Option<Estimate>,
    #[serde(skip)]
    field_scores: Vec<f32>,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let activations = under_test.activations()?;
    let (n, field_n) = (activations.test.len(), activations.field.len());
    ensure_enough(CHECK.info.name, n, "to test")?;
    let rows: Vec<Row> = scores::all(under_test.profile().uncertainties, activations)
        .into_iter()
        .filter_map(|score| Row::new(under_test, activations, score))
        .collect();
    if rows.is_empty() {
        return Err(SkipReason::needs("a model that gives scores, and test images with objects"));
    }
    let alpha = alpha.among(rows.len());
    let decide = |detection: Detection| detection.decide(under_test.false_alarms, alpha);
    let (strongest, field_scores) = rows
        .iter()
        .filter_map(|row| Some((row.detection()?, &row.field_scores)))
        .max_by(|(a, _), (b, _)| a.flagged.low.total_cmp(&b.flagged.low))
        .unzip();
    let decision = if strongest.map(decide) == Some(Decision::Found) {
        Decision::Found
    } else if rows.iter().all(|row| row.detection().map(decide) == Some(Decision::Absent)) {
        Decision::Absent
    } else {
        Decision::Unclear
    };
    let most_atypical =
        field_scores.map_or(Vec::new(), |scores| highest(&activations.field, scores));
    let false_alarms = under_test.false_alarms;
    Ok(Measurement {
        values: Values { rows, false_alarms, coverages: COVERAGES, n, field_n },
        strongest,
        decision: (field_n > 0).then_some(decision),
        most_atypical,
    })
}

impl Row {
    fn new(under_test: &ModelUnderTest, activations: &Activations, score: Score) -> Option<Self> {
        let (test, field) = score.values.split_at(activations.test.len());
        Some(Self {
            score: score.name,
            errors: risk_coverage(under_test, &activations.test, test)?,
            field_errors: risk_coverage(under_test, &activations.field, field),
            flagged: (!field.is_empty()).then(|| flagged(under_test, test, field)).flatten(),
            auroc: field_auc(under_test, test, field),
            field_scores: field.into(),
        })
    }

    fn detection(&self) -> Option<Detection> {
        Some(Detection { score: self.score, flagged: self.flagged?, auroc: self.auroc? })
    }
}

impl Detection {
    /// The share flagged gives the size of the effect. The AUROC, which needs no threshold, must agree.
    fn decide(self, false_alarms: f64, alpha: AlphaBudget) -> Decision {
        match alpha.decide(self.flagged.plus(-false_alarms)) {
            Decision::Found if self.auroc.value <= CHANCE_AUC => Decision::Unclear,
            decision => decision,
        }
    }
}

/// Returns the error among the images with the lowest scores at each coverage, given labels.
fn risk_coverage(
    under_test: &ModelUnderTest,
    images: &[Viewed],
    scores: &[f32],
) -> Option<[Estimate; 6]> {
    let is_known = |case: &Case| case.label.is_some() && under_test.classes.contains(&case.label);
    let cases = images.iter().map(|image| &image.case);
    let mut known: Vec<_> = cases.zip(scores).filter(|(case, _)| is_known(case)).collect();
    known.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let error = |coverage: f64| {
        let kept = known.iter().take((coverage * known.len() as f64).ceil() as usize);
        under_test.rate(kept.map(|(case, _)| !under_test.gets_right(case)))
    };
    (!known.is_empty()).then(|| COVERAGES.map(error))
}

/// Returns the share of the field above a conformal threshold that is set on the test images.
///
/// The interval adds the threshold's sampling error to the field's, in quadrature.
fn flagged(under_test: &ModelUnderTest, test: &[f32], field: &[f32]) -> Option<Estimate> {
    let level = (1.0 - under_test.false_alarms) * (test.len() + 1) as f64 / test.len() as f64;
    let threshold = quantile(
        test.iter().map(|&score| score.into()).collect(),
        level,
        under_test.corpus.settings.confidence,
    )?;
    let highest = f64::from(test[argmax(test)]);
    let above = |limit: f64| under_test.rate(field.iter().map(|&score| f64::from(score) > limit));
    let share = above(threshold.value);
    let (least, most) = (above(threshold.high.min(highest)).value, above(threshold.low).value);
    let unbounded = match threshold.high.is_finite() {
        true => 0.0,
        false => under_test.false_alarms + UNBOUNDED_RANKS / test.len() as f64,
    };
    let down = (share.value - share.low).hypot((share.value - least).max(unbounded));
    let up = (share.high - share.value).hypot(most - share.value);
    Some(Estimate {
        low: (share.value - down).max(0.0),
        high: (share.value + up).min(1.0),
        ..share
    })
}

/// Returns the images with the highest scores, as many as a gallery shows.
fn highest(images: &[Viewed], scores: &[f32]) -> Vec<Case> {
    let mut ranked: Vec<_> = images.iter().zip(scores).collect();
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    ranked.into_iter().take(2 * ROW_LENGTH).map(|(image, _)| image.case.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_OBJECT, DARK, examined};
    use crate::testing::measured;

    #[test]
    fn a_dark_field_is_flagged_and_a_like_one_is_not() {
        let dark = measured(&CHECK, &examined(COLOURED_OBJECT, Some(DARK)));
        let Detection { flagged, auroc, .. } = dark.strongest.unwrap();
        assert_eq!((dark.decision, flagged.value, auroc.value), (Some(Decision::Found), 1.0, 1.0));

        let like = measured(&CHECK, &examined(COLOURED_OBJECT, Some(COLOURED_OBJECT)));
        assert_ne!(like.decision, Some(Decision::Found));
        assert!(like.strongest.unwrap().flagged.value < 0.25);
    }
}
