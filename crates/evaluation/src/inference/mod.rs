//! What the checks of `examine` look at: a model, its images, and its predictions.

mod activations;
mod agreement;
mod alternatives;
pub mod dense;
pub mod loading;
mod objects;

use std::borrow::Borrow;
use std::sync::{Arc, OnceLock};

use corpus::workers::{CancelToken, map_with_progress};
use corpus::{Corpus, Error, ImageId, Result, SkipReason};
use learn::{Random, argmax};
use model::{Predictor, Preprocessing};
use report::Coverage;
use stats::{Estimate, wilson};
use vision::{Canvas, Framing, Picture};

use crate::config::ExamineConfig;

pub use activations::{Activations, Viewed};
pub use agreement::Agreement;
pub use alternatives::{Alternative, Alternatives};
use dense::{Dense, Scene, Target};
pub use objects::{Located, Objects};

pub struct ModelUnderTest {
    pub corpus: Corpus,
    pub model: Box<dyn Predictor>,
    /// For a detector or a segmenter.
    pub dense: Option<Dense>,
    /// The passes through the model that a check may make.
    pub budget: usize,
    /// The number of masks, if saliency maps are by RISE.
    pub rise: Option<usize>,
    /// The false-positive rate for which out-of-distribution thresholds are set.
    pub false_alarms: f64,
    /// Independent images. Every prefix is a stratified sample.
    pub test: Vec<Case>,
    pub field: Vec<Case>,
    pub training: Vec<ImageId>,
    /// The test images that have no class of the model.
    pub left_out: usize,
    /// For the test images and the field, how many could not be read for each one that could.
    pub loss_rates: [f64; 2],
    pub alternatives: Alternatives,
    /// Each output's class in the corpus. Several outputs may share one.
    pub classes: Vec<Option<usize>>,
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
    /// For a detector or a segmenter, whose `label` and `logits` are its target's.
    pub scene: Option<Arc<Scene>>,
}

impl Case {
    pub fn target(&self) -> Option<&Target> {
        self.scene.as_ref()?.target.as_ref()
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

/// Decodes an image in as much detail as this framing can use.
fn decode_for(framing: Framing, corpus: &Corpus, image: ImageId) -> Result<Picture> {
    let (file, side) = (corpus.file(image), framing.detail(vision::WORKING_SIDE));
    let bytes = corpus.blob(image).image().map_err(|error| Error::about(&file, error))?;
    Ok(vision::decode(&bytes, side).map_err(|error| Error::about(&file, error))?.1)
}

impl ModelUnderTest {
    fn new(
        corpus: Corpus,
        model: Box<dyn Predictor>,
        names: Vec<String>,
        classes: Vec<Option<usize>>,
        budget: usize,
        options: &ExamineConfig,
        cancel: CancelToken,
    ) -> Self {
        Self {
            corpus,
            model,
            dense: None,
            budget,
            rise: options.rise,
            false_alarms: options.false_alarms,
            test: Vec::new(),
            field: Vec::new(),
            training: Vec::new(),
            left_out: 0,
            loss_rates: [0.0; 2],
            alternatives: Alternatives::default(),
            classes,
            names,
            cancel,
            objects: Err(SkipReason::Error(
                "The check did not declare that it needs the objects.".into(),
            )),
            activations: OnceLock::new(),
        }
    }

    /// For the checks that look at a classifier's one decision.
    pub fn require_classifier(&self) -> Result<(), SkipReason> {
        match self.dense {
            Some(_) => Err(SkipReason::needs(
                "a classifier; it is not defined for a detector or a segmenter",
            )),
            None => Ok(()),
        }
    }

    fn framing(&self, image: ImageId) -> Framing {
        let usual = self.model.preprocessing().framing;
        self.dense.as_ref().map_or(usual, |dense| dense.framing(usual, self.image_size(image)))
    }

    fn image_size(&self, image: ImageId) -> [u32; 2] {
        let header = &self.corpus.headers[&image];
        [header.width, header.height]
    }

    fn picture(&self, image: ImageId) -> Result<Picture> {
        decode_for(self.framing(image), &self.corpus, image)
    }

    pub fn canvas(&self, image: ImageId) -> Result<Canvas> {
        Ok(self.framing(image).apply(&self.picture(image)?))
    }

    /// Long work with the model, under a progress bar.
    pub fn map<Job: Sync, Done: Send>(
        &self,
        title: &str,
        jobs: &[Job],
        work: impl Fn(&Job) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        map_with_progress(title, &self.cancel, jobs, work)
    }

    /// The second pass over the pixels, for checks that alter them.
    pub fn each<Job: AsRef<Case> + Sync, Done: Send>(
        &self,
        title: &str,
        jobs: &[Job],
        work: impl Fn(&Job, Canvas) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        self.map(title, jobs, |job| work(job, self.canvas(job.as_ref().image)?))
    }

    pub fn logits(&self, canvas: &Canvas) -> Result<Vec<f32>> {
        let logits = self.model.logits(canvas)?;
        let (given, expected) = (logits.len(), self.classes.len());
        (given == expected).then_some(logits).ok_or_else(|| {
            Error::new(format!(
                "the model gives {given} scores for one image and {expected} for another"
            ))
        })
    }

    /// For an altered image of the case.
    pub fn logits_of(&self, case: &Case, canvas: &Canvas) -> Result<Vec<f32>> {
        match &self.dense {
            Some(dense) => self.target_logits(dense, case, canvas, self.model.preprocessing()),
            None => self.logits(canvas),
        }
    }

    /// With another preprocessing.
    fn logits_with(
        &self,
        case: &Case,
        picture: &Picture,
        other: &Preprocessing,
    ) -> Result<Vec<f32>> {
        match &self.dense {
            Some(dense) => {
                self.target_logits(dense, case, &self.framing(case.image).apply(picture), other)
            }
            None => Ok(self.model.logits_with(&other.framing.apply(picture), other)?),
        }
    }

    /// For an image as it is. A failure names the image.
    pub fn answer(&self, image: ImageId) -> Result<Vec<f32>> {
        self.answer_in(&self.corpus, image)
    }

    /// A classifier's logits for an image of any corpus.
    fn answer_in(&self, corpus: &Corpus, image: ImageId) -> Result<Vec<f32>> {
        let framing = self.model.preprocessing().framing;
        self.logits(&framing.apply(&decode_for(framing, corpus, image)?))
            .map_err(|error| Error::new(format!("{error} (for {})", corpus.path(image))))
    }

    /// The true class's highest logit in `own`, less any other class's highest in `others`.
    pub fn lead(&self, case: &Case, own: &[f32], others: &[f32]) -> f32 {
        let best = |logits: &[f32], is_own: bool| {
            let scores = logits
                .iter()
                .zip(&self.classes)
                .filter(|(_, class)| (**class == case.label) == is_own);
            scores.map(|(&logit, _)| logit).fold(-1e30, f32::max)
        };
        best(own, true) - best(others, false)
    }

    /// Above zero for a correct prediction.
    pub fn margin(&self, case: &Case, logits: &[f32]) -> f32 {
        self.lead(case, logits, logits)
    }

    pub fn is_hit(&self, case: &Case, logits: &[f32]) -> bool {
        match (&self.dense, logits.last()) {
            // A second class on the same object does not undo the first.
            (Some(_), Some(&nothing)) => {
                let mut outputs = logits.iter().zip(&self.classes);
                case.label.is_some()
                    && outputs.any(|(&logit, &class)| class == case.label && logit > nothing)
            }
            _ => case.label.is_some() && self.classes[argmax(logits)] == case.label,
        }
    }

    pub fn is_right(&self, case: &Case, canvas: &Canvas) -> Result<bool> {
        Ok(self.is_hit(case, &self.logits_of(case, canvas)?))
    }

    /// The test images that it classifies correctly.
    pub fn hits(&self) -> impl Iterator<Item = &Case> {
        self.test.iter().filter(|case| self.is_hit(case, &case.logits))
    }

    /// Of a check that ran on so many test and field images. Samples are drawn from the readable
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

    /// The first rate less the second, with Newcombe's interval for paired rates.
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
        self.rate(labelled.map(|case| self.is_hit(case, &case.logits)))
    }

    /// The accuracy of its predictions if they were shuffled among the images.
    pub fn chance(&self) -> f64 {
        if self.dense.is_some() {
            return 0.0;
        }
        let mut sizes = vec![0.0; self.corpus.classes().len()];
        self.test.iter().filter_map(|case| case.label).for_each(|class| sizes[class] += 1.0);
        let predicted = self.test.iter().filter_map(|case| self.classes[argmax(&case.logits)]);
        predicted.map(|class| sizes[class]).sum::<f64>() / (self.test.len() as f64).powi(2)
    }

    /// As the data calls it, if it has that class.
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
