//! Each dataset's probe ranks its positives against its own negatives, and against pooled ones.

use std::cmp::Reverse;

use corpus::probes::{BootstrappedTest, ClusterBootstrap, Draw, Mix, NegativeSetTest};
use corpus::{Corpus, ImageId, Pool};
use learn::Matrix;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::engine::outcome::ROW_LENGTH;

// These caps bound the time: there is a fit for each repeat and dataset, and a test for each class.
const MOST_REPEATS: usize = 5;
const MOST_TRAINING_IMAGES: usize = 600;
pub(super) const MOST_CLASSES: usize = 40;

/// One dataset's probe in one repeat, tested on one class.
pub(super) struct ClassTest {
    pub(super) dataset: usize,
    pub(super) class: usize,
    pub(super) result: BootstrappedTest,
    /// The negatives of other datasets that score highest, with their margins.
    pub(super) hard_negatives: Vec<(ImageId, f32)>,
}

struct Experiment<'a> {
    corpus: &'a Corpus,
    bootstrap: ClusterBootstrap,
    /// Images of each task label. It is zero for a class that is not shared.
    sizes: Vec<usize>,
}

/// Returns the tests, sorted by dataset and class.
pub(super) fn run(corpus: &Corpus) -> Vec<ClassTest> {
    let (lists, mut random) = (corpus.pools.labelled(), corpus.random("negative-set"));
    let mut sizes = vec![0; corpus.task_names().len()];
    for &image in corpus.pools.get(Pool::Task).iter().flatten() {
        sizes[corpus.task_label(image)] += 1;
    }
    let experiment =
        Experiment { corpus, bootstrap: ClusterBootstrap::new(corpus, &lists.concat()), sizes };
    let draw = |_| {
        let mut draw =
            Draw::new(corpus, &lists, &|image| experiment.label(image), Mix::Own, &mut random);
        draw.train.iter_mut().for_each(|images| images.truncate(MOST_TRAINING_IMAGES));
        draw.test.iter_mut().for_each(|images| images.shuffle(&mut random));
        draw
    };
    let draws: Vec<Draw> = (0..corpus.settings.rounds.min(MOST_REPEATS)).map(draw).collect();
    let fits: Vec<(&Draw, usize)> = draws
        .iter()
        .flat_map(|draw| (0..lists.len()).map(move |dataset| (draw, dataset)))
        .filter(|&(draw, dataset)| !draw.train[dataset].is_empty())
        .collect();
    let mut tests: Vec<ClassTest> = fits
        .into_par_iter()
        .flat_map_iter(|(draw, dataset)| experiment.fit(draw, dataset))
        .collect();
    tests.sort_by_key(|test| (test.dataset, test.class));
    tests
}

impl Experiment<'_> {
    /// All classes that are not shared are learnt as one, which follows the others.
    fn label(&self, image: ImageId) -> usize {
        let label = self.corpus.task_label(image);
        if self.sizes[label] > 0 { label } else { self.sizes.len() }
    }

    /// The largest shared classes, or with `--class` the positive one.
    fn tested_classes(&self) -> Vec<usize> {
        let first = usize::from(self.corpus.settings.class.is_some());
        let mut classes: Vec<usize> =
            (first..self.sizes.len()).filter(|&class| self.sizes[class] > 0).collect();
        classes.sort_by_key(|&class| Reverse(self.sizes[class]));
        classes.truncate(MOST_CLASSES);
        classes
    }

    fn fit(&self, Draw { train, test }: &Draw, dataset: usize) -> Vec<ClassTest> {
        let (training, tested, label) = (&train[dataset], test.concat(), |image| self.label(image));
        let scores = self.corpus.quick_scores(training, label, &tested, self.sizes.len() + 1);
        self.tested_classes()
            .into_iter()
            .filter(|&class| training.iter().any(|&image| label(image) == class))
            .filter_map(|class| self.test(dataset, class, &tested, &scores))
            .collect()
    }

    fn test(
        &self,
        dataset: usize,
        class: usize,
        tested: &[ImageId],
        scores: &Matrix,
    ) -> Option<ClassTest> {
        let Self { corpus, bootstrap, .. } = self;
        let (mut positives, mut negatives) = (Vec::new(), vec![Vec::new(); corpus.datasets.len()]);
        for (&image, scores) in tested.iter().zip(scores.rows()) {
            let (source, scored) = (corpus.dataset_of(image), (image, margin(scores, class)));
            if self.label(image) != class {
                negatives[source].push(scored);
            } else if source == dataset {
                positives.push(scored);
            }
        }
        let sources: Vec<&[_]> = negatives.iter().map(Vec::as_slice).collect();
        let test = NegativeSetTest::new(corpus, bootstrap, &positives, sources[dataset], &sources)?;
        negatives[dataset].clear();
        let mut hard_negatives = negatives.concat();
        hard_negatives.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        hard_negatives.truncate(ROW_LENGTH);
        Some(ClassTest { dataset, class, result: test.bootstrap(bootstrap), hard_negatives })
    }
}

/// How far a class's score lies above the best other.
fn margin(scores: &[f32], class: usize) -> f32 {
    let others = scores.iter().enumerate().filter(|&(other, _)| other != class);
    scores[class] - others.map(|(_, &score)| score).fold(f32::MIN, f32::max)
}
