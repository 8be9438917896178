//! Sizes a claim from the scores that the user expects, for independent images.

use stats::least;
use stats::power::{Law, Prospect};

use super::expectation::{DROP, expected_of};
use super::table::{Cases, TwoByTwo};
use super::{
    Assumptions, ClaimSize, Expectation, Part, as_share, drop_in, harms, is_mean_over_classes, unit,
};
use crate::metric::{Definition, Direction};
use crate::registry::{ERROR, Recipe};
use crate::stated::StatedRequirement;

const NEEDS_PILOT: &str = "give a pilot's predictions with --test PREDICTIONS";

impl ClaimSize {
    /// Returns what is lacking, in words, if the expectations do not settle the size.
    pub fn of_expectations(
        requirements: &[StatedRequirement],
        max_drop: Option<f64>,
        assumptions: &Assumptions,
    ) -> Result<Self, String> {
        let mut classes = requirements.iter().filter_map(|stated| stated.class.as_deref());
        let class = classes.next();
        if requirements.iter().any(StatedRequirement::is_for_each_class)
            || classes.any(|other| Some(data::class_key(other)) != class.map(data::class_key))
        {
            return Err(format!("the size depends on how common each class is; {NEEDS_PILOT}"));
        }
        let only = requirements.first().map_or(DROP, |stated| stated.recipe.key());
        let named = |expected: &Expectation| Expectation {
            key: expected.key.or(Some(only)),
            ..expected.clone()
        };
        let expected = &Vec::from_iter(assumptions.expected.iter().map(named));
        let assumptions = &Assumptions { expected, ..*assumptions };
        let model = ExpectedModel::new(assumptions, class);
        let of_requirement = |stated: &StatedRequirement| {
            let part = stated.check_range(1.0).and_then(|()| model.part(stated));
            part.map_err(|problem| format!("--require '{stated}': {problem}"))
        };
        let mut parts = requirements.iter().map(of_requirement).collect::<Result<Vec<_>, _>>()?;
        if let Some(limit) = max_drop {
            parts.extend(model.paired_parts(requirements, limit)?);
        }
        let is_least = assumptions.expected.is_empty() && max_drop.is_none();
        let is_stated = |key: &str| expected_of(expected, key, class).is_some();
        let caveat = match model.cells {
            Some([found, missed, ..]) if !expected.is_empty() && !is_stated("sensitivity") && !is_stated("specificity") => {
                Some(format!("That takes the sensitivity to be {}.", words::rate(found / (found + missed))))
            }
            _ if max_drop.is_some() && requirements.is_empty() && !assumptions.has_positive => Some(
                "With two classes, `trust` compares both sensitivity and specificity; --prevalence RATE sizes that.".into(),
            ),
            _ => None,
        };
        Ok(Self { is_least, caveat, ..Self::new(parts, assumptions.prevalence)? })
    }
}

struct ExpectedModel<'a> {
    assumptions: &'a Assumptions<'a>,
    /// The class that the requirements name, which is the positive one.
    class: Option<&'a str>,
    table: TwoByTwo,
    /// The shares of the table's cells, if the expectations settle them.
    cells: Option<[f64; 4]>,
}

impl<'a> ExpectedModel<'a> {
    fn new(assumptions: &'a Assumptions<'a>, class: Option<&'a str>) -> Self {
        let model = Self { assumptions, class, table: TwoByTwo::new(), cells: None };
        Self { cells: assumptions.prevalence.and_then(|share| model.solved(share)), ..model }
    }

    /// Finds the sensitivity and the specificity. One of them follows from the other with any further
    /// share. Where only a precision or an F1 is expected, the sensitivity is taken to equal it.
    fn solved(&self, prevalence: f64) -> Option<[f64; 4]> {
        let expected = self.assumptions.expected;
        let stated = |key: &str| expected_of(expected, key, self.class);
        let rates = match [stated("sensitivity"), stated("specificity")] {
            _ if expected.is_empty() => [Some(1.0); 2],
            [None, None] => [stated("f1").or(stated("ppv")), None],
            rates => rates,
        };
        let cells =
            |unknown: f64| TwoByTwo::cells(prevalence, rates.map(|rate| rate.unwrap_or(unknown)));
        let by_expectation = |expected: &Expectation| {
            let metric =
                self.table.share(Recipe::named(expected.key?)?, expected.class.is_some())?;
            let distance = |score: f64| metric.definition().oriented(score);
            let excess = |unknown: f64| {
                let score = metric.value(&cells(unknown));
                score.map_or(1.0, |score| distance(score) - distance(expected.value))
            };
            (excess(0.0) > 1e-9 && excess(1.0) <= 1e-9)
                .then(|| cells(least(1.0, |unknown| excess(unknown) <= 0.0)))
        };
        match rates {
            [Some(_), Some(_)] => Some(cells(1.0)),
            [None, None] => None,
            _ => expected.iter().find_map(by_expectation),
        }
    }

    fn part(&self, stated: &StatedRequirement) -> Result<Part, String> {
        let &StatedRequirement { recipe, value: limit, .. } = stated;
        let (definition, key, names_class) =
            (recipe.definition, recipe.key(), stated.class.is_some());
        let (share, cases) =
            (self.table.share(recipe, names_class), self.table.cases(recipe, names_class));
        // A mean over classes is sized as if each image were all right or all wrong.
        let is_of_set = is_mean_over_classes(recipe) && !names_class;
        if share.is_none() && !is_of_set && !["auc", "coverage"].contains(&key) {
            return Err(format!(
                "the size depends on how much the {} varies; {NEEDS_PILOT}",
                definition.name
            ));
        }
        let class = self.class.filter(|_| cases != Cases::Images);
        let of_table = || share.as_ref().filter(|_| key != "coverage")?.value(&self.cells?);
        let is_flawless =
            self.assumptions.expected.is_empty() && cases != Cases::OfEachLabel && !is_of_set;
        let expected = (expected_of(self.assumptions.expected, key, class).or_else(of_table))
            .or(is_flawless.then(|| definition.oriented(0.0)))
            .ok_or_else(|| {
                format!("the size depends on the model's {}; give --expect '{key}=RATE', or {NEEDS_PILOT}", definition.name)
            })?;
        let law = match cases {
            Cases::OfEachLabel if expected >= 1.0 => return Err("expect an AUC below 1".into()),
            Cases::OfEachLabel => Law::Auc { area: expected },
            _ => Law::Share { error: as_share(key, definition.oriented(expected)) },
        };
        let share_of_cases = self.share_of_cases(recipe, names_class);
        let influences = || unit(harms(&**share.as_ref()?, definition, &self.cells?)?);
        Ok(Part {
            name: definition.name.to_owned()
                + &String::from_iter(stated.class.iter().map(|class| format!(" of `{class}`"))),
            definition,
            limit,
            expected,
            piloted: None,
            cases,
            prospect: Prospect {
                law,
                limit: as_share(key, definition.oriented(limit)),
                share: share_of_cases.unwrap_or(1.0),
                tail: self.assumptions.tail,
            },
            has_share: share_of_cases.is_some(),
            influences: influences(),
        })
    }

    /// Returns the share of all images that a metric rests on. Only those with an answer count.
    fn share_of_cases(&self, recipe: Recipe, names_class: bool) -> Option<f64> {
        let Assumptions { expected, prevalence, .. } = *self.assumptions;
        let coverage = expected.iter().find(|expected| expected.key == Some("coverage"));
        let answered =
            coverage.filter(|_| recipe.key() != "coverage").map_or(1.0, |rate| rate.value);
        let share = match self.table.cases(recipe, names_class) {
            Cases::Images => 1.0,
            Cases::Positives | Cases::OfEachLabel => prevalence?,
            Cases::Negatives => 1.0 - prevalence?,
            _ => self.table.share_of_cases(&*self.table.share(recipe, names_class)?, &self.cells?),
        };
        Some(share * answered)
    }

    /// Returns a comparison in each required metric, as `trust` makes them. Without any, those are the
    /// sensitivity and the specificity where there is a positive class, and otherwise the error.
    fn paired_parts(
        &self,
        requirements: &[StatedRequirement],
        limit: f64,
    ) -> Result<Vec<Part>, String> {
        let usual = match self.assumptions.has_positive {
            true => {
                Vec::from_iter(["sensitivity", "specificity"].into_iter().filter_map(Recipe::named))
            }
            false => vec![ERROR],
        };
        let usual =
            Vec::from_iter(usual.into_iter().map(|recipe| StatedRequirement::of_all(recipe, 0.0)));
        let compared = if requirements.is_empty() { &usual } else { requirements };
        compared.iter().map(|stated| self.paired_part(stated, limit)).collect()
    }

    fn paired_part(&self, stated: &StatedRequirement, limit: f64) -> Result<Part, String> {
        let Assumptions { expected, disagreement, tail, .. } = *self.assumptions;
        let (recipe, names_class) = (stated.recipe, stated.class.is_some());
        let (name, cases) = (recipe.definition.name, self.table.cases(recipe, names_class));
        let is_paired = matches!(cases, Cases::Images | Cases::Positives | Cases::Negatives);
        if !is_paired || self.table.share(recipe, names_class).is_none() {
            return Err(format!(
                "the size depends on how much a drop in the {name} varies; {NEEDS_PILOT} --versus OTHER"
            ));
        } else if limit >= 1.0 {
            return Err(format!("--max-drop {limit}: write a margin like 1% or 0.01"));
        }
        let about = disagreement.iter().filter(|share| share.is_about(recipe.key(), self.class));
        let disagreement = about.max_by_key(|share| share.key.is_some()).ok_or_else(|| {
            format!("--max-drop needs the share of the {} on which just one of the two is right; give --disagreement RATE, or {NEEDS_PILOT} --versus OTHER", cases.name())
        })?;
        let drop = expected_of(expected, DROP, None).unwrap_or(0.0);
        if disagreement.value <= 0.0 || drop.abs() > disagreement.value {
            return Err("two models disagree at least as often as their scores differ; raise --disagreement".into());
        }
        let [worse, better] = [drop, -drop].map(|gap| (disagreement.value + gap) / 2.0);
        let (law, share) =
            (Law::Paired { worse, better }, self.share_of_cases(recipe, names_class));
        Ok(Part {
            name: drop_in(recipe),
            definition: Definition::rate(DROP, DROP, Direction::LowerIsBetter),
            limit,
            expected: drop,
            piloted: None,
            cases,
            prospect: Prospect { law, limit, share: share.unwrap_or(1.0), tail },
            has_share: share.is_some(),
            influences: None,
        })
    }
}
