//! Meets all the checks' needs in one scan, and finds how the images are related.

use std::collections::{BTreeMap, BTreeSet};

use data::Format;
use model::Embedder;
use report::{ScanSummary, Tile};
use vision::Fingerprint;
use words::{count, list};

use super::{FeatureSource, Intake, features};
use crate::cache::{Key, key_of};
use crate::error::{Error, Result};
use crate::features::Feature;
use crate::output;
use crate::relations::Relations;
use crate::scan::{self, Extractor, Job, Request};
use crate::study::{ImageId, Need, Study};

/// The features wanted for each image or crop that any are wanted for.
pub(super) type Wanted = BTreeMap<ImageId, BTreeSet<Feature>>;

impl Intake<'_> {
    /// Returns `None` when there were no images to scan.
    pub(crate) fn fill(
        &self,
        study: &mut Study,
        source: FeatureSource,
        needs: &[Need],
    ) -> Result<Option<ScanSummary>> {
        let mut wanted = Wanted::new();
        for Need { pool, features } in needs.iter().filter(|need| !need.features.is_empty()) {
            for &image in study.pools.get(*pool).iter().flatten() {
                wanted.entry(image).or_default().extend(features);
            }
        }
        let (mut contents, mut embedder, mut summary) = (Vec::new(), None, None);
        if let FeatureSource::Files(files) = source {
            contents = features::load_embeddings(study, files, &wanted)?;
        } else if !study.has_pixels && study.datasets[0].format == Format::Manifest {
            // In a manifest one path is one file, even if it is not here.
            contents = study.members[0]
                .iter()
                .map(|&image| (image, key_of(study.path(image).as_bytes())))
                .collect();
        } else if study.has_pixels {
            embedder = source.embedder(
                wanted.values().flatten().any(|&feature| feature == Feature::Embedding),
            )?;
            study.notes.extend(embedder.as_ref().and_then(|embedder| embedder.assumptions.clone()));
        }
        if study.has_pixels {
            // Groups are sought in every pool, so that they do not depend on the checks chosen.
            let grouped = study
                .pools
                .all_images()
                .filter(|_| !needs.is_empty())
                .map(|image| study.whole(image))
                .collect();
            contents.clear();
            summary =
                Some(self.scan(study, &wanted, &grouped, embedder.as_ref(), &mut contents)?);
        }
        study.relations = Relations::find(study, &contents);
        study.contents = contents;
        Ok(summary)
    }

    fn scan(
        &self,
        study: &mut Study,
        wanted: &Wanted,
        grouped: &BTreeSet<ImageId>,
        embedder: Option<&Embedder>,
        contents: &mut Vec<(ImageId, Key)>,
    ) -> Result<ScanSummary> {
        let images = study.members.concat();
        let extractor = |feature| match feature {
            Feature::Described(descriptor) => Some(Extractor::Descriptor(descriptor)),
            Feature::Embedding => embedder.map(|_| Extractor::Embedding),
            Feature::Background => Some(Extractor::Background),
            Feature::Pyramid => Some(Extractor::Pyramid),
            Feature::Header => None,
        };
        let wants = |study: &Study, whole: ImageId| {
            let own = wanted.range(whole..=whole).chain(wanted.range(study.crops(whole)));
            own.flat_map(|(&image, features)| features.iter().map(move |&feature| (image, feature)))
        };
        let job = |&whole: &ImageId| {
            let features = wants(study, whole)
                .filter_map(|(image, feature)| Some(request(study, image, extractor(feature)?)));
            let fingerprint =
                grouped.contains(&whole).then(|| request(study, whole, Extractor::Fingerprint));
            Job { file: study.file(whole), wanted: features.chain(fingerprint).collect() }
        };
        let scan = scan::scan(&images.iter().map(job).collect::<Vec<_>>(), &self.cache, embedder)?;
        if let Some(error) = scan.cache_failure {
            let (cache, cause) = (self.cache.display(), error.kind());
            output::tell(&format!(
                "warning: the cache in {cache} cannot be written ({cause}), so the next \
                 run will read the images again; choose another --cache"
            ));
        }
        let mut skipped = BTreeMap::new();
        for (whole, reading) in images.into_iter().zip(scan.readings) {
            let scanned = match reading {
                Ok(scanned) => scanned,
                Err(reason) => {
                    skipped.insert(whole, reason);
                    continue;
                }
            };
            contents.push((whole, scanned.content));
            study.headers.insert(whole, scanned.header.clone());
            let mut values = scanned.values.into_iter();
            for (image, feature) in wants(study, whole) {
                if feature == Feature::Header {
                    study.features.insert(image, feature, scanned.header.features());
                } else if let Some(value) = extractor(feature).and_then(|_| values.next()) {
                    match feature {
                        Feature::Pyramid => study
                            .pyramids
                            .extend(postcard::from_bytes(&value).map(|own| (image, own))),
                        _ => study.features.insert(image, feature, scan::floats(&value)),
                    }
                }
            }
            study
                .fingerprints
                .extend(values.next().map(|bytes| (whole, Fingerprint::from_bytes(bytes))));
        }
        study.skip(&skipped);
        for (place, dataset) in study.datasets.iter_mut().enumerate() {
            if study.members[place].is_empty() {
                let reasons = list(
                    dataset.skipped.iter().map(|file| format!("{} ({})", file.path, file.reason)),
                    3,
                );
                return Err(Error::about(
                    &self.sources[place].path,
                    format!("no image could be read: {reasons}"),
                ));
            }
            let transparent = study.members[place]
                .iter()
                .filter(|image| study.headers[image].transparent)
                .count();
            dataset.notes.extend((transparent > 0).then(|| {
                format!("Laid {} with transparency on mid-grey.", count(transparent, "image"))
            }));
        }
        Ok(scan.summary)
    }

    /// A model's output for each of these images.
    pub(crate) fn outputs(
        &self,
        study: &Study,
        images: &[ImageId],
        model: &Embedder,
    ) -> Result<Vec<Vec<f32>>> {
        let job = |&image: &ImageId| Job {
            file: study.file(image),
            wanted: vec![request(study, image, Extractor::Embedding)],
        };
        let readings =
            scan::scan(&images.iter().map(job).collect::<Vec<_>>(), &self.cache, Some(model))?
                .readings;
        let output = |(reading, &image): (scan::Reading, _)| {
            reading
                .map(|own| scan::floats(&own.values[0]))
                .map_err(|reason| Error::about(&study.file(image), reason))
        };
        readings.into_iter().zip(images).map(output).collect()
    }

    pub(crate) fn add_previews(&self, study: &Study, tiles: Vec<&mut Tile>) -> Result<()> {
        let (tiles, jobs): (Vec<_>, Vec<_>) = tiles
            .into_iter()
            .filter_map(|tile| {
                tile.image.map(|image| {
                    (
                        tile,
                        Job {
                            file: study.file(image),
                            wanted: vec![request(study, image, Extractor::Preview)],
                        },
                    )
                })
            })
            .unzip();
        for (tile, reading) in tiles.into_iter().zip(scan::scan(&jobs, &self.cache, None)?.readings)
        {
            tile.jpeg = reading.ok().and_then(|mut scanned| scanned.values.pop());
        }
        Ok(())
    }
}

fn request(study: &Study, image: ImageId, extractor: Extractor) -> Request {
    let entry = study.image(image);
    let boxes = match extractor {
        Extractor::Background => &entry.boxes,
        _ => study.object(image).map_or(&[][..], std::slice::from_ref),
    };
    Request {
        extractor,
        boxes: boxes.iter().map(|object| object.rect.edges()).collect(),
        extent: entry.frame.extent(),
    }
}
