//! How many of the images meet each of the user's conditions.

use corpus::describing::{Naming, is_present};
use corpus::images::is_held_out;
use corpus::{Corpus, ImageId, Mode};
use evaluation::Evaluation;
use report::Finding;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, grouped};

use crate::priorities::Diagnosis;

/// Even without any error, fewer images cannot show an error below 10%.
const FEWEST_IMAGES: usize = 30;

#[derive(Serialize, JsonSchema)]
pub(super) struct ConditionRow {
    pub(super) phrase: String,
    /// A dataset, or `test` for the held-out images.
    pub(super) subject: String,
    /// Its images that are model-labelled with the phrase, and all that could be read.
    pub(super) images: usize,
    pub(super) of: usize,
    /// The first count, with copies and neighbouring frames counted once.
    independent: usize,
    /// The model's mean loss on those images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Estimate>,
    #[serde(skip)]
    pub(super) members: Vec<ImageId>,
}

impl ConditionRow {
    fn new(
        phrase: &str,
        subject: &str,
        of: usize,
        members: Vec<ImageId>,
        independent: usize,
    ) -> Self {
        Self {
            phrase: phrase.into(),
            subject: subject.into(),
            images: members.len(),
            of,
            independent,
            error: None,
            members,
        }
    }

    pub(super) fn diagnosis(&self, mode: Mode) -> Option<Diagnosis> {
        let Self { phrase, subject, images, of, independent, .. } = self;
        let distinct =
            (independent < images).then(|| format!(", of which {independent} are independent"));
        let summary = format!(
            "{phrase}: {} among the {} of {subject} (model-labelled){}. A score in this condition takes at least {FEWEST_IMAGES}.",
            count(*images, "image"),
            grouped(*of),
            distinct.unwrap_or_default()
        );
        let id = if mode == Mode::Compare {
            format!("few/{subject}/{phrase}")
        } else {
            format!("few/{phrase}")
        };
        let action = "SigLIP can miss a faint or a very general condition, so check the count. If it holds, collect such test images, or state that the model is not meant for them.";
        (*independent < FEWEST_IMAGES)
            .then(|| Diagnosis::notable(Finding::warning(id, summary, action)))
    }
}

/// An audit counts the held-out images, if there are any.
pub(super) fn of_corpus(corpus: &Corpus, naming: &Naming) -> Vec<ConditionRow> {
    let mut rows = Vec::new();
    for (dataset, members) in corpus.datasets.iter().zip(&corpus.members) {
        let is_tested =
            |image: &ImageId| corpus.settings.mode == Mode::Audit && is_held_out(corpus, *image);
        let held_out = Vec::from_iter(members.iter().copied().filter(is_tested));
        let (subject, images) =
            if held_out.is_empty() { (&*dataset.name, members) } else { ("test", &held_out) };
        for phrase in &naming.conditions {
            let has = |image: &ImageId| {
                corpus
                    .cell(*image, dataset.attribute(phrase))
                    .is_some_and(|cell| is_present(phrase, cell))
            };
            let having = Vec::from_iter(images.iter().copied().filter(has));
            let independent = corpus.count_clusters(having.iter().copied());
            rows.push(ConditionRow::new(phrase, subject, images.len(), having, independent));
        }
    }
    rows
}

pub(super) fn of_evaluation(evaluation: &Evaluation, naming: &Naming) -> Vec<ConditionRow> {
    let test = &evaluation.test;
    let row = |phrase: &String| {
        let column = test.table.column(&[phrase]).ok()??;
        let rows = Vec::from_iter(
            evaluation.rows().filter(|&row| is_present(phrase, test.table.row(row).cell(column))),
        );
        let clusters = std::collections::BTreeSet::from_iter(
            rows.iter().map(|&row| test.design.clusters()[row]),
        );
        let blank =
            evaluation.rows().filter(|&row| test.table.row(row).cell(column).is_empty()).count();
        let members = rows.iter().map(|&row| evaluation.image(row)).collect();
        Some(ConditionRow {
            error: evaluation.error(rows).map(|error| evaluation.unscaled(error)),
            ..ConditionRow::new(
                phrase,
                "test",
                evaluation.row_count() - blank,
                members,
                clusters.len(),
            )
        })
    };
    naming.conditions.iter().filter_map(row).collect()
}
