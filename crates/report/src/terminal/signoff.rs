//! The first page of a sign-off, on the screen.

use words::list;

use super::text::{BOLD, Text, clipped};
use super::{Importance, Part};
use crate::{Entry, Report, SignOff, Statement};

/// The width of the column of headings.
const HEADINGS: usize = 20;

impl Report {
    pub(super) fn first_page(&self, signoff: &SignOff) -> String {
        let mut parts = vec![Part::fixed(|text| {
            text.badged(
                self.checks[0].status,
                &format!("{}: {}", signoff.title, signoff.verdict.word()),
            );
            text.blank();
        })];
        parts.extend(stated(&signoff.document).iter().chain(&signoff.page).map(part));
        self.with_next(parts)
    }
}

/// What is not stated shares one line.
fn stated(statement: &Statement) -> Vec<Entry> {
    let signers = Some(statement.signers.join("; ")).filter(|signers| !signers.is_empty());
    let (mut entries, mut lacking) = (Vec::new(), Vec::new());
    for (heading, text) in statement.parts().into_iter().chain([("Signers", signers.as_deref())]) {
        match text {
            Some(text) => entries.push(Entry { heading, lines: vec![text.into()] }),
            None => lacking.push(heading.to_lowercase()),
        }
    }
    if !lacking.is_empty() {
        let lines = vec![format!("The {}.", list(lacking, usize::MAX))];
        entries.push(Entry { heading: "Not stated", lines });
    }
    entries
}

/// Where the page is too long for the screen, the readings and what was not checked are cut first.
fn part(Entry { heading, lines }: &Entry) -> Part {
    let drawn = |lines: &[String], most_rows: usize| {
        let labels = [*heading].into_iter().chain(std::iter::repeat(""));
        Text::of(|text| {
            for (label, line) in labels.zip(lines) {
                text.labelled(label, BOLD, HEADINGS, &clipped(line, HEADINGS, most_rows));
            }
        })
    };
    let mut forms = Vec::from([usize::MAX, 3, 2, 1].map(|most_rows| drawn(lines, most_rows)));
    let importance = match *heading {
        Entry::VERDICT => Importance::Essential,
        Entry::NOT_CHECKED | Entry::READINGS => Importance::Note,
        _ => Importance::Minor,
    };
    if let [first, _, _, ..] = &lines[..] {
        let rest = format!("And {} more, in the document.", lines.len() - 1);
        forms.push(drawn(&[first.clone(), rest], 1));
    }
    Part::new(importance, forms)
}
