//! `compare`: will a model trained on one of these datasets work on the others?

use data::{ClassMap, Dataset};
use report::Report;
use words::{count, grouped, list};

use super::pipeline::Pipeline;
use crate::cli::{Compare, Features};
use crate::error::{Error, Result};
use crate::intake::{self, FeatureSource};
use crate::settings::{Mode, Settings, TrainSize};
use crate::study::{Pool, Study};

pub(super) fn run(options: &Compare) -> Result<Report> {
    let Compare { data, input, probing, common, .. } = options;
    let sources = intake::sources(data)?;
    if let [only] = &sources[..] {
        return Err(Error::about(
            &only.path,
            "compare needs at least two datasets, and this is one alone. Name a second, \
             or look into this one with `secondpoll audit`",
        ));
    }
    let pipeline = Pipeline::new(Mode::Compare, &sources, input, probing, common, None)?;
    let (datasets, map, notes) = pipeline.intake.read()?;
    let lacking = datasets
        .iter()
        .zip(&sources)
        .find(|(dataset, _)| !dataset.has_images && probing.featuring.embeddings.is_empty());
    if let Some((dataset, source)) = lacking {
        let first = dataset
            .images
            .first()
            .map(|image| format!(", such as {}", dataset.file(image).display()))
            .unwrap_or_default();
        return Err(Error::about(
            &source.path,
            format!("none of its images was found{first}; say where they are with --images DIR"),
        ));
    }
    let features = FeatureSource::new(&probing.featuring, Features::Dinov2, &datasets)?;
    let settings = Settings {
        train_size: options.train_size,
        unit: options.unit,
        class: options
            .class
            .as_deref()
            .map(|name| find_class(name, &map, &datasets))
            .transpose()?,
        ..pipeline.settings(&features)
    };
    let mut study = Study::new(datasets, settings);
    study.notes = notes;
    pipeline.finish(study, features, |study| {
        note_samples(study);
        note_unshared_classes(study);
        note_copies(study);
    })
}

fn find_class(name: &str, map: &ClassMap, datasets: &[Dataset]) -> Result<usize> {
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
            "--class {name}: this class is not shared, as it is missing from {lacking}; \
             join a synonym with --map FILE"
        ))),
    }
}

fn note_samples(study: &mut Study) {
    let settings = &study.settings;
    for (place, dataset) in study.datasets.iter_mut().enumerate() {
        let (images, drawn) =
            (study.members[place].len(), study.pools.get(Pool::Sources)[place].len());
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
    let smallest = study.pools.get(Pool::Task).iter().map(Vec::len).min().unwrap_or(0) as f64;
    if matches!(settings.train_size, TrainSize::AtMost(size) if size as f64 > smallest * (1.0 - settings.test_share))
    {
        study.notes.push(
            "The smallest dataset cannot give --train-size, so all train on what it can.".into(),
        );
    }
    if study.datasets.iter().any(|dataset| dataset.has_boxes) {
        let [named, scored] = [Pool::Sources, Pool::Task].map(|pool| study.unit_of(pool));
        study.notes.push(format!(
            "The source is named from {named}s, and class scores are on {scored}s (--unit). \
             Crowds and tiny boxes give no crop."
        ));
    }
}

fn note_unshared_classes(study: &mut Study) {
    let shared = study.shared_classes();
    for place in 0..study.datasets.len() {
        let own = &study.classes_in(place) - &shared;
        let names = list(own.iter().map(|&class| &study.classes()[class]), 50);
        let is_left_out =
            |labels: usize| labels == 0 || (labels > 1 && study.settings.class.is_none());
        let left_out = study.members[place]
            .iter()
            .filter(|&&image| is_left_out(study.labels(image).len()))
            .count();
        let uses_labels = !study.datasets[place].has_boxes
            || (study.unit_of(Pool::Task) == "image" && study.settings.class.is_none());
        let notes = &mut study.datasets[place].notes;
        if !own.is_empty() && study.settings.class.is_none() {
            notes.push(format!(
                "Not shared by every dataset, and so left out of class scores: {names}."
            ));
        }
        if uses_labels && (1..study.members[place].len()).contains(&left_out) {
            notes.push(format!(
                "Left out of class scores: {} without a label, or with several.",
                count(left_out, "image")
            ));
        }
    }
}

fn note_copies(study: &mut Study) {
    let sets = &study.relations.copies;
    let copies: usize = sets.iter().map(|set| set.len() - 1).sum();
    let across = sets
        .iter()
        .flat_map(|set| {
            set.iter().filter(|&&image| study.dataset_of(image) != study.dataset_of(set[0]))
        })
        .count();
    if copies > 0 {
        let across = if across > 0 {
            format!(", {across} of them in another dataset")
        } else {
            String::new()
        };
        study.notes.push(format!(
            "Found {} identical or nearly so to an earlier one{across}. Copies stay in one fold.",
            count(copies, "image")
        ));
    }
}
