//! The table of predictions, joined to the dataset and the metadata that the options name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use corpus::loading::{Loader, sources};
use corpus::places::{self, Places};
use corpus::{Corpus, Error, Result};
use data::detections::{ClassIndex, Detections, is_detections};
use data::predictions::{BlankLabel, Columns, Counts, TaskKind, keep_scored_rows};
use data::{ClassMap, Dataset, ReadOptions, Split, Table, Unit, column_key};
use words::count;

use super::plan::Plan;
use super::{boxes, masks};
use crate::attribute::Attribute;
use crate::config::TrustConfig;

/// What a model gives for an image. `Classes` stands for any answer that a row of a table holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Predicted {
    Classes,
    Objects,
    Pixels,
}

/// The predictions, as far as they are not in the table.
#[expect(clippy::large_enum_variant, reason = "a run has one")]
pub(super) enum Outputs {
    Table,
    Detections(Detections),
    /// The predicted masks of each of the dataset's images.
    Masks(Vec<Vec<PathBuf>>),
}

impl Outputs {
    pub(super) fn kind(&self) -> Predicted {
        match self {
            Self::Table => Predicted::Classes,
            Self::Detections(_) => Predicted::Objects,
            Self::Masks(_) => Predicted::Pixels,
        }
    }
}

#[derive(Default)]
pub(super) struct Unjoined {
    /// The table's rows that have a label of their own, and no image in the dataset.
    pub(super) rows: Option<Table>,
    /// The dataset's images that no row is about, in the splits that others are about.
    pub(super) images: Option<Table>,
}

/// The test set as it is being read.
pub(super) struct TestSetReader<'a> {
    pub(super) options: &'a TrustConfig,
    pub(super) predicted: Predicted,
    pub(super) columns: Columns,
    pub(super) map: ClassMap,
    pub(super) table: Arc<Table>,
    pub(super) counts: Counts,
    /// What `--data` names, with each row's place in it.
    pub(super) dataset: Option<(Dataset, Vec<usize>)>,
    /// Where the table's files are, if not beside it.
    pub(super) folder: Option<PathBuf>,
    pub(super) places: Places,
    pub(super) plan: Option<Plan>,
    /// What did not pair off when a classifier's table was joined to `--data`.
    pub(super) unjoined: Unjoined,
    /// The table's columns that tie its rows into clusters.
    pub(super) cluster_columns: Vec<String>,
    /// With `--per`, the cluster of each case.
    pub(super) case_clusters: Option<Vec<usize>>,
    /// The images that the table or its metadata marks as training data, if there are others to score.
    pub(super) training_rows: Option<Dataset>,
}

impl<'a> TestSetReader<'a> {
    pub(super) fn new(options: &'a TrustConfig, loader: &Loader) -> Result<(Self, Outputs)> {
        let (path, mut columns, mut counts) =
            (&options.predictions, options.stated_columns(), Counts::default());
        let map = options.input.map.as_deref().map(ClassMap::read).transpose()?.unwrap_or_default();
        let mut folder = options.input.images.first().cloned();
        let mut dataset = match &options.data {
            Some(path) => Some(read_dataset(path, options, &map, folder.take())?),
            None => None,
        };
        // A classifier's table may say where each of its crops lies.
        let is_of_crops =
            path.is_file() && (columns.prediction.is_some() || columns.loss.is_some());
        let is_table = options.task.map_or(is_of_crops, TaskKind::is_of_table);
        let has_masks = data::masks::is_folder_of_masks(path);
        let has_boxes = !is_table
            && !has_masks
            && (options.task == Some(TaskKind::Detection) || is_detections(path));
        if let Some(task) = options.task.filter(|&task| match has_masks {
            true => task != TaskKind::Segmentation,
            false => task == TaskKind::Segmentation && !has_boxes,
        }) {
            let what = if has_masks { "is a folder of masks" } else { "holds no masks" };
            return Err(Error::about(path, format!("{what}; leave out --task {}", task.name())));
        }
        let of_boxes = [
            ("--max-detections", options.max_detections.is_some()),
            ("--box-format", !options.box_format.is_empty()),
            ("--join", options.join.is_some()),
        ];
        if let Some((flag, _)) = of_boxes.iter().find(|&&(_, is_given)| is_given && !has_boxes) {
            return Err(Error::about(path, format!("holds no detections; leave out {flag}")));
        }
        let planned = options.plan.as_deref().zip(dataset.as_ref());
        let planned =
            planned.map(|(path, dataset)| Plan::of_annotations(path, dataset, &mut counts));
        let (mut plan, drawn) = planned.transpose()?.unzip();
        let (mut table, outputs) = match (&mut dataset, has_boxes) {
            (None, _) if has_masks => {
                return Err(Error::about(
                    path,
                    "if this holds predicted masks, name the dataset with the true ones: --data DATA",
                ));
            }
            (Some(dataset), _) if has_masks => {
                let (table, files) =
                    masks::rows(dataset, drawn.as_ref(), options, loader, &mut counts)?;
                (table, Outputs::Masks(files))
            }
            (None, true) => {
                return Err(Error::about(
                    path,
                    "if this holds detections, name the dataset with the true boxes: --data DATA; \
                     if not, name its column of answers: --prediction COLUMN",
                ));
            }
            (Some(dataset), true) => {
                masks::read_as_objects(dataset, loader, &mut counts)?;
                dataset.classes.extend(ClassIndex::new(dataset, &map).unused(dataset));
                let mut detections = Detections::read(path, dataset)?;
                if let Some(drawn) = &drawn {
                    detections.keep_images_of(
                        drawn,
                        dataset,
                        &options.stated_detections(),
                        &|image| boxes::size_of(dataset, image),
                    )?;
                }
                boxes::fit(&mut detections, dataset, options)?;
                (
                    boxes::rows(dataset, &detections, drawn.as_ref(), options, &mut counts)?,
                    Outputs::Detections(detections),
                )
            }
            (_, false) if plan.is_some() => {
                return Err(Error::about(
                    path,
                    "is a classifier's table; give the labelled plan in its place, without --plan",
                ));
            }
            (_, false) => (columns.read_table(path, &named_columns(options))?, Outputs::Table),
        };
        let unjoined = match (&dataset, &outputs) {
            (Some(dataset), Outputs::Table) => {
                join_dataset(&mut table, dataset, &columns, &mut counts)?
            }
            _ => Unjoined::default(),
        };
        let seeks_training = dataset.is_none() && options.train.is_none();
        let training_of = |table: &Table, columns: &Columns| match seeks_training {
            true => images_for_training(table, columns, options, folder.as_deref()),
            false => Ok(None),
        };
        let mut training_rows = None;
        for path in options.input.metadata.iter().filter(|path| !is_split_list(path, options)) {
            let other = columns.read_table(path, &named_columns(options))?;
            training_rows = training_rows.or(training_of(&other, &columns)?);
            let places = table.places_in(&other)?;
            columns.rename_outputs(&mut table, &other, &places, &named_columns(options));
            // A row that the metadata lacks gets blank cells, which say nothing of its image.
            if places.contains(&None) && columns.label_column(&table)?.is_none() {
                columns.blank_label.get_or_insert(BlankLabel::Missing);
            }
            table.extend_from(&other, &places);
            let (joined, rows) = (places.iter().flatten().count(), count(table.len(), "row"));
            counts.notes.push(format!("Joined {} to {joined} of {rows}.", path.display()));
            let unused = other.len() - HashSet::<&usize>::from_iter(places.iter().flatten()).len();
            counts.notes.extend((unused > 0).then(|| {
                format!("No prediction is about {} of {}.", count(unused, "row"), path.display())
            }));
        }
        if outputs.kind() == Predicted::Classes {
            let has_others = table.training_rows().len() < table.len();
            training_rows = training_rows.filter(|_| has_others).or(training_of(&table, &columns)?);
            let of_all_splits = table.len();
            counts.notes.extend(table.keep_split(options.split.as_deref())?);
            counts.of_other_splits = of_all_splits - table.len();
            plan = Plan::of_labels(&mut table, &columns, &mut counts)?;
            // A plan's labels are blank until somebody fills them in.
            if plan.is_some() {
                columns.blank_label.get_or_insert(BlankLabel::Missing);
            }
            columns.settle_task(&mut table, &mut counts)?;
            keep_scored_rows(&mut table, &columns, &mut counts)?;
        }
        let places = match (&dataset, &outputs) {
            (Some(dataset), Outputs::Table) => table
                .places_in(&Table::of_dataset(dataset, &dataset.root)?)?
                .into_iter()
                .flatten()
                .collect(),
            (Some(_), _) => table.rows().map(|row| row.origin()).collect(),
            (None, _) => Vec::new(),
        };
        let dataset = dataset.map(|dataset| (dataset, places));
        let places = Places::of_table(&table);
        places.coordinates.iter().for_each(|&column| table.remove_column(column));
        let cluster_columns = cluster_columns(&table, &columns, options)?;
        Ok((
            Self {
                options,
                predicted: outputs.kind(),
                columns,
                map,
                table: Arc::new(table),
                counts,
                dataset,
                folder,
                places,
                plan,
                unjoined,
                cluster_columns,
                case_clusters: None,
                training_rows,
            },
            outputs,
        ))
    }

    /// `label` is the label's column, whatever that is called.
    pub(super) fn column(&self, name: &str) -> Result<usize> {
        let label =
            self.columns.label_column(&self.table)?.filter(|_| name.eq_ignore_ascii_case("label"));
        Ok(label.map_or_else(|| self.table.required(&[name]), Ok)?)
    }

    /// Whether an attribute follows from each image's country. A column of countries is read by its
    /// names and codes.
    pub(super) fn is_derived(&self, name: &str) -> bool {
        let is_of_countries = name.eq_ignore_ascii_case("country")
            && self.places.countries.iter().any(Option::is_some);
        is_of_countries
            || places::attribute(name).is_some() && matches!(self.table.column(&[name]), Ok(None))
    }

    /// Returns `None` for an attribute that is derived.
    pub(super) fn stated_attribute(&self, name: &str) -> Result<Option<Attribute>> {
        (!self.is_derived(name)).then(|| self.attribute(name)).transpose()
    }

    pub(super) fn place_attribute(&self, name: &str, corpus: Option<&Corpus>) -> Result<Attribute> {
        let country = |row: usize| {
            self.places.countries.get(row).copied().flatten().or_else(|| corpus?.country(row))
        };
        let (of_country, column) = (places::attribute(name), self.table.column(&[name])?);
        let cell = |row: usize| {
            of_country
                .zip(country(row))
                .map(|(of, country)| of(country))
                .or(column.map(|column| self.table.row(row).cell(column)))
        };
        let cells: Vec<Option<&str>> = (0..self.table.len()).map(cell).collect();
        if cells.iter().all(Option::is_none) {
            return Err(Error::about(
                &self.table.path,
                format!(
                    "has no column `{name}`, and no country, coordinates or images with GPS to \
                     tell it from"
                ),
            ));
        }
        Ok(Attribute::named(name, cells.into_iter().map(Option::unwrap_or_default)))
    }

    fn attribute(&self, name: &str) -> Result<Attribute> {
        let column = self.column(name)?;
        let (name, cells) = (&self.table.columns[column], self.table.cells(column));
        let is_label = self.columns.label_column(&self.table)? == Some(column);
        Ok(if is_label && !self.columns.task.is_some_and(TaskKind::has_numbers) {
            Attribute::named(name, cells)
        } else {
            Attribute::of_column(name, cells, &self.cluster_columns)
        })
    }
}

/// The columns that the options name, by which a header is known.
pub(super) fn named_columns(
    TrustConfig { by, per, sampling, deployment, input, .. }: &TrustConfig,
) -> Vec<&str> {
    let lists =
        [by, per, &sampling.strata, &deployment.adjust, &deployment.opinions].into_iter().flatten();
    lists.chain(&sampling.weight).map(String::as_str).chain(input.cluster.column()).collect()
}

/// Returns the columns that tie a table's rows into clusters. Recordings that the options name as
/// groups or strata are judged one by one, so they are no clusters unless `--cluster` says so.
pub(super) fn cluster_columns(
    table: &Table,
    columns: &Columns,
    options: &TrustConfig,
) -> Result<Vec<String>> {
    let clustering = &options.input.cluster;
    let stated = clustering.column().map(|name| table.required(&[name])).transpose()?;
    let is_group = |name: &String| {
        let mut groups = options.by.iter().chain(&options.sampling.strata);
        groups.any(|group| column_key(group) == column_key(name))
            && stated.is_none_or(|column| table.columns[column] != *name)
            && Unit::of(name).is_some_and(|unit| !unit.is_personal())
    };
    let mut found = clustering.of_table(table, columns.label_column(table)?);
    found.retain(|name| !is_group(name));
    Ok(found)
}

/// Such a list describes `--data`, whereas other metadata describes the rows of the predictions.
fn is_split_list(path: &Path, options: &TrustConfig) -> bool {
    options.data.is_some() && data::is_split_list(path)
}

pub(super) fn read_dataset(
    path: &Path,
    options: &TrustConfig,
    map: &ClassMap,
    images: Option<PathBuf>,
) -> Result<Dataset> {
    let source = &sources(&[path.into()])?[0];
    let other_inputs = vec![options.predictions.clone()];
    let mut reading = ReadOptions { images, other_inputs, ..options.input.read_options(0) };
    // These options speak of --data, and of another dataset only where there is none.
    match options.data.as_deref() {
        Some(data) if data == path => {}
        Some(_) => (reading.format, reading.masks, reading.layout) = Default::default(),
        None => reading.masks = None,
    }
    let mut datasets = [data::read(&source.name, &source.path, &reading)?];
    if options.data.as_deref() == Some(path) {
        let mut lists = options.input.metadata.iter().filter(|path| is_split_list(path, options));
        lists.try_for_each(|list| data::join_metadata(&mut datasets[0], list))?;
        datasets[0].question_unread();
    }
    data::align_classes(&mut datasets, map);
    let [dataset] = datasets;
    Ok(dataset)
}

/// Returns the table's training rows, if they can be searched for leaks by their pixels or clusters.
fn images_for_training(
    table: &Table,
    columns: &Columns,
    options: &TrustConfig,
    folder: Option<&Path>,
) -> Result<Option<Dataset>> {
    let rows = table.training_rows();
    let scores_them = options.split.as_deref().map(Split::named) == Some(Split::Train);
    if rows.is_empty() || rows.len() == table.len() || scores_them {
        return Ok(None);
    }
    let mut dataset = table.images(&rows, folder)?;
    dataset.attribute_names = options.input.cluster.of_table(table, columns.label_column(table)?);
    for name in &dataset.attribute_names {
        let column = table.required(&[name])?;
        for (image, &row) in dataset.images.iter_mut().zip(&rows) {
            image.attributes.push(table.row(row).cell(column).into());
        }
    }
    Ok((dataset.has_images || !dataset.attribute_names.is_empty()).then_some(dataset))
}

/// Adds the labels and attributes that the table lacks, and counts what does not pair off.
pub(super) fn join_dataset(
    table: &mut Table,
    dataset: &Dataset,
    columns: &Columns,
    counts: &mut Counts,
) -> Result<Unjoined> {
    let mut other = Table::of_dataset(dataset, &dataset.root)?;
    let has_labels = columns.label_column(table)?.is_some();
    if has_labels {
        columns.remove_truth(&mut other, None);
    }
    let places = table.places_in(&other)?;
    table.extend_from(&other, &places);
    let rows =
        counts.keep(table, "the dataset has no such image", |row| places[row.place].is_some());
    counts.unmatched = rows.as_ref().map_or(0, Table::len);
    let answered: HashSet<usize> = places.into_iter().flatten().collect();
    let splits: HashSet<_> = answered.iter().map(|&place| &dataset.images[place].split).collect();
    other.retain(|row| {
        splits.contains(&dataset.images[row.place].split) && !answered.contains(&row.place)
    });
    counts.missing = other.len();
    counts.notes.push(format!(
        "Joined {} to {} by file name.",
        count(table.len(), "row"),
        dataset.name
    ));
    counts.notes.extend(
        (counts.missing > 0)
            .then(|| format!("No row is about {} of it.", count(counts.missing, "image"))),
    );
    Ok(Unjoined {
        rows: rows.filter(|_| has_labels),
        images: Some(other).filter(|images| !images.is_empty()),
    })
}
