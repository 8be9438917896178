//! Names the population that a verdict speaks for, with its groups and its declared classes.

use std::collections::BTreeSet;

use data::predictions::NO_CLASS;
use data::{Dataset, class_key, column_key};

use super::TestSetReader;
use super::reader::Predicted;
use crate::attribute::Attribute;
use crate::input::{Deployment, FrameKind, Sample};
use crate::sampling::frame::{Frame, GroupColumn};
use crate::task::Task;

/// The classes of a population, by whether the test rows have any of them.
pub(super) struct Classes {
    pub(super) present: Vec<String>,
    pub(super) absent: Vec<String>,
}

pub(super) fn read(
    reader: &TestSetReader,
    test: &Sample,
    deployment: &Deployment,
    by: &[Attribute],
    classes: &Classes,
) -> (Frame, FrameKind) {
    let options = reader.options;
    let clusters =
        |sample: &Sample| (!sample.ties.is_empty()).then(|| sample.design.cluster_count());
    let (mut frame, kind) = match (&deployment.field, &reader.plan) {
        (Some(field), _) => {
            let table = &field.sample.table;
            (Frame::of_table(&table.path, table, clusters(&field.sample)), FrameKind::Field)
        }
        (None, Some(plan)) => (plan.frame.clone(), FrameKind::Plan),
        (None, None) => {
            let source = options.data.as_ref().filter(|_| reader.predicted != Predicted::Classes);
            let size = test.table.len() + reader.counts.unlabelled;
            let frame = Frame::named(source.unwrap_or(&options.predictions), size);
            let kind = if options.sampling.random_sample {
                FrameKind::RandomSample
            } else {
                FrameKind::TestSet
            };
            (Frame { clusters: clusters(test), ..frame }, kind)
        }
    };
    for Attribute { name, levels, .. } in by {
        if frame.groups.iter().all(|group| column_key(&group.name) != column_key(name)) {
            frame.groups.push(GroupColumn { name: name.clone(), values: levels.clone() });
        }
    }
    frame.classes = classes.present.iter().chain(&classes.absent).cloned().collect();
    frame.classes.sort();
    (frame, kind)
}

pub(super) fn classes(
    reader: &TestSetReader,
    task: &dyn Task,
    training: Option<&Dataset>,
) -> Classes {
    let names = task.class_names();
    let labelled = BTreeSet::from_iter(task.class_parts().iter().map(|part| part.class));
    let present =
        labelled.iter().filter_map(|&class| names.get(class)).filter(|name| *name != NO_CLASS);
    let present = Vec::from_iter(present.cloned());
    // One image may have several labels.
    let single =
        |name: &String| Vec::from_iter(name.split([';', '|']).map(|part| key(reader, task, part)));
    let mut met = BTreeSet::from_iter(present.iter().flat_map(single));
    let dataset = reader.dataset.as_ref().map(|(dataset, _)| dataset);
    let mut lists = match reader.predicted {
        Predicted::Classes => {
            Vec::from_iter(dataset.into_iter().chain(training).map(label_classes))
        }
        Predicted::Objects => Vec::from_iter(dataset.map(object_classes)),
        Predicted::Pixels => Vec::from_iter(
            dataset.and_then(|dataset| Some(dataset.segmentation.as_ref()?.classes.clone())),
        ),
    };
    lists.extend(reader.plan.iter().map(|plan| plan.frame.classes.clone()));
    // A list that has none of the labelled classes names them in another way, as by number.
    lists.retain(|list| list.iter().flat_map(single).any(|class| met.contains(&class)));
    let declared = lists.iter().flatten().flat_map(|name| name.split([';', '|']));
    let absent =
        declared.filter(|name| met.insert(key(reader, task, name))).map(String::from).collect();
    Classes { present, absent }
}

/// Returns what is equal for all spellings of a class.
fn key(reader: &TestSetReader, task: &dyn Task, name: &str) -> String {
    let levels = task.classification().map(|task| &task.classes);
    let spelt = levels.and_then(|levels| Some(&*levels.names[levels.find(name)? as usize]));
    class_key(spelt.unwrap_or(reader.map.resolve(name)))
}

fn label_classes(dataset: &Dataset) -> Vec<String> {
    dataset.classes.iter().chain(dataset.class_ids.values()).cloned().collect()
}

/// Leaves out the tags of whole images, which no detector is to find.
fn object_classes(dataset: &Dataset) -> Vec<String> {
    let images = || dataset.images.iter();
    let labels = BTreeSet::from_iter(images().flat_map(|image| image.labels.iter().copied()));
    let boxed =
        BTreeSet::from_iter(images().flat_map(|image| &image.boxes).map(|object| object.class));
    let is_object = |class: &usize| boxed.contains(class) || !labels.contains(class);
    (0..dataset.classes.len())
        .filter(is_object)
        .map(|class| dataset.classes[class].clone())
        .collect()
}
