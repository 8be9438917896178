//! What the Python package needs beyond the public API. It may change in any release.

use std::ffi::OsString;

pub use corpus::guard::is_own_output;
pub use corpus::loading::usual_cache;
pub use corpus::relations::parts::{Parcels, Part};
pub use data::Subset;
pub use model::{Callable, Function};

pub use crate::commands::Caller;
pub use crate::commands::share::Share;
use crate::commands::{self, CommandOutput};
use crate::{Error, Report};

pub enum Answer {
    Report(Box<Report>),
    Text(String),
    Usage(String),
    Failure(Error),
}

pub fn run(arguments: Vec<OsString>, caller: Caller) -> Answer {
    match crate::parse(arguments).map(|cli| commands::execute(&cli.command, caller)) {
        Err(usage) if usage.use_stderr() => Answer::Usage(Error::new(usage).to_string()),
        Err(help) => Answer::Text(help.to_string()),
        Ok(Ok(CommandOutput::Report { report, .. })) => Answer::Report(report),
        Ok(Ok(CommandOutput::Text(text))) => Answer::Text(text),
        Ok(Err(error)) => Answer::Failure(error),
    }
}

/// Takes the step of this name in a search for copies on many machines.
pub fn step(name: &str, part: &Part, parcels: &[&[u8]], threads: usize) -> Result<Parcels, Error> {
    let step = serde_json::from_value(name.into()).map_err(Error::new)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::new)?;
    Ok(pool.install(|| part.take(step, parcels)))
}

pub fn page(report: &Report) -> String {
    report.content.to_html()
}
