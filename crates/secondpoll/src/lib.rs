//! Finds how an image dataset is biased, and what that costs a model's score.
//!
//! The API is the command line's: [`run`] takes the same arguments and returns the report.
//!
//! ```no_run
//! let report = secondpoll::run(["compare", "lab", "field", "--features", "classic"])?;
//! println!("{}", report.to_json());
//! # Ok::<(), secondpoll::Error>(())
//! ```

mod catalogue;
mod cli;
mod commands;
mod demo;
mod privacy;
#[doc(hidden)]
pub mod python;
mod reporting;
mod same_model;
mod sha256;
mod verification;

use std::ffi::OsString;

use clap::Parser;
pub use corpus::Error;
use corpus::{interrupt, output};

use cli::{Cli, Command};
use commands::{Caller, CommandOutput};

/// What a command found.
#[derive(Debug)]
pub struct Report {
    content: report::Report,
    exit_status: u8,
}

impl Report {
    /// The document that `--json` writes.
    pub fn to_json(&self) -> String {
        self.content.to_json()
    }

    /// The screen, without colours.
    pub fn to_text(&self) -> String {
        anstream::adapter::strip_str(&self.content.to_terminal()).to_string()
    }

    /// 0 when done, 1 when a gate failed, 3 when a gate had too little evidence.
    pub fn exit_status(&self) -> u8 {
        self.exit_status
    }
}

fn parse(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(
        std::iter::once("secondpoll".into()).chain(arguments.into_iter().map(Into::into)),
    )
}

/// Runs a command that makes a report, and writes the files that its arguments name.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Report, Error> {
    match commands::execute(&parse(arguments).map_err(Error::new)?.command, Caller::default())? {
        CommandOutput::Report { report, .. } => Ok(*report),
        CommandOutput::Text(_) => Err(Error::new("this command prints text and makes no report")),
    }
}

/// The whole program, for arguments that begin with its name. Returns the exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => {
            let message = usage.render().ansi().to_string();
            anstream::eprint!("{}", words::without_queries(&message));
            return usage.exit_code() as u8;
        }
        Err(help) => {
            help.print().ok();
            return 0;
        }
    };
    if matches!(
        cli.command,
        Command::Fix(_) | Command::Train(_) | Command::Demo(_) | Command::Signoff(_)
    ) {
        interrupt::clean_up_on_signals();
    }
    let shown = commands::execute(&cli.command, Caller::default()).and_then(|made| match made {
        CommandOutput::Text(text) => output::print(&text).map(|()| 0),
        CommandOutput::Report { report, as_json } => {
            let text = if as_json { report.to_json() } else { report.content.to_terminal() };
            output::print(&text).map(|()| report.exit_status)
        }
    });
    shown.unwrap_or_else(|error| {
        output::tell(&format!("error: {error}"));
        2
    })
}
