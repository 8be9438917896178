//! What is known of the field, and which forecasts that allows.

use std::path::Path;

use corpus::describing::Describer;
use corpus::{Error, Result};
use data::Table;
use data::detections::holds_detections;
use rand::seq::index;

use super::conditions::{self, MOST_GUESSED_LEVELS, may_explain};
use super::{Outputs, TestSetReader, design, field_detections, margins, named_columns};
use crate::attribute::Attribute;
use crate::config::TrustConfig;
use crate::input::{Deployment, Field};
use crate::method::Method;
use crate::task::Classification;

/// The regressions take time by the cube of this.
const MOST_LEVELS: usize = 500;

pub(super) fn read(
    reader: &TestSetReader,
    task: Option<&mut Classification>,
    outputs: &Outputs,
    describer: Option<&Describer>,
) -> Result<Deployment> {
    let TrustConfig { deployment: asked, features, .. } = reader.options;
    let margins = asked
        .margins
        .as_deref()
        .map(|path| margins::read(path, reader))
        .transpose()?
        .unwrap_or_default();
    let mut methods: Vec<Method> =
        (!margins.is_empty()).then_some(Method::Margins).into_iter().collect();
    let Some(path) = &asked.field else {
        return Ok(Deployment { margins, methods, ..Deployment::default() });
    };

    if let (Outputs::Detections(tested), Some(dataset)) = (outputs, &reader.dataset)
        && holds_detections(path)
    {
        methods.push(Method::CalibratedScores);
        let mut field = field_detections::read(path, reader, tested, dataset)?;
        if asked.field_images.is_some() && can_compare_images(reader, &field) {
            field.pictured = sampled_rows(reader.options, &field);
        }
        return Ok(Deployment { field: Some(field), margins, methods, is_guess: false });
    }
    let label = reader.columns.label_column(&reader.table)?;
    let is_label = |name: &&String| {
        name.eq_ignore_ascii_case("label") || (label.is_some() && reader.column(name).ok() == label)
    };
    let mut field = read_field(path, reader, task, &is_label, describer)?;
    let has_predictions = !field.predictions.classes.is_empty();
    let of_labels = [Method::LabelShift, Method::LabelShiftEm];
    let of_labels = &of_labels[..1 + usize::from(field.predictions.probabilities.is_some())];
    let wants_labels = asked.adjust.iter().any(|name| is_label(&name))
        || asked.estimator.is_some_and(|method| of_labels.contains(&method));
    if !has_predictions && (wants_labels || !asked.opinions.is_empty()) {
        return Err(Error::about(
            path,
            "this forecast needs the model's predictions in the test and in the field; add them, \
             or name their column with --prediction",
        ));
    }
    let of_columns: &[Method] = match &field.shared[..] {
        [] => &[],
        shared if shared.iter().any(|attribute| attribute.numbers.is_some()) => &[
            Method::DoublyRobust,
            Method::ModelBased,
            Method::Propensity,
            Method::Raking,
            Method::PostStratification,
        ],
        _ => &[
            Method::PostStratification,
            Method::Raking,
            Method::Propensity,
            Method::ModelBased,
            Method::DoublyRobust,
        ],
    };
    methods.extend((!asked.opinions.is_empty()).then_some(Method::Opinions));
    methods.extend(of_columns.iter().filter(|_| !asked.adjust.is_empty()));
    let is_one_risk = matches!(&field.shared[..], [Attribute { numbers: Some(all), .. }] if all.iter().all(|risk| !risk.is_nan()));
    methods.extend(
        (is_one_risk && reader.options.sampling.random_sample).then_some(Method::PredictionPowered),
    );
    methods.extend(of_labels.iter().filter(|_| wants_labels));
    let may_ask = has_predictions
        && asked.estimator.map_or(methods.is_empty(), |method| method == Method::SecondOpinion);
    let has_images = || {
        Ok::<_, Error>(
            reader.has_images()? && field.sample.table.has_images(reader.field_folder())?,
        )
    };
    if may_ask && (features.embeddings.len() == 2 || has_images()?) {
        field.pictured = sampled_rows(reader.options, &field);
        methods.push(Method::SecondOpinion);
    } else if (has_predictions || !methods.is_empty() || !of_columns.is_empty())
        && can_compare_images(reader, &field)
    {
        field.pictured = sampled_rows(reader.options, &field);
    }
    if wants_labels && !field.shared.is_empty() && !asked.adjust.is_empty() {
        field.sample.notes.push(
            "The mix of classes and the other columns give separate forecasts, which are not \
             combined."
                .into(),
        );
    }
    let is_guess = methods.is_empty() && asked.estimator.is_none();
    methods.extend(of_columns.iter().filter(|_| {
        asked.adjust.is_empty()
            && (is_guess || asked.estimator.is_some() || !reader.options.by.is_empty())
    }));
    if methods.is_empty() {
        methods.extend(if has_predictions { of_labels } else { &[Method::PostStratification] });
    }
    Ok(Deployment { field: Some(field), margins, methods, is_guess })
}

/// Whether both sides have images or embeddings, which then show whether the field differs. No
/// forecast depends on them here, so a table whose images cannot be found is no error.
fn can_compare_images(reader: &TestSetReader, field: &Field) -> bool {
    match reader.options.features.embeddings.len() {
        0 => {
            reader.has_images().unwrap_or(false)
                && field.sample.table.has_images(reader.field_folder()).unwrap_or(false)
        }
        files => files == 2,
    }
}

/// The field's rows that are to get features.
fn sampled_rows(options: &TrustConfig, field: &Field) -> Vec<usize> {
    let (rows, mut random) = (field.sample.table.len(), learn::random(options.run.seed, "field"));
    let mut sampled =
        index::sample(&mut random, rows, rows.min(options.sample as usize)).into_vec();
    sampled.sort_unstable();
    sampled
}

/// Puts the `--estimator` first.
pub(super) fn check_estimator(deployment: &mut Deployment, options: &TrustConfig) -> Result<()> {
    let Some(method) = options.deployment.estimator else { return Ok(()) };
    let place = deployment.methods.iter().position(|&offered| offered == method);
    let place = place.ok_or_else(|| {
        Error::new(format!("--estimator {} needs {}", method.name(), method.needs()))
    })?;
    deployment.methods[..=place].rotate_right(1);
    Ok(())
}

fn read_field(
    path: &Path,
    reader: &TestSetReader,
    mut task: Option<&mut Classification>,
    is_label: &dyn Fn(&&String) -> bool,
    describer: Option<&Describer>,
) -> Result<Field> {
    let TestSetReader { options, columns, table: test, .. } = reader;
    let expected: Vec<&str> = named_columns(options)
        .into_iter()
        .chain(test.columns.iter().map(String::as_str))
        .filter(|name| !name.is_empty())
        .collect();
    let mut table = if data::holds_images(path) {
        let sampled = data::ReadOptions { fps: options.input.fps, ..Default::default() };
        Table::of_dataset(&data::read("field", path, &sampled)?, path)?
    } else {
        columns.read_table(path, &expected)?
    };
    columns
        .remove_truth(&mut table, columns.label_column(test)?.map(|column| &*test.columns[column]));
    if table.len() <= MOST_GUESSED_LEVELS
        && options.sampling.weight.is_none()
        && let Some(column) = table.column(margins::SHARE)?
    {
        return Err(Error::about(
            path,
            format!(
                "has a column `{}`, but needs a row for each image; give shares of the field with \
                 --margins",
                table.columns[column]
            ),
        ));
    }
    let folder = reader.field_folder();
    // A field without images can still be adjusted on its own columns.
    if let Some(describer) = describer.filter(|_| table.has_images(folder).unwrap_or(false)) {
        describer.label_table(&mut table, |table| {
            Ok(table.images(&Vec::from_iter(0..table.len()), folder)?)
        })?;
    }

    let predictions = match task.as_mut().filter(|task| !task.predictions.classes.is_empty()) {
        Some(task) => {
            columns.further_predictions(&table, &mut task.classes, task.predictions.cut)?
        }
        None => Default::default(),
    };
    let classes = task.as_ref().map(|task| &task.classes);
    let in_field = |name: &&String| matches!(table.column(&[name]), Ok(Some(_)));
    let is_named = |name: &str| {
        options.by.iter().any(|stated| data::column_key(stated) == data::column_key(name))
    };
    let names: Vec<&String> = match &options.deployment.adjust[..] {
        [] => test
            .columns
            .iter()
            .filter(in_field)
            .filter(|name| is_named(name) || may_explain(reader, name, &table, classes))
            .collect(),
        adjust => adjust.iter().collect(),
    };
    let mut shared = Vec::new();
    for name in names.into_iter().filter(|name| !is_label(name)) {
        let (ours, theirs) = (test.required(&[name])?, table.required(&[name])?);
        shared.push(Attribute::of_column(
            &test.columns[ours],
            test.cells(ours).chain(table.cells(theirs)),
            &reader.cluster_columns,
        ));
    }
    if shared.iter().map(|attribute| attribute.levels.len()).sum::<usize>() > MOST_LEVELS {
        return Err(Error::new(format!(
            "the columns to adjust on have more than {MOST_LEVELS} values; give --adjust coarser \
             ones"
        )));
    }
    let conditions = conditions::read(reader, &table, task.as_deref());
    let mut agreement =
        vec![0; if options.deployment.opinions.is_empty() { 0 } else { test.len() + table.len() }];
    for name in &options.deployment.opinions {
        let (ours, theirs) = (test.required(&[name])?, table.required(&[name])?);
        // Without predicted classes there is nothing to agree with, and `read` refuses that.
        let Some(task) = &mut task else { break };
        let opinions = task.classes.codes(test.cells(ours).chain(table.cells(theirs)));
        columns.check_classes(test, &task.labels, &opinions[..test.len()], &task.classes)?;
        let said = task.predictions.classes.iter().chain(&predictions.classes);
        agreement
            .iter_mut()
            .zip(said.zip(opinions))
            .for_each(|(count, (&a, b))| *count += u32::from(a == b));
    }
    Ok(Field {
        sample: design::of_further(table, options)?,
        predictions,
        shared,
        conditions,
        agreement,
        detections: None,
        pictured: Vec::new(),
    })
}
