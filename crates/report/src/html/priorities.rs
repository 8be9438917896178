//! The page's first screen: a ranked chart of costs, with pictures beside each.

use maud::{Markup, html};
use stats::Estimate;
use words::printable;

use super::{gallery, review, with_bold_lead};
use crate::{Priority, PriorityKind, Report};

pub(super) const PICTURES: usize = 4;
/// The chart reaches at least this cost, so that a small one looks small.
const LEAST_RANGE: f64 = 0.1;

pub(super) fn draw(report: &Report, priorities: &[Priority]) -> Markup {
    let costs = priorities.iter().filter_map(|priority| priority.cost);
    let range = costs.map(|cost| cost.high).fold(LEAST_RANGE, f64::max);
    let kinds = [
        (PriorityKind::Major, "major", None),
        (PriorityKind::Harm, "harm", Some("Whatever the score")),
        (PriorityKind::Minor, "minor", Some("Minor")),
    ];
    html! {
        section #priorities {
            h2 { "Priorities" }
            p.muted { (printable(&report.priorities_lead())) }
            @for (kind, class, title) in kinds {
                @let of_kind = report.priorities_of(kind);
                @if let Some(title) = title.filter(|_| !of_kind.is_empty()) { h3 { (title) } }
                @for (priority, number) in of_kind.into_iter().zip(1..) {
                    article.priority.(class) { (row(report, priority, number, range)) }
                }
            }
            (review::form(report))
        }
    }
}

fn row(report: &Report, priority: &Priority, number: usize, range: f64) -> Markup {
    let check = priority.findings[0].split('/').next().unwrap_or_default();
    html! {
        div.cost {
            @if priority.kind == PriorityKind::Major { b { (number) } " " }
            @if priority.kind != PriorityKind::Harm { span { (priority.cost_in_words()) } }
            @if let Some(cost) = priority.cost { (bar(cost, range)) }
            @if priority.confounded { div.unbounded {} }
        }
        div {
            p { (with_bold_lead(&priority.title)) }
            p.muted {
                @if report.is_accepted(priority) { "Known from the baseline. " }
                (printable(&priority.action)) " "
                @if let Some(command) = &priority.command { code { (printable(command)) } " " }
                a.evidence href={ "#" (report.anchor(check)) } { "See the evidence" }
            }
        }
        (gallery::strip(priority.tiles.iter().take(PICTURES)))
        (review::images(report, priority))
    }
}

fn bar(cost: Estimate, range: f64) -> Markup {
    let [value, low, high] = [cost.value, cost.low, cost.high]
        .map(|end| format!("{:.1}%", 100.0 * end.max(0.0) / range));
    html! {
        svg.bar aria-hidden="true" {
            rect.track width="100%" height="100%" {}
            rect width=(value) height="100%" {}
            line x1=(low) x2=(high) y1="50%" y2="50%" {}
        }
    }
}
