//! Lets the rows that stay in a sample stand in for those of their class that are taken out, so
//! that the mix of classes remains the whole sample's.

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
    /// `weights` has one for each row, which counts for each unit of the row's `parts`.
    pub fn new(parts: &[ClassPart], weights: &[f64], is_removed: impl Fn(usize) -> bool) -> Self {
        let weight = |part: &ClassPart| weights[part.row] * part.amount;
        let mut classes = BTreeMap::<usize, Totals>::new();
        for part in parts {
            let Totals { kept, removed } = classes.entry(part.class).or_default();
            *(if is_removed(part.row) { removed } else { kept }) += weight(part);
        }
        let is_lost = |totals: &Totals| totals.kept == 0.0 && totals.removed > 0.0;
        let lost = classes.iter().filter(|(_, totals)| is_lost(totals));
        let lost = BTreeMap::from_iter(lost.map(|(&class, totals)| (class, totals.removed)));
        let all: f64 = parts.iter().map(weight).sum();
        let growth = all / (all - lost.values().sum::<f64>());
        let mut taken_over = vec![0.0; weights.len()];
        for part in parts.iter().filter(|part| !is_removed(part.row) && weight(part) > 0.0) {
            let Totals { kept, removed } = classes[&part.class];
            taken_over[part.row] += weight(part) * (removed / kept * growth + (growth - 1.0));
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
        let found = StandIns::new(&parts[..8], &[1.0; 8], |row| row > 4);
        assert_eq!(found.weights, [0.0, 0.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0]);
        let found = StandIns::new(&parts, &[1.0; 10], |row| row > 4);
        assert_eq!(found.weights[..5], [0.25, 0.25, 0.25, 0.25, 4.0]);
        assert_eq!(found.lost, BTreeMap::from([(2, 2.0)]));
    }
}
