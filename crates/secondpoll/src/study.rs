//! Everything that a check may look at. It holds no open file and does no I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use data::{Dataset, Image};
use learn::{Model, Random};
use report::{DatasetSummary, SkippedFile, Tile};
use vision::Header;

use crate::checks::Unmet;
use crate::experiments::Scores;
use crate::features::{Feature, FeatureTable};
use crate::pools::Pools;
use crate::settings::Settings;

/// An image's place among all that the run's datasets list, dataset after dataset.
pub(crate) type ImageId = usize;

pub(crate) struct Study {
    pub(crate) datasets: Vec<Dataset>,
    pub(crate) settings: Settings,
    pub(crate) notes: Vec<String>,
    /// Each dataset's images, less those found unreadable.
    pub(crate) members: Vec<Vec<ImageId>>,
    pub(crate) pools: Pools,
    /// Each image's group, named by one of its members. A group is never divided between folds.
    pub(crate) groups: Vec<ImageId>,
    pub(crate) headers: HashMap<ImageId, Header>,
    pub(crate) features: FeatureTable,
    /// The train-by-test scores with the chosen features, which two checks use.
    pub(crate) transfer: OnceLock<Result<Vec<Vec<Scores>>, Unmet>>,
    /// The first image of each dataset.
    starts: Vec<ImageId>,
}

impl Study {
    /// `datasets` have their classes aligned. Headers and features are added later.
    pub(crate) fn new(datasets: Vec<Dataset>, settings: Settings) -> Self {
        let (mut starts, mut members, mut total) = (Vec::new(), Vec::new(), 0);
        for dataset in &datasets {
            starts.push(total);
            members.push((total..total + dataset.images.len()).collect());
            total += dataset.images.len();
        }
        let mut study = Self {
            datasets,
            settings,
            notes: Vec::new(),
            members,
            pools: Pools::default(),
            groups: (0..total).collect(),
            headers: HashMap::new(),
            features: FeatureTable::default(),
            transfer: OnceLock::new(),
            starts,
        };
        study.pools = Pools::draw(&study);
        study
    }

    pub(crate) fn dataset_of(&self, image: ImageId) -> usize {
        self.starts.partition_point(|&start| start <= image) - 1
    }

    pub(crate) fn image(&self, image: ImageId) -> &Image {
        let dataset = self.dataset_of(image);
        &self.datasets[dataset].images[image - self.starts[dataset]]
    }

    pub(crate) fn path(&self, image: ImageId) -> String {
        self.datasets[self.dataset_of(image)].shown(&self.image(image).path)
    }

    pub(crate) fn tile(&self, image: ImageId, caption: impl Into<String>) -> Tile {
        Tile { image, path: self.path(image), caption: caption.into(), jpeg: None }
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.datasets.iter().map(|dataset| dataset.name.as_str()).collect()
    }

    pub(crate) fn classes(&self) -> &[String] {
        &self.datasets[0].classes
    }

    pub(crate) fn classes_in(&self, dataset: usize) -> BTreeSet<usize> {
        self.members[dataset].iter().flat_map(|&image| &self.image(image).labels).copied().collect()
    }

    pub(crate) fn shared_classes(&self) -> BTreeSet<usize> {
        let each = (0..self.datasets.len()).map(|dataset| self.classes_in(dataset));
        each.reduce(|shared, next| &shared & &next).unwrap_or_default()
    }

    /// The same number for images of one class, and another for all without a single class.
    pub(crate) fn class_stratum(&self, image: ImageId) -> usize {
        self.image(image).class().map_or(0, |class| class + 1)
    }

    pub(crate) fn count_groups(&self, images: impl IntoIterator<Item = ImageId>) -> usize {
        images.into_iter().map(|image| self.groups[image]).collect::<BTreeSet<_>>().len()
    }

    /// How many independent trials these tests of images are worth. An image may come repeatedly.
    pub(crate) fn effective_size(&self, tested: impl IntoIterator<Item = ImageId>) -> f64 {
        let mut weights: BTreeMap<ImageId, f64> = BTreeMap::new();
        tested.into_iter().for_each(|image| *weights.entry(self.groups[image]).or_default() += 1.0);
        stats::effective_size(weights.into_values())
    }

    pub(crate) fn random(&self, purpose: &str) -> Random {
        learn::random(self.settings.seed, purpose)
    }

    /// Scales, tunes and fits the run's probe on these images alone.
    pub(crate) fn fit(&self, features: &[Feature], images: &[ImageId], labels: &[usize]) -> Model {
        let (probe, matrix) = (self.settings.probe, self.features.matrix(features, images));
        let groups: Vec<usize> = images.iter().map(|&image| self.groups[image]).collect();
        let cost = self.settings.cost.unwrap_or_else(|| probe.tune(&matrix, labels, &groups));
        probe.fit(matrix, labels, cost)
    }

    /// Leaves these images out of everything, and names them under `skipped`.
    pub(crate) fn skip(&mut self, reasons: &BTreeMap<ImageId, String>) {
        for (&image, reason) in reasons {
            let (dataset, path) = (self.dataset_of(image), self.image(image).path.clone());
            self.datasets[dataset].skip(&path, reason);
        }
        let lists = self.members.iter_mut().chain(self.pools.lists_mut());
        lists.for_each(|images| images.retain(|image| !reasons.contains_key(image)));
    }

    pub(crate) fn summaries(&self) -> Vec<DatasetSummary> {
        let summary = |(dataset, members): (&Dataset, &Vec<ImageId>)| {
            let images = || members.iter().map(|&image| self.image(image));
            let skipped = dataset.skipped.iter().cloned();
            DatasetSummary {
                name: dataset.name.clone(),
                format: dataset.format.to_string(),
                images: members.len(),
                boxes: 0,
                classes: tally(
                    images().flat_map(|image| &image.labels).map(|&class| &dataset.classes[class]),
                ),
                splits: tally(images().filter_map(|image| image.split.as_ref())),
                attributes: dataset.attribute_names.clone(),
                notes: dataset.notes.clone(),
                skipped: skipped
                    .map(|file| SkippedFile { path: file.path, reason: file.reason })
                    .collect(),
            }
        };
        self.datasets.iter().zip(&self.members).map(summary).collect()
    }
}

fn tally<Name: Ord + ToString>(names: impl Iterator<Item = Name>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts.into_iter().map(|(name, count)| (name.to_string(), count)).collect()
}
