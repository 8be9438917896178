//! The models whose scores a flaw can move: the user's, and probes that are trained for a price.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use corpus::probes::{ProbedCorpus, ReducedFeatures};
use corpus::relations::leaks::{is_held_out, is_training};
use corpus::{FEWEST_CLUSTERS, ImageId, Pool};
use evaluation::loading::AuditedTask;
use learn::{assign_parts, interleave};
use rayon::prelude::*;

use super::cause::Evidence;
use super::scored::Scored;

const FOLDS: usize = 3;
/// For the reduced features, and for the full ones, on which the probe memorises as a network does.
const COST: f32 = 0.05;
const MEMORISING_COST: f32 = 1.0;
/// Of training, and of each kind of held-out image, for the probe on the full features.
const MOST_IMAGES: usize = 1500;

/// The places in the task's sample to train on, and to test on.
type Fold = [Vec<usize>; 2];

pub(super) struct Scoring<'a> {
    pub corpus: &'a ProbedCorpus,
    /// The dataset's own split, or else a cross-validation by cluster. None without a probe.
    folds: Vec<Fold>,
    pub of_model: Option<Scored>,
    of_probe: OnceCell<Scored>,
}

impl<'a> Scoring<'a> {
    /// `model` is the user's detector or segmenter. The answers of a classifier are in the corpus.
    pub fn new(corpus: &'a ProbedCorpus, model: Option<AuditedTask>) -> Self {
        let images = corpus.pools.only(Pool::Task);
        let has_features = |&image: &ImageId| {
            corpus
                .settings
                .features
                .parts
                .iter()
                .all(|&part| corpus.features.get(image, part).is_some())
        };
        // The model counts on the held-out images, or on all if none is marked as training.
        let is_scored = |image: ImageId| !is_training(corpus, image) || is_held_out(corpus, image);
        let answers =
            corpus.predictions.iter().flatten().map(|(&image, answer)| (image, answer.is_right));
        let answers = Vec::from_iter(
            answers.filter(|&(image, _)| is_scored(image) && !corpus.unreadable.contains(&image)),
        );
        let of_model = match model {
            Some(AuditedTask { task, images }) => Some(Scored::new(corpus, task, images)),
            None => (!answers.is_empty()).then(|| Scored::of_answers(corpus, answers)),
        };
        let mut scoring = Self { corpus, folds: Vec::new(), of_model, of_probe: OnceCell::new() };
        // With `--class` the score is that class's AP, and its negatives may have no label.
        let is_accuracy = corpus.settings.class.is_none();
        if is_accuracy && images.iter().all(has_features) && corpus.by_class(images).len() > 1 {
            let rows = |test: fn(&corpus::Corpus, ImageId) -> bool| {
                Vec::from_iter((0..images.len()).filter(|&row| test(corpus, images[row])))
            };
            let stated = [rows(is_training), rows(is_held_out)];
            scoring.folds = if stated.iter().all(|rows| rows.len() >= FEWEST_CLUSTERS) {
                vec![stated]
            } else {
                scoring.cross_validation(&Vec::from_iter(0..images.len()))
            };
        }
        scoring
    }

    fn cross_validation(&self, rows: &[usize]) -> Vec<Fold> {
        let images = self.images(rows);
        let parts = assign_parts(
            &self.labels(&images),
            &self.corpus.clusters(&images),
            &[1.0 / FOLDS as f64; FOLDS],
            &mut self.corpus.random("costs"),
        );
        let side = |fold: usize, is_test: bool| {
            rows.iter()
                .zip(&parts)
                .filter(|&(_, &part)| (part == fold) == is_test)
                .map(|(&row, _)| row)
                .collect()
        };
        (0..FOLDS).map(|fold| [side(fold, false), side(fold, true)]).collect()
    }

    fn images(&self, rows: &[usize]) -> Vec<ImageId> {
        rows.iter().map(|&row| self.corpus.pools.only(Pool::Task)[row]).collect()
    }

    fn labels(&self, images: &[ImageId]) -> Vec<usize> {
        images.iter().map(|&image| self.corpus.labels(image)[0]).collect()
    }

    /// Says what costs are of: "held-out accuracy, for a linear probe on classic features".
    pub fn basis(&self, probe_stands_in: bool) -> String {
        let probe = self.corpus.settings.probe_in_words();
        let score = match (self.folds.len() > 1, self.corpus.unit_of(Pool::Task)) {
            (false, "image") => "held-out accuracy",
            (true, "image") => "cross-validated accuracy",
            (false, _) => "held-out accuracy on the boxes' crops",
            (true, _) => "cross-validated accuracy on the boxes' crops",
        };
        let Some(scored) = &self.of_model else { return format!("{score}, for {probe}") };
        let others = if probe_stands_in {
            format!("; those with a * are in points of {score}, for {probe}")
        } else {
            String::new()
        };
        format!(
            "your model's {} on {}{others}",
            scored.metric().name,
            words::count(scored.images.len(), "image")
        )
    }

    /// Returns the user's model, if it can price this evidence. Some prices take a model that is
    /// trained again, and that of wrong labels takes a classifier.
    pub fn model_for(&self, evidence: &Evidence) -> Option<&Scored> {
        self.of_model.as_ref().filter(|scored| match evidence {
            Evidence::Leak | Evidence::Cue(_) => true,
            Evidence::WrongLabels(_) => scored.evaluation.task.is_binary(),
            _ => false,
        })
    }

    pub fn of_probe(&self) -> &Scored {
        self.of_probe.get_or_init(|| self.fitted(&self.folds))
    }

    /// Scores the probe with these whole images gone from training and test.
    pub fn without(&self, gone: &HashSet<ImageId>) -> Scored {
        let images = self.corpus.pools.only(Pool::Task);
        let kept = |rows: &Vec<usize>| {
            rows.iter()
                .copied()
                .filter(|&row| !gone.contains(&self.corpus.whole(images[row])))
                .collect()
        };
        self.fitted(&Vec::from_iter(self.folds.iter().map(|fold| fold.each_ref().map(kept))))
    }

    /// Scores one probe on training images that it did not see and on the held-out ones.
    pub fn at_home_and_held_out(&self) -> Option<Scored> {
        let [[training, held_out]] = &self.folds[..] else { return None };
        let [learnt, home] = self.cross_validation(training).swap_remove(0);
        Some(self.fitted(&[[learnt, [home, held_out.clone()].concat()]]))
    }

    fn fitted(&self, folds: &[Fold]) -> Scored {
        let corpus = self.corpus;
        let Some(space) = folds.first().map(|_| ReducedFeatures::of(corpus, Pool::Task)) else {
            return Scored::of_answers(corpus, Vec::new());
        };
        let label = |&row: &usize| corpus.labels(space.images[row])[0];
        let fit = |[train, test]: &Fold| {
            let labels = Vec::from_iter(train.iter().map(label));
            let model = corpus.settings.probe.fit(space.points.select(train), &labels, COST);
            let predicted = model.predict(&space.points.select(test));
            Vec::from_iter(
                test.iter()
                    .zip(predicted)
                    .map(|(row, class)| (space.images[*row], class == label(row))),
            )
        };
        let usable = folds.par_iter().filter(|fold| fold.iter().all(|rows| !rows.is_empty()));
        Scored::of_answers(corpus, usable.flat_map_iter(fit).collect())
    }

    /// Scores a probe that memorises. It trains on a sample, so of the leaked images it is tested on
    /// those that this sample gives away.
    pub fn of_memorising_probe(
        &self,
        leaks: &[(ImageId, ImageId)],
        is_leaked: impl Fn(ImageId) -> bool,
    ) -> Option<Scored> {
        let corpus = self.corpus;
        let [[training, held_out]] = &self.folds[..] else { return None };
        let capped = |images: Vec<ImageId>, most: usize| {
            Vec::from_iter(interleave(&images, |image| corpus.class(image)).into_iter().take(most))
        };
        let giving = HashSet::<ImageId>::from_iter(leaks.iter().map(|leak| corpus.cluster(leak.1)));
        let (tied, rest): (Vec<_>, Vec<_>) = self
            .images(training)
            .into_iter()
            .partition(|&image| giving.contains(&corpus.cluster(image)));
        let mut training = capped(tied, MOST_IMAGES - rest.len().min(MOST_IMAGES / 2));
        training.extend(capped(rest, MOST_IMAGES - training.len()));
        let learnt = HashSet::<ImageId>::from_iter(corpus.clusters(&training));
        let given = leaks.iter().filter(|leak| learnt.contains(&corpus.cluster(leak.1)));
        let given = HashSet::<ImageId>::from_iter(given.map(|leak| leak.0));
        let held_out = [&self.images(held_out), corpus.pools.only(Pool::HeldOut)].concat();
        let (mut seen, unseen): (Vec<_>, Vec<_>) =
            held_out.into_iter().partition(|&image| is_leaked(image));
        seen.retain(|&image| given.contains(&corpus.whole(image)));
        seen.first()?;
        let tested = [capped(seen, MOST_IMAGES), capped(unseen, MOST_IMAGES)].concat();
        let [known, asked] = [&training, &tested]
            .map(|images| corpus.features.matrix(&corpus.settings.features.parts, images));
        let predicted = corpus
            .settings
            .probe
            .fit(known, &self.labels(&training), MEMORISING_COST)
            .predict(&asked);
        let is_right =
            predicted.into_iter().zip(self.labels(&tested)).map(|(class, label)| class == label);
        // A held-out image may be in both pools.
        let answers = BTreeMap::from_iter(tested.iter().copied().zip(is_right));
        Some(Scored::of_answers(corpus, answers.into_iter().collect()))
    }
}
