//! Dates and times, in the spellings that people, spreadsheets and cameras use.

use jiff::civil::{DateTime, date};
use serde::Deserialize;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// A spreadsheet's number for 1 January 1970.
const SERIAL_EPOCH: f64 = 25_569.0;
const DAY: f64 = 86_400.0;

/// From the year down to the second, as far as it is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Vec<u16>);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum DateOrder {
    #[serde(rename = "dmy")]
    DayFirst,
    #[serde(rename = "mdy")]
    MonthFirst,
    #[serde(rename = "ymd")]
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

    /// Converts seconds since 1970.
    pub fn at(seconds: i64) -> Option<Self> {
        let time = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::from_second(seconds).ok()?);
        let rest = [time.month(), time.day(), time.hour(), time.minute(), time.second()]
            .map(|part| part as u16);
        Self::checked([&[u16::try_from(time.year()).ok()?], &rest[..]].concat())
    }

    /// Since 1970, if it is known to the second.
    pub fn seconds(&self) -> Option<i64> {
        let [year, month, day, hour, minute, second] = <[u16; 6]>::try_from(&self.0[..]).ok()?;
        let [month, day, hour, minute, second] =
            [month, day, hour, minute, second.min(59)].map(|part| part as i8);
        let time = DateTime::new(year as i16, month, day, hour, minute, second, 0).ok()?;
        Some(time.duration_since(date(1970, 1, 1).into()).as_secs())
    }

    fn checked(parts: Vec<u16>) -> Option<Self> {
        let ranges = [1800..=2200, 1..=12, 1..=31, 0..=23, 0..=59, 0..=60];
        (!parts.is_empty() && parts.iter().zip(ranges).all(|(part, range)| range.contains(part)))
            .then_some(Self(parts))
    }

    /// `order` settles dates that begin with two small numbers.
    /// `number` is the cell as one, if it is.
    pub fn read(cell: &str, number: Option<f64>, order: DateOrder) -> Option<Self> {
        match (cell.trim(), number) {
            (digits, _)
                if [6, 8, 14].contains(&digits.len())
                    && digits.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                let cuts = [0, 4, 6, 8, 10, 12, 14];
                Self::checked(
                    cuts.windows(2)
                        .filter_map(|cut| digits.get(cut[0]..cut[1])?.parse().ok())
                        .collect(),
                )
            }
            (_, Some(year @ 1800.0..2201.0)) if year.fract() == 0.0 => {
                Self::checked(vec![year as u16])
            }
            (_, Some(days @ 1e4..8e4)) => Self::at(((days - SERIAL_EPOCH) * DAY).round() as i64)
                .map(|moment| Self(moment.0[..if days.fract() == 0.0 { 3 } else { 6 }].into())),
            (_, Some(seconds @ 1e8..1e13)) => {
                Self::at(if seconds > 1e11 { seconds / 1e3 } else { seconds } as i64)
            }
            (_, Some(nanoseconds @ 1e17..1e19)) => Self::at((nanoseconds / 1e9) as i64),
            (text, _) => Self::spelt(&text.to_lowercase(), order),
        }
    }

    fn spelt(cell: &str, order: DateOrder) -> Option<Self> {
        let words =
            || cell.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
        let month = words()
            .find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)))
            .map(|place| place as u16 + 1);
        let digits: Vec<&str> =
            cell.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
        let numbers: Vec<u16> = digits.iter().map_while(|run| run.parse().ok()).take(6).collect();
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
                if !cell.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(':') =>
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
            parts.get_mut(3).zip(words().find(|word| ["am", "pm"].contains(word)))
        {
            *hour = *hour % 12 + if half == "pm" { 12 } else { 0 };
        }
        Self::checked(parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_match_the_unix_clock() {
        let seconds = |text| Moment::read(text, None, DateOrder::YearFirst)?.seconds();
        assert_eq!(seconds("1970:01:01 00:00:00"), Some(0));
        assert_eq!(seconds("2024-02-29T12:30:15Z"), Some(1_709_209_815));
        assert_eq!(
            ["2023:02:29 12:00:00", "0000:00:00 00:00:00", "2024-02-29"].map(seconds),
            [None; 3]
        );
    }
}
