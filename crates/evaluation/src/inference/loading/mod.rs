//! From a model's file and a corpus to a model under test.

mod budget;
mod chance;
mod classes;
mod decoding;
mod dense;

use std::collections::HashSet;
use std::time::Instant;

use corpus::images::Input;
use corpus::preprocessing::{self, PreprocessingSummary};
use corpus::{Corpus, Error, ImageId, Result, RunContext, output};
use data::{ClassMap, Image, ModelFacts, Split, Stated};
use learn::interleave;
use model::heads::Declared;
use model::{Network, Predictor};
use rand::seq::SliceRandom;
use vision::Canvas;
use words::{count, figure, list};

use crate::config::ExamineConfig;
use crate::inference::{Alternatives, Case, ModelUnderTest};
use classes::Outputs;
use dense::Recognised;

/// Those that run a detector or a segmenter.
const DENSE_CHECKS: usize = 4;

pub struct Opened {
    model: Box<dyn Predictor>,
    dense: Option<Recognised>,
    /// A classifier's.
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
        self.dense.as_ref().is_some_and(|recognised| recognised.dense.is_semantic())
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

/// Tries the model, so that a fault shows before any image is read.
pub fn open(options: &ExamineConfig, context: &RunContext) -> Result<Opened> {
    let (path, typed) = (&options.model, &options.preprocessing);
    let mut names = options.classes.as_deref().map(classes::typed).transpose()?;
    let count = |names: &Stated<Vec<String>>| names.as_ref().map(|own| own.0.len());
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
                Some((dense, input)) => (Box::new(network), Some(dense), input),
                None => {
                    let mut network = if is_classifier { network } else { as_classifier()? };
                    let input = preprocessing::configure(&mut network, path, &facts, typed)?;
                    (Box::new(network), None, input)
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
    let seconds_a_pass = start.elapsed().as_secs_f64() / rayon::current_num_threads() as f64;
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
    let Opened { model, mut dense, outputs, names, seconds_a_pass, mut input } = opened;
    let checks = if dense.is_some() { DENSE_CHECKS } else { workload.offered };
    let budget::Passes { a_check: budget, scored } = budget::passes(
        options.budget,
        &*model,
        &Canvas::trial(model.size()),
        seconds_a_pass,
        checks,
    );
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
    let Outputs { names, classes, note: naming, reading } = match &mut dense {
        Some(recognised) => {
            let images = sample(&corpus, &tested, decoding::MOST_SAMPLES);
            recognised.name_outputs(
                &*model,
                (&corpus, images),
                map,
                names,
                (options, &context.cancel),
            )?
        }
        None => classes::of_outputs(&corpus, map, names, outputs)?,
    };
    let is_order_assumed = !reading.settled;
    let readings = &mut corpus.datasets[0].readings;
    readings.extend(dense.iter().flat_map(Recognised::readings));
    readings.extend(model.network().and_then(Network::reading));
    readings.extend([reading].into_iter().chain(input.readings));
    let is_known = |corpus: &Corpus, image: ImageId| match &dense {
        Some(recognised) if recognised.dense.is_semantic() => {
            let is_drawn =
                corpus.datasets[0].segmentation.as_ref().is_some_and(|own| own.values.is_empty());
            is_drawn || corpus.image(image).regions.is_some()
        }
        Some(_) => true,
        None => corpus.main_class(image).is_some_and(|class| classes.contains(&Some(class))),
    };
    let unknown: Vec<ImageId> = tested.extract_if(.., |image| !is_known(&corpus, *image)).collect();
    training.retain(|&image| is_known(&corpus, image));
    if tested.is_empty() {
        return Err(Error::new(
            "no test image has one label that the model knows; check --classes and --map",
        ));
    }
    corpus.notes.extend([input.note, naming]);
    corpus.notes.extend(
        (corpus.datasets[0].has_boxes && dense.is_none())
            .then(|| "An image's label is the class of its largest box.".into()),
    );
    corpus.notes.extend(note_left_out(&corpus, &unknown));
    let [test, field, training] =
        [&tested[..], corpus.members.get(1).map_or(&[], Vec::as_slice), &training]
            .map(|images| sample(&corpus, images, if dense.is_some() { scored } else { budget }));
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
    let mut under_test =
        ModelUnderTest::new(corpus, model, names, classes, budget, options, context.cancel.clone());
    under_test.training = training;
    if let Some(recognised) = dense {
        recognised.install(&mut under_test).map_err(|cause| Error::about(&options.model, cause))?;
        let sampled: HashSet<&ImageId> = test.iter().collect();
        let others = tested.iter().filter(|image| workload.wants_all && !sampled.contains(image));
        let scored: Vec<ImageId> = test.iter().chain(others).copied().collect();
        dense::predict(&mut under_test, &scored, test.len(), &field)?;
        [input.assumed, input.applicable] =
            [input.assumed, input.applicable].map(dense::without_framing);
    } else {
        let case = |&image: &ImageId| {
            let label = under_test.corpus.main_class(image);
            Ok(Case { image, label, logits: under_test.answer(image)?, scene: None })
        };
        let [test, field] =
            [&test, &field].map(|images| under_test.map("Predicting", images, case));
        (under_test.test, under_test.field) = (test?, field?);
    }
    (under_test.left_out, under_test.loss_rates) = (unknown.len(), loss_rates(&under_test.corpus));
    // Near chance, even what was stated is in doubt.
    if chance::is_near(&under_test) {
        under_test.alternatives =
            Alternatives::seek(&under_test, input.applicable, is_order_assumed)?;
        return Err(Error::about(&options.model, chance::refusal(&under_test)));
    }
    // A slow detector's budget is better spent on its score.
    if under_test.dense.is_none() || budget >= scored {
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

/// For the test images and the field, how many could not be read for each one that could.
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

/// Independent images, of which every prefix is a stratified sample.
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
