//! What a user can state about the values of masks.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer};

/// Whatever is not stated is told from the files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MaskOptions {
    pub ignore_index: Option<IgnoreIndex>,
    pub values: Option<MaskValues>,
    pub palette: Option<Palette>,
}

/// The value of void pixels, or `None` if every pixel counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IgnoreIndex(pub Option<u16>);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MaskValues {
    Binary,
    Instances,
    Classes,
}

/// What tells the class in a file with a palette.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Palette {
    Indices,
    Colours,
}

impl MaskOptions {
    /// Returns what is stated, as it would be typed.
    pub fn flags(self) -> impl Iterator<Item = String> {
        let flags = [
            self.ignore_index.map(|index| format!("--ignore-index {index}")),
            self.values.map(|kind| format!("--mask-values {}", kind.name())),
            self.palette.map(|part| format!("--palette {}", part.name())),
        ];
        flags.into_iter().flatten()
    }

    /// Takes from `others` whatever it does not state itself.
    pub fn or(self, others: Self) -> Self {
        Self {
            ignore_index: self.ignore_index.or(others.ignore_index),
            values: self.values.or(others.values),
            palette: self.palette.or(others.palette),
        }
    }
}

impl From<IgnoreIndex> for MaskOptions {
    fn from(index: IgnoreIndex) -> Self {
        Self { ignore_index: Some(index), ..Self::default() }
    }
}

impl From<MaskValues> for MaskOptions {
    fn from(kind: MaskValues) -> Self {
        Self { values: Some(kind), ..Self::default() }
    }
}

impl From<Palette> for MaskOptions {
    fn from(part: Palette) -> Self {
        Self { palette: Some(part), ..Self::default() }
    }
}

impl MaskValues {
    pub const ALL: [Self; 3] = [Self::Binary, Self::Instances, Self::Classes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Binary => "binary",
            Self::Instances => "instances",
            Self::Classes => "classes",
        }
    }
}

impl Palette {
    pub const ALL: [Self; 2] = [Self::Indices, Self::Colours];

    pub fn name(self) -> &'static str {
        match self {
            Self::Indices => "indices",
            Self::Colours => "colours",
        }
    }
}

impl fmt::Display for IgnoreIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(value) => value.fmt(formatter),
            None => formatter.write_str("none"),
        }
    }
}

impl FromStr for IgnoreIndex {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            text if text.eq_ignore_ascii_case("none") => Ok(Self(None)),
            text => text
                .parse()
                .map(|value| Self(Some(value)))
                .or(Err("write a value from 0 to 65535, or none")),
        }
    }
}

impl<'de> Deserialize<'de> for IgnoreIndex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(u16),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(value) => Ok(Self(Some(value))),
            Written::Text(text) => text.parse().map_err(serde::de::Error::custom),
        }
    }
}
