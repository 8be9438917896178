//! Torralba and Efros's table: the train-by-test matrix and its margins.

use corpus::probes::Scores;
use corpus::{AlphaBudget, Corpus};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

#[derive(Serialize, JsonSchema)]
pub(super) struct CrossTable {
    /// Trained on the row's dataset and tested on the column's, in the order of `datasets`.
    pub(super) matrix: Vec<Vec<Estimate>>,
    pub(super) rows: Vec<Row>,
    /// How easy each dataset is to be tested on: the mean over all rows.
    pub(super) column_means: Vec<Estimate>,
    /// The chance score on each dataset.
    pub(super) baselines: Vec<f64>,
    pub(super) mean_self: Estimate,
    pub(super) mean_others: Estimate,
    /// `1 - mean_others / mean_self`, which is not the mean of the rows' drops.
    #[serde(flatten)]
    drop: DropKeys,
    #[serde(skip)]
    pub(super) overall_drop: Option<Estimate>,
    #[serde(skip)]
    pub(super) test_sizes: Vec<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Row {
    pub(super) dataset: String,
    #[serde(rename = "self")]
    pub(super) in_domain: f64,
    self_interval: [f64; 2],
    pub(super) others: f64,
    others_interval: [f64; 2],
    #[serde(flatten)]
    drop: DropKeys,
    #[serde(skip)]
    pub(super) relative_drop: Option<Estimate>,
}

/// A drop as a plain number with its interval beside it. Left out where the score at home is zero.
#[derive(Serialize, JsonSchema)]
pub(super) struct DropKeys {
    #[serde(skip_serializing_if = "Option::is_none")]
    drop: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drop_interval: Option<[Option<f64>; 2]>,
}

impl From<Option<Estimate>> for DropKeys {
    fn from(drop: Option<Estimate>) -> Self {
        Self {
            drop: drop.map(|drop| drop.value),
            drop_interval: drop.map(|drop| [Some(drop.low), Some(drop.high)]),
        }
    }
}

/// The mean of the diagonal and the mean of the rest, over the columns that have scores.
///
/// Cells of one column share their test images, so they err together.
pub(super) fn self_and_others(
    size: usize,
    cell: impl Fn(usize, usize) -> Option<Estimate>,
) -> Option<[Estimate; 2]> {
    let column = |test: usize| {
        let others: Option<Vec<_>> =
            (0..size).filter(|&train| train != test).map(|train| cell(train, test)).collect();
        Some((cell(test, test)?, Estimate::mean_of_correlated(&others?)))
    };
    let (diagonal, others): (Vec<_>, Vec<_>) = (0..size).filter_map(column).unzip();
    (!diagonal.is_empty())
        .then(|| [diagonal, others].map(|means| Estimate::mean_of_independent(&means)))
}

pub(super) fn mean_of_others(row: &[Estimate], home: usize) -> Estimate {
    Estimate::mean_of_independent(&[&row[..home], &row[home + 1..]].concat())
}

impl CrossTable {
    pub(super) fn of(corpus: &Corpus, scores: &[Vec<Scores>]) -> Self {
        let matrix: Vec<Vec<Estimate>> =
            scores.iter().map(|row| row.iter().map(|cell| cell.score).collect()).collect();
        let datasets = || 0..matrix.len();
        let row = |home: usize| {
            let (in_domain, others) = (matrix[home][home], mean_of_others(&matrix[home], home));
            Row {
                dataset: corpus.datasets[home].name.clone(),
                in_domain: in_domain.value,
                self_interval: [in_domain.low, in_domain.high],
                others: others.value,
                others_interval: [others.low, others.high],
                drop: in_domain.relative_drop_to(others).into(),
                relative_drop: in_domain.relative_drop_to(others),
            }
        };
        let column_mean = |test| {
            Estimate::mean_of_correlated(&matrix.iter().map(|row| row[test]).collect::<Vec<_>>())
        };
        let [mean_self, mean_others] =
            self_and_others(matrix.len(), |train, test| Some(matrix[train][test]))
                .expect("every cell has a score");
        Self {
            rows: datasets().map(row).collect(),
            column_means: datasets().map(column_mean).collect(),
            baselines: datasets().map(|home| scores[home][home].baseline).collect(),
            test_sizes: datasets().map(|home| scores[home][home].distinct_images()).collect(),
            drop: mean_self.relative_drop_to(mean_others).into(),
            overall_drop: mean_self.relative_drop_to(mean_others),
            mean_self,
            mean_others,
            matrix,
        }
    }

    pub(super) fn mean_baseline(&self) -> f64 {
        self.baselines.iter().sum::<f64>() / self.baselines.len() as f64
    }

    /// Returns the overall drop, unless the score at home is too near to chance.
    pub(super) fn meaningful_drop(&self, alpha: AlphaBudget) -> Option<Estimate> {
        self.overall_drop.filter(|_| alpha.finds(self.mean_self.plus(-self.mean_baseline())))
    }

    /// How far this dataset's model lies below the others' own models, on their images.
    pub(super) fn shortfall(&self, dataset: usize) -> Estimate {
        let diagonal: Vec<Estimate> =
            (0..self.matrix.len()).map(|dataset| self.matrix[dataset][dataset]).collect();
        mean_of_others(&diagonal, dataset).minus(mean_of_others(&self.matrix[dataset], dataset))
    }

    /// The training and the test dataset of the lowest score off the diagonal.
    pub(super) fn worst_cell(&self) -> [usize; 2] {
        let datasets = || 0..self.matrix.len();
        let score = |&[train, test]: &[usize; 2]| self.matrix[train][test].value;
        datasets()
            .flat_map(|train| datasets().map(move |test| [train, test]))
            .filter(|[train, test]| train != test)
            .min_by(|a, b| score(a).total_cmp(&score(b)))
            .unwrap_or_default()
    }
}
