//! Says in words what sets images apart, and labels them with the user's conditions. Both use SigLIP.

mod conditions;
mod contrast;
mod describer;
mod labels;
mod naming;
mod sampling;

pub use conditions::{ABSENT, Condition, PRESENT, is_model_labelled};
pub use contrast::{Contrast, Role, View};
pub use describer::Describer;
pub use labels::Labels;
pub use naming::{Description, MOST_SEEN, Name, Naming, State};
