//! Trains a classifier on several datasets, and measures what undoing their bias, or adapting, gains.

mod classifier;
mod groups;
mod outcome;
mod repair;
mod scores;
mod weighting;

use std::collections::{BTreeMap, HashSet};

use checks::{CheckInfo, Outcome};
use corpus::describing::Describer;
use corpus::relations::leaks::is_held_out;
use corpus::{Corpus, Error, FEWEST_CLUSTERS, ImageId, Mode, Pool, Result};
use learn::assign_parts;
use schemars::JsonSchema;
use stats::{Estimate, wilson};

use crate::config::{TrainConfig, TrainMethod};
use classifier::{Classifier, tune};
pub use groups::Groups;
use outcome::{Values, outcome};
use repair::{Repair, names_in_words};
use scores::{Comparison, Score};
use weighting::{StatedWeights, Weighting};

pub const INFO: CheckInfo = CheckInfo {
    name: "train",
    question: "Train a classifier that is less tied to its datasets",
    manual: include_str!("../../../../docs/remedies/train.md"),
    modes: &[Mode::Train],
    values_schema: Values::json_schema,
};

const HELD_OUT_SHARE: f64 = 0.2;

pub type PredictedClasses = Vec<(ImageId, usize)>;

pub struct Trained {
    pub classes: Vec<usize>,
    /// For each class, its weights and intercept.
    pub rows: Vec<Vec<f32>>,
    /// Its answers for images that it has not seen, and for those of `--adapt`.
    pub held_out: PredictedClasses,
    pub field: PredictedClasses,
    /// Each prediction is from a model that did not see the image's dataset.
    pub left_out: PredictedClasses,
    /// What it was refitted by, if anything.
    pub groups: Option<Groups>,
    pub outcome: Outcome,
}

/// A dataset's own held-out splits, or else a fifth of it. No cluster lies on both sides.
fn hold_out(corpus: &Corpus, lists: &[Vec<ImageId>]) -> HashSet<ImageId> {
    let images = lists.concat();
    let strata: Vec<usize> = images
        .iter()
        .map(|&image| {
            corpus.main_class(image).unwrap_or_default() * lists.len() + corpus.dataset_of(image)
        })
        .collect();
    let parts = assign_parts(
        &strata,
        &corpus.clusters(&images),
        &[1.0 - HELD_OUT_SHARE, HELD_OUT_SHARE],
        &mut corpus.random("held out"),
    );
    let has_own: Vec<bool> = lists
        .iter()
        .map(|list| {
            (1..list.len())
                .contains(&list.iter().filter(|&&image| is_held_out(corpus, image)).count())
        })
        .collect();
    let is_held = |&(image, part): &(ImageId, usize)| {
        if has_own[corpus.dataset_of(image)] { is_held_out(corpus, image) } else { part == 1 }
    };
    images
        .iter()
        .copied()
        .zip(parts)
        .filter(is_held)
        .map(|(image, _)| corpus.cluster(image))
        .collect()
}

/// The first `sources` datasets are learnt from. Any further one is the field to adapt to.
pub fn train(
    corpus: &Corpus,
    sources: usize,
    options: &TrainConfig,
    describer: Option<&Describer>,
) -> Result<Trained> {
    let pools = corpus.pools.get(Pool::Sample);
    let lists: Vec<Vec<ImageId>> = pools[..sources]
        .iter()
        .map(|pool| {
            pool.iter().copied().filter(|&image| corpus.main_class(image).is_some()).collect()
        })
        .collect();
    if let Some(thin) =
        lists.iter().position(|list| corpus.count_clusters(list.iter().copied()) < FEWEST_CLUSTERS)
    {
        return Err(Error::new(format!(
            "{} has under {FEWEST_CLUSTERS} distinct images with one label; label more, or give it \
             to --adapt",
            corpus.names()[thin]
        )));
    }
    let undoes_bias = options.method.map_or(sources > 1, |method| method == TrainMethod::UndoBias);
    if undoes_bias && sources < 2 {
        return Err(Error::new(
            "undo-bias needs two datasets or more; name another, or give --method pooled",
        ));
    }
    let (cost, lambda) =
        (options.cost.map(|cost| cost as f32), options.lambda.map(|lambda| lambda as f32));
    let stated = StatedWeights::read(corpus, &lists.concat())?;
    let without = |lists: &[Vec<ImageId>], groups: &HashSet<ImageId>| {
        let rest = lists.iter().map(|list| {
            list.iter()
                .copied()
                .filter(|&image| !groups.contains(&corpus.cluster(image)) && stated.of(image) > 0.0)
                .collect::<Vec<_>>()
        });
        rest.filter(|list| !list.is_empty()).collect::<Vec<_>>()
    };
    let held = hold_out(corpus, &lists);
    let (training, target) = (without(&lists, &held), pools.get(sources).map(Vec::as_slice));
    if training
        .iter()
        .flatten()
        .map(|&image| corpus.main_class(image))
        .collect::<HashSet<_>>()
        .len()
        < 2
    {
        return Err(Error::new(
            "training needs two classes, beside the images that are held out; add another, or \
             more images",
        ));
    }
    let tested: Vec<ImageId> =
        lists.concat().into_iter().filter(|&image| held.contains(&corpus.cluster(image))).collect();
    let learnt = training.concat();
    let (naming, groups) = match describer {
        _ if !options.by.is_empty() => {
            (None, Some(Groups::of_columns(corpus, &lists.concat(), &options.by)?))
        }
        Some(describer) => Groups::of_concepts(corpus, describer, [&learnt, &tested])
            .map(|(naming, groups)| (Some(naming), groups))?,
        None => (None, None),
    };
    let weighting = Weighting { stated: &stated, groups: groups.as_ref() };
    let fit = |weighting: Weighting| {
        let settings = tune(corpus, &training, weighting, cost, lambda)[usize::from(undoes_bias)];
        Classifier::fit(corpus, &learnt, settings, weighting, None)
    };
    let plain = fit(weighting);
    let repair = groups.as_ref().map(|groups| {
        Repair::of(
            corpus,
            groups,
            [&fit(Weighting { groups: None, ..weighting }), &plain],
            [&learnt, &tested],
        )
    });
    let adapted = target
        .map(|target| Classifier::fit(corpus, &learnt, plain.settings, weighting, Some(target)));
    let model = adapted.as_ref().unwrap_or(&plain);

    let (mut leave_one_out, mut left_out) = (BTreeMap::new(), Vec::new());
    for (dataset, tested) in lists.iter().enumerate().filter(|_| sources > 1) {
        let others = without(&lists, &corpus.clusters(tested).into_iter().collect());
        if others.is_empty() {
            continue;
        }
        let settings = tune(corpus, &others, weighting, cost, lambda);
        let models = Classifier::fit_each(corpus, &others.concat(), &settings, weighting, None);
        left_out.extend(models[usize::from(undoes_bias)].predicted(corpus, tested));
        leave_one_out.extend(
            Comparison::of(corpus, [&models[0], &models[1]], tested)
                .map(|comparison| (corpus.names()[dataset].to_owned(), comparison)),
        );
    }
    let named = |dataset: usize| {
        let rows = tested
            .iter()
            .filter(|&&image| corpus.dataset_of(image) == dataset)
            .filter_map(|&image| Some((image, plain.name_dataset(corpus, image)?)));
        let (images, names): (Vec<ImageId>, Vec<usize>) = rows.unzip();
        let hits = names.iter().filter(|&&name| name == dataset).count() as f64;
        (!names.is_empty()).then(|| {
            wilson(
                hits / names.len() as f64,
                corpus.effective_size(images),
                corpus.settings.confidence,
            )
        })
    };
    let named: Option<Vec<Estimate>> =
        undoes_bias.then(|| (0..sources).map(named).collect()).flatten();
    let (held_out, gains) = (
        model.predicted(corpus, &tested),
        leave_one_out.values().map(|comparison: &Comparison| comparison.gain).collect::<Vec<_>>(),
    );
    let values = Values {
        method: if undoes_bias { "undo-bias" } else { "pooled" },
        cost: model.settings.cost,
        lambda: model.settings.lambda,
        classes: model.classes.iter().map(|&class| corpus.classes()[class].clone()).collect(),
        trained_on: learnt.len(),
        effective_n: (!stated.is_empty())
            .then(|| stats::effective_size(learnt.iter().map(|&image| stated.of(image)))),
        repair,
        held_out: Score::of(corpus, &held_out),
        gain: (!gains.is_empty()).then(|| Estimate::mean_of_independent(&gains)),
        leave_one_out,
        name_that_dataset: named.map(|rates| Estimate::mean_of_independent(&rates)),
        adaptation: target.and_then(|target| Comparison::of(corpus, [&plain, model], target)),
    };
    let field = model.predicted(corpus, target.unwrap_or_default());
    Ok(Trained {
        classes: model.classes.clone(),
        rows: model.rows(),
        held_out,
        field,
        left_out,
        outcome: outcome(corpus, sources, values, naming.as_ref().map(names_in_words)),
        groups,
    })
}
