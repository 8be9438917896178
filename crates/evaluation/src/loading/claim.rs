//! The requirements that the options state, as limits on the task's metrics.

use corpus::{Error, Result};
use data::class_key;
use data::predictions::NO_CLASS;
use words::{figure, list};

use crate::claim::{Claim, Requirement};
use crate::config::TrustConfig;
use crate::registry::{ERROR, MAP, MIOU, PRECISION, RECALL, RECIPES, Recipe, primary_recipe};
use crate::stated::StatedRequirement;
use crate::task::{Query, Task};

pub(super) fn read(options: &TrustConfig, task: &dyn Task) -> Result<Claim> {
    // --min-map goes by masks where both sides have them.
    let map = task.detection().map_or(MAP, |_| primary_recipe(task));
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
        let requirement = Requirement::new(task, &StatedRequirement::of_all(recipe, least), None);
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
    let stated = &options.goal.require;
    for stated in stated {
        let refuse = |problem| Error::new(format!("--require '{stated}': {problem}"));
        requirements.extend(of_stated(stated, task).map_err(refuse)?);
    }
    if !stated.is_empty() {
        // What a short form could have said reads as it does there.
        let is_short = matches!(&requirements[..], [only] if only.can_be_forecast(task) && only.definition().is_rate);
        requirements.iter_mut().for_each(|wanted| wanted.is_in_name = is_short);
        let limit = figure(100.0 * stated[0].value);
        name = Some(if is_short { format!("the {limit}% target") } else { "the claim".into() });
    }
    // A miss rate is counted at --threshold, and one claim has one threshold.
    let has_fixed_threshold = options.columns.threshold.is_some()
        || requirements.iter().any(|wanted| wanted.metric.as_mean().is_some());
    let is_for_each_class = stated.iter().any(StatedRequirement::is_for_each_class);
    Ok(Claim {
        name,
        requirements,
        min_gamma: options.min_gamma,
        has_fixed_threshold,
        is_for_each_class,
    })
}

/// Returns one requirement, or one for each class that the test set has.
fn of_stated(stated: &StatedRequirement, task: &dyn Task) -> Result<Vec<Requirement>, String> {
    let (names, sizes) = (task.class_names(), task.class_sizes());
    let present = (0..sizes.len()).filter(|&class| sizes[class] > 0 && names[class] != NO_CLASS);
    let classes = match &stated.class {
        None => vec![None],
        Some(_) if stated.is_for_each_class() => present.clone().map(Some).collect(),
        Some(name) => {
            let place = task
                .classification()
                .and_then(|task| task.classes.find(name))
                .map(|class| class as usize);
            let place = place
                .or_else(|| names.iter().position(|other| class_key(other) == class_key(name)));
            let known = || list(present.clone().map(|class| &names[class]), 12);
            vec![Some(place.ok_or_else(|| {
                format!("there is no class `{name}`; the classes are {}", known())
            })?)]
        }
    };
    let requirements: Option<Vec<_>> =
        classes.into_iter().map(|class| Requirement::new(task, stated, class)).collect();
    let requirements = requirements.filter(|all| !all.is_empty()).ok_or_else(|| {
        let (key, needs) = (stated.recipe.key(), stated.recipe.needs);
        let first = present.clone().next();
        if let Some(class) = first
            .filter(|_| stated.class.is_none() && Requirement::new(task, stated, first).is_some())
        {
            let positive = task.classification().map_or("", |_| ", or give --positive CLASS");
            return format!(
                "say which class it is about: write {key}[{}] or {key}[each]{positive}",
                names[class]
            );
        }
        let has = |recipe: &&Recipe| {
            [None, first]
                .into_iter()
                .any(|class| recipe.build(task, Query { class, ..Query::default() }).is_some())
        };
        let offered = list(RECIPES.iter().filter(has).map(Recipe::key), usize::MAX);
        format!("it needs {needs}; these predictions give {offered}")
    })?;
    stated.check_range(requirements[0].metric.unscaled(1.0))?;
    Ok(requirements)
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
    let of_loss = Requirement::new(task, &StatedRequirement::of_all(ERROR, 0.0), None)
        .expect("every task has a loss");
    let (standard, is_timed) = (goal.target, options.hours.is_some());
    Ok(Some((
        name,
        Requirement { limit, is_in_name: true, standard, demand_rate, is_timed, ..of_loss },
    )))
}
