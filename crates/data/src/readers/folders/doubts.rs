//! Signs that the folders of a dataset are not the classes and splits that they were taken for.

use std::collections::{BTreeMap, BTreeSet};

use readings::{Reading, Topic, confirmed};
use words::{count, list};

use super::Layout;
use super::file_words::{End, FileWords, stem_of};
use crate::looks::Look;
use crate::vocabulary::{is_free_of_defects, is_id, is_no_class, numbers_in, words};
use crate::{Dataset, Image, Split, class_key};

pub(crate) const QUESTION: &str = "Which folders are splits, and which are classes?";
/// A class that would have this many images in the other splits is not absent from them by chance.
const EXPECTED_ELSEWHERE: f64 = 3.0;
/// So many shared names are no accident.
const FEWEST_SHARED: usize = 5;
/// One sign, with the reading that it suggests.
struct Sign {
    topic: Topic,
    /// A sentence on what is odd.
    oddity: String,
    alternative: &'static str,
    flags: String,
}

impl Layout {
    /// The reading of the folders, which the first sign against it leaves open.
    pub(crate) fn reading(&self, dataset: &Dataset) -> Reading {
        let signs = [
            Self::unusual_split,
            Self::classes_named_as_splits,
            Self::second_level,
            Self::classes_named_otherwise,
            Self::classes_of_one_split,
            Self::partly_labelled,
            Self::parallel_folders,
            Self::parallel_files,
            Self::words_in_file_names,
        ];
        let splits = BTreeSet::from_iter(dataset.images.iter().filter_map(|i| i.split.as_ref()));
        let some = |names: String, noun: &str| match names.is_empty() {
            true => format!("no {noun}"),
            false => format!("the {noun} {names}"),
        };
        let (classes, splits) =
            (some(list(&dataset.classes, 4), "classes"), some(list(splits, 4), "splits"));
        let stated = self.stated(dataset);
        let chosen = format!("{classes}, and {splits}");
        match signs.iter().filter(|_| !self.is_confirmed).find_map(|sign| sign(self, dataset)) {
            None => Reading::settled(Topic::Labels, QUESTION, chosen, stated),
            Some(sign) => Reading::open(
                sign.topic,
                format!("{} {QUESTION}", sign.oddity),
                confirmed(chosen, &stated, &sign.flags),
                sign.alternative,
                sign.flags,
            ),
        }
    }

    /// The options that state the layout as the dataset has it.
    pub(crate) fn stated(&self, dataset: &Dataset) -> String {
        self.flags(self.gives_classes(dataset).then_some(0))
    }

    /// Whether the dataset's classes still are its folders, which masks, patients or a table may undo.
    fn gives_classes(&self, dataset: &Dataset) -> bool {
        let mut first_levels = self.places.values().filter_map(|place| place.levels.first());
        first_levels.next().is_some_and(|level| dataset.classes.contains(&level.name))
    }

    fn sign(&self, oddity: String, alternative: &'static str, level: Option<usize>) -> Sign {
        Sign { topic: Topic::Labels, oddity, alternative, flags: self.flags(level) }
    }

    fn unusual_split(&self, dataset: &Dataset) -> Option<Sign> {
        let splits = self.places.values().filter_map(|place| Some(&place.split.as_ref()?.1));
        let (usual, unusual): (BTreeSet<_>, BTreeSet<_>) =
            splits.partition(|split| split.is_usual() || split.is_held_out());
        let first = unusual.first()?;
        let level = self.gives_classes(dataset).then_some(0);
        let folder_of = |wanted: &Split| {
            self.places.iter().find_map(|(folder, place)| {
                let (depth, _) = place.split.as_ref().filter(|(_, split)| split == wanted)?;
                folder.iter().nth(*depth)?.to_str()
            })
        };
        let is_special = |sign: char| !sign.is_alphanumeric() && !"_-. ".contains(sign);
        let only =
            |name: &str| self.flags(level).replace("{split}", &name.replace(is_special, "*"));
        Some(Sign {
            topic: Topic::Splits,
            oddity: format!("`{first}` lies among the splits, and is not named as one."),
            alternative: "only the usual splits belong to the dataset",
            flags: Vec::from_iter(usual.into_iter().filter_map(folder_of).map(only)).join(" "),
        })
    }

    fn classes_named_as_splits(&self, dataset: &Dataset) -> Option<Sign> {
        let named: Vec<&String> =
            dataset.classes.iter().filter(|class| Split::in_words(class).is_some()).collect();
        let is_held_out = |class: &&String| Split::in_words(class) != Some(Split::Train);
        // A lone `train` is a vehicle, and a lone `test tube` is glass, unless folders lie in it.
        let is_plain_split = |class: &&String| Split::recognise(class).is_some();
        let is_above_folders = |class: &&String| {
            self.places.values().any(|p| p.levels.len() > 1 && p.levels[0].name == **class)
        };
        let are_splits = (named.len() > 1 && named.iter().any(is_held_out))
            || named.iter().any(|class| is_held_out(class) && is_plain_split(class))
            || named.iter().any(is_above_folders);
        let first = named.first().filter(|_| are_splits && self.gives_classes(dataset))?;
        let separator = first.chars().find(|sign| "_- ".contains(*sign));
        let comes_first = words(first).first().is_some_and(|w| Split::recognise(w).is_some());
        let both = match separator {
            None => "{split}".into(),
            Some(sign) if comes_first => format!("{{split}}{sign}{{label}}"),
            Some(sign) => format!("{{label}}{sign}{{split}}"),
        };
        let flags = match self.places.values().any(|place| place.levels.len() > 1) {
            true => self.flags(Some(0)).replace("{label}/*/", "{split}/{label}/"),
            false => self.flags(Some(0)),
        };
        Some(Sign {
            topic: Topic::Labels,
            oddity: format!("The classes {} are named like splits.", list(&named, 3)),
            alternative: "these folders are splits",
            flags: if flags.contains("{split}/{label}") {
                flags
            } else {
                flags.replace("{label}", &both)
            },
        })
    }

    /// Folders within the classes are harmless if they only number patients, videos or years.
    fn second_level(&self, dataset: &Dataset) -> Option<Sign> {
        let mut inner: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for place in self.places.values() {
            for level in place.levels.iter().skip(1) {
                inner.entry(&level.name).or_default().insert(&place.levels[0].name);
            }
        }
        let is_numbered = |name: &str| name.contains(|sign: char| sign.is_ascii_digit());
        let may_be_class = |(name, outers): &(&&str, &BTreeSet<&str>)| {
            !is_id(name) && (!is_numbered(name) || 2 * outers.len() > dataset.classes.len().max(2))
        };
        let names = list(inner.iter().filter(may_be_class).map(|(name, _)| name), 3);
        (!names.is_empty() && self.gives_classes(dataset)).then(|| Sign {
            topic: Topic::Labels,
            oddity: format!("The classes hold further folders, such as {names}."),
            alternative: "the inner folders are the classes",
            flags: self.flags_with(|place| place.levels.last(), "*"),
        })
    }

    fn classes_named_otherwise(&self, dataset: &Dataset) -> Option<Sign> {
        const FEWEST_CLASSES_OF_IDS: usize = 10;
        let classes = &dataset.classes;
        let is_sparse =
            classes.len() >= FEWEST_CLASSES_OF_IDS && dataset.images.len() <= 2 * classes.len();
        let ids = Vec::from_iter(classes.iter().filter(|class| is_sparse || is_id(class)));
        let kinds = list(classes.iter().filter(|class| is_no_class(class)), 3);
        let oddity = match () {
            _ if 2 * ids.len() > classes.len() => {
                format!("The classes {} look like ids, and not like labels.", list(ids, 3))
            }
            _ if kinds.is_empty() => return None,
            _ => format!("Some classes are named after a kind of file: {kinds}."),
        };
        let inner = self.places.values().any(|place| place.levels.len() > 1).then_some(1);
        self.gives_classes(dataset)
            .then(|| self.sign(oddity, "these folders are no classes", inner))
    }

    fn classes_of_one_split(&self, dataset: &Dataset) -> Option<Sign> {
        let mut sizes: BTreeMap<&Split, usize> = BTreeMap::new();
        let mut by_class: BTreeMap<String, BTreeMap<&Split, usize>> = BTreeMap::new();
        let keys = Vec::from_iter(dataset.classes.iter().map(|class| class_key(class)));
        for image in &dataset.images {
            let (Some(split), Some(&class)) = (&image.split, image.labels.first()) else {
                continue;
            };
            *sizes.entry(split).or_default() += 1;
            *by_class.entry(keys[class].clone()).or_default().entry(split).or_default() += 1;
        }
        // An anomaly detector learns from faultless images alone.
        let mut learnt = by_class.iter().filter(|(_, splits)| splits.contains_key(&Split::Train));
        if sizes.contains_key(&Split::Train) && learnt.all(|(class, _)| is_free_of_defects(class)) {
            return None;
        }
        let total: usize = sizes.values().sum();
        let (class, split) = by_class.iter().find_map(|(class, splits)| {
            let [(split, &images)] = Vec::from_iter(splits)[..] else { return None };
            let expected = images as f64 / sizes[split] as f64 * (total - sizes[split]) as f64;
            (expected >= EXPECTED_ELSEWHERE).then_some((class, split))
        })?;
        let oddity = format!("The class `{class}` is in the split {split} only.");
        let level = self.gives_classes(dataset).then_some(0);
        Some(self.sign(oddity, "the splits do not keep their classes in the same way", level))
    }

    /// A whole split may lack labels, and so may a few stray images.
    fn partly_labelled(&self, dataset: &Dataset) -> Option<Sign> {
        const MOST_STRAYS: f64 = 0.1;
        let mut by_split: BTreeMap<Option<&Split>, Vec<&Image>> = BTreeMap::new();
        for image in &dataset.images {
            by_split.entry(image.split.as_ref()).or_default().push(image);
        }
        let oddity = by_split.values().find_map(|images| {
            let bare = Vec::from_iter(images.iter().filter(|image| image.labels.is_empty()));
            let is_odd =
                bare.len() < images.len() && bare.len() as f64 > MOST_STRAYS * images.len() as f64;
            let (first, images) = (dataset.shown(&bare.first()?.path), count(bare.len(), "image"));
            is_odd.then(|| format!("Beside the classes lie {images} without one, such as {first}."))
        })?;
        self.gives_classes(dataset).then(|| self.sign(oddity, "the folders are no classes", None))
    }

    /// Classes may each count their images from 1, unless the images of one number show one scene.
    fn parallel_folders(&self, dataset: &Dataset) -> Option<Sign> {
        let by_stem = |class: usize| -> BTreeMap<String, &Image> {
            let members = dataset.images.iter().filter(|image| image.labels == [class]);
            members.map(|image| (stem_of(image), image)).collect()
        };
        let number = |stem: &String| stem.replace(|c: char| !c.is_ascii_digit(), "").parse().ok();
        let is_counted = |stem| number(stem).is_some_and(|n: usize| n <= 2 * dataset.images.len());
        let look = |image: &Image| Look::of(&dataset.file(image));
        let is_one_scene = |(a, b): (&&Image, &&Image)| {
            look(a).zip(look(b)).is_some_and(|(a, b)| a.shows_same_scene(&b))
        };
        let (first, second) = (by_stem(0), by_stem(1));
        let sampled =
            || first.values().zip(second.values()).step_by(first.len().div_ceil(FEWEST_SHARED));
        let are_parallel = self.gives_classes(dataset)
            && first.len() >= FEWEST_SHARED
            && first.keys().eq(second.keys())
            && (!first.keys().all(is_counted) || sampled().all(is_one_scene));
        are_parallel.then(|| {
            let (names, files) = (list(&dataset.classes[..2], 2), count(first.len(), "name"));
            let oddity = format!("The files of {names} have the same {files}.");
            self.sign(oddity, "these folders hold versions of the same images", None)
        })
    }

    /// As `7.png` and `7_predict.png` are, in one folder. A second view or an augmented copy is an image.
    fn parallel_files(&self, dataset: &Dataset) -> Option<Sign> {
        #[rustfmt::skip]
        const OF_IMAGES: [&str; 9] =
            ["left", "right", "variant", "aug", "augmented", "flip", "flipped", "rotated", "copy"];
        let mut by_number: BTreeMap<_, Vec<(Vec<String>, &Image)>> = BTreeMap::new();
        for image in dataset.images.iter().filter(|image| image.dicom.is_none()) {
            let stem = stem_of(image);
            let Some(start) = stem.find(|sign: char| sign.is_ascii_digit()) else { continue };
            let mut later_words = words(&stem[start..]);
            later_words.retain(|word| word.len() > 1 && !OF_IMAGES.contains(&&**word));
            let key = (image.path.parent(), stem[..start].to_owned(), numbers_in(&stem));
            by_number.entry(key).or_default().push((later_words, image));
        }
        let differ =
            |files: &&Vec<(Vec<String>, &Image)>| files.iter().any(|file| file.0 != files[0].0);
        let versions = Vec::from_iter(by_number.values().filter(differ));
        let images: usize = versions.iter().map(|files| files.len()).sum();
        (versions.len() >= FEWEST_SHARED && 5 * images >= dataset.images.len()).then_some(())?;
        let [(first_words, first), .., (last_words, last)] = &versions[0][..] else { return None };
        let only_in = |these: &[String], those: &[String]| {
            these.iter().find(|word| !those.contains(word)).cloned()
        };
        let word = only_in(last_words, first_words).or(only_in(first_words, last_words))?;
        let [first, last] = [first, last].map(|image| dataset.shown(&image.path));
        Some(Sign {
            topic: Topic::Labels,
            oddity: format!(
                "{} seem to be versions of each other, as {first} and {last} do.",
                count(images, "file")
            ),
            alternative: "some of them are masks",
            flags: format!("--masks '**/*{word}*'"),
        })
    }

    /// As in `cat.12.jpg`, `12_cat.jpg` and `train_12.jpg`, where nothing else gives classes or splits.
    fn words_in_file_names(&self, dataset: &Dataset) -> Option<Sign> {
        let has = |test: fn(&Image) -> bool| dataset.images.iter().any(test);
        let has_labels = dataset.classes.len() > 1 || has(|image| !image.masks.is_empty());
        let has_splits = has(|image| image.split.is_some());
        if has(|image| image.dicom.is_some()) || (has_labels && has_splits) {
            return None;
        }
        let named =
            [End::Start, End::Finish].into_iter().find_map(|end| FileWords::at(end, dataset))?;
        let (topic, field, alternative) =
            match named.sizes.keys().all(|word| Split::in_words(word).is_some()) {
                true if has_splits => return None,
                true => (Topic::Splits, "split", "the file names give the splits"),
                false if has_labels => return None,
                false => (Topic::Labels, "label", "the file names give the classes"),
            };
        let keeps_classes = self.gives_classes(dataset) && topic == Topic::Splits;
        let flags = |file: &str| {
            self.flags_with(|place| place.levels.first().filter(|_| keeps_classes), file)
        };
        let with_word = flags(&named.pattern(field));
        let are_all = named.sizes.values().sum::<usize>() == dataset.images.len();
        Some(Sign {
            topic,
            oddity: format!("The file names hold the words {}.", list(named.sizes.keys(), 3)),
            alternative,
            flags: if are_all { with_word } else { format!("{with_word} {}", flags("*")) },
        })
    }
}
