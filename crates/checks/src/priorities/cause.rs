//! What a check says of each finding: what lies behind it, how much that matters and how to price it.

use std::collections::HashMap;

use corpus::ImageId;
use report::{Finding, Footing};
use stats::Estimate;

pub struct Diagnosis {
    pub finding: Finding,
    pub(crate) footing: Footing,
    /// Findings with one cause make one priority. A finding without one stands alone.
    pub(crate) cause: Option<Cause>,
    /// Findings with this other cause only follow from this one, and join its priority.
    pub(crate) explains: Option<Cause>,
    pub(crate) title: String,
    /// Of a cause's findings, the one with the lowest number is the easiest to understand.
    pub(crate) obscurity: u8,
    /// The title only says how it was found, so the facts of its priority come before it.
    pub(crate) is_statistic: bool,
    /// A cue alone is shown to give the label away.
    pub(crate) is_shortcut: bool,
    /// The priority's title gains this fact, whichever of its findings leads.
    pub(crate) detail: Option<String>,
    /// The priority gives this action in place of the finding's.
    pub(crate) action: Option<&'static str>,
    pub evidence: Evidence,
    pub(crate) weight: Weight,
    /// It touches this share of the dataset, where that can be counted.
    pub(crate) extent: Option<f64>,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Cause {
    Leak,
    OneView,
    Copies,
    Outliers,
    ClassIds,
    ClassMix,
    Labels,
    Splits,
    /// A class has a look of its own in `audit`, and a dataset in `compare`.
    Source,
    /// A class comes with another class.
    Context,
    Attribute(String),
}

#[derive(PartialEq)]
pub enum Evidence {
    None,
    Cost(Estimate),
    Leak,
    /// A cue says something of the label.
    Cue(CueLevels),
    /// This share of the scored labels is wrong.
    WrongLabels(Estimate),
    /// These images could be removed.
    Surplus(Vec<ImageId>),
    /// The held-out images differ from the training ones.
    Splits,
    /// A split calls `class` what the training split calls `in_training`.
    Renamed {
        class: String,
        in_training: String,
    },
}

#[derive(PartialEq)]
pub struct CueLevels {
    /// Each whole image has one level, or else each crop.
    pub levels: HashMap<ImageId, usize>,
    /// The cue is the presence of this class, whose own objects always have it.
    pub own_class: Option<usize>,
    pub origin: LevelOrigin,
    /// The cue alone tells some class from all the others.
    pub separates_a_class: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LevelOrigin {
    /// The dataset states them.
    Stated,
    /// A mark was sought in the pixels, and may have been missed or imagined.
    Detected,
    /// They were cut to tell the classes apart, so a level that a class lacks proves nothing.
    Fitted,
}

/// How much a finding matters unless its cost shows that it matters more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Weight {
    /// Nearly every dataset has some of it, so it takes a large cost to be major.
    Commonplace,
    Minor,
    /// It is major where it cannot be priced, unless it touches little of the dataset.
    Notable,
    /// It is major unless it is shown to cost next to nothing.
    Serious,
    Harm,
}

impl From<Finding> for Diagnosis {
    fn from(finding: Finding) -> Self {
        Self::new(finding, None, Weight::Minor)
    }
}

impl Diagnosis {
    /// The finding's summary so far is its title.
    pub(crate) fn new(finding: Finding, cause: impl Into<Option<Cause>>, weight: Weight) -> Self {
        Self {
            title: finding.summary.clone(),
            finding,
            footing: Footing::Firm,
            cause: cause.into(),
            explains: None,
            obscurity: u8::MAX,
            is_statistic: false,
            is_shortcut: false,
            detail: None,
            action: None,
            evidence: Evidence::None,
            weight,
            extent: None,
        }
    }

    pub(crate) fn notable(finding: Finding) -> Self {
        Self::new(finding, None, Weight::Notable)
    }

    pub(crate) fn harm(finding: Finding) -> Self {
        Self::new(finding, None, Weight::Harm)
    }

    /// Adds sentences to the finding's summary that its title does without.
    pub(crate) fn continued(mut self, sentences: &str) -> Self {
        self.finding.summary =
            format!("{} {}", self.finding.summary, sentences.trim()).trim().into();
        self
    }

    /// Gives it a title in the data's own terms, which leads ahead of a mere summary.
    pub(crate) fn titled(self, title: String) -> Self {
        Self { title, obscurity: u8::MAX - 1, ..self }
    }

    pub(crate) fn touching(self, part: usize, whole: usize) -> Self {
        Self { extent: Some(part as f64 / whole.max(part).max(1) as f64), ..self }
    }

    pub(crate) fn shown_by(self, evidence: Evidence) -> Self {
        Self { evidence, ..self }
    }
}
