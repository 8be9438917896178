//! Each named subject as a finding, with its cause and what to do about it.

use corpus::describing::{Description, Name, Role};
use corpus::probes::Transfer;
use corpus::{Corpus, ImageId};
use evaluation::Evaluation;
use evaluation::metric::Metric;
use report::Finding;
use words::{count, list, percent, percent_with_interval, quoted};

use super::in_words;
use crate::priorities::{Cause, CueLevels, Diagnosis, Evidence, LevelOrigin, Weight};

/// A class with fewer images against its tie cannot be repaired by weights.
const FEWEST_COUNTER_EXAMPLES: usize = 5;

/// Returns what a subject's first name says of it, as one sentence.
pub(super) fn sentence(evaluation: Option<&Evaluation>, found: &Description) -> String {
    let (name, contrast) = (&found.names[0], &found.contrast);
    let (predicate, subject) = (name.concept.predicate(), &contrast.subject);
    if let Some((evaluation, loss)) =
        evaluation.and_then(|all| Some((all, all.loss_by_name(found, name)?)))
    {
        return format!(
            "It fails on images that {}: its {} is {} in about {}, against {} on the rest.",
            in_words(&predicate),
            evaluation.loss().name(),
            evaluation.in_words(loss.means[0].interval(evaluation.confidence)),
            count(loss.images.round() as usize, "image"),
            evaluation.spell(loss.means[1].value)
        );
    }
    let things = if contrast.is_of_crops { "objects" } else { "images" };
    let (own, others) = match contrast.role {
        Role::Errors => (format!("the {things} that it gets wrong"), "those that it gets right"),
        Role::Field => (format!("the field's {things}"), "the test set's"),
        Role::Split if evaluation.is_some() => (format!("the test {things}"), "the field's"),
        Role::Class if contrast.is_of_crops => (format!("the crops of {subject}"), "the others"),
        _ if contrast.is_of_crops => (format!("the objects in {subject}"), "the others"),
        _ => (format!("the images of {subject}"), "the others"),
    };
    let [share, others_share] = name.shares;
    format!(
        "{} of {own} {predicate}, against {} of {others} (model-labelled).",
        percent_with_interval(share),
        percent(others_share.value)
    )
}

pub(super) fn diagnose(
    corpus: &Corpus,
    evaluation: Option<&Evaluation>,
    found: &Description,
) -> Diagnosis {
    let (name, contrast) = (&found.names[0], &found.contrast);
    let limit = found.few_clusters.map(|clusters| {
        format!(
            " One side has only {}, such as recordings, so this holds for these images alone.",
            count(clusters, "cluster")
        )
    });
    let title = sentence(evaluation, found) + &limit.unwrap_or_default();
    let further = found.names[1..].iter().map(|name| {
        let [share, others] = name.shares.map(|share| percent(share.value));
        format!("{} ({share} against {others})", name.concept.predicate())
    });
    let further = Some(list(further, 2))
        .filter(|text| !text.is_empty())
        .map(|text| format!("More of them also {text}."));
    let [own, others] = found.tested.each_ref().map(Vec::len);
    let basis =
        format!("The name was chosen on other images, and tested on {own} against {others}.");
    let role = format!("{:?}", contrast.role).to_lowercase();
    let id = match contrast.role {
        Role::Errors | Role::Field => role,
        _ => format!("{role}/{}", contrast.subject),
    };
    let id = if contrast.is_of_crops { format!("{id}/crops") } else { id };
    let finding = Finding {
        paths: corpus.paths(name.examples.iter().map(|view| view.image)),
        ..Finding::warning(id, title.clone(), action(corpus, evaluation.is_some(), found, name))
    };
    let cue = || CueLevels {
        levels: name
            .labels
            .values
            .iter()
            .map(|(view, &has)| (view.image, usize::from(has)))
            .collect(),
        own_class: None,
        // SigLIP guesses a setting partly from the object, so a class that lacks one proves nothing.
        origin: if name.concept.is_artefact() {
            LevelOrigin::Detected
        } else {
            LevelOrigin::Fitted
        },
        separates_a_class: false,
    };
    let (cause, evidence) = match contrast.role {
        Role::Class => (Cause::Source, Evidence::Cue(cue())),
        Role::Split => (Cause::Splits, Evidence::Splits),
        _ => (Cause::Source, Evidence::None),
    };
    let weight = match contrast.role {
        // What a dataset's look costs is for the other checks to say, if they can.
        Role::Dataset if Transfer::possible(corpus).is_ok() => Weight::Minor,
        Role::Class if !name.concept.is_artefact() => Weight::Commonplace,
        _ => Weight::Notable,
    };
    let diagnosis = Diagnosis {
        obscurity: 0,
        explains: name
            .column
            .clone()
            .filter(|_| contrast.role == Role::Class)
            .map(Cause::Attribute),
        is_shortcut: contrast.role == Role::Class,
        detail: Some(title),
        evidence,
        ..Diagnosis::new(finding, cause, weight)
    };
    diagnosis.continued(&further.unwrap_or_default()).continued(&basis)
}

fn action(corpus: &Corpus, is_of_model: bool, found: &Description, name: &Name) -> String {
    let (subject, predicate) = (&found.contrast.subject, name.concept.predicate());
    let by = match &name.column {
        Some(column) => format!("--concepts FILE --by {}", quoted(column.as_ref())),
        None => format!("--describe --by {}", quoted((*name.concept.phrase).as_ref())),
    };
    match found.contrast.role {
        Role::Class => {
            let against = |side: usize| {
                let views = found.contrast.sides[side].iter().map(|(view, _)| view);
                let views = views.filter(|view| name.labels.values.get(view) == Some(&(side == 1)));
                corpus.count_clusters(views.map(|view| -> ImageId { view.image }))
            };
            let lacking = [
                format!("images of {subject} that {}", name.concept.negated()),
                format!("images of the other classes that {predicate}"),
            ];
            let lacking = (0..2)
                .filter(|&side| against(side) < FEWEST_COUNTER_EXAMPLES)
                .map(|side| &lacking[side]);
            match Vec::from_iter(lacking.cloned()).join(", and ") {
                missing if !missing.is_empty() => {
                    format!("Unless that is what defines the class, collect {missing}.")
                }
                _ if corpus.datasets[0].has_boxes => format!(
                    "Unless that is what defines the class, collect more {}, and score them apart with `trust {by}`.",
                    format_args!("images of {subject} that {}", name.concept.negated())
                ),
                _ => format!(
                    "Unless that is what defines the class, refit with `train --describe`, or get weights \
                     for your own trainer from `fix balance {by} --per-class --weights`."
                ),
            }
        }
        Role::Errors if found.contrast.is_of_crops => {
            format!("Train on more objects that {predicate}.")
        }
        Role::Errors => {
            format!("Train on more images that {predicate}, and score them apart with {by}.")
        }
        Role::Field => format!(
            "Test on images that {predicate}. If the test set has some, forecast with {}.",
            by.replace("--by", "--adjust")
        ),
        Role::Split if is_of_model => format!(
            "The score rests on images that the field has few of. Score the others apart with {by}."
        ),
        Role::Split => format!(
            "Unless the difference is meant, give every split the same share of images that {predicate}."
        ),
        Role::Dataset => format!(
            "Add images that {predicate} to the other datasets, if the model will meet such images."
        ),
    }
}
