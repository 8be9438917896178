//! Asks a second model, learnt from labelled images, whether it agrees with this one in the field.
//!
//! Disagreement overstates the error where the second model is wrong alone, and understates it where
//! both are. The test set shows which prevails, and the forecast is the disagreement less that balance.

mod consultation;
mod critic;
mod probes;
mod risk;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, Estimate, normal_quantile};
use words::{count, percent};

use super::difference::{CHANCE, CROSS_FITTED_CHANCE, Difference, Evidence, Gap, Values};
use super::{Forecast, ForecastAttempt, Range, Uncovered, Withheld};
use crate::input::Evaluation;
use crate::method::Method;
use consultation::{Consultation, View};
use critic::Critic;
pub(super) use risk::risks;

/// A second model that errs more often in the field cannot say who is wrong.
const WEAKEST: f64 = 1.0 / 3.0;
/// Nor can a range that is wider than this, and than the forecast itself.
const WIDEST: f64 = 0.2;
/// The share of the second model's errors that may fall otherwise in a field that differs.
const DRIFT: f64 = 0.25;
/// Shared mistakes are often confident ones, so they may exceed the second model's uncertainty by this factor.
const CONFIDENT_MISTAKES: f64 = 1.5;
/// The critic raises the upper end if it puts the error above the test set's by this much, and
/// withholds the forecast if even its lower end lies above that by twice as much.
const CRITICS_MARGIN: f64 = 0.05;
/// The critic alone shows a difference by the first interval. Where the field is known to differ,
/// the second is enough.
const CLEAR: Confidence = Confidence(1.0 - 2.0 * CROSS_FITTED_CHANCE);
const LIKELY: Confidence = Confidence(0.9);

const TOO_ALIKE: &str = "The two disagree far less often than the second model errs, so they share \
                         mistakes, and the range is widened upwards.";
const DISPUTED: &str =
    "Both may rely on a shortcut that fails there, so the range is widened upwards.";
const REFUTED: &str = "may share a shortcut with it, since another classifier that fits the test set \
                       disagrees far more often";
const BROKEN_TIE: &str = "The field differs from the test set in what goes with the model's answers: \
                          features that tell the test classes apart contradict them more often there.";

#[derive(Clone, Serialize, JsonSchema)]
pub struct Opinion {
    pub features: String,
    pub test_images: usize,
    pub training_images: usize,
    pub field_images: usize,
    /// The second model's own error on test images that it has not seen.
    pub probe_error: Estimate,
    /// Its likely error in the field, which is its mean uncertainty there.
    pub probe_field_error: f64,
    pub field_disagreement: Estimate,
    /// The share of the second model's uncertainty in the field on which the model sides with it.
    pub likeness: f64,
    /// The two must share mistakes.
    too_alike: bool,
}

pub(super) fn attempt(evaluation: &Evaluation, evidence: &Evidence) -> ForecastAttempt {
    let (method, difference) = (Method::SecondOpinion, evidence.any());
    let consultation = match Consultation::new(evaluation, evidence) {
        Ok(consultation) => consultation,
        Err(reason) => return ForecastAttempt::new(method, Err(reason), difference),
    };
    let difference = difference.or_else(|| consultation.difference());
    let critic = consultation.objecting_critic(difference.is_some());
    let difference = difference.or_else(|| critic.is_some().then(|| BROKEN_TIE.into()));
    let forecast = consultation.forecast(evaluation.confidence, difference.is_some(), critic);
    ForecastAttempt { method, forecast, difference, fewer_hits: None }
}

impl Consultation<'_> {
    fn difference(&self) -> Option<String> {
        let views = self.test.views.iter().chain(&self.field.views);
        let agreement = Vec::from_iter(views.map(|view| u32::from(view.answer == view.opinion)));
        let designs = [&self.test.design, &self.field.design];
        let gap = Gap::find(Values::Levels(&agreement), designs, CHANCE)?;
        Some(Difference::new("whether a second model agrees", gap).sentence("test set"))
    }

    /// The critic, if it puts the error in the field above that on the test set. In a field of
    /// another look it always would, so it is not heard where its features have faded there.
    fn objecting_critic(&self, field_differs: bool) -> Option<Critic> {
        let (critic, tested) = (Critic::new(self), self.test.mean(|view| self.loss(view)).value);
        let implied = critic.implied_error(if field_differs { LIKELY } else { CLEAR })?;
        let objects = implied.low > tested && implied.value >= tested + CRITICS_MARGIN;
        let is_guessing = || critic.has_faded() && self.images.has_moved();
        (objects && !is_guessing()).then_some(critic)
    }

    /// How much the disagreement overstates the error, for each unit of the second model's uncertainty.
    /// It is near 1 for a model that is right wherever the second errs, and near -1 for one that
    /// errs with it.
    fn balance(&self) -> f64 {
        let excess = self.test.mean(|view| view.disagreement() - self.loss(view)).value;
        let uncertainty = self.test.mean(|view| view.uncertainty);
        excess / (uncertainty.value + uncertainty.rows.recip())
    }

    /// The forecast with a margin for the sampling error of both sides, and `tail` beyond each end.
    fn sampled(&self, tail: f64) -> Estimate {
        let balance = self.balance();
        let likely_error = |view: &View| view.disagreement() - balance * view.uncertainty;
        let (seen, residual) = (
            self.field.mean(likely_error),
            self.test.mean(|view| self.loss(view) - likely_error(view)),
        );
        // Each side allows for one more cluster that is unlike all others.
        let variance =
            seen.variance + residual.variance + seen.kish().powi(-2) + residual.kish().powi(-2);
        Estimate::around(seen.value.clamp(0.0, 1.0), normal_quantile(1.0 - tail) * variance.sqrt())
    }

    fn opinion(&self, confidence: Confidence) -> Opinion {
        let disagreement = self.field.mean(View::disagreement);
        let uncertainty = self.field.mean(|view| view.uncertainty).value;
        let shared_uncertainty =
            self.field.mean(|view| view.uncertainty * (1.0 - view.disagreement())).value;
        let probe_error = self.test.mean(|view| f64::from(view.opinion != self.label(view)));
        Opinion {
            features: self.images.corpus.settings.features.name.clone(),
            test_images: self.test.views.len(),
            training_images: self.training_images,
            field_images: self.field.views.len(),
            probe_error: probe_error.interval(confidence),
            probe_field_error: uncertainty,
            field_disagreement: disagreement.interval(confidence),
            likeness: shared_uncertainty / uncertainty.max(f64::MIN_POSITIVE),
            too_alike: disagreement.value < uncertainty / 2.0,
        }
    }

    fn forecast(
        &self,
        confidence: Confidence,
        field_differs: bool,
        critic: Option<Critic>,
    ) -> Result<Forecast, Withheld> {
        let opinion = self.opinion(confidence);
        // The second model's errors fall as on the test set, unless the field differs from that.
        let unknown_errors = if field_differs { opinion.probe_field_error } else { 0.0 };
        let shares_mistakes = field_differs && opinion.too_alike;
        let mut ranges = [confidence.tail(), confidence.one_sided()].map(|tail| {
            let Estimate { value, high, .. } = self.sampled(tail);
            let below = (high - value).hypot(DRIFT * unknown_errors);
            let above = below + f64::from(shares_mistakes) * CONFIDENT_MISTAKES * unknown_errors;
            Estimate { value, low: (value - below).max(0.0), high: (value + above).min(1.0) }
        });
        let Estimate { value, low, high } = ranges[0];
        let mut note = shares_mistakes.then_some(TOO_ALIKE);
        if let Some(critic) = critic {
            let upper_end = critic.upper_end(confidence);
            ranges.iter_mut().for_each(|range| range.high = range.high.max(upper_end));
            note = Some(DISPUTED);
            if critic
                .implied_error(LIKELY)
                .is_some_and(|implied| implied.low > value + 2.0 * CRITICS_MARGIN)
            {
                return Err(withheld(&opinion, ranges[0], REFUTED));
            }
        }
        if opinion.probe_field_error > WEAKEST || high - low > WIDEST.max(value) {
            return Err(withheld(&opinion, ranges[0], &too_weak(&opinion)));
        }
        let notes = Vec::from_iter(note.map(String::from));
        Ok(Forecast { opinion: Some(opinion), notes, ..Forecast::new(self.uncovered(), ranges) })
    }

    /// The field's answers that name a class which the test set lacks.
    fn uncovered(&self) -> Uncovered {
        let learnt = BTreeSet::from_iter(self.test.views.iter().map(|view| self.label(view)));
        let untested = |view: &View| {
            self.task.classes.names.get(view.answer).filter(|_| !learnt.contains(&view.answer))
        };
        let names = BTreeSet::from_iter(self.field.views.iter().filter_map(untested));
        Uncovered {
            share: self.field.mean(|view| f64::from(untested(view).is_some())).value,
            names: names.into_iter().cloned().collect(),
        }
    }
}

fn too_weak(opinion: &Opinion) -> String {
    format!(
        "is too weak to say who is wrong: on {} features of {}, it probably errs on {} there",
        opinion.features,
        count(opinion.test_images + opinion.training_images, "labelled image"),
        percent(opinion.probe_field_error),
    )
}

/// The error differs from the disagreement by no more than the second model's own error, and the
/// bounds hold the `range` too. The `fault` is the second model's.
fn withheld(opinion: &Opinion, range: Estimate, fault: &str) -> Withheld {
    let (Estimate { value, low, high }, error) =
        (opinion.field_disagreement, opinion.probe_field_error);
    let bounds = Range {
        low: (low - error).clamp(0.0, range.low),
        high: (high + error).clamp(range.high, 1.0),
    };
    let reason = format!(
        "A second model disagrees with the model on {} of the field, but {fault}. The error may be anything from {} to {}. A \
         few labels from `secondpoll plan --test` would settle it.",
        percent(value),
        percent(bounds.low),
        percent(bounds.high),
    );
    Withheld { reason, bounds: Some(bounds) }
}
