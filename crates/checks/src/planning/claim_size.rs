//! The size of a claim in words, with a row for each requirement.

use evaluation::sizing::{ClaimSize, SizedPart};
use report::{Block, Cell, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::Confidence;
use words::{count, figure, list, rate};

const ROWS_SHOWN: usize = 10;
/// A smaller saving is not worth a sample that is no longer a random one of the field.
const LEAST_SAVING: f64 = 0.2;

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct ClaimValues {
    /// Each requirement, on the whole and on each group. The one that decides the size comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Vec<SizedRequirement>>")]
    requirements: Vec<SizedRequirement>,
    /// The images of each label among the `trials`, on average.
    #[serde(skip_serializing_if = "Option::is_none")]
    by_label: Option<ByLabel>,
    /// The images that are enough if they can be chosen by their label.
    #[serde(skip_serializing_if = "Option::is_none")]
    enriched: Option<ByLabel>,
    /// The clusters, like the pilot's, that the `trials` come in.
    #[serde(skip_serializing_if = "Option::is_none")]
    clusters: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
struct ByLabel {
    positives: u64,
    negatives: u64,
}

#[derive(Serialize, JsonSchema)]
struct SizedRequirement {
    text: String,
    limit: f64,
    expected: f64,
    /// The images that count in it, such as the positives for a sensitivity.
    n: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors_allowed: Option<u64>,
    /// The chance that it holds in a test of the planned size.
    power: f64,
}

impl ClaimValues {
    pub(super) fn new(size: &ClaimSize) -> Self {
        let by_label = |counts: [f64; 2]| {
            let [positives, negatives] = counts.map(|images| images as u64);
            ByLabel { positives, negatives }
        };
        let requirement = |sized: &SizedPart| SizedRequirement {
            text: requirement_in_words(sized),
            limit: sized.part.limit,
            expected: sized.part.expected,
            n: sized.cases as u64,
            errors_allowed: sized.errors_allowed.map(|errors| errors as u64),
            power: sized.chance,
        };
        Self {
            requirements: size.parts.iter().map(requirement).collect(),
            by_label: of_each_label(size).map(by_label),
            enriched: size.enriched.map(by_label),
            clusters: clusters(size).map(|clusters| clusters as u64),
        }
    }
}

fn of_each_label(size: &ClaimSize) -> Option<[f64; 2]> {
    let positives = (size.images? * size.prevalence?).round();
    Some([positives, size.images? - positives])
}

fn clusters(size: &ClaimSize) -> Option<f64> {
    let pilot = size.pilot.filter(|pilot| pilot.clusters < pilot.images)?;
    Some((size.images? * pilot.clusters as f64 / pilot.images as f64).ceil())
}

/// "sensitivity at least 90.0%"
fn requirement_in_words(SizedPart { part, .. }: &SizedPart) -> String {
    let side = if part.definition.sign() < 0.0 { "at least" } else { "at most" };
    format!("{} {side} {}", part.name, part.definition.spell(part.limit))
}

/// "224 positives and 301 negatives"
fn labels_in_words([positives, negatives]: [f64; 2]) -> String {
    let kinds = [(positives, "positive"), (negatives, "negative")].into_iter();
    list(
        kinds
            .filter(|&(images, _)| images > 0.0)
            .map(|(images, noun)| count(images as usize, noun)),
        2,
    )
}

fn cases_in_words(sized: &SizedPart) -> String {
    format!("{} {}", figure(sized.cases), sized.part.cases.name())
}

pub(super) fn in_words(size: &ClaimSize, name: &str, confidence: Confidence) -> String {
    let unit = if size.pilot.is_some_and(|pilot| pilot.is_per_case) { "case" } else { "image" };
    let amount = match (size.images, size.enriched) {
        (Some(images), _) => {
            let within =
                clusters(size).map(|n| format!(" in about {}", count(n as usize, "cluster")));
            let labels =
                of_each_label(size).map(|both| format!(", with about {}", labels_in_words(both)));
            count(images as usize, &format!("random {unit}"))
                + &String::from_iter(within.into_iter().chain(labels))
        }
        (None, Some(enriched)) => labels_in_words(enriched),
        (None, None) => list(size.parts.iter().map(cases_in_words), usize::MAX),
    };
    let basis = match size.pilot {
        _ if size.is_least => "if the model makes no error on them. Only a far better model is likely to pass that; --expect 'METRIC=RATE' allows for yours".into(),
        Some(pilot) => format!(
            "four times in five, if the model scores as on its {}. Those scores are estimates; --expect 'METRIC=VALUE' tries a worse one",
            count(pilot.images, &format!("test {unit}"))
        ),
        None => "four times in five, if the model scores as you expect".to_owned(),
    };
    let caveat = size.caveat.as_ref().map(|sentence| format!(" {sentence}"));
    let deciding = (size.images.is_some() && size.parts.len() > 1)
        .then(|| format!(" The {} decides the size.", size.parts[0].part.name));
    let is_worthwhile = |&(images, enriched): &(f64, [f64; 2])| {
        enriched.iter().sum::<f64>() <= (1.0 - LEAST_SAVING) * images
    };
    let saving = size.images.zip(size.enriched).filter(is_worthwhile).map(|(images, enriched)| {
        format!(
            " If you can draw by label, {} are enough, which saves {}.",
            labels_in_words(enriched),
            count((images - enriched.iter().sum::<f64>()) as usize, unit)
        )
    });
    let lack = size.images.is_none().then(|| {
        let flag = match size.prevalence {
            None => "--prevalence RATE",
            Some(_) => "--expect 'sensitivity=RATE'",
        };
        format!(" For the size of a random sample of the field, give {flag}.")
    });
    format!(
        "It takes {amount}: that shows {name} with {} {basis}.{} Draw them at random, and fix the number beforehand: testing until it passes proves nothing.",
        words::confidence(confidence),
        String::from_iter([caveat, deciding, saving, lack].into_iter().flatten())
    )
}

pub(super) fn block(size: &ClaimSize) -> Block {
    let has_counts = size.parts.iter().any(|sized| sized.errors_allowed.is_some());
    let units = if size.pilot.is_some_and(|pilot| pilot.is_per_case) { "cases" } else { "images" };
    let row = |sized: &SizedPart| {
        let (part, definition) = (&sized.part, sized.part.definition);
        let expected = part
            .piloted
            .map_or(definition.spell(part.expected), |score| definition.in_words(score));
        let allowed = has_counts.then(|| String::from_iter(sized.errors_allowed.map(figure)));
        let chance = if sized.chance > 0.999 { "over 99.9%".into() } else { rate(sized.chance) };
        let numbers = [
            Some(expected),
            Some(cases_in_words(sized).replace("images", units)),
            allowed,
            Some(chance),
        ];
        let numbers = numbers.into_iter().flatten().map(Cell::Number);
        [Cell::Text(requirement_in_words(sized))].into_iter().chain(numbers).collect()
    };
    let header = [
        Some("requirement"),
        Some("expected"),
        Some("rests on"),
        has_counts.then_some("errors allowed"),
        Some("chance"),
    ];
    let others = size.parts.len().saturating_sub(ROWS_SHOWN);
    let others =
        (others > 0).then(|| format!(" The JSON report has {} more.", figure(others as f64)));
    let caption =
        format!("The chance is that of each to hold on its own.{}", others.unwrap_or_default());
    let rows = size.parts.iter().take(ROWS_SHOWN).map(row);
    Block::new(
        "What each requirement gets",
        caption,
        Table::figure(header.into_iter().flatten(), rows),
    )
    .on_screen()
}
