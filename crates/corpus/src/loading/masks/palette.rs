//! Whether the indices or the colours of masks with a palette tell their classes.

use std::collections::{BTreeMap, BTreeSet};

use data::masks::{MaskOptions, Palette};
use readings::Evidence::{Possible, Shown, Usual};
use readings::Guess;
use vision::colour_value;

use super::questions::{Answer, guess};

/// The entries that some masks use of their palettes.
#[derive(Default)]
pub struct PaletteUse(BTreeMap<Entry, Amount>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    index: u32,
    colour: u32,
}

#[derive(Default)]
struct Amount {
    masks: usize,
    pixels: u64,
}

impl PaletteUse {
    /// Adds a mask, by the pixels that it has of each index.
    pub fn add(&mut self, palette: &[[u8; 3]], pixels: impl Iterator<Item = (u32, u32)>) {
        for (index, pixels) in pixels {
            let Some(&colour) = palette.get(index as usize) else { continue };
            let amount = self.0.entry(Entry { index, colour: colour_value(colour) }).or_default();
            amount.masks += 1;
            amount.pixels += u64::from(pixels);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns each index with its colour.
    pub(super) fn colours(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.keys().map(|entry| (entry.index, entry.colour))
    }

    /// The `known` values are those that other files give classes.
    pub fn guess(
        &self,
        question: &str,
        known: &BTreeSet<u32>,
        stated: MaskOptions,
    ) -> Guess<MaskOptions> {
        guess(question, &self.answers(known), stated)
    }

    pub(super) fn answers(&self, known: &BTreeSet<u32>) -> [Answer<Palette>; 2] {
        let entries = || self.0.keys();
        let indices = BTreeSet::from_iter(entries().map(|entry| entry.index)).len();
        let colours = BTreeSet::from_iter(entries().map(|entry| entry.colour)).len();
        let known_indices = entries().filter(|entry| known.contains(&entry.index)).count();
        let known_colours = entries().filter(|entry| known.contains(&entry.colour)).count();
        let (index_changes_colour, colour_changes_index) =
            (self.0.len() > indices, self.0.len() > colours);
        let colours_recur = 2 * colours <= self.0.values().map(|amount| amount.masks).sum();
        // A program that shrinks files may put white before black.
        let commonest = self.0.iter().max_by_key(|(_, amount)| amount.pixels);
        let is_black_and_white = entries().all(|entry| [0, 255].contains(&entry.colour))
            && commonest.is_some_and(|(entry, _)| entry.colour == 0 && entry.index != 0);
        let [for_indices, for_colours] = match index_changes_colour {
            _ if known_colours > known_indices || is_black_and_white => [Possible, Shown],
            true if colours_recur && colour_changes_index => [Possible, Shown],
            true if colours_recur => [Possible, Usual],
            _ => [Shown, Possible],
        };
        [
            (Palette::Indices, "a palette's indices tell the classes".into(), for_indices),
            (Palette::Colours, "a palette's colours tell the classes".into(), for_colours),
        ]
    }
}
