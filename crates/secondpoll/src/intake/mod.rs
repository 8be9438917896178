//! From the command line's paths to a study that holds what its checks need.

pub(crate) mod brief;
pub(crate) mod exam;
mod features;
mod fill;
mod orders;
mod sources;
pub(crate) mod trial;

use std::path::PathBuf;

use data::{ClassMap, Dataset, Format, ReadOptions};
use words::{count, list};

pub(crate) use features::FeatureSource;
pub(crate) use sources::{Source, sources};

use crate::cli::{Featuring, Input};
use crate::error::{Error, Result};
use crate::output::{ensure_apart, resolved};

pub(crate) struct Intake<'a> {
    sources: &'a [Source],
    input: &'a Input,
    has_own_embeddings: bool,
    cache: PathBuf,
}

pub(crate) fn usual_cache() -> Result<PathBuf> {
    let folder = dirs::cache_dir().map(|own| own.join("secondpoll"));
    folder.ok_or_else(|| Error::new("this user has no cache folder; name one with --cache DIR"))
}

impl<'a> Intake<'a> {
    /// Refuses a cache inside a dataset, and `outputs` that would write over an input.
    pub(crate) fn new(
        sources: &'a [Source],
        input: &'a Input,
        featuring: &Featuring,
        cache: Option<PathBuf>,
        outputs: &[&PathBuf],
    ) -> Result<Self> {
        for (flag, paths) in [("--images", &input.images), ("--metadata", &input.metadata)] {
            if paths.len() > 1 && sources.len() > 1 && paths.len() != sources.len() {
                return Err(Error::new(format!(
                    "give {flag} once for all datasets, or once for each in their order"
                )));
            }
        }
        let cache = cache.map_or_else(usual_cache, Ok)?;
        let inputs = || {
            sources
                .iter()
                .map(|source| &source.path)
                .chain(&input.map)
                .chain(&input.metadata)
                .chain(&featuring.embeddings)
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
        ensure_apart(outputs, inputs())?;
        Ok(Self { sources, input, has_own_embeddings: !featuring.embeddings.is_empty(), cache })
    }

    /// The datasets with their classes aligned, the synonyms used for that, and notes on them.
    pub(crate) fn read(&self) -> Result<(Vec<Dataset>, ClassMap, Vec<String>)> {
        let map = self.input.map.as_deref().map(ClassMap::read).transpose()?.unwrap_or_default();
        let mut datasets = (0..self.sources.len())
            .map(|place| self.read_one(place))
            .collect::<Result<Vec<_>>>()?;
        if let Some(column) = self
            .input
            .cluster
            .as_ref()
            .filter(|name| datasets.iter().all(|dataset| dataset.attribute(name).is_none()))
        {
            let known = list(datasets.iter().flat_map(|dataset| &dataset.attribute_names), 12);
            let known = if known.is_empty() {
                "there are no attributes; add them with --metadata TABLE".into()
            } else {
                format!("the attributes are {known}")
            };
            return Err(Error::new(format!("--cluster {column}: no such column; {known}")));
        }
        let unused = list(map.unused(&datasets), 8);
        let notes = (!unused.is_empty())
            .then(|| format!("--map names classes that no dataset has: {unused}."));
        data::align_classes(&mut datasets, &map);
        Ok((datasets, map, notes.into_iter().collect()))
    }

    fn read_one(&self, place: usize) -> Result<Dataset> {
        let (Input { format, images, metadata, .. }, source) = (self.input, &self.sources[place]);
        let images = images.get(place).or(images.first()).cloned();
        let options =
            ReadOptions { format: *format, images, without_images: self.has_own_embeddings };
        let mut dataset = data::read(&source.name, &source.path, &options)?;
        let own_tables = if self.sources.len() > 1 && metadata.len() > 1 {
            &metadata[place..=place]
        } else {
            metadata
        };
        own_tables.iter().try_for_each(|table| data::join_metadata(&mut dataset, table))?;
        if options.images.is_some() && dataset.format == Format::Folders {
            dataset.notes.push("--images does not apply to a folder of images.".into());
        }
        let missing = || dataset.images.iter().filter(|image| !dataset.blob(image).file.is_file());
        // With embeddings every row counts, so pixels are used for all images or for none.
        if let Some(first) =
            (self.has_own_embeddings || !dataset.has_images).then(|| missing().next()).flatten()
        {
            let (files, first) =
                (count(missing().count(), "image file"), dataset.shown(&first.path));
            dataset.notes.push(format!(
                "No pixels are used: {files} not found, such as {first}. --images DIR says \
                 where they are."
            ));
            dataset.has_images = false;
        }
        Ok(dataset)
    }
}
