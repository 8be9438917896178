//! `examine`: why does a model decide as it does?

use std::collections::HashSet;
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
use evaluation::inference::{self, Answers, COLUMNS};
use report::Report;
use words::{count, quoted};

use super::paths::names_folder;
use crate::cli::{Examine, FeatureOptions};
use crate::reporting::{self, assemble, tiles};
use crate::{catalogue, privacy, same_model};

const MOST_TRAINING_IMAGES: usize = 3000;

pub(super) fn run(options: &Examine, context: &RunContext) -> Result<Report> {
    let Examine { input, common, predictions, .. } = options;
    let selection = catalogue::select_gated::<ModelUnderTest>(Mode::Examine, common, false)?
        .beside(context.other_commands);
    let config = options.config();
    let opened = inference::loading::open(&config, context)?;
    if let Some(path) = options.field_predictions.as_ref().filter(|_| opened.answers_in_folder()) {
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
    opened.complete(&mut datasets[0])?;
    let staging = predictions
        .as_deref()
        .map(|path| stage(path, opened.answers_in_folder(), common.force, context))
        .transpose()?
        .flatten();
    let mut corpus = Corpus::new(datasets, loader.settings(Mode::Examine, &FeatureSource::Classic));
    corpus.notes = notes;
    let scan = loader.fill(&mut corpus, FeatureSource::Classic, &[Need::CLUSTERS])?;
    let names = ModelUnderTest::CHECKS.iter().map(|check| check.info().name);
    let workload = Workload {
        offered: HashSet::<_>::from_iter(names).len(),
        selected: selection.count(),
        inputs: selection.inputs(),
        wants_all: predictions.is_some(),
    };
    let (mut under_test, tested) =
        inference::loading::prepare(opened, corpus, map, &config, workload, context)?;
    let ignores_zero = under_test.unlabelled.is_some();
    // The other commands of a sign-off would score a class that the model cannot name.
    if ignores_zero && context.other_commands > 0 {
        return Err(Error::about(
            &options.model,
            "was trained to ignore the masks' value 0; set ignore-index = 0 above the tables of \
             secondpoll.toml",
        ));
    }
    let save =
        |path: &Path, flag: &str, answers: Answers, staging: Option<StagingDir>| match answers {
            Answers::Table(rows) => save_table(path, flag, rows, common.force, context),
            Answers::File(bytes) => context.guard.save(path, &bytes),
            Answers::Folder(files) => {
                let folder = staging.expect("a folder is staged before the model runs");
                files.into_iter().try_for_each(|(name, bytes)| folder.save(name, &bytes))?;
                folder.publish(context)
            }
        };
    let mut holds_labels = false;
    if let Some(path) = predictions {
        let answers = under_test.answers(&tested)?;
        holds_labels = matches!(answers, Answers::Table(_));
        save(path, "--predictions", answers, staging)?;
        under_test.corpus.notes.push(format!(
            "Wrote {} to {}.",
            count(tested.len(), "prediction"),
            path.display()
        ));
    }
    if let Some(path) = &options.field_predictions {
        let images = Vec::from_iter(under_test.field.iter().map(|case| case.image));
        save(path, "--field-predictions", under_test.answers(&images)?, None)?;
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
        let doubts = under_test.alternatives.promising().map(|other| {
            let (kind, gain, change) = (other.kind, words::gap(other.gain), &other.change);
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
        Some(path) if !holds_labels => {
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

/// Checks what `--predictions` names before any work is done, and starts a folder.
fn stage(
    path: &Path,
    is_folder: bool,
    force: bool,
    context: &RunContext,
) -> Result<Option<StagingDir>> {
    match (is_folder, names_folder(path)) {
        (true, true) if !force && !data::entries(path).is_empty() => {
            Err(not_ours(path, "--predictions"))
        }
        (true, true) => Ok(Some(StagingDir::new(&context.guard, path, force)?)),
        (false, false) => Ok(None),
        (true, false) => Err(Error::about(
            path,
            "a segmenter's predictions are a folder of masks; end its name with /",
        )),
        (false, true) => Err(Error::about(path, "is a folder; name a file to write")),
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
