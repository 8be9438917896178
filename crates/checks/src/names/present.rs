//! The names in a summary, in tables and beside their images.

use corpus::Corpus;
use corpus::describing::{Description, MOST_SEEN, Name, State, View};
use evaluation::Evaluation;
use evaluation::metric::Metric;
use report::{Block, Cell, Table};
use words::{count, grouped, list, percent};

use super::conditions::ConditionRow;
use super::findings::diagnose;
use super::{Measurement, Row, Values, tile, unit};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};

pub(super) fn present(
    corpus: &Corpus,
    evaluation: Option<&Evaluation>,
    found: Measurement,
) -> Outcome {
    let [unnamed, too_few, passed_over] = [State::Searched, State::TooFew, State::PassedOver]
        .map(|wanted| found.unnamed(|state| state == wanted));
    let [too_few, passed_over] = [too_few, passed_over].map(|mut subjects| {
        subjects.retain(|subject| !unnamed.contains(subject));
        subjects
    });
    let Measurement { naming, conditions } = found;
    let named = Vec::from_iter(naming.descriptions.iter().filter(|found| !found.names.is_empty()));
    let findings = named.iter().map(|found| diagnose(corpus, evaluation, found));
    let few = conditions.iter().filter_map(|row| row.diagnosis(corpus.settings.mode));
    let findings = Vec::from_iter(findings.chain(few));

    let of = |subjects: &[String], sentence: &dyn Fn(String) -> String| {
        (!subjects.is_empty()).then(|| sentence(list(subjects, 4)))
    };
    let sentences = [
        (!named.is_empty()).then(|| {
            format!("Confirmed {}.", count(naming.names().count(), "model-labelled name"))
        }),
        of(&unnamed, &|subjects| {
            format!("Whatever sets {subjects} apart has no name that could be confirmed.")
        }),
        (naming.seen > 0).then(|| format!("SigLIP saw {}.", count(naming.seen, "image"))),
        (!conditions.is_empty()).then(|| {
            format!("It labelled every image for {}.", count(naming.conditions.len(), "condition"))
        }),
    ];
    let unsearched = [
        of(&too_few, &|subjects| format!("Too few independent images to search: {subjects}.")),
        of(&passed_over, &|subjects| {
            format!("Left out, as {MOST_SEEN} images do not reach them: {subjects}.")
        }),
    ];
    let summary = Vec::from_iter(sentences.into_iter().chain(unsearched).flatten()).join(" ");

    let rows = Vec::from_iter(naming.names().map(|(found, name)| row(evaluation, found, name)));
    let pictures = naming.names().map(|(found, name)| {
        let title = format!("{}: {}", found.contrast.subject, name.concept.phrase);
        (title, spaced(&name.examples).map(|view| tile(corpus, view)).collect())
    });
    let of_conditions = conditions.iter().map(|row| {
        let views = Vec::from_iter(row.members.iter().copied().map(View::of));
        (
            format!("{}: {}", row.subject, row.phrase),
            spaced(&views).map(|view| tile(corpus, view)).collect(),
        )
    });
    let caption = "These images are model-labelled. They are spread over all that got the label, so check that it fits.";
    let blocks = [
        (!rows.is_empty()).then(|| names_table(corpus, &rows)),
        (!conditions.is_empty()).then(|| conditions_table(evaluation, &conditions)),
        gallery("The images behind each name", caption, pictures.chain(of_conditions)),
    ];
    let unsearched = [too_few, passed_over].concat();
    let is_partial = !unsearched.is_empty();
    let values = Values { rows, unnamed, unsearched, conditions, seen: naming.seen };
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .inconclusive_if(is_partial)
        .with(findings)
}

/// Takes a row's worth at even steps, so that a doubtful label shows as well as a clear one.
fn spaced(views: &[View]) -> impl Iterator<Item = View> {
    let shown = views.len().min(ROW_LENGTH);
    (0..shown).map(move |place| views[place * views.len() / shown])
}

fn row(evaluation: Option<&Evaluation>, found: &Description, name: &Name) -> Row {
    let errors = evaluation.and_then(|evaluation| {
        let means = evaluation.loss_by_name(found, name)?.means;
        Some(means.map(|mean| evaluation.unscaled(mean.interval(evaluation.confidence))))
    });
    Row {
        subject: found.contrast.subject.clone(),
        phrase: name.concept.phrase.to_string(),
        kind: name.concept.kind,
        unit: unit(found.contrast.is_of_crops),
        share: name.shares[0],
        others_share: name.shares[1],
        n: found.tested[0].len(),
        others_n: found.tested[1].len(),
        error: errors.map(|errors| errors[0]),
        others_error: errors.map(|errors| errors[1]),
        holds_for_clusters: found.few_clusters,
        agreement: name.labels.agreement,
    }
}

fn names_table(corpus: &Corpus, rows: &[Row]) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(&row.subject),
            Cell::text(&row.phrase),
            Cell::Rate(row.share),
            Cell::Number(percent(row.others_share.value)),
            Cell::Number(count(row.n, row.unit)),
        ]
    };
    let caption = format!(
        "Model-labelled by SigLIP, on the half of the images that did not choose the name, with {}.",
        corpus.settings.intervals()
    );
    let table = Table::figure(
        ["subject", "name", "its share, %", "the others'", "of"],
        rows.iter().map(line),
    );
    Block::new("What sets them apart (model-labelled)", caption, table).on_screen()
}

fn conditions_table(evaluation: Option<&Evaluation>, rows: &[ConditionRow]) -> Block {
    let line = |row: &ConditionRow| {
        let error = evaluation.map(|all| {
            Cell::number_or_dash(row.error.map(|error| all.loss().definition().in_words(error)))
        });
        let counts = [row.images, row.of].map(|images| Cell::Number(grouped(images)));
        [Cell::text(&row.phrase), Cell::text(&row.subject)]
            .into_iter()
            .chain(counts)
            .chain(error)
            .collect()
    };
    let header = ["condition", "in", "images", "of"]
        .into_iter()
        .chain(evaluation.map(|all| all.loss().name()));
    let caption =
        "SigLIP labelled every image. It misses some and imagines others, so look at the pictures.";
    Block::new(
        "Your conditions (model-labelled)",
        caption,
        Table::figure(header, rows.iter().map(line)),
    )
    .on_screen()
}
