//! Scatter and line plots, on axes that fit their data.

use maud::{Markup, html};
use words::{figure, printable};

use crate::Plot;

const LEFT: f64 = 64.0;
const RIGHT: f64 = 600.0;
const TOP: f64 = 28.0;
const BOTTOM: f64 = 300.0;

/// Round values that enclose all of these, a step of at least `finest` apart.
fn ticks(values: impl Iterator<Item = f64> + Clone, finest: f64) -> Vec<f64> {
    let (least, most) = (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
    let rough = ((most - least) / 7.0).max(finest);
    let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * 10f64.powf(rough.log10().floor()));
    let step = steps.into_iter().find(|&step| step >= rough).unwrap_or(rough);
    let (first, last) = ((least / step).floor() as i64, (most / step).ceil() as i64);
    (first..=last.max(first + 1)).map(|tick| tick as f64 * step).collect()
}

pub(super) fn draw(plot: &Plot, is_in_percent: bool) -> Markup {
    let along = |x: f64| if plot.is_of_counts { x.log10() } else { x };
    let points = plot.series.iter().flat_map(|series| &series.points);
    let across =
        ticks(points.clone().map(|p| along(p[0])), if plot.is_of_counts { 1.0 } else { 1e-9 });
    let up = ticks(points.map(|point| point[1]), 1e-9);
    let share = |ticks: &[f64], at: f64| (at - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
    let x = |at: f64| (LEFT + (RIGHT - LEFT) * share(&across, at)).round();
    let y = |at: f64| (BOTTOM - (BOTTOM - TOP) * share(&up, at)).round();
    let spelt =
        |at: f64| if is_in_percent { format!("{}%", figure(100.0 * at)) } else { figure(at) };
    html! {
        svg.chart viewBox="0 0 640 348" role="img" aria-label=(printable(&plot.labels[1])) {
            text x="0" y="12" { (printable(&plot.labels[1])) }
            @for &tick in &up {
                line.grid x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { (spelt(tick)) }
            }
            @for &tick in &across {
                text x=(x(tick)) y=(BOTTOM + 18.0) text-anchor="middle" {
                    @if plot.is_of_counts { (figure(10f64.powf(tick))) } @else { (spelt(tick)) }
                }
            }
            text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 40.0) text-anchor="middle" { (printable(&plot.labels[0])) }
            @for (number, series) in plot.series.iter().enumerate() {
                g class={ "dots series-" (number) } {
                    @if series.is_line {
                        polyline points={ @for p in &series.points { (x(along(p[0]))) "," (y(p[1])) " " } } {}
                    } @else {
                        @for p in &series.points { circle cx=(x(along(p[0]))) cy=(y(p[1])) r="3.5" {} }
                    }
                }
            }
        }
        p.legend { @for (number, series) in plot.series.iter().enumerate() {
            span class={ "series-" (number) } { (printable(&series.name)) }
        } }
    }
}
