//! Gives several datasets one list of classes, matched by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use words::list;

use crate::keys::{class_key, without_zero_decimals};
use crate::{Dataset, Error, Result, text};

/// Synonyms to join, from lines such as `lawn = grass`.
#[derive(Clone, Debug, Default)]
pub struct ClassMap {
    /// From a name's key to the name that stands for it.
    targets: BTreeMap<String, String>,
}

impl ClassMap {
    pub fn read(path: &Path) -> Result<Self> {
        let mut map = Self::default();
        for (number, line) in text::lines(&text::read(path)?) {
            // `1 = #ff0000` names a colour.
            let is_comment = |&(start, _): &(usize, &str)| {
                !line[..start].trim_end().ends_with(['=', '>', ',', ';', ':'])
            };
            let end =
                line.match_indices(" #").find(is_comment).map_or(line.len(), |(start, _)| start);
            let line = line[..end].trim();
            if line.starts_with('#') || line.trim_matches([',', ';', '\t']).is_empty() {
                continue;
            }
            let separators = ["=>", "=", "->", "\t", ";", ",", ":"];
            let separator = separators.into_iter().find(|separator| line.contains(separator));
            let names = line.split(separator.unwrap_or("="));
            let names = names.map(|name| name.trim().trim_matches(['"', '\'']));
            match &names.filter(|name| !name.is_empty()).collect::<Vec<_>>()[..] {
                [synonyms @ .., target] if !synonyms.is_empty() => {
                    synonyms.iter().for_each(|synonym| map.join(synonym, target));
                }
                _ => {
                    let advice = format!(
                        "`{line}` joins nothing; write lines like `lawn = grass`, and # before a \
                         comment"
                    );
                    return Err(Error::at(path, number, advice));
                }
            }
        }
        Ok(map)
    }

    fn join(&mut self, synonym: &str, target: &str) {
        let (old, new) = (class_key(self.resolve(synonym)), self.resolve(target).to_owned());
        self.targets
            .values_mut()
            .filter(|name| class_key(name) == old)
            .for_each(|name| name.clone_from(&new));
        self.targets.insert(class_key(synonym), new.clone());
        self.targets.insert(class_key(target), new);
    }

    pub fn resolve<'a>(&'a self, name: &'a str) -> &'a str {
        self.targets.get(&class_key(name)).map_or(name, String::as_str)
    }

    /// The place among aligned `classes` of a name as a user types it.
    pub fn find(&self, name: &str, classes: &[String]) -> Option<usize> {
        let wanted = class_key(self.resolve(name));
        classes.iter().position(|class| class_key(class) == wanted)
    }

    /// The synonyms that none of these datasets has as a class. Ask before aligning them.
    pub fn unused(&self, datasets: &[Dataset]) -> Vec<&str> {
        let present: BTreeSet<String> =
            datasets.iter().flat_map(|d| &d.classes).map(|c| class_key(c)).collect();
        let absent = |(name, target): &(&String, &String)| {
            !present.contains(*name) && **name != class_key(target)
        };
        self.targets.iter().filter(absent).map(|(name, _)| name.as_str()).collect()
    }
}

/// Renumbers every dataset's labels into one sorted list, spelt as each class was first met.
pub fn align_classes(datasets: &mut [Dataset], map: &ClassMap) {
    let mut spellings = BTreeMap::new();
    for name in datasets.iter().flat_map(|dataset| &dataset.classes) {
        let name = without_zero_decimals(map.resolve(name).trim());
        spellings.entry(class_key(name)).or_insert_with(|| name.to_owned());
    }
    let (keys, classes): (Vec<String>, Vec<String>) = spellings.into_iter().unzip();
    for dataset in datasets {
        let place =
            |name: &String| keys.binary_search(&class_key(map.resolve(name))).unwrap_or_default();
        let places: Vec<usize> = dataset.classes.iter().map(place).collect();
        for image in &mut dataset.images {
            image.labels.iter_mut().for_each(|label| *label = places[*label]);
            image.boxes.iter_mut().for_each(|object| object.class = places[object.class]);
            image.settle_labels();
        }
        let pairs =
            dataset.classes.iter().zip(&places).map(|(name, &place)| (name, &classes[place]));
        let renamed = pairs.filter(|(name, aligned)| without_zero_decimals(name) != *aligned);
        let renamed = list(renamed.map(|(name, aligned)| format!("{name} as {aligned}")), 8);
        if !renamed.is_empty() {
            dataset.notes.push(format!("Read the class {renamed}."));
        }
        dataset.classes.clone_from(&classes);
    }
}
