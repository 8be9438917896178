//! The options of `init` and `signoff`.

use std::path::PathBuf;

use clap::Args;
use evaluation::stated::StatedRequirement;

use super::Common;

pub(crate) const PROJECT_FILE: &str = "secondpoll.toml";

pub(super) const EXAMPLES: &str = "Examples:
  secondpoll signoff --demo --out sample/
  secondpoll signoff secondpoll.toml --out signoff/
  secondpoll signoff --require 'sensitivity>=90%' --require 'specificity>=85%'
  secondpoll signoff --out signoff/ --verify

Exit status: 0 demonstrated or conditional; 1 failed, or changed under --verify; 2 bad usage or input; \
3 inconclusive.";

#[derive(Args)]
pub(crate) struct Init {
    /// The folder with the data, and the predictions or the model
    #[arg(value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
    /// Write over an existing secondpoll.toml
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Args)]
pub(crate) struct SignOff {
    /// The paths and options, as `init` writes them
    #[arg(value_name = "FILE.toml", default_value = PROJECT_FILE)]
    pub(crate) project: PathBuf,
    /// The folder for signoff.html and signoff.json, a Markdown summary and JUnit XML
    #[arg(long, value_name = "DIR", default_value = "signoff")]
    pub(crate) out: PathBuf,
    /// A limit on a metric, in quotes, such as 'sensitivity>=90%', besides those of the file. Give it once for each
    #[arg(long, value_name = "METRIC[CLASS]>=VALUE")]
    pub(crate) require: Vec<StatedRequirement>,
    /// Write nothing, and exit with status 1 if an input, a setting or the document has changed since
    #[arg(long)]
    pub(crate) verify: bool,
    /// Name and show images, which are otherwise left out so that the files are safe to send
    #[arg(long)]
    pub(crate) pictures: bool,
    /// Generate an example project in --out, and sign that off
    #[arg(long, conflicts_with = "project")]
    pub(crate) demo: bool,
    #[command(flatten)]
    pub(crate) common: Common,
}
