//! A task turns each image's truth and prediction into the statistics that metrics are made from.

mod abstentions;
mod average_precision;
mod case_answers;
mod classification;
mod classifier_scores;
mod detection;
mod merging;
mod multi_label;
mod regression;
mod segmentation;

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

pub use abstentions::{Abstentions, RiskCoverage};
pub(crate) use average_precision::AtHalfOverlap;
pub use average_precision::{MeanAveragePrecision, Precisions, Scoring};
pub use classification::Classification;
pub use classifier_scores::Candidate;
pub(crate) use classifier_scores::ClassifierScores;
use data::predictions::NO_CLASS;
pub use detection::{Detection, Outcome};
pub(crate) use merging::case_of_each_image;
pub use merging::{Merged, Unmergeable};
pub use multi_label::MultiLabel;
pub use regression::Regression;
use report::Finding;
pub use segmentation::{MeanIou, Segmentation};
use stats::Ranking;
use stats::detection::Tally;
use stats::survey::ClassPart;

pub use crate::metric::Counts;
use crate::metric::{MeanLoss, Metric};

pub trait Task: Any + Send + Sync {
    fn terms(&self) -> Terms;

    /// Every task has a loss for each image. Slices and forecasts go by its mean.
    fn loss(&self) -> &MeanLoss;

    fn class_names(&self) -> &[String];

    /// Returns how much of each class each image holds: its label, its objects or its pixels.
    fn class_parts(&self) -> Vec<ClassPart>;

    /// Returns each class's objects, or else the images that have it.
    fn class_sizes(&self) -> Vec<usize>;

    /// Returns the images that have each class as one of their labels, where they may have several.
    fn label_sizes(&self) -> Option<Vec<usize>> {
        None
    }

    /// Returns the best models that always give one answer, where that answer is no single class.
    fn constant_models(&self, _weights: &[f64]) -> Vec<ConstantModel> {
        Vec::new()
    }

    /// Returns the mean over classes by which the task is usually judged, if it has one.
    fn set_metric(&self) -> Option<&dyn Metric> {
        None
    }

    /// Returns that metric's part for one class or for all, as a metric of its own.
    fn set_metric_of(&self, _class: Option<usize>) -> Option<Box<dyn Metric>> {
        None
    }

    /// Returns the class whose presence is the question, where there is one.
    fn positive(&self) -> Option<usize> {
        None
    }

    /// Returns what each image has, and what the model found there, of one class. Without a class
    /// it counts all objects or pixels, by which each image then weighs in the mean loss.
    fn tallies(&self, _class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        None
    }

    /// Returns the tallies of the rows that have the class in question, or are said to.
    fn hits(&self, query: Query) -> Option<Hits<'_>> {
        let class = query.class.or(self.positive()).filter(|_| query.constant.is_none())?;
        Some(without_empty(self.tallies(Some(class))?.into_owned()))
    }

    /// Returns each image's yes or no on the class in question, where whole images have classes.
    fn answers(&self, _query: Query) -> Option<Vec<Answer>> {
        None
    }

    /// Returns each image's score for a class, or for the positive one, where the model gives scores.
    fn scores(&self, _class: Option<usize>) -> Option<ClassScores> {
        None
    }

    /// Returns the order of the images by those scores. A task may keep it, so as to sort only once.
    fn ranking(&self, class: Option<usize>) -> Option<Arc<Ranking>> {
        self.scores(class).map(|scores| Arc::new(Ranking::new(&scores.has_class, &scores.scores)))
    }

    /// Returns the stated chance that each answer is right, and as `has_class` whether it is.
    fn confidences(&self) -> Option<ClassScores> {
        None
    }

    /// Whether its scores have no threshold. Its loss then counts the pairs that are ranked wrongly.
    fn only_ranks(&self) -> bool {
        false
    }

    /// Returns thresholds for such scores, from the strictest on, with their merits at these weights.
    fn thresholds(&self, _weights: &[f64]) -> Option<Vec<Candidate>> {
        None
    }

    /// Returns the stated share of the population that has a class, or the positive one.
    fn prevalence(&self, _class: Option<usize>) -> Option<f64> {
        None
    }

    fn abstentions(&self) -> Option<&Abstentions> {
        None
    }

    fn abstains(&self, row: usize) -> bool {
        self.abstentions().is_some_and(|all| all.abstains[row])
    }

    /// Returns whether each image is known to have a class or to lack it, if any is not. A recipe's
    /// metric of that class leaves the others out.
    fn known_rows(&self, _class: usize) -> Option<Vec<bool>> {
        None
    }

    /// Returns how many things in an image can go wrong, and how many did, if they can be counted.
    fn counts(&self, _row: usize) -> Option<Counts> {
        None
    }

    /// Returns all that is wrong in an image, which may be more than its loss counts.
    fn all_errors(&self, _row: usize) -> Option<Counts> {
        None
    }

    /// Returns how badly each image went, in the units of the user's column. Two models' images are
    /// compared by it.
    fn shortfalls(&self) -> Vec<f64> {
        self.loss().losses.iter().map(|&loss| self.loss().unscaled(loss)).collect()
    }

    /// Returns the metric of the whole set for each size of object.
    fn size_bands(&self) -> Vec<SizeBand> {
        Vec::new()
    }

    /// Returns the one among a case's images that stands for it in tables and pictures.
    fn representative(&self, images: &[usize]) -> usize {
        images[0]
    }

    /// Returns the task with one row for each case, whose first image is its representative.
    fn merged(&self, _cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
        Err(Unmergeable::Predictions)
    }

    /// Returns the kinds of error by which groups are compared, with the main one first.
    fn error_kinds(&self) -> Vec<ErrorKind> {
        vec![ErrorKind { name: self.loss().name(), class: None, count: None }]
    }

    /// Returns the wrong answers among what each image has of a class, and among all else that it
    /// has. It is `None` where no constant answer can be given.
    fn errors_beside(&self, _class: usize) -> Option<[Vec<Counts>; 2]> {
        None
    }

    /// Returns what each object or pixel was taken for.
    fn confusions(&self) -> Option<Vec<Confusion>> {
        None
    }

    /// Says what the model did with an image, as the caption of its picture.
    fn caption(&self, row: usize) -> String;

    /// Returns the doubts about the input.
    fn findings(&self) -> &[Finding] {
        &[]
    }

    /// Names the predictions that a score does not count.
    fn left_out(&self) -> &[String] {
        &[]
    }
}

/// A model that gives every image the same answer.
pub struct ConstantModel {
    /// That answer in words, such as "the median (42)".
    pub answer: String,
    pub task: Box<dyn Task>,
}

pub struct SizeBand {
    pub name: &'static str,
    pub metric: Box<dyn Metric>,
    /// The objects of that size.
    pub parts: Vec<ClassPart>,
}

/// How messages speak of a task.
#[derive(Clone, Copy)]
pub struct Terms {
    /// The form of its predictions, such as "detections".
    pub format: &'static str,
    /// What a row stands for, such as "test image".
    pub row: &'static str,
    /// What its errors are counted in, such as "objects".
    pub trials: &'static str,
    /// The name of the share that [`Task::all_errors`] counts.
    pub all_errors: Option<&'static str>,
    /// What becomes of the images without a prediction.
    pub fate_of_missing: &'static str,
    /// The share of the images for which a model may rightly have no prediction.
    pub usual_missing_share: f64,
    /// The flag of its usual target, with a placeholder for the value.
    pub target_flag: &'static str,
}

/// The part of a task that a metric is about.
#[derive(Clone, Copy, Default)]
pub struct Query {
    /// Without one, a metric is about the positive class or about all classes together.
    pub class: Option<usize>,
    /// The score from which a detection counts, or an image is positive, in place of `--threshold`.
    pub threshold: Option<f64>,
    /// The class of a constant answer, which then takes the model's place.
    pub constant: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Answer {
    pub has_class: bool,
    /// Whether the model names the class. It is `None` where the model gave no answer.
    pub names_class: Option<bool>,
}

impl Answer {
    pub fn tally(self) -> Tally {
        let (has, says) = (self.has_class, self.names_class == Some(true));
        let [objects, found, false_alarms] = [has, has && says, says && !has].map(f64::from);
        Tally { objects, found, false_alarms, loose: 0.0 }
    }
}

pub struct ClassScores {
    pub has_class: Vec<bool>,
    /// A higher one speaks for the class. It is not a number where the model gave none.
    pub scores: Vec<f64>,
    pub are_probabilities: bool,
}

#[derive(Clone, Copy)]
pub struct ErrorKind {
    pub name: &'static str,
    /// The class whose tallies it goes by, unless it goes by those of all.
    pub class: Option<usize>,
    /// It is `None` for the task's loss.
    pub count: Option<fn(&Tally) -> Counts>,
}

/// The objects or pixels of one image that have one true and one predicted class.
#[derive(Clone, Copy)]
pub struct Confusion {
    pub row: usize,
    /// The true and the predicted class. `None` stands for no object, or for no answer.
    pub classes: [Option<usize>; 2],
    pub amount: f64,
}

impl dyn Task {
    /// Returns the metric by which the task is usually judged.
    pub fn primary(&self) -> &dyn Metric {
        self.set_metric().unwrap_or(self.loss())
    }

    /// Returns the sizes of the classes that have metrics of their own. Those of the others are zero.
    pub fn scored_sizes(&self) -> Vec<usize> {
        self.label_sizes().unwrap_or_else(|| self.class_sizes())
    }

    /// Returns for each row whether it has the positive class.
    pub fn positives(&self) -> Option<Vec<bool>> {
        let of_answers = || {
            self.answers(Query::default())?.iter().map(|answer| Some(answer.has_class)).collect()
        };
        self.scores(None).map(|scores| scores.has_class).or_else(of_answers)
    }

    /// Returns the stated prevalence, if the metric with this key is computed at it.
    pub fn prevalence_for(&self, key: &str, class: Option<usize>) -> Option<f64> {
        self.prevalence(class).filter(|_| ["ppv", "npv", "precision"].contains(&key))
    }

    /// Returns what must follow the name of the metric with this key: " at a prevalence of 2%".
    pub fn proviso(&self, key: &str, class: Option<usize>) -> String {
        let prevalence = self.prevalence_for(key, class);
        let spelt = |share: f64| format!(" at a prevalence of {}%", words::figure(100.0 * share));
        let of_answers = self.abstentions().and_then(|abstentions| match key {
            "coverage" => abstentions.cut.map(|cut| format!(" at a confidence of {cut} or more")),
            _ => Some(" among the answers".into()),
        });
        prevalence.map(spelt).into_iter().chain(of_answers).collect()
    }

    /// Returns the class that a query is about, or else each class that some image has.
    pub fn classes_of(&self, query: Query) -> Vec<usize> {
        let all = || {
            let (sizes, names) = (self.scored_sizes(), self.class_names());
            let is_present = |&class: &usize| sizes[class] > 0 && names[class] != NO_CLASS;
            (0..sizes.len()).filter(is_present).collect()
        };
        query.class.or(self.positive()).map_or_else(all, |class| vec![class])
    }

    /// Puts a figure of the set metric under the report's two keys for it: `map`, then `miou`.
    pub fn keyed<T: Copy>(&self, figure: Option<T>) -> [Option<T>; 2] {
        ["map", "miou"].map(|key| figure.filter(|_| self.primary().definition().key == key))
    }

    /// Returns the share of an image that is wrong.
    pub fn image_error(&self, row: usize) -> f64 {
        self.all_errors(row).map_or(self.loss().losses[row], |all| all.errors / all.trials)
    }

    /// Whether each image is one trial, which is right or wrong.
    pub fn is_binary(&self) -> bool {
        self.loss().ceiling.is_none() && self.tallies(None).is_none()
    }

    /// Returns the task as its own type, for a method that suits no other.
    pub fn downcast<T: Task>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub(crate) fn downcast_mut<T: Task>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }

    pub fn classification(&self) -> Option<&Classification> {
        self.downcast()
    }

    pub fn detection(&self) -> Option<&Detection> {
        self.downcast()
    }
}

/// Rows with their tallies, in rising order. They are made on demand, as there may be millions.
pub type Hits<'a> = Box<dyn Iterator<Item = (usize, Tally)> + 'a>;

fn without_empty(tallies: Vec<Tally>) -> Hits<'static> {
    let rows = tallies.into_iter().enumerate();
    Box::new(rows.filter(|(_, tally)| tally.objects + tally.false_alarms > 0.0))
}
