//! Forecasts of the error in the field, none of which reads a field label.

mod adjust;
mod detector;
mod difference;
mod label_shift;
mod numbers;
mod opinions;
mod overlap;
mod parts;
mod reweighting;
mod risks;
mod second_opinion;

use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::{Adjusted, Design};
use stats::{Confidence, Estimate};
use words::{gap, list};

use crate::attribute::Attribute;
use crate::input::{Evaluation, Field};
use crate::method::Method;
use crate::metric::MeanLoss;
use crate::task::Classification;
use difference::Evidence;

pub use risks::{Risks, risks};
pub use second_opinion::Opinion;

/// The model's mean confidence may differ by this much between the field and the reweighted test.
const LARGEST_IMBALANCE: f64 = 0.02;
const SURE: Confidence = Confidence(0.995);

impl Method {
    /// What the forecast goes by, in plain words.
    pub fn basis(self, evaluation: &Evaluation) -> String {
        let shared = evaluation.deployment.field.iter().flat_map(|field| &field.shared);
        match self {
            Self::Margins => format!(
                "the stated mix of {}",
                list(evaluation.deployment.margins.iter().map(|margin| &margin.0.name), 6)
            ),
            Self::LabelShift | Self::LabelShiftEm => "the field's mix of classes".into(),
            Self::CalibratedScores => "the scores of its detections there".into(),
            Self::Opinions => "how many other models agree with it".into(),
            Self::SecondOpinion => "how often a second model agrees with it".into(),
            _ => format!("the field's mix of {}", list(shared.map(Attribute::title), 6)),
        }
    }
}

pub struct ForecastAttempt {
    pub method: Method,
    pub forecast: Result<Forecast, Withheld>,
    /// A sentence on how the field can be told from the test set, where the method does not account
    /// for that. It quotes no value of any column.
    pub difference: Option<String>,
    /// A detector's likely hits an image as a share of the test set's, if they are clearly fewer.
    pub fewer_hits: Option<Estimate>,
}

impl ForecastAttempt {
    pub(crate) fn new(
        method: Method,
        forecast: Result<Forecast, String>,
        difference: Option<String>,
    ) -> Self {
        Self { method, forecast: forecast.map_err(Withheld::from), difference, fewer_hits: None }
    }
}

pub struct Withheld {
    pub reason: String,
    /// What the evidence allows, where it gives no point.
    pub bounds: Option<Range>,
}

impl From<String> for Withheld {
    fn from(reason: String) -> Self {
        Self { reason, bounds: None }
    }
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

pub struct Forecast {
    /// Its ends are a confidence interval only if the method [reweights](Method::reweights).
    pub error: Estimate,
    /// The interval with a verdict's one-sided tail beyond each end.
    pub bounds: Estimate,
    /// Of the task's metric of the whole set, where the method gives one.
    pub of_set: Option<SetForecast>,
    pub uncovered: Uncovered,
    pub weights: Option<Weights>,
    /// How much less sure the model is in the field than on the reweighted test, if clearly so.
    pub imbalance: Option<Estimate>,
    /// Each adjusted number whose distribution the weights do not reproduce, with the largest gap
    /// between the cumulative distributions.
    pub mismatches: Vec<(String, f64)>,
    pub class_shares: Vec<(String, f64)>,
    pub opinion: Option<Opinion>,
    pub notes: Vec<String>,
    /// Each test image's weight, after a reweighting.
    test_weights: Option<Vec<f64>>,
    /// The part of the field that those weights stand for, where that need not be all of it.
    covered_field: Option<Design>,
}

#[derive(Clone, Copy)]
pub struct SetForecast {
    pub score: Estimate,
    /// The interval with a verdict's one-sided tail beyond each end.
    pub bounds: Estimate,
}

/// The part of the field that the test set has nothing like. Its error may be anything.
#[derive(Clone, Default)]
pub struct Uncovered {
    pub share: f64,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct Weights {
    /// Kish's number of equal images that the reweighted test is worth.
    pub kish_n: f64,
    /// The share of the heaviest image.
    pub heaviest: f64,
}

impl Forecast {
    /// Builds it from the covered part's interval and its one-sided bounds.
    fn new(uncovered: Uncovered, of_covered: [Estimate; 2]) -> Self {
        let covered = 1.0 - uncovered.share;
        let [error, bounds] = of_covered.map(|Estimate { value, low, high }| Estimate {
            value,
            low: covered * low.max(0.0),
            high: covered * high.min(1.0) + uncovered.share,
        });
        let (class_shares, notes) = (Vec::new(), Vec::new());
        Self {
            error,
            bounds,
            of_set: None,
            uncovered,
            weights: None,
            imbalance: None,
            mismatches: Vec::new(),
            class_shares,
            opinion: None,
            notes,
            test_weights: None,
            covered_field: None,
        }
    }

    fn reweighted(evaluation: &Evaluation, adjusted: &Adjusted, uncovered: Uncovered) -> Self {
        let (adjusted, of_set) = reweighting::of_task(evaluation, adjusted, uncovered.share);
        let adjusted = &adjusted;
        Self {
            of_set,
            test_weights: Some(adjusted.weights.iter().map(|weight| weight.max(0.0)).collect()),
            weights: Some(Weights { kish_n: adjusted.kish(), heaviest: adjusted.heaviest_row() }),
            imbalance: imbalance(evaluation, adjusted)
                .filter(|gap| gap.value.abs() > uncovered.share),
            ..Self::new(uncovered, interval_and_bounds(evaluation, adjusted))
        }
    }

    /// Where a loss has no ceiling, any part of the field that may have any loss leaves no upper end.
    fn for_loss(self, loss: &MeanLoss) -> Self {
        let is_open = self.uncovered.share > 0.0 || !self.mismatches.is_empty();
        let [error, bounds] = [self.error, self.bounds].map(|estimate| {
            match loss.is_unbounded() && (is_open || estimate.high >= 1.0) {
                true => Estimate { high: f64::INFINITY, ..estimate },
                false => estimate,
            }
        });
        Self { error, bounds, ..self }
    }

    /// Weight that lies in the wrong place may have any error, as may the part of the field that
    /// lacks it.
    fn allowing_for(self, mismatches: Vec<(String, f64)>) -> Self {
        let misplaced = mismatches.iter().map(|mismatch| mismatch.1).fold(0.0, f64::max);
        let widened = |Estimate { value, low, high }| Estimate {
            value,
            low: (low - misplaced).max(0.0),
            high: (high + misplaced).min(1.0),
        };
        let [error, bounds] = [self.error, self.bounds].map(widened);
        let of_set = self.of_set.map(|SetForecast { score, bounds }| SetForecast {
            score: widened(score),
            bounds: widened(bounds),
        });
        Self { error, bounds, of_set, mismatches, ..self }
    }
}

fn interval_and_bounds(evaluation: &Evaluation, adjusted: &Adjusted) -> [Estimate; 2] {
    let mean = evaluation.loss().graded(adjusted.mean);
    [mean.interval(evaluation.confidence), mean.guarded_bounds(evaluation.confidence.one_sided())]
}

/// Weights that explain the shift also explain the model's confidence, which needs no labels.
fn imbalance(evaluation: &Evaluation, adjusted: &Adjusted) -> Option<Estimate> {
    let [of_test, of_field] = confidences(evaluation)?;
    let mean = |design: &Design, sure: &[f64]| {
        Some(design.linearised(
            design.mean(design.rows(), |row| sure[row])?.value,
            |row| sure[row],
            SURE,
        ))
    };
    let test = mean(&evaluation.test.design.reweighted(adjusted.weights.clone()), &of_test)?;
    let gap = test.minus(mean(&evaluation.deployment.field.as_ref()?.sample.design, &of_field)?);
    (gap.value.abs() >= LARGEST_IMBALANCE && gap.excludes_zero()).then_some(gap)
}

fn confidences(evaluation: &Evaluation) -> Option<[Vec<f64>; 2]> {
    let field = evaluation.deployment.field.as_ref()?;
    Some([
        evaluation.task.classification()?.predictions.confidence(&evaluation.test.table)?,
        field.predictions.confidence(&field.sample.table)?,
    ])
}

pub fn imbalance_in_words(imbalance: Estimate) -> String {
    let (size, side) = if imbalance.value > 0.0 {
        (imbalance, "lower")
    } else {
        (imbalance.map(|end| -end), "higher")
    };
    format!(
        "the model's confidence is {} {side} in the field than on the reweighted test",
        gap(size)
    )
}

pub fn all(evaluation: &Evaluation) -> Vec<ForecastAttempt> {
    let methods = evaluation.deployment.methods.iter();
    let Some(field) = &evaluation.deployment.field else {
        let forecast = || Ok(adjust::to_margins(evaluation)?.for_loss(evaluation.loss()));
        let to_margins = |&method| ForecastAttempt::new(method, forecast(), None);
        return methods.map(to_margins).collect();
    };
    let evidence = Evidence::new(evaluation, field);
    methods.map(|&method| attempt(evaluation, field, &evidence, method)).collect()
}

fn attempt(
    evaluation: &Evaluation,
    field: &Field,
    evidence: &Evidence,
    method: Method,
) -> ForecastAttempt {
    let (mut forecast, adjusted) = match method {
        Method::SecondOpinion => return second_opinion::attempt(evaluation, evidence),
        Method::CalibratedScores => return detector::attempt(evaluation, field, evidence),
        Method::Opinions => (opinions::forecast(evaluation, field), &[][..]),
        Method::Margins => (adjust::to_margins(evaluation), &[][..]),
        Method::LabelShift | Method::LabelShiftEm => {
            (label_shift::forecast(evaluation, field, method), &[][..])
        }
        _ => (adjust::to_field(evaluation, field, method), &field.shared[..]),
    };
    if evaluation.deployment.is_guess {
        forecast = vetted(evaluation, method, forecast);
    }
    let difference = match &forecast {
        Ok(Forecast { imbalance: Some(imbalance), .. }) => {
            Some(format!("Reweighting leaves a difference: {}.", imbalance_in_words(*imbalance)))
        }
        Ok(Forecast { test_weights: Some(weights), covered_field, .. }) => {
            evidence.left_by(weights, covered_field.as_ref(), adjusted)
        }
        _ => evidence.any(),
    };
    ForecastAttempt::new(method, forecast.map(|made| made.for_loss(evaluation.loss())), difference)
}

/// Vets the forecast of a method that the user did not choose.
fn vetted(
    evaluation: &Evaluation,
    method: Method,
    forecast: Result<Forecast, String>,
) -> Result<Forecast, String> {
    const WAYS: &str = "Give the images (--images), other models' predictions (--opinions), or \
                        the columns in which the field differs (--adjust).";
    let is_of_labels = matches!(method, Method::LabelShift | Method::LabelShiftEm);
    match forecast {
        Ok(Forecast { imbalance: Some(imbalance), .. }) => Err(format!(
            "The field differs in more than {}: {}. {WAYS}",
            method.basis(evaluation).replace("the field's", "its"),
            imbalance_in_words(imbalance)
        )),
        Ok(_) if is_of_labels && confidences(evaluation).is_none() => Err(format!(
            "Nothing shows how the field differs. {WAYS} If only its mix of classes does, give \
             --adjust label."
        )),
        Ok(forecast) => Ok(forecast),
        Err(reason) => Err(format!("{reason} {WAYS}")),
    }
}

/// Returns the task for a forecast that goes by the predicted classes.
fn classification(evaluation: &Evaluation) -> Result<&Classification, String> {
    evaluation.task.classification().ok_or_else(|| "This forecast is for classifiers.".into())
}
