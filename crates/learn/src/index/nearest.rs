//! The best results of a search so far.

use std::cmp::Reverse;

/// The items that are most like any query of a group, each once and in order. Ties go to the lower
/// item, so that the order of the offers does not matter.
#[derive(Clone)]
pub struct Nearest<Item = u32> {
    found: Vec<(Reverse<i16>, Item)>,
    count: usize,
    /// A lower likeness cannot enter.
    least: i16,
}

impl<Item: Copy + Ord> Nearest<Item> {
    /// It keeps `count` items whose likeness, a dot product, is `least` or more.
    pub fn new(count: usize, least: i16) -> Self {
        Self { found: Vec::new(), count, least }
    }

    #[inline(always)]
    pub(super) fn admits(&self, likeness: i16) -> bool {
        likeness >= self.least
    }

    /// Returns false if the offer is plainly too poor.
    pub fn offer(&mut self, item: Item, likeness: i16) -> bool {
        let offered = (Reverse(likeness), item);
        match self.found.iter().position(|known| known.1 == item) {
            _ if !self.admits(likeness) => return false,
            Some(known) if self.found[known] <= offered => return false,
            Some(known) => drop(self.found.remove(known)),
            None => {}
        }
        self.found.insert(self.found.partition_point(|&known| known < offered), offered);
        self.found.truncate(self.count);
        if let Some(&(Reverse(last), _)) = self.found.get(self.count - 1) {
            self.least = last;
        }
        true
    }

    /// Lists each item with its likeness, the most alike first.
    pub fn found(&self) -> impl Iterator<Item = (Item, i16)> {
        self.found.iter().map(|&(Reverse(likeness), item)| (item, likeness))
    }
}
