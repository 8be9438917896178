//! SigLIP with its vocabulary, which scores images through the cache.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use concepts::{Scores, Vocabulary};
use model::{Embedder, Published, Weights};

use super::conditions::{self, Condition};
use crate::config::DescribeConfig;
use crate::context::RunContext;
use crate::error::Result;
use crate::output;
use crate::scan::{self, Job, ScanOutcome};
use crate::workers::CancelToken;

pub struct Describer {
    pub(super) vocabulary: Vocabulary,
    pub conditions: Vec<Condition>,
    /// What `--concepts` names.
    pub(crate) file: Option<PathBuf>,
    embedder: Embedder,
    cache: PathBuf,
    cancel: CancelToken,
}

impl Describer {
    /// The names in `grouped_by` that are phrases of the vocabulary become conditions too.
    pub fn new(
        config: &DescribeConfig,
        grouped_by: &[String],
        cache: &Path,
        context: &RunContext,
    ) -> Result<Self> {
        let mut vocabulary = Vocabulary::built_in();
        let conditions = conditions::read(config, grouped_by, cache, &mut vocabulary)?;
        let weights =
            Weights::find(Published::SIGLIP_IMAGE, config.siglip.as_deref(), output::tell)?;
        Ok(Self {
            vocabulary,
            conditions,
            file: config.concepts.clone(),
            embedder: Embedder::siglip(weights, context.device),
            cache: cache.into(),
            cancel: context.cancel.clone(),
        })
    }

    /// Scores the embedding that each item's job asks for, and returns what `summary` makes of
    /// that. An image that cannot be read gives `None`.
    pub(super) fn score<Item: Sync, Summary: Send>(
        &self,
        items: &[Item],
        job: impl Fn(&Item) -> Job + Sync,
        summary: impl Fn(Scores) -> Summary + Sync,
    ) -> Result<Vec<Option<Summary>>> {
        let mut jobs = Vec::from_iter(items.iter().enumerate());
        jobs.sort_by_cached_key(|(_, item)| job(item).blob.slot);
        let summaries = Mutex::new(Vec::from_iter(items.iter().map(|_| None)));
        let keep = |&(place, _): &(usize, &Item), outcome: ScanOutcome| {
            let scores =
                outcome.map(|scanned| self.vocabulary.scores(scan::floats(&scanned.values[0])));
            summaries.lock().unwrap_or_else(PoisonError::into_inner)[place] =
                scores.ok().map(&summary);
            Ok(())
        };
        scan::scan(
            &jobs,
            |(_, item)| job(item),
            keep,
            &self.cache,
            Some(&self.embedder),
            None,
            &self.cancel,
        )?;
        Ok(summaries.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
