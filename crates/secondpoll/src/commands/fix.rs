//! `fix`: reads a dataset, lets a remedy plan the new one, and writes that.

use std::path::{Path, PathBuf};

use data::{Dataset, Frame};
use rayon::prelude::*;
use report::{CheckReport, Report, ScanSummary};

use super::compare::find_class;
use super::{assemble, tiles};
use crate::checks::{Entry, Outcome, Selection};
use crate::cli::remedies::{self as options, Fix, Mending};
use crate::cli::{Features, Featuring};
use crate::draft::Draft;
use crate::error::{Error, Result};
use crate::intake::{self, FeatureSource, Intake};
use crate::output::{quoted, resolved};
use crate::remedies::{Mended, augment, balance, negatives, split};
use crate::settings::{Mode, Settings};
use crate::study::{Need, Pool, Study};

/// What every remedy has at hand.
struct Workshop<'a> {
    options: &'a Mending,
    intake: Intake<'a>,
    draft: Draft,
    scan: Option<ScanSummary>,
    /// What names the new dataset within its folder.
    entry: PathBuf,
    notes: Vec<String>,
}

pub(super) fn run(fix: &Fix) -> Result<Report> {
    let (options, usual) = (fix.mending(), Featuring::default());
    let Mending { data, destination, input, common, .. } = options;
    let (pool, featuring, reviewed) = match fix {
        Fix::Negatives(own) => (&own.pool[..], &own.featuring, &own.reviewed),
        _ => (&[][..], &usual, &None),
    };
    let sources = intake::sources(&[std::slice::from_ref(data), pool].concat())?;
    let reports: Vec<&PathBuf> = common.json.iter().chain(&common.html).collect();
    let intake = Intake::new(&sources, input, featuring, common.cache.clone(), &reports)?;
    let inputs = sources
        .iter()
        .map(|own| &own.path)
        .chain(&input.images)
        .chain(&input.metadata)
        .chain(&input.map)
        .chain(&featuring.embeddings)
        .chain(reviewed);
    let draft = Draft::new(&destination.out, destination.force, inputs)?;
    let (datasets, map, notes) = intake.read()?;
    draft.spare(
        datasets
            .iter()
            .flat_map(|dataset| dataset.images.iter().map(|image| dataset.blob(image).file)),
    )?;
    let mut shop = Workshop { options, intake, draft, scan: None, entry: PathBuf::new(), notes };
    let (mut study, entry, outcome) = match fix {
        Fix::Split(own) => shop.split(own, datasets)?,
        Fix::Balance(own) => {
            let study = Study::new(datasets, shop.settings(Mode::Fix, &FeatureSource::Classic));
            let (mended, outcome) = balance::plan(&study, own)?;
            shop.write(&study, mended)?;
            (study, balance::ENTRY, outcome)
        }
        Fix::Negatives(own) => {
            let class = find_class(&own.class, &map, &datasets[..1])?;
            shop.negatives(own, class, datasets)?
        }
        Fix::Augment(own) => shop.augment(own, datasets)?,
    };
    let mut checks = vec![entry.report(outcome)];
    if common.wants_page() && study.has_pixels {
        shop.intake.add_previews(&study, tiles(&mut checks))?;
    }
    shop.draft.publish()?;
    let written: PathBuf = destination.out.join(&shop.entry).components().collect();
    study.notes.extend(shop.notes.into_iter().chain([format!("Wrote {}.", written.display())]));
    let next = Some(format!("secondpoll audit {}", quoted(&written)));
    Ok(Report { next, ..assemble(&format!("fix {}", entry.name), &study, checks, shop.scan) })
}

type Done = Result<(Study, Entry, Outcome)>;

impl Workshop<'_> {
    fn settings(&self, mode: Mode, features: &FeatureSource) -> Settings {
        let Mending { common, input, .. } = self.options;
        Settings {
            seed: common.seed,
            confidence: common.confidence,
            cluster: input.cluster.clone(),
            ..Settings::usual(mode, features.set())
        }
    }

    /// Scans a dataset as `audit` does, and runs one of its checks.
    fn audit(&mut self, datasets: Vec<Dataset>, check: &str) -> Result<(Study, CheckReport)> {
        let selection = Selection::new(Mode::Audit, &[check.into()], &[])?;
        let mut study = Study::new(datasets, self.settings(Mode::Audit, &FeatureSource::Classic));
        let needs: Vec<Need> =
            selection.needs(&study).0.into_iter().chain([Need::GROUPS]).collect();
        let scan = self.intake.fill(&mut study, FeatureSource::Classic, &needs)?;
        self.scan = self.scan.or(scan);
        let report = selection
            .run(&study, self.options.common.confidence)
            .pop()
            .ok_or_else(|| Error::new("stopped"))?;
        Ok((study, report))
    }

    fn split(&mut self, options: &options::Split, datasets: Vec<Dataset>) -> Done {
        let (study, annotations) = self.audit(datasets, "annotations")?;
        if let Some(mismatch) =
            annotations.findings.iter().find(|own| own.id.ends_with("class-id-mismatch"))
        {
            let names = &annotations.values["class_id_mismatches"][0];
            let [trained, own] =
                ["in_training", "class"].map(|key| names[key].as_str().unwrap_or_default());
            return Err(Error::new(format!(
                "{} A new split would mix them. If they are one class, give --map FILE with the line \
                 `{trained} = {own}`, the right name last; `secondpoll audit --html` shows the images",
                mismatch.summary
            )));
        }
        let (mended, outcome) = split::plan(&study, options)?;
        self.write(&study, mended)?;
        Ok((study, split::ENTRY, outcome))
    }

    fn negatives(
        &mut self,
        options: &options::Negatives,
        class: usize,
        datasets: Vec<Dataset>,
    ) -> Done {
        let has_own_embeddings = !options.featuring.embeddings.is_empty();
        if let Some(dataset) = datasets.iter().find(|own| !own.has_images && !has_own_embeddings) {
            return Err(lacks_images(dataset));
        }
        let reviewed = options
            .reviewed
            .as_deref()
            .map(negatives::read_review)
            .transpose()?
            .unwrap_or_default();
        let features = FeatureSource::new(&options.featuring, Features::Dinov2, &datasets)?;
        let settings = Settings {
            class: Some(class),
            sample: options.sample,
            has_own_embeddings,
            ..self.settings(Mode::Fix, &features)
        };
        let need = Need { pool: Pool::Sample, features: settings.features.parts.clone() };
        let mut study = Study::new(datasets, settings);
        self.scan = self.intake.fill(&mut study, features, &[need])?;
        let (mended, outcome) = negatives::plan(&study, options.count, &reviewed)?;
        self.write(&study, mended)?;
        Ok((study, negatives::ENTRY, outcome))
    }

    fn augment(&mut self, options: &options::Augment, datasets: Vec<Dataset>) -> Done {
        if !datasets[0].has_images {
            return Err(lacks_images(&datasets[0]));
        }
        let capture_in_training = |mut dataset: Dataset, shop: &mut Self| {
            dataset.images.retain(augment::is_for_training);
            if dataset.images.is_empty() {
                return Err(Error::new(
                    "only training images are augmented, and there are none; run `secondpoll fix split` first",
                ));
            }
            Ok(shop.audit(vec![dataset], "capture")?.1)
        };
        let (study, _) = self.audit(datasets, "duplicates")?;
        let before = capture_in_training(study.datasets[0].clone(), self)?;
        let mended = augment::plan(&study, options, &before);
        let variants = mended.variations.len();
        self.write(&study, mended)?;
        let format = match study.datasets[0].format {
            data::Format::Parquet | data::Format::WebDataset => data::Format::ImageFolder,
            own => own,
        };
        let read = data::ReadOptions { format: Some(format), ..Default::default() };
        let mut written = [data::read("augmented", &self.draft.folder().join(&self.entry), &read)?];
        data::align_classes(&mut written, &Default::default());
        let [written] = written;
        let after = capture_in_training(written, self)?;
        Ok((study, augment::ENTRY, augment::outcome(options, variants, [&before, &after])))
    }

    fn write(&mut self, study: &Study, mended: Mended) -> Result<()> {
        let (Mended { mut dataset, origins, variations, detail, sheets }, copy) =
            (mended, self.options.copy);
        for (image, &origin) in
            dataset.images.iter_mut().zip(&origins).filter(|own| own.0.frame == Frame::Pixels)
        {
            image.frame = study
                .header(origin)
                .map_or(image.frame, |own| Frame::Declared(own.width as f32, own.height as f32));
        }
        let is_held = |image: usize| {
            dataset.has_images
                && (copy
                    || variations.contains_key(&image)
                    || study.image(origins[image]).slot.is_some())
        };
        let written = data::write(&dataset, &self.draft.folder(), detail, is_held)?;
        let put = |(image, place): (usize, &Option<PathBuf>)| {
            let source = study.blob(origins[image]);
            let Some(place) = place.as_deref().filter(|_| source.file.is_file()) else {
                return Ok(());
            };
            self.draft.make(place, |path| match variations.get(&image) {
                Some(variation) => std::fs::write(
                    path,
                    variation.apply(&source.read()?).map_err(std::io::Error::other)?,
                ),
                None if source.slot.is_some() => std::fs::write(path, source.read()?),
                None if copy => std::fs::copy(&source.file, path).map(drop),
                None => link(&resolved(&source.file), path),
            })
        };
        written.places.par_iter().enumerate().try_for_each(put)?;
        sheets.into_iter().try_for_each(|(name, content)| self.draft.save(name, content))?;
        self.entry = written.entry;
        self.notes.extend(written.notes);
        Ok(())
    }
}

fn lacks_images(dataset: &Dataset) -> Error {
    Error::new(format!(
        "none of the images of {} was found; say where they are with --images DIR",
        dataset.name
    ))
}

#[cfg(unix)]
fn link(source: &Path, path: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(source, path)
}

/// Elsewhere a symbolic link takes special rights.
#[cfg(not(unix))]
fn link(source: &Path, path: &Path) -> std::io::Result<()> {
    std::fs::hard_link(source, path)
}
