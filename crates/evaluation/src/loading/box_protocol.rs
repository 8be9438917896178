//! The rules by which a dataset's format ignores objects and detections.

use std::collections::HashMap;

use data::detections::ClassIndex;
use data::{BoundingBox, Dataset, Format, Image};
use stats::detection::{Annotation, Kind, Limit};
use words::count;

pub(crate) struct Protocol {
    format: Format,
    /// For each row where only some classes were looked for, how each of those was annotated.
    verified: Vec<Option<HashMap<usize, Annotation>>>,
}

impl Protocol {
    pub(crate) fn new(dataset: &Dataset, images: &[&Image], index: &ClassIndex) -> Self {
        let of_image = |image: &&Image| {
            let verified = image.verified.as_ref()?;
            let listed =
                verified.present.iter().chain(&verified.absent).filter_map(|name| index.find(name));
            let known = listed.chain(image.labels.iter().copied());
            let mut classes: HashMap<_, _> =
                known.map(|class| (class, Annotation::Exhaustive)).collect();
            for class in verified.not_exhaustive.iter().filter_map(|name| index.find(name)) {
                classes.entry(class).and_modify(|annotation| *annotation = Annotation::Partial);
            }
            Some(classes)
        };
        Self { format: dataset.format, verified: images.iter().map(of_image).collect() }
    }

    fn is_federated(&self) -> bool {
        self.verified.iter().any(Option::is_some)
    }

    fn is_lvis(&self) -> bool {
        self.format == Format::Coco && self.is_federated()
    }

    /// Open Images verifies only some classes in each image, and its boxes alone do not say which.
    pub(crate) fn assumes_exhaustive_boxes(&self) -> bool {
        self.format == Format::OpenImages && !self.is_federated()
    }

    pub(crate) fn annotation(&self, row: usize, class: usize) -> Annotation {
        self.verified[row].as_ref().map_or(Annotation::Exhaustive, |classes| {
            classes.get(&class).copied().unwrap_or(Annotation::Unverified)
        })
    }

    pub(crate) fn kind(&self, object: &BoundingBox) -> Kind {
        match *object {
            BoundingBox { crowd: true, .. } if self.format == Format::OpenImages => Kind::Group,
            BoundingBox { crowd: true, .. } => Kind::Crowd,
            BoundingBox { difficult: true, .. } => Kind::Difficult,
            _ => Kind::Single,
        }
    }

    pub(crate) fn limit(&self, stated: Option<usize>) -> Limit {
        match self.is_lvis() {
            true => stated.map_or(Limit::LVIS, Limit::PerImage),
            false => stated.map_or(Limit::COCO, Limit::PerClass),
        }
    }

    /// What differs from COCO's rules for these images.
    pub(crate) fn notes(&self, images: &[&Image]) -> Vec<String> {
        let of_kind = |kind: Kind| {
            images
                .iter()
                .flat_map(|image| &image.boxes)
                .filter(|object| self.kind(object) == kind)
                .count()
        };
        let (difficult, groups) = (of_kind(Kind::Difficult), of_kind(Kind::Group));
        let unannotated = images.iter().map(|image| image.unannotated.len()).sum();
        let federated = if self.is_lvis() {
            "Scored by the rules of LVIS: a detection is ignored if its class was not verified in \
             that image, or if it matches nothing and its class is not exhaustively annotated there."
        } else {
            "Scored by the rules of Open Images: a detection is ignored if its class was not \
             verified in that image."
        };
        let notes = [
            self.is_federated().then(|| federated.into()),
            (difficult > 0).then(|| {
                let objects = count(difficult, "difficult object");
                format!("Ignored {objects} and any detection of one, as Pascal VOC does.")
            }),
            (groups > 0).then(|| {
                let boxes = count(groups, "group-of box");
                format!("Counted each of {boxes} as one object, as the Open Images challenge does.")
            }),
            (unannotated > 0).then(|| {
                if self.format == Format::LabelMe {
                    let shapes = count(unannotated, "`__ignore__` shape");
                    return format!("Ignored false detections in {shapes}.");
                }
                let regions = count(unannotated, "DontCare region");
                format!(
                    "Ignored false detections in {regions}. KITTI's difficulty levels do not apply."
                )
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}
