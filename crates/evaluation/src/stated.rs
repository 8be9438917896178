//! A requirement as it is typed: `METRIC[CLASS] >= VALUE`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use words::{figure, list};

use crate::metric::Direction;
use crate::registry::{RECIPES, Recipe};

const FORM: &str = "write it in quotes, like 'sensitivity>=90%' or 'error[cat]<=0.05'";

/// The longer signs come first, as the shorter ones are parts of them.
const SIGNS: [(&str, Direction); 8] = {
    use Direction::{HigherIsBetter as AtLeast, LowerIsBetter as AtMost};
    [
        (">=", AtLeast),
        ("=>", AtLeast),
        ("<=", AtMost),
        ("=<", AtMost),
        ("≥", AtLeast),
        ("≤", AtMost),
        (">", AtLeast),
        ("<", AtMost),
    ]
};

#[derive(Clone, Debug)]
pub struct StatedRequirement {
    pub recipe: Recipe,
    /// The name of a class, or `each`.
    pub class: Option<String>,
    /// It is `HigherIsBetter` for `>=`, and `LowerIsBetter` for `<=`.
    pub direction: Direction,
    /// The limit, in the metric's own unit.
    pub value: f64,
}

impl StatedRequirement {
    /// Returns the limit that a short form, such as `--min-map`, sets on all classes together.
    pub fn of_all(recipe: Recipe, value: f64) -> Self {
        Self { recipe, class: None, direction: recipe.definition.direction, value }
    }

    pub fn is_for_each_class(&self) -> bool {
        self.class.as_ref().is_some_and(|class| class.eq_ignore_ascii_case("each"))
    }

    /// Refuses a limit that every score meets, or none. A graded loss reaches up to its `scale`.
    pub fn check_range(&self, scale: f64) -> Result<(), String> {
        let ([least, most], value) =
            (self.recipe.definition.range.map(|end| end * scale), self.value);
        let name = self.recipe.definition.name;
        if least < value && value < most {
            Ok(())
        } else if value == least || value == most {
            Err(format!(
                "no test can decide on a limit of exactly {}; give one between the best and the worst {name}",
                figure(value)
            ))
        } else if most == 1.0 && value > 1.0 && value < 100.0 {
            Err(format!("the {name} is at most 1; write {value}% or {}", figure(value / 100.0)))
        } else {
            Err(format!("the {name} cannot be {}; check the number", figure(value)))
        }
    }
}

impl FromStr for StatedRequirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().trim_matches(['\'', '"']);
        // A class may have any of the signs in its name.
        let (name, class, rest) = match text
            .split_once('[')
            .and_then(|(name, rest)| Some((name, rest.rsplit_once(']')?)))
        {
            Some((name, (class, rest))) => {
                (name, Some(class.trim().trim_matches(['\'', '"'])), rest)
            }
            None => {
                let (name, rest) = text.split_at(text.find(['<', '>', '=', '≥', '≤']).ok_or(FORM)?);
                (name, None, rest)
            }
        };
        let recipe = Recipe::named(name).ok_or_else(|| {
            let known = list(RECIPES.iter().map(Recipe::key), usize::MAX);
            format!("there is no metric `{}`; the metrics are {known}", name.trim())
        })?;
        let signed = |&(sign, direction): &(&str, Direction)| {
            Some((direction, rest.trim().strip_prefix(sign)?))
        };
        let (direction, limit) = SIGNS.iter().find_map(signed).ok_or(FORM)?;
        let value =
            data::rate(limit.trim()).filter(|value| value.is_finite()).ok_or_else(|| {
                format!(
                    "`{}` is not a number; give each requirement its own --require, and {FORM}",
                    limit.trim()
                )
            })?;
        let (name, best) = (recipe.definition.name, recipe.definition.direction);
        if best != direction && best != Direction::NearZeroIsBetter {
            let (side, sign) =
                if best == Direction::HigherIsBetter { ("higher", ">=") } else { ("lower", "<=") };
            return Err(format!("a {side} {name} is better, so write {sign}"));
        }
        if limit.contains('%') && !recipe.definition.is_bounded() {
            return Err(format!(
                "the {name} is in the unit of the values, and no share of them; leave out the %"
            ));
        }
        Ok(Self { recipe, class: class.map(String::from), direction, value })
    }
}

impl fmt::Display for StatedRequirement {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let class = self.class.as_ref().map_or(String::new(), |class| format!("[{class}]"));
        let sign = if self.direction == Direction::HigherIsBetter { ">=" } else { "<=" };
        // Twelve decimals drop what dividing a percentage by 100 adds.
        let value =
            if self.value.abs() < 1e-6 { self.value } else { (self.value * 1e12).round() / 1e12 };
        write!(formatter, "{}{class}{sign}{value}", self.recipe.key())
    }
}

impl<'de> Deserialize<'de> for StatedRequirement {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String, String> {
        let stated: StatedRequirement = text.parse()?;
        stated.check_range(1.0)?;
        Ok(stated.to_string())
    }

    #[test]
    fn every_spelling_gives_one_requirement() {
        for text in
            ["sensitivity>=90%", " Sensitivity ≥ 0,9 ", "'sensitivity => 90 %'", "SENSITIVITY>.9"]
        {
            assert_eq!(read(text).unwrap(), "sensitivity>=0.9", "{text}");
        }
        assert_eq!(read("balanced-accuracy>=57%").unwrap(), "balanced_accuracy>=0.57");
        assert_eq!(read("error[ <=5 [mm] ] <= 1e-3").unwrap(), "error[<=5 [mm]]<=0.001");
    }

    #[test]
    fn a_slip_gets_its_own_advice() {
        for (text, advice) in [
            ("sensitivity", "in quotes"),
            ("sensitivity=90%", "in quotes"),
            ("sensitivity>=90", "write 90% or 0.9"),
            ("sensitivity>=100%", "exactly 1"),
            ("sensitivity<=90%", "write >="),
            ("sens>=90%", "the metrics are error,"),
            ("recall>=90%,precision>=80%", "its own --require"),
        ] {
            assert!(read(text).unwrap_err().contains(advice), "{text}");
        }
    }

    #[test]
    fn any_text_is_read_or_refused() {
        const PIECES: &[&str] =
            &["recall", "error", "[", "]", "each", ">=", "≤", "=", "9", "%", " ", "'", "é"];
        fuzz::check(200, fuzz::text(PIECES, 7), |text| {
            if let Ok(spelt) = read(&text) {
                proptest::prop_assert_eq!(read(&spelt), Ok(spelt));
            }
            Ok(())
        });
    }
}
