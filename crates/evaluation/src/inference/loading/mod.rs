//! From a model's file and a corpus to a model under test.

mod budget;
mod chance;
mod classes;
mod decoding;
mod dense;

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Instant;

use corpus::images::Input;
use corpus::preprocessing::{self, PreprocessingSummary};
use corpus::{Corpus, Error, ImageId, Result, RunContext, SkipReason, output};
use data::{ClassMap, Dataset, Image, ModelFacts, Split, Stated};
use learn::interleave;
use model::heads::Declared;
use model::{Network, Predictor};
use rand::seq::SliceRandom;
use vision::Canvas;
use words::{count, figure, list, percent};

use crate::config::ExamineConfig;
use crate::inference::kinds::{Classifier, Kind};
use crate::inference::{Alternatives, ModelUnderTest};
use classes::Outputs;
use dense::Recognised;

/// So many checks run a detector or a segmenter.
const DENSE_CHECKS: usize = 4;

pub struct Opened {
    model: Box<dyn Predictor>,
    dense: Option<Recognised>,
    /// A classifier has so many outputs.
    outputs: usize,
    names: Stated<Vec<String>>,
    seconds_a_pass: f64,
    input: PreprocessingSummary,
}

impl Opened {
    pub fn is_detector(&self) -> bool {
        self.dense.is_some() && !self.is_segmenter()
    }

    pub fn is_segmenter(&self) -> bool {
        self.dense.as_ref().is_some_and(Recognised::is_segmenter)
    }

    /// Whether its answers are a file for each image.
    pub fn answers_in_folder(&self) -> bool {
        self.is_segmenter()
    }

    /// Adds to the test data the truth that this model is scored on, where reading it did not.
    pub fn complete(&self, dataset: &mut Dataset) -> Result<()> {
        if self.is_segmenter() { corpus::loading::add_polygons(dataset) } else { Ok(()) }
    }
}

/// What the checks will ask of the model.
pub struct Workload {
    /// How many checks there are, and how many of them run.
    pub offered: usize,
    pub selected: usize,
    pub inputs: Vec<Input>,
    /// Its prediction for every test image is to be written.
    pub wants_all: bool,
}

fn batched(mut network: Network) -> Box<dyn Predictor> {
    network.start_batching();
    Box::new(network)
}

/// Tries the model, so that a fault shows before any image is read.
pub fn open(options: &ExamineConfig, context: &RunContext) -> Result<Opened> {
    let (path, typed) = (&options.model, &options.preprocessing);
    let mut names = options.classes.as_deref().map(classes::typed).transpose()?;
    let count = |names: &Stated<Vec<String>>| names.as_ref().map(|(names, _)| names.len());
    let (model, dense, input): (Box<dyn Predictor>, _, _) = match context.callable.clone() {
        Some(callable) => {
            let (model, input) = preprocessing::of_callable(callable, typed)?;
            let declared = Declared { classes: count(&names), ..Declared::default() };
            let recognised = dense::recognise(&model, model.size(), declared, options)?;
            (Box::new(model), recognised, input)
        }
        None => {
            let output = options.decoding.outputs.first().map(String::as_str);
            let as_classifier = || Network::open(path, context.device, output);
            let whole = Network::open_dense(path, context.device)?;
            let is_classifier = whole.is_none();
            let mut network = whole.map_or_else(as_classifier, Ok)?;
            let facts = ModelFacts::read(path, &network.metadata)?;
            names = names.or(facts.classes());
            let dense = (!is_classifier)
                .then(|| dense::configure(&mut network, &facts, count(&names), options));
            match dense.transpose()?.flatten() {
                Some((dense, input)) => (batched(network), Some(dense), input),
                None => {
                    let mut network = if is_classifier { network } else { as_classifier()? };
                    let input = preprocessing::configure(&mut network, path, &facts, typed)?;
                    (batched(network), None, input)
                }
            }
        }
    };
    let trial = Canvas::trial(model.size());
    let outputs = if dense.is_some() { 0 } else { model.logits(&trial)?.len() };
    let start = Instant::now();
    match dense {
        Some(_) => drop(model.outputs(&trial, model.preprocessing())?),
        None => drop(model.logits(&trial)?),
    }
    let at_once = model.batcher().passes_at_once(rayon::current_num_threads());
    let seconds_a_pass = start.elapsed().as_secs_f64() / at_once as f64;
    Ok(Opened { model, dense, outputs, names, seconds_a_pass, input })
}

/// Runs the model on its samples. Also returns all the images that it could be tested on.
pub fn prepare(
    opened: Opened,
    mut corpus: Corpus,
    map: ClassMap,
    options: &ExamineConfig,
    workload: Workload,
    context: &RunContext,
) -> Result<(ModelUnderTest, Vec<ImageId>)> {
    let Opened { model, dense, outputs, names, seconds_a_pass, mut input } = opened;
    let is_dense = dense.is_some();
    let checks = if is_dense { DENSE_CHECKS } else { workload.offered };
    let budget::Passes { a_check: budget, scored, inner: inner_budget } = budget::passes(
        options.budget,
        &*model,
        &Canvas::trial(model.size()),
        seconds_a_pass,
        checks,
    );
    let scored = if is_dense { scored } else { budget };
    let (mut training, mut tested): (Vec<ImageId>, Vec<ImageId>) = corpus.members[0]
        .iter()
        .partition(|&&image| corpus.image(image).split == Some(Split::Train));
    if tested.is_empty() {
        if corpus.datasets[0].images.iter().any(|image| image.split != Some(Split::Train)) {
            return Err(Error::about(
                &options.data,
                "none of its test images could be read; `secondpoll audit` lists the causes",
            ));
        }
        tested = std::mem::take(&mut training);
        corpus
            .notes
            .push("All its images are for training, so the model may have seen them.".into());
    }
    let (outputs, kind): (_, Box<dyn Kind>) = match dense {
        Some(recognised) => {
            [input.assumed, input.applicable] =
                [input.assumed, input.applicable].map(dense::without_framing);
            let images = sample(&corpus, &tested, decoding::MOST_SAMPLES);
            recognised.settle(&*model, &mut corpus, images, map, names, options, &context.cancel)?
        }
        None => (classes::of_outputs(&corpus, map, names, outputs)?, Box::new(Classifier)),
    };
    let Outputs { names, classes, unlabelled, note: naming, reading } = outputs;
    let is_order_assumed = !reading.settled;
    let readings = &mut corpus.datasets[0].readings;
    readings.extend(model.network().and_then(Network::reading));
    readings.extend([reading].into_iter().chain(input.readings));
    let is_known = |image: ImageId| kind.can_score(&corpus, &classes, image);
    let unknown: Vec<ImageId> = tested.extract_if(.., |image| !is_known(*image)).collect();
    training.retain(|&image| is_known(image));
    if tested.is_empty() {
        return Err(Error::new(
            "no test image has one label that the model knows; check --classes and --map",
        ));
    }
    corpus.notes.extend([input.note, naming]);
    corpus.notes.extend(
        (corpus.datasets[0].has_boxes && !is_dense)
            .then(|| "An image's label is the class of its largest box.".into()),
    );
    corpus.notes.extend(note_left_out(&corpus, &unknown));
    let [test, field, training] =
        [&tested[..], corpus.members.get(1).map_or(&[], Vec::as_slice), &training]
            .map(|images| sample(&corpus, images, scored));
    corpus.notes.push(format!(
        "Examined {} of {}, one of each group of copies or frames. Each check has about {} \
         (--budget).",
        words::grouped(test.len()),
        count(tested.len(), "test image"),
        count(budget, "pass")
    ));
    let seconds = seconds_a_pass
        * (test.len() + field.len() + budget * workload.selected.min(checks + 1).saturating_sub(2))
            as f64;
    if seconds > 10.0 {
        output::tell(&format!(
            "This will take about {} seconds; --budget changes that.",
            figure((seconds / 10.0).round() * 10.0)
        ));
    }
    let mut images = test.clone();
    if is_dense && workload.wants_all {
        // A detector or a segmenter is scored on all that it predicts, and writes its sample first.
        let sampled: HashSet<&ImageId> = test.iter().collect();
        images.extend(tested.iter().filter(|image| !sampled.contains(image)));
        tested.clone_from(&images);
    }
    let mut under_test = ModelUnderTest {
        loss_rates: loss_rates(&corpus),
        corpus,
        model,
        kind,
        budget,
        inner_budget,
        rise: options.rise,
        false_alarms: options.false_alarms,
        test: Vec::new(),
        scored: Vec::new(),
        scores: None,
        field: Vec::new(),
        training,
        left_out: unknown.len(),
        alternatives: Alternatives::default(),
        classes,
        unlabelled,
        names,
        cancel: context.cancel.clone(),
        objects: Err(SkipReason::Error(
            "The check did not declare that it needs the objects.".into(),
        )),
        activations: OnceLock::new(),
    };
    under_test.scored = under_test.kind.predict(&under_test, &images)?;
    under_test.test = under_test.scored[..test.len()].into();
    under_test.field = under_test.kind.predict(&under_test, &field)?;
    under_test.scores = under_test.kind.scores(&under_test)?;
    under_test.corpus.notes.extend(note_unlabelled(&under_test));
    // Near chance, even what was stated is in doubt.
    if chance::is_near(&under_test) {
        under_test.alternatives =
            Alternatives::seek(&under_test, input.applicable, is_order_assumed)?;
        return Err(Error::about(&options.model, chance::refusal(&under_test)));
    }
    // A slow detector's budget is better spent on its score.
    if budget >= scored {
        under_test.alternatives = Alternatives::seek(&under_test, input.assumed, is_order_assumed)?;
        under_test
            .alternatives
            .ensure_immaterial()
            .map_err(|open| Error::about(&options.model, open))?;
    }
    if workload.inputs.contains(&Input::ObjectRegions) {
        under_test.objects = under_test.find_objects(options.backbone.as_deref(), context.device);
    }
    Ok((under_test, tested))
}

/// It gives the unreadable images for each readable one, of the test set and of the field.
fn loss_rates(corpus: &Corpus) -> [f64; 2] {
    [0, 1].map(|place| {
        let Some(dataset) = corpus.datasets.get(place) else { return 0.0 };
        let is_training = |image: &&Image| image.split == Some(Split::Train);
        let (read, lost) = (&corpus.members[place], dataset.lost().count());
        let training = dataset.images.iter().filter(is_training).count();
        if place > 0 || training == dataset.images.len() {
            return lost as f64 / read.len() as f64;
        }
        let training_read =
            read.iter().map(|&image| corpus.image(image)).filter(is_training).count();
        lost.saturating_sub(training - training_read) as f64 / (read.len() - training_read) as f64
    })
}

/// Draws independent images, of which every prefix is a stratified sample.
fn sample(corpus: &Corpus, images: &[ImageId], most: usize) -> Vec<ImageId> {
    let (mut images, mut seen) = (images.to_vec(), HashSet::new());
    // The label of a random stream is part of what a seed reproduces.
    images.shuffle(&mut corpus.random("exam"));
    images.retain(|&image| seen.insert(corpus.cluster(image)));
    interleave(&images, |image| corpus.main_class(image)).into_iter().take(most).collect()
}

fn note_left_out(corpus: &Corpus, images: &[ImageId]) -> Option<String> {
    let name = |&image: &ImageId| {
        corpus.main_class(image).map_or("no single label", |class| &corpus.classes()[class])
    };
    let names = list(images.iter().map(name).collect::<std::collections::BTreeSet<_>>(), 6);
    (!images.is_empty()).then(|| {
        format!(
            "Left out {} without a class of the model: {names}. --map joins synonyms.",
            count(images.len(), "image")
        )
    })
}

fn note_unlabelled(under_test: &ModelUnderTest) -> Option<String> {
    let (class, mut of_class, mut all) = (under_test.unlabelled?, 0.0, 0.0);
    for (&(truth, _), &pixels) in
        under_test.scored.iter().flat_map(|case| &case.scene.mask.confusion)
    {
        of_class += if truth == class { pixels } else { 0.0 };
        all += pixels;
    }
    let share = percent(of_class / f64::max(all, 1.0));
    Some(format!("Left out the {share} of the pixels that have the value 0, as its training did."))
}
