//! The steps that `compare` and `audit` share, from their options to a report.

use std::collections::BTreeSet;
use std::sync::Arc;

use checks::handover::WeakFeatures;
use checks::{Selection, priorities};
use corpus::config::DescribeConfig;
use corpus::describing::{Contrast, Naming};
use corpus::features::Feature;
use corpus::loading::{FeatureSource, Loader, Source};
use corpus::probes::ProbedCorpus;
use corpus::settings::Settings;
use corpus::{Corpus, Error, Mode, Need, Result, RunContext, SkipReason, output};
use evaluation::loading::AuditedTask;
use report::{Priority, PriorityKind, Report, ScanSummary};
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
}

/// A corpus that holds what its checks need.
pub(super) struct Scanned {
    pub(super) corpus: ProbedCorpus,
    summary: Option<ScanSummary>,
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
        Ok(Self { loader, mode, selection, input, probing, common, context })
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

    /// Whether any chosen check looks at a network's features.
    pub(super) fn embeds(&self, corpus: &ProbedCorpus) -> bool {
        self.selection
            .needs(corpus)
            .0
            .iter()
            .any(|need| need.features.contains(&Feature::Embedding))
    }

    /// Scans for the checks and for any `further` needs, and lets `add_notes` say what came of that.
    pub(super) fn scan(
        &self,
        mut corpus: ProbedCorpus,
        features: FeatureSource,
        further: Vec<Need>,
        add_notes: impl FnOnce(&mut Corpus),
    ) -> Result<Scanned> {
        corpus.corpus_mut().baseline_labels = self.context.baseline_labels.clone();
        let (mut needs, skipped) = self.selection.needs(&corpus);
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
        needs.extend(further);
        let summary = self.loader.fill(corpus.corpus_mut(), features, &needs)?;
        add_notes(corpus.corpus_mut());
        let notes =
            [single_recordings_note(&corpus), recordings_note(&corpus), classes_note(&corpus)];
        corpus.corpus_mut().notes.extend(notes.into_iter().flatten());
        Ok(Scanned { corpus, summary })
    }

    /// Runs the checks, and gives the corpus back.
    pub(super) fn check(
        &self,
        Scanned { mut corpus, summary }: Scanned,
        model: Option<AuditedTask>,
    ) -> Result<(Report, Corpus)> {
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
        let weak = checks.iter().find(|check| check.handed::<WeakFeatures>().is_some());
        let offer = weak.map(|check| {
            let line = self.command_line().with("features", "dinov2").with("only", check.name);
            format!("For suspect labels: {}", line.with("findings", "suspects.csv").of("audit"))
        });
        let report = assemble(self.mode.name(), &corpus, checks, summary);
        let report =
            Report { next, offer, priorities: Some(priorities), cost_basis: Some(basis), ..report };
        Ok((report, corpus.into_corpus()))
    }

    fn naming(&self, corpus: &Corpus) -> Result<Option<Arc<Naming>>> {
        let alpha =
            self.selection.budget_for_names(self.common.confidence).filter(|_| corpus.has_pixels);
        let Some((describer, alpha)) = self.loader.describer.as_ref().zip(alpha) else {
            return Ok(None);
        };
        Ok(Some(describer.name(corpus, Contrast::of_corpus(corpus), &[], alpha)?.into()))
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
