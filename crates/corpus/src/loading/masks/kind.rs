//! Whether a dataset's masks are binary, number their objects, or have a value for each class.

use std::collections::BTreeSet;

use data::masks::{GRID, MaskValues};
use readings::Evidence::{self, Possible, RuledOut, Shown, Usual};
use vision::{COLOUR, LabelMap};

use super::levels::SoftEdges;
use super::questions::Answer;
use crate::images::tally;

pub(super) const QUESTION: &str = "What are the values of the masks?";
/// With fewer objects than this in every mask, consecutive values are taken for classes.
const FEWEST_INSTANCES: usize = 4;
/// No scale of grades has more steps than this.
const MOST_GRADES: usize = 32;

/// What is known of the values of a dataset's masks.
pub(super) struct Values<'a> {
    pub(super) maps: &'a [&'a LabelMap],
    /// The values other than 0 that were drawn in each mask.
    pub(super) objects: &'a [BTreeSet<u32>],
    pub(super) soft_edges: Option<SoftEdges>,
    /// A list names several classes, and fits the values.
    pub(super) is_listed: bool,
    /// The folders or names of an image's files tell them apart.
    pub(super) has_class_files: bool,
}

impl Values<'_> {
    /// Whether each file shows one thing. Tools write that as 1 or as 255, and some datasets have both.
    pub(super) fn binary_evidence(&self) -> Evidence {
        let distinct = Vec::from_iter(BTreeSet::from_iter(self.objects.iter().flatten().copied()));
        let is_one_each = self.objects.iter().all(|values| values.len() <= 1);
        match self.soft_edges {
            Some(edges) => edges.evidence,
            None if is_one_each
                && (distinct.len() <= 1 || distinct == [1, 255] || self.has_class_files) =>
            {
                Shown
            }
            None => RuledOut,
        }
    }

    pub(super) fn answers(&self) -> [Answer<MaskValues>; 3] {
        let (binary, instances) = (self.binary_evidence(), self.instance_evidence());
        let words = match self.soft_edges {
            Some(_) => "the masks are binary, with soft edges",
            None => "the masks are binary",
        };
        let (classes, for_classes) = match binary {
            Usual | Shown if self.has_class_files => {
                ("each file shows the class that its folder or name gives", Shown)
            }
            _ if self.is_listed => ("each value is a class", Shown),
            _ => ("each value is a class", Possible),
        };
        let unless_classes = |evidence: Evidence| {
            if for_classes == Shown { evidence.min(Possible) } else { evidence }
        };
        [
            (MaskValues::Classes, classes.into(), for_classes),
            (MaskValues::Binary, words.into(), unless_classes(binary)),
            (MaskValues::Instances, "each value is one object".into(), unless_classes(instances)),
        ]
    }

    fn instance_evidence(&self) -> Evidence {
        let count = |values: &BTreeSet<u32>| {
            let has_void = values.contains(&255) && !values.contains(&254);
            let mut ids = values.iter().filter(|&&value| value != 255 || !has_void);
            let objects = ids.clone().count();
            (ids.next_back().copied().unwrap_or(0) as usize == objects).then_some(objects)
        };
        let counts = Vec::from_iter(self.objects.iter().filter_map(count));
        let most = counts.iter().copied().max().unwrap_or(0);
        // Each mask numbers its objects from 1, and their number varies.
        let counts_up = 20 * counts.len() >= 19 * self.objects.len()
            && most >= FEWEST_INSTANCES
            && 2 * counts.iter().filter(|&&objects| objects == most).count() <= counts.len();
        match counts_up {
            _ if self.soft_edges.is_some() => RuledOut,
            true if most > MOST_GRADES || self.mostly_stand_apart() => Shown,
            true => Usual,
            false if self.have_colours_of_their_own() => Usual,
            false => RuledOut,
        }
    }

    /// Grades border on each other, whereas most objects touch no other.
    fn mostly_stand_apart(&self) -> bool {
        let (mut objects, mut touching) = (0, 0);
        for map in self.maps {
            let is_object = |value: &u32| ![0, 255].contains(value);
            let cells = map.cell_values();
            let across = cells.chunks(GRID).flat_map(|row| row.iter().zip(&row[1..]));
            let pairs = across.chain(cells.iter().zip(&cells[GRID..])).map(|(a, b)| [*a, *b]);
            let borders = pairs.filter(|pair| pair[0] != pair[1] && pair.iter().all(is_object));
            touching += BTreeSet::from_iter(borders.flatten()).len();
            objects += map.values.iter().filter(|level| is_object(&level.value)).count();
        }
        2 * touching < objects
    }

    /// Some tools give each object a random colour.
    fn have_colours_of_their_own(&self) -> bool {
        let masks_with = tally(self.objects.iter().flatten().filter(|&value| value & COLOUR != 0));
        let unique = masks_with.values().filter(|&&masks| masks == 1).count();
        unique > 2 * MOST_GRADES && 10 * unique >= 9 * masks_with.len()
    }
}
