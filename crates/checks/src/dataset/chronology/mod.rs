//! When the images were taken, and what changes with that.

mod measure;
mod period;
mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::{Corpus, EffectThresholds, Mode, Need, Pool, SkipReason};
use data::Moment;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use measure::measure;
use period::Period;
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "chronology",
        question: "When was it taken, and what changed over time?",
        manual: include_str!("../../../../../docs/checks/chronology.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(DRIFT),
    inputs: &[Input::Labels, Input::Dates],
    needs,
    measure,
    present,
};

/// Drift is measured in accuracy above chance. Any two periods differ a little, which is no finding.
const DRIFT: EffectThresholds = EffectThresholds { smallest: 0.15, largest_missed: 0.25 };

pub(crate) struct Measurement {
    values: Values,
    dated: usize,
    first: Moment,
    last: Moment,
    by_year: Vec<Row>,
    /// Empty where no date has a month.
    by_season: Vec<Row>,
    /// Empty where no date has a time.
    by_day_part: Vec<Row>,
    has_drift: bool,
    /// Each of these makes the result inconclusive.
    is_thin: bool,
    is_drift_untested: bool,
    is_mostly_undated: bool,
}

struct Row {
    period: Period,
    images: usize,
    share: Estimate,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Chronology")]
struct Values {
    /// The share of the images with a date.
    dated: Estimate,
    years: BTreeMap<u16, usize>,
    seasons: BTreeMap<&'static str, usize>,
    hours: BTreeMap<u16, usize>,
    tied: Vec<Tie>,
    /// How well the earlier half is told from the later at an equal mix of classes. Chance is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    drift: Option<Estimate>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ChronologyTie")]
struct Tie {
    class: String,
    #[schemars(with = "String")]
    period: Period,
    share: Estimate,
    /// The period's share among the other classes.
    elsewhere: f64,
    /// The class's independent images, which the share is of.
    n: usize,
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    let features = if corpus.require_features().is_ok() {
        corpus.settings.features.parts.clone()
    } else {
        Vec::new()
    };
    Ok(vec![Need { pool: Pool::Sample, features }])
}

#[cfg(test)]
mod tests {
    use super::period::Season;
    use super::*;
    use crate::testing::{corpus, embed, measured, table};

    /// Measures 40 cats and then 40 dogs, taken on the first of some month of 2020.
    fn measurement(month: fn(usize) -> u16, embedding_shift: f32) -> Measurement {
        let mut corpus = corpus(Mode::Audit, &[table("label", &[("cat", 40), ("dog", 40)])]);
        corpus.metadata.moments =
            (0..80).map(|image| Some(Moment(vec![2020, month(image), 1]))).collect();
        embed(&mut corpus, |_, image| vec![embedding_shift * f32::from(month(image))]);
        measured(&CHECK, &corpus)
    }

    #[test]
    fn a_class_of_one_season_is_tied_to_it() {
        let found = measurement(|image| if image < 40 || image % 4 == 0 { 7 } else { 1 }, 0.0);
        let tie = &found.values.tied[0];
        assert_eq!((&*tie.class, tie.n, tie.share.value, tie.elsewhere), ("cat", 40, 1.0, 0.25));
        assert_eq!(tie.period, Period::Season(Season::JuneToAugust));
    }

    #[test]
    fn drift_is_found_only_where_the_features_change() {
        let [steady, drifting] =
            [0.0, 1.0].map(|shift| measurement(|image| [1, 7][image % 2], shift));
        assert!(steady.values.tied.is_empty() && !steady.is_drift_untested);
        assert!(drifting.has_drift && !steady.has_drift);
    }
}
