//! The ways in which predicted masks may number the classes, and what their values say of each.

use std::collections::{BTreeMap, BTreeSet};

use data::Dataset;
use data::masks::{Coding, Segmentation, VOID};
use readings::{Evidence, Guess, Numbering, Topic};
use vision::COLOUR;

use super::predicted_masks::{NAMED, is_binary};

/// The class of each predicted value that has one.
pub(super) type Code = BTreeMap<u32, u16>;

/// A model writes this where it gives no class.
const NO_CLASS: u32 = 255;
/// More values than this are no classes, but blur or a picture.
pub(super) const MOST_STRAY_VALUES: usize = 160;

/// Returns the classes of a dataset of polygons by their ids, with 0 for the background.
fn ids(dataset: &Dataset, masks: &Segmentation) -> Code {
    let named =
        |(&id, name): (&u64, &String)| Some((id.try_into().ok()?, masks.class_named(name)?));
    dataset.class_ids.iter().filter_map(named).collect()
}

/// Returns the classes in the order of the truth's list. A dataset of polygons has its background first.
fn listed(dataset: &Dataset, masks: &Segmentation) -> Vec<u16> {
    let is_drawn = masks.values.is_empty();
    let by_id = ids(dataset, masks).into_values();
    let first = masks.background.into_iter().chain(by_id).filter(|_| is_drawn);
    let mut seen = BTreeSet::new();
    first.chain(0..masks.classes.len() as u16).filter(|&class| seen.insert(class)).collect()
}

/// Returns the truth's own code. Polygons have none if their ids leave no 0 for the background.
fn true_code(dataset: &Dataset, masks: &Segmentation) -> Option<Code> {
    if !masks.values.is_empty() {
        return Some(masks.values.clone());
    }
    let mut code = ids(dataset, masks);
    let has_objects = !code.is_empty();
    let zero = code.insert(0, masks.blank());
    (has_objects && zero.is_none_or(|class| class == masks.blank())).then_some(code)
}

/// Returns the value with which to write a class, so that it is read back as that class.
pub(crate) fn written_value(dataset: &Dataset, masks: &Segmentation, class: u16) -> u32 {
    let code =
        true_code(dataset, masks).unwrap_or_else(|| (0..).zip(listed(dataset, masks)).collect());
    code.into_iter().find(|(_, coded)| *coded == class).map_or(NO_CLASS, |(value, _)| value)
}

/// The values that the predictions have, beside the truth.
pub(super) struct Values<'a> {
    pub(super) dataset: &'a Dataset,
    pub(super) masks: &'a Segmentation,
    pub(super) predicted: BTreeSet<u32>,
    /// The classes that the scored images show.
    pub(super) present: BTreeSet<u16>,
    /// The classes that `--map` gives some values.
    pub(super) mapped: Code,
}

impl Values<'_> {
    /// Returns the code of predictions that need no numbering, as they are binary or name their classes.
    pub(super) fn plain_code(&self, stated: Option<Numbering>) -> Option<Code> {
        let is_given = |value: &u32| value & NAMED != 0 || self.mapped.contains_key(value);
        if self.predicted.iter().all(is_given) {
            return Some(self.restricted(&Code::new()));
        }
        let starts_at_one = self.predicted.iter().eq(&[1, 2])
            || stated == Some(Numbering::FromOne) && !self.masks.values.is_empty();
        (is_binary(self.masks) && !starts_at_one).then(|| self.restricted(&self.binary_code()))
    }

    /// Tools write the foreground as 1, as 255, as a probability, or as the bright end of a colour map.
    fn binary_code(&self) -> Code {
        let (values, background) = (&self.predicted, self.masks.blank());
        let has_foreground =
            values.iter().any(|value| self.masks.values.get(value) == Some(&(1 - background)));
        if has_foreground && values.iter().all(|value| self.masks.values.contains_key(value)) {
            return self.masks.values.clone();
        }
        let largest = values.last().copied().unwrap_or(0);
        let brightness = |value: u32| match value.to_be_bytes() {
            [0, ..] => value,
            [_, red, green, blue] => (u32::from(red) + 2 * u32::from(green) + u32::from(blue)) / 4,
        };
        let are_ids = self.masks.coding == Coding::Instances
            && largest as usize + 1 == values.len()
            && largest != 255;
        let least = match (largest & COLOUR != 0, values.contains(&0)) {
            (true, _) if values.len() > MOST_STRAY_VALUES => return Code::new(),
            (true, true) => 1,
            (true, false) if values.len() > 2 => return Code::new(),
            (true, false) if values.len() == 2 => {
                values.iter().copied().map(brightness).max().unwrap_or(0)
            }
            (true, false) => 128,
            _ if are_ids || values.len() <= 3 => 1,
            _ if largest > u32::from(u16::MAX / 2) => 1 << 15,
            _ if (128..256).contains(&largest) => 128,
            _ => 1,
        };
        let is_foreground = |value: u32| value != 0 && brightness(value).max(1) >= least;
        let class = |value: u32| if is_foreground(value) { 1 - background } else { background };
        values.iter().map(|&value| (value, class(value))).collect()
    }

    /// Keeps the predicted values alone, and adds those that mean the same in any code.
    fn restricted(&self, code: &Code) -> Code {
        let class = |value: u32| match value & NAMED {
            0 => self
                .mapped
                .get(&value)
                .or(code.get(&value))
                .copied()
                .or((value == NO_CLASS).then_some(VOID)),
            _ => Some(value as u16),
        };
        self.predicted.iter().filter_map(|&value| Some((value, class(value)?))).collect()
    }

    /// Returns the codes that a numbering may stand for, the plainest first.
    fn codes(&self, numbering: Numbering) -> Vec<Code> {
        let (masks, listed) = (self.masks, listed(self.dataset, self.masks));
        let counted_from = |first: u32| Code::from_iter((first..).zip(listed.iter().copied()));
        // Without a list, the test set may lack a class that the model counts.
        let moved_to = |first: u32| {
            let classes =
                masks.values.iter().filter(|(_, class)| **class != VOID && !masks.is_listed);
            let lowest = classes.clone().next().map_or(0, |(&value, _)| value);
            Code::from_iter(classes.map(|(value, &class)| (value - lowest + first, class)))
        };
        let codes = match numbering {
            Numbering::Ids => true_code(self.dataset, masks)
                .into_iter()
                .chain(masks.other_codes.clone())
                .collect(),
            // Polygons list no background. It follows the classes, or else takes the 0 before them.
            Numbering::FromZero if masks.values.is_empty() => {
                vec![(0..).zip(listed[1..].iter().chain(&listed[..1]).copied()).collect()]
            }
            Numbering::FromOne if masks.values.is_empty() => vec![counted_from(0)],
            // Colours without a list have no order in which to count them.
            _ if !masks.is_listed && masks.values.keys().any(|value| value & COLOUR != 0) => {
                vec![Code::new()]
            }
            Numbering::FromZero => vec![counted_from(0), moved_to(0)],
            Numbering::FromOne => vec![counted_from(1), moved_to(1)],
        };
        codes.iter().map(|code| self.restricted(code)).collect()
    }

    /// Returns how alike the classes that a code finds in the predictions are to the true ones, as
    /// Jaccard's index. It does not look at where a value lies, so no score enters it.
    fn fit(&self, code: &Code) -> f64 {
        let found = BTreeSet::from_iter(code.values().copied().filter(|&class| class != VOID));
        let strays = self.predicted.len() - code.len();
        let all = found.union(&self.present).count() + strays;
        found.intersection(&self.present).count() as f64 / all.max(1) as f64
    }

    pub(super) fn numbering(&self, stated: Option<Numbering>) -> Guess<Code> {
        let from_zero = self.codes(Numbering::FromZero).swap_remove(0);
        let best_of = |numbering: Numbering| {
            let mut codes = self.codes(numbering).into_iter().enumerate();
            // Another code of the truth that merely counts its classes goes by that name.
            let counts = |place: usize, code: &Code| place > 0 && *code == from_zero;
            let codes =
                Vec::from_iter(codes.by_ref().filter(|(place, code)| !counts(*place, code)));
            let best = codes
                .into_iter()
                .map(|(_, code)| code)
                .rev()
                .max_by(|a, b| self.fit(a).total_cmp(&self.fit(b)));
            (numbering, best.unwrap_or_default())
        };
        let order = match self.masks.values.is_empty() {
            true => [Numbering::Ids, Numbering::FromOne, Numbering::FromZero],
            false => Numbering::ALL,
        };
        let mut answers = Vec::from(order.map(best_of));
        answers.sort_by(|a, b| {
            let is_stated = |answer: &(Numbering, Code)| Some(answer.0) == stated;
            is_stated(b).cmp(&is_stated(a)).then(self.fit(&b.1).total_cmp(&self.fit(&a.1)))
        });
        let mut seen = BTreeSet::new();
        answers.retain(|(_, code)| seen.insert(code.clone()));
        let mut candidates = answers.into_iter().enumerate().map(|(place, (numbering, code))| {
            let may_have_strays =
                numbering == Numbering::Ids && !self.masks.is_listed && code.len() > 1;
            let evidence = match place {
                0 if stated.is_some() => Evidence::Stated,
                0 => Evidence::Usual,
                _ if code.len() == self.predicted.len() || may_have_strays => Evidence::Possible,
                _ => Evidence::RuledOut,
            };
            numbering.candidate(code, evidence)
        });
        let first = candidates.next().expect("the first numbering is never a repeat");
        Guess::new(Topic::Values, Numbering::QUESTION, first, candidates)
    }
}
