//! What `train` reports.

use std::collections::BTreeMap;

use checks::Outcome;
use corpus::Corpus;
use report::{Block, Cell, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, gap, grouped, percent, percent_with_interval};

use super::repair::Repair;
use super::scores::{Comparison, Score};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Train")]
pub(super) struct Values {
    pub(super) method: &'static str,
    pub(super) cost: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) lambda: Option<f32>,
    pub(super) classes: Vec<String>,
    pub(super) trained_on: usize,
    /// With a `weight` column: the number of equal images that those are worth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) effective_n: Option<f64>,
    /// With `--by` or `--describe`.
    #[serde(flatten)]
    pub(super) repair: Option<Repair>,
    /// On the held-out images of the training datasets.
    pub(super) held_out: Option<Score>,
    /// On each dataset after training on the others: pooled, and then with undo-bias.
    pub(super) leave_one_out: BTreeMap<String, Comparison>,
    /// The mean of their gains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gain: Option<Estimate>,
    /// The balanced accuracy of the bias vectors at naming a held-out image's dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) name_that_dataset: Option<Estimate>,
    /// On the labels of `--adapt`, if it has any: without adapting, and then with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) adaptation: Option<Comparison>,
}

impl Comparison {
    fn line(&self, name: &str) -> Vec<Cell> {
        let rates = [self.before.accuracy, self.after.accuracy].map(Cell::Rate);
        let numbers = [gap(self.gain), percent(self.before.baseline), grouped(self.before.n)]
            .map(Cell::Number);
        [Cell::text(name)].into_iter().chain(rates).chain(numbers).collect()
    }
}

/// `names` says what `--describe` found.
pub(super) fn outcome(
    corpus: &Corpus,
    sources: usize,
    values: Values,
    names: Option<String>,
) -> Outcome {
    let change = |gain: Estimate| match () {
        _ if gain.low > 0.0 => format!("gains {}", gap(gain)),
        _ if gain.high < 0.0 => format!("loses {}", gap(gain.map(|points| -points))),
        _ => format!("makes no clear difference: {}", gap(gain)),
    };
    let sentences = [
        Some(format!(
            "Trained {} on {} of {}, with {} features.",
            values.method,
            count(values.trained_on, "image"),
            count(values.classes.len(), "class"),
            corpus.settings.features.name
        )),
        values.effective_n.map(|worth| {
            format!(
                "With the weights of their column they count as {}.",
                grouped(worth.round() as usize)
            )
        }),
        names,
        values.repair.as_ref().map(Repair::summary),
        values.held_out.map(|score| {
            format!(
                "{} gets {} of {} right, against {} at baseline.",
                if corpus.datasets.len() > sources {
                    "Once adapted it is no longer meant for its training datasets, where it"
                } else {
                    "It"
                },
                percent_with_interval(score.accuracy),
                count(score.n, "held-out image"),
                percent(score.baseline)
            )
        }),
        values.gain.map(|gain| {
            format!(
                "On a dataset that is left out, undo-bias against the pooled SVM {}.",
                change(gain)
            )
        }),
        values.name_that_dataset.map(|rate| {
            format!(
                "The bias vectors name an image's dataset in {}, against {} by chance.",
                percent_with_interval(rate),
                percent(1.0 / sources as f64)
            )
        }),
        corpus.names().get(sources).map(|name| match &values.adaptation {
            Some(comparison) => {
                format!(
                    "On {name}, whose labels only score it, adapting {}.",
                    change(comparison.gain)
                )
            }
            None => format!(
                "It is adapted to {name}. Without labels there, whether that helps is unknown."
            ),
        }),
    ];
    let table = |title: &str, header: [&str; 3], lines: Vec<Vec<Cell>>| {
        let caption = format!("Accuracy in percent, with {}.", corpus.settings.intervals());
        (!lines.is_empty()).then(|| {
            Block::new(
                title,
                caption,
                Table::figure(header.into_iter().chain(["gain", "baseline", "images"]), lines),
            )
            .on_screen()
        })
    };
    let is_useless =
        |score: &Score| score.accuracy.value <= score.baseline && corpus.datasets.len() == sources;
    let useless = values.held_out.filter(is_useless).map(|_| {
        let summary =
            "On the held-out images it does no better than always naming the commonest class."
                .into();
        Finding::warning(
            "at-baseline",
            summary,
            "Check the labels and any weights, or try other --features.",
        )
    });
    let findings =
        Vec::from_iter(useless.into_iter().chain(values.repair.iter().flat_map(Repair::findings)));
    let blocks = [
        values.repair.as_ref().map(|repair| repair.block(corpus)),
        table(
            "Trained and tuned on the others",
            ["left out", "pooled", "undo-bias"],
            values.leave_one_out.iter().map(|(name, comparison)| comparison.line(name)).collect(),
        ),
        table(
            "Aligned to the target (CORAL)",
            ["", "as it is", "adapted"],
            values
                .adaptation
                .iter()
                .map(|comparison| comparison.line(corpus.names()[sources]))
                .collect(),
        ),
    ];
    Outcome::new(
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" "),
        values,
        blocks.into_iter().flatten().collect(),
    )
    .with(findings)
}
