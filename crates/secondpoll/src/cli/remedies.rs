//! The options of `fix` and `train`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use remedies::config::TrainMethod;

use super::{Common, DescribeOptions, FeatureOptions, Input, values};

pub(super) const TRAIN_EXAMPLES: &str = "Examples:
  secondpoll train lab/ web/ phone/ --out model/
  secondpoll train photos.csv --by light --out model/
  secondpoll train photos/ --describe --out model/
  secondpoll train lab/ --method pooled --adapt field/ --out model/";

#[derive(Subcommand)]
pub(crate) enum Fix {
    /// Split again, so that no copy, recording or cluster crosses sides
    #[command(after_help = "Examples:
  secondpoll fix split data.yaml --out fixed/
  secondpoll fix split data.yaml --keep-test --out fixed/
  secondpoll fix split scans.csv --cluster patient --shares 80,20 --out fixed/
  secondpoll fix split photos.csv --hold-out 'date>=2024-06' --out fixed/")]
    Split(Split),
    /// Even out an attribute, by removal or by weights
    #[command(after_help = "Examples:
  secondpoll fix balance photos.csv --by light --out balanced/
  secondpoll fix balance photos.csv --by light --to day=70%,night=30% --weights --out balanced/
  secondpoll fix balance photos/ --describe --by 'at night' --per-class --weights --out balanced/
  secondpoll fix balance people/ --metadata people.csv --by gender --per-class --private --out \
                            balanced/")]
    Balance(Balance),
    /// Add the images of a pool that are most easily taken for a class
    #[command(after_help = "Example:\n  secondpoll fix negatives boats/ --class boat --pool web/ \
                            --out more/")]
    Negatives(Negatives),
    /// Add mirrored, cropped and relit copies of the training images
    #[command(
        after_help = "Example:\n  secondpoll fix augment data.yaml --copies 2 --out augmented/"
    )]
    Augment(Augment),
    /// Drop and relabel images, as decided on an audit's page
    #[command(
        after_help = "Example:\n  secondpoll fix review photos/ --decisions decisions.csv --out reviewed/"
    )]
    Review(Review),
}

impl Fix {
    pub(crate) fn fix(&self) -> &FixOptions {
        match self {
            Self::Split(Split { fix, .. })
            | Self::Balance(Balance { fix, .. })
            | Self::Negatives(Negatives { fix, .. })
            | Self::Augment(Augment { fix, .. })
            | Self::Review(Review { fix, .. }) => fix,
        }
    }
}

#[derive(Args)]
pub(crate) struct Destination {
    /// The new folder to write. With --force it replaces an existing one, with all that it holds
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
}

#[derive(Args)]
pub(crate) struct FixOptions {
    /// The dataset to mend. It is left as it is, and written anew in its own format
    #[arg(value_name = "DATA", value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: OsString,
    #[command(flatten)]
    pub(crate) destination: Destination,
    /// Copy the images, in place of linking or listing them
    #[arg(long)]
    pub(crate) copy: bool,
    /// Write the dataset even if masks or label files that were not read stay behind
    #[arg(long)]
    pub(crate) drop_unread: bool,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Review {
    /// The table that the page saved: file, decision and label
    #[arg(long, value_name = "FILE.csv")]
    pub(crate) decisions: PathBuf,
    #[command(flatten)]
    pub(crate) fix: FixOptions,
}

#[derive(Args)]
pub(crate) struct Split {
    /// Of training, validation and test; of two, training and test [default: 70,15,15]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = values::amount)]
    pub(crate) shares: Vec<f64>,
    /// Test on a whole source, place or period: site=north,east or 'date>=2024-06'
    #[arg(long, value_name = "COLUMN=VALUE")]
    pub(crate) hold_out: Option<String>,
    /// Remove the training side of each leak, and move nothing else
    #[arg(long, conflicts_with_all = ["shares", "hold_out"])]
    pub(crate) keep_test: bool,
    /// Which comes first in dates like 01/02/2024, where the column does not show it
    #[arg(long, value_name = "ORDER", ignore_case = true, value_parser = values::one_of(values::DATE_ORDERS))]
    pub(crate) date_order: Option<data::DateOrder>,
    #[command(flatten)]
    pub(crate) fix: FixOptions,
}

#[derive(Args)]
pub(crate) struct Balance {
    /// The attribute, or `label`; several are crossed
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', required = true)]
    pub(crate) by: Vec<String>,
    /// The share of each value [default: even]
    #[arg(long, value_name = "VALUE=SHARE,...", value_delimiter = ',')]
    pub(crate) to: Vec<String>,
    /// Keep every image, and give each a `weight`
    #[arg(long)]
    pub(crate) weights: bool,
    /// Balance within each class
    #[arg(long)]
    pub(crate) per_class: bool,
    /// Keep 90% of the limiting group and write no attribute, so that none can be inferred
    #[arg(long, conflicts_with = "weights")]
    pub(crate) private: bool,
    /// Balance this split [default: train, or all where there is none]
    #[arg(long, value_name = "NAME")]
    pub(crate) split: Option<String>,
    #[command(flatten)]
    pub(crate) fix: FixOptions,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
}

#[derive(Args)]
pub(crate) struct Negatives {
    /// The class whose negatives are too narrow
    #[arg(long, value_name = "NAME")]
    pub(crate) class: String,
    /// Other datasets, or unlabelled images, to draw from
    #[arg(long, value_name = "DATA", required = true, num_args = 1..)]
    pub(crate) pool: Vec<OsString>,
    /// The most to add [default: as many as the class has images]
    #[arg(long, value_name = "N", value_parser = values::whole)]
    pub(crate) count: Option<usize>,
    /// An earlier review.csv, with yes or no under `has_class`
    #[arg(long, value_name = "TABLE")]
    pub(crate) reviewed: Option<PathBuf>,
    /// The most images of each dataset that are looked at
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = values::whole)]
    pub(crate) sample: usize,
    #[command(flatten)]
    pub(crate) fix: FixOptions,
    #[command(flatten)]
    pub(crate) features: FeatureOptions,
}

#[derive(Args)]
pub(crate) struct Augment {
    /// The variants of each training image
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=20))]
    pub(crate) copies: u8,
    /// Never mirror, as for text or where left and right matter
    #[arg(long)]
    pub(crate) no_flip: bool,
    #[command(flatten)]
    pub(crate) fix: FixOptions,
}

#[derive(Args)]
pub(crate) struct Train {
    /// Labelled datasets, each as PATH or NAME=PATH
    #[arg(value_name = "DATA", required = true, value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: Vec<OsString>,
    /// Shared weights with a bias vector for each dataset, or one SVM [default: undo-bias for several datasets]
    #[arg(long, value_name = "METHOD", ignore_case = true, value_parser = values::one_of([("undo-bias", TrainMethod::UndoBias), ("pooled", TrainMethod::Pooled)]))]
    pub(crate) method: Option<TrainMethod>,
    /// Align the features to these images from where the model will work (CORAL)
    #[arg(long, value_name = "DATA")]
    pub(crate) adapt: Option<OsString>,
    /// Refit so that the class no longer goes with this column, or with `source`; several are crossed
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) by: Vec<String>,
    /// The SVM's C [default: tuned]
    #[arg(long, value_name = "C", value_parser = values::amount)]
    pub(crate) cost: Option<f64>,
    /// The penalty on the bias vectors [default: tuned]
    #[arg(long, value_name = "N", value_parser = values::amount)]
    pub(crate) lambda: Option<f64>,
    /// The most images of each dataset that are used
    #[arg(long, value_name = "N", default_value_t = 5000, value_parser = values::whole)]
    pub(crate) sample: usize,
    #[command(flatten)]
    pub(crate) destination: Destination,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
    #[command(flatten)]
    pub(crate) features: FeatureOptions,
    #[command(flatten)]
    pub(crate) common: Common,
}
