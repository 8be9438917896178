//! A classifier's answers beside the labels, or only whether each was right.

use std::borrow::Cow;

use data::Levels;
use data::predictions::Predictions;
use stats::detection::Tally;
use stats::survey::ClassPart;

use super::{Counts, ErrorKind, Task, Terms};
use crate::metric::{MeanLoss, Metric};

pub struct Classification {
    /// The error, or a graded loss.
    pub loss: MeanLoss,
    /// It is empty where the table says only whether each image was right.
    pub labels: Vec<u32>,
    /// Beside a graded loss, 1 for each wrong answer and 0 for each right one, where the table tells.
    pub(crate) errors: Option<Vec<f64>>,
    pub predictions: Predictions,
    /// The class that `--positive` or a usual name marks.
    pub positive: Option<u32>,
    pub classes: Levels,
    pub top_k: Vec<usize>,
}

impl Classification {
    /// Makes the task from each image's label, and whether the answer was right.
    pub fn of_answers<'a>(answers: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let mut classes = Levels::default();
        let (labels, losses) =
            answers.map(|(label, is_right)| (classes.code(label), f64::from(!is_right))).unzip();
        let (loss, predictions) =
            (MeanLoss { name: "error", losses, ceiling: None }, Predictions::default());
        Self { loss, labels, errors: None, predictions, positive: None, classes, top_k: Vec::new() }
    }

    fn tally(&self, row: usize, class: usize) -> Tally {
        let [has, says] =
            [&self.labels, &self.predictions.classes].map(|all| all[row] as usize == class);
        let [objects, found, false_alarms] = [has, has && says, says && !has].map(f64::from);
        Tally { objects, found, false_alarms, loose: 0.0 }
    }

    /// Whether each row is a pair of images, which match or not.
    pub fn is_pairs(&self) -> bool {
        self.predictions.cut.is_some_and(|cut| cut.is_pairs)
    }
}

impl Task for Classification {
    fn terms(&self) -> Terms {
        Terms {
            format: "table",
            row: "test prediction",
            trials: "images",
            all_errors: None,
            fate_of_missing: "An empty prediction counts as an error, and an image without a row is not scored",
            usual_missing_share: 0.0,
            target_flag: "--max-error RATE",
        }
    }

    fn loss(&self) -> &MeanLoss {
        &self.loss
    }

    fn class_names(&self) -> &[String] {
        &self.classes.names
    }

    fn class_parts(&self) -> Vec<ClassPart> {
        let class = |row: usize| self.labels.get(row).map_or(0, |&label| label as usize);
        let part = |row| ClassPart { row, class: class(row), amount: 1.0 };
        (0..self.loss.losses.len()).map(part).collect()
    }

    fn class_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.classes.names.len()];
        self.labels.iter().for_each(|&label| sizes[label as usize] += 1);
        sizes
    }

    /// Of two classes without a usual name it is the rarer.
    fn positive(&self) -> Option<usize> {
        let rarer = || {
            let of_second = self.labels.iter().filter(|&&label| label == 1).count();
            (self.labels.iter().max() == Some(&1))
                .then(|| u32::from(2 * of_second <= self.labels.len()))
        };
        self.predictions.classes.first()?;
        Some(self.positive.or_else(rarer)? as usize)
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let class = class.filter(|_| !self.predictions.classes.is_empty())?;
        Some((0..self.labels.len()).map(|row| self.tally(row, class)).collect())
    }

    fn counts(&self, row: usize) -> Option<Counts> {
        self.loss.ceiling.is_none().then(|| Counts { trials: 1.0, errors: self.loss.losses[row] })
    }

    fn error_kinds(&self) -> Vec<ErrorKind> {
        let false_positives: fn(&Tally) -> Counts =
            |tally| Counts { trials: 1.0 - tally.objects, errors: tally.false_alarms };
        let names = match self.is_pairs() {
            true => ["false match rate", "false non-match rate"],
            false => ["false positive rate", "false negative rate"],
        };
        let class = self.positive();
        let sides =
            names.into_iter().zip([false_positives, Counts::misses]).filter(|_| class.is_some());
        let whole = ErrorKind { name: self.loss.name(), class: None, count: None };
        let sides = sides.map(|(name, count)| ErrorKind { name, class, count: Some(count) });
        [whole].into_iter().chain(sides).collect()
    }

    fn errors_beside(&self, class: usize) -> Option<[Vec<Counts>; 2]> {
        self.labels.first()?;
        let errors =
            if self.loss.ceiling.is_some() { self.errors.as_ref()? } else { &self.loss.losses };
        Some([true, false].map(|has_class| {
            let counts = |(&label, errors): (&u32, &f64)| {
                let trials = f64::from((label as usize == class) == has_class);
                Counts { trials, errors: trials * errors }
            };
            self.labels.iter().zip(errors).map(counts).collect()
        }))
    }

    fn caption(&self, row: usize) -> String {
        let name = |classes: &[u32]| self.classes.names.get(*classes.get(row)? as usize);
        match (name(&self.labels), name(&self.predictions.classes)) {
            (Some(label), Some(predicted)) if label != predicted => {
                format!("{label}, taken for {predicted}")
            }
            (label, _) => label.cloned().unwrap_or_default(),
        }
    }
}
