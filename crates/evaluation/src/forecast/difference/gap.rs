//! Whether one quantity is distributed otherwise in the field than in the test set.

use stats::Confidence;
use stats::survey::Design;
use words::percent;

/// A gap between two shares matters from this size on, as does one between two mean ranks.
const LARGE_GAP: f64 = 0.05;
/// So does one of this size, if one share is at least twice the other. It is the uncovered share
/// from which the `field` check warns.
const SMALL_GAP: f64 = 0.01;
/// Numbers are also compared in these shares of both samples at each end, since a wider spread or a
/// small new group hardly moves the mean rank.
const TAILS: [f64; 2] = [0.1, 0.02];
/// A mean rank gets Student's interval from this many equal clusters on. Fewer, and all shares, get
/// one that allows for a kind of cluster that the sample lacks.
const FEWEST_FOR_STUDENT: f64 = 10.0;

/// Values over the test rows and then the field's.
#[derive(Clone, Copy)]
pub(in crate::forecast) enum Values<'a> {
    /// Numbered from 0.
    Levels(&'a [u32]),
    /// Not a number where a row has none.
    Numbers(&'a [f64]),
    /// The scores of a classifier that was taught to rate the field higher, so only that counts.
    Witness(&'a [f64]),
}

/// What is compared, as an outcome from 0 to 1 of each row.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Level(u32),
    Rank,
    AtMost(f64),
    AtLeast(f64),
}

/// The means of an outcome that clearly differ.
#[derive(Clone, Copy, Debug)]
pub(in crate::forecast) struct Gap {
    outcome: Outcome,
    in_test: f64,
    in_field: f64,
}

impl Gap {
    /// Finds a gap that matters, and that two samples of one source show with at most this `chance`.
    pub(in crate::forecast) fn find(
        values: Values,
        designs: [&Design; 2],
        chance: f64,
    ) -> Option<Self> {
        match values {
            Values::Levels(codes) => Self::between_levels(codes, designs, chance),
            Values::Numbers(numbers) => {
                Self::between_numbers(numbers, designs, chance / 2.0).next()
            }
            Values::Witness(scores) => {
                Self::between_numbers(scores, designs, chance).find(|gap| gap.is_higher())
            }
        }
    }

    fn between_levels(codes: &[u32], designs: [&Design; 2], chance: f64) -> Option<Self> {
        let levels = codes.iter().max()? + 1;
        let (of_test, of_field) = codes.split_at(designs[0].weights().len());
        let in_test = designs[0].shares(of_test, levels as usize);
        let in_field = designs[1].shares(of_field, levels as usize);
        let gap = |(level, (in_test, in_field))| Self {
            outcome: Outcome::Level(level),
            in_test,
            in_field,
        };
        let mut gaps = Vec::from_iter((0..).zip(in_test.into_iter().zip(in_field)).map(gap));
        gaps.retain(|gap| gap.in_test + gap.in_field > 0.0);
        let tail = chance / 2.0 / gaps.len() as f64;
        gaps.sort_by(|a, b| (b.in_field - b.in_test).total_cmp(&(a.in_field - a.in_test)));
        gaps.into_iter().filter(Self::matters).find_map(|gap| {
            let has_level = |row: usize| f64::from(Outcome::Level(codes[row]) == gap.outcome);
            Self::clear(gap.outcome, has_level, designs, tail)
        })
    }

    /// `chance` is that of a false gap in either one direction.
    fn between_numbers(
        numbers: &[f64],
        designs: [&Design; 2],
        chance: f64,
    ) -> impl Iterator<Item = Self> {
        let weights = designs.into_iter().flat_map(Design::weights);
        let known = numbers
            .iter()
            .zip(weights)
            .filter(|&(number, &weight)| weight > 0.0 && !number.is_nan());
        let mut sorted = Vec::from_iter(known.map(|(&number, _)| number));
        sorted.sort_unstable_by(f64::total_cmp);
        let ends = |share: f64| {
            let rows = (share * sorted.len() as f64) as usize;
            Some([
                Outcome::AtMost(*sorted.get(rows)?),
                Outcome::AtLeast(sorted[sorted.len() - 1 - rows]),
            ])
        };
        let tails = TAILS.into_iter().filter_map(ends).flatten();
        let outcomes = Vec::from_iter([Outcome::Rank].into_iter().chain(tails));
        let rank = |&number: &f64| {
            let below = sorted.partition_point(|&other| other < number);
            let up_to = sorted.partition_point(|&other| other <= number);
            if number.is_nan() {
                0.5
            } else {
                (below + up_to) as f64 / (2 * sorted.len()).max(1) as f64
            }
        };
        let ranks = Vec::from_iter(numbers.iter().map(rank));
        outcomes.into_iter().filter_map(move |outcome| {
            let of_row = |row: usize| match outcome {
                Outcome::AtMost(end) => f64::from(numbers[row] <= end),
                Outcome::AtLeast(end) => f64::from(numbers[row] >= end),
                _ => ranks[row],
            };
            // The mean rank has half of the chance, and the ends share the rest.
            let parts = if outcome == Outcome::Rank { 2 } else { 4 * TAILS.len() };
            Self::clear(outcome, of_row, designs, chance / parts as f64)
        })
    }

    fn clear(
        outcome: Outcome,
        of_row: impl Fn(usize) -> f64,
        [test, field]: [&Design; 2],
        tail: f64,
    ) -> Option<Self> {
        let mean = |design: &Design, first_row: usize| {
            let of_row = |row: usize| of_row(first_row + row);
            let mean = design.mean(design.rows(), of_row)?;
            let is_regular = outcome == Outcome::Rank
                && mean.kish() >= FEWEST_FOR_STUDENT
                && mean.variance > 0.0;
            Some(match is_regular {
                true => design.linearised(mean.value, of_row, Confidence(1.0 - 2.0 * tail)),
                false => mean.bounds(tail),
            })
        };
        let (in_test, in_field) = (mean(test, 0)?, mean(field, test.weights().len())?);
        let gap = Self { outcome, in_test: in_test.value, in_field: in_field.value };
        (gap.matters() && in_field.minus(in_test).excludes_zero()).then_some(gap)
    }

    fn matters(&self) -> bool {
        let size = (self.in_field - self.in_test).abs();
        size >= LARGE_GAP || size >= SMALL_GAP.max(self.in_test.min(self.in_field))
    }

    /// Whether the field's numbers are the higher ones.
    pub(in crate::forecast) fn is_higher(self) -> bool {
        (self.in_field > self.in_test) != matches!(self.outcome, Outcome::AtMost(_))
    }

    /// A clause that quotes no value, since a value may name a person.
    pub(in crate::forecast) fn in_words(self) -> String {
        let part = match self.outcome {
            Outcome::Level(_) => "one value makes",
            Outcome::AtMost(_) => "the lowest values make",
            Outcome::AtLeast(_) => "the highest values make",
            Outcome::Rank => {
                let side = if self.is_higher() { "higher" } else { "lower" };
                let pairs = percent((0.5 + (self.in_field - self.in_test).abs()).min(1.0));
                return format!("in {pairs} of random pairs, the field's value is the {side} one");
            }
        };
        let [in_field, in_test] = [self.in_field, self.in_test].map(percent);
        format!("{part} up {in_field} of the field and {in_test} of the test set")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The test set and the field have `rows` each, of which `marked` have the second level.
    fn of_levels(rows: usize, marked: [usize; 2], design: &Design) -> Option<Gap> {
        let codes =
            marked.map(|marked| Vec::from_iter((0..rows).map(|row| u32::from(row < marked))));
        Gap::find(Values::Levels(&codes.concat()), [design; 2], 0.01)
    }

    #[test]
    fn a_gap_must_be_significant_and_large_enough() {
        let (few, many) = (Design::simple(100), Design::simple(100_000));
        // SciPy's fisher_exact gives p = 0.14 and 1.4e-5 for these two tables.
        assert!(of_levels(100, [20, 30], &few).is_none());
        let gap = of_levels(100, [20, 50], &few).unwrap();
        assert_eq!(
            gap.in_words(),
            "one value makes up 50.0% of the field and 20.0% of the test set"
        );
        assert!(of_levels(100_000, [20_000, 24_000], &many).is_none());
        assert!(of_levels(100_000, [500, 2_000], &many).is_some());
    }

    #[test]
    fn the_rows_of_a_cluster_count_once() {
        let videos = Design::new(
            vec![1.0; 1000],
            Vec::from_iter((0..1000).map(|row| row / 100)),
            vec![0; 1000],
            &[],
        );
        assert!(of_levels(1000, [200, 500], &videos).is_none());
        assert!(of_levels(1000, [0, 1000], &videos).is_some());
    }

    #[test]
    fn numbers_differ_by_their_place_or_their_spread() {
        let (design, even) = (Design::simple(1000), || (0..1000).map(f64::from));
        let gap = |field: fn(f64) -> f64, kind: fn(&[f64]) -> Values| {
            Gap::find(kind(&Vec::from_iter(even().chain(even().map(field)))), [&design; 2], 0.01)
        };
        assert!(gap(|x| x, |numbers| Values::Numbers(numbers)).is_none());
        // Of two uniform draws, the one that is moved down by 0.2 is the higher in 0.8² / 2 of pairs.
        let lower = gap(|x| x - 200.0, |numbers| Values::Numbers(numbers)).unwrap();
        assert_eq!(
            lower.in_words(),
            "in 68.0% of random pairs, the field's value is the lower one"
        );
        assert!(gap(|x| x - 200.0, |scores| Values::Witness(scores)).is_none());
        let wider = gap(|x| 1.5 * x - 250.0, |numbers| Values::Numbers(numbers)).unwrap();
        assert!(matches!(wider.outcome, Outcome::AtMost(_)) && wider.in_field > wider.in_test);
    }
}
