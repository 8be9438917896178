//! Where the images were taken, against where people live.

use std::collections::BTreeMap;

use corpus::images::tally;
use corpus::{AlphaBudget, Corpus, Mode, SkipReason};
use report::{Area, Block, Cell, Figure, Finding, Table};
use schemars::JsonSchema;
use serde::Serialize;
use stats::{Confidence, Estimate, wilson};
use words::{count, grouped, list, percent, percent_with_interval};
use world::Country;

use crate::engine::{Check, CheckInfo, Outcome, clusters_only};
use crate::priorities::Diagnosis;

pub(crate) const CHECK: Check<Corpus, Measurement> = Check {
    info: CheckInfo {
        name: "geography",
        question: "Where in the world is it from?",
        manual: include_str!("../../../../docs/checks/geography.md"),
        modes: &[Mode::Audit],
        values_schema: Values::json_schema,
    },
    thresholds: None,
    inputs: &[],
    needs: clusters_only,
    measure,
    present,
};

/// A smaller part of the world may be absent from any honest sample.
const LEAST_POPULATION: f64 = 0.1;
/// It is scarce when its share of the images is surely below this part of its share of people.
const SCARCE_RATIO: f64 = 0.25;
/// With fewer independent images, even a region without any is not shown to be scarce.
const FEWEST_LOCATED: f64 = 100.0;
/// Below this, the located images do not speak for the dataset.
const LEAST_LOCATED_SHARE: f64 = 0.5;
/// A part of the world without images is listed from this share of its people.
const LEAST_LISTED_POPULATION: f64 = 0.02;
const COUNTRIES_SHOWN: usize = 12;

pub(crate) struct Measurement {
    values: Values,
    /// Regions and income groups.
    scarce: Vec<Row>,
    is_thin: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Geography")]
struct Values {
    /// The share of the images whose country is known. All other shares are among those.
    located: Estimate,
    /// Images by ISO alpha-2 code.
    countries: BTreeMap<&'static str, usize>,
    by_country: Vec<Row>,
    by_region: Vec<Row>,
    by_income: Vec<Row>,
    /// Values of a country column that are no known country.
    unrecognised: Vec<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(rename = "GeographyRow")]
struct Row {
    name: &'static str,
    n: usize,
    share: Estimate,
    /// Its share of the world's people.
    population: f64,
}

fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Measurement, SkipReason> {
    let (images, confidence) = (&corpus.members[0], corpus.settings.confidence);
    let unrecognised = Vec::from_iter(corpus.metadata.places.unknown.iter().cloned());
    let (located_images, countries): (Vec<_>, Vec<&Country>) =
        images.iter().filter_map(|&image| Some((image, corpus.country(image)?))).unzip();
    if countries.is_empty() {
        let unknown = unrecognised_in_words(&unrecognised);
        return Err(SkipReason::Needs(format!(
            "needs GPS in the images, or columns of coordinates or countries.{unknown}"
        )));
    }
    let located = wilson(
        countries.len() as f64 / images.len() as f64,
        corpus.effective_size(images.iter().copied()),
        confidence,
    );
    let countries = tally(countries.iter().map(|country| country.code));
    let trials = corpus.effective_size(located_images);
    let rows = |name| shares(&countries, name, trials, confidence);
    let (by_region, by_income) = (rows(|country| country.region), rows(|country| country.income));
    let is_scarce = |row: &&Row| {
        row.population >= LEAST_POPULATION && row.share.high < SCARCE_RATIO * row.population
    };
    Ok(Measurement {
        scarce: by_region.iter().chain(&by_income).filter(is_scarce).copied().collect(),
        is_thin: trials < FEWEST_LOCATED || located.value < LEAST_LOCATED_SHARE,
        values: Values {
            located,
            by_country: rows(|country| country.name),
            by_region,
            by_income,
            countries,
            unrecognised,
        },
    })
}

/// Each part of the world's share of the images and of the people, the one with most images first.
fn shares(
    images: &BTreeMap<&str, usize>,
    part: fn(&Country) -> &'static str,
    trials: f64,
    confidence: Confidence,
) -> Vec<Row> {
    let people: f64 = Country::all().iter().map(|country| country.population).sum();
    let mut sums: BTreeMap<&str, (usize, f64)> = BTreeMap::new();
    for country in Country::all() {
        let (n, population) = sums.entry(part(country)).or_default();
        *n += images.get(country.code).unwrap_or(&0);
        *population += country.population / people;
    }
    let located = images.values().sum::<usize>() as f64;
    let row = |(name, (n, population))| Row {
        name,
        n,
        share: wilson(n as f64 / located, trials, confidence),
        population,
    };
    let mut rows: Vec<Row> = sums
        .into_iter()
        .map(row)
        .filter(|row| row.n > 0 || row.population > LEAST_LISTED_POPULATION)
        .collect();
    rows.sort_by(|a, b| b.n.cmp(&a.n).then(b.population.total_cmp(&a.population)));
    rows
}

fn present(corpus: &Corpus, Measurement { values, scarce, is_thin }: Measurement) -> Outcome {
    let (located, largest) = (values.countries.values().sum::<usize>(), values.by_country[0]);
    let caveat = if values.located.value < 0.9 { " The rest may be from anywhere." } else { "" };
    let summary = format!(
        "Located {} of {} ({}).{caveat} Of those, {} are from {}, which has {} of the world's \
         people.{}",
        grouped(located),
        count(corpus.members[0].len(), "image"),
        percent(values.located.value),
        percent_with_interval(largest.share),
        largest.name,
        percent(largest.population),
        unrecognised_in_words(&values.unrecognised)
    );
    let clause = |row: &Row| {
        format!(
            "{} ({} against {} of people)",
            row.name,
            percent(row.share.value),
            percent(row.population)
        )
    };
    let finding = (!scarce.is_empty()).then(|| {
        let absent = format!("Nearly absent: {}.", list(scarce.iter().map(clause), 4));
        let (share, images) = (percent(largest.share.value), count(located, "located image"));
        let title = format!("{share} of {images} are from {}. {absent}", largest.name);
        let finding = Finding::warning(
            "scarce",
            format!("{summary} {absent}"),
            "If the model will work there, collect there too. `secondpoll trust --by region` \
             shows what it costs.",
        );
        Diagnosis { title, ..Diagnosis::harm(finding) }
    });
    let blocks = vec![
        map(&values.countries, located),
        table("By country", &values.by_country),
        table("By region", &values.by_region),
        table("By income group", &values.by_income),
    ];
    Outcome::new(summary, values, blocks).inconclusive_if(is_thin).with(finding)
}

fn unrecognised_in_words(names: &[String]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!(" Not known as countries: {}.", list(names, 4))
    }
}

fn map(images: &BTreeMap<&str, usize>, located: usize) -> Block {
    let area = |country: &Country| Area {
        name: country.name,
        outline: country.outline,
        share: images.get(country.code).map_or(0.0, |&n| n as f64 / located as f64),
    };
    let credit = "Darker countries have more. Outlines by Natural Earth; positions resolved with \
                  borders © OpenStreetMap contributors.";
    Block::new("The located images", credit, Figure::Map(Country::all().iter().map(area).collect()))
}

fn table(title: &str, rows: &[Row]) -> Block {
    let line = |row: &Row| {
        vec![
            Cell::text(row.name),
            Cell::Number(grouped(row.n)),
            Cell::Plotted(row.share, row.population),
            Cell::Number(percent(row.population)),
        ]
    };
    let caption = "In percent of the located images. People, regions and income groups are from \
                   Natural Earth.";
    let lines = rows.iter().take(COUNTRIES_SHOWN).map(line);
    Block::new(title, caption, Table::figure(["", "images", "share", "of people"], lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{corpus, measured, table};

    #[test]
    fn shares_are_of_the_located_images() {
        let manifest = table("country", &[("US", 150), ("Germany", 50), ("Atlantis", 50)]);
        let mut corpus = corpus(Mode::Audit, &[manifest]);
        corpus.metadata.places = corpus::places::Places::take_from(&mut corpus.datasets[0]);
        let found = measured(&CHECK, &corpus);
        assert_eq!(found.values.located.value, 0.8);
        assert_eq!(found.values.countries, [("DE", 50), ("US", 150)].into());
        assert_eq!(found.values.by_country[0].share.value, 0.75);
        assert_eq!(found.values.unrecognised, ["Atlantis"]);
        assert!(!found.is_thin && found.scarce.iter().any(|row| row.name.contains("Africa")));
    }
}
