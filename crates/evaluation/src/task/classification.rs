//! A classifier's answers beside the labels, or only whether each was right.

use std::borrow::Cow;
use std::sync::OnceLock;

use data::Levels;
use data::predictions::Predictions;
use stats::detection::Tally;
use stats::survey::ClassPart;

use super::{Answer, Counts, ErrorKind, Query, Task, Terms};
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
    /// For each class, the rows that have it or are said to.
    pub(crate) class_rows: OnceLock<Vec<Vec<u32>>>,
}

impl Classification {
    /// Scores each predicted class against its label. Both are places among the `classes`.
    pub fn of_answers(labels: Vec<u32>, predicted: Vec<u32>, classes: Levels) -> Self {
        let losses =
            labels.iter().zip(&predicted).map(|(label, predicted)| f64::from(label != predicted));
        Self {
            loss: MeanLoss { name: "error", losses: losses.collect(), ceiling: None },
            labels,
            errors: None,
            predictions: Predictions { classes: predicted, ..Predictions::default() },
            positive: None,
            classes,
            top_k: Vec::new(),
            class_rows: OnceLock::new(),
        }
    }

    /// Returns the class that a query is about, if the table names the predicted classes.
    fn class_of(&self, query: Query) -> Option<usize> {
        query.class.or(self.positive()).filter(|_| !self.predictions.classes.is_empty())
    }

    fn answer(&self, row: usize, class: usize, constant: Option<usize>) -> Answer {
        let predicted =
            Some(self.predictions.classes[row]).filter(|&class| class != Levels::MISSING);
        let predicted = constant.or(predicted.map(|class| class as usize));
        Answer {
            has_class: self.labels[row] as usize == class,
            names_class: predicted.map(|predicted| predicted == class),
        }
    }

    fn rows_of(&self, class: usize) -> &[u32] {
        let index = || {
            let mut rows = vec![Vec::new(); self.classes.names.len()];
            for (row, (&label, &predicted)) in
                (0..).zip(self.labels.iter().zip(&self.predictions.classes))
            {
                rows[label as usize].push(row);
                if let Some(rows) = rows.get_mut(predicted as usize).filter(|_| predicted != label)
                {
                    rows.push(row);
                }
            }
            rows
        };
        &self.class_rows.get_or_init(index)[class]
    }

    /// Of two classes without a usual name, groups are compared on the rarer.
    fn positive_or_rarer(&self) -> Option<usize> {
        let rarer = || {
            let of_second = self.labels.iter().filter(|&&label| label == 1).count();
            (self.labels.iter().max() == Some(&1))
                .then(|| usize::from(2 * of_second <= self.labels.len()))
        };
        self.class_of(Query { class: self.positive().or_else(rarer), ..Query::default() })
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

    fn positive(&self) -> Option<usize> {
        self.positive.map(|class| class as usize)
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let answers = self.answers(Query { class: Some(class?), ..Query::default() })?;
        Some(answers.into_iter().map(Answer::tally).collect())
    }

    fn hits(&self, query: Query) -> Option<Vec<(usize, Tally)>> {
        let class = self.class_of(query)?;
        let hit = |row: usize| (row, self.answer(row, class, query.constant).tally());
        Some(match query.constant {
            Some(_) => (0..self.labels.len()).map(hit).collect(),
            None => self.rows_of(class).iter().map(|&row| hit(row as usize)).collect(),
        })
    }

    fn answers(&self, query: Query) -> Option<Vec<Answer>> {
        let class = self.class_of(query)?;
        Some((0..self.labels.len()).map(|row| self.answer(row, class, query.constant)).collect())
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
        let class = self.positive_or_rarer();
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
