//! What the Python package needs beyond the public API. It may change in any release.

use std::ffi::OsString;

pub use corpus::guard::is_own_output;
pub use corpus::loading::usual_cache;
pub use data::Subset;
pub use model::{Callable, Function};

pub use crate::commands::Caller;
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

pub fn page(report: &Report) -> String {
    report.content.to_html()
}
