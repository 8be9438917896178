//! A dataset's classes and a detector's categories, in the terms in which their numbering is settled.

use std::collections::{BTreeSet, HashMap};

use readings::{Evidence, PredictedValue, TrueClass};

use super::{Detections, Key};
use crate::{ClassMap, Dataset, class_key};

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

    /// Returns the dataset's classes in its own order, without a parent category or a background.
    pub fn listed(&self, dataset: &Dataset) -> Vec<TrueClass> {
        let used = BTreeSet::from_iter(dataset.images.iter().flat_map(|image| &image.labels));
        let entry = |(id, name): (Option<u64>, &String)| {
            let class = self.find(name)?;
            Some(TrueClass { class, name: name.clone(), id, is_used: used.contains(&class) })
        };
        let names = match &dataset.listed_classes[..] {
            _ if !dataset.class_ids.is_empty() => &[],
            [] => &dataset.classes[..],
            listed => listed,
        };
        let with_ids = dataset.class_ids.iter().map(|(&id, name)| (Some(id), name));
        with_ids.chain(names.iter().map(|name| (None, name))).filter_map(entry).collect()
    }
}

impl Detections {
    /// Returns its categories, and what speaks for reading them as they are written.
    pub fn categories(&self, dataset: &Dataset, map: &ClassMap) -> (Vec<PredictedValue>, Evidence) {
        let (index, categories) = (ClassIndex::new(dataset, map), &self.written.categories.all);
        let named =
            |name: &str| index.find(name).or_else(|| index.find(dataset.class_codes.get(name)?));
        let is_mapped = |key: &Key| map.resolve(&key.name) != key.name;
        let is_name = |key: &Key| key.name != key.id || key.id.parse::<u64>().is_err();
        // Where names are the dataset's, the id of an unknown name could mean another class there.
        let has_known_names =
            categories.iter().any(|key| is_name(key) && named(&key.name).is_some());
        let has_mapped_ids = categories.iter().any(|key| !is_name(key) && is_mapped(key));
        let by_id = |key: &Key| match key.id.parse() {
            Ok(id) if !dataset.class_ids.is_empty() && map.resolve(&key.id) == key.id => {
                named(dataset.class_ids.get(&id)?)
            }
            _ => named(&key.id),
        };
        let value = |key: &Key| PredictedValue {
            text: key.name.clone(),
            number: key.id.parse().ok(),
            as_written: if has_known_names && is_name(key) { named(&key.name) } else { by_id(key) },
        };
        let evidence = match (has_mapped_ids, has_known_names) {
            (true, _) => Evidence::Stated,
            (false, true) => Evidence::Shown,
            (false, false) => Evidence::Usual,
        };
        (categories.iter().map(value).collect(), evidence)
    }
}
