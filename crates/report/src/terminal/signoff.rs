//! The first page of a sign-off, on the screen.

use words::list;

use super::text::{BOLD, Text, clipped};
use super::{Importance, Part};
use crate::{Entry, Report, RequirementRow, Ruling, SignOff, Statement};

/// The width of the column of headings.
const HEADINGS: usize = 20;
const MOST_REQUIREMENTS: usize = 5;

impl Report {
    pub(super) fn first_page(&self, signoff: &SignOff) -> String {
        let mut parts = vec![Part::fixed(|text| {
            text.badged(
                self.checks[0].status,
                &format!("{}: {}", signoff.title, signoff.verdict.word()),
            );
            text.blank();
        })];
        let [stated, ruled] = [stated(&signoff.document), ruled(&signoff.ruling)];
        parts.extend(stated.iter().map(|entry| part(entry, Importance::Minor)));
        parts.extend(ruled.iter().map(|entry| part(entry, Importance::Essential)));
        parts.extend(signoff.page.iter().map(|entry| match entry.heading {
            Entry::NOT_CHECKED | Entry::READINGS => part(entry, Importance::Note),
            _ => part(entry, Importance::Minor),
        }));
        let remedies = Entry { heading: "What to do", lines: signoff.ruling.remedies.clone() };
        parts.push(part(&remedies, Importance::Finding));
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

/// The requirements that are not met come first, as the screen may have no room for all.
fn ruled(ruling: &Ruling) -> Vec<Entry> {
    let mut rows = Vec::from_iter(&ruling.requirements);
    rows.sort_by_key(|row| std::cmp::Reverse(row.status));
    let rest = rows.split_off(MOST_REQUIREMENTS.min(rows.len())).len();
    let mut claim = Vec::from_iter(rows.into_iter().map(RequirementRow::in_words));
    claim.extend(claim.is_empty().then(|| Ruling::NO_CLAIM.into()));
    claim.extend((rest > 0).then(|| format!("And {rest} more, in the document.")));
    vec![
        Entry { heading: "Verdict", lines: ruling.lines().cloned().collect() },
        Entry { heading: "Claim", lines: claim },
    ]
}

/// Its shorter forms clip each line, and at last leave only the first.
fn part(Entry { heading, lines }: &Entry, importance: Importance) -> Part {
    let drawn = |lines: &[String], most_rows: usize| {
        let labels = [*heading].into_iter().chain(std::iter::repeat(""));
        Text::of(|text| {
            for (label, line) in labels.zip(lines) {
                text.labelled(label, BOLD, HEADINGS, &clipped(line, HEADINGS, most_rows));
            }
        })
    };
    let mut forms = Vec::from([usize::MAX, 3, 2, 1].map(|most_rows| drawn(lines, most_rows)));
    if let [first, _, _, ..] = &lines[..]
        && importance < Importance::Essential
    {
        let rest = format!("And {} more, in the document.", lines.len() - 1);
        forms.push(drawn(&[first.clone(), rest], 1));
    }
    Part::new(importance, forms)
}
