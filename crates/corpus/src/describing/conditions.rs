//! The user's own phrases, each of which becomes a column of the images.

use std::cell::LazyCell;
use std::path::Path;

use concepts::{ConceptId, Vocabulary, is_negated, is_sensitive};
use data::{Dataset, Table, column_key};
use model::{Published, TextEncoder, Weights};
use words::count;

use super::describer::Describer;
use crate::cache::{CacheStore, key_of};
use crate::config::DescribeConfig;
use crate::error::{Error, Result};
use crate::output;
use crate::scan::{self, Extractor, Job, Request};

/// A condition's values end in this, so that it is said in every table that they reach.
pub const MODEL_LABELLED: &str = " (model-labelled)";
/// Bullets, quotes and punctuation around a phrase are no part of it.
const MARKS: &str = "-*+•–—=@\"'`“”‘’.,;:!?";
const MOST_PHRASES: usize = 100;
const LONGEST_PHRASE: usize = 200;

pub fn is_model_labelled(value: &str) -> bool {
    value.contains(MODEL_LABELLED)
}

/// Returns the value of an image that has the condition of this name, or lacks it.
pub fn value_of(name: &str, is_present: bool) -> String {
    format!("{}{name}{MODEL_LABELLED}", if is_present { "" } else { "not " })
}

/// Whether a cell of the condition's column says that it is present.
pub fn is_present(name: &str, cell: &str) -> bool {
    column_key(cell) == column_key(&value_of(name, true))
}

pub struct Condition {
    /// Its column has this name.
    pub name: String,
    pub(super) concept: ConceptId,
    /// `--concepts` lists it. Any other gives way to a column of its name.
    pub is_listed: bool,
}

/// Returns the distinct phrases of a file, without list marks, quotes and comments.
fn phrases(text: &str) -> Vec<String> {
    let mut phrases = Vec::<String>::new();
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with('#')) {
        let unnumbered = line.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let item =
            [". ", ") "].iter().find_map(|mark| unnumbered.strip_prefix(mark)).unwrap_or(line);
        let words =
            item.trim_matches(|letter: char| letter.is_whitespace() || MARKS.contains(letter));
        let phrase = Vec::from_iter(words.split_whitespace()).join(" ");
        let key = column_key(&phrase);
        if !key.is_empty() && phrases.iter().all(|earlier| column_key(earlier) != key) {
            phrases.push(phrase);
        }
    }
    phrases
}

fn read_phrases(file: &Path) -> Result<Vec<String>> {
    let text = data::read_text(file)?;
    let refuse = |problem: String| Err(Error::about(file, problem));
    if text.lines().filter(|line| !line.trim().is_empty()).nth(10 * MOST_PHRASES).is_some() {
        return refuse(format!(
            "is too long for a list of at most {MOST_PHRASES} phrases; check --concepts"
        ));
    }
    let phrases = phrases(&text);
    if !(1..=MOST_PHRASES).contains(&phrases.len()) {
        let found = count(phrases.len(), "phrase");
        return refuse(format!("has {found}; write from 1 to {MOST_PHRASES}, one on each line"));
    }
    for phrase in &phrases {
        if phrase.chars().count() > LONGEST_PHRASE {
            return refuse(format!(
                "has a line of over {LONGEST_PHRASE} characters; write a few words on each line"
            ));
        } else if phrase.contains([',', ';', '\t']) {
            return refuse(format!(
                "`{phrase}` may be several phrases; write one on each line, without commas or semicolons"
            ));
        } else if is_negated(phrase) {
            return refuse(format!(
                "`{phrase}` is a negation, which SigLIP does not understand; name the thing itself, as its column also shows where that is absent"
            ));
        } else if is_sensitive(phrase) {
            return refuse(format!(
                "`{phrase}` is about gender, skin colour, age or ethnicity, which secondpoll never \
                 infers from pixels; remove the line, and give such attributes with --metadata"
            ));
        }
    }
    Ok(phrases)
}

/// Returns the conditions, and adds to the vocabulary those that it lacks.
pub(super) fn read(
    config: &DescribeConfig,
    grouped_by: &[String],
    cache: &Path,
    vocabulary: &mut Vocabulary,
) -> Result<Vec<Condition>> {
    let encoder = LazyCell::new(|| {
        let find = |published| Weights::find(published, config.siglip.as_deref(), output::tell);
        TextEncoder::new(find(Published::SIGLIP_TEXT)?, &find(Published::SIGLIP_TOKENS)?)
    });
    let store = CacheStore::open(cache, TextEncoder::VERSION);
    let mut embedded = std::collections::HashMap::new();
    let mut embed = |text: &str| -> Result<Vec<f32>> {
        let key = key_of(text.as_bytes());
        let known = embedded.get(&key).cloned().or_else(|| Some(scan::floats(&store.get(key)?)));
        known.map_or_else(
            || {
                let vector = encoder.as_ref().map_err(Clone::clone)?.embed(text)?;
                store.put(key, &scan::bytes_of(&vector));
                embedded.insert(key, vector.clone());
                Ok(vector)
            },
            Ok,
        )
    };
    let mut conditions = Vec::new();
    for name in config.concepts.as_deref().map(read_phrases).transpose()?.unwrap_or_default() {
        let concept = match vocabulary.find(&name) {
            Some(concept) => concept,
            None => vocabulary.add(&name, Vocabulary::vector_of(&name, &mut embed)?),
        };
        conditions.push(Condition { name, concept, is_listed: true });
    }
    // The scan warns of a cache that cannot be written.
    store.close().ok();
    for name in grouped_by {
        if conditions.iter().all(|known| column_key(&known.name) != column_key(name)) {
            let condition = |concept| Condition { name: name.clone(), concept, is_listed: false };
            conditions.extend(vocabulary.find(name).map(condition));
        }
    }
    Ok(conditions)
}

impl Describer {
    /// Returns the conditions that have no column yet. `first_value` looks into the column of a name.
    fn missing<'a>(
        &self,
        source: &str,
        first_value: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<Vec<&Condition>> {
        let is_taken = |condition: &&Condition| {
            condition.is_listed
                && first_value(&condition.name).is_some_and(|value| !is_model_labelled(value))
        };
        if let Some(Condition { name, .. }) = self.conditions.iter().find(is_taken) {
            return Err(Error::new(format!(
                "{source} has a column `{name}` already; reword that phrase of --concepts, or remove it"
            )));
        }
        Ok(self
            .conditions
            .iter()
            .filter(|condition| first_value(&condition.name).is_none())
            .collect())
    }

    /// Returns a column for each condition. An image that cannot be read has blank cells.
    fn columns(&self, images: &Dataset, conditions: &[&Condition]) -> Result<Vec<Vec<String>>> {
        if !images.has_images {
            return Err(Error::new(format!(
                "`{}` is labelled from pixels, but the images of {} were not found; say where they \
                 are with --images DIR",
                conditions[0].name, images.name
            )));
        }
        let job = |image: &data::Image| Job {
            blob: images.blob(image),
            wanted: vec![Request {
                extractor: Extractor::Embedding,
                boxes: Vec::new(),
                extent: None,
            }],
        };
        let rows = self.score(&images.images, job, |scores| {
            Vec::from_iter(conditions.iter().map(|condition| scores.has(condition.concept)))
        })?;
        let column = |place: usize| {
            let cell = |row: &Vec<bool>| value_of(&conditions[place].name, row[place]);
            rows.iter().map(|row| row.as_ref().map(cell).unwrap_or_default()).collect()
        };
        Ok((0..conditions.len()).map(column).collect())
    }

    /// Gives every image an attribute for each condition.
    pub(crate) fn label_dataset(&self, dataset: &mut Dataset) -> Result<()> {
        let missing = self.missing(&dataset.name, |name| {
            let column = dataset.attribute(name)?;
            Some(first_filled(dataset.images.iter().map(|image| &*image.attributes[column])))
        })?;
        if missing.is_empty() {
            return Ok(());
        }
        for (condition, cells) in missing.iter().zip(self.columns(dataset, &missing)?) {
            dataset.attribute_names.push(condition.name.clone());
            dataset
                .images
                .iter_mut()
                .zip(cells)
                .for_each(|(image, cell)| image.attributes.push(cell));
        }
        Ok(())
    }

    /// Gives the table a column for each condition. `images` returns the image of each row.
    pub fn label_table(
        &self,
        table: &mut Table,
        images: impl FnOnce(&Table) -> Result<Dataset>,
    ) -> Result<()> {
        let missing = self.missing(&table.path.to_string_lossy(), |name| {
            Some(first_filled(table.cells(table.column(&[name]).ok()??)))
        })?;
        if missing.is_empty() {
            return Ok(());
        }
        for (condition, cells) in missing.iter().zip(self.columns(&images(table)?, &missing)?) {
            table.add_column(&condition.name, cells);
        }
        Ok(())
    }
}

fn first_filled<'a>(mut cells: impl Iterator<Item = &'a str>) -> &'a str {
    cells.find(|cell| !cell.is_empty()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_its_phrases_however_it_is_typed() {
        let typed = "# Conditions\r\n\r\n- fog\r\n2. wet  road,\r\"FOG\"\n• 3 lanes.\ncafe\u{301}";
        assert_eq!(phrases(typed), ["fog", "wet road", "3 lanes", "cafe\u{301}"]);
    }
}
