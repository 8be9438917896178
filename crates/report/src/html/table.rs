//! Tables, heat maps and interval plots.

use maud::{Markup, html};
use stats::Estimate;
use words::{interval, percent, printable};

use crate::{Cell, Table};

pub(super) fn draw(table: &Table) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for (column, name) in table.header.iter().enumerate() {
                th.text[table.is_text(column)] scope="col" { (printable(name)) }
            } } }
            tbody { @for row in &table.rows { tr { @for entry in row { (cell(entry)) } } } }
        } }
    }
}

fn cell(cell: &Cell) -> Markup {
    match cell {
        Cell::Text(text) => html! { td.text { (printable(text)) } },
        Cell::Number(text) => html! { td { (printable(text)) } },
        Cell::Rate(rate) => html! { td { (number(*rate)) } },
        Cell::Shaded(rate) => {
            html! { td.heat style=(format!("--heat:{:.2}", rate.value)) { (number(*rate)) } }
        }
        Cell::Plotted(rate, baseline) => {
            html! { td.plotted { div { (plot(*rate, *baseline)) span { (number(*rate)) } } } }
        }
    }
}

fn number(rate: Estimate) -> Markup {
    html! { b { (percent(rate.value)) } " " small { (interval(rate)) } }
}

fn plot(rate: Estimate, baseline: f64) -> Markup {
    let x = |fraction: f64| format!("{:.1}", 5.0 + 250.0 * fraction.clamp(0.0, 1.0));
    html! {
        svg viewBox="0 0 260 20" width="260" height="20" aria-hidden="true" {
            line.grid x1=(x(0.0)) x2=(x(1.0)) y1="10" y2="10" {}
            line.baseline x1=(x(baseline)) x2=(x(baseline)) y1="0" y2="20" {}
            line.range x1=(x(rate.low)) x2=(x(rate.high)) y1="10" y2="10" {}
            circle cx=(x(rate.value)) cy="10" r="4" {}
        }
    }
}
