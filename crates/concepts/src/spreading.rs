//! Carries a concept from the images that SigLIP saw to the others, by their ordinary features.

use std::collections::BTreeMap;

use learn::{Matrix, Ridge};

/// A cell with fewer images says too little of how well it is recognised.
const FEWEST_IN_CELL: usize = 3;
/// Features that only tell the subject from the others reach 0.5.
const LEAST_MEAN_RECALL: f64 = 0.75;

/// What SigLIP found in an image.
pub struct Known {
    /// Above zero where the concept is present.
    pub margin: f32,
    /// The image is one of the subject's, such as the class that has the concept most.
    pub is_of_subject: bool,
}

pub struct Spreader {
    ridge: Ridge,
    cut: f32,
    /// The share of the known images that it labels as SigLIP did, each left out of the fit in turn.
    pub agreement: f64,
}

impl Spreader {
    /// Returns `None` if the features cannot tell the concept. They must find it within the subject
    /// and within the others, since the images that go against the tie matter most.
    pub fn fit(features: Matrix, known: &[Known]) -> Option<Self> {
        let margins = Vec::from_iter(known.iter().map(|image| image.margin));
        let (ridge, guesses) = Ridge::fit(features, &margins)?;
        let pairs = || known.iter().zip(guesses.iter().copied());
        let [absent, present] = [false, true].map(|has| {
            let guesses = pairs().filter(|(image, _)| (image.margin > 0.0) == has);
            let (sum, count) =
                guesses.fold((0.0, 0), |(sum, count), (_, guess)| (sum + guess, count + 1));
            (count >= FEWEST_IN_CELL).then(|| sum / count as f32)
        });
        let cut = absent?.midpoint(present?);
        let mut cells = BTreeMap::<_, [usize; 2]>::new();
        for (image, guess) in pairs() {
            let [hits, all] = cells.entry((image.is_of_subject, image.margin > 0.0)).or_default();
            (*hits, *all) = (*hits + usize::from((guess > cut) == (image.margin > 0.0)), *all + 1);
        }
        let large = cells.values().filter(|[_, all]| *all >= FEWEST_IN_CELL);
        let recalls = Vec::from_iter(large.map(|&[hits, all]| hits as f64 / all as f64));
        let hits: usize = cells.values().map(|[hits, _]| hits).sum();
        (recalls.iter().sum::<f64>() / recalls.len() as f64 >= LEAST_MEAN_RECALL).then_some(Self {
            ridge,
            cut,
            agreement: hits as f64 / known.len() as f64,
        })
    }

    pub fn labels(&self, features: Matrix) -> Vec<bool> {
        self.ridge.predict(features).into_iter().map(|guess| guess > self.cut).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    /// The concept goes with the class in 9 of 10 images. The features show it with this `strength`.
    fn fitted(strength: f32) -> Option<Spreader> {
        let mut random = learn::random(0, "test");
        let image = |row: usize| {
            let (is_of_subject, has) = (row < 100, (row < 100) != row.is_multiple_of(10));
            let mut features = Vec::from_iter((0..12).map(|_| random.random_range(-0.3..0.3)));
            features[..4].iter_mut().for_each(|value| *value += f32::from(is_of_subject));
            features[4..8].iter_mut().for_each(|value| *value += strength * f32::from(has));
            (features, Known { margin: f32::from(has) - 0.5, is_of_subject })
        };
        let (features, known): (Vec<_>, Vec<_>) = (0..200).map(image).unzip();
        Spreader::fit(Matrix::from_rows(features), &known)
    }

    #[test]
    fn features_that_only_know_the_class_spread_nothing() {
        assert!(fitted(0.0).is_none());
        let spreader = fitted(1.0).unwrap();
        let against_the_tie =
            [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].map(|row| row.map(|value| [value; 4]).concat());
        assert!(spreader.agreement > 0.98);
        assert_eq!(spreader.labels(Matrix::from_rows(against_the_tie)), [false, true]);
    }
}
