//! The screen of `inspect`: the open readings, the classes, the inventory, and the settled readings.

use readings::Reading;
use words::{count, grouped};

use super::text::{BOLD, DIM, PLAIN, Text, clipped};
use super::{Importance, Part};
use crate::inspection::{answered, other_answers, standing};
use crate::{DatasetSummary, Inspection};

/// The width of the column that says how far a reading is decided.
const STANDING: usize = 10;
/// The width of the column of counts in the inventory.
const COUNTS: usize = 11;
/// The table of classes folds through these numbers of rows.
const CLASS_ROWS: [usize; 6] = [usize::MAX, 20, 14, 10, 6, 3];
/// Beyond this many, open readings share one line.
const MOST_OPEN: usize = 5;

impl Inspection {
    pub(super) fn parts(&self, dataset: &DatasetSummary) -> Vec<Part> {
        let (settled, open): (Vec<_>, Vec<_>) =
            dataset.readings_by_urgency().into_iter().partition(|reading| reading.settled);
        let mut parts = Vec::from_iter(open.iter().take(MOST_OPEN).map(|open| open_part(open)));
        parts.push(list_part(&open[open.len().min(MOST_OPEN)..], "more open reading"));
        let table = |most| {
            Text::of(|text| {
                if let Some((title, table)) = self.class_table(dataset, most) {
                    text.blank();
                    text.paragraph(0, BOLD, title);
                    text.table(&table);
                }
            })
        };
        parts.push(Part::new(Importance::Table, CLASS_ROWS.map(table)));
        let further = |most| {
            let sentences = self.further_contents(dataset, most);
            Text::of(|text| sentences.iter().for_each(|line| text.paragraph(0, PLAIN, line)))
        };
        parts.push(Part::new(Importance::Table, [usize::MAX, 8, 3].map(further)));
        parts.push(self.inventory_part(dataset));
        parts.push(list_part(&settled, "settled reading"));
        parts
    }

    fn inventory_part(&self, dataset: &DatasetSummary) -> Part {
        let lines = self.inventory(dataset);
        let in_rows = Text::of(|text| {
            text.blank();
            text.paragraph(0, BOLD, "Files and records");
            for (number, role) in &lines {
                let number = format!("{:>width$}", grouped(*number), width = COUNTS - 2);
                text.labelled(&number, PLAIN, COUNTS, role);
            }
        });
        let counted = lines.iter().map(|(number, role)| format!("{} {role}", grouped(*number)));
        let sentence = format!("Files and records: {}.", Vec::from_iter(counted).join("; "));
        let in_a_sentence = Text::of(|text| {
            text.blank();
            text.paragraph(0, PLAIN, &clipped(&sentence, 0, 5));
        });
        Part::new(Importance::Minor, [in_rows, in_a_sentence])
    }
}

fn open_part(reading: &Reading) -> Part {
    let label = standing(reading).to_uppercase();
    let whole = Text::of(|text| {
        text.blank();
        text.labelled(&label, BOLD, STANDING, &answered(reading));
        text.paragraph(STANDING, DIM, &other_answers(reading).unwrap_or_default());
        text.command(STANDING, &format!("To settle it: {}", reading.flag));
    });
    let short = Text::of(|text| {
        text.labelled(&label, BOLD, STANDING, &clipped(&answered(reading), STANDING, 2));
        text.command(STANDING, &format!("To settle it: {}", reading.flag));
    });
    Part::new(Importance::Finding, [whole, short])
}

/// Lists each of these readings with its flag, or else their number.
fn list_part(readings: &[&Reading], noun: &str) -> Part {
    if readings.is_empty() {
        return Part::fixed(|_| {});
    }
    let listed = Text::of(|text| {
        text.blank();
        for reading in readings {
            let line = format!("{} ({})", answered(reading), reading.flag);
            text.labelled(&standing(reading).to_uppercase(), DIM, STANDING, &line);
        }
    });
    let number = format!("--verbose shows {}.", count(readings.len(), noun));
    Part::new(Importance::Note, [listed, Text::of(|text| text.paragraph(0, DIM, &number))])
}
