//! The capped, stratified samples that probes draw from.
//!
//! They are drawn before the scan, so that only they need features. An image's chance comes from
//! its path, so a dataset that grows keeps most of its sample, and the cache stays useful.

use std::collections::{BTreeMap, BTreeSet};

use data::{CoordinateSpace, Split};
use learn::interleave;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Corpus;
use crate::features::{Feature, ImageId};
use crate::settings::{Mode, TrainSize, Unit};
use crate::skip::FEWEST_CLUSTERS;

/// Where the cap would leave a class fewer than this on average, the sample takes fewer classes.
const FEWEST_PER_CLASS: usize = 10;
/// A crop needs this many pixels a side, or this share of its image where the size is not declared.
const SMALLEST_CROP: (f32, f32) = (12.0, 0.025);
/// An audit looks at as many crops as images, but at no fewer than this.
const FEWEST_CROPS: usize = 1000;
/// The limit is a multiple of the sample. Each image takes 10 kB.
const MOST_HELD_OUT: usize = 10;
const MOST_OTHERS: usize = 500;
/// The most scenes with and without the class. Each takes about 200 kB.
const MOST_SCENES: [usize; 2] = [200, 100];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pool {
    /// What is to be told apart: one list for each dataset, or in an audit for each split.
    Sources,
    /// What has a class to be learnt, for each dataset: images, or the crops of boxes.
    Task,
    /// In an audit, what is held out and has a class of the task, but is not in that sample.
    HeldOut,
    /// For each dataset, what has a class that is not among those of the task.
    Others,
    /// For each dataset, whole images with and without the class to detect.
    Scenes,
    /// Whole images, whatever their labels. For `trust`, `fix` and `train`, one list for each dataset.
    Sample,
    /// For `trust`, the training images that a second model learns from.
    Training,
    /// All images.
    Everything,
}

/// Features that a check needs, and for which images. Any need brings the images' clusters with it.
pub struct Need {
    pub pool: Pool,
    pub features: Vec<Feature>,
}

pub fn is_held_out(corpus: &Corpus, image: ImageId) -> bool {
    let (entry, dataset) = (corpus.image(image), &corpus.datasets[corpus.dataset_of(image)]);
    entry.split.iter().chain(dataset.second_splits.get(&entry.row)).any(data::Split::is_held_out)
}

impl Need {
    pub const CLUSTERS: Self = Self { pool: Pool::Everything, features: Vec::new() };
}

/// What a check declares that it uses, beside the features that it needs. Labels and splits are
/// always read, and the rest only for the checks that declare it.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// Which files are the images, and their labels. The check cannot pass while those are in doubt.
    Labels,
    /// Each image's split. The check cannot pass while those are in doubt.
    Splits,
    /// A column of dates, which may be refused as ambiguous.
    Dates,
    /// Features for the probe whose held-out score prices an audit's findings.
    ProbeFeatures,
    /// Features and plain properties of a sample of the test images.
    TestFeatures,
    /// Features of the test and the field, where a forecast takes them.
    FieldFeatures,
    /// Where each test image's object is. Without annotations, that takes the backbone's weights.
    ObjectRegions,
    /// The names that SigLIP finds. Such a check is offered only with `--describe` or `--concepts`.
    Names,
}

#[derive(Default)]
pub struct Pools {
    lists: BTreeMap<Pool, Vec<Vec<ImageId>>>,
    /// What was drawn, and then proved unreadable.
    removed: BTreeMap<Pool, Vec<ImageId>>,
    /// The name of each list of [`Pool::Sources`].
    pub sources: Vec<String>,
    /// The classes of [`Pool::Task`], if they are only some of those shared.
    pub sampled_classes: Option<usize>,
}

impl Pools {
    pub(super) fn draw(corpus: &Corpus) -> Self {
        let (settings, mut pools) = (&corpus.settings, Self::default());
        if settings.mode == Mode::Trust {
            pools.draw_trust(corpus);
            return pools;
        }
        if settings.mode == Mode::Examine {
            pools.lists.insert(Pool::Everything, corpus.members.clone());
            return pools;
        }
        if matches!(settings.mode, Mode::Fix | Mode::Train) {
            let samples = corpus
                .members
                .iter()
                .map(|members| sample(corpus, members.clone(), settings.sample));
            pools.lists.insert(Pool::Sample, samples.collect());
            return pools;
        }
        let has = |class: usize| move |image: &ImageId| corpus.labels(*image).contains(&class);
        let crops_unless = |unit: Unit| {
            (0..corpus.datasets.len()).map(move |d| {
                if settings.unit == unit { corpus.members[d].clone() } else { objects(corpus, d) }
            })
        };
        let wholes_unless = |unit: Unit| {
            (0..corpus.datasets.len()).map(move |d| {
                if settings.unit == unit { objects(corpus, d) } else { corpus.members[d].clone() }
            })
        };
        let cap = match settings.train_size {
            TrainSize::Equal if settings.mode == Mode::Audit => {
                settings.sample.min(corpus.members[0].len().max(FEWEST_CROPS))
            }
            TrainSize::Equal => settings.sample,
            TrainSize::AtMost(size) => {
                settings.sample.max((size as f64 / (0.99 - settings.test_share)) as usize)
            }
            TrainSize::All => usize::MAX,
        };
        let (sources, task): (Vec<_>, Vec<_>) = match settings.class {
            None => (
                wholes_unless(Unit::Crops).collect(),
                pools.of_shared_classes(corpus, crops_unless(Unit::Images).collect(), cap),
            ),
            Some(class) => {
                let both_kinds = |images: Vec<ImageId>| {
                    let is_labelled = |&image: &ImageId| {
                        !corpus.labels(image).is_empty()
                            || corpus.datasets[corpus.dataset_of(image)].has_boxes
                    };
                    let (positives, negatives): (Vec<_>, Vec<_>) =
                        images.into_iter().filter(is_labelled).partition(has(class));
                    let positives = sample(corpus, positives, cap / 2);
                    [sample(corpus, negatives, cap - positives.len()), positives].concat()
                };
                let of_class =
                    |images: Vec<ImageId>| images.into_iter().filter(has(class)).collect();
                (
                    crops_unless(Unit::Images).map(of_class).collect(),
                    wholes_unless(Unit::Crops).map(both_kinds).collect(),
                )
            }
        };
        if settings.mode == Mode::Compare && settings.class.is_none() {
            let learnt: BTreeSet<usize> =
                task[0].iter().filter_map(|&image| corpus.class(image)).collect();
            let is_other = |image: &ImageId| {
                corpus.class(*image).is_some_and(|class| !learnt.contains(&class))
            };
            let others = |images: Vec<ImageId>| {
                sample(corpus, images.into_iter().filter(is_other).collect(), MOST_OTHERS)
            };
            pools.lists.insert(Pool::Others, crops_unless(Unit::Images).map(others).collect());
        }
        if let Some(class) = settings.class.filter(|_| settings.detects) {
            let scenes = |members: &Vec<ImageId>| {
                let (with, without) = members.iter().copied().partition(has(class));
                [sample(corpus, with, MOST_SCENES[0]), sample(corpus, without, MOST_SCENES[1])]
                    .concat()
            };
            pools.lists.insert(Pool::Scenes, corpus.members.iter().map(scenes).collect());
        }
        pools.lists.insert(Pool::Task, task);
        if settings.mode == Mode::Audit {
            pools.draw_audit(corpus);
        } else {
            pools.sources = corpus.names().into_iter().map(String::from).collect();
            pools.lists.insert(
                Pool::Sources,
                sources.into_iter().map(|images| sample(corpus, images, settings.sample)).collect(),
            );
        }
        pools
    }

    fn of_shared_classes(
        &mut self,
        corpus: &Corpus,
        lists: Vec<Vec<ImageId>>,
        cap: usize,
    ) -> Vec<Vec<ImageId>> {
        let classes = lists.iter().map(|images| {
            images.iter().filter_map(|&image| corpus.class(image)).collect::<BTreeSet<_>>()
        });
        let mut shared: Vec<usize> = classes
            .reduce(|shared, next| &shared & &next)
            .unwrap_or_default()
            .into_iter()
            .collect();
        if shared.len() > cap / FEWEST_PER_CLASS && lists.iter().any(|images| images.len() > cap) {
            shared.sort_by_cached_key(|&class| {
                xxh3_64_with_seed(corpus.classes()[class].as_bytes(), corpus.settings.seed)
            });
            shared.truncate(cap / FEWEST_PER_CLASS);
            shared.sort_unstable();
            self.sampled_classes = Some(shared.len());
        }
        let is_shared = |image: &ImageId| {
            corpus.class(*image).is_some_and(|class| shared.binary_search(&class).is_ok())
        };
        lists
            .into_iter()
            .map(|images| sample(corpus, images.into_iter().filter(is_shared).collect(), cap))
            .collect()
    }

    fn draw_trust(&mut self, corpus: &Corpus) {
        let scored = |members: &Vec<ImageId>| {
            let is_scored = |&image: &ImageId| corpus.image(image).split != Some(Split::Train);
            sample(
                corpus,
                members.iter().copied().filter(is_scored).collect(),
                corpus.settings.sample,
            )
        };
        self.lists.insert(Pool::Sample, corpus.members.iter().map(scored).collect());
        let is_training = |&image: &ImageId| corpus.image(image).split == Some(Split::Train);
        let training = corpus.members[0].iter().copied().filter(is_training).collect();
        let most = if corpus.settings.has_own_embeddings { 0 } else { corpus.settings.sample };
        self.lists.insert(Pool::Training, vec![sample(corpus, training, most)]);
        self.lists.insert(Pool::Everything, corpus.members.clone());
    }

    fn draw_audit(&mut self, corpus: &Corpus) {
        let (members, cap) = (&corpus.members[0], corpus.settings.sample);
        let mut splits = corpus.by_split(members);
        splits.retain(|_, images| images.len() >= FEWEST_CLUSTERS);
        self.sources = splits.keys().map(ToString::to_string).collect();
        let each = cap / splits.len().max(4);
        self.lists.insert(
            Pool::Sources,
            splits.into_values().map(|images| sample(corpus, images, each)).collect(),
        );
        self.lists.insert(Pool::Sample, vec![sample(corpus, members.clone(), cap)]);
        self.lists.insert(Pool::Everything, vec![members.clone()]);
        let task = self.only(Pool::Task);
        let classes = BTreeSet::from_iter(task.iter().map(|&image| corpus.class(image)));
        let is_further = |&image: &ImageId| {
            is_held_out(corpus, image)
                && classes.contains(&corpus.class(image))
                && task.binary_search(&image).is_err()
        };
        let further = objects(corpus, 0).into_iter().filter(is_further).collect();
        self.lists.insert(Pool::HeldOut, vec![sample(corpus, further, MOST_HELD_OUT * cap)]);
    }

    pub fn get(&self, pool: Pool) -> &[Vec<ImageId>] {
        self.lists.get(&pool).map_or(&[], Vec::as_slice)
    }

    /// Returns each dataset's images of the task, and then those of its other classes.
    pub fn labelled(&self) -> Vec<Vec<ImageId>> {
        let others =
            |dataset: usize| self.get(Pool::Others).get(dataset).map_or(&[][..], Vec::as_slice);
        self.get(Pool::Task)
            .iter()
            .enumerate()
            .map(|(dataset, images)| [images, others(dataset)].concat())
            .collect()
    }

    /// The single list that a pool has in an audit.
    pub fn only(&self, pool: Pool) -> &[ImageId] {
        self.get(pool).first().map_or(&[], Vec::as_slice)
    }

    pub fn all_images(&self) -> impl Iterator<Item = ImageId> {
        self.lists.values().flatten().flatten().copied()
    }

    pub(super) fn remove(&mut self, gone: &BTreeSet<ImageId>) {
        for (&pool, lists) in &mut self.lists {
            let removed = self.removed.entry(pool).or_default();
            for images in lists {
                removed.extend(images.extract_if(.., |image| gone.contains(image)));
            }
        }
    }

    pub(super) fn removed(&self, pool: Pool) -> &[ImageId] {
        self.removed.get(&pool).map_or(&[], Vec::as_slice)
    }
}

/// A dataset's usable crops. Without boxes, or without pixels to crop, an image is its own object.
fn objects(corpus: &Corpus, dataset: usize) -> Vec<ImageId> {
    let members = &corpus.members[dataset];
    if !corpus.datasets[dataset].has_boxes || corpus.settings.has_own_embeddings {
        return members.clone();
    }
    let is_usable = |&crop: &ImageId| {
        let least = if corpus.image(crop).space == CoordinateSpace::Relative {
            SMALLEST_CROP.1
        } else {
            SMALLEST_CROP.0
        };
        corpus.object(crop).is_some_and(|object| {
            !object.crowd && object.rect.width().min(object.rect.height()) >= least
        })
    };
    members.iter().flat_map(|&image| corpus.crops(image)).filter(is_usable).collect()
}

fn sample(corpus: &Corpus, mut images: Vec<ImageId>, cap: usize) -> Vec<ImageId> {
    if images.len() > cap {
        let place_in_image =
            |image: ImageId| image.saturating_sub(corpus.crops(corpus.whole(image)).start) as u64;
        images.sort_by_cached_key(|&image| {
            xxh3_64_with_seed(
                corpus.path(image).as_bytes(),
                corpus.settings.seed.wrapping_add(place_in_image(image) << 32),
            )
        });
        images = interleave(&images, |image| corpus.class(image));
        images.truncate(cap);
        images.sort_unstable();
    }
    images
}
