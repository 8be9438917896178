//! A column of dates, in the spellings that people and spreadsheets use.

use crate::text;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A spreadsheet's number for 1 January 1970.
const SERIAL_EPOCH: f64 = 25_569.0;
const DAY: f64 = 86_400.0;

/// From the year down to the second, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Vec<u16>);

#[derive(Clone, Copy, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl Moment {
    pub fn year(&self) -> u16 {
        self.0[0]
    }

    pub fn month(&self) -> Option<u16> {
        self.0.get(1).copied()
    }

    pub fn hour(&self) -> Option<u16> {
        self.0.get(3).copied()
    }

    /// From seconds since 1970.
    pub fn at(seconds: i64) -> Option<Self> {
        let time = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).ok()?);
        let rest = [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(|own| own as u16);
        Self::checked([&[u16::try_from(time.year()).ok()?], &rest[..]].concat())
    }

    fn checked(parts: Vec<u16>) -> Option<Self> {
        let ranges = [1800..=2200, 1..=12, 1..=31, 0..=23, 0..=59, 0..=60];
        (!parts.is_empty() && parts.iter().zip(ranges).all(|(own, range)| range.contains(own)))
            .then_some(Self(parts))
    }

    /// `order` settles dates that begin with two small numbers.
    pub fn read(cell: &str, order: DateOrder) -> Option<Self> {
        match (cell.trim(), text::number(cell)) {
            (own, _)
                if [6, 8, 14].contains(&own.len())
                    && own.bytes().all(|own| own.is_ascii_digit()) =>
            {
                let cuts = [0, 4, 6, 8, 10, 12, 14];
                Self::checked(
                    cuts.windows(2)
                        .filter_map(|cut| own.get(cut[0]..cut[1])?.parse().ok())
                        .collect(),
                )
            }
            (_, Some(year @ 1800.0..2201.0)) if year.fract() == 0.0 => {
                Self::checked(vec![year as u16])
            }
            (_, Some(days @ 1e4..8e4)) => Self::at(((days - SERIAL_EPOCH) * DAY).round() as i64)
                .map(|own| Self(own.0[..if days.fract() == 0.0 { 3 } else { 6 }].into())),
            (_, Some(seconds @ 1e8..1e13)) => {
                Self::at(if seconds > 1e11 { seconds / 1e3 } else { seconds } as i64)
            }
            (_, Some(nanoseconds @ 1e17..1e19)) => Self::at((nanoseconds / 1e9) as i64),
            (own, _) => Self::spelt(&own.to_lowercase(), order),
        }
    }

    fn spelt(cell: &str, order: DateOrder) -> Option<Self> {
        let words = || cell.split(|own: char| !own.is_alphabetic()).filter(|own| !own.is_empty());
        let month = words()
            .find_map(|word| MONTHS.iter().position(|own| word.starts_with(own)))
            .map(|own| own as u16 + 1);
        let digits: Vec<&str> =
            cell.split(|own: char| !own.is_ascii_digit()).filter(|own| !own.is_empty()).collect();
        let numbers: Vec<u16> = digits.iter().map_while(|own| own.parse().ok()).take(6).collect();
        let whole =
            |year: u16| if year < 100 { year + if year < 40 { 2000 } else { 1900 } } else { year };
        let is_year_first = digits.first()?.len() == 4;
        let (mut parts, clock) = match (month, &numbers[..]) {
            (Some(month), &[year]) => (vec![whole(year), month], &[][..]),
            (Some(month), &[year, day, ref clock @ ..]) if is_year_first => {
                (vec![year, month, day], clock)
            }
            // As C's `ctime` writes it.
            (Some(month), &[day, _, _, _, year]) if year > 60 => {
                (vec![year, month, day], &numbers[1..4])
            }
            (Some(month), &[day, year, ref clock @ ..]) => (vec![whole(year), month, day], clock),
            (None, [_, _, ..]) if is_year_first => {
                (numbers[..numbers.len().min(3)].into(), numbers.get(3..).unwrap_or_default())
            }
            (None, &[month, year @ 1800..=2200]) => (vec![year, month], &[][..]),
            (None, &[a, b, year, ref clock @ ..])
                if !cell.trim_start_matches(|own: char| own.is_ascii_digit()).starts_with(':') =>
            {
                let parts = match order {
                    DateOrder::DayFirst => [whole(year), b, a],
                    DateOrder::MonthFirst => [whole(year), a, b],
                    DateOrder::YearFirst => [whole(a), b, year],
                };
                (parts.into(), clock)
            }
            _ => return None,
        };
        parts.extend(clock.iter().take(3));
        if let Some((hour, half)) =
            parts.get_mut(3).zip(words().find(|own| ["am", "pm"].contains(own)))
        {
            *hour = *hour % 12 + if half == "pm" { 12 } else { 0 };
        }
        Self::checked(parts)
    }
}

/// Unless it is `stated`, the order is the one that reads more of the column. The error is a cell
/// that both orders read differently, where nothing settles which is meant.
pub fn dates<'a>(
    cells: impl Iterator<Item = &'a str> + Clone,
    stated: Option<DateOrder>,
) -> Result<Vec<Option<Moment>>, &'a str> {
    let read = |order| cells.clone().map(|cell| Moment::read(cell, order)).collect::<Vec<_>>();
    if let Some(order) = stated {
        return Ok(read(order));
    }
    // With dashes, a short year may as well come first.
    let is_short = |cell: &&str| {
        cell.split([' ', 'T']).next().is_some_and(|own| {
            own.split('-').map(|own| own.len() == 2 && own.parse::<u8>().is_ok()).eq([true; 3])
        })
    };
    if let Some(cell) = cells.clone().find(is_short) {
        return Err(cell);
    }
    let [by_day, by_month] = [DateOrder::DayFirst, DateOrder::MonthFirst].map(read);
    let settles = |own: &[Option<Moment>], other: &[Option<Moment>]| {
        own.iter().zip(other).any(|(own, other)| own.is_some() && other.is_none())
    };
    let differing =
        cells.clone().zip(by_day.iter().zip(&by_month)).find(|(_, (a, b))| a != b).map(|own| own.0);
    match (settles(&by_day, &by_month), settles(&by_month, &by_day), differing) {
        (false, true, _) => Ok(by_month),
        // Nobody writes the month first with full stops.
        (false, false, Some(cell))
            if cell
                .trim()
                .split_once(|own: char| !own.is_ascii_digit())
                .is_some_and(|own| cell.trim()[own.0.len()..].starts_with('.')) =>
        {
            Ok(by_day)
        }
        (true, true, Some(cell)) | (false, false, Some(cell)) => Err(cell),
        _ => Ok(by_day),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&'static str]) -> Result<Vec<Vec<u16>>, &'static str> {
        Ok(dates(cells.iter().copied(), None)?
            .into_iter()
            .map(|own| own.map_or(Vec::new(), |own| own.0))
            .collect())
    }

    #[test]
    fn the_usual_spellings_read_alike() {
        let days = [
            "2024-06-30",
            "2024/6/30",
            "20240630",
            "30.06.2024",
            "6/30/24",
            "30/06/2024",
            "June 30, 2024",
            "Sun, 30 Jun 2024",
            "30-Jun-24",
            "45473",
        ];
        for cell in days {
            assert_eq!(read(&[cell]).unwrap(), [[2024, 6, 30]], "{cell}");
        }
        let times = [
            "2024-06-30T15:04:05.123456+02:00",
            "2024:06:30 15:04:05",
            "6/30/2024 3:04:05 PM",
            "1719759845",
            "1719759845000",
            "Sun Jun 30 15:04:05 2024",
        ];
        for cell in times {
            assert_eq!(read(&[cell]).unwrap(), [[2024, 6, 30, 15, 4, 5]], "{cell}");
        }
        assert_eq!(
            read(&["2024", "2024-06", "soon", "10:11:12", "0.5"]).unwrap(),
            [&[2024][..], &[2024, 6], &[], &[], &[]]
        );
    }

    #[test]
    fn a_column_settles_its_order_or_is_refused() {
        assert_eq!(read(&["01/02/2024", "13/02/2024"]).unwrap()[0], [2024, 2, 1]);
        assert_eq!(read(&["01/02/2024", "02/13/2024"]).unwrap()[0], [2024, 1, 2]);
        assert_eq!(read(&["03/03/2024", "01/02/2024"]), Err("01/02/2024"));
        assert_eq!(read(&["21-03-01"]), Err("21-03-01"));
        assert_eq!(read(&["13/02/2024", "02/13/2024"]), Err("13/02/2024"));
    }
}
