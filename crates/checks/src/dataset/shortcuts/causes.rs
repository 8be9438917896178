//! Each shortcut as a cause: what the class has that the others lack.

use corpus::Corpus;
use corpus::describing::is_model_labelled;
use corpus::probes::Categories;
use report::Finding;
use words::percent;

use super::cues::Cue;
use super::present::phrase;
use super::task::Task;
use super::{CueResult, Shortcut};
use crate::priorities::{Cause, CueLevels, Diagnosis, Evidence, LevelOrigin, Weight};

/// From this AUC the images on which class and cue disagree are only the probe's own mistakes.
const SEPARATING_AUC: f64 = 0.99;
/// A class's nature seldom gives it away as well as this.
const TELLING_AUC: f64 = 0.95;
const ANOTHER_SOURCE: &str = "Unless that is what defines the class, it comes from another source: \
                              collect every class from the same sources.";

pub(super) fn diagnose(
    corpus: &Corpus,
    task: &Task,
    Shortcut { result, difference }: &Shortcut,
    finding: Finding,
) -> Diagnosis {
    let CueResult { cue, key, exposed, levels, .. } = result;
    let auc = exposed.auc.value;
    let (cause, title) = match (cue, difference) {
        (Cue::Mark(mark), _) => (
            Cause::Source,
            commonest(task, levels, |level| (level == 1).then(|| mark.phrase().into())),
        ),
        (Cue::Attribute(name), _) => {
            let values = Categories::of_all(corpus, &task.images)
                .into_iter()
                .find(|values| values.attribute == *name);
            (
                Cause::Attribute(name.clone()),
                commonest(task, levels, |level| {
                    let value = &values.as_ref()?.names[level];
                    Some(if is_model_labelled(value) {
                        format!("the value `{value}`")
                    } else {
                        format!("{name} = {value}")
                    })
                }),
            )
        }
        (_, Some(difference)) => (
            Cause::Source,
            format!(
                "{}, and can be told by {} alone (AUC {auc:.2}).",
                difference.in_words(),
                phrase(cue)
            ),
        ),
        _ => (
            Cause::Source,
            format!("{} can be told by {} alone (AUC {auc:.2}).", exposed.class, phrase(cue)),
        ),
    };
    let is_pixels = matches!(cue, Cue::Pixels(_));
    // A cue that says little of most classes is priced for the one that the title names.
    let is_of_one_class = is_pixels && result.balanced_accuracy.value < task.chance().midpoint(1.0);
    let level =
        |level: usize| if is_of_one_class { usize::from(level == exposed.label) } else { level };
    let levels =
        task.images.iter().zip(levels).filter_map(|(&image, &code)| Some((image, level(code?))));
    let weight = if is_pixels && auc < TELLING_AUC { Weight::Commonplace } else { Weight::Notable };
    let is_plain = [
        matches!(cue, Cue::Mark(_)),
        difference.is_some(),
        ["headers", "brightness"].contains(&&**key),
    ];
    Diagnosis {
        title,
        is_shortcut: true,
        obscurity: is_plain
            .iter()
            .fold(0, |obscurity, &is_plain| 2 * obscurity + u8::from(!is_plain)),
        action: (is_pixels && auc >= TELLING_AUC).then_some(ANOTHER_SOURCE),
        evidence: Evidence::Cue(CueLevels {
            levels: levels.collect(),
            own_class: None,
            origin: match cue {
                Cue::Attribute(_) => LevelOrigin::Stated,
                Cue::Mark(_) => LevelOrigin::Detected,
                Cue::Pixels(_) => LevelOrigin::Fitted,
            },
            separates_a_class: auc >= SEPARATING_AUC,
        }),
        ..Diagnosis::new(finding, cause, weight)
    }
}

/// Of the levels that have a `name`, the one that some class has most above the others.
fn commonest(
    task: &Task,
    levels: &[Option<usize>],
    name: impl Fn(usize) -> Option<String>,
) -> String {
    let cells = corpus::images::tally(
        task.labels.iter().zip(levels).filter_map(|(&label, level)| Some((label, (*level)?))),
    );
    let totals = corpus::images::tally(levels.iter().flatten().copied());
    let shares = cells.into_iter().filter_map(|((label, level), images)| {
        let size = task.members[label].len();
        let others = (totals[&level] - images) as f64 / (task.images.len() - size) as f64;
        Some((images as f64 / size as f64, others, &task.names[label], name(level)?))
    });
    shares.max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1))).map_or(
        String::new(),
        |(share, others, class, name)| {
            format!(
                "{} of the images of {class} have {name}, and {} of the others.",
                percent(share),
                percent(others)
            )
        },
    )
}
