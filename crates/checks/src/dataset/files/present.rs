//! Each problem as a finding.

use std::collections::BTreeMap;

use data::Split;
use report::Finding;
use words::{count, grouped, list};

use super::{Content, Measurement, Problem, ProblemKind, Vanished};
use crate::engine::Outcome;
use crate::priorities::{Cause, Diagnosis, Weight};

pub(super) fn present(Measurement { values, problems, content, coverage }: Measurement) -> Outcome {
    let summary = match (problems.len(), content) {
        (0, Content::Pixels) => format!("Read all {}.", count(coverage.used, "image")),
        (0, Content::Embeddings) => format!("Read all {}.", count(coverage.used, "row")),
        (0, Content::Nothing) => {
            "The images were not found; say where they are with --images DIR.".into()
        }
        (found, _) => format!("Found {} with the files.", count(found, "problem")),
    };
    Outcome::new(summary, values, Vec::new())
        .covering(coverage)
        .inconclusive_if(content == Content::Nothing)
        .with(problems.into_iter().map(finding))
}

fn finding(Problem { kind, paths, dataset, extent }: Problem) -> Diagnosis {
    let mut finding = in_words(&kind, &paths);
    if let Some(name) = dataset {
        finding.id = format!("{}/{name}", finding.id);
        finding.summary = format!("In {name}: {}", finding.summary);
    }
    let finding = Finding { per_image: !paths.is_empty(), paths, ..finding };
    let diagnosis = match kind {
        ProblemKind::Unreadable { .. } => {
            Diagnosis::notable(finding).continued("No check says anything about them.")
        }
        ProblemKind::SharedSplits(_) => Diagnosis::new(finding, Cause::Leak, Weight::Minor)
            .continued("Each file is counted once, in the first."),
        _ => Diagnosis::notable(finding),
    };
    Diagnosis { extent, ..diagnosis }
}

fn in_words(kind: &ProblemKind, paths: &[String]) -> Finding {
    let with_example =
        |lead: &str, noun| format!("{lead}: {}, such as {}.", count(paths.len(), noun), paths[0]);
    match kind {
        ProblemKind::Unreadable { first_reason } => Finding::warning(
            "unreadable",
            format!(
                "{} could not be read, such as {} ({first_reason}).",
                count(paths.len(), "file"),
                paths[0]
            ),
            "Restore or convert them, or remove them.",
        ),
        ProblemKind::SharedSplits(pairs) => Finding::warning(
            "shared-splits",
            shared_splits(pairs),
            "Give each split its own images, as `secondpoll fix split` does.",
        ),
        ProblemKind::MissingSplit(split) => Finding::warning(
            format!("missing-split/{split}"),
            format!("The YAML file names {split} images that were not found."),
            "Correct that path, or remove its line.",
        ),
        ProblemKind::UnreadMasks => Finding::warning(
            "unread-masks",
            with_example("Masks were not read, so no check saw their labels", "file"),
            "Say which image each belongs to with a pattern, such as --masks 'truth/{stem}_gt.png'.",
        ),
        ProblemKind::UnreadLabelFiles => Finding::warning(
            "unread-label-files",
            with_example(
                "Files named after the images look like annotations, and were not read",
                "file",
            ),
            "If they hold labels, export those as COCO, YOLO or Pascal VOC.",
        ),
        ProblemKind::UnreadTables => Finding::warning(
            "unread-tables",
            with_example("Tables or exports may describe the images, and were not read", "file"),
            "Name one as the dataset, join it with --metadata, or export it as COCO.",
        ),
        ProblemKind::UnreadContainers => Finding::warning(
            "unread-containers",
            with_example(
                "Archives, arrays or videos may hold further images, and were not opened",
                "file",
            ),
            "Unpack them, or move them out of the dataset.",
        ),
        ProblemKind::UnreadImages => Finding::warning(
            "unread-images",
            with_example(
                "Some images lie outside the annotations or the class folders, so no check saw them",
                "image",
            ),
            "Give them labels, or move them out of the dataset.",
        ),
        ProblemKind::UnreadOthers => Finding::warning(
            "unread-others",
            with_example("Files of an unknown kind were not read", "file"),
            "If they hold images or labels, convert them. If not, move them out of the dataset.",
        ),
        ProblemKind::UnreadRecords(left_out) => Finding::warning(
            "unread-records",
            format!(
                "The annotations hold records that were not understood: {}.",
                list(left_out.iter().map(|left| format!("{} {}", left.count, left.records)), 3)
            ),
            "If they are labels, export the dataset as COCO.",
        ),
        ProblemKind::InDoubt(doubts) => {
            let (first, further) = (&doubts[0], doubts.len() - 1);
            let more = (further > 0)
                .then(|| format!(" `inspect` shows {}.", count(further, "further doubt")));
            Finding::warning(
                "in-doubt",
                format!(
                    "{} For now: {}.{}",
                    first.question,
                    first.chosen,
                    more.unwrap_or_default()
                ),
                format!("To settle it, give {}.", first.flag),
            )
        }
        ProblemKind::OutsideSplits => Finding::warning(
            "outside-splits",
            with_example(
                "Labelled images are in no split of the YAML file, and were not read",
                "image",
            ),
            "Add them to a split, or move them out of the dataset.",
        ),
        ProblemKind::VanishedLabelFiles { now, then } => Finding::warning(
            "vanished-label-files",
            format!(
                "Label files have vanished since the baseline, or images came without one: {} now \
                 have none, against {} then. See {}.",
                count(*now, "image"),
                grouped(*then),
                paths[0]
            ),
            "Restore the label files. Give an image without objects an empty one.",
        ),
        ProblemKind::VanishedAnnotations(gone) => Finding::warning(
            "vanished-annotations",
            format!("Gone since the baseline: {}.", list(gone.iter().map(vanished), 4)),
            "Restore the annotation files, or write a new baseline if this was meant.",
        ),
    }
}

fn shared_splits(pairs: &BTreeMap<(Split, Split), usize>) -> String {
    let clauses = pairs.iter().map(|((first, second), &files)| {
        format!("{first} and {second} name the same {}", count(files, "file"))
    });
    format!("The splits {}.", list(clauses, 3))
}

fn vanished(gone: &Vanished) -> String {
    match gone {
        Vanished::Split(split) => format!("the split {split}"),
        Vanished::Boxes => "all boxes".into(),
        Vanished::Labels => "all labels".into(),
    }
}
