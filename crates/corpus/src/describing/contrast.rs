//! The sets of images whose difference is to be named.

use std::collections::{BTreeMap, BTreeSet};

use crate::features::ImageId;
use crate::images::{Corpus, Pool};
use crate::settings::Mode;

/// With more classes, a sample has too few images of each to compare them class by class.
const MOST_STRATA: usize = 30;

/// SigLIP makes nonsense of a crop whose shorter side has fewer pixels.
const SMALLEST_CROP: f64 = 48.0;

/// An image or a crop of the corpus, or an object that the corpus does not list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct View {
    pub image: ImageId,
    /// The bits of such an object's edges, as shares of its image.
    region: Option<[u32; 4]>,
}

impl View {
    pub fn of(image: ImageId) -> Self {
        Self { image, region: None }
    }

    pub fn of_region(image: ImageId, edges: [f32; 4]) -> Self {
        Self { image, region: Some(edges.map(f32::to_bits)) }
    }

    pub fn region(self) -> Option<[f32; 4]> {
        self.region.map(|bits| bits.map(f32::from_bits))
    }

    fn is_large_enough(self, corpus: &Corpus) -> bool {
        let edges = self.region().or_else(|| Some(corpus.place(self.image)?.edges()));
        edges.zip(corpus.header(self.image)).is_none_or(|([left, top, right, bottom], header)| {
            let sides = [(right - left, header.width), (bottom - top, header.height)];
            sides
                .iter()
                .all(|&(share, pixels)| f64::from(share) * f64::from(pixels) >= SMALLEST_CROP)
        })
    }

    pub fn is_crop(self, corpus: &Corpus) -> bool {
        self.region.is_some() || corpus.object(self.image).is_some()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Class,
    Split,
    Dataset,
    Errors,
    Field,
}

/// A subject against the others.
pub struct Contrast {
    pub role: Role,
    pub subject: String,
    /// The subject's views and then the others', each with the stratum within which it is compared.
    pub sides: [Vec<(View, usize)>; 2],
    pub is_of_crops: bool,
}

impl Contrast {
    /// The views come with their classes. They are compared class by class where the sides share
    /// their classes, so that another mix of classes gets no name.
    pub fn new(
        corpus: &Corpus,
        role: Role,
        subject: &str,
        mut sides: [Vec<(View, usize)>; 2],
    ) -> Self {
        let is_of_crops = sides.iter().flatten().any(|(view, _)| view.is_crop(corpus));
        sides.iter_mut().for_each(|side| side.retain(|(view, _)| view.is_large_enough(corpus)));
        let [own, others] =
            sides.each_ref().map(|side| BTreeSet::from_iter(side.iter().map(|&(_, class)| class)));
        let shared = sides[0].iter().filter(|(_, class)| others.contains(class)).count();
        if role == Role::Class || own.len() > MOST_STRATA || 2 * shared < sides[0].len() {
            sides.iter_mut().flatten().for_each(|(_, stratum)| *stratum = 0);
        }
        Self { role, subject: subject.into(), sides, is_of_crops }
    }

    /// Sets each class against the other images of the list.
    pub fn of_classes(corpus: &Corpus, images: &[ImageId]) -> Vec<Self> {
        let has_boxes = corpus.datasets.iter().any(|dataset| dataset.has_boxes);
        let is_labelled = |image: &ImageId| has_boxes || !corpus.labels(*image).is_empty();
        let of_class = |class: usize| {
            let labelled =
                images.iter().copied().filter(is_labelled).map(|image| (View::of(image), 0));
            let (own, others) =
                labelled.partition(|(view, _)| corpus.labels(view.image).contains(&class));
            Self::new(corpus, Role::Class, &corpus.classes()[class], [own, others])
        };
        let all = corpus.by_class(images).into_keys().map(of_class);
        all.filter(|contrast| !contrast.sides[1].is_empty()).collect()
    }

    /// Sets each list against the rest of them.
    fn of_lists(corpus: &Corpus, role: Role, lists: &[(&str, &[ImageId])]) -> Vec<Self> {
        let views = |is_own: bool, own: usize| {
            let lists = lists.iter().enumerate().filter(|&(place, _)| (place == own) == is_own);
            let images = lists.flat_map(|(_, (_, images))| images.iter());
            images.map(|&image| (View::of(image), corpus.class_stratum(image))).collect()
        };
        let of_list = |own: usize| {
            Self::new(corpus, role, lists[own].0, [true, false].map(|is_own| views(is_own, own)))
        };
        (0..lists.len()).filter(|_| lists.len() > 1).map(of_list).collect()
    }

    /// Returns the contrasts of `audit` or `compare`. With boxes, each has a twin of crops.
    pub fn of_corpus(corpus: &Corpus) -> Vec<Self> {
        let (pools, is_audit) = (&corpus.pools, corpus.settings.mode == Mode::Audit);
        let role = if is_audit { Role::Split } else { Role::Dataset };
        let sources = pools.sources.iter().zip(pools.get(Pool::Sources));
        let sources = Vec::from_iter(sources.map(|(name, images)| (&**name, &images[..])));
        let mut all = Self::of_lists(corpus, role, &sources);
        if is_audit {
            all.extend(Self::of_classes(corpus, pools.only(Pool::Sample)));
        }
        if corpus.unit_of(Pool::Task) == corpus.unit_of(Pool::Sources) {
            return all;
        }
        let mut by_source = BTreeMap::<String, Vec<ImageId>>::new();
        for &image in pools.get(Pool::Task).iter().flatten() {
            let source = match is_audit {
                true => corpus.image(image).split.as_ref().map(ToString::to_string),
                false => Some(corpus.names()[corpus.dataset_of(image)].into()),
            };
            if let Some(source) = source.filter(|source| pools.sources.contains(source)) {
                by_source.entry(source).or_default().push(image);
            }
        }
        all.extend(Self::of_lists(
            corpus,
            role,
            &Vec::from_iter(by_source.iter().map(|(name, images)| (&**name, &images[..]))),
        ));
        if is_audit {
            all.extend(Self::of_classes(corpus, pools.only(Pool::Task)));
        }
        all
    }
}
