//! Does the model go by the object or by what lies behind it? After Xiao and others, 2020.

mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::{AlphaBudget, Decision, EffectThresholds, ImageId, Mode, Result, SkipReason};
use evaluation::ModelUnderTest;
use evaluation::inference::{Case, Located, Objects};
use learn::argmax;
use rand::seq::IndexedRandom;
use report::Severity;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use vision::Canvas;

use super::{affordable_images, classifier_only, ensure_enough};
use crate::engine::{Check, CheckInfo};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "background",
        question: "Does the model see the object, or its background?",
        manual: include_str!("../../../../../docs/checks/background.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.05, largest_missed: 0.15 }),
    inputs: &[Input::Labels, Input::Splits, Input::ObjectRegions],
    needs: |under_test| classifier_only(under_test).or(Err(SkipReason::Replaced)),
    measure,
    present: present::present,
};

/// A gap that is surely above this is a failure, and a smaller one a warning.
const FAILING_GAP: f64 = 0.2;
/// The overall gap has one half of the false-alarm budget, and the classes share the other.
const TEST_FAMILIES: usize = 2;
const EXAMPLES: usize = 5;

pub(crate) struct Measurement {
    values: Values,
    conclusion: Conclusion,
    /// These images are right on a background of their own class, and wrong on another's.
    fooled: Vec<ImageId>,
    /// Those that were fooled come first.
    examples: Vec<Example>,
}

#[derive(Debug, PartialEq)]
enum Conclusion {
    /// It lists the classes whose own gap is significant.
    Reliant {
        classes: Vec<String>,
        severity: Severity,
    },
    NotReliant,
    Unclear,
}

struct Example {
    case: Case,
    canvases: Variants<Canvas>,
    predictions: Variants<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Background")]
struct Values {
    /// `same_background` less `other_background`.
    gap: Estimate,
    #[serde(flatten)]
    accuracies: Variants<Estimate>,
    chance: f64,
    n: usize,
    /// Images without an object, without room beside it, or alone in their class.
    left_out: usize,
    /// `masks`, `boxes` or `estimate`.
    regions: &'static str,
    /// The surest gap first.
    classes: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "BackgroundRow")]
struct Row {
    class: String,
    gap: Estimate,
    n: usize,
}

// It holds a value for each version of an image.
#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Variants<T> {
    original: T,
    object_only: T,
    background_only: T,
    same_background: T,
    other_background: T,
}

/// An object, and the images that lend it a background of its own class and of another.
struct Composite<'a> {
    object: &'a Located,
    same_class: &'a Located,
    other_class: &'a Located,
}

/// What the model made of a composite.
struct Scored<'a> {
    composite: &'a Composite<'a>,
    predictions: Variants<usize>,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let objects = under_test.objects()?;
    affordable_images(CHECK.info.name, under_test.budget, Objects::PASSES_AN_IMAGE)?;
    let composites = draw_backgrounds(under_test, objects);
    let n = composites.len();
    ensure_enough(CHECK.info.name, n, "with room beside the object, in two classes")?;
    let predictions =
        under_test.each("Changing backgrounds", &composites, |composite, canvas| {
            composite.predictions(under_test, canvas)
        })?;
    let scored = |(composite, predictions)| Scored { composite, predictions };
    let scored: Vec<Scored> = composites.iter().zip(predictions).map(scored).collect();
    let accuracy = |variant: fn(&Variants<usize>) -> usize| {
        let is_correct = |image: &Scored| image.is_correct(under_test, variant(&image.predictions));
        under_test.rate(scored.iter().map(is_correct))
    };
    let accuracies = Variants {
        original: accuracy(|variants| variants.original),
        object_only: accuracy(|variants| variants.object_only),
        background_only: accuracy(|variants| variants.background_only),
        same_background: accuracy(|variants| variants.same_background),
        other_background: accuracy(|variants| variants.other_background),
    };
    let classes = by_class(under_test, &scored);
    let values = Values {
        gap: background_gap(under_test, &scored),
        accuracies,
        chance: classes.iter().map(|row| row.n).max().unwrap_or(0) as f64 / n as f64,
        n,
        left_out: objects.sought - n,
        regions: objects.source,
        classes,
    };
    let (fooled, others): (Vec<&Scored>, Vec<&Scored>) =
        scored.iter().partition(|image| image.on_same_and_other(under_test) == [true, false]);
    let examples = fooled.iter().chain(&others).take(EXAMPLES);
    Ok(Measurement {
        conclusion: conclude(&values, objects, alpha),
        values,
        fooled: fooled.iter().map(|image| image.case().image).collect(),
        examples: examples.map(|image| image.example(under_test)).collect::<Result<_>>()?,
    })
}

/// Leaves out the objects that have no background to lend, or none to borrow.
fn draw_backgrounds<'a>(under_test: &ModelUnderTest, objects: &'a Objects) -> Vec<Composite<'a>> {
    let usable: Vec<&Located> =
        objects.found.iter().filter(|located| located.region.leaves_background()).collect();
    let composite = |object: &'a Located| {
        let donor = |is_same: bool| {
            let others =
                usable.iter().copied().filter(|other| other.case.image != object.case.image);
            let candidates: Vec<&Located> =
                others.filter(|other| (other.case.label == object.case.label) == is_same).collect();
            candidates.choose(&mut under_test.random(&object.case, "donor")).copied()
        };
        Some(Composite { object, same_class: donor(true)?, other_class: donor(false)? })
    };
    usable.iter().copied().filter_map(composite).collect()
}

/// Returns the accuracy on backgrounds of the same class, less that on another's.
fn background_gap<'a>(
    under_test: &ModelUnderTest,
    scored: impl IntoIterator<Item = &'a Scored<'a>>,
) -> Estimate {
    let pairs = scored.into_iter().map(|image| image.on_same_and_other(under_test));
    under_test.paired_gap(&pairs.collect::<Vec<_>>())
}

/// The gap with the highest lower bound comes first.
fn by_class(under_test: &ModelUnderTest, scored: &[Scored]) -> Vec<Row> {
    let mut classes: BTreeMap<&str, Vec<&Scored>> = BTreeMap::new();
    for image in scored {
        classes.entry(under_test.label_of(image.case())).or_default().push(image);
    }
    let row = |(class, images): (&str, Vec<&Scored>)| Row {
        class: class.into(),
        n: images.len(),
        gap: background_gap(under_test, images),
    };
    let mut rows: Vec<Row> = classes.into_iter().map(row).collect();
    rows.sort_by(|a, b| b.gap.low.total_cmp(&a.gap.low));
    rows
}

fn conclude(values: &Values, objects: &Objects, alpha: AlphaBudget) -> Conclusion {
    let of_class = alpha.among(TEST_FAMILIES * values.classes.len());
    let reliant = values.classes.iter().filter(|row| of_class.finds(row.gap));
    let classes: Vec<String> = reliant.map(|row| row.class.clone()).collect();
    let overall = alpha.among(TEST_FAMILIES).decide(values.gap);
    // No gap can show if pasting alone takes the accuracy halfway to chance.
    let Variants { original, same_background, .. } = values.accuracies;
    let is_ruined = same_background.value < (original.value + values.chance) / 2.0;
    if overall == Decision::Found || !classes.is_empty() {
        let fails = values.gap.low > FAILING_GAP && !objects.is_estimate();
        Conclusion::Reliant {
            classes,
            severity: if fails { Severity::Fail } else { Severity::Warn },
        }
    } else if overall == Decision::Absent && !is_ruined {
        Conclusion::NotReliant
    } else {
        Conclusion::Unclear
    }
}

impl AsRef<Case> for Composite<'_> {
    fn as_ref(&self) -> &Case {
        &self.object.case
    }
}

impl Composite<'_> {
    fn canvases(&self, under_test: &ModelUnderTest, original: Canvas) -> Result<Variants<Canvas>> {
        let region = &self.object.region;
        let on_background_of = |donor: &Located| {
            let canvas = under_test.canvas(donor.case.image);
            canvas.map(|canvas| region.paste(&original, &donor.region.removed_from(&canvas)))
        };
        Ok(Variants {
            object_only: region.paste(&original, &original.map(|_, _, _| 0.0)),
            background_only: region.removed_from(&original),
            same_background: on_background_of(self.same_class)?,
            other_background: on_background_of(self.other_class)?,
            original,
        })
    }

    /// Returns the output with the highest score, for each variant.
    fn predictions(&self, under_test: &ModelUnderTest, canvas: Canvas) -> Result<Variants<usize>> {
        let canvases = self.canvases(under_test, canvas)?;
        let predict =
            |canvas| under_test.logits_of(&self.object.case, canvas).map(|logits| argmax(&logits));
        Ok(Variants {
            original: argmax(&self.object.case.logits),
            object_only: predict(&canvases.object_only)?,
            background_only: predict(&canvases.background_only)?,
            same_background: predict(&canvases.same_background)?,
            other_background: predict(&canvases.other_background)?,
        })
    }
}

impl Scored<'_> {
    fn case(&self) -> &Case {
        self.composite.as_ref()
    }

    fn is_correct(&self, under_test: &ModelUnderTest, output: usize) -> bool {
        under_test.classes[output] == self.case().label
    }

    /// Whether it is classified correctly on a background of its own class, and on another's.
    fn on_same_and_other(&self, under_test: &ModelUnderTest) -> [bool; 2] {
        [self.predictions.same_background, self.predictions.other_background]
            .map(|output| self.is_correct(under_test, output))
    }

    fn example(&self, under_test: &ModelUnderTest) -> Result<Example> {
        let case = self.case().clone();
        let canvases = self.composite.canvases(under_test, under_test.canvas(case.image)?)?;
        Ok(Example { case, canvases, predictions: self.predictions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_BACKGROUND, COLOURED_OBJECT, IMAGES, examined};
    use crate::testing::measured;

    #[test]
    fn a_cue_in_the_background_opens_the_whole_gap() {
        let found = measured(&CHECK, &examined(COLOURED_BACKGROUND, None));
        assert_eq!(
            (found.values.gap.value, found.values.accuracies.background_only.value),
            (1.0, 1.0)
        );
        assert_eq!(found.fooled.len(), IMAGES);
        let classes = vec!["blue".into(), "red".into()];
        assert_eq!(found.conclusion, Conclusion::Reliant { classes, severity: Severity::Fail });
    }

    #[test]
    fn a_cue_on_the_object_opens_none() {
        let Measurement { values, conclusion, .. } =
            measured(&CHECK, &examined(COLOURED_OBJECT, None));
        assert_eq!((values.gap.value, values.accuracies.object_only.value), (0.0, 1.0));
        assert_eq!(values.accuracies.background_only.value, 0.5);
        assert_eq!(conclusion, Conclusion::NotReliant);
    }
}
