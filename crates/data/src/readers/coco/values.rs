//! Ids and numbers, in each way that tools write them into JSON.

use serde::Deserialize;
use serde_json::Value;

use crate::text;

/// `7`, `7.0` and `"7"` are one id.
#[derive(Clone, Deserialize, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[serde(from = "Value")]
pub(crate) struct Id(pub(crate) String);

impl From<Value> for Id {
    fn from(value: Value) -> Self {
        Self(crate::keys::without_zero_decimals(&text::from_json(&value)).into())
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Number(pub(crate) f64);

impl TryFrom<Value> for Number {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value
            .as_f64()
            .or_else(|| value.as_bool().map(f64::from))
            .or_else(|| text::number(value.as_str()?));
        number.map(Self).ok_or_else(|| format!("{value} is not a number"))
    }
}

/// Tools write zero, a list or a word where they know none.
#[derive(Default, Deserialize)]
#[serde(from = "Value")]
pub(crate) struct Area(pub(crate) Option<f32>);

impl From<Value> for Area {
    fn from(value: Value) -> Self {
        Self(Number::try_from(value).ok().map(|area| area.0 as f32).filter(|&area| area > 0.0))
    }
}
