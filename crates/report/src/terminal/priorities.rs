//! The priorities on the screen: the major ones with their actions, then harms, then a line for each other.

use words::list;

use super::text::{BOLD, DIM, PLAIN, Text, clipped};
use super::{Importance, Part};
use crate::{Priority, PriorityKind, Report};

/// The titles begin in this column.
const COLUMN: usize = 29;

impl Report {
    pub(super) fn priority_parts(&self) -> Vec<Part> {
        let heading = |title: &str| {
            Part::fixed(|text| {
                text.blank();
                text.paragraph(0, BOLD, title);
            })
        };
        let mut parts = vec![heading(&self.priorities_lead())];
        for (priority, number) in self.priorities_of(PriorityKind::Major).into_iter().zip(1..) {
            let label = format!("{number:<3}{}", priority.cost_in_words());
            let importance = if number == 1 { Importance::Essential } else { Importance::Finding };
            let forms = [
                self.in_full(priority, &label, COLUMN),
                line(priority, &label, 2),
                line(priority, &label, 1),
            ];
            parts.push(Part::new(importance, forms));
        }
        let harms = self.priorities_of(PriorityKind::Harm);
        parts.extend((!harms.is_empty()).then(|| heading("Whatever the score")));
        for harm in harms {
            let short = Text::of(|text| text.labelled("!", BOLD, 3, &clipped(&harm.title, 3, 2)));
            parts.push(Part::new(Importance::Finding, [self.in_full(harm, "!", 3), short]));
        }
        let minor = self.priorities_of(PriorityKind::Minor);
        if !minor.is_empty() {
            let lines = |most: usize| {
                String::from_iter(minor.iter().map(|priority| {
                    let cost = priority
                        .cost
                        .map_or(String::new(), |_| format!("   {}", priority.cost_in_words()));
                    line(priority, &cost, most)
                }))
            };
            let ids = list(minor.iter().map(|priority| &priority.findings[0]), 3);
            let title = Text::of(|text| text.paragraph(0, BOLD, "Minor"));
            let named = Text::of(|text| text.paragraph(0, PLAIN, &format!("Minor: {ids}.")));
            parts.push(Part::new(
                Importance::Minor,
                [format!("\n{title}{}", lines(2)), format!("\n{title}{}", lines(1)), named],
            ));
        }
        parts
    }

    fn in_full(&self, priority: &Priority, label: &str, indent: usize) -> String {
        Text::of(|text| {
            if priority.kind == PriorityKind::Major {
                text.blank();
            }
            text.labelled(label, BOLD, indent, &priority.title);
            if self.is_accepted(priority) {
                text.paragraph(indent, DIM, "Known from the baseline.");
            } else {
                text.paragraph(indent, DIM, &priority.action);
                priority.command.iter().for_each(|command| text.command(indent, command));
            }
        })
    }
}

fn line(priority: &Priority, label: &str, lines: usize) -> String {
    Text::of(|text| text.labelled(label, PLAIN, COLUMN, &clipped(&priority.title, COLUMN, lines)))
}
