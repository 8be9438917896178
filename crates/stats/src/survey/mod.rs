//! Means of samples with weights, clusters and strata, and their adjustment to another population.

mod adjust;
mod agreement;
mod amounts;
mod design;
mod growth;
mod label_shift;
mod linear;
mod mean;
mod redraw;
mod regression;
mod spline;
mod stand_ins;
mod strata;

pub use adjust::{Adjusted, Shift, post_stratify, rake};
pub use amounts::{AmountKind, Amounts};
pub use design::{Design, Observation};
pub use growth::{POWER, assumed_rate, growth_needed};
pub use label_shift::{shares_by_confusion, shares_by_likelihood};
pub use linear::{Expansion, Linearised};
pub use mean::Mean;
pub use redraw::Redraw;
pub use regression::{Covariates, Variable};
pub use spline::Measurement;
pub use stand_ins::{ClassPart, StandIns};
pub use strata::{MOST_STRATA, Strata};
