//! Everything that a check may look at. It holds no open file, and reads only the cache.

mod fingerprints;
mod metadata;
mod pools;
mod predictions;
mod relations;
mod requirements;
mod summary;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use data::{BoundingBox, CoordinateSpace, Dataset, Image, Rect, Split};
use learn::{Matrix, Model, Random};
use report::{Coverage, Tile};
use vision::{Header, Pyramid};

use crate::features::{Feature, FeatureTable, ImageId};
use crate::settings::Settings;

pub use fingerprints::Fingerprints;
pub use metadata::{AuditMetadata, Lineage, Stated};
pub use pools::{Input, Need, Pool, Pools, is_held_out};
pub use predictions::{ModelPredictions, Prediction};
pub use relations::{Recording, Relations};
pub use summary::{BaselineLabels, tally};

pub struct Corpus {
    pub datasets: Vec<Dataset>,
    pub settings: Settings,
    pub notes: Vec<String>,
    /// Each dataset's whole images, less those found unreadable.
    pub members: Vec<Vec<ImageId>>,
    pub pools: Pools,
    /// False when the images are not on this machine.
    pub has_pixels: bool,
    pub headers: HashMap<ImageId, Header>,
    pub fingerprints: Fingerprints,
    pub pyramids: HashMap<ImageId, Pyramid>,
    pub features: FeatureTable,
    pub relations: Relations,
    /// Each image with the hash of its file.
    pub contents: Vec<(ImageId, crate::cache::Key)>,
    pub(crate) results: crate::cache::Results,
    pub metadata: AuditMetadata,
    /// What `--predictions` says of the first dataset.
    pub predictions: Option<ModelPredictions>,
    /// What `--baseline` says of the first dataset.
    pub baseline_labels: Option<BaselineLabels>,
    /// How many listed images the readers had to leave out, before any sample was drawn.
    lost_in_reading: usize,
    /// The images that the scan could not read.
    pub unreadable: BTreeSet<ImageId>,
    /// The first image of each dataset.
    starts: Vec<ImageId>,
    /// The first crop of each image. The first of all follows the last image.
    crop_starts: Vec<ImageId>,
}

impl Corpus {
    /// `datasets` have their classes aligned. What comes from pixels is added later.
    pub fn new(datasets: Vec<Dataset>, settings: Settings) -> Self {
        let (mut starts, mut members, mut total) = (Vec::new(), Vec::new(), 0);
        for dataset in &datasets {
            starts.push(total);
            members.push((total..total + dataset.images.len()).collect());
            total += dataset.images.len();
        }
        let images = datasets.iter().flat_map(|dataset| &dataset.images);
        let crop_starts = images
            .scan(total, |next, image| Some(std::mem::replace(next, *next + image.boxes.len())))
            .collect();
        let mut corpus = Self {
            has_pixels: datasets.iter().all(|dataset| dataset.has_images),
            lost_in_reading: datasets.iter().flat_map(Dataset::lost).count(),
            unreadable: BTreeSet::new(),
            baseline_labels: None,
            predictions: None,
            datasets,
            settings,
            notes: Vec::new(),
            members,
            pools: Pools::default(),
            headers: HashMap::new(),
            fingerprints: Fingerprints::default(),
            pyramids: HashMap::new(),
            features: FeatureTable::default(),
            relations: Relations::none(total),
            contents: Vec::new(),
            results: Default::default(),
            metadata: AuditMetadata::default(),
            starts,
            crop_starts,
        };
        corpus.pools = Pools::draw(&corpus);
        corpus
    }

    /// The whole image that a crop is from; a whole image is its own.
    pub fn whole(&self, image: ImageId) -> ImageId {
        if image < self.crop_starts.len() {
            image
        } else {
            self.crop_starts.partition_point(|&start| start <= image) - 1
        }
    }

    pub fn dataset_of(&self, image: ImageId) -> usize {
        let whole = self.whole(image);
        self.starts.partition_point(|&start| start <= whole) - 1
    }

    /// The dataset's entry for an image, or for the image that a crop is from.
    pub fn image(&self, image: ImageId) -> &Image {
        let dataset = self.dataset_of(image);
        &self.datasets[dataset].images[self.whole(image) - self.starts[dataset]]
    }

    pub fn crops(&self, whole: ImageId) -> std::ops::Range<ImageId> {
        self.crop_starts[whole]..self.crop_starts[whole] + self.image(whole).boxes.len()
    }

    /// The box of a crop.
    pub fn object(&self, image: ImageId) -> Option<&BoundingBox> {
        self.image(image).boxes.get(image.checked_sub(self.crop_starts[self.whole(image)])?)
    }

    /// A crop's box as shares of its image, unless that image's size is unknown or lies sideways.
    pub fn place(&self, crop: ImageId) -> Option<Rect> {
        let actual = self.header(crop).map(|header| [header.width as f32, header.height as f32]);
        match self.image(crop).space {
            CoordinateSpace::Declared(width, height)
                if width != height && actual == Some([height, width]) =>
            {
                None
            }
            frame => Some(self.object(crop)?.rect.relative_to(frame.extent().or(actual)?)),
        }
    }

    pub fn header(&self, image: ImageId) -> Option<&Header> {
        self.headers.get(&self.whole(image))
    }

    pub fn origin(&self, image: ImageId) -> Option<&vision::Origin> {
        self.header(image)?.origin.as_deref()
    }

    /// The first of these columns that the first dataset has.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.datasets[0].attribute(name))
    }

    /// An attribute's value, unless that is unknown.
    pub fn cell(&self, image: ImageId, column: Option<usize>) -> Option<&str> {
        Some(self.image(image).attributes[column?].trim()).filter(|text| !data::is_unknown(text))
    }

    /// Returns the first of these columns in which images of the first dataset have no value, with
    /// the number of those images.
    pub fn first_with_unknown_cells<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Option<(&'a String, usize)> {
        let unknown = |name: &'a String| {
            let column = self.column(&[name]);
            (
                name,
                self.members[0].iter().filter(|&&image| self.cell(image, column).is_none()).count(),
            )
        };
        names.into_iter().map(unknown).find(|&(_, images)| images > 0)
    }

    /// Returns how many of the first dataset's images could be searched for copies, which takes pixels.
    pub fn searched_for_copies(&self) -> Coverage {
        let used = self.members[0].len();
        let wanted = used + self.datasets[0].lost().count();
        Coverage { wanted, used: if self.has_pixels { used } else { 0 } }
    }

    pub fn labels(&self, image: ImageId) -> &[usize] {
        self.object(image)
            .map_or(&self.image(image).labels, |object| std::slice::from_ref(&object.class))
    }

    /// Its class, if it has exactly one.
    pub fn class(&self, image: ImageId) -> Option<usize> {
        match *self.labels(image) {
            [class] => Some(class),
            _ => None,
        }
    }

    /// Returns the image's label, or the class of its largest box.
    pub fn main_class(&self, image: ImageId) -> Option<usize> {
        let objects = self.image(image).boxes.iter().filter(|object| !object.crowd);
        let largest = objects.max_by(|a, b| a.rect.area().total_cmp(&b.rect.area()));
        largest.map(|object| object.class).or(self.class(image))
    }

    pub fn file(&self, image: ImageId) -> std::path::PathBuf {
        self.datasets[self.dataset_of(image)].file(self.image(image))
    }

    pub fn blob(&self, image: ImageId) -> data::Blob {
        self.datasets[self.dataset_of(image)].blob(self.image(image))
    }

    /// What a probe learns of it: its class, or with `--class` 1 for that class and 0 for the rest.
    pub fn task_label(&self, image: ImageId) -> usize {
        let labels = self.labels(image);
        self.settings.class.map_or_else(|| labels[0], |class| labels.contains(&class).into())
    }

    /// The name of each such label.
    pub fn task_names(&self) -> Vec<String> {
        let name = |class: usize| &self.classes()[class];
        self.settings.class.map_or_else(
            || self.classes().into(),
            |class| vec![format!("not {}", name(class)), name(class).clone()],
        )
    }

    /// Gives the same number for images of one class, and another for all without a single class.
    pub fn class_stratum(&self, image: ImageId) -> usize {
        self.class(image).map_or(0, |class| class + 1)
    }

    /// Named by one of its members. A cluster is never divided between folds.
    pub fn cluster(&self, image: ImageId) -> ImageId {
        self.relations.clusters[self.whole(image)]
    }

    pub fn clusters(&self, images: &[ImageId]) -> Vec<ImageId> {
        images.iter().map(|&image| self.cluster(image)).collect()
    }

    /// What a pool holds: "image" or "crop".
    pub fn unit_of(&self, pool: Pool) -> &'static str {
        let mut firsts = self.pools.get(pool).iter().filter_map(|images| images.first());
        if firsts.any(|&image| self.object(image).is_some()) { "crop" } else { "image" }
    }

    pub fn path(&self, image: ImageId) -> String {
        self.datasets[self.dataset_of(image)].shown(&self.image(image).path)
    }

    /// Lists each path once, in the order given.
    pub fn paths(&self, images: impl IntoIterator<Item = ImageId>) -> Vec<String> {
        let mut seen = BTreeSet::new();
        images
            .into_iter()
            .map(|image| self.path(image))
            .filter(|path| seen.insert(path.clone()))
            .collect()
    }

    pub fn tile(&self, image: ImageId, caption: impl Into<String>) -> Tile {
        Tile {
            image: Some(image),
            path: self.path(image),
            caption: caption.into(),
            ..Tile::default()
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.datasets.iter().map(|dataset| dataset.name.as_str()).collect()
    }

    pub fn classes(&self) -> &[String] {
        &self.datasets[0].classes
    }

    pub fn classes_in(&self, dataset: usize) -> BTreeSet<usize> {
        self.members[dataset].iter().flat_map(|&image| self.labels(image)).copied().collect()
    }

    pub fn shared_classes(&self) -> BTreeSet<usize> {
        let each = (0..self.datasets.len()).map(|dataset| self.classes_in(dataset));
        each.reduce(|shared, next| &shared & &next).unwrap_or_default()
    }

    /// The images that carry each label.
    pub fn by_class(&self, images: &[ImageId]) -> BTreeMap<usize, Vec<ImageId>> {
        let mut members: BTreeMap<usize, Vec<ImageId>> = BTreeMap::new();
        for &image in images {
            self.labels(image)
                .iter()
                .for_each(|&class| members.entry(class).or_default().push(image));
        }
        members
    }

    /// Images without a split are left out.
    pub fn by_split(&self, images: &[ImageId]) -> BTreeMap<&Split, Vec<ImageId>> {
        let mut splits: BTreeMap<&Split, Vec<ImageId>> = BTreeMap::new();
        for &image in images {
            if let Some(split) = &self.image(image).split {
                splits.entry(split).or_default().push(image);
            }
        }
        splits
    }

    pub fn count_clusters(&self, images: impl IntoIterator<Item = ImageId>) -> usize {
        self.cluster_sizes(images).len()
    }

    /// How many independent trials these tests of images are worth. An image may come repeatedly.
    pub fn effective_size(&self, tested: impl IntoIterator<Item = ImageId>) -> f64 {
        stats::effective_size(self.cluster_sizes(tested))
    }

    fn cluster_sizes(&self, images: impl IntoIterator<Item = ImageId>) -> Vec<f64> {
        let mut clusters: Vec<ImageId> =
            images.into_iter().map(|image| self.cluster(image)).collect();
        clusters.sort_unstable();
        clusters.chunk_by(ImageId::eq).map(|same| same.len() as f64).collect()
    }

    pub fn random(&self, purpose: &str) -> Random {
        learn::random(self.settings.seed, purpose)
    }

    /// Returns the probe's cost, tuned on these images alone. The repeats of an experiment share it.
    pub fn tune(&self, features: &[Feature], images: &[ImageId], labels: &[usize]) -> f32 {
        self.settings.cost.unwrap_or_else(|| {
            let matrix = self.features.matrix(features, images);
            self.settings.probe.tune(&matrix, labels, &self.clusters(images))
        })
    }

    /// Scales and fits the run's probe on these images alone.
    pub fn fit(
        &self,
        features: &[Feature],
        images: &[ImageId],
        labels: &[usize],
        cost: f32,
    ) -> Model {
        self.settings.probe.fit(self.features.matrix(features, images), labels, cost)
    }

    /// Fits the run's probe without tuning it, and scores each of `labels` labels for the `tested`.
    pub fn quick_scores(
        &self,
        training: &[ImageId],
        label: impl Fn(ImageId) -> usize,
        tested: &[ImageId],
        labels: usize,
    ) -> Matrix {
        let [known, tested] = [training, tested]
            .map(|images| self.features.matrix(&self.settings.features.parts, images));
        let truths: Vec<usize> = training.iter().map(|&image| label(image)).collect();
        self.settings
            .probe
            .fit(known, &truths, self.settings.cost.unwrap_or(1.0))
            .scores(&tested, labels)
    }

    /// The whole images that these pools were drawn with, and those that are left. Without any
    /// pool, those of the datasets.
    pub fn coverage(&self, pools: &[Pool]) -> Coverage {
        let is_sample = |pool: &Pool| *pool != Pool::Everything;
        let (used, unreadable) = if !pools.is_empty() && pools.iter().all(is_sample) {
            let wholes = |images: &mut dyn Iterator<Item = &ImageId>| {
                images.map(|&image| self.whole(image)).collect::<BTreeSet<_>>().len()
            };
            (
                wholes(&mut pools.iter().flat_map(|&pool| self.pools.get(pool)).flatten()),
                wholes(&mut pools.iter().flat_map(|&pool| self.pools.removed(pool))),
            )
        } else {
            (self.members.iter().map(Vec::len).sum(), self.unreadable.len())
        };
        Coverage { wanted: used + unreadable + self.lost_in_reading, used }
    }

    /// Leaves these whole images out of everything, and names them under `skipped`.
    pub fn skip(&mut self, reasons: &BTreeMap<ImageId, String>) {
        for (&image, reason) in reasons {
            let (dataset, path) = (self.dataset_of(image), self.image(image).path.clone());
            self.datasets[dataset].skip(&path, reason);
        }
        let gone: BTreeSet<ImageId> =
            reasons.keys().flat_map(|&image| self.crops(image).chain([image])).collect();
        self.members.iter_mut().for_each(|images| images.retain(|image| !gone.contains(image)));
        self.pools.remove(&gone);
        self.unreadable.extend(reasons.keys());
    }
}
