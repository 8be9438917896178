//! `examine`: why does a model decide as it does?

use std::collections::{HashMap, HashSet};
use std::path::Path;

use checks::Subject;
use corpus::guard::{not_ours, resolved};
use corpus::loading::{self, FeatureSource, Loader};
use corpus::output::unwritable;
use corpus::staging::StagingDir;
use corpus::{Corpus, Error, ImageId, Mode, Need, Result, RunContext};
use data::{Dataset, Split, Table};
use evaluation::ModelUnderTest;
use evaluation::inference::loading::Workload;
use evaluation::inference::{self, softmax};
use learn::argmax;
use report::Report;
use words::{count, quoted};

use super::paths::names_folder;
use crate::cli::{Examine, FeatureOptions};
use crate::reporting::{self, assemble, tiles};
use crate::{catalogue, privacy, same_model};

const MOST_TRAINING_IMAGES: usize = 3000;
const COLUMNS: [&str; 4] = ["file", "label", "prediction", "confidence"];

pub(super) fn run(options: &Examine, context: &RunContext) -> Result<Report> {
    let Examine { input, common, predictions, .. } = options;
    let selection = catalogue::select_gated::<ModelUnderTest>(Mode::Examine, common)?
        .beside(context.other_commands);
    let config = options.config();
    let opened = inference::loading::open(&config, context)?;
    if let Some(path) = options.field_predictions.as_ref().filter(|_| opened.is_segmenter()) {
        return Err(Error::about(
            path,
            "--field-predictions is for classifiers and detectors; leave it out",
        ));
    }
    let sources = loading::sources(
        &[std::slice::from_ref(&options.data), options.field.as_slice()].concat(),
    )?;
    let features = FeatureOptions::default();
    let loader =
        Loader::new(&sources, input.config(), features.config(), common.config(), context)?;
    let (mut datasets, map, notes) = loader.read()?;
    loader.ensure_images(&datasets)?;
    thin_training(&mut datasets[0]);
    if opened.is_segmenter() {
        loading::add_polygons(&mut datasets[0])?;
    }
    let destination = predictions
        .as_deref()
        .map(|path| Destination::new(path, opened.is_segmenter(), common.force, context))
        .transpose()?;
    let mut corpus = Corpus::new(datasets, loader.settings(Mode::Examine, &FeatureSource::Classic));
    corpus.notes = notes;
    let scan = loader.fill(&mut corpus, FeatureSource::Classic, &[Need::CLUSTERS])?;
    let workload = Workload {
        offered: HashSet::<_>::from_iter(
            ModelUnderTest::CHECKS.iter().map(|check| check.info().name),
        )
        .len(),
        selected: selection.count(),
        inputs: selection.inputs(),
        wants_all: predictions.is_some(),
    };
    let (mut under_test, tested) =
        inference::loading::prepare(opened, corpus, map, &config, workload, context)?;
    let ignores_zero = under_test.dense.as_ref().is_some_and(|dense| dense.unlabelled.is_some());
    // The other commands of a sign-off would score a class that the model cannot name.
    if ignores_zero && context.other_commands > 0 {
        return Err(Error::about(
            &options.model,
            "was trained to ignore the masks' value 0; set ignore-index = 0 above the tables of \
             secondpoll.toml",
        ));
    }
    if let Some((path, destination)) = predictions.as_ref().zip(destination) {
        match (destination, &under_test.dense) {
            (Destination::Folder(folder), Some(dense)) => {
                dense
                    .predictions
                    .masks(&under_test.corpus)
                    .try_for_each(|(name, mask)| folder.save(name, mask))?;
                folder.publish(context)?;
            }
            (_, Some(dense)) => {
                context.guard.save(path, &dense.predictions.results(&under_test))?
            }
            (_, None) => {
                let rows = rows(&under_test, &tested)?;
                save_table(path, "--predictions", rows, common.force, context)?
            }
        }
        under_test.corpus.notes.push(format!(
            "Wrote {} to {}.",
            count(tested.len(), "prediction"),
            path.display()
        ));
    }
    if let Some(path) = &options.field_predictions {
        let images = Vec::from_iter(under_test.field.iter().map(|case| case.image));
        match &under_test.dense {
            Some(dense) => {
                context.guard.save(path, &dense.field_predictions.results(&under_test))?
            }
            None => {
                let rows = rows(&under_test, &images)?;
                save_table(path, "--field-predictions", rows, common.force, context)?
            }
        }
        if let Some(list) = &options.field_list {
            let file = |&image: &ImageId| resolved(&under_test.corpus.file(image));
            let files = images.iter().map(|image| [file(image).to_string_lossy().into_owned()]);
            let table = data::sheet(b',', [[COLUMNS[0].to_owned()]].into_iter().chain(files));
            std::fs::write(list, table).map_err(|error| unwritable(list, error))?;
        }
        let all = under_test.corpus.members[1].len();
        under_test.corpus.notes.push(format!(
            "Wrote its answers for {} to {}.{}",
            count(images.len(), "field image"),
            path.display(),
            if images.len() < all { " That is a sample, which --budget makes larger." } else { "" }
        ));
    }
    if !selection.has("accuracy") {
        let doubts = under_test.alternatives.promising().map(|(kind, other)| {
            let (gain, change) = (words::gap(other.gain), &other.change);
            format!("The assumed {kind} may be wrong: the accuracy rises by {gain} {change}.")
        });
        under_test.corpus.notes.extend(doubts);
    }
    let mut checks = selection.run(&under_test, common.confidence, &context.cancel)?;
    if let Some(signed) = &options.signed_predictions {
        checks.push(same_model::report(under_test.agreement(signed, context)?));
    }
    if context.wants_page {
        loader.add_previews(&under_test.corpus, tiles(&mut checks))?;
    }
    let given = [
        ("model", options.model.file_name().unwrap_or_default().to_string_lossy().into()),
        ("budget", under_test.budget.into()),
        ("rise", options.rise.into()),
    ];
    let next = match predictions {
        Some(path) if under_test.dense.is_some() => {
            let data = [quoted(&config.data)].into_iter().chain(loader.reading_options());
            let data = data.chain(ignores_zero.then(|| "--ignore-index 0".into()));
            Some(format!(
                "secondpoll trust {} --data {}",
                quoted(path),
                Vec::from_iter(data).join(" ")
            ))
        }
        Some(path) => Some(format!("secondpoll trust {}", quoted(path))),
        None => checks
            .iter()
            .rev()
            .max_by_key(|check| check.status)
            .map(|check| format!("secondpoll explain {}", check.name)),
    };
    Ok(Report {
        settings: reporting::settings(common, given),
        next,
        image_paths: match context.withholds_paths {
            true => privacy::paths_in(&under_test.corpus),
            false => Vec::new(),
        },
        ..assemble(Mode::Examine.name(), &under_test.corpus, checks, scan)
    })
}

/// What `--predictions` names.
enum Destination {
    File,
    Folder(StagingDir),
}

impl Destination {
    fn new(path: &Path, is_segmenter: bool, force: bool, context: &RunContext) -> Result<Self> {
        match (is_segmenter, names_folder(path)) {
            (true, true) if !force && !data::entries(path).is_empty() => {
                Err(not_ours(path, "--predictions"))
            }
            (true, true) => Ok(Self::Folder(StagingDir::new(&context.guard, path, force)?)),
            (false, false) => Ok(Self::File),
            (true, false) => Err(Error::about(
                path,
                "a segmenter's predictions are a folder of masks; end its name with /",
            )),
            (false, true) => Err(Error::about(path, "is a folder; name a file to write")),
        }
    }
}

/// Beside a held-out split, a sample of the training images is all that is needed.
fn thin_training(dataset: &mut Dataset) {
    let training = dataset.images.iter().filter(|image| image.split == Some(Split::Train)).count();
    let (step, mut seen) = (training.div_ceil(MOST_TRAINING_IMAGES), 0);
    if step > 1 && training < dataset.images.len() {
        dataset.images.retain(|image| {
            seen += usize::from(image.split == Some(Split::Train));
            image.split != Some(Split::Train) || seen % step == 0
        });
        dataset
            .notes
            .push(format!("Read one in {step} of its {}.", count(training, "training image")));
    }
}

/// An earlier table of answers is replaced only if nobody has added a column or a label to it.
fn save_table(
    path: &Path,
    flag: &str,
    rows: Vec<Vec<String>>,
    force: bool,
    context: &RunContext,
) -> Result<()> {
    let unlabelled = rows.iter().filter(|row| row[1].is_empty()).map(|row| &*row[0]);
    let unlabelled: HashSet<&str> = unlabelled.collect();
    let has_additions = |earlier: Table| {
        earlier.columns.iter().any(|name| !rows[0].contains(name))
            || earlier.rows().any(|row| unlabelled.contains(row.cell(0)) && !row.cell(1).is_empty())
    };
    if !force && path.is_file() {
        opened::ignore(path);
        if Table::read(path, &COLUMNS).is_ok_and(has_additions) {
            return Err(not_ours(path, flag));
        }
    }
    context.guard.save(path, &data::sheet(b',', &rows))
}

/// Gives the header, and then a row for each image.
fn rows(under_test: &ModelUnderTest, tested: &[ImageId]) -> Result<Vec<Vec<String>>> {
    let corpus = &under_test.corpus;
    let known: HashMap<_, _> = under_test
        .test
        .iter()
        .chain(&under_test.field)
        .map(|case| (case.image, &case.logits))
        .collect();
    let row = |&image: &ImageId| {
        let logits = known
            .get(&image)
            .map_or_else(|| under_test.answer(image), |&logits| Ok(logits.clone()))?;
        let cells = [
            resolved(&corpus.file(image)).to_string_lossy().into(),
            corpus.main_class(image).map_or(String::new(), |class| corpus.classes()[class].clone()),
            under_test.name_of(argmax(&logits)).into(),
            format!("{:.6}", softmax(&logits)[argmax(&logits)]),
        ];
        Ok([&cells[..], &corpus.image(image).attributes].concat())
    };
    let dataset = tested.first().map_or(0, |&image| corpus.dataset_of(image));
    let attributes = corpus.datasets[dataset].attribute_names.iter().map(|name| {
        match COLUMNS.contains(&&*data::column_key(name)) {
            true => format!("given {name}"),
            false => name.clone(),
        }
    });
    let header = COLUMNS.map(String::from).into_iter().chain(attributes).collect();
    Ok([header].into_iter().chain(under_test.map("Predicting", tested, row)?).collect())
}
