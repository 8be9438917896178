use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use report::{Block, Cell, Figure, Finding, Plot, Series, Table, Tile};
use stats::Estimate;
use vision::Canvas;
use words::{count, figure, list, percent_with_interval};

use super::{FailureLevel, Measurement, Row, Values, Weakness, stressed};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;
use crate::model::tile;

const WEAKEST_SHOWN: usize = 3;

pub(super) fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, is_inconclusive, field_n, example: (case, canvas) } = measurement;
    let Values { ref rows, n } = values;
    let weakest = &rows[..WEAKEST_SHOWN];
    let (first, success) = (&weakest[0], under_test.profile().success);
    let (images, others) =
        (count(n, "image"), list(weakest[1..].iter().map(|row| row.stress), WEAKEST_SHOWN));
    let lost = match first.b10() {
        FailureLevel::Fitted(level) => {
            Some(format!("a tenth of {success}s are lost at a level of {}", in_words(level)))
        }
        FailureLevel::AtMost(level) => {
            first.levels.iter().position(|&tried| tried == level).map(|step| {
                format!(
                    "{} of {success}s are lost by a level of {}",
                    percent_with_interval(first.survival[step].complement()),
                    figure(level)
                )
            })
        }
        FailureLevel::Above(_) => None,
    };
    let summary = match lost {
        Some(lost) => format!(
            "The weakest point is {}: {lost}, in {}. Then come {others} ({images}).",
            first.stress, first.unit
        ),
        None => format!(
            "No stress lost a tenth of the {success}s, up to the highest levels tried ({images})."
        ),
    };
    let findings: Vec<_> = rows.iter().filter_map(|row| finding(row, success)).collect();
    let examples = weakest.iter().map(|row| at_each_level(under_test, row, &case, &canvas));
    let has_failures = |row: &&Row| row.survival.iter().any(|left| left.value < 1.0);
    let mut blocks = vec![levels_block(under_test, &values)];
    blocks.extend(gallery("What the levels look like", "The three weakest.", examples));
    blocks.extend(rows.iter().filter(has_failures).map(survival_plot));
    Outcome::new(summary, values, blocks)
        .covering(under_test.coverage_of(n, field_n))
        .inconclusive_if(is_inconclusive)
        .with(findings)
}

/// Writes a level to two significant digits.
fn in_words(level: Estimate) -> String {
    let Estimate { value, low, high } =
        level.map(|end| format!("{end:.1e}").parse().unwrap_or(end));
    format!("{} ({} to {})", figure(value), figure(low), figure(high))
}

fn failure_in_words(level: FailureLevel) -> String {
    match level {
        FailureLevel::Fitted(level) => in_words(level),
        FailureLevel::AtMost(level) => format!("by {}", figure(level)),
        FailureLevel::Above(level) => format!("over {}", figure(level)),
    }
}

fn finding(row: &Row, success: &str) -> Option<Finding> {
    let Row { stress, unit, .. } = row;
    let summary = match row.weakness? {
        Weakness::InField { level, failing } => format!(
            "The field has {stress} that the model fails under. Its hardest tenth lies {} {unit} \
             beyond the test set's, and at least {} of {success}s are lost by then.",
            in_words(level),
            percent_with_interval(failing)
        ),
        Weakness::AtMildLevel { failing } => format!(
            "Even mild {stress} ({} {unit}) loses {} of {success}s.",
            figure(row.mild),
            percent_with_interval(failing)
        ),
    };
    let action = format!("Train with {stress}, or keep such images from the model.");
    Some(Finding::warning(stress.to_lowercase().replace(' ', "-"), summary, action))
}

fn levels_block(under_test: &ModelUnderTest, values: &Values) -> Block {
    let has_field = !under_test.field.is_empty();
    let line = |row: &Row| {
        let mut cells = vec![Cell::text(row.stress), Cell::text(row.unit)];
        cells.extend([row.b10(), row.b50()].map(|level| Cell::Number(failure_in_words(level))));
        cells.extend(has_field.then(|| Cell::number_or_dash(row.field.map(in_words))));
        cells
    };
    let header =
        ["", "in", "a tenth fail", "half fail"].into_iter().chain(has_field.then_some("field"));
    let caption = format!(
        "Weibull fits to {}, with {}. Where a fit would extrapolate, the level is one that was tried.",
        count(values.n, under_test.profile().success),
        under_test.corpus.settings.intervals()
    );
    let table = Table::figure(header, values.rows.iter().map(line));
    Block::new("The level at failure, weakest first", caption, table).on_screen()
}

fn at_each_level(
    under_test: &ModelUnderTest,
    row: &Row,
    case: &Case,
    canvas: &Canvas,
) -> (String, Vec<Tile>) {
    let shown = |level: f64| {
        let canvas = stressed(under_test, case, canvas, row.kind, level);
        Tile { path: String::new(), ..tile(under_test, case, &canvas, figure(level)) }
    };
    (format!("{}, in {}", row.stress, row.unit), row.levels.map(shown).into())
}

fn survival_plot(row: &Row) -> Block {
    let measured =
        row.levels.into_iter().zip(row.survival).map(|(level, left)| [level, left.value]);
    let mut series = vec![Series::dots("measured", measured)];
    if let Some(fit) = row.weibull {
        // Four points to each doubling, over the levels that were tried.
        let levels = (-4..=16).map(|step| row.mild * (f64::from(step) / 4.0).exp2());
        series.push(Series::line(
            "Weibull fit",
            levels.map(|level| [level, fit.curve.survival(level)]),
        ));
    }
    if let Some(Estimate { value, .. }) = row.field.filter(|level| level.low > 0.0) {
        series.push(Series::line("the field's hardest tenth", [[value, 0.0], [value, 1.0]]));
    }
    let plot = Plot { labels: [row.unit.into(), "still right".into()], is_of_counts: true, series };
    let caption = row.weibull.map_or("No Weibull curve can be fitted.".into(), |fit| {
        format!("Shape {}, scale {}.", in_words(fit.shape), in_words(fit.scale))
    });
    Block::new(format!("Survival under {}", row.stress), caption, Figure::Plot(plot))
}
