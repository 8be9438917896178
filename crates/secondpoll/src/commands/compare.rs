//! `compare`: will a model trained on one of these datasets work on the others?

use checks::Selection;
use checks::handover::{RuledOut, SynonymLines};
use corpus::probes::ProbedCorpus;
use corpus::settings::{Settings, TrainSize};
use corpus::{Corpus, Error, Mode, Pool, Result, RunContext, loading};
use data::{ClassMap, Dataset};
use report::{CheckReport, Report};
use stats::Confidence;
use words::{count, grouped, list};

use super::pipeline::{Pipeline, Scanned};
use crate::cli::Compare;

/// Every dataset trains on as many images as the smallest can give, so one with fewer spoils all pairs.
const FEWEST_IMAGES: usize = 30;
/// The early looks take this many images of each dataset. Embedding takes most of the time, and a
/// clear answer seldom needs all 1,500.
const EARLY_SAMPLES: [usize; 2] = [400, 800];
const FEWEST_A_CLASS: usize = 20;

pub(super) fn run(options: &Compare, context: &RunContext) -> Result<Report> {
    let Compare { data, corpus_options, .. } = options;
    let sources = loading::sources(data)?;
    if let [only] = &sources[..] {
        return Err(Error::about(
            &only.path,
            "compare needs at least two datasets, and this is one alone. Name a second, or look \
             into this one with `secondpoll audit`",
        ));
    }
    let mut pipeline = Pipeline::new(
        Mode::Compare,
        &sources,
        corpus_options,
        &options.describing.config(),
        &[],
        context,
    )?;
    let (mut datasets, mut map, mut notes) = pipeline.loader.read()?;
    let (large, small): (Vec<usize>, Vec<usize>) =
        (0..datasets.len()).partition(|&place| datasets[place].images.len() >= FEWEST_IMAGES);
    let narrowed = Vec::from_iter(large.iter().map(|&place| sources[place].clone()));
    if large.len() >= 2 && !small.is_empty() {
        let sizes = small.iter().map(|&place| {
            format!("{} ({})", datasets[place].name, count(datasets[place].images.len(), "image"))
        });
        let note = format!(
            "Too small to compare, and left out: {}. It takes {FEWEST_IMAGES} images.",
            list(sizes, 6)
        );
        pipeline.loader.narrow(&narrowed, &large);
        (datasets, map, notes) = pipeline.loader.read()?;
        notes.insert(0, note);
    }
    let features = pipeline.loader.required_features(&datasets)?;
    let class =
        options.class.as_deref().map(|name| find_class(name, &map, &datasets)).transpose()?;
    let class = if options.detects {
        Some(class_to_detect(options, class, &datasets, &mut notes)?)
    } else {
        class
    };
    let settings = Settings {
        train_size: options.train_size,
        unit: options.unit,
        detects: options.detects,
        class,
        ..pipeline.settings(&features)
    };
    let corpus_of = |datasets, sample| {
        let mut corpus = Corpus::new(datasets, Settings { sample, ..settings.clone() });
        corpus.notes.clone_from(&notes);
        ProbedCorpus::new(corpus)
    };
    let is_free = corpus_options.probing.sample.is_none() && features.is_slow();
    let sizes = if is_free { early_sizes(&datasets, &settings) } else { Vec::new() };
    pipeline.selection.pay_for_looks(sizes.len());
    let early = sizes.into_iter().map(|size| corpus_of(datasets.clone(), size));
    let report = match first_settled(&pipeline, early, corpus_options.common.confidence)? {
        Some(scanned) => {
            let (mut report, corpus) = pipeline.check(scanned, None)?;
            note_stop(&mut report, corpus.settings.sample, settings.sample);
            report
        }
        None => {
            let corpus = corpus_of(datasets, settings.sample);
            pipeline.check(pipeline.scan(corpus, features, Vec::new(), add_notes)?, None)?.0
        }
    };
    if let Some(path) = &options.write_map {
        let found = report.checks.iter().find_map(CheckReport::handed);
        let found = found.map_or("", |SynonymLines(lines)| lines);
        let kept = corpus_options
            .input
            .map
            .as_deref()
            .map(data::read_text)
            .transpose()?
            .unwrap_or_default();
        context.guard.save(
            path,
            format!(
                "{kept}\n# Classes that look like synonyms. Remove the lines that are \
                 wrong.\n{found}"
            )
            .trim_start()
            .as_bytes(),
        )?;
    }
    Ok(report)
}

/// The smaller samples to look at in turn. Each holds the one before, so no image is embedded twice.
fn early_sizes(datasets: &[Dataset], settings: &Settings) -> Vec<usize> {
    let largest = datasets.iter().map(|dataset| dataset.images.len()).max().unwrap_or(0);
    let is_worthwhile = |&size: &usize| {
        size >= FEWEST_A_CLASS * datasets[0].classes.len() && 3 * size <= 2 * largest
    };
    let is_sampled = settings.train_size == TrainSize::Equal && !settings.detects;
    EARLY_SAMPLES.into_iter().filter(|size| is_sampled && is_worthwhile(size)).collect()
}

/// Scans one sample after another, until one settles the headline figures.
fn first_settled(
    pipeline: &Pipeline,
    samples: impl Iterator<Item = ProbedCorpus>,
    confidence: Confidence,
) -> Result<Option<Scanned>> {
    for corpus in samples.take_while(|corpus| pipeline.embeds(corpus)) {
        let features = pipeline.loader.required_features(&corpus.datasets)?;
        let needs = Selection::needs_of_headlines(&corpus);
        let scanned = pipeline.scan(corpus, features, needs, add_notes)?;
        if pipeline.selection.are_headlines_settled(&scanned.corpus, confidence) {
            return Ok(Some(scanned));
        }
    }
    Ok(None)
}

/// Says how large an effect each check could still have missed, and how to look closer.
fn note_stop(report: &mut Report, size: usize, whole: usize) {
    let mut all = Vec::new();
    for check in &mut report.checks {
        if let Some(effect) = check.handed().map(|RuledOut(effect)| effect.clone()) {
            check.summary += &format!(" This sample rules out {effect}.");
            all.push(effect);
        }
    }
    let size = count(size, "image");
    let mut note = format!(
        "The sample stopped at {size} a dataset, as they settle how well the source is named and the drop (--sample)."
    );
    note.extend((!all.is_empty()).then(|| format!(" It rules out {}.", all.join("; "))));
    report.notes.push(note);
    report.offer =
        Some(format!("--sample {whole} seeks smaller effects than {size} a dataset can show."));
}

/// The `stated` one, or else that of which every dataset has the most images.
fn class_to_detect(
    options: &Compare,
    stated: Option<usize>,
    datasets: &[Dataset],
    notes: &mut Vec<String>,
) -> Result<usize> {
    if let Some(dataset) = datasets.iter().find(|dataset| !dataset.has_boxes || !dataset.has_images)
    {
        return Err(Error::new(format!(
            "--task detection needs boxes and their images, which {} lacks; give its annotation \
             file",
            dataset.name
        )));
    }
    if options.train_size == TrainSize::All {
        return Err(Error::new(
            "--task detection gives every dataset the same counts; give --train-size a number",
        ));
    }
    let fewest = |class: &usize| {
        datasets
            .iter()
            .map(|dataset| {
                dataset.images.iter().filter(|image| image.labels.contains(class)).count()
            })
            .min()
    };
    let commonest =
        (0..datasets[0].classes.len()).max_by_key(fewest).filter(|class| fewest(class) > Some(0));
    let class = stated.or(commonest).ok_or_else(|| {
        Error::new("the datasets share no class to detect; join synonyms with --map FILE")
    })?;
    notes.push(format!(
        "The matrix and leave-one-out detect {} (--class). The other checks classify whole images \
         by it.",
        datasets[0].classes[class]
    ));
    Ok(class)
}

pub(super) fn find_class(name: &str, map: &ClassMap, datasets: &[Dataset]) -> Result<usize> {
    let classes = &datasets[0].classes;
    let Some(class) = map.find(name, classes) else {
        let known = if classes.is_empty() {
            "they have no labels".into()
        } else {
            format!("their classes are {}", list(classes, 20))
        };
        return Err(Error::new(format!("--class {name}: no dataset has this class; {known}")));
    };
    let lacks =
        |dataset: &&Dataset| !dataset.images.iter().any(|image| image.labels.contains(&class));
    match list(datasets.iter().filter(lacks).map(|dataset| &dataset.name), 6) {
        lacking if lacking.is_empty() => Ok(class),
        lacking => Err(Error::new(format!(
            "--class {name}: this class is not shared, as it is missing from {lacking}; join a \
             synonym with --map FILE"
        ))),
    }
}

fn add_notes(corpus: &mut Corpus) {
    note_samples(corpus);
    note_unshared_classes(corpus);
    note_copies(corpus);
}

fn note_samples(corpus: &mut Corpus) {
    let settings = &corpus.settings;
    for (place, dataset) in corpus.datasets.iter_mut().enumerate() {
        let (images, drawn) =
            (corpus.members[place].len(), corpus.pools.get(Pool::Sources)[place].len());
        if images > settings.sample {
            let probes = if settings.train_size == TrainSize::Equal {
                "Probes draw"
            } else {
                "name-that-dataset draws"
            };
            let sample = if settings.class.is_none() {
                grouped(drawn)
            } else {
                format!("at most {}", grouped(settings.sample))
            };
            dataset.notes.push(format!(
                "{probes} from a sample of {sample} of its {}, stratified by class (--sample).",
                count(images, "image")
            ));
        }
        if dataset.images.iter().any(|image| image.split.is_some()) {
            dataset.notes.push("Its splits are pooled and dealt anew.".into());
        }
    }
    let smallest = corpus.pools.get(Pool::Task).iter().map(Vec::len).min().unwrap_or(0) as f64;
    if matches!(settings.train_size, TrainSize::AtMost(size) if size as f64 > smallest * (1.0 - settings.test_share))
    {
        corpus.notes.push(
            "The smallest dataset cannot give --train-size, so all train on what it can.".into(),
        );
    }
    if corpus.datasets.iter().any(|dataset| dataset.has_boxes) {
        let [named, scored] = [Pool::Sources, Pool::Task].map(|pool| corpus.unit_of(pool));
        corpus.notes.push(format!(
            "The source is named from {named}s, and class scores are on {scored}s (--unit). \
             Crowds and tiny boxes give no crop."
        ));
    }
}

fn note_unshared_classes(corpus: &mut Corpus) {
    let shared = corpus.shared_classes();
    for place in 0..corpus.datasets.len() {
        let unshared = &corpus.classes_in(place) - &shared;
        let names = list(unshared.iter().map(|&class| &corpus.classes()[class]), 50);
        let is_left_out =
            |labels: usize| labels == 0 || (labels > 1 && corpus.settings.class.is_none());
        let left_out = corpus.members[place]
            .iter()
            .filter(|&&image| is_left_out(corpus.labels(image).len()))
            .count();
        let uses_labels = !corpus.datasets[place].has_boxes
            || (corpus.unit_of(Pool::Task) == "image" && corpus.settings.class.is_none());
        let notes = &mut corpus.datasets[place].notes;
        if !unshared.is_empty() && corpus.settings.class.is_none() {
            notes.push(format!(
                "Not shared by every dataset, and so left out of class scores: {names}."
            ));
        }
        if uses_labels && (1..corpus.members[place].len()).contains(&left_out) {
            notes.push(format!(
                "Left out of class scores: {} without a label, or with several.",
                count(left_out, "image")
            ));
        }
    }
}

fn note_copies(corpus: &mut Corpus) {
    let sets = &corpus.relations.copies;
    let copies: usize = sets.iter().map(|set| set.len() - 1).sum();
    let across = sets
        .iter()
        .flat_map(|set| {
            set.iter().filter(|&&image| corpus.dataset_of(image) != corpus.dataset_of(set[0]))
        })
        .count();
    if copies > 0 {
        let across = if across > 0 {
            format!(", {across} of them in another dataset")
        } else {
            String::new()
        };
        corpus.notes.push(format!(
            "Found {} identical or nearly so to an earlier one{across}. Copies stay in one fold.",
            count(copies, "image")
        ));
    }
}
