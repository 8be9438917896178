//! The capped, stratified samples that probes draw from.
//!
//! They are drawn before the scan, so that only they need features. An image's chance comes from
//! its path, so a dataset that grows keeps most of its sample, and the cache stays useful.

use learn::interleave;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::features::Feature;
use crate::settings::TrainSize;
use crate::study::{ImageId, Study};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pool {
    /// Any image of a dataset, or with `--class` any of that class.
    General,
    /// The images of the shared classes, or with `--class` that class and the rest.
    Task,
}

/// Features that a check needs, and for which images.
pub(crate) struct Need {
    pub(crate) pool: Pool,
    pub(crate) features: Vec<Feature>,
}

/// One list of images per dataset, for each [`Pool`].
#[derive(Default)]
pub(crate) struct Pools {
    general: Vec<Vec<ImageId>>,
    task: Vec<Vec<ImageId>>,
}

impl Pools {
    pub(crate) fn draw(study: &Study) -> Self {
        let settings = &study.settings;
        let task_cap = match settings.train_size {
            TrainSize::Equal => settings.sample,
            TrainSize::AtMost(size) => {
                settings.sample.max((size as f64 / (0.99 - settings.test_share)) as usize)
            }
            TrainSize::All => usize::MAX,
        };
        let (shared, mut pools) = (study.shared_classes(), Self::default());
        for members in &study.members {
            let mut shuffled = members.clone();
            shuffled.sort_by_cached_key(|&image| {
                xxh3_64_with_seed(study.path(image).as_bytes(), settings.seed)
            });
            let sample = |cap: usize, fits: &dyn Fn(&[usize]) -> bool| {
                let fitting: Vec<_> =
                    shuffled.iter().copied().filter(|&i| fits(&study.image(i).labels)).collect();
                let mut sample = interleave(&fitting, |image| study.image(image).class());
                sample.truncate(cap);
                sample.sort_unstable();
                sample
            };
            let (general, task) = match settings.class {
                None => (
                    sample(settings.sample, &|_| true),
                    sample(task_cap, &|labels| matches!(labels, [class] if shared.contains(class))),
                ),
                Some(class) => {
                    let positives = sample(task_cap / 2, &|labels| labels.contains(&class));
                    let is_negative =
                        |labels: &[usize]| !labels.is_empty() && !labels.contains(&class);
                    let negatives = sample(task_cap - positives.len(), &is_negative);
                    (
                        sample(settings.sample, &|labels| labels.contains(&class)),
                        [positives, negatives].concat(),
                    )
                }
            };
            pools.general.push(general);
            pools.task.push(task);
        }
        pools
    }

    pub(crate) fn get(&self, pool: Pool) -> &[Vec<ImageId>] {
        match pool {
            Pool::General => &self.general,
            Pool::Task => &self.task,
        }
    }

    pub(crate) fn lists_mut(&mut self) -> impl Iterator<Item = &mut Vec<ImageId>> {
        self.general.iter_mut().chain(&mut self.task)
    }
}
