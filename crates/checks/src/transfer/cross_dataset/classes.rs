//! Where the loss falls: on which classes, and on which images.

use std::collections::BTreeMap;

use corpus::probes::Scores;
use corpus::{Corpus, ImageId};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use super::table::{DropKeys, self_and_others};
use crate::transfer::most_common;

#[derive(Serialize, JsonSchema)]
pub(super) struct ClassRow {
    pub(super) class: String,
    pub(super) mean_self: Estimate,
    pub(super) mean_others: Estimate,
    #[serde(flatten)]
    drop: DropKeys,
}

pub(super) fn rows(corpus: &Corpus, scores: &[Vec<Scores>]) -> Vec<ClassRow> {
    let row = |class: usize| {
        let [mean_self, mean_others] = self_and_others(scores.len(), |train, test| {
            scores[train][test].of_class(corpus, class)
        })?;
        let (class, drop) =
            (corpus.classes()[class].clone(), mean_self.relative_drop_to(mean_others).into());
        Some(ClassRow { class, mean_self, mean_others, drop })
    };
    let classes = corpus.shared_classes().into_iter().filter(|_| corpus.settings.class.is_none());
    let mut rows: Vec<ClassRow> = classes.filter_map(row).collect();
    let kept = |row: &ClassRow| (row.mean_others.value / row.mean_self.value).min(f64::MAX);
    rows.sort_by(|a, b| kept(a).total_cmp(&kept(b)));
    rows
}

/// The drop in the mean over classes, which no difference in their shares can cause.
pub(super) fn balanced_drop(rows: &[ClassRow]) -> Option<Estimate> {
    let (mean_self, mean_others): (Vec<_>, Vec<_>) =
        rows.iter().map(|row| (row.mean_self, row.mean_others)).unzip();
    rows.first()?;
    Estimate::mean_of_independent(&mean_self)
        .relative_drop_to(Estimate::mean_of_independent(&mean_others))
}

/// An image that its own dataset's probe always gets right, and the others' mostly get wrong.
pub(super) struct Miss {
    pub(super) image: ImageId,
    pub(super) label: usize,
    pub(super) usual_mistake: usize,
    errors: usize,
    error_rate: f64,
}

/// The labels predicted for one image, over all repeats.
#[derive(Default)]
struct Predicted {
    in_domain: Vec<usize>,
    by_others: Vec<usize>,
}

/// Returns the misses among the images of the dataset `test`, the highest error rate first.
pub(super) fn misses(corpus: &Corpus, scores: &[Vec<Scores>], test: usize) -> Vec<Miss> {
    let mut by_image: BTreeMap<(ImageId, usize), Predicted> = BTreeMap::new();
    for (train, row) in scores.iter().enumerate() {
        // A detector's negatives are windows, which have no tile of their own.
        for p in row[test].predictions.iter().filter(|p| p.truth == 1 || !corpus.settings.detects) {
            let Predicted { in_domain, by_others } =
                by_image.entry((p.image, p.truth)).or_default();
            if train == test { in_domain } else { by_others }.push(p.answer);
        }
    }
    let miss = |((image, label), Predicted { in_domain, by_others }): ((ImageId, usize), _)| {
        let mistakes = || by_others.iter().copied().filter(|&predicted| predicted != label);
        let errors = mistakes().count();
        (2 * errors > by_others.len() && in_domain.iter().all(|&predicted| predicted == label))
            .then_some(())?;
        let error_rate = errors as f64 / by_others.len() as f64;
        Some(Miss { image, label, usual_mistake: most_common(mistakes())?, errors, error_rate })
    };
    let mut misses: Vec<Miss> = by_image.into_iter().filter_map(miss).collect();
    misses.sort_by(|a, b| b.error_rate.total_cmp(&a.error_rate).then(b.errors.cmp(&a.errors)));
    misses
}
