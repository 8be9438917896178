use evaluation::ModelUnderTest;
use report::{Block, Cell, Finding, Table, Tile};
use words::{count, gap, grouped, list, percent, percent_with_interval};

use super::{Conclusion, Example, Measurement, Row, Values, Variants};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;
use crate::model::{objects_in_words, tile};

const CLASSES_SHOWN: usize = 20;

pub(super) fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let Measurement { values, conclusion, fooled, examples } = measurement;
    let summary = summary(under_test, &values, &conclusion);
    let action = "Expect errors where objects leave their usual setting. Train on each class \
                  before other backgrounds, and on the backgrounds alone as negatives.";
    let finding = match conclusion {
        Conclusion::Reliant { severity, .. } => Some(Finding {
            severity,
            paths: under_test.corpus.paths(fooled),
            ..Finding::warning("gap", summary.clone(), action)
        }),
        _ => None,
    };
    let mut blocks = vec![variants_block(under_test, &values), classes_block(&values.classes)];
    blocks.extend(gallery(
        "What it answers",
        "Those that a foreign background fools come first.",
        examples.into_iter().map(|example| example_row(under_test, example)),
    ));
    let coverage = under_test.coverage_of(values.n, 0);
    Outcome::new(summary, values, blocks)
        .covering(coverage)
        .inconclusive_if(conclusion == Conclusion::Unclear)
        .with(finding)
}

fn summary(under_test: &ModelUnderTest, values: &Values, conclusion: &Conclusion) -> String {
    let lead = match conclusion {
        Conclusion::Reliant { classes, .. }
            if (1..values.classes.len()).contains(&classes.len()) =>
        {
            format!("The model leans on the background, above all for {}", list(classes, 4))
        }
        Conclusion::Reliant { .. } => "The model leans on the background".into(),
        Conclusion::NotReliant => "The background hardly moves the answer".into(),
        Conclusion::Unclear => "Leaning on the background is neither shown nor ruled out".into(),
    };
    let sought = count(values.n + values.left_out, "image");
    let images = match values.left_out {
        0 => sought,
        _ => format!("the {} of {sought} that allow it", grouped(values.n)),
    };
    format!(
        "{lead}. It gets {} of the objects on a background of their class and {} on another's: a \
         gap of {}. The background alone gives {}, against {} at baseline ({images}; {}).",
        percent(values.accuracies.same_background.value),
        percent(values.accuracies.other_background.value),
        gap(values.gap),
        percent_with_interval(values.accuracies.background_only),
        percent(values.chance),
        objects_in_words(under_test)
    )
}

fn named<T>(variants: Variants<T>) -> [(&'static str, T); 5] {
    [
        ("as it is", variants.original),
        ("object alone", variants.object_only),
        ("background alone", variants.background_only),
        ("on its class's background", variants.same_background),
        ("on another class's", variants.other_background),
    ]
}

fn variants_block(under_test: &ModelUnderTest, values: &Values) -> Block {
    let caption = format!(
        "In percent, with {}. The baseline is {}.",
        under_test.corpus.settings.intervals(),
        percent(values.chance)
    );
    let line = |(name, accuracy)| vec![Cell::text(name), Cell::Plotted(accuracy, values.chance)];
    let table = Table::figure(["", "accuracy"], named(values.accuracies).map(line));
    Block::new("Accuracy with and without the background", caption, table).on_screen()
}

fn classes_block(classes: &[Row]) -> Block {
    let line =
        |row: &Row| vec![Cell::text(&row.class), Cell::Rate(row.gap), Cell::Number(grouped(row.n))];
    let table =
        Table::figure(["class", "gap", "images"], classes.iter().take(CLASSES_SHOWN).map(line));
    Block::new("The gap by class", "In points.", table)
}

fn example_row(under_test: &ModelUnderTest, example: Example) -> (String, Vec<Tile>) {
    let Example { case, canvases, predictions } = example;
    let tiles =
        named(canvases).into_iter().zip(named(predictions)).map(|((name, canvas), (_, output))| {
            let caption = format!("{name}: {}", under_test.name_of(output));
            Tile { path: String::new(), ..tile(under_test, &case, &canvas, caption) }
        });
    let title = format!("{} ({})", under_test.label_of(&case), under_test.corpus.path(case.image));
    (title, tiles.collect())
}
