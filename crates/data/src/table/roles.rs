//! What a heading such as `prob_Edema` or `Edema (true)` says of a label, where each has its columns.

use std::collections::HashSet;
use std::ops::Range;

use super::columns::{OF_PREDICTION, OF_TRUTH};
use crate::column_key;

/// Of several columns for one label, the earlier role is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Score,
    Logit,
    Prediction,
    Truth,
    /// The heading is the label's name and nothing else.
    Bare,
}

#[rustfmt::skip]
const WORDS: [(Role, &[&str]); 6] = [
    (Role::Score, &[
        "p", "prob", "probs", "proba", "probability", "probabilities", "score", "scores", "conf",
        "confidence", "sigmoid",
    ]),
    (Role::Logit, &["logit", "logits"]),
    (Role::Prediction, OF_PREDICTION),
    (Role::Prediction, &["hat", "output"]),
    (Role::Truth, OF_TRUTH),
    (Role::Truth, &["label", "labels", "target", "ground", "y"]),
];

/// One way to read a heading, as a label's name among words for a role.
pub(crate) struct Heading<'a> {
    pub(crate) name: &'a str,
    pub(crate) role: Role,
    /// The words before the name and those after it, which the columns of one role share.
    pub(crate) pattern: [String; 2],
}

impl Role {
    pub(crate) fn is_output(self) -> bool {
        self < Self::Truth
    }
}

/// Returns every way to read a heading, with the bare one first. A name may itself have such words.
pub(crate) fn headings(text: &str) -> Vec<Heading<'_>> {
    let words = words(text);
    let role = |word: &Range<usize>| {
        let is_word = |known: &&str| known.eq_ignore_ascii_case(&text[word.clone()]);
        WORDS.iter().find(|(_, known)| known.iter().any(is_word)).map(|&(role, _)| role)
    };
    let before = words.iter().map_while(role).count();
    let after = words.iter().rev().map_while(role).count();
    let cuts = (0..=before).flat_map(|first| (0..=after).map(move |last| (first, last)));
    let heading = |(first, last): (usize, usize)| {
        let (named, rest) =
            words.get(first..)?.split_at_checked(words.len().checked_sub(first + last)?)?;
        let [start, end] = [named.first()?.start, named.last()?.end];
        let role = words[..first].iter().chain(rest).filter_map(role).min();
        Some(Heading {
            name: if role.is_some() { &text[start..end] } else { text },
            role: role.unwrap_or(Role::Bare),
            pattern: [column_key(&text[..start]), column_key(&text[end..])],
        })
    };
    cuts.filter_map(heading).collect()
}

/// Whether one of these headings names the model's output for another.
pub(super) fn has_output_beside_truth<'a>(texts: impl Iterator<Item = &'a str>) -> bool {
    let (outputs, truths): (Vec<_>, Vec<_>) =
        texts.flat_map(headings).partition(|heading| heading.role.is_output());
    let outputs = HashSet::<String>::from_iter(outputs.iter().map(|found| column_key(found.name)));
    !outputs.is_empty() && truths.iter().any(|found| outputs.contains(&column_key(found.name)))
}

/// Splits at punctuation, and where a capital or a digit follows a small letter.
fn words(text: &str) -> Vec<Range<usize>> {
    let (mut words, mut previous) = (Vec::<Range<usize>>::new(), ' ');
    for (start, sign) in text.char_indices() {
        let is_break = !previous.is_alphanumeric()
            || previous.is_lowercase() && (sign.is_uppercase() || sign.is_ascii_digit());
        match words.last_mut() {
            _ if !sign.is_alphanumeric() => {}
            Some(word) if !is_break => word.end = start + sign.len_utf8(),
            _ => words.push(start..start + sign.len_utf8()),
        }
        previous = sign;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_found_among_the_words_for_its_role() {
        for (text, name, role) in [
            ("Pleural Effusion_pred", "Pleural Effusion", Role::Prediction),
            ("y_pred_proba_Edema", "Edema", Role::Score),
            ("P(Edema)", "Edema", Role::Score),
            ("trueEdema", "Edema", Role::Truth),
            ("p53_logit", "p53", Role::Logit),
            ("p7", "7", Role::Score),
            ("Mass (left)", "Mass (left)", Role::Bare),
        ] {
            let is_wanted = |found: &Heading| (found.name, found.role) == (name, role);
            assert!(headings(text).iter().any(is_wanted), "{text}");
        }
        assert!(headings("").is_empty() && headings("prob").len() == 1);
    }
}
