//! How often the model is right on the images as they are.

use corpus::images::{Input, tally};
use corpus::{AlphaBudget, EffectThresholds, Mode, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::Alternative;
use evaluation::listing::Estimates;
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
    /// Whether each alternative gains after correction for all that were tried.
    are_significant: Vec<bool>,
    weak_classes: Vec<ClassErrors>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Accuracy")]
struct Values {
    /// For a detector or a segmenter, the share of the images' main objects that it finds.
    accuracy: Estimate,
    /// The metrics that `trust` gives for these answers, by their names in `--require`.
    metrics: Estimates,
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
    alternatives: Vec<Alternative>,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let scores = under_test.scores.as_ref().ok_or_else(|| {
        SkipReason::TooLittleEvidence("The test images have no object to score.".into())
    })?;
    let (accuracy, chance) = (scores.hit_rate, under_test.chance());
    let alternatives_tried = under_test.alternatives.tried;
    let (for_classes, alpha) = (alpha.among(2), alpha.among(2 * alternatives_tried));
    let promising = under_test.alternatives.promising();
    let alternatives =
        Vec::from_iter(promising.filter(|other| other.gain.value >= SMALLEST_GAIN).cloned());
    let are_significant = Vec::from_iter(alternatives.iter().map(|other| alpha.finds(other.gain)));
    // A model that is fed wrongly may fail on any class.
    let is_fed_wrongly = are_significant.contains(&true);
    Ok(Measurement {
        weak_classes: if is_fed_wrongly { Vec::new() } else { weak(under_test, for_classes) },
        is_inconclusive: accuracy.low <= chance || !alternatives.is_empty(),
        are_significant,
        values: Values {
            accuracy,
            metrics: scores.metrics.clone(),
            map: scores.metrics.get("map").copied(),
            map50: scores.metrics.get("map50").copied(),
            mask_map: scores.metrics.get("mask_map").copied(),
            miou: scores.metrics.get("miou").copied(),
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
    let errors = |class: usize, is_of_class: bool| {
        let cases =
            under_test.test.iter().filter(|case| (case.label == Some(class)) == is_of_class);
        under_test.rate(cases.map(|case| !under_test.gets_right(case)))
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
    let Measurement { values, is_inconclusive, are_significant, weak_classes } = measurement;
    let Values { n, left_out, ref alternatives, .. } = values;
    let mut sentences =
        Vec::from_iter(under_test.scores.iter().map(|scores| scores.summary.clone()));
    sentences.extend((left_out > 0).then(|| {
        format!("That leaves out {} without a class of the model.", count(left_out, "image"))
    }));
    let mut findings = Vec::new();
    for (other, is_significant) in alternatives.iter().zip(are_significant) {
        sentences.push(in_words(other, is_significant));
        findings.extend(is_significant.then(|| finding(other)));
    }
    findings.extend(weak_classes::finding(&weak_classes));
    Outcome::new(sentences.join(" "), values, Vec::new())
        .covering(under_test.coverage_of(n, 0))
        .inconclusive_if(is_inconclusive)
        .with(findings)
}

fn in_words(other: &Alternative, is_significant: bool) -> String {
    format!(
        "The assumed {} {} wrong: {} the model gets {} of {} right, a gain of {}.",
        other.kind,
        if is_significant { "is probably" } else { "may be" },
        other.change,
        percent_with_interval(other.accuracy),
        count(other.n, "test image"),
        gap(other.gain)
    )
}

fn finding(other: &Alternative) -> Finding {
    let action = format!(
        "Check how the model was trained, and run again {}. Until then, every result here may \
         understate it.",
        other.change
    );
    Finding::warning(other.kind.replace(' ', "-"), in_words(other, true), action)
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
        // SciPy gives these for binomtest(48, 64).proportion_ci(method="exact").
        let Estimate { low, high, .. } = values.metrics["accuracy"];
        assert!((low - 0.6260).abs() < 1e-4 && (high - 0.8498).abs() < 1e-4);
        assert_eq!((values.accuracy.low, values.metrics["balanced_accuracy"].value), (low, 0.75));
    }
}
