//! What a run has at hand beside its configuration.

use std::sync::Arc;

use model::Callable;

use crate::guard::WriteGuard;
use crate::images::BaselineLabels;
use crate::workers::CancelToken;

#[derive(Default)]
pub struct RunContext {
    pub cancel: CancelToken,
    pub guard: WriteGuard,
    /// A caller's own model. It stands in for the features, or for the model under `examine`.
    pub callable: Option<Arc<Callable>>,
    /// A page will be made, so galleries need their pictures.
    pub wants_page: bool,
    /// How many other commands share the false-alarm budget with this one.
    pub other_commands: usize,
    /// What `--baseline` says of the first dataset.
    pub baseline_labels: Option<BaselineLabels>,
}
