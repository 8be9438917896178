//! Chooses among the ways to read an input.

use crate::{Reading, Topic};

/// What speaks for one answer, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The files contradict it.
    RuledOut,
    /// The files allow it.
    Possible,
    /// The files allow it, and it is the convention.
    Usual,
    /// The files say so, as a legend or a model's metadata does.
    Shown,
    /// The user says so.
    Stated,
}

/// One answer to a question.
#[derive(Clone, Debug)]
pub struct Candidate<T> {
    pub value: T,
    /// The answer in words, such as "255 marks void pixels".
    pub answer: String,
    /// The option that states this answer, such as `--ignore-index 255`.
    pub flag: String,
    pub evidence: Evidence,
}

/// A question with its answers. Of two with equal evidence, the earlier is taken.
#[derive(Clone, Debug)]
pub struct Guess<T> {
    topic: Topic,
    question: String,
    /// The best comes first, and there is at least one.
    candidates: Vec<Candidate<T>>,
}

/// An open question whose answers lead to different results.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Ambiguous(pub(crate) String);

impl<T> Guess<T> {
    pub fn new(
        topic: Topic,
        question: impl Into<String>,
        first: Candidate<T>,
        others: impl IntoIterator<Item = Candidate<T>>,
    ) -> Self {
        let mut candidates: Vec<_> = [first].into_iter().chain(others).collect();
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.evidence));
        Self { topic, question: question.into(), candidates }
    }

    pub fn chosen(&self) -> &Candidate<T> {
        &self.candidates[0]
    }

    /// The other answers that the evidence leaves open.
    pub fn rivals(&self) -> impl Iterator<Item = &Candidate<T>> {
        let weakest_rival = match self.chosen().evidence {
            evidence @ (Evidence::Shown | Evidence::Stated) => evidence,
            _ => Evidence::Possible,
        };
        self.candidates[1..].iter().filter(move |rival| rival.evidence >= weakest_rival)
    }

    pub fn reading(&self) -> Reading {
        let allowed =
            self.candidates[1..].iter().filter(|other| other.evidence > Evidence::RuledOut);
        let rival = self.rivals().next();
        Reading {
            question: self.question.clone(),
            chosen: self.chosen().answer.clone(),
            alternatives: allowed.map(|candidate| candidate.answer.clone()).collect(),
            flag: rival.unwrap_or(self.chosen()).flag.clone(),
            settled: rival.is_none() && self.chosen().evidence > Evidence::RuledOut,
            topic: self.topic,
        }
    }

    /// Takes the best answer, for a run whose result does not depend on a score.
    pub fn resolve(mut self) -> (T, Reading) {
        let reading = self.reading();
        (self.candidates.swap_remove(0).value, reading)
    }

    /// Takes the best answer, unless an open rival changes the result. `difference` compares the
    /// chosen value with a rival's, and says in words how the result changes, if it does.
    pub fn resolve_unless(
        self,
        mut difference: impl FnMut(&T, &T) -> Option<String>,
    ) -> Result<(T, Reading), Ambiguous> {
        let chosen = self.chosen();
        let change =
            self.rivals().find_map(|rival| Some((rival, difference(&chosen.value, &rival.value)?)));
        match change {
            None => Ok(self.resolve()),
            Some((rival, change)) => Err(Ambiguous(format!(
                "{} The files do not say, and {change}. If {}, give {}; if {}, give {}",
                self.question, chosen.answer, chosen.flag, rival.answer, rival.flag
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Evidence::*;
    use super::*;

    fn guess(evidence: [Evidence; 2]) -> Guess<usize> {
        let [first, second] = [0, 1].map(|value| Candidate {
            value,
            answer: format!("it starts at {value}"),
            flag: format!("--from {value}"),
            evidence: evidence[value],
        });
        Guess::new(Topic::Values, "Where does it start?", first, [second])
    }

    #[test]
    fn evidence_settles_a_question_and_convention_does_not() {
        for (evidence, value, settled) in [
            ([Usual, Possible], 0, false),
            ([Possible, Usual], 1, false),
            ([Usual, Shown], 1, true),
            ([Shown, Shown], 0, false),
            ([Shown, Stated], 1, true),
            ([RuledOut, Possible], 1, true),
            ([RuledOut, RuledOut], 0, false),
        ] {
            let (chosen, reading) = guess(evidence).resolve();
            assert_eq!((chosen, reading.settled), (value, settled), "{evidence:?}");
        }
    }

    #[test]
    fn only_an_open_rival_that_changes_the_result_stops_the_run() {
        let differs = |_: &usize, _: &usize| Some("the verdict depends on it".to_owned());
        let stop = guess([Usual, Possible]).resolve_unless(differs).unwrap_err().to_string();
        assert!(stop.contains("--from 0") && stop.contains("--from 1"), "{stop}");
        assert!(guess([Shown, Possible]).resolve_unless(differs).is_ok());
        assert!(guess([Usual, Possible]).resolve_unless(|_, _| None).is_ok());
    }
}
