//! Boxes and masks that cannot be right, and class ids that change their meaning between splits.

mod boxes;
mod class_ids;
mod masks;
mod present;
#[cfg(test)]
pub(super) mod testing;

use std::collections::BTreeMap;

use corpus::images::Input;
use corpus::probes::ProbedCorpus;
use corpus::{AlphaBudget, EffectThresholds, ImageId, Mode, Need, Pool, SkipReason};
use data::{Fault, FaultKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Check, CheckInfo};
use boxes::Flaw;
use class_ids::Mismatch;
use masks::MaskFlaw;
use present::present;

pub(crate) const CHECK: Check<ProbedCorpus, Measurement> = Check {
    info: CheckInfo {
        name: "annotations",
        question: "Are the annotations sound?",
        manual: include_str!("../../../../../docs/checks/annotations.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: Some(EffectThresholds {
        smallest: class_ids::LEAST_OVER_MAJORITY,
        largest_missed: 1.0,
    }),
    inputs: &[Input::Labels, Input::Splits],
    needs,
    measure,
    present,
};

pub(crate) struct Measurement {
    values: Values,
    /// The crops that have each flaw, or the whole images where it is theirs.
    flaws: BTreeMap<Flaw, Vec<ImageId>>,
    mask_flaws: BTreeMap<MaskFlaw, Vec<ImageId>>,
    faults: BTreeMap<FaultKind, Vec<Fault>>,
    unchecked: Option<Unchecked>,
}

/// What could not be checked, which makes the result inconclusive.
enum Unchecked {
    ClassIds,
    ImageSizes,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Annotations")]
struct Values {
    boxes: usize,
    /// The images with a mask file.
    masks: usize,
    /// For each kind of flaw, the boxes that have it; for `size`, `turned` and masks, the images.
    flaws: BTreeMap<&'static str, usize>,
    class_id_mismatches: Vec<Mismatch>,
    /// What was wrong in the files themselves.
    faults: Vec<String>,
}

fn needs(corpus: &ProbedCorpus) -> Result<Vec<Need>, SkipReason> {
    let has_probe = class_ids::can_probe(corpus);
    let dataset = &corpus.datasets[0];
    if !dataset.has_boxes
        && dataset.segmentation.is_none()
        && dataset.faults.is_empty()
        && !has_probe
    {
        return Err(SkipReason::needs("boxes, or labels in several splits"));
    }
    Ok(has_probe
        .then(|| Need { pool: Pool::Task, features: corpus.settings.features.parts.clone() })
        .into_iter()
        .collect())
}

fn measure(corpus: &ProbedCorpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (in_files, images) = (&corpus.datasets[0].faults, corpus.members[0].iter());
    let (flaws, boxes) = match corpus.datasets[0].has_derived_boxes() {
        true => Default::default(),
        false => {
            (boxes::flaws(corpus), images.clone().map(|&image| corpus.crops(image).len()).sum())
        }
    };
    let masks = images.filter(|&&image| !corpus.image(image).masks.is_empty()).count();
    let mask_flaws = masks::flaws(corpus);
    let mut faults: BTreeMap<FaultKind, Vec<Fault>> = BTreeMap::new();
    for fault in in_files {
        faults.entry(fault.kind).or_default().push(fault.clone());
    }
    let unchecked = match boxes + masks {
        0 => class_ids::is_too_small(corpus).then_some(Unchecked::ClassIds),
        _ => (!corpus.has_pixels).then_some(Unchecked::ImageSizes),
    };
    let values = Values {
        boxes,
        masks,
        flaws: flaws
            .iter()
            .map(|(flaw, found)| (flaw.id(), found.len()))
            .chain(mask_flaws.iter().map(|(flaw, found)| (flaw.id(), found.len())))
            .collect(),
        class_id_mismatches: class_ids::mismatches(corpus, alpha),
        faults: in_files.iter().map(|fault| format!("{}: {}", fault.path, fault.detail)).collect(),
    };
    Ok(Measurement { values, flaws, mask_flaws, faults, unchecked })
}

#[cfg(test)]
mod tests {
    use super::testing::with_boxes;
    use super::*;
    use crate::testing::{corpus, embed, measured, table};

    #[test]
    fn each_faulty_box_has_one_flaw() {
        let sound = [0.1, 0.1, 0.5, 0.5];
        let corpus = with_boxes(&[
            vec![(0, sound), (0, [0.6, 0.6, 1.005, 1.0])],
            vec![(0, [0.2, 0.2, 0.2, 0.4]), (0, [0.6, 0.6, 1.1, 1.0])],
            vec![(0, sound), (0, sound), (1, sound)],
        ]);
        let found = measured(&CHECK, &ProbedCorpus::new(corpus)).values;
        let expected = [Flaw::NoArea, Flaw::Outside, Flaw::Duplicate, Flaw::TwoClasses];
        assert_eq!((found.boxes, found.flaws), (7, expected.map(|flaw| (flaw.id(), 1)).into()));
    }

    #[test]
    fn a_probe_finds_ids_that_are_swapped_in_the_test_split() {
        let mismatches = |is_swapped: bool| {
            let lines = ["cat,train", "dog,train", "cat,test", "dog,test"].map(|line| (line, 30));
            let mut corpus = corpus(Mode::Audit, &[table("label,split", &lines)]);
            embed(&mut corpus, |corpus, image| {
                let is_test = corpus.image(image).split == Some(data::Split::Test);
                let is_first = (corpus.class(image) == Some(0)) != (is_swapped && is_test);
                vec![if is_first { 3.0 } else { -3.0 }; 3]
            });
            let found = measured(&CHECK, &ProbedCorpus::new(corpus)).values.class_id_mismatches;
            Vec::from_iter(found.into_iter().map(|found| [found.class, found.in_training]))
        };
        assert_eq!(mismatches(true), [["cat", "dog"], ["dog", "cat"]]);
        assert!(mismatches(false).is_empty());
    }
}
