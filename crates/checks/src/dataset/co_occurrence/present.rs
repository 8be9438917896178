//! The pairs in words, in a table and in a gallery.

use corpus::Corpus;
use corpus::probes::Categories;
use report::{Block, Cell, Finding, Table};
use words::{count, list, percent, percent_with_interval};

use super::{Measurement, Pair};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::priorities::{Cause, CueLevels, Diagnosis, Evidence, LevelOrigin, Weight};

const PAIRS_SHOWN: usize = 25;
const PAIRS_PICTURED: usize = 5;

pub(super) fn present(corpus: &Corpus, Measurement { values, images }: Measurement) -> Outcome {
    let tested = format!(
        "{} tested on {}",
        count(values.pairs_tested, "pair"),
        count(values.images, "independent image")
    );
    let summary = match values.pairs.len() {
        0 => format!("No strong association between a class and a context is found in {tested}."),
        found => format!("Class and context are strongly associated in {found} of {tested}."),
    } + &Categories::limits_in_words(corpus, &images);
    let (never_apart, tied): (Vec<_>, Vec<_>) =
        values.pairs.iter().partition(|pair| pair.never_apart);
    let findings = [
        finding(
            corpus,
            "never-apart",
            "Some classes are never seen apart from their context",
            &never_apart,
        ),
        finding(
            corpus,
            "tied",
            "Some classes come with a context far more often than chance",
            &tied,
        ),
    ];
    let blocks = table(&values.pairs).into_iter().chain(examples(corpus, &values.pairs)).collect();
    Outcome::new(summary, values, blocks).with(findings.into_iter().flatten())
}

/// A context that is an attribute's value is also a cue of `shortcuts`.
fn diagnose(corpus: &Corpus, pair: &Pair, finding: Finding) -> Diagnosis {
    let (images, own_class) =
        (&corpus.members[0], corpus.classes().iter().position(|class| *class == pair.context));
    let of_attribute = || {
        Categories::of_all(corpus, images).into_iter().find_map(|values| {
            let level = values
                .names
                .iter()
                .position(|name| format!("{}={name}", values.attribute) == pair.context)?;
            Some((
                Some(Cause::Attribute(values.attribute.clone())),
                Vec::from_iter(values.of_image.iter().map(|value| *value == Some(level))),
            ))
        })
    };
    let (cause, has) = match own_class {
        Some(class) => (
            Some(Cause::Context),
            images.iter().map(|&image| corpus.labels(image).contains(&class)).collect(),
        ),
        None => of_attribute().unwrap_or_default(),
    };
    let levels = images.iter().copied().zip(has.into_iter().map(usize::from)).collect();
    let [of_class, others] =
        [pair.with_class, pair.without_class].map(|share| percent(share.value));
    let title = format!(
        "{of_class} of the images of {} have {}, and {others} of the others.",
        pair.class, pair.context
    );
    let cue =
        CueLevels { levels, own_class, origin: LevelOrigin::Stated, separates_a_class: false };
    let weight = if own_class.is_some() { Weight::Commonplace } else { Weight::Minor };
    Diagnosis::new(finding, cause, weight).titled(title).shown_by(Evidence::Cue(cue))
}

fn finding(corpus: &Corpus, id: &str, lead: &str, pairs: &[&Pair]) -> Option<Diagnosis> {
    let clause = |pair: &&Pair| {
        format!(
            "{} appears with {} in {} of its {}, against {} of the other images",
            pair.class,
            pair.context,
            percent_with_interval(pair.with_class),
            count(pair.images, "independent image"),
            percent(pair.without_class.value)
        )
    };
    let summary = format!("{lead}: {}.", list(pairs.iter().map(clause), 3));
    let action = "Add images of the class without that context, and of the context without the \
                  class. Test on both.";
    let finding = Finding {
        paths: corpus.paths(pairs.iter().flat_map(|pair| pair.together.iter().copied())),
        ..Finding::warning(id, summary, action)
    };
    Some(diagnose(corpus, pairs.first()?, finding))
}

fn table(pairs: &[Pair]) -> Option<Block> {
    let line = |pair: &Pair| {
        vec![
            Cell::text(&pair.class),
            Cell::text(&pair.context),
            Cell::Shaded(pair.with_class),
            Cell::Shaded(pair.without_class),
            Cell::number(pair.images),
        ]
    };
    let table = Table::figure(
        ["class", "context", "with the class", "without it", "independent images"],
        pairs.iter().take(PAIRS_SHOWN).map(line),
    );
    let caption = format!(
        "How often the context is present, for the {} strongest pairs.",
        pairs.len().min(PAIRS_SHOWN)
    );
    (!pairs.is_empty()).then(|| Block::new("Classes and their contexts", caption, table))
}

fn examples(corpus: &Corpus, pairs: &[Pair]) -> Option<Block> {
    let row = |pair: &Pair| {
        let tiles = pair.together.iter().take(ROW_LENGTH).map(|&image| corpus.tile(image, ""));
        (format!("{} with {}", pair.class, pair.context), tiles.collect())
    };
    gallery("Seen together", "", pairs.iter().take(PAIRS_PICTURED).map(row))
}
