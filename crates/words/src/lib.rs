//! Numbers and users' text as a person reads them.

mod escapes;
mod urls;

use stats::{Confidence, Estimate};

pub use escapes::{guard_cell, is_steering, markdown, printable, quoted, unguard_cell};
pub use urls::{without_credentials, without_queries};

/// A fraction in percent with `decimals`, without the sign. Zero is never negative.
fn points(fraction: f64, decimals: usize) -> String {
    if fraction.is_infinite() {
        return if fraction < 0.0 { "-inf" } else { "inf" }.into();
    }
    let scale = 10f64.powi(decimals as i32);
    format!("{:.decimals$}", (100.0 * fraction * scale).round() / scale + 0.0)
}

/// "86.3%"
pub fn percent(fraction: f64) -> String {
    format!("{}%", points(fraction, 1))
}

/// "81.0 to 90.4"
pub fn interval(estimate: Estimate) -> String {
    format!("{} to {}", points(estimate.low, 1), points(estimate.high, 1))
}

/// "86.3% (81.0 to 90.4)"
pub fn percent_with_interval(estimate: Estimate) -> String {
    format!("{} ({})", percent(estimate.value), interval(estimate))
}

/// "0.82 (0.75 to 0.88)", as an AUC is written.
pub fn decimal_with_interval(Estimate { value, low, high }: Estimate) -> String {
    format!("{value:.2} ({low:.2} to {high:.2})")
}

/// "86.3 (81 to 90)", for narrow columns.
pub fn compact(estimate: Estimate) -> String {
    format!(
        "{} ({} to {})",
        points(estimate.value, 1),
        points(estimate.low, 0),
        points(estimate.high, 0)
    )
}

/// Enough to show two digits of a rate's distance from 0 or 100%.
fn decimals(fraction: f64) -> usize {
    match 100.0 * fraction.abs().min((1.0 - fraction).abs()) {
        distance @ 1e-10..0.995 => 1 + (-distance.log10()).ceil() as usize,
        _ => 1,
    }
}

/// "86.3%", or "0.0012%" where that is needed.
pub fn rate(fraction: f64) -> String {
    format!("{}%", points(fraction, decimals(fraction)))
}

/// "0.031 to 0.095"
pub fn rate_interval(Estimate { low, high, .. }: Estimate) -> String {
    let finest = [low, high].map(decimals);
    let shared = finest[0].max(finest[1]).min(finest[0].min(finest[1]) + 1);
    let shared = if low == 0.0 || high == 1.0 { finest[0].max(finest[1]) } else { shared };
    format!("{} to {}", points(low, shared), points(high, shared))
}

/// "0.052% (0.031 to 0.095)"
pub fn rate_with_interval(estimate: Estimate) -> String {
    format!("{} ({})", rate(estimate.value), rate_interval(estimate))
}

/// "2.4 points (0.3 to 4.9)", for a difference of rates.
pub fn gap(estimate: Estimate) -> String {
    let value = points(estimate.value, decimals(estimate.value).min(3));
    format!("{value} points ({})", rate_interval(estimate))
}

/// Any number to three digits: "1.84", "0.00938", "2,995", "1e-8".
pub fn figure(number: f64) -> String {
    let trimmed = |text: String| text.trim_end_matches('0').trim_end_matches('.').to_owned();
    match number {
        0.0 => "0".into(),
        ..0.0 => format!("-{}", figure(-number)),
        1e-3..100.0 => trimmed(format!("{number:.*}", (2.0 - number.log10().floor()) as usize)),
        100.0..1e15 => grouped(number.round() as usize),
        _ => match format!("{number:.2e}").split_once('e') {
            Some((digits, power)) => format!("{}e{power}", trimmed(digits.into())),
            None => "no end".into(),
        },
    }
}

/// "95% confidence"
pub fn confidence(Confidence(level): Confidence) -> String {
    format!("{}% confidence", figure(100.0 * level))
}

/// "1 image", "2,533 images", "3 classes".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with(['s', 'x']) => format!("{} {noun}es", grouped(number)),
        _ => format!("{} {noun}s", grouped(number)),
    }
}

/// "2,533"
pub fn grouped(number: usize) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// "a, b and c", naming at most `most` and counting the rest.
pub fn list(items: impl IntoIterator<Item = impl std::fmt::Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => {}
        rest => named.push(format!("{rest} more")),
    }
    match named.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => named.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_rates_keep_their_digits() {
        let rates = [0.0, 0.863, 0.005, 0.000_012, 0.999_7].map(rate);
        assert_eq!(rates, ["0.0%", "86.3%", "0.50%", "0.0012%", "99.970%"]);
        assert_eq!(
            rate_interval(Estimate { value: 0.0, low: 0.0, high: 1.2e-4 }),
            "0.000 to 0.012"
        );
        let figures = [1.8427, -0.009_381, 2995.0, 1e-8, 20.0].map(figure);
        assert_eq!(figures, ["1.84", "-0.00938", "2,995", "1e-8", "20"]);
    }
}
