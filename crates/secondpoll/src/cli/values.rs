//! Option values as people type them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use stats::Confidence;

use crate::settings::TrainSize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Features {
    Classic,
    Dinov2,
    Onnx(PathBuf),
}

impl From<OsString> for Features {
    fn from(text: OsString) -> Self {
        match text.to_string_lossy().to_lowercase().as_str() {
            "classic" => Self::Classic,
            "dinov2" => Self::Dinov2,
            _ => Self::Onnx(text.into()),
        }
    }
}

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
    match numbers.map(str::parse).collect::<Result<Vec<f32>, _>>().as_deref() {
        Ok(&[all]) => Ok([all; 3]),
        Ok(&[red, green, blue]) => Ok([red, green, blue]),
        _ => Err("write one number, or three such as 0.485,0.456,0.406"),
    }
}
