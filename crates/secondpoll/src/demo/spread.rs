//! The three experiments again with other seeds, to show how much their results move.

use corpus::probes::{DomainClassifier, Mix, ProbedCorpus, Transfer};
use corpus::{Pool, SkipReason};
use rayon::prelude::*;
use report::{Block, Cell, CheckReport, Table};
use serde_json::json;
use words::percent;

/// One figure of one run.
struct Figure {
    check: &'static str,
    name: String,
    value: f64,
}

/// Adds a table and a `seeds` value to each check. The first seed is that of `first`.
pub(super) fn add(
    checks: &mut [CheckReport],
    first: &ProbedCorpus,
    seeds: u64,
    generate: impl Fn(u64) -> ProbedCorpus + Sync,
) {
    let start = first.settings.seed;
    let run = |offset: u64| match offset {
        0 => figures(first),
        _ => figures(&generate(start.wrapping_add(offset))),
    };
    let runs: Vec<Vec<Figure>> =
        (0..seeds).into_par_iter().filter_map(|offset| run(offset).ok()).collect();
    for check in checks {
        let of_check = runs[0].iter().enumerate().filter(|(_, figure)| figure.check == check.name);
        let series: Vec<(&String, Vec<f64>)> = of_check
            .map(|(i, figure)| (&figure.name, runs.iter().map(|run| run[i].value).collect()))
            .collect();
        let row = |(name, values): &(&String, Vec<f64>)| {
            let ends = [f64::min, f64::max].map(|end| values.iter().copied().fold(values[0], end));
            [Cell::text(*name)]
                .into_iter()
                .chain(ends.map(|end| Cell::number(percent(end))))
                .collect()
        };
        let (title, caption) = match check.name {
            "name-that-dataset" => ("Source named", "Fresh images each time."),
            "cross-dataset" => ("The drop", "By the dataset trained on."),
            _ => ("Held-out accuracy", "By the dataset held out."),
        };
        let table = Table::figure(["", "lowest", "highest"], series.iter().map(row));
        check
            .blocks
            .push(Block::new(format!("{title} over {seeds} seeds"), caption, table).on_screen());
        let values: serde_json::Map<_, _> =
            series.into_iter().map(|(name, values)| (name.clone(), json!(values))).collect();
        check.values.insert("seeds".into(), values.into());
    }
}

fn figures(corpus: &ProbedCorpus) -> Result<Vec<Figure>, SkipReason> {
    let (features, names) = (&corpus.settings.features.parts, corpus.names());
    let classifier = DomainClassifier::draw(
        corpus,
        corpus.pools.get(Pool::Sources),
        &|image| corpus.class_stratum(image),
        Mix::Own,
        "name",
    );
    let figure = |check, name: &str, value| Figure { check, name: name.into(), value };
    let accuracy = classifier.map(|classifier| {
        figure("name-that-dataset", "accuracy", classifier.predict(features).accuracy().value)
    });
    let mut figures: Vec<Figure> = accuracy.into_iter().collect();
    let transfer = Transfer::draw(corpus)?;
    for (home, row) in transfer.chosen_matrix()?.iter().enumerate() {
        let others: Vec<usize> = (0..names.len()).filter(|&dataset| dataset != home).collect();
        let away = others.iter().map(|&dataset| row[dataset].score.value).sum::<f64>()
            / others.len() as f64;
        figures.push(figure("cross-dataset", names[home], 1.0 - away / row[home].score.value));
        let held_out = transfer.scores(features, &others, &[home])?[0].score.value;
        figures.push(figure("leave-one-out", names[home], held_out));
    }
    Ok(figures)
}
