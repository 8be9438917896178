//! The groups of options that several commands have.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::TypedValueParser;
use corpus::config::Features;
use corpus::settings::PROBES;
use data::Format;
use learn::Probe;
use report::Status;
use stats::Confidence;
use vision::Fit;

use super::values;

// All that decides what a scan is asked for, so that `scan` can prepare `audit` and `compare`.
#[derive(Args)]
pub(crate) struct CorpusOptions {
    /// Exit with status 1 if a priority costs more of the score than this, or is confounded; 3 if a major one may
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    pub(crate) max_cost: Option<f64>,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) probing: ProbeOptions,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(crate) struct Input {
    /// Join synonyms among the classes, from lines such as `lawn = grass`
    #[arg(long, value_name = "FILE")]
    pub(crate) map: Option<PathBuf>,
    /// The datasets' format, where it is not recognised
    #[arg(long, ignore_case = true, value_parser = values::one_of(Format::READABLE.map(|format| (format.name(), format))))]
    pub(crate) format: Option<Format>,
    /// What the four numbers of the dataset's own boxes are, in a table or a COCO file
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = values::one_of(data::BoxFormat::ALL.map(|format| (format.name(), format))))]
    pub(crate) data_box_format: Option<data::BoxFormat>,
    /// Whether a table's run lengths go down the columns or along the rows
    #[arg(long, value_name = "ORDER", ignore_case = true, value_parser = values::one_of(data::RunOrder::ALL.map(|order| (order.name(), order))))]
    pub(crate) run_order: Option<data::RunOrder>,
    /// Where the images of a manifest or annotation file are; once, or once per dataset
    #[arg(long, value_name = "DIR")]
    pub(crate) images: Vec<PathBuf>,
    /// Join attributes by file name, from CSV, TSV, JSON Lines or xlsx; once, or once per dataset
    #[arg(long, value_name = "TABLE")]
    pub(crate) metadata: Vec<PathBuf>,
    /// Images with one value in this column are not independent. Columns such as patient_id or video count anyway,
    /// unless this is `none`
    #[arg(long, value_name = "COLUMN")]
    pub(crate) cluster: Option<String>,
    /// What the parts of an image's path are, such as '{split}/*/{label}/*'. Of several, the first that fits holds
    #[arg(long, value_name = "PATTERN")]
    pub(crate) layout: Vec<data::Pattern>,
    /// The masks' folder, a pattern such as 'truth/{label}/{stem}_mask.png', or `none`; once, or once per dataset
    #[arg(long, value_name = "DIR|PATTERN")]
    pub(crate) masks: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) mask_reading: super::masks::MaskReading,
    /// The frames to take from each second of a video [default: 1]
    #[arg(long, value_name = "N", value_parser = values::fps)]
    pub(crate) fps: Option<f64>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Features")]
pub(crate) struct FeatureOptions {
    /// dinov2 (one 88 MB download), classic, or your MODEL.onnx [default: dinov2, but classic to audit or to seek slices]
    #[arg(long, value_name = "KIND", value_parser = clap::builder::OsStringValueParser::new().map(|text| Features::from(PathBuf::from(text))))]
    pub(crate) features: Option<Features>,
    /// Your own vectors: once per dataset, rows in the order of its manifest
    #[arg(long, value_name = "FILE.npy", conflicts_with = "features")]
    pub(crate) embeddings: Vec<PathBuf>,
    /// Read the dinov2 weights from this folder, in place of downloading them
    #[arg(long, value_name = "DIR")]
    pub(crate) backbone: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) preprocessing: PreprocessingOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Words")]
pub(crate) struct DescribeOptions {
    /// Name biases in words, with SigLIP (one 372 MB download). --by then takes its phrases too
    #[arg(long)]
    pub(crate) describe: bool,
    /// Your own phrases, one on each line. Each becomes a model-labelled column; implies --describe
    #[arg(long, value_name = "FILE")]
    pub(crate) concepts: Option<PathBuf>,
    /// Read SigLIP from this folder, in place of downloading it
    #[arg(long, value_name = "DIR")]
    pub(crate) siglip: Option<PathBuf>,
}

#[derive(Args, Default)]
pub(crate) struct PreprocessingOptions {
    /// What MODEL.onnx subtracts from RGB in 0-1 [default: as it states, else ImageNet's]
    #[arg(long, value_name = "R,G,B", value_parser = values::channels)]
    pub(super) mean: Option<[f32; 3]>,
    /// What it then divides by [default: as it states, else ImageNet's]
    #[arg(long, value_name = "R,G,B", value_parser = values::channels)]
    pub(super) std: Option<[f32; 3]>,
    /// Its input in pixels, where its graph leaves that free [default: as it states, else 224]
    #[arg(long, value_name = "N|WxH", value_parser = values::size)]
    pub(super) size: Option<[usize; 2]>,
    /// How an image is brought to that size [default: as it states, else squeeze]
    #[arg(long, ignore_case = true, value_parser = values::one_of(Fit::NAMED))]
    pub(super) resize: Option<Fit>,
    /// It takes blue, green and red, as OpenCV gives them. --mean and --std stay in the order R,G,B
    #[arg(long)]
    pub(super) bgr: bool,
    /// It takes red, green and blue [default, unless it states otherwise]
    #[arg(long, conflicts_with = "bgr")]
    pub(super) rgb: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Probes")]
pub(crate) struct ProbeOptions {
    /// Logistic regression, linear SVM, Gaussian-kernel SVM or nearest neighbour
    #[arg(long, default_value = "linear", ignore_case = true, value_parser = values::one_of(PROBES))]
    pub(crate) probe: Probe,
    /// The most images of each dataset that a probe draws from [default: 1500; audit 5000]
    #[arg(long, value_name = "N",  value_parser = clap::value_parser!(u32).range(20..))]
    pub(crate) sample: Option<u32>,
    /// How often the images are dealt anew into training and test [default: 10; audit 3]
    #[arg(long, value_name = "N",  value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub(crate) repeats: Option<u32>,
    #[command(flatten)]
    pub(crate) features: FeatureOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Output and run")]
pub(crate) struct Common {
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,
    /// Write the report as JSON; `-` puts it on standard output in place of the screen
    #[arg(long, value_name = "FILE")]
    pub(crate) json: Option<PathBuf>,
    /// Replace what an output names, even if secondpoll did not write it; never an input
    #[arg(long)]
    pub(crate) force: bool,
    /// Fold nothing away on the screen
    #[arg(long, short)]
    pub(crate) verbose: bool,
    /// Exit with status 1 on a finding of this severity or worse
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = values::one_of([("warn", Status::Warn), ("fail", Status::Fail)]))]
    pub(crate) fail_on: Option<Status>,
    /// An earlier --json report, whose findings do not count for --fail-on
    #[arg(long, value_name = "OLD.json")]
    pub(crate) baseline: Option<PathBuf>,
    /// Run only these checks
    #[arg(long, value_name = "CHECK,...", value_delimiter = ',')]
    pub(crate) only: Vec<String>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECK,...", value_delimiter = ',')]
    pub(crate) skip: Vec<String>,
    /// The coverage of intervals
    #[arg(long, value_name = "RATE", default_value = "95%", value_parser = values::confidence)]
    pub(crate) confidence: Confidence,
    /// The same input and seed give the same numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) seed: u64,
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,
    /// Where models run: cpu, or through ONNX Runtime onnxruntime, cuda[:N], coreml or directml
    #[arg(long, value_name = "NAME", default_value = "cpu")]
    pub(crate) device: model::Device,
    /// Where scans are kept [default: secondpoll in the user's cache folder]
    #[arg(long, value_name = "DIR", env = "SECONDPOLL_CACHE", hide_env_values = true)]
    pub(crate) cache: Option<PathBuf>,
}

impl Common {
    /// What `--json` names, unless that is standard output.
    pub(crate) fn json_file(&self) -> Option<&std::path::Path> {
        self.json.as_deref().filter(|path| path.as_os_str() != "-")
    }
}
