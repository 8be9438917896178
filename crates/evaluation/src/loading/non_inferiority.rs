//! The requirements that `--max-drop` adds to a claim.

use corpus::{Error, Result};
use words::figure;

use crate::claim::{Claim, Requirement};
use crate::comparison::ComparisonModel;
use crate::config::TrustConfig;
use crate::metric::Direction;
use crate::registry::{RECALL, Recipe, SENSITIVITY, SPECIFICITY, primary_recipe};
use crate::stated::StatedRequirement;
use crate::task::{Query, Task};

/// A metric of one class, or of the whole task.
#[derive(Clone, Copy)]
struct Subject {
    recipe: Recipe,
    class: Option<usize>,
}

/// Limits the drop in each required metric that both sides have, or else in the task's usual ones.
/// Returns a note on each metric that it leaves out.
pub(super) fn require(
    options: &TrustConfig,
    task: &dyn Task,
    other: Option<&ComparisonModel>,
    is_by_label: bool,
    claim: &mut Claim,
) -> Result<Vec<String>> {
    let Some(limit) = options.goal.max_drop else { return Ok(Vec::new()) };
    let other = other.ok_or_else(|| {
        Error::new("--max-drop needs something to compare with; name it with --versus")
    })?;
    if task.detection().is_some()
        && claim.at_threshold().next().is_some()
        && !claim.has_fixed_threshold
    {
        return Err(Error::new(
            "--max-drop compares both detectors at one score; state it with --threshold",
        ));
    }
    let limit_on = |Subject { recipe, class }| {
        (recipe.definition.direction != Direction::NearZeroIsBetter).then_some(())?;
        Some(Requirement {
            metric: Box::new(other.pair(task, recipe, Query { class, ..Query::default() })?),
            direction: Direction::LowerIsBetter,
            limit,
            versus: Some(other.name.clone()),
            ..Requirement::new(task, &StatedRequirement::of_all(recipe, 0.0), class)?
        })
    };
    let (mut drops, mut notes) = (Vec::<Requirement>::new(), Vec::new());
    for &Requirement { recipe, class, .. } in &claim.requirements {
        let is_new =
            drops.iter().all(|drop| drop.recipe.key() != recipe.key() || drop.class != class);
        match limit_on(Subject { recipe, class }) {
            Some(drop) => drops.extend(is_new.then_some(drop)),
            None => notes.push(format!(
                "--max-drop leaves out the {}, in which {} cannot be compared.",
                recipe.definition.name, other.name
            )),
        }
    }
    if drops.is_empty() {
        // With --by label, each class is held to the margin already.
        let of_sides = sides(task)
            .filter(|_| !is_by_label)
            .and_then(|sides| sides.into_iter().map(limit_on).collect());
        let of_all =
            || Vec::from_iter(limit_on(Subject { recipe: primary_recipe(task), class: None }));
        drops = of_sides.unwrap_or_else(of_all);
    }
    if let Some(drop) = drops.iter().find(|drop| limit >= drop.definition().range[1]) {
        let (name, limit) = (drop.metric.name(), figure(limit));
        return Err(Error::new(format!(
            "--max-drop {limit}: the {name} cannot change by more; write a margin like 1% or 0.01"
        )));
    }
    let is_amount = |drop: &&Requirement| !drop.recipe.definition.is_bounded();
    if let Some(drop) = drops.iter().find(is_amount).filter(|_| options.goal.is_drop_in_percent) {
        return Err(Error::new(format!(
            "--max-drop: the {} is an amount, and no share; give the margin in its own unit, without the %",
            drop.metric.name()
        )));
    }
    claim.requirements.extend(drops);
    claim.requirements.iter_mut().for_each(|wanted| wanted.is_in_name = false);
    claim.name = Some("the claim".into());
    notes.dedup();
    Ok(notes)
}

/// Returns both kinds of right answer to each yes-or-no question. Fewer false alarms must not make up
/// for more misses, as they do in the error.
fn sides(task: &dyn Task) -> Option<Vec<Subject>> {
    task.is_binary().then_some(())?;
    let both = |class| [SENSITIVITY, SPECIFICITY].map(|recipe| Subject { recipe, class });
    if task.positive().is_some() {
        return Some(both(None).into());
    }
    let classes = task.classes_of(Query::default()).into_iter().map(Some);
    match task.label_sizes() {
        Some(_) => Some(classes.flat_map(both).collect()),
        None => (classes.len() == 2)
            .then(|| classes.map(|class| Subject { recipe: RECALL, class }).collect()),
    }
}
