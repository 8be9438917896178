//! Always giving one class, which meets many a target where the other classes are rare.

use stats::Estimate;
use stats::survey::Mean;

use crate::input::Evaluation;
use crate::metric::MeanLoss;
use crate::registry::{SENSITIVITY, SPECIFICITY};
use crate::task::{ConstantModel, Counts, Query};

/// A constant answer has a Youden index of zero. A model tells the classes apart from this one on.
const LEAST_YOUDEN_INDEX: f64 = 0.1;
/// A model that is shown to find less of a class than this misses it, as a constant answer does.
const LEAST_RECALL: f64 = 0.25;

pub struct ConstantAnswer {
    pub class: usize,
    pub error: f64,
    pub is_commonest: bool,
    /// The wrong answers among what each image holds of that class, and of all the others.
    sides: [Vec<Counts>; 2],
    loss: MeanLoss,
}

impl ConstantAnswer {
    /// Whether the model is shown to err less, or to tell this class from the others. A screening
    /// model does the second without the first.
    pub fn is_beaten(&self, evaluation: &Evaluation) -> bool {
        let tail = evaluation.confidence.one_sided();
        let errors = |side: &[Counts]| Some(evaluation.misses(side)?.bounds(tail));
        let youden_index = errors(&self.sides[1])
            .zip(errors(&self.sides[0]))
            .map(|(of_others, of_class)| of_others.complement().minus(of_class));
        let gap = || evaluation.scorer().difference(evaluation.loss(), &self.loss);
        youden_index.is_some_and(|index| index.low > LEAST_YOUDEN_INDEX)
            || self.is_commonest
                && evaluation.loss().ceiling.is_none()
                && gap().is_some_and(|gap| gap.high < 0.0)
    }
}

impl Evaluation {
    /// Returns each class's weight among the rows that count.
    pub fn class_weights(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.task.class_names().len() + 1];
        for part in self.task.class_parts() {
            totals[part.class] += self.weights[part.row] * part.amount;
        }
        // A part of no class, as where an image has no label, counts only if there are no classes.
        totals.truncate(self.task.class_names().len().max(1));
        totals
    }

    /// Whether the model is shown to lose less than a constant one.
    pub fn beats(&self, constant: &ConstantModel) -> bool {
        let gap = self.scorer().difference(self.loss(), constant.task.loss());
        gap.is_some_and(|gap| gap.high < 0.0)
    }

    /// Whether the model is shown to tell the images with a label from those without it.
    pub(crate) fn tells_apart(&self, label: usize) -> bool {
        let (query, rows) =
            (Query { class: Some(label), ..Query::default() }, Vec::from_iter(self.rows()));
        let [found, cleared] = [SENSITIVITY, SPECIFICITY].map(|recipe| {
            let score = recipe.build(&*self.task, query)?.score(self.scorer(), &rows)?;
            Some(score.interval(recipe.definition, self.confidence.one_sided()))
        });
        let youden_index =
            found.zip(cleared).map(|(found, cleared)| found.minus(cleared.complement()));
        youden_index.is_some_and(|index| index.low > LEAST_YOUDEN_INDEX)
    }

    /// Always gives this class, or else the commonest. Returns `None` for a detector, or a table
    /// without labels. Under a graded loss, each of its wrong answers costs the most that one can.
    pub fn constant_answer(&self, class: Option<usize>) -> Option<ConstantAnswer> {
        let totals = self.class_weights();
        let commonest = (0..totals.len()).max_by(|&a, &b| totals[a].total_cmp(&totals[b]))?;
        let class = class.unwrap_or(commonest);
        let sides = self.task.errors_beside(class)?;
        let share = |(part, others): (&Counts, &Counts)| {
            others.trials / (part.trials + others.trials).max(1.0)
        };
        let losses = sides[0].iter().zip(&sides[1]).map(share).collect();
        let loss = MeanLoss { name: "error", losses, ceiling: None, amounts: None };
        let error = loss.mean(&self.test.design, self.rows())?.value;
        Some(ConstantAnswer { class, error, is_commonest: class == commonest, sides, loss })
    }

    /// Returns a class that the model is shown to find hardly ever.
    pub fn missed_class(&self) -> Option<usize> {
        let totals = self.class_weights();
        let is_missed = |&class: &usize| {
            self.misses_of(class).is_some_and(|misses| {
                misses.bounds(self.confidence.one_sided()).low > 1.0 - LEAST_RECALL
            })
        };
        (0..totals.len()).filter(|&class| totals[class] > 0.0).find(is_missed)
    }

    /// Returns the share of a class's images or pixels that the model gets right.
    pub fn recall_of(&self, class: usize) -> Option<Estimate> {
        Some(self.misses_of(class)?.interval(self.confidence).complement())
    }

    fn misses_of(&self, class: usize) -> Option<Mean> {
        self.misses(&self.task.errors_beside(class)?[0])
    }

    fn misses(&self, side: &[Counts]) -> Option<Mean> {
        self.ratio(self.rows(), |row| side[row])
    }
}
