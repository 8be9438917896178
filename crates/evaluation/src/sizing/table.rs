//! A classifier's 2x2 table as a task of four images, whose weights are the shares of its cells. The
//! registry's metrics then tell which cases each rests on, and how common those are.

use data::Levels;
use stats::Confidence;

use crate::input::Evaluation;
use crate::metric::{Metric, Scorer};
use crate::registry::Recipe;
use crate::task::{Classification, Query};

/// The images that a metric rests on.
#[derive(Clone, Copy, PartialEq)]
pub enum Cases {
    Images,
    Positives,
    Negatives,
    /// The positives, which are set against the negatives.
    OfEachLabel,
    CalledPositive,
    CalledNegative,
    PositiveOrCalledSo,
}

impl Cases {
    pub fn name(self) -> &'static str {
        match self {
            Self::Images => "images",
            Self::Positives | Self::OfEachLabel => "positives",
            Self::Negatives => "negatives",
            Self::CalledPositive => "images called positive",
            Self::CalledNegative => "images called negative",
            Self::PositiveOrCalledSo => "hits and errors",
        }
    }

    pub(super) fn is_by_label(self) -> bool {
        matches!(self, Self::Positives | Self::Negatives | Self::OfEachLabel)
    }
}

/// Its rows are the true positives, the misses, the false positives and the true negatives.
pub(super) struct TwoByTwo(Evaluation);

impl TwoByTwo {
    pub(super) fn new() -> Self {
        let mut classes = Levels::default();
        classes.codes(["negative", "positive"].into_iter());
        let mut task = Classification::of_answers(vec![1, 1, 0, 0], vec![1, 0, 1, 0], classes);
        task.positive = Some(1);
        Self(Evaluation::of_task(Box::new(task), vec![0, 1, 2, 3], Confidence::default(), 0))
    }

    pub(super) fn cells(prevalence: f64, [sensitivity, specificity]: [f64; 2]) -> [f64; 4] {
        let (found, cleared) = (prevalence * sensitivity, (1.0 - prevalence) * specificity);
        [found, prevalence - found, 1.0 - prevalence - cleared, cleared]
    }

    /// Returns a metric that is a share of the table's cases. With `names_class`, it is that of the
    /// positive class.
    pub(super) fn share(&self, recipe: Recipe, names_class: bool) -> Option<Box<dyn Metric>> {
        let query = Query { class: names_class.then_some(1), ..Query::default() };
        let metric = recipe.build(&*self.0.task, query)?;
        metric.by_class(&self.0.weights).is_empty().then_some(metric)
    }

    /// Returns the share of the images that a metric rests on.
    pub(super) fn share_of_cases(&self, metric: &dyn Metric, cells: &[f64; 4]) -> f64 {
        let design = &self.0.test.design.reweighted(cells.into());
        metric.weight(Scorer { design, weights: cells, ..self.0.scorer() }, &[0, 1, 2, 3])
    }

    pub(super) fn cases(&self, recipe: Recipe, names_class: bool) -> Cases {
        let counts = |metric: Box<dyn Metric>| {
            [0, 1, 2, 3].map(|cell| metric.weight(self.0.scorer(), &[cell]) > 0.0)
        };
        match self.share(recipe, names_class).map(counts) {
            _ if recipe.key() == "auc" => Cases::OfEachLabel,
            Some([true, true, false, false]) => Cases::Positives,
            Some([false, false, true, true]) => Cases::Negatives,
            Some([true, false, true, false]) => Cases::CalledPositive,
            Some([false, true, false, true]) => Cases::CalledNegative,
            Some([true, true, true, false]) => Cases::PositiveOrCalledSo,
            _ => Cases::Images,
        }
    }
}
