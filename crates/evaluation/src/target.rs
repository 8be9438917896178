//! The limit on the error as it is typed: a rate, or the name of a published one.

use corpus::{Error, Result};
use serde::{Deserialize, Deserializer};
use words::{figure, list};

use crate::stated::StatedRequirement;

pub const RATE_ADVICE: &str = "write a rate between 0 and 1, like 5%, 0.05 or 1e-4";
pub const HOURS_A_YEAR: f64 = 8766.0;

/// A published limit on failures.
#[derive(Clone, Copy, Debug)]
pub struct Standard {
    pub name: &'static str,
    limit: f64,
    /// What it is a limit of: "per use", "per flight hour".
    unit: &'static str,
    /// How many hours that unit has, unless it is a use.
    hours: Option<f64>,
    pub origin: &'static str,
}

#[rustfmt::skip]
const STANDARDS: &[Standard] = {
    const fn of(name: &'static str, limit: f64, unit: &'static str, hours: Option<f64>, origin: &'static str) -> Standard {
        Standard { name, limit, unit, hours, origin }
    }
    const LOW_DEMAND: &str = "IEC 61508, for dangerous failures of a safety function that is used about once a year or less";
    const HIGH_DEMAND: &str = "IEC 61508, for dangerous failures of a safety function in frequent or continuous use";
    const FAA: &str = "the US Federal Aviation Administration, as commonly quoted; check the source";
    const HSE: &str = "the UK Health and Safety Executive, for a worker's death, as commonly quoted; check the source";
    const HOUR: Option<f64> = Some(1.0);
    const YEAR: Option<f64> = Some(HOURS_A_YEAR);
    &[
        of("sil1", 1e-1, "per use", None, LOW_DEMAND),
        of("sil2", 1e-2, "per use", None, LOW_DEMAND),
        of("sil3", 1e-3, "per use", None, LOW_DEMAND),
        of("sil4", 1e-4, "per use", None, LOW_DEMAND),
        of("sil1-hourly", 1e-5, "per hour", HOUR, HIGH_DEMAND),
        of("sil2-hourly", 1e-6, "per hour", HOUR, HIGH_DEMAND),
        of("sil3-hourly", 1e-7, "per hour", HOUR, HIGH_DEMAND),
        of("sil4-hourly", 1e-8, "per hour", HOUR, HIGH_DEMAND),
        of("aircraft", 1e-7, "per flight hour", HOUR, FAA),
        of("aircraft-component", 1e-9, "per flight hour", HOUR, FAA),
        of("road-vehicle", 1e-8, "per driving hour", HOUR, "automotive safety research, as commonly quoted; check the source"),
        of("worker-tolerable", 1e-3, "per year", YEAR, HSE),
        of("worker-target", 1e-6, "per year", YEAR, HSE),
        of("nuclear", 1e-7, "per year", YEAR, "the UK Office for Nuclear Regulation, for an accident that could kill over 100, as commonly quoted; check the source"),
    ]
};

impl Standard {
    pub fn named(text: &str) -> Result<Self, String> {
        let key = data::column_key(text);
        STANDARDS
            .iter()
            .find(|standard| data::column_key(standard.name) == key)
            .copied()
            .ok_or_else(|| {
                if key.starts_with("drug") {
                    return "the 0.001 of drug studies is a significance level, not a failure \
                            rate; give --confidence 99.9%"
                        .into();
                }
                let known = list(STANDARDS.iter().map(|standard| standard.name), usize::MAX);
                format!("the targets are {known}; for a rate of your own, give --max-error")
            })
    }

    pub fn per_hour(self) -> Option<f64> {
        Some(self.limit / self.hours?)
    }
}

impl<'de> Deserialize<'de> for Standard {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TargetConfig {
    pub require: Vec<StatedRequirement>,
    pub max_error: Option<f64>,
    pub max_drop: Option<f64>,
    /// That margin was written with a percent sign, which suits only a rate.
    pub is_drop_in_percent: bool,
    pub target: Option<Standard>,
    pub demand_rate: Option<f64>,
}

impl TargetConfig {
    /// "the 5% target", "sil3 (0.001 per use)"
    pub fn in_words(&self, is_percent: bool) -> Option<String> {
        let stated = |limit: f64| match is_percent {
            true => format!("the {}% target", figure(100.0 * limit)),
            false => format!("the target of {}", figure(limit)),
        };
        let named = |standard: Standard| {
            format!("{} ({} {})", standard.name, figure(standard.limit), standard.unit)
        };
        self.max_error.map(stated).or(self.target.map(named))
    }

    /// The limit for one image, on a scale that ends at `ceiling`. `None` for a target per hour
    /// without a `demand_rate`.
    pub fn per_image(&self, demand_rate: Option<f64>, ceiling: f64) -> Result<Option<f64>> {
        match (self.max_error, self.target) {
            (Some(limit), _) if limit >= ceiling => {
                Err(Error::new(format!("--max-error {limit}: {RATE_ADVICE}")))
            }
            (_, Some(Standard { name, hours: None, .. })) if demand_rate.is_some() => {
                Err(Error::new(format!(
                    "{name} is a target per use, to which hours do not apply; write {name}-hourly"
                )))
            }
            (_, Some(standard @ Standard { hours: Some(_), .. })) => {
                Ok(standard.per_hour().zip(demand_rate).map(|(limit, rate)| limit / rate))
            }
            (limit, standard) => {
                Ok(limit.or(standard.map(|standard| standard.limit)).map(|limit| limit / ceiling))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_gives_a_limit_or_advice() {
        const PIECES: &[&str] =
            &["sil", "SIL", "1", "4", "5", "-", " ", "hourly", "aircraft", "drug", "İ"];
        fuzz::check(
            40,
            (fuzz::text(PIECES, 4), prop::option::of(1e-3..1e9)),
            |(name, demand_rate)| {
                match Standard::named(&name) {
                    Ok(standard) => {
                        let goal = TargetConfig {
                            target: Some(standard),
                            demand_rate,
                            ..Default::default()
                        };
                        let limit = goal.per_image(demand_rate, 1.0).ok().flatten();
                        prop_assert_eq!(
                            limit.is_some(),
                            standard.hours.is_some() == demand_rate.is_some()
                        );
                        prop_assert!(limit.is_none_or(|limit| limit > 0.0 && limit < 1.0));
                    }
                    Err(advice) => prop_assert!(advice.contains("give --")),
                }
                Ok(())
            },
        );
    }
}
