//! What each dataset's probe says of every image, without having seen its group.

use std::collections::HashMap;

use learn::{argmax, interleave};
use rayon::prelude::*;
use stats::{Estimate, wilson};

use super::ProbedCorpus;
use super::draw::deal;
use crate::features::ImageId;
use crate::images::{Corpus, Pool};

const FOLDS: usize = 4;
const MOST_TRAINING_IMAGES: usize = 600;

/// The predicted label, by the dataset that the probe learnt from, and the image.
pub type PredictedLabels = HashMap<(usize, ImageId), usize>;

pub struct OutOfFoldPredictions<'a> {
    corpus: &'a Corpus,
    predicted: &'a PredictedLabels,
}

impl<'a> OutOfFoldPredictions<'a> {
    pub fn of(corpus: &'a ProbedCorpus) -> Self {
        Self { corpus, predicted: corpus.out_of_fold.get_or_init(|| Self::ask(corpus)) }
    }

    fn ask(corpus: &Corpus) -> PredictedLabels {
        let (pools, label) = (corpus.pools.get(Pool::Task), |image| corpus.task_label(image));
        let folds = deal(
            corpus,
            pools,
            &label,
            &[1.0 / FOLDS as f64; FOLDS],
            &mut corpus.random("answers"),
        );
        let fit = |job: usize| {
            let (source, fold) = (job / FOLDS, job % FOLDS);
            let rest: Vec<ImageId> = (0..FOLDS)
                .filter(|&other| other != fold)
                .flat_map(|other| folds[other][source].clone())
                .collect();
            let mut training = interleave(&rest, label);
            training.truncate(MOST_TRAINING_IMAGES.max(10 * corpus.task_names().len()));
            let tested = if training.is_empty() { Vec::new() } else { folds[fold].concat() };
            let scores = corpus.quick_scores(&training, label, &tested, corpus.task_names().len());
            tested
                .into_iter()
                .map(|image| (source, image))
                .zip(scores.rows().map(argmax))
                .collect::<Vec<_>>()
        };
        (0..FOLDS * pools.len()).into_par_iter().flat_map_iter(fit).collect()
    }

    pub fn predicted(&self, source: usize, image: ImageId) -> Option<usize> {
        self.predicted.get(&(source, image)).copied()
    }

    /// The share of some images for which the `source`'s answer and the label pass a test.
    pub fn share(
        &self,
        source: usize,
        images: &[ImageId],
        test: impl Fn(usize, usize) -> bool,
    ) -> Option<Estimate> {
        let passes = |&&image: &&ImageId| {
            self.predicted(source, image)
                .is_some_and(|predicted| test(predicted, self.corpus.task_label(image)))
        };
        images.first()?;
        let share = images.iter().filter(passes).count() as f64 / images.len() as f64;
        Some(wilson(
            share,
            self.corpus.effective_size(images.iter().copied()),
            self.corpus.settings.confidence,
        ))
    }
}
