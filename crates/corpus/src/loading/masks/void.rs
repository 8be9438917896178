//! Which value of a dataset's masks marks the pixels that no score counts.

use std::collections::BTreeSet;

use data::masks::IgnoreIndex;
use readings::Evidence::{Possible, Shown, Stated, Usual};

use super::levels::{are_even_steps, are_spread};
use super::naming::{Names, is_void};
use super::questions::Questions;

pub(super) const USUAL_VOID: u32 = 255;
const QUESTION: &str = "Which value marks void pixels in the masks?";

fn answer(index: IgnoreIndex) -> String {
    index
        .0
        .map_or("no value marks void pixels".into(), |value| format!("{value} marks void pixels"))
}

/// Returns the value that the user states, or else 255 if that is drawn and is void.
pub(super) fn settle(
    questions: &mut Questions,
    values: &BTreeSet<u32>,
    names: &Names,
) -> Option<u32> {
    let chosen = match questions.stated.ignore_index {
        Some(stated) => questions.settle(QUESTION, &[(stated, answer(stated), Stated)]),
        None if values.contains(&USUAL_VOID) => {
            let ascending = Vec::from_iter(values.iter().copied());
            let name = names.iter().find(|(value, _)| *value == USUAL_VOID);
            let is_level =
                ascending.last() != Some(&USUAL_VOID) && values.contains(&(USUAL_VOID - 1));
            let is_white = ascending.last().is_some_and(|value| value & vision::COLOUR != 0);
            let [as_void, as_class] = match name {
                Some((_, name)) if is_void(name) => [Shown, Possible],
                Some(_) => [Possible, Shown],
                None if is_white => [Possible, Shown],
                None if !names.is_empty() => [Shown, Possible],
                None if is_level || are_even_steps(&ascending) => [Possible, Shown],
                None if are_spread(&ascending) => [Possible, Usual],
                None => [Shown, Possible],
            };
            let void = IgnoreIndex(Some(USUAL_VOID as u16));
            let answers = [
                (void, answer(void), as_void),
                (IgnoreIndex(None), "255 is a value like any other".into(), as_class),
            ];
            questions.settle(QUESTION, &answers)
        }
        None => IgnoreIndex(None),
    };
    chosen.0.map(u32::from)
}

/// Settles whether a 0 that the list of classes leaves out is void, and not a background.
pub(super) fn is_zero_void(
    questions: &mut Questions,
    void: Option<u32>,
    is_mostly_zero: bool,
) -> bool {
    let zero = IgnoreIndex(Some(0));
    let other = IgnoreIndex(void.map(|value| value as u16));
    let answers = [
        (other, "0 is the background".into(), if is_mostly_zero { Shown } else { Usual }),
        (zero, answer(zero), Possible),
    ];
    questions.settle("What is the value 0, which the list of classes leaves out?", &answers) == zero
}
