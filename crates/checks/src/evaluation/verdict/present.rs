//! The verdict in words and as values.

use evaluation::Assessment;
use evaluation::claim::ConditionStatus;
use evaluation::gaps::Cause;
use evaluation::target::Standard;
use evaluation::verdict::{Blocker, Category, Condition, Proviso};
use report::{Coverage, Finding, Severity};
use words::{count, figure, grouped, list};

use super::conditions::{Presenter, status_in_words, still_needed};
use super::measure::Measurement;
use super::population::Population;
use super::{ConditionValues, RequirementValues, Values};
use crate::engine::Outcome;
use crate::evaluation::outcomes_in_words;

const BLOCKERS_SHOWN: usize = 3;

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let claimed = assessment.claim.name.as_ref().zip(assessment.verdict());
    let (name, verdict) = claimed.expect("it is skipped without a claim");
    let presenter = Presenter { evaluation: assessment.unleaked(), name, verdict, found: &found };
    let population = Population::of(assessment);
    let summary = format!("{}{} {}", presenter.summary(), presenter.caveats(), population.text);
    let action = if found.is_mostly_undetected {
        "First make sure that the detections are for these images, and this split of them \
         (--split)."
    } else {
        "Do not deploy against this target. Improve the model, or narrow where it is used, and \
         test on new images."
    };
    let failure = (verdict.category == Category::Failed).then(|| Finding {
        severity: Severity::Fail,
        ..Finding::warning("failed", summary.clone(), action)
    });
    Outcome::new(summary, presenter.values(population), presenter.blocks())
        // The verdict has allowed for the rows that could not be scored.
        .covering(Coverage::whole(assessment.size()))
        .qualified_if(found.is_doubtful)
        .inconclusive_if(!verdict.blockers.is_empty())
        .with(failure)
}

impl Presenter<'_> {
    fn values(&self, population: Population) -> Values {
        let (conditions, whole) = (&self.verdict.conditions, &self.verdict.conditions[0]);
        let bounds =
            |condition: &Condition| Some(condition.bounds?.map(|end| self.in_unit(condition, end)));
        let describe = |condition: &Condition| ConditionValues {
            condition: self.condition_name(condition),
            bounds: bounds(condition),
            bound: condition.bound,
            status: status_in_words(condition.standing),
            needed: still_needed(condition),
        };
        let requirement = |wanted| {
            let all = || conditions.iter().filter(move |condition| condition.requirement == wanted);
            let (first, standing) =
                (all().next()?, all().map(|condition| condition.standing).max()?);
            let ([_, side], limit) =
                (self.sides(first), self.spell(first, self.wanted(first).limit));
            Some(RequirementValues {
                text: format!("{} {side} {limit}", self.score_name(first)),
                metric: self.wanted(first).recipe.key(),
                class: self
                    .wanted(first)
                    .class
                    .map(|class| self.evaluation.task.class_names()[class].clone()),
                versus: self.wanted(first).versus.clone(),
                limit: self.in_unit(first, self.wanted(first).limit),
                n: self.images(first),
                estimate: bounds(first),
                status: status_in_words(standing),
            })
        };
        Values {
            verdict: self.verdict.category,
            population,
            blockers: self
                .verdict
                .blockers
                .iter()
                .map(|blocker| self.blocker_in_words(blocker))
                .collect(),
            provisos: self.provisos(),
            requirements: (0..self.evaluation.claim.requirements.len())
                .filter_map(requirement)
                .collect(),
            target: self.in_unit(whole, self.wanted(whole).limit),
            rests_on: self.found.basis,
            needed: self.found.needed,
            needed_in_all: self.found.needed_in_all,
            hours_needed: self.found.needed.and_then(|images| self.hours(images)),
            tipping_gamma: self.verdict.tipping_gamma,
            conditions: conditions.iter().map(describe).collect(),
            recalls: self.found.recalls.iter().cloned().collect(),
            unconfirmed: self.unconfirmed(),
        }
    }

    fn summary(&self) -> String {
        let deciding = &self.verdict.conditions[self.found.deciding];
        let (name, sure) = (self.name, words::confidence(self.evaluation.confidence));
        let (reason, bound) = (self.score_in_words(deciding), self.bound_in_words(deciding));
        let [good, bad] = outcomes_in_words(self.evaluation);
        let others = match self.evaluation.claim.requirements.len() {
            several @ 2..
                if self.evaluation.claim.requirements.iter().all(|wanted| !wanted.is_in_name) =>
            {
                let groups = self.evaluation.subgroups.len();
                let each =
                    (groups > 0).then(|| format!(", also in each of {}", count(groups, "group")));
                format!(" Each of the {several} requirements holds{}.", each.unwrap_or_default())
            }
            _ => self.others_like(deciding, "It also holds"),
        };
        match self.verdict.category {
            Category::Failed => {
                let subject = if self.wanted(deciding).is_in_name { name } else { "the claim" };
                format!(
                    "Failed {subject}: {reason}, with {sure}.{bound}{}",
                    self.others_like(deciding, "It also fails")
                )
            }
            Category::Inconclusive => self.inconclusive(deciding, &format!("{reason}.{bound}")),
            Category::Demonstrated => format!(
                "Demonstrated: the model meets {name} with {sure}, on a probability sample. In \
                 figures, {reason}.{bound}{others}"
            ),
            Category::Conditional
                if [Proviso::UsualSurroundings, Proviso::ModelLabelledGroups]
                    .iter()
                    .any(|proviso| self.verdict.provisos.contains(proviso)) =>
            {
                format!(
                    "Conditional: with {sure} {reason}.{bound} {}{others}",
                    self.provisos().join(" ")
                )
            }
            Category::Conditional if self.evaluation.is_marked_as_training() => format!(
                "Conditional: these images are marked as training data, so the model meets {name} \
                 only if it did not learn from them. With {sure} {reason}.{bound}{others}"
            ),
            Category::Conditional => format!(
                "Conditional: the model meets {name} unless {good} were over {} times as \
                 likely as {bad} to get into the test set (hidden bias, Γ). With {sure} \
                 {reason}; but only a random sample of the field can demonstrate that.{bound}{others}",
                figure(self.verdict.tipping_gamma.unwrap_or(1.0))
            ),
        }
    }

    /// Gives first what more images would not lift, and then the `figures` of the deciding condition.
    fn inconclusive(&self, deciding: &Condition, figures: &str) -> String {
        let (name, all) = (self.name, &self.verdict.blockers);
        let gaps =
            Vec::from_iter(all.iter().filter(|blocker| !matches!(blocker, Blocker::Unmet(_))));
        let need = (self.verdict.standing == ConditionStatus::Open).then(|| {
            let in_all = self.found.needed_in_all.map(|all| {
                format!(
                    " With groups mixed as they are now, that takes {} more in all.",
                    figure(all)
                )
            });
            self.need_in_words(deciding)
                + &in_all.unwrap_or_default()
                + &self.others_like(deciding, "Also unclear")
        });
        let need = need.unwrap_or_default();
        if gaps.is_empty() {
            return format!("Inconclusive on {name}: {figures}{need}");
        }
        let mut sentences = Vec::from_iter(
            gaps.iter().take(BLOCKERS_SHOWN).map(|blocker| self.blocker_in_words(blocker)),
        );
        let rest = gaps.len() - sentences.len();
        sentences.extend(
            (rest > 0).then(|| format!("The JSON report has {}.", count(rest, "further blocker"))),
        );
        sentences
            .extend(deciding.bounds.map(|_| format!("As far as it was scored, {figures}{need}")));
        format!("Inconclusive on {name}. {}", sentences.join(" "))
    }

    /// Returns the sentences that may follow any summary.
    fn caveats(&self) -> String {
        let gamma = self
            .verdict
            .blockers
            .last()
            .filter(|blocker| matches!(blocker, Blocker::BelowMinGamma(_)));
        let gamma = gamma.map(|blocker| format!(" {}", self.blocker_in_words(blocker)));
        String::from_iter(
            gamma.into_iter().chain(self.remarks().iter().map(|remark| format!(" {remark}"))),
        )
    }

    /// Returns what a reader should know besides the verdict and its blockers.
    pub(super) fn remarks(&self) -> Vec<String> {
        let origin =
            self.evaluation.claim.requirements[0].standard.map(|Standard { origin, .. }| {
                format!(
                    "The limit is from {origin}. A rate is evidence towards it, and no approval."
                )
            });
        let undetected = self.found.is_mostly_undetected.then(|| {
            let missing = grouped(self.evaluation.counts.missing);
            let all = count(self.evaluation.size(), "image");
            format!("But {missing} of {all} have no detection at all.")
        });
        let gaps = Some(&self.evaluation.gaps).filter(|_| self.verdict.blockers.is_empty());
        let unscored = gaps
            .iter()
            .flat_map(|gaps| &gaps.unscored)
            .filter(|images| images.cause != Cause::LaterRound);
        let unscored = Some(unscored.map(|images| images.images).sum())
            .filter(|&images| images > 0)
            .map(|images| {
                format!(
                    "It holds even if the model is wrong on all that could not be scored: {}.",
                    count(images, "image")
                )
            });
        let classes = gaps.filter(|gaps| !gaps.classes.is_empty()).map(|gaps| {
            format!(
                "Nothing was scored of {}, which could not overturn it.",
                list(&gaps.classes, 3)
            )
        });
        let abstentions = self.evaluation.abstentions_in_words();
        let is_compared = gaps.is_some()
            && self.evaluation.claim.requirements.iter().any(|wanted| wanted.versus.is_some());
        let other = self
            .evaluation
            .comparison
            .as_ref()
            .filter(|other| is_compared && other.unanswered() > 0);
        let uncompared = other.map(|other| {
            let images = count(other.unanswered(), self.evaluation.unit());
            format!("It holds even if {} is right wherever it has no answer: {images}.", other.name)
        });
        [abstentions, origin, undetected, unscored, uncompared, classes]
            .into_iter()
            .flatten()
            .collect()
    }
}
