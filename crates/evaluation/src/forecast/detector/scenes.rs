//! Compares the field's scenes with the test set's, as far as a detector's results show them.
//!
//! A detection counts as an object by the chance that it is right, and for the rest as doubtful.

use stats::survey::Design;

use super::bins::{Binned, Found, hit_rates};
use crate::forecast::difference::{Difference, Gap, Values};
use crate::forecast::parts;
use crate::input::{Evaluation, Field};

/// Each of the five comparisons' chance of a false difference. It is higher than for a classifier,
/// since these are all that a detector's results allow.
const CHANCE: f64 = 0.01;
/// Where fewer objects are clearly found, weaker evidence shows that the detector is less sure too.
const CHANCE_OF_HARDER: f64 = 0.1;
/// Boxes of a smaller area are in shares of their image, and not in pixels.
const LARGEST_RELATIVE_AREA: f64 = 1.5;

pub(in crate::forecast) struct Scenes {
    pub(super) binned: Binned,
    /// For each bin, the chance that a detection is right.
    chances: Vec<f64>,
}

struct SceneGaps {
    objects: Option<Gap>,
    sizes: Option<Gap>,
    scores: Option<Gap>,
    doubtful: Option<Gap>,
    classes: Option<Gap>,
}

impl Scenes {
    pub(in crate::forecast) fn new(evaluation: &Evaluation, field: &Field) -> Option<Self> {
        let binned = Binned::new(evaluation, field)?;
        let [test, _] = binned.weighted([&evaluation.weights, field.sample.design.weights()]);
        Some(Self { chances: hit_rates(&test).iter().map(|rates| rates[0]).collect(), binned })
    }

    /// For each image of the test set and then of the field, the sum of a function of the chances
    /// of its detections.
    pub(super) fn totals(&self, term: impl Fn(f64) -> f64) -> [Vec<f64>; 2] {
        [0, 1].map(|side| {
            let mut totals = vec![0.0; self.binned.is_listed[side].len()];
            for found in &self.binned.found[side] {
                totals[found.image] += term(self.chances[found.bin]);
            }
            totals
        })
    }

    /// The `designs` weigh whole images.
    pub(in crate::forecast) fn difference(&self, designs: [&Design; 2]) -> Option<Difference> {
        let SceneGaps { objects, sizes, scores, doubtful, classes } = self.gaps(designs, CHANCE);
        let gaps = [
            ("the number of objects found in an image", objects),
            ("the sizes of the objects found", sizes),
            ("the scores of the objects found", scores),
            ("the number of doubtful detections in an image", doubtful),
            ("the classes of the objects found", classes),
        ];
        gaps.into_iter().find_map(|(subject, gap)| Some(Difference::new(subject, gap?)))
    }

    /// Whether the field has more or fewer objects, or objects of other sizes. Fewer are also found
    /// where the field is only harder, but the detector is then less sure too.
    pub(super) fn differ_in_objects(&self, designs: [&Design; 2]) -> bool {
        let is_harder = || {
            let SceneGaps { scores, doubtful, .. } = self.gaps(designs, CHANCE_OF_HARDER);
            scores.is_some_and(|gap| !gap.is_higher()) || doubtful.is_some_and(Gap::is_higher)
        };
        let SceneGaps { objects, sizes, .. } = self.gaps(designs, CHANCE);
        sizes.is_some() || objects.is_some_and(|gap| gap.is_higher() || !is_harder())
    }

    fn gaps(&self, designs: [&Design; 2], false_alarms: f64) -> SceneGaps {
        let Binned { found, is_listed, .. } = &self.binned;
        let images = [0, 1].map(|side| {
            let weights = designs[side].weights().iter().zip(&is_listed[side]);
            designs[side].reweighted(
                weights.map(|(weight, &is_listed)| weight * f64::from(is_listed)).collect(),
            )
        });
        let of_images = |term: fn(f64) -> f64| {
            Gap::find(Values::Numbers(&self.totals(term).concat()), images.each_ref(), false_alarms)
        };
        let objects = [0, 1].map(|side| {
            let rows = Vec::from_iter(found[side].iter().map(|found| found.image));
            let design = parts::of_rows(designs[side], &rows);
            let weights = design.weights().iter().zip(&found[side]);
            design.reweighted(
                weights.map(|(weight, found)| weight * self.chances[found.bin]).collect(),
            )
        });
        let of_objects = |number: fn(&Found) -> f64| {
            let numbers = Vec::from_iter(found.iter().flatten().map(number));
            Gap::find(Values::Numbers(&numbers), objects.each_ref(), false_alarms)
        };
        let classes = Vec::from_iter(found.iter().flatten().map(|found| found.class as u32));
        let is_relative =
            |side: usize| found[side].iter().all(|found| found.area < LARGEST_RELATIVE_AREA);
        SceneGaps {
            objects: of_images(|chance| chance),
            sizes: of_objects(|found| found.area).filter(|_| is_relative(0) == is_relative(1)),
            scores: of_objects(|found| found.score),
            doubtful: of_images(|chance| 1.0 - chance),
            classes: Gap::find(Values::Levels(&classes), objects.each_ref(), false_alarms),
        }
    }
}
