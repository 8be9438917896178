//! `audit`: what is biased or leaky in this dataset?

use corpus::config::{Features, MetadataConfig};
use corpus::images::Input;
use corpus::probes::ProbedCorpus;
use corpus::{Corpus, Mode, Pool, Result, RunContext, loading};
use evaluation::loading::read_audited;
use report::Report;
use words::{count, grouped};

use super::pipeline::Pipeline;
use crate::cli::Audit;

pub(super) fn run(options: &Audit, context: &RunContext) -> Result<Report> {
    Ok(run_with(options, &options.metadata.config(), context, true)?.0)
}

/// Also returns what was read. Unless it `runs_checks`, that is all it does.
pub(super) fn run_with(
    options: &Audit,
    metadata: &MetadataConfig,
    context: &RunContext,
    runs_checks: bool,
) -> Result<(Report, Corpus)> {
    let Audit { data, findings, corpus_options, .. } = options;
    let sources = loading::sources(std::slice::from_ref(data))?;
    let mut pipeline = Pipeline::new(
        Mode::Audit,
        &sources,
        corpus_options,
        &options.describing.config(),
        &metadata.by,
        context,
    )?;
    if !runs_checks {
        pipeline.selection.clear();
    }
    pipeline.loader.columns = options.columns.config();
    pipeline.loader.attributes.extend(metadata.by.iter().chain(&metadata.subject).cloned());
    let (mut datasets, _, notes) = pipeline.loader.read()?;
    loading::add_polygons(&mut datasets[0])?;
    let metadata = loading::metadata::read(
        &mut datasets[0],
        &sources[0],
        metadata,
        pipeline.selection.inputs().contains(&Input::Dates),
    )?;
    let features = pipeline.loader.feature_source(Features::Classic, &datasets)?;
    let mut corpus = Corpus::new(datasets, pipeline.settings(&features));
    (corpus.notes, corpus.metadata) = (notes, metadata);
    let model = options
        .of_predictions()
        .map(|config| read_audited(&config, &pipeline.loader, &mut corpus))
        .transpose()?
        .flatten();
    let scanned = pipeline.scan(ProbedCorpus::new(corpus), features, Vec::new(), note_sample)?;
    let (mut report, corpus) = pipeline.check(scanned, model)?;
    if context.withholds_paths {
        report.image_paths = crate::privacy::paths_in(&corpus);
    }
    if let Some(path) = findings {
        context.guard.save(path, &report.to_findings_csv())?;
    }
    Ok((report, corpus))
}

fn note_sample(corpus: &mut Corpus) {
    let (images, drawn) = (corpus.members[0].len(), corpus.pools.only(Pool::Sample).len());
    if drawn < images {
        let (drawn, images) = (grouped(drawn), count(images, "image"));
        corpus.notes.push(format!(
            "Copies, leaks and annotations are sought in all {images}, and wrong labels in the \
             held-out ones too. The other checks use a sample of {drawn}, stratified by class \
             (--sample)."
        ));
    }
}
