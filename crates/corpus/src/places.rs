//! Countries from a user's columns. Coordinates go no further than this.

use std::collections::{BTreeSet, HashMap};

use data::{Dataset, Table, column_key};
use world::Country;

const COUNTRY: [&str; 7] =
    ["country", "countrycode", "countryname", "iso2", "iso3", "isoa2", "isoa3"];
const LATITUDE: [&str; 2] = ["latitude", "lat"];
const LONGITUDE: [&str; 4] = ["longitude", "lon", "lng", "long"];
const POSITION: [&str; 7] =
    ["gps", "coordinates", "coords", "latlon", "latlng", "latlong", "gpsposition"];

#[derive(Default)]
pub struct Places {
    /// Each row's country. The list is empty where no column tells.
    pub countries: Vec<Option<&'static Country>>,
    /// The names that are no known country.
    pub unknown: BTreeSet<String>,
    /// The rows with coordinates.
    pub positioned: BTreeSet<usize>,
    /// The columns that hold them, the last first.
    pub coordinates: Vec<usize>,
}

/// The attribute of this name that a country has.
pub fn attribute(name: &str) -> Option<fn(&Country) -> &'static str> {
    match &*column_key(name) {
        "country" => Some(|country| country.name),
        "region" => Some(|country| country.region),
        "income" | "incomegroup" => Some(|country| country.income),
        _ => None,
    }
}

/// Decimal degrees, or degrees, minutes and seconds, perhaps with their side of the globe.
fn degrees(cell: &str) -> Option<f64> {
    data::number(cell).or_else(|| {
        let parts = cell
            .split(|character: char| !character.is_ascii_digit() && character != '.')
            .filter_map(data::number);
        let value = parts
            .zip([1.0, 60.0, 3600.0])
            .map(|(part, scale)| part / scale)
            .reduce(|a, b| a + b)?;
        Some(if cell.contains(['S', 'W', '-']) { -value } else { value })
    })
}

/// Two degrees to at least three decimals, of which one lies beyond what probabilities could be.
fn is_position(cell: &str) -> bool {
    let part = |text: &str| {
        data::number(text).filter(|_| {
            text.trim().split_once('.').is_some_and(|(_, decimals)| decimals.len() >= 3)
        })
    };
    let parts = cell
        .trim_matches(['(', ')'])
        .split_once([',', ';'])
        .and_then(|(a, b)| part(a).zip(part(b)));
    parts.is_some_and(|(a, b)| a.abs() <= 90.0 && b.abs() <= 180.0 && a.abs().max(b.abs()) > 1.0)
}

impl Places {
    fn read<'a>(names: &[String], rows: usize, cell: impl Fn(usize, usize) -> &'a str) -> Self {
        let named = |words: &'static [&str]| {
            (0..names.len()).filter(move |&column| {
                let key = column_key(&names[column]);
                let is_spelt_out = words[0].len() > 3 && key.contains(words[0]);
                is_spelt_out
                    || words.contains(&key.trim_start_matches("gps"))
                    || world::words(&names[column]).iter().any(|word| words.contains(&&**word))
            })
        };
        let holds_pairs = |&column: &usize| {
            (0..rows)
                .map(|row| cell(row, column))
                .find(|text| !data::is_unknown(text))
                .is_some_and(is_position)
        };
        let positions: Vec<usize> =
            named(&POSITION).chain((0..names.len()).filter(holds_pairs)).collect();
        let country = COUNTRY
            .iter()
            .find_map(|name| names.iter().position(|column| column_key(column) == *name));
        let (pair, both) = (
            named(&LATITUDE).next().zip(
                named(&LONGITUDE)
                    .min_by_key(|&column| !column_key(&names[column]).contains("longitude")),
            ),
            positions.iter().copied().find(holds_pairs).or(positions.first().copied()),
        );
        let mut places = Self {
            coordinates: positions
                .into_iter()
                .chain(named(&LATITUDE).chain(named(&LONGITUDE)).filter(|_| pair.is_some()))
                .collect(),
            ..Self::default()
        };
        places.coordinates.sort_unstable_by(|a, b| b.cmp(a));
        places.coordinates.dedup();
        let mut known = HashMap::new();
        for row in (0..rows).take_while(|_| country.is_some() || !places.coordinates.is_empty()) {
            let parts = pair.map(|(a, b)| (cell(row, a), cell(row, b))).or_else(|| {
                cell(row, both?).trim_matches(['(', ')', '[', ']']).split_once([',', ';'])
            });
            let position = parts
                .and_then(|(a, b)| Some([degrees(a)?, degrees(b)?]))
                .filter(|position| *position != [0.0; 2]);
            let name = country.map_or("", |column| cell(row, column));
            let stated = *known.entry(name).or_insert_with(|| Country::named(name));
            places
                .unknown
                .extend((stated.is_none() && !data::is_unknown(name)).then(|| name.into()));
            places.positioned.extend(position.map(|_| row));
            places.countries.push(stated.or_else(|| Country::at(position?)));
        }
        places
    }

    /// Removes the coordinates from its attributes, so that no check can show them.
    pub fn take_from(dataset: &mut Dataset) -> Self {
        let places = Self::read(&dataset.attribute_names, dataset.images.len(), |row, column| {
            &dataset.images[row].attributes[column]
        });
        for &column in &places.coordinates {
            dataset.attribute_names.remove(column);
            dataset.images.iter_mut().for_each(|image| drop(image.attributes.remove(column)));
        }
        places
    }

    pub fn of_table(table: &Table) -> Self {
        Self::read(&table.columns, table.len(), |row, column| table.row(row).cell(column))
    }
}
