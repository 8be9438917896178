//! The command line. Help and completions come from these definitions.

mod configs;
mod examine;
mod manifest;
mod masks;
mod metadata;
pub(crate) mod remedies;
mod shared;
mod signoff;
mod trust;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use corpus::settings::{TrainSize, Unit};

pub(crate) use examine::Examine;
pub(crate) use manifest::ManifestColumns;
pub(crate) use metadata::{Datasheet, MetadataOptions};
pub(crate) use shared::{
    Common, CorpusOptions, DescribeOptions, FeatureOptions, Input, ProbeOptions,
};
pub(crate) use signoff::{Init, PROJECT_FILE, SignOff};
pub(crate) use trust::{Plan, Replicate, Trust};

const EXAMPLES: &str = "Examples:
  secondpoll demo
  secondpoll inspect data/
  secondpoll compare lab/ field/ --html report.html
  secondpoll audit data.yaml --html audit.html
  secondpoll trust test.csv --by light --field field.csv --max-error 5%
  secondpoll plan --target sil3
  secondpoll examine model.onnx test/ --html model.html
  secondpoll fix split data.yaml --out fixed/
  secondpoll init && secondpoll signoff --out signoff/
  secondpoll explain leakage

Exit status: 0 done, 1 a gate or target failed, 2 bad usage or input, 3 too little evidence for \
                        one.";

const COMPARE_EXAMPLES: &str = "Examples:
  secondpoll compare lab/ field/ --html report.html
  secondpoll compare old=v1/images new=v2.csv --map synonyms.txt
  secondpoll compare sources/* --features classic --class mug
  secondpoll compare coco.json voc/ --task detection --class person
  secondpoll compare a.csv b.csv --embeddings a.npy --embeddings b.npy --json -";

const INSPECT_EXAMPLES: &str = "Examples:
  secondpoll inspect data/
  secondpoll inspect annotations.json --images photos/ --html sheet.html

Exit status: 0, or 3 if the labels or the splits are in doubt.";

const AUDIT_EXAMPLES: &str = "Examples:
  secondpoll audit data.yaml --html audit.html
  secondpoll audit annotations.json --images photos/ --features dinov2
  secondpoll audit train.csv --images train/ --file id_code --label diagnosis
  secondpoll audit scans/ --metadata visits.xlsx --cluster patient --findings findings.csv
  secondpoll audit faces.csv --by gender,skin --subject person --population-shares census.csv
  secondpoll audit data/ --baseline accepted.json --fail-on warn";

/// Finds how an image dataset is biased, and what that costs a model's score.
#[derive(Parser)]
#[command(name = "secondpoll", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show the checks on three generated datasets; needs no data and no network
    #[command(after_help = "Examples:\n  secondpoll demo --html demo.html\n  secondpoll demo \
                            --seeds 6\n  secondpoll demo --save shapes/")]
    Demo(Demo),
    /// How is this dataset read? See its splits, classes, files and open questions
    #[command(after_help = INSPECT_EXAMPLES)]
    Inspect(Box<Inspect>),
    /// Will this data transfer? Compare two or more datasets
    #[command(after_help = COMPARE_EXAMPLES)]
    Compare(Box<Compare>),
    /// What is wrong with this dataset? Find its copies, leaks, shortcuts and faults
    #[command(after_help = AUDIT_EXAMPLES)]
    Audit(Box<Audit>),
    /// Can I believe this score? Bound it, forecast it for the field, and rule on a target
    #[command(after_help = trust::TRUST_EXAMPLES)]
    Trust(Box<Trust>),
    /// How many images, and which? Size a test, or draw a random sample to label
    #[command(after_help = trust::PLAN_EXAMPLES)]
    Plan(Box<Plan>),
    /// Did the scores of many models hold on a new test set?
    #[command(after_help = trust::REPLICATE_EXAMPLES)]
    Replicate(Box<Replicate>),
    /// Why does my model decide as it does? Look at its reasons and its limits
    #[command(after_help = examine::EXAMPLES)]
    Examine(Box<Examine>),
    /// Mend it: split, balance, add negatives or augment, into a new folder
    #[command(subcommand)]
    Fix(Box<remedies::Fix>),
    /// Train a classifier that is less tied to its datasets, and export it as ONNX
    #[command(after_help = remedies::TRAIN_EXAMPLES)]
    Train(Box<remedies::Train>),
    /// Document it: a datasheet, an audit card, a Hugging Face card and Croissant metadata
    #[command(after_help = metadata::DATASHEET_EXAMPLES)]
    Datasheet(Box<Datasheet>),
    /// Look at a folder, and write a secondpoll.toml there for `signoff`
    #[command(after_help = "Example:\n  secondpoll init")]
    Init(Init),
    /// All of it as one document to sign: the audit, the model and the verdict
    #[command(after_help = signoff::EXAMPLES)]
    Signoff(Box<SignOff>),
    /// Read the images once, or in shards, so that later commands find them in the cache
    #[command(after_help = "Examples:\n  secondpoll scan shards/ --features dinov2\n  secondpoll \
                            scan shards/ --shard 3/16 --cache /scratch/cache")]
    Scan(Box<Scan>),
    /// Show what the cache holds, or trim it
    #[command(
        after_help = "Examples:\n  secondpoll cache\n  secondpoll cache --trim 2GB\n  secondpoll cache --trim 0"
    )]
    Cache(Cache),
    /// Say what a check means, or list the checks
    #[command(
        after_help = "Examples:\n  secondpoll explain\n  secondpoll explain name-that-dataset"
    )]
    Explain { check: Option<String> },
    /// Print the JSON Schema of what --json writes
    #[command(after_help = "Example:\n  secondpoll schema > report.schema.json")]
    Schema,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(secondpoll completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct Demo {
    /// Repeat the three experiments with N seeds, and show their spread
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=1000))]
    pub(crate) seeds: u64,
    /// Write the images as class folders under this folder; nothing is overwritten
    #[arg(long, value_name = "DIR")]
    pub(crate) save: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct Compare {
    /// Folders, manifests or annotation files, each as PATH or NAME=PATH
    #[arg(value_name = "DATA", required = true, value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: Vec<OsString>,
    /// Study one class: its images alone in name-that-dataset, its AP in the other checks
    #[arg(long, value_name = "NAME")]
    pub(crate) class: Option<String>,
    /// What the matrix and leave-one-out score: a probe, or a window detector of one class
    #[arg(long = "task", value_name = "TASK", default_value = "classification", action = clap::ArgAction::Set, ignore_case = true, value_parser = values::one_of([("classification", false), ("detection", true)]))]
    pub(crate) detects: bool,
    /// Write the classes that look like synonyms, as a file for --map
    #[arg(long, value_name = "FILE")]
    pub(crate) write_map: Option<PathBuf>,
    /// Training images per dataset: equal, a number, or all
    #[arg(long, value_name = "SIZE", default_value = "equal", value_parser = values::train_size)]
    pub(crate) train_size: TrainSize,
    /// What stands for a dataset with boxes: whole images, or the crops of its objects
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = values::one_of([("auto", Unit::Auto), ("images", Unit::Images), ("crops", Unit::Crops)]))]
    pub(crate) unit: Unit,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
    #[command(flatten)]
    pub(crate) corpus_options: CorpusOptions,
}

#[derive(Args)]
#[command(mut_args = without_options_of_checks)]
pub(crate) struct Inspect {
    /// Anything that `audit` reads
    #[arg(value_name = "DATA", value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: OsString,
    /// Keep these columns as attributes, even if they look like classes
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) by: Vec<String>,
    #[command(flatten)]
    pub(crate) columns: ManifestColumns,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) common: Common,
}

fn without_options_of_checks(option: clap::Arg) -> clap::Arg {
    let of_checks = ["only", "skip", "fail_on", "baseline", "confidence", "device"];
    if of_checks.contains(&option.get_id().as_str()) { option.hide(true) } else { option }
}

#[derive(Args)]
pub(crate) struct Audit {
    /// A folder, a manifest, or a COCO, YOLO, VOC, CVAT or Open Images file
    #[arg(value_name = "DATA", value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: OsString,
    /// Your model's predictions, to use in place of a probe: a table, detections or a folder of masks
    #[arg(long, value_name = "PREDICTIONS")]
    pub(crate) predictions: Option<PathBuf>,
    /// Score only this split of the predictions
    #[arg(long, value_name = "NAME", requires = "predictions")]
    pub(crate) split: Option<String>,
    /// The detections that count towards mAP in an image [default: 100 of each class; for LVIS 300 in all]
    #[arg(long, value_name = "N", requires = "predictions", value_parser = values::whole)]
    pub(crate) max_detections: Option<usize>,
    #[command(flatten)]
    pub(crate) boxes: trust::BoxOptions,
    #[command(flatten)]
    pub(crate) answers: trust::AnswerOptions,
    /// Write a table with one row for each image and finding
    #[arg(long, value_name = "FILE.csv")]
    pub(crate) findings: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) columns: ManifestColumns,
    #[command(flatten)]
    pub(crate) metadata: MetadataOptions,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
    #[command(flatten)]
    pub(crate) corpus_options: CorpusOptions,
}

#[derive(Args)]
pub(crate) struct Scan {
    /// One dataset is scanned for `audit`, and several for `compare`
    #[arg(value_name = "DATA", required = true, value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: Vec<OsString>,
    /// Scan only part I of N, counted from 0
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = values::shard)]
    pub(crate) shard: [usize; 2],
    #[command(flatten)]
    pub(crate) corpus_options: CorpusOptions,
}

#[derive(Args)]
pub(crate) struct Cache {
    /// Remove what was used longest ago, until no more than this is left
    #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
    pub(crate) trim: Option<u64>,
    /// Where scans are kept [default: secondpoll in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "SECONDPOLL_CACHE", hide_env_values = true)]
    pub(crate) cache: Option<PathBuf>,
}
