//! The ways in which a detector's categories can stand for a dataset's classes.

use std::collections::{BTreeSet, HashMap};

use super::{Detections, Key};
use crate::{ClassMap, Dataset, class_key};

/// The ids up to 90 that COCO's 80 classes leave out.
const COCO_GAPS: [u64; 10] = [12, 26, 29, 30, 45, 66, 68, 69, 71, 83];

/// Finds a dataset's classes by name, as [`ClassMap::find`] does, without a search each time.
pub struct ClassIndex<'a> {
    map: &'a ClassMap,
    places: HashMap<String, usize>,
}

impl<'a> ClassIndex<'a> {
    pub fn new(dataset: &Dataset, map: &'a ClassMap) -> Self {
        Self { map, places: dataset.classes.iter().map(|name| class_key(name)).zip(0..).collect() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.places.get(&class_key(self.map.resolve(name))).copied()
    }

    /// Returns the classes that the dataset lists. A parent category or a background is no class.
    pub fn declared(&self, dataset: &Dataset) -> Vec<String> {
        let is_class = |name: &&String| {
            !dataset.parent_classes.contains(name)
                && !["background", "n/a", ""].contains(&class_key(name).trim_matches('_'))
        };
        let listed = dataset.class_ids.values().chain(&dataset.listed_classes).filter(is_class);
        let mut met = BTreeSet::new();
        listed
            .map(|name| self.map.resolve(name).to_owned())
            .filter(|name| met.insert(class_key(name)))
            .collect()
    }

    /// Returns those of them that it has no annotation of.
    pub fn unused(&self, dataset: &Dataset) -> Vec<String> {
        self.declared(dataset).into_iter().filter(|name| self.find(name).is_none()).collect()
    }

    /// Returns the number of classes, with those that are declared and have no box.
    pub fn known(&self, dataset: &Dataset) -> usize {
        self.places.len() + self.unused(dataset).len()
    }
}

impl Detections {
    /// Each reading in words, with the class that it gives each category. The plain one comes first.
    pub fn numberings(
        &self,
        dataset: &Dataset,
        map: &ClassMap,
    ) -> Vec<(&'static str, Vec<Option<usize>>)> {
        let (index, categories) = (ClassIndex::new(dataset, map), &self.written.categories.all);
        let named =
            |name: &str| index.find(name).or_else(|| index.find(dataset.class_codes.get(name)?));
        let with_id = |id: u64| {
            dataset.class_ids.get(&id).map_or_else(|| named(&id.to_string()), |name| named(name))
        };
        let reading = |class: &dyn Fn(u64) -> Option<usize>| {
            categories.iter().map(|category| class(category.id.parse().ok()?)).collect()
        };
        let counting = |names: &[&String], first: u64| {
            reading(&|id| named(names.get(id.checked_sub(first)? as usize)?))
        };
        // Where names are the dataset's, the id of an unknown name could mean another class there.
        let has_known_names =
            categories.iter().any(|own| own.name != own.id && named(&own.name).is_some());
        let as_written = |Key { name, id }: &Key| {
            let by_id = || named(id).or_else(|| with_id(id.parse().ok()?));
            named(name).or_else(|| by_id().filter(|_| !has_known_names))
        };
        let declared: Vec<&String> = match dataset.class_ids.len() {
            0 => dataset.classes.iter().collect(),
            _ => dataset.class_ids.values().collect(),
        };
        let annotated = BTreeSet::from_iter(dataset.images.iter().flat_map(|image| &image.labels));
        let is_used = |name: &&String| named(name).is_some_and(|class| annotated.contains(&class));
        let used: Vec<&String> = declared.iter().copied().filter(is_used).collect();
        let mut alphabetical = declared.clone();
        alphabetical.retain(|name| named(name).is_some() || !dataset.parent_classes.contains(name));
        alphabetical.sort();
        let mut ids: Vec<(&u64, &String)> = dataset.class_ids.iter().collect();
        ids.sort_by_key(|own| own.0.to_string());
        let by_id_as_text: Vec<&String> = ids.into_iter().map(|own| own.1).collect();
        let coco_ids: Vec<u64> = (1..=90).filter(|id| !COCO_GAPS.contains(id)).collect();
        vec![
            ("as written", categories.iter().map(as_written).collect()),
            ("as the dataset's ids", reading(&with_id)),
            ("as counting the dataset's classes from 0", counting(&declared, 0)),
            ("as one more than the dataset's ids", reading(&|id| with_id(id.checked_sub(1)?))),
            ("as counting the dataset's classes from 1", counting(&declared, 1)),
            ("as one less than the dataset's ids", reading(&|id| with_id(id.checked_add(1)?))),
            (
                "as COCO's ids 1 to 90 for classes 0 to 79",
                reading(&|id| with_id(coco_ids.binary_search(&id).ok()? as u64)),
            ),
            (
                "as classes 0 to 79 for COCO's ids 1 to 90",
                reading(&|id| with_id(*coco_ids.get(id as usize)?)),
            ),
            ("as counting the classes that have boxes from 0", counting(&used, 0)),
            ("as counting the classes that have boxes from 1", counting(&used, 1)),
            ("as counting the classes in alphabetical order from 0", counting(&alphabetical, 0)),
            ("as counting the classes in alphabetical order from 1", counting(&alphabetical, 1)),
            ("as counting the ids sorted as text (1, 10, 2) from 0", counting(&by_id_as_text, 0)),
        ]
    }
}
