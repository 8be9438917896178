//! What the second model makes of each of the model's answers, in the test set and in the field.

use std::collections::BTreeSet;

use learn::{Matrix, argmax};
use stats::survey::{Design, Mean};

use super::probes::{SecondModel, too_few};
use crate::forecast::classification;
use crate::forecast::difference::{Evidence, Images};
use crate::input::Evaluation;
use crate::task::Classification;

/// The second model's view of one of the model's answers.
pub(super) struct View {
    pub(super) row: usize,
    pub(super) answer: usize,
    pub(super) opinion: usize,
    /// The second model's probability for the model's answer.
    pub(super) belief: f64,
    /// Its probability that its opinion is wrong.
    pub(super) uncertainty: f64,
}

impl View {
    fn new(row: usize, answer: usize, chances: &[f32]) -> Self {
        let (opinion, belief) = (argmax(chances), chances.get(answer).copied().unwrap_or(0.0));
        Self {
            row,
            answer,
            opinion,
            belief: belief.into(),
            uncertainty: 1.0 - f64::from(chances[opinion]),
        }
    }

    pub(super) fn disagreement(&self) -> f64 {
        f64::from(self.answer != self.opinion)
    }
}

/// The pictured rows of the test set or of the field.
pub(super) struct Side {
    pub(super) design: Design,
    pub(super) views: Vec<View>,
}

impl Side {
    fn new(design: Design, rows: &[usize], answers: &[usize], chances: &Matrix) -> Self {
        let view = |place: usize| View::new(rows[place], answers[place], chances.row(place));
        Self { views: design.rows().map(view).collect(), design }
    }

    pub(super) fn mean(&self, outcome: impl Fn(&View) -> f64) -> Mean {
        let mean = self.design.mean(self.design.rows(), |place| outcome(&self.views[place]));
        mean.expect("a side without weight is refused")
    }
}

pub(super) struct Consultation<'a> {
    pub(super) task: &'a Classification,
    pub(super) images: &'a Images<'a>,
    pub(super) test: Side,
    pub(super) field: Side,
    pub(super) training_images: usize,
}

impl<'a> Consultation<'a> {
    pub(super) fn new(evaluation: &'a Evaluation, evidence: &'a Evidence) -> Result<Self, String> {
        let (images, task) = (evidence.images.as_ref()?, classification(evaluation)?);
        let answers = images.answers.as_ref().ok_or("The field has no predictions.")?;
        let [test, field] = &images.sides;
        let SecondModel { chances, training_images } =
            SecondModel::learn(evaluation, task, images.corpus, &images.sides)?;
        let design = learnable(&test.design, &test.select(&task.labels), task.classes.names.len());
        if design.total() <= 0.0 {
            return Err(too_few(design.cluster_count()));
        }
        let (of_test, of_field) = answers.split_at(test.rows.len());
        let test = Side::new(design, &test.rows, of_test, &chances[0]);
        let field = Side::new(field.design.clone(), &field.rows, of_field, &chances[1]);
        Ok(Self { task, images, test, field, training_images })
    }

    /// The model's loss on a test image.
    pub(super) fn loss(&self, view: &View) -> f64 {
        self.task.loss.losses[view.row]
    }

    /// The true class of a test image.
    pub(super) fn label(&self, view: &View) -> usize {
        self.task.labels[view.row] as usize
    }
}

/// Without the classes that lie in one cluster: held out, they are unknown to the second model.
fn learnable(design: &Design, labels: &[u32], classes: usize) -> Design {
    let mut clusters = vec![BTreeSet::new(); classes];
    for (&label, &cluster) in labels.iter().zip(design.clusters()) {
        clusters[label as usize].insert(cluster);
    }
    let is_learnt = |row: usize| clusters[labels[row] as usize].len() > 1;
    design.reweighted(
        design.rows().map(|row| design.weights()[row] * f64::from(is_learnt(row))).collect(),
    )
}
