//! The first and the last step of the search for copies that `secondpoll.ray` spreads over machines.
//!
//! Each has a cache folder of its own, through which it also hands over or takes what is too large for
//! an argument.

use corpus::loading::{self, FeatureSource};
use corpus::relations::leaks::{Leaked, is_held_out};
use corpus::relations::parts;
use corpus::{Corpus, Error, Mode, Need, Result, RunContext};
use data::Subset;
use serde_json::json;

use super::pipeline::Pipeline;
use crate::cli::Audit;

/// Of the steps that read the dataset, this is the one to take.
#[derive(Clone)]
pub enum Share {
    /// Reads one part, and writes its images to the file `images`.
    Scan(Subset),
    /// Judges the matches in the file `matches`, among all the images or these.
    Judge(Option<Subset>),
}

/// Returns what was read and found, as JSON.
pub(super) fn run(options: &Audit, share: Share, context: RunContext) -> Result<String> {
    let folder = options.corpus_options.common.cache.clone().unwrap_or_default();
    let (images, matches) = (folder.join("images"), folder.join("matches"));
    let (subset, matches) = match share.clone() {
        Share::Scan(part) => (Some(part), Vec::new()),
        Share::Judge(subset) => {
            (subset, opened::read(&matches).map_err(|error| Error::about(&matches, error))?)
        }
    };
    let context = RunContext { subset, matches: Some(parts::matches(&matches)), ..context };
    let sources = loading::sources(std::slice::from_ref(&options.data))?;
    let mut pipeline = Pipeline::new(
        Mode::Audit,
        &sources,
        &options.corpus_options,
        &Default::default(),
        &[],
        &context,
    )?;
    pipeline.loader.columns = options.columns.config();
    let (datasets, ..) = pipeline.loader.read()?;
    pipeline.loader.ensure_images(&datasets)?;
    let mut corpus = Corpus::new(datasets, pipeline.settings(&FeatureSource::Classic));
    pipeline.loader.fill(&mut corpus, FeatureSource::Classic, &[Need::CLUSTERS])?;
    if let Share::Scan(_) = share {
        let held = parts::images(&corpus, &pipeline.loader.packed_fingerprints(&corpus)?);
        std::fs::write(&images, held).map_err(|error| Error::about(&images, error))?;
    }

    let (members, leaked) = (&corpus.members[0], Leaked::find(&corpus));
    // Only all the images can show which are neighbouring frames.
    let leaked = match context.subset {
        Some(_) => leaked.copies.into_keys().collect(),
        None => leaked.all(),
    };
    let groups = corpus.relations.copies.iter().map(|set| corpus.paths(set.iter().copied()));
    let skipped = corpus.datasets[0].skipped.iter();
    let found = json!({
        "images": members.len(),
        "held_out": members.iter().filter(|&&image| is_held_out(&corpus, image)).count(),
        "skipped": Vec::from_iter(skipped.map(|file| [&file.path, &file.reason])),
        "groups": Vec::from_iter(groups),
        "leaked": corpus.paths(leaked),
    });
    Ok(found.to_string())
}
