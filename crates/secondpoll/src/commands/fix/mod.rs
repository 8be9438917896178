//! `fix`: reads a dataset, lets a remedy plan the new one, and writes that.

mod writing;

use std::path::PathBuf;

use checks::priorities::{Diagnosis, Evidence};
use checks::{CheckInfo, Outcome};
use corpus::loading::{self, FeatureSource, Loader};
use corpus::probes::ProbedCorpus;
use corpus::settings::Settings;
use corpus::staging::StagingDir;
use corpus::{Corpus, Error, Mode, Need, Pool, Result, RunContext};
use data::Dataset;
use remedies::config::AugmentConfig;
use remedies::{FixedDataset, augment, balance, negatives, review, split};
use report::{CheckReport, Report, ScanSummary};
use words::quoted;

use super::compare::find_class;
use super::gate;
use crate::catalogue;
use crate::cli::FeatureOptions;
use crate::cli::remedies::{self as options, Fix, FixOptions};
use crate::reporting::{assemble, tiles};

/// What every remedy has at hand.
struct FixRun<'a> {
    options: &'a FixOptions,
    loader: Loader<'a>,
    staging: StagingDir,
    scan: Option<ScanSummary>,
    /// What names the new dataset within its folder.
    entry: PathBuf,
    notes: Vec<String>,
}

pub(super) fn run(fix: &Fix, context: &RunContext) -> Result<Report> {
    let (options, usual) = (fix.fix(), FeatureOptions::default());
    let FixOptions { data, destination, input, common, .. } = options;
    let (pool, features) = match fix {
        Fix::Negatives(remedy) => (&remedy.pool[..], &remedy.features),
        _ => (&[][..], &usual),
    };
    let sources = loading::sources(&[std::slice::from_ref(data), pool].concat())?;
    let mut loader =
        Loader::new(&sources, input.config(), features.config(), common.config(), context)?;
    if let Fix::Balance(remedy) = fix {
        loader = loader.describing(&remedy.describing.config(), &remedy.by)?;
    }
    let staging = StagingDir::new(&context.guard, &destination.out, common.force)?;
    let (mut datasets, map, notes) = loader.read()?;
    datasets.iter_mut().filter(|_| options.drop_unread).for_each(Dataset::drop_unread);
    let left_behind = writing::left_behind(&datasets[0], options);
    datasets.iter().try_for_each(gate::ensure_settled).map_err(|doubt| match &left_behind {
        Err(unread) => Error::new(format!("{doubt}. {unread}")),
        Ok(_) => doubt,
    })?;
    let notes = notes.into_iter().chain(left_behind?).collect();
    let mut run = FixRun { options, loader, staging, scan: None, entry: PathBuf::new(), notes };
    let (mut corpus, entry, outcome) = match fix {
        Fix::Split(remedy) => run.split(remedy, datasets)?,
        Fix::Balance(remedy) => {
            let corpus =
                Corpus::new(datasets, run.loader.settings(Mode::Fix, &FeatureSource::Classic));
            let (fixed, outcome) = balance::plan(&corpus, &remedy.config())?;
            run.write(&corpus, fixed)?;
            (corpus, balance::INFO, outcome)
        }
        Fix::Review(remedy) => {
            let corpus =
                Corpus::new(datasets, run.loader.settings(Mode::Fix, &FeatureSource::Classic));
            let (fixed, outcome) = review::plan(&corpus, &remedy.decisions)?;
            run.write(&corpus, fixed)?;
            (corpus, review::INFO, outcome)
        }
        Fix::Negatives(remedy) => {
            let class = find_class(&remedy.class, &map, &datasets[..1])?;
            run.negatives(remedy, class, datasets)?
        }
        Fix::Augment(remedy) => run.augment(&remedy.config(), datasets)?,
    };
    let mut checks = vec![entry.report(outcome.covering(corpus.coverage(&[])))];
    if context.wants_page && corpus.has_pixels {
        run.loader.add_previews(&corpus, tiles(&mut checks))?;
    }
    run.staging.publish(context)?;
    let written: PathBuf = destination.out.join(&run.entry).components().collect();
    corpus.notes.extend(run.notes.into_iter().chain([format!("Wrote {}.", written.display())]));
    let next = Some(format!("secondpoll audit {}", quoted(&written)));
    Ok(Report { next, ..assemble(&format!("fix {}", entry.name), &corpus, checks, run.scan) })
}

type Done = Result<(Corpus, CheckInfo, Outcome)>;

impl FixRun<'_> {
    /// Scans a dataset as `audit` does, for its clusters and for the `needs` of a check.
    fn scan(
        &mut self,
        datasets: Vec<Dataset>,
        needs: impl Fn(&ProbedCorpus) -> Vec<Need>,
    ) -> Result<ProbedCorpus> {
        let settings = self.loader.settings(Mode::Audit, &FeatureSource::Classic);
        let mut corpus = ProbedCorpus::new(Corpus::new(datasets, settings));
        let needs: Vec<Need> = needs(&corpus).into_iter().chain([Need::CLUSTERS]).collect();
        let scan = self.loader.fill(corpus.corpus_mut(), FeatureSource::Classic, &needs)?;
        self.scan = self.scan.or(scan);
        Ok(corpus)
    }

    fn audit(
        &mut self,
        datasets: Vec<Dataset>,
        check: &str,
    ) -> Result<(Corpus, CheckReport, Vec<Diagnosis>)> {
        let selection = catalogue::select::<ProbedCorpus>(Mode::Audit, &[check.into()], &[])?;
        let corpus = self.scan(datasets, |corpus| selection.needs(corpus).0)?;
        let (mut reports, diagnoses) = selection.run_and_diagnose(
            &corpus,
            self.options.common.confidence,
            &self.loader.context.cancel,
        )?;
        Ok((corpus.into_corpus(), reports.remove(0), diagnoses))
    }

    fn split(&mut self, options: &options::Split, datasets: Vec<Dataset>) -> Done {
        let (corpus, _, diagnoses) = self.audit(datasets, "annotations")?;
        for Diagnosis { finding, evidence, .. } in diagnoses {
            let Evidence::Renamed { class, in_training } = evidence else { continue };
            return Err(Error::new(format!(
                "{} A new split would mix them. If they are one class, give --map FILE with the \
                 line `{in_training} = {class}`, the right name last; `secondpoll audit --html` \
                 shows the images",
                finding.summary
            )));
        }
        let (fixed, outcome) = split::plan(&corpus, &options.config())?;
        self.write(&corpus, fixed)?;
        Ok((corpus, split::INFO, outcome))
    }

    fn negatives(
        &mut self,
        options: &options::Negatives,
        class: usize,
        datasets: Vec<Dataset>,
    ) -> Done {
        let features = self.loader.required_features(&datasets)?;
        let reviewed = options
            .reviewed
            .as_deref()
            .map(negatives::Review::read)
            .transpose()?
            .unwrap_or_default();
        let settings = Settings {
            class: Some(class),
            sample: options.sample,
            ..self.loader.settings(Mode::Fix, &features)
        };
        let need = Need { pool: Pool::Sample, features: settings.features.parts.clone() };
        let mut corpus = Corpus::new(datasets, settings);
        self.scan = self.loader.fill(&mut corpus, features, &[need])?;
        let (fixed, outcome) = negatives::plan(&corpus, options.count, &reviewed)?;
        self.write(&corpus, fixed)?;
        Ok((corpus, negatives::INFO, outcome))
    }

    fn augment(&mut self, options: &AugmentConfig, datasets: Vec<Dataset>) -> Done {
        self.loader.ensure_images(&datasets)?;
        let capture_in_training = |mut dataset: Dataset, run: &mut Self| {
            dataset.images.retain(augment::is_for_training);
            if dataset.images.is_empty() {
                return Err(Error::new(
                    "only training images are augmented, and there are none; run `secondpoll fix \
                     split` first",
                ));
            }
            Ok(run.audit(vec![dataset], "capture")?.1)
        };
        let corpus = self.scan(datasets, |_| Vec::new())?.into_corpus();
        let before = capture_in_training(corpus.datasets[0].clone(), self)?;
        let fixed = augment::plan(&corpus, options, &before);
        let variants = fixed.variations.len();
        self.write(&corpus, fixed)?;
        let format = corpus.datasets[0].format.when_written();
        let read = data::ReadOptions { format: Some(format), ..Default::default() };
        let mut written =
            [data::read("augmented", &self.staging.folder().join(&self.entry), &read)?];
        self.loader.read_masks(&mut written[0])?;
        data::align_classes(&mut written, &Default::default());
        let [written] = written;
        let after = capture_in_training(written, self)?;
        Ok((corpus, augment::INFO, augment::outcome(options, variants, [&before, &after])))
    }

    fn write(&mut self, corpus: &Corpus, fixed: FixedDataset) -> Result<()> {
        let written = writing::write(&self.staging, corpus, fixed, self.options.copy)?;
        self.entry = written.entry;
        self.notes.extend(written.notes);
        Ok(())
    }
}
