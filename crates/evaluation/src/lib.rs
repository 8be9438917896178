//! A model on a test set: its task and metric, its subgroups, forecasts for the field, and the
//! verdict. Also running a model, and drawing a sample to label.

mod abstaining;
mod assessment;
mod attribute;
mod cases;
pub mod claim;
pub mod comparison;
pub mod config;
pub mod constant_answer;
mod contrasts;
pub mod forecast;
pub mod gaps;
pub mod inference;
pub mod input;
pub mod listing;
pub mod loading;
pub mod method;
pub mod metric;
mod objects_sheet;
pub mod registry;
pub mod sampling;
pub mod sizing;
pub mod stated;
pub mod subgroups;
pub mod target;
pub mod task;
pub mod threshold;
pub mod verdict;

pub use assessment::Assessment;
pub use attribute::Attribute;
pub use inference::ModelUnderTest;
pub use input::Evaluation;
pub use objects_sheet::objects_sheet;
