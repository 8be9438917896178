//! Intervals, tests and metrics. No I/O.

mod estimate;
mod proportion;
mod ranking;

pub use estimate::{Confidence, Estimate, normal_quantile};
pub use proportion::{effective_size, wilson};
pub use ranking::{auc, average_precision, chance_average_precision, median};
