//! Tells the masks among a source's image files from the photos.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use readings::{Reading, Topic};
use words::{count, quoted};

use super::families::{self, Kind};
use super::pairing::lower_stem;
use super::stated::Stated;
use super::usual_places;
use crate::vocabulary::speaks_of_predictions;
use crate::{Dataset, Format, Result, Role, UnreadKind};

/// Takes the masks and the previews out of `files`, which no reader has made images yet. The masks
/// are left unread until they are paired.
pub(crate) fn set_apart(
    dataset: &mut Dataset,
    files: &mut Vec<PathBuf>,
    stated: Option<&Path>,
) -> Result<()> {
    let stated = Stated::of(stated)?;
    if matches!(stated, Some(Stated::Nothing)) {
        return Ok(());
    }
    let mut mask_stems = HashSet::new();
    if let Some(stated) = &stated {
        let masks = stated.files(dataset, files)?;
        mask_stems.extend(masks.iter().map(|mask| lower_stem(mask)));
        files.retain(|file| masks.binary_search(file).is_err());
        dataset.leave_unread(UnreadKind::Mask, masks);
    }
    if files.is_empty() {
        return Ok(());
    }
    let images = dataset.images.iter().map(|image| image.path.as_path());
    let all: Vec<&Path> = files.iter().map(PathBuf::as_path).chain(images).collect();
    let is_usual = usual_places::are_masks(&all);
    let others =
        all.iter().zip(&is_usual).filter(|(_, is_usual)| !**is_usual).map(|(file, _)| *file);
    let others = Vec::from_iter(others);
    let mut by_looks = families::kinds(&dataset.root, &others);
    let usual = all.iter().zip(&is_usual).filter(|(_, is_usual)| **is_usual);
    mask_stems.extend(usual.map(|(mask, _)| lower_stem(mask)));
    keep_flat_photos(&others, &mut by_looks, &mask_stems);
    let mut by_looks = by_looks.into_iter();
    let kind = |is_usual: &bool| if *is_usual { Some(Kind::Mask) } else { by_looks.next() };
    let kinds: Vec<Kind> = is_usual.iter().filter_map(kind).collect();

    let (mut masks, mut likely, mut previews) = (Vec::new(), Vec::new(), Vec::new());
    for (file, kind) in std::mem::take(files).into_iter().zip(kinds) {
        match kind {
            Kind::Mask => masks.push(file),
            // Beside annotations, such files are as likely a model's predictions.
            Kind::LikelyMask if dataset.format == Format::Folders => likely.push(file),
            Kind::Photo | Kind::LikelyMask => files.push(file),
            Kind::Preview => previews.push(file),
        }
    }
    let is_answer = |mask: &Path| {
        mask.parent().is_some_and(|folder| {
            folder.is_relative() && speaks_of_predictions(&folder.to_string_lossy())
        })
    };
    let answers = [&mut masks, &mut likely]
        .map(|found| Vec::from_iter(found.extract_if(.., |mask| is_answer(mask))));
    dataset.claim_all(answers.concat(), Role::Ignored("predictions"));
    dataset.claim_all(previews, Role::Ignored("previews"));
    if stated.is_some() {
        dataset.claim_all([masks, likely].concat(), Role::Ignored("masks outside --masks"));
        return Ok(());
    }
    if let Some(first) = likely.first() {
        let pattern = quoted(&first.with_file_name("*"));
        let (files, first) = (count(likely.len(), "file"), dataset.shown(first));
        dataset.readings.push(Reading::open(
            Topic::Labels,
            format!(
                "{files}, such as {first}, have few values, and the stem and size of another \
                 image. Are they masks?"
            ),
            format!("they are masks (--masks {pattern} confirms that)"),
            "they are images",
            "--masks none",
        ));
    }
    dataset.leave_unread(UnreadKind::Mask, [masks, likely].concat());
    Ok(())
}

/// A dark tile has as few values as a mask. It is a photo if it lies among photos, and a mask has its
/// stem while none of them does.
fn keep_flat_photos(files: &[&Path], kinds: &mut [Kind], mask_stems: &HashSet<String>) {
    let is_mask = |kind: &Kind| matches!(kind, Kind::Mask | Kind::LikelyMask);
    if mask_stems.is_empty() || !kinds.iter().any(is_mask) {
        return;
    }
    let photos = files.iter().zip(&*kinds).filter(|(_, kind)| **kind == Kind::Photo);
    let (folders, stems): (HashSet<_>, HashSet<_>) =
        photos.map(|(photo, _)| (photo.parent(), (photo.parent(), lower_stem(photo)))).unzip();
    for (file, kind) in files.iter().zip(kinds).filter(|(_, kind)| is_mask(kind)) {
        let (folder, stem) = (file.parent(), lower_stem(file));
        if folders.contains(&folder)
            && mask_stems.contains(&stem)
            && !stems.contains(&(folder, stem))
        {
            *kind = Kind::Photo;
        }
    }
}
