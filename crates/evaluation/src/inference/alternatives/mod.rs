//! Would the model score better if what was assumed about it were otherwise?

mod class_order;
mod preprocessing;

use corpus::Result;
use corpus::preprocessing::Settable;
use readings::{Ambiguous, Candidate, Evidence, Guess, Topic};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use super::{Case, ModelUnderTest};

/// With fewer errors, nothing can do clearly better.
const FEWEST_ERRORS: usize = 4;
/// An alternative that gains at least this much, by its whole interval, leaves the results worthless.
const MATERIAL_GAIN: f64 = 0.1;

#[derive(Default)]
pub struct Alternatives {
    /// So many alternatives were compared with what was assumed.
    pub tried: usize,
    /// The best of each kind, if it gets more images right at all.
    pub preprocessing: Option<Alternative>,
    pub class_order: Option<Alternative>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "AccuracyAlternative")]
pub struct Alternative {
    /// `preprocessing` or `class order`.
    pub kind: &'static str,
    /// How to choose it.
    pub change: String,
    /// How to state what was assumed, such as "with --rgb".
    #[serde(skip)]
    assumed: String,
    /// The outputs' names, for another class order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    pub accuracy: Estimate,
    pub gain: Estimate,
    pub n: usize,
}

impl Alternative {
    /// `hits` says which images the alternative gets right. Returns `None` unless that is a gain.
    fn new(
        under_test: &ModelUnderTest,
        kind: &'static str,
        [assumed, change]: [String; 2],
        hits: &[(&Case, bool)],
    ) -> Option<Self> {
        let pairs: Vec<[bool; 2]> =
            hits.iter().map(|&(case, hit)| [hit, under_test.gets_right(case)]).collect();
        let (accuracy, gain) =
            (under_test.rate(pairs.iter().map(|pair| pair[0])), under_test.paired_gap(&pairs));
        let n = hits.len();
        (gain.value > 0.0).then_some(Self {
            kind,
            change,
            assumed,
            classes: None,
            accuracy,
            gain,
            n,
        })
    }
}

impl Alternatives {
    pub fn seek(under_test: &ModelUnderTest, varied: Settable, varies_order: bool) -> Result<Self> {
        if under_test.test.len() - under_test.hits().count() < FEWEST_ERRORS {
            return Ok(Self::default());
        }
        let (inputs, preprocessing) = preprocessing::best(under_test, varied)?;
        let (orders, class_order) =
            if varies_order { class_order::best(under_test) } else { (0, None) };
        Ok(Self { tried: inputs + orders, preprocessing, class_order })
    }

    /// Fails, and names the flags, where what was assumed decides the results.
    pub(super) fn ensure_immaterial(&self) -> Result<(), Ambiguous> {
        for best in self.promising() {
            let candidate = |answer: &str, change: &str, evidence| {
                let flag = change.trim_start_matches("with ").into();
                Candidate { value: (), answer: answer.into(), flag, evidence }
            };
            let usual = candidate("it is as assumed", &best.assumed, Evidence::Usual);
            let rival = candidate("it is the other", &best.change, Evidence::Possible);
            let question = format!("Which {} was the model trained with?", best.kind);
            Guess::new(Topic::Values, question, usual, [rival]).resolve_unless(|_, _| {
                let accuracies = [best.accuracy.value - best.gain.value, best.accuracy.value];
                let [assumed, other] = accuracies.map(words::percent);
                (best.gain.low >= MATERIAL_GAIN).then(|| {
                    format!("it gets {assumed} right as assumed and {other} {}", best.change)
                })
            })?;
        }
        Ok(())
    }

    /// Returns those whose gain's interval excludes zero.
    pub fn promising(&self) -> impl Iterator<Item = &Alternative> {
        self.preprocessing.iter().chain(&self.class_order).filter(|best| best.gain.low > 0.0)
    }
}
