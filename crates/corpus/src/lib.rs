//! The images of a run: reading them, scanning them once, and the probes that checks are built from.

mod alpha;
pub mod bootstrap;
pub mod cache;
pub mod config;
mod context;
pub mod describing;
mod error;
pub mod features;
pub mod guard;
pub mod images;
pub mod interrupt;
pub mod loading;
pub mod output;
pub mod places;
pub mod preprocessing;
pub mod probes;
pub mod publishing;
pub mod relations;
pub mod scan;
pub mod settings;
mod skip;
pub mod staging;
pub mod workers;

pub use alpha::{AlphaBudget, Decision, EffectThresholds, Look};
pub use context::RunContext;
pub use error::{Error, Result};
pub use features::ImageId;
pub use images::{Corpus, Need, Pool};
pub use settings::Mode;
pub use skip::{FEWEST_CLUSTERS, SkipReason};
