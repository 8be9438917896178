//! How each class is photographed: where, how large, in what light, and which way it faces.

mod facing;
mod pictures;
mod placement;
mod present;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::probes::{APPEARANCE, Difference, Property, differences, properties};
use corpus::{
    AlphaBudget, Corpus, Decision, EffectThresholds, FEWEST_CLUSTERS, ImageId, Mode, Need, Pool,
    SkipReason,
};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use stats::Estimate;

use crate::engine::{Check, CheckInfo};
use crate::handover::{ClassCapture, Habit};
use placement::Placement;
use present::present;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "capture",
        question: "Is each class photographed in one way only?",
        manual: include_str!("../../../../../docs/checks/capture.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds { smallest: LEAST_EXCESS, largest_missed: 1.0 }),
    inputs: &[Input::Labels],
    needs,
    measure,
    present,
};

/// A share that is less far above its null value leaves a class variety enough.
const LEAST_EXCESS: f64 = 0.15;
/// Each further class costs time, and takes from every other's false-alarm budget.
const MOST_CLASSES: usize = 100;
/// Classes do look different, so only an AUC this high is put down to the photography.
const LEAST_AUC: f64 = 0.85;
const PIXEL_PROPERTIES: [&str; 5] =
    ["brightness", "contrast", "sharpness", "colourfulness", "warmth"];

pub(crate) struct Measurement {
    values: Values,
    /// Some class seems to keep to one place or size, on too few independent images to be sure.
    is_unclear: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Capture")]
struct Values {
    /// The largest classes first.
    classes: Vec<Class>,
    differences: Vec<Difference>,
}

#[derive(Serialize, JsonSchema)]
struct Class {
    class: String,
    /// The images, or crops of boxes, whose pixels were measured.
    examined: usize,
    medians: BTreeMap<&'static str, f64>,
    /// How often one of its images is told from its mirror image. Chance is 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    facing: Option<Estimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    placement: Option<Placement>,
    #[serde(skip)]
    images: Vec<ImageId>,
    /// Its images, those that face the usual way most clearly first.
    #[serde(skip)]
    typical: Vec<ImageId>,
    /// Each is a finding.
    #[serde(skip)]
    habits: Vec<Habit>,
}

impl Class {
    fn has(&self, habit: Habit) -> bool {
        self.habits.contains(&habit)
    }

    fn handover(&self) -> ClassCapture {
        let of_boxes = self.placement.iter().flat_map(|placement| {
            [(Habit::Position, placement.one_place), (Habit::Size, placement.one_size)]
        });
        let shares = of_boxes.chain(self.facing.map(|share| (Habit::Facing, share))).collect();
        ClassCapture { class: self.class.clone(), habits: self.habits.clone(), shares }
    }
}

/// What there is to measure of a class.
struct ClassSample {
    name: String,
    /// The sampled images, or crops.
    images: Vec<ImageId>,
    /// All of them, as they need no pixels.
    boxes: Vec<ImageId>,
}

fn pool(corpus: &Corpus) -> Pool {
    if corpus.datasets[0].has_boxes { Pool::Task } else { Pool::Sample }
}

fn needs(corpus: &Corpus) -> Result<Vec<Need>, SkipReason> {
    if !corpus.datasets[0].has_boxes {
        corpus.require_pixels()?;
    }
    Ok(vec![Need {
        pool: pool(corpus),
        features: [&[APPEARANCE, facing::FEATURE][..], pictures::features(corpus)].concat(),
    }])
}

/// A crop's own aspect is in its placement; its file's says nothing of it.
fn measured_properties(corpus: &Corpus) -> Vec<&'static Property> {
    let aspect: &[&str] = if corpus.datasets[0].has_boxes { &[] } else { &["aspect"] };
    properties(&[&PIXEL_PROPERTIES, aspect].concat())
}

fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let mut classes: Vec<Class> =
        samples(corpus).into_par_iter().map(|sample| describe(corpus, sample)).collect();
    if classes.is_empty() {
        return Err(SkipReason::TooLittleEvidence(format!(
            "Too few images to say how they were taken: no class has {FEWEST_CLUSTERS} independent \
             ones."
        )));
    }
    let alpha = alpha.among(Habit::ALL.len() * classes.len());
    // The differences of two classes mirror each other, so only the second's are tested.
    let untested = usize::from(classes.len() == 2);
    let differences = classes[untested..].par_iter_mut().flat_map_iter(|class| {
        let found = differences_from_rest(corpus, class, alpha);
        class.habits.extend((!found.is_empty()).then_some(Habit::Appearance));
        found
    });
    let (differences, mut is_unclear) = (differences.collect(), false);
    for Class { facing, placement, habits, .. } in &mut classes {
        if facing.is_some_and(|accuracy| alpha.finds(accuracy.plus(-facing::CHANCE))) {
            habits.push(Habit::Facing);
        }
        let Some(placement) = placement else { continue };
        for (habit, share) in
            [(Habit::Position, placement.one_place), (Habit::Size, placement.one_size)]
        {
            match alpha.decide(share.plus(-placement::USUAL_SHARE)) {
                Decision::Found => habits.push(habit),
                Decision::Unclear => is_unclear = true,
                Decision::Absent => {}
            }
        }
    }
    Ok(Measurement { values: Values { classes, differences }, is_unclear })
}

/// The classes with enough independent images, the largest first. Without labels, all are one.
fn samples(corpus: &Corpus) -> Vec<ClassSample> {
    let sample = corpus.pools.only(pool(corpus));
    let crops: Vec<ImageId> =
        corpus.members[0].iter().flat_map(|&image| corpus.crops(image)).collect();
    let (boxes, sampled) = (corpus.by_class(&crops), corpus.by_class(sample));
    let of_class = |class: &usize| ClassSample {
        name: corpus.classes()[*class].clone(),
        images: sampled.get(class).cloned().unwrap_or_default(),
        boxes: boxes.get(class).cloned().unwrap_or_default(),
    };
    let classes = if corpus.datasets[0].has_boxes { boxes.keys() } else { sampled.keys() };
    let mut samples: Vec<ClassSample> = classes.map(of_class).collect();
    if samples.is_empty() {
        samples.push(ClassSample {
            name: "all images".into(),
            images: sample.into(),
            boxes: Vec::new(),
        });
    }
    samples.retain(|class| {
        corpus.count_clusters(class.images.iter().chain(&class.boxes).copied()) >= FEWEST_CLUSTERS
    });
    samples.sort_by_key(|class| std::cmp::Reverse(class.images.len().max(class.boxes.len())));
    samples.truncate(MOST_CLASSES);
    samples
}

fn describe(corpus: &Corpus, ClassSample { name, images, boxes }: ClassSample) -> Class {
    let images = if corpus.has_pixels { images } else { Vec::new() };
    let facing = facing::measure(corpus, &images);
    let medians = measured_properties(corpus)
        .into_iter()
        .filter_map(|property| Some((property.name, property.median(corpus, &images)?)))
        .collect();
    Class {
        class: name,
        examined: images.len(),
        medians,
        facing: facing.as_ref().map(|facing| facing.accuracy),
        placement: Placement::of(corpus, &boxes),
        images,
        typical: facing.map(|facing| facing.typical).unwrap_or_default(),
        habits: Vec::new(),
    }
}

fn differences_from_rest(corpus: &Corpus, class: &Class, alpha: AlphaBudget) -> Vec<Difference> {
    let mut rest = corpus.pools.only(pool(corpus)).to_vec();
    rest.retain(|image| class.images.binary_search(image).is_err());
    let properties = measured_properties(corpus);
    differences(corpus, &class.class, [&class.images, &rest], &properties, LEAST_AUC, alpha)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dataset::annotations::testing::with_boxes;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn only_the_class_that_stays_in_the_centre_has_habits() {
        let image = |index: usize| {
            let [left, top, side] =
                [index % 7, index % 5, index % 4].map(|step| step as f32 / 10.0);
            let varied = [left, top, left + side + 0.05, top + side + 0.05];
            vec![(0, [0.4, 0.4, 0.6, 0.6]), (1, varied)]
        };
        let found = measured(&CHECK, &with_boxes(&Vec::from_iter((0..70).map(image))));
        let [centred, varied] = &found.values.classes[..] else { panic!("there are two classes") };
        assert_eq!(centred.habits, [Habit::Position, Habit::Size]);
        assert!(varied.habits.is_empty() && !found.is_unclear);
    }

    #[test]
    fn an_image_is_told_from_its_mirror_image_if_it_faces_as_most_do() {
        let mut corpus = corpus(Mode::Audit, &[table("label", &[("cat", 20)])]);
        let images = corpus.members[0].clone();
        for &image in &images {
            let asymmetry = if image < 15 { 1.0 } else { -1.0 };
            corpus.features.insert(image, facing::FEATURE, [asymmetry].into_iter().collect());
        }
        let found = facing::measure(&corpus, &images).unwrap();
        assert_eq!((found.accuracy.value, &found.typical[..]), (0.75, &images[..15]));
    }
}
