//! Everything that must hold for a target to be met, and whether it does.

use rayon::prelude::*;
use stats::survey::Mean;
use stats::{Estimate, stratified_upper_bound, trials_needed};

use super::Trial;
use crate::forecast::Attempt;
use crate::target::{Standing, Target};

pub(crate) struct Ruling {
    /// That of the whole comes first.
    pub(crate) conditions: Vec<Condition>,
    pub(crate) standing: Standing,
    /// The lowest of the conditions'.
    pub(crate) tipping_gamma: Option<f64>,
}

/// mAP stands here as one less itself, so that lower is always better.
pub(crate) struct Condition {
    /// "in the field", "for night"
    pub(crate) name: String,
    pub(crate) rows: usize,
    /// With a one-sided tail beyond each end. `None` where there is no estimate.
    pub(crate) bounds: Option<Estimate>,
    pub(crate) standing: Standing,
    /// Further images that would settle it in favour.
    pub(crate) needed: Option<f64>,
    /// Those must all be right, as the estimate itself does not meet the target.
    pub(crate) needs_no_errors: bool,
    pub(crate) is_forecast: bool,
}

impl Ruling {
    pub(crate) fn of(trial: &Trial) -> Option<&Self> {
        trial.ruling.get_or_init(|| Some(Self::new(trial, trial.target.as_ref()?))).as_ref()
    }

    fn new(trial: &Trial, target: &Target) -> Self {
        let whole = match trial.forecasts().first() {
            Some(attempt) => Condition::of_forecast(trial, target, attempt),
            None => Condition::of_rows(
                trial,
                target,
                "on the test set".into(),
                (0..trial.len()).collect(),
                1,
            ),
        };
        let unseen = trial.unseen_rows().map(|rows| {
            Condition::of_rows(trial, target, "without the leaked images".into(), rows, 1)
        });
        let groups = trial.groups.par_iter().map(|group| {
            Condition::of_rows(
                trial,
                target,
                format!("for {}", group.name),
                group.rows().collect(),
                trial.groups.len(),
            )
        });
        let conditions: Vec<Condition> =
            [whole].into_iter().chain(unseen).chain(groups.collect::<Vec<_>>()).collect();
        let tipping = |own: &Condition| {
            Some(trial.tipping_gamma(
                target,
                own.bounds?.high,
                own.rows == trial.len() && !own.is_forecast,
            ))
        };
        let tipping_gamma =
            conditions.iter().map(tipping).try_fold(f64::MAX, |least, own| Some(least.min(own?)));
        let standing = conditions.iter().map(|own| own.standing).max().unwrap_or(Standing::Open);
        Self { conditions, standing, tipping_gamma }
    }
}

impl Condition {
    fn unknown(trial: &Trial, target: &Target, name: String, rows: usize) -> Self {
        let needed = (!target.is_map)
            .then(|| trials_needed(target.limit.min(0.999), 0.0, trial.confidence.one_sided()));
        Self {
            name,
            rows,
            bounds: None,
            standing: Standing::Open,
            needed,
            needs_no_errors: true,
            is_forecast: false,
        }
    }

    /// What would settle it is a random sample of the field, which no forecast's doubts attach to.
    fn of_forecast(trial: &Trial, target: &Target, attempt: &Attempt) -> Self {
        let unknown = Self {
            is_forecast: true,
            ..Self::unknown(trial, target, "in the field".into(), trial.len())
        };
        let Some(forecast) = attempt.forecast.as_ref().ok().filter(|_| !target.is_map) else {
            return unknown;
        };
        let (bounds, tail) = (forecast.bounds, trial.confidence.one_sided());
        let at_same_rate = Mean::of_trials(bounds.value, 1.0)
            .more_needed(target.limit, tail, true)
            .filter(|_| bounds.value < target.limit);
        Self {
            bounds: Some(bounds),
            standing: target.standing(|_| bounds, tail, 1),
            needed: at_same_rate.map(|more| more + 1.0).or(unknown.needed),
            needs_no_errors: at_same_rate.is_none() || bounds.value == 0.0,
            ..unknown
        }
    }

    fn of_rows(
        trial: &Trial,
        target: &Target,
        name: String,
        rows: Vec<usize>,
        tests: usize,
    ) -> Self {
        let (tail, unknown) =
            (trial.confidence.one_sided(), Self::unknown(trial, target, name, rows.len()));
        if let Some(boxes) = trial.boxes.as_ref().filter(|_| target.is_map) {
            let Some(map) = boxes.map(trial, rows) else { return unknown };
            let bounds = |tail| map.bounds(tail, [0.0, 1.0]).complement();
            let Estimate { value, high, .. } = bounds(tail);
            let needed = (value < target.limit).then(|| {
                (unknown.rows as f64 * (((high - value) / (target.limit - value)).powi(2) - 1.0))
                    .ceil()
                    .max(1.0)
            });
            return Self {
                bounds: Some(bounds(tail)),
                standing: target.standing(bounds, tail, tests),
                needed,
                needs_no_errors: false,
                ..unknown
            };
        }
        let strata = (rows.len() == trial.len()).then(|| exact_strata(trial)).flatten();
        let Some(mean) = trial.mean(rows) else { return unknown };
        let bounds = |tail| {
            let usual = target.bounds(mean, tail);
            let exact = strata
                .as_ref()
                .filter(|_| !target.is_timed)
                .map(|strata| stratified_upper_bound(strata, (target.limit / 2.0).min(0.5), tail));
            Estimate { high: exact.unwrap_or(usual.high), ..usual }
        };
        let (standing, is_below) =
            (target.standing(bounds, tail, tests), mean.value < target.limit);
        let needed = (standing == Standing::Open).then(|| match target.is_timed {
            true => {
                let trials = mean.effective_size(tail);
                Some(
                    (mean.rows
                        * (stats::hours_needed(target.limit, mean.value * trials, tail) / trials
                            - 1.0))
                        .ceil()
                        .max(1.0),
                )
            }
            false => mean.more_needed(
                target.limit * target.bounds(mean, tail).high / bounds(tail).high,
                tail,
                is_below,
            ),
        });
        let needs_no_errors = !is_below || mean.value == 0.0 || target.is_timed;
        Self {
            bounds: Some(bounds(tail)),
            standing,
            needed: needed.flatten(),
            needs_no_errors,
            ..unknown
        }
    }
}

/// Each stratum's share, failures and trials, if images were drawn singly and evenly within strata.
fn exact_strata(trial: &Trial) -> Option<Vec<[f64; 3]>> {
    let (design, mean) = (&trial.test.design, trial.overall());
    let count = *design.strata().iter().max()? as usize + 1;
    let is_plain =
        trial.ceiling.is_none() && trial.boxes.is_none() && design.cluster_count() == trial.len();
    (trial.test.is_random && is_plain && count > 1 && !mean.is_simple).then_some(())?;
    let (mut strata, all) = (vec![[0.0; 3]; count], design.weights().iter().sum::<f64>());
    for (row, &stratum) in design.strata().iter().enumerate() {
        let ([share, failures, trials], weight) =
            (&mut strata[stratum as usize], design.weights()[row] / all);
        ((*trials * weight - *share).abs() <= 1e-6 * *share).then_some(())?;
        (*share, *failures, *trials) =
            (*share + weight, *failures + trial.answers.outcomes[row], *trials + 1.0);
    }
    Some(strata)
}
