//! The one list of reasons why a verdict is no pass.

use std::collections::{BTreeMap, BTreeSet};

use data::Unit;
use readings::Reading;
use report::Coverage;
use stats::survey::Design;

use super::uncompared::uncompared;
use super::worst_case::could_overturn;
use super::{Condition, Evidence};
use crate::claim::{ConditionStatus, Requirement};
use crate::constant_answer::ConstantAnswer;
use crate::gaps::{Cause, Unscored};
use crate::input::{Evaluation, FrameKind};
use crate::metric::Score;
use crate::registry::BestThreshold;
use crate::task::{ConstantModel, Query};

pub enum Blocker {
    /// The condition at this place fails, or is not shown to hold.
    Unmet(usize),
    /// The field can be told from the test set as this sentence says, and no reweighting explains it.
    FieldDiffers(String),
    /// This open reading leaves the labels or the splits of the truth in doubt.
    Doubt(Reading),
    /// The predictions are not shown to be those of the examined model, as this text says.
    OtherModel(String),
    OmitsUndetected,
    LostFrame,
    AddedRows(usize),
    /// So many images could overturn a condition, together with any of other causes.
    Unscored {
        cause: Cause,
        images: usize,
    },
    AbsentGroups(Vec<String>),
    /// So many values of a column have no scored image, and the plan does not list them.
    UnnamedGroups {
        column: String,
        groups: usize,
    },
    AbsentClasses(Vec<String>),
    GuessedCeiling,
    /// The model answers only this share of all images or of a class, and the claim sets no limit on that.
    LowCoverage {
        class: Option<usize>,
        coverage: f64,
    },
    /// `--versus` has no answer for so many images, on which it could be ahead by more than the margin.
    Uncompared(usize),
    /// It meets the target with this score. The model is not shown to beat it, or else hardly ever
    /// finds the `missed` class, of which the target therefore says nothing.
    ConstantAnswer {
        class: usize,
        score: f64,
        missed: Option<usize>,
    },
    /// Always giving this answer meets the claim, or all that it requires of one label, and the model
    /// is not shown to beat that.
    ConstantModel {
        answer: String,
        label: Option<usize>,
    },
    /// The search for leaks could not read every test and training image.
    UnreadImages(Coverage),
    /// So many images have no value in a cluster column, and may leak by it.
    BlankClusters {
        column: String,
        images: usize,
    },
    /// The tipping point of a conditional verdict lies below this `--min-gamma`.
    BelowMinGamma(f64),
}

/// Returns them with the unmet conditions last, as more images would not lift the others.
pub(super) fn all(evidence: &Evidence, conditions: &[Condition]) -> Vec<Blocker> {
    let (evaluation, gaps) = (evidence.unleaked, &evidence.with_leaks.gaps);
    let difference = evidence.attempt.and_then(|attempt| attempt.difference.clone());
    let is_explained = |condition: &Condition| condition.is_forecast() && difference.is_some();
    let unmet = (0..conditions.len()).filter(|&place| {
        conditions[place].standing != ConditionStatus::Holds && !is_explained(&conditions[place])
    });
    let (leaked_classes, mut firsts) = (leaked_classes(evidence), BTreeSet::new());
    let of_population = [
        difference.clone().map(Blocker::FieldDiffers),
        evidence.examination.other_model.clone().map(Blocker::OtherModel),
        gaps.omits_undetected.then_some(Blocker::OmitsUndetected),
        gaps.has_lost_frame.then_some(Blocker::LostFrame),
        (gaps.added_rows > 0).then_some(Blocker::AddedRows(gaps.added_rows)),
        (!gaps.groups.is_empty()).then(|| Blocker::AbsentGroups(gaps.groups.clone())),
        conditions
            .iter()
            .filter(|condition| {
                condition.scope.subgroup(evaluation).is_none()
                    && firsts.insert(condition.requirement)
            })
            .find_map(|whole| absent_classes(evaluation, whole, &leaked_classes)),
    ];
    let of_score = [
        gaps.is_ceiling_guessed.then_some(Blocker::GuessedCeiling),
        evaluation
            .unstated_low_coverage()
            .map(|(class, coverage)| Blocker::LowCoverage { class, coverage }),
        constant_answer(evidence),
        constant_model(evaluation),
        uncompared(evaluation, conditions).map(Blocker::Uncompared),
        unread_images(evaluation),
        blank_clusters(evidence, conditions),
    ];
    let unnamed = gaps.unnamed_groups.iter().cloned();
    let doubts = evaluation.readings.iter().filter(|reading| reading.is_doubt());
    (doubts.cloned().map(Blocker::Doubt))
        .chain(of_population.into_iter().flatten())
        .chain(unnamed.map(|(column, groups)| Blocker::UnnamedGroups { column, groups }))
        .chain(unscored(evidence, conditions, &leaked_classes))
        .chain(of_score.into_iter().flatten())
        .chain(unmet.map(Blocker::Unmet))
        .collect()
}

/// Returns the classes of which every image has leaked.
fn leaked_classes(evidence: &Evidence) -> BTreeSet<usize> {
    if evidence.unleaked.excluded.is_empty() {
        return BTreeSet::new();
    }
    let (all, unleaked) = (evidence.with_leaks.class_weights(), evidence.unleaked.class_weights());
    (0..all.len()).filter(|&class| all[class] > 0.0 && unleaked[class] == 0.0).collect()
}

/// A class weighs as much as any other in a mean over classes, however rare it is. In a mean over
/// images it weighs by its share, which only a random sample bounds.
fn absent_classes(
    evaluation: &Evaluation,
    whole: &Condition,
    leaked: &BTreeSet<usize>,
) -> Option<Blocker> {
    let wanted = whole.wanted(evaluation);
    let (metric, mut names) = (&wanted.metric, evaluation.gaps.classes.clone());
    let could_overturn = match &whole.score {
        _ if evaluation.gaps.is_by_class => true,
        // What is found of one class does not depend on the others.
        _ if wanted.class.is_some()
            && wanted.recipe.best_threshold != Some(BestThreshold::Highest) =>
        {
            false
        }
        _ if metric.by_class(&evaluation.weights).is_empty() => {
            !matches!(evaluation.frame_kind, FrameKind::Plan | FrameKind::RandomSample)
        }
        score => {
            let (all, scores) =
                (evaluation.task.class_names(), metric.by_class(&evaluation.weights));
            names.extend(leaked.iter().map(|&class| all[class].clone()));
            // A class that is predicted and never true has its score of zero already.
            let is_scored = |name: &String| {
                all.iter().zip(&scores).any(|(class, score)| class == name && score.is_some())
            };
            let (absent, seen) = (
                names.iter().filter(|name| !is_scored(name)).count(),
                scores.iter().flatten().count(),
            );
            let least = match score {
                Some(Score::Resampled(score)) => {
                    score
                        .with_absent_classes(absent)
                        .bounds(evaluation.confidence.one_sided(), [0.0, 1.0])
                        .low
                }
                _ => wanted.definition().oriented(whole.bounds.map_or(1.0, |bounds| {
                    (bounds.high * seen as f64 + absent as f64) / (seen + absent) as f64
                })),
            };
            absent > 0 && wanted.definition().oriented(least) > wanted.limit
        }
    };
    (could_overturn && !names.is_empty()).then_some(Blocker::AbsentClasses(names))
}

fn unscored(
    evidence: &Evidence,
    conditions: &[Condition],
    leaked_classes: &BTreeSet<usize>,
) -> Vec<Blocker> {
    let evaluation = evidence.unleaked;
    let mut leaked = BTreeMap::<usize, f64>::new();
    if !leaked_classes.is_empty()
        && evaluation
            .claim
            .requirements
            .iter()
            .any(|wanted| wanted.metric.by_class(&evaluation.weights).is_empty())
    {
        for part in evidence
            .with_leaks
            .task
            .class_parts()
            .iter()
            .filter(|part| leaked_classes.contains(&part.class))
        {
            *leaked.entry(part.row).or_default() +=
                evidence.with_leaks.weights[part.row] * part.amount;
        }
    }
    let of_row = |(row, weight)| Unscored::of_row(Cause::LeakedClass, &evaluation.by, row, weight);
    let leaked = Vec::from_iter(leaked.into_iter().map(of_row));
    let all = Vec::from_iter(evidence.with_leaks.gaps.unscored.iter().chain(&leaked));
    // The right answers of an unfinished round may be its easy ones, so they make up for nothing.
    let unknown =
        Vec::from_iter(all.iter().copied().filter(|images| images.cause != Cause::LaterRound));
    let overturns = |images: &[&Unscored]| {
        conditions.iter().any(|condition| could_overturn(evaluation, condition, images))
    };
    let mut counts = BTreeMap::<Cause, usize>::new();
    for images in
        [&all, &unknown].into_iter().find(|images| overturns(images)).into_iter().flatten()
    {
        *counts.entry(images.cause).or_default() += images.images;
    }
    counts.into_iter().map(|(cause, images)| Blocker::Unscored { cause, images }).collect()
}

/// Tries the commonest class, and then the one that the first requirement is about.
fn constant_answer(evidence: &Evidence) -> Option<Blocker> {
    let evaluation = evidence.unleaked;
    let requirements = Vec::from_iter(evaluation.claim.on_scores());
    let subject = requirements.first()?.class.or(evaluation.task.positive());
    let subject = subject.filter(|_| requirements[0].recipe.best_threshold.is_some());
    let blocker = |class: Option<usize>| {
        let constant = evaluation.constant_answer(class)?;
        let score = |wanted: &&Requirement| {
            let score = constant_score(evidence, &constant, wanted)?;
            wanted.is_met_by(wanted.definition().oriented(score)).then_some(score)
        };
        let scores: Vec<f64> = requirements.iter().map(score).collect::<Option<_>>()?;
        // A claim about one class says nothing of the others, and need not.
        let is_of_all = requirements.iter().any(|wanted| wanted.can_be_forecast(&*evaluation.task));
        let missed = match constant.is_beaten(evaluation) {
            true => Some(is_of_all.then(|| evaluation.missed_class())??),
            false => None,
        };
        Some(Blocker::ConstantAnswer { class: constant.class, score: scores[0], missed })
    };
    blocker(None).or_else(|| blocker(Some(subject?)))
}

/// Each label is judged by itself, as a model may be constant in one and good at the others.
fn constant_model(evaluation: &Evaluation) -> Option<Blocker> {
    let subjects = BTreeSet::from_iter(evaluation.claim.on_scores().map(|wanted| wanted.class));
    subjects.first()?;
    let models = evaluation.task.constant_models(&evaluation.weights);
    subjects.into_iter().find_map(|label| {
        let meets_claim = |constant: &&ConstantModel| {
            evaluation.claim.on_scores().filter(|wanted| wanted.class == label).all(|wanted| {
                let query = Query { class: label, ..Query::default() };
                let metric = wanted.recipe.build(&*constant.task, query);
                let score = metric.and_then(|metric| metric.value(&evaluation.weights));
                score.is_some_and(|score| wanted.is_met_by(wanted.definition().oriented(score)))
            })
        };
        let is_beaten = |constant| match label {
            Some(label) => evaluation.tells_apart(label),
            None => evaluation.beats(constant),
        };
        let unbeaten = models.iter().filter(meets_claim).find(|constant| !is_beaten(constant))?;
        Some(Blocker::ConstantModel { answer: unbeaten.answer.clone(), label })
    })
}

/// Returns `None` for a metric that a constant answer does not have, such as AUC.
fn constant_score(
    evidence: &Evidence,
    constant: &ConstantAnswer,
    wanted: &Requirement,
) -> Option<f64> {
    let (evaluation, task) = (evidence.unleaked, &*evidence.unleaked.task);
    if !wanted.can_be_forecast(task) {
        let query = Query { class: wanted.class, threshold: None, constant: Some(constant.class) };
        wanted.recipe.best_threshold?;
        return wanted.recipe.build(task, query)?.value(&evaluation.weights);
    }
    // The field's mix of classes may be more lopsided than the test set's.
    let forecast = evidence.attempt.and_then(|attempt| attempt.forecast.as_ref().ok());
    let error = (forecast.into_iter().flat_map(|forecast| &forecast.class_shares))
        .filter(|(name, _)| *name == task.class_names()[constant.class])
        .fold(constant.error, |least, (_, share)| least.min(1.0 - share));
    let classes = evaluation.class_weights().into_iter().filter(|&weight| weight > 0.0).count();
    Some(
        wanted
            .metric
            .as_mean()
            .map_or((1.0 - error) / classes as f64, |_| wanted.definition().oriented(error)),
    )
}

/// Tables without any image are enough where their clusters can be compared.
fn unread_images(evaluation: &Evaluation) -> Option<Blocker> {
    let corpus = evaluation.corpus.as_ref().filter(|corpus| {
        evaluation.training.is_some() && corpus.has_pixels
            || evaluation.gaps.is_training_named && evaluation.searched_columns().next().is_none()
    })?;
    Some(corpus.searched_for_copies())
        .filter(|images| images.missing() > 0)
        .map(Blocker::UnreadImages)
}

/// Each image of an unknown cluster may hide the leak of a whole one. A study or a lesion cannot
/// leak without its patient.
fn blank_clusters(evidence: &Evidence, conditions: &[Condition]) -> Option<Blocker> {
    let (evaluation, corpus) = (evidence.unleaked, evidence.with_leaks.corpus.as_ref()?);
    let has_patients =
        evaluation.searched_columns().any(|name| Unit::of(name) == Some(Unit::Patient));
    let is_implied =
        |name: &String| has_patients && matches!(Unit::of(name), Some(Unit::Record(_)));
    let blocker = |column: &String| {
        let (_, images) = corpus.first_with_unknown_cells([column])?;
        let heaviest = heaviest_cluster(&evidence.with_leaks.test.design);
        let doubtful = Unscored::new(Cause::Unlabelled, images, heaviest);
        let overturns = |condition| could_overturn(evaluation, condition, &[&doubtful]);
        conditions
            .iter()
            .any(overturns)
            .then(|| Blocker::BlankClusters { column: column.clone(), images })
    };
    evaluation.searched_columns().filter(|name| !is_implied(name)).find_map(blocker)
}

fn heaviest_cluster(design: &Design) -> f64 {
    let mut clusters = BTreeMap::<u32, f64>::new();
    for (&cluster, weight) in design.clusters().iter().zip(design.weights()) {
        *clusters.entry(cluster).or_default() += weight;
    }
    clusters.into_values().fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use corpus::RunContext;
    use corpus::loading::{Loader, Source};
    use readings::Topic;

    use super::*;
    use crate::Assessment;
    use crate::config::TrustConfig;
    use crate::verdict::Category;

    #[test]
    fn only_an_open_reading_of_the_labels_or_the_splits_blocks_a_pass() {
        let file = fuzz::file(".csv", format!("label,prediction\n{}", "a,a\nb,b\n".repeat(100)));
        let config = serde_json::json!({"predictions": file.path(), "goal": {"max-error": 0.1}});
        let config: TrustConfig = serde_json::from_value(config).unwrap();
        let (context, TrustConfig { input, features, run, .. }) =
            (RunContext::default(), config.clone());
        let sources = [Source { name: String::new(), path: file.path().into() }];
        let loader = Loader::new(&sources, input, features, run, &context).unwrap();
        for (topic, settled, expected) in [
            (Topic::Labels, false, Category::Inconclusive),
            (Topic::Splits, false, Category::Inconclusive),
            (Topic::Labels, true, Category::Conditional),
            (Topic::Values, false, Category::Conditional),
        ] {
            let (mut evaluation, _) = crate::loading::read(&config, &[], &loader).unwrap();
            let [question, chosen, flag] = ["Which?", "this", "--that"].map(String::from);
            let reading =
                Reading { question, chosen, alternatives: Vec::new(), flag, settled, topic };
            Arc::get_mut(&mut evaluation.inputs).unwrap().readings.push(reading);
            assert_eq!(Assessment::new(evaluation).verdict().unwrap().category, expected);
        }
    }
}
