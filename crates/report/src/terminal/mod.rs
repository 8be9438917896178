//! The screen: what was read, the priorities or findings, their tables, and what to run next.
//!
//! Each part has shorter forms, and the least important are folded until the whole fits.

mod inspection;
mod priorities;
mod signoff;
mod text;

use words::{count, list, printable};

use crate::inspection::{answered, standing};
use crate::model::Headline;
use crate::{Block, Figure, Inspection, Report, Status, Table};
use text::{BADGE, BOLD, DIM, PLAIN, Text, WIDTH, clipped};

const MOST_LINES: usize = 40;
/// A detector's or a segmenter's score comes with its classes, sizes and kinds of error.
const MOST_LINES_WITH_CLASSES: usize = 80;
const ROWS_OF_FOLDED_TABLE: usize = 10;
const SKIPPED_FILES_SHOWN: usize = 5;
/// With no more checks than this, each one's answer was asked for.
const FEW_CHECKS: usize = 4;
/// The first table of each of these is the command's result.
const KEY_TABLES: [&str; 4] = ["cross-dataset", "field", "groups", "stress"];

/// In the order in which parts are folded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Importance {
    Aside,
    Table,
    Note,
    KeyTable,
    Minor,
    Finding,
    Essential,
}

struct Part {
    importance: Importance,
    /// The longest first.
    forms: Vec<String>,
}

impl Part {
    fn new(importance: Importance, forms: impl IntoIterator<Item = String>) -> Self {
        Self { importance, forms: forms.into_iter().collect() }
    }

    fn fixed(write: impl FnOnce(&mut Text)) -> Self {
        Self::new(Importance::Essential, [Text::of(write)])
    }
}

impl Report {
    /// Text with ANSI styles, which the caller strips where they do not belong.
    pub fn to_terminal(&self) -> String {
        if let Some(signoff) = &self.signoff {
            return self.first_page(signoff);
        }
        if let Some(inspection) = &self.inspection {
            return self.inspected(inspection);
        }
        let is_brief = self.is_long() && !self.is_verbose;
        let has_few_checks = self.checks.len() <= FEW_CHECKS;
        let mut parts = self.reading_parts();
        parts.extend(self.priorities.iter().flat_map(|_| self.priority_parts()));
        let headlines = self.headlines();
        let shown = headlines.iter().filter(|headline| match headline.action {
            _ if !is_brief => true,
            Some(_) => self.priorities.is_none(),
            // "No leak" says which edits it would have missed.
            None => {
                let is_asked_for = has_few_checks || headline.check == "leakage";
                is_asked_for
                    || headline.is_news()
                    || (self.priorities.is_none() && headline.status != Status::Ok)
            }
        });
        let shown = Vec::from_iter(shown);
        // Findings with one action stand together, above it.
        for run in
            shown.chunk_by(|a, b| a.action.is_some() && (a.action, a.known) == (b.action, b.known))
        {
            parts.extend(run.iter().enumerate().map(|(place, headline)| {
                headline_part(headline, place == 0, place + 1 == run.len())
            }));
        }
        for check in self.ran().filter(|_| !is_brief || has_few_checks || self.command != "audit") {
            let tables = check.blocks.iter().filter(|block| block.on_screen).enumerate();
            parts.extend(tables.filter_map(|(place, block)| table_part(check.name, place, block)));
        }
        parts.push(Part::fixed(|text| if is_brief { self.tally(text) } else { self.needs(text) }));
        parts.extend(self.next_part());
        if is_brief {
            let is_dense = self
                .datasets
                .first()
                .is_some_and(|dataset| dataset.unit.is_some() && dataset.boxes + dataset.masks > 0);
            fold(&mut parts, if is_dense { MOST_LINES_WITH_CLASSES } else { MOST_LINES });
        }
        String::from_iter(parts.iter().map(|part| &*part.forms[0])).trim_start_matches('\n').into()
    }

    fn inspected(&self, inspection: &Inspection) -> String {
        let mut parts = self.reading_parts();
        parts.extend(self.datasets.iter().flat_map(|dataset| inspection.parts(dataset)));
        self.with_next(parts)
    }

    /// Closes a screen with the command to run next, and folds it to fit.
    fn with_next(&self, mut parts: Vec<Part>) -> String {
        parts.extend(self.next_part());
        if !self.is_verbose {
            fold(&mut parts, MOST_LINES);
        }
        parts.iter().map(|part| &*part.forms[0]).collect()
    }

    fn next_part(&self) -> Option<Part> {
        let next = printable(self.next.as_ref()?);
        Some(Part::fixed(|text| text.0 = format!("\n{BOLD}Next:{BOLD:#} {next}\n")))
    }

    fn reading_parts(&self) -> Vec<Part> {
        let foldable = |importance, indent, style, whole: &str| {
            let forms = [whole, &clipped(whole, indent, 2), ""];
            Part::new(
                importance,
                forms.map(|form| Text::of(|text| text.paragraph(indent, style, form))),
            )
        };
        let mut parts = vec![Part::fixed(|text| text.paragraph(0, PLAIN, &self.reading()))];
        for dataset in &self.datasets {
            let contents = format!("{}: {}", dataset.name, dataset.contents());
            parts.push(foldable(Importance::Minor, 2, PLAIN, &contents));
            // The screen of `inspect` has them in full.
            let readings = dataset.readings_by_urgency().into_iter();
            let open = readings.filter(|reading| !reading.settled && self.inspection.is_none());
            parts.extend(open.map(open_reading_part));
            parts.extend(dataset.notes.iter().map(|note| foldable(Importance::Note, 4, DIM, note)));
            if let Some(line) = &dataset.left_out {
                parts.push(Part::fixed(|text| text.paragraph(4, PLAIN, line)));
            }
            let skipped = |shown: usize| {
                Text::of(|text| {
                    for file in dataset.skipped.iter().take(shown) {
                        text.paragraph(
                            4,
                            PLAIN,
                            &format!("Skipped {}: {}", file.path, file.reason),
                        );
                    }
                    if let Some(rest @ 1..) = dataset.skipped.len().checked_sub(shown) {
                        text.paragraph(
                            4,
                            PLAIN,
                            &format!("Skipped {rest} more; --json lists them all."),
                        );
                    }
                })
            };
            parts.push(Part::new(Importance::Note, [skipped(SKIPPED_FILES_SHOWN), skipped(1)]));
        }
        parts.extend(self.notes.iter().map(|note| foldable(Importance::Minor, 0, PLAIN, note)));
        parts
    }

    /// The checks without a finding, by name.
    fn tally(&self, text: &mut Text) {
        text.blank();
        let kinds = [
            ("Passed", Status::Ok),
            ("Too little evidence", Status::Inconclusive),
            ("Not checked", Status::Skipped),
        ];
        for (title, status) in kinds {
            let names =
                self.checks.iter().filter(|check| check.status == status).map(|check| check.name);
            let line = |most: usize| format!("{title}: {}.", list(names.clone(), most));
            let fitting = (1..=names.clone().count())
                .rev()
                .map(line)
                .find(|line| clipped(line, 0, 1) == *line);
            text.paragraph(0, PLAIN, &fitting.unwrap_or_default());
        }
        self.offer.iter().for_each(|offer| text.command(0, offer));
        let checks = match self.checks.len() {
            1 => "the check".into(),
            all => format!("each of the {all} checks"),
        };
        text.paragraph(0, DIM, &format!("--verbose gives the answer of {checks}."));
    }

    fn needs(&self, text: &mut Text) {
        let not_checked = self.not_checked();
        if !not_checked.is_empty() {
            text.blank();
            text.paragraph(0, BOLD, "Not checked");
            for check in not_checked {
                text.paragraph(2, PLAIN, &format!("{}: {}", check.name, check.summary));
            }
        }
    }
}

/// Gives a reading one line. Its flag is never cut, so that it can be copied.
fn open_reading_part(reading: &readings::Reading) -> Part {
    const INDENT: usize = 4;
    const LEAST_ROOM: usize = 50;
    let mut lead = format!("{}: {}", standing(reading), answered(reading));
    lead[..1].make_ascii_uppercase();
    let flag = format!(" ({})", reading.flag);
    let taken = (INDENT + flag.chars().count()).min(WIDTH - LEAST_ROOM);
    let line = Text::of(|text| text.command(INDENT, &(clipped(&lead, taken, 1) + &flag)));
    Part::new(Importance::Finding, [line])
}

fn headline_part(headline: &Headline, is_first: bool, is_last: bool) -> Part {
    let whole = Text::of(|text| {
        if is_first {
            text.blank();
        }
        text.badged(headline.status, headline.summary);
        if is_last && headline.known {
            text.paragraph(BADGE, DIM, "Known from the baseline.");
        } else if let Some(action) = headline.action.filter(|_| is_last) {
            text.paragraph(BADGE, PLAIN, &format!("What to do: {action}"));
        }
    });
    let short = |lines| {
        Text::of(|text| text.badged(headline.status, &clipped(headline.summary, BADGE, lines)))
    };
    match headline.check {
        Report::VERDICT => Part::new(Importance::Essential, [whole]),
        _ if headline.is_news() => Part::new(Importance::Finding, [whole, short(2), short(1)]),
        "leakage" => Part::new(Importance::Minor, [whole, short(3), String::new()]),
        _ => Part::new(Importance::Aside, [whole, String::new()]),
    }
}

fn table_part(check: &str, place: usize, block: &Block) -> Option<Part> {
    let Figure::Table(table) = &block.figure else { return None };
    let with = |caption: &str, rows: usize| {
        Text::of(|text| {
            text.blank();
            text.paragraph(0, BOLD, &format!("{} ({check})", block.title));
            text.paragraph(0, DIM, caption);
            text.table(&Table {
                header: table.header.clone(),
                rows: table.rows.iter().take(rows).cloned().collect(),
            });
            if let Some(rest @ 1..) = table.rows.len().checked_sub(rows) {
                text.paragraph(2, DIM, &format!("and {}, with --verbose", count(rest, "more row")));
            }
        })
    };
    let is_key = place == 0 && KEY_TABLES.contains(&check);
    let importance = if is_key { Importance::KeyTable } else { Importance::Table };
    let (short, all) = (clipped(&block.caption, 0, 1), table.rows.len());
    let forms = [
        with(&block.caption, all),
        with(&short, all),
        with(&short, ROWS_OF_FOLDED_TABLE),
        String::new(),
    ];
    Some(Part::new(importance, forms))
}

/// Shortens the least important parts, the last first, and gives back what then turns out to fit.
fn fold(parts: &mut [Part], most_lines: usize) {
    let lines =
        |parts: &[Part]| parts.iter().map(|part| part.forms[0].lines().count()).sum::<usize>();
    let mut folded = Vec::new();
    while lines(parts) > most_lines {
        let foldable = (0..parts.len()).rev().filter(|&place| parts[place].forms.len() > 1);
        let Some(place) = foldable.min_by_key(|&place| parts[place].importance) else { break };
        folded.push((place, parts[place].forms.remove(0)));
    }
    for (place, longer) in folded.into_iter().rev() {
        parts[place].forms.insert(0, longer);
        if lines(parts) > most_lines {
            parts[place].forms.remove(0);
        }
    }
}
