//! The steps that `compare` and `audit` share, from their options to a report.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use checks::{Selection, priorities};
use corpus::config::DescribeConfig;
use corpus::describing::{Contrast, Naming};
use corpus::loading::{FeatureSource, Loader, Source};
use corpus::probes::ProbedCorpus;
use corpus::settings::Settings;
use corpus::{Corpus, Error, Mode, Result, RunContext, SkipReason, output};
use evaluation::loading::AuditedTask;
use report::{Priority, PriorityKind, Report};
use words::{count, list};

use super::command_line::CommandLine;
use crate::catalogue;
use crate::cli::{Common, CorpusOptions, Input, ProbeOptions};
use crate::reporting::{assemble, tiles};

pub(super) struct Pipeline<'a> {
    pub(super) loader: Loader<'a>,
    mode: Mode,
    pub(super) selection: Selection<ProbedCorpus>,
    input: &'a Input,
    probing: &'a ProbeOptions,
    common: &'a Common,
    context: &'a RunContext,
    /// The names are found at the first look, and hold for the later ones.
    naming: OnceCell<Arc<Naming>>,
}

impl<'a> Pipeline<'a> {
    pub(super) fn new(
        mode: Mode,
        sources: &'a [Source],
        CorpusOptions { input, probing, common, .. }: &'a CorpusOptions,
        describing: &DescribeConfig,
        grouped_by: &[String],
        context: &'a RunContext,
    ) -> Result<Self> {
        let selection = catalogue::select_gated(mode, common, describing.is_on())?
            .beside(context.other_commands);
        let loader = Loader::new(
            sources,
            input.config(),
            probing.features.config(),
            common.config(),
            context,
        )?
        .describing(describing, grouped_by)?;
        Ok(Self {
            loader,
            mode,
            selection,
            input,
            probing,
            common,
            context,
            naming: OnceCell::new(),
        })
    }

    pub(super) fn settings(&self, features: &FeatureSource) -> Settings {
        let usual = self.loader.settings(self.mode, features);
        Settings {
            probe: self.probing.probe,
            sample: self.probing.sample.map_or(usual.sample, |sample| sample as usize),
            rounds: self.probing.repeats.map_or(usual.rounds, |repeats| repeats as usize),
            ..usual
        }
    }

    /// Scans, lets `add_notes` say what came of that, and runs the checks. Gives the corpus back.
    pub(super) fn finish(
        &self,
        mut corpus: Corpus,
        features: FeatureSource,
        model: Option<AuditedTask>,
        add_notes: impl FnOnce(&mut Corpus),
    ) -> Result<(Report, Corpus)> {
        corpus.baseline_labels = self.context.baseline_labels.clone();
        let mut corpus = ProbedCorpus::new(corpus);
        let (needs, skipped) = self.selection.needs(&corpus);
        for (check, reason) in &skipped {
            if self.mode == Mode::Compare
                && needs.is_empty()
                && !self.common.only.is_empty()
                && matches!(reason, SkipReason::Needs(_))
            {
                return Err(Error::new(format!("{check} {}", reason.reason())));
            }
            if features.is_slow() && !needs.is_empty() {
                output::tell(&format!("Leaving out {check}: {}", reason.reason()));
            }
        }
        let scan = self.loader.fill(corpus.corpus_mut(), features, &needs)?;
        add_notes(corpus.corpus_mut());
        let notes =
            [single_recordings_note(&corpus), recordings_note(&corpus), classes_note(&corpus)];
        corpus.corpus_mut().notes.extend(notes.into_iter().flatten());
        corpus.naming = self.naming(&corpus)?;

        let (mut checks, diagnoses) = self.selection.run_and_diagnose(
            &corpus,
            self.common.confidence,
            &self.context.cancel,
        )?;
        let fix_split = self.command_line().of("fix split");
        let (mut priorities, basis) = priorities::rank(&corpus, diagnoses, model, &fix_split);
        let single = list(single_recordings(&corpus), 3);
        for priority in
            priorities.iter_mut().filter(|priority| !single.is_empty() && priority.cost.is_some())
        {
            priority.title += &format!(" For {single}, this holds for that one recording only.");
        }
        if self.context.wants_page && corpus.has_pixels {
            priorities::add_tiles(&corpus, &checks, &mut priorities);
            let mut all = tiles(&mut checks);
            all.extend(priorities.iter_mut().flat_map(|priority| &mut priority.tiles));
            self.loader.add_previews(&corpus, all)?;
        }
        let next = self.look_at_doubt(&corpus).or_else(|| self.next(&corpus, priorities.first()?));
        let report = assemble(self.mode.name(), &corpus, checks, scan);
        let report =
            Report { next, priorities: Some(priorities), cost_basis: Some(basis), ..report };
        Ok((report, corpus.into_corpus()))
    }

    fn naming(&self, corpus: &Corpus) -> Result<Option<Arc<Naming>>> {
        let alpha =
            self.selection.budget_for_names(self.common.confidence).filter(|_| corpus.has_pixels);
        if let (None, Some((describer, alpha))) =
            (self.naming.get(), self.loader.describer.as_ref().zip(alpha))
        {
            let naming = describer.name(corpus, Contrast::of_corpus(corpus), &[], alpha)?;
            self.naming.get_or_init(|| naming.into());
        }
        Ok(self.naming.get().cloned())
    }

    fn command_line(&self) -> CommandLine {
        CommandLine::new(&self.loader, self.input)
    }

    /// Returns the `inspect` for the first dataset whose labels or splits are in doubt.
    fn look_at_doubt(&self, corpus: &Corpus) -> Option<String> {
        let mut datasets = corpus.datasets.iter().enumerate();
        let (place, doubt) =
            datasets.find_map(|(place, dataset)| Some((place, dataset.doubts().next()?)))?;
        let line = self.command_line().for_dataset(place);
        Some(line.settling(doubt).unwrap_or_else(|| line.of("inspect")))
    }

    /// The first priority's command, or else a look at its images or its manual page.
    fn next(&self, corpus: &Corpus, first: &Priority) -> Option<String> {
        let check = first.findings[0].split('/').next()?;
        let is_named_shortcut = first.findings.iter().any(|id| id.starts_with("concepts/class/"));
        if is_named_shortcut
            && first.kind == PriorityKind::Major
            && !first.confounded
            && !corpus.datasets[0].has_boxes
            && self.loader.columns.file.is_none()
            && self.loader.columns.label.is_none()
        {
            return Some(format!("{} --describe --out repaired", self.command_line().of("train")));
        }
        let may_be_named = first.lacks_name && corpus.has_pixels && self.loader.describer.is_none();
        Some(first.command.clone().unwrap_or_else(|| match self.common.html {
            _ if may_be_named => {
                format!("secondpoll explain {check}   # or add --describe to name it in words")
            }
            None if corpus.has_pixels && first.kind != PriorityKind::Harm => {
                format!(
                    "secondpoll explain {check}   # or add --html report.html to see the images"
                )
            }
            _ => format!("secondpoll explain {check}"),
        }))
    }
}

/// The datasets of a comparison that are one recording.
fn single_recordings(corpus: &Corpus) -> BTreeSet<&String> {
    let recordings =
        corpus.relations.recordings.iter().filter(|_| corpus.settings.mode == Mode::Compare);
    let whole = recordings.filter(|recording| recording.is_whole_dataset);
    whole.map(|recording| &corpus.datasets[corpus.dataset_of(recording.frames[0].1)].name).collect()
}

fn single_recordings_note(corpus: &Corpus) -> Option<String> {
    let names = list(single_recordings(corpus), 3);
    (!names.is_empty()).then(|| {
        format!(
            "One recording each: {names}. Its frames are tested in blocks of time, and what is said \
             of it holds for that recording only."
        )
    })
}

fn recordings_note(corpus: &Corpus) -> Option<String> {
    let recordings = &corpus.relations.recordings;
    let frames = count(recordings.iter().map(|recording| recording.frames.len()).sum(), "image");
    let (number, names) = (
        count(recordings.len(), "recording"),
        list(recordings.iter().map(|recording| &recording.name), 2),
    );
    (!recordings.is_empty()).then(|| {
        format!(
            "Found {number} with {frames} ({names}). Neighbouring frames that look alike stay in \
             one fold."
        )
    })
}

fn classes_note(corpus: &Corpus) -> Option<String> {
    let classes = count(corpus.pools.sampled_classes?, "class");
    Some(format!(
        "The sample is too small for every class, so probes learn {classes} drawn at random \
         (--sample)."
    ))
}
