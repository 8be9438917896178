//! Masks that are missing, or that cannot be right.

use std::collections::{BTreeMap, BTreeSet};

use corpus::{Corpus, ImageId};
use data::Format;
use data::masks::{GRID, Regions, Segmentation, centre_of};
use report::Finding;
use words::{count, list};

use crate::priorities::Diagnosis;

/// More empty masks than this share are taken for negatives, unless all are empty.
const MOST_EMPTY: f64 = 0.1;
/// Of a mask's objects, the share that may lie outside the boxes.
const MOST_OUTSIDE: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MaskFlaw {
    Missing,
    Empty,
    WrongSize,
    UnknownIndex,
    Blurred,
    OutsideBox,
}

impl MaskFlaw {
    pub(super) fn id(self) -> &'static str {
        self.wording().0
    }

    /// Its id, what is wrong, and what to do.
    pub(super) fn wording(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Missing => (
                "missing-mask",
                "Images have no mask",
                "Restore their masks, or give a negative an empty one.",
            ),
            Self::Empty => (
                "empty-mask",
                "Masks are empty",
                "Look at these images: unless they show no object, their masks were lost.",
            ),
            Self::WrongSize => (
                "mask-size",
                "Masks have another size than their image",
                "Resize them by nearest neighbour, and check that they line up.",
            ),
            Self::UnknownIndex => (
                "unknown-index",
                "Masks have a value that is no class",
                "Correct them, add the class to the list, or name the value with --ignore-index.",
            ),
            Self::Blurred => (
                "blurred-mask",
                "Masks are blurred by resizing or JPEG, so their edges have wrong classes",
                "Make them again from the originals, as PNG and by nearest neighbour.",
            ),
            Self::OutsideBox => (
                "mask-outside-box",
                "Masks lie outside their boxes",
                "Check which of the two was moved, scaled or left incomplete.",
            ),
        }
    }
}

pub(super) fn flaws(corpus: &Corpus) -> BTreeMap<MaskFlaw, Vec<ImageId>> {
    let (dataset, images) = (&corpus.datasets[0], &corpus.members[0]);
    let mut found: BTreeMap<MaskFlaw, Vec<ImageId>> = BTreeMap::new();
    let has_file = |image: &&ImageId| !corpus.image(**image).masks.is_empty();
    // A test split may withhold its masks, and VOC has them for a part of its images.
    let annotated: BTreeSet<_> =
        images.iter().filter(has_file).map(|&image| &corpus.image(image).split).collect();
    for &image in images {
        let entry = corpus.image(image);
        let is_missing = entry.masks.is_empty()
            && !entry.needs_no_mask
            && annotated.contains(&entry.split)
            && dataset.format != Format::Voc;
        let of_file = entry
            .regions
            .as_deref()
            .zip(dataset.segmentation.as_ref())
            .filter(|_| !entry.masks.is_empty());
        let of_file = of_file
            .into_iter()
            .flat_map(|(regions, all)| flaws_of_file(corpus, image, regions, all));
        let of_entry =
            [(MaskFlaw::Missing, is_missing), (MaskFlaw::OutsideBox, entry.has_mask_outside_box)];
        for (flaw, _) in of_file.chain(of_entry).filter(|&(_, is_present)| is_present) {
            found.entry(flaw).or_default().push(image);
        }
    }
    let masks = images.iter().filter(has_file).count();
    found.retain(|&flaw, flawed| {
        flaw != MaskFlaw::Empty
            || flawed.len() == masks
            || flawed.len() as f64 <= MOST_EMPTY * masks as f64
    });
    found
}

fn flaws_of_file(
    corpus: &Corpus,
    image: ImageId,
    regions: &Regions,
    all: &Segmentation,
) -> [(MaskFlaw, bool); 5] {
    let size = corpus.header(image).map(|header| [header.width, header.height]);
    let has_object = regions.areas.iter().any(|&(class, _)| all.is_object(class));
    let is_one_value = all.background.is_none() && regions.areas == [(0, 1.0)];
    let has_boxes = corpus.datasets[0].has_boxes && !all.gives_boxes && all.background.is_some();
    [
        (MaskFlaw::Empty, (!has_object && regions.unknown.is_empty()) || is_one_value),
        (MaskFlaw::WrongSize, size.is_some() && size != regions.size),
        (MaskFlaw::UnknownIndex, !regions.unknown.is_empty()),
        (MaskFlaw::Blurred, regions.is_blurred),
        (MaskFlaw::OutsideBox, has_boxes && is_outside_boxes(corpus, image, regions, all)),
    ]
}

fn is_outside_boxes(
    corpus: &Corpus,
    image: ImageId,
    regions: &Regions,
    all: &Segmentation,
) -> bool {
    let boxes: Option<Vec<_>> = corpus.crops(image).map(|crop| corpus.place(crop)).collect();
    let (Some(boxes), slack) = (boxes, 1.0 / GRID as f32) else { return false };
    let is_outside = |cell: &&usize| {
        let [x, y] = centre_of(**cell);
        !boxes.iter().any(|rect| {
            (rect.left - slack..rect.right + slack).contains(&x)
                && (rect.top - slack..rect.bottom + slack).contains(&y)
        })
    };
    let cells = regions.cells();
    let objects: Vec<usize> = (0..cells.len()).filter(|&cell| all.is_object(cells[cell])).collect();
    objects.iter().filter(is_outside).count() as f64 > MOST_OUTSIDE * objects.len() as f64
}

pub(super) fn finding(corpus: &Corpus, flaw: MaskFlaw, found: &[ImageId]) -> Diagnosis {
    let (id, lead, action) = flaw.wording();
    let regions = found.iter().filter_map(|&image| corpus.image(image).regions.as_ref());
    let unknown: BTreeSet<&u32> = regions.flat_map(|mask| &mask.unknown).collect();
    let values = match flaw {
        MaskFlaw::UnknownIndex => {
            format!(" ({})", list(unknown.into_iter().copied().map(vision::spelt_value), 4))
        }
        _ => String::new(),
    };
    let (all, first) = (count(corpus.members[0].len(), "image"), corpus.path(found[0]));
    let summary = format!("{lead}{values}: {} of {all}, such as {first}.", found.len());
    Diagnosis::notable(Finding {
        per_image: true,
        paths: corpus.paths(found.iter().copied()),
        ..Finding::warning(id, summary, action)
    })
    .touching(found.len(), corpus.members[0].len())
}
