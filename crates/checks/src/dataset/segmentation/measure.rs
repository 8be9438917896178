//! Class areas, and the IoU of a prediction that never looks at the image.

use std::collections::BTreeMap;

use corpus::{AlphaBudget, Corpus, ImageId, SkipReason, bootstrap};
use data::Split;
use data::masks::{GRID, Regions, VOID};
use rand::seq::SliceRandom;
use stats::Estimate;
use stats::survey::Design;

use super::{ClassArea, Position, Values};

const ROUNDS: usize = 400;
const FOLDS: usize = 5;
/// More would narrow no interval that matters.
const MOST_MASKS: usize = 5000;

type Masked<'a> = (ImageId, &'a Regions);
/// For each class, the two sums of a ratio.
type Sums = BTreeMap<u16, [f64; 2]>;

pub(super) fn measure(corpus: &Corpus, _: AlphaBudget) -> Result<Values, SkipReason> {
    let segmentation =
        corpus.datasets[0].segmentation.as_ref().ok_or(SkipReason::needs("masks"))?;
    let of_image = |&image: &ImageId| Some((image, corpus.image(image).regions.as_deref()?));
    let mut masks: Vec<Masked> = corpus.members[0].iter().filter_map(of_image).collect();
    let (total, classes) = (masks.len(), segmentation.classes.len());
    let images_with = corpus::images::tally(
        masks.iter().flat_map(|(_, regions)| &regions.areas).map(|&(class, _)| class),
    );
    if images_with.is_empty() {
        return Err(SkipReason::TooLittleEvidence("No mask could be read.".into()));
    }
    masks.shuffle(&mut corpus.random("masks"));
    masks.truncate(MOST_MASKS);
    let shares = |&(image, regions): &Masked| {
        let mut sums: Sums = images_with.keys().map(|&class| (class, [0.0, 1.0])).collect();
        sums.extend(regions.areas.iter().map(|&(class, area)| (class, [area.into(), 1.0])));
        (image, sums)
    };
    let (areas, _) = ratios(corpus, masks.iter().map(shares), classes);
    let scored = by_position(corpus, &masks, classes);
    let (ious, position) =
        scored.map_or((Vec::new(), None), |(ious, position)| (ious, Some(position)));
    let row = |(&class, &images): (&u16, &usize)| {
        Some(ClassArea {
            class: segmentation.classes[usize::from(class)].clone(),
            images,
            area: areas[usize::from(class)]?,
            position_iou: ious.get(usize::from(class)).copied().flatten(),
            is_background: !segmentation.is_object(class),
        })
    };
    let mut classes: Vec<ClassArea> = images_with.iter().filter_map(row).collect();
    classes.sort_by(|a, b| b.area.value.total_cmp(&a.area.value));
    Ok(Values { masks: total, classes, position })
}

/// Learns from the training masks and scores the held-out ones, or else cross-validates.
fn by_position(
    corpus: &Corpus,
    masks: &[Masked],
    classes: usize,
) -> Option<(Vec<Option<Estimate>>, Position)> {
    let is_held_out =
        |&(image, _): &Masked| corpus.image(image).split.as_ref().is_some_and(Split::is_held_out);
    let (held_out, training): (Vec<Masked>, Vec<Masked>) =
        masks.iter().partition(|mask| is_held_out(mask));
    let is_enough =
        |masks: &[Masked]| corpus.count_clusters(masks.iter().map(|&(image, _)| image)) > 1;
    let folds: Vec<(Vec<Masked>, Vec<Masked>)> = if is_enough(&held_out) && !training.is_empty() {
        vec![(held_out, training)]
    } else {
        let numbers =
            data::number_distinct(masks.iter().map(|&(image, _)| Some(corpus.cluster(image))));
        let fold_of: BTreeMap<ImageId, usize> = masks
            .iter()
            .zip(numbers)
            .map(|(&(image, _), number)| (image, number as usize % FOLDS))
            .collect();
        let fold = |fold: usize| masks.iter().partition(|(image, _)| fold_of[image] == fold);
        is_enough(masks).then(|| (0..FOLDS).map(fold).collect())?
    };
    let (mut by_place, mut by_majority) = (Vec::new(), Vec::new());
    for (tested, known) in &folds {
        let [usual, commonest] = usual_classes(known, classes);
        for &(image, regions) in tested {
            let cells = regions.cells();
            by_place.push((image, overlaps(&usual, &cells)));
            by_majority.push((image, overlaps(&commonest, &cells)));
        }
    }
    let (n, clusters) =
        (by_place.len(), corpus.count_clusters(by_place.iter().map(|&(image, _)| image)));
    let (ious, miou) = ratios(corpus, by_place.into_iter(), classes);
    Some((
        ious,
        Position {
            miou,
            baseline: ratios(corpus, by_majority.into_iter(), classes).1.value,
            n,
            clusters,
        },
    ))
}

/// Two fixed masks: the commonest class of each cell, and the commonest of all in every cell.
fn usual_classes(masks: &[Masked], classes: usize) -> [Vec<u16>; 2] {
    let (mut counts, mut totals) = (vec![0u32; GRID * GRID * classes], vec![0u32; classes]);
    for (_, regions) in masks {
        for (cell, class) in
            regions.cells().into_iter().enumerate().filter(|&(_, class)| class != VOID)
        {
            counts[cell * classes + usize::from(class)] += 1;
            totals[usize::from(class)] += 1;
        }
    }
    let commonest =
        |counts: &[u32]| (0..classes).rev().max_by_key(|&class| counts[class]).unwrap_or(0) as u16;
    [counts.chunks(classes).map(commonest).collect(), vec![commonest(&totals); GRID * GRID]]
}

/// Returns each class's intersection and union, in cells.
fn overlaps(predicted: &[u16], truth: &[u16]) -> Sums {
    let (pairs, mut sums) = (Vec::from_iter(predicted.iter().zip(truth)), Sums::new());
    for run in pairs.chunk_by(PartialEq::eq).filter(|run| *run[0].1 != VOID) {
        let ((&predicted, &truth), cells) = (run[0], run.len() as f64);
        sums.entry(truth).or_default()[1] += cells;
        sums.entry(predicted).or_default()[usize::from(predicted != truth)] += cells;
    }
    sums
}

/// Each class's ratio of sums and the mean of those ratios, by a bootstrap over clusters.
fn ratios(
    corpus: &Corpus,
    images: impl Iterator<Item = (ImageId, Sums)>,
    classes: usize,
) -> (Vec<Option<Estimate>>, Estimate) {
    let mut clusters: BTreeMap<ImageId, Vec<(u16, [f64; 2])>> = BTreeMap::new();
    images
        .for_each(|(image, sums)| clusters.entry(corpus.cluster(image)).or_default().extend(sums));
    let of_draw = |draws: &[f64]| -> Vec<Option<f64>> {
        let mut sums = vec![[0.0; 2]; classes];
        for (cluster, draws) in clusters.values().zip(draws) {
            for &(class, [above, below]) in cluster {
                let sum = &mut sums[usize::from(class)];
                *sum = [sum[0] + draws * above, sum[1] + draws * below];
            }
        }
        let mut ratios: Vec<_> =
            sums.iter().map(|&[above, below]| (below > 0.0).then(|| above / below)).collect();
        ratios.push(Some(
            ratios.iter().flatten().sum::<f64>() / ratios.iter().flatten().count().max(1) as f64,
        ));
        ratios
    };
    let (design, settings) = (Design::simple(clusters.len()), &corpus.settings);
    let spreads = bootstrap::spreads(&design, settings.seed, ROUNDS, clusters.len(), of_draw);
    let estimate = |figure: usize| Some(spreads[figure]?.interval(settings.confidence.tail()));
    ((0..classes).map(estimate).collect(), estimate(classes).expect("a mean always exists"))
}
