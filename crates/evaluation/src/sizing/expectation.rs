//! An expected score as it is typed: `RATE`, or `METRIC[CLASS]=VALUE`.

use std::fmt;
use std::str::FromStr;

use words::list;

use crate::registry::{RECIPES, Recipe};
use crate::target::RATE_ADVICE;

/// What `--expect` calls the amount by which a model is behind the one that it is compared with.
pub(super) const DROP: &str = "drop";

#[derive(Clone, Debug)]
pub struct Expectation {
    /// The metric's name in `--require`. Without one, it is about the only requirement.
    pub key: Option<&'static str>,
    pub class: Option<String>,
    pub value: f64,
}

/// Returns the score that is expected of a metric, under any of its names. One that names no class
/// holds for each.
pub(super) fn expected_of(all: &[Expectation], key: &str, class: Option<&str>) -> Option<f64> {
    let named = all.iter().filter(|expected| expected.is_about(key, class));
    let expected = named.max_by_key(|expected| expected.class.is_some())?;
    let is_opposite = (expected.key == Some("accuracy")) != (key == "accuracy");
    Some(if is_opposite && expected.key.is_some() { 1.0 - expected.value } else { expected.value })
}

impl Expectation {
    pub(super) fn is_about(&self, key: &str, class: Option<&str>) -> bool {
        fn usual(key: &str) -> &str {
            match key {
                "recall" => "sensitivity",
                "precision" => "ppv",
                "accuracy" => "error",
                key => key,
            }
        }
        let is_of_class = |name: &str| {
            name.eq_ignore_ascii_case("each")
                || class.is_some_and(|class| data::class_key(class) == data::class_key(name))
        };
        self.key.is_none_or(|named| usual(named) == usual(key))
            && self.class.as_deref().is_none_or(is_of_class)
    }
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "write it like 'sensitivity=95%', and give each its own --expect";
        let text = text.trim().trim_matches(['\'', '"']);
        let Some((metric, value)) = text.rsplit_once('=') else {
            let value = data::rate(text).filter(|&rate| 0.0 < rate && rate < 1.0);
            let advice = || format!("{RATE_ADVICE}, or name the metric, like 'sensitivity=95%'");
            return Ok(Self { key: None, class: None, value: value.ok_or_else(advice)? });
        };
        let (name, class) = match metric.trim().strip_suffix(']').and_then(|m| m.split_once('[')) {
            Some((name, class)) => (name.trim(), Some(class.trim().to_owned())),
            None if metric.contains(['<', '>', '=']) => return Err(FORM.into()),
            None => (metric.trim(), None),
        };
        let (key, [least, most]) = match Recipe::named(name) {
            Some(recipe) => (recipe.key(), recipe.definition.range),
            None if name.eq_ignore_ascii_case(DROP) => (DROP, [-1.0, 1.0]),
            None => {
                let known = list(RECIPES.iter().map(Recipe::key).chain([DROP]), usize::MAX);
                return Err(format!("there is no metric `{name}`; the metrics are {known}"));
            }
        };
        let value = data::rate(value.trim()).filter(|value| value.is_finite()).ok_or(FORM)?;
        if !(least..=most).contains(&value) {
            let advice = if most == 1.0 { RATE_ADVICE } else { "check the number" };
            return Err(format!("{key} cannot be {value}; {advice}"));
        }
        Ok(Self { key: Some(key), class, value })
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let class = String::from_iter(self.class.iter().map(|class| format!("[{class}]")));
        let metric = String::from_iter(self.key.map(|key| format!("{key}{class}=")));
        // Twelve decimals drop what dividing a percentage by 100 adds.
        write!(formatter, "{metric}{}", (self.value * 1e12).round() / 1e12)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expectation_is_read_or_gets_advice() {
        let read = |text: &str| text.parse::<Expectation>().map(|expected| expected.to_string());
        assert_eq!(read("5%").unwrap(), "0.05");
        assert_eq!(read(" Sensitivity = 95 % ").unwrap(), "sensitivity=0.95");
        assert_eq!(read("recall[a=b]=0,8").unwrap(), "recall[a=b]=0.8");
        for (text, advice) in [
            ("95", "between 0 and 1"),
            ("sensitivity=95", "between 0 and 1"),
            ("sensitivity>=95%", "like 'sensitivity=95%'"),
            ("sensitivity=95%,specificity=90%", "its own --expect"),
            ("sens=95%", "the metrics are"),
        ] {
            assert!(read(text).unwrap_err().contains(advice), "{text}");
        }
    }
}
