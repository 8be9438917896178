//! Turns the test images into the cases that `--per` names.

use std::sync::Arc;

use corpus::relations::join_numberings;
use corpus::{Corpus, Error, Result};
use data::{Clustering, Table, Unit, cluster_key, is_unknown, number_distinct};
use words::{count, list};

use super::TestSetReader;
use crate::attribute::Attribute;
use crate::input::{Cases, ComparisonModel, Deployment};
use crate::task::{Merged, Task, Unmergeable, case_of_each_image};

/// All that has been read with a row for each image.
pub(super) struct ByImage<'a> {
    pub(super) task: &'a mut Box<dyn Task>,
    pub(super) comparison: Option<&'a mut ComparisonModel>,
    pub(super) by: &'a mut [Attribute],
    pub(super) deployment: &'a mut Deployment,
    pub(super) corpus: Option<&'a Corpus>,
}

/// Refuses what cannot go with `--per`, and lets the search for leaks go by its column too.
pub(super) fn prepare(reader: &mut TestSetReader) -> Result<()> {
    let options = reader.options;
    let by_image = [
        ("--field", options.deployment.field.is_some(), "give the field's shares with --margins"),
        (
            "--reference",
            options.bias.reference.is_some(),
            "give the error of its cases with --truth",
        ),
        ("A plan", reader.plan.is_some(), "draw it from a table with a row for each case"),
    ];
    if let Some((name, _, advice)) =
        by_image.iter().find(|(_, is_given, _)| *is_given && !options.per.is_empty())
    {
        return Err(Error::new(format!(
            "{name} goes by single images, so it cannot go with --per; {advice}"
        )));
    }
    if let Some(name) = only_column(reader)?.filter(|name| !reader.cluster_columns.contains(name)) {
        reader.cluster_columns.extend((options.input.cluster != Clustering::Off).then_some(name));
    }
    Ok(())
}

fn only_column(TestSetReader { options, table, .. }: &TestSetReader) -> Result<Option<String>> {
    let [name] = &options.per[..] else { return Ok(None) };
    Ok(table.column(&[name])?.map(|column| table.columns[column].clone()))
}

/// Leaves one row for each case in the reader's table, and in all that was read `by_image`.
pub(super) fn merge(reader: &mut TestSetReader, by_image: ByImage) -> Result<Option<Cases>> {
    let ByImage { task, comparison, by, deployment, corpus } = by_image;
    if reader.options.per.is_empty() {
        return Ok(None);
    }
    let mut members = members(reader, corpus)?;
    for images in &mut members {
        let representative = task.representative(images);
        images.sort_by_key(|&image| image != representative);
    }
    members.sort_unstable();
    refuse_varying_design(reader, &members)?;
    let Merged { task: merged, rule } =
        task.merged(&members).map_err(|why| refusal(reader, why))?;
    *task = merged;
    if let Some(other) = comparison {
        other.task = other.task.merged(&members).map_err(|why| refusal(reader, why))?.task;
        // A reader may write an exam's answer in one of its rows, but a volume needs all its masks.
        let needs_all = task.set_metric().is_some();
        let is_shared = |images: &Vec<usize>| {
            let mut answers = images.iter().map(|&image| other.is_shared[image]);
            if needs_all { answers.all(|has| has) } else { answers.any(|has| has) }
        };
        other.is_shared = members.iter().map(is_shared).collect();
    }
    for attribute in
        by.iter_mut().chain(deployment.margins.iter_mut().map(|(attribute, _)| attribute))
    {
        keep_representatives(reader, attribute, &members)?;
    }

    let (per, table) = (quoted(&reader.options.per), reader.table.clone());
    let note = format!(
        "Scored {} by {per}, from {}. {rule}",
        count(members.len(), "case"),
        count(table.len(), "image")
    );
    reader.counts.notes.push(note);
    let of_image = case_of_each_image(&members);
    let column = only_column(reader)?;
    reader.cluster_columns.retain(|name| Some(name) != column.as_ref());
    if let Some((_, places)) = &mut reader.dataset {
        *places = members.iter().map(|images| places[images[0]]).collect();
    }
    reader.case_clusters = Some(clusters(reader, corpus, &members, &of_image)?);
    let image_names =
        table.key_column().into_iter().flat_map(|key| table.cells(key)).map(String::from).collect();
    drop(table);
    Arc::make_mut(&mut reader.table).retain(|row| members[of_image[row.place]][0] == row.place);
    Ok(Some(Cases { members, of_image, image_names }))
}

fn quoted(names: &[String]) -> String {
    list(names.iter().map(|name| format!("`{name}`")), usize::MAX)
}

/// Returns the images of each case.
fn members(reader: &TestSetReader, corpus: Option<&Corpus>) -> Result<Vec<Vec<usize>>> {
    let numberings = reader.options.per.iter().map(|name| numbers(&reader.table, name, corpus));
    let numberings = numberings.collect::<Result<Vec<_>>>()?;
    let values = |row: usize| Some(Vec::from_iter(numberings.iter().map(|numbers| numbers[row])));
    let mut members = Vec::<Vec<usize>>::new();
    for (image, case) in
        number_distinct((0..reader.table.len()).map(values)).into_iter().enumerate()
    {
        members.resize_with(members.len().max(case as usize + 1), Vec::new);
        members[case as usize].push(image);
    }
    Ok(members)
}

/// Numbers the values of a column. The patients of DICOM files need none.
fn numbers(table: &Table, name: &str, corpus: Option<&Corpus>) -> Result<Vec<u32>> {
    let patients = corpus.filter(|_| Unit::of(name) == Some(Unit::Patient)).and_then(|corpus| {
        (0..table.len()).map(|row| corpus.image(row).patient).collect::<Option<Vec<_>>>()
    });
    if let (None, Some(patients)) = (table.column(&[name])?, patients) {
        return Ok(number_distinct(patients.into_iter().map(Some)));
    }
    let column = table.required(&[name])?;
    match table.rows().find(|row| is_unknown(row.cell(column))) {
        Some(row) => Err(row.refuse(column, "the name of a case (--per)").into()),
        None => Ok(table.cluster_numbers(name)?),
    }
}

/// Returns two images of one case whose values differ.
fn differing<T: PartialEq>(
    members: &[Vec<usize>],
    value: impl Fn(usize) -> T,
) -> Option<[usize; 2]> {
    members.iter().find_map(|images| {
        let first = value(images[0]);
        images[1..].iter().find(|&&image| value(image) != first).map(|&image| [images[0], image])
    })
}

/// Names the images and not their case, whose value may identify a person.
fn varies(reader: &TestSetReader, subject: &str, images: [usize; 2], advice: &str) -> Error {
    let (table, per) = (&reader.table, quoted(&reader.options.per));
    let key = table.file_column().ok().flatten();
    let [first, second] = images.map(|image| {
        key.map_or_else(
            || format!("line {}", table.row(image).line),
            |key| table.row(image).cell(key).into(),
        )
    });
    Error::about(
        &table.path,
        format!(
            "{subject} differs between {first} and {second}, which are one case by {per}; {advice}"
        ),
    )
}

fn split_advice(reader: &TestSetReader, column: &str) -> String {
    format!("tell such cases apart with --per {},{column}", reader.options.per.join(","))
}

fn refusal(reader: &TestSetReader, why: Unmergeable) -> Error {
    match why {
        Unmergeable::Labels(images) => varies(
            reader,
            "the label",
            images,
            "give a case one label, or name with --positive the class that any one image gives it",
        ),
        Unmergeable::Predictions => Error::about(
            &reader.table.path,
            "--per combines masks, a classifier's answers or graded losses, and these are none of them; \
             to keep a case's images together in the intervals, give --cluster COLUMN",
        ),
    }
}

/// A case has one weight, one stratum and one patient.
fn refuse_varying_design(reader: &TestSetReader, members: &[Vec<usize>]) -> Result<()> {
    let (table, sampling) = (&reader.table, &reader.options.sampling);
    let is_person =
        |name: &&String| matches!(Unit::of(name), Some(Unit::Patient | Unit::Individual));
    let stated = sampling.weight.iter().chain(&sampling.strata).chain(&sampling.stratum_size);
    let chances =
        table.column(&[crate::sampling::file::PROBABILITY])?.map(|column| &table.columns[column]);
    for name in stated.chain(chances).chain(reader.cluster_columns.iter().filter(is_person)) {
        let column = table.required(&[name])?;
        if let Some(images) = differing(members, |image| cluster_key(table.row(image).cell(column)))
        {
            let advice = format!("give a case one value, or {}", split_advice(reader, name));
            return Err(varies(reader, &format!("`{name}`"), images, &advice));
        }
    }
    Ok(())
}

/// A case's representative has its label. Any other attribute must be the same in all its images.
fn keep_representatives(
    reader: &TestSetReader,
    attribute: &mut Attribute,
    members: &[Vec<usize>],
) -> Result<()> {
    let (name, label) = (&attribute.name, reader.columns.label_column(&reader.table)?);
    let is_label = label.is_some() && reader.column(name).ok() == label;
    if let Some(images) = differing(members, |image| attribute.codes[image]).filter(|_| !is_label) {
        let advice = format!(
            "a case lies in one group, so leave that column out, or {}",
            split_advice(reader, name)
        );
        return Err(varies(reader, &format!("`{name}`"), images, &advice));
    }
    attribute.codes = members.iter().map(|images| attribute.codes[images[0]]).collect();
    if let Some(numbers) = &mut attribute.numbers {
        *numbers = members.iter().map(|images| numbers[images[0]]).collect();
    }
    Ok(())
}

/// Returns a cluster for each case. Two cases are tied if any of their images are.
fn clusters(
    reader: &TestSetReader,
    corpus: Option<&Corpus>,
    members: &[Vec<usize>],
    of_image: &[usize],
) -> Result<Vec<usize>> {
    let (table, mut numberings) =
        (&reader.table, vec![of_image.iter().map(|&case| case as u32).collect()]);
    for name in &reader.cluster_columns {
        numberings.push(table.cluster_numbers(name)?);
    }
    let seen = corpus.filter(|corpus| corpus.has_pixels);
    numberings.extend(
        seen.map(|corpus| {
            number_distinct((0..table.len()).map(|image| Some(corpus.cluster(image))))
        }),
    );
    let joined = join_numberings(table.len(), &numberings);
    Ok(members.iter().map(|images| joined[images[0]] as usize).collect())
}
