use corpus::Decision;
use evaluation::ModelUnderTest;
use report::{Block, Cell, Figure, Finding, Plot, Series, Table, Tile};
use vision::{Canvas, Plane};
use words::{count, percent, percent_with_interval};

use super::maps::DELETED;
use super::{Example, Measurement, Values};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;
use crate::model::{objects_in_words, tile};

pub(super) fn present(under_test: &ModelUnderTest, measurement: Measurement) -> Outcome {
    let summary = summary(under_test, &measurement);
    let mut blocks = vec![shares_block(&measurement.values)];
    blocks.extend(maps_block(under_test, &measurement));
    blocks.push(deletion_block(&measurement));
    let Measurement { values, decision, off_object, .. } = measurement;
    let action = "Look at the maps in --html, and collect images in which what it goes by does \
                  not come with the class.";
    let finding = (decision == Decision::Found).then(|| Finding {
        paths: off_object.into_iter().map(|image| under_test.corpus.path(image)).collect(),
        ..Finding::warning("wrong-reason", summary.clone(), action)
    });
    let coverage = under_test.coverage_of(values.n, 0);
    Outcome::new(summary, values, blocks)
        .covering(coverage)
        .inconclusive_if(decision == Decision::Unclear)
        .with(finding)
}

fn summary(under_test: &ModelUnderTest, measurement: &Measurement) -> String {
    let values = &measurement.values;
    let lead = match measurement.decision {
        Decision::Found if measurement.are_objects_estimated => {
            "If the estimated objects are the real ones, the model is mostly right for the wrong \
             reason"
        }
        Decision::Found => "The model is mostly right for the wrong reason",
        Decision::Absent => "The evidence mostly lies on the object",
        Decision::Unclear => "Whether the evidence lies on the object is unclear",
    };
    let method = values.method;
    format!(
        "{lead}. The object holds {} of the evidence, against {} of the area and {} for always \
         pointing at the centre. In {} of {}, it does not favour the object ({method} maps; {}).",
        percent_with_interval(values.on_object),
        percent(values.area.value),
        percent(values.centre.value),
        percent_with_interval(values.wrong_reason),
        count(values.n, "right answer"),
        objects_in_words(under_test)
    )
}

fn shares_block(values: &Values) -> Block {
    let shares = [
        ("the model's evidence", values.on_object),
        ("spread evenly", values.area),
        ("always at the centre", values.centre),
    ];
    let lines =
        shares.map(|(name, share)| vec![Cell::text(name), Cell::Plotted(share, values.area.value)]);
    Block::new(
        "Where the evidence lies",
        "In percent.",
        Table::figure(["", "on the object"], lines),
    )
}

fn maps_block(under_test: &ModelUnderTest, measurement: &Measurement) -> Option<Block> {
    let rows = [
        ("Right for the wrong reason", &measurement.worst_examples),
        ("Most on the object", &measurement.best_examples),
    ];
    let rows = rows.map(|(title, examples)| {
        (title.into(), examples.iter().map(|example| map_tile(under_test, example)).collect())
    });
    gallery("The maps", "Red is what the answer rests on; the outline is the object.", rows)
}

fn map_tile(under_test: &ModelUnderTest, example: &Example) -> Tile {
    let Example { case, canvas, map, shares, outline } = example;
    let caption = format!(
        "{}: {} on {} of the area",
        under_test.label_of(case),
        percent(shares.saliency),
        percent(shares.area)
    );
    let [width, height] = canvas.size();
    Tile {
        outlines: vec![*outline],
        aspect: width as f64 / height as f64,
        ..tile(under_test, case, &overlay(canvas, map), caption)
    }
}

/// Dims the image where it does not matter, and reddens it where it does.
fn overlay(canvas: &Canvas, map: &Plane) -> Canvas {
    let ([width, height], side) = (canvas.size(), map.width() as f32);
    let top = map.values().iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    canvas.map(|channel, place, level| {
        let at = |place: usize, length: usize| (place as f32 + 0.5) * side / length as f32 - 0.5;
        let heat = 0.6 * map.between(at(place % width, width), at(place / width, height)) / top;
        (1.0 - heat) * 0.75 * level + heat * [255.0, 40.0, 0.0][channel]
    })
}

fn deletion_block(Measurement { values, mean_curves, .. }: &Measurement) -> Block {
    let series = |name: &str, curve: &[f64]| {
        Series::line(name, DELETED.into_iter().zip(curve).map(|(share, &left)| [share, left]))
    };
    let plot = Plot {
        labels: ["share deleted".into(), "mean probability of the right class".into()],
        is_of_counts: false,
        series: vec![
            series("most salient first", &mean_curves.by_saliency),
            series("at random", &mean_curves.at_random),
        ],
    };
    let [salient, random] = [values.deletion, values.random_deletion].map(percent_with_interval);
    let caption = format!("Faithful maps fall first. The areas are {salient} and {random}.");
    Block::new("Deletion curves", caption, Figure::Plot(plot))
}
