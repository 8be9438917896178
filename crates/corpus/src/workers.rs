//! Long work on many images, with a progress bar and a way to stop it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use indicatif::{ProgressBar, ProgressStyle};
use opened::Journal;

use crate::error::{Error, Result};

/// Once it is cancelled, a run ends at its next image or check.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once the run is cancelled.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::new("stopped")) } else { Ok(()) }
    }
}

/// The results in the order of their jobs. The first error stops the rest.
pub fn map_with_progress<Job: Sync, Done: Send>(
    title: &str,
    cancel: &CancelToken,
    jobs: &[Job],
    work: impl Fn(&Job) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    let progress = ProgressBar::new(jobs.len() as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(title.to_owned());
    let (next, journal) = (AtomicUsize::new(0), Journal::current());
    let worker = || -> Result<Vec<(usize, Done)>> {
        Journal::set_current(journal.clone());
        let turns =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&i| i < jobs.len());
        let done = turns
            .map(|i| cancel.check().and_then(|()| Ok((i, work(&jobs[i])?))))
            .inspect(|_| progress.inc(1));
        done.collect::<Result<_>>().inspect_err(|_| next.store(jobs.len(), Relaxed))
    };
    // Plain threads: a rayon worker that waits on the model would pile up further images meanwhile.
    let shares: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .map(|w| w.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    progress.finish_and_clear();
    let mut done: Vec<_> =
        shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    done.sort_unstable_by_key(|&(job, _)| job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
