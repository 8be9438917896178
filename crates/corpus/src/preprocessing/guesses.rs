//! The record of how each setting of a model's input was chosen.

use model::Normalisation;
use readings::{Candidate, Evidence, Guess, Reading, Topic};
use vision::Fit;

use super::Setting;

/// Returns the flags that state this normalisation.
pub fn normalisation_flags(Normalisation { mean, std }: Normalisation) -> String {
    let [mean, std] = [mean, std].map(|channels| channels.map(|value| value.to_string()).join(","));
    format!("--mean {mean} --std {std}")
}

/// Returns the flag that states this way to resize.
pub fn resize_flag(fit: Fit) -> String {
    let named = Fit::NAMED.into_iter().find(|&(_, other)| other == fit);
    format!("--resize {}", named.map_or("", |(name, _)| name))
}

pub fn channel_order_flag(bgr: bool) -> &'static str {
    if bgr { "--bgr" } else { "--rgb" }
}

impl<T> Setting<T> {
    pub(super) fn evidence(&self) -> Evidence {
        match self.source.as_deref() {
            None => Evidence::Usual,
            Some(source) if source == self.flag => Evidence::Stated,
            Some(_) => Evidence::Shown,
        }
    }
}

/// `describe` gives a choice in words, and the flag that states it.
fn reading<T: Copy + PartialEq>(
    question: &str,
    (chosen, evidence): (T, Evidence),
    choices: impl IntoIterator<Item = T>,
    describe: impl Fn(T) -> (String, String),
) -> Reading {
    let candidate = |value, evidence| {
        let (answer, flag) = describe(value);
        Candidate { value, answer, flag, evidence }
    };
    let others = choices.into_iter().filter(|&choice| choice != chosen);
    let others = others.map(|choice| candidate(choice, Evidence::Possible));
    Guess::new(Topic::Values, question, candidate(chosen, evidence), others).reading()
}

pub(super) fn of_size(size: [usize; 2], evidence: Evidence) -> Reading {
    reading("What size of input does the model take?", (Some(size), evidence), [None], |size| {
        match size {
            Some([width, height]) => {
                (format!("it takes {width} x {height} pixels"), format!("--size {width}x{height}"))
            }
            None => ("it takes another size".into(), "--size WxH".into()),
        }
    })
}

pub(super) fn of_resize(fit: Fit, evidence: Evidence) -> Reading {
    let choices = Fit::NAMED.map(|(_, fit)| fit);
    reading("How is an image brought to the model's size?", (fit, evidence), choices, |fit| {
        let answer = match fit {
            Fit::Squeeze => "it is resized without cropping or padding",
            Fit::Crop => "its centre is cut out",
            Fit::Letterbox => "it is letterboxed",
        };
        (answer.into(), resize_flag(fit))
    })
}

pub(super) fn of_normalisation(normalisation: Normalisation, evidence: Evidence) -> Reading {
    let question = "How are the model's input values scaled?";
    reading(question, (normalisation, evidence), Normalisation::USUAL, |choice| {
        let Normalisation { mean, std } = choice;
        (format!("0-1 has the mean {mean:?} and the std {std:?}"), normalisation_flags(choice))
    })
}

pub(super) fn of_channel_order(bgr: bool, evidence: Evidence) -> Reading {
    reading(
        "In which order does the model take the colours?",
        (bgr, evidence),
        [false, true],
        |bgr| {
            (
                format!("it takes {}", if bgr { "BGR" } else { "RGB" }),
                channel_order_flag(bgr).into(),
            )
        },
    )
}
