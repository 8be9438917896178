//! The sentences and tables that both the screen and the page of `inspect` show.

use std::collections::BTreeSet;

use readings::Reading;
use words::{count, grouped, list};

use crate::{BySplit, Cell, DatasetSummary, Inspection, LeftOutRecords, Report, Table};

const UNEXPLAINED: &str = "unexplained";
const EXAMPLES: usize = 3;

impl Report {
    /// Whether the labels or the splits of any dataset are in doubt.
    pub fn is_in_doubt(&self) -> bool {
        self.datasets.iter().flat_map(|dataset| &dataset.readings).any(Reading::is_doubt)
    }
}

impl DatasetSummary {
    /// Returns the doubts first, then the other open readings, and the settled ones last.
    pub(crate) fn readings_by_urgency(&self) -> Vec<&Reading> {
        let mut readings = Vec::from_iter(&self.readings);
        readings.sort_by_key(|reading| (reading.settled, !reading.is_doubt()));
        readings
    }
}

/// Returns the word that says how far a reading is decided.
pub(crate) fn standing(reading: &Reading) -> &'static str {
    match (reading.settled, reading.is_doubt()) {
        (true, _) => "settled",
        (false, true) => "in doubt",
        (false, false) => "open",
    }
}

/// Returns the question with the answer that was taken.
pub(crate) fn answered(reading: &Reading) -> String {
    format!("{} Read as: {}.", reading.question, reading.chosen.trim_end_matches('.'))
}

/// Returns the sentence on a reading's other answers, if it has any.
pub(crate) fn other_answers(reading: &Reading) -> Option<String> {
    let answers = reading.alternatives.join("; or ");
    (!answers.is_empty()).then(|| format!("It could also be: {}.", answers.trim_end_matches('.')))
}

impl Inspection {
    /// Returns the title and the table of the classes by split, unless there is no class. The largest
    /// `most` classes get a row each, and the rest share one.
    pub(crate) fn class_table(
        &self,
        dataset: &DatasetSummary,
        most: usize,
    ) -> Option<(&'static str, Table)> {
        let counts = || self.classes.values().chain([&self.unlabelled]);
        let mut splits = Vec::from_iter(BTreeSet::from_iter(counts().flat_map(BySplit::keys)));
        splits.sort_by_key(|split| {
            ["train", "val", "test"].iter().position(|usual| usual == split).unwrap_or(usize::MAX)
        });
        let row = |name: String, counts: &[&BySplit]| {
            let total = |split: &&String| counts.iter().filter_map(|of| of.get(*split)).sum();
            let cells = splits.iter().map(|split| Cell::number(grouped(total(split))));
            Vec::from_iter([Cell::Text(name)].into_iter().chain(cells))
        };
        let mut classes = Vec::from_iter(&self.classes);
        let shown = if classes.len() > most.saturating_add(1) { most } else { classes.len() };
        if shown < classes.len() {
            classes.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.values().sum::<usize>()));
        }
        let rest = Vec::from_iter(classes[shown..].iter().map(|&(_, counts)| counts));
        let mut rows = Vec::from_iter(
            classes[..shown].iter().map(|&(name, counts)| row(name.clone(), &[counts])),
        );
        if !rest.is_empty() {
            rows.push(row(format!("({})", count(rest.len(), "more class")), &rest));
        }
        if !self.unlabelled.is_empty() {
            rows.push(row("(images without any)".into(), &[&self.unlabelled]));
        }
        let unit = if dataset.boxes > 0 { "boxes" } else { "images" };
        let heading = |split: &&String| match (split.is_empty(), splits.len()) {
            (true, 1) => unit.into(),
            (true, _) => "no split".into(),
            (false, _) => split.to_string(),
        };
        let header = ["class".into()].into_iter().chain(splits.iter().map(heading)).collect();
        let title = if dataset.boxes > 0 { "Boxes of each class" } else { "Images of each class" };
        (!self.classes.is_empty()).then_some((title, Table { header, rows }))
    }

    /// Returns the sentences on the masks' classes and the attributes, each naming at most `most`.
    pub(crate) fn further_contents(&self, dataset: &DatasetSummary, most: usize) -> Vec<String> {
        let in_masks =
            self.mask_classes.iter().filter(|(class, _)| !self.classes.contains_key(*class));
        let in_masks = in_masks.map(|(class, &images)| format!("{class} ({})", grouped(images)));
        let lists = [
            ("Classes of the masks alone, with their images", list(in_masks, most)),
            ("Attributes", list(&dataset.attributes, most)),
        ];
        let given = lists.into_iter().filter(|(_, names)| !names.is_empty());
        given.map(|(title, names)| format!("{title}: {names}.")).collect()
    }

    /// Returns a line for each role, with its count, and then one for each kind of record left out.
    pub(crate) fn inventory(&self, dataset: &DatasetSummary) -> Vec<(usize, String)> {
        let mut roles = Vec::from_iter(&dataset.inventory);
        roles.sort_by_key(|&(role, &files)| (role == UNEXPLAINED, std::cmp::Reverse(files)));
        let of_role = |(role, &files): (&String, &usize)| match self.examples() {
            examples if role == UNEXPLAINED && !examples.is_empty() => {
                (files, format!("{role}, such as {}", list(examples, EXAMPLES)))
            }
            _ => (files, role.clone()),
        };
        let of_records = |LeftOutRecords { records, count, explained }: &LeftOutRecords| {
            let fate = if *explained { "left out" } else { "left out, and unexplained" };
            (*count, format!("{records}: {fate}"))
        };
        roles.into_iter().map(of_role).chain(self.left_out.iter().map(of_records)).collect()
    }

    /// Returns a few unexplained files. Each has another top folder or extension than the others.
    fn examples(&self) -> Vec<&String> {
        let mut kinds = BTreeSet::new();
        let is_new_kind = |path: &&String| {
            let folder = path.split_once('/').map(|(folder, _)| folder.to_owned());
            kinds.insert((folder, path.rsplit_once('.').map(|(_, ending)| ending.to_lowercase())))
        };
        self.unexplained.iter().filter(is_new_kind).take(EXAMPLES).collect()
    }
}
