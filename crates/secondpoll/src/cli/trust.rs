//! The options of `trust`, `plan` and `replicate`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use data::detections::{BoxWord, JoinRule};
use data::predictions::{BlankLabel, TaskKind};
use evaluation::config::TrustConfig;
use evaluation::method::Method;
use evaluation::sizing::Expectation;
use evaluation::stated::StatedRequirement;
use evaluation::target::Standard;
use readings::Numbering;

use super::{Common, DescribeOptions, FeatureOptions, Input, values};

pub(super) const TRUST_EXAMPLES: &str = "Examples:
  secondpoll trust test.csv --by light --cluster recording --field field.csv --max-error 5%
  secondpoll trust test.csv --positive cancer --require 'sensitivity>=90%' --require 'specificity>=85%' --by site
  secondpoll trust ages.csv --require 'mae<=4' --require 'bias<=1' --require 'bias>=-1'
  secondpoll trust test.csv --images photos/ --field field.csv --html trust.html
  secondpoll trust results.json --data instances_val.json --min-map 40%
  secondpoll trust predicted-masks/ --data scenes/ --min-miou 60%
  secondpoll trust test.csv --train data/train --versus old-model.csv
  secondpoll trust new.json --data val.json --versus old.json --max-drop 1%
  secondpoll trust labelled-plan.csv --target sil2

Exit status: 0 done, demonstrated or conditional; 1 failed; 2 bad usage or input; 3 inconclusive.";

pub(super) const PLAN_EXAMPLES: &str = "Examples:
  secondpoll plan --target sil3 --failures 1
  secondpoll plan --margin 1% --expect 5%
  secondpoll plan --require 'sensitivity>=90%' --require 'specificity>=85%' --prevalence 5% --expect sensitivity=95% --expect specificity=90%
  secondpoll plan --require 'auc>=0.9' --test pilot.csv --positive cancer
  secondpoll plan --max-drop 2% --disagreement 6%
  secondpoll plan --from field.csv --count 400 --strata light --out to-label.csv
  secondpoll plan --from field.csv --test test.csv --count 100 --out to-label.csv --html label.html
  secondpoll plan --min-map 40% --test results.json --data instances_val.json

With --from, --html writes a page on which to label a classifier's images.";

pub(super) const REPLICATE_EXAMPLES: &str = "Example:
  secondpoll replicate scores.csv --original top1 --new top1_v2 --html replication.html";

#[derive(Args)]
#[command(group = ArgGroup::new("of_field").multiple(true).args(["field", "plan"]))]
#[command(group = ArgGroup::new("claim").multiple(true).args(["require", "max_error", "max_drop", "target", "min_map", "min_miou"]))]
pub(crate) struct Trust {
    /// A table with a row for each test image; COCO results, YOLO text or a table of boxes; or a folder of masks
    #[arg(value_name = "PREDICTIONS", value_hint = clap::ValueHint::AnyPath)]
    pub(crate) predictions: PathBuf,
    /// A sign-off sets this to what its examination of the model found.
    #[arg(skip)]
    pub(crate) examination: evaluation::verdict::Examination,
    /// Give each value of these columns, and each intersection, its own score; `label` means each class
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) by: Vec<String>,
    /// Score each case, such as an exam or a volume, once: the images with one value of these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) per: Vec<String>,
    /// Compare with another model or a human reader: a column of this table, or a file like it
    #[arg(long, value_name = "COLUMN|FILE")]
    pub(crate) versus: Option<PathBuf>,
    /// The model's training data, to score without the test images that it gives away
    #[arg(long, value_name = "DATA")]
    pub(crate) train: Option<PathBuf>,
    /// The dataset with the true boxes or masks, or with the labels and attributes that the table lacks
    #[arg(long, value_name = "DATA")]
    pub(crate) data: Option<PathBuf>,
    /// The plan by which the images of --data were drawn, for a detector or a segmenter
    #[arg(long, value_name = "FILE.csv", requires = "data")]
    pub(crate) plan: Option<PathBuf>,
    /// What the model does: classification, multi-label, regression, counting, detection or segmentation [default: as its predictions show]
    #[arg(long, value_name = "NAME")]
    pub(crate) task: Option<TaskKind>,
    /// Score only this split
    #[arg(long, value_name = "NAME")]
    pub(crate) split: Option<String>,
    #[command(flatten)]
    pub(crate) answers: AnswerOptions,
    #[command(flatten)]
    pub(crate) boxes: BoxOptions,
    #[command(flatten)]
    pub(crate) columns: Columns,
    #[command(flatten)]
    pub(crate) sampling: Sampling,
    #[command(flatten)]
    pub(crate) deployment: DeploymentOptions,
    #[command(flatten)]
    pub(crate) goal: Goal,
    /// The lowest mAP that is acceptable
    #[arg(long, value_name = "RATE", group = "limit", value_parser = values::rate)]
    pub(crate) min_map: Option<f64>,
    /// The lowest mIoU that is acceptable
    #[arg(long, value_name = "RATE", group = "limit", value_parser = values::rate)]
    pub(crate) min_miou: Option<f64>,
    /// Choose the score threshold at which a detector finds this share of the objects. A verdict requires it too
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    pub(crate) min_recall: Option<f64>,
    /// Choose the score threshold at which this share of its detections is right. A verdict requires it too
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    pub(crate) min_precision: Option<f64>,
    /// Write a table with a row for each true object and each false detection
    #[arg(long, value_name = "FILE.csv", requires = "data")]
    pub(crate) objects: Option<PathBuf>,
    /// The detections that count towards mAP in an image [default: 100 of each class; for LVIS 300 in all]
    #[arg(long, value_name = "N", requires = "data", value_parser = values::whole)]
    pub(crate) max_detections: Option<usize>,
    /// The hours of operation that the rows cover, for a target per hour
    #[arg(long, value_name = "N", requires = "target", conflicts_with = "demand_rate", value_parser = values::amount)]
    pub(crate) hours: Option<f64>,
    /// Exit with status 3 when a conditional verdict tips below this Γ
    #[arg(long, value_name = "GAMMA", requires = "claim", value_parser = values::amount)]
    pub(crate) min_gamma: Option<f64>,
    #[command(flatten)]
    pub(crate) bias: Bias,
    #[command(flatten)]
    pub(crate) input: Input,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
    #[command(flatten)]
    pub(crate) features: FeatureOptions,
    /// The most images of the test, and of the field, that get features
    #[arg(long, value_name = "N", default_value_t = TrustConfig::usual_sample(), value_parser = clap::value_parser!(u32).range(20..))]
    pub(crate) sample: u32,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
pub(crate) struct AnswerOptions {
    /// What the predicted class numbers are: the truth's own ids, or places in its list of classes
    #[arg(long, value_name = "HOW", ignore_case = true, value_parser = values::one_of(Numbering::ALL.map(|numbering| (numbering.name(), numbering))))]
    pub(crate) numbering: Option<Numbering>,
    /// What a blank label means in a table of predictions: none of the classes, or a missing label
    #[arg(long, value_name = "MEANING", ignore_case = true, value_parser = values::one_of(BlankLabel::NAMED))]
    pub(crate) blank_label: Option<BlankLabel>,
}

#[derive(Args)]
pub(crate) struct BoxOptions {
    /// What the numbers of a detector's box are, such as xyxy or cxcywh,percent [default: as its format says]
    #[arg(long, value_name = "WORD,...", requires = "data", value_delimiter = ',', ignore_case = true, hide_possible_values = true, value_parser = values::one_of(BoxWord::NAMED))]
    pub(crate) box_format: Vec<BoxWord>,
    /// How a detector's results name the images, such as name, id or listed-from-0 [default: by name or id]
    #[arg(long, value_name = "RULE", requires = "data", ignore_case = true, hide_possible_values = true, value_parser = values::one_of(JoinRule::NAMED))]
    pub(crate) join: Option<JoinRule>,
}

#[derive(Args)]
#[command(next_help_heading = "Columns")]
pub(crate) struct Columns {
    /// The true class or number [default: label, y_true and the like]
    #[arg(long, value_name = "COLUMN")]
    pub(super) label: Option<String>,
    /// The model's class, score or number [default: prediction, y_pred and the like]
    #[arg(long, value_name = "COLUMN")]
    pub(crate) prediction: Option<String>,
    /// A graded loss of 0 or more, in place of right and wrong
    #[arg(long, value_name = "COLUMN")]
    pub(crate) loss: Option<String>,
    /// The largest that the loss can be, without which no target passes [default: 1, or the largest seen]
    #[arg(long, value_name = "N", requires = "loss", value_parser = values::amount)]
    pub(crate) max_loss: Option<f64>,
    /// The class that false positives and false negatives refer to
    #[arg(long, value_name = "CLASS")]
    pub(crate) positive: Option<String>,
    /// Where a score becomes a yes [default: 0.5; for boxes 0.25]
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, value_parser = values::number)]
    pub(crate) threshold: Option<f64>,
    /// For pair scores, set the threshold at this share of false matches [default: 1%]
    #[arg(long, value_name = "RATE", conflicts_with = "threshold", value_parser = values::rate)]
    pub(super) false_match_rate: Option<f64>,
    /// With class probabilities, count an answer as right among the first K [default: 2,3,5]
    #[arg(long, value_name = "K,...", value_delimiter = ',',  value_parser = values::whole)]
    pub(crate) top_k: Option<Vec<usize>>,
    /// The share of the field's images that have the positive class, for predictive values and for the size of a plan
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    pub(crate) prevalence: Option<f64>,
    /// The answer by which the model abstains. Scores are then among its other answers, whose share is `coverage`
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true, conflicts_with = "loss")]
    pub(super) abstain: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "How the test set was drawn")]
pub(crate) struct Sampling {
    /// It was drawn at random from where the model will work
    #[arg(long)]
    pub(crate) random_sample: bool,
    /// How much of the population each row stands for
    #[arg(long, value_name = "COLUMN")]
    pub(crate) weight: Option<String>,
    /// It was drawn separately within each value of these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',')]
    pub(crate) strata: Vec<String>,
    /// How many images, or clusters, the row's stratum has in a finite pool
    #[arg(long, value_name = "COLUMN")]
    pub(crate) stratum_size: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "The field")]
pub(crate) struct DeploymentOptions {
    /// Images from deployment, as a table, a folder or shards, or a detector's results there. Its labels are never read
    #[arg(long, value_name = "TABLE")]
    pub(crate) field: Option<PathBuf>,
    /// Where the field's images are, if not where the test's are; for a detector, all of them or a table of them
    #[arg(long, value_name = "DIR", requires = "of_field")]
    pub(crate) field_images: Option<PathBuf>,
    /// Reweight the test set to the field on these columns; `label` corrects the class mix
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', requires = "field")]
    pub(crate) adjust: Vec<String>,
    /// Reweight to stated shares, from a table with the columns column, value and share
    #[arg(long, value_name = "TABLE")]
    pub(crate) margins: Option<PathBuf>,
    /// Forecast from how many of these other models' predictions agree
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', requires = "field")]
    pub(crate) opinions: Vec<String>,
    /// The forecast that the verdict rests on [default: the one that suits the input]
    #[arg(long, value_name = "METHOD", ignore_case = true, value_parser = values::one_of(Method::ALL.map(|method| (method.name(), method))))]
    pub(crate) estimator: Option<Method>,
}

#[derive(Args)]
#[command(next_help_heading = "Target", group = ArgGroup::new("limit"))]
pub(crate) struct Goal {
    /// A limit on a metric, in quotes, such as 'sensitivity>=90%' or 'recall[each]>=0.8'. Give it once for each; all must hold
    #[arg(long, value_name = "METRIC[CLASS]>=VALUE")]
    pub(crate) require: Vec<StatedRequirement>,
    /// The highest error that is acceptable, such as 5%, 0.05 or 1e-4
    #[arg(long, value_name = "RATE", group = "limit", value_parser = values::amount)]
    pub(crate) max_error: Option<f64>,
    /// The most that a score may fall below that of --versus, such as 1%. It rules on non-inferiority
    #[arg(long, value_name = "RATE", value_parser = values::margin)]
    pub(crate) max_drop: Option<values::Margin>,
    /// sil1 to sil4, sil1-hourly to sil4-hourly, or an industry's: see `explain verdict`
    #[arg(long, value_name = "NAME", group = "limit", value_parser = Standard::named)]
    pub(crate) target: Option<Standard>,
    /// Images judged in an hour of operation, or a rate like 30/s, for a target per hour
    #[arg(long, value_name = "N", requires = "target", value_parser = values::per_hour)]
    pub(crate) demand_rate: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Selection bias")]
pub(crate) struct Bias {
    /// How many images the population has
    #[arg(long, value_name = "N", value_parser = values::amount)]
    pub(crate) population: Option<f64>,
    /// The population's true error, where it is known
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    pub(crate) truth: Option<f64>,
    /// A labelled random sample of the population, in the form of the predictions
    #[arg(long, value_name = "TABLE", conflicts_with = "truth")]
    pub(crate) reference: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("question").required(true).multiple(true).args(["require", "max_drop", "max_error", "target", "min_map", "min_miou", "margin", "from"]))]
#[command(group = ArgGroup::new("limits").multiple(true).args(["require", "max_drop", "max_error", "target", "min_map", "min_miou"]))]
#[command(group = ArgGroup::new("tables").multiple(true).args(["from", "test"]))]
pub(crate) struct Plan {
    /// Draw a random sample from this table or dataset of field images
    #[arg(long, value_name = "FIELD", requires = "out")]
    pub(crate) from: Option<PathBuf>,
    /// What the parts of an image's path are in --data, or else in --from, such as '{site}/*'
    #[arg(long, value_name = "PATTERN")]
    pub(crate) layout: Vec<data::Pattern>,
    /// How many images to draw [default: as many as the target or margin needs]
    #[arg(long, value_name = "N", requires = "from", value_parser = values::whole)]
    pub(crate) count: Option<usize>,
    /// The table to label, which `trust` reads back
    #[arg(long, value_name = "FILE.csv", requires = "from")]
    pub(crate) out: Option<PathBuf>,
    /// Draw separately within each value of these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', requires = "from")]
    pub(crate) strata: Vec<String>,
    /// Draw values of this column, such as recordings, and then images within them. Without --from, they are the clusters of --test
    #[arg(long, value_name = "COLUMN", requires = "tables")]
    pub(crate) cluster: Option<String>,
    /// Favour images by this chance of error, from 0 to 1; a `confidence` counts as its opposite
    #[arg(long, value_name = "COLUMN", requires = "from")]
    pub(crate) risk: Option<String>,
    /// Deal the images into rounds, after each of which `trust` may end the labelling
    #[arg(long, value_name = "N", default_value_t = 1, requires = "from", conflicts_with = "cluster",
          value_parser = clap::value_parser!(u8).range(1..=20))]
    pub(crate) rounds: u8,
    /// Where the images of the table are; for a detector, all the field's images or a table of them
    #[arg(long, value_name = "DIR", requires = "from")]
    pub(crate) images: Option<PathBuf>,
    /// The frames to take from each second of a video [default: 1]
    #[arg(long, value_name = "N", requires = "from", value_parser = values::fps)]
    pub(crate) fps: Option<f64>,
    /// Also write the drawn frames or images into this folder as PNG, for a labelling tool
    #[arg(long, value_name = "DIR", requires = "from")]
    pub(crate) frames: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) goal: Goal,
    /// Size a sample that shows this mAP, for a detector that scores as in --test or --expect
    #[arg(long, value_name = "RATE", group = "limit", value_parser = values::rate)]
    pub(crate) min_map: Option<f64>,
    /// The same for a segmenter's mIoU
    #[arg(long, value_name = "RATE", group = "limit", value_parser = values::rate)]
    pub(crate) min_miou: Option<f64>,
    /// The failures that the test may show and still pass
    #[arg(long, value_name = "K", default_value_t = 0, requires = "limits")]
    pub(crate) failures: u32,
    /// Size an interval that reaches this far to either side
    #[arg(long, value_name = "RATE", conflicts_with = "limits", value_parser = values::rate)]
    pub(crate) margin: Option<f64>,
    /// A score that you expect, such as sensitivity=95%, or the rate alone for one target. It sizes a test that such a
    /// model passes four times in five [default for --margin: 50%, the worst case]
    #[arg(long, value_name = "[METRIC=]VALUE", conflicts_with = "failures")]
    pub(crate) expect: Vec<Expectation>,
    /// The share of the cases on which just one of the two models is right, such as 6% or sensitivity=8%
    #[arg(long, value_name = "[METRIC=]RATE", requires = "max_drop", conflicts_with = "test")]
    pub(crate) disagreement: Vec<Expectation>,
    /// The model to compare with: a column of the table, or a file like --test
    #[arg(long, value_name = "COLUMN|FILE", requires = "max_drop")]
    pub(crate) versus: Option<PathBuf>,
    /// The claim must also hold for each value of these columns
    #[arg(long, value_name = "COLUMN,...", value_delimiter = ',', requires = "limits")]
    pub(crate) by: Vec<String>,
    #[command(flatten)]
    pub(crate) columns: Columns,
    #[command(flatten)]
    pub(crate) guide: GuideOptions,
    #[command(flatten)]
    pub(crate) describing: DescribeOptions,
    #[command(flatten)]
    pub(crate) features: FeatureOptions,
    #[command(flatten)]
    pub(crate) common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Guidance")]
pub(crate) struct GuideOptions {
    /// The model's predictions on a labelled test set or pilot, by which to size the sample and to draw where labels tell most
    #[arg(long, value_name = "PREDICTIONS", conflicts_with = "risk")]
    pub(crate) test: Option<PathBuf>,
    /// The dataset with that test set's labels, boxes or masks
    #[arg(long, value_name = "DATA", requires = "test")]
    pub(crate) data: Option<PathBuf>,
    /// The model's training data, from which the second model learns too
    #[arg(long, value_name = "DATA", requires = "test")]
    pub(crate) train: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) answers: AnswerOptions,
    #[command(flatten)]
    pub(crate) boxes: BoxOptions,
    /// What the model does, as for `trust` [default: as its predictions show]
    #[arg(long, value_name = "NAME")]
    pub(crate) task: Option<TaskKind>,
    /// Score each case of that test set once: the images with one value of these columns. The size is then in cases
    #[arg(
        long,
        value_name = "COLUMN,...",
        value_delimiter = ',',
        requires = "test",
        conflicts_with = "from"
    )]
    pub(crate) per: Vec<String>,
    /// Join a table to that test set, as for `trust`
    #[arg(long, value_name = "TABLE", requires = "test")]
    pub(crate) metadata: Vec<PathBuf>,
    /// Score only this split of that test set
    #[arg(long, value_name = "NAME", requires = "test")]
    pub(crate) split: Option<String>,
    /// The folder or pattern of the masks of --data, or else of --from
    #[arg(long, value_name = "DIR|PATTERN")]
    pub(crate) masks: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) mask_reading: super::masks::MaskReading,
    /// Join synonyms among the classes, from lines such as `lawn = grass`
    #[arg(long, value_name = "FILE", requires = "test")]
    pub(crate) map: Option<PathBuf>,
    /// The most images of the test, and of the field, that get features
    #[arg(long, value_name = "N", default_value_t = TrustConfig::usual_sample(), value_parser = clap::value_parser!(u32).range(20..))]
    pub(crate) sample: u32,
}

#[derive(Args)]
pub(crate) struct Replicate {
    /// A table with a row for each model
    #[arg(value_name = "SCORES")]
    pub(crate) scores: PathBuf,
    /// Accuracy on the original test set, as a fraction, in percent or as a count
    #[arg(long, value_name = "COLUMN")]
    pub(crate) original: String,
    /// Accuracy on the new test set
    #[arg(long, value_name = "COLUMN")]
    pub(crate) new: String,
    /// For counts, the sizes of the two test sets [default: `n_x` beside `correct_x`]
    #[arg(long, value_name = "COLUMN|N,COLUMN|N", value_delimiter = ',')]
    pub(crate) sizes: Vec<String>,
    #[command(flatten)]
    pub(crate) common: Common,
}
