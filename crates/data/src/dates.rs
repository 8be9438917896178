//! A column of dates, in the spellings that people and spreadsheets use.

use world::{DateOrder, Moment};

use crate::text;

/// `order` settles dates that begin with two small numbers.
pub fn date(cell: &str, order: DateOrder) -> Option<Moment> {
    Moment::read(cell, text::number(cell), order)
}

/// Unless it is `stated`, the order is the one that reads more of the column. The error is a cell
/// that both orders read differently, where nothing settles which is meant.
pub fn dates<'a>(
    cells: impl Iterator<Item = &'a str> + Clone,
    stated: Option<DateOrder>,
) -> Result<Vec<Option<Moment>>, &'a str> {
    let read = |order| cells.clone().map(|cell| date(cell, order)).collect::<Vec<_>>();
    if let Some(order) = stated {
        return Ok(read(order));
    }
    // With dashes, a short year may as well come first.
    let is_short = |cell: &&str| {
        cell.split([' ', 'T']).next().is_some_and(|date| {
            date.split('-').map(|part| part.len() == 2 && part.parse::<u8>().is_ok()).eq([true; 3])
        })
    };
    if let Some(cell) = cells.clone().find(is_short) {
        return Err(cell);
    }
    let [by_day, by_month] = [DateOrder::DayFirst, DateOrder::MonthFirst].map(read);
    let settles = |read: &[Option<Moment>], other: &[Option<Moment>]| {
        read.iter().zip(other).any(|(read, other)| read.is_some() && other.is_none())
    };
    let differing = cells
        .clone()
        .zip(by_day.iter().zip(&by_month))
        .find(|(_, (a, b))| a != b)
        .map(|(cell, _)| cell);
    match (settles(&by_day, &by_month), settles(&by_month, &by_day), differing) {
        (false, true, _) => Ok(by_month),
        // Nobody writes the month first with full stops.
        (false, false, Some(cell))
            if cell
                .trim()
                .split_once(|letter: char| !letter.is_ascii_digit())
                .is_some_and(|(digits, _)| cell.trim()[digits.len()..].starts_with('.')) =>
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
            .map(|date| date.map_or(Vec::new(), |moment| moment.0))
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
