//! From the command line's paths to a study that holds what its checks need.

mod features;
mod sources;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use data::{ClassMap, Dataset, ReadOptions};
use model::Embedder;
use report::{ScanSummary, Tile};
use words::{count, list};

pub(crate) use features::FeatureSource;
pub(crate) use sources::{Source, sources};

use crate::cache::Key;
use crate::cli::{Common, Input, Probing};
use crate::error::{Error, Result};
use crate::features::Feature;
use crate::output::{self, resolved};
use crate::pools::Need;
use crate::scan::{self, Extractor, Job};
use crate::study::{ImageId, Study};

/// The features wanted for each image that any are wanted for.
type Wanted = BTreeMap<ImageId, BTreeSet<Feature>>;

pub(crate) struct Intake<'a> {
    sources: &'a [Source],
    input: &'a Input,
    without_images: bool,
    cache: PathBuf,
}

impl<'a> Intake<'a> {
    /// Refuses options that would write over an input or into a dataset.
    pub(crate) fn new(
        sources: &'a [Source],
        input: &'a Input,
        probing: &Probing,
        common: &Common,
    ) -> Result<Self> {
        if input.images.len() > 1 && input.images.len() != sources.len() {
            return Err(Error::new(
                "give --images once for all datasets, or once for each in their order",
            ));
        }
        let cache = common.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("secondpoll")));
        let cache = cache.ok_or_else(|| {
            Error::new("this user has no cache folder; name one with --cache DIR")
        })?;
        let inputs = || {
            sources.iter().map(|source| &source.path).chain(&input.map).chain(&probing.embeddings)
        };
        if let Some(dataset) =
            inputs().chain(&input.images).find(|path| resolved(&cache).starts_with(resolved(path)))
        {
            let advice = format!(
                "lies inside {}, and datasets are never written to; choose another --cache",
                dataset.display()
            );
            return Err(Error::about(&cache, advice));
        }
        let is_input = |file: &&PathBuf| inputs().any(|input| resolved(input) == resolved(file));
        if let Some(file) = common.json.iter().chain(&common.html).find(is_input) {
            return Err(Error::about(
                file,
                "is an input of this run; write the report to another file",
            ));
        }
        Ok(Self { sources, input, without_images: !probing.embeddings.is_empty(), cache })
    }

    /// The datasets with their classes aligned, the synonyms used for that, and notes on them.
    pub(crate) fn read(&self) -> Result<(Vec<Dataset>, ClassMap, Vec<String>)> {
        let Input { map, format, images } = self.input;
        let map = map.as_deref().map(ClassMap::read).transpose()?.unwrap_or_default();
        let read = |(place, source): (usize, &Source)| {
            let images = images.get(place).or(images.first()).cloned();
            data::read(
                &source.name,
                &source.path,
                &ReadOptions { format: *format, images, without_images: self.without_images },
            )
        };
        let mut datasets =
            self.sources.iter().enumerate().map(read).collect::<data::Result<Vec<_>>>()?;
        let unused = list(map.unused(&datasets), 8);
        let notes = (!unused.is_empty())
            .then(|| format!("--map names classes that no dataset has: {unused}."));
        data::align_classes(&mut datasets, &map);
        Ok((datasets, map, notes.into_iter().collect()))
    }

    /// Meets every need in one scan. Returns `None` when there were no images to scan.
    pub(crate) fn fill(
        &self,
        study: &mut Study,
        source: FeatureSource,
        needs: &[Need],
    ) -> Result<Option<ScanSummary>> {
        let mut wanted = Wanted::new();
        for Need { pool, features } in needs {
            for &image in study.pools.get(*pool).iter().flatten() {
                wanted.entry(image).or_default().extend(features);
            }
        }
        let missing = |study: &Study, image: ImageId| !file(study, image).is_file();
        if let FeatureSource::Files(files) = source {
            let vectors = features::load_embeddings(study, files, &wanted)?;
            let missing: Vec<ImageId> = study
                .members
                .iter()
                .flatten()
                .copied()
                .filter(|&image| missing(study, image))
                .collect();
            if let Some(&first) = missing.first() {
                let (files, first) = (count(missing.len(), "image file"), study.path(first));
                study.notes.push(format!("Only the embeddings are used, without file or pixel cues: {files} not found, such as {first}."));
                group_copies(study, &vectors, "embedding");
                return Ok(None);
            }
            return self.scan(study, &wanted, None).map(Some);
        }
        // Finding the weights may mean a download, so wrong paths are caught first.
        if let Some(place) = study
            .members
            .iter()
            .position(|images| images.iter().all(|&image| missing(study, image)))
        {
            let first = study.members[place]
                .first()
                .map(|&image| format!(", such as {}", file(study, image).display()));
            let advice = "paths start from the manifest's folder, or from --images DIR";
            return Err(Error::about(
                &self.sources[place].path,
                format!("none of its images was found{}; {advice}", first.unwrap_or_default()),
            ));
        }
        let embedder = source
            .embedder(wanted.values().flatten().any(|&feature| feature == Feature::Embedding))?;
        study.notes.extend(embedder.as_ref().and_then(|embedder| embedder.assumptions.clone()));
        self.scan(study, &wanted, embedder.as_ref()).map(Some)
    }

    fn scan(
        &self,
        study: &mut Study,
        wanted: &Wanted,
        embedder: Option<&Embedder>,
    ) -> Result<ScanSummary> {
        let extracted = |image: ImageId| {
            wanted.get(&image).into_iter().flatten().filter_map(|&feature| match feature {
                Feature::Described(descriptor) => {
                    Some((feature, Extractor::Descriptor(descriptor)))
                }
                Feature::Embedding => embedder.map(|_| (feature, Extractor::Embedding)),
                Feature::Header => None,
            })
        };
        let images = study.members.concat();
        let job = |&image: &ImageId| Job {
            file: file(study, image),
            wanted: extracted(image).map(|(_, e)| e).collect(),
        };
        let scan = scan::scan(&images.iter().map(job).collect::<Vec<_>>(), &self.cache, embedder)?;
        if let Some(error) = scan.cache_failure {
            output::tell(&format!(
                "warning: the cache in {} cannot be written ({}), so the next run will read the images again; choose another --cache",
                self.cache.display(),
                error.kind()
            ));
        }
        let (mut skipped, mut contents, mut transparent) =
            (BTreeMap::new(), Vec::new(), vec![0; study.datasets.len()]);
        for (image, reading) in images.into_iter().zip(scan.readings) {
            let scanned = match reading {
                Ok(scanned) => scanned,
                Err(reason) => {
                    skipped.insert(image, reason);
                    continue;
                }
            };
            contents.push((image, scanned.content));
            transparent[study.dataset_of(image)] += usize::from(scanned.header.transparent);
            for ((feature, _), value) in extracted(image).zip(scanned.values) {
                study.features.insert(image, feature, scan::floats(&value));
            }
            if wanted.get(&image).is_some_and(|features| features.contains(&Feature::Header)) {
                study.features.insert(image, Feature::Header, scanned.header.features());
                study.headers.insert(image, scanned.header);
            }
        }
        study.skip(&skipped);
        for (dataset, images) in
            study.datasets.iter_mut().zip(transparent).filter(|&(_, images)| images > 0)
        {
            dataset
                .notes
                .push(format!("Laid {} with transparency on mid-grey.", count(images, "image")));
        }
        if let Some(place) = study.members.iter().position(Vec::is_empty) {
            let reasons = study.datasets[place]
                .skipped
                .iter()
                .map(|file| format!("{} ({})", file.path, file.reason));
            return Err(Error::about(
                &self.sources[place].path,
                format!("no image could be read: {}", list(reasons, 3)),
            ));
        }
        group_copies(study, &contents, "file");
        Ok(scan.summary)
    }

    pub(crate) fn add_previews(&self, study: &Study, tiles: Vec<&mut Tile>) -> Result<()> {
        let jobs: Vec<Job> = tiles
            .iter()
            .map(|tile| Job { file: file(study, tile.image), wanted: vec![Extractor::Preview] })
            .collect();
        for (tile, reading) in tiles.into_iter().zip(scan::scan(&jobs, &self.cache, None)?.readings)
        {
            tile.jpeg = reading.ok().and_then(|mut scanned| scanned.values.pop());
        }
        Ok(())
    }
}

fn file(study: &Study, image: ImageId) -> PathBuf {
    study.datasets[study.dataset_of(image)].file(study.image(image))
}

/// Puts images of equal content into one group, and says how many there were.
fn group_copies(study: &mut Study, contents: &[(ImageId, Key)], noun: &str) {
    let (mut firsts, mut copies, mut across) = (HashMap::new(), 0, 0);
    for &(image, content) in contents {
        let first = *firsts.entry(content).or_insert(image);
        study.groups[image] = first;
        copies += usize::from(first != image);
        across += usize::from(study.dataset_of(first) != study.dataset_of(image));
    }
    if copies > 0 {
        let across = if across > 0 {
            format!(", {across} of them in another dataset")
        } else {
            String::new()
        };
        study.notes.push(format!(
            "Found {} identical to an earlier one{across}. Copies stay in one fold.",
            count(copies, noun)
        ));
    }
}
