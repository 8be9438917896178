//! Dalal and Triggs's window detector, scored on windows as Torralba and Efros did.

use std::collections::HashSet;

use data::Rect;
use learn::{Matrix, Model, Probe, Random};
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use vision::Window;

use super::draw::{Draw, Mix};
use super::scores::Prediction;
use crate::features::ImageId;
use crate::images::{Corpus, Pool};
use crate::settings::TrainSize;
use crate::skip::{FEWEST_CLUSTERS, SkipReason};

const CELLS_IN_WINDOW: f64 = 36.0;
/// A window shows an object from this overlap on, and none up to the second.
const OVERLAPS: (f32, f32) = (0.5, 0.2);
const MOST_POSITIVES: usize = 100;
/// The negatives for each positive in training: at first, and searched in each round for hard ones.
const NEGATIVES: (usize, usize) = (10, 200);
pub(super) const TEST_NEGATIVES: usize = 50;
pub(super) const MINING_ROUNDS: usize = 2;
const MOST_REPEATS: usize = 5;
const COST: f32 = 1e-4;
const WINDOWS_SCORED_AT_ONCE: usize = 512;

type Placed = (ImageId, Window);

/// Windows from one part of one dataset.
struct Windows {
    positives: Vec<Placed>,
    negatives: Vec<Placed>,
}

pub(super) struct Detection<'a> {
    corpus: &'a Corpus,
    /// Blocks across and down.
    shape: [usize; 2],
    /// For each repeat, the training and the test windows of each dataset.
    draws: Vec<[Vec<Windows>; 2]>,
}

impl<'a> Detection<'a> {
    pub(super) fn draw(corpus: &'a Corpus) -> Result<Self, SkipReason> {
        let (pools, mut random) = (corpus.pools.get(Pool::Scenes), corpus.random("detection"));
        let aspects = pools.iter().flatten().flat_map(|&image| {
            let aspect = corpus.header(image).map_or(1.0, |header| header.aspect());
            objects(corpus, image)
                .map(move |(rect, _)| aspect * f64::from(rect.width() / rect.height()))
        });
        let aspect =
            stats::median(aspects.filter(|ratio| ratio.is_normal())).unwrap_or(1.0).clamp(0.3, 3.0);
        let shape = [aspect, aspect.recip()]
            .map(|ratio| (CELLS_IN_WINDOW * ratio).sqrt().round() as usize - 1);
        let mut detection = Self { corpus, shape, draws: Vec::new() };
        for (name, pool) in corpus.names().into_iter().zip(pools) {
            let usable =
                pool.iter().copied().filter(|&image| !detection.positives(image).is_empty());
            let have = corpus.count_clusters(usable);
            if have < FEWEST_CLUSTERS {
                return Err(SkipReason::too_few(name, have, "with an object that fits the window"));
            }
        }
        let most = match corpus.settings.train_size {
            TrainSize::AtMost(size) => size,
            _ => MOST_POSITIVES,
        };
        for _ in 0..corpus.settings.rounds.min(MOST_REPEATS) {
            let Draw { train, test } =
                Draw::new(corpus, pools, &|image| corpus.task_label(image), Mix::Own, &mut random);
            let parts = [(train, most, NEGATIVES.1), (test, MOST_POSITIVES, TEST_NEGATIVES)].map(
                |(lists, most, ratio)| detection.equal_windows(&lists, most, ratio, &mut random),
            );
            let is_usable = parts
                .iter()
                .flatten()
                .all(|windows| !windows.positives.is_empty() && !windows.negatives.is_empty());
            detection.draws.extend(is_usable.then_some(parts));
        }
        if detection.draws.is_empty() {
            return Err(SkipReason::TooLittleEvidence(
                "Too few windows with and without the object to train and test a detector.".into(),
            ));
        }
        Ok(detection)
    }

    fn rect(&self, (image, window): Placed) -> Rect {
        let [left, top, right, bottom] = self.corpus.pyramids[&image].edges(window, self.shape);
        Rect { left, top, right, bottom }
    }

    fn windows(&self, image: ImageId) -> impl Iterator<Item = Placed> {
        self.corpus.pyramids[&image].windows(self.shape).map(move |window| (image, window))
    }

    /// They come from the same pyramids as the negatives, so that no resizing gives them away.
    fn positives(&self, image: ImageId) -> Vec<Placed> {
        let best = |(object, _): (Rect, bool)| {
            let overlaps =
                self.windows(image).map(|window| (self.rect(window).iou(object), window));
            Some(
                overlaps
                    .max_by(|a, b| a.0.total_cmp(&b.0))
                    .filter(|&(overlap, _)| overlap >= OVERLAPS.0)?
                    .1,
            )
        };
        objects(self.corpus, image).filter(|&(_, is_crowd)| !is_crowd).filter_map(best).collect()
    }

    fn negatives(&self, image: ImageId) -> Vec<Placed> {
        let objects: Vec<_> = objects(self.corpus, image).collect();
        let most = |is_crowd| if is_crowd { 0.0 } else { OVERLAPS.1 };
        let is_clear = |&window: &Placed| {
            objects.iter().all(|&(rect, is_crowd)| self.rect(window).iou(rect) <= most(is_crowd))
        };
        self.windows(image).filter(is_clear).collect()
    }

    /// As many positives from each list as the poorest has, and `ratio` negatives for each.
    fn equal_windows(
        &self,
        lists: &[Vec<ImageId>],
        most: usize,
        ratio: usize,
        random: &mut Random,
    ) -> Vec<Windows> {
        let all = |images: &Vec<ImageId>| Windows {
            positives: images.par_iter().flat_map_iter(|&image| self.positives(image)).collect(),
            negatives: images.par_iter().flat_map_iter(|&image| self.negatives(image)).collect(),
        };
        let all: Vec<Windows> = lists.iter().map(all).collect();
        let positives = all.iter().map(|found| found.positives.len()).fold(most, usize::min);
        let negatives =
            all.iter().map(|found| found.negatives.len()).fold(ratio * positives, usize::min);
        let mut some = |windows: &[Placed], count| {
            let mut some: Vec<Placed> = windows.sample(random, count).copied().collect();
            some.shuffle(random);
            some
        };
        all.iter()
            .map(|found| Windows {
                positives: some(&found.positives, positives),
                negatives: some(&found.negatives, negatives),
            })
            .collect()
    }

    fn describe(&self, windows: &[Placed]) -> Matrix {
        Matrix::from_rows(
            windows
                .iter()
                .map(|(image, window)| self.corpus.pyramids[image].describe(*window, self.shape)),
        )
    }

    fn scores(&self, model: &Model, windows: &[Placed]) -> Vec<f32> {
        let of_batch = |batch| {
            model
                .scores(&self.describe(batch), 2)
                .rows()
                .map(|row| row[1] - row[0])
                .collect::<Vec<_>>()
        };
        windows.chunks(WINDOWS_SCORED_AT_ONCE).flat_map(of_batch).collect()
    }

    fn train(&self, sources: &[&Windows]) -> Model {
        let mut windows: Vec<Placed> = sources
            .iter()
            .flat_map(|source| &source.positives)
            .flat_map(|&(image, window)| [(image, window), (image, window.mirrored())])
            .collect();
        let positives = windows.len();
        windows.extend(
            sources.iter().flat_map(|source| {
                source.negatives.iter().take(NEGATIVES.0 * source.positives.len())
            }),
        );
        let fit = |windows: &[Placed]| {
            let labels: Vec<usize> =
                (0..windows.len()).map(|place| usize::from(place < positives)).collect();
            Probe::LinearSvm.fit(self.describe(windows), &labels, COST)
        };
        for _ in 0..MINING_ROUNDS {
            let known: HashSet<&Placed> = windows.iter().collect();
            let unseen: Vec<Placed> = sources
                .iter()
                .flat_map(|source| &source.negatives)
                .filter(|window| !known.contains(window))
                .copied()
                .collect();
            let mut ranked: Vec<_> =
                self.scores(&fit(&windows), &unseen).into_iter().zip(unseen).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            // Only those within the margin would change the model.
            windows.extend(
                ranked
                    .into_iter()
                    .take(NEGATIVES.0 * positives / 4)
                    .filter(|&(score, _)| score > -1.0)
                    .map(|(_, window)| window),
            );
        }
        fit(&windows)
    }

    /// Trained on all `sources` together, and tested on the windows of the `targets`.
    pub(super) fn predictions(&self, sources: &[usize], targets: &[usize]) -> Vec<Prediction> {
        let repeat = |(round, [train, test]): (usize, &[Vec<Windows>; 2])| {
            let model =
                self.train(&sources.iter().map(|&source| &train[source]).collect::<Vec<_>>());
            let mut predictions = Vec::new();
            for (truth, windows) in targets
                .iter()
                .flat_map(|&target| [(1, &test[target].positives), (0, &test[target].negatives)])
            {
                let scored = windows.iter().zip(self.scores(&model, windows));
                predictions.extend(scored.map(|(&(image, _), score)| Prediction {
                    image,
                    truth,
                    answer: usize::from(score > 0.0),
                    score,
                    round,
                }));
            }
            predictions
        };
        self.draws.par_iter().enumerate().flat_map_iter(repeat).collect()
    }

    /// The mean number of objects that each dataset trains on, and the repeats.
    pub(super) fn size(&self) -> (usize, usize) {
        let positives = self.draws.iter().map(|[train, _]| train[0].positives.len());
        (positives.sum::<usize>() / self.draws.len(), self.draws.len())
    }
}

/// Where the chosen class is in an image, and whether as a crowd.
fn objects(corpus: &Corpus, image: ImageId) -> impl Iterator<Item = (Rect, bool)> {
    corpus.crops(image).filter_map(move |crop| {
        let object =
            corpus.object(crop).filter(|object| Some(object.class) == corpus.settings.class)?;
        Some((corpus.place(crop)?, object.crowd))
    })
}
