//! Sizes a claim from a pilot, whose scores, clusters and mix of classes are taken to be the field's.

use rayon::prelude::*;
use stats::power::{Law, Prospect, Spread, joint_size};
use stats::survey::{Observation, assumed_rate};

use super::expectation::{DROP, expected_of};
use super::table::{Cases, TwoByTwo};
use super::{
    Assumptions, ClaimSize, MOST_CORRELATED, Part, Pilot, as_share, drop_in, harms, length, unit,
};
use crate::claim::Requirement;
use crate::comparison::Pair;
use crate::input::Evaluation;
use crate::metric::{Gap, Metric, Score, Scorer, gaps, only};
use crate::subgroups::Subgroup;
use crate::task::Query;

/// A class with fewer images or objects than this adds more to a mean than its standard error.
const FEWEST_OF_CLASS: f64 = 20.0;

impl ClaimSize {
    /// Returns the problem in words, if the pilot's claim cannot be sized.
    pub fn of_pilot(pilot: &Evaluation, assumptions: &Assumptions) -> Result<Self, String> {
        let unleaked = pilot.without_leaks();
        let (pilot, claim) = (unleaked.as_ref().unwrap_or(pilot), &pilot.claim);
        let is_open = pilot.task.only_ranks()
            || pilot.task.detection().is_some() && !claim.has_fixed_threshold;
        if is_open && claim.at_threshold().next().is_some() {
            return Err("the size depends on the threshold on the scores; give --threshold SCORE, which `trust` can choose on the pilot".into());
        }
        let weights = match assumptions.prevalence {
            Some(prevalence) => at_prevalence(pilot, prevalence)?,
            None => pilot.weights.clone(),
        };
        let design = match assumptions.prevalence {
            Some(_) => &pilot.test.design.reweighted(weights.clone()),
            None => &pilot.test.design,
        };
        let groups = [None].into_iter().chain(pilot.subgroups.iter().map(Some));
        let conditions =
            groups.flat_map(|group| claim.requirements.iter().map(move |wanted| (wanted, group)));
        let conditions = Vec::from_iter(conditions);
        let projection = Projection {
            pilot,
            field: Scorer { design, weights: &weights, ..pilot.scorer() },
            assumptions,
            table: TwoByTwo::new(),
            is_correlated: (2..=MOST_CORRELATED).contains(&conditions.len()),
            allows_for_luck: false,
        };
        let parts =
            conditions.into_par_iter().filter_map(|(wanted, group)| projection.part(wanted, group));
        let parts = Vec::from_par_iter(parts).into_iter().collect::<Result<_, _>>()?;
        let prevalence = share_of_positives(pilot, &weights);
        let pilot = Pilot {
            images: pilot.row_count(),
            clusters: pilot.test.design.cluster_count(),
            is_per_case: pilot.cases.is_some(),
        };
        Ok(Self { pilot: Some(pilot), ..Self::new(parts, prevalence)? })
    }
}

impl Evaluation {
    /// Returns how many times larger this test set must be to show one requirement four times in five.
    pub(crate) fn growth_needed(
        &self,
        wanted: &Requirement,
        group: Option<&Subgroup>,
    ) -> Option<f64> {
        let assumptions =
            Assumptions { tail: self.confidence.one_sided(), ..Assumptions::default() };
        let projection = Projection {
            pilot: self,
            field: self.scorer(),
            assumptions: &assumptions,
            table: TwoByTwo::new(),
            is_correlated: false,
            allows_for_luck: true,
        };
        let part = projection.part(wanted, group)?.ok()?;
        part.ensure_likely().ok()?;
        Some(joint_size(&[part.prospect], |_, _| 0.0)? / self.row_count() as f64)
    }
}

fn share_of_positives(pilot: &Evaluation, weights: &[f64]) -> Option<f64> {
    let of_row = |(is_positive, weight): (bool, &f64)| weight * f64::from(is_positive);
    let of_positives: f64 = pilot.task.positives()?.into_iter().zip(weights).map(of_row).sum();
    Some(of_positives / weights.iter().sum::<f64>())
}

/// Returns weights with the same total, of which the positives have this share.
fn at_prevalence(pilot: &Evaluation, prevalence: f64) -> Result<Vec<f64>, String> {
    let seen = share_of_positives(pilot, &pilot.weights).filter(|&seen| 0.0 < seen && seen < 1.0);
    let (seen, positives) = seen.zip(pilot.task.positives()).ok_or(
        "--prevalence needs a pilot with images of the positive class and of another; give --positive CLASS",
    )?;
    let factors = [(1.0 - prevalence) / (1.0 - seen), prevalence / seen];
    let weigh = |(is_positive, weight): (bool, &f64)| weight * factors[usize::from(is_positive)];
    Ok(positives.into_iter().zip(&pilot.weights).map(weigh).collect())
}

/// One requirement on some rows of the pilot.
struct Subject<'a> {
    wanted: &'a Requirement,
    metric: &'a dyn Metric,
    /// The scores of both sides, where the metric is the drop from theirs to ours.
    pair: Option<Pair>,
    rows: Vec<usize>,
    cases: Cases,
}

impl Subject<'_> {
    fn harms(&self, weights: &[f64]) -> Option<Vec<f64>> {
        let weights = &only(weights, &self.rows);
        let Some(pair) = &self.pair else {
            return harms(self.metric, self.wanted.definition(), weights);
        };
        let [ours, theirs] = pair.both().map(|side| {
            let harms = harms(side, side.definition(), weights)?;
            Some(harms.into_iter().map(move |harm| side.unscaled(harm)))
        });
        Some(ours?.zip(theirs?).map(|(ours, theirs)| ours - theirs).collect())
    }

    /// Returns the standard error of the score by the delta method.
    fn standard_error(&self, scorer: Scorer) -> Option<f64> {
        let (harms, rows) = (self.harms(scorer.weights)?, scorer.weights.len() as f64);
        let influence = |row: usize| rows * scorer.weights[row].sqrt() * harms[row];
        let observe = |row: usize| Observation::new(row, 1.0, influence(row));
        Some(scorer.design.mean_of(scorer.design.rows().map(observe))?.variance.sqrt())
    }
}

/// A pilot, as it stands for a random sample of the field.
struct Projection<'a> {
    pilot: &'a Evaluation,
    /// It weighs the pilot's images as often as the field has their like.
    field: Scorer<'a>,
    assumptions: &'a Assumptions<'a>,
    table: TwoByTwo,
    is_correlated: bool,
    /// The true score is taken to lie somewhat nearer to the limit than the pilot's.
    allows_for_luck: bool,
}

impl Projection<'_> {
    /// Returns `None` for a group that is a class which the requirement is not about.
    fn part(&self, wanted: &Requirement, group: Option<&Subgroup>) -> Option<Result<Part, String>> {
        let task = &*self.pilot.task;
        let of_group = group.and_then(|group| group.class);
        (of_group.is_none() || wanted.class.is_none()).then_some(())?;
        let query = Query { class: of_group.or(wanted.class), ..Query::default() };
        let of_class = match of_group {
            Some(_) => Some(wanted.metric_of(self.pilot, query)?),
            None => None,
        };
        let other = wanted.versus.as_ref().and(self.pilot.comparison.as_ref());
        let rows: Vec<usize> =
            group.map_or_else(|| self.pilot.rows().collect(), |group| group.rows().collect());
        let cases = self.table.cases(wanted.recipe, wanted.class.is_some());
        // A label alone does not tell which images are of a group, or of a class among many.
        let is_of_positive = group.is_none()
            && task
                .positive()
                .is_some_and(|positive| wanted.class.is_none_or(|class| class == positive));
        let subject = Subject {
            wanted,
            metric: &**of_class.as_ref().unwrap_or(&wanted.metric),
            pair: other.and_then(|other| other.pair(task, wanted.recipe, query)),
            rows: other.map_or_else(|| rows.clone(), |other| other.shared(rows.iter().copied())),
            cases,
        };
        let change = other.map(|_| drop_in(wanted.recipe));
        let name = [
            change.or(Some(subject.metric.name().into())),
            wanted.class.map(|class| format!(" of `{}`", task.class_names()[class])),
            group.map(|group| format!(" for {}", group.name)),
        ];
        let name = String::from_iter(name.into_iter().flatten());
        let Some(mut part) = self.projected(&subject, name.clone()) else {
            return Some(Err(format!(
                "--test has too few images to tell how much the {name} varies; give a larger pilot"
            )));
        };
        if !is_of_positive || matches!(part.prospect.law, Law::Linearised { .. } | Law::Normal(_)) {
            part.cases = Cases::Images;
        }
        Some(Ok(part))
    }

    fn projected(&self, subject: &Subject, name: String) -> Option<Part> {
        let &Subject { wanted, metric, cases, .. } = subject;
        let (definition, scale) = (wanted.definition(), metric.unscaled(1.0));
        let score = metric.score(self.pilot.scorer(), &subject.rows)?;
        let in_field = match self.assumptions.prevalence {
            Some(_) => metric.score(self.field, &subject.rows)?,
            None => score.clone(),
        };
        let seen = in_field.interval(definition, self.pilot.confidence.tail());
        let key = subject.pair.as_ref().map_or(wanted.recipe.key(), |_| DROP);
        let class = wanted.class.map(|class| &*self.pilot.task.class_names()[class]);
        let stated = expected_of(self.assumptions.expected, key, class);
        let mut distance = definition.oriented(stated.map_or(seen.value, |score| score / scale));
        // A pilot without an error does not show that there is none, so it counts as half of one.
        if let Score::Mean(mean) = &score
            && mean.is_simple
            && stated.is_none()
            && distance == 0.0
        {
            distance = (0.5 / (mean.rows + 1.0)).min(wanted.limit / 2.0);
        }
        // A lead over the other side counts only as far as the pilot shows it.
        if subject.pair.is_some() && stated.is_none() {
            distance = distance.max(seen.high.min(0.0));
        }
        if self.allows_for_luck {
            distance = assumed_rate(distance, wanted.limit);
        }
        let prospect = (self.of_counts(subject, &score, distance))
            .or_else(|| self.of_bounds(subject, &score, distance))?;
        let in_unit = |distance: f64| scale * definition.oriented(distance);
        Some(Part {
            name,
            definition,
            limit: in_unit(wanted.limit),
            expected: in_unit(distance),
            piloted: stated.is_none().then(|| seen.map(|end| scale * end)),
            cases,
            prospect,
            has_share: true,
            influences: self
                .is_correlated
                .then(|| unit(subject.harms(self.field.weights)?))
                .flatten(),
        })
    }

    /// Returns the prospect of a score that is a share of cases, or the difference of two.
    fn of_counts(&self, subject: &Subject, score: &Score, distance: f64) -> Option<Prospect> {
        let Subject { wanted, metric, rows, .. } = subject;
        let (limit, tail, images) =
            (wanted.limit, self.assumptions.tail, self.pilot.row_count() as f64);
        if let Score::Mean(mean) = *score {
            (wanted.definition().range == [0.0, 1.0]).then_some(())?;
            let rarity = metric.weight(self.field, rows) / metric.weight(self.pilot.scorer(), rows);
            let law = match mean.is_simple {
                true => Law::Share { error: distance },
                false => Law::Survey { pilot: mean, error: distance },
            };
            return Some(Prospect {
                law,
                limit,
                share: (rarity * mean.rows / images).min(1.0),
                tail,
            });
        }
        if let Some(pair) = &subject.pair {
            return self.of_disagreements(subject, pair, distance);
        }
        let overall = self.pilot.has_weight().then(|| self.pilot.overall())?;
        (overall.is_simple && self.pilot.task.is_binary()).then_some(())?;
        // Each image is then one trial, and this is their weight together with any that abstain.
        let total = self.field.design.total() * images / overall.rows;
        let is_of_one_class = metric.by_class(self.field.weights).is_empty();
        (subject.cases == Cases::PositiveOrCalledSo && is_of_one_class).then(|| {
            let [error, limit] = [distance, limit].map(|end| as_share(wanted.recipe.key(), end));
            Prospect {
                law: Law::Share { error },
                limit,
                share: metric.weight(self.field, rows) / total,
                tail,
            }
        })
    }

    /// Returns the prospect of a drop between two models that are compared trial by trial.
    fn of_disagreements(&self, subject: &Subject, pair: &Pair, drop: f64) -> Option<Prospect> {
        let Subject { wanted, rows, .. } = subject;
        (pair.both()[0].definition().range == [0.0, 1.0]).then_some(())?;
        let pilot = self.pilot.scorer().discordant(pair.both(), rows)?.lost_and_gained()?;
        let [in_field, in_pilot] = [self.field, self.pilot.scorer()]
            .map(|scorer| gaps(pair.both(), rows, [scorer.weights; 2]));
        let (in_field, in_pilot) = (in_field?, in_pilot?);
        let weight = |gaps: &[Gap]| gaps.iter().map(|gap| gap.weight).sum::<f64>();
        let discordant: f64 = in_field.iter().map(|gap| gap.weight * gap.drop.abs()).sum();
        // A pilot without a disagreement does not show that there is none, so it counts as half of one.
        let least = drop.abs().max(0.5 / (pilot[0].rows + 1.0));
        let discordant = least.max(discordant / weight(&in_field));
        let [worse, better] = [drop, -drop].map(|drop| (discordant + drop) / 2.0);
        let law = match pilot.iter().all(|side| side.is_simple) {
            true => Law::Paired { worse, better },
            false => Law::PairedSurvey { pilot, worse, better },
        };
        let rarity = weight(&in_field) / weight(&in_pilot);
        let share = (rarity * pilot[0].rows / self.pilot.row_count() as f64).min(1.0);
        Some(Prospect { law, limit: wanted.limit, share, tail: self.assumptions.tail })
    }

    /// Returns the prospect of any score, from the width of its bounds.
    fn of_bounds(&self, subject: &Subject, score: &Score, distance: f64) -> Option<Prospect> {
        let (scorer, definition, tail) =
            (self.pilot.scorer(), subject.wanted.definition(), self.assumptions.tail);
        let bounds = score.bounds(definition, tail).map(|end| definition.oriented(end));
        bounds.high.is_finite().then_some(())?;
        // At another prevalence, it takes so many times the images to vary as little as the pilot does.
        let growth = self.assumptions.prevalence.map_or(1.0, |_| {
            let [in_field, in_pilot] =
                [self.field, scorer].map(|scorer| subject.harms(scorer.weights));
            let ratio = in_field.zip(in_pilot).map(|(a, b)| (length(&a) / length(&b)).powi(2));
            ratio.filter(|ratio| ratio.is_normal()).unwrap_or_else(|| self.rarest_label_ratio())
        });
        let images = self.pilot.row_count() as f64;
        let is_over_classes = !subject.metric.by_class(scorer.weights).is_empty();
        let sizes = if is_over_classes { self.pilot.task.class_sizes() } else { Vec::new() };
        let rarest = sizes.into_iter().filter(|&size| size > 0).min();
        let prospect = |law| Some(Prospect { law, limit: subject.wanted.limit, share: 1.0, tail });
        if let (&Score::Linearised(pilot), None) = (score, rarest) {
            let (images, score) = (growth * images, definition.oriented(distance));
            return prospect(Law::Linearised { pilot, images, score });
        }
        prospect(Law::Normal(Spread {
            bounds: bounds.plus(distance - bounds.value),
            standard_error: match score {
                Score::Resampled(score) => Some(score.variance.sqrt()),
                _ => subject.standard_error(scorer),
            },
            images: growth * images,
            lacks_classes_below: rarest.map_or(0.0, |size| images * FEWEST_OF_CLASS / size as f64),
        }))
    }

    /// Returns how many times rarer than in the pilot either label is in the field. No variance
    /// grows by more than that.
    fn rarest_label_ratio(&self) -> f64 {
        let weights = self.pilot.weights.iter().zip(self.field.weights);
        weights
            .filter(|&(_, &field)| field > 0.0)
            .map(|(pilot, field)| pilot / field)
            .fold(1.0, f64::max)
    }
}
