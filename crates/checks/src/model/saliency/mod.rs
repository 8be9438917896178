//! Does the saliency of a correct prediction lie on the object?

mod maps;
mod present;

use corpus::images::Input;
use corpus::{
    AlphaBudget, Decision, EffectThresholds, FEWEST_CLUSTERS, ImageId, Mode, Result, SkipReason,
};
use evaluation::ModelUnderTest;
use evaluation::inference::{Case, Located};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;
use stats::survey::Design;
use vision::{Canvas, Plane};

use super::{MAJORITY, affordable_images, ensure_enough};
use crate::engine::outcome::ROW_LENGTH;
use crate::engine::{Check, CheckInfo, no_needs};
use maps::{DELETED, DeletionCurves};

pub(crate) const CHECK: Check<ModelUnderTest, Measurement> = Check {
    info: CheckInfo {
        name: "saliency",
        question: "Is the model right for the right reason?",
        manual: include_str!("../../../../../docs/checks/saliency.md"),
        modes: &[Mode::Examine],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: 0.1, largest_missed: 0.25 }),
    inputs: &[Input::Labels, Input::Splits, Input::ObjectRegions],
    needs: no_needs,
    measure,
    present: present::present,
};

/// Where the object fills more, most saliency lies on it anyway.
const LARGEST_AREA: f64 = 0.6;
/// A map favours the object when the odds of its saliency are this many times those of its area.
const LEAST_ODDS_RATIO: f64 = 1.5;
/// This bounds the time under a large budget.
const MOST_IMAGES: usize = 150;

pub(crate) struct Measurement {
    values: Values,
    /// It decides whether most maps fail to favour the object.
    decision: Decision,
    are_objects_estimated: bool,
    /// The images whose map does not favour the object, the lowest odds ratio first.
    off_object: Vec<ImageId>,
    mean_curves: DeletionCurves,
    worst_examples: Vec<Example>,
    best_examples: Vec<Example>,
}

struct Example {
    case: Case,
    canvas: Canvas,
    map: Plane,
    shares: Shares,
    outline: [f32; 4],
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Saliency")]
struct Values {
    /// `occlusion` or `rise`.
    method: &'static str,
    /// The mean share of the evidence that lies on the object.
    on_object: Estimate,
    /// The same for evidence that is spread evenly, and for evidence that is always at the centre.
    area: Estimate,
    centre: Estimate,
    /// The share of right answers whose evidence does not favour the object.
    wrong_reason: Estimate,
    /// The area under the deletion curve, and under that of a random order. Lower is more faithful.
    deletion: Estimate,
    random_deletion: Estimate,
    n: usize,
    /// `masks`, `boxes` or `estimate`.
    regions: &'static str,
}

/// The object's share of one image's saliency, of its area, and of the centre baseline.
#[derive(Clone, Copy)]
struct Shares {
    saliency: f64,
    area: f64,
    centre: f64,
}

/// One image's saliency map, and what follows from it.
struct Explanation {
    map: Plane,
    shares: Shares,
    curves: DeletionCurves,
}

fn measure(under_test: &ModelUnderTest, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let objects = under_test.objects()?;
    let is_informative = |Located { case, region }: &&Located| {
        under_test.gets_right(case) && region.area() <= LARGEST_AREA
    };
    let sample: Vec<&Located> =
        objects.found.iter().filter(is_informative).take(sample_size(under_test)?).collect();
    let n = sample.len();
    ensure_enough(CHECK.info.name, n, "answered rightly whose object leaves room")?;
    let explanations = under_test.each("Mapping evidence", &sample, |located, canvas| {
        explain(under_test, located, &canvas)
    })?;
    let mut ranked: Vec<(&Located, Explanation)> = sample.into_iter().zip(explanations).collect();
    ranked.sort_by(|(_, a), (_, b)| a.shares.odds_ratio().total_cmp(&b.shares.odds_ratio()));
    let is_off_object =
        |(_, image): &(_, Explanation)| image.shares.odds_ratio() < LEAST_ODDS_RATIO;
    let (off_object, on_object) = ranked.split_at(ranked.partition_point(is_off_object));

    let mean_of = |share: &dyn Fn(&Explanation) -> f64| {
        mean(under_test, &ranked.iter().map(|(_, image)| share(image)).collect::<Vec<_>>())
    };
    let mean_curve = |curve: fn(&DeletionCurves) -> &[f64]| {
        (0..DELETED.len()).map(|step| mean_of(&|image| curve(&image.curves)[step]).value).collect()
    };
    let values = Values {
        method: under_test.rise.map_or("occlusion", |_| "rise"),
        on_object: mean_of(&|image| image.shares.saliency),
        area: mean_of(&|image| image.shares.area),
        centre: mean_of(&|image| image.shares.centre),
        wrong_reason: under_test.rate((0..n).map(|rank| rank < off_object.len())),
        deletion: mean_of(&|image| area_under(&image.curves.by_saliency)),
        random_deletion: mean_of(&|image| area_under(&image.curves.at_random)),
        n,
        regions: objects.source,
    };
    Ok(Measurement {
        decision: decide(values.wrong_reason, alpha),
        values,
        are_objects_estimated: objects.is_estimate(),
        off_object: off_object.iter().map(|(located, _)| located.case.image).collect(),
        mean_curves: DeletionCurves {
            by_saliency: mean_curve(|curves| &curves.by_saliency),
            at_random: mean_curve(|curves| &curves.at_random),
        },
        worst_examples: examples(under_test, off_object.iter().take(2 * ROW_LENGTH))?,
        best_examples: examples(under_test, on_object.iter().rev().take(ROW_LENGTH))?,
    })
}

/// Returns the images that the budget allows. RISE is asked for by name, so it always gets enough.
fn sample_size(under_test: &ModelUnderTest) -> Result<usize, SkipReason> {
    let deletion_passes = 2 * (DELETED.len() - 1);
    let passes = under_test.rise.unwrap_or(maps::OCCLUSIONS) + deletion_passes;
    let budget = under_test.budget.max(under_test.rise.map_or(0, |_| FEWEST_CLUSTERS * passes));
    Ok(affordable_images(CHECK.info.name, budget, passes)?.min(MOST_IMAGES))
}

fn explain(
    under_test: &ModelUnderTest,
    Located { case, region }: &Located,
    canvas: &Canvas,
) -> Result<Explanation> {
    let map = match under_test.rise {
        Some(masks) => maps::rise(under_test, case, canvas, masks)?,
        None => maps::occlusion(under_test, case, canvas)?,
    };
    let area = region.area();
    let [saliency, centre] =
        [&map, &maps::centre()].map(|map| region.share_of(map).unwrap_or(area));
    let curves = maps::deletion(under_test, case, canvas, &map)?;
    Ok(Explanation { map, shares: Shares { saliency, area, centre }, curves })
}

impl Shares {
    fn odds_ratio(self) -> f64 {
        let odds = |share: f64| share / (1.0 - share);
        odds(self.saliency) / odds(self.area)
    }
}

/// Integrates a deletion curve by the trapezoid rule.
fn area_under(curve: &[f64]) -> f64 {
    DELETED.windows(2).zip(curve.windows(2)).map(|(x, y)| (x[1] - x[0]) * (y[0] + y[1]) / 2.0).sum()
}

fn mean(under_test: &ModelUnderTest, shares: &[f64]) -> Estimate {
    let value = shares.iter().sum::<f64>() / shares.len() as f64;
    Design::simple(shares.len())
        .linearised(value, |row| shares[row], under_test.corpus.settings.confidence)
        .map(|end| end.clamp(0.0, 1.0))
}

fn decide(wrong_reason: Estimate, alpha: AlphaBudget) -> Decision {
    if alpha.finds(wrong_reason.plus(-MAJORITY)) {
        Decision::Found
    } else if wrong_reason.high < MAJORITY {
        Decision::Absent
    } else {
        Decision::Unclear
    }
}

/// Reads the few images that are shown again, so that the others need not be kept.
fn examples<'a>(
    under_test: &ModelUnderTest,
    shown: impl Iterator<Item = &'a (&'a Located, Explanation)>,
) -> Result<Vec<Example>> {
    let example = |(Located { case, region }, explanation): &(&Located, Explanation)| {
        Ok(Example {
            case: case.clone(),
            canvas: under_test.canvas(case.image)?,
            map: explanation.map.clone(),
            shares: explanation.shares,
            outline: region.edges(),
        })
    };
    shown.map(example).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::testing::{COLOURED_BACKGROUND, COLOURED_OBJECT, OBJECT_AREA, examined};
    use crate::testing::measured;

    #[test]
    fn saliency_lies_where_the_cue_is() {
        let object = measured(&CHECK, &examined(COLOURED_OBJECT, None));
        assert_eq!((object.decision, object.values.area.value), (Decision::Absent, OBJECT_AREA));
        assert!(object.off_object.is_empty() && object.values.on_object.low > 3.0 * OBJECT_AREA);
        assert!(object.values.deletion.high < object.values.random_deletion.low);

        let background = measured(&CHECK, &examined(COLOURED_BACKGROUND, None));
        assert_eq!(background.decision, Decision::Found);
        assert!(background.values.on_object.high < OBJECT_AREA);
    }
}
