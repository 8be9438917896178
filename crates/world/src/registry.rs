//! Datasets with a history, and how to recognise them.

use regex_lite::Regex;
use serde::{Deserialize, Deserializer, Serialize};

const VERSION: u32 = 1;
/// File names count when this share of them, and this many or all, fit a pattern.
const LEAST_FITTING: (f64, usize) = (0.2, 3);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    version: u32,
    datasets: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Withdrawn,
    Superseded,
    Restricted,
    Disputed,
    Advisory,
}

#[derive(Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub signs: Signs,
    pub status: Status,
    pub reason: String,
    pub source: String,
    pub licence: Option<String>,
    /// Names that contain its own, but are not it.
    #[serde(default)]
    replaced_by: Vec<String>,
    #[serde(default)]
    derivatives: Vec<Signs>,
}

#[derive(Deserialize)]
pub struct Signs {
    pub name: String,
    #[serde(default)]
    aliases: Vec<String>,
    /// Those of its names that a folder may have by chance. They count only where they are declared.
    #[serde(default)]
    ambiguous: Vec<String>,
    /// The pattern of its images' paths.
    #[serde(default, deserialize_with = "pattern")]
    pattern: Option<Regex>,
    /// Files that come with it.
    #[serde(default)]
    files: Vec<String>,
}

impl Signs {
    fn names(&self) -> impl Iterator<Item = &String> {
        self.aliases.iter().chain([&self.name])
    }
}

/// The length of a name that a run of these words spells, however it is spaced.
fn length_among(name: &str, words: &[String]) -> Option<usize> {
    let name = crate::words(name).concat();
    let is_spelt_from = |first: usize| {
        let mut rest = name.as_str();
        words[first..]
            .iter()
            .map_while(|word| {
                rest = rest.strip_prefix(word.as_str())?;
                Some(rest)
            })
            .any(str::is_empty)
    };
    (0..words.len()).any(is_spelt_from).then_some(name.len())
}

fn pattern<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&String::deserialize(source)?).map(Some).map_err(serde::de::Error::custom)
}

/// An entry, or one of its derivatives.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub entry: &'a Entry,
    pub signs: &'a Signs,
}

impl Known<'_> {
    pub fn is_derivative(self) -> bool {
        self.signs.name != self.entry.signs.name
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::parse(include_str!("../data/registry.yaml")).expect("the built-in registry is valid")
    }
}

impl Registry {
    fn parse(text: &str) -> Result<Self, String> {
        let registry: Self = serde_saphyr::from_str(text)
            .map_err(|error| error.to_string().lines().next().unwrap_or_default().to_owned())?;
        (registry.version == VERSION)
            .then_some(registry)
            .ok_or(format!("this release reads version {VERSION}"))
    }

    /// Adds the entries of a user's YAML or JSON. One of the same name replaces ours.
    pub fn extend(&mut self, text: &str) -> Result<(), String> {
        let added = Self::parse(text)?.datasets;
        self.datasets.retain(|entry| added.iter().all(|new| new.signs.name != entry.signs.name));
        self.datasets.extend(added);
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = Known<'_>> {
        self.datasets.iter().flat_map(|entry| {
            [&entry.signs]
                .into_iter()
                .chain(&entry.derivatives)
                .map(move |signs| Known { entry, signs })
        })
    }

    /// The one whose longest name stands in this text as whole words.
    pub fn named(&self, text: &str) -> Option<Known<'_>> {
        let words = crate::words(text);
        let length = |name: &String| length_among(name, &words);
        let candidates = self
            .all()
            .filter(|known| known.entry.replaced_by.iter().all(|name| length(name).is_none()));
        let matches = candidates
            .filter_map(|known| Some((known.signs.names().filter_map(length).max()?, known)));
        matches.max_by_key(|&(length, _)| length).map(|(_, known)| known)
    }

    /// Whether a file or folder of this name is named after one of them, and not by chance.
    pub fn is_telling(&self, text: &str) -> bool {
        let words = crate::words(text);
        self.named(text).is_some_and(|Known { signs, .. }| {
            signs
                .names()
                .any(|name| !signs.ambiguous.contains(name) && length_among(name, &words).is_some())
        })
    }

    /// Those whose pattern enough of these paths fit, with how many do.
    pub fn by_paths<'a>(&'a self, paths: &'a [String]) -> impl Iterator<Item = (Known<'a>, usize)> {
        let least = ((LEAST_FITTING.0 * paths.len() as f64) as usize)
            .max(LEAST_FITTING.1.min(paths.len()))
            .max(1);
        self.all().filter_map(move |known| {
            let pattern = known.signs.pattern.as_ref()?;
            Some((known, paths.iter().filter(|path| pattern.is_match(path)).count()))
                .filter(|&(_, fitting)| fitting >= least)
        })
    }

    /// Each file that would give one away.
    pub fn files(&self) -> impl Iterator<Item = (Known<'_>, &String)> {
        self.all().flat_map(|known| known.signs.files.iter().map(move |file| (known, file)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_match_as_whole_words_and_the_longest_wins() {
        let registry = super::Registry::default();
        let name = |text| registry.named(text).map(|known| &*known.signs.name);
        let found = ["dukemtmc-reID", "cifar100_png", "ViT-B-32 laion2b_s34b_b79k", "tiny_images"]
            .map(name);
        assert_eq!(
            found,
            ["DukeMTMC-ReID", "CIFAR-100", "laion2B", "80 Million Tiny Images"].map(Some)
        );
        assert_eq!(
            ["tiny-imagenet-200", "Market-1501", "Re-LAION-5B", "imagenet-1k", "halfway"].map(name),
            [None; 5]
        );
    }
}
