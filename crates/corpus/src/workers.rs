//! Long work on many images, with a progress bar and a way to stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use indicatif::{ProgressBar, ProgressStyle};
use model::{Batcher, Seat};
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
    map_with_model(title, cancel, None, jobs, work)
}

/// Does the same for work that calls a model, whose `batcher` then gathers the workers' images.
pub fn map_with_model<Job: Sync, Done: Send>(
    title: &str,
    cancel: &CancelToken,
    batcher: Option<&Batcher>,
    jobs: &[Job],
    work: impl Fn(&Job) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    let progress = ProgressBar::new(jobs.len() as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(title.to_owned());
    let (next, journal, failure) = (AtomicUsize::new(0), Journal::current(), OnceLock::new());
    let is_stopped = || {
        let cancelled = cancel.check().map_err(|stopped| failure.set(stopped));
        cancelled.is_err() || failure.get().is_some()
    };
    let worker = || -> Vec<(usize, Done)> {
        Journal::set_current(journal.clone());
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&i| i < jobs.len() && !is_stopped());
        turns
            .map_while(|i| Some((i, work(&jobs[i]).map_err(|error| failure.set(error)).ok()?)))
            .inspect(|_| progress.inc(1))
            .collect()
    };
    // Plain threads: a rayon worker that waits on the model would pile up further images meanwhile.
    let mut done: Vec<_> = std::thread::scope(|scope| {
        let threads = rayon::current_num_threads();
        let seats = match batcher {
            Some(batcher) => batcher.seats(scope, threads, jobs.len(), &is_stopped),
            None => Seat::without_queue(threads),
        };
        let workers: Vec<_> =
            seats.into_iter().map(|seat| scope.spawn(move || seat.work(worker))).collect();
        workers
            .into_iter()
            .flat_map(|w| w.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    progress.finish_and_clear();
    failure.into_inner().map_or(Ok(()), Err)?;
    done.sort_unstable_by_key(|&(job, _)| job);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
