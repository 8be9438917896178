use corpus::Decision;
use evaluation::ModelUnderTest;
use evaluation::inference::Case;
use report::{Block, Cell, Figure, Finding, Plot, Series, Table};
use stats::Estimate;
use words::{count, decimal_with_interval, percent, percent_with_interval};

use super::{COVERAGES, Detection, Measurement, Row, Values};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;
use crate::model::reference_in_words;

/// The place in `COVERAGES` of the one that the summary quotes.
const QUOTED_COVERAGE: usize = 3;

pub(super) fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, strongest, decision, most_atypical } = measurement;
    let is_found = decision == Some(Decision::Found);
    let summary = summary(&values, strongest, is_found);
    let action = "The test score does not speak for those images. Label a sample of the field: \
                  `secondpoll plan --from`.";
    let finding = is_found.then(|| Finding {
        paths: under_test.corpus.paths(most_atypical.iter().map(|case| case.image)),
        ..Finding::warning("field", summary.clone(), action)
    });
    let tile = |case: &Case| {
        let answer = under_test.answer(case).map(|output| under_test.name_of(output));
        under_test.corpus.tile(case.image, answer.unwrap_or_default())
    };
    let tiles = most_atypical.iter().map(tile).collect();
    let blocks = [
        strongest.map(|_| scores_block(under_test, &values)),
        gallery(
            "The least typical field images",
            "With the model's answer.",
            [(String::new(), tiles)],
        ),
        plot("Error against coverage, on the test set", &values.rows, |row| Some(row.errors)),
        plot("Error against coverage, in the field", &values.rows, |row| row.field_errors),
    ];
    let coverage = under_test.coverage_of(values.n, values.field_n);
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .covering(coverage)
        .inconclusive_if(decision == Some(Decision::Unclear))
        .with(finding)
}

fn summary(values: &Values, strongest: Option<Detection>, is_found: bool) -> String {
    let softmax_errors = values.rows[0].errors;
    let rejection = format!(
        "Refusing the least sure fifth takes the test error from {} to {} ({}).",
        percent_with_interval(softmax_errors[0]),
        percent_with_interval(softmax_errors[QUOTED_COVERAGE]),
        count(values.n, "image")
    );
    let false_alarms = percent(values.false_alarms);
    match strongest {
        Some(Detection { score, flagged, auroc }) => format!(
            "The field {}: the {score} score flags {} of {}, against {false_alarms} of images like the \
             test set's; its AUROC is {}. {rejection}",
            if is_found {
                "is out of distribution"
            } else {
                "is not shown to be out of distribution"
            },
            percent_with_interval(flagged),
            count(values.field_n, "field image"),
            decimal_with_interval(auroc)
        ),
        None if values.field_n > 0 => format!(
            "Too few test images to set a threshold for {false_alarms} false alarms. {rejection}"
        ),
        None => {
            format!("{rejection} With --field, it says how much of that is out of distribution.")
        }
    }
}

fn scores_block(under_test: &ModelUnderTest, values: &Values) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(row.score),
            Cell::or_dash(row.flagged, Cell::Rate),
            Cell::or_dash(row.auroc, Cell::Rate),
        ]
    };
    let caption = format!(
        "In percent; {} false alarms, and 50 by chance. Distances are from {}.",
        percent(values.false_alarms),
        reference_in_words(under_test)
    );
    let table = Table::figure(["score", "flagged", "AUROC"], values.rows.iter().map(line));
    Block::new("Out-of-distribution scores", caption, table).on_screen()
}

/// Returns `None` without any error to reject.
fn plot(title: &str, rows: &[Row], errors: fn(&Row) -> Option<[Estimate; 6]>) -> Option<Block> {
    let series = |row: &Row| {
        let points =
            COVERAGES.into_iter().zip(errors(row)?).map(|(kept, error)| [kept, error.value]);
        Some(Series::line(row.score, points))
    };
    let plot = Plot {
        labels: ["share of images kept".into(), "error".into()],
        is_of_counts: false,
        series: rows.iter().map(series).collect::<Option<_>>()?,
    };
    (errors(&rows[0])?[0].value > 0.0).then(|| {
        Block::new(title, "The least typical images are refused first.", Figure::Plot(plot))
    })
}
