//! The scores that need each image's class: balanced accuracy, top-k, and the error of each class.

use std::collections::BTreeMap;

use corpus::AlphaBudget;
use data::predictions::NO_CLASS;
use evaluation::Evaluation;
use evaluation::listing::Estimates;
use evaluation::task::{Classification, Task};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::weak_classes::{self, ClassErrors};

/// Each of the worst classes takes a pass over all rows.
const WORST_CLASSES: usize = 20;
/// A class with fewer images may go unpredicted by chance.
pub(super) const FEWEST_NEVER_PREDICTED: usize = 10;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ClassScores")]
pub(super) struct Values {
    /// The error of always naming the commonest class.
    pub(super) baseline: f64,
    pub(super) balanced_accuracy: Estimate,
    /// The accuracy when any of the first k answers may be right, by k.
    pub(super) top_k: BTreeMap<usize, Estimate>,
    /// Where a single score became a yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold: Option<f64>,
    #[serde(skip)]
    pub(super) majority_share: f64,
    /// The model clearly errs more than `baseline`, and is not shown to tell the classes apart.
    #[serde(skip)]
    pub(super) is_below_baseline: bool,
    #[serde(skip)]
    pub(super) class_count: usize,
    /// The worst class comes first.
    #[serde(skip)]
    pub(super) worst: Vec<ClassError>,
}

pub(super) struct ClassError {
    level: usize,
    pub(super) name: String,
    pub(super) images: usize,
    /// It is `None` where its images have no weight.
    pub(super) error: Option<Estimate>,
}

/// Such a label may also be a spelling, or a mark for "unlabelled".
#[derive(Debug, PartialEq)]
pub(super) struct NeverPredicted {
    pub(super) classes: Vec<String>,
    pub(super) images: usize,
    /// It counts those of the whole test set.
    pub(super) all_errors: usize,
}

pub(super) fn measure(evaluation: &Evaluation, metrics: &Estimates) -> Option<Values> {
    let task = evaluation.task.classification().filter(|_| evaluation.task.is_binary())?;
    let (design, class_count) = (&evaluation.test.design, *task.labels.iter().max()? as usize + 1);
    let majority_share = design.shares(&task.labels, class_count).into_iter().fold(0.0, f64::max);
    // Each kind of defect has an error of its own.
    let (labels, written) =
        (task.written_labels(), *task.written_labels().iter().max()? as usize + 1);
    let (mut weights, mut errors) = (vec![f64::MIN_POSITIVE; written], vec![0.0; written]);
    for (row, weight) in design.weights().iter().enumerate() {
        weights[labels[row] as usize] += weight;
        errors[labels[row] as usize] += weight * task.loss.losses[row];
    }
    errors.iter_mut().zip(weights).for_each(|(errors, weight)| *errors /= weight);
    let (error, baseline) = (metrics["error"], 1.0 - majority_share);
    Some(Values {
        baseline,
        balanced_accuracy: *metrics.get("balanced_accuracy")?,
        top_k: top_k(evaluation, task),
        threshold: task.predictions.cut.map(|cut| cut.threshold),
        majority_share,
        is_below_baseline: error.low > baseline
            && baseline > 0.0
            && evaluation
                .constant_answer(None)
                .is_some_and(|constant| !constant.is_beaten(evaluation)),
        class_count,
        worst: worst_classes(evaluation, task, &errors),
    })
}

fn worst_classes(
    evaluation: &Evaluation,
    task: &Classification,
    errors: &[f64],
) -> Vec<ClassError> {
    let mut classes: Vec<usize> = (0..errors.len()).collect();
    classes.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
    let of_class = |class: usize| {
        let rows =
            (0..evaluation.size()).filter(|&row| task.written_labels()[row] as usize == class);
        ClassError {
            level: class,
            name: task.classes.names[class].clone(),
            images: rows.clone().count(),
            error: evaluation.error(rows),
        }
    };
    classes.into_iter().take(WORST_CLASSES).map(of_class).filter(|class| class.images > 0).collect()
}

/// A class that is never predicted has a finding of its own.
pub(super) fn weak(
    evaluation: &Evaluation,
    values: &Values,
    alpha: AlphaBudget,
) -> Vec<ClassErrors> {
    let Some(task) = evaluation.task.classification() else { return Vec::new() };
    let never = never_predicted(task).map_or(Vec::new(), |never| never.classes);
    let overall = evaluation.overall().value;
    let candidates = values
        .worst
        .iter()
        .filter(|class| !never.contains(&class.name) && class.name != NO_CLASS)
        .filter_map(|class| {
            let error = class.error.filter(|error| error.low > overall)?;
            let is_of_class = |&row: &usize| task.written_labels()[row] as usize == class.level;
            let others = evaluation.rows().filter(|row| !is_of_class(row));
            let answers = evaluation.rows().filter(|row| is_of_class(row) && !task.abstains(*row));
            Some(ClassErrors {
                name: class.name.clone(),
                images: answers.count(),
                own: error,
                others: evaluation.error(others)?,
            })
        });
    weak_classes::weak(candidates, values.class_count.max(values.worst.len()), alpha)
}

pub(super) fn never_predicted(task: &Classification) -> Option<NeverPredicted> {
    task.predictions.classes.first()?;
    let mut sizes = task.class_sizes();
    // An abstention is no error.
    let abstains = task.abstentions().into_iter().flat_map(|all| &all.abstains);
    for (&label, _) in task.written_labels().iter().zip(abstains).filter(|(_, abstains)| **abstains)
    {
        sizes[label as usize] -= 1;
    }
    for &predicted in &task.predictions.classes {
        sizes.get_mut(predicted as usize).into_iter().for_each(|size| *size = 0);
    }
    // The model has one answer for all kinds of defect.
    (0..sizes.len())
        .filter(|&class| task.is_kind_of_defect(class))
        .for_each(|kind| sizes[kind] = 0);
    let named = task.classes.names.iter().zip(sizes);
    let (classes, sizes): (Vec<String>, Vec<usize>) = named
        .filter(|&(name, size)| size >= FEWEST_NEVER_PREDICTED && name != NO_CLASS)
        .map(|(name, size)| (name.clone(), size))
        .unzip();
    let all_errors = task.loss.losses.iter().sum::<f64>() as usize;
    (!classes.is_empty()).then(|| NeverPredicted {
        classes,
        images: sizes.iter().sum(),
        all_errors,
    })
}

fn top_k(evaluation: &Evaluation, task: &Classification) -> BTreeMap<usize, Estimate> {
    let Some(all) = &task.predictions.probabilities else { return BTreeMap::new() };
    let wanted: Vec<usize> =
        task.top_k.iter().copied().filter(|&k| k < all.classes.len()).collect();
    let Some(ranks) = wanted.first().and_then(|_| task.label_ranks()) else {
        return BTreeMap::new();
    };
    let score = |k: usize| {
        let misses =
            evaluation.test.design.mean(0..evaluation.size(), |row| f64::from(ranks[row] >= k))?;
        Some((k, misses.interval(evaluation.confidence).complement()))
    };
    wanted.into_iter().filter_map(score).collect()
}
