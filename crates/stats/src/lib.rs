//! Intervals, tests, survey estimators and metrics. No I/O.

mod bootstrap;
pub mod calibration;
mod demonstration;
pub mod detection;
mod estimate;
mod exact;
mod exchange;
mod line;
mod order;
pub mod power;
mod proportion;
mod quantiles;
mod ranking;
mod seeding;
pub mod segmentation;
pub mod selection;
pub mod survey;
mod weibull;

pub use bootstrap::Resampled;
pub use demonstration::{
    failures_to_allow, hours_needed, poisson_rate, trials_for_margin, trials_needed,
};
pub use estimate::{Confidence, Estimate, normal_probability, normal_quantile};
pub use exact::{chi_squared, fisher, fisher_greater, holm, mcnemar, stratified_fisher_greater};
pub use exchange::Exchange;
pub use line::{Line, spearman};
pub use order::{median, quantile};
pub use proportion::{clopper_pearson, effective_size, stratified_upper_bound, wilson};
pub use quantiles::least;
pub use ranking::{Area, Ranking, Step, auc, average_precision, chance_average_precision};
pub use seeding::Seeding;
pub use weibull::Weibull;
