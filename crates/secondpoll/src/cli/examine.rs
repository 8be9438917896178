//! The options of `examine`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use evaluation::config::{Budget, TrustConfig};
use model::heads::{Activation, BoxWord, DecodingConfig, Layout};
use readings::Numbering;

use super::shared::PreprocessingOptions;
use super::{Common, Input, values};

pub(super) const EXAMPLES: &str = "Examples:
  secondpoll examine model.onnx test/ --html model.html
  secondpoll examine model.onnx data.yaml --field field/ --budget 5min
  secondpoll examine model.onnx test/ --only accuracy --predictions test.csv
  secondpoll examine yolo.onnx data.yaml --predictions results.json";

#[derive(Args)]
pub(crate) struct Examine {
    /// A classifier, a detector or a segmenter
    #[arg(value_name = "MODEL.onnx")]
    pub(crate) model: PathBuf,
    /// Labelled images. A training split only serves as the reference for what is usual
    #[arg(value_name = "DATA", value_hint = clap::ValueHint::AnyPath)]
    pub(crate) data: OsString,
    /// Images from where the model will work; they need no labels
    #[arg(long, value_name = "DATA")]
    pub(crate) field: Option<OsString>,
    /// The model's outputs in order: a file with one on each line, or the names with commas
    #[arg(long, value_name = "FILE|NAME,...")]
    pub(crate) classes: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) preprocessing: PreprocessingOptions,
    /// Passes through the model for each check, or a time for all checks, such as 5min [default: about two minutes on two cores]
    #[arg(long, value_name = "N|TIME", value_parser = values::budget)]
    pub(crate) budget: Option<Budget>,
    /// Write its answer for every test image, for `trust`: a table, COCO results, or for a segmenter a folder of masks
    #[arg(long, value_name = "FILE|DIR/")]
    pub(crate) predictions: Option<PathBuf>,
    /// Write its answers for a sample of --field, for `trust --field` and `plan --from`
    #[arg(long, value_name = "FILE", requires = "field")]
    pub(crate) field_predictions: Option<PathBuf>,
    /// Map saliency by RISE, with this many masks for each image
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1000", value_parser = values::masks)]
    pub(crate) rise: Option<usize>,
    /// The share of usual images that may be flagged as out of distribution
    #[arg(long, value_name = "RATE", default_value = "5%", value_parser = values::rate)]
    pub(crate) false_alarms: f64,
    /// The dinov2 weights, which find the objects where there are no boxes
    #[arg(long, value_name = "DIR")]
    pub(crate) backbone: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) decoding: DecodingOptions,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) common: Common,
    /// A sign-off sets this to have the predictions that it scores compared with the model's.
    #[arg(skip)]
    pub(crate) signed_predictions: Option<TrustConfig>,
    /// A sign-off sets this to get a table of the field's images that the model was run on.
    #[arg(skip)]
    pub(crate) field_list: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    next_help_heading = "The model's outputs, where their names and its metadata leave them open"
)]
pub(crate) struct DecodingOptions {
    /// Their layout
    #[arg(long, value_name = "LAYOUT", ignore_case = true, value_parser = values::one_of(Layout::NAMED))]
    head: Option<Layout>,
    /// Those that hold its answers, in the order boxes, scores, labels, masks
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    outputs: Vec<String>,
    /// What the numbers of a detector's box are, such as xyxy or cxcywh,shares
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', ignore_case = true, value_parser = values::one_of(BoxWord::NAMED))]
    box_format: Vec<BoxWord>,
    /// How a DETR's logits become scores. A softmax ends with a logit for no object
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = values::one_of(Activation::NAMED))]
    activation: Option<Activation>,
    /// What the predicted class numbers are: the truth's own ids, or places in its list of classes
    #[arg(long, value_name = "HOW", ignore_case = true, value_parser = values::one_of(Numbering::ALL.map(|numbering| (numbering.name(), numbering))))]
    numbering: Option<Numbering>,
}

impl DecodingOptions {
    pub(super) fn config(&self) -> DecodingConfig {
        let Self { head, activation, numbering, .. } = *self;
        let (outputs, box_format) = (self.outputs.clone(), self.box_format.clone());
        DecodingConfig { head, outputs, box_format, activation, numbering }
    }
}
