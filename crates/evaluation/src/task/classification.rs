//! A classifier's answers beside the labels, or only whether each was right.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use data::Levels;
use data::predictions::{Predictions, Scores};
use stats::Ranking;
use stats::detection::Tally;
use stats::survey::ClassPart;

use super::{
    Abstentions, Answer, Candidate, ClassScores, ClassifierScores, Counts, ErrorKind, Hits, Query,
    Task, Terms,
};
use crate::metric::{MeanLoss, Metric};
use crate::task::{Merged, Unmergeable};

/// The first two classes of an anomaly task. The kinds of defect follow them.
const NORMAL: usize = 0;
const DEFECT: usize = 1;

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
    pub(crate) scores: ClassifierScores,
    /// Each label as it is written, where `labels` has several kinds of defect as one class.
    pub(crate) defects: Vec<u32>,
    /// The threshold that half of the clusters chose for scores that only rank.
    pub(crate) chosen_threshold: Option<f64>,
    /// The stated share of the population that has the positive class.
    pub(crate) prevalence: Option<f64>,
    pub(crate) abstentions: Option<Abstentions>,
    /// For each class, the rows that have it or are said to.
    pub(crate) class_rows: OnceLock<Vec<Vec<u32>>>,
    /// For each class, the classes that are its labels, where cells list several.
    pub(crate) members: OnceLock<Option<Vec<Vec<u32>>>>,
}

impl Classification {
    /// Scores each predicted class against its label. Both are places among the `classes`.
    pub fn of_answers(labels: Vec<u32>, predicted: Vec<u32>, classes: Levels) -> Self {
        let losses =
            labels.iter().zip(&predicted).map(|(label, predicted)| f64::from(label != predicted));
        Self {
            loss: MeanLoss {
                name: "error",
                losses: losses.collect(),
                ceiling: None,
                amounts: None,
            },
            labels,
            errors: None,
            predictions: Predictions { classes: predicted, ..Predictions::default() },
            positive: None,
            classes,
            top_k: Vec::new(),
            scores: ClassifierScores::default(),
            defects: Vec::new(),
            chosen_threshold: None,
            prevalence: None,
            abstentions: None,
            class_rows: OnceLock::new(),
            members: OnceLock::new(),
        }
    }

    /// Returns a task with the same classes and settings, and with other rows or answers.
    pub(crate) fn with(
        &self,
        labels: Vec<u32>,
        predictions: Predictions,
        losses: Vec<f64>,
    ) -> Self {
        Self {
            loss: MeanLoss { losses, ..self.loss },
            labels,
            errors: None,
            predictions,
            positive: self.positive,
            classes: self.classes.clone(),
            top_k: self.top_k.clone(),
            scores: ClassifierScores::default(),
            defects: self.defects.clone(),
            chosen_threshold: None,
            prevalence: self.prevalence,
            abstentions: None,
            class_rows: OnceLock::new(),
            members: OnceLock::new(),
        }
    }

    /// Gives each row the `scores` of a group of other rows, as of a case's images.
    pub(crate) fn with_scores(self, scores: &Scores, groups: &[Vec<usize>]) -> Self {
        let pooled = scores.pooled(groups, self.positive);
        let mut task =
            Self { scores: ClassifierScores::new(pooled, self.classes.names.len()), ..self };
        if let Some(ranking) = task.ranking(None).filter(|_| task.only_ranks()) {
            let weights = Vec::from_iter(groups.iter().map(|rows| f64::from(!rows.is_empty())));
            task.loss.losses = ranking.misrankings(&weights).unwrap_or(vec![0.0; groups.len()]);
        }
        task
    }

    /// Returns the class that a query is about, if the model's answers are known or can be made.
    fn class_of(&self, query: Query) -> Option<usize> {
        let has_answers = !self.predictions.classes.is_empty() || self.only_ranks();
        query.class.or(self.positive()).filter(|_| has_answers)
    }

    fn members(&self) -> Option<&Vec<Vec<u32>>> {
        self.members.get_or_init(|| self.classes.members()).as_ref()
    }

    /// Returns the labels that a class stands for, which is itself unless it is a set of them.
    fn labels_in<'a>(&'a self, class: &'a u32) -> &'a [u32] {
        match self.members() {
            Some(members) => members.get(*class as usize).map_or(&[], Vec::as_slice),
            None => std::slice::from_ref(class),
        }
    }

    #[inline]
    fn holds(&self, set: u32, class: usize) -> bool {
        match self.members() {
            Some(_) => self.labels_in(&set).contains(&(class as u32)),
            None => set as usize == class,
        }
    }

    /// Returns each row's label as it is written, where `labels` may have all defects as one.
    pub fn written_labels(&self) -> &[u32] {
        if self.defects.is_empty() { &self.labels } else { &self.defects }
    }

    /// Whether a class is one of several kinds of defect, which the model does not tell apart.
    pub fn is_kind_of_defect(&self, class: usize) -> bool {
        !self.defects.is_empty() && class > DEFECT
    }

    /// Returns the labels among which to look for a class, and the class that the model calls it.
    fn view_of(&self, class: usize) -> (&[u32], usize) {
        if self.is_kind_of_defect(class) { (&self.defects, DEFECT) } else { (&self.labels, class) }
    }

    /// Returns the predicted classes. Scores that only rank are cut at this threshold, or else at
    /// the chosen one.
    pub(crate) fn predicted(&self, threshold: Option<f64>) -> Cow<'_, [u32]> {
        let cut = self.predictions.cut.filter(|_| self.only_ranks());
        let Some((cut, ClassScores { scores, .. })) =
            cut.and_then(|cut| Some((cut, self.scores(None)?)))
        else {
            return Cow::Borrowed(&self.predictions.classes);
        };
        let least = threshold.or(self.chosen_threshold).map_or(f64::MAX, |at| cut.oriented(at));
        scores.into_iter().map(|score| cut.class_of(score, least)).collect()
    }

    /// Returns what gives each row's yes or no on the class in question.
    fn answerer(&self, query: Query) -> Option<impl Fn(usize) -> Answer> {
        let class = self.class_of(query)?;
        let ((labels, called), predicted) = (self.view_of(class), self.predicted(query.threshold));
        Some(move |row: usize| {
            let predicted = Some(predicted[row]).filter(|&class| class != Levels::MISSING);
            let predicted = query.constant.or(predicted.map(|class| class as usize));
            Answer {
                has_class: self.holds(labels[row], class),
                names_class: predicted.map(|predicted| self.holds(predicted as u32, called)),
            }
        })
    }

    fn rows_of(&self, class: usize) -> &[u32] {
        let index = || {
            let mut rows = vec![Vec::new(); self.classes.names.len()];
            for (row, (label, predicted)) in
                (0..).zip(self.labels.iter().zip(&self.predictions.classes))
            {
                for &class in self.labels_in(label).iter().chain(self.labels_in(predicted)) {
                    let rows = rows.get_mut(class as usize);
                    rows.filter(|rows| rows.last() != Some(&row))
                        .into_iter()
                        .for_each(|rows| rows.push(row));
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
            (self.labels.iter().max() == Some(&1) && self.members().is_none())
                .then(|| usize::from(2 * of_second <= self.labels.len()))
        };
        self.class_of(Query { class: self.positive().or_else(rarer), ..Query::default() })
    }

    /// Returns for each row how many classes score higher than its label, if all have a score.
    pub fn label_ranks(&self) -> Option<Vec<usize>> {
        self.scores.stated.ranks(&self.labels)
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
        let kinds = self.defects.iter().filter(|&&label| self.is_kind_of_defect(label as usize));
        kinds.for_each(|&label| sizes[label as usize] += 1);
        sizes
    }

    fn label_sizes(&self) -> Option<Vec<usize>> {
        let mut sizes = vec![0; self.members()?.len()];
        let labels = self.labels.iter().flat_map(|set| self.labels_in(set));
        labels.for_each(|&label| sizes[label as usize] += 1);
        Some(sizes)
    }

    fn positive(&self) -> Option<usize> {
        self.positive.map(|class| class as usize)
    }

    fn tallies(&self, class: Option<usize>) -> Option<Cow<'_, [Tally]>> {
        let class = class.filter(|_| !self.only_ranks());
        let answers = self.answers(Query { class: Some(class?), ..Query::default() })?;
        Some(answers.into_iter().map(Answer::tally).collect())
    }

    fn hits(&self, query: Query) -> Option<Hits<'_>> {
        let (class, answer) = (self.class_of(query)?, self.answerer(query)?);
        let hit = move |row: usize| (row, answer(row).tally());
        Some(match query.constant {
            None if !self.only_ranks() && !self.is_kind_of_defect(class) => {
                Box::new(self.rows_of(class).iter().map(move |&row| hit(row as usize)))
            }
            _ => Box::new((0..self.labels.len()).map(hit)),
        })
    }

    fn answers(&self, query: Query) -> Option<Vec<Answer>> {
        Some((0..self.labels.len()).map(self.answerer(query)?).collect())
    }

    fn scores(&self, class: Option<usize>) -> Option<ClassScores> {
        let class = class.or(self.positive())?;
        let (labels, called) = self.view_of(class);
        Some(ClassScores {
            scores: self.scores.stated.of_class(called)?,
            has_class: labels.iter().map(|&label| self.holds(label, class)).collect(),
            are_probabilities: self.scores.stated.are_probabilities && class == called,
        })
    }

    fn only_ranks(&self) -> bool {
        self.predictions.cut.is_some_and(|cut| !cut.has_threshold())
    }

    fn thresholds(&self, weights: &[f64]) -> Option<Vec<Candidate>> {
        let cut = self.predictions.cut.filter(|_| self.only_ranks())?;
        let in_unit =
            |found: Candidate| Candidate { threshold: cut.oriented(found.threshold), ..found };
        Some(self.scores(None)?.candidates(weights).into_iter().map(in_unit).collect())
    }

    fn prevalence(&self, class: Option<usize>) -> Option<f64> {
        let (stated, positive) = (self.prevalence?, self.positive()?);
        match class.unwrap_or(positive) {
            class if class == positive => Some(stated),
            class => {
                (class < 2 && self.labels.iter().all(|&label| label < 2)).then_some(1.0 - stated)
            }
        }
    }

    fn abstentions(&self) -> Option<&Abstentions> {
        self.abstentions.as_ref()
    }

    /// A kind of defect is set against the normal images alone.
    fn known_rows(&self, class: usize) -> Option<Vec<bool>> {
        let counts = |&label: &u32| label as usize == class || label as usize == NORMAL;
        self.is_kind_of_defect(class).then(|| self.defects.iter().map(counts).collect())
    }

    fn ranking(&self, class: Option<usize>) -> Option<Arc<Ranking>> {
        let class = class.or(self.positive())?;
        self.scores.ranking(class, || self.scores(Some(class)))
    }

    fn confidences(&self) -> Option<ClassScores> {
        let answers = self.labels.iter().zip(&self.predictions.classes);
        Some(ClassScores {
            scores: self.scores.stated.confidences.clone()?,
            has_class: answers.map(|(label, predicted)| label == predicted).collect(),
            are_probabilities: true,
        })
    }

    fn counts(&self, row: usize) -> Option<Counts> {
        let trials = f64::from(!self.abstains(row));
        self.loss.ceiling.is_none().then(|| Counts { trials, errors: self.loss.losses[row] })
    }

    fn representative(&self, images: &[usize]) -> usize {
        let is_positive = |&&image: &&usize| {
            self.positive.is_some() && self.labels.get(image) == self.positive.as_ref()
        };
        *images.iter().find(is_positive).unwrap_or(&images[0])
    }

    fn merged(&self, cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
        super::case_answers::merge(self, cases)
    }

    fn error_kinds(&self) -> Vec<ErrorKind> {
        let false_positives: fn(&Tally) -> Counts =
            |tally| Counts { trials: 1.0 - tally.objects, errors: tally.false_alarms };
        let names = match self.is_pairs() {
            true => ["false match rate", "false non-match rate"],
            false => ["false positive rate", "false negative rate"],
        };
        let class = self.positive_or_rarer().filter(|_| !self.only_ranks());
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
        match (name(self.written_labels()), name(&self.predictions.classes)) {
            (Some(label), Some(predicted)) if self.labels[row] != self.predictions.classes[row] => {
                format!("{label}, taken for {predicted}")
            }
            (label, _) => label.cloned().unwrap_or_default(),
        }
    }
}
