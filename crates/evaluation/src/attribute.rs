//! A column's values as levels, and as numbers where they are those.

use corpus::describing::{MODEL_LABELLED, is_model_labelled};
use data::{Levels, Unit, column_key};
use words::figure;

const BANDS: usize = 5;
const MOST_UNBANDED: usize = 10;
/// Whole numbers that repeat name sites or cameras, unless their column is called one of these.
const MEASURES: [&str; 12] = [
    "age",
    "year",
    "income",
    "width",
    "height",
    "size",
    "area",
    "count",
    "distance",
    "speed",
    "brightness",
    "time",
];
const FEWEST_REPEATS: usize = 5;
const FEWEST_NUMBERS_PER_TEXT: usize = 4;
const BLANK: &str = "(blank)";

#[derive(Clone)]
pub struct Attribute {
    pub name: String,
    /// Sorted. A measurement is cut into bands of equal size.
    pub levels: Vec<String>,
    pub codes: Vec<u32>,
    /// For a measurement. Not a number where the cell holds none.
    pub numbers: Option<Vec<f64>>,
}

impl Attribute {
    pub fn new<'a>(name: &str, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let is_blank =
            |cell: &str| data::is_unknown(cell) || cell.parse().is_ok_and(f64::is_infinite);
        let (mut numbers, mut texts, mut filled) = (Vec::new(), Vec::new(), 0);
        let rows = cells.clone().count();
        for (row, cell) in cells.clone().enumerate() {
            if FEWEST_NUMBERS_PER_TEXT * texts.len() > rows {
                break;
            }
            let number = data::rate(cell);
            numbers.push(number.or_else(|| data::bound(cell)).unwrap_or(f64::NAN));
            filled += usize::from(number.is_some());
            texts.extend((number.is_none() && !is_blank(cell)).then_some((row, cell)));
        }
        let is_numeric = filled >= FEWEST_NUMBERS_PER_TEXT * texts.len();
        match is_numeric.then(|| Self::measured(name, numbers)).flatten() {
            Some(measured) => measured.with_texts(&texts),
            None => Self::named(name, cells),
        }
    }

    /// Gives the few cells of a measurement that are no numbers, such as `90+`, levels of their own.
    fn with_texts(mut self, texts: &[(usize, &str)]) -> Self {
        if texts.is_empty() {
            return self;
        }
        let named = Self::named("", texts.iter().map(|&(_, cell)| cell));
        let bands = self.levels.iter().filter(|&level| level != BLANK).count();
        let blank = (bands + named.levels.len()) as u32;
        self.codes.iter_mut().filter(|code| **code == bands as u32).for_each(|code| *code = blank);
        for (&(row, _), code) in texts.iter().zip(named.codes) {
            self.codes[row] = bands as u32 + code;
        }
        self.levels.truncate(bands);
        self.levels.extend(named.levels);
        self.levels.extend(self.codes.contains(&blank).then(|| BLANK.into()));
        self
    }

    pub fn named<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> Self {
        let mut met = Levels::default();
        let mut codes =
            met.codes(cells.map(|cell| if data::is_missing(cell) { BLANK } else { cell }));
        let mut order: Vec<usize> = (0..met.names.len()).collect();
        order.sort_by_cached_key(|&code| {
            let name = &met.names[code];
            (name == BLANK, name.parse::<i64>().ok(), name.to_lowercase())
        });
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, &code)| places[code] = place);
        codes.iter_mut().for_each(|code| *code = places[*code as usize]);
        let levels = order.iter().map(|&code| met.names[code].clone()).collect();
        Self { name: name.into(), levels, codes, numbers: None }
    }

    /// Codes the cells of another table by these levels, which are followed by any new ones.
    /// Returns `None` for a measurement, whose bands hold every value.
    pub fn extended<'a>(&'a self, cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut levels = self.numbers.is_none().then(Levels::default)?;
        levels.codes(self.levels.iter().map(String::as_str));
        let codes =
            levels.codes(cells.map(|cell| if data::is_missing(cell) { BLANK } else { cell }));
        Some(Self { name: self.name.clone(), levels: levels.names, codes, numbers: None })
    }

    /// Numbers the values of one of the `cluster_columns` if they could identify a person, so that
    /// none is shown.
    pub fn of_column<'a>(
        name: &str,
        cells: impl Iterator<Item = &'a str> + Clone,
        cluster_columns: &[String],
    ) -> Self {
        let is_cluster = cluster_columns.iter().any(|other| column_key(other) == column_key(name));
        if is_cluster && Unit::of(name).is_some_and(Unit::is_personal) {
            Self::named(name, cells).without_names()
        } else {
            Self::new(name, cells)
        }
    }

    fn without_names(mut self) -> Self {
        for (number, level) in (1..).zip(&mut self.levels).filter(|(_, level)| *level != BLANK) {
            *level = format!("anonymous {number}");
        }
        self
    }

    fn measured(name: &str, numbers: Vec<f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = numbers.iter().copied().filter(|n| !n.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let is_whole = sorted.iter().all(|number| number.fract() == 0.0);
        let is_measure = name
            .to_lowercase()
            .split(|c: char| !c.is_alphabetic())
            .any(|word| MEASURES.contains(&word));
        let most = if is_whole && !is_measure { sorted.len() / FEWEST_REPEATS } else { 0 };
        sorted.chunk_by(f64::eq).nth(most.max(MOST_UNBANDED))?;
        let mut starts: Vec<f64> =
            (0..BANDS).map(|band| sorted[band * sorted.len() / BANDS]).collect();
        starts.dedup();
        let spell = |number: f64| if is_whole { number.to_string() } else { figure(number) };
        let band_name = |band: usize| match (band, starts.get(band + 1)) {
            (0, Some(&end)) => format!("{name} under {}", spell(end)),
            (_, Some(&end)) => format!("{name} {} to under {}", spell(starts[band]), spell(end)),
            (_, None) => format!("{name} {} or more", spell(starts[band])),
        };
        let mut levels: Vec<String> = (0..starts.len()).map(band_name).collect();
        levels.extend((sorted.len() < numbers.len()).then(|| BLANK.into()));
        let band = |&number: &f64| {
            starts.partition_point(|&start| start <= number).checked_sub(1).unwrap_or(starts.len())
                as u32
        };
        Some(Self {
            name: name.into(),
            levels,
            codes: numbers.iter().map(band).collect(),
            numbers: Some(numbers),
        })
    }

    /// The combinations of levels that occur, named like `night/a`. There must be some `parts`.
    pub fn crossed(parts: &[&Self]) -> Self {
        let cross = |first: Self, second: &&Self| {
            let pairs = || first.codes.iter().copied().zip(second.codes.iter().copied());
            let mut met: Vec<(u32, u32)> =
                pairs().collect::<std::collections::HashSet<_>>().into_iter().collect();
            met.sort_unstable();
            let name = |&(a, b): &(u32, u32)| {
                format!("{}/{}", first.levels[a as usize], second.levels[b as usize])
            };
            Self {
                name: format!("{}/{}", first.name, second.name),
                levels: met.iter().map(name).collect(),
                codes: pairs()
                    .map(|pair| met.partition_point(|&other| other < pair) as u32)
                    .collect(),
                numbers: None,
            }
        };
        parts[1..].iter().fold(Self { numbers: None, ..parts[0].clone() }, cross)
    }

    /// Whether SigLIP gave its values.
    pub fn is_model_labelled(&self) -> bool {
        self.levels.iter().any(|level| is_model_labelled(level))
    }

    /// Returns its name, which says so if it is model-labelled.
    pub fn title(&self) -> String {
        self.name.clone() + if self.is_model_labelled() { MODEL_LABELLED } else { "" }
    }

    /// The rows of each level.
    pub fn members(&self) -> Vec<Vec<u32>> {
        let mut members = vec![Vec::new(); self.levels.len()];
        (0..).zip(&self.codes).for_each(|(row, &code)| members[code as usize].push(row));
        members
    }
}
