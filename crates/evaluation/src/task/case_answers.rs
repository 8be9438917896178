//! One label and one answer for each case, from a classifier's for each of its images.

use std::collections::BTreeMap;

use data::Levels;
use data::predictions::Predictions;

use super::{Classification, Task};
use crate::task::{Merged, Unmergeable};

/// Each case's first image has its label.
pub(super) fn merge(task: &Classification, cases: &[Vec<usize>]) -> Result<Merged, Unmergeable> {
    let labels = cases.iter().filter(|_| !task.labels.is_empty()).map(|images| label(task, images));
    let labels = labels.collect::<Result<Vec<u32>, _>>()?;
    let scored = |merged: Classification| {
        let kinds = cases.iter().filter_map(|images| task.defects.get(images[0]).copied());
        Box::new(
            Classification { defects: kinds.collect(), ..merged }
                .with_scores(&task.scores.stated, cases),
        )
    };
    if task.only_ranks() {
        let predictions = Predictions { cut: task.predictions.cut, ..Predictions::default() };
        let rule = "A case has the positive class if any of its images has, and the strongest of their scores.";
        return Ok(Merged {
            task: scored(task.with(labels, predictions, Vec::new())),
            rule: rule.into(),
        });
    } else if task.loss.ceiling.is_some() {
        let mean = |images: &Vec<usize>| {
            let losses = Vec::from_iter(
                images.iter().map(|&image| task.loss.losses[image]).filter(|loss| !loss.is_nan()),
            );
            losses.iter().sum::<f64>() / losses.len() as f64
        };
        let task = task.with(labels, Predictions::default(), cases.iter().map(mean).collect());
        return Ok(Merged {
            task: Box::new(task),
            rule: "A case's loss is the mean of its images'.".into(),
        });
    }
    task.predictions.classes.first().ok_or(Unmergeable::Predictions)?;
    let classes = Vec::from_iter(cases.iter().map(|images| answer(task, images)));
    let losses =
        labels.iter().zip(&classes).map(|(label, answer)| f64::from(label != answer)).collect();
    let rule = match task.positive.map(|class| &task.classes.names[class as usize]) {
        Some(name) => format!("A case is `{name}`, in truth and by the model, if any of its images is."),
        None => "A case's answer is that of most of its images, and a tie is an error. With --positive CLASS, one image is enough.".into(),
    };
    let predictions = Predictions { classes, cut: task.predictions.cut, ..Predictions::default() };
    Ok(Merged { task: scored(task.with(labels, predictions, losses)), rule })
}

fn label(task: &Classification, images: &[usize]) -> Result<u32, Unmergeable> {
    let label = task.labels[images[0]];
    match images.iter().find(|&&image| task.labels[image] != label) {
        Some(&other) if Some(label) != task.positive => {
            Err(Unmergeable::Labels([images[0], other]))
        }
        _ => Ok(label),
    }
}

/// Images without an answer have no vote.
fn answer(task: &Classification, images: &[usize]) -> u32 {
    let mut votes = BTreeMap::<u32, usize>::new();
    for class in images.iter().map(|&image| task.predictions.classes[image]) {
        *votes.entry(class).or_default() += 1;
    }
    votes.remove(&Levels::MISSING);
    let most = votes.values().max();
    let leaders = Vec::from_iter(votes.keys().filter(|class| votes.get(class) == most));
    match (task.positive.filter(|class| votes.contains_key(class)), &leaders[..]) {
        (Some(class), _) | (None, &[&class]) => class,
        _ => Levels::MISSING,
    }
}
