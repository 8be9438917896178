//! How many images a claim takes: the size at which all its requirements pass together four times
//! in five, from stated expectations or from a pilot.

mod expectation;
mod pilot;
mod stated;
mod table;

use stats::Estimate;
use stats::power::{Law, Prospect, joint_size};
use stats::survey::POWER;

use crate::metric::{Definition, Metric};
use crate::registry::Recipe;
pub use expectation::Expectation;
pub use table::Cases;

/// With more conditions than this, their errors are taken to be independent, which is cautious.
const MOST_CORRELATED: usize = 40;

/// What the user expects of the model and of the field.
#[derive(Default)]
pub struct Assumptions<'a> {
    pub expected: &'a [Expectation],
    /// The share of the cases on which just one of two compared models is right.
    pub disagreement: &'a [Expectation],
    /// The share of the field's images that have the positive class.
    pub prevalence: Option<f64>,
    /// The question is whether an image has one class.
    pub has_positive: bool,
    /// A pilot gives the scores that are not expected.
    pub has_pilot: bool,
    /// What lies beyond a verdict's bound.
    pub tail: f64,
}

impl Assumptions<'_> {
    /// Refuses an expectation that could be about several of the required `metrics`, or that is about
    /// none and tells nothing of them. `is_paired` says that a drop is limited too.
    pub fn ensure_used(
        &self,
        metrics: impl Iterator<Item = Recipe>,
        is_paired: bool,
    ) -> Result<(), String> {
        let keys = std::collections::BTreeSet::from_iter(metrics.map(|recipe| recipe.key()));
        let is_of_table = |key: &str| {
            Recipe::named(key)
                .is_some_and(|recipe| table::TwoByTwo::new().share(recipe, false).is_some())
        };
        for expected in self.expected {
            let is_required =
                keys.iter().any(|key| expected.is_about(key, expected.class.as_deref()));
            match expected.key {
                None if keys.len() + usize::from(is_paired) > 1 => {
                    return Err(format!(
                        "say which metric --expect {expected} is about, like --expect 'sensitivity=95%'"
                    ));
                }
                Some(expectation::DROP) if is_paired => {}
                Some(key)
                    if !is_required
                        && (self.has_pilot || !is_of_table(key) && key != "coverage") =>
                {
                    return Err(format!(
                        "--expect '{expected}' is about no requirement; leave it out, or require that metric"
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// "drop in sensitivity", "rise in error"
fn drop_in(recipe: Recipe) -> String {
    let change = if recipe.definition.sign() > 0.0 { "rise" } else { "drop" };
    format!("{change} in {}", recipe.definition.name)
}

/// Whether a metric is a detector's or a segmenter's mean over classes.
pub fn is_mean_over_classes(recipe: Recipe) -> bool {
    ["map", "map50", "mask_map", "mask_map50", "miou"].contains(&recipe.key())
}

/// One requirement, on all images or on a group.
pub struct Part {
    /// Its metric, with its class and its group.
    pub name: String,
    pub definition: Definition,
    /// The limit and the expected score are in the metric's own unit.
    pub limit: f64,
    pub expected: f64,
    /// The pilot's score, where the expected one comes from it.
    pub piloted: Option<Estimate>,
    pub cases: Cases,
    prospect: Prospect,
    /// Whether the share of its cases among the images is known.
    has_share: bool,
    /// Each image's part in its sampling error, as a vector of unit length.
    influences: Option<Vec<f64>>,
}

/// What one part gets from a test of the planned size.
pub struct SizedPart {
    pub part: Part,
    /// Its cases, on average.
    pub cases: f64,
    /// The errors that so many allow, where each case is right or wrong.
    pub errors_allowed: Option<f64>,
    pub chance: f64,
}

pub struct ClaimSize {
    /// It is `None` where the share of some kind of case is unknown.
    pub images: Option<f64>,
    /// The one that decides the size comes first.
    pub parts: Vec<SizedPart>,
    /// The positives and the negatives that are enough, if cases can be chosen by their label.
    pub enriched: Option<[f64; 2]>,
    pub prevalence: Option<f64>,
    pub pilot: Option<Pilot>,
    /// Nothing was expected, so this is the least size, at which no error is allowed.
    pub is_least: bool,
    /// A sentence on what was assumed without being stated.
    pub caveat: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Pilot {
    pub images: usize,
    pub clusters: usize,
    /// Its rows are cases of several images each, and so is the size.
    pub is_per_case: bool,
}

impl ClaimSize {
    /// Returns the problem in words, if a part cannot be sized.
    fn new(parts: Vec<Part>, prevalence: Option<f64>) -> Result<Self, String> {
        parts.iter().try_for_each(Part::ensure_likely)?;
        let too_close = || "an expected score is too close to its limit for any test".to_owned();
        let prospects = Vec::from_iter(parts.iter().map(|part| part.prospect));
        let correlations = correlations(&parts);
        let correlation = |a: usize, b: usize| correlations.get(a).map_or(0.0, |row| row[b]);
        let images = parts.iter().all(|part| part.has_share);
        let images = images.then(|| joint_size(&prospects, correlation).ok_or_else(too_close));
        let images = images.transpose()?;

        // Where cases are chosen, each part that can fail gets an equal share of the risk.
        let can_fail = |part: &&Part| !matches!(part.prospect.law, Law::Share { error: 0.0 });
        let power = POWER.powf(1.0 / parts.iter().filter(can_fail).count().max(1) as f64);
        let chosen = |part: &Part| part.prospect.cases_needed(power);
        let most_of = |kind: Cases| {
            let has_kind = |part: &&Part| part.cases == kind || part.cases == Cases::OfEachLabel;
            parts.iter().filter(has_kind).try_fold(0.0, |most, part| Some(chosen(part)?.max(most)))
        };
        let enriched = (parts.iter().all(|part| part.cases.is_by_label()))
            .then(|| Some([most_of(Cases::Positives)?, most_of(Cases::Negatives)?]))
            .flatten();

        let sized = |part: Part| {
            let (cases, chance) = match images {
                Some(images) => (images * part.prospect.share, part.prospect.chance(images)),
                None => chosen(&part).map(|cases| (cases, part.prospect.chance_of_cases(cases)))?,
            };
            let (cases, is_share) = (cases.round(), matches!(part.prospect.law, Law::Share { .. }));
            let errors_allowed = is_share.then(|| part.prospect.errors_allowed(cases).max(0.0));
            Some(SizedPart { part, cases, errors_allowed, chance })
        };
        let parts: Option<Vec<_>> = parts.into_iter().map(sized).collect();
        let mut parts = parts.ok_or_else(too_close)?;
        if images.is_some() {
            parts.sort_by(|a, b| a.chance.total_cmp(&b.chance));
        }
        Ok(Self { images, parts, enriched, prevalence, pilot: None, is_least: false, caveat: None })
    }
}

impl Part {
    fn ensure_likely(&self) -> Result<(), String> {
        let Self { name, definition, limit, expected, piloted, .. } = self;
        if definition.oriented(*expected) < definition.oriented(*limit) {
            return Ok(());
        }
        let source = if piloted.is_some() { "of --test" } else { "that you expect" };
        Err(format!(
            "the {name} {source} is {}, which misses the target of {}, so no sample is likely to pass; improve the model first",
            definition.spell(*expected),
            definition.spell(*limit)
        ))
    }
}

/// Returns the matrix of the correlations between the parts' sampling errors, or an empty one.
fn correlations(parts: &[Part]) -> Vec<Vec<f64>> {
    let between = |a: &Part, b: &Part| {
        let both = a.influences.as_ref().zip(b.influences.as_ref());
        both.map_or(0.0, |(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum())
    };
    let row = |a: &Part| parts.iter().map(|b| between(a, b)).collect();
    parts.iter().filter(|_| parts.len() <= MOST_CORRELATED).map(row).collect()
}

/// Returns how much each image adds to a score's distance from the best one, scaled so that the
/// squares add up to the variance of a random sample whose images come as often as these `weights` say.
fn harms(metric: &dyn Metric, definition: Definition, weights: &[f64]) -> Option<Vec<f64>> {
    let derivatives = match metric.as_mean() {
        Some(loss) => {
            let (mean, total) = (loss.value(weights)?, weights.iter().sum::<f64>());
            Vec::from_iter(loss.losses.iter().map(|loss| (loss - mean) / total))
        }
        None => metric.derivatives(weights)?.iter().map(|part| definition.sign() * part).collect(),
    };
    let harm = |(derivative, &weight): (f64, &f64)| match weight > 0.0 {
        true => derivative * weight.sqrt(),
        false => 0.0,
    };
    Some(derivatives.into_iter().zip(weights).map(harm).collect())
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().map(|part| part * part).sum::<f64>().sqrt()
}

fn unit(vector: Vec<f64>) -> Option<Vec<f64>> {
    let length = length(&vector);
    (length > 0.0).then(|| vector.into_iter().map(|part| part / length).collect())
}

/// Returns the share of errors that a distance from the best score stands for. It is the distance
/// itself, but the bounds of F1 are those of Jaccard's index.
fn as_share(key: &str, distance: f64) -> f64 {
    if key == "f1" { 2.0 * distance / (1.0 + distance) } else { distance }
}
