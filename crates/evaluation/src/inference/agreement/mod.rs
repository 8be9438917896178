//! Whether a file of predictions holds the answers that the model gives.
//!
//! Two runtimes never agree to the last digit, so a few answers may differ slightly. They may not
//! differ clearly, often, or always in the file's favour.

mod boxes;
mod classes;
mod pixels;

use std::cmp::Ordering;
use std::collections::HashMap;

use corpus::config::{FeatureConfig, Features};
use corpus::guard::resolved;
use corpus::loading::{Loader, Source};
use corpus::{Corpus, ImageId, Result, RunContext};
use data::detections::holds_detections;
use rand::seq::SliceRandom;
use report::Coverage;

use super::ModelUnderTest;
use super::dense::{Dense, Predicted};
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

#[derive(Default)]
pub struct Agreement {
    /// The images that were drawn for the comparison, and those on which the model could be run.
    pub images: Coverage,
    /// A classifier and a segmenter have one answer for each image, and a detector one for each box.
    pub answers: usize,
    pub different: usize,
    pub clearly_different: usize,
    /// Of the different answers, those in which the file is better than the model, and worse.
    pub better: usize,
    pub worse: usize,
    /// The same for a classifier's answers on the field, where those and their images are at hand.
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
    /// Runs the model on the images that `trust` scores with these options. The inner error says why
    /// the answers cannot be compared.
    pub fn agreement(
        &self,
        options: &TrustConfig,
        context: &RunContext,
    ) -> Result<Result<Agreement, &'static str>> {
        let given = read_predictions(options, context)?;
        let Some(corpus) = given.corpus.as_ref().filter(|corpus| corpus.has_pixels) else {
            return Ok(Err("the images that they name were not found"));
        };
        let is_segmenter = self.dense.as_ref().map(Dense::is_semantic);
        let mut rows = self.draw_rows(corpus, given.size());
        let wanted = rows.len();
        // A classifier can be run on any image, such as those of a plan.
        rows.retain(|row| match self.dense {
            Some(_) => row.image.is_some(),
            None => !corpus.unreadable.contains(&row.place),
        });
        let task = &*given.task;
        let comparisons =
            match (task.classification(), task.detection(), task.downcast(), is_segmenter) {
                (Some(task), .., None) if classes::are_comparable(task, &rows) => {
                    classes::compare(self, task, corpus, &rows)?
                }
                (Some(_), .., None) => return Ok(Err("they name no predicted class")),
                (_, Some(task), _, Some(false)) => boxes::compare(self, task, &rows)?,
                (.., Some(task), Some(true)) => pixels::compare(self, task, &rows)?,
                _ => return Ok(Err("they are those of another kind of model")),
            };
        if comparisons.is_empty() {
            return Ok(Err("the model gave no answer to compare them with"));
        }
        let field = match given.task.classification().zip(given.deployment.field.as_ref()) {
            Some((task, field)) => classes::compare_field(self, task, corpus, &rows, field)?,
            None => Vec::new(),
        };
        let field =
            (!field.is_empty()).then(|| Agreement::new(Coverage::whole(field.len()), field).into());
        Ok(Ok(Agreement {
            field,
            ..Agreement::new(Coverage { wanted, used: rows.len() }, comparisons)
        }))
    }

    /// Lets `compare` judge a detector's or a segmenter's answer for each row. The model is run only
    /// on the images that it has not seen yet.
    fn compare_densely(
        &self,
        rows: &[Row],
        compare: impl Fn(&Row, ImageId, &Predicted) -> Vec<Comparison>,
    ) -> Result<Vec<Comparison>> {
        let dense = self.dense.as_ref().expect("it is a detector or a segmenter");
        let mut answers: HashMap<ImageId, &Predicted> =
            dense.predictions.images.iter().map(|(image, answer)| (*image, answer)).collect();
        let images = rows.iter().filter_map(|row| row.image);
        let unseen = Vec::from_iter(images.filter(|image| !answers.contains_key(image)));
        let (_, further) = self.predict_densely(dense, &unseen)?;
        answers.extend(further.images.iter().map(|(image, answer)| (*image, answer)));
        let of_row = |row: &Row| row.image.map(|image| compare(row, image, answers[&image]));
        Ok(rows.iter().filter_map(of_row).flatten().collect())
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

    /// Of a thousand answers, with so many slight differences for and against the file, and clear ones.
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
