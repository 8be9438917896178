//! The options about a dataset's people and history, which `audit` and `datasheet` share.

use std::path::PathBuf;

use clap::Args;
use corpus::config::IntendedUse;

use super::{Audit, values};

pub(super) const DATASHEET_EXAMPLES: &str = "Examples:
  secondpoll datasheet data.yaml --out docs/      # then fill in docs/answers.md, and run it again
  secondpoll datasheet data.yaml --out docs/ --check";

#[derive(Args, Clone)]
#[command(next_help_heading = "People, times and history")]
pub(crate) struct MetadataOptions {
    /// Count the groups of these attributes, or of country, region or income, and their intersections
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) by: Vec<String>,
    /// Count people by this column, and not photos
    #[arg(long, value_name = "COLUMN")]
    pub(crate) subject: Option<String>,
    /// Each group's `share` of the population to compare with [default: even]
    #[arg(long, value_name = "TABLE")]
    pub(crate) population_shares: Option<PathBuf>,
    /// The column that says when an image was taken [default: one of a usual name, else EXIF]
    #[arg(long, value_name = "COLUMN")]
    pub(crate) date: Option<String>,
    /// Which comes first in dates like 01/02/2024, where the column does not show it
    #[arg(long, value_name = "ORDER", ignore_case = true, value_parser = values::one_of(values::DATE_ORDERS))]
    pub(crate) date_order: Option<data::DateOrder>,
    /// A person or face detector's output, as COCO results or a table
    #[arg(long, value_name = "FILE")]
    pub(crate) people: Option<PathBuf>,
    /// Yang and others' unsafe_synsets.txt
    #[arg(long, value_name = "FILE")]
    pub(crate) unsafe_synsets: Option<PathBuf>,
    /// Their imageability_scores.txt
    #[arg(long, value_name = "FILE")]
    pub(crate) imageability: Option<PathBuf>,
    /// The datasets that it was made from, each as NAME or NAME=LICENCE
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) derived_from: Vec<String>,
    /// The pretrained models that are used with it, or their training sets
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub(crate) pretrained: Vec<String>,
    /// Its licence [default: as its card or LICENSE file says]
    #[arg(long, alias = "license", value_name = "NAME")]
    pub(crate) licence: Option<String>,
    /// What it will be used for
    #[arg(long = "use", value_name = "USE", ignore_case = true, value_parser = values::one_of([("commercial", IntendedUse::Commercial), ("research", IntendedUse::Research)]))]
    pub(crate) intended_use: Option<IntendedUse>,
    /// More datasets with a history, as YAML or JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) registry: Vec<PathBuf>,
}

impl MetadataOptions {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.population_shares, &self.people, &self.unsafe_synsets, &self.imageability]
            .into_iter()
            .flatten()
            .chain(&self.registry)
    }
}

#[derive(Args)]
pub(crate) struct Datasheet {
    /// The folder for the documents. Its answers.md is read, and kept
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
    /// Write nothing, and fail if the data has changed since its datasheet
    #[arg(long)]
    pub(crate) check: bool,
    /// Name and show images, which are otherwise left out so that the files are safe to send
    #[arg(long)]
    pub(crate) pictures: bool,
    #[command(flatten)]
    pub(crate) audit: Audit,
}
