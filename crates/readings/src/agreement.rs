//! How often each predicted value meets each true class. It can show that a question about the
//! values matters, but never answers one.

use std::collections::{BTreeMap, BTreeSet};

/// For each predicted value, the true class that it stands for.
pub type Meanings = Vec<Option<usize>>;

/// A reading is better if it mends this many times the rows that it spoils.
const LEAST_MENDED_RATIO: usize = 3;
/// It is far better if it also mends this many rows, and gains this share of all rows.
const FEWEST_MENDED: usize = 8;
const LEAST_GAIN: f64 = 0.1;
/// So many rows must show that a value goes with another class than its own.
const FEWEST_TO_REORDER: usize = 3;

/// The rows of a table, or the objects of a dataset, for each pair of a value and a true class.
#[derive(Default)]
pub struct Agreement {
    rows: BTreeMap<(usize, usize), usize>,
}

/// What a second reading does to the rows.
pub(crate) struct Change {
    pub(crate) rows: usize,
    pub(crate) right_before: usize,
    pub(crate) right_after: usize,
    mended: usize,
    spoilt: usize,
}

impl FromIterator<(usize, usize)> for Agreement {
    /// Takes each row's predicted value and true class.
    fn from_iter<I: IntoIterator<Item = (usize, usize)>>(pairs: I) -> Self {
        let mut rows = BTreeMap::new();
        pairs.into_iter().for_each(|pair| *rows.entry(pair).or_default() += 1);
        Self { rows }
    }
}

impl Agreement {
    pub fn rows(&self) -> usize {
        self.rows.values().sum()
    }

    /// Returns the rows whose value stands for their class.
    pub fn right(&self, meanings: &[Option<usize>]) -> usize {
        self.count(|value, class| meanings[value] == Some(class))
    }

    /// Returns the rows that would be right if the values had nothing to do with the classes.
    pub(crate) fn right_by_chance(&self, meanings: &[Option<usize>]) -> f64 {
        let [of_value, of_class] = self.totals();
        let product = |(&value, rows): (&usize, &usize)| {
            Some(*rows as f64 * *of_class.get(&meanings[value]?)? as f64)
        };
        of_value.iter().filter_map(product).sum::<f64>() / self.rows().max(1) as f64
    }

    /// Whether every row has the same value.
    pub(crate) fn is_constant(&self) -> bool {
        self.totals()[0].len() == 1
    }

    /// Returns the pairs of a value and a class that have at least the `fewest` rows, and more than
    /// this `share` of the rows of both.
    pub fn usual_pairs(&self, fewest: usize, share: f64) -> Vec<(usize, usize)> {
        let [of_value, of_class] = self.totals();
        let is_usual = |&(&(value, class), &rows): &(&(usize, usize), &usize)| {
            rows >= fewest && rows as f64 > share * of_value[&value].max(of_class[&class]) as f64
        };
        self.rows.iter().filter(is_usual).map(|(&pair, _)| pair).collect()
    }

    /// Returns the `meanings` with the classes that seem to have traded places. A weak model merges
    /// classes but does not swap them, and a map of several values to one class is no renumbering.
    pub(crate) fn reordered(&self, meanings: &[Option<usize>]) -> Meanings {
        let mut moves = BTreeMap::from_iter(self.usual_pairs(FEWEST_TO_REORDER, 0.5));
        moves.retain(|&value, class| meanings[value] != Some(*class));
        let [of_value, _] = self.totals();
        loop {
            let (size, targets) = (moves.len(), BTreeSet::from_iter(moves.values().copied()));
            let unmoved = of_value.keys().filter(|value| !moves.contains_key(value));
            let taken = BTreeSet::from_iter(unmoved.filter_map(|&value| meanings[value]));
            moves.retain(|&value, class| {
                !taken.contains(class) && meanings[value].is_none_or(|left| targets.contains(&left))
            });
            if moves.len() == size {
                break;
            }
        }
        let mut reordered = meanings.to_vec();
        if moves.len() > 1 {
            moves.into_iter().for_each(|(value, class)| reordered[value] = Some(class));
        }
        reordered
    }

    pub(crate) fn change(&self, before: &[Option<usize>], after: &[Option<usize>]) -> Change {
        let (right_before, right_after) = (self.right(before), self.right(after));
        let kept = self.count(|value, class| [before[value], after[value]] == [Some(class); 2]);
        let (mended, spoilt) = (right_after - kept, right_before - kept);
        Change { rows: self.rows(), right_before, right_after, mended, spoilt }
    }

    fn count(&self, is_counted: impl Fn(usize, usize) -> bool) -> usize {
        let counted = self.rows.iter().filter(|&(&(value, class), _)| is_counted(value, class));
        counted.map(|(_, rows)| rows).sum()
    }

    /// Returns the rows of each value, and those of each class.
    fn totals(&self) -> [BTreeMap<usize, usize>; 2] {
        let [mut of_value, mut of_class] = [BTreeMap::new(), BTreeMap::new()];
        for (&(value, class), rows) in &self.rows {
            *of_value.entry(value).or_default() += rows;
            *of_class.entry(class).or_default() += rows;
        }
        [of_value, of_class]
    }
}

impl Change {
    /// Returns the share of all rows by which the right ones grow.
    pub(crate) fn gain(&self) -> f64 {
        (self.mended as f64 - self.spoilt as f64) / self.rows.max(1) as f64
    }

    /// Whether the gain is clear, and two standard errors beyond chance by the sign test.
    pub(crate) fn is_better(&self) -> bool {
        self.mended > LEAST_MENDED_RATIO * self.spoilt
            && (self.mended - self.spoilt).pow(2) >= 4 * (self.mended + self.spoilt)
    }

    pub(crate) fn is_far_better(&self) -> bool {
        self.mended >= FEWEST_MENDED.max(LEAST_MENDED_RATIO * self.spoilt)
            && self.gain() >= LEAST_GAIN
    }
}
