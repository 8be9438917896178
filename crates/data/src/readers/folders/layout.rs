//! Infers which folders are splits and which are classes, and writes that as `--layout` patterns.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::folder_of;
use crate::Split;
use crate::vocabulary::{is_image_folder, name_of, words};

/// What each folder that holds images stands for.
pub(crate) struct Layout {
    pub(super) places: BTreeMap<PathBuf, Place>,
    /// A table states each image's label and split, so nothing about the folders is in doubt.
    pub(super) is_confirmed: bool,
}

pub(super) struct Place {
    /// The split, with the depth of its folder.
    pub(super) split: Option<(usize, Split)>,
    /// The folder above the split, where the classes lie below it.
    pub(super) outer: Option<Level>,
    /// The folders that are neither splits nor packaging. The first is the class.
    pub(super) levels: Vec<Level>,
}

pub(super) struct Level {
    pub(super) depth: usize,
    pub(super) name: String,
}

impl Layout {
    pub(super) fn of(images: &[PathBuf]) -> Self {
        let mut folders: Vec<&Path> = images.iter().map(|image| folder_of(image)).collect();
        folders.dedup();
        let all: BTreeSet<&Path> = folders.iter().flat_map(|folder| folder.ancestors()).collect();
        let mut children: HashMap<&Path, usize> = HashMap::new();
        all.iter().filter_map(|folder| folder.parent()).for_each(|parent| {
            *children.entry(parent).or_default() += 1;
        });
        let is_only_child =
            |folder: &Path| folder.parent().is_some_and(|parent| children[parent] == 1);
        // `train/train` is the class `train` where `test` has that beside other classes.
        let among_others = all.iter().filter(|folder| !is_only_child(folder));
        let among_others: HashSet<_> =
            among_others.map(|folder| (folder.iter().count(), folder.file_name())).collect();
        let is_packaging = |folder: &Path| {
            let is_class_elsewhere =
                among_others.contains(&(folder.iter().count(), folder.file_name()));
            is_only_child(folder)
                && (is_image_folder(&name_of(folder)) || (repeats(folder) && !is_class_elsewhere))
        };
        let place = |folder: &Path| {
            let mut holders: Vec<&Path> = folder.ancestors().collect();
            holders.reverse();
            let levels =
                holders[1..].iter().enumerate().filter(|(_, holder)| !is_packaging(holder));
            let levels = levels.map(|(depth, holder)| Level { depth, name: name_of(holder) });
            (folder.to_owned(), Place { split: None, outer: None, levels: levels.collect() })
        };
        let mut layout =
            Self { places: folders.into_iter().map(place).collect(), is_confirmed: false };
        layout.drop_wrappers(None);
        layout.take_splits();
        layout
    }

    /// The names at one level of the places that are `chosen`.
    fn names_at(&self, level: usize, chosen: impl Fn(&Place) -> bool) -> BTreeSet<&str> {
        let places = self.places.values().filter(|place| chosen(place));
        places.filter_map(|place| Some(place.levels.get(level)?.name.as_str())).collect()
    }

    /// A lone folder around other folders is packaging and no class, at the top or within a `split`.
    fn drop_wrappers(&mut self, split: Option<&Split>) {
        let chosen = |place: &Place| place.split.as_ref().map(|(_, its)| its) == split;
        // A split may have one class, which keeps its images in a folder `images`.
        let is_last = |(folder, place): (&PathBuf, &Place)| match &place.levels[..] {
            [only] => chosen(place) && (split.is_some() || only.depth + 1 == folder.iter().count()),
            _ => false,
        };
        while let [lone] = Vec::from_iter(self.names_at(0, chosen))[..] {
            let holds_images = self.places.iter().any(is_last);
            if (holds_images && !is_image_folder(lone)) || Split::recognise(lone).is_some() {
                break;
            }
            for place in self.places.values_mut().filter(|place| chosen(place)) {
                place.levels.drain(..place.levels.len().min(1));
            }
        }
    }

    fn take_splits(&mut self) {
        let deepest = self.places.values().map(|place| place.levels.len()).max().unwrap_or(0);
        let Some((level, splits)) = (0..deepest).find_map(|at| Some((at, self.splits_at(at)?)))
        else {
            return;
        };
        for place in self.places.values_mut().filter(|place| place.levels.len() > level) {
            let Level { depth, name } = place.levels.remove(level);
            place.split = Some((depth, splits[&name].clone()));
        }
        if level == 0 {
            for split in BTreeSet::from_iter(splits.values()) {
                self.drop_wrappers(Some(split));
            }
        } else if self.names_at(level, |_| true).len() > 1 {
            for place in self.places.values_mut().filter(|place| place.split.is_some()) {
                place.outer = place.levels.drain(..level).next_back();
            }
        }
    }

    /// `train` among `bus` and `car` is a vehicle; beside `test`, or above classes, it is a split.
    fn splits_at(&self, level: usize) -> Option<BTreeMap<String, Split>> {
        let names = self.names_at(level, |_| true);
        let splits = Split::of_siblings(&names);
        // `cars_train` and `cars_test` are splits, but `bullet_train` and `test tube` are not.
        let other_words = |name: &&str| {
            Vec::from_iter(words(name).into_iter().filter(|word| Split::recognise(word).is_none()))
        };
        let loose = names.iter().filter(|name| splits[**name] != Split::named(name));
        let are_alike = BTreeSet::from_iter(loose.map(other_words)).len() <= 1;
        let is_split =
            |name: &str| Split::named(name).is_usual() || (are_alike && splits[name].is_usual());
        let count = names.iter().filter(|name| is_split(name)).count();
        let is_above_folders =
            |place: &Place| place.levels.len() > level + 1 && is_split(&place.levels[level].name);
        let are_half = 2 * count == names.len();
        let holds_splits = 2 * count > names.len()
            || (are_half && (count > 1 || self.places.values().any(is_above_folders)));
        holds_splits.then_some(splits)
    }

    /// The options that state this layout, with the class at one `level` or at none.
    pub(super) fn flags(&self, level: Option<usize>) -> String {
        self.flags_with(|place| level.and_then(|level| place.levels.get(level)), "*")
    }

    /// This is `flags` for any choice of each place's `class`, and any pattern for the `file`'s name.
    pub(super) fn flags_with(
        &self,
        class: impl Fn(&Place) -> Option<&Level>,
        file: &str,
    ) -> String {
        let pattern = |(folder, place): (&PathBuf, &Place)| {
            let is_at = |level: Option<&Level>, depth| level.is_some_and(|at| at.depth == depth);
            let tokens = folder.iter().enumerate().map(|(depth, name)| match name.to_str() {
                _ if place.split.as_ref().is_some_and(|split| split.0 == depth) => "{split}",
                _ if is_at(class(place), depth) => "{label}",
                _ if is_at(place.outer.as_ref(), depth) => "{folder}",
                _ if place.levels.iter().any(|level| level.depth == depth) => "*",
                Some(name) if is_image_folder(name) => name,
                _ => "*",
            });
            Vec::from_iter(tokens.chain([file])).join("/")
        };
        let mut patterns = Vec::from_iter(BTreeSet::from_iter(self.places.iter().map(pattern)));
        // The first pattern that fits is taken, so those that spell out most come first.
        patterns.sort_by_key(|pattern| pattern.matches(['*', '{']).count());
        Vec::from_iter(patterns.iter().map(|pattern| format!("--layout '{pattern}'"))).join(" ")
    }
}

/// Whether a folder's name says what a folder above it says.
fn repeats(folder: &Path) -> bool {
    let (name, mut above) = (name_of(folder), folder.ancestors().skip(1).map(name_of));
    let is_same = |outer: String| match Split::recognise(&name) {
        Some(split) => Split::in_words(&outer) == Some(split),
        None => outer.eq_ignore_ascii_case(&name),
    };
    above.any(is_same)
}
