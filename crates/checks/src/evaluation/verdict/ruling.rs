//! The verdict for a person who signs it and does not run the tool.

use evaluation::Assessment;
use evaluation::claim::ConditionStatus;
use evaluation::verdict::{Blocker, Category, Condition, Proviso, Scope};
use report::{RequirementRow, Ruling, Status};
use words::{count, figure, list};

use super::conditions::Presenter;
use super::measure::measure;
use super::population::Population;
use crate::evaluation::outcomes_in_words;

/// So many groups that miss a requirement get their figures, and so many more their names.
const GROUPS_WITH_FIGURES: usize = 2;
const GROUPS_NAMED: usize = 12;

/// Returns `None` without a claim.
pub fn ruling(assessment: &Assessment) -> Option<Ruling> {
    let (name, verdict) = assessment.claim.name.as_ref().zip(assessment.verdict())?;
    let found = &measure(assessment).ok()?;
    let presenter = Presenter { evaluation: assessment.unleaked(), name, verdict, found };
    let places = 0..assessment.claim.requirements.len();
    let requirements = Vec::from_iter(places.filter_map(|place| presenter.row(place)));
    let obstacles = Vec::from_iter(presenter.gaps().map(|gap| presenter.obstacle(gap)));
    let deciding = Blocker::Unmet(found.deciding);
    let unmet = (verdict.standing != ConditionStatus::Holds).then(|| presenter.obstacle(&deciding));
    let reasons = obstacles.iter().map(|obstacle| obstacle.reason.clone());
    let positive = assessment.task.positive().map(|class| &assessment.task.class_names()[class]);
    let positive = positive.map(|name| format!(" The positive class is {name}."));
    Some(Ruling {
        category: verdict.category,
        headline: presenter.headline(&requirements),
        reasons: presenter
            .provisos()
            .into_iter()
            .chain(reasons)
            .chain(presenter.remarks())
            .collect(),
        remedies: obstacles
            .into_iter()
            .chain(unmet)
            .map(|obstacle| obstacle.remedy)
            .filter(|remedy| !remedy.is_empty())
            .collect(),
        requirements,
        population: Some(Population::of(assessment).text + &positive.unwrap_or_default()),
    })
}

impl Presenter<'_> {
    /// Returns the blockers that the rows of the requirements do not show.
    fn gaps(&self) -> impl Iterator<Item = &Blocker> {
        self.verdict.blockers.iter().filter(|blocker| !matches!(blocker, Blocker::Unmet(_)))
    }

    fn headline(&self, rows: &[RequirementRow]) -> String {
        let sure = words::confidence(self.evaluation.confidence);
        let subject = |status: Status| match rows.iter().filter(|row| row.status == status).count()
        {
            _ if rows.len() == 1 => "the requirement is".into(),
            all if all == rows.len() => format!("each of the {all} requirements is"),
            1 => format!("1 of the {} requirements is", rows.len()),
            some => format!("{some} of the {} requirements are", rows.len()),
        };
        let all = if rows.len() == 1 { "the requirement" } else { "every requirement" };
        match self.verdict.category {
            Category::Demonstrated => {
                format!("Demonstrated: {all} is met, with {sure}, on a random sample.")
            }
            Category::Conditional => format!(
                "Conditional: {all} is met, with {sure}, but only on the {} below.",
                if self.verdict.provisos.len() == 1 { "condition" } else { "conditions" }
            ),
            Category::Failed => format!("Failed: {} not met, with {sure}.", subject(Status::Fail)),
            Category::Inconclusive if self.gaps().next().is_some() => {
                "Inconclusive: the evidence cannot show that the claim holds.".into()
            }
            Category::Inconclusive => format!(
                "Inconclusive: with {sure}, {} neither shown to be met nor shown to be missed.",
                subject(Status::Inconclusive)
            ),
        }
    }

    /// Returns a conditional verdict's conditions, each in whole sentences.
    pub(super) fn provisos(&self) -> Vec<String> {
        let [good, bad] = outcomes_in_words(self.evaluation);
        let in_words = |proviso: &Proviso| match proviso {
            Proviso::UsualSurroundings => "The model leans on the background or the context, so \
                the claim holds only where objects appear in surroundings like those tested."
                .into(),
            Proviso::ModelLabelledGroups => {
                "The groups are model-labelled, so the claim holds for \
                them only as far as SigLIP sorted the images rightly."
                    .into()
            }
            Proviso::NotTrainedOn => "The test images are marked as training data, so the claim \
                holds only if the model did not learn from them."
                .into(),
            Proviso::LittleHiddenBias => format!(
                "The claim holds unless {good} were over {} times as likely as {bad} to get into \
                 the test set. Only a random sample of the field, where the model will work, can \
                 rule that out.",
                figure(self.verdict.tipping_gamma.unwrap_or(1.0))
            ),
        };
        self.verdict.provisos.iter().map(in_words).collect()
    }

    /// Returns `None` for a requirement that has no condition.
    fn row(&self, requirement: usize) -> Option<RequirementRow> {
        let conditions = self.verdict.conditions.iter();
        let conditions = conditions.filter(|condition| condition.requirement == requirement);
        let standing = conditions.clone().map(|condition| condition.standing).max()?;
        let (groups, wholes): (Vec<&Condition>, Vec<_>) =
            conditions.partition(|condition| matches!(condition.scope, Scope::Subgroup(_)));
        let has_gaps =
            self.verdict.category != Category::Conditional && self.gaps().next().is_some();
        let whole = wholes.iter().map(|condition| condition.standing).max()?;
        let (status, finding) = match standing {
            ConditionStatus::Fails if whole == standing => (Status::Fail, "Not met."),
            ConditionStatus::Fails => (Status::Fail, "Not met for some groups."),
            ConditionStatus::Open if whole == standing => (Status::Inconclusive, "Not shown."),
            ConditionStatus::Open => (Status::Inconclusive, "Not shown for some groups."),
            ConditionStatus::Holds if has_gaps => {
                (Status::Inconclusive, "Met as far as it was scored.")
            }
            ConditionStatus::Holds if self.verdict.category == Category::Demonstrated => {
                (Status::Ok, "Met.")
            }
            ConditionStatus::Holds if self.verdict.category == Category::Conditional => {
                (Status::Warn, "Met, conditionally.")
            }
            ConditionStatus::Holds => (Status::Ok, "Met on this evidence."),
        };
        let exceptions =
            [("Not met", ConditionStatus::Fails), ("Not shown", ConditionStatus::Open)]
                .into_iter()
                .flat_map(|(lead, standing)| self.exceptions(&groups, lead, standing));
        Some(RequirementRow {
            required: self.required(wholes[0], &groups),
            measured: wholes.iter().map(|condition| self.measured(condition)).collect(),
            status,
            finding,
            exceptions: exceptions.collect(),
        })
    }

    /// Gives a sentence such as "The sensitivity is at least 90%, overall and for each site."
    fn required(&self, whole: &Condition, groups: &[&Condition]) -> String {
        let (wanted, [_, side]) = (self.wanted(whole), self.sides(whole));
        // A limit is given in full, as rounding would change what is signed.
        let in_full = |number: f64| format!("{number:.9e}").parse().unwrap_or(number);
        let limit = match self.in_unit(whole, wanted.limit) {
            _ if wanted.demand_rate.is_some() => self.spell(whole, wanted.limit),
            limit if wanted.definition().is_rate && wanted.versus.is_some() => {
                format!("{} points", in_full(100.0 * limit))
            }
            limit if wanted.definition().is_rate => format!("{}%", in_full(100.0 * limit)),
            limit => in_full(limit).to_string(),
        };
        let standard = wanted.standard.map(|_| format!(", to meet {}", self.name));
        let mut families = Vec::new();
        for group in groups.iter().filter_map(|condition| condition.scope.subgroup(self.evaluation))
        {
            families.extend((!families.contains(&&group.family)).then_some(&group.family));
        }
        // No group is forecast.
        let lead =
            if whole.is_forecast() { "and on the test images of" } else { "overall and for" };
        let families =
            (!families.is_empty()).then(|| format!(", {lead} each {}", list(families, usize::MAX)));
        format!(
            "The {} is {side} {limit}{}{}{}.",
            self.score_name(whole).replace('`', ""),
            if whole.is_forecast() { " in the field" } else { "" },
            standard.unwrap_or_default(),
            families.unwrap_or_default()
        )
    }

    /// Gives a sentence such as "93.0%, and at least 90.4%, on 300 images in 150 clusters."
    fn measured(&self, condition: &Condition) -> String {
        let Some(figures) = self.figures(condition) else {
            return match condition.is_forecast() {
                true => "There is no forecast for the field.".into(),
                false => "Too few images to measure it.".into(),
            };
        };
        let [images, clusters] = condition.sample(self.evaluation);
        let mut sample = count(images, self.evaluation.unit());
        if clusters < images {
            sample += &format!(" in {}", count(clusters, "cluster"));
        }
        match condition.scope {
            Scope::Field if self.evaluation.deployment.has_heuristic() => {
                format!("{figures}, by a rough forecast from {sample}.")
            }
            Scope::Field => format!("{figures}, by a forecast from {sample}."),
            Scope::Unseen => format!("{figures}, on {sample} that the model has not seen."),
            Scope::Test | Scope::Subgroup(_) => format!("{figures}, on {sample}."),
        }
    }

    /// Returns a sentence for each of the worst groups with this `standing`, and one for the others.
    fn exceptions(
        &self,
        groups: &[&Condition],
        lead: &str,
        standing: ConditionStatus,
    ) -> Vec<String> {
        let mut groups = Vec::from_iter(groups.iter().filter(|group| group.standing == standing));
        let distance =
            |condition: &Condition| condition.bounds.map_or(f64::MIN, |bounds| bounds.value);
        groups.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        let others = groups.split_off(GROUPS_WITH_FIGURES.min(groups.len()));
        let name = |condition: &&Condition| {
            condition.scope.subgroup(self.evaluation).map_or("", |group| &group.name)
        };
        let worst = groups
            .into_iter()
            .map(|group| format!("{lead} for {}: {}", name(group), self.measured(group)));
        let others = (!others.is_empty()).then(|| {
            format!("{lead} for {} either.", list(others.into_iter().map(name), GROUPS_NAMED))
        });
        worst.chain(others).collect()
    }
}
