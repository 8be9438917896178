//! Settles which true class each predicted value stands for, in tables and detections alike.
//!
//! Names and the user's word settle it. So does a number that the truth's list lacks, if just one
//! usual numbering has a class for every number. A reading that scores better can only stop the run.

use std::collections::BTreeSet;

use words::{list, percent};

use crate::schemes::{ClassList, Kind, Scheme};
use crate::{
    Agreement, Ambiguous, Candidate, Evidence, Guess, Meanings, Numbering, PredictedValue, Reading,
    Topic, TrueClass,
};

/// Without a target, two readings differ materially if the right rows differ by this share of all.
const MATERIAL_SHARE: f64 = 0.01;
/// One constant answer is a poor model, unless another reading makes this share of it right.
const NEARLY_ALL: f64 = 0.9;
const LINES_SHOWN: usize = 30;
const OTHER_ORDER: Kind = Kind::Reordered("have the classes in another order");

/// What is known of the predicted values and the true classes.
pub struct ClassNumbers<'a> {
    /// The classes, in the truth's own order.
    pub truth: &'a [TrueClass],
    /// Whether the truth lists all classes. The labels of a table may be only some of them.
    pub is_listed: bool,
    pub values: &'a [PredictedValue],
    /// What speaks for the values as they are written: `Shown` for names, `Stated` for a map of the
    /// user's, and otherwise `Usual`.
    pub as_written: Evidence,
    pub agreement: &'a Agreement,
    pub stated: Option<Numbering>,
    /// Whether `--numbering` is about these predictions, and not only about another model's.
    pub can_be_stated: bool,
    /// With a target, any change of the score may change the verdict.
    pub has_target: bool,
}

pub struct Settled {
    pub meanings: Meanings,
    /// `None` where there was nothing to choose.
    pub reading: Option<Reading>,
    /// Says how the values were read, if not as they are written.
    pub note: Option<String>,
}

impl ClassNumbers<'_> {
    pub fn resolve(&self) -> Result<Settled, Ambiguous> {
        let classes = ClassList::new(self.truth);
        let guess = match self.stated {
            Some(stated) => {
                let meanings = classes.numbered(stated, self.values);
                if stated != Numbering::Ids && !self.is_listed && !self.explains(&meanings) {
                    return Err(Ambiguous(format!(
                        "--numbering {} counts the labels' {} classes, and some predictions lie beyond \
                         them; give --data with all the classes, or renumber the predictions",
                        stated.name(),
                        self.truth.len()
                    )));
                }
                let candidate = stated.candidate(meanings, Evidence::Stated);
                Guess::new(Topic::Values, Numbering::QUESTION, candidate, [])
            }
            None => self.guess(&classes),
        };
        self.refuse_unmatched(&guess.chosen().value)?;
        let evidence = guess.chosen().evidence;
        let (meanings, reading) =
            guess.resolve_unless(|chosen, rival| self.difference(chosen, rival, evidence))?;
        let is_renumbered = meanings != self.written();
        if is_renumbered && self.stated.is_none() && !classes.has_ids {
            self.refuse_chance(&meanings, &reading)?;
        }
        let note = is_renumbered.then(|| {
            format!("Renumbered the classes, as {}: {}.", reading.chosen, self.lines(&meanings, 3))
        });
        let has_numbers = self.values.iter().any(|value| value.number.is_some());
        let was_asked = is_renumbered
            || !reading.settled
            || has_numbers && (classes.has_ids || self.stated.is_some());
        Ok(Settled { meanings, reading: was_asked.then_some(reading), note })
    }

    /// Says so if classes seem to have traded places, where names or the user settled the `meanings`.
    pub fn other_order(&self, meanings: &Meanings) -> Option<String> {
        let reordered = self.agreement.reordered(meanings);
        let is_settled = self.as_written != Evidence::Usual || self.stated.is_some();
        (is_settled && self.agreement.change(meanings, &reordered).is_far_better()).then(|| {
            let (scores, lines) = (self.scores(meanings, &reordered), self.lines(&reordered, 4));
            format!("{scores}, if they had the classes in another order ({lines})")
        })
    }

    /// Returns the class of every number under the scheme that gives these `meanings`. The same
    /// model's further predictions may have numbers that these lack.
    pub fn further_numbers(&self, meanings: &Meanings) -> Vec<(String, Option<usize>)> {
        let classes = ClassList::new(self.truth);
        let is_chosen = |scheme: &Scheme| scheme.meanings == *meanings;
        let chosen =
            classes.schemes(self.values).into_iter().find(is_chosen).map(|scheme| scheme.kind);
        let kind = self.stated.map(Kind::Plain).or(chosen);
        let ids = self.truth.iter().filter_map(|class| class.id);
        let numbers = (0..=self.truth.len() as u64).chain(ids);
        let values = Vec::from_iter(numbers.map(|number| PredictedValue {
            text: number.to_string(),
            number: Some(number),
            as_written: None,
        }));
        let scheme = classes.schemes(&values).into_iter().find(|scheme| Some(scheme.kind) == kind);
        let texts = values.into_iter().map(|value| value.text);
        texts.zip(scheme.into_iter().flat_map(|scheme| scheme.meanings)).collect()
    }

    fn written(&self) -> Meanings {
        self.values.iter().map(|value| value.as_written).collect()
    }

    /// Whether every number has a class.
    fn explains(&self, meanings: &[Option<usize>]) -> bool {
        let mut values = self.values.iter().zip(meanings);
        values.all(|(value, class)| value.number.is_none() || class.is_some())
    }

    fn guess(&self, classes: &ClassList) -> Guess<Meanings> {
        let written = Scheme { kind: Kind::Plain(Numbering::Ids), meanings: self.written() };
        let mut others = classes.schemes(self.values);
        let mut met = BTreeSet::from([written.meanings.clone()]);
        others.retain(|scheme| met.insert(scheme.meanings.clone()));

        // Numbers without ids may be any part of a longer list, so a further one proves nothing.
        let is_whole_list =
            self.is_listed && (classes.has_ids || !classes.are_numbers && self.truth.len() > 1);
        let has_strangers = !self.explains(&written.meanings);
        let is_plain = |scheme: &Scheme| matches!(scheme.kind, Kind::Plain(_));
        let fits = |scheme: &Scheme| self.explains(&scheme.meanings);
        let is_contradicted = is_whole_list
            && has_strangers
            && self.as_written == Evidence::Usual
            && others.iter().any(fits);
        let has_plain_fit = others.iter().any(|scheme| is_plain(scheme) && fits(scheme));
        let is_allowed = |scheme: &Scheme| match (is_contradicted, has_plain_fit) {
            (true, true) => fits(scheme) && is_plain(scheme),
            (true, false) => fits(scheme),
            (false, _) => fits(scheme) && is_plain(scheme) && (is_whole_list || has_strangers),
        };
        let (mut allowed, mut excluded): (Vec<_>, Vec<_>) =
            others.into_iter().partition(is_allowed);
        let (chosen, evidence) = match is_contradicted {
            true => {
                excluded.insert(0, written);
                (allowed.remove(0), Evidence::Possible)
            }
            false => (written, self.as_written),
        };

        // What scores far better reopens the question, unless it lacks a class that the numbers as
        // written have. Among known labels, a model of ages or grades may well be off by one.
        excluded.retain(|scheme| {
            has_strangers
                || fits(scheme) && (is_whole_list || matches!(scheme.kind, Kind::Reordered(_)))
        });
        let reordered = self.agreement.reordered(&chosen.meanings);
        excluded.push(Scheme { kind: OTHER_ORDER, meanings: reordered });
        excluded.retain(|scheme| {
            self.as_written == Evidence::Usual
                && self.agreement.change(&chosen.meanings, &scheme.meanings).is_far_better()
        });
        allowed.append(&mut excluded);
        // A stop names the rival that matters most.
        allowed.sort_by_key(|scheme| std::cmp::Reverse(self.agreement.right(&scheme.meanings)));
        let rivals = allowed.into_iter().map(|scheme| self.candidate(scheme, Evidence::Possible));
        Guess::new(Topic::Values, Numbering::QUESTION, self.candidate(chosen, evidence), rivals)
    }

    fn candidate(
        &self,
        Scheme { kind, meanings }: Scheme,
        evidence: Evidence,
    ) -> Candidate<Meanings> {
        let lines = self.lines(&meanings, LINES_SHOWN);
        // `--map` joins classes, so it cannot give a class's name to another.
        let names_class = |(value, class): (&PredictedValue, &Option<usize>)| {
            *class != value.as_written
                && self.truth.iter().any(|class| class.name.eq_ignore_ascii_case(&value.text))
        };
        let restated = match self.values.iter().zip(&meanings).any(names_class) {
            true => format!("predictions that are renumbered so: {lines}"),
            false => format!("--map FILE with the lines {lines}"),
        };
        match kind {
            Kind::Plain(numbering) if numbering != Numbering::Ids && !self.can_be_stated => {
                Candidate { flag: restated, ..numbering.candidate(meanings, evidence) }
            }
            Kind::Plain(numbering) => {
                let candidate = numbering.candidate(meanings, evidence);
                let answer = match evidence {
                    Evidence::Shown => "the predictions name their classes".into(),
                    Evidence::Stated => "--map names the predicted classes".into(),
                    _ => candidate.answer,
                };
                Candidate { answer, ..candidate }
            }
            Kind::Converted(words) | Kind::Reordered(words) => {
                let answer = format!("the predictions {words}");
                Candidate { value: meanings, answer, flag: restated, evidence }
            }
        }
    }

    /// The convention stands, even for a poor model, unless a rival is clearly better. Between two
    /// readings without a convention, any difference that matters counts.
    fn difference(
        &self,
        chosen: &Meanings,
        rival: &Meanings,
        evidence: Evidence,
    ) -> Option<String> {
        let change = self.agreement.change(chosen, rival);
        let is_poor_constant = self.agreement.is_constant()
            && change.right_before > 0
            && (change.right_after as f64) < NEARLY_ALL * change.rows as f64;
        let matters = match evidence {
            Evidence::Possible => {
                self.has_target || change.rows == 0 || change.gain().abs() >= MATERIAL_SHARE
            }
            _ => change.is_better() && !is_poor_constant,
        };
        matters.then(|| format!("under a second reading {}", self.scores(chosen, rival)))
    }

    /// Refuses names against numbers, and two sets of names.
    fn refuse_unmatched(&self, meanings: &Meanings) -> Result<(), Ambiguous> {
        let used = self.truth.iter().filter(|class| class.is_used);
        let labels = BTreeSet::from_iter(used.map(|class| &class.name));
        if labels.len() < 2 || meanings.iter().any(Option::is_some) {
            return Ok(());
        }
        let mut likeliest = meanings.clone();
        for (value, class) in self.agreement.usual_pairs(2, 0.5) {
            likeliest[value] = Some(class);
        }
        let hint = self.agreement.change(meanings, &likeliest).is_far_better().then(|| {
            let lines = self.lines(&likeliest, LINES_SHOWN);
            format!(". With {lines}, {}", self.scores(meanings, &likeliest))
        });
        let has_numbers = self.values.iter().any(|value| value.number.is_some());
        let counting = (has_numbers && self.can_be_stated).then(|| {
            let order = list(self.truth.iter().map(|class| &class.name), 4);
            format!(", or --numbering from-0 or from-1 if they count {order} in this order")
        });
        Err(Ambiguous(format!(
            "its labels ({}) and predictions ({}) name the classes differently; make them alike, or \
             give --map FILE with lines such as `0 = cat`{}{}",
            list(labels, 4),
            list(BTreeSet::from_iter(self.values.iter().map(|value| &value.text)), 4),
            counting.unwrap_or_default(),
            hint.unwrap_or_default()
        )))
    }

    /// A truth without ids has only a usual order, and a wrong one would pass for a useless model.
    fn refuse_chance(&self, meanings: &Meanings, reading: &Reading) -> Result<(), Ambiguous> {
        let (right, rows) = (self.agreement.right(meanings), self.agreement.rows());
        if 2 * right >= rows || right as f64 > 2.0 * self.agreement.right_by_chance(meanings) {
            return Ok(());
        }
        Err(Ambiguous(format!(
            "{} The truth gives its classes no ids, and in their usual order ({}) only {} of the \
             predictions are right, which is near chance. If that is the model's order, give {}; if \
             not, give --map FILE with such lines",
            Numbering::QUESTION,
            self.lines(meanings, 4),
            percent(right as f64 / rows as f64),
            reading.flag
        )))
    }

    fn scores(&self, before: &Meanings, after: &Meanings) -> String {
        let change = self.agreement.change(before, after);
        let [before, after] = [change.right_before, change.right_after]
            .map(|right| percent(right as f64 / change.rows.max(1) as f64));
        format!("{after} of the predictions would be right, and not {before}")
    }

    /// Spells the values that are not read as written, as `--map` takes them.
    fn lines(&self, meanings: &[Option<usize>], most: usize) -> String {
        let mut moved = Vec::from_iter(self.values.iter().zip(meanings));
        moved.retain(|(value, class)| **class != value.as_written);
        moved.sort_by_key(|(value, _)| (value.number, &value.text));
        let line = |(value, class): (&PredictedValue, &Option<usize>)| {
            let class = self.truth.iter().find(|listed| Some(listed.class) == *class)?;
            Some(format!("`{} = {}`", value.text, class.name))
        };
        list(moved.into_iter().filter_map(line), most)
    }
}
