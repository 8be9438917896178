//! Each subgroup's share of the dataset, tested against the share that it should have.

use std::collections::HashSet;

use corpus::{AlphaBudget, Corpus, ImageId, SkipReason};
use report::Coverage;
use stats::{clopper_pearson, wilson};
use words::list;

use super::crossing::{Crossing, MOST_SUBGROUPS};
use super::factor::Factor;
use super::{Flag, Measurement, Reference, Row, Unit, Values, leaning};

/// With fewer, not even a test without errors shows an error rate under 5%: 0.95^59 < 0.05.
pub(super) const FEWEST_TO_TEST: f64 = 59.0;
/// A subgroup is short below this part of an even share, which is only a rough aim.
const SHORT_OF_EVEN: f64 = 0.8;
/// A share that the user states is held to more closely.
const SHORT_OF_POPULATION: f64 = 0.9;

pub(super) fn measure(corpus: &Corpus, alpha: AlphaBudget) -> Result<Measurement, SkipReason> {
    let factors: Vec<Factor> =
        (0..corpus.metadata.by.len()).map(|place| Factor::new(corpus, place)).collect();
    require_usable(&factors)?;
    let reference =
        if corpus.metadata.population.is_empty() { Reference::Even } else { Reference::Population };
    let (units, crossings) = (Units::new(corpus, &factors), Crossing::all(&factors));
    // Each crossing is tested twice: overall, and within the classes.
    let alpha = alpha.among(2 * crossings.len());
    let (mut rows, mut classes) = (Vec::new(), Vec::new());
    for crossing in &crossings {
        rows.extend(shares(corpus, crossing, &units, reference, alpha));
        classes.extend(leaning::shares(corpus, crossing, &units.of_image, alpha));
    }
    let smallest = rows.iter().min_by_key(|row| row.n).cloned();
    let is_too_few =
        |row: &&Row| row.n > 0 && row.flag.is_some() && row.effective_size < FEWEST_TO_TEST;
    let unknown = |factor: &Factor| {
        let without_level = units.counted.iter().filter(|&&row| factor.of_image[row].is_none());
        (factor.name.clone(), without_level.count())
    };
    Ok(Measurement {
        reference,
        smallest: smallest.ok_or_else(|| SkipReason::needs("people with a value"))?,
        missing: flagged(&rows, Flag::Missing),
        short: flagged(&rows, Flag::Short),
        too_few: rows.iter().filter(is_too_few).cloned().collect(),
        coverage: coverage(corpus, &factors),
        values: Values {
            unit: units.kind,
            n: units.counted.len(),
            unknown: factors.iter().map(unknown).collect(),
            rows,
            classes,
        },
    })
}

fn require_usable(factors: &[Factor]) -> Result<(), SkipReason> {
    let is_uncountable = |factor: &&Factor| {
        factor.of_image.iter().all(Option::is_none) || factor.levels.len() > MOST_SUBGROUPS
    };
    if let Some(Factor { name, .. }) = factors.iter().find(is_uncountable) {
        return Err(SkipReason::needs(&format!("from 1 to {MOST_SUBGROUPS} values of `{name}`")));
    }
    let has_no_level_in_common = |factor: &&Factor| {
        let mut stated = factor.of_stated.iter().filter(|level| level.is_some()).peekable();
        stated.peek().is_some() && !stated.any(|level| factor.of_image.contains(level))
    };
    if let Some(Factor { name, levels, .. }) = factors.iter().find(has_no_level_in_common) {
        return Err(SkipReason::needs(&format!(
            "the same names for `{name}` in the data and in --population-shares; together they \
             have {}",
            list(levels, 8)
        )));
    }
    Ok(())
}

/// The sampling units.
struct Units {
    kind: Unit,
    /// For each image, its person or else its cluster.
    of_image: Vec<usize>,
    /// The rows of the images that are counted: all, or for each person the one with most values.
    counted: Vec<usize>,
}

impl Units {
    fn new(corpus: &Corpus, factors: &[Factor]) -> Self {
        let (images, subject) = (&corpus.members[0], corpus.metadata.subject);
        let mut counted: Vec<usize> = (0..images.len()).collect();
        if subject.is_none() {
            return Self { kind: Unit::Image, of_image: corpus.clusters(images), counted };
        }
        let people = data::number_distinct(
            images.iter().map(|&image| corpus.cell(image, subject).map(data::cluster_key)),
        );
        let mut seen = HashSet::new();
        counted.retain(|&row| corpus.cell(images[row], subject).is_some());
        counted.sort_by_key(|&row| unknown_levels(factors, row));
        counted.retain(|&row| seen.insert(people[row]));
        let of_image = people.into_iter().map(|person| person as usize).collect();
        Self { kind: Unit::Person, of_image, counted }
    }

    /// People are independent, and the images of one cluster are not.
    fn effective_size(&self, corpus: &Corpus, counted: &[ImageId]) -> f64 {
        match self.kind {
            Unit::Person => counted.len() as f64,
            Unit::Image => corpus.effective_size(counted.iter().copied()),
        }
    }
}

fn unknown_levels(factors: &[Factor], row: usize) -> usize {
    factors.iter().filter(|factor| factor.of_image[row].is_none()).count()
}

/// A row for each subgroup, unless no image is in any.
fn shares(
    corpus: &Corpus,
    crossing: &Crossing,
    units: &Units,
    reference: Reference,
    alpha: AlphaBudget,
) -> Vec<Row> {
    let mut members = vec![Vec::new(); crossing.size()];
    for &row in &units.counted {
        if let Some(subgroup) = crossing.of_image(row) {
            members[subgroup].push(corpus.members[0][row]);
        }
    }
    let all = members.concat();
    if all.is_empty() {
        return Vec::new();
    }
    let (expected, least_ratio) = match reference {
        Reference::Even => (crossing.even_shares(), SHORT_OF_EVEN),
        Reference::Population => {
            (crossing.population_shares(&corpus.metadata.population), SHORT_OF_POPULATION)
        }
    };
    let (trials, tail) = (units.effective_size(corpus, &all), alpha.among(members.len()).budget());
    let row = |(subgroup, name): (usize, String)| {
        let n = members[subgroup].len();
        let share = n as f64 / all.len() as f64;
        let effective_size = units.effective_size(corpus, &members[subgroup]);
        let expected = expected.as_ref().map(|shares| shares[subgroup]);
        // A one-sided exact binomial test.
        let is_short = |expected: f64| {
            share < least_ratio * expected
                && clopper_pearson(share * trials, trials, tail).high < expected
        };
        let flag = match expected {
            Some(0.0) => None,
            _ if n == 0 => Some(Flag::Missing),
            Some(expected) if is_short(expected) => Some(Flag::Short),
            _ => (effective_size < FEWEST_TO_TEST).then_some(Flag::TooFew),
        };
        let share = wilson(share, trials, corpus.settings.confidence);
        Row { attribute: crossing.name(), group: name, n, share, expected, flag, effective_size }
    };
    crossing.subgroup_names().into_iter().enumerate().map(row).collect()
}

/// The furthest below its expected share first.
fn flagged(rows: &[Row], flag: Flag) -> Vec<Row> {
    let ratio = |row: &Row| row.share.value / row.expected.unwrap_or(1.0);
    let mut found: Vec<Row> = rows.iter().filter(|row| row.flag == Some(flag)).cloned().collect();
    found.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    found
}

fn coverage(corpus: &Corpus, factors: &[Factor]) -> Coverage {
    let (images, subject) = (&corpus.members[0], corpus.metadata.subject);
    let is_known = |&row: &usize| {
        unknown_levels(factors, row) == 0
            && (subject.is_none() || corpus.cell(images[row], subject).is_some())
    };
    Coverage { used: (0..images.len()).filter(is_known).count(), ..corpus.coverage(&[]) }
}

#[cfg(test)]
mod tests {
    use corpus::Mode;
    use corpus::images::Stated;

    use super::super::CHECK;
    use super::*;
    use crate::testing::{corpus, measured, table};

    fn by(attributes: &[&str], header: &str, lines: &[(&str, usize)]) -> Corpus {
        let mut corpus = corpus(Mode::Audit, &[table(header, lines)]);
        corpus.metadata.by = attributes.iter().map(ToString::to_string).collect();
        corpus
    }

    fn names(rows: &[Row]) -> Vec<&str> {
        rows.iter().map(|row| &*row.group).collect()
    }

    #[test]
    fn subgroups_are_flagged_alone_and_crossed() {
        let lines = [("male,2", 150), ("M,Type V", 100), ("female,1", 50)];
        let found = measured(&CHECK, &by(&["sex", "skin"], "sex,skin", &lines));
        assert_eq!(names(&found.missing), ["female/IV-VI"]);
        assert_eq!(names(&found.short)[0], "female");
        assert_eq!(found.short[0].share.value, 50.0 / 300.0);
        assert_eq!(names(&found.too_few), ["female", "female/I-III"]);
    }

    #[test]
    fn shares_that_match_the_population_can_still_lean_within_a_class() {
        let lines = [("nurse,f", 80), ("nurse,m", 20), ("pilot,f", 20), ("pilot,m", 280)];
        let mut corpus = by(&["sex"], "label,sex", &lines);
        assert_eq!(names(&measured(&CHECK, &corpus).short), ["f"]);
        corpus.metadata.population = [("women", 0.25), ("men", 0.75)]
            .map(|(value, share)| Stated { values: vec![Some(value.into())], share })
            .into();
        let Values { rows, classes, .. } = measured(&CHECK, &corpus).values;
        assert!(rows.iter().all(|row| row.flag.is_none() && row.expected == Some(row.share.value)));
        let leaning = classes.iter().filter(|row| row.leans);
        let leaning = Vec::from_iter(leaning.map(|row| (&*row.class, &*row.group, row.elsewhere)));
        assert_eq!(leaning, [("nurse", "f", 20.0 / 300.0), ("pilot", "m", 0.2)]);
    }
}
