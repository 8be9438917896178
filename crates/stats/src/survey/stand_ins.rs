//! Lets the rows that stay in a sample stand in for those of their class that are taken out, so
//! that the mix of classes remains what it was, in the whole sample and in each of its groups.

use std::collections::BTreeMap;

/// The amount of one class in one row: its label, some objects or some pixels.
#[derive(Clone, Copy)]
pub struct ClassPart {
    pub row: usize,
    pub class: usize,
    pub amount: f64,
}

pub struct StandIns {
    /// The weight that each row takes over. Together they have all that was taken out.
    pub weights: Vec<f64>,
    /// The classes of which nothing stays, each with its weight. All other rows share that.
    pub lost: BTreeMap<usize, f64>,
}

#[derive(Default)]
struct Totals {
    kept: f64,
    removed: f64,
}

impl StandIns {
    /// `weights` has one for each row, which counts for each unit of the row's `parts`. Rows of the
    /// same `group` stand in where any stay, and otherwise those of all groups.
    pub fn new(
        parts: &[ClassPart],
        weights: &[f64],
        group: impl Fn(usize) -> u32,
        is_removed: impl Fn(usize) -> bool,
    ) -> Self {
        let weight = |part: &ClassPart| weights[part.row] * part.amount;
        let mut cells = BTreeMap::<(usize, u32), Totals>::new();
        for part in parts {
            let Totals { kept, removed } = cells.entry((part.class, group(part.row))).or_default();
            *(if is_removed(part.row) { removed } else { kept }) += weight(part);
        }
        let mut classes = BTreeMap::<usize, Totals>::new();
        for (&(class, _), cell) in &cells {
            let totals = classes.entry(class).or_default();
            totals.kept += cell.kept;
            totals.removed += if cell.kept == 0.0 { cell.removed } else { 0.0 };
        }
        let is_lost = |totals: &Totals| totals.kept == 0.0 && totals.removed > 0.0;
        let lost = classes.iter().filter(|(_, totals)| is_lost(totals));
        let lost = BTreeMap::from_iter(lost.map(|(&class, totals)| (class, totals.removed)));
        let all: f64 = parts.iter().map(weight).sum();
        let growth = all / (all - lost.values().sum::<f64>());
        let mut taken_over = vec![0.0; weights.len()];
        for part in parts.iter().filter(|part| !is_removed(part.row) && weight(part) > 0.0) {
            let levels = [&cells[&(part.class, group(part.row))], &classes[&part.class]];
            let ratio: f64 = levels.iter().map(|totals| totals.removed / totals.kept).sum();
            taken_over[part.row] += weight(part) * (ratio * growth + (growth - 1.0));
        }
        Self { weights: taken_over, lost }
    }

    pub fn lost_weight(&self) -> f64 {
        self.lost.values().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_keeps_its_share_and_a_lost_one_is_named() {
        let classes = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2];
        let parts = Vec::from_iter((0..).zip(classes).map(|(row, class)| ClassPart {
            row,
            class,
            amount: 1.0,
        }));
        let found = StandIns::new(&parts[..8], &[1.0; 8], |_| 0, |row| row > 4);
        assert_eq!(found.weights, [0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0]);
        let found = StandIns::new(&parts, &[1.0; 10], |_| 0, |row| row > 4);
        assert_eq!(found.weights[..5], [0.25, 0.25, 0.25, 0.25, 4.0]);
        assert_eq!(found.lost, BTreeMap::from([(2, 2.0)]));
        // Row 0 stands in for row 1 of its own group, and with row 2 for the group of row 3.
        let found =
            StandIns::new(&parts[..4], &[1.0; 4], |row| [0, 0, 1, 2][row], |row| row % 2 == 1);
        assert_eq!(found.weights, [1.5, 0.0, 0.5, 0.0]);
    }
}
