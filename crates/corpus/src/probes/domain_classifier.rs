//! A probe is shown equally many images from each side and must name the side of new ones.

use learn::argmax;
use rayon::prelude::*;
use stats::{Confidence, Estimate, wilson};

use super::draw::{Draw, MOST_TRAINING_IMAGES, Mix, equalise};
use crate::features::{Feature, ImageId};
use crate::images::Corpus;
use crate::skip::FEWEST_CLUSTERS;

pub struct DomainClassifier<'a> {
    corpus: &'a Corpus,
    rounds: Vec<Draw>,
}

/// The answer for one test image in one round.
pub struct DomainPrediction {
    pub image: ImageId,
    pub side: usize,
    pub scores: Vec<f32>,
}

pub struct DomainPredictions {
    pub rows: Vec<DomainPrediction>,
    /// Independent test images in one round. Further rounds reuse images, so they add none.
    pub trials: f64,
    pub sides: usize,
    confidence: Confidence,
}

impl<'a> DomainClassifier<'a> {
    /// `None` when some side has too few images.
    pub fn draw(
        corpus: &'a Corpus,
        sides: &[Vec<ImageId>],
        stratum: &dyn Fn(ImageId) -> usize,
        mix: Mix,
        purpose: &str,
    ) -> Option<Self> {
        let mut random = corpus.random(purpose);
        let round = |_| {
            let mut draw = Draw::new(corpus, sides, stratum, mix, &mut random);
            let train = equalise(&mut draw.train, MOST_TRAINING_IMAGES / sides.len());
            let test = equalise(&mut draw.test, usize::MAX);
            (train > 0 && test > 0 && train + test >= FEWEST_CLUSTERS - 1).then_some(draw)
        };
        let rounds: Vec<Draw> =
            (0..corpus.settings.pooled_rounds(sides.len())).filter_map(round).collect();
        (!rounds.is_empty()).then_some(Self { corpus, rounds })
    }

    /// Training and test images per side, in a typical round.
    pub fn sizes(&self) -> (usize, usize) {
        let mean = |size: fn(&Draw) -> usize| {
            self.rounds.iter().map(size).sum::<usize>() / self.rounds.len()
        };
        (mean(|draw| draw.train[0].len()), mean(|draw| draw.test[0].len()))
    }

    pub fn round_count(&self) -> usize {
        self.rounds.len()
    }

    /// Equally many images of each side.
    pub fn images(&self) -> Vec<Vec<ImageId>> {
        let Draw { train, test } = &self.rounds[0];
        train.iter().zip(test).map(|(train, test)| [&train[..], test].concat()).collect()
    }

    pub fn predict(&self, features: &[Feature]) -> DomainPredictions {
        self.predict_within(features, usize::MAX, usize::MAX)
    }

    /// Plays only the first `rounds`, with at most `train` training images per side.
    pub fn predict_within(
        &self,
        features: &[Feature],
        rounds: usize,
        train: usize,
    ) -> DomainPredictions {
        let (corpus, sides) = (self.corpus, self.rounds[0].train.len());
        let rounds = &self.rounds[..rounds.min(self.rounds.len())];
        let (images, labels) = labelled(&rounds[0].train, train);
        let cost = corpus.tune(features, &images, &labels);
        let rows = rounds.par_iter().flat_map_iter(|draw| {
            let (images, labels) = labelled(&draw.train, train);
            let model = corpus.fit(features, &images, &labels, cost);
            let (images, labels) = labelled(&draw.test, usize::MAX);
            let scores = model.scores(&corpus.features.matrix(features, &images), sides);
            let prediction = move |i: usize| DomainPrediction {
                image: images[i],
                side: labels[i],
                scores: scores.row(i).into(),
            };
            (0..draw.test[0].len() * sides).map(prediction)
        });
        let trials =
            rounds.iter().map(|draw| corpus.effective_size(draw.test.concat())).sum::<f64>();
        let (trials, confidence) = (trials / rounds.len() as f64, corpus.settings.confidence);
        DomainPredictions { rows: rows.collect(), trials, sides, confidence }
    }
}

fn labelled(sides: &[Vec<ImageId>], most: usize) -> (Vec<ImageId>, Vec<usize>) {
    let sides = sides.iter().enumerate();
    sides
        .flat_map(|(side, images)| images.iter().take(most).map(move |&image| (image, side)))
        .unzip()
}

impl DomainPrediction {
    pub fn answer(&self) -> usize {
        argmax(&self.scores)
    }

    /// How far the true side's score lies above the best other.
    pub fn margin(&self) -> f32 {
        let others = self.scores.iter().enumerate().filter(|&(side, _)| side != self.side);
        self.scores[self.side] - others.map(|(_, &score)| score).fold(f32::MIN, f32::max)
    }
}

impl DomainPredictions {
    pub fn chance(&self) -> f64 {
        1.0 / self.sides as f64
    }

    pub fn accuracy(&self) -> Estimate {
        self.share(|_| true, |prediction| prediction.answer() == prediction.side)
    }

    pub fn above_chance(&self) -> Estimate {
        self.accuracy().plus(-self.chance())
    }

    /// The share of the guesses `among` some that are a `hit`.
    pub fn share(
        &self,
        among: impl Fn(&DomainPrediction) -> bool,
        hit: impl Fn(&DomainPrediction) -> bool,
    ) -> Estimate {
        let counted = self.rows.iter().filter(|prediction| among(prediction));
        let (hits, total) = counted.fold((0.0, 0.0), |(hits, total), prediction| {
            (hits + f64::from(hit(prediction)), total + 1.0)
        });
        wilson(hits / total, self.trials * total / self.rows.len() as f64, self.confidence)
    }
}
