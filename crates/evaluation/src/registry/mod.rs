//! Every metric that can be asked for by name. A new one is a file here, and a line in `RECIPES`.

mod error;
mod map;
mod miou;
mod recall_and_precision;

pub use error::ERROR;
pub use map::{MAP, MASK_MAP};
pub use miou::MIOU;
pub use recall_and_precision::{PRECISION, RECALL};

use crate::metric::{Definition, Metric};
use crate::task::{Query, Task};

/// Builds a metric, or returns `None` if the task lacks what it is made from.
type Builder = fn(Definition, &dyn Task, Query) -> Option<Box<dyn Metric>>;

/// How a metric is made from a task.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub definition: Definition,
    /// It is present where the metric is counted at a threshold on the model's scores.
    pub best_threshold: Option<BestThreshold>,
    build: Builder,
}

/// Where a threshold on the scores makes a metric best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BestThreshold {
    Lowest,
    Highest,
}

impl Recipe {
    const fn new(definition: Definition, build: Builder) -> Self {
        Self { definition, best_threshold: None, build }
    }

    pub fn build(&self, task: &dyn Task, query: Query) -> Option<Box<dyn Metric>> {
        (self.build)(self.definition, task, query)
    }
}
