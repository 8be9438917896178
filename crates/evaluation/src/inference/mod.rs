//! What the checks of `examine` look at: a model, its images, and its predictions.

mod activations;
mod agreement;
mod alternatives;
mod kinds;
pub mod loading;
mod objects;

use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use corpus::settings::Settings;
use corpus::workers::{CancelToken, map_with_model};
use corpus::{Corpus, Error, ImageId, Result, SkipReason};
use data::number_distinct;
use learn::{Random, argmax};
use model::{Predictor, Preprocessing};
use report::Coverage;
use stats::{Estimate, wilson};
use vision::{Canvas, Framing, Picture};

use crate::input::Evaluation;
use crate::listing::Estimates;
use crate::registry::Cost;
use crate::task::Task;

pub use activations::{Activations, Viewed};
pub use agreement::{Agreement, Compared};
pub use alternatives::{Alternative, Alternatives};
pub use kinds::{Answers, COLUMNS, Profile, Scores, Uncertainty};
use kinds::{Detected, Kind, PredictedMask, Target};
pub use objects::{Located, Objects};

pub struct ModelUnderTest {
    pub corpus: Corpus,
    pub model: Box<dyn Predictor>,
    kind: Box<dyn Kind>,
    /// The passes through the model that a check may make.
    pub budget: usize,
    /// The passes through a rewritten copy of it, which runs on the CPU, one image at a time.
    pub inner_budget: usize,
    /// The number of masks, if saliency maps are by RISE.
    pub rise: Option<usize>,
    /// The false-positive rate for which out-of-distribution thresholds are set.
    pub false_alarms: f64,
    /// These images are independent, and every prefix is a stratified sample.
    pub test: Vec<Case>,
    /// The `test` images, and then any others that count towards the `scores`.
    pub scored: Vec<Case>,
    pub scores: Option<Scores>,
    pub field: Vec<Case>,
    pub training: Vec<ImageId>,
    /// The test images that have no class of the model.
    pub left_out: usize,
    /// It gives the unreadable images for each readable one, of the test set and of the field.
    pub loss_rates: [f64; 2],
    pub alternatives: Alternatives,
    /// Each output's class in the corpus. Several outputs may share one.
    pub classes: Vec<Option<usize>>,
    /// The masks' class of the value 0, where the model was trained to ignore that.
    pub unlabelled: Option<usize>,
    names: Vec<String>,
    cancel: CancelToken,
    objects: Result<Objects, SkipReason>,
    activations: OnceLock<Result<Activations, SkipReason>>,
}

#[derive(Clone)]
pub struct Case {
    pub image: ImageId,
    pub label: Option<usize>,
    pub logits: Vec<f32>,
    scene: Arc<Scene>,
}

/// What a detector or a segmenter made of one image. Its case has the label and logits of the target.
#[derive(Default)]
struct Scene {
    target: Option<Target>,
    /// A detector's highest score, or a segmenter's mean margin.
    confidence: Option<f32>,
    features: Vec<f32>,
    detected: Vec<Detected>,
    mask: PredictedMask,
}

impl Case {
    fn target(&self) -> Option<&Target> {
        self.scene.target.as_ref()
    }
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let total = log_sum_exp(logits);
    logits.iter().map(|logit| (logit - total).exp()).collect()
}

pub fn log_sum_exp(logits: &[f32]) -> f32 {
    let largest = logits[argmax(logits)];
    largest + logits.iter().map(|logit| (logit - largest).exp()).sum::<f32>().ln()
}

fn image_size(corpus: &Corpus, image: ImageId) -> [u32; 2] {
    let header = &corpus.headers[&image];
    [header.width, header.height]
}

/// Names the image on which the model failed.
fn failure_on<Cause: Display>(corpus: &Corpus, image: ImageId) -> impl Fn(Cause) -> Error {
    move |cause| Error::new(format!("{cause} (for {})", corpus.path(image)))
}

/// Decodes an image in as much detail as this framing can use.
fn decode_for(framing: Framing, corpus: &Corpus, image: ImageId) -> Result<Picture> {
    let (file, side) = (corpus.file(image), framing.detail(vision::WORKING_SIDE));
    let bytes = corpus.blob(image).image().map_err(|error| Error::about(&file, error))?;
    Ok(vision::decode(&bytes, side).map_err(|error| Error::about(&file, error))?.1)
}

impl ModelUnderTest {
    pub fn profile(&self) -> Profile {
        self.kind.focus().profile()
    }

    fn framing(&self, image: ImageId) -> Framing {
        self.kind
            .focus()
            .framing(self.model.preprocessing().framing, image_size(&self.corpus, image))
    }

    fn picture(&self, image: ImageId) -> Result<Picture> {
        decode_for(self.framing(image), &self.corpus, image)
    }

    pub fn canvas(&self, image: ImageId) -> Result<Canvas> {
        Ok(self.framing(image).apply(&self.picture(image)?))
    }

    /// Does long work with the model, under a progress bar.
    pub fn map<Job: Sync, Done: Send>(
        &self,
        title: &str,
        jobs: &[Job],
        work: impl Fn(&Job) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        map_with_model(title, &self.cancel, Some(self.model.batcher()), jobs, work)
    }

    /// Makes the second pass over the pixels, for checks that alter them.
    pub fn each<Job: AsRef<Case> + Sync, Done: Send>(
        &self,
        title: &str,
        jobs: &[Job],
        work: impl Fn(&Job, Canvas) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        self.map(title, jobs, |job| work(job, self.canvas(job.as_ref().image)?))
    }

    /// Runs the model on an altered image of the case.
    pub fn logits_of(&self, case: &Case, canvas: &Canvas) -> Result<Vec<f32>> {
        self.kind.focus().logits(self, case.target(), canvas, self.model.preprocessing())
    }

    /// Returns the model's answers for these images, as `trust` reads them.
    pub fn answers(&self, images: &[ImageId]) -> Result<Answers> {
        self.kind.answers(self, images)
    }

    /// Returns the case of each image, and runs the model only on those that it has not seen.
    fn cases_of(&self, images: &[ImageId]) -> Result<Vec<Case>> {
        let seen = self.scored.iter().chain(&self.field);
        let mut cases: HashMap<_, _> = seen.map(|case| (case.image, case)).collect();
        let unseen = images.iter().copied().filter(|image| !cases.contains_key(image));
        let further = self.kind.predict(self, &Vec::from_iter(unseen))?;
        cases.extend(further.iter().map(|case| (case.image, case)));
        Ok(images.iter().map(|image| cases[image].clone()).collect())
    }

    /// Returns the metrics that `trust` gives for a task whose rows are the `scored` images.
    fn metrics(&self, task: impl Task) -> Estimates {
        let clusters = self.scored.iter().map(|case| Some(self.corpus.cluster(case.image)));
        let Settings { confidence, seed, .. } = self.corpus.settings;
        let test = Evaluation::of_task(Box::new(task), number_distinct(clusters), confidence, seed);
        let rows = Vec::from_iter(test.rows());
        test.listing(None, Cost::Bootstrap, &[]).estimates(test.scorer(), &rows)
    }

    /// Returns a classifier's logits for an image of any corpus.
    fn logits_in(&self, corpus: &Corpus, image: ImageId) -> Result<Vec<f32>> {
        let preprocessing @ Preprocessing { framing, .. } = self.model.preprocessing();
        let canvas = framing.apply(&decode_for(*framing, corpus, image)?);
        self.kind
            .focus()
            .logits(self, None, &canvas, preprocessing)
            .map_err(failure_on(corpus, image))
    }

    /// Returns the label's highest logit in `of_label`, less any other's highest in `of_others`.
    pub fn lead(&self, case: &Case, of_label: &[f32], of_others: &[f32]) -> f32 {
        let best = |logits: &[f32], is_label: bool| {
            let scores = logits
                .iter()
                .zip(&self.classes)
                .filter(|(_, class)| (**class == case.label) == is_label);
            scores.map(|(&logit, _)| logit).fold(-1e30, f32::max)
        };
        best(of_label, true) - best(of_others, false)
    }

    /// The margin is above zero for a correct prediction.
    pub fn margin(&self, case: &Case, logits: &[f32]) -> f32 {
        self.lead(case, logits, logits)
    }

    pub fn is_hit(&self, case: &Case, logits: &[f32]) -> bool {
        case.label.is_some_and(|label| self.kind.focus().is_hit(&self.classes, label, logits))
    }

    /// Whether the model is right about the image as it is.
    pub fn gets_right(&self, case: &Case) -> bool {
        self.is_hit(case, &case.logits)
    }

    pub fn is_right(&self, case: &Case, canvas: &Canvas) -> Result<bool> {
        Ok(self.is_hit(case, &self.logits_of(case, canvas)?))
    }

    /// Returns the test images that it classifies correctly.
    pub fn hits(&self) -> impl Iterator<Item = &Case> {
        self.test.iter().filter(|case| self.gets_right(case))
    }

    /// Returns the coverage of so many test and field images. Samples are drawn from the readable
    /// images, so each wanted its share of the others too.
    pub fn coverage_of(&self, test: usize, field: usize) -> Coverage {
        let lost = test as f64 * self.loss_rates[0] + field as f64 * self.loss_rates[1];
        Coverage { wanted: test + field + lost.round() as usize, used: test + field }
    }

    pub fn rate(&self, outcomes: impl IntoIterator<Item = bool>) -> Estimate {
        let outcomes: Vec<bool> = outcomes.into_iter().collect();
        let (successes, trials) =
            (outcomes.iter().filter(|&&outcome| outcome).count() as f64, outcomes.len() as f64);
        wilson(successes / trials, trials, self.corpus.settings.confidence)
    }

    /// Returns the first rate less the second, with Newcombe's interval for paired rates.
    pub fn paired_gap(&self, pairs: &[[bool; 2]]) -> Estimate {
        let [first, second] = [0, 1].map(|side| self.rate(pairs.iter().map(|pair| pair[side])));
        let both = self.rate(pairs.iter().map(|pair| pair[0] && pair[1])).value;
        let spread =
            (first.value * (1.0 - first.value) * second.value * (1.0 - second.value)).sqrt();
        let covariance = (both - first.value * second.value - 0.5 / pairs.len() as f64).max(0.0);
        first.minus_correlated(second, if spread > 0.0 { covariance / spread } else { 0.0 })
    }

    pub fn accuracy(&self) -> Estimate {
        let labelled = self.test.iter().filter(|case| case.label.is_some());
        self.rate(labelled.map(|case| self.gets_right(case)))
    }

    /// Returns the output that the model gives for the image as a whole, if it gives one.
    pub fn answer(&self, case: &Case) -> Option<usize> {
        self.kind.focus().answer(case)
    }

    /// Returns the accuracy of its predictions if they were shuffled among the images.
    pub fn chance(&self) -> f64 {
        let mut sizes = vec![0.0; self.corpus.classes().len()];
        self.test.iter().filter_map(|case| case.label).for_each(|class| sizes[class] += 1.0);
        let predicted = self.test.iter().filter_map(|case| self.classes[self.answer(case)?]);
        predicted.fold(0.0, |hits, class| hits + sizes[class]) / (self.test.len() as f64).powi(2)
    }

    /// Returns the data's name for an output's class, or else the model's.
    pub fn name_of(&self, output: usize) -> &str {
        match self.classes.get(output) {
            Some(Some(class)) => &self.corpus.classes()[*class],
            _ => self.names.get(output).map_or("nothing", String::as_str),
        }
    }

    pub fn label_of(&self, case: &Case) -> &str {
        case.label.map_or("", |class| &self.corpus.classes()[class])
    }

    pub fn random(&self, case: &Case, purpose: &str) -> Random {
        self.corpus.random(&format!("{purpose} {}", self.corpus.path(case.image)))
    }
}

impl Borrow<Corpus> for ModelUnderTest {
    fn borrow(&self) -> &Corpus {
        &self.corpus
    }
}

impl AsRef<Case> for Case {
    fn as_ref(&self) -> &Case {
        self
    }
}
