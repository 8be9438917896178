//! How often the model is right on the images as they are.

use corpus::images::{Input, tally};
use corpus::{AlphaBudget, EffectThresholds, Mode, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::Alternative;
use report::Finding;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use words::{count, gap, percent_with_interval};

use crate::engine::{Check, CheckInfo, Outcome, no_needs};
use crate::weak_classes::{self, ClassErrors};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "accuracy",
        question: "How often is the model right?",
        manual: include_str!("../../../../docs/checks/accuracy.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: SMALLEST_GAIN, ..EffectThresholds::NONE }),
    inputs: &[Input::Labels, Input::Splits],
    needs: no_needs,
    measure,
    present,
};

/// Two right ways to resize an image can differ by less.
const SMALLEST_GAIN: f64 = 0.03;

pub(crate) struct Measurement {
    values: Values,
    is_inconclusive: bool,
    weak_classes: Vec<ClassErrors>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Accuracy")]
struct Values {
    /// For a detector or a segmenter, the share of the images' main objects that it finds.
    accuracy: Estimate,
    #[serde(skip_serializing_if = "Option::is_none")]
    map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    map50: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mask_map: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    miou: Option<Estimate>,
    /// That of its answers, dealt to the images at random.
    chance: f64,
    n: usize,
    /// Test images that have no class of the model.
    left_out: usize,
    /// How many other preprocessings and class orders were tried.
    alternatives_tried: usize,
    /// The best of each kind, where the interval of its gain excludes zero.
    alternatives: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AccuracyAlternative")]
struct Row {
    /// `preprocessing` or `class order`.
    #[schemars(with = "String")]
    kind: Assumption,
    /// How to choose it.
    change: String,
    /// The outputs' names, for another class order.
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<Vec<String>>,
    accuracy: Estimate,
    gain: Estimate,
    n: usize,
    /// After correction for all the alternatives.
    #[serde(skip)]
    is_significant: bool,
}

#[derive(Serialize)]
enum Assumption {
    #[serde(rename = "preprocessing")]
    Preprocessing,
    #[serde(rename = "class order")]
    ClassOrder,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (accuracy, chance) = (under_test.accuracy(), under_test.chance());
    let alternatives_tried = under_test.alternatives.tried;
    let (for_classes, alpha) = (alpha.among(2), alpha.among(2 * alternatives_tried));
    let row = |(_, other): (_, &Alternative)| Row {
        kind: match other.classes {
            Some(_) => Assumption::ClassOrder,
            None => Assumption::Preprocessing,
        },
        change: other.change.clone(),
        classes: other.classes.clone(),
        accuracy: other.accuracy,
        gain: other.gain,
        n: other.images,
        is_significant: alpha.finds(other.gain),
    };
    let promising = under_test.alternatives.promising().map(row);
    let alternatives: Vec<Row> = promising.filter(|row| row.gain.value >= SMALLEST_GAIN).collect();
    let scores = under_test.scores.as_ref().ok_or_else(|| {
        SkipReason::TooLittleEvidence("The test images have no object to score.".into())
    })?;
    // A model that is fed wrongly may fail on any class.
    let is_fed_wrongly = alternatives.iter().any(|row| row.is_significant);
    Ok(Measurement {
        weak_classes: if is_fed_wrongly { Vec::new() } else { weak(under_test, for_classes) },
        is_inconclusive: accuracy.low <= chance || !alternatives.is_empty(),
        values: Values {
            accuracy,
            map: scores.metric("map"),
            map50: scores.metric("map50"),
            mask_map: scores.metric("mask_map"),
            miou: scores.metric("miou"),
            chance,
            n: under_test.scored.len(),
            left_out: under_test.left_out,
            alternatives_tried,
            alternatives,
        },
    })
}

fn weak(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Vec<ClassErrors> {
    let classified = under_test.test.iter().filter(|case| under_test.answer(case).is_some());
    let sizes = tally(classified.filter_map(|case| case.label));
    let errors = |class: usize, is_own: bool| {
        let cases = under_test.test.iter().filter(|case| (case.label == Some(class)) == is_own);
        under_test.rate(cases.map(|case| !under_test.is_hit(case, &case.logits)))
    };
    let candidates =
        sizes.iter().filter(|_| sizes.len() > 1).map(|(&class, &images)| ClassErrors {
            name: under_test.corpus.classes()[class].clone(),
            images,
            own: errors(class, true),
            others: errors(class, false),
        });
    weak_classes::weak(candidates, sizes.len(), alpha)
}

fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, is_inconclusive, weak_classes } = measurement;
    let Values { n, left_out, ref alternatives, .. } = values;
    let mut sentences =
        Vec::from_iter(under_test.scores.iter().map(|scores| scores.summary.clone()));
    sentences.extend((left_out > 0).then(|| {
        format!("That leaves out {} without a class of the model.", count(left_out, "image"))
    }));
    sentences.extend(alternatives.iter().map(alternative_in_words));
    let findings: Vec<Finding> = alternatives
        .iter()
        .filter(|row| row.is_significant)
        .map(finding)
        .chain(weak_classes::finding(&weak_classes))
        .collect();
    Outcome::new(sentences.join(" "), values, Vec::new())
        .covering(under_test.coverage_of(n, 0))
        .inconclusive_if(is_inconclusive)
        .with(findings)
}

fn alternative_in_words(row: &Row) -> String {
    let assumption = match row.kind {
        Assumption::Preprocessing => "preprocessing",
        Assumption::ClassOrder => "class order",
    };
    format!(
        "The assumed {assumption} {} wrong: {} the model gets {} of {} right, a gain of {}.",
        if row.is_significant { "is probably" } else { "may be" },
        row.change,
        percent_with_interval(row.accuracy),
        count(row.n, "test image"),
        gap(row.gain)
    )
}

fn finding(row: &Row) -> Finding {
    let id = match row.kind {
        Assumption::Preprocessing => "preprocessing",
        Assumption::ClassOrder => "class-order",
    };
    let action = format!(
        "Check how the model was trained, and run again {}. Until then, every result here may \
         understate it.",
        row.change
    );
    Finding::warning(id, alternative_in_words(row), action)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_OBJECT, IMAGES, Scenes, examined};
    use crate::testing::measured;

    #[test]
    fn planted_errors_are_counted_and_no_assumption_is_blamed() {
        let scenes = Scenes { errors: IMAGES / 4, ..COLOURED_OBJECT };
        let Measurement { values, is_inconclusive, .. } = measured(&CHECK, &examined(scenes, None));
        assert_eq!((values.n, values.accuracy.value, values.chance), (IMAGES, 0.75, 0.5));
        assert!(values.alternatives_tried > 0 && values.alternatives.is_empty());
        assert!(!is_inconclusive);
    }
}
