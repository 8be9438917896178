//! Carries out a parsed command line.

mod audit;
mod baseline;
mod cache;
mod command_line;
mod compare;
mod datasheet;
mod examine;
mod fix;
mod gate;
mod init;
mod inspect;
mod paths;
mod pipeline;
mod plan;
mod reference;
mod replicate;
mod scan;
pub(crate) mod share;
mod signoff;
mod train;
mod trust;

use std::sync::Arc;

use clap::CommandFactory;
use corpus::workers::CancelToken;
use corpus::{Error, Result, RunContext, output};
use model::Callable;
use opened::Journal;
use words::without_queries;

use crate::cli::{Cli, Command, Common};
use crate::privacy::Redactor;
use crate::{Report, demo};

const MOST_THREADS: usize = 1024;

pub(crate) enum CommandOutput {
    Text(String),
    Report { report: Box<Report>, as_json: bool },
}

/// The program that a run is part of.
#[derive(Clone, Default)]
pub struct Caller {
    pub callable: Option<Arc<Callable>>,
    pub cancel: CancelToken,
    /// It will ask for a page, even without `--html`.
    pub wants_page: bool,
    /// The report is for a document that must name no image.
    pub withholds_paths: bool,
    /// How many other commands share the false-alarm budget with this one.
    pub other_commands: usize,
    /// With this, `audit` takes one step of a search on many machines.
    pub share: Option<share::Share>,
}

pub(crate) fn execute(command: &Command, caller: Caller) -> Result<CommandOutput> {
    if let (Command::Audit(options), Some(share)) = (command, caller.share.clone()) {
        let context = RunContext { cancel: caller.cancel, ..RunContext::default() };
        let run = || share::run(options, share, context);
        return on_threads(&options.corpus_options.common, None, run).map(CommandOutput::Text);
    }
    let run = |common, run: &(dyn Fn(&RunContext) -> Result<report::Report> + Sync)| {
        reported(command, common, caller, run)
    };
    match command {
        Command::Demo(options) => run(&options.common, &|context| demo::run(options, context)),
        Command::Compare(options) => {
            run(&options.corpus_options.common, &|context| compare::run(options, context))
        }
        Command::Audit(options) => {
            run(&options.corpus_options.common, &|context| audit::run(options, context))
        }
        Command::Inspect(options) => {
            run(&options.common, &|context| inspect::run(options, context))
        }
        Command::Trust(options) => run(&options.common, &|context| trust::run(options, context)),
        Command::Plan(options) => run(&options.common, &|context| plan::run(options, context)),
        Command::Replicate(options) => {
            run(&options.common, &|context| replicate::run(options, context))
        }
        Command::Examine(options) => {
            run(&options.common, &|context| examine::run(options, context))
        }
        Command::Fix(options) => run(&options.fix().common, &|context| fix::run(options, context)),
        Command::Train(options) => run(&options.common, &|context| train::run(options, context)),
        Command::Datasheet(options) => {
            run(&options.audit.corpus_options.common, &|context| datasheet::run(options, context))
        }
        Command::Scan(options) => {
            run(&options.corpus_options.common, &|context| scan::run(options, context))
        }
        Command::Cache(options) => cache::run(options).map(CommandOutput::Text),
        Command::Init(options) => init::run(options).map(CommandOutput::Text),
        Command::Signoff(options) => run(&options.common, &|context| {
            signoff::run(options, context, &|command, others| section(command, others, context))
        }),
        Command::Explain { check } => reference::explain(check.as_deref()).map(CommandOutput::Text),
        Command::Schema => Ok(CommandOutput::Text(reference::schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "secondpoll", &mut script);
            Ok(CommandOutput::Text(String::from_utf8_lossy(&script).into()))
        }
    }
}

/// Runs a command as a part of another.
fn section(
    command: &Command,
    other_commands: usize,
    context: &RunContext,
) -> Result<(report::Report, u8)> {
    let caller = Caller {
        cancel: context.cancel.clone(),
        wants_page: !context.withholds_paths,
        withholds_paths: context.withholds_paths,
        other_commands,
        ..Caller::default()
    };
    match execute(command, caller)? {
        CommandOutput::Report { report, .. } => Ok((report.content, report.exit_status)),
        CommandOutput::Text(_) => unreachable!("a section is a report"),
    }
}

fn on_threads<T: Send>(
    common: &Common,
    journal: Option<Journal>,
    run: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let threads = common.threads.map_or(0, |threads| threads.get().min(MOST_THREADS));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(move |_| Journal::set_current(journal.clone()))
        .build();
    pool.map_err(|error| Error::new(format!("{error}; lower --threads")))?.install(run)
}

/// Runs a command on its own threads, writes its files and applies its gate.
fn reported(
    command: &Command,
    common: &Common,
    Caller { callable, cancel, wants_page, withholds_paths, other_commands, .. }: Caller,
    run: impl FnOnce(&RunContext) -> Result<report::Report> + Send,
) -> Result<CommandOutput> {
    common.device.ensure_present().map_err(Error::new)?;
    let guard = paths::guard(command, common)?;
    let baseline = common.baseline.as_deref().map(baseline::Earlier::read).transpose()?;
    let is_document_without_pictures = match command {
        Command::Datasheet(options) => !options.pictures,
        Command::Signoff(options) => !options.pictures,
        _ => false,
    };
    let context = RunContext {
        cancel,
        guard,
        callable,
        other_commands,
        device: common.device,
        wants_page: (wants_page || common.html.is_some()) && !is_document_without_pictures,
        withholds_paths: withholds_paths || is_document_without_pictures,
        baseline_labels: baseline.as_ref().and_then(baseline::Earlier::labels),
        ..RunContext::default()
    };
    let mut content = on_threads(common, context.guard.journal.clone(), || run(&context))?;
    context.cancel.check()?;
    content.rewrite(&without_queries);
    content.baseline = baseline.map(|earlier| earlier.sort_findings(&content));
    if matches!(command, Command::Datasheet(_)) && is_document_without_pictures {
        Redactor::new(std::slice::from_ref(&content)).redact(&mut content);
    }
    if let Some(path) = common.json_file() {
        context.guard.save(path, content.to_json().as_bytes())?;
    }
    if let Some(path) = &common.html {
        let page = content.own_page.take().unwrap_or_else(|| content.to_html());
        context.guard.save(path, page.as_bytes())?;
        output::tell(&format!("Wrote {}", path.display()));
    }
    content.is_verbose = common.verbose;
    let max_cost = match command {
        Command::Audit(options) => options.corpus_options.max_cost,
        Command::Compare(options) => options.corpus_options.max_cost,
        Command::Datasheet(options) => options.audit.corpus_options.max_cost,
        _ => None,
    };
    let exit_status = gate::exit_status(&content, common.fail_on, max_cost);
    let as_json = common.json.is_some() && common.json_file().is_none();
    Ok(CommandOutput::Report { report: Box::new(Report { content, exit_status }), as_json })
}
