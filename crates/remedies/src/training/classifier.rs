//! One SVM for each class against the rest, tuned on its training datasets alone.

use std::collections::BTreeSet;

use corpus::{Corpus, ImageId};
use learn::{Examples, Matrix, Scaler, UndoBias, Weights, align, argmax, assign_parts, interleave};
use rayon::prelude::*;

use super::PredictedClasses;
use super::weighting::Weighting;

/// The costs suit rows of about unit length. The first wins a tie.
const COSTS: [f32; 3] = [1.0, 10.0, 0.1];
/// At a high cost the fit separates all its images, and then their weights change nothing. The few
/// images that weigh much make the tuning noisy, so another cost must beat this one by a standard error.
const COST_WITH_WEIGHTS: f32 = 0.1;
const LAMBDAS: [f32; 3] = [1.0, 10.0, 0.1];
const MOST_TUNING_IMAGES: usize = 300;

pub(super) struct Classifier {
    pub(super) settings: UndoBias,
    pub(super) classes: Vec<usize>,
    /// For the images that it will be asked about.
    scaler: Scaler,
    weights: Vec<Weights>,
}

fn features(corpus: &Corpus, images: &[ImageId]) -> Matrix {
    corpus.features.matrix(&corpus.settings.features.parts, images)
}

/// Standardised rows get about unit length, and a constant for the intercept.
fn with_constant(x: &Matrix) -> Matrix {
    let factor = (x.column_count() as f32).sqrt().recip();
    Matrix::from_rows(
        x.rows().map(|row| row.iter().map(|value| value * factor).chain([1.0]).collect::<Vec<_>>()),
    )
}

impl Classifier {
    /// With a `target`, it is for images like those.
    pub(super) fn fit(
        corpus: &Corpus,
        images: &[ImageId],
        settings: UndoBias,
        weighting: Weighting,
        target: Option<&[ImageId]>,
    ) -> Self {
        Self::fit_each(corpus, images, &[settings], weighting, target).remove(0)
    }

    /// Fits one for each of the `settings`, from features that are prepared once.
    pub(super) fn fit_each(
        corpus: &Corpus,
        images: &[ImageId],
        settings: &[UndoBias],
        weighting: Weighting,
        target: Option<&[ImageId]>,
    ) -> Vec<Self> {
        let weights = weighting.of(corpus, images);
        let standardised = |images| {
            let x = features(corpus, images);
            let scaler = Scaler::standardising(&x);
            (scaler.apply(x), scaler)
        };
        let (x, scaler) = match (standardised(images), target.map(standardised)) {
            ((source, _), Some((target, scaler))) => (align(&source, &target), scaler),
            (unaligned, None) => unaligned,
        };
        let sources = images.iter().map(|&image| corpus.dataset_of(image)).collect();
        let classes: Vec<usize> = images
            .iter()
            .filter_map(|&image| corpus.main_class(image))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let examples =
            Examples::new(with_constant(&x), sources, weights, settings.len() * classes.len());
        let fit = |&settings: &UndoBias| {
            let of_class = |&class: &usize| {
                let is_positive = |&image: &ImageId| corpus.main_class(image) == Some(class);
                settings.fit(&examples, &Vec::from_iter(images.iter().map(is_positive)))
            };
            let weights = classes.par_iter().map(of_class).collect();
            Self { settings, weights, classes: classes.clone(), scaler: scaler.clone() }
        };
        settings.par_iter().map(fit).collect()
    }

    /// For each class, a weight for each feature as it comes, and the intercept.
    pub(super) fn rows(&self) -> Vec<Vec<f32>> {
        let Scaler { means, factors } = &self.scaler;
        let row = |Weights { shared, .. }: &Weights| {
            let weights: Vec<f32> = shared
                .iter()
                .zip(factors)
                .map(|(weight, factor)| weight * factor / (means.len() as f32).sqrt())
                .collect();
            let shift: f64 =
                weights.iter().zip(means).map(|(weight, mean)| f64::from(weight * mean)).sum();
            [weights, vec![shared[means.len()] - shift as f32]].concat()
        };
        self.weights.iter().map(row).collect()
    }

    fn prepared(&self, corpus: &Corpus, images: &[ImageId]) -> Matrix {
        with_constant(&self.scaler.apply(features(corpus, images)))
    }

    pub(super) fn predicted(&self, corpus: &Corpus, images: &[ImageId]) -> PredictedClasses {
        if images.is_empty() {
            return Vec::new();
        }
        let shared: Vec<f32> = self.weights.iter().flat_map(|class| class.shared.clone()).collect();
        let scores = self.prepared(corpus, images).dots(&shared);
        images.iter().copied().zip(scores.rows().map(|row| self.classes[argmax(row)])).collect()
    }

    /// The dataset whose bias vector for an image's own class scores it highest.
    pub(super) fn name_dataset(&self, corpus: &Corpus, image: ImageId) -> Option<usize> {
        let class = self.classes.binary_search(&corpus.main_class(image)?).ok()?;
        Some(argmax(
            self.prepared(corpus, &[image]).dots(&self.weights[class].biases.concat()).row(0),
        ))
    }
}

/// The settings of a pooled SVM and of undo-bias. Each dataset is left out in turn; a lone one leaves out a part.
pub(super) fn tune(
    corpus: &Corpus,
    lists: &[Vec<ImageId>],
    weighting: Weighting,
    cost: Option<f32>,
    lambda: Option<f32>,
) -> [UndoBias; 2] {
    let is_weighted = weighting.groups.is_some() || !weighting.stated.is_empty();
    let stratum = |image: ImageId| corpus.main_class(image).unwrap_or_default();
    let most = MOST_TUNING_IMAGES.max(4 * corpus.classes().len());
    let mut parts: Vec<Vec<ImageId>> = lists
        .iter()
        .map(|images| interleave(images, stratum).into_iter().take(most).collect())
        .collect();
    if let [only] = &parts[..] {
        let halves = assign_parts(
            &only.iter().map(|&image| stratum(image)).collect::<Vec<_>>(),
            &corpus.clusters(only),
            &[0.5; 2],
            &mut corpus.random("tuning"),
        );
        parts = (0..2)
            .map(|half| {
                only.iter()
                    .zip(&halves)
                    .filter(|(_, part)| **part == half)
                    .map(|(image, _)| *image)
                    .collect()
            })
            .collect();
    }
    parts.retain(|images| !images.is_empty());
    let all: usize = lists.iter().map(Vec::len).sum();
    let weights = weighting.of(corpus, &parts.concat()).into_iter().map(f64::from);
    let standard_error = 0.5 / stats::effective_size(weights).sqrt();
    let accuracies = |tried: &[UndoBias], held: usize| {
        let training: Vec<ImageId> = (0..parts.len())
            .filter(|&part| part != held)
            .flat_map(|part| parts[part].clone())
            .collect();
        // A cost counts once for each image, so on fewer images it must be higher to do the same.
        let scale = if is_weighted { all as f32 / training.len() as f32 } else { 1.0 };
        let scaled = |&settings: &UndoBias| UndoBias { cost: settings.cost * scale, ..settings };
        let scaled = Vec::from_iter(tried.iter().map(scaled));
        let accuracy = |model: &Classifier| {
            let predicted = model.predicted(corpus, &parts[held]);
            let weighted = predicted.iter().zip(weighting.of(corpus, &parts[held]));
            let hits = weighted.filter(|&(&(image, class), _)| stratum(image) == class);
            hits.map(|(_, weight)| f64::from(weight)).sum::<f64>() / predicted.len() as f64
        };
        let models = Classifier::fit_each(corpus, &training, &scaled, weighting, None);
        Vec::from_iter(models.iter().map(accuracy))
    };
    let best = |tried: Vec<UndoBias>| {
        if tried.len() == 1 || parts.len() < 2 {
            return tried[0];
        }
        let by_part: Vec<_> =
            (0..parts.len()).into_par_iter().map(|held| accuracies(&tried, held)).collect();
        let total = |place: usize| {
            let has_lead = is_weighted && tried[place].cost == COST_WITH_WEIGHTS;
            let lead = if has_lead { standard_error } else { 0.0 };
            by_part.iter().map(|accuracies| accuracies[place] + lead).sum::<f64>()
        };
        tried[(0..tried.len()).rev().max_by(|&a, &b| total(a).total_cmp(&total(b))).unwrap_or(0)]
    };
    let pooled = best(
        cost.map_or(COSTS.into(), |cost| vec![cost])
            .into_iter()
            .map(|cost| UndoBias { cost, lambda: None })
            .collect(),
    );
    let lambdas = lambda
        .or((lists.len() < 2).then_some(LAMBDAS[0]))
        .map_or(LAMBDAS.into(), |lambda| vec![lambda]);
    [
        pooled,
        best(
            lambdas.into_iter().map(|lambda| UndoBias { lambda: Some(lambda), ..pooled }).collect(),
        ),
    ]
}
