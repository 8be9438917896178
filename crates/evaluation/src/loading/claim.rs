//! The requirements that the options state, as limits on the task's metrics.

use corpus::{Error, Result};
use words::figure;

use crate::claim::{Claim, Requirement};
use crate::config::TrustConfig;
use crate::registry::{ERROR, MAP, MASK_MAP, MIOU, PRECISION, RECALL, Recipe};
use crate::task::Task;

pub(super) fn read(options: &TrustConfig, task: &dyn Task) -> Result<Claim> {
    // --min-map goes by masks where both sides have them.
    let map = if MASK_MAP.build(task, Default::default()).is_some() { MASK_MAP } else { MAP };
    let short_forms: [(&str, Option<f64>, Recipe); 4] = [
        ("--min-map", options.min_map, map),
        ("--min-miou", options.min_miou, MIOU),
        ("--min-recall", options.min_recall, RECALL),
        ("--min-precision", options.min_precision, PRECISION),
    ];
    let (mut name, of_error) = error_target(options, task)?.unzip();
    let mut requirements = Vec::from_iter(of_error);
    for (flag, least, recipe) in short_forms {
        let Some(least) = least else { continue };
        let is_of_masks = recipe.definition == MIOU.definition;
        let requirement = Requirement::new(task, recipe, None, least);
        let requirement =
            requirement.filter(|_| is_of_masks || task.detection().is_some()).ok_or_else(|| {
                let input = if is_of_masks { "a folder of masks" } else { "detections" };
                let advice = task.terms().target_flag.trim_end_matches(" RATE");
                Error::new(format!("{flag} is a target for {input}; give {advice}"))
            })?;
        let is_in_name = recipe.best_threshold.is_none();
        name = name.or(is_in_name.then(|| format!("the {}% target", figure(100.0 * least))));
        requirements.push(Requirement { is_in_name, ..requirement });
    }
    // A miss rate is counted at --threshold, and one claim has one threshold.
    let has_fixed_threshold = options.columns.threshold.is_some()
        || requirements.iter().any(|wanted| wanted.metric.as_mean().is_some());
    Ok(Claim { name, requirements, min_gamma: options.min_gamma, has_fixed_threshold })
}

/// Returns what `--max-error` or `--target` asks for, with its name.
fn error_target(options: &TrustConfig, task: &dyn Task) -> Result<Option<(String, Requirement)>> {
    let (goal, loss) = (&options.goal, task.loss());
    let Some(name) = goal.in_words(loss.ceiling.is_none()) else { return Ok(None) };
    let demand_rate =
        goal.demand_rate.or(options.hours.map(|hours| loss.losses.len() as f64 / hours));
    let limit = goal.per_image(demand_rate, loss.ceiling.unwrap_or(1.0))?.ok_or_else(|| {
        Error::new(format!(
            "{name} is a target over time; give the --hours that the rows cover, or the \
             --demand-rate in images an hour"
        ))
    })?;
    let of_loss = Requirement::new(task, ERROR, None, 0.0).expect("every task has a loss");
    let (standard, is_timed) = (goal.target, options.hours.is_some());
    Ok(Some((
        name,
        Requirement { limit, is_in_name: true, standard, demand_rate, is_timed, ..of_loss },
    )))
}
