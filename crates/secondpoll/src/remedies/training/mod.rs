//! Trains a classifier on several datasets, and measures what undoing their bias, or adapting, gains.

mod classifier;

use std::collections::{BTreeMap, HashSet};

use learn::assign_parts;
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::survey::Design;
use stats::{Estimate, wilson};
use words::{count, gap, grouped, percent, percent_with_interval};

use crate::checks::{Entry, Outcome};
use crate::cli::remedies::Train;
use crate::error::{Error, Result};
use crate::experiments::FEWEST_GROUPS;
use crate::relations::leaks::is_held_out;
use crate::settings::Mode;
use crate::study::{ImageId, Pool, Study};
use classifier::{Classifier, tune};

pub(crate) const ENTRY: Entry = Entry {
    name: "train",
    question: "Train a classifier that is less tied to its datasets",
    manual: include_str!("../../../../../docs/remedies/train.md"),
    modes: &[Mode::Train],
    values_schema: Values::json_schema,
};

const HELD_OUT_SHARE: f64 = 0.2;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Train")]
struct Values {
    method: &'static str,
    cost: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    lambda: Option<f32>,
    classes: Vec<String>,
    trained_on: usize,
    /// On the held-out images of the training datasets.
    held_out: Option<Score>,
    /// On each dataset after training on the others: pooled, and then with undo-bias.
    leave_one_out: BTreeMap<String, Comparison>,
    /// The mean of their gains.
    #[serde(skip_serializing_if = "Option::is_none")]
    gain: Option<Estimate>,
    /// The balanced accuracy of the bias vectors at naming a held-out image's dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    name_that_dataset: Option<Estimate>,
    /// On the labels of `--adapt`, if it has any: without adapting, and then with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    adaptation: Option<Comparison>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "TrainScore")]
struct Score {
    accuracy: Estimate,
    n: usize,
    /// That of always naming the commonest class.
    baseline: f64,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TrainComparison")]
struct Comparison {
    before: Score,
    after: Score,
    gain: Estimate,
}

pub(crate) type Answers = Vec<(ImageId, usize)>;

pub(crate) struct Trained {
    pub(crate) classes: Vec<usize>,
    /// For each class, its weights and intercept.
    pub(crate) rows: Vec<Vec<f32>>,
    /// Its answers for images that it has not seen, and for those of `--adapt`.
    pub(crate) held_out: Answers,
    pub(crate) field: Answers,
    /// Each from a model that did not see the image's dataset.
    pub(crate) left_out: Answers,
    pub(crate) outcome: Outcome,
}

fn answers(study: &Study, model: &Classifier, images: &[ImageId]) -> Answers {
    images.iter().copied().zip(model.predict(study, images)).collect()
}

impl Score {
    fn of(study: &Study, answers: &[(ImageId, usize)]) -> Option<Self> {
        let mut labels: Vec<_> = answers.iter().map(|own| study.main_class(own.0)).collect();
        let (hits, n) = (
            labels.iter().zip(answers).filter(|(label, own)| **label == Some(own.1)).count(),
            answers.len(),
        );
        labels.sort_unstable();
        let baseline = labels.chunk_by(Option::eq).map(<[_]>::len).max()? as f64 / n as f64;
        let accuracy = wilson(
            hits as f64 / n as f64,
            study.effective_size(answers.iter().map(|own| own.0)),
            study.settings.confidence,
        );
        Some(Self { accuracy, n, baseline })
    }
}

impl Comparison {
    /// On those of the images whose class the models know.
    fn of(study: &Study, models: [&Classifier; 2], images: &[ImageId]) -> Option<Self> {
        let images: Vec<ImageId> = images
            .iter()
            .copied()
            .filter(|&own| {
                study.main_class(own).is_some_and(|class| models[0].classes.contains(&class))
            })
            .collect();
        let [before, after] = models.map(|model| answers(study, model, &images));
        let groups =
            data::predictions::number_distinct(images.iter().map(|&own| Some(study.group(own))));
        let design = Design::new(vec![1.0; images.len()], groups, vec![0; images.len()], &[]);
        let is_hit = |own: (ImageId, usize)| f64::from(study.main_class(own.0) == Some(own.1));
        let change = |row: usize| is_hit(after[row]) - is_hit(before[row]);
        let (before, after) = (Score::of(study, &before)?, Score::of(study, &after)?);
        let gain = design.linearised(
            after.accuracy.value - before.accuracy.value,
            change,
            study.settings.confidence,
        );
        // Even if they never differed here, they may on as many images as a test this size can miss.
        let least = study.settings.confidence.z() / images.len() as f64;
        Some(Self {
            before,
            after,
            gain: Estimate {
                low: gain.low.min(gain.value - least).max(-1.0),
                high: gain.high.max(gain.value + least).min(1.0),
                ..gain
            },
        })
    }

    fn line(&self, name: &str) -> Vec<Cell> {
        let rates = [self.before.accuracy, self.after.accuracy].map(Cell::Rate);
        let numbers = [gap(self.gain), percent(self.before.baseline), grouped(self.before.n)]
            .map(Cell::Number);
        [Cell::text(name)].into_iter().chain(rates).chain(numbers).collect()
    }
}

/// A dataset's own held-out splits, or else a fifth of it. No group lies on both sides.
fn hold_out(study: &Study, lists: &[Vec<ImageId>]) -> HashSet<ImageId> {
    let images = lists.concat();
    let strata: Vec<usize> = images
        .iter()
        .map(|&own| study.main_class(own).unwrap_or_default() * lists.len() + study.dataset_of(own))
        .collect();
    let parts = assign_parts(
        &strata,
        &study.groups(&images),
        &[1.0 - HELD_OUT_SHARE, HELD_OUT_SHARE],
        &mut study.random("held out"),
    );
    let has_own: Vec<bool> = lists
        .iter()
        .map(|own| {
            (1..own.len()).contains(&own.iter().filter(|&&own| is_held_out(study, own)).count())
        })
        .collect();
    let is_held = |&(image, part): &(ImageId, usize)| {
        if has_own[study.dataset_of(image)] { is_held_out(study, image) } else { part == 1 }
    };
    images.iter().copied().zip(parts).filter(is_held).map(|own| study.group(own.0)).collect()
}

pub(crate) fn train(study: &Study, options: &Train) -> Result<Trained> {
    let (pools, sources) = (study.pools.get(Pool::Sample), options.data.len());
    let lists: Vec<Vec<ImageId>> = pools[..sources]
        .iter()
        .map(|own| own.iter().copied().filter(|&own| study.main_class(own).is_some()).collect())
        .collect();
    if let Some(thin) =
        lists.iter().position(|own| study.count_groups(own.iter().copied()) < FEWEST_GROUPS)
    {
        return Err(Error::new(format!(
            "{} has under {FEWEST_GROUPS} distinct images with one label; label more, or give it to --adapt",
            study.names()[thin]
        )));
    }
    let undoes_bias = options.undoes_bias.unwrap_or(sources > 1);
    if undoes_bias && sources < 2 {
        return Err(Error::new(
            "undo-bias needs two datasets or more; name another, or give --method pooled",
        ));
    }
    let (cost, lambda) = (options.cost.map(|own| own as f32), options.lambda.map(|own| own as f32));
    let without = |lists: &[Vec<ImageId>], groups: &HashSet<ImageId>| {
        let rest = lists.iter().map(|own| {
            own.iter()
                .copied()
                .filter(|&own| !groups.contains(&study.group(own)))
                .collect::<Vec<_>>()
        });
        rest.filter(|own| !own.is_empty()).collect::<Vec<_>>()
    };
    let held = hold_out(study, &lists);
    let (training, target) = (without(&lists, &held), pools.get(sources).map(Vec::as_slice));
    if training.iter().flatten().map(|&own| study.main_class(own)).collect::<HashSet<_>>().len() < 2
    {
        return Err(Error::new(
            "training needs two classes, beside the images that are held out; add another, or more images",
        ));
    }
    let settings = tune(study, &training, cost, lambda)[usize::from(undoes_bias)];
    let plain = Classifier::fit(study, &training.concat(), settings, None);
    let adapted =
        target.map(|target| Classifier::fit(study, &training.concat(), settings, Some(target)));
    let model = adapted.as_ref().unwrap_or(&plain);

    let (mut leave_one_out, mut left_out) = (BTreeMap::new(), Vec::new());
    for (dataset, tested) in lists.iter().enumerate().filter(|_| sources > 1) {
        let others = without(&lists, &study.groups(tested).into_iter().collect());
        if others.is_empty() {
            continue;
        }
        let models = tune(study, &others, cost, lambda)
            .map(|own| Classifier::fit(study, &others.concat(), own, None));
        left_out.extend(answers(study, &models[usize::from(undoes_bias)], tested));
        leave_one_out.extend(
            Comparison::of(study, models.each_ref(), tested)
                .map(|own| (study.names()[dataset].to_owned(), own)),
        );
    }
    let tested: Vec<ImageId> =
        lists.concat().into_iter().filter(|&own| held.contains(&study.group(own))).collect();
    let named = |dataset: usize| {
        let own = tested
            .iter()
            .filter(|&&own| study.dataset_of(own) == dataset)
            .filter_map(|&own| Some((own, plain.name_dataset(study, own)?)));
        let (images, names): (Vec<ImageId>, Vec<usize>) = own.unzip();
        let hits = names.iter().filter(|&&own| own == dataset).count() as f64;
        (!names.is_empty()).then(|| {
            wilson(
                hits / names.len() as f64,
                study.effective_size(images),
                study.settings.confidence,
            )
        })
    };
    let named: Option<Vec<Estimate>> =
        undoes_bias.then(|| (0..sources).map(named).collect()).flatten();
    let (held_out, gains) = (
        answers(study, model, &tested),
        leave_one_out.values().map(|own: &Comparison| own.gain).collect::<Vec<_>>(),
    );
    let values = Values {
        method: if undoes_bias { "undo-bias" } else { "pooled" },
        cost: model.settings.cost,
        lambda: model.settings.lambda,
        classes: model.classes.iter().map(|&own| study.classes()[own].clone()).collect(),
        trained_on: training.iter().map(Vec::len).sum(),
        held_out: Score::of(study, &held_out),
        gain: (!gains.is_empty()).then(|| Estimate::mean_of_independent(&gains)),
        leave_one_out,
        name_that_dataset: named.map(|own| Estimate::mean_of_independent(&own)),
        adaptation: target.and_then(|target| Comparison::of(study, [&plain, model], target)),
    };
    let field = answers(study, model, target.unwrap_or_default());
    Ok(Trained {
        classes: model.classes.clone(),
        rows: model.rows(),
        held_out,
        field,
        left_out,
        outcome: outcome(study, sources, values),
    })
}

fn outcome(study: &Study, sources: usize, values: Values) -> Outcome {
    let change = |gain: Estimate| match () {
        _ if gain.low > 0.0 => format!("gains {}", gap(gain)),
        _ if gain.high < 0.0 => format!("loses {}", gap(gain.map(|own| -own))),
        _ => format!("makes no clear difference: {}", gap(gain)),
    };
    let sentences = [
        Some(format!(
            "Trained {} on {} of {}, with {} features.",
            values.method,
            count(values.trained_on, "image"),
            count(values.classes.len(), "class"),
            study.settings.features.name
        )),
        values.held_out.map(|own| {
            format!(
                "{} gets {} of {} right, against {} by guessing.",
                if study.datasets.len() > sources {
                    "Once adapted it is no longer meant for its training datasets, where it"
                } else {
                    "It"
                },
                percent_with_interval(own.accuracy),
                count(own.n, "held-out image"),
                percent(own.baseline)
            )
        }),
        values.gain.map(|gain| {
            format!(
                "On a dataset that is left out, undo-bias against the pooled SVM {}.",
                change(gain)
            )
        }),
        values.name_that_dataset.map(|own| {
            format!(
                "The bias vectors name an image's dataset in {}, against {} by chance.",
                percent_with_interval(own),
                percent(1.0 / sources as f64)
            )
        }),
        study.names().get(sources).map(|name| match &values.adaptation {
            Some(own) => {
                format!("On {name}, whose labels only score it, adapting {}.", change(own.gain))
            }
            None => format!(
                "It is adapted to {name}. Without labels there, whether that helps is unknown."
            ),
        }),
    ];
    let table = |title: &str, header: [&str; 3], lines: Vec<Vec<Cell>>| {
        let caption = format!("Accuracy in percent, with {}.", study.settings.intervals());
        (!lines.is_empty()).then(|| {
            Block::new(
                title,
                caption,
                Table::figure(header.into_iter().chain(["gain", "guessing", "images"]), lines),
            )
            .on_screen()
        })
    };
    let blocks = [
        table(
            "Trained and tuned on the others",
            ["left out", "pooled", "undo-bias"],
            values.leave_one_out.iter().map(|(name, own)| own.line(name)).collect(),
        ),
        table(
            "Aligned to the target (CORAL)",
            ["", "as it is", "adapted"],
            values.adaptation.iter().map(|own| own.line(study.names()[sources])).collect(),
        ),
    ];
    Outcome::new(
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" "),
        values,
        blocks.into_iter().flatten().collect(),
    )
}
