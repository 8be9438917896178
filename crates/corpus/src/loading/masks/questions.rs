//! Puts each guess about a dataset's masks to the resolver, and keeps what came of it.

use data::masks::MaskOptions;
use readings::{Candidate, Evidence, Guess, Reading, Topic};

/// An answer, with its words and what speaks for it.
pub(super) type Answer<T> = (T, String, Evidence);

#[derive(Default)]
pub(super) struct Questions {
    pub(super) stated: MaskOptions,
    pub(super) readings: Vec<Reading>,
    pub(super) open: Vec<Guess<MaskOptions>>,
}

/// Makes a guess in which each answer has the option that states it as its value.
pub(super) fn guess<T: Copy + Into<MaskOptions>>(
    question: &str,
    answers: &[Answer<T>],
    stated: MaskOptions,
) -> Guess<MaskOptions> {
    let mut candidates = answers.iter().map(|(answer, words, evidence)| {
        let option: MaskOptions = (*answer).into();
        let value = option.or(stated);
        Candidate {
            value,
            answer: words.clone(),
            flag: option.flags().collect(),
            evidence: if value == stated { Evidence::Stated } else { *evidence },
        }
    });
    let first = candidates.next().expect("a question has an answer");
    Guess::new(Topic::Values, question, first, candidates)
}

impl Questions {
    pub(super) fn settle<T: Copy + Into<MaskOptions>>(
        &mut self,
        question: &str,
        answers: &[Answer<T>],
    ) -> T {
        let guess = guess(question, answers, self.stated);
        let chosen = answers.iter().find(|(_, words, _)| *words == guess.chosen().answer);
        self.readings.push(guess.reading());
        self.open.extend(guess.rivals().next().is_some().then(|| guess.clone()));
        chosen.expect("the choice is one of the answers").0
    }
}
