//! A model's results on some images of the corpus, as the evaluation that `trust` would make of them.

use std::collections::HashMap;

use corpus::{Corpus, FEWEST_CLUSTERS, ImageId};
use data::Levels;
use evaluation::Evaluation;
use evaluation::metric::{Definition, Direction};
use evaluation::registry::primary_recipe;
use evaluation::task::{Classification, Task};
use stats::Estimate;

pub(super) const ACCURACY: Definition =
    Definition::rate("accuracy", "accuracy", Direction::HigherIsBetter);

pub(super) struct Scored {
    pub evaluation: Evaluation,
    /// Each row is one of these images, or of these crops where a probe classifies boxes.
    pub images: Vec<ImageId>,
}

impl Scored {
    pub fn new(corpus: &Corpus, task: Box<dyn Task>, images: Vec<ImageId>) -> Self {
        let mut numbers = HashMap::new();
        let number = |cluster| {
            let next = numbers.len() as u32;
            *numbers.entry(cluster).or_insert(next)
        };
        let clusters = corpus.clusters(&images).into_iter().map(number).collect();
        let settings = &corpus.settings;
        Self {
            evaluation: Evaluation::of_task(task, clusters, settings.confidence, settings.seed),
            images,
        }
    }

    /// Scores a classifier by whether it got each image right.
    pub fn of_answers(corpus: &Corpus, answers: Vec<(ImageId, bool)>) -> Self {
        let mut classes = Levels::default();
        let codes = |&(image, is_right): &(ImageId, bool)| {
            let label = classes
                .code(corpus.class(image).map_or("no class", |class| &corpus.classes()[class]));
            (label, if is_right { label } else { Levels::MISSING })
        };
        let (labels, predicted) = answers.iter().map(codes).unzip();
        let task = Classification::of_answers(labels, predicted, classes);
        Self::new(corpus, Box::new(task), answers.into_iter().map(|(image, _)| image).collect())
    }

    /// Returns the metric that its costs are in. A classifier's error and accuracy move alike.
    pub fn metric(&self) -> Definition {
        let task = &*self.evaluation.task;
        task.set_metric().map_or(ACCURACY, |metric| Definition {
            key: primary_recipe(task).key(),
            ..metric.definition()
        })
    }

    pub fn rows(&self, is_wanted: impl Fn(ImageId) -> bool) -> Vec<usize> {
        (0..self.images.len()).filter(|&row| is_wanted(self.images[row])).collect()
    }

    /// Returns the error on the wanted images, if enough of them are independent.
    pub fn error(&self, corpus: &Corpus, is_wanted: impl Fn(ImageId) -> bool) -> Option<Estimate> {
        let rows = self.rows(is_wanted);
        let clusters = corpus.count_clusters(rows.iter().map(|&row| self.images[row]));
        self.evaluation.error(rows).filter(|_| clusters >= FEWEST_CLUSTERS)
    }
}
