//! Each condition of a verdict in words, and their table.

use evaluation::Evaluation;
use evaluation::claim::{ConditionStatus, Requirement};
use evaluation::metric::Direction;
use evaluation::sampling::file::Rounds;
use evaluation::verdict::{Bound, Condition, Scope, Verdict};
use report::{Block, Cell, Ranged, Table};
use stats::Estimate;
use words::{count, figure, grouped, list};

use super::measure::Measurement;

const CONDITIONS_SHOWN: usize = 40;
const CONDITIONS_ON_SCREEN: usize = 6;

pub(super) struct Presenter<'a> {
    pub(super) evaluation: &'a Evaluation,
    /// The claim's name, such as "the 5% target".
    pub(super) name: &'a str,
    pub(super) verdict: &'a Verdict,
    pub(super) found: &'a Measurement,
}

impl Presenter<'_> {
    pub(super) fn wanted(&self, condition: &Condition) -> &Requirement {
        condition.wanted(self.evaluation)
    }

    /// Turns a distance from the best score into the condition's own unit.
    pub(super) fn in_unit(&self, condition: &Condition, distance: f64) -> f64 {
        let wanted = self.wanted(condition);
        let score = wanted.definition().oriented(distance);
        wanted.demand_rate.map_or(wanted.metric.unscaled(score), |images| score * images)
    }

    pub(super) fn spell(&self, condition: &Condition, distance: f64) -> String {
        let (wanted, value) = (self.wanted(condition), self.in_unit(condition, distance));
        match wanted.demand_rate {
            Some(_) => format!("{} an hour", figure(value)),
            None if wanted.versus.is_some() => {
                wanted.definition().spell(value).replace('%', " points")
            }
            None => wanted.definition().spell(value),
        }
    }

    pub(super) fn hours(&self, images: f64) -> Option<f64> {
        Some(images / self.evaluation.claim.requirements[0].demand_rate?)
    }

    /// "error", or "recall of `car`"
    fn metric_name(&self, condition: &Condition) -> String {
        let wanted = self.wanted(condition);
        let class = wanted
            .class
            .map(|class| format!(" of `{}`", self.evaluation.task.class_names()[class]));
        let name = wanted.demand_rate.map_or(wanted.metric.name(), |_| "failure rate");
        let score = format!("{name}{}", class.unwrap_or_default());
        let change = if wanted.recipe.definition.sign() < 0.0 { "drop" } else { "rise" };
        if wanted.versus.is_some() { format!("{change} in {score}") } else { score }
    }

    /// "error", or "recall at a score of 0.4"
    pub(super) fn score_name(&self, condition: &Condition) -> String {
        let threshold = self.wanted(condition).recipe.best_threshold.and(self.verdict.threshold);
        let threshold = threshold.map(|threshold| format!(" at a score of {threshold}"));
        let Requirement { recipe, class, .. } = self.wanted(condition);
        let proviso = self.evaluation.task.proviso(recipe.key(), *class);
        let other = self.wanted(condition).versus.as_ref().map(|other| format!(" against {other}"));
        self.metric_name(condition)
            + &threshold.unwrap_or_default()
            + &proviso
            + &other.unwrap_or_default()
    }

    /// Returns the words for a bound on the good side, and for one on the bad side.
    pub(super) fn sides(&self, condition: &Condition) -> [&'static str; 2] {
        match self.wanted(condition).definition().direction {
            Direction::HigherIsBetter => ["at most", "at least"],
            _ => ["at least", "at most"],
        }
    }

    /// "in the field", "for night"
    fn scope_in_words(&self, condition: &Condition) -> String {
        match condition.scope {
            Scope::Test => "on the test set".into(),
            Scope::Field => "in the field".into(),
            Scope::Unseen => "without the leaked images".into(),
            Scope::Subgroup(place) => format!("for {}", self.evaluation.subgroups[place].name),
        }
    }

    /// "for night", "recall for night"
    pub(super) fn condition_name(&self, condition: &Condition) -> String {
        match self.wanted(condition).is_in_name {
            true => self.scope_in_words(condition),
            // Such a metric may have a limit on each side.
            false
                if self.wanted(condition).recipe.definition.direction
                    == Direction::NearZeroIsBetter =>
            {
                let ([_, side], limit) =
                    (self.sides(condition), self.spell(condition, self.wanted(condition).limit));
                format!(
                    "{} {side} {limit} {}",
                    self.metric_name(condition),
                    self.scope_in_words(condition)
                )
            }
            false => format!("{} {}", self.metric_name(condition), self.scope_in_words(condition)),
        }
    }

    /// "the error for night is 12.5%, and at least 7.6%"
    pub(super) fn score_in_words(&self, condition: &Condition) -> String {
        let wanted = self.wanted(condition);
        let (name, scope) = (self.score_name(condition), self.scope_in_words(condition));
        let Some(figures) = self.figures(condition) else {
            return match (condition.is_forecast(), wanted.is_in_name) {
                (true, _) => format!("there is no forecast of the {name} in the field"),
                (_, false) => format!("too few images {scope} can judge the {name}"),
                _ => format!("nothing is left to score {scope}"),
            };
        };
        let probably = if condition.is_forecast() { "probably " } else { "" };
        let role = if wanted.versus.is_some() { "the margin" } else { "required" };
        let required = (!wanted.is_in_name)
            .then(|| format!(", where {} is {role}", self.spell(condition, wanted.limit)));
        format!("the {name} {scope} is {probably}{figures}{}", required.unwrap_or_default())
    }

    /// Gives the estimate and the bound that decides, as in "12.5%, and at least 7.6%".
    pub(super) fn figures(&self, condition: &Condition) -> Option<String> {
        let (Estimate { value, low, high }, [better, worse]) =
            (condition.bounds?, self.sides(condition));
        let has_bound = high.is_finite();
        let [value, low, high] = [value, low, high].map(|end| self.spell(condition, end));
        Some(match condition.standing {
            ConditionStatus::Holds => format!("{value}, and {worse} {high}"),
            ConditionStatus::Open if !has_bound => format!("{value}, but nothing bounds it"),
            ConditionStatus::Open => format!("{value}, but may be {high}"),
            ConditionStatus::Fails => format!("{value}, and {better} {low}"),
        })
    }

    /// Names a bound that is not an end of the interval which the rest of the report shows.
    pub(super) fn bound_in_words(&self, condition: &Condition) -> String {
        let has_clusters = self.evaluation.test.design.cluster_count() < self.evaluation.size();
        match condition.bound {
            Some(Bound::Stratified) => " That is the exact bound for a stratified sample.".into(),
            Some(Bound::Guarded) => format!(
                " That is the guarded bound, which allows for one more {} with the {} possible {}.",
                if has_clusters { "cluster" } else { self.evaluation.unit() },
                if condition.standing == ConditionStatus::Fails { "best" } else { "worst" },
                self.wanted(condition).metric.name()
            ),
            Some(Bound::Exact | Bound::Guided) | None => String::new(),
        }
    }

    pub(super) fn need_in_words(&self, condition: &Condition) -> String {
        if let Some(Rounds { done, planned }) =
            self.evaluation.test.rounds.filter(|rounds| rounds.done < rounds.planned)
        {
            return format!(" Label round {} of {planned}, and run this again.", done + 1);
        }
        let Some(needed) = condition.needed else { return self.why_no_number(condition).into() };
        let hours =
            self.hours(needed).map_or(String::new(), |hours| format!(" ({} hours)", figure(hours)));
        let kind = match (condition.is_forecast(), condition.clusters_needed) {
            (true, _) => {
                "labelled images drawn at random from the field by `secondpoll plan`".into()
            }
            (_, Some(new)) => {
                format!(
                    "more {}s like these, in {}",
                    self.evaluation.unit(),
                    count(new as usize, "new cluster")
                )
            }
            _ => format!("more {}s like these", self.evaluation.unit()),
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
            _ if condition.is_forecast() => {
                " A labelled sample from `secondpoll plan` would settle it."
            }
            Some(bounds) if bounds.value >= self.wanted(condition).limit => {
                " The estimate misses the target so far, so no number of further images can be \
                 promised."
            }
            _ => "",
        }
    }

    /// Names the other conditions that stand as this one does.
    pub(super) fn others_like(&self, condition: &Condition, lead: &str) -> String {
        let is_like = |other: &&Condition| {
            other.standing == condition.standing && !std::ptr::eq(*other, condition)
        };
        let name = |other: &Condition| match (
            other.scope.subgroup(self.evaluation),
            self.wanted(other).is_in_name,
        ) {
            (Some(group), true) => group.name.clone(),
            (None, true) if !self.wanted(condition).is_in_name => {
                format!("{} {}", self.score_name(other), self.scope_in_words(other))
            }
            _ => self.condition_name(other),
        };
        let others: Vec<_> = self.verdict.conditions.iter().filter(is_like).map(name).collect();
        if others.is_empty() { String::new() } else { format!(" {lead}: {}.", list(others, 4)) }
    }

    /// Returns the images that count in a condition: all of its scope for a target, and otherwise
    /// only those that its metric is about.
    pub(super) fn images(&self, condition: &Condition) -> usize {
        condition.counted.filter(|_| !self.wanted(condition).is_in_name).unwrap_or(condition.rows)
    }

    /// The screen has room for a few requirements, and shows the conditions that stand worst.
    pub(super) fn blocks(&self) -> Vec<Block> {
        let is_claim = self.evaluation.claim.requirements.iter().all(|wanted| !wanted.is_in_name);
        match (is_claim, self.verdict.conditions.len()) {
            (true, all) if all > CONDITIONS_ON_SCREEN => {
                let title = format!("The first {CONDITIONS_ON_SCREEN} of {all} conditions");
                vec![
                    self.block(&title, CONDITIONS_ON_SCREEN).on_screen(),
                    self.block("Conditions", usize::MAX),
                ]
            }
            _ => vec![self.block("Conditions", CONDITIONS_SHOWN).on_screen_if(is_claim)],
        }
    }

    fn block(&self, title: &str, most: usize) -> Block {
        let mut shown: Vec<&Condition> = self.verdict.conditions.iter().collect();
        // The target of the whole stays first.
        let kept = usize::from(self.wanted(shown[0]).is_in_name);
        shown[kept..].sort_by_key(|condition| std::cmp::Reverse(condition.standing));
        let caption = format!(
            "Each must hold. The dashed line is {}, and each end of a bar is a one-sided bound \
             with {}{}.",
            if self.name == "the claim" { "what is required" } else { self.name },
            words::confidence(self.evaluation.confidence),
            if self.evaluation.deployment.has_heuristic() {
                ", but for the field's range, which is heuristic"
            } else {
                ""
            }
        );
        let lines = shown.into_iter().take(most).map(|condition| self.line(condition));
        Block::new(
            title,
            caption,
            Table::figure(
                ["", &format!("test {}s", self.evaluation.unit()), "estimate", ""],
                lines,
            ),
        )
    }

    fn line(&self, condition: &Condition) -> Vec<Cell> {
        let plotted = |bounds: Estimate| {
            let fails = condition.standing == ConditionStatus::Fails;
            let bound = if fails { bounds.low } else { bounds.high };
            Cell::Ranged(Box::new(Ranged {
                estimate: bounds.map(|end| self.in_unit(condition, end)),
                baseline: Some(self.in_unit(condition, self.wanted(condition).limit)),
                spelt: [
                    self.spell(condition, bounds.value),
                    match bound.is_finite() {
                        true => format!("bound {}", self.spell(condition, bound)),
                        false => "no bound".into(),
                    },
                ],
            }))
        };
        let more = still_needed(condition)
            .map_or(String::new(), |more| format!(": needs {} more", figure(more)));
        vec![
            Cell::Text(self.condition_name(condition)),
            Cell::Number(grouped(self.images(condition))),
            condition.bounds.map_or(Cell::number("-"), plotted),
            Cell::Text(format!("{}{more}", status_in_words(condition.standing))),
        ]
    }
}

pub(super) fn still_needed(condition: &Condition) -> Option<f64> {
    condition.needed.filter(|_| condition.standing == ConditionStatus::Open)
}

pub(super) fn status_in_words(standing: ConditionStatus) -> &'static str {
    match standing {
        ConditionStatus::Holds => "holds",
        ConditionStatus::Open => "unclear",
        ConditionStatus::Fails => "fails",
    }
}
