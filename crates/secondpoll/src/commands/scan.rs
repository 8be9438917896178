//! `scan`: fills the cache with what `audit` or `compare` would ask of it.

use corpus::config::Features;
use corpus::probes::ProbedCorpus;
use corpus::{Corpus, Mode, Need, Pool, Result, RunContext, loading};
use report::Report;

use super::pipeline::Pipeline;
use crate::cli::Scan;
use crate::reporting::assemble;

pub(super) fn run(
    Scan { data, shard, corpus_options }: &Scan,
    context: &RunContext,
) -> Result<Report> {
    let sources = loading::sources(data)?;
    let (mode, usual) = if sources.len() > 1 {
        (Mode::Compare, Features::Dinov2)
    } else {
        (Mode::Audit, Features::Classic)
    };
    let pipeline =
        Pipeline::new(mode, &sources, corpus_options, &Default::default(), &[], context)?;
    let (datasets, _, notes) = pipeline.loader.read()?;
    pipeline.loader.ensure_images(&datasets)?;
    let features = pipeline.loader.feature_source(usual, &datasets)?;
    let probed = ProbedCorpus::new(Corpus::new(datasets, pipeline.settings(&features)));
    // Any other command that samples this dataset then finds its features too.
    let sample = Need {
        pool: Pool::Sample,
        features: [&features.set().parts[..], &[corpus::probes::APPEARANCE]].concat(),
    };
    let needs: Vec<Need> =
        pipeline.selection.needs(&probed).0.into_iter().chain([sample]).collect();
    let mut corpus = probed.into_corpus();
    let scan = pipeline.loader.fill_cache(&mut corpus, features, &needs, *shard)?;
    corpus.notes.extend(notes);
    corpus.notes.push(format!(
        "Scanned shard {}/{}. `{}` with the same options will decode none of it again.",
        shard[0],
        shard[1],
        mode.name()
    ));
    Ok(assemble("scan", &corpus, Vec::new(), Some(scan)))
}
