//! Intervals, tests and metrics. No I/O.

mod estimate;
mod exact;
mod proportion;
mod ranking;

pub use estimate::{Confidence, Estimate, normal_quantile};
pub use exact::fisher_greater;
pub use proportion::{effective_size, wilson};
pub use ranking::{auc, average_precision, chance_average_precision, median};
