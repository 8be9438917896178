//! What the Python package needs beyond the public API. It may change in any release.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use model::{Callable, Function};

use crate::error::{Error, Result};
use crate::{Report, commands};

/// The program that a run is part of.
#[derive(Clone, Default)]
pub struct Host {
    /// Stands in for the features, or for the model under `examine`.
    pub callable: Option<Arc<Callable>>,
    /// Once set, the run ends at its next image or check.
    pub stop: Arc<AtomicBool>,
    /// The pictures for a page are fetched even without `--html`.
    pub wants_page: bool,
}

thread_local! {
    static CURRENT: RefCell<Host> = RefCell::default();
}

pub enum Answer {
    Report(Box<Report>),
    Text(String),
    Usage(String),
    Failure(Error),
}

impl Host {
    /// That of the run which this thread works for.
    pub(crate) fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    pub(crate) fn enter(&self) {
        CURRENT.set(self.clone());
    }

    pub(crate) fn go_on(&self) -> Result<()> {
        if self.stop.load(Relaxed) { Err(Error::new("stopped")) } else { Ok(()) }
    }

    /// It takes over the calling thread, which should be its own.
    pub fn run(&self, arguments: Vec<std::ffi::OsString>) -> Answer {
        self.enter();
        match crate::parse(arguments).map(|cli| commands::execute(&cli.command)) {
            Err(usage) if usage.use_stderr() => Answer::Usage(usage.to_string()),
            Err(help) => Answer::Text(help.to_string()),
            Ok(Ok(commands::Product::Report { report, .. })) => Answer::Report(report),
            Ok(Ok(commands::Product::Text(text))) => Answer::Text(text),
            Ok(Err(error)) => Answer::Failure(error),
        }
    }
}

pub fn page(report: &Report) -> String {
    report.content.to_html()
}

pub fn usual_cache() -> Result<std::path::PathBuf> {
    crate::intake::usual_cache()
}
