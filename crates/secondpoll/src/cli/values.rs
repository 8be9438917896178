//! Option values as people type them.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use corpus::settings::TrainSize;
use evaluation::config::Budget;
use evaluation::target::{HOURS_A_YEAR, RATE_ADVICE};
use stats::Confidence;

pub(super) const DATE_ORDERS: [(&str, data::DateOrder); 3] = [
    ("ymd", data::DateOrder::YearFirst),
    ("dmy", data::DateOrder::DayFirst),
    ("mdy", data::DateOrder::MonthFirst),
];

/// Takes one of these names, which help and completions then list.
pub(super) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |typed| {
        let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed));
        choice.map(|&(_, value)| value).ok_or("not one of the choices")
    })
}

pub(super) fn train_size(text: &str) -> Result<TrainSize, &'static str> {
    match (text.to_lowercase().as_str(), text.parse()) {
        ("equal", _) => Ok(TrainSize::Equal),
        ("all", _) => Ok(TrainSize::All),
        (_, Ok(size @ 2..)) => Ok(TrainSize::AtMost(size)),
        _ => Err("write equal, all, or a number of at least 2"),
    }
}

pub(super) fn shard(text: &str) -> Result<[usize; 2], &'static str> {
    let numbers = text.split_once('/').and_then(|(shard, all)| {
        Some([shard.trim().parse::<u32>().ok()?, all.trim().parse().ok()?])
    });
    numbers
        .filter(|[shard, all]| shard < all)
        .map(|numbers| numbers.map(|number| number as usize))
        .ok_or("write I/N with I from 0 to N - 1, so that two shards are 0/2 and 1/2")
}

pub(super) fn confidence(text: &str) -> Result<Confidence, &'static str> {
    let number: f64 =
        text.trim_end_matches('%').trim().replace(',', ".").parse().unwrap_or(f64::NAN);
    let level = if text.ends_with('%') || number > 1.0 { number / 100.0 } else { number };
    (0.5..=0.9999)
        .contains(&level)
        .then_some(Confidence(level))
        .ok_or("write a level from 50% to 99.99%")
}

pub(super) fn channels(text: &str) -> Result<[f32; 3], &'static str> {
    let numbers =
        text.trim_matches(['[', ']', '(', ')']).split([',', ' ']).filter(|part| !part.is_empty());
    let finite = |part: &str| part.parse().ok().filter(|number: &f32| number.is_finite());
    match numbers.map(finite).collect::<Option<Vec<f32>>>().as_deref() {
        Some(&[all]) => Ok([all; 3]),
        Some(&[red, green, blue]) => Ok([red, green, blue]),
        _ => Err("write one number, or three such as 0.485,0.456,0.406"),
    }
}

/// A width and a height.
pub(super) fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let side = |text: &str| {
        text.trim().parse().ok().filter(|side| (1..=model::LARGEST_INPUT_SIDE).contains(side))
    };
    let sides = side(width).zip(side(height)).map(Into::into);
    sides.ok_or("write one side or WIDTHxHEIGHT, such as 224 or 320x240, up to 8192 pixels")
}

/// From 0 to 1, without either end.
pub(super) fn rate(text: &str) -> Result<f64, &'static str> {
    data::rate(text).filter(|rate| *rate > 0.0 && *rate < 1.0).ok_or(RATE_ADVICE)
}

pub(super) fn number(text: &str) -> Result<f64, &'static str> {
    data::rate(text).ok_or("write a number")
}

/// Above zero, perhaps with its thousands set apart.
pub(super) fn amount(text: &str) -> Result<f64, &'static str> {
    let mut parts = text.split([',', '_', ' ', '\'']);
    let is_grouped = parts.next().is_some_and(|first| first != "0")
        && parts.all(|part| part.len() == 3 && part.bytes().all(|byte| byte.is_ascii_digit()));
    let text = if is_grouped { text.replace([',', '_', ' ', '\''], "") } else { text.into() };
    data::rate(&text).filter(|&number| number > 0.0).ok_or("write a number above zero")
}

#[derive(Clone, Copy)]
pub(crate) struct Margin {
    pub(crate) size: f64,
    pub(super) is_in_percent: bool,
}

pub(super) fn margin(text: &str) -> Result<Margin, &'static str> {
    Ok(Margin { size: amount(text)?, is_in_percent: text.contains('%') })
}

pub(super) fn whole(text: &str) -> Result<usize, &'static str> {
    let number = amount(text).ok().filter(|number| number.fract() == 0.0);
    number.map(|number| number as usize).ok_or("write a whole number above zero")
}

pub(super) fn fps(text: &str) -> Result<f64, &'static str> {
    let rate = data::number(text).filter(|rate| (1e-5..=1000.0).contains(rate));
    rate.ok_or("give frames per second up to 1000, such as 2 or 0.1")
}

pub(super) fn masks(text: &str) -> Result<usize, &'static str> {
    whole(text)
        .ok()
        .filter(|&masks| masks <= 1_000_000)
        .ok_or("write a whole number from 1 to a million")
}

pub(super) fn per_hour(text: &str) -> Result<f64, &'static str> {
    const ADVICE: &str = "write a number an hour, or one like 30/s, 5/min or 2/day";
    let (number, unit) = text.split_once('/').unwrap_or((text, "h"));
    let hours = match unit.trim().to_lowercase().as_str() {
        "s" | "sec" | "second" => 1.0 / 3600.0,
        "min" | "minute" => 1.0 / 60.0,
        "h" | "hr" | "hour" => 1.0,
        "d" | "day" => 24.0,
        "y" | "year" => HOURS_A_YEAR,
        _ => return Err(ADVICE),
    };
    let rate = amount(number.trim()).map_err(|_| ADVICE)? / hours;
    rate.is_normal().then_some(rate).ok_or(ADVICE)
}

pub(super) fn budget(text: &str) -> Result<Budget, &'static str> {
    const ADVICE: &str = "write a number of passes, such as 3000, or a time, such as 90s or 5min";
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let seconds = match &*unit.to_lowercase() {
        "" => return whole(number).map(Budget::Passes).map_err(|_| ADVICE),
        "s" | "sec" => 1.0,
        "m" | "min" => 60.0,
        "h" => 3600.0,
        _ => return Err(ADVICE),
    };
    Ok(Budget::Seconds(seconds * amount(number.trim()).map_err(|_| ADVICE)?))
}

pub(super) fn bytes(text: &str) -> Result<u64, String> {
    let size = text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64());
    // A bare number is likelier to be a slip than a count of bytes.
    let has_unit = text.contains(char::is_alphabetic);
    size.filter(|&size| has_unit || size == 0)
        .ok_or("give a size with its unit, such as 500MB or 2GB, or 0".into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_decimal_comma_is_not_taken_for_thousands() {
        let read = ["1,25%", "1,5e3", "0,125", "1,250", "1'000'000"].map(amount);
        assert_eq!(read, [0.0125, 1500.0, 0.125, 1250.0, 1e6].map(Ok));
    }

    #[test]
    fn no_number_overflows() {
        assert!(channels("nan").is_err() && channels("1,1,1e39").is_err());
        assert!(per_hour("1e308/s").is_err() && masks("1e30").is_err());
    }

    const PIECES: &[&str] = &[
        "0", "1", "5", "95", "000", "1e308", "1e-320", "e", "-", ".", ",", " ", "'", "%", "/", "[",
        "s", "h", "min", "year", "nan", "inf", "all", "é", "İ",
    ];

    #[test]
    fn whatever_is_accepted_lies_in_its_range() {
        fuzz::check(100, fuzz::text(PIECES, 6), |text| {
            let is_positive = |number: f64| number > 0.0 && number.is_finite();
            prop_assert!(amount(&text).into_iter().chain(per_hour(&text)).all(is_positive));
            prop_assert!(rate(&text).into_iter().all(|rate| is_positive(rate) && rate < 1.0));
            prop_assert!(number(&text).into_iter().all(f64::is_finite));
            prop_assert!(channels(&text).into_iter().flatten().all(f32::is_finite));
            prop_assert!(confidence(&text).into_iter().all(|level| level.z().is_normal()));
            prop_assert!(shard(&text).into_iter().all(|[shard, shards]| shard < shards));
            prop_assert!(whole(&text) != Ok(0));
            prop_assert!(!matches!(train_size(&text), Ok(TrainSize::AtMost(..2))));
            prop_assert!(!matches!(budget(&text), Ok(Budget::Passes(0) | Budget::Seconds(..=0.0))));
            Ok(())
        });
    }
}
