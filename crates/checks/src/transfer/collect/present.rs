//! The advice in words, a table and a gallery.

use std::fmt;

use corpus::probes::ProbedCorpus;
use corpus::{Corpus, ImageId};
use report::{Block, Cell, Table};
use serde::Serializer;
use words::{count, list, percent, percent_with_interval};

use super::{Description, Measurement, Row, TRAITS_NAMED, Values, costliest_first};
use crate::engine::Outcome;
use crate::engine::outcome::gallery;

pub(super) fn present(
    corpus: &ProbedCorpus,
    Measurement { values, kind_count }: Measurement,
) -> Outcome {
    let (summary, blocks) = (summary(corpus, &values, kind_count), blocks(corpus, &values));
    Outcome::new(summary, values, blocks)
}

/// "mug as in amazon, with brighter backgrounds"
impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let class = self.class.as_deref().unwrap_or("images");
        if let Some(predicate) = &self.predicate {
            let of_class =
                self.class.as_ref().map_or(String::new(), |class| format!(" of {class}"));
            return write!(out, "images{of_class} that {}", crate::names::in_words(predicate));
        }
        if self.traits.is_empty() {
            return write!(out, "{class} like {}", self.example);
        }
        let source = self.source.as_deref().unwrap_or("the others");
        write!(out, "{class} as in {source}, with {}", list(&self.traits, TRAITS_NAMED))
    }
}

pub(super) fn as_text<S: Serializer>(kind: &Description, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(kind)
}

fn summary(corpus: &Corpus, values: &Values, kinds: usize) -> String {
    let mut sentences = match values.rows.iter().min_by(|a, b| costliest_first(a, b)) {
        None => vec![format!(
            "No dataset clearly lacks a kind of image that the others have, of {} in {}.",
            count(kinds, "kind"),
            count(values.n, "independent image")
        )],
        Some(Row { dataset, kind, share, others_share, error, .. }) => {
            let errors = error.map_or_else(String::new, |error| {
                format!(", and its probe gets {} of them wrong", percent_with_interval(error))
            });
            let mut unadvised = corpus.names();
            unadvised.retain(|name| values.rows.iter().all(|row| row.dataset != *name));
            let first = format!(
                "To collect first, for {dataset}: {kind}. They are {} of its images and {} of the \
                 others'{errors}.",
                percent(share.value),
                percent(others_share.value),
            );
            let rest = (!unadvised.is_empty()).then(|| {
                format!(
                    "No lack shows for {}, though in a small dataset one could hide.",
                    list(unadvised, 4)
                )
            });
            [first].into_iter().chain(rest).collect()
        }
    };
    let missing = values.missing_classes.iter().take(2);
    sentences.extend(missing.map(|(name, classes)| format!("{name} has no {}.", list(classes, 3))));
    sentences.join(" ")
}

fn blocks(corpus: &Corpus, Values { rows, n, .. }: &Values) -> Vec<Block> {
    let line = |row: &Row| {
        vec![
            Cell::text(&row.dataset),
            Cell::number(percent(row.share.value)),
            Cell::Rate(row.others_share),
            Cell::or_dash(row.error, Cell::Rate),
            Cell::Text(row.kind.to_string()),
        ]
    };
    let caption = format!(
        "Kinds are k-means clusters of {} in {} features, each described against the dataset that lacks \
         it. Errors are those of that dataset's probe on the kind.",
        count(*n, "independent image"),
        corpus.settings.features.name
    );
    let table =
        Table::figure(["for", "it has", "the others", "errors", "kind"], rows.iter().map(line));
    let table =
        (!rows.is_empty()).then(|| Block::new("What to collect", caption, table).on_screen());
    let tile =
        |&image: &ImageId| corpus.tile(image, &corpus.datasets[corpus.dataset_of(image)].name);
    let pictures = rows.iter().map(|row| {
        (format!("For {}: {}", row.dataset, row.kind), row.pictured.iter().map(tile).collect())
    });
    let pictures = gallery("The kinds that each lacks", "The most typical images first.", pictures);
    table.into_iter().chain(pictures).collect()
}
