//! When a photo was taken.

/// Seconds since 1970 for a time written from the year down to the second, with any separators.
pub fn seconds(text: &str) -> Option<i64> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut next = |range: std::ops::RangeInclusive<i64>| {
        numbers.next()?.parse().ok().filter(|n| range.contains(n))
    };
    let (year, month, day) = (next(1800..=9999)?, next(1..=12)?, next(1..=31)?);
    let clock = 3600 * next(0..=23)? + 60 * next(0..=59)? + next(0..=60)?;
    // Counting from March puts the leap day at the end of the year.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let days =
        365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    Some(86_400 * days + clock)
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_match_the_unix_clock() {
        assert_eq!(super::seconds("1970:01:01 00:00:00"), Some(0));
        assert_eq!(super::seconds("2024-02-29T12:30:15Z"), Some(1_709_209_815));
        assert_eq!(super::seconds("0000:00:00 00:00:00"), None);
    }
}
