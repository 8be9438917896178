//! A probe learns the classes from some datasets and is scored on others.

use std::collections::HashSet;

use learn::{Probe, argmax};
use rayon::prelude::*;
use words::{count, grouped, list};

use super::ProbedCorpus;
use super::detector::{Detection, MINING_ROUNDS, TEST_NEGATIVES};
use super::draw::{Draw, MOST_TRAINING_IMAGES, Mix, deal, equalise};
use super::scores::{Prediction, Scores};
use crate::features::{Feature, FeatureSet, ImageId};
use crate::images::{Corpus, Need, Pool};
use crate::settings::TrainSize;
use crate::skip::{FEWEST_CLUSTERS, SkipReason};

const FOLDS: usize = 5;
/// The kernel matrix of this many images takes 400 MB.
const MOST_KERNEL_IMAGES: usize = 10_000;
const IMAGES_SCORED_AT_ONCE: usize = 1024;

pub struct Transfer<'a> {
    corpus: &'a ProbedCorpus,
    /// Draws of equal training size or, with `--train-size all`, the folds of a cross-validation.
    draws: Vec<Draw>,
    /// Takes their place with `--task detection`.
    detection: Option<Detection<'a>>,
}

impl<'a> Transfer<'a> {
    /// Whether the datasets pose one task, with enough images to attempt it.
    pub fn possible(corpus: &Corpus) -> Result<(), SkipReason> {
        let (names, pools) = (corpus.names(), corpus.pools.get(Pool::Task));
        let unlabelled = list(
            (0..names.len()).filter(|&d| corpus.classes_in(d).is_empty()).map(|d| names[d]),
            4,
        );
        if !unlabelled.is_empty() {
            return Err(SkipReason::Needs(format!(
                "needs class labels, and there are none in {unlabelled}. Sort the images into \
                 class folders, or give a manifest with a `label` column."
            )));
        }
        let shared: Vec<usize> = corpus.by_class(&pools[0]).into_keys().collect();
        match (corpus.settings.class, &shared[..]) {
            (None, []) => {
                return Err(SkipReason::Needs(
                    "needs shared classes, and no class is shared by all the datasets. Join \
                     synonyms with --map FILE."
                        .into(),
                ));
            }
            (None, &[class]) => {
                let name = &corpus.classes()[class];
                return Err(SkipReason::Needs(format!(
                    "needs two shared classes, and only {name} is shared. Study it alone with \
                     --class, or join synonyms with --map FILE."
                )));
            }
            _ => {}
        }
        for (name, pool) in names.iter().zip(pools) {
            let needed = match corpus.settings.class {
                None => vec![(None, "of the shared classes".into())],
                Some(class) => [(1, "of"), (0, "that are not")]
                    .map(|(label, of)| (Some(label), format!("{of} {}", corpus.classes()[class])))
                    .into(),
            };
            for (wanted, kind) in needed {
                let have = corpus.count_clusters(
                    pool.iter()
                        .copied()
                        .filter(|&i| wanted.is_none_or(|w| corpus.task_label(i) == w)),
                );
                if have < FEWEST_CLUSTERS {
                    return Err(SkipReason::too_few(name, have, &kind));
                }
            }
        }
        let sizes = pools.iter().map(Vec::len);
        let largest_fit = match corpus.settings.train_size {
            TrainSize::Equal => 0,
            TrainSize::AtMost(size) => sizes.fold(size, usize::min) * (pools.len() - 1),
            TrainSize::All => sizes.clone().sum::<usize>() - sizes.min().unwrap_or(0),
        };
        if corpus.settings.probe == Probe::KernelSvm && largest_fit > MOST_KERNEL_IMAGES {
            let (limit, asked) = (grouped(MOST_KERNEL_IMAGES), grouped(largest_fit));
            return Err(SkipReason::Needs(format!(
                "the kernel probe trains on at most {limit} images, not {asked}. Lower \
                 --train-size, or choose another --probe."
            )));
        }
        Ok(())
    }

    /// What it learns from.
    pub fn features(corpus: &Corpus) -> FeatureSet {
        if corpus.settings.detects {
            FeatureSet::windows()
        } else {
            corpus.settings.features.clone()
        }
    }

    pub fn need(corpus: &Corpus) -> Result<Need, SkipReason> {
        let features = Self::features(corpus).parts;
        match corpus.settings.detects {
            true => Ok(Need { pool: Pool::Scenes, features }),
            false => Self::possible(corpus).map(|()| Need { pool: Pool::Task, features }),
        }
    }

    pub fn draw(corpus: &'a ProbedCorpus) -> Result<Self, SkipReason> {
        Ok(match corpus.settings.detects {
            true => Self { corpus, draws: Vec::new(), detection: Some(Detection::draw(corpus)?) },
            false => Self { corpus, draws: Self::draws(corpus), detection: None },
        })
    }

    fn draws(corpus: &Corpus) -> Vec<Draw> {
        let (pools, settings) = (corpus.pools.get(Pool::Task), &corpus.settings);
        let (stratum, mut random) = (|image| corpus.task_label(image), corpus.random("transfer"));
        let most = match settings.train_size {
            TrainSize::Equal => MOST_TRAINING_IMAGES / pools.len(),
            TrainSize::AtMost(size) => size,
            TrainSize::All => {
                let folds =
                    deal(corpus, pools, &stratum, &[1.0 / FOLDS as f64; FOLDS], &mut random);
                let rest = |fold: usize, dataset: usize| {
                    (0..FOLDS)
                        .filter(|&other| other != fold)
                        .flat_map(|other| folds[other][dataset].clone())
                        .collect()
                };
                let draw = |fold| Draw {
                    train: (0..pools.len()).map(|d| rest(fold, d)).collect(),
                    test: folds[fold].clone(),
                };
                return (0..FOLDS).map(draw).collect();
            }
        };
        // Chance AP is the share of positives, so every dataset is given the same share.
        let mix = if settings.class.is_some() { Mix::Matched } else { Mix::Own };
        let draw = |_| {
            let mut draw = Draw::new(corpus, pools, &stratum, mix, &mut random);
            equalise(&mut draw.train, most);
            // A class that one dataset's training lacks would count against that dataset alone.
            let learnt: Vec<HashSet<usize>> = draw
                .train
                .iter()
                .map(|images| images.iter().map(|&image| stratum(image)).collect())
                .collect();
            draw.test.iter_mut().for_each(|images| {
                images
                    .retain(|&image| learnt.iter().all(|classes| classes.contains(&stratum(image))))
            });
            draw
        };
        (0..settings.rounds).map(draw).collect()
    }

    /// With the fewer draws that fits on all datasets but one can afford.
    pub fn for_pooling(mut self) -> Self {
        if !self.is_whole() {
            self.draws.truncate(self.corpus.settings.pooled_rounds(self.corpus.datasets.len()));
        }
        self
    }

    fn is_whole(&self) -> bool {
        self.corpus.settings.train_size == TrainSize::All
    }

    /// The mean number of training images that a dataset gives.
    pub fn training_size(&self, dataset: usize) -> usize {
        if let Some(detection) = &self.detection {
            return detection.size().0;
        }
        match self.is_whole() {
            true => self.corpus.pools.get(Pool::Task)[dataset].len(),
            false => {
                self.draws.iter().map(|draw| draw.train[dataset].len()).sum::<usize>()
                    / self.draws.len()
            }
        }
    }

    /// "accuracy" or "AP for mug"
    pub fn metric(&self) -> String {
        self.corpus
            .settings
            .class
            .map_or("accuracy".into(), |c| format!("AP for {}", self.corpus.classes()[c]))
    }

    pub fn metric_key(&self) -> &'static str {
        if self.corpus.settings.class.is_some() { "ap" } else { "accuracy" }
    }

    /// How the images were dealt, for a caption.
    pub fn protocol(&self) -> String {
        if let Some((objects, repeats)) = self.detection.as_ref().map(Detection::size) {
            return format!(
                "{} per dataset and {MINING_ROUNDS} rounds of hard negatives; tested on \
                 {TEST_NEGATIVES} other windows for each object; {}",
                count(objects, "training object"),
                count(repeats, "repeat")
            );
        }
        if self.is_whole() {
            return format!(
                "Trained on whole datasets and tested on whole others, less any copies of \
                 training images; a dataset's own score is from {FOLDS}-fold cross-validation"
            );
        }
        let (size, repeats) = (
            count(self.training_size(0), &format!("training {}", self.corpus.unit_of(Pool::Task))),
            count(self.draws.len(), "repeat"),
        );
        format!("{size} per dataset, {repeats}")
    }

    /// Trained on each dataset (rows) and tested on each (columns).
    pub fn matrix(&self, features: &[Feature]) -> Result<Vec<Vec<Scores>>, SkipReason> {
        let all: Vec<usize> = (0..self.corpus.datasets.len()).collect();
        all.par_iter().map(|&source| self.scores(features, &[source], &all)).collect()
    }

    /// The matrix with the run's chosen features, computed once for all checks.
    pub fn chosen_matrix(&self) -> Result<&'a [Vec<Scores>], SkipReason> {
        let matrix =
            self.corpus.transfer.get_or_init(|| self.matrix(&Self::features(self.corpus).parts));
        matrix.as_deref().map_err(SkipReason::clone)
    }

    /// Trained on all `sources` together, and scored on each of the `targets`.
    pub fn scores(
        &self,
        features: &[Feature],
        sources: &[usize],
        targets: &[usize],
    ) -> Result<Vec<Scores>, SkipReason> {
        let predictions = match &self.detection {
            Some(detection) => detection.predictions(sources, targets),
            None => self.predictions(features, sources, targets),
        };
        let mut by_dataset: Vec<Vec<Prediction>> =
            self.corpus.datasets.iter().map(|_| Vec::new()).collect();
        for prediction in predictions {
            by_dataset[self.corpus.dataset_of(prediction.image)].push(prediction);
        }
        let score = |&target: &usize| {
            Scores::of(self.corpus, std::mem::take(&mut by_dataset[target])).ok_or_else(|| {
                let name = &self.corpus.datasets[target].name;
                SkipReason::TooLittleEvidence(format!(
                    "Too few images of {name} are left to test on: they need a class that every \
                     dataset has in training, and no copy there."
                ))
            })
        };
        targets.iter().map(score).collect()
    }

    fn predictions(
        &self,
        features: &[Feature],
        sources: &[usize],
        targets: &[usize],
    ) -> Vec<Prediction> {
        let training = |lists: &[Vec<ImageId>]| {
            sources.iter().flat_map(|&s| lists[s].clone()).collect::<Vec<_>>()
        };
        let drawn = |target: &usize| !self.is_whole() || sources.contains(target);
        let mut fits: Vec<(usize, Vec<ImageId>, Vec<ImageId>)> = Vec::new();
        for (round, draw) in self.draws.iter().enumerate() {
            let test =
                targets.iter().filter(|t| drawn(t)).flat_map(|&t| draw.test[t].clone()).collect();
            fits.push((if self.is_whole() { 0 } else { round }, training(&draw.train), test));
        }
        let pools = self.corpus.pools.get(Pool::Task);
        let whole = training(pools);
        let seen: HashSet<usize> = whole.iter().map(|&image| self.corpus.cluster(image)).collect();
        let foreign = targets.iter().filter(|t| !drawn(t)).flat_map(|&t| pools[t].iter().copied());
        fits.push((
            0,
            whole,
            foreign.filter(|&image| !seen.contains(&self.corpus.cluster(image))).collect(),
        ));

        fits.retain(|(_, train, test)| !train.is_empty() && !test.is_empty());
        let Some((_, first, _)) = fits.first() else { return Vec::new() };
        let cost = self.corpus.tune(features, first, &self.labels(first));
        fits.par_iter()
            .flat_map_iter(|(round, train, test)| self.predict(features, cost, *round, train, test))
            .collect()
    }

    fn labels(&self, images: &[ImageId]) -> Vec<usize> {
        images.iter().map(|&image| self.corpus.task_label(image)).collect()
    }

    fn predict(
        &self,
        features: &[Feature],
        cost: f32,
        round: usize,
        train: &[ImageId],
        test: &[ImageId],
    ) -> Vec<Prediction> {
        let corpus = self.corpus;
        let model = corpus.fit(features, train, &self.labels(train), cost);
        let label_count = if corpus.settings.class.is_some() { 2 } else { corpus.classes().len() };
        let mut predictions = Vec::with_capacity(test.len());
        for images in test.chunks(IMAGES_SCORED_AT_ONCE) {
            let scores = model.scores(&corpus.features.matrix(features, images), label_count);
            predictions.extend(images.iter().zip(scores.rows()).map(|(&image, scores)| {
                Prediction {
                    image,
                    truth: corpus.task_label(image),
                    answer: argmax(scores),
                    score: scores[1] - scores[0],
                    round,
                }
            }));
        }
        predictions
    }
}
