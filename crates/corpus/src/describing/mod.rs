//! Says in words what sets images apart, and labels them with the user's conditions. Both use SigLIP.

mod conditions;
mod contrast;
mod describer;
mod labels;
mod naming;
mod sampling;

pub use conditions::{Condition, MODEL_LABELLED, is_model_labelled, is_present, value_of};
pub use contrast::{Contrast, Role, View};
pub use describer::Describer;
pub use labels::Labels;
pub use naming::{Description, MOST_SEEN, Name, Naming, State};
