//! The verdict in words, and its table of conditions.

use evaluation::metric::{Direction, Metric};
use evaluation::sampling::file::Rounds;
use evaluation::target::{ConditionStatus, Standard, Target};
use evaluation::verdict::{Bound, Condition, Scope, Verdict};
use evaluation::{Assessment, Evaluation};
use report::{Block, Cell, Coverage, Finding, Ranged, Severity, Table};
use stats::Estimate;
use words::{count, figure, grouped, list};

use super::measure::{Category, LackOfEvidence, Measurement, target_and_verdict};
use super::{ConditionValues, Values};
use crate::engine::Outcome;
use crate::evaluation::{leakage, outcomes_in_words};

const CONDITIONS_SHOWN: usize = 40;

struct Presenter<'a> {
    evaluation: &'a Evaluation,
    target: &'a Target,
    metric: &'a dyn Metric,
    verdict: &'a Verdict,
    found: &'a Measurement,
}

pub(super) fn present(assessment: &Assessment, found: Measurement) -> Outcome {
    let (target, verdict) = target_and_verdict(assessment).expect("it is skipped without a target");
    let metric = assessment.metric_of(target);
    let presenter = Presenter { evaluation: assessment, target, metric, verdict, found: &found };
    let summary = presenter.summary() + &presenter.caveats();
    let action = if found.is_mostly_undetected {
        "First make sure that the detections are for these images, and this split of them \
         (--split)."
    } else {
        "Do not deploy against this target. Improve the model, or narrow where it is used, and \
         test on new images."
    };
    let failure = (found.category == Category::Failed).then(|| Finding {
        severity: Severity::Fail,
        ..Finding::warning("failed", summary.clone(), action)
    });
    Outcome::new(summary, presenter.values(), vec![presenter.block()])
        // The verdict has allowed for the rows that could not be scored.
        .covering(Coverage::whole(assessment.size()))
        .qualified_if(found.is_doubtful)
        .inconclusive_if(found.category == Category::Inconclusive || found.missed_gamma.is_some())
        .with(failure)
}

impl Presenter<'_> {
    /// From a distance to the best score, to the target's own unit.
    fn in_unit(&self, distance: f64) -> f64 {
        let score = self.metric.oriented(distance);
        self.target.demand_rate.map_or(self.metric.unscaled(score), |images| score * images)
    }

    fn spell(&self, distance: f64) -> String {
        match self.target.demand_rate {
            Some(_) => format!("{} an hour", figure(self.in_unit(distance))),
            None => self.metric.spell(self.metric.oriented(distance)),
        }
    }

    fn hours(&self, images: f64) -> Option<f64> {
        Some(images / self.target.demand_rate?)
    }

    fn values(&self) -> Values {
        let describe = |condition: &Condition| ConditionValues {
            condition: scope_in_words(condition),
            bounds: condition.bounds.map(|bounds| bounds.map(|end| self.in_unit(end))),
            bound: condition.bound,
            status: status_in_words(condition),
            needed: still_needed(condition),
        };
        Values {
            verdict: self.found.category,
            target: self.in_unit(self.target.limit),
            rests_on: self.found.basis,
            needed: self.found.needed,
            needed_in_all: self.found.needed_in_all,
            hours_needed: self.found.needed.and_then(|images| self.hours(images)),
            tipping_gamma: self.verdict.tipping_gamma,
            conditions: self.verdict.conditions.iter().map(describe).collect(),
        }
    }

    fn summary(&self) -> String {
        let deciding = &self.verdict.conditions[self.found.deciding];
        let (name, sure) = (&self.target.name, words::confidence(self.evaluation.confidence));
        let (reason, bound) = (self.score_in_words(deciding), self.bound_in_words(deciding));
        let [good, bad] = outcomes_in_words(self.evaluation);
        let parts = match self.verdict.conditions.len() - 1 {
            0 => String::new(),
            more => format!(" So it does under each of {}.", count(more, "further condition")),
        };
        match (self.found.category, &self.found.lack_of_evidence) {
            (Category::Failed, _) => format!(
                "Failed {name}: {reason}, with {sure}.{bound}{}",
                self.others_like(deciding, "It also fails")
            ),
            (Category::Inconclusive, Some(lack)) => format!(
                "Inconclusive on {name}: {}. As far as they were scored, {reason}.{bound}",
                self.lack_in_words(lack)
            ),
            (Category::Inconclusive, None) => format!(
                "Inconclusive on {name}: {reason}.{bound}{}{}{}",
                self.need_in_words(deciding),
                self.need_in_all_in_words(),
                self.others_like(deciding, "Also unclear")
            ),
            (Category::Demonstrated, _) => format!(
                "Demonstrated: the model meets {name} with {sure}, on a probability \
                 sample.{parts} In figures, {reason}.{bound}"
            ),
            (Category::Conditional, _) if self.evaluation.is_marked_as_training() => format!(
                "Conditional: these images are marked as training data, so the model meets {name} \
                 only if it did not learn from them.{parts} With {sure} {reason}.{bound}"
            ),
            (Category::Conditional, _) => format!(
                "Conditional: the model meets {name} unless {good} were over {} times as \
                 likely as {bad} to get into the test set (hidden bias, Γ).{parts} With {sure} \
                 {reason}; but only a random sample of the field can demonstrate that.{bound}",
                figure(self.verdict.tipping_gamma.unwrap_or(1.0))
            ),
        }
    }

    /// The sentences that may follow any summary.
    fn caveats(&self) -> String {
        let gamma = self
            .found
            .missed_gamma
            .map(|least| format!(" That tipping point is below --min-gamma {}.", figure(least)));
        let origin = self.target.standard.map(|Standard { origin, .. }| {
            format!(" The limit is from {origin}. A rate is evidence towards it, and no approval.")
        });
        let undetected = self.found.is_mostly_undetected.then(|| {
            let missing = grouped(self.evaluation.counts.missing);
            let all = count(self.evaluation.size(), "image");
            format!(" But {missing} of {all} have no detection at all.")
        });
        [gamma, origin, undetected].into_iter().flatten().collect()
    }

    /// "the error for night is 12.5%, and at least 7.6%"
    fn score_in_words(&self, condition: &Condition) -> String {
        let Self { target, metric, .. } = self;
        let name = if target.demand_rate.is_some() { "failure rate" } else { metric.name() };
        let Some(Estimate { value, low, high }) = condition.bounds else {
            return match (condition.is_forecast(), metric.as_mean()) {
                (true, None) => format!(
                    "nothing forecasts the {name} in the field; name the columns in which that differs (--adjust)"
                ),
                (true, Some(_)) => "the forecast for the field is withheld".into(),
                _ => format!("nothing is left to score {}", scope_in_words(condition)),
            };
        };
        let [better, worse] = match metric.direction() {
            Direction::HigherIsBetter => ["at most", "at least"],
            Direction::LowerIsBetter => ["at least", "at most"],
        };
        let [value, low, high] = [value, low, high].map(|end| self.spell(end));
        let bound = match condition.standing {
            ConditionStatus::Holds => format!("and {worse} {high}"),
            ConditionStatus::Open => format!("but may be {high}"),
            ConditionStatus::Fails => format!("and {better} {low}"),
        };
        let probably = if condition.is_forecast() { "probably " } else { "" };
        format!("the {name} {} is {probably}{value}, {bound}", scope_in_words(condition))
    }

    /// Names a bound that is not an end of the interval which the rest of the report shows.
    fn bound_in_words(&self, condition: &Condition) -> String {
        let has_clusters = self.evaluation.test.design.cluster_count() < self.evaluation.size();
        match condition.bound {
            Some(Bound::Stratified) => " That is the exact bound for a stratified sample.".into(),
            Some(Bound::Guarded) => format!(
                " That is the guarded bound, which allows for one more {} with the {} possible {}.",
                if has_clusters { "cluster" } else { "image" },
                if condition.standing == ConditionStatus::Fails { "lowest" } else { "highest" },
                self.metric.name()
            ),
            Some(Bound::Exact | Bound::Guided) | None => String::new(),
        }
    }

    fn lack_in_words(&self, lack: &LackOfEvidence) -> String {
        match *lack {
            LackOfEvidence::UnreadImages(coverage) => format!(
                "a leak is not ruled out: {} of {} for testing and training could not be read. \
                 Restore or remove them, or say where they are with --images DIR",
                grouped(coverage.missing()),
                count(coverage.wanted, "image")
            ),
            LackOfEvidence::BlankClusters => format!(
                "a leak is not ruled out. {} Fill in those cells",
                leakage::without_cluster(self.evaluation).unwrap_or_default()
            ),
            LackOfEvidence::UnscoredImages(images) => format!(
                "{} could not be scored, enough to miss the target. Label and join them all",
                count(images, "test image")
            ),
        }
    }

    fn need_in_words(&self, condition: &Condition) -> String {
        if let Some(Rounds { done, planned }) =
            self.evaluation.test.rounds.filter(|own| own.done < own.planned)
        {
            return format!(" Label round {} of {planned}, and run this again.", done + 1);
        }
        let Some(needed) = condition.needed else { return self.why_no_number(condition).into() };
        let hours =
            self.hours(needed).map_or(String::new(), |hours| format!(" ({} hours)", figure(hours)));
        let kind = match (condition.is_forecast(), condition.clusters_needed) {
            (true, _) => "labelled images drawn at random from the field".into(),
            (_, Some(new)) => {
                format!("more images like these, in {}", count(new as usize, "new cluster"))
            }
            _ => "more images like these".into(),
        };
        let (least, proviso) = match condition.needs_no_errors {
            true => ("at least ", "without an error"),
            false => ("", "to pass four times in five if they score about as these do"),
        };
        let mut text = format!(" It needs {least}{} {kind}{hours}, {proviso}.", figure(needed));
        if condition.clusters_needed.is_some() && self.found.has_uneven_clusters {
            text += " It takes far fewer if each cluster gives equally many.";
        }
        if self.evaluation.test.is_random && !condition.is_forecast() {
            text += " Draw a larger sample afresh, as adding to this one voids the bound. The \
                     bound is for new images from the same source, however much of the field's \
                     table is labelled.";
        }
        text
    }

    fn why_no_number(&self, condition: &Condition) -> &'static str {
        match condition.bounds {
            Some(bounds) if bounds.value >= self.target.limit => {
                " The estimate misses the target so far, so no number of further images can be \
                 promised."
            }
            _ => "",
        }
    }

    fn need_in_all_in_words(&self) -> String {
        self.found.needed_in_all.map_or(String::new(), |all| {
            format!(" With groups mixed as they are now, that takes {} more in all.", figure(all))
        })
    }

    /// The other conditions that stand as this one does.
    fn others_like(&self, condition: &Condition, lead: &str) -> String {
        let is_like = |other: &&Condition| {
            other.standing == condition.standing && other.scope != condition.scope
        };
        let name = |other: &Condition| match &other.scope {
            Scope::Subgroup(name) => name.clone(),
            _ => scope_in_words(other),
        };
        let others: Vec<_> = self.verdict.conditions.iter().filter(is_like).map(name).collect();
        if others.is_empty() { String::new() } else { format!(" {lead}: {}.", list(others, 4)) }
    }

    fn block(&self) -> Block {
        let mut shown: Vec<&Condition> = self.verdict.conditions.iter().collect();
        shown[1..].sort_by_key(|condition| std::cmp::Reverse(condition.standing));
        let caption = format!(
            "Each must hold. The dashed line is {}, and each end of a bar is a one-sided bound \
             with {}.",
            self.target.name,
            words::confidence(self.evaluation.confidence)
        );
        let lines = shown.into_iter().take(CONDITIONS_SHOWN).map(|condition| self.line(condition));
        Block::new("Conditions", caption, Table::figure(["", "test images", "estimate", ""], lines))
    }

    fn line(&self, condition: &Condition) -> Vec<Cell> {
        let plotted = |bounds: Estimate| {
            let fails = condition.standing == ConditionStatus::Fails;
            let bound = if fails { bounds.low } else { bounds.high };
            Cell::Ranged(Box::new(Ranged {
                estimate: bounds.map(|end| self.in_unit(end)),
                baseline: Some(self.in_unit(self.target.limit)),
                spelt: [self.spell(bounds.value), format!("bound {}", self.spell(bound))],
            }))
        };
        let more = still_needed(condition)
            .map_or(String::new(), |more| format!(": needs {} more", figure(more)));
        vec![
            Cell::Text(scope_in_words(condition)),
            Cell::Number(grouped(condition.rows)),
            condition.bounds.map_or(Cell::number("-"), plotted),
            Cell::Text(format!("{}{more}", status_in_words(condition))),
        ]
    }
}

fn still_needed(condition: &Condition) -> Option<f64> {
    condition.needed.filter(|_| condition.standing == ConditionStatus::Open)
}

/// "in the field", "for night"
fn scope_in_words(condition: &Condition) -> String {
    match &condition.scope {
        Scope::Test => "on the test set".into(),
        Scope::Field => "in the field".into(),
        Scope::Unseen => "without the leaked images".into(),
        Scope::Subgroup(name) => format!("for {name}"),
    }
}

fn status_in_words(condition: &Condition) -> &'static str {
    match condition.standing {
        ConditionStatus::Holds => "holds",
        ConditionStatus::Open => "unclear",
        ConditionStatus::Fails => "fails",
    }
}
