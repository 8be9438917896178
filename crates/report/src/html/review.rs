//! Lets a reader mark the images behind a priority, and save that for `fix review`.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, html};
use words::{count, grouped, guard_cell, printable};

use super::gallery;
use crate::{Priority, Report};

const SCRIPT: &str = concat!(include_str!("work.js"), include_str!("review.js"));

fn is_offered(report: &Report) -> bool {
    let mut priorities = report.priorities.iter().flatten();
    priorities.any(|priority| priority.images > 0 && !priority.tiles.is_empty())
}

/// The clause of the page's policy that lets this one script run.
pub(super) fn policy(report: &Report) -> String {
    if is_offered(report) { super::allowing(SCRIPT) } else { String::new() }
}

/// An image with boxes has no one label to change.
fn classes(report: &Report) -> impl Iterator<Item = &String> {
    let without_boxes = report.datasets.iter().filter(|dataset| dataset.boxes == 0);
    without_boxes.flat_map(|dataset| dataset.classes.keys())
}

pub(super) fn images(report: &Report, priority: &Priority) -> Markup {
    let (shown, all) = (priority.tiles.len(), count(priority.images, "image"));
    html! { @if priority.images > 0 && shown > 0 {
        details.review {
            summary {
                @if shown < priority.images { "Review the first " (grouped(shown)) " of " (all) }
                @else { "Review " (all) }
            }
            ul.gallery { @for tile in &priority.tiles {
                li data-file=(BASE64_STANDARD.encode(&*guard_cell(&tile.path)))
                    data-image=(super::work_key([tile.path.as_bytes(), tile.jpeg.as_deref().unwrap_or_default()])) {
                    (gallery::tile(tile))
                    select.decision aria-label="Decision" autocomplete="off" hidden {
                        option value="" { "undecided" }
                        option { "keep" }
                        option { "drop" }
                        @if classes(report).next().is_some() { option { "relabel" } }
                    }
                    input.label list="classes" placeholder="new label" aria-label="New label" autocomplete="off" hidden;
                }
            } }
        }
    } }
}

pub(super) fn form(report: &Report) -> Markup {
    let names = report.datasets.iter().map(|dataset| dataset.name.as_bytes());
    html! { @if is_offered(report) {
        p #decisions data-work=(super::work_key(names)) hidden {
            button #save type="button" { "Save the decisions" } " " output {} " Apply them with "
            code { "secondpoll fix review DATA --decisions decisions.csv --out reviewed" }
        }
        datalist #classes { @for class in classes(report) { option value=(printable(class)) {} } }
        script { (PreEscaped(SCRIPT)) }
    } }
}
