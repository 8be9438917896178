//! `compare`: will a model trained on one of these datasets work on the others?

use data::{ClassMap, Dataset};
use report::{Report, Status};
use words::{count, grouped, list};

use super::{assemble, tiles};
use crate::checks::{Selection, Unmet};
use crate::cli::{Compare, Features};
use crate::error::{Error, Result};
use crate::intake::{self, FeatureSource, Intake};
use crate::output;
use crate::pools::Pool;
use crate::settings::Settings;
use crate::study::Study;

const TEST_SHARE: f64 = 0.3;

pub(super) fn run(options: &Compare) -> Result<Report> {
    let Compare { data, input, probing, common, .. } = options;
    let selection = Selection::new(&common.only, &common.skip)?;
    let sources = intake::sources(data)?;
    if let [only] = &sources[..] {
        return Err(Error::about(
            &only.path,
            "compare needs at least two datasets, and this is one alone. Name a second; or, if its folders are the sources, end the path with /*",
        ));
    }
    let intake = Intake::new(&sources, input, probing, common)?;
    let (datasets, map, notes) = intake.read()?;
    let features = FeatureSource::new(probing, Features::Dinov2, &datasets)?;
    let settings = Settings {
        features: features.set(),
        probe: probing.probe,
        cost: None,
        seed: common.seed,
        confidence: common.confidence,
        sample: probing.sample as usize,
        rounds: probing.repeats as usize,
        test_share: TEST_SHARE,
        train_size: options.train_size,
        class: options
            .class
            .as_deref()
            .map(|name| find_class(name, &map, &datasets))
            .transpose()?,
    };
    let mut study = Study::new(datasets, settings);
    study.notes = notes;

    let (needs, unmet) = selection.needs(&study);
    for (check, unmet) in &unmet {
        match unmet {
            Unmet::Needs(reason)
                if needs.is_empty() && common.only.iter().any(|only| only == check) =>
            {
                return Err(Error::new(format!("{check} {reason}")));
            }
            _ if features.is_slow() && !needs.is_empty() => {
                output::tell(&format!("Leaving out {check}: {}", unmet.reason()))
            }
            _ => {}
        }
    }
    let scan = intake.fill(&mut study, features, &needs)?;
    note_samples(&mut study);
    note_unshared_classes(&mut study);
    let mut checks = selection.run(&study);
    if common.html.is_some() && scan.is_some() {
        intake.add_previews(&study, tiles(&mut checks))?;
    }
    let worst = checks
        .iter()
        .rev()
        .max_by_key(|check| check.status)
        .filter(|check| check.status > Status::Ok);
    let next = worst.map(|check| format!("secondpoll explain {}", check.name));
    let next = next.map(|next| {
        if common.html.is_none() {
            format!("{next}   (or add --html report.html to see the images)")
        } else {
            next
        }
    });
    Ok(Report { next, ..assemble("compare", &study, checks, scan) })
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
            "--class {name}: this class is not shared, as it is missing from {lacking}; join a synonym with --map FILE"
        ))),
    }
}

fn note_samples(study: &mut Study) {
    let cap = study.settings.sample;
    for (place, dataset) in study.datasets.iter_mut().enumerate() {
        let (images, drawn) =
            (study.members[place].len(), study.pools.get(Pool::General)[place].len());
        if images > cap {
            let sample = if study.settings.class.is_none() {
                grouped(drawn)
            } else {
                format!("at most {}", grouped(cap))
            };
            dataset.notes.push(format!(
                "Probes draw from a sample of {sample} of its {}, stratified by class (--sample).",
                count(images, "image")
            ));
        }
        if dataset.images.iter().any(|image| image.split.is_some()) {
            dataset.notes.push("Its splits are pooled and dealt anew.".into());
        }
    }
}

fn note_unshared_classes(study: &mut Study) {
    let shared = study.shared_classes();
    for place in 0..study.datasets.len() {
        let own = &study.classes_in(place) - &shared;
        let unlabelled = study.members[place]
            .iter()
            .filter(|&&image| study.image(image).labels.is_empty())
            .count();
        let names = list(own.iter().map(|&class| &study.classes()[class]), 50);
        let notes = &mut study.datasets[place].notes;
        if !own.is_empty() && study.settings.class.is_none() {
            notes.push(format!(
                "Not shared by every dataset, and so left out of class scores: {names}."
            ));
        }
        if (1..study.members[place].len()).contains(&unlabelled) {
            notes.push(format!(
                "Left out of class scores: {} without a label.",
                count(unlabelled, "image")
            ));
        }
    }
}
