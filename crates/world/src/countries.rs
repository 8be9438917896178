//! Countries by name, code or position.

use std::collections::HashMap;
use std::sync::LazyLock;

use country_boundaries::{BOUNDARIES_ODBL_180X90, CountryBoundaries, LatLon};

#[derive(Debug, PartialEq)]
pub struct Country {
    /// ISO 3166 alpha-2.
    pub code: &'static str,
    pub name: &'static str,
    pub population: f64,
    pub region: &'static str,
    pub income: &'static str,
    /// An SVG path in half degrees from the date line and the North Pole. The smallest have none.
    pub outline: &'static str,
    aliases: &'static str,
}

static ALL: LazyLock<Vec<Country>> = LazyLock::new(|| {
    let country = |row: Vec<&'static str>| {
        let [code, name, population, region, income, aliases, outline] = row.try_into().ok()?;
        Some(Country {
            code,
            name,
            population: population.parse().ok()?,
            region,
            income,
            outline,
            aliases,
        })
    };
    crate::rows(include_str!("../data/countries.tsv"))
        .map(country)
        .collect::<Option<_>>()
        .expect("the table is whole")
});

fn key(name: &str) -> String {
    crate::words(name).into_iter().filter(|word| !["the", "and"].contains(&&**word)).collect()
}

impl Country {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// Finds a country by an ISO code, or a name in English or six other languages. `NA` is Namibia.
    pub fn named(name: &str) -> Option<&'static Self> {
        static NAMES: LazyLock<HashMap<String, &Country>> = LazyLock::new(|| {
            let aliases = ALL
                .iter()
                .flat_map(|country| country.aliases.split('|').map(move |name| (name, country)));
            let official =
                ALL.iter().flat_map(|country| [(country.name, country), (country.code, country)]);
            aliases.chain(official).map(|(name, country)| (key(name), country)).collect()
        });
        // Andorra's code is a word, and `N/A` is not Namibia's.
        let key = if name.trim().eq_ignore_ascii_case("and") { "ad".into() } else { key(name) };
        NAMES
            .get(&key)
            .copied()
            .filter(|_| !key.is_empty() && !name.contains('/') && !name.contains('<'))
    }

    /// Zero and zero is what a camera without a fix writes; it lies at sea.
    pub fn at([latitude, longitude]: [f64; 2]) -> Option<&'static Self> {
        static BORDERS: LazyLock<CountryBoundaries> = LazyLock::new(|| {
            CountryBoundaries::from_reader(BOUNDARIES_ODBL_180X90)
                .expect("the crate reads its own data")
        });
        BORDERS
            .ids(LatLon::new(latitude, longitude).ok()?)
            .into_iter()
            .filter(|id| id.len() == 2)
            .find_map(Self::named)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_codes_and_positions_agree() {
        let code = |name| Country::named(name).map(|country| country.code);
        for name in ["CI", "civ", "Ivory Coast", "Côte d'Ivoire", "COTE D’IVOIRE"] {
            assert_eq!(code(name), Some("CI"), "{name}");
        }
        assert_eq!(
            ["NA", "U.S.A.", "UK", "N/A", "", "Atlantis"].map(code),
            [Some("NA"), Some("US"), Some("GB"), None, None, None]
        );
        assert!(Country::all().iter().all(|country| code(country.code) == Some(country.code)
            && code(country.name) == Some(country.code)));
        let at = [[-22.6, 17.1], [40.7, -74.0], [-33.9, 151.2], [0.0, 0.0], [91.0, 0.0]]
            .map(|position| Country::at(position).map(|country| country.code));
        assert_eq!(at, [Some("NA"), Some("US"), Some("AU"), None, None]);
    }
}
