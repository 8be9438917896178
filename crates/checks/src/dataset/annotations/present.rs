//! The findings and galleries of `annotations`.

use corpus::probes::ProbedCorpus;
use corpus::{Corpus, FEWEST_CLUSTERS, ImageId};
use data::{Fault, FaultKind};
use report::{Block, Finding, Severity, Tile};
use words::{count, list};

use super::boxes::Flaw;
use super::class_ids::{Evidence, Mismatch};
use super::{Measurement, Unchecked, masks};
use crate::engine::Outcome;
use crate::engine::outcome::{ROW_LENGTH, gallery};
use crate::priorities::{self, Cause, Diagnosis, Weight};

const MISMATCHES_SHOWN: usize = 4;

pub(super) fn present(corpus: &ProbedCorpus, measurement: Measurement) -> Outcome {
    let Measurement { values, flaws, mask_flaws, faults, unchecked } = measurement;
    let (mismatches, boxes) = (&values.class_id_mismatches, values.boxes);
    let mut findings = Vec::from_iter(mismatch_finding(corpus, mismatches));
    findings.extend(flaws.iter().map(|(&flaw, found)| flaw_finding(corpus, flaw, found, boxes)));
    findings.extend(mask_flaws.iter().map(|(&flaw, found)| masks::finding(corpus, flaw, found)));
    let images = corpus.datasets[0].images.iter();
    let label_files = images.filter(|image| image.annotation.is_some()).count();
    findings.extend(faults.iter().map(|(&kind, faults)| fault_finding(kind, faults, label_files)));
    let summary = match (findings.len(), boxes) {
        (0, 0) if values.masks > 0 => {
            format!("No faulty annotation among {}.", count(values.masks, "mask"))
        }
        (0, 0) => "No class changes its meaning between the splits.".into(),
        (0, _) => format!("No faulty annotation among {}.", count(boxes, "box")),
        (kinds, _) => format!("Found {} in the annotations.", count(kinds, "fault")),
    };
    let rows = flaws.iter().map(|(&flaw, found)| {
        let (lead, _) = wording(flaw);
        (lead.into(), found.iter().take(ROW_LENGTH).map(|&crop| outlined(corpus, crop)).collect())
    });
    let mask_rows = mask_flaws.iter().map(|(flaw, found)| {
        let tiles = found.iter().take(ROW_LENGTH).map(|&image| corpus.tile(image, ""));
        (flaw.wording().1.into(), tiles.collect())
    });
    let blocks = [
        mismatch_gallery(corpus, mismatches),
        gallery("Faulty boxes", "The first of each kind.", rows),
        gallery("Images with faulty masks", "The first of each kind.", mask_rows),
    ];
    let unchecked = unchecked.map(|what| match what {
        Unchecked::ClassIds => format!(
            "But no class has {FEWEST_CLUSTERS} independent images outside training to show it."
        ),
        Unchecked::ImageSizes => {
            "Without the images, the boxes could not be checked against their real sizes.".into()
        }
    });
    Outcome::new(summary, values, blocks.into_iter().flatten().collect())
        .lacking(unchecked)
        .with(findings)
}

fn mismatch_finding(corpus: &Corpus, mismatches: &[Mismatch]) -> Option<Diagnosis> {
    let Mismatch { class, in_training, .. } = mismatches.first()?;
    let summary = format!(
        "Class ids change their meaning between splits: {}.",
        list(mismatches.iter().map(mismatch_clause), 3)
    );
    let action = "Look at the images to see which side is wrong, and renumber it or join the two \
                  with --map. Until then a score on that split, and any other finding on these \
                  classes, means little.";
    let finding = Finding {
        severity: Severity::Fail,
        paths: corpus.paths(mismatches.iter().flat_map(|mismatch| &mismatch.images).copied()),
        ..Finding::warning("class-id-mismatch", summary, action)
    };
    Some(Diagnosis {
        explains: Some(Cause::ClassMix),
        evidence: priorities::Evidence::Renamed {
            class: class.clone(),
            in_training: in_training.clone(),
        },
        ..Diagnosis::new(finding, Cause::ClassIds, Weight::Serious)
    })
}

fn mismatch_clause(mismatch: &Mismatch) -> String {
    let Mismatch { split, class, in_training, .. } = mismatch;
    match mismatch.evidence {
        Evidence::Counts => format!(
            "{split} has {} boxes of {class} and none of {in_training}, where train has {} of \
             {in_training} and none of {class}",
            mismatch.images.len(),
            mismatch.training_images.len()
        ),
        Evidence::Probe => {
            format!("what {split} calls {class} looks like what train calls {in_training}")
        }
    }
}

fn flaw_finding(corpus: &Corpus, flaw: Flaw, found: &[ImageId], boxes: usize) -> Diagnosis {
    let (lead, action) = wording(flaw);
    let (all, unit) =
        if flaw.is_of_image() { (corpus.members[0].len(), "image") } else { (boxes, "box") };
    let summary = format!(
        "{lead}: {} of {}, such as in {}.",
        found.len(),
        count(all, unit),
        corpus.path(found[0])
    );
    Diagnosis::notable(Finding {
        per_image: true,
        paths: corpus.paths(found.iter().copied()),
        ..Finding::warning(flaw.id(), summary, action)
    })
    .touching(found.len(), all)
}

/// What is wrong, and what to do.
fn wording(flaw: Flaw) -> (&'static str, &'static str) {
    match flaw {
        Flaw::NoArea => {
            ("Boxes have no area", "Remove or redraw them; they can make a loss infinite.")
        }
        Flaw::Outside => (
            "Boxes reach outside their image",
            "Clip them. If most do, the coordinates are in other units or another order than \
             the format's.",
        ),
        Flaw::Duplicate => (
            "Boxes are drawn twice",
            "Remove the second of each; a correct detector would be scored as missing it.",
        ),
        Flaw::TwoClasses => (
            "One box is drawn twice with different classes",
            "Decide on one class for each, unless your objects are meant to have two.",
        ),
        Flaw::SwappedSides => (
            "The declared width and height are swapped, as after an EXIF turn",
            "Turn the pixels upright and remove the EXIF tag, then check these boxes: tools \
             disagree on which way they lie.",
        ),
        Flaw::WrongSize => (
            "The declared size is not the image's",
            "If the images were resized, scale the boxes too. This report takes them as \
             shares of the declared size.",
        ),
    }
}

fn fault_finding(kind: FaultKind, faults: &[Fault], label_files: usize) -> Diagnosis {
    let (id, severity, lead, action) = match kind {
        FaultKind::IdChangesMeaning => (
            "renumbered-classes",
            Severity::Fail,
            "Class ids change their meaning between files",
            "Give every file the same list of categories. This report goes by the names, but \
             training code goes by the ids.",
        ),
        FaultKind::UndeclaredClass => (
            "undeclared-class",
            Severity::Warn,
            "Boxes have a class that is not declared",
            "Add the class to the list of names, or correct those boxes.",
        ),
        FaultKind::Unusable => (
            "unusable",
            Severity::Warn,
            "Some annotations could not be used",
            "Mend them, restore what they refer to, or remove them.",
        ),
        FaultKind::MixedRows => (
            "mixed-rows",
            Severity::Warn,
            "Label files mix boxes and polygons",
            "Write each file's rows in one form. Ultralytics drops such an image as corrupt.",
        ),
    };
    let details = match kind {
        FaultKind::MixedRows => {
            format!("{} of {}", words::grouped(faults.len()), count(label_files, "file"))
        }
        _ => list(faults.iter().map(|fault| format!("{} ({})", fault.detail, fault.path)), 3),
    };
    let mut paths: Vec<String> = faults.iter().map(|fault| fault.path.clone()).collect();
    paths.dedup();
    let finding =
        Finding { severity, paths, ..Finding::warning(id, format!("{lead}: {details}."), action) };
    Diagnosis::new(
        finding,
        (kind == FaultKind::IdChangesMeaning).then_some(Cause::ClassIds),
        Weight::Notable,
    )
}

fn mismatch_gallery(corpus: &Corpus, mismatches: &[Mismatch]) -> Option<Block> {
    let tiles = |images: &[ImageId]| {
        let spread = images.iter().step_by(images.len().div_ceil(ROW_LENGTH));
        spread.map(|&image| outlined(corpus, image)).collect()
    };
    let rows = mismatches.iter().take(MISMATCHES_SHOWN).flat_map(|mismatch| {
        [
            (format!("{} in {}", mismatch.class, mismatch.split), tiles(&mismatch.images)),
            (format!("{} in train", mismatch.in_training), tiles(&mismatch.training_images)),
        ]
    });
    gallery(
        "One kind of object under two ids",
        "If each two rows show the same kind of thing, one side is numbered wrongly.",
        rows,
    )
}

/// The whole image with a crop's box drawn on it.
fn outlined(corpus: &Corpus, crop: ImageId) -> Tile {
    let class = corpus.object(crop).map(|object| corpus.classes()[object.class].clone());
    Tile {
        outlines: corpus.place(crop).map(|rect| rect.edges()).into_iter().collect(),
        aspect: corpus.header(crop).map_or(1.0, |header| header.aspect()),
        ..corpus.tile(corpus.whole(crop), class.unwrap_or_default())
    }
}
