//! A probe is shown equally many images from each side and must name the side of new ones.

use learn::argmax;
use rayon::prelude::*;
use stats::{Confidence, Estimate, wilson};

use super::draw::{Draw, FEWEST_GROUPS, MOST_TRAINING_IMAGES, Mix, equalise};
use crate::features::Feature;
use crate::study::{ImageId, Study};

pub(crate) struct Game<'a> {
    study: &'a Study,
    rounds: Vec<Draw>,
}

/// The answer for one test image in one round.
pub(crate) struct Guess {
    pub(crate) image: ImageId,
    pub(crate) side: usize,
    pub(crate) scores: Vec<f32>,
}

pub(crate) struct Played {
    pub(crate) guesses: Vec<Guess>,
    /// Independent test images in one round. Further rounds reuse images, so they add none.
    pub(crate) trials: f64,
    pub(crate) sides: usize,
    confidence: Confidence,
}

impl<'a> Game<'a> {
    /// `None` when some side has too few images.
    pub(crate) fn draw(
        study: &'a Study,
        sides: &[Vec<ImageId>],
        stratum: &dyn Fn(ImageId) -> usize,
        mix: Mix,
        purpose: &str,
    ) -> Option<Self> {
        let mut random = study.random(purpose);
        let round = |_| {
            let mut draw = Draw::new(study, sides, stratum, mix, &mut random);
            let train = equalise(&mut draw.train, MOST_TRAINING_IMAGES / sides.len());
            let test = equalise(&mut draw.test, usize::MAX);
            (train > 0 && test > 0 && train + test >= FEWEST_GROUPS - 1).then_some(draw)
        };
        let rounds: Vec<Draw> = (0..study.settings.rounds).filter_map(round).collect();
        (!rounds.is_empty()).then_some(Self { study, rounds })
    }

    /// Training and test images per side, in a typical round.
    pub(crate) fn sizes(&self) -> (usize, usize) {
        let mean = |size: fn(&Draw) -> usize| {
            self.rounds.iter().map(size).sum::<usize>() / self.rounds.len()
        };
        (mean(|draw| draw.train[0].len()), mean(|draw| draw.test[0].len()))
    }

    pub(crate) fn round_count(&self) -> usize {
        self.rounds.len()
    }

    /// Equally many images of each side.
    pub(crate) fn images(&self) -> Vec<Vec<ImageId>> {
        let Draw { train, test } = &self.rounds[0];
        train.iter().zip(test).map(|(train, test)| [&train[..], test].concat()).collect()
    }

    pub(crate) fn play(&self, features: &[Feature]) -> Played {
        self.play_within(features, usize::MAX, usize::MAX)
    }

    /// Plays only the first `rounds`, with at most `train` training images per side.
    pub(crate) fn play_within(&self, features: &[Feature], rounds: usize, train: usize) -> Played {
        let (study, sides) = (self.study, self.rounds[0].train.len());
        let rounds = &self.rounds[..rounds.min(self.rounds.len())];
        let guesses = rounds.par_iter().flat_map_iter(|draw| {
            let (images, labels) = labelled(&draw.train, train);
            let model = study.fit(features, &images, &labels);
            let (images, labels) = labelled(&draw.test, usize::MAX);
            let scores = model.scores(&study.features.matrix(features, &images), sides);
            let guess = move |i: usize| Guess {
                image: images[i],
                side: labels[i],
                scores: scores.row(i).into(),
            };
            (0..draw.test[0].len() * sides).map(guess)
        });
        let trials =
            rounds.iter().map(|draw| study.effective_size(draw.test.concat())).sum::<f64>();
        let (trials, confidence) = (trials / rounds.len() as f64, study.settings.confidence);
        Played { guesses: guesses.collect(), trials, sides, confidence }
    }
}

fn labelled(sides: &[Vec<ImageId>], most: usize) -> (Vec<ImageId>, Vec<usize>) {
    let sides = sides.iter().enumerate();
    sides
        .flat_map(|(side, images)| images.iter().take(most).map(move |&image| (image, side)))
        .unzip()
}

impl Guess {
    pub(crate) fn answer(&self) -> usize {
        argmax(&self.scores)
    }

    /// How far the true side's score lies above the best other.
    pub(crate) fn margin(&self) -> f32 {
        let others = self.scores.iter().enumerate().filter(|&(side, _)| side != self.side);
        self.scores[self.side] - others.map(|(_, &score)| score).fold(f32::MIN, f32::max)
    }
}

impl Played {
    pub(crate) fn chance(&self) -> f64 {
        1.0 / self.sides as f64
    }

    pub(crate) fn accuracy(&self) -> Estimate {
        self.share(|_| true, |guess| guess.answer() == guess.side)
    }

    pub(crate) fn above_chance(&self) -> Estimate {
        self.accuracy().plus(-self.chance())
    }

    /// The share of the guesses `among` some that are a `hit`.
    pub(crate) fn share(
        &self,
        among: impl Fn(&Guess) -> bool,
        hit: impl Fn(&Guess) -> bool,
    ) -> Estimate {
        let counted = self.guesses.iter().filter(|guess| among(guess));
        let (hits, total) = counted
            .fold((0.0, 0.0), |(hits, total), guess| (hits + f64::from(hit(guess)), total + 1.0));
        wilson(hits / total, self.trials * total / self.guesses.len() as f64, self.confidence)
    }
}
