//! An attribute as a factor, whose levels are spelt the same way in the data and in the population.

use std::borrow::Cow;
use std::collections::BTreeSet;

use corpus::Corpus;
use data::Levels;
use evaluation::Attribute;
use world::Country;

const USUAL_AGES: [&str; 5] = ["under 18", "18-29", "30-44", "45-64", "65+"];
/// Ages that never exceed this may be the codes of bands, not years.
const HIGHEST_AGE_CODE: f64 = 10.0;
const LIGHTER_SKIN: &str = "I-III";
const DARKER_SKIN: &str = "IV-VI";
const SEXES: [[&str; 4]; 2] = [["f", "female", "woman", "women"], ["m", "male", "man", "men"]];
const WITHHELD: [&str; 5] =
    ["prefer not", "not stated", "not specified", "undisclosed", "declined"];

pub(super) struct Factor {
    pub(super) name: String,
    /// Its place among the attributes of `--by`.
    pub(super) place: usize,
    /// With those that only the population has.
    pub(super) levels: Vec<String>,
    /// The level of each image, and of each row of the population.
    pub(super) of_image: Vec<Option<usize>>,
    pub(super) of_stated: Vec<Option<usize>>,
    /// False for bands and places, of which even shares would mean nothing.
    pub(super) has_even_shares: bool,
}

impl Factor {
    pub(super) fn new(corpus: &Corpus, place: usize) -> Self {
        let name = &corpus.metadata.by[place];
        let (topic, column) = (Topic::of(name), corpus.column(&[name]));
        let stated: Vec<Option<&str>> =
            corpus.metadata.population.iter().map(|row| row.values[place].as_deref()).collect();
        let of_country =
            corpus::places::attribute(name).filter(|_| column.is_none() || topic.is_country);
        let cell = |&image: &usize| {
            let located = of_country.zip(corpus.country(image)).map(|(of, country)| of(country));
            let text = located.or(corpus.cell(image, column))?;
            (!topic.is_withheld(text)).then(|| without_currency(text))
        };
        let cells: Vec<Option<Cow<str>>> = corpus.members[0].iter().map(cell).collect();
        let sexes = SexSpellings::first_in(if topic.is_sex { &cells } else { &[] });
        let cells: Vec<Option<&str>> = cells
            .iter()
            .map(|cell| cell.as_deref().map(|text| sexes.of(text).unwrap_or(text)))
            .collect();

        let scale = Scale::of(&topic, &cells, &stated);
        let texts = cells.iter().map(|text| text.unwrap_or_default());
        let attribute = Attribute::of_column(name, texts, &corpus.datasets[0].cluster_columns);
        let level_of_image = |(cell, &code): (&Option<&str>, &u32)| match &scale {
            Scale::Fitzpatrick => fitzpatrick((*cell)?).map(String::from),
            Scale::Bands(bands) => cell.map(|text| band_of(text, bands)),
            Scale::Plain => cell.map(|_| attribute.levels[code as usize].clone()),
        };
        let spelt: Vec<_> = cells.iter().zip(&attribute.codes).map(level_of_image).collect();

        // A scale's own levels come first, and are there even if no image has them.
        let mut levels = Levels::default();
        levels.codes(scale.levels().iter().copied());
        levels.codes(BTreeSet::from_iter(spelt.iter().flatten().map(String::as_str)).into_iter());
        let of_image = spelt.iter().map(|level| Some(levels.code(level.as_ref()?) as usize));
        let of_image = of_image.collect();
        let level_of_stated = |cell: &Option<&str>| {
            let text = (*cell)?;
            let skin = fitzpatrick(text).filter(|_| matches!(scale, Scale::Fitzpatrick));
            let country =
                Country::named(text).filter(|_| topic.is_country).map(|country| country.name);
            let code = levels.code(skin.or(country).or(sexes.of(text)).unwrap_or(text));
            (code != Levels::MISSING).then_some(code as usize)
        };
        let of_stated = stated.iter().map(level_of_stated).collect();
        let is_banded = match scale {
            Scale::Fitzpatrick => false,
            Scale::Bands(_) => true,
            Scale::Plain => attribute.numbers.is_some(),
        };
        let has_even_shares = !is_banded && of_country.is_none();
        Self {
            name: name.clone(),
            place,
            levels: levels.names,
            of_image,
            of_stated,
            has_even_shares,
        }
    }
}

/// What an attribute's name says of its values.
struct Topic {
    is_age: bool,
    is_country: bool,
    is_sex: bool,
    is_skin: bool,
    may_be_fitzpatrick: bool,
}

impl Topic {
    fn of(name: &str) -> Self {
        let words = world::words(name);
        let has = |word: &str| words.iter().any(|other| other == word);
        let names_fitzpatrick = has("fitzpatrick") || has("fst");
        Self {
            is_age: has("age"),
            is_country: has("country"),
            is_sex: has("sex") || has("gender"),
            is_skin: names_fitzpatrick || has("skin"),
            may_be_fitzpatrick: names_fitzpatrick || has("skin") && !has("monk"),
        }
    }

    /// A negative age or skin type stands for no answer.
    fn is_withheld(&self, cell: &str) -> bool {
        (self.is_age || self.is_skin) && data::number(cell).is_some_and(|number| number < 0.0)
            || WITHHELD.iter().any(|start| cell.to_lowercase().starts_with(start))
    }
}

/// How the data first spells each of [`SEXES`].
struct SexSpellings<'a>([Option<&'a str>; 2]);

impl<'a> SexSpellings<'a> {
    fn first_in(cells: &'a [Option<Cow<str>>]) -> Self {
        let known = || cells.iter().filter_map(Option::as_deref);
        Self(SEXES.map(|names| known().find(|text| names.contains(&&*text.to_lowercase()))))
    }

    fn of(&self, cell: &str) -> Option<&'a str> {
        self.0[SEXES.iter().position(|names| names.contains(&&*cell.to_lowercase()))?]
    }
}

/// How values become levels.
enum Scale<'a> {
    Fitzpatrick,
    /// Numbers fall into these, which are in rising order.
    Bands(Vec<&'a str>),
    /// As for any [`Attribute`]: each text is a level, and numbers fall into quantiles.
    Plain,
}

impl<'a> Scale<'a> {
    fn of(topic: &Topic, cells: &[Option<&str>], stated: &[Option<&'a str>]) -> Self {
        let known = || cells.iter().flatten().copied();
        // Types start at 1, so a lower number stands for an unknown one.
        let is_type = |text: &str| {
            fitzpatrick(text).is_some() || data::number(text).is_some_and(|number| number < 1.0)
        };
        let is_grouped = |text: &str| ["lighter", "darker"].contains(&&*text.to_lowercase());
        if topic.may_be_fitzpatrick && known().all(is_type) && !known().all(is_grouped) {
            return Self::Fitzpatrick;
        }
        let mut bands: Vec<&str> = stated.iter().flatten().copied().collect();
        let is_years = |text: &str| data::number(text) > Some(HIGHEST_AGE_CODE);
        if bands.is_empty() && topic.is_age && known().any(is_years) {
            bands = USUAL_AGES.into();
        }
        let is_banded = known().all(|text| data::number(text).is_some())
            && bands.iter().all(|band| start_of(band).is_some())
            && bands.iter().any(|band| data::number(band).is_none());
        bands.sort_by(|a, b| start_of(a).unwrap_or(0.0).total_cmp(&start_of(b).unwrap_or(0.0)));
        if is_banded { Self::Bands(bands) } else { Self::Plain }
    }

    fn levels(&self) -> &[&'a str] {
        match self {
            Self::Fitzpatrick => &[LIGHTER_SKIN, DARKER_SKIN],
            Self::Bands(bands) => bands,
            Self::Plain => &[],
        }
    }
}

/// `Type IV`, `4` and `darker` are all of IV-VI.
fn fitzpatrick(cell: &str) -> Option<&'static str> {
    let words = world::words(cell);
    let mut words = words.iter().map(String::as_str);
    match words.find(|word| !["type", "fitzpatrick", "fst"].contains(word))? {
        "i" | "ii" | "iii" | "1" | "2" | "3" | "lighter" => Some(LIGHTER_SKIN),
        "iv" | "v" | "vi" | "4" | "5" | "6" | "darker" => Some(DARKER_SKIN),
        _ => None,
    }
}

/// `$1,000` is 1000.
fn without_currency(cell: &str) -> Cow<'_, str> {
    let amount = cell.strip_prefix(['$', '£']).map(|digits| digits.replace(',', ""));
    amount.filter(|digits| data::number(digits).is_some()).map_or(cell.into(), Cow::Owned)
}

fn band_of(cell: &str, bands: &[&str]) -> String {
    let band = bands.iter().rfind(|band| start_of(band) <= data::number(cell));
    band.map_or_else(|| format!("under {}", bands[0]), |&band| band.into())
}

/// Returns where a band such as `18-29`, `under 18` or `65+` starts.
fn start_of(band: &str) -> Option<f64> {
    let mut parts = band.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let (first, band) = (parts.find_map(data::number)?, band.trim().to_lowercase());
    let is_open_below = ["<", "under", "below"].iter().any(|prefix| band.starts_with(prefix));
    Some(if is_open_below { f64::MIN } else { first })
}
