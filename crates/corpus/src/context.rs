//! What a run has at hand beside its configuration.

use std::sync::Arc;

use model::{Callable, Device};

use crate::guard::WriteGuard;
use crate::images::BaselineLabels;
use crate::workers::CancelToken;

#[derive(Default)]
pub struct RunContext {
    pub cancel: CancelToken,
    pub guard: WriteGuard,
    /// A caller's own model. It stands in for the features, or for the model under `examine`.
    pub callable: Option<Arc<Callable>>,
    pub device: Device,
    /// The images that this process reads, where several share a dataset.
    pub subset: Option<data::Subset>,
    /// What a search on many machines has found, which then stands in for the search for copies.
    pub matches: Option<Vec<crate::relations::Matched>>,
    /// A page will be made, so galleries need their pictures.
    pub wants_page: bool,
    /// The report is for a document that must name no image.
    pub withholds_paths: bool,
    /// How many other commands share the false-alarm budget with this one.
    pub other_commands: usize,
    /// What `--baseline` says of the first dataset.
    pub baseline_labels: Option<BaselineLabels>,
}
