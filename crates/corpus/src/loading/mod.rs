//! From paths to a corpus that holds what its checks need.

pub mod metadata;

mod features;
mod fill;
mod masks;
mod plan;
mod sources;

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use data::masks::MaskOptions;
use data::{ClassMap, Dataset, Format, ReadOptions, Role};
use readings::Topic;
use words::{count, list};

use crate::config::{
    DescribeConfig, FeatureConfig, Features, InputConfig, ManifestColumns, RunConfig,
};
use crate::context::RunContext;
use crate::describing::Describer;
use crate::error::{Error, Result};
use crate::guard::{ensure_outside, is_own_output, resolved};
use crate::settings::{Mode, Settings};

pub use features::FeatureSource;
pub use masks::{
    ClassPixels, JPEG_NOISE, Layers, PaletteUse, add_objects, add_polygons, read_label_pixels,
};
pub use sources::{Source, path_of, sources};

pub struct Loader<'a> {
    pub sources: &'a [Source],
    pub columns: ManifestColumns,
    /// The columns that options name, which stay attributes even if they look like classes.
    pub attributes: Vec<String>,
    pub context: &'a RunContext,
    /// It is there with `--describe` or `--concepts`.
    pub describer: Option<Arc<Describer>>,
    input: InputConfig,
    features: FeatureConfig,
    run: RunConfig,
    cache: PathBuf,
}

pub fn usual_cache() -> Result<PathBuf> {
    let folder = dirs::cache_dir().map(|caches| caches.join("secondpoll"));
    folder.ok_or_else(|| Error::new("this user has no cache folder; name one with --cache DIR"))
}

impl<'a> Loader<'a> {
    /// Refuses a cache inside a dataset.
    pub fn new(
        sources: &'a [Source],
        input: InputConfig,
        features: FeatureConfig,
        run: RunConfig,
        context: &'a RunContext,
    ) -> Result<Self> {
        for (flag, paths) in [
            ("--images", &input.images),
            ("--metadata", &input.metadata),
            ("--masks", &input.masks),
        ] {
            if paths.len() > 1 && sources.len() > 1 && paths.len() != sources.len() {
                return Err(Error::new(format!(
                    "give {flag} once for all datasets, or once for each in their order"
                )));
            }
        }
        let cache = run.cache.clone().map_or_else(usual_cache, Ok)?;
        let (columns, attributes) = (
            ManifestColumns::default(),
            input.cluster.column().into_iter().map(String::from).collect(),
        );
        let loader = Self {
            sources,
            columns,
            attributes,
            describer: None,
            input,
            features,
            run,
            context,
            cache,
        };
        ensure_outside(&loader.cache, "--cache", loader.inputs())?;
        Ok(loader)
    }

    /// Gets ready to describe images, if that is asked for. `grouped_by` has the columns that the
    /// options name, any of which may be a phrase of the vocabulary.
    pub fn describing(mut self, config: &DescribeConfig, grouped_by: &[String]) -> Result<Self> {
        let describer =
            config.is_on().then(|| Describer::new(config, grouped_by, &self.cache, self.context));
        self.describer = describer.transpose()?.map(Arc::new);
        Ok(self)
    }

    fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        let InputConfig { map, images, metadata, masks, .. } = &self.input;
        let datasets = self.sources.iter().map(|source| &source.path);
        datasets
            .chain(images)
            .chain(masks)
            .chain(metadata)
            .chain(map)
            .chain(&self.features.embeddings)
            .chain(self.describer.iter().flat_map(|describer| &describer.file))
            .chain(self.features.model())
    }

    /// For the `sources` that are left of its own when only those with a place in `kept` stay.
    pub fn narrow(&mut self, sources: &'a [Source], kept: &[usize]) {
        for paths in [
            &mut self.input.images,
            &mut self.input.metadata,
            &mut self.input.masks,
            &mut self.features.embeddings,
        ] {
            if paths.len() == self.sources.len() {
                *paths = kept.iter().map(|&place| paths[place].clone()).collect();
            }
        }
        self.sources = sources;
    }

    /// As they would be typed for another command on the same data.
    pub fn reading_options(&self) -> Vec<String> {
        let InputConfig { map, images, metadata, cluster, masks, fps, .. } = &self.input;
        let files = [
            ("images", &images[..]),
            ("metadata", metadata),
            ("masks", masks),
            ("map", map.as_slice()),
        ];
        let files = files
            .into_iter()
            .flat_map(|(flag, paths)| paths.iter().map(move |path| (flag, path.as_path())));
        let names = [
            cluster.typed().map(|column| ("cluster", column)),
            self.input.data_box_format.map(|format| ("data-box-format", format.name())),
            self.input.run_order.map(|order| ("run-order", order.name())),
        ];
        let all =
            files.chain(names.into_iter().flatten().map(|(flag, name)| (flag, name.as_ref())));
        let layout = Vec::from_iter(self.input.layout.iter().map(ToString::to_string));
        let all = all.chain(layout.iter().map(|pattern| ("layout", pattern.as_ref())));
        let texts = all.map(|(flag, value)| format!("--{flag} {}", words::quoted(value)));
        let fps = fps.map(|fps| format!("--fps {fps}"));
        texts.chain(self.input.mask_options().flags()).chain(fps).collect()
    }

    fn has_own_embeddings(&self) -> bool {
        !self.features.embeddings.is_empty()
    }

    /// The usual ones of this `mode`, with the options that every command has.
    pub fn settings(&self, mode: Mode, features: &FeatureSource) -> Settings {
        Settings {
            seed: self.run.seed,
            confidence: self.run.confidence,
            cluster: self.input.cluster.typed().map(String::from),
            has_own_embeddings: self.has_own_embeddings(),
            ..Settings::usual(mode, features.set())
        }
    }

    pub fn ensure_images(&self, datasets: &[Dataset]) -> Result<()> {
        let mut read = datasets.iter().zip(self.sources);
        let Some((dataset, source)) = read.find(|(dataset, _)| !dataset.has_images) else {
            return Ok(());
        };
        let first = dataset.images.first().map(|image| dataset.file(image));
        let example = first.map_or(String::new(), |file| format!(", such as {}", file.display()));
        let advice =
            format!("none of its images was found{example}; say where they are with --images DIR");
        Err(Error::about(&source.path, advice))
    }

    /// For a command that cannot do without features: the user's embeddings, or else the images'.
    pub fn required_features(&self, datasets: &[Dataset]) -> Result<FeatureSource> {
        if !self.has_own_embeddings() {
            self.ensure_images(datasets)?;
        }
        self.feature_source(Features::Dinov2, datasets)
    }

    /// The configured features, or else the `default`.
    pub fn feature_source(&self, default: Features, datasets: &[Dataset]) -> Result<FeatureSource> {
        FeatureSource::new(&self.features, self.context, default, datasets)
    }

    /// The datasets with their classes aligned, the synonyms used for that, and notes on them.
    pub fn read(&self) -> Result<(Vec<Dataset>, ClassMap, Vec<String>)> {
        let map = self.input.map.as_deref().map(ClassMap::read).transpose()?.unwrap_or_default();
        let mut datasets = (0..self.sources.len())
            .map(|place| self.read_one(place))
            .collect::<Result<Vec<_>>>()?;
        if let Some(name) = self.input.cluster.column()
            && datasets.iter().all(|dataset| dataset.attribute(name).is_none())
        {
            return Err(no_such_column(&datasets, "--cluster", name));
        }
        let unused = list(map.unused(&datasets), 8);
        let notes = (!unused.is_empty())
            .then(|| format!("--map names classes that no dataset has: {unused}."));
        data::align_classes(&mut datasets, &map);
        for dataset in &mut datasets {
            dataset.cluster_columns = self.input.cluster.of_dataset(dataset);
            self.describer.iter().try_for_each(|describer| describer.label_dataset(dataset))?;
        }
        let columns = datasets.iter().flat_map(|dataset| &dataset.cluster_columns);
        let clusters = self.input.cluster.note(BTreeSet::from_iter(columns));
        Ok((datasets, map, notes.into_iter().chain(clusters).collect()))
    }

    pub fn read_masks(&self, dataset: &mut Dataset) -> Result<()> {
        self.read_masks_as(dataset, self.input.mask_options())
    }

    pub fn read_masks_as(&self, dataset: &mut Dataset, options: MaskOptions) -> Result<()> {
        masks::read(dataset, options, &self.cache, &self.context.cancel)?;
        // The masks may have led to a list of their classes.
        let sources = dataset.sources.clone();
        let sources =
            LazyCell::new(|| BTreeSet::from_iter(sources.iter().map(|file| resolved(file))));
        dataset.explain(|file| match () {
            _ if sources.contains(&resolved(file)) => Some(Role::Annotation),
            _ if data::is_named_as_image(file) => None,
            _ => is_own_output(file).then_some(Role::Ignored("secondpoll's output")),
        });
        Ok(())
    }

    fn read_one(&self, place: usize) -> Result<Dataset> {
        let (metadata, source) = (&self.input.metadata, &self.sources[place]);
        let ManifestColumns { file, label } = self.columns.clone();
        let mut options = ReadOptions {
            without_images: self.has_own_embeddings(),
            file,
            label,
            attributes: self.attributes.clone(),
            other_inputs: self.inputs().filter(|input| input.is_file()).cloned().collect(),
            subset: self.context.subset.clone(),
            ..self.input.read_options(place)
        };
        // Of several datasets, those that a file describes have no layout.
        if self.sources.len() > 1 && !data::holds_images(&source.path) {
            options.layout.clear();
        }
        let mut dataset = data::read(&source.name, &source.path, &options)?;
        let own_tables = if self.sources.len() > 1 && metadata.len() > 1 {
            &metadata[place..=place]
        } else {
            metadata
        };
        let classes_as_read = dataset.classes.clone();
        own_tables.iter().try_for_each(|table| data::join_metadata(&mut dataset, table))?;
        apply_columns(&mut dataset, &self.columns)?;
        // The user has said where the labels are.
        if dataset.classes != classes_as_read {
            dataset
                .readings
                .retain(|reading| !reading.is_doubt() || reading.topic != Topic::Labels);
        }
        self.read_masks(&mut dataset)?;
        self.context.guard.protect_dataset(&dataset)?;
        dataset.merge_shared_splits();
        if options.images.is_some() && dataset.format == Format::Folders {
            dataset.notes.push("--images does not apply to a folder of images.".into());
        }
        let missing = || dataset.images.iter().filter(|image| !dataset.blob(image).file.is_file());
        // With embeddings every row counts, so pixels are used for all images or for none.
        if let Some(first) =
            (self.has_own_embeddings() || !dataset.has_images).then(|| missing().next()).flatten()
        {
            let (files, first) =
                (count(missing().count(), "image file"), dataset.shown(&first.path));
            dataset.notes.push(format!(
                "No pixels are used: {files} not found, such as {first}. --images DIR says where \
                 they are."
            ));
            dataset.has_images = false;
        }
        Ok(dataset)
    }
}

/// Manifests and shards take their labels while they are read. Other formats have them as an attribute.
fn apply_columns(
    dataset: &mut Dataset,
    ManifestColumns { file, label }: &ManifestColumns,
) -> Result<()> {
    if file.is_some() && dataset.format != Format::Manifest {
        let format = dataset.format;
        return Err(Error::new(format!(
            "--file names a column of a manifest, but this is read as {format}"
        )));
    }
    let is_read = dataset.format == Format::Manifest
        || dataset.format.is_sharded()
        || dataset.format == Format::Via
            && label.as_ref().is_some_and(|name| dataset.attribute(name).is_none());
    let is_usual = |name: &str| name.eq_ignore_ascii_case("label") && !dataset.classes.is_empty();
    if let Some(name) = label.as_ref().filter(|name| !is_read && !is_usual(name)) {
        let attribute = column(dataset, "--label", name)?;
        data::label_by_attribute(dataset, attribute);
    }
    Ok(())
}

/// The place of the attribute that an `option` names.
pub fn column(dataset: &Dataset, option: &str, name: &str) -> Result<usize> {
    dataset
        .attribute(name)
        .ok_or_else(|| no_such_column(std::slice::from_ref(dataset), option, name))
}

fn no_such_column(datasets: &[Dataset], option: &str, name: &str) -> Error {
    let known = match list(datasets.iter().flat_map(|dataset| &dataset.attribute_names), 12) {
        names if names.is_empty() => {
            "there are no attributes; add them with --metadata TABLE".into()
        }
        names => format!("the attributes are {names}"),
    };
    Error::new(format!("{option} {name}: no such column; {known}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_class_is_found_by_its_old_name_after_any_map() {
        const PIECES: &[&str] =
            &["a", "B", "c", "a = c\n", "c = b\n", "=", "->", ",", "\n", "\r", " #", "\"", "_"];
        fuzz::check(10, fuzz::text(PIECES, 10), |text| {
            let file = fuzz::file(".txt", text);
            let Ok(map) = ClassMap::read(file.path()) else { return Ok(()) };
            let names = ["a", "b", "c"];
            let image = |class| data::Image { labels: vec![class], ..Default::default() };
            let mut datasets = [Dataset {
                classes: names.map(String::from).into(),
                images: (0..names.len()).map(image).collect(),
                ..Dataset::new("data", Format::Manifest, file.path())
            }];
            data::align_classes(&mut datasets, &map);
            for (name, image) in names.iter().zip(&datasets[0].images) {
                prop_assert_eq!(map.find(name, &datasets[0].classes), Some(image.labels[0]));
            }
            Ok(())
        });
    }
}
