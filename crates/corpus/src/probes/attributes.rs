//! An attribute's values as a few categories.

use std::collections::BTreeMap;

use words::list;

use crate::features::ImageId;
use crate::images::Corpus;

const MOST_CATEGORIES: usize = 40;
/// A number with more distinct values than twice this is cut into this many bands.
const BANDS: usize = 5;

pub struct Categories {
    pub attribute: String,
    pub names: Vec<String>,
    /// For each image, its place among the names; none if its value is unknown or rare.
    pub of_image: Vec<Option<usize>>,
}

/// Whether a column's values are likely to be people's names, which no report shows.
pub fn names_people(column: &str) -> bool {
    const ROLES: [&str; 13] = [
        "photographer",
        "author",
        "artist",
        "creator",
        "owner",
        "uploader",
        "user",
        "username",
        "subject",
        "person",
        "patient",
        "identity",
        "email",
    ];
    let words = world::words(column);
    let names_a_role = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["name"] | ["full" | "first" | "last", "name"] => true,
        [role] | [role, "name" | "id"] => ROLES.contains(role),
        _ => false,
    };
    names_a_role || data::Unit::of(column).is_some_and(data::Unit::is_personal)
}

/// These columns hold training weights. `fix balance` writes the first where there is a `weight` already.
pub const WEIGHT_COLUMNS: [&str; 3] = ["balance_weight", "weight", "sample_weight"];

fn is_weight(column: &str) -> bool {
    WEIGHT_COLUMNS.iter().any(|name| data::column_key(name) == data::column_key(column))
}

fn restates_label(column: &str) -> bool {
    const WORDS: [&str; 7] =
        ["label", "labels", "class", "classid", "category", "target", "synset"];
    let name = column.to_lowercase();
    name == "y" || name.split(|c: char| !c.is_alphabetic()).any(|word| WORDS.contains(&word))
}

impl Categories {
    /// Names the columns that were passed over, or that most of these images have no value of.
    pub fn limits_in_words(corpus: &Corpus, images: &[ImageId]) -> String {
        let names = &corpus.datasets[0].attribute_names;
        let is_sparse = |&column: &usize| {
            let known = images.iter().filter_map(|&image| corpus.cell(image, Some(column)));
            2 * known.count() < images.len()
        };
        let passed_over = list(names.iter().filter(|name| restates_label(name)), 4);
        let weights = list(names.iter().filter(|name| is_weight(name)), 4);
        let sparse = list((0..names.len()).filter(is_sparse).map(|column| &names[column]), 4);
        [
            ("Not tried, as named like a label", passed_over),
            ("Not tried, as named like a training weight", weights),
            ("Unknown for most images", sparse),
        ]
        .into_iter()
        .filter(|(_, columns)| !columns.is_empty())
        .map(|(lead, columns)| format!(" {lead}: {columns}."))
        .collect()
    }

    /// Leaves out the cluster columns, training weights, and columns that only restate the label.
    pub fn of_all(corpus: &Corpus, images: &[ImageId]) -> Vec<Self> {
        let dataset = &corpus.datasets[0];
        let is_tried = |name: &String| {
            !dataset.cluster_columns.contains(name) && !restates_label(name) && !is_weight(name)
        };
        let columns = dataset.attribute_names.iter().enumerate().filter(|(_, name)| is_tried(name));
        let values = |column: usize| {
            images
                .iter()
                .map(|&image| corpus.image(image).attributes[column].as_str())
                .collect::<Vec<_>>()
        };
        columns
            .map(|(column, name)| {
                Self::of(name, &values(column))
                    .nameless_if(corpus.metadata.subject == Some(column) || names_people(name))
            })
            .filter(|categories| !categories.names.is_empty())
            .collect()
    }

    fn nameless_if(mut self, is_personal: bool) -> Self {
        (1..)
            .zip(&mut self.names)
            .filter(|_| is_personal)
            .for_each(|(number, name)| *name = format!("person {number}"));
        self
    }

    fn of(attribute: &str, values: &[&str]) -> Self {
        let mut numbers: Vec<f64> = values.iter().filter_map(|value| data::number(value)).collect();
        numbers.sort_by(f64::total_cmp);
        let is_numeric = numbers.len() * 10
            >= values.iter().filter(|value| !data::is_unknown(value)).count() * 9;
        if is_numeric && numbers.chunk_by(f64::eq).count() > 2 * BANDS {
            let mut starts: Vec<f64> =
                (0..BANDS).map(|band| numbers[band * numbers.len() / BANDS]).collect();
            starts.dedup();
            let name = |(band, start): (usize, &f64)| {
                starts
                    .get(band + 1)
                    .map_or(format!("{start} or more"), |end| format!("{start} to under {end}"))
            };
            let band = |value: &&str| {
                data::number(value)
                    .map(|number| starts.partition_point(|&start| start <= number) - 1)
            };
            return Self {
                attribute: attribute.into(),
                names: starts.iter().enumerate().map(name).collect(),
                of_image: values.iter().map(band).collect(),
            };
        }
        let keys: Vec<String> = values.iter().map(|value| data::class_key(value)).collect();
        let mut counts: BTreeMap<&str, (usize, &str)> = BTreeMap::new();
        keys.iter()
            .zip(values)
            .filter(|(key, _)| !key.is_empty())
            .for_each(|(key, value)| counts.entry(key).or_insert((0, value)).0 += 1);
        let mut common: Vec<_> = counts.into_iter().filter(|&(_, (count, _))| count > 2).collect();
        common.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
        common.truncate(MOST_CATEGORIES);
        Self {
            attribute: attribute.into(),
            names: common.iter().map(|(_, (_, spelling))| (*spelling).into()).collect(),
            of_image: keys
                .iter()
                .map(|key| common.iter().position(|(known, _)| known == key))
                .collect(),
        }
    }
}
