//! Sizes a claim from a pilot, whose scores, clusters and mix of classes are taken to be the field's.

use rayon::prelude::*;
use stats::power::{Law, Prospect, Spread};
use stats::survey::Observation;

use super::expectation::expected_of;
use super::table::{Cases, TwoByTwo};
use super::{Assumptions, ClaimSize, MOST_CORRELATED, Part, Pilot, as_share, harms, length, unit};
use crate::claim::Requirement;
use crate::input::Evaluation;
use crate::metric::{Metric, Score, Scorer};
use crate::subgroups::Subgroup;
use crate::task::Query;

impl ClaimSize {
    /// Returns the problem in words, if the pilot's claim cannot be sized.
    pub fn of_pilot(pilot: &Evaluation, assumptions: &Assumptions) -> Result<Self, String> {
        let unleaked = pilot.without_leaks();
        let (pilot, claim) = (unleaked.as_ref().unwrap_or(pilot), &pilot.claim);
        let chooses_threshold = claim.at_threshold().next().is_some() && !claim.has_fixed_threshold;
        if chooses_threshold && pilot.task.detection().is_some() {
            return Err("the size depends on the score from which a detection counts; give --threshold SCORE, which `trust` can choose on the pilot".into());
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
        };
        let parts =
            conditions.into_par_iter().filter_map(|(wanted, group)| projection.part(wanted, group));
        let parts = Vec::from_par_iter(parts).into_iter().collect::<Result<_, _>>()?;
        let prevalence = share_of_positives(pilot, &weights);
        let pilot =
            Pilot { images: pilot.row_count(), clusters: pilot.test.design.cluster_count() };
        Ok(Self { pilot: Some(pilot), ..Self::new(parts, prevalence)? })
    }
}

fn positives(pilot: &Evaluation) -> Option<Vec<bool>> {
    let answers = pilot.task.answers(Query::default())?;
    Some(answers.iter().map(|answer| answer.has_class).collect())
}

fn share_of_positives(pilot: &Evaluation, weights: &[f64]) -> Option<f64> {
    let of_row = |(is_positive, weight): (bool, &f64)| weight * f64::from(is_positive);
    let of_positives: f64 = positives(pilot)?.into_iter().zip(weights).map(of_row).sum();
    Some(of_positives / weights.iter().sum::<f64>())
}

/// Returns weights with the same total, of which the positives have this share.
fn at_prevalence(pilot: &Evaluation, prevalence: f64) -> Result<Vec<f64>, String> {
    let seen = share_of_positives(pilot, &pilot.weights).filter(|&seen| 0.0 < seen && seen < 1.0);
    let (seen, positives) = seen.zip(positives(pilot)).ok_or(
        "--prevalence needs a pilot with images of the positive class and of another; give --positive CLASS",
    )?;
    let factors = [(1.0 - prevalence) / (1.0 - seen), prevalence / seen];
    let weigh = |(is_positive, weight): (bool, &f64)| weight * factors[usize::from(is_positive)];
    Ok(positives.into_iter().zip(&pilot.weights).map(weigh).collect())
}

/// Returns the standard error of a score with these `weights`, by the delta method.
fn standard_error(metric: &dyn Metric, scorer: Scorer, weights: &[f64]) -> Option<f64> {
    let (harms, rows) = (harms(metric, metric.definition(), weights)?, weights.len() as f64);
    let observe = |row: usize| Observation::new(row, 1.0, rows * weights[row].sqrt() * harms[row]);
    Some(scorer.design.mean_of(scorer.design.rows().map(observe))?.variance.sqrt())
}

/// A pilot, as it stands for a random sample of the field.
struct Projection<'a> {
    pilot: &'a Evaluation,
    /// It weighs the pilot's images as often as the field has their like.
    field: Scorer<'a>,
    assumptions: &'a Assumptions<'a>,
    table: TwoByTwo,
    is_correlated: bool,
}

impl Projection<'_> {
    /// Returns `None` for a group that is a class which the requirement is not about.
    fn part(&self, wanted: &Requirement, group: Option<&Subgroup>) -> Option<Result<Part, String>> {
        let task = &*self.pilot.task;
        let of_class = match group.and_then(|group| group.class) {
            Some(_) if wanted.class.is_some() => return None,
            Some(class) => {
                Some(wanted.recipe.build(task, Query { class: Some(class), ..Query::default() })?)
            }
            None => None,
        };
        let metric = &**of_class.as_ref().unwrap_or(&wanted.metric);
        let class = wanted.class.map(|class| format!(" of `{}`", task.class_names()[class]));
        let scope = group.map(|group| format!(" for {}", group.name));
        let name =
            [Some(metric.name().into()), class, scope].into_iter().flatten().collect::<String>();
        let rows: Vec<usize> =
            group.map_or_else(|| self.pilot.rows().collect(), |group| group.rows().collect());
        let part = self.projected(wanted, metric, &rows, name.clone());
        // Labels alone do not tell which images are of a group.
        let cases = |part: &Part| {
            if group.is_some() && part.cases.is_by_label() { Cases::Counted } else { part.cases }
        };
        Some(part.map(|part| Part { cases: cases(&part), ..part }).ok_or_else(|| {
            format!(
                "--test has too few images to tell how much the {name} varies; give a larger pilot"
            )
        }))
    }

    fn projected(
        &self,
        wanted: &Requirement,
        metric: &dyn Metric,
        rows: &[usize],
        name: String,
    ) -> Option<Part> {
        let (scorer, definition, tail) =
            (self.pilot.scorer(), wanted.definition(), self.assumptions.tail);
        let within = |weights: &[f64]| {
            let mut kept = vec![0.0; weights.len()];
            rows.iter().for_each(|&row| kept[row] = weights[row]);
            kept
        };
        let (key, images) = (wanted.recipe.key(), self.pilot.row_count() as f64);
        let class = wanted.class.map(|class| &*self.pilot.task.class_names()[class]);
        let stated = expected_of(self.assumptions.expected, key, class);
        let score = metric.score(scorer, rows)?;
        let shown = match self.assumptions.prevalence {
            Some(_) => metric.score(self.field, rows)?,
            None => score.clone(),
        };
        let shown = shown.interval(definition, self.pilot.confidence.tail());
        let mut distance =
            definition.oriented(stated.map_or(shown.value, |score| score / metric.unscaled(1.0)));
        let in_field = || harms(metric, definition, &within(self.field.weights));
        let cases = match self.pilot.task.classification() {
            Some(_) => self.table.cases(wanted.recipe, class.is_some()),
            None => Cases::Counted,
        };
        let (law, limit, share, cases) = match score {
            Score::Mean(mean) if definition.range == [0.0, 1.0] => {
                let rarity = metric.weight(self.field, rows) / metric.weight(scorer, rows);
                // A pilot without an error does not show that there is none, so it counts as half of one.
                if mean.is_simple && stated.is_none() && distance == 0.0 {
                    distance = (0.5 / (mean.rows + 1.0)).min(wanted.limit / 2.0);
                }
                let law = match mean.is_simple {
                    true => Law::Share { error: distance },
                    false => Law::Survey { pilot: mean, error: distance },
                };
                (law, wanted.limit, (rarity * mean.rows / images).min(1.0), cases)
            }
            _ if cases == Cases::PositiveOrCalledSo && self.pilot.overall().is_simple => {
                let share = metric.weight(self.field, rows) / self.field.design.total();
                (
                    Law::Share { error: as_share(key, distance) },
                    as_share(key, wanted.limit),
                    share,
                    cases,
                )
            }
            score => {
                let bounds = score.bounds(definition, tail).map(|end| definition.oriented(end));
                // At another prevalence, so many images would vary as little as the pilot does.
                let widening = match self.assumptions.prevalence.and_then(|_| in_field()) {
                    Some(in_field) => {
                        length(&in_field)
                            / length(&harms(metric, definition, &within(scorer.weights))?)
                    }
                    None => self.rarest_label_ratio().sqrt(),
                };
                let widening =
                    if widening.is_finite() { widening } else { self.rarest_label_ratio().sqrt() };
                let is_over_classes = !metric.by_class(scorer.weights).is_empty();
                bounds.high.is_finite().then_some(())?;
                let bounds = bounds.plus(distance - bounds.value);
                let standard_error = match score {
                    Score::Resampled(score) => Some(score.variance.sqrt()),
                    _ => standard_error(metric, scorer, &within(scorer.weights)),
                };
                let images = images * widening * widening;
                let law = Law::Normal(Spread { bounds, standard_error, images, is_over_classes });
                (law, wanted.limit, 1.0, Cases::Images)
            }
        };
        let in_unit = |distance: f64| metric.unscaled(definition.oriented(distance));
        Some(Part {
            name,
            definition,
            limit: in_unit(wanted.limit),
            expected: in_unit(distance),
            piloted: stated.is_none().then(|| shown.map(|end| metric.unscaled(end))),
            // The positives of one class are the negatives of another.
            cases: if wanted.class.is_some_and(|class| Some(class) != self.pilot.task.positive())
                && cases.is_by_label()
            {
                Cases::Counted
            } else {
                cases
            },
            prospect: Prospect { law, limit, share, tail },
            has_share: true,
            influences: self.is_correlated.then(|| unit(in_field()?)).flatten(),
        })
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
