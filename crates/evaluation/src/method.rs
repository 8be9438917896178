//! The ways to forecast the error in the field.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    PostStratification,
    Raking,
    #[serde(rename = "raking-to-margins")]
    Margins,
    Propensity,
    ModelBased,
    DoublyRobust,
    PredictionPowered,
    LabelShift,
    LabelShiftEm,
    Opinions,
    SecondOpinion,
    CalibratedScores,
}

impl Method {
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = [
        Self::PostStratification, Self::Raking, Self::Margins, Self::Propensity, Self::ModelBased,
        Self::DoublyRobust, Self::PredictionPowered, Self::LabelShift, Self::LabelShiftEm,
        Self::Opinions, Self::SecondOpinion,
        Self::CalibratedScores,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::PostStratification => "post-stratification",
            Self::Raking => "raking",
            Self::Margins => "raking-to-margins",
            Self::Propensity => "propensity",
            Self::ModelBased => "model-based",
            Self::DoublyRobust => "doubly-robust",
            Self::PredictionPowered => "prediction-powered",
            Self::LabelShift => "label-shift",
            Self::LabelShiftEm => "label-shift-em",
            Self::Opinions => "opinions",
            Self::SecondOpinion => "second-opinion",
            Self::CalibratedScores => "calibrated-scores",
        }
    }

    /// Whether it reweights the test set to the field, under an assumption that the user can state.
    /// The others are heuristics, whose range is no confidence interval.
    pub fn reweights(self) -> bool {
        !matches!(self, Self::Opinions | Self::SecondOpinion | Self::CalibratedScores)
    }

    pub fn needs(self) -> &'static str {
        match self {
            Self::Margins => "--margins TABLE",
            Self::PredictionPowered => {
                "--random-sample, --field TABLE and --adjust with one column of numbers"
            }
            Self::LabelShift => "--field TABLE with predictions",
            Self::LabelShiftEm => "--field TABLE with class probabilities",
            Self::Opinions => "--field TABLE and --opinions COLUMN,...",
            Self::SecondOpinion => "--field TABLE with predictions, and the images of both tables",
            Self::CalibratedScores => "--field with the detector's results on the field",
            _ => "--field TABLE and --adjust COLUMN,...",
        }
    }
}
