//! A classifier under test, whose one decision is the class of the whole image.

use std::collections::HashMap;

use corpus::guard::resolved;
use corpus::{Corpus, Error, ImageId, Result};
use data::Levels;
use learn::argmax;
use model::{Inner, Preprocessing};
use vision::{Canvas, Stress};
use words::{count, percent, percent_with_interval};

use super::{Answers, Focus, Kind, Profile, Scores, Target, Uncertainty};
use crate::inference::agreement::{self, Compared, Given};
use crate::inference::{Activations, Case, ModelUnderTest, Viewed, log_sum_exp, softmax};
use crate::task::Classification;

/// The first columns of a table of answers.
pub const COLUMNS: [&str; 4] = ["file", "label", "prediction", "confidence"];
/// Activations are read for up to so many images, and so many neurons of a layer.
const MOST_IMAGES: usize = 1000;
const MOST_NEURONS: usize = 2048;

pub(crate) struct Classifier;

fn labelled(corpus: &Corpus, image: ImageId, logits: Vec<f32>) -> Case {
    Case { image, label: corpus.main_class(image), logits, scene: Default::default() }
}

impl Kind for Classifier {
    fn focus(&self) -> &dyn Focus {
        self
    }

    fn can_score(&self, corpus: &Corpus, classes: &[Option<usize>], image: ImageId) -> bool {
        corpus.main_class(image).is_some_and(|class| classes.contains(&Some(class)))
    }

    fn predict(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Vec<Case>> {
        let corpus = &under_test.corpus;
        let case =
            |&image: &ImageId| Ok(labelled(corpus, image, under_test.logits_in(corpus, image)?));
        under_test.map("Predicting", images, case)
    }

    fn scores(&self, under_test: &ModelUnderTest) -> Result<Option<Scores>> {
        let mut classes = Levels::default();
        classes.names = under_test.corpus.classes().into();
        let code = |class: Option<usize>| class.map_or(Levels::MISSING, |class| class as u32);
        let codes =
            |case: &Case| (code(case.label), code(under_test.classes[argmax(&case.logits)]));
        let (labels, predicted) = under_test.scored.iter().map(codes).unzip();
        let metrics = under_test.metrics(Classification::of_answers(labels, predicted, classes));
        let hit_rate = metrics["accuracy"];
        let summary = format!(
            "It gets {} of {} right, against {} by chance.",
            percent_with_interval(hit_rate),
            count(under_test.scored.len(), "test image"),
            percent(under_test.chance())
        );
        Ok(Some(Scores { hit_rate, metrics, summary }))
    }

    fn answers(&self, under_test: &ModelUnderTest, images: &[ImageId]) -> Result<Answers> {
        let corpus = &under_test.corpus;
        let known: HashMap<_, _> = under_test
            .test
            .iter()
            .chain(&under_test.field)
            .map(|case| (case.image, &case.logits))
            .collect();
        let row = |&image: &ImageId| {
            let logits = known.get(&image).map_or_else(
                || under_test.logits_in(corpus, image),
                |&logits| Ok(logits.clone()),
            )?;
            let cells = [
                resolved(&corpus.file(image)).to_string_lossy().into(),
                corpus
                    .main_class(image)
                    .map_or(String::new(), |class| corpus.classes()[class].clone()),
                under_test.name_of(argmax(&logits)).into(),
                format!("{:.6}", softmax(&logits)[argmax(&logits)]),
            ];
            Ok([&cells[..], &corpus.image(image).attributes].concat())
        };
        let dataset = images.first().map_or(0, |&image| corpus.dataset_of(image));
        let attributes = corpus.datasets[dataset].attribute_names.iter().map(|name| match COLUMNS
            .contains(&&*data::column_key(name))
        {
            true => format!("given {name}"),
            false => name.clone(),
        });
        let header = COLUMNS.map(String::from).into_iter().chain(attributes).collect();
        let rows = under_test.map("Predicting", images, row)?;
        Ok(Answers::Table([header].into_iter().chain(rows).collect()))
    }

    fn compare(&self, under_test: &ModelUnderTest, given: &Given) -> Result<Compared> {
        agreement::classes::compare(under_test, given)
    }
}

impl Focus for Classifier {
    fn profile(&self) -> Profile {
        let uncertainties = &[
            Uncertainty { name: "softmax", of: |case| Some(log_odds_against_top(&case.logits)) },
            Uncertainty { name: "energy", of: |case| Some(-log_sum_exp(&case.logits)) },
        ];
        Profile { locates: false, success: "right answer", stresses: &Stress::ALL, uncertainties }
    }

    fn logits(
        &self,
        under_test: &ModelUnderTest,
        _: Option<&Target>,
        canvas: &Canvas,
        preprocessing: &Preprocessing,
    ) -> Result<Vec<f32>> {
        let logits = under_test.model.logits_with(canvas, preprocessing)?;
        let (given, expected) = (logits.len(), under_test.classes.len());
        (given == expected).then_some(logits).ok_or_else(|| {
            Error::new(format!(
                "the model gives {given} scores for one image and {expected} for another"
            ))
        })
    }

    fn is_hit(&self, classes: &[Option<usize>], label: usize, logits: &[f32]) -> bool {
        classes[argmax(logits)] == Some(label)
    }

    fn answer(&self, case: &Case) -> Option<usize> {
        Some(argmax(&case.logits))
    }

    fn activations(&self, under_test: &ModelUnderTest) -> Result<Activations> {
        let inner = under_test.inner()?.filter(Inner::has_activations);
        let most = (under_test.inner_budget / if under_test.field.is_empty() { 2 } else { 3 })
            .min(MOST_IMAGES);
        let without_logits = |&image: &ImageId| labelled(&under_test.corpus, image, Vec::new());
        let cases = |images: &[ImageId]| Ok(images.iter().map(without_logits).collect());
        Activations::record(under_test, inner.is_some(), usize::MAX, cases, |cases| {
            view(under_test, inner.as_ref(), &cases[..cases.len().min(most)])
        })
    }
}

/// It ranks images as the maximum softmax probability does, which would round to one.
fn log_odds_against_top(logits: &[f32]) -> f32 {
    let (top, mut rest) = (argmax(logits), logits.to_vec());
    rest.remove(top);
    log_sum_exp(&rest) - logits[top]
}

fn view(under_test: &ModelUnderTest, inner: Option<&Inner>, cases: &[Case]) -> Result<Vec<Viewed>> {
    let Some(inner) = inner else {
        let opaque = |case: &Case| Viewed { case: case.clone(), layers: Vec::new() };
        return Ok(cases.iter().map(opaque).collect());
    };
    let thinned = |layer: &Vec<f32>| {
        layer.iter().copied().step_by(layer.len().div_ceil(MOST_NEURONS).max(1)).collect()
    };
    under_test.each("Looking inside", cases, |case, canvas| {
        let seen = inner.see(&canvas)?;
        let layers = seen.activations.iter().map(thinned).collect();
        Ok(Viewed { case: Case { logits: seen.logits, ..case.clone() }, layers })
    })
}
