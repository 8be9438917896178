//! Settles what a classifier answers, where that depends on the weights or on the claim: the
//! threshold for scores that only rank, and the confidence below which it abstains.

use std::sync::Arc;

use corpus::{Error, Result};
use data::Levels;
use stats::Estimate;
use words::percent;

use crate::abstaining::{Answers, is_coverage};
use crate::config::TrustConfig;
use crate::input::{Evaluation, Inputs};
use crate::task::{Abstentions, Classification, Query};
use crate::threshold::OperatingPoint;

/// This is the chance, on each side, that a random sample of the field is taken for another mix.
const MIX_TAIL: f64 = 0.0005;

pub(super) fn settle(mut evaluation: Evaluation, options: &TrustConfig) -> Result<Evaluation> {
    refuse_misfits(&evaluation, options)?;
    if evaluation.task.only_ranks() {
        choose_threshold(&mut evaluation)?;
    } else if may_abstain(&evaluation) {
        abstain(&mut evaluation)?;
    } else {
        return Ok(evaluation);
    }
    // The requirements' metrics were built from the answers as they were.
    let Inputs { task, claim, .. } = inputs(&mut evaluation);
    for wanted in claim.requirements.iter_mut().filter(|wanted| wanted.versus.is_none()) {
        let metric =
            wanted.recipe.build(&**task, Query { class: wanted.class, ..Query::default() });
        wanted.metric = metric.expect("the task had it before");
    }
    Ok(evaluation)
}

fn may_abstain(evaluation: &Evaluation) -> bool {
    evaluation.task.abstentions().is_some() || evaluation.claim.requirements.iter().any(is_coverage)
}

fn inputs(evaluation: &mut Evaluation) -> &mut Inputs {
    evaluation.overall.take();
    Arc::get_mut(&mut evaluation.inputs).expect("nothing shares them yet")
}

fn classifier(evaluation: &mut Evaluation) -> &mut Classification {
    inputs(evaluation).task.downcast_mut().expect("only a classifier abstains or only ranks")
}

fn refuse_misfits(evaluation: &Evaluation, options: &TrustConfig) -> Result<()> {
    let (task, stated) = (&*evaluation.task, &options.columns);
    let needs_answers = |key: &&str| ["error", "accuracy"].contains(key);
    let keys = evaluation.claim.requirements.iter().map(|wanted| wanted.recipe.key());
    let of_all_images = [
        ("--field", options.deployment.field.is_some()),
        ("--margins", options.deployment.margins.is_some()),
        ("--per", !options.per.is_empty()),
        ("--reference", options.bias.reference.is_some()),
    ];
    let of_all_images = of_all_images.iter().find(|(_, is_given)| *is_given);
    let problem = if stated.prevalence.is_some_and(|share| share <= 0.0 || share >= 1.0) {
        "--prevalence must lie between 0 and 1; write a rate like 2%".into()
    } else if stated.prevalence.is_some() && task.prevalence(None).is_none() {
        "--prevalence is the share of a classifier's positive class; name that with --positive"
            .into()
    } else if let Some((flag, _)) =
        of_all_images.filter(|_| stated.abstain.is_some() || may_abstain(evaluation))
    {
        format!(
            "{flag} goes by all images, and a model that abstains is scored on its answers alone; \
             leave out {flag}, or count abstentions as errors by leaving out --abstain and coverage"
        )
    } else if stated.abstain.is_some() && task.abstentions().is_none() {
        "--abstain is for a classifier's table of answers; leave it out".into()
    } else if task.only_ranks() && stated.abstain.is_some() {
        "--abstain needs answers, and the scores have no threshold; give --threshold".into()
    } else if task.only_ranks()
        && options.versus.is_some()
        && evaluation.claim.at_threshold().next().is_some()
    {
        "--versus compares two models' answers at one score; state it with --threshold".into()
    } else if let Some(key) = keys.into_iter().find(needs_answers).filter(|_| task.only_ranks()) {
        format!(
            "the scores have no threshold, so the model has no {key}; give --threshold, or require \
             auc, or sensitivity and specificity, for which a threshold is chosen"
        )
    } else if let Some(problem) = other_mix(evaluation) {
        problem
    } else {
        return Ok(());
    };
    Err(Error::new(problem))
}

/// Returns the problem in words, if a requirement would be judged at a mix of classes that
/// `--prevalence` says is not the field's.
fn other_mix(evaluation: &Evaluation) -> Option<String> {
    let task = &*evaluation.task;
    let stated = task.prevalence(None)?;
    let wanted = evaluation.claim.requirements.iter().find(|wanted| {
        !wanted.recipe.ignores_mix
            && task.prevalence_for(wanted.recipe.key(), wanted.class).is_none()
    })?;
    let positives = task.positives()?;
    let seen = evaluation.test.design.mean(evaluation.rows(), |row| positives[row].into())?;
    let Estimate { value, low, high } = seen.bounds(MIX_TAIL);
    let class = wanted.class.map(|class| format!(" of `{}`", task.class_names()[class]));
    (!(low..=high).contains(&stated)).then(|| {
        format!(
            "the {}{} depends on the mix of classes, and {} of the test set is positive where \
             --prevalence says {}; require the sensitivity, specificity, auc, ppv or npv of the \
             positive class, or leave out --prevalence to judge it at the test set's own mix",
            wanted.recipe.definition.name,
            class.unwrap_or_default(),
            percent(value),
            percent(stated)
        )
    })
}

fn choose_threshold(evaluation: &mut Evaluation) -> Result<()> {
    let ranking = evaluation.task.ranking(None);
    let misrankings = ranking.and_then(|ranking| ranking.misrankings(&evaluation.weights));
    classifier(evaluation).loss.losses = misrankings.ok_or_else(|| {
        Error::new("only one class has any weight, so there is no AUC; give --threshold")
    })?;
    if evaluation.claim.at_threshold().next().is_none() {
        return Ok(());
    }
    let point = OperatingPoint::choose(evaluation.without_leaks().as_ref().unwrap_or(evaluation));
    let task = classifier(evaluation);
    task.chosen_threshold = point.and_then(|point| point.threshold);
    let is_wrong = |(label, predicted): (&u32, &u32)| f64::from(label != predicted);
    let errors = task.labels.iter().zip(&*task.predicted(None)).map(is_wrong).collect();
    task.errors = task.chosen_threshold.and(Some(errors));
    Ok(())
}

fn abstain(evaluation: &mut Evaluation) -> Result<()> {
    let stated = classifier(evaluation).abstentions.take();
    let mut abstains = stated.map_or(vec![false; evaluation.size()], |stated| stated.abstains);
    let (mut cut, mut curve) = (None, Vec::new());
    if let Some(stated) = evaluation.task.confidences() {
        let usable = |(sure, &abstains): (f64, &bool)| match abstains || sure.is_nan() {
            true => f64::NEG_INFINITY,
            false => sure,
        };
        let confidences = Vec::from_iter(stated.scores.into_iter().zip(&abstains).map(usable));
        let unleaked = evaluation.without_leaks();
        let answers = Answers {
            evaluation: unleaked.as_ref().unwrap_or(evaluation),
            confidences: &confidences,
        };
        (cut, curve) = (answers.choose_cut(), answers.curve());
        if let Some(cut) = cut {
            abstains = confidences.iter().map(|&sure| sure < cut).collect();
        }
    }
    let weights = evaluation.weights.clone();
    for row in (0..abstains.len()).filter(|&row| abstains[row]) {
        evaluation.weights[row] = 0.0;
        let task = classifier(evaluation);
        (task.loss.losses[row], task.predictions.classes[row]) = (0.0, Levels::MISSING);
    }
    evaluation.test.design = evaluation.image_design();
    evaluation.overall.take();
    if let Some(other) = &mut inputs(evaluation).comparison {
        other.leave_out(&abstains);
    }
    let task = classifier(evaluation);
    (task.abstentions, task.class_rows) =
        (Some(Abstentions { abstains, weights, cut, curve }), Default::default());
    let problem = || Error::new("no answer has any weight; check --abstain and --weight");
    evaluation.has_weight().then_some(()).ok_or_else(problem)
}
