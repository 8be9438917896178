//! From the options of `trust` to a trial.

mod boxes;
mod design;
mod outlook;
mod pictures;
mod rival;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use data::detections::{Detections, is_detections};
use data::predictions::{Answers, Columns, Counts, Replies, keep_scored_rows};
use data::{ClassMap, Dataset, Levels, ReadOptions, Table};
use report::ScanSummary;
use stats::Estimate;
use words::{count, figure};

pub(crate) use design::read_strata;

use super::{Intake, sources};
use crate::checks::Selection;
use crate::cli::Trust;
use crate::error::{Error, Result};
use crate::places::{self, Places};
use crate::relations::leaks::Leaked;
use crate::study::Study;
use crate::target::Target;
use crate::trial::{Attribute, Group, Population, Trial};

/// The test set as it is being read.
struct Reading<'a> {
    options: &'a Trust,
    columns: Columns,
    map: ClassMap,
    table: Table,
    counts: Counts,
    /// What `--data` names, with each row's place in it.
    dataset: Option<(Dataset, Vec<usize>)>,
    /// Where the table's files are, if not beside it.
    folder: Option<PathBuf>,
    places: Places,
}

pub(crate) fn read(
    options: &Trust,
    selection: &Selection<Trial>,
    intake: &Intake,
) -> Result<(Trial, Option<ScanSummary>)> {
    let (mut reading, detections) = Reading::new(options)?;
    let mut classes = Levels::with_synonyms(reading.map.clone());
    let mut answers = match detections {
        Some(_) => Answers {
            labels: Vec::new(),
            replies: Replies::default(),
            outcomes: Vec::new(),
            positive: None,
            notes: Vec::new(),
        },
        None => reading.columns.answers(&reading.table, &mut classes)?,
    };
    reading.counts.missing +=
        answers.replies.classes.iter().filter(|&&class| class == Levels::MISSING).count();
    let ceiling = scale_losses(&mut answers, options)?;
    let target = target(options, reading.table.len(), ceiling, detections.is_some())?;
    let stated =
        options.by.iter().map(|name| reading.stated_attribute(name)).collect::<Result<Vec<_>>>()?;
    let mut outlook = outlook::read(&reading, &answers, &mut classes)?;
    let training =
        options.train.as_deref().map(|path| pictures::read_training(path, &reading)).transpose()?;
    let (pictures, scan) =
        pictures::read(&mut reading, &outlook, training.as_ref(), selection, intake)?;
    let attribute = |(name, stated): (&String, Option<Attribute>)| {
        stated.map_or_else(|| reading.place_attribute(name, pictures.as_ref()), Ok)
    };
    let by = options.by.iter().zip(stated).map(attribute).collect::<Result<Vec<_>>>()?;
    let groups = Group::all(&by)?;
    let boxes = detections
        .map(|own| boxes::judge(&mut reading, &options.predictions, own, pictures.as_ref()))
        .transpose()?;
    let rival = rival::read(&mut reading, &answers, &mut classes, ceiling, pictures.as_ref())?;
    let population = population(&reading, &mut classes, ceiling)?;

    let Reading { table, mut counts, .. } = reading;
    let groups_seen = pictures.as_ref().filter(|study| study.has_pixels);
    let groups_seen =
        groups_seen.map(|study| (0..table.len()).map(|row| study.group(row)).collect());
    let mut test =
        design::of_test(table, &options.sampling, options.input.cluster.as_deref(), groups_seen)?;
    test.notes.splice(..0, answers.notes.drain(..).chain(counts.notes.drain(..)));
    if test.is_random
        && (counts.unlabelled > 0
            || (boxes.is_none() && options.data.is_some() && counts.missing > 0))
    {
        test.is_random = false;
        test.notes.push(
            "Some of the sample is not scored, so it is no longer a random one. Complete it."
                .into(),
        );
    }
    let boxes = boxes.map(|own| boxes::weigh(own, &mut test, &mut answers)).transpose()?;
    let training = training.zip(pictures.as_ref().map(Leaked::find));
    outlook::check_estimator(&mut outlook, options)?;
    let (confidence, seed, top_k) =
        (options.common.confidence, options.common.seed, options.columns.top_k.clone());
    let (forecasts, ruling) = (OnceLock::new(), OnceLock::new());
    let trial = Trial {
        test,
        answers,
        classes,
        counts,
        ceiling,
        top_k,
        boxes,
        rival,
        by,
        groups,
        pictures,
        training,
        outlook,
        target,
        population,
        confidence,
        seed,
        forecasts,
        ruling,
    };
    Ok((trial, scan))
}

impl<'a> Reading<'a> {
    fn new(options: &'a Trust) -> Result<(Self, Option<Detections>)> {
        let (path, columns, mut counts) = (
            &options.predictions,
            options.columns.stated(options.input.cluster.clone()),
            Counts::default(),
        );
        let map = options.input.map.as_deref().map(ClassMap::read).transpose()?.unwrap_or_default();
        let mut folder = options.input.images.first().cloned();
        let mut dataset = match &options.data {
            Some(path) => Some(read_dataset(path, options, &map, folder.take())?),
            None => None,
        };
        let (mut table, detections) = match (&dataset, is_detections(path)) {
            (None, true) => {
                return Err(Error::about(
                    path,
                    "if this holds detections, name the dataset with the true boxes: --data DATA",
                ));
            }
            (Some(dataset), true) => {
                let detections = Detections::read(path, dataset)?;
                (boxes::rows(dataset, &detections, options, &mut counts)?, Some(detections))
            }
            (_, false) => (columns.read_table(path, &named_columns(options))?, None),
        };
        if let (Some(dataset), None) = (&dataset, &detections) {
            join_dataset(&mut table, dataset, &columns, &mut counts)?;
        }
        for path in &options.input.metadata {
            let other = columns.read_table(path, &named_columns(options))?;
            let places = table.places_in(&other)?;
            table.extend_from(&other, &places);
            let (joined, rows) = (places.iter().flatten().count(), count(table.len(), "row"));
            counts.notes.push(format!("Joined {} to {joined} of {rows}.", path.display()));
        }
        if detections.is_none() {
            counts.notes.extend(table.keep_split(options.split.as_deref())?);
            keep_scored_rows(&mut table, &columns, &mut counts)?;
        }
        let places = match (&dataset, &detections) {
            (Some(_), Some(_)) => table.rows().map(|row| row.origin()).collect(),
            (Some(dataset), None) => table
                .places_in(&Table::of_dataset(dataset, &dataset.root)?)?
                .into_iter()
                .flatten()
                .collect(),
            _ => Vec::new(),
        };
        let dataset = dataset.take().map(|dataset| (dataset, places));
        let places = Places::of_table(&table);
        places.coordinates.iter().for_each(|&column| table.remove_column(column));
        Ok((Self { options, columns, map, table, counts, dataset, folder, places }, detections))
    }

    /// `label` is the label's column, whatever that is called.
    fn column(&self, name: &str) -> Result<usize> {
        let label =
            self.columns.label_column(&self.table)?.filter(|_| name.eq_ignore_ascii_case("label"));
        Ok(label.map_or_else(|| self.table.required(&[name]), Ok)?)
    }

    /// `None` for what follows from an image's country. A column of countries is read by its names and codes.
    fn stated_attribute(&self, name: &str) -> Result<Option<Attribute>> {
        let is_of_countries = name.eq_ignore_ascii_case("country")
            && self.places.countries.iter().any(Option::is_some);
        let is_derived = is_of_countries
            || places::attribute(name).is_some() && self.table.column(&[name])?.is_none();
        (!is_derived).then(|| self.attribute(name)).transpose()
    }

    fn place_attribute(&self, name: &str, pictures: Option<&Study>) -> Result<Attribute> {
        let country = |row: usize| {
            self.places.countries.get(row).copied().flatten().or_else(|| pictures?.country(row))
        };
        let (of_country, column) = (places::attribute(name), self.table.column(&[name])?);
        let cell = |row: usize| {
            of_country
                .zip(country(row))
                .map(|(of, own)| of(own))
                .or(column.map(|own| self.table.row(row).cell(own)))
        };
        let cells: Vec<Option<&str>> = (0..self.table.len()).map(cell).collect();
        if cells.iter().all(Option::is_none) {
            return Err(Error::about(
                &self.table.path,
                format!(
                    "has no column `{name}`, and no country, coordinates or images with GPS to tell it from"
                ),
            ));
        }
        Ok(Attribute::named(name, cells.into_iter().map(Option::unwrap_or_default)))
    }

    fn attribute(&self, name: &str) -> Result<Attribute> {
        let column = self.column(name)?;
        let (name, cells) = (&self.table.columns[column], self.table.cells(column));
        let is_label = self.columns.label_column(&self.table)? == Some(column);
        Ok(if is_label { Attribute::named(name, cells) } else { Attribute::new(name, cells) })
    }
}

/// The columns that the options name, by which a header is known.
fn named_columns(Trust { by, sampling, outlook, input, .. }: &Trust) -> Vec<&str> {
    let lists = [by, &sampling.strata, &outlook.adjust, &outlook.opinions].into_iter().flatten();
    lists.chain(&sampling.weight).chain(&input.cluster).map(String::as_str).collect()
}

fn read_dataset(
    path: &Path,
    options: &Trust,
    map: &ClassMap,
    images: Option<PathBuf>,
) -> Result<Dataset> {
    let source = &sources(&[path.into()])?[0];
    let format =
        options.input.format.filter(|_| options.data.as_deref().is_none_or(|data| data == path));
    let mut datasets = [data::read(
        &source.name,
        &source.path,
        &ReadOptions { format, images, without_images: false },
    )?];
    data::align_classes(&mut datasets, map);
    let [dataset] = datasets;
    Ok(dataset)
}

/// Adds the labels and attributes that the table lacks, and counts what does not pair off.
fn join_dataset(
    table: &mut Table,
    dataset: &Dataset,
    columns: &Columns,
    counts: &mut Counts,
) -> Result<()> {
    let mut other = Table::of_dataset(dataset, &dataset.root)?;
    if columns.label_column(table)?.is_some() {
        columns.remove_truth(&mut other, None);
    }
    let places = table.places_in(&other)?;
    table.extend_from(&other, &places);
    counts.unmatched =
        counts.keep(table, "the dataset has no such image", |row| places[row.place].is_some());
    let answered: std::collections::HashSet<usize> = places.into_iter().flatten().collect();
    let splits: std::collections::HashSet<_> =
        answered.iter().map(|&place| &dataset.images[place].split).collect();
    counts.missing = dataset.images.iter().filter(|image| splits.contains(&image.split)).count()
        - answered.len();
    counts.notes.push(format!(
        "Joined {} to {} by file name.",
        count(table.len(), "row"),
        dataset.name
    ));
    counts.notes.extend(
        (counts.missing > 0)
            .then(|| format!("No row is about {} of it.", count(counts.missing, "image"))),
    );
    Ok(())
}

/// Divides a graded loss by its ceiling, which it returns.
fn scale_losses(answers: &mut Answers, options: &Trust) -> Result<Option<f64>> {
    let Some(name) = &options.columns.loss else { return Ok(None) };
    let largest = answers.outcomes.iter().copied().fold(0.0, f64::max);
    let ceiling = match options.columns.max_loss {
        Some(stated) if stated < largest => {
            return Err(Error::about(
                &options.predictions,
                format!("`{name}` reaches {largest}; raise --max-loss"),
            ));
        }
        Some(stated) => stated,
        None => {
            let ceiling = largest.max(1.0).max(
                2.0 * options
                    .goal
                    .max_error
                    .filter(|&limit| limit >= largest.max(1.0))
                    .unwrap_or(0.0),
            );
            answers.notes.push(format!(
                "Intervals assume that no loss exceeds {} (--max-loss).",
                figure(ceiling)
            ));
            ceiling
        }
    };
    answers.outcomes.iter_mut().for_each(|loss| *loss /= ceiling);
    Ok(Some(ceiling))
}

fn target(
    options: &Trust,
    rows: usize,
    ceiling: Option<f64>,
    has_boxes: bool,
) -> Result<Option<Target>> {
    let (goal, min_gamma) = (&options.goal, options.min_gamma);
    let demand_rate = goal.demand_rate.or(options.hours.map(|hours| rows as f64 / hours));
    let (name, limit) = match (options.min_map, goal.in_words(ceiling.is_none())) {
        (Some(_), _) if !has_boxes => {
            return Err(Error::new("--min-map is a target for detections; give --max-error"));
        }
        (Some(least), _) => (format!("the {}% target", figure(100.0 * least)), 1.0 - least),
        (None, None) => return Ok(None),
        (None, Some(name)) => {
            let advice = || {
                Error::new(format!(
                    "{name} is a target over time; give the --hours that the rows cover, or the --demand-rate in images an hour"
                ))
            };
            let limit = goal.per_image(demand_rate, ceiling.unwrap_or(1.0))?.ok_or_else(advice)?;
            (name, limit)
        }
    };
    let (is_map, is_timed) = (options.min_map.is_some(), options.hours.is_some());
    Ok(Some(Target {
        name,
        limit,
        is_map,
        standard: goal.target,
        demand_rate,
        is_timed,
        min_gamma,
    }))
}

fn population(reading: &Reading, classes: &mut Levels, ceiling: Option<f64>) -> Result<Population> {
    let Reading { options, columns, table, .. } = reading;
    let (size, scale) = (options.bias.population, ceiling.unwrap_or(1.0));
    if size.is_some_and(|size| size <= table.len() as f64) {
        return Err(Error::new(format!(
            "--population must be above the {} tested",
            count(table.len(), "image")
        )));
    }
    let Some(path) = &options.bias.reference else {
        let error = options.bias.truth.map(|truth| truth / scale).map(|value| Estimate {
            value,
            low: value,
            high: value,
        });
        return Ok(Population { size, error, reference_rows: None });
    };
    let (mut table, mut counts) = (columns.read_table(path, &[])?, Counts::default());
    keep_scored_rows(&mut table, columns, &mut counts)?;
    let outcomes = columns.answers(&table, classes)?.outcomes;
    let sample = design::of_further(table, options)?;
    let mean = sample.design.mean(sample.design.rows(), |row| (outcomes[row] / scale).min(1.0));
    let error =
        mean.map(|mean| mean.graded(ceiling.map(|_| 1.0)).interval(options.common.confidence));
    Ok(Population { size, error, reference_rows: Some(outcomes.len()) })
}
