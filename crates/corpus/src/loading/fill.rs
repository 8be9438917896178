//! Meets all the checks' needs in one scan, and finds how the images are related.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use data::{Format, USUAL_FPS};
use model::Embedder;
use report::{ScanSummary, Tile};
use words::{count, list};

use super::plan::{self, ExtractionPlan, Wanted};
use super::{FeatureSource, Loader, features};
use crate::cache::{Key, key_of};
use crate::error::{Error, Result};
use crate::features::{Feature, FeatureTable, ImageId};
use crate::images::{Corpus, Fingerprints, Need, Relations};
use crate::output;
use crate::relations::{Footage, FootageSearch};
use crate::scan::{self, Extractor, Job, Request, ScanOutcome, Scanned};

/// What a scan adds to a corpus.
#[derive(Default)]
struct ScanResults {
    skipped: BTreeMap<ImageId, String>,
    contents: Vec<(ImageId, Key)>,
    headers: HashMap<ImageId, vision::Header>,
    pyramids: HashMap<ImageId, vision::Pyramid>,
    features: FeatureTable,
}

impl ScanResults {
    /// Returns the packed fingerprint, if the image has one.
    fn add(
        &mut self,
        plan: &ExtractionPlan,
        whole: ImageId,
        Scanned { content, header, values }: Scanned,
    ) -> Option<Vec<u8>> {
        let mut values = values.into_iter();
        for (image, feature) in plan.features(whole) {
            match (feature, plan.extractor(feature).and_then(|_| values.next())) {
                (Feature::Header, _) => self.features.insert(image, feature, header.features()),
                (Feature::Pyramid, Some(value)) => self
                    .pyramids
                    .extend(postcard::from_bytes(&value).map(|pyramid| (image, pyramid))),
                (_, Some(value)) => self.features.insert(image, feature, scan::floats(&value)),
                (_, None) => {}
            }
        }
        self.contents.push((whole, content));
        self.headers.insert(whole, header);
        values.next()
    }
}

fn burnt_in_note(corpus: &Corpus) -> Option<String> {
    let images = corpus.datasets.iter().flat_map(|dataset| &dataset.images);
    let tagged = images.filter(|image| image.has_burnt_in_text()).count();
    (tagged > 0).then(|| {
        format!("No page shows the {} tagged as having burnt-in text.", count(tagged, "image"))
    })
}

impl Loader<'_> {
    /// Returns `None` when there were no images to scan.
    pub fn fill(
        &self,
        corpus: &mut Corpus,
        source: FeatureSource,
        needs: &[Need],
    ) -> Result<Option<ScanSummary>> {
        let (wanted, mut embedder) = (plan::wanted(corpus, needs), None);
        if let FeatureSource::Files(files) = source {
            corpus.contents = features::load_embeddings(corpus, files, &wanted)?;
        } else if !corpus.has_pixels && corpus.datasets[0].format == Format::Manifest {
            // In a manifest one path is one file, even if it is not here.
            corpus.contents = corpus.members[0]
                .iter()
                .map(|&image| (image, key_of(corpus.path(image).as_bytes())))
                .collect();
        } else if corpus.has_pixels {
            embedder = source.embedder(
                wanted.values().flatten().any(|&feature| feature == Feature::Embedding),
                self.context.device,
            )?;
            corpus
                .notes
                .extend(embedder.as_ref().and_then(|embedder| embedder.assumptions.clone()));
        }
        let seeks_copies = corpus.has_pixels && !needs.is_empty();
        let search =
            seeks_copies.then(|| FootageSearch::new(corpus, &self.cache, |_| true)).flatten();
        let summary = corpus
            .has_pixels
            .then(|| self.scan(corpus, needs, wanted, embedder.as_ref(), search.as_ref()))
            .transpose()?;
        corpus.results = crate::cache::Results::in_cache(&self.cache);
        let fps = self.input.fps.unwrap_or(USUAL_FPS);
        let footage = match search {
            Some(search) => search.finish(corpus, fps, &self.context.cancel)?,
            None => Footage::default(),
        };
        corpus.relations = Relations::find(corpus, &footage, self.context.matches.as_deref());
        corpus.notes.extend(burnt_in_note(corpus));
        if self.context.withholds_paths {
            // A recording is named after its files.
            for (recording, number) in corpus.relations.recordings.iter_mut().zip(1..) {
                recording.name = format!("recording {number}");
            }
        }
        Ok(summary)
    }

    fn scan(
        &self,
        corpus: &mut Corpus,
        needs: &[Need],
        wanted: Wanted,
        embedder: Option<&Embedder>,
        search: Option<&FootageSearch>,
    ) -> Result<ScanSummary> {
        // The cache may spare the scan from opening an image, but the results rest on it all the same.
        for (dataset, source) in corpus.datasets.iter().zip(self.sources) {
            let files = dataset.images.iter().map(|image| dataset.blob(image).file);
            files.for_each(|file| opened::note_for(&source.path, &file));
        }
        let features = std::mem::take(&mut corpus.features);
        let plan = ExtractionPlan::new(corpus, needs, wanted, embedder.is_some());
        let fingerprints =
            Fingerprints::new(corpus.relations.clusters.len(), plan.clustered(), &self.cache);
        let results = Mutex::new(ScanResults { features, ..ScanResults::default() });
        let keep = |&whole: &ImageId, outcome: ScanOutcome| {
            let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
            let packed = match outcome {
                Ok(scanned) => results.add(&plan, whole, scanned),
                Err(reason) => results.skipped.insert(whole, reason).and(None),
            };
            drop(results);
            let Some(packed) = packed else { return Ok(()) };
            let kept = fingerprints.insert(whole, vision::Fingerprint::unpacked(&packed));
            kept.map_err(|error| self.unwritable_cache(error))
        };
        let scan = scan::scan(
            &plan.images(),
            |&whole| plan.job(whole),
            keep,
            &self.cache,
            embedder,
            search.map(FootageSearch::sink),
            &self.context.cancel,
        )?;
        if let Some(error) = scan.cache_failure {
            let (cache, cause) = (self.cache.display(), error.kind());
            output::tell(&format!(
                "warning: the cache in {cache} cannot be written ({cause}), so the next run will \
                 read the images again; choose another --cache"
            ));
        }
        let ScanResults { skipped, contents, headers, pyramids, features } =
            results.into_inner().unwrap_or_else(PoisonError::into_inner);
        (corpus.contents, corpus.headers, corpus.pyramids, corpus.features, corpus.fingerprints) =
            (contents, headers, pyramids, features, fingerprints);
        corpus.contents.sort_unstable();
        corpus.skip(&skipped);
        for (place, dataset) in corpus.datasets.iter_mut().enumerate() {
            if corpus.members[place].is_empty() {
                let reasons = list(
                    dataset.skipped.iter().map(|file| format!("{} ({})", file.path, file.reason)),
                    3,
                );
                return Err(Error::about(
                    &self.sources[place].path,
                    format!("no image could be read: {reasons}"),
                ));
            }
            let having = |test: fn(&vision::Header) -> bool| {
                let images = corpus.members[place]
                    .iter()
                    .filter(|image| test(&corpus.headers[image]))
                    .count();
                (images > 0).then(|| count(images, "image"))
            };
            let notes = [
                having(|header| header.transparent)
                    .map(|images| format!("Laid {images} with transparency on mid-grey.")),
                having(|header| header.stretched).map(|images| {
                    format!("Stretched {images} of 16 bits from a narrow range to the full one.")
                }),
                having(|header| header.bands.is_some()).map(|images| {
                    let bands = corpus.members[place]
                        .iter()
                        .filter_map(|image| corpus.headers[image].bands);
                    let bands = list(BTreeSet::from_iter(bands), 3);
                    format!("Read bands 1, 2 and 3 of {bands} as red, green and blue, in {images}.")
                }),
            ];
            dataset.notes.extend(notes.into_iter().flatten());
        }
        Ok(scan.summary)
    }

    /// Scans one of `shards` equal runs of the images into the cache, and leaves the rest out of the corpus.
    pub fn fill_cache(
        &self,
        corpus: &mut Corpus,
        source: FeatureSource,
        needs: &[Need],
        [shard, shards]: [usize; 2],
    ) -> Result<ScanSummary> {
        let embedder = source.embedder(true, self.context.device)?;
        corpus.notes.extend(embedder.as_ref().and_then(|embedder| embedder.assumptions.clone()));
        let plan =
            ExtractionPlan::new(corpus, needs, plan::wanted(corpus, needs), embedder.is_some());
        let skipped = Mutex::new(BTreeMap::new());
        let all = plan.images();
        let of_shard = &all[shard * all.len() / shards..(shard + 1) * all.len() / shards];
        let in_shard: BTreeSet<ImageId> = of_shard.iter().copied().collect();
        let search = FootageSearch::new(corpus, &self.cache, |image| in_shard.contains(&image));
        let keep = |&whole: &ImageId, outcome: ScanOutcome| {
            skipped
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(outcome.err().map(|reason| (whole, reason)));
            Ok(())
        };
        let scan = scan::scan(
            of_shard,
            |&whole| plan.job(whole),
            keep,
            &self.cache,
            embedder.as_ref(),
            search.as_ref().map(FootageSearch::sink),
            &self.context.cancel,
        )?;
        if let Some(error) = scan.cache_failure {
            return Err(self.unwritable_cache(error));
        }
        search.map(|search| search.only_cache(&self.context.cancel)).transpose()?;
        corpus
            .members
            .iter_mut()
            .for_each(|images| images.retain(|image| in_shard.contains(image)));
        corpus.skip(&skipped.into_inner().unwrap_or_else(PoisonError::into_inner));
        Ok(scan.summary)
    }

    fn unwritable_cache(&self, error: std::io::Error) -> Error {
        Error::about(&self.cache, format!("cannot be written: {error}; choose another --cache"))
    }

    /// One value of each of these images, or why there is none.
    fn values(
        &self,
        corpus: &Corpus,
        images: &[ImageId],
        extractor: Extractor,
        model: Option<&Embedder>,
    ) -> Result<HashMap<ImageId, Result<Vec<u8>, String>>> {
        let (mut images, values) = (images.to_vec(), Mutex::new(HashMap::new()));
        images.sort_by_key(|&image| (corpus.image(image).slot, image));
        images.dedup();
        let job = |&image: &ImageId| Job {
            blob: corpus.blob(image),
            wanted: vec![Request::of(corpus, image, extractor)],
        };
        let keep = |&image: &ImageId, outcome: ScanOutcome| {
            values
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(image, outcome.map(|scanned| scanned.values.concat()));
            Ok(())
        };
        scan::scan(&images, job, keep, &self.cache, model, None, &self.context.cancel)?;
        Ok(values.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Returns each image's fingerprint as the cache has it.
    pub fn packed_fingerprints(&self, corpus: &Corpus) -> Result<HashMap<ImageId, Vec<u8>>> {
        let images = corpus.fingerprints.images();
        let values = self.values(corpus, &images, Extractor::Fingerprint, None)?;
        let packed = |(image, value): (ImageId, Result<_, String>)| {
            Ok((image, value.map_err(|reason| Error::about(&corpus.file(image), reason))?))
        };
        values.into_iter().map(packed).collect()
    }

    /// A model's output for each of these images.
    pub fn outputs(
        &self,
        corpus: &Corpus,
        images: &[ImageId],
        model: &Embedder,
    ) -> Result<Vec<Vec<f32>>> {
        let values = self.values(corpus, images, Extractor::Embedding, Some(model))?;
        let output = |image: &ImageId| {
            values[image]
                .as_deref()
                .map(scan::floats)
                .map_err(|reason| Error::about(&corpus.file(*image), reason))
        };
        images.iter().map(output).collect()
    }

    pub fn add_previews(&self, corpus: &Corpus, tiles: Vec<&mut Tile>) -> Result<()> {
        let mut images = Vec::from_iter(tiles.iter().filter_map(|tile| tile.image));
        images.sort_by_key(|&image| (corpus.image(image).slot, image));
        images.dedup();
        let withheld = images.extract_if(.., |image| corpus.blob(*image).has_burnt_in_text());
        let withheld = withheld.count();
        if withheld > 0 {
            output::tell(&format!(
                "The page leaves out {} tagged as having burnt-in text.",
                count(withheld, "image")
            ));
        }
        let previews = self.values(corpus, &images, Extractor::Preview, None)?;
        for tile in tiles {
            match tile.image.map(|image| previews.get(&image)) {
                Some(Some(preview)) => tile.jpeg = preview.clone().ok(),
                Some(None) => tile.withhold_picture(),
                None => {}
            }
        }
        Ok(())
    }
}
