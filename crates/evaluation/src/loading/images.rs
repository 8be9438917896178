//! The images behind a table of predictions, scanned for what the checks ask of them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use corpus::config::Features;
use corpus::describing::Describer;
use corpus::guard::resolved;
use corpus::images::Input;
use corpus::loading::Loader;
use corpus::probes::APPEARANCE;
use corpus::settings::Settings;
use corpus::{Corpus, Error, Mode, Need, Pool, Result};
use data::{Dataset, Image, Split, UnreadKind};
use report::ScanSummary;
use words::{grouped, list};

use super::{TestSetReader, read_dataset};
use crate::input::Deployment;
use crate::method::Method;

impl TestSetReader<'_> {
    pub(super) fn has_images(&self) -> Result<bool> {
        match &self.dataset {
            Some((dataset, _)) => Ok(dataset.has_images),
            None => Ok(self.table.has_images(self.folder.as_deref())?),
        }
    }

    pub(super) fn field_folder(&self) -> Option<&Path> {
        self.options
            .deployment
            .field_images
            .as_ref()
            .or(self.options.input.images.last())
            .map(PathBuf::as_path)
    }

    /// Gives the table a column for each of the user's conditions.
    pub(super) fn label(&mut self, describer: &Describer) -> Result<()> {
        if describer.conditions.is_empty() {
            return Ok(());
        }
        let images = self.images()?;
        describer.label_table(Arc::make_mut(&mut self.table), |_| Ok(images))
    }

    /// One image for each row, with its cluster columns as its only attributes.
    fn images(&self) -> Result<Dataset> {
        let mut pictured = match &self.dataset {
            Some((dataset, places)) => dataset.bare_images(places.iter().copied()),
            None => self
                .table
                .images(&(0..self.table.len()).collect::<Vec<_>>(), self.folder.as_deref())?,
        };
        let columns = self.cluster_columns.iter().map(|name| self.table.required(&[name]));
        let columns = columns.collect::<data::Result<Vec<_>>>()?;
        pictured.attribute_names.clone_from(&self.cluster_columns);
        pictured.cluster_columns.clone_from(&self.cluster_columns);
        for (image, row) in pictured.images.iter_mut().zip(self.table.rows()) {
            image.split = Some(Split::Test);
            image.attributes.extend(columns.iter().map(|&column| row.cell(column).into()));
        }
        Ok(pictured)
    }
}

/// All of `--train` that is not held out. Failing that, the same of `--data` or of the table itself.
pub(super) fn read_training(reader: &mut TestSetReader) -> Result<Option<Dataset>> {
    let is_training = |image: &Image| image.split == Some(Split::Train);
    let mut dataset = match (&reader.options.train, &reader.dataset) {
        (Some(path), _) => {
            let read = |folder| read_dataset(path, reader.options, &reader.map, folder);
            match read(None)? {
                bare if !bare.has_images && reader.folder.is_some() => read(reader.folder.clone())?,
                dataset => dataset,
            }
        }
        (None, Some((dataset, scored)))
            if (dataset.has_images
                || reader.cluster_columns.iter().any(|name| dataset.attribute(name).is_some()))
                && dataset.images.iter().any(is_training)
                && !scored.iter().any(|&place| is_training(&dataset.images[place])) =>
        {
            let splits: HashSet<_> =
                scored.iter().map(|&place| &dataset.images[place].split).collect();
            let mut rest = dataset.clone();
            rest.images.retain(|image| !splits.contains(&image.split));
            rest
        }
        _ => return Ok(reader.training_rows.take()),
    };
    if dataset.images.iter().any(is_training) {
        let is_held_out = |image: &mut Image| image.split.as_ref().is_some_and(Split::is_held_out);
        let held_out: BTreeSet<Split> =
            dataset.images.extract_if(.., is_held_out).filter_map(|image| image.split).collect();
        let is_noted = reader.options.train.is_some() && !held_out.is_empty();
        reader.counts.notes.extend(is_noted.then(|| {
            format!("Of --train, {} is held out and not searched for leaks.", list(held_out, 4))
        }));
    }
    for file in
        dataset.unread.extract_if(.., |file| file.kind == UnreadKind::Container).collect::<Vec<_>>()
    {
        dataset.skip(&file.path, "may hold training images, and was not opened");
    }
    Ok(Some(dataset))
}

/// Leaks are sought within one dataset, whose root then holds both.
fn add_training(test: &mut Dataset, training: &Dataset) {
    let columns =
        Vec::from_iter(test.cluster_columns.iter().map(|name| training.attribute_like(name)));
    let mut seen = training.bare_images(0..training.images.len());
    for (image, original) in seen.images.iter_mut().zip(&training.images) {
        let value = |column: &Option<usize>| column.map_or("", |c| &original.attributes[c]).into();
        (image.split, image.attributes) = (Some(Split::Train), columns.iter().map(value).collect());
    }
    (test.root, seen.root) = (resolved(&test.root), resolved(&seen.root));
    test.append(seen);
}

pub(super) fn read(
    reader: &mut TestSetReader,
    deployment: &Deployment,
    training: Option<&Dataset>,
    inputs: &[Input],
    loader: &Loader,
) -> Result<(Option<Corpus>, Option<ScanSummary>)> {
    let (options, has_images) = (reader.options, reader.has_images()?);
    let has_own_embeddings = !options.features.embeddings.is_empty();
    if let Some(folder) = reader.folder.as_ref().filter(|_| !has_images) {
        let first = reader.table.file_column()?.map(|column| reader.table.row(0).cell(column));
        let problem = first
            .map_or("cannot be used, as the table has no column `file`".into(), |first| {
                format!("holds none of the table's images, such as {first}; check --images")
            });
        return Err(Error::about(folder, problem));
    }
    if !has_images && !has_own_embeddings && training.is_none() {
        return Ok((None, None));
    }
    let mut datasets = vec![reader.images()?];
    training.inspect(|training| add_training(&mut datasets[0], training));
    let [wants_appearance, is_forecast] =
        [Input::TestFeatures, Input::FieldFeatures].map(|input| inputs.contains(&input));
    // The kind of features must not depend on which checks were chosen.
    let field = deployment.field.as_ref().filter(|field| !field.pictured.is_empty());
    let wants_appearance = wants_appearance && options.per.is_empty();
    let wants_features = wants_appearance || (is_forecast && field.is_some());
    if let Some(field) = field {
        datasets.push(field.sample.table.images(&field.pictured, reader.field_folder())?);
    }
    datasets.iter().try_for_each(|dataset| loader.context.guard.protect_files(dataset.files()))?;
    // A second model needs good features. Cheap ones show whether the field differs.
    let has_second_model = deployment.methods.contains(&Method::SecondOpinion);
    let source = loader.feature_source(
        if has_second_model { Features::Dinov2 } else { Features::Classic },
        &datasets,
    )?;
    let settings =
        Settings { sample: options.sample as usize, ..loader.settings(Mode::Trust, &source) };
    let mut features = if wants_features { source.set().parts } else { Vec::new() };
    let is_learnt = is_forecast && has_second_model && training.is_some();
    let learnt = is_learnt.then(|| Need { pool: Pool::Training, features: features.clone() });
    features.extend(wants_appearance.then_some(APPEARANCE));
    let needs = Vec::from_iter(
        [Need::CLUSTERS, Need { pool: Pool::Sample, features }].into_iter().chain(learnt),
    );
    let mut corpus = Corpus::new(datasets, settings);
    let scan = loader.fill(&mut corpus, source, &needs)?;
    if reader.table.len() > corpus.settings.sample
        && corpus.features.has(&corpus.settings.features.parts)
    {
        corpus.notes.push(format!(
            "Features come from a sample of {} test images (--sample).",
            grouped(corpus.settings.sample)
        ));
    }
    Ok((Some(corpus), scan))
}
