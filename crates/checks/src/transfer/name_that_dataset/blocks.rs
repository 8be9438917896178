//! The tables, the gallery and the learning curve.

use corpus::probes::Difference;
use corpus::{Corpus, Decision, ImageId, Mode};
use report::{Block, Cell, Curve, Curves, Figure, Gallery, Table};
use stats::Estimate;
use words::{count, grouped, percent};

use super::ablations::matches_files;
use super::{ABLATION_REPEATS, Measurement, Pair, Values};
use crate::transfer::EVEN_CHANCE;

const PAIRS_SHOWN: usize = 10;

pub(super) fn blocks(corpus: &Corpus, measured: &Measurement) -> Vec<Block> {
    let (values, source) = (&measured.values, corpus.settings.mode.source());
    let blocks = [
        Some(ablations(corpus, measured)),
        differences(corpus, &values.differences),
        (measured.decision == Decision::Found)
            .then(|| gallery(corpus, &measured.most_recognisable)),
        Some(confusion(corpus, &measured.confusion)),
        (values.pairs.len() > 1).then(|| pairs(source, &values.pairs)),
        Some(learning_curve(corpus, values)),
    ];
    blocks.into_iter().flatten().collect()
}

fn ablations(corpus: &Corpus, Measurement { values, ablations, .. }: &Measurement) -> Block {
    let row = |label: String, accuracy: Estimate, chance: f64| {
        vec![Cell::Text(label), Cell::Plotted(accuracy, chance), Cell::number(percent(chance))]
    };
    let ablation = |label: String, accuracy: Estimate| row(label, accuracy, values.chance);
    let chosen = &corpus.settings.features.name;
    let same_files = format!("{chosen}, same size and quality");
    let mut rows = Vec::new();
    rows.extend(
        ablations.shuffled.map(|rate| ablation("shuffled sources (the control)".into(), rate)),
    );
    rows.extend(ablations.cues.iter().map(|row| ablation(row.cue.label.into(), row.accuracy)));
    rows.push(ablation(format!("{chosen} features"), values.accuracy));
    rows.extend(
        ablations.class_matched.map(|rate| ablation(format!("{chosen}, same class mix"), rate)),
    );
    rows.extend(ablations.file_matched.map(|rate| ablation(same_files.clone(), rate)));
    for Pair { datasets: [a, b], accuracy } in &ablations.matched_pairs {
        rows.push(row(format!("{same_files}: {a} or {b}"), *accuracy, EVEN_CHANCE));
    }
    let source = corpus.settings.mode.source();
    let repeats = match values.repeats {
        repeats if repeats > ABLATION_REPEATS => {
            format!("{repeats} repeats for {chosen} features and {ABLATION_REPEATS} for the rest")
        }
        repeats => count(repeats, "repeat"),
    };
    let mut caption = format!(
        "Each cue alone, with {} and {} for testing per {source}; {repeats}; {}.",
        count(values.train_per_dataset, "training image"),
        grouped(values.test_per_dataset),
        corpus.settings.intervals(),
    );
    if ablations.file_matched.is_none() && matches_files(corpus) {
        caption += " Too few images are alike in size and JPEG quality across all the \
                    datasets to match them.";
    }
    let block = Block::new(
        "What gives the source away",
        caption,
        Table::figure(["cue", "source named, %", "chance"], rows),
    );
    Block { on_screen: corpus.settings.mode == Mode::Compare, ..block }
}

fn differences(corpus: &Corpus, differences: &[Difference]) -> Option<Block> {
    let caption = "The AUC is for telling its images from the others by that property; 0.5 is \
                   chance. The background is the image's outer border.";
    (!differences.is_empty()).then(|| {
        Block::new(
            "What differs most",
            caption,
            Difference::table(corpus.settings.mode.source(), differences),
        )
    })
}

fn gallery(corpus: &Corpus, by_source: &[Vec<ImageId>]) -> Block {
    let tiles =
        |images: &Vec<ImageId>| images.iter().map(|&image| corpus.tile(image, "")).collect();
    let rows = corpus.pools.sources.iter().cloned().zip(by_source.iter().map(tiles));
    let caption =
        "The test images that the probe placed with the widest margin: each source's signature.";
    Block::new(
        "The most recognisable images",
        caption,
        Figure::Gallery(Gallery { rows: rows.collect() }),
    )
}

fn confusion(corpus: &Corpus, matrix: &[Vec<Estimate>]) -> Block {
    let names: Vec<&str> = corpus.pools.sources.iter().map(String::as_str).collect();
    let (method, source) =
        (corpus.settings.method(&corpus.settings.features), corpus.settings.mode.source());
    let rows = names.iter().zip(matrix).map(|(&name, row)| {
        [Cell::text(name)].into_iter().chain(row.iter().copied().map(Cell::Shaded)).collect()
    });
    Block::new(
        format!("Which {source} is taken for which"),
        format!(
            "The confusion matrix: each row shows where one {source}'s test images were placed \
             ({method})."
        ),
        Table::figure(["from \\ taken for"].iter().chain(&names).copied(), rows),
    )
}

fn pairs(source: &str, pairs: &[Pair]) -> Block {
    let row = |Pair { datasets: [a, b], accuracy }: &Pair| {
        vec![Cell::Text(format!("{a} and {b}")), Cell::Plotted(*accuracy, EVEN_CHANCE)]
    };
    Block::new(
        format!("Which {source}s resemble each other"),
        format!(
            "The probe's accuracy when it chooses between two {source}s, the most alike \
             first. Chance is 50%."
        ),
        Table::figure(["pair", "told apart"], pairs.iter().take(PAIRS_SHOWN).map(row)),
    )
}

fn learning_curve(corpus: &Corpus, Values { learning_curve, chance, .. }: &Values) -> Block {
    let (method, source) =
        (corpus.settings.method(&corpus.settings.features), corpus.settings.mode.source());
    let points = learning_curve
        .iter()
        .map(|point| (point.train_per_dataset as f64, point.accuracy))
        .collect();
    Block::new(
        "The learning curve",
        format!(
            "A curve that still rises means that more images would tell the {source}s apart even \
             better."
        ),
        Figure::Curves(Curves {
            x_label: format!("training images per {source}"),
            baseline: (format!("chance, {}", percent(*chance)), *chance),
            curves: vec![Curve { name: method, points }],
        }),
    )
}
