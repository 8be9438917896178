//! Whether a file of predictions holds the answers that the model gives.
//!
//! Two runtimes never agree to the last digit, so a few answers may differ slightly. They may not
//! differ clearly, often, or always in the file's favour.

pub(super) mod boxes;
pub(super) mod classes;
pub(super) mod pixels;

use std::cmp::Ordering;
use std::collections::HashMap;

use corpus::config::{FeatureConfig, Features};
use corpus::guard::resolved;
use corpus::loading::{Loader, Source};
use corpus::{Corpus, ImageId, Result, RunContext};
use data::detections::holds_detections;
use rand::seq::SliceRandom;
use report::Coverage;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Case, ModelUnderTest};
use crate::config::{DeploymentConfig, TrustConfig};
use crate::input::Evaluation;

/// The model is run on at least this many images, where there are as many. If 1% of the answers of a
/// larger test set differ clearly, 93% of such samples show it.
const FEWEST_IMAGES: usize = 1000;
/// The shares of the answers that may differ clearly, and that may differ at all.
const MOST_CLEAR: f64 = 0.005;
const MOST_DIFFERENT: f64 = 0.25;
/// Differences that favour the file pass for chance down to this two-sided p-value.
const LEAST_P_VALUE: f64 = 0.02;

/// How one answer of the file compares with the model's.
#[derive(Clone, Copy)]
enum Comparison {
    Same,
    /// `merit` is `Greater` where the file's answer is closer to the truth than the model's.
    Different {
        is_clear: bool,
        merit: Ordering,
    },
}

/// A row of the predictions, and its image in the model's corpus if that has it.
#[derive(Clone, Copy)]
struct Row {
    place: usize,
    image: Option<ImageId>,
}

/// The predictions in a file, with their images and the rows that were drawn for the comparison.
pub(super) struct Given<'a> {
    evaluation: &'a Evaluation,
    corpus: &'a Corpus,
    rows: Vec<Row>,
}

/// The error says why the answers cannot be compared.
pub type Compared = Result<Agreement, &'static str>;
const OTHER_KIND: Compared = Err("they are those of another kind of model");

#[derive(Default, Serialize, JsonSchema)]
pub struct Agreement {
    /// The images that were drawn for the comparison, and those on which the model could be run.
    #[serde(skip)]
    pub images: Coverage,
    /// The answers that were compared: one for each image, or for a detector one for each box.
    pub answers: usize,
    pub different: usize,
    /// Those that differ by more than a change of runtime explains.
    pub clearly_different: usize,
    /// Of the different answers, those in which the predictions are better than the model, and worse.
    pub better: usize,
    pub worse: usize,
    /// The same for a classifier's answers on the field, where those and their images are at hand.
    #[serde(skip)]
    pub field: Option<Box<Agreement>>,
}

impl Agreement {
    fn new(images: Coverage, comparisons: impl IntoIterator<Item = Comparison>) -> Self {
        let mut agreement = Self { images, ..Self::default() };
        for comparison in comparisons {
            agreement.answers += 1;
            if let Comparison::Different { is_clear, merit } = comparison {
                agreement.different += 1;
                agreement.clearly_different += usize::from(is_clear);
                agreement.better += usize::from(merit.is_gt());
                agreement.worse += usize::from(merit.is_lt());
            }
        }
        agreement
    }

    /// Whether the differences are more than two runtimes would have.
    pub fn is_refuted(&self) -> bool {
        let flatters =
            self.better > self.worse && stats::mcnemar(self.better, self.worse) < LEAST_P_VALUE;
        flatters
            || self.clearly_different as f64 > MOST_CLEAR * self.answers as f64
            || self.different as f64 > MOST_DIFFERENT * self.answers as f64
    }
}

impl ModelUnderTest {
    /// Runs the model on the images that `trust` scores with these options.
    pub fn agreement(&self, options: &TrustConfig, context: &RunContext) -> Result<Compared> {
        let evaluation = &read_predictions(options, context)?;
        let Some(corpus) = evaluation.corpus.as_ref().filter(|corpus| corpus.has_pixels) else {
            return Ok(Err("the images that they name were not found"));
        };
        let given = Given { evaluation, corpus, rows: self.draw_rows(corpus, evaluation.size()) };
        Ok(match self.kind.compare(self, &given)? {
            Ok(Agreement { answers: 0, .. }) => {
                Err("the model gave no answer to compare them with")
            }
            compared => compared,
        })
    }

    /// Lets `compare` judge the model's case for each row whose image it has, given the row's place.
    fn compare_cases(
        &self,
        rows: &[Row],
        compare: impl Fn(usize, &Case) -> Vec<Comparison>,
    ) -> Result<Compared> {
        let (places, images): (Vec<_>, Vec<_>) =
            rows.iter().filter_map(|row| Some((row.place, row.image?))).unzip();
        let cases = self.cases_of(&images)?;
        let comparisons =
            places.into_iter().zip(&cases).flat_map(|(place, case)| compare(place, case));
        Ok(Ok(Agreement::new(Coverage { wanted: rows.len(), used: images.len() }, comparisons)))
    }

    /// The first images of the `given` corpus are those of the predictions' rows.
    fn draw_rows(&self, given: &Corpus, rows: usize) -> Vec<Row> {
        let file = |corpus: &Corpus, image: ImageId| resolved(&corpus.file(image));
        let images: HashMap<_, _> = self.corpus.members[0]
            .iter()
            .map(|&image| (file(&self.corpus, image), image))
            .collect();
        let mut places = Vec::from_iter(0..rows);
        places.shuffle(&mut self.corpus.random("agreement"));
        places.truncate(self.budget.max(FEWEST_IMAGES));
        places.sort_unstable();
        let row = |place| Row { place, image: images.get(&file(given, place)).copied() };
        places.into_iter().map(row).collect()
    }
}

/// Reads them as `trust` does, without what only its other checks need.
fn read_predictions(options: &TrustConfig, context: &RunContext) -> Result<Evaluation> {
    let DeploymentConfig { field, field_images, .. } = &options.deployment;
    let mut options = TrustConfig {
        train: None,
        versus: None,
        deployment: DeploymentConfig {
            field: field.clone().filter(|field| data::is_table(field) && !holds_detections(field)),
            field_images: field_images.clone(),
            ..Default::default()
        },
        features: FeatureConfig { kind: Some(Features::Classic), ..Default::default() },
        ..options.clone()
    };
    let path = &options.predictions;
    let is_of_classes = options.columns.prediction.is_some() || options.columns.loss.is_some();
    if !is_of_classes && holds_detections(path) {
        options.columns.threshold = Some(boxes::LEAST_SCORE_READ);
        options.max_detections = Some(usize::MAX);
    }
    let sources = [Source { name: String::new(), path: path.clone() }];
    let TrustConfig { input, features, run, .. } = options.clone();
    let loader = Loader::new(&sources, input, features, run, context)?;
    Ok(crate::loading::read(&options, &[], &loader)?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Judges a thousand answers, with so many slight differences each way and so many clear ones.
    fn is_refuted(better: usize, worse: usize, clear: usize) -> bool {
        let some = |count, is_clear, merit| vec![Comparison::Different { is_clear, merit }; count];
        let mut comparisons = [
            some(better, false, Ordering::Greater),
            some(worse, false, Ordering::Less),
            some(clear, true, Ordering::Equal),
        ]
        .concat();
        comparisons.resize(1000, Comparison::Same);
        Agreement::new(Coverage::whole(1000), comparisons).is_refuted()
    }

    #[test]
    fn only_rare_or_slight_and_even_differences_are_allowed() {
        assert!(!is_refuted(20, 15, 5) && !is_refuted(0, 40, 0) && !is_refuted(6, 0, 0));
        assert!(is_refuted(0, 0, 6) && is_refuted(7, 0, 0) && is_refuted(130, 130, 0));
    }
}
