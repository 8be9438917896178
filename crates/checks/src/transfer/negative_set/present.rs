//! The drops in words and tables, and the negatives that cause them.

use corpus::probes::Loss;
use corpus::{Corpus, ImageId};
use report::{Block, Cell, Finding, Table};
use words::{grouped, list, percent, percent_with_interval};

use super::{MOST_CLASSES, Measurement, NarrowSet, Row, Values};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;
use crate::handover::RuledOut;
use crate::priorities::{Cause, Diagnosis, Weight};
use crate::transfer::upper_limit;

const ROWS_SHOWN: usize = 12;

pub(super) fn present(corpus: &Corpus, measurement: Measurement) -> Outcome {
    let Measurement { values, worst, narrow, is_unclear, is_capped } = measurement;
    let lead = match (narrow.is_empty(), is_unclear) {
        (false, _) => "Some negative sets are too narrow",
        (_, true) => "A narrow negative set is neither shown nor ruled out",
        _ => "No negative set is shown to be narrow",
    };
    let among = if is_capped {
        format!(", among the {MOST_CLASSES} largest classes")
    } else {
        String::new()
    };
    let Row { dataset, loss, .. } = &values.rows[worst];
    let summary = format!("{lead}{among}. At worst, for {dataset}, {}.", in_words(corpus, loss));
    let (blocks, findings) = (
        blocks(corpus, &values),
        narrow
            .iter()
            .map(|set| Diagnosis::new(finding(corpus, set), Cause::Source, Weight::Notable)),
    );
    let ruled_out = ruled_out(&values, &narrow);
    Outcome::new(summary, values, blocks)
        .handing_over(ruled_out)
        .inconclusive_if(is_unclear)
        .with(findings)
}

/// One class's interval leaves out how much its probe depends on the sample, so it bounds nothing.
fn ruled_out(values: &Values, narrow: &[NarrowSet]) -> Option<RuledOut> {
    let is_clear = |row: &&Row| narrow.iter().all(|set| set.dataset != row.dataset);
    let limit = |rows: &[Row]| upper_limit(rows.iter().filter(is_clear).map(|row| row.loss.drop));
    Some(RuledOut(format!(
        "a drop of over {} in the mean AP of {} against pooled negatives, though one class may drop by {} or more",
        percent(limit(&values.rows)?),
        list(values.rows.iter().filter(is_clear).map(|row| &row.dataset), 4),
        percent(limit(&values.classes)?),
    )))
}

fn in_words(corpus: &Corpus, loss: &Loss) -> String {
    format!(
        "AP is {} against its own negatives and {} against pooled ones, a drop of {} ({})",
        percent(loss.own_ap.value),
        percent(loss.pooled_ap.value),
        percent_with_interval(loss.drop),
        corpus.settings.method(&corpus.settings.features)
    )
}

fn finding(corpus: &Corpus, NarrowSet { dataset, loss, classes, first }: &NarrowSet) -> Finding {
    let above_all = if classes.is_empty() {
        String::new()
    } else {
        format!(", above all for {}", list(classes, 4))
    };
    let summary = format!(
        "The negatives of {dataset} are too narrow{above_all}: {}.",
        in_words(corpus, loss)
    );
    let action = format!(
        "Expect more false alarms elsewhere. Add hard negatives with `secondpoll fix negatives`, \
         first for {}.",
        first.class.as_deref().unwrap_or_default()
    );
    Finding {
        paths: corpus.paths(first.hard_negatives.iter().copied()),
        ..Finding::warning(dataset, summary, action)
    }
}

fn blocks(corpus: &Corpus, Values { rows, classes, .. }: &Values) -> Vec<Block> {
    let shown = &classes[..classes.len().min(ROWS_SHOWN)];
    let pictures = shown.iter().filter(|row| row.loss.drop.low > 0.0).map(|row| {
        let tile = |&image: &ImageId| corpus.tile(image, corpus.names()[corpus.dataset_of(image)]);
        (format!("Taken for {}", row.name()), row.hard_negatives.iter().map(tile).collect())
    });
    let caption = format!(
        "In percent, with {}. Both tests have the same positives and as many negatives.",
        corpus.settings.intervals()
    );
    let blocks = [
        Some(table("Own negatives against pooled ones", &caption, rows).on_screen()),
        Some(table("The surest drops by class", &caption, shown)),
        gallery("The foreign negatives that fool it", "None of these has the class.", pictures),
    ];
    blocks.into_iter().flatten().collect()
}

impl Row {
    fn name(&self) -> String {
        self.class
            .as_ref()
            .map_or(self.dataset.clone(), |class| format!("{class} by {}", self.dataset))
    }
}

fn table(title: &str, caption: &str, rows: &[Row]) -> Block {
    let line = |row: &Row| {
        let Loss { own_ap, pooled_ap, drop, chance, positives } = row.loss;
        let rates = [own_ap, pooled_ap, drop].map(Cell::Rate);
        [Cell::Text(row.name())]
            .into_iter()
            .chain(rates)
            .chain([percent(chance), grouped(positives)].map(Cell::Number))
            .collect()
    };
    Block::new(
        title,
        caption,
        Table::figure(
            ["", "AP, own", "AP, pooled", "drop", "baseline", "positives"],
            rows.iter().map(line),
        ),
    )
}
